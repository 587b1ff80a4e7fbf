/*
 * Where each element of a texture lies in its tiled form.
 *
 * That form is the layers, one after another. A layer is the 64 KiB tiles of its tiled mips, numbered along
 * x, y, z and mip, and then its tail: the other mips as tight rows. A tile is rows at the tile's full pitch,
 * with zeros where it overhangs its mip.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	DSTOR_TILE_SIZE = 64 << 10,
	DSTOR_SIDE_MAX = 1 << 20,
	DSTOR_LAYERS_MAX = 1 << 20,
	DSTOR_MIPS_MAX = 21,
};

#define DSTOR_TEXTURE_SIZE_MAX ((uint64_t)1 << 48)

struct dstor_extent {
	uint32_t columns, rows, slices;
};

struct dstor_shape {
	uint32_t width, height, depth; /* of mip 0, in texels */
	uint32_t layers;	       /* a cube has six */
	uint32_t mips;
	uint8_t dimensions; /* 1, 2 or 3 */
	uint8_t block_width, block_height, element_bytes;
};

struct dstor_geometry {
	struct dstor_shape shape;
	struct dstor_extent tile; /* in elements */
	uint32_t tiled_mips;	  /* the finest ones, which fill a tile along every axis */
	/* Within a layer. The entry after the last mip is the layer's size. */
	uint64_t mip_positions[DSTOR_MIPS_MAX + 1];
};

/* A box of one mip that lies in one piece in the tiled form: a tile, or all or some of a mip in the tail. */
struct dstor_part {
	uint32_t layer, mip;
	uint32_t x, y, z;	    /* in elements, as are the next two */
	struct dstor_extent stored; /* with a tile's overhang */
	struct dstor_extent used;   /* without */
	uint32_t size;
};

static inline uint64_t dstor_extent_count(struct dstor_extent extent)
{
	return (uint64_t)extent.columns * extent.rows * extent.slices;
}

/* The length of a full chain of mips, whatever @shape says that it has. */
uint32_t dstor_shape_mips_max(const struct dstor_shape *shape);

/* In elements. Any @mip will do. */
struct dstor_extent dstor_shape_extent(const struct dstor_shape *shape, uint32_t mip);

/* Of one layer's mip as tight rows. UINT64_MAX if it is larger than that. */
uint64_t dstor_shape_mip_size(const struct dstor_shape *shape, uint32_t mip);

/* -EINVAL for a shape that makes no sense, and -E2BIG for one past the limits. */
int dstor_shape_check(const struct dstor_shape *shape);

/* The standard shape, in elements of 1, 2, 4, 8 or 16 bytes. */
struct dstor_extent dstor_tile_extent(unsigned element_bytes, bool is_volume);

/* Fails as dstor_shape_check() does, and with -EINVAL for elements that no tile holds. */
int dstor_geometry_init(struct dstor_geometry *geometry, const struct dstor_shape *shape);

static inline uint64_t dstor_geometry_layer_size(const struct dstor_geometry *geometry)
{
	return geometry->mip_positions[geometry->shape.mips];
}

static inline uint64_t dstor_geometry_size(const struct dstor_geometry *geometry)
{
	return dstor_geometry_layer_size(geometry) * geometry->shape.layers;
}

/* Within a layer. */
static inline uint64_t dstor_geometry_tail_position(const struct dstor_geometry *geometry)
{
	return geometry->mip_positions[geometry->tiled_mips];
}

/* How many tiles a mip has along each axis: none in the tail. */
struct dstor_extent dstor_geometry_tiles(const struct dstor_geometry *geometry, uint32_t mip);

/* The mip that holds byte @position of the tiled form. */
uint32_t dstor_geometry_mip_at(const struct dstor_geometry *geometry, uint64_t position);

/*
 * The largest part that starts at @position and has at most @limit bytes. In the tail that is whole slices,
 * or else whole rows of one slice. False if there is none.
 */
bool dstor_geometry_part(const struct dstor_geometry *geometry, uint64_t position, uint32_t limit,
			 struct dstor_part *out);

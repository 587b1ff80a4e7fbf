/*
 * Tiled resources after Direct3D's model, with no graphics API. See dstor-tiles(3).
 *
 * A resource is only addresses, cut into tiles of 64 KiB. Each is mapped to a tile of a pool, or to nothing.
 *
 * The conventions at the top of <dstor/dstor.h> hold here too. A call that fails changes nothing. Whatever
 * the tier lacks gives -ENOTSUP, with a message that names the limit. Calls on one tiler take turns.
 */
#ifndef DSTOR_TILES_H
#define DSTOR_TILES_H

#include <dstor/archive.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_tiler;
struct dstor_tile_pool;
struct dstor_tiled;

/* ---- Tiers ---- */

/* Those marked (*) only describe a device: nothing in libdstor depends on them. */
enum {
	/* Every tier: */
	DSTOR_TILE_CAP_MSAA_4 = 1 << 0,
	/* From tier 2 on: */
	DSTOR_TILE_CAP_NULL_TILES = 1 << 1, /* unmapped tiles read zero and drop writes; else a dummy page */
	DSTOR_TILE_CAP_EDGE_TILES = 1 << 2, /* a mip outside the tail need not be a multiple of the tile */
	DSTOR_TILE_CAP_MIXED_USE = 1 << 3,  /* a pool's tile serves buffers and textures at once */
	DSTOR_TILE_CAP_MIN_MAX_FILTER = 1 << 4,	  /* (*) */
	DSTOR_TILE_CAP_LOD_CLAMP = 1 << 5,	  /* (*) in shaders */
	DSTOR_TILE_CAP_RESIDENCY_STATUS = 1 << 6, /* (*) in shaders */
	/* From tier 3 on: */
	DSTOR_TILE_CAP_3D = 1 << 7,
	/* Tier 4: */
	DSTOR_TILE_CAP_ARRAY_TAILS = 1 << 8,
	/* No tier promises these: */
	DSTOR_TILE_CAP_MSAA_2 = 1 << 9,
	DSTOR_TILE_CAP_MSAA_8 = 1 << 10,
	DSTOR_TILE_CAP_MSAA_16 = 1 << 11,
	DSTOR_TILE_CAP_MSAA_128_BITS = 1 << 12, /* multisampling of formats of that size */
	DSTOR_TILE_CAP_1D = 1 << 13,
	DSTOR_TILE_CAP_STANDARD_SWIZZLE = 1 << 14,
	DSTOR_TILE_CAP_QUILTING = 1 << 15, /* (*) */

	DSTOR_TILE_CAP_ALL = (1 << 16) - 1, /* those above: it keeps its value in later releases */
};

/*
 * What holds is all that the tier promises, and the flags. NULL, or all zero, is every capability, so do not
 * pass on the tier 0 of a device that reaches none.
 */
struct dstor_tile_caps {
	uint32_t struct_size;
	uint32_t tier; /* 1 to 4 */
	uint32_t flags;
	uint32_t reserved;
};

/* The flags that @tier promises: none unless it is 1 to 4. */
uint32_t dstor_tile_tier_flags(uint32_t tier);

/* ---- Tilings ---- */

/* Zero in height, depth, layers or samples counts as 1. */
struct dstor_tiled_desc {
	uint32_t struct_size;
	uint32_t dimensions;	       /* 1, 2 or 3; or 0 for a buffer, which sets only buffer_size */
	uint64_t buffer_size;	       /* in bytes */
	uint32_t dxgi_format;	       /* a DXGI_FORMAT, */
	uint32_t vulkan_format;	       /* or if that is 0, a VkFormat */
	uint32_t width, height, depth; /* of mip 0, in texels */
	uint32_t mips;		       /* 0 for a full chain, or for one if multisampled */
	uint32_t layers;	       /* a cube has six */
	uint32_t samples;	       /* 1, 2, 4, 8 or 16 */
	uint32_t layout;	       /* enum dstor_layout: the order within the pool's tiles */
	uint32_t reserved;
};

/* Describes a resource that is shaped and laid out as an archive's @texture. Set @out->struct_size first. */
int dstor_tiled_describe(const struct dstor_texture *texture, struct dstor_tiled_desc *out);

/*
 * Tiles are numbered along x, then y, then z, then by mip, then by layer. A layer ends with its tail: the
 * packed mips, whose tiles are all mapped or all unmapped.
 */
struct dstor_tiling {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t tile_width, tile_height, tile_depth; /* in texels, or a buffer's bytes */
	uint32_t tiles;				      /* of the whole resource */
	uint32_t layer_stride;			      /* the tiles of each layer, with its tail */
	uint32_t tail_tiles;			      /* of each layer */
	uint32_t standard_mips;			      /* the finest ones, which are mapped tile by tile */
	uint32_t packed_mips;
	uint32_t subresources; /* each is numbered layer * mips + mip */
};

/**
 * dstor_tiling_get() - say how a resource is cut into tiles under @caps
 *
 * Return: -EINVAL for a description that makes no sense or an unknown format; -ENOTSUP for a format that
 * cannot be tiled, or a limit of the tier; -E2BIG past 1048576 texels on a side or layers, or at 256 TiB.
 */
int dstor_tiling_get(const struct dstor_tile_caps *caps, const struct dstor_tiled_desc *desc,
		     struct dstor_tiling *out);

struct dstor_subresource_tiling {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t tiles_across, tiles_down, tiles_deep; /* 0 for a packed mip */
	uint32_t first_tile;			       /* its number; for a packed mip, that of its tail */
	uint32_t rows, slices; /* these three as dstor_tiled_read_mip() gives them, in rows of elements */
	uint32_t row_bytes;    /* 0 for a buffer */
};

/* Return: as dstor_tiling_get(); also -EINVAL if there is no such subresource. */
int dstor_tiling_subresource(const struct dstor_tile_caps *caps, const struct dstor_tiled_desc *desc,
			     uint32_t subresource, struct dstor_subresource_tiling *out);

/* ---- The tiler, which owns pools and resources ---- */

enum dstor_tile_hazard {
	DSTOR_TILE_HAZARD_NULL_READ,
	DSTOR_TILE_HAZARD_NULL_WRITE,
	DSTOR_TILE_HAZARD_DUPLICATE_WRITE, /* to a pool's tile that has another mapping, in any resource */
};

/* One for each hazard that a copy or load met. The call still succeeds. A later release may know others. */
struct dstor_tile_report {
	uint32_t struct_size; /* the library's sizeof */
	uint32_t hazard;      /* enum dstor_tile_hazard */
	uint32_t count;	      /* of such tiles in the call, */
	uint32_t first_tile;  /* and the number of the first */
	struct dstor_tiled *resource;
	const char *message; /* valid during the callback */
};

enum {
	DSTOR_TILER_DEBUG = 1, /* report hazards */
};

struct dstor_tiler_options {
	uint32_t struct_size;
	uint32_t flags;
	const struct dstor_tile_caps *caps; /* copied */
	/* Runs as the call ends, on its thread, and must not release the resource. NULL prints on stderr. */
	void (*report)(void *context, const struct dstor_tile_report *report);
	void *report_context;
};

/* @ds is borrowed: destroy the tiler before disconnecting. Return: -EINVAL for a bad option. */
int dstor_tiler_create(struct dstor *ds, const struct dstor_tiler_options *options, struct dstor_tiler **out);

/* Also releases its pools and resources. Does not wait: loads already enqueued still run. */
void dstor_tiler_destroy(struct dstor_tiler *tiler);

/* Borrowed: the 64 KiB that every unmapped tile reads and writes. NULL with DSTOR_TILE_CAP_NULL_TILES. */
struct dstor_buffer *dstor_tiler_dummy_page(const struct dstor_tiler *tiler);

/* ---- Pools ---- */

/* @tiles may be 0. They are allocated here, and zeroed. Return: -ENOMEM if the machine lacks them. */
int dstor_tile_pool_create(struct dstor_tiler *tiler, uint32_t tiles, struct dstor_tile_pool **out);

/**
 * dstor_tile_pool_resize() - add or remove tiles at the end
 *
 * No tile moves. Mappings past the new end stay usable, and hold the memory up to the last of them.
 *
 * Return: as dstor_tile_pool_create().
 */
int dstor_tile_pool_resize(struct dstor_tile_pool *pool, uint32_t tiles);

/* In tiles: its size, and how many have memory, which is more while mappings remain past its end. */
uint32_t dstor_tile_pool_size(const struct dstor_tile_pool *pool);
uint32_t dstor_tile_pool_held(const struct dstor_tile_pool *pool);

/**
 * dstor_tile_pool_locate() - find a tile's bytes, for the program or for a request of its own
 * @buffer: borrowed while the tile is held. A pool that has grown has several.
 *
 * Return: -EINVAL unless @tile is held.
 */
int dstor_tile_pool_locate(const struct dstor_tile_pool *pool, uint32_t tile, struct dstor_buffer **buffer,
			   uint64_t *offset);

/* As resizing to 0: mappings into it stay usable. */
void dstor_tile_pool_destroy(struct dstor_tile_pool *pool);

/* ---- Resources and their mappings ---- */

/* Every tile is unmapped, and costs no memory until it is mapped. Return: as dstor_tiling_get(). */
int dstor_tiled_create(struct dstor_tiler *tiler, const struct dstor_tiled_desc *desc,
		       struct dstor_tiled **out);
void dstor_tiled_destroy(struct dstor_tiled *tiled);

/*
 * A run of tiles in numbering order, or a box. Any packed mip names its layer's tail, where x counts the
 * tail's tiles and there are no boxes. A NULL region is the whole resource. 32 bytes for good.
 */
struct dstor_tile_region {
	uint32_t x, y, z; /* in tiles */
	uint32_t subresource;
	uint32_t count; /* of a run. For a box, its volume or 0. */
	/* A box of tiles, unless width is 0. The others count 0 as 1. Outside 3D, depth counts layers. */
	uint32_t width, height, depth;
};

enum dstor_tile_range_kind {
	DSTOR_TILE_RANGE_POOL,	/* the pool's tiles from pool_tile on */
	DSTOR_TILE_RANGE_NULL,	/* unmap */
	DSTOR_TILE_RANGE_SKIP,	/* leave as they are */
	DSTOR_TILE_RANGE_REUSE, /* pool_tile for each */
};

/* 12 bytes for good. */
struct dstor_tile_range {
	uint32_t kind; /* enum dstor_tile_range_kind */
	uint32_t pool_tile;
	uint32_t count; /* a lone range may give 0, for all of the regions' tiles */
};

/**
 * dstor_tiled_update_mappings() - give the tiles of @regions, in turn, what @ranges say, in turn
 * @regions: where they overlap, the later one wins. NULL, with a @region_count of 0, is the whole resource.
 * @pool:    NULL for the resource's present one. A resource maps into one pool: another first unmaps all.
 *
 * Loads that are already enqueued still write the tiles that were mapped then.
 *
 * Return: -EINVAL if a region leaves the resource, a range leaves the pool, the two lists differ in their
 * number of tiles, or a tail would be mapped in part.
 */
int dstor_tiled_update_mappings(struct dstor_tiled *tiled, const struct dstor_tile_region *regions,
				size_t region_count, struct dstor_tile_pool *pool,
				const struct dstor_tile_range *ranges, size_t range_count);

/**
 * dstor_tiled_copy_mappings() - map the tiles of @dest_region as those of @source_region are mapped
 *
 * The two need only the same number of tiles. They may overlap: the source is read first. @dest takes the
 * pool of @source, if that has one.
 *
 * Return: as dstor_tiled_update_mappings().
 */
int dstor_tiled_copy_mappings(struct dstor_tiled *dest, const struct dstor_tile_region *dest_region,
			      const struct dstor_tiled *source,
			      const struct dstor_tile_region *source_region);

/* The pool's tile for each of @region's, or UINT32_MAX for none. Return: -EINVAL if they pass @max. */
int dstor_tiled_get_mappings(const struct dstor_tiled *tiled, const struct dstor_tile_region *region,
			     uint32_t *out, size_t max);

/*
 * ---- Copying and loading ----
 *
 * Where one call writes several tiles that share their memory, the last wins. Without
 * DSTOR_TILE_CAP_MIXED_USE, a pool's tile serves only the kind of resource, buffer or texture, that mapped it
 * last. Linear memory may have any alignment, and must not overlap the tiles.
 */

/**
 * dstor_tiled_read_tiles() - copy tiles to linear memory, 64 KiB each, in the region's order
 * @layout: enum dstor_layout, of the linear memory. An edge tile keeps the full pitch, and a texel's samples
 *          lie side by side.
 *
 * Return: -EINVAL if @size is too small, or the region leaves the resource or has tiles of a tail.
 */
int dstor_tiled_read_tiles(struct dstor_tiled *tiled, const struct dstor_tile_region *region, uint32_t layout,
			   void *memory, size_t size);
int dstor_tiled_write_tiles(struct dstor_tiled *tiled, const struct dstor_tile_region *region,
			    uint32_t layout, const void *memory, size_t size);

/**
 * dstor_tiled_read_mip() - copy a whole subresource, packed or not, to rows of elements
 * @row_pitch: 0 for tight rows, and likewise @slice_pitch. The bytes between them are not touched.
 *
 * Return: -EINVAL for a buffer, if there is no such subresource, or if a pitch or @size is too small.
 */
int dstor_tiled_read_mip(struct dstor_tiled *tiled, uint32_t subresource, void *memory, size_t size,
			 size_t row_pitch, size_t slice_pitch);
int dstor_tiled_write_mip(struct dstor_tiled *tiled, uint32_t subresource, const void *memory, size_t size,
			  size_t row_pitch, size_t slice_pitch);

/**
 * dstor_archive_load_tiles() - enqueue the requests that fill the mapped tiles of @region, and the signal
 * @load: without dest_buffer and dest_offset
 *
 * A texture loads into a resource of its size and kind of element, which may have fewer layers and mips, and
 * arrives in the resource's layout. A plain file loads into a buffer that holds it; a NULL region is then the
 * file's tiles. Mappings are read during the call.
 *
 * Return: as dstor_archive_load(); also -EINVAL if the asset does not suit the resource.
 */
int dstor_archive_load_tiles(struct dstor_archive *archive, struct dstor_queue *queue,
			     const struct dstor_load *load, struct dstor_tiled *tiled,
			     const struct dstor_tile_region *region);

#ifdef __cplusplus
}
#endif

#endif

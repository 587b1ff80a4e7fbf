/*
 * Which tiles each region of a texture needs, with its filter's border. Textures of one shape share a grid.
 *
 * A tile of mip 0 serves the regions within its border. A coarser one serves those of its own 2x2x2 finer
 * tiles, and of as many neighbours as the border asks for. So a region that needs a tile needs all its
 * ancestors. A tile's demand is worked out from its children: those finer tiles, or up to DSTOR_GRID_BASE_MIP
 * the regions themselves. All of that holds for each axis by itself.
 */
#pragma once

#include "texture/geometry.h"

#include <stddef.h>

enum {
	DSTOR_AXES = 3,
	/* Rows of bytes are taken this many at a time, so every array of them has as many to spare. */
	DSTOR_GRID_STEP = 16,
	DSTOR_GRID_BASE_MIP = 2,
};

/* Neighbours along an axis. Under a sampler that repeats, they may run past the last one and on from 0. */
struct dstor_run {
	uint32_t first, count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define DSTOR_RUN_FOR_EACH(at, run, length)                                 \
	for (uint32_t at = (run).first, at##_left = (run).count; at##_left; \
	     at##_left--, at = at + 1 == (length) ? 0 : at + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

struct dstor_grid_axis {
	uint32_t tiles, child_count;
	struct dstor_run *children; /* by tile, as is */
	struct dstor_run *served;   /* its regions */
	struct dstor_run *needed;   /* by region: its tiles */
};

struct dstor_grid_mip {
	struct dstor_grid_axis axes[DSTOR_AXES];
	uint32_t first_tile; /* within a layer */
	/*
	 * Along x, the regular tiles have `taps` children each, from `spacing * tile - lead` on. Some of
	 * those may lie up to DSTOR_GRID_STEP beyond either end of the row.
	 */
	struct dstor_run regular;
	uint32_t spacing, lead, taps;
};

struct dstor_grid_key {
	uint32_t texels[DSTOR_AXES], tile_texels[DSTOR_AXES];
	uint32_t mip_count; /* the streamed ones */
	uint32_t border;
	uint32_t repeats; /* a bit for each axis */
};

struct dstor_grid {
	struct dstor_grid_key key;
	uint32_t references;
	uint32_t regions[DSTOR_AXES];
	uint32_t layer_regions, layer_tiles;
	size_t bytes;
	uint8_t *lines[2]; /* scratch: a row of regions each, with margins */
	struct dstor_grid_mip mips[];
};

struct dstor_grids {
	void *tree;
	size_t bytes;
};

struct dstor_tile_place {
	uint32_t layer, mip;
	uint32_t at[DSTOR_AXES];
};

/* NULL without memory. A layer must have fewer than 2^32 tiles. */
struct dstor_grid *dstor_grid_get(struct dstor_grids *grids, const struct dstor_grid_key *key);
void dstor_grid_put(struct dstor_grids *grids, struct dstor_grid *grid);

/* Tiles are numbered along x, y, z, the streamed mips and the layers. */
struct dstor_tile_place dstor_grid_place(const struct dstor_grid *grid, uint32_t tile);

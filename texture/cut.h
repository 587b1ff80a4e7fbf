/*
 * How a texture's tiled form is cut into streams.
 *
 * A stream stays within its layer. It is some tiles and then some whole mips of the tail, either of which may
 * be none; or else one part of a tail mip that is too large for a stream.
 */
#pragma once

#include "texture/geometry.h"

enum {
	DSTOR_CUT_STREAM_MAX = 32 << 20,
	DSTOR_CUT_PARTS_MAX = DSTOR_CUT_STREAM_MAX / DSTOR_TILE_SIZE + DSTOR_MIPS_MAX,
};

/* All zero gives a stream for each tile, and one for each tail. */
struct dstor_cut {
	bool by_mip;
	uint32_t joined_tiles; /* unless by_mip: the most tiles in a stream, which stays within a mip */
	bool limits_mips;
	uint32_t streamable_mips; /* if limits_mips: the coarser ones share the tail's stream */
};

/* The size of the stream at @position, which is 0 or the end of another. */
uint32_t dstor_cut_size(const struct dstor_cut *cut, const struct dstor_geometry *geometry,
			uint64_t position);

/* The number of streams. @largest is raised to the size of the largest. */
uint64_t dstor_cut_count(const struct dstor_cut *cut, const struct dstor_geometry *geometry,
			 uint32_t *largest);

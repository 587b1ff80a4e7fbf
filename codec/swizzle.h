/* D3D12's standard swizzle, tile by tile. docs/stages.md defines it. */
#pragma once

#include "base/simd.h"
#include "codec/kernels.h"

#include <dstor/stages.h>

#include <stdbool.h>
#include <stddef.h>

enum {
	DSTOR_SWIZZLE_TILE_BYTES = 64 * 1024
};

/*
 * @size is whole tiles, @element_bytes 1, 2, 4, 8 or 16, and the CPU supports @level.
 * @source and @dest have any alignment, and do not overlap.
 */
void dstor_swizzle_apply(enum dstor_simd level, enum dstor_swizzle swizzle, unsigned element_bytes,
			 const uint8_t *source, uint8_t *dest, size_t size);

struct dstor_tile_masks dstor_swizzle_masks(enum dstor_swizzle swizzle, unsigned element_bytes);

static inline bool dstor_swizzle_gives_rows(enum dstor_swizzle swizzle)
{
	return swizzle == DSTOR_SWIZZLE_2D_TO_ROWS || swizzle == DSTOR_SWIZZLE_3D_TO_ROWS;
}

/* The swizzle that undoes @swizzle. */
enum dstor_swizzle dstor_swizzle_inverse(enum dstor_swizzle swizzle);

/* The inner loops of the shuffles and swizzles, at each vector level. They touch only their own bytes. */
#pragma once

#include "base/simd.h"

#include <dstor/stages.h>

#include <stddef.h>

#define DSTOR_INLINE static inline __attribute__((always_inline))

enum {
	DSTOR_FIELDS_MAX = 6,
	DSTOR_SHUFFLED_FORMATS = DSTOR_BLOCK_BC5 + 1,
};

struct dstor_block_layout {
	uint8_t bytes; /* 0 for a format with no shuffle */
	uint8_t fields;
	uint8_t field_bytes[DSTOR_FIELDS_MAX];
};

/* In the header, so that each format's loop is compiled with constant sizes. */
static const struct dstor_block_layout dstor_block_layouts[DSTOR_SHUFFLED_FORMATS] = {
	[DSTOR_BLOCK_BC1] = {8, 3, {2, 2, 4}},
	[DSTOR_BLOCK_BC3] = {16, 6, {1, 1, 6, 2, 2, 4}},
	[DSTOR_BLOCK_BC4] = {8, 3, {1, 1, 6}},
	[DSTOR_BLOCK_BC5] = {16, 6, {1, 1, 6, 1, 1, 6}},
};

/* The bits of a swizzled offset that hold an element's byte in its row, its row and its slice. */
struct dstor_tile_masks {
	uint32_t x, y, z;
};

/* Makes @count blocks from one array a field. */
typedef void dstor_join_kernel(const uint8_t *const *fields, uint8_t *blocks, size_t count);
typedef void dstor_tile_kernel(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest);

struct dstor_kernels {
	dstor_join_kernel *join[DSTOR_SHUFFLED_FORMATS];
	dstor_tile_kernel *to_rows;
	dstor_tile_kernel *from_rows;
};

extern const struct dstor_kernels dstor_kernels_scalar;
extern const struct dstor_kernels dstor_kernels_avx2;
extern const struct dstor_kernels dstor_kernels_neon;

const struct dstor_kernels *dstor_kernels_for(enum dstor_simd level);

#include "codec/kernels.h"

#include <string.h>

enum {
	RUN_BYTES = 16
};

DSTOR_INLINE void join(enum dstor_block_format format, const uint8_t *const *fields, uint8_t *blocks,
		       size_t count)
{
	const struct dstor_block_layout *layout = &dstor_block_layouts[format];

	for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 6
		for (size_t f = 0; f < layout->fields; f++) {
			memcpy(blocks, fields[f] + i * layout->field_bytes[f], layout->field_bytes[f]);
			blocks += layout->field_bytes[f];
		}
	}
}

static void join_bc1(const uint8_t *const *fields, uint8_t *blocks, size_t count)
{
	join(DSTOR_BLOCK_BC1, fields, blocks, count);
}

static void join_bc3(const uint8_t *const *fields, uint8_t *blocks, size_t count)
{
	join(DSTOR_BLOCK_BC3, fields, blocks, count);
}

static void join_bc4(const uint8_t *const *fields, uint8_t *blocks, size_t count)
{
	join(DSTOR_BLOCK_BC4, fields, blocks, count);
}

static void join_bc5(const uint8_t *const *fields, uint8_t *blocks, size_t count)
{
	join(DSTOR_BLOCK_BC5, fields, blocks, count);
}

DSTOR_INLINE void move_runs(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest, bool to_rows)
{
	uint32_t x = 0, y = 0, z = 0;

	for (size_t linear = 0; linear <= (masks.x | masks.y | masks.z); linear += RUN_BYTES) {
		size_t swizzled = x | y | z;

		memcpy(dest + (to_rows ? linear : swizzled), source + (to_rows ? swizzled : linear),
		       RUN_BYTES);
		x = dstor_masked_next(x, masks.x & -RUN_BYTES);
		if (!x)
			y = dstor_masked_next(y, masks.y);
		if (!x && !y)
			z = dstor_masked_next(z, masks.z);
	}
}

static void to_rows(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest)
{
	move_runs(masks, source, dest, true);
}

static void from_rows(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest)
{
	move_runs(masks, source, dest, false);
}

static const struct dstor_kernels scalar = {
	.join = {[DSTOR_BLOCK_BC1] = join_bc1,
		 [DSTOR_BLOCK_BC3] = join_bc3,
		 [DSTOR_BLOCK_BC4] = join_bc4,
		 [DSTOR_BLOCK_BC5] = join_bc5},
	.to_rows = to_rows,
	.from_rows = from_rows,
};

const struct dstor_kernels *dstor_kernels_for(enum dstor_simd level)
{
	(void)level;
	return &scalar;
}

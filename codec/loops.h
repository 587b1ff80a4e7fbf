/* What the kernels of all levels share. Each level's file compiles these around its own vector code. */
#pragma once

#include "codec/kernels.h"

#include <string.h>

/* Makes the blocks from @first to @count one by one: the scalar kernel, and the end of the others. */
DSTOR_INLINE void dstor_join_singly(enum dstor_block_format format, const uint8_t *const *fields,
				    uint8_t *restrict blocks, size_t first, size_t count)
{
	const struct dstor_block_layout *layout = &dstor_block_layouts[format];

	blocks += first * layout->bytes;
	for (size_t i = first; i < count; i++) {
#pragma GCC unroll 6
		for (size_t f = 0; f < layout->fields; f++) {
			memcpy(blocks, fields[f] + i * layout->field_bytes[f], layout->field_bytes[f]);
			blocks += layout->field_bytes[f];
		}
	}
}

/* The next larger number that has only bits of @mask, or 0 after the last. */
DSTOR_INLINE size_t dstor_masked_next(size_t value, size_t mask)
{
	return (value - mask) & mask;
}

/*
 * In every swizzle, 64 bytes hold a run of 16 from each of four rows. So four such lines are four lines of
 * the rows, transposed by runs. The four lines on a side lie at 0, near, far and near + far.
 */
struct dstor_quad_steps {
	size_t near, far;
};

typedef void dstor_quad_kernel(const uint8_t *source, struct dstor_quad_steps source_steps, uint8_t *dest,
			       struct dstor_quad_steps dest_steps);

DSTOR_INLINE size_t dstor_quad_line(struct dstor_quad_steps steps, int line)
{
	return (line & 1 ? steps.near : 0) + (line & 2 ? steps.far : 0);
}

DSTOR_INLINE void dstor_transpose_quads(dstor_quad_kernel *transpose, bool to_rows,
					struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest)
{
	size_t pitch = (size_t)1 << __builtin_popcount(masks.x);
	size_t x_mask = masks.x & ~0xfU, y_mask = masks.y & ~0x30U;
	struct dstor_quad_steps rows = {pitch, 2 * pitch}, swizzled;
	size_t linear = 0, x = 0, y = 0, z = 0;

	swizzled.near = x_mask & -x_mask;
	x_mask -= swizzled.near;
	swizzled.far = x_mask & -x_mask;
	x_mask -= swizzled.far;

	do {
		do {
			do {
				if (to_rows)
					transpose(source + (x | y | z), swizzled, dest + linear, rows);
				else
					transpose(source + linear, rows, dest + (x | y | z), swizzled);
				linear += 64;
			} while ((x = dstor_masked_next(x, x_mask)));
			linear += 3 * pitch;
		} while ((y = dstor_masked_next(y, y_mask)));
	} while ((z = dstor_masked_next(z, masks.z)));
}

/* Defines the table @name from an inline join that also takes the format, and an inline quad kernel. */
#define DSTOR_DEFINE_KERNELS(name, join_blocks, transpose)        \
	DSTOR_DEFINE_JOIN(join_bc1, join_blocks, DSTOR_BLOCK_BC1) \
	DSTOR_DEFINE_JOIN(join_bc3, join_blocks, DSTOR_BLOCK_BC3) \
	DSTOR_DEFINE_JOIN(join_bc4, join_blocks, DSTOR_BLOCK_BC4) \
	DSTOR_DEFINE_JOIN(join_bc5, join_blocks, DSTOR_BLOCK_BC5) \
	DSTOR_DEFINE_TILE(tile_to_rows, transpose, true)          \
	DSTOR_DEFINE_TILE(tile_from_rows, transpose, false)       \
	const struct dstor_kernels name = {                       \
		.join = {[DSTOR_BLOCK_BC1] = join_bc1,            \
			 [DSTOR_BLOCK_BC3] = join_bc3,            \
			 [DSTOR_BLOCK_BC4] = join_bc4,            \
			 [DSTOR_BLOCK_BC5] = join_bc5},           \
		.to_rows = tile_to_rows,                          \
		.from_rows = tile_from_rows,                      \
	}

#define DSTOR_DEFINE_JOIN(name, join_blocks, format)                                           \
	static void name(const uint8_t *const *fields, uint8_t *restrict blocks, size_t count) \
	{                                                                                      \
		join_blocks(format, fields, blocks, count);                                    \
	}

#define DSTOR_DEFINE_TILE(name, transpose, to_rows)                                           \
	static void name(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest) \
	{                                                                                     \
		dstor_transpose_quads(transpose, to_rows, masks, source, dest);               \
	}

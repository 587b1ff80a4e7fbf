/* What the kernels of all levels share. Each level's file compiles these around its own vector code. */
#pragma once

#include "codec/kernels.h"

#include <string.h>

/* Makes a fixed number of blocks at @turn, of which the first has the index @first in @fields. */
typedef void dstor_turn_kernel(const struct dstor_block_layout *layout, const uint8_t *const *fields,
			       size_t first, uint8_t *turn);

/* The scalar turn. */
DSTOR_INLINE void dstor_join_block(const struct dstor_block_layout *layout, const uint8_t *const *fields,
				   size_t index, uint8_t *block)
{
#pragma GCC unroll 6
	for (size_t f = 0; f < layout->fields; f++) {
		memcpy(block, fields[f] + index * layout->field_bytes[f], layout->field_bytes[f]);
		block += layout->field_bytes[f];
	}
}

DSTOR_INLINE void dstor_join_turns(dstor_turn_kernel *join_turn, size_t turn_blocks,
				   const struct dstor_block_layout *layout, const uint8_t *const *fields,
				   uint8_t *blocks, size_t count)
{
	size_t i = 0;

	for (; i + turn_blocks <= count; i += turn_blocks)
		join_turn(layout, fields, i, blocks + i * layout->bytes);
	for (; i < count; i++)
		dstor_join_block(layout, fields, i, blocks + i * layout->bytes);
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

/* Defines the table @name from a turn kernel and a quad kernel, both inline. */
#define DSTOR_DEFINE_KERNELS(name, join_turn, turn_blocks, transpose)        \
	DSTOR_DEFINE_JOIN(join_bc1, join_turn, turn_blocks, DSTOR_BLOCK_BC1) \
	DSTOR_DEFINE_JOIN(join_bc3, join_turn, turn_blocks, DSTOR_BLOCK_BC3) \
	DSTOR_DEFINE_JOIN(join_bc4, join_turn, turn_blocks, DSTOR_BLOCK_BC4) \
	DSTOR_DEFINE_JOIN(join_bc5, join_turn, turn_blocks, DSTOR_BLOCK_BC5) \
	DSTOR_DEFINE_TILE(tile_to_rows, transpose, true)                     \
	DSTOR_DEFINE_TILE(tile_from_rows, transpose, false)                  \
	const struct dstor_kernels name = {                                  \
		.join = {[DSTOR_BLOCK_BC1] = join_bc1,                       \
			 [DSTOR_BLOCK_BC3] = join_bc3,                       \
			 [DSTOR_BLOCK_BC4] = join_bc4,                       \
			 [DSTOR_BLOCK_BC5] = join_bc5},                      \
		.to_rows = tile_to_rows,                                     \
		.from_rows = tile_from_rows,                                 \
	}

#define DSTOR_DEFINE_JOIN(name, join_turn, turn_blocks, format)                                        \
	static void name(const uint8_t *const *fields, uint8_t *restrict blocks, size_t count)         \
	{                                                                                              \
		dstor_join_turns(join_turn, turn_blocks, &dstor_block_layouts[format], fields, blocks, \
				 count);                                                               \
	}

#define DSTOR_DEFINE_TILE(name, transpose, to_rows)                                           \
	static void name(struct dstor_tile_masks masks, const uint8_t *source, uint8_t *dest) \
	{                                                                                     \
		dstor_transpose_quads(transpose, to_rows, masks, source, dest);               \
	}

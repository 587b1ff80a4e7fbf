#include "codec/swizzle.h"

/* By the logarithm of the element's size. */
static const struct dstor_tile_masks masks_2d[] = {
	{0xaa0f, 0x55f0, 0}, {0xaa8f, 0x5570, 0}, {0xaa8f, 0x5570, 0},
	{0xaacf, 0x5530, 0}, {0xaacf, 0x5530, 0},
};
static const struct dstor_tile_masks masks_3d[] = {
	{0x900f, 0x4a30, 0x25c0}, {0x900f, 0x4a30, 0x25c0}, {0x920f, 0x4930, 0x24c0},
	{0x930f, 0x4830, 0x24c0}, {0x930f, 0x4830, 0x24c0},
};

struct dstor_tile_masks dstor_swizzle_masks(enum dstor_swizzle swizzle, unsigned element_bytes)
{
	bool volume = swizzle == DSTOR_SWIZZLE_3D_TO_ROWS || swizzle == DSTOR_SWIZZLE_3D_FROM_ROWS;

	return (volume ? masks_3d : masks_2d)[__builtin_ctz(element_bytes)];
}

void dstor_swizzle_apply(enum dstor_simd level, enum dstor_swizzle swizzle, unsigned element_bytes,
			 const uint8_t *source, uint8_t *dest, size_t size)
{
	const struct dstor_kernels *kernels = dstor_kernels_for(level);
	struct dstor_tile_masks masks = dstor_swizzle_masks(swizzle, element_bytes);
	dstor_tile_kernel *kernel = dstor_swizzle_gives_rows(swizzle) ? kernels->to_rows : kernels->from_rows;

	for (size_t offset = 0; offset < size; offset += DSTOR_SWIZZLE_TILE_BYTES)
		kernel(masks, source + offset, dest + offset);
}

enum dstor_swizzle dstor_swizzle_inverse(enum dstor_swizzle swizzle)
{
	static const enum dstor_swizzle inverses[] = {
		[DSTOR_SWIZZLE_2D_TO_ROWS] = DSTOR_SWIZZLE_2D_FROM_ROWS,
		[DSTOR_SWIZZLE_2D_FROM_ROWS] = DSTOR_SWIZZLE_2D_TO_ROWS,
		[DSTOR_SWIZZLE_3D_TO_ROWS] = DSTOR_SWIZZLE_3D_FROM_ROWS,
		[DSTOR_SWIZZLE_3D_FROM_ROWS] = DSTOR_SWIZZLE_3D_TO_ROWS,
	};

	return inverses[swizzle];
}

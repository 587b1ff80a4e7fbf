#include "codec/swizzle.h"

#include "base/util.h"
#include "tests/codec/model.h"
#include "tests/support/support.h"

#include <string.h>

Test(swizzle, known_elements_land_in_their_places)
{
	static const struct {
		enum dstor_swizzle swizzle;
		unsigned element_bytes;
		size_t linear, swizzled;
	} cases[] = {
		{DSTOR_SWIZZLE_2D_FROM_ROWS, 1, 16, 0x0200},		       /* x 16 */
		{DSTOR_SWIZZLE_2D_FROM_ROWS, 1, 255 * 256, 0x55f0},	       /* y 255 */
		{DSTOR_SWIZZLE_2D_FROM_ROWS, 4, 3 * 512 + 5 * 4, 0x00b4},      /* x 5, y 3 */
		{DSTOR_SWIZZLE_2D_FROM_ROWS, 16, 4 * 1024 + 1 * 16, 0x0140},   /* x 1, y 4 */
		{DSTOR_SWIZZLE_2D_FROM_ROWS, 16, 63 * 16, 0xaac0},	       /* x 63 */
		{DSTOR_SWIZZLE_3D_FROM_ROWS, 1, 31 * 2048, 0x25c0},	       /* z 31 */
		{DSTOR_SWIZZLE_3D_FROM_ROWS, 4, 4 * 128 + 4 * 4, 0x0300},      /* x 4, y 4 */
		{DSTOR_SWIZZLE_3D_FROM_ROWS, 16, 4096 + 256 + 1 * 16, 0x0150}, /* x 1, y 1, z 1 */
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		uint8_t *rows = test_alloc(DSTOR_SWIZZLE_TILE_BYTES),
			*tile = test_alloc(DSTOR_SWIZZLE_TILE_BYTES);

		rows[cases[i].linear] = 1;
		dstor_swizzle_apply(DSTOR_SIMD_SCALAR, cases[i].swizzle, cases[i].element_bytes, rows, tile,
				    DSTOR_SWIZZLE_TILE_BYTES);
		cr_assert_eq(tile[cases[i].swizzled], 1, "case %zu", i);
	}
}

Test(swizzle, scalar_and_its_inverse_match_the_model)
{
	size_t size = 2 * (size_t)DSTOR_SWIZZLE_TILE_BYTES;
	uint8_t *output = test_alloc(size), *source = test_alloc(size), *result = test_alloc(size);

	test_fill(output, size, test_seed());
	for (int swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle <= DSTOR_SWIZZLE_3D_FROM_ROWS; swizzle++) {
		for (unsigned bytes = 1; bytes <= 16; bytes *= 2) {
			model_swizzle_source(swizzle, bytes, output, source, size);
			dstor_swizzle_apply(DSTOR_SIMD_SCALAR, swizzle, bytes, source, result, size);
			cr_assert(memcmp(result, output, size) == 0, "swizzle %d, %u bytes", swizzle, bytes);
			dstor_swizzle_apply(DSTOR_SIMD_SCALAR, dstor_swizzle_inverse(swizzle), bytes, output,
					    result, size);
			cr_assert(memcmp(result, source, size) == 0, "inverse of %d, %u bytes", swizzle,
				  bytes);
		}
	}
}

#include "codec/shuffle.h"

#include "base/util.h"
#include "tests/codec/model.h"
#include "tests/support/support.h"

#include <string.h>

enum {
	MAX_BYTES = 192 * 1024
};

static void check_literal(enum dstor_block_format format, const char *blocks, const char *stream)
{
	size_t size = strlen(blocks);
	char *result = test_alloc(size + 1);

	dstor_shuffle_undo(DSTOR_SIMD_SCALAR, DSTOR_SHUFFLE_FIELDS, format, (const uint8_t *)stream,
			   (uint8_t *)result, size);
	cr_assert_str_eq(result, blocks);
	dstor_shuffle_apply(DSTOR_SHUFFLE_FIELDS, format, (const uint8_t *)blocks, (uint8_t *)result, size);
	cr_assert_str_eq(result, stream);
}

Test(shuffle, fields_become_arrays_and_the_last_blocks_stay)
{
	const char *wide = "abcdefghijklmnopABCDEFGHIJKLMNOP0123456789+-*/<>qrstuvwxyzQRSTUVthe fifth block.";

	check_literal(DSTOR_BLOCK_BC1, "abcdefgh", "abcdefgh");
	check_literal(DSTOR_BLOCK_BC1, "abcdefghABCDEFGH01234567", "abABcdCDefghEFGH01234567");
	check_literal(DSTOR_BLOCK_BC4, "abcdefghABCDEFGH01234567", "abcdefghABCDEFGH01234567");
	check_literal(DSTOR_BLOCK_BC4, "abcdefghABCDEFGH01234567stuvwxyzthe last",
		      "aA0sbB1tcdefghCDEFGH234567uvwxyzthe last");
	check_literal(DSTOR_BLOCK_BC3, wide,
		      "aA0qbB1rcdefghCDEFGH234567stuvwxijIJ89yzklKL+-QRmnopMNOP*/<>STUVthe fifth block.");
	check_literal(DSTOR_BLOCK_BC5, wide,
		      "aA0qbB1rcdefghCDEFGH234567stuvwxiI8yjJ9zklmnopKLMNOP+-*/<>QRSTUVthe fifth block.");
}

Test(shuffle, xbox_bc5_deals_the_stripes_of_two_groups)
{
	/* Where the stream has each field of the second group's block 1. */
	static const size_t places[][2] = {
		{0, 4096 + 1}, {1, 6144 + 1}, {2, 20480 + 6}, {8, 36864 + 1}, {9, 38912 + 1}, {10, 53248 + 6},
	};
	uint8_t *stream = test_alloc(65536), *blocks = test_alloc(65536);

	for (size_t i = 0; i < DSTOR_COUNT_OF(places); i++)
		stream[places[i][1]] = (uint8_t)(i + 1);
	dstor_shuffle_undo(DSTOR_SIMD_SCALAR, DSTOR_SHUFFLE_XBOX, DSTOR_BLOCK_BC5, stream, blocks, 65536);
	for (size_t i = 0; i < DSTOR_COUNT_OF(places); i++)
		cr_assert_eq(blocks[32768 + 16 + places[i][0]], i + 1, "field %zu", i);
}

static void check_model(enum dstor_shuffle shuffle, enum dstor_block_format format, size_t size)
{
	static uint8_t blocks[MAX_BYTES], stream[MAX_BYTES], result[MAX_BYTES];
	const char *name = test_format("shuffle %u, format %u, %zu bytes", shuffle, format, size);

	test_fill(blocks, size, test_seed() + size);
	model_shuffle(shuffle, format, blocks, stream, size);

	dstor_shuffle_apply(shuffle, format, blocks, result, size);
	cr_assert(memcmp(result, stream, size) == 0, "applying %s", name);
	dstor_shuffle_undo(DSTOR_SIMD_SCALAR, shuffle, format, stream, result, size);
	cr_assert(memcmp(result, blocks, size) == 0, "undoing %s", name);

	for (size_t offset = 0; offset < size; offset += 32 * DSTOR_KIB) {
		size_t length = dstor_min(32 * DSTOR_KIB, size - offset);

		dstor_shuffle_undo_part(DSTOR_SIMD_SCALAR, shuffle, format, stream, result, size, offset,
					length);
		cr_assert(memcmp(result, blocks + offset, length) == 0, "the part at %zu of %s", offset,
			  name);
	}
}

Test(shuffle, scalar_matches_the_model)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(model_formats); i++) {
		enum dstor_block_format format = model_formats[i];
		size_t block = dstor_shuffle_unit(DSTOR_SHUFFLE_FIELDS, format);

		for (size_t blocks = 0; blocks < 10; blocks++) {
			check_model(DSTOR_SHUFFLE_FIELDS, format, blocks * block);
			check_model(DSTOR_SHUFFLE_FIELDS, format,
				    64 * DSTOR_KIB + blocks * block - 4 * block);
		}
		for (size_t groups = 0; groups <= 5; groups++) {
			size_t size = groups * dstor_shuffle_unit(DSTOR_SHUFFLE_XBOX, format);

			check_model(DSTOR_SHUFFLE_XBOX, format, size);
			check_model(DSTOR_SHUFFLE_XBOX_STRIPES, format, size);
		}
	}
}

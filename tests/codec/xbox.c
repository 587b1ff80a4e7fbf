/* A stream that Microsoft's tools made: 4096x4096 BC3 in swizzled tiles, shuffled, then zlib. */
#include "tests/codec/harness.h"
#include "tests/support/process.h"

#include <string.h>

enum {
	HEADER_BYTES = 64,
	OUTPUT_BYTES = 16 * 1024 * 1024,
};

static void check_hash(uint8_t shuffle, uint8_t swizzle, const char *sha256)
{
	size_t size;
	const uint8_t *file = test_read_file(test_data_path("xbox/BC3_shuffled_compressed.bin"), &size);
	struct dstor_stages stages = {DSTOR_COMPRESSION_ZLIB, 0, shuffle, swizzle, DSTOR_BLOCK_BC3, 16, {0}};
	struct dstor_pipeline pipeline = harness_pipeline(stages, size - HEADER_BYTES, OUTPUT_BYTES);
	struct outcome outcome = harness_run(&pipeline, file + HEADER_BYTES);
	struct test_result sum;

	cr_assert_eq(outcome.result, 0, "flaw %u", outcome.report.flaw);
	sum = test_run(TEST_ARGS("/usr/bin/env", "sha256sum",
				 test_write_file("output", outcome.dest, OUTPUT_BYTES)));
	cr_assert(strncmp(sum.out, sha256, strlen(sha256)) == 0, "%s%s", sum.out, sum.err);
}

Test(xbox, inflated)
{
	check_hash(DSTOR_SHUFFLE_NONE, DSTOR_SWIZZLE_NONE,
		   "14b38e421a8e15d7d2ad53eb42df194271b4a117d761a7453845e982c9a890b6");
}

Test(xbox, stripes_moved)
{
	check_hash(DSTOR_SHUFFLE_XBOX_STRIPES, DSTOR_SWIZZLE_NONE,
		   "84c271f5be16328280dfd9e05ec15dc630e8f243b6523a0281225515322928a7");
}

Test(xbox, unshuffled)
{
	check_hash(DSTOR_SHUFFLE_XBOX, DSTOR_SWIZZLE_NONE,
		   "17eac03325486b45ff8c7348a6b4ad49a4fdc0d60afcac13111b106290a1b08e");
}

Test(xbox, tiles_in_rows)
{
	check_hash(DSTOR_SHUFFLE_XBOX, DSTOR_SWIZZLE_2D_TO_ROWS,
		   "9b04e04e1afb3f3de64133cc08204e9bdbc97a5e40954398e1da04aa6fa6f016");
}

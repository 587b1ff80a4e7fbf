#include "codec/compress.h"

#include "base/util.h"
#include "tests/codec/harness.h"

#include <string.h>

Test(compress, the_bound_holds_for_noise_of_any_size)
{
	static const size_t sizes[] = {0, 1, 12, 13, 55, 56, 4999, 5000, 65535, 65536, 131073, 300001};
	uint8_t *noise = test_alloc(300001);

	test_fill(noise, 300001, test_seed());
	for (enum dstor_compression c = 1; c < DSTOR_COMPRESSION_COUNT; c++) {
		for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++) {
			struct dstor_stages stages = {.compression = (uint8_t)c};
			size_t size = sizes[i], stream_size;
			uint8_t *stream = harness_compress(stages.compression, 0, size ? noise : NULL, size,
							   &stream_size);
			struct dstor_pipeline pipeline = harness_pipeline(stages, stream_size, size);
			struct outcome outcome = harness_run(&pipeline, stream);

			cr_assert(outcome.result == 0 && memcmp(outcome.dest, noise, size) == 0,
				  "compression %u, %zu bytes", stages.compression, size);
		}
	}
}

static void check_repeatable(enum dstor_compression compression, int level)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	size_t size = 40000, capacity = 4 * size, expected_size;
	uint8_t *data = test_alloc(3 * size), *stream = test_alloc(capacity), *expected;

	test_fill_compressible(data, 3 * size, test_seed());
	expected = harness_compress(compression, level, data + size, size, &expected_size);
	cr_assert_lt(expected_size, size, "compression %u, level %d", compression, level);

	assert_ok(dstor_compressor_new(compression, level, &compressor));
	cr_assert_gt(dstor_compressor_run(compressor, data, 3 * size, stream, capacity), 0);
	cr_assert_eq(dstor_compressor_run(compressor, data, size, stream, 100), 0, "it cannot fit");
	memmove(data + 1, data + size, size);
	cr_assert(dstor_compressor_run(compressor, data + 1, size, stream, capacity) ==
				  (ssize_t)expected_size &&
			  memcmp(stream, expected, expected_size) == 0,
		  "compression %u, level %d", compression, level);
}

Test(compress, earlier_work_does_not_change_a_stream)
{
	for (enum dstor_compression c = 1; c < DSTOR_COMPRESSION_COUNT; c++)
		for (int level = 0; level <= dstor_compressions[c].max_level; level++)
			check_repeatable(c, level);
}

Test(compress, bad_arguments_are_named)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	char byte = 0;

	assert_fails(dstor_compressor_new(DSTOR_COMPRESSION_NONE, 0, &compressor), ENOTSUP, "compression 0");
	assert_fails(dstor_compressor_new(DSTOR_COMPRESSION_COUNT, 0, &compressor), ENOTSUP,
		     test_format("compression %d", DSTOR_COMPRESSION_COUNT));
	assert_fails(dstor_compressor_new(DSTOR_COMPRESSION_ZLIB, 13, &compressor), EINVAL,
		     "1 to 12, not 13");
	assert_fails(dstor_compressor_new(DSTOR_COMPRESSION_ZSTD, -1, &compressor), EINVAL,
		     "1 to 22, not -1");
	assert_ok(dstor_compressor_new(DSTOR_COMPRESSION_LZ4, 0, &compressor));
	assert_fails(dstor_compressor_run(compressor, &byte, DSTOR_GIB + 1, &byte, 1), E2BIG, "1 GiB");
}

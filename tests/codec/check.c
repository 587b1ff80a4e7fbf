#include "tests/codec/harness.h"

#define STAGES(...) ((struct dstor_stages){__VA_ARGS__})

static int check(struct dstor_stages stages, size_t size)
{
	struct dstor_pipeline pipeline = harness_pipeline(stages, size, size);

	return dstor_pipeline_check(&pipeline);
}

Test(check, unknown_values_are_named)
{
	assert_fails(check(STAGES(.compression = DSTOR_COMPRESSION_COUNT), 0), EINVAL,
		     test_format("unknown compression %d", DSTOR_COMPRESSION_COUNT));
	assert_fails(check(STAGES(.bcpack = 2), 0), EINVAL, "bcpack is 2");
	assert_fails(check(STAGES(.shuffle = 4, .block_format = DSTOR_BLOCK_BC1), 0), EINVAL,
		     "unknown shuffle 4");
	assert_fails(check(STAGES(.swizzle = 5, .element_bytes = 4), 0), EINVAL, "unknown swizzle 5");
	assert_fails(check(STAGES(.block_format = 8), 0), EINVAL, "unknown block_format 8");
	assert_fails(check(STAGES(.reserved = {1, 0}), 0), EINVAL, "reserved");
	assert_fails(check(STAGES(.reserved = {0, 1}), 0), EINVAL, "reserved");
}

Test(check, stages_without_a_decoder_are_not_supported)
{
	assert_fails(check(STAGES(.compression = DSTOR_COMPRESSION_CUSTOM), 0), ENOTSUP,
		     "dstor_register_codec");
}

Test(check, bcpack_gives_whole_blocks_of_a_format)
{
	assert_fails(check(STAGES(.bcpack = 1), 16), EINVAL, "block_format is none");
	assert_fails(check(STAGES(.bcpack = 1, .block_format = DSTOR_BLOCK_BC7), 24), EINVAL,
		     "BC7 blocks of 16");
	assert_fails(check(STAGES(.bcpack = 1, .block_format = DSTOR_BLOCK_BC4), 12), EINVAL, "is 12 bytes");
	assert_ok(check(STAGES(.bcpack = 1, .block_format = DSTOR_BLOCK_BC4), 24));
}

Test(check, element_bytes_is_a_power_of_two_up_to_16)
{
	for (int i = 0; i < 256; i++) {
		struct dstor_stages unused = {.element_bytes = (uint8_t)i}, used = unused;
		bool valid = i == 1 || i == 2 || i == 4 || i == 8 || i == 16;

		used.swizzle = DSTOR_SWIZZLE_2D_TO_ROWS;
		cr_assert_eq(check(unused, 5), valid || i == 0 ? 0 : -EINVAL, "%d, unused", i);
		if (valid)
			assert_ok(check(used, 65536));
		else
			assert_fails(check(used, 65536), EINVAL, test_format("element_bytes is %d", i));
	}
}

Test(check, a_shuffle_takes_whole_units_of_four_formats)
{
	static const struct {
		const char *name;
		size_t block, group;
	} formats[] = {
		{"none", 0, 0},	   {"BC1", 8, 16384},  {"BC2", 0, 0},  {"BC3", 16, 32768},
		{"BC4", 8, 32768}, {"BC5", 16, 32768}, {"BC6H", 0, 0}, {"BC7", 0, 0},
	};

	for (int format = DSTOR_BLOCK_NONE; format <= DSTOR_BLOCK_BC7; format++) {
		assert_ok(check(STAGES(.block_format = (uint8_t)format), 5));
		for (int shuffle = DSTOR_SHUFFLE_FIELDS; shuffle <= DSTOR_SHUFFLE_XBOX_STRIPES; shuffle++) {
			struct dstor_stages stages = {.shuffle = (uint8_t)shuffle,
						      .block_format = (uint8_t)format};
			size_t unit = shuffle == DSTOR_SHUFFLE_FIELDS ? formats[format].block
								      : formats[format].group;

			if (!unit) {
				assert_fails(check(stages, 65536), EINVAL, formats[format].name);
				continue;
			}
			assert_ok(check(stages, 0));
			assert_ok(check(stages, 3 * unit));
			assert_fails(check(stages, unit / 2), EINVAL, test_format("of %zu bytes", unit));
			assert_fails(check(stages, unit + 1), EINVAL, test_format("is %zu bytes", unit + 1));
		}
	}
}

Test(check, a_swizzle_takes_whole_tiles)
{
	struct dstor_stages stages = {.swizzle = DSTOR_SWIZZLE_3D_FROM_ROWS, .element_bytes = 2};

	assert_ok(check(stages, 0));
	assert_ok(check(stages, 3 * 65536));
	assert_fails(check(stages, 65535), EINVAL, "whole tiles");
	assert_fails(check(stages, 65536 + 32768), EINVAL, "98304");
}

Test(check, only_decoding_changes_the_size)
{
	struct dstor_pipeline pipeline = harness_pipeline(STAGES(0), 8, 16);

	assert_fails(dstor_pipeline_check(&pipeline), EINVAL, "source is 8 bytes and the output 16");
	pipeline.stages = STAGES(.shuffle = DSTOR_SHUFFLE_FIELDS, .block_format = DSTOR_BLOCK_BC1);
	assert_fails(dstor_pipeline_check(&pipeline), EINVAL, "no stage changes the size");
	pipeline.stages.compression = DSTOR_COMPRESSION_LZ4;
	assert_ok(dstor_pipeline_check(&pipeline));
	pipeline.intermediate_size = 16;
	assert_fails(dstor_pipeline_check(&pipeline), EINVAL, "intermediate_size is 16");
	pipeline.stages.bcpack = 1;
	assert_ok(dstor_pipeline_check(&pipeline));
	pipeline.stages.compression = DSTOR_COMPRESSION_NONE;
	assert_fails(dstor_pipeline_check(&pipeline), EINVAL, "intermediate_size is 16");
	pipeline.intermediate_size = 0;
	assert_ok(dstor_pipeline_check(&pipeline));
	pipeline.stages.compression = DSTOR_COMPRESSION_LZ4;
	assert_fails(dstor_pipeline_check(&pipeline), EINVAL, "intermediate_size is 0");
}

static int check_keep(uint32_t offset, uint32_t size)
{
	struct dstor_pipeline pipeline = {
		.source_size = 100, .output_size = 100, .keep_offset = offset, .keep_size = size};

	return dstor_pipeline_check(&pipeline);
}

Test(check, the_kept_range_lies_in_the_output)
{
	assert_ok(check_keep(100, 0));
	assert_ok(check_keep(99, 1));
	assert_fails(check_keep(101, 0), EINVAL, "outside the output of 100");
	assert_fails(check_keep(1, 100), EINVAL, "outside");
	assert_fails(check_keep(2, UINT32_MAX), EINVAL, "outside");
	assert_fails(check_keep(UINT32_MAX, 2), EINVAL, "outside");
}

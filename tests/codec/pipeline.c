#include "base/util.h"
#include "codec/shuffle.h"
#include "tests/bcpack/paint.h"
#include "tests/codec/harness.h"
#include "tests/codec/model.h"

#include <libdeflate.h>
#include <string.h>

enum {
	TILE = 64 * 1024,
	MAX_BYTES = 4 * TILE,
};

/* A pipeline, with a source made by running the model backwards from the output. */
struct job {
	struct dstor_pipeline pipeline;
	const uint8_t *source, *output;
};

static struct job make_job(struct dstor_stages stages, size_t size, uint64_t seed)
{
	static uint8_t output[MAX_BYTES], unswizzled[MAX_BYTES], shuffled[MAX_BYTES];
	const uint8_t *source = output;
	size_t source_size = size;

	test_fill_compressible(output, size, seed);
	if (stages.swizzle) {
		model_swizzle_source(stages.swizzle, stages.element_bytes, source, unswizzled, size);
		source = unswizzled;
	}
	if (stages.shuffle) {
		model_shuffle(stages.shuffle, stages.block_format, source, shuffled, size);
		source = shuffled;
	}
	if (stages.bcpack) {
		uint32_t blocks = (uint32_t)size / dstor_bcpack_block_bytes(stages.block_format);
		uint32_t columns = blocks % 64 ? blocks : 64;
		struct dstor_bcpack_surface surface = {columns, blocks / columns, 1};

		source = paint_encode(stages.block_format, &surface, 1, source, &source_size);
	}

	struct dstor_pipeline pipeline = harness_pipeline(stages, source_size, size);

	if (stages.compression) {
		pipeline.intermediate_size = stages.bcpack ? pipeline.source_size : 0;
		source = harness_compress(stages.compression, 1, source, source_size, &source_size);
		pipeline.source_size = (uint32_t)source_size;
	}
	return (struct job){pipeline, source, output};
}

/* Often at or beside the edge of a tile, where the pipeline cuts its work. */
static uint32_t random_position(uint64_t *state, uint32_t size)
{
	uint64_t position = test_random_below(state, (uint64_t)size + 1);

	if (test_random_below(state, 2))
		position = dstor_align_down(position, TILE) + test_random_below(state, 3) - 1;
	return (uint32_t)dstor_min(position, size);
}

static void check_variant(struct dstor_decoder *decoder, struct job job, int variant, uint64_t *state)
{
	struct dstor_pipeline *p = &job.pipeline;
	struct outcome outcome;
	const char *name;
	uint32_t crc;

	if (variant >= 3) {
		uint32_t a = random_position(state, p->output_size),
			 b = random_position(state, p->output_size);

		p->keep_offset = (uint32_t)dstor_min(a, b);
		p->keep_size = (uint32_t)dstor_max(a, b) - p->keep_offset;
	}
	p->check_source = variant % 3 == 1;
	p->check_output = variant % 3 == 2;
	crc = p->check_source ? libdeflate_crc32(0, job.source, p->source_size)
			      : libdeflate_crc32(0, job.output, p->output_size);
	p->crc32 = crc;
	name = test_format("compression %u, bcpack %u, shuffle %u of %u, swizzle %u of %u, keeping %u at %u "
			   "of %u, variant %d",
			   p->stages.compression, p->stages.bcpack, p->stages.shuffle, p->stages.block_format,
			   p->stages.swizzle, p->stages.element_bytes, p->keep_size, p->keep_offset,
			   p->output_size, variant);

	outcome = harness_run_with(decoder, p, job.source, HARNESS_STALE);
	cr_assert(outcome.result == 0 && memcmp(outcome.dest, job.output + p->keep_offset, p->keep_size) == 0,
		  "result %d: %s", outcome.result, name);
	if (p->check_source || p->check_output) {
		p->crc32 ^= 1U << test_random_below(state, 32);
		assert_flaw(harness_run_with(decoder, p, job.source, HARNESS_STALE),
			    p->check_source ? DSTOR_STEP_SOURCE_CRC : DSTOR_STEP_OUTPUT_CRC,
			    DSTOR_FLAW_WRONG_CRC, crc);
	}
}

static void check_combination(struct dstor_stages stages, uint64_t *state)
{
	size_t unit = stages.swizzle   ? TILE
		      : stages.shuffle ? dstor_shuffle_unit(stages.shuffle, stages.block_format)
		      : stages.bcpack  ? 16
				       : 1;
	size_t sizes[] = {0, unit, unit * (2 + test_random_below(state, MAX_BYTES / unit - 1))};
	struct dstor_decoder *decoder;
	enum dstor_simd level;

	do
		level = (enum dstor_simd)test_random_below(state, DSTOR_SIMD_COUNT);
	while (!dstor_simd_supported(level));
	assert_ok(dstor_decoder_new(level, &decoder));

	for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++) {
		struct job job = make_job(stages, sizes[i], test_random(state));

		for (int variant = 0; variant < 9; variant++)
			check_variant(decoder, job, variant, state);
	}
	dstor_decoder_free(decoder);
}

Test(pipeline, every_combination_of_stages_matches_the_model)
{
	uint64_t state = test_seed();
	struct dstor_stages s = {0};

	for (s.compression = 0; s.compression < DSTOR_COMPRESSION_COUNT; s.compression++) {
		for (s.shuffle = 0; s.shuffle <= DSTOR_SHUFFLE_XBOX_STRIPES; s.shuffle++) {
			for (s.swizzle = 0; s.swizzle <= DSTOR_SWIZZLE_3D_FROM_ROWS; s.swizzle++) {
				s.block_format = (uint8_t)model_formats[test_random_below(&state, 4)];
				s.element_bytes = (uint8_t)(1 << test_random_below(&state, 5));
				check_combination(s, &state);
			}
		}
	}
}

Test(pipeline, bcpack_goes_with_every_other_stage)
{
	uint64_t state = test_seed();

	for (int others = 0; others < 8; others++) {
		struct dstor_stages s = {.bcpack = 1, .element_bytes = 16};

		s.compression = (uint8_t)(others & 1 ? DSTOR_COMPRESSION_ZLIB + others / 2 : 0);
		s.shuffle = others & 2 ? DSTOR_SHUFFLE_FIELDS : 0;
		s.swizzle = others & 4 ? DSTOR_SWIZZLE_2D_FROM_ROWS : 0;
		s.block_format = (uint8_t)model_formats[test_random_below(&state, 4)];
		check_combination(s, &state);
	}
}

static struct dstor_stages all_stages(void)
{
	return (struct dstor_stages){.compression = DSTOR_COMPRESSION_ZLIB,
				     .shuffle = DSTOR_SHUFFLE_XBOX,
				     .swizzle = DSTOR_SWIZZLE_2D_TO_ROWS,
				     .block_format = DSTOR_BLOCK_BC3,
				     .element_bytes = 16};
}

static size_t scratch_for(struct dstor_stages stages)
{
	struct dstor_pipeline pipeline = harness_pipeline(stages, DSTOR_GIB, DSTOR_GIB);

	return dstor_pipeline_scratch_size(&pipeline);
}

Test(pipeline, only_a_decompressed_stream_is_held_whole)
{
	struct dstor_stages stages = all_stages();

	cr_assert_eq(scratch_for(stages), DSTOR_GIB + TILE);
	stages.compression = 0;
	cr_assert_eq(scratch_for(stages), TILE);
	cr_assert_eq(scratch_for((struct dstor_stages){0}), 0);
	cr_assert_eq(scratch_for((struct dstor_stages){.compression = DSTOR_COMPRESSION_ZSTD}), 0);
	cr_assert_eq(scratch_for((struct dstor_stages){.bcpack = 1, .block_format = DSTOR_BLOCK_BC7}), 0);
	cr_assert_eq(scratch_for((struct dstor_stages){.shuffle = stages.shuffle,
						       .block_format = stages.block_format}),
		     0);
	cr_assert_eq(scratch_for((struct dstor_stages){.swizzle = stages.swizzle, .element_bytes = 1}), 0);
}

Test(pipeline, a_stream_that_fails_before_the_last_stage_writes_nothing)
{
	struct job job = make_job(all_stages(), TILE, test_seed());
	uint8_t *untouched = memset(test_alloc(2 * (size_t)TILE), 0x11, 2 * (size_t)TILE);
	struct outcome outcome;

	job.pipeline.output_size = job.pipeline.keep_size = 2 * TILE;
	outcome = harness_run_with(harness_decoder(), &job.pipeline, job.source, 0x11);
	assert_flaw(outcome, DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_OUTPUT_SHORT, TILE);
	cr_assert(memcmp(outcome.dest, untouched, 2 * (size_t)TILE) == 0);
}

static unsigned timed_steps(const struct dstor_pipeline_report *report, uint64_t start)
{
	unsigned steps = 0;

	for (int step = 0; step < DSTOR_STEP_COUNT; step++) {
		cr_assert_geq(report->step_ns[step], start, "%s", dstor_step_name(step));
		steps |= (unsigned)(report->step_ns[step] > start) << step;
	}
	return steps;
}

Test(pipeline, time_goes_to_the_steps_that_ran)
{
	struct job job = make_job(all_stages(), MAX_BYTES, test_seed());
	unsigned stages = 1 << DSTOR_STEP_DECOMPRESS | 1 << DSTOR_STEP_UNSHUFFLE | 1 << DSTOR_STEP_SWIZZLE;
	struct outcome outcome = harness_run(&job.pipeline, job.source);

	cr_assert_eq(timed_steps(&outcome.report, 0), stages, "the last stage writes the destination");
	job.pipeline.keep_size--;
	job.pipeline.check_output = true;
	outcome = harness_run(&job.pipeline, job.source);
	cr_assert_eq(timed_steps(&outcome.report, 0),
		     stages | 1 << DSTOR_STEP_OUTPUT_CRC | 1 << DSTOR_STEP_COPY);

	job = make_job((struct dstor_stages){DSTOR_COMPRESSION_LZ4, 1, .block_format = DSTOR_BLOCK_BC1}, TILE,
		       test_seed());
	outcome = harness_run(&job.pipeline, job.source);
	cr_assert_eq(timed_steps(&outcome.report, 0), 1 << DSTOR_STEP_DECOMPRESS | 1 << DSTOR_STEP_BCPACK);
}

Test(pipeline, a_read_in_place_is_only_checked)
{
	/* Constant, so that a write would fault. */
	static const uint8_t digits[MAX_BYTES] = "123456789";
	uint8_t *dest = memchr(digits, '1', 1);
	struct dstor_pipeline pipeline = harness_pipeline((struct dstor_stages){0}, 9, 9);
	struct dstor_pipeline_report report = {0};

	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		report.step_ns[step] = DSTOR_GIB;
	cr_assert_eq(dstor_pipeline_run(&pipeline, harness_decoder(), digits, dest, NULL, &report), 0);
	cr_assert_eq(timed_steps(&report, DSTOR_GIB), 0);

	pipeline.check_source = pipeline.check_output = true;
	pipeline.crc32 = 0xcbf43926; /* the check value of CRC-32 */
	cr_assert_eq(dstor_pipeline_run(&pipeline, harness_decoder(), digits, dest, NULL, &report), 0);

	pipeline.source_size = pipeline.output_size = pipeline.keep_size = MAX_BYTES;
	pipeline.crc32 = libdeflate_crc32(0, digits, MAX_BYTES);
	cr_assert_eq(dstor_pipeline_run(&pipeline, harness_decoder(), digits, dest, NULL, &report), 0);
	cr_assert_eq(timed_steps(&report, DSTOR_GIB),
		     1 << DSTOR_STEP_SOURCE_CRC | 1 << DSTOR_STEP_OUTPUT_CRC);
}

Test(pipeline, a_level_of_another_cpu_is_refused)
{
	enum dstor_simd foreign = dstor_simd_supported(DSTOR_SIMD_NEON) ? DSTOR_SIMD_AVX2 : DSTOR_SIMD_NEON;
	struct dstor_decoder *decoder;

	assert_fails(dstor_decoder_new(foreign, &decoder), ENOTSUP, dstor_simd_name(foreign));
}

Test(pipeline, the_steps_keep_their_names)
{
	const char *names = "";

	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		names = test_format("%s %s", names, dstor_step_name(step));
	cr_assert_str_eq(names, " read source_crc decompress bcpack unshuffle swizzle output_crc copy");
}

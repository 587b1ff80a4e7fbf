#include "tests/codec/harness.h"

#include "base/util.h"
#include "codec/compress.h"

#include <string.h>
#include <sys/mman.h>

enum {
	AREA_BYTES = 33 * 1024 * 1024,
	FENCE_BYTES = 64 * 1024,
	GUARD_BYTES = 64,
	GUARD = 0x5a,
};

struct dstor_decoder *harness_decoder(void)
{
	static struct dstor_decoder *decoder;
	enum dstor_simd level;

	if (!decoder) {
		assert_ok(dstor_simd_choose(&level));
		assert_ok(dstor_decoder_new(level, &decoder));
	}
	return decoder;
}

struct dstor_pipeline harness_pipeline(struct dstor_stages stages, size_t source_size, size_t output_size)
{
	return (struct dstor_pipeline){.stages = stages,
				       .source_size = (uint32_t)source_size,
				       .output_size = (uint32_t)output_size,
				       .keep_size = (uint32_t)output_size};
}

/* @size bytes with guard bytes before them and a fault after them, which no sanitizer sees in a library. */
static uint8_t *before_fence(uint8_t **area, size_t size, int fill)
{
	uint8_t *bytes;

	if (!*area) {
		*area = mmap(NULL, AREA_BYTES + FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		cr_assert(*area != MAP_FAILED && mprotect(*area, AREA_BYTES, PROT_READ | PROT_WRITE) == 0);
	}
	bytes = *area + AREA_BYTES - size;
	memset(bytes - GUARD_BYTES, GUARD, GUARD_BYTES);
	return memset(bytes, fill, size);
}

static void check_guard(const uint8_t *bytes, const char *name)
{
	for (int i = 1; i <= GUARD_BYTES; i++)
		if (bytes[-i] != GUARD)
			cr_assert_fail("the run wrote %d bytes before its %s", i, name);
}

struct outcome harness_run_into(struct dstor_decoder *decoder, const struct dstor_pipeline *pipeline,
				const void *source, size_t dest_size, int stale)
{
	static uint8_t *areas[3];
	size_t scratch_size = dstor_pipeline_scratch_size(pipeline);
	uint8_t *copy = before_fence(&areas[0], pipeline->source_size, 0);
	uint8_t *dest = before_fence(&areas[1], dest_size, stale);
	uint8_t *scratch = before_fence(&areas[2], scratch_size, stale);
	struct outcome outcome = {.dest = dest};

	assert_ok(dstor_pipeline_check(pipeline));
	if (scratch_size % 64 ||
	    scratch_size >
		    pipeline->output_size + dstor_max(128 * DSTOR_KIB, pipeline->intermediate_size + 63) + 63)
		cr_assert_fail("%zu bytes of scratch for %u of output", scratch_size, pipeline->output_size);
	if (pipeline->source_size)
		memcpy(copy, source, pipeline->source_size);

	outcome.result = dstor_pipeline_run(pipeline, decoder, pipeline->source_size ? copy : NULL, dest,
					    scratch_size ? scratch : NULL, &outcome.report);
	check_guard(dest, "destination");
	check_guard(scratch, "scratch memory");
	if (pipeline->source_size && memcmp(copy, source, pipeline->source_size) != 0)
		cr_assert_fail("the run changed its source");
	return outcome;
}

struct outcome harness_run_with(struct dstor_decoder *decoder, const struct dstor_pipeline *pipeline,
				const void *source, int stale)
{
	return harness_run_into(decoder, pipeline, source, pipeline->keep_size, stale);
}

struct outcome harness_run(const struct dstor_pipeline *pipeline, const void *source)
{
	return harness_run_with(harness_decoder(), pipeline, source, HARNESS_STALE);
}

uint8_t *harness_compress(enum dstor_compression compression, int level, const void *data, size_t size,
			  size_t *stream_size)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	uint8_t *stream;
	size_t bound;
	ssize_t result;

	assert_ok(dstor_compressor_new(compression, level, &compressor));
	bound = dstor_compressor_bound(compressor, size);
	stream = test_alloc(bound + 16);
	result = dstor_compressor_run(compressor, data, size, stream, bound);
	cr_assert_gt(result, 0, "compression %u, level %d, %zu bytes", compression, level, size);
	*stream_size = (size_t)result;
	memset(stream + result, 0, 16);
	return stream;
}

void harness_check_flaw(struct outcome outcome, enum dstor_step step, enum dstor_flaw flaw, size_t detail,
			int line)
{
	const struct dstor_pipeline_report *report = &outcome.report;

	cr_assert(outcome.result == -EBADMSG && report->failed_step == step && report->flaw == flaw &&
			  report->detail == detail,
		  "line %d: result %d, step %u, flaw %u, detail %u; expected step %u, flaw %u, detail %zu",
		  line, outcome.result, report->failed_step, report->flaw, report->detail, step, flaw,
		  detail);
}

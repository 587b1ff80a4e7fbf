/* Runs pipelines as the engine does, and checks on every run what pipeline.h promises of memory. */
#pragma once

#include "codec/compression.h"
#include "codec/pipeline.h"

#include "tests/support/support.h"

enum {
	HARNESS_STALE = 0xee /* what the destination and the scratch memory hold before a run */
};

struct outcome {
	int result;
	struct dstor_pipeline_report report;
	const uint8_t *dest; /* until the next run */
};

/* This test's decoder, at the best level. */
struct dstor_decoder *harness_decoder(void);

/* A pipeline that keeps its whole output. */
struct dstor_pipeline harness_pipeline(struct dstor_stages stages, size_t source_size, size_t output_size);

struct outcome harness_run(const struct dstor_pipeline *pipeline, const void *source);
struct outcome harness_run_with(struct dstor_decoder *decoder, const struct dstor_pipeline *pipeline,
				const void *source, int stale);
struct outcome harness_run_into(struct dstor_decoder *decoder, const struct dstor_pipeline *pipeline,
				const void *source, size_t dest_size, int stale);

/* A stream, with a few zero bytes after it. It lives until the test ends. */
uint8_t *harness_compress(enum dstor_compression compression, int level, const void *data, size_t size,
			  size_t *stream_size);

#define assert_flaw(outcome, step, expected_flaw, expected_detail) \
	harness_check_flaw((outcome), (step), (expected_flaw), (expected_detail), __LINE__)
void harness_check_flaw(struct outcome outcome, enum dstor_step step, enum dstor_flaw flaw, size_t detail,
			int line);

/*
 * Runs streams through the GPU decoder, and fails the test unless each has the verdict and the bytes of
 * dstor_pipeline_run(). No byte around a destination, or between its rows, may change, whatever the verdict.
 *
 * Each harness compiles its kernels anew, so give one many streams.
 */
#pragma once

#include "tests/vulkan/device.h"
#include "vulkan/decode/decoder.h"

enum {
	HARNESS_UNTOUCHED = 0xa5
};

struct harness_stream {
	const char *name; /* for messages; may be NULL */
	/* A keep_size of 0 keeps the rest of the output, or the boxes. A source CRC is filled in. */
	struct dstor_pipeline pipeline;
	const void *source;
	/* NULL, or what the source has become after the host has read it. Then any verdict will do. */
	const void *changed_source;
	uint8_t source_skew, dest_skew; /* past a multiple of 256 */
	bool abuts;			/* the destination begins where the one before ends, with no guard */
	bool is_in_host_memory;		/* as far as the decoder is told */
};

struct harness_tally {
	unsigned decoded, rejected;
	unsigned declined; /* by the decoder, with -ENOTSUP */
};

struct harness {
	struct test_device *device;
	struct dstor_vulkan context;
	struct dstor_gpu_decoder *decoder;
	struct dstor_gpu_batch *batch;
	struct dstor_decoder *reference;
	struct harness_entry **entries;
	size_t count, capacity;
	size_t source_size, dest_size;
	uint8_t *output; /* all destinations, after the last run */
};

/* @options may be NULL. It skips the test as test_device_open() does. */
struct harness *harness_open(const struct dstor_gpu_decoder_options *options);
void harness_close(struct harness *harness);

/* Copies all that @stream points to. Gives the offset of its destination in harness->output. */
size_t harness_add(struct harness *harness, struct harness_stream stream);

/* Runs, as one batch, what was added since the last run. */
struct harness_tally harness_run(struct harness *harness);

/* BC1 streams that go through the compute decoder in one dispatch, and through the CPU's decoders. */
#pragma once

#include "tests/support/support.h"
#include "vulkan/patches.h"

struct batch {
	uint8_t *source, *expected;
	size_t source_size, dest_size;
	struct dstor_gpu_patches patches;
	struct batch_entry {
		const char *name;
		ssize_t result; /* of the CPU */
		size_t dest_offset, size;
		size_t first_patch, end_patch;
	} * entries;
	size_t count;
};

struct batch batch_new(void);

/* Gives the CPU's result. If the framing is wrong, the host must refuse the stream as the CPU does. */
ssize_t batch_add(struct batch *batch, const char *name, const uint8_t *stream, size_t size, size_t capacity);

/*
 * Requires the CPU's verdicts and bytes, and no write between the streams' outputs, in each way that the
 * device has to vote. Skips the test without a device. Gives the number of streams that the shader refused.
 */
size_t batch_check(struct batch *batch);

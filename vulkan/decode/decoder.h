/*
 * Runs the stages of many streams on the device, with the bytes and verdicts of dstor_pipeline_run(). One
 * thread uses a decoder and its batches at a time. docs/gpu-decoding.md has the design.
 */
#pragma once

#include "base/cleanup.h"
#include "codec/pipeline.h"
#include "vulkan/context.h"

struct dstor_gpu_decoder_options {
	VkPipelineCache cache; /* may be null; it outlives the decoder */

	/* For tests and benchmarks. */
	bool portable; /* require no size of subgroups */
};

struct dstor_gpu_decoder;

/*
 * Compiles and allocates nothing on the device. Of @context it reads only what never changes, and needs no
 * lock. -ENOTSUP unless the context's capabilities have DSTOR_VULKAN_CAP_DECODE.
 */
int dstor_gpu_decoder_new(const struct dstor_vulkan *context, const struct dstor_gpu_decoder_options *options,
			  struct dstor_gpu_decoder **out);
/* After its batches. It waits for the kernel that is being compiled. */
void dstor_gpu_decoder_free(struct dstor_gpu_decoder *decoder);
DSTOR_DEFINE_CLEANUP(struct dstor_gpu_decoder *, dstor_gpu_decoder_free)

/*
 * Whether the device can run all the stages of @pipeline. It is cheap, and sets no error text.
 *
 * -EAGAIN: a kernel is not compiled yet. A thread has begun on it, and ends when none is left.
 * -ENOTSUP: never. So it is with an output CRC, with a compression other than GDeflate, with bcpack behind
 * any compression, and with a kernel that the device cannot hold or compile.
 */
int dstor_gpu_decoder_ask(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline);

/* -ENOTSUP, with the cause, once for each kernel that has failed; else 0. */
int dstor_gpu_decoder_take_failure(struct dstor_gpu_decoder *decoder);

/* Waits until nothing that was asked for gives -EAGAIN. Any thread may call this at any time. */
void dstor_gpu_decoder_wait(struct dstor_gpu_decoder *decoder);

struct dstor_gpu_stream {
	/* It has passed dstor_pipeline_check(). A source CRC is for the caller to check. */
	const struct dstor_pipeline *pipeline;
	const uint8_t *bytes; /* the source, as the host reads it */
	/* Both have any alignment. The source's buffer begins and ends at a multiple of 16. */
	VkDeviceAddress source, dest;
	bool is_in_host_memory; /* the source */
};

/* The streams of one submission, with their scratch. It keeps its memory for the next use. */
struct dstor_gpu_batch;

int dstor_gpu_batch_new(struct dstor_gpu_decoder *decoder, struct dstor_gpu_batch **out);
/* This and the next need the device to be done with it. */
void dstor_gpu_batch_free(struct dstor_gpu_batch *batch);
DSTOR_DEFINE_CLEANUP(struct dstor_gpu_batch *, dstor_gpu_batch_free)
void dstor_gpu_batch_reset(struct dstor_gpu_batch *batch);

/*
 * Gives the stream's number, which counts from 0, and keeps no pointer. Wrong framing is a verdict like any
 * other. An error adds nothing: those of dstor_gpu_decoder_ask(), -ENOMEM, or -ENOTSUP for a stream that
 * would pass the batch's limit on scratch or on cost. That one may fit an empty batch.
 */
int dstor_gpu_batch_add(struct dstor_gpu_batch *batch, const struct dstor_gpu_stream *stream);

/*
 * Records one dispatch for each kernel, and the barriers between them. The caller puts a barrier before and
 * after, the host's reads included. The commands may be submitted, or recorded, any number of times. They
 * replace the bound compute pipeline and push constants. A failure records nothing.
 */
int dstor_gpu_batch_record(struct dstor_gpu_batch *batch, VkCommandBuffer commands);

/* Once the commands have ended: 0 or -EBADMSG. Only the CPU can tell the cause. */
int dstor_gpu_batch_verdict(const struct dstor_gpu_batch *batch, uint32_t number);

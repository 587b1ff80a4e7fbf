/*
 * The GPU's side of all the offload queues of a context. It ends each batch with the decoding of what has
 * arrived, times the batch, and reads the verdicts once that has ended.
 */
#pragma once

#include "vulkan/offload/order.h"
#include "vulkan/offload/route.h"

enum {
	DSTOR_DISPATCHER_LANES = DSTOR_PRIORITY_REALTIME - DSTOR_PRIORITY_LOW + 1
};

struct dstor_dispatcher {
	struct dstor_vulkan *context;
	struct dstor_gpu_decoder *decoder; /* NULL if the device cannot decode */
	uint32_t decode;		   /* enum dstor_vulkan_decode */
	bool device_is_cpu;
	struct dstor_error error; /* for dstor_vulkan_take_decode_error() */
	struct dstor_router router;
	struct dstor_list lanes[DSTOR_DISPATCHER_LANES]; /* of the GPU's orders, the most urgent lane first */

	double tick_ns;
	uint64_t tick_mask;		 /* 0 without timestamps */
	struct dstor_list idle, running; /* rounds. The first idle one is that of the batch in the making. */
	struct dstor_list workspaces;	 /* those that no round has */
	uint32_t decoding_rounds;	 /* among those running */
	bool has_more;			 /* than the last batch could take */
	uint64_t upload_work;		 /* of the batch in the making */
};

/* Sets context->dispatcher, which needs its free after a failure too. */
int dstor_dispatcher_new(struct dstor_vulkan *context, const struct dstor_vulkan_options *options);
/* Once the device is done and the queues are gone. */
void dstor_dispatcher_free(struct dstor_dispatcher *dispatcher);

/* -EINVAL or -ENOTSUP, unless the context can decode there. */
int dstor_dispatcher_check_side(const struct dstor_dispatcher *dispatcher, uint32_t decode);

/* The side for a load or streamer that asks for @decode. */
static inline uint32_t dstor_dispatcher_side(const struct dstor_dispatcher *dispatcher, uint32_t decode)
{
	return decode == DSTOR_VULKAN_DECODE_ON_EITHER ? dispatcher->decode : decode;
}

/* Notes @result, with the present error text, if it is a lack of memory. Gives it back. */
int dstor_dispatcher_note(struct dstor_dispatcher *dispatcher, int result);

/* Before and after the clients' commands, and once the batch is on its way. */
int dstor_dispatcher_begin(struct dstor_dispatcher *dispatcher, struct dstor_vulkan_batch *batch);
void dstor_dispatcher_finish(struct dstor_dispatcher *dispatcher, struct dstor_vulkan_batch *batch);
void dstor_dispatcher_submitted(struct dstor_dispatcher *dispatcher);

/* Whether the batch in the making keeps to the cap with a further upload. */
bool dstor_dispatcher_may_upload(const struct dstor_vulkan_batch *batch, uint64_t size, bool is_on_device);

/* Takes the times and verdicts of the batches that have ended. */
int dstor_dispatcher_collect(struct dstor_dispatcher *dispatcher);

/* The oldest submission that decodes and is not collected, or 0. */
uint64_t dstor_dispatcher_awaited(const struct dstor_dispatcher *dispatcher);

/* Whether a batch between frames would decode more at once. */
bool dstor_dispatcher_is_ready(const struct dstor_dispatcher *dispatcher);

/* In offload.c: ends @order, or hands it to the CPU, if neither side has more to do for it. */
void dstor_offload_advance(struct dstor_order *order);

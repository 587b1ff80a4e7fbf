/*
 * A queue of reads for which the GPU is one more kind of worker. All of this needs the context's lock.
 *
 * An order is some requests that fill one extent of staging. If the CPU gets all of its streams, they arrive
 * in the staging's host memory. Otherwise the engine puts the GPU's input there, and a later batch decodes it
 * to the same extent of the staging's device memory. An order ends once its verdicts are known. If one is
 * bad, the CPU does the order again, and so names the cause.
 */
#pragma once

#include "vulkan/memory.h"

struct dstor_offload;

/* Of @options, the capacity (in requests), the priority and the name are read. */
int dstor_offload_new(struct dstor_vulkan *context, const struct dstor_queue_options *options,
		      struct dstor_offload **out);

/* Cancels its orders, and waits until neither a worker nor the device writes for them. Takes NULL. */
void dstor_offload_free(struct dstor_offload *offload);

/* The same in two steps, for a caller that would not wait with the lock: the second needs none. */
void dstor_offload_stop(struct dstor_offload *offload);
void dstor_offload_settle(struct dstor_offload *offload);

struct dstor_offload_order {
	/* Copied. dest_offset counts from the extent's start. dest_buffer, tag and user_data are not read. */
	const struct dstor_request *requests;
	uint32_t count;	 /* at least 1 */
	uint32_t decode; /* enum dstor_vulkan_decode; EITHER is as the context says */
	/* Until the order has ended, all of the extent may be written. It starts at a multiple of 16. */
	struct dstor_vulkan_staging *staging;
	uint64_t offset, size;
	uint64_t tag, user_data;
};

/* The extent that the GPU's input needs, which may pass the output. With less, the CPU may get the order. */
uint64_t dstor_offload_extent(struct dstor_offload *offload, const struct dstor_offload_order *order);

/* How many requests can be enqueued now. An order has its room until it is reaped. */
uint32_t dstor_offload_room(const struct dstor_offload *offload);

/*
 * All or nothing, with the errors of dstor_enqueue_reads(). The sources' handles must stay until the order
 * has ended or is cancelled.
 */
int dstor_offload_enqueue(struct dstor_offload *offload, const struct dstor_offload_order *wanted);

/* These three are as for a dstor_queue. The context gives the GPU its work, at the end of each batch. */
int dstor_offload_submit(struct dstor_offload *offload);
int dstor_offload_cancel(struct dstor_offload *offload, uint64_t mask, uint64_t value);
int dstor_offload_promote(struct dstor_offload *offload, uint64_t mask, uint64_t value, int32_t priority);

struct dstor_offload_end {
	uint64_t tag, user_data;
	int result;	   /* the first failure of its requests, else -ECANCELED or 0 */
	const char *cause; /* of a failure, until the next call */
	bool is_on_device; /* for dstor_vulkan_staging_source() */
};

/* Takes in what the engine and the device have done, without waiting. A failure ends the context. */
int dstor_offload_poll(struct dstor_offload *offload);

/* Gives an order that a poll has found ended, if there is one. Nothing writes its extent any more. */
bool dstor_offload_reap(struct dstor_offload *offload, struct dstor_offload_end *out);

/* Sleeps, without the lock, until a poll may find more. A failure ends the context. */
int dstor_offload_nap(struct dstor_offload *offload, uint64_t timeout_ns);

/* A queue and its orders as we keep them, and how their stages are shared between the CPU and the GPU. */
#pragma once

#include "vulkan/decode/decoder.h"
#include "vulkan/offload/offload.h"

/* How much of a stream the GPU does, in an order of which it does anything. */
enum dstor_share {
	DSTOR_SHARE_PLACING, /* it only moves the CPU's output to its place */
	DSTOR_SHARE_LATER,   /* the stages after decompression */
	DSTOR_SHARE_ALL,
};

struct dstor_order_stream {
	struct dstor_request request;
	enum dstor_share share;
	uint32_t gpu_work;
	uint32_t number; /* in the batch of */
	uint64_t submission;
	uint64_t input; /* the place of the GPU's source in the staging */
};

struct dstor_offload {
	struct dstor_vulkan *context;
	struct dstor_queue *reads;
	int32_t priority;
	uint32_t capacity, room;
	uint32_t reads_out;  /* that have not ended */
	uint64_t submission; /* the last that decodes for it */
	struct dstor_list orders, ends;
	struct dstor_order *reaped;
	struct dstor_request *requests; /* on their way to the engine */
	size_t request_room;
};

struct dstor_order {
	struct dstor_list link;	    /* in a lane of the dispatcher, or among its queue's ends */
	struct dstor_list in_queue; /* until it has ended */
	struct dstor_offload *offload;
	struct dstor_vulkan_staging *staging;
	uint64_t offset, tag, user_data;

	int result;
	char *cause; /* NULL where the engine has given no words */
	bool is_on_device;
	bool is_refused; /* by the GPU, so that the CPU must do it */

	uint32_t count;
	uint32_t reads;			     /* that have not ended */
	uint32_t given, judged;		     /* of its first streams, to and by the GPU */
	uint64_t cpu_work, gpu_work;	     /* what it still has in the backlogs */
	struct dstor_order_stream streams[]; /* and after them their boxes */
};

/* Copies and routes @wanted. Its work is not yet in the backlogs. free() releases it. */
int dstor_order_new(struct dstor_vulkan *context, const struct dstor_offload_order *wanted,
		    struct dstor_order **out);

/* As dstor_offload_extent(). */
uint64_t dstor_order_extent(struct dstor_vulkan *context, const struct dstor_offload_order *wanted);

/* Gives it the work of an order that the CPU does alone. */
void dstor_order_leave_to_cpu(struct dstor_order *order);

/* The engine's request for stream @index. */
struct dstor_request dstor_order_read(const struct dstor_order *order, uint32_t index);

/* The stages of @request that @share leaves to the GPU. */
struct dstor_pipeline dstor_share_pipeline(const struct dstor_request *request, enum dstor_share share);

/* All the stages of @request. */
static inline struct dstor_pipeline dstor_request_pipeline(const struct dstor_request *request)
{
	return dstor_share_pipeline(request, DSTOR_SHARE_ALL);
}

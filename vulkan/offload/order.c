#include "vulkan/offload/order.h"

#include "base/error.h"
#include "vulkan/offload/dispatcher.h"

#include <string.h>

enum {
	INPUT_ALIGNMENT = 16,
	REQUEST_BYTES_MAX = 1 << 30,
};

struct dstor_pipeline dstor_share_pipeline(const struct dstor_request *request, enum dstor_share share)
{
	struct dstor_pipeline pipeline = {
		.output_size = request->dest_size,
		.source_size = request->dest_size,
		.keep_size = request->dest_box_count ? 0 : request->dest_size,
		.rows = {request->dest_row_bytes, request->dest_row_pitch, request->dest_slice_rows,
			 request->dest_slice_pitch},
		.boxes = request->dest_boxes,
		.box_count = request->dest_box_count,
	};

	for (uint32_t i = 0; i < pipeline.box_count; i++)
		pipeline.keep_size +=
			pipeline.boxes[i].row_bytes * pipeline.boxes[i].rows * pipeline.boxes[i].slices;
	if (share == DSTOR_SHARE_PLACING)
		return pipeline;

	pipeline.stages = request->stages;
	pipeline.swizzle_tiles = request->swizzle_tiles;
	pipeline.output_size = request->output_size ? request->output_size : request->dest_size;
	pipeline.keep_offset = request->output_offset;
	pipeline.check_output = request->flags & DSTOR_REQUEST_OUTPUT_CRC32;
	if (share == DSTOR_SHARE_LATER) {
		pipeline.stages.compression = DSTOR_COMPRESSION_NONE;
		pipeline.source_size =
			request->stages.bcpack ? request->intermediate_size : pipeline.output_size;
	} else {
		pipeline.source_size = request->source_size;
		pipeline.intermediate_size = request->intermediate_size;
		pipeline.check_source = request->flags & DSTOR_REQUEST_SOURCE_CRC32;
	}
	return pipeline;
}

struct dstor_request dstor_order_read(const struct dstor_order *order, uint32_t index)
{
	const struct dstor_order_stream *stream = &order->streams[index];
	struct dstor_request read = stream->request;

	read.dest_buffer = order->staging->loaded;
	read.tag = order->tag;
	read.user_data = (uintptr_t)order;
	if (!order->is_on_device) {
		read.dest_offset += order->offset;
		return read;
	}

	read.dest_offset = stream->input;
	read.dest_row_bytes = read.dest_row_pitch = read.dest_slice_pitch = 0;
	read.dest_slice_rows = read.dest_box_count = 0;
	read.dest_boxes = NULL;
	if (stream->share != DSTOR_SHARE_PLACING) {
		read.dest_size = dstor_share_pipeline(&stream->request, stream->share).source_size;
		read.stages = (struct dstor_stages){
			.compression = stream->share == DSTOR_SHARE_LATER ? read.stages.compression : 0};
		read.intermediate_size = read.output_size = read.output_offset = read.swizzle_tiles = 0;
	}
	return read;
}

/* The engine sees only a part of what the GPU gets. So what it might refuse, it must get whole. */
static bool is_sound(const struct dstor_request *request, const struct dstor_pipeline *whole, uint64_t size)
{
	uint64_t room = size - request->dest_offset;

	if (request->dest_offset > size || dstor_pipeline_check(whole) < 0 ||
	    (uint64_t)whole->source_size + whole->intermediate_size + whole->output_size > REQUEST_BYTES_MAX)
		return false;
	return whole->box_count
		       ? dstor_boxes_check(whole->boxes, whole->box_count, whole->output_size, room) >= 0
		       : dstor_rows_extent(&whole->rows, whole->keep_size) <= room;
}

/* A forced stream waits for its kernel to be compiled, and any other goes to the CPU meanwhile. */
static bool can_run(struct dstor_dispatcher *dispatcher, const struct dstor_pipeline *pipeline,
		    bool is_forced)
{
	int r = dstor_gpu_decoder_ask(dispatcher->decoder, pipeline);

	return r == 0 || (r == -EAGAIN && is_forced);
}

/* The most that the GPU can have of a sound request. A reordering alone is not worth the journey. */
static enum dstor_share best_share(struct dstor_dispatcher *dispatcher, const struct dstor_request *request,
				   bool is_forced, struct dstor_pipeline *out)
{
	enum dstor_share share = DSTOR_SHARE_ALL;

	/* Without a compression there is nothing between, though the kernel may be ready at a second ask. */
	for (;; share = request->stages.compression ? share - 1 : DSTOR_SHARE_PLACING) {
		*out = dstor_share_pipeline(request, share);
		if (share == DSTOR_SHARE_PLACING ||
		    ((is_forced ? dstor_stages_any(&out->stages) : dstor_stages_decode(&out->stages)) &&
		     out->output_size && can_run(dispatcher, out, is_forced)))
			return share;
	}
}

static uint32_t side_of(const struct dstor_dispatcher *dispatcher, const struct dstor_offload_order *wanted)
{
	uint32_t side = dstor_dispatcher_side(dispatcher, wanted->decode);

	if (!dispatcher->decoder || (side == DSTOR_VULKAN_DECODE_ON_EITHER && dispatcher->device_is_cpu))
		return DSTOR_VULKAN_DECODE_ON_CPU;
	for (uint32_t i = 0; i < wanted->count && side != DSTOR_VULKAN_DECODE_ON_CPU; i++) {
		struct dstor_pipeline whole = dstor_request_pipeline(&wanted->requests[i]);

		if (!is_sound(&wanted->requests[i], &whole, wanted->size))
			side = DSTOR_VULKAN_DECODE_ON_CPU;
	}
	return side;
}

uint64_t dstor_order_extent(struct dstor_vulkan *context, const struct dstor_offload_order *wanted)
{
	uint32_t side = side_of(context->dispatcher, wanted);
	uint64_t extent = 0;
	bool has_share = false;

	for (uint32_t i = 0; i < wanted->count && side != DSTOR_VULKAN_DECODE_ON_CPU; i++) {
		struct dstor_pipeline later;

		has_share |= best_share(context->dispatcher, &wanted->requests[i],
					side == DSTOR_VULKAN_DECODE_ON_GPU, &later) != DSTOR_SHARE_PLACING;
		extent += dstor_align_up(later.source_size, INPUT_ALIGNMENT);
	}
	return has_share ? dstor_max(extent, wanted->size) : wanted->size;
}

/* Gives whether the GPU gets a stage of any stream, and can do its part of all. */
static bool route(struct dstor_order *order, struct dstor_dispatcher *dispatcher, uint64_t size,
		  bool is_forced)
{
	struct dstor_router router = dispatcher->router;
	uint64_t used = 0;
	bool has_share = false;

	for (struct dstor_order_stream *stream = order->streams; stream < order->streams + order->count;
	     stream++) {
		struct dstor_pipeline whole = dstor_request_pipeline(&stream->request), later;
		uint64_t cpu_work = dstor_cpu_work(&whole);

		stream->share = best_share(dispatcher, &stream->request, is_forced, &later);
		if (stream->share != DSTOR_SHARE_PLACING) {
			/* The engine still reads the source. */
			uint64_t spared =
				dstor_cpu_work(&later) -
				dstor_cpu_work(&(struct dstor_pipeline){.source_size = later.source_size});

			if (is_forced || dstor_router_picks_gpu(&router, spared, dstor_gpu_work(&later))) {
				cpu_work -= dstor_min(spared, cpu_work);
				has_share = true;
			} else {
				stream->share = DSTOR_SHARE_PLACING;
				later = dstor_share_pipeline(&stream->request, stream->share);
			}
		}
		router.cpu_backlog += cpu_work;
		stream->gpu_work = (uint32_t)dstor_gpu_work(&later);
		router.gpu_backlog += stream->gpu_work;
		stream->input = order->offset + dstor_align_up(used, INPUT_ALIGNMENT);
		used = stream->input - order->offset + later.source_size;
	}
	order->gpu_work = router.gpu_backlog - dispatcher->router.gpu_backlog;
	order->cpu_work = router.cpu_backlog - dispatcher->router.cpu_backlog;

	for (uint32_t i = 0; has_share && i < order->count; i++) {
		struct dstor_pipeline placing =
			dstor_share_pipeline(&order->streams[i].request, DSTOR_SHARE_PLACING);

		has_share = order->streams[i].share != DSTOR_SHARE_PLACING ||
			    can_run(dispatcher, &placing, is_forced);
	}
	return has_share && used <= size;
}

void dstor_order_leave_to_cpu(struct dstor_order *order)
{
	order->is_on_device = false;
	order->cpu_work = order->gpu_work = 0;
	for (uint32_t i = 0; i < order->count; i++) {
		struct dstor_pipeline whole = dstor_request_pipeline(&order->streams[i].request);

		order->streams[i].share = DSTOR_SHARE_PLACING;
		order->cpu_work += dstor_cpu_work(&whole);
	}
}

int dstor_order_new(struct dstor_vulkan *context, const struct dstor_offload_order *wanted,
		    struct dstor_order **out)
{
	size_t box_count = 0;

	for (uint32_t i = 0; i < wanted->count; i++)
		box_count += wanted->requests[i].dest_box_count;

	struct dstor_order *order = malloc(sizeof(*order) + wanted->count * sizeof(*order->streams) +
					   box_count * sizeof(struct dstor_box));

	if (!order)
		return dstor_fail(ENOMEM, "no memory for %u requests", wanted->count);
	*order = (struct dstor_order){.staging = wanted->staging,
				      .offset = wanted->offset,
				      .tag = wanted->tag,
				      .user_data = wanted->user_data,
				      .count = wanted->count};
	dstor_list_init(&order->link);

	struct dstor_box *boxes = (void *)(order->streams + order->count);

	for (uint32_t i = 0; i < order->count; i++) {
		struct dstor_request *request = &order->streams[i].request;

		*request = wanted->requests[i];
		if (request->dest_box_count)
			request->dest_boxes =
				memcpy(boxes, request->dest_boxes, request->dest_box_count * sizeof(*boxes));
		boxes += request->dest_box_count;
	}

	uint32_t side = side_of(context->dispatcher, wanted);

	order->is_on_device =
		side != DSTOR_VULKAN_DECODE_ON_CPU &&
		route(order, context->dispatcher, wanted->size, side == DSTOR_VULKAN_DECODE_ON_GPU) &&
		dstor_dispatcher_note(context->dispatcher, dstor_vulkan_staging_add_twin(order->staging)) ==
			0;
	if (!order->is_on_device)
		dstor_order_leave_to_cpu(order);
	*out = order;
	return 0;
}

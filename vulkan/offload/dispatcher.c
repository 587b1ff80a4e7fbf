#include "vulkan/offload/dispatcher.h"

#include "base/cpu.h"
#include "base/error.h"

enum {
	FAMILIES_MAX = 64,
	PREFETCH_STREAMS = 16,
	/* Between frames. While they run, more arrives for the next, which fills the GPU better. */
	DECODING_ROUNDS_MAX = 2,
};

enum mark {
	BEGUN,
	UPLOADED,
	DECODED,
	MARK_COUNT,
};

/* A batch of the decoder's, whose scratch has grown to hold its largest work. */
struct workspace {
	struct dstor_list link;
	struct dstor_gpu_batch *streams;
	uint64_t largest_work;
};

/* What we keep of one submission. */
struct round {
	struct dstor_list link;
	uint64_t submission;
	VkQueryPool marks;
	struct workspace *workspace; /* NULL unless it decodes */
	bool is_recorded;
	uint64_t upload_work, decode_work;
};

int dstor_dispatcher_check_side(const struct dstor_dispatcher *dispatcher, uint32_t decode)
{
	if (decode > DSTOR_VULKAN_DECODE_ON_GPU)
		return dstor_fail(EINVAL, "decode is %u, which is no enum dstor_vulkan_decode", decode);
	if (decode == DSTOR_VULKAN_DECODE_ON_GPU && !dispatcher->decoder)
		return dstor_fail(ENOTSUP,
				  "decoding on the GPU needs the features of DSTOR_VULKAN_CAP_DECODE");
	return 0;
}

static void read_device(struct dstor_dispatcher *dispatcher, const struct dstor_vulkan *context)
{
	VkPhysicalDeviceProperties properties;
	VkQueueFamilyProperties families[FAMILIES_MAX];
	uint32_t count = FAMILIES_MAX;

	vkGetPhysicalDeviceProperties(context->physical, &properties);
	vkGetPhysicalDeviceQueueFamilyProperties(context->physical, &count, families);

	uint32_t bits = families[context->queue_family].timestampValidBits;

	dispatcher->device_is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
	dispatcher->tick_ns = (double)properties.limits.timestampPeriod;
	dispatcher->tick_mask = bits ? UINT64_MAX >> (64 - bits) : 0;
}

int dstor_dispatcher_new(struct dstor_vulkan *context, const struct dstor_vulkan_options *options)
{
	struct dstor_dispatcher *dispatcher = malloc(sizeof(*dispatcher));
	int r = 0;

	if (!dispatcher)
		return dstor_fail(ENOMEM, "no memory for a context");
	*dispatcher = (struct dstor_dispatcher){.context = context,
						.decode = options->decode,
						.router = dstor_router_make(dstor_cpu_count())};
	context->dispatcher = dispatcher;
	for (int lane = 0; lane < DSTOR_DISPATCHER_LANES; lane++)
		dstor_list_init(&dispatcher->lanes[lane]);
	dstor_list_init(&dispatcher->idle);
	dstor_list_init(&dispatcher->workspaces);
	dstor_list_init(&dispatcher->running);
	dispatcher->router.cap_ns = options->gpu_ns_per_frame;
	read_device(dispatcher, context);
	if (context->capabilities & DSTOR_VULKAN_CAP_DECODE)
		r = dstor_gpu_decoder_new(
			context, &(struct dstor_gpu_decoder_options){.cache = options->pipeline_cache},
			&dispatcher->decoder);
	return r < 0 ? r : dstor_dispatcher_check_side(dispatcher, options->decode);
}

void dstor_dispatcher_free(struct dstor_dispatcher *dispatcher)
{
	if (!dispatcher)
		return;
	dstor_list_splice_front(&dispatcher->idle, &dispatcher->running);
	DSTOR_LIST_FOR_EACH(struct round, round, &dispatcher->idle, link) {
		vkDestroyQueryPool(dispatcher->context->device, round->marks, NULL);
		if (round->workspace)
			dstor_list_append(&dispatcher->workspaces, &round->workspace->link);
		free(round);
	}
	DSTOR_LIST_FOR_EACH(struct workspace, workspace, &dispatcher->workspaces, link) {
		dstor_gpu_batch_free(workspace->streams);
		free(workspace);
	}
	dstor_gpu_decoder_freep(&dispatcher->decoder);
	free(dispatcher);
}

int dstor_vulkan_set_decoding(struct dstor_vulkan *context, uint32_t decode, uint64_t gpu_ns_per_frame)
{
	DSTOR_LOCKED(&context->lock);
	int r = dstor_dispatcher_check_side(context->dispatcher, decode);

	if (r == 0) {
		context->dispatcher->decode = decode;
		context->dispatcher->router.cap_ns = gpu_ns_per_frame;
	}
	return r;
}

static void note_error(struct dstor_error *error, int code)
{
	if (!error->failures) {
		error->code = code;
		snprintf(error->message, sizeof(error->message), "%s", dstor_error_text());
	}
	error->failures += error->failures < UINT32_MAX;
}

int dstor_dispatcher_note(struct dstor_dispatcher *dispatcher, int result)
{
	if (result == -ENOMEM)
		note_error(&dispatcher->error, result);
	return result;
}

int dstor_vulkan_take_decode_error(struct dstor_vulkan *context, struct dstor_error *out)
{
	DSTOR_LOCKED(&context->lock);
	struct dstor_dispatcher *dispatcher = context->dispatcher;

	while (dispatcher->decoder && dstor_gpu_decoder_take_failure(dispatcher->decoder) < 0)
		note_error(&dispatcher->error, -ENOTSUP);
	return dstor_vulkan_hand_error(&dispatcher->error, out);
}

/* ---- The batch in the making ---- */

static struct round *present_round(const struct dstor_dispatcher *dispatcher)
{
	return DSTOR_CONTAINER_OF(dispatcher->idle.next, struct round, link);
}

static int add_round(struct dstor_dispatcher *dispatcher)
{
	DSTOR_CLEANUP(dstor_freep) struct round *round = calloc(1, sizeof(*round));
	VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
				      .queryType = VK_QUERY_TYPE_TIMESTAMP,
				      .queryCount = MARK_COUNT};

	if (!round)
		return dstor_fail(ENOMEM, "no memory for a submission");

	int r = dstor_vulkan_check(vkCreateQueryPool(dispatcher->context->device, &info, NULL, &round->marks),
				   "create timestamps");

	if (r == 0)
		dstor_list_append(&dispatcher->idle, &DSTOR_TAKE(round)->link);
	return r;
}

static void mark(const struct dstor_dispatcher *dispatcher, VkCommandBuffer commands, enum mark which)
{
	if (dispatcher->tick_mask)
		vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
				    present_round(dispatcher)->marks, which);
}

int dstor_dispatcher_begin(struct dstor_dispatcher *dispatcher, struct dstor_vulkan_batch *batch)
{
	int r = dstor_dispatcher_collect(dispatcher);

	if (r == 0 && dstor_list_is_empty(&dispatcher->idle))
		r = add_round(dispatcher);
	if (r < 0)
		return r;
	dispatcher->upload_work = 0;
	dstor_router_note_batch(&dispatcher->router, batch->is_frame, dstor_now_ns());
	vkCmdResetQueryPool(batch->commands, present_round(dispatcher)->marks, 0, MARK_COUNT);
	mark(dispatcher, batch->commands, BEGUN);
	return 0;
}

bool dstor_dispatcher_may_upload(const struct dstor_vulkan_batch *batch, uint64_t size, bool is_on_device)
{
	const struct dstor_dispatcher *dispatcher = batch->context->dispatcher;

	return !batch->is_frame || dispatcher->upload_work + dstor_upload_work(size, is_on_device) <=
					   dstor_router_upload_allowance(&dispatcher->router);
}

/* The largest, since growing scratch takes longer than using it. */
static int take_workspace(struct dstor_dispatcher *dispatcher, struct round *round)
{
	DSTOR_LIST_FOR_EACH(struct workspace, workspace, &dispatcher->workspaces, link)
		if (!round->workspace || workspace->largest_work > round->workspace->largest_work)
			round->workspace = workspace;
	if (round->workspace) {
		dstor_list_remove(&round->workspace->link);
		return 0;
	}

	DSTOR_CLEANUP(dstor_freep) struct workspace *added = calloc(1, sizeof(*added));
	int r = added ? dstor_gpu_batch_new(dispatcher->decoder, &added->streams)
		      : dstor_fail(ENOMEM, "no memory for a batch of streams");

	if (r == 0)
		round->workspace = DSTOR_TAKE(added);
	return r;
}

static void return_workspace(struct dstor_dispatcher *dispatcher, struct round *round)
{
	struct workspace *workspace = DSTOR_TAKE(round->workspace);

	workspace->largest_work = dstor_max(workspace->largest_work, round->decode_work);
	dstor_gpu_batch_reset(workspace->streams);
	dstor_list_append(&dispatcher->workspaces, &workspace->link);
}

static int give_stream(struct dstor_dispatcher *dispatcher, struct dstor_order *order)
{
	struct round *round = present_round(dispatcher);
	struct dstor_order_stream *stream = &order->streams[order->given];
	struct dstor_pipeline pipeline = dstor_share_pipeline(&stream->request, stream->share);
	const struct dstor_vulkan_staging *staging = order->staging;
	const uint8_t *bytes = dstor_buffer_data(staging->loaded);
	struct dstor_gpu_stream given = {.pipeline = &pipeline,
					 .bytes = bytes + stream->input,
					 .source = staging->source.address + stream->input,
					 .dest = staging->twin.address + order->offset +
						 stream->request.dest_offset,
					 .is_in_host_memory = true};
	int r = round->workspace ? 0 : take_workspace(dispatcher, round);

	/* The decoder reads each stream's framing, which another core wrote. */
	if (order->given % PREFETCH_STREAMS == 0)
		for (uint32_t i = 1; i < dstor_min(PREFETCH_STREAMS, order->count - order->given); i++)
			__builtin_prefetch(bytes + stream[i].input);
	if (r == 0)
		r = dstor_gpu_batch_add(round->workspace->streams, &given);
	if (r < 0)
		return r;
	dstor_vulkan_staging_send(staging, stream->input, pipeline.source_size);
	stream->number = r;
	stream->submission = order->offload->submission = round->submission;
	order->given++;
	return 0;
}

/* False once the round is full. Its first stream always fits. */
static bool give_order(struct dstor_dispatcher *dispatcher, struct dstor_order *order, uint64_t allowance)
{
	struct round *round = present_round(dispatcher);

	while (!order->reads && !order->result && !order->is_refused && order->given < order->count) {
		uint64_t work = order->streams[order->given].gpu_work;

		if (round->decode_work && round->decode_work + work > allowance)
			return false;

		int r = give_stream(dispatcher, order);

		/* A batch's scratch has a limit, so it may fit the next. */
		if (r < 0 && r != -EAGAIN && round->decode_work)
			return false;
		if (r < 0) {
			order->is_refused = dstor_dispatcher_note(dispatcher, r) != -EAGAIN;
			break;
		}
		round->decode_work += work;
	}
	if (order->is_refused)
		dstor_offload_advance(order);
	return true;
}

static bool give_all(struct dstor_dispatcher *dispatcher, uint64_t allowance)
{
	for (int lane = 0; lane < DSTOR_DISPATCHER_LANES; lane++)
		DSTOR_LIST_FOR_EACH(struct dstor_order, order, &dispatcher->lanes[lane], link)
			if (!give_order(dispatcher, order, allowance))
				return false;
	return true;
}

void dstor_dispatcher_finish(struct dstor_dispatcher *dispatcher, struct dstor_vulkan_batch *batch)
{
	struct round *round = present_round(dispatcher);

	round->submission = dispatcher->context->submission + 1;
	round->upload_work = dispatcher->upload_work;
	round->decode_work = 0;
	mark(dispatcher, batch->commands, UPLOADED);
	if (batch->is_frame)
		dispatcher->has_more = !give_all(
			dispatcher, dstor_router_decode_allowance(&dispatcher->router, round->upload_work));
	else if (dispatcher->decoding_rounds < DECODING_ROUNDS_MAX)
		dispatcher->has_more = !give_all(dispatcher, dstor_router_decode_limit(&dispatcher->router));
	/* Without memory for scratch, every verdict counts as bad. */
	if (round->decode_work)
		round->is_recorded =
			dstor_dispatcher_note(dispatcher,
					      dstor_gpu_batch_record(round->workspace->streams,
								     dstor_vulkan_commands(batch))) == 0;
	else if (round->workspace)
		return_workspace(dispatcher, round);
	mark(dispatcher, batch->commands, DECODED);
}

void dstor_dispatcher_submitted(struct dstor_dispatcher *dispatcher)
{
	struct round *round = present_round(dispatcher);

	dispatcher->decoding_rounds += round->decode_work > 0;
	dstor_list_move(&dispatcher->running, &round->link);
}

/* ---- Batches that have ended ---- */

static void judge(struct dstor_dispatcher *dispatcher, const struct round *round, struct dstor_order *order)
{
	for (; order->judged < order->given && order->streams[order->judged].submission == round->submission;
	     order->judged++) {
		const struct dstor_order_stream *stream = &order->streams[order->judged];

		order->is_refused |= !round->is_recorded ||
				     dstor_gpu_batch_verdict(round->workspace->streams, stream->number) < 0;
		order->gpu_work -= stream->gpu_work;
		dispatcher->router.gpu_backlog -= stream->gpu_work;
	}
	dstor_offload_advance(order);
}

static uint64_t ns_between(const struct dstor_dispatcher *dispatcher, uint64_t first, uint64_t last)
{
	return (uint64_t)((double)((last - first) & dispatcher->tick_mask) * dispatcher->tick_ns);
}

static int learn(struct dstor_dispatcher *dispatcher, const struct round *round)
{
	struct dstor_vulkan_stats *stats = &dispatcher->context->stats;
	uint64_t ticks[MARK_COUNT];
	VkResult result = vkGetQueryPoolResults(dispatcher->context->device, round->marks, 0, MARK_COUNT,
						sizeof(ticks), ticks, sizeof(*ticks), VK_QUERY_RESULT_64_BIT);

	if (result != VK_SUCCESS)
		return dstor_vulkan_check(result, "read timestamps");

	uint64_t upload_ns = ns_between(dispatcher, ticks[BEGUN], ticks[UPLOADED]);
	uint64_t decode_ns = ns_between(dispatcher, ticks[UPLOADED], ticks[DECODED]);

	stats->gpu_ns += upload_ns + decode_ns;
	if (round->upload_work)
		dstor_pace_learn(&dispatcher->router.uploading, round->upload_work, upload_ns);
	if (round->decode_work && round->is_recorded) {
		stats->gpu_decode_ns += decode_ns;
		dstor_pace_learn(&dispatcher->router.decoding, round->decode_work, decode_ns);
	}
	return 0;
}

int dstor_dispatcher_collect(struct dstor_dispatcher *dispatcher)
{
	uint64_t ended = 0;

	if (dstor_list_is_empty(&dispatcher->running))
		return 0;

	int r = dstor_vulkan_timeline_value(dispatcher->context, dispatcher->context->submission_ended,
					    &ended);

	DSTOR_LIST_FOR_EACH(struct round, round, &dispatcher->running, link) {
		if (r < 0 || round->submission > ended)
			break;
		r = dispatcher->tick_mask ? learn(dispatcher, round) : 0;
		dstor_list_move(&dispatcher->idle, &round->link);
		if (!round->decode_work)
			continue;
		for (int lane = 0; lane < DSTOR_DISPATCHER_LANES; lane++)
			DSTOR_LIST_FOR_EACH(struct dstor_order, order, &dispatcher->lanes[lane], link)
				judge(dispatcher, round, order);
		return_workspace(dispatcher, round);
		dispatcher->decoding_rounds--;
	}
	return r;
}

uint64_t dstor_dispatcher_awaited(const struct dstor_dispatcher *dispatcher)
{
	DSTOR_LIST_FOR_EACH(struct round, round, &dispatcher->running, link)
		if (round->decode_work)
			return round->submission;
	return 0;
}

bool dstor_dispatcher_is_ready(const struct dstor_dispatcher *dispatcher)
{
	return dispatcher->has_more && dispatcher->decoding_rounds < DECODING_ROUNDS_MAX;
}

#include "base/array.h"
#include "base/error.h"
#include "vulkan/offload/dispatcher.h"

#include <string.h>

enum {
	REAP_MAX = 256
};

DSTOR_DEFINE_CLEANUP(struct dstor_offload *, dstor_offload_free)

static struct dstor_router *router_of(const struct dstor_offload *offload)
{
	return &offload->context->dispatcher->router;
}

static struct dstor_list *lane_of(const struct dstor_offload *offload, int32_t priority)
{
	return &offload->context->dispatcher->lanes[DSTOR_PRIORITY_REALTIME - priority];
}

int dstor_offload_new(struct dstor_vulkan *context, const struct dstor_queue_options *options,
		      struct dstor_offload **out)
{
	DSTOR_CLEANUP(dstor_offload_freep) struct dstor_offload *offload = malloc(sizeof(*offload));
	struct dstor_queue_options reads = {.struct_size = sizeof(reads),
					    .capacity = options->capacity,
					    .priority = options->priority,
					    .flags = DSTOR_QUEUE_MANUAL_SUBMIT | DSTOR_QUEUE_NONBLOCK |
						     DSTOR_QUEUE_COMPLETIONS,
					    .name = options->name};

	if (!offload)
		return dstor_fail(ENOMEM, "no memory for a queue");
	*offload = (struct dstor_offload){.context = context, .priority = options->priority};
	dstor_list_init(&offload->orders);
	dstor_list_init(&offload->ends);

	int r = dstor_vulkan_relay(dstor_queue_create(context->ds, &reads, &offload->reads));

	if (r < 0)
		return r;
	offload->room = offload->capacity = dstor_queue_room(offload->reads);
	*out = DSTOR_TAKE(offload);
	return 0;
}

static void order_free(struct dstor_order *order)
{
	if (order)
		free(order->cause);
	free(order);
}

static void leave_backlogs(struct dstor_order *order)
{
	struct dstor_router *router = router_of(order->offload);

	router->cpu_backlog -= order->cpu_work;
	router->gpu_backlog -= order->gpu_work;
	order->cpu_work = order->gpu_work = 0;
	dstor_list_remove(&order->link);
}

void dstor_offload_stop(struct dstor_offload *offload)
{
	DSTOR_LIST_FOR_EACH(struct dstor_order, order, &offload->orders, in_queue)
		leave_backlogs(order);
	/* The batch with which a context has ended may never have left. */
	offload->submission = dstor_min(offload->submission, offload->context->submission);
}

void dstor_offload_settle(struct dstor_offload *offload)
{
	dstor_queue_destroy(DSTOR_TAKE(offload->reads));
	if (offload->submission)
		dstor_vulkan_timeline_wait(offload->context, offload->context->submission_ended,
					   offload->submission, UINT64_MAX);
}

void dstor_offload_free(struct dstor_offload *offload)
{
	if (!offload)
		return;
	dstor_offload_stop(offload);
	dstor_offload_settle(offload);
	DSTOR_LIST_FOR_EACH(struct dstor_order, order, &offload->orders, in_queue)
		order_free(order);
	DSTOR_LIST_FOR_EACH(struct dstor_order, order, &offload->ends, link)
		order_free(order);
	order_free(offload->reaped);
	free(offload->requests);
	free(offload);
}

/* ---- Starting ---- */

uint64_t dstor_offload_extent(struct dstor_offload *offload, const struct dstor_offload_order *order)
{
	return dstor_order_extent(offload->context, order);
}

uint32_t dstor_offload_room(const struct dstor_offload *offload)
{
	return (uint32_t)dstor_min(offload->room, dstor_queue_room(offload->reads));
}

static int start_reads(struct dstor_offload *offload, struct dstor_order *order)
{
	if (DSTOR_RESERVE(offload->requests, offload->request_room, order->count) < 0)
		return dstor_fail(ENOMEM, "no memory for %u requests", order->count);
	for (uint32_t i = 0; i < order->count; i++)
		offload->requests[i] = dstor_order_read(order, i);

	int r = dstor_vulkan_relay(
		dstor_enqueue_reads(offload->reads, offload->requests, order->count, NULL, 0));

	if (r < 0)
		return r;
	order->reads = order->count;
	offload->reads_out += order->count;
	router_of(offload)->cpu_backlog += order->cpu_work;
	router_of(offload)->gpu_backlog += order->gpu_work;
	return 0;
}

int dstor_offload_enqueue(struct dstor_offload *offload, const struct dstor_offload_order *wanted)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_order *order = NULL;

	/* With no other order, the engine's queue tells that this one can never fit. */
	if (wanted->count > offload->room && offload->room < offload->capacity)
		return dstor_fail(EAGAIN, "the queue has no room for %u requests", wanted->count);

	int r = dstor_order_new(offload->context, wanted, &order);

	if (r == 0)
		r = start_reads(offload, order);
	if (r < 0)
		return r;
	order->offload = offload;
	offload->room -= order->count;
	if (order->is_on_device)
		dstor_list_append(lane_of(offload, offload->priority), &order->link);
	dstor_list_append(&offload->orders, &DSTOR_TAKE(order)->in_queue);
	return 0;
}

int dstor_offload_submit(struct dstor_offload *offload)
{
	return dstor_vulkan_relay(dstor_submit(offload->reads));
}

/* ---- Ending ---- */

static void fail(struct dstor_order *order, int result, const char *cause)
{
	if (order->result && order->result != -ECANCELED)
		return;
	order->result = result;
	order->cause = cause ? strdup(cause) : NULL;
}

static void count_streams(const struct dstor_order *order, struct dstor_vulkan_stats *stats)
{
	for (const struct dstor_order_stream *stream = order->streams; stream < order->streams + order->count;
	     stream++) {
		uint32_t size =
			stream->request.output_size ? stream->request.output_size : stream->request.dest_size;

		if (stream->share != DSTOR_SHARE_PLACING) {
			stats->gpu_streams++;
			stats->gpu_decoded_bytes += size;
		} else if (dstor_stages_any(&stream->request.stages)) {
			stats->cpu_streams++;
			stats->cpu_decoded_bytes += size;
		}
	}
}

void dstor_offload_advance(struct dstor_order *order)
{
	struct dstor_offload *offload = order->offload;
	bool is_open = order->is_on_device && !order->result;

	if (order->reads || order->judged < order->given ||
	    (is_open && !order->is_refused && order->judged < order->count))
		return;
	/* A slow read holds the room of all behind it. Each batch tries again. */
	if (is_open && order->is_refused && dstor_queue_room(offload->reads) < order->count)
		return;
	leave_backlogs(order);
	if (is_open && order->is_refused) {
		offload->context->stats.gpu_refusals++;
		dstor_order_leave_to_cpu(order);

		int r = start_reads(offload, order);

		/* If the daemon is gone, the reads end by themselves. */
		dstor_submit(offload->reads);
		if (r == 0)
			return;
		fail(order, r, dstor_error_text());
	}
	if (!order->result)
		count_streams(order, &offload->context->stats);
	dstor_list_remove(&order->in_queue);
	dstor_list_append(&offload->ends, &order->link);
}

int dstor_offload_cancel(struct dstor_offload *offload, uint64_t mask, uint64_t value)
{
	for (int32_t priority = offload->priority; priority <= DSTOR_PRIORITY_REALTIME; priority++) {
		DSTOR_LIST_FOR_EACH(struct dstor_order, order, lane_of(offload, priority), link) {
			if (order->offload == offload && (order->tag & mask) == value) {
				fail(order, -ECANCELED, NULL);
				dstor_offload_advance(order);
			}
		}
	}
	return dstor_vulkan_relay(dstor_cancel(offload->reads, mask, value));
}

int dstor_offload_promote(struct dstor_offload *offload, uint64_t mask, uint64_t value, int32_t priority)
{
	int r = dstor_vulkan_relay(dstor_promote(offload->reads, mask, value, priority));

	for (int32_t lower = offload->priority; r == 0 && lower < priority; lower++)
		DSTOR_LIST_FOR_EACH(struct dstor_order, order, lane_of(offload, lower), link)
			if (order->offload == offload && (order->tag & mask) == value)
				dstor_list_move(lane_of(offload, priority), &order->link);
	return r;
}

static struct dstor_order *order_of(uint64_t user_data)
{
	return (struct dstor_order *)(uintptr_t)user_data; /* NOLINT(performance-no-int-to-ptr) */
}

/* The record has the words for the first failure. Its order is still here, since its end is not yet noted. */
static void note_first_failure(struct dstor_offload *offload)
{
	struct dstor_error error = {.struct_size = sizeof(error)};

	if (dstor_queue_take_error(offload->reads, &error) == 0 && error.failures)
		fail(order_of(error.user_data), error.code, error.message);
}

/* A negative @count is none. Gives the CPU's work that they stand for. */
static uint64_t note_reads(struct dstor_offload *offload, const struct dstor_completion *ends, int count)
{
	uint64_t done = 0;

	for (int i = 0; i < count; i++) {
		struct dstor_order *order = order_of(ends[i].user_data);
		uint64_t work = order->cpu_work / order->reads--;

		if (ends[i].result < 0) {
			note_first_failure(offload);
			fail(order, ends[i].result, NULL);
		}
		order->cpu_work -= work;
		if (ends[i].result < 0)
			router_of(offload)->cpu_backlog -= work;
		else
			done += work;
		offload->reads_out--;
		if (!order->reads)
			dstor_offload_advance(order);
	}
	return done;
}

int dstor_offload_poll(struct dstor_offload *offload)
{
	struct dstor_completion ends[REAP_MAX];
	uint64_t done = 0;

	for (int count = REAP_MAX; count == REAP_MAX && offload->reads_out;) {
		count = dstor_queue_reap(offload->reads, ends, REAP_MAX, 0);
		done += note_reads(offload, ends, count);
	}
	dstor_router_note_cpu(router_of(offload), done, dstor_now_ns());
	return dstor_dispatcher_collect(offload->context->dispatcher);
}

static const char *cause_of(const struct dstor_order *order)
{
	if (order->cause)
		return order->cause;
	return order->result == -EBADMSG ? "a stream is corrupt, or has the wrong size or CRC"
					 : strerrordesc_np(-order->result);
}

bool dstor_offload_reap(struct dstor_offload *offload, struct dstor_offload_end *out)
{
	struct dstor_order *order = DSTOR_LIST_FIRST(&offload->ends, struct dstor_order, link);

	order_free(offload->reaped);
	offload->reaped = order;
	if (!order)
		return false;
	dstor_list_remove(&order->link);
	offload->room += order->count;
	*out = (struct dstor_offload_end){order->tag, order->user_data, order->result, cause_of(order),
					  order->is_on_device};
	return true;
}

int dstor_offload_nap(struct dstor_offload *offload, uint64_t timeout_ns)
{
	struct dstor_vulkan *context = offload->context;
	uint64_t submission = dstor_dispatcher_awaited(context->dispatcher);
	struct dstor_completion ends[REAP_MAX];
	int r = 0, count = 0;

	if (!dstor_list_is_empty(&offload->ends) || dstor_dispatcher_is_ready(context->dispatcher))
		return 0;
	pthread_mutex_unlock(&context->lock);
	if (submission)
		r = dstor_vulkan_timeline_wait(context, context->submission_ended, submission, timeout_ns);
	else
		count = dstor_queue_reap(offload->reads, ends, REAP_MAX, (int64_t)timeout_ns);
	pthread_mutex_lock(&context->lock);
	dstor_router_note_cpu(router_of(offload), note_reads(offload, ends, count), dstor_now_ns());
	return r;
}

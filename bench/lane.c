#include "bench/lane.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"

#include <string.h>

enum {
	SLOT_ALIGNMENT = 4096,
	/* A queue frees entries in order, and one slow request must not hold up the others' refill. */
	ENTRIES_PER_SLOT = 16,
};

/* A place in the buffer, and the request that has it. */
struct slot {
	uint64_t item;
	uint64_t issued_ns;
	uint32_t bytes_in;
	uint32_t bytes_out;
};

struct lane {
	const struct plan *plan;
	const struct workload *workload;
	struct dstor_queue *queue;
	struct dstor_buffer *buffer;
	struct dstor_fence *fence; /* its value is the number of requests that have ended */

	struct order order;
	uint64_t position;
	uint64_t quota; /* of requests */
	uint64_t issued;
	uint64_t ended;
	uint64_t start_ns;
	uint64_t now_ns; /* read once for each wake-up */

	uint64_t slot_size;
	struct slot *slots;
	uint32_t *free_slots; /* a ring, so that neighbours in the file tend to be neighbours in memory */
	uint32_t next_taken;
	uint32_t next_returned;

	struct dstor_request *requests;
	struct dstor_completion *completions;
	uint8_t *scratch;
	struct tally tally;
};

DSTOR_DEFINE_CLEANUP(struct lane *, lane_free)

uint64_t lane_buffer_size(const struct workload *workload, uint32_t depth)
{
	return dstor_align_up(workload->largest_output, SLOT_ALIGNMENT) * depth;
}

/* Lanes share the passes, in one order. In a timed run each has its own, so that none trails another. */
static void choose_share(struct lane *lane, uint32_t number)
{
	const struct plan *plan = lane->plan;
	uint64_t lanes = (uint64_t)plan->clients * plan->queues;
	uint64_t count = lane->workload->count;
	unsigned __int128 total = (unsigned __int128)count * (plan->duration_ns ? 1 : plan->passes);
	uint64_t first = (uint64_t)(total * number / lanes);

	lane->order = order_make(plan->pattern, count, plan->seed + (plan->duration_ns ? number : 0));
	lane->position = first % count;
	lane->quota = plan->duration_ns ? UINT64_MAX : (uint64_t)(total * (number + 1) / lanes) - first;
}

static int create_handles(struct lane *lane, struct dstor *ds, uint32_t number)
{
	const struct plan *plan = lane->plan;
	char name[32];
	struct dstor_queue_options options = {
		.struct_size = sizeof(options),
		.capacity = ENTRIES_PER_SLOT * plan->depth,
		.priority = plan->priorities[number % plan->queues],
		.flags = DSTOR_QUEUE_MANUAL_SUBMIT |
			 (plan->wait == WAIT_COMPLETIONS ? DSTOR_QUEUE_COMPLETIONS : 0),
		.name = name,
	};

	snprintf(name, sizeof(name), "bench-%u", number);

	int r = dstor_queue_create(ds, &options, &lane->queue);

	if (r >= 0)
		r = dstor_buffer_create(
			ds, dstor_max(lane_buffer_size(lane->workload, plan->depth), plan->buffer_min),
			&lane->buffer);
	if (r >= 0 && plan->wait == WAIT_FENCE)
		r = dstor_fence_create(ds, 0, &lane->fence);
	return r;
}

int lane_new(struct dstor *ds, const struct plan *plan, const struct workload *workload, uint32_t number,
	     struct lane **out)
{
	DSTOR_CLEANUP(lane_freep) struct lane *lane = calloc(1, sizeof(*lane));

	if (!lane)
		return dstor_fail(ENOMEM, "out of memory");
	lane->plan = plan;
	lane->workload = workload;
	lane->slot_size = lane_buffer_size(workload, 1);
	lane->slots = calloc(plan->depth, sizeof(*lane->slots));
	lane->free_slots = calloc(plan->depth, sizeof(*lane->free_slots));
	lane->requests = calloc(plan->depth, sizeof(*lane->requests));
	lane->completions = calloc(plan->depth, sizeof(*lane->completions));
	lane->scratch = malloc(workload->verify ? workload->largest_output : 1);
	if (!lane->slots || !lane->free_slots || !lane->requests || !lane->completions || !lane->scratch)
		return dstor_fail(ENOMEM, "out of memory");
	for (uint32_t i = 0; i < plan->depth; i++)
		lane->free_slots[i] = i;
	choose_share(lane, number);

	int r = create_handles(lane, ds, number);

	if (r < 0)
		return r;
	*out = DSTOR_TAKE(lane);
	return 0;
}

void lane_free(struct lane *lane)
{
	if (!lane)
		return;
	free(lane->slots);
	free(lane->free_slots);
	free(lane->requests);
	free(lane->completions);
	free(lane->scratch);
	free(lane);
}

const struct tally *lane_tally(const struct lane *lane)
{
	return &lane->tally;
}

static uint32_t *step_ring(struct lane *lane, uint32_t *cursor)
{
	uint32_t *entry = &lane->free_slots[*cursor];

	if (++*cursor == lane->plan->depth)
		*cursor = 0;
	return entry;
}

static int issue(struct lane *lane, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		struct dstor_request *request = &lane->requests[i];
		uint32_t index = *step_ring(lane, &lane->next_taken);
		uint64_t item = order_item(&lane->order, lane->position);
		int r = lane->workload->describe(lane->workload, item, request);

		if (r < 0)
			return r;
		if (++lane->position == lane->order.count)
			lane->position = 0;
		request->dest_buffer = lane->buffer;
		request->dest_offset = index * lane->slot_size;
		request->user_data = index;
		lane->slots[index] =
			(struct slot){item, lane->now_ns, request->source_size, request->dest_size};
	}
	lane->issued += count;
	return dstor_enqueue_reads(lane->queue, lane->requests, count, lane->fence, lane->issued);
}

static int refill(struct lane *lane)
{
	const struct plan *plan = lane->plan;
	uint64_t issued_before = lane->issued;

	for (;;) {
		uint64_t room = plan->depth - (lane->issued - lane->ended);
		uint64_t left = lane->quota - lane->issued;

		if (left == 0 || room < dstor_min(plan->batch, left))
			return lane->issued == issued_before ? 0 : dstor_submit(lane->queue);

		/* A signal tells of a whole batch, so with a fence a batch is never made larger. */
		int r = issue(lane, dstor_min(left, lane->fence ? plan->batch : room));

		if (r < 0)
			return r;
	}
}

static int verify_slot(struct lane *lane, uint32_t index)
{
	uint8_t *data = (uint8_t *)dstor_buffer_data(lane->buffer) + index * lane->slot_size;
	int r = lane->workload->verify(lane->workload, lane->slots[index].item, data, lane->scratch);

	/* Otherwise a request that wrote nothing could pass with the bytes of the one before. */
	memset(data, 0xa5, lane->slots[index].bytes_out);
	return r;
}

static bool is_tallying(const struct lane *lane)
{
	uint64_t elapsed_ns = lane->now_ns - lane->start_ns;

	return !lane->plan->settle_ns ||
	       (elapsed_ns >= lane->plan->settle_ns && elapsed_ns < lane->plan->duration_ns);
}

static int finish_slot(struct lane *lane, uint32_t index)
{
	const struct slot *slot = &lane->slots[index];

	if (is_tallying(lane)) {
		lane->tally.bytes_in += slot->bytes_in;
		lane->tally.bytes_out += slot->bytes_out;
		dstor_histogram_record(&lane->tally.latency_ns, lane->now_ns - slot->issued_ns);
	}
	*step_ring(lane, &lane->next_returned) = index;
	lane->ended++;
	return lane->workload->verify ? verify_slot(lane, index) : 0;
}

/* @result is what a completion said, or 0. */
static int check_failures(struct lane *lane, int result)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	int r = dstor_queue_take_error(lane->queue, &error);

	if (r < 0)
		return r;
	if (error.failures)
		return dstor_fail(EIO, "a request failed: %s", error.message);
	return result < 0 ? dstor_fail(EIO, "a request failed: %s", strerror(-result)) : 0;
}

static int collect_completions(struct lane *lane)
{
	int count = dstor_queue_reap(lane->queue, lane->completions, lane->plan->depth, -1);
	int r = count;

	lane->now_ns = dstor_now_ns();
	for (int i = 0; r >= 0 && i < count; i++) {
		const struct dstor_completion *completion = &lane->completions[i];

		r = completion->result < 0 ? check_failures(lane, completion->result)
					   : finish_slot(lane, (uint32_t)completion->user_data);
	}
	return r;
}

static int collect_batches(struct lane *lane)
{
	int r = dstor_fence_wait(lane->fence, lane->ended + 1, -1);
	uint64_t reached = dstor_fence_value(lane->fence);

	lane->now_ns = dstor_now_ns();
	if (r >= 0)
		r = check_failures(lane, 0);

	/* Slots come back in the order that they left, so each returns to its own place in the ring. */
	while (r >= 0 && lane->ended < reached)
		r = finish_slot(lane, lane->next_returned);
	return r;
}

int lane_run(struct lane *lane, uint64_t start_ns, const atomic_bool *stop)
{
	uint64_t deadline_ns = lane->plan->duration_ns ? start_ns + lane->plan->duration_ns : UINT64_MAX;

	lane->start_ns = start_ns;
	lane->now_ns = dstor_now_ns();
	for (;;) {
		int r = refill(lane);

		if (r < 0 || lane->ended == lane->issued)
			return r;
		r = lane->fence ? collect_batches(lane) : collect_completions(lane);
		if (r < 0)
			return r;
		if (lane->workload->verify)
			lane->now_ns = dstor_now_ns();
		if (lane->now_ns >= deadline_ns || atomic_load_explicit(stop, memory_order_relaxed))
			lane->quota = lane->issued;
	}
}

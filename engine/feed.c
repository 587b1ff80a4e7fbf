#include "engine/feed.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

DSTOR_DEFINE_CLEANUP(struct dstor_feed *, dstor_feed_free)

int dstor_feed_check(const struct dstor_message *message)
{
	uint32_t capacity = message->body.queue.capacity;
	uint32_t flags = message->body.queue.flags;
	int32_t priority = message->body.queue.priority;

	if (capacity == 0 || capacity > DSTOR_RING_CAPACITY_MAX || (flags & ~DSTOR_RING_COMPLETIONS) ||
	    priority < DSTOR_RING_PRIORITY_LOW || priority > DSTOR_RING_PRIORITY_REALTIME)
		return dstor_fail(EINVAL, "no queue has capacity %u, priority %d and flags %#x", capacity,
				  priority, flags);
	return 0;
}

/* Whatever the client has put there is some errno. */
static int32_t as_result(int32_t value)
{
	return value <= 0 && value >= -DSTOR_ERRNO_MAX ? value : -EINVAL;
}

/* Requests that have an outcome do not run again. Markers do, which changes nothing if they have fired. */
static int resume(struct dstor_feed *feed)
{
	struct dstor_ring_header *header = feed->ring.header;

	feed->retired = feed->ripe = feed->taken = feed->cleared = feed->submitted = feed->ended =
		dstor_timeline_value(&header->retired);
	feed->completed = dstor_timeline_value(&header->completed);
	feed->status = as_result(atomic_load(&header->status));

	/* Before reading how much is submitted, as in dstor_feed_arm(). */
	atomic_store(&header->doorbell_wanted, 1);

	uint64_t submitted = atomic_load(&header->submitted);

	if (feed->retired > INT64_MAX || !dstor_feed_can_reach(feed, submitted))
		return dstor_fail(EINVAL, "the ring's positions are impossible");
	for (; feed->submitted < submitted; feed->submitted++) {
		uint64_t position = feed->submitted;

		if (!dstor_ring_has_ended(&feed->ring, position) ||
		    dstor_op_is_marker(dstor_ring_peek_op(&feed->ring, position)))
			continue;

		int32_t result = __atomic_load_n(
			&feed->ring.outcomes[position & feed->ring.mask].verdict.result, __ATOMIC_RELAXED);

		*dstor_feed_slot(feed, position) = (uint16_t)(DSTOR_SLOT_ENDED - as_result(result));
		feed->ended++;
	}
	for (size_t word = 0; submitted > feed->retired && word < DSTOR_COUNT_OF(header->marked); word++)
		atomic_store(&header->marked[word], UINT64_MAX);
	return 0;
}

int dstor_feed_new(const struct dstor_message *message, int memory_fd, struct dstor_feed **out)
{
	uint32_t capacity = message->body.queue.capacity;
	uint32_t flags = message->body.queue.flags;
	bool allocated = false;
	DSTOR_CLEANUP(dstor_feed_freep) struct dstor_feed *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return dstor_fail(ENOMEM, "out of memory");
	feed->object.kind = DSTOR_OBJECT_FEED;
	feed->level = message->body.queue.priority - DSTOR_RING_PRIORITY_LOW;
	dstor_list_init(&feed->watched_link);
	dstor_list_init(&feed->changed_link);
	dstor_list_init(&feed->held_link);
	dstor_list_init(&feed->nudged_link);
	for (struct dstor_lane *lane = feed->lanes; lane < feed->lanes + DSTOR_LEVEL_COUNT; lane++) {
		lane->feed = feed;
		dstor_list_init(&lane->stalled_link);
		dstor_list_init(&lane->waiting);
	}

	/* We never read or write it, so nothing that the client does with its copy can block us. */
	feed->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (feed->doorbell < 0)
		return dstor_fail_errno("cannot create a doorbell");

	int r = dstor_memory_adopt(&feed->memory, memory_fd, dstor_ring_size(capacity, flags), &allocated);

	if (r < 0)
		return r;
	if (allocated)
		dstor_memory_populate(&feed->memory, 0, feed->memory.size);
	dstor_ring_init(&feed->ring, feed->memory.data, capacity, flags);

	feed->name = strdup(message->text);
	feed->slots = calloc(feed->ring.mask + 1, sizeof(*feed->slots));
	if (!feed->name || !feed->slots)
		return dstor_fail(ENOMEM, "out of memory");
	r = resume(feed);
	if (r == 0)
		*out = DSTOR_TAKE(feed);
	return r;
}

void dstor_feed_free(struct dstor_feed *feed)
{
	dstor_closep(&feed->doorbell);
	dstor_memory_unmap(&feed->memory);
	free(feed->slots);
	free(feed->name);
	free(feed);
}

/* Workers get doorbells by number, since a feed may be freed while its ring is on its way to one. */
static int register_doorbell(struct dstor_engine *engine, struct dstor_feed *feed)
{
	size_t number = (size_t)feed->doorbell;
	size_t cleared = engine->doorbell_limit;

	if (DSTOR_RESERVE(engine->feeds_by_doorbell, engine->doorbell_limit, number + 1) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	while (cleared < engine->doorbell_limit)
		engine->feeds_by_doorbell[cleared++] = NULL;
	engine->feeds_by_doorbell[number] = feed;

	for (int kind = 0; kind < (feed->level == DSTOR_LEVEL_REALTIME ? DSTOR_CREW_COUNT : 1); kind++) {
		struct epoll_event event = {EPOLLIN | EPOLLET, {.fd = feed->doorbell}};

		if (epoll_ctl(engine->crews[kind].epoll, EPOLL_CTL_ADD, feed->doorbell, &event) < 0)
			return dstor_fail_errno("cannot listen to a doorbell");
	}
	return 0;
}

int dstor_feed_attach(struct dstor_feed *feed)
{
	struct dstor_engine *engine = dstor_feed_engine(feed);
	int r = 0;

	for (enum dstor_level level = feed->level; r == 0 && level < DSTOR_LEVEL_COUNT; level++)
		r = dstor_flow_init(&feed->lanes[level].flow, &engine->scheduler, feed->object.peer->uid,
				    level);
	feed->id = ++engine->last_id;
	if (r == 0)
		r = register_doorbell(engine, feed);
	if (r == 0)
		dstor_feed_look(feed);
	return r;
}

void dstor_feed_detach(struct dstor_feed *feed)
{
	struct dstor_engine *engine = dstor_feed_engine(feed);

	/* The client's copy of the doorbell would keep it in the sets. */
	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++)
		epoll_ctl(engine->crews[kind].epoll, EPOLL_CTL_DEL, feed->doorbell, NULL);
	if ((size_t)feed->doorbell < engine->doorbell_limit)
		engine->feeds_by_doorbell[feed->doorbell] = NULL;
	dstor_list_remove(&feed->changed_link);
	dstor_list_remove(&feed->nudged_link);
	for (int level = 0; level < DSTOR_LEVEL_COUNT; level++)
		dstor_flow_deinit(&feed->lanes[level].flow);
	dstor_totals_add(&feed->object.peer->past, &feed->counters);
}

void dstor_lane_set_state(struct dstor_lane *lane, enum dstor_lane_state state)
{
	struct dstor_engine *engine = dstor_feed_engine(lane->feed);

	if (lane->state == DSTOR_LANE_SCHEDULED)
		dstor_scheduler_remove(&lane->flow);
	dstor_list_remove(&lane->stalled_link);

	/* A stalled lane keeps its turn. They return last one first, so in their old order. */
	if (state == DSTOR_LANE_SCHEDULED)
		dstor_scheduler_add(&engine->scheduler, &lane->flow, lane->state == DSTOR_LANE_STALLED);
	lane->state = state;
}

void dstor_lane_stall(struct dstor_lane *lane, struct dstor_list *stalled_lanes)
{
	dstor_lane_set_state(lane, DSTOR_LANE_STALLED);
	dstor_list_prepend(stalled_lanes, &lane->stalled_link);
}

static void set_state(struct dstor_feed *feed, enum dstor_feed_state state)
{
	dstor_list_remove(&feed->watched_link);
	if (state == DSTOR_FEED_WATCHED)
		dstor_list_append(&dstor_feed_engine(feed)->watched_feeds, &feed->watched_link);
	feed->state = state;
}

void dstor_lane_wake(struct dstor_lane *lane)
{
	if (lane->state != DSTOR_LANE_IDLE)
		return;
	if (lane == dstor_feed_own_lane(lane->feed))
		set_state(lane->feed, DSTOR_FEED_FLOWING);
	dstor_lane_set_state(lane, DSTOR_LANE_SCHEDULED);
}

bool dstor_feed_look(struct dstor_feed *feed)
{
	if (feed->state > DSTOR_FEED_WATCHED || atomic_load(&feed->ring.header->submitted) == feed->taken)
		return false;
	if (feed->state == DSTOR_FEED_ARMED)
		atomic_store(&feed->ring.header->doorbell_wanted, 0);
	dstor_lane_wake(dstor_feed_own_lane(feed));
	return true;
}

void dstor_feed_arm(struct dstor_feed *feed)
{
	/* The client stores submitted and then loads this, so one of us sees the other. */
	atomic_store(&feed->ring.header->doorbell_wanted, 1);
	set_state(feed, DSTOR_FEED_ARMED);
	dstor_feed_look(feed);
}

static bool can_take_more(struct dstor_lane *lane)
{
	struct dstor_feed *feed = lane->feed;

	if (lane != dstor_feed_own_lane(feed))
		return lane->promoted && !dstor_feed_is_held_at(feed, lane->cursor);
	return atomic_load(&feed->ring.header->submitted) != feed->taken &&
	       !dstor_feed_is_held_at(feed, feed->taken);
}

void dstor_lane_rest_if_empty(struct dstor_lane *lane, uint64_t now_ns)
{
	struct dstor_feed *feed = lane->feed;

	if (lane->state != DSTOR_LANE_SCHEDULED || lane->next_span || !dstor_list_is_empty(&lane->waiting) ||
	    can_take_more(lane))
		return;
	dstor_lane_set_state(lane, DSTOR_LANE_IDLE);
	if (lane != dstor_feed_own_lane(feed))
		return;

	if (dstor_feed_is_held_at(feed, feed->taken)) {
		set_state(feed, DSTOR_FEED_HELD);
	} else if (feed->level == DSTOR_LEVEL_REALTIME) {
		/* A watcher may be in a long decode, which realtime work does not wait for. */
		dstor_feed_arm(feed);
	} else {
		feed->watched_since_ns = now_ns;
		set_state(feed, DSTOR_FEED_WATCHED);
	}
}

void dstor_lane_replan(struct dstor_lane *lane)
{
	if (lane->next_span)
		dstor_span_dissolve(DSTOR_TAKE(lane->next_span), &lane->waiting);
	if (lane->state == DSTOR_LANE_STALLED)
		dstor_lane_set_state(lane, DSTOR_LANE_SCHEDULED);
}

void dstor_feed_drop_job(struct dstor_feed *feed, struct dstor_job *job, int result)
{
	dstor_job_fail(job, (struct dstor_verdict){.result = result});
	if (dstor_job_let_go(job))
		dstor_feed_end_job(feed, job, 0);
}

void dstor_feed_abandon(struct dstor_feed *feed)
{
	set_state(feed, DSTOR_FEED_ABANDONED);
	dstor_list_remove(&feed->held_link);
	for (struct dstor_lane *lane = feed->lanes; lane < feed->lanes + DSTOR_LEVEL_COUNT; lane++) {
		dstor_lane_replan(lane);
		dstor_lane_set_state(lane, DSTOR_LANE_IDLE);
		DSTOR_LIST_FOR_EACH(struct dstor_job, job, &lane->waiting, link) {
			dstor_list_remove(&job->link);
			dstor_feed_drop_job(feed, job, -ECONNRESET);
		}
	}
}

#include "engine/dispatch.h"

#include "base/cleanup.h"
#include "engine/feed.h"
#include "engine/resize.h"
#include "engine/trace_hooks.h"

#include <errno.h>
#include <sys/eventfd.h>

/*
 * What a worker holds can no longer be overtaken, or shared out. So it holds just enough to keep the device
 * and itself busy, and the rest waits in the scheduler.
 */
enum {
	BYTES_IN_ALL = 16 << 20,
	SHARE_MIN = 2 << 20,
	DECODE_BYTES_BESIDE_IDLERS = 256 << 10,
	DECODE_BYTES_WHILE_BUSY = 1 << 20,
	DECODE_BYTES_WHILE_STARVED = 4 << 20,
	PUT_OFF_BYTES_MAX = 2 << 20, /* with more in hand, ends would be reported too late */

	/* One worker decodes a whole span, so a longer one would leave the others waiting. */
	SPAN_DECODE_BYTES = 256 << 10,
	SPAN_DECODE_NS = 400 * 1000,

	/* For one visit, so that the lock is held briefly. */
	VISIT_TURNS = 32,
	VISIT_BYTES = 1 << 20,
	/* Reading the page cache ahead gains nothing, and pushes the bytes out of the CPU's cache. */
	VISIT_CACHED_BYTES = 512 << 10,
	BREATHER_US = 20, /* between two visits that only retire */
	/*
	 * The device hears of no read until the visit's last is prepared, so while it has few, a visit is
	 * shorter: it ends once it has either of these, which keep the device busy until the next.
	 */
	VISIT_DIRECT_SPANS_MIN = 8,
	VISIT_DIRECT_BYTES_MIN = 128 << 10,

	/* A stream that decodes more slowly than this is charged by its time. */
	SLOWEST_NS_PER_BYTE = 10,
	/*
	 * A larger one can be made to take minutes. So in a daemon it has a worker to itself, and one user's
	 * leave a worker free.
	 */
	HUGE_DECODE_BYTES = 32 << 20,

	IDLE_TURN_COST = 4096,	       /* of a turn that brings only statuses, signals or bad entries */
	WATCH_NS = 2 * 1000 * 1000,    /* an empty feed is watched no longer than this */
	GENTLE_NS = 100 * 1000 * 1000, /* after realtime work */
};

void dstor_hand_init(struct dstor_hand *hand, enum dstor_crew_kind crew, unsigned depth)
{
	*hand = (struct dstor_hand){.crew = crew, .depth = depth};
	dstor_list_init(&hand->finished);
	dstor_list_init(&hand->dealt);
}

/* @sign is 1 for a span that is dealt, and -1 for one that is handed in. */
static void count_held(struct dstor_hand *hand, const struct dstor_span *span, int sign)
{
	hand->spans += sign;
	hand->realtime_spans += sign * span->realtime;
	hand->huge_spans += sign * span->huge;
	hand->decode_spans += sign * span->decodes;
	hand->ordinary_decode_spans += sign * (span->decodes && !span->realtime);
	hand->expected_ns += (uint64_t)sign * span->expected_ns;
	*(span->decodes ? &hand->decode_cost : &hand->plain_cost) += (uint64_t)sign * span->cost;
}

/* ---- Handing in ---- */

static void count_reads(struct dstor_totals *counters, const struct dstor_span *span)
{
	counters->bytes_read += span->bytes_read;
	counters->retries += span->retries;
	*(span->direct ? &counters->direct_reads : &counters->cached_reads) += span->reads;
	counters->in_place_reads += span->in_place ? span->reads : 0;
	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		counters->step_ns[step] += span->report.step_ns[step];
}

static void charge_slowness(struct dstor_span *span)
{
	uint64_t timed_cost = span->busy_ns / SLOWEST_NS_PER_BYTE;

	if (timed_cost > span->cost)
		dstor_flow_surcharge(&span->lane->flow, timed_cost - span->cost);
}

static void reschedule(struct dstor_list *stalled_lanes)
{
	DSTOR_LIST_FOR_EACH(struct dstor_lane, lane, stalled_lanes, stalled_link)
		dstor_lane_set_state(lane, DSTOR_LANE_SCHEDULED);
}

/* Gives back what lanes may be stalled for. */
static void return_means(struct dstor_engine *engine, struct dstor_hand *hand, struct dstor_span *span)
{
	struct dstor_feed *feed = span->lane->feed;

	if (span->lease.kind != DSTOR_LEASE_NONE) {
		dstor_staging_return(&engine->staging, &feed->object.peer->staging, &span->lease);
		feed->staging_bytes -= span->lease.size;
		hand->emptied_old_pool |=
			span->lease.pool != engine->staging.pool && !span->lease.pool->leases;
	}
	feed->object.peer->couriers.spans -= span->remote;
	feed->object.peer->account->huge_spans -= span->huge;
	reschedule(&engine->stalled_lanes);
	reschedule(&feed->object.peer->account->stalled_lanes);
}

static void retry_alone(struct dstor_lane *lane, struct dstor_job *job)
{
	struct dstor_feed *feed = lane->feed;

	if (feed->state == DSTOR_FEED_ABANDONED) {
		dstor_feed_drop_job(feed, job, -ECONNRESET);
		return;
	}
	job->alone = true;
	dstor_list_prepend(&lane->waiting, &job->link);
	dstor_lane_wake(lane);
}

static void hand_in(struct dstor_engine *engine, struct dstor_hand *hand, uint64_t now_ns)
{
	DSTOR_LIST_FOR_EACH(struct dstor_span, span, &hand->finished, link) {
		struct dstor_feed *feed = span->lane->feed;

		count_held(hand, span, -1);
		count_reads(&feed->counters, span);
		if (span->trace)
			dstor_trace_hand_in(span, hand->crew);
		if (span->decodes) {
			charge_slowness(span);
			dstor_pace_add(&span->lane->pace, span->cost, span->busy_ns);
		}
		if (span->lease.kind != DSTOR_LEASE_NONE || span->remote)
			return_means(engine, hand, span);
		for (unsigned i = 0; i < span->job_count; i++) {
			if (span->read_again)
				retry_alone(span->lane, span->jobs[i]);
			else
				dstor_feed_end_job(feed, span->jobs[i], now_ns);
		}
		dstor_object_unref(&feed->object);
		free(span);
	}
	dstor_list_init(&hand->finished);
}

/* ---- Noticing new entries ---- */

static void answer_bells(struct dstor_engine *engine, struct dstor_hand *hand)
{
	struct dstor_crew *crew = &engine->crews[hand->crew];

	for (unsigned i = 0; i < hand->bell_count; i++) {
		size_t number = (size_t)hand->bells[i].data.fd;
		struct dstor_feed *feed =
			number < engine->doorbell_limit ? engine->feeds_by_doorbell[number] : NULL;

		if (number == (size_t)crew->kick)
			crew->kicked = false;
		/* A ring that comes late, for entries that were taken already, has still cleared the flag. */
		else if (feed && feed->state == DSTOR_FEED_ARMED && !dstor_feed_look(feed))
			dstor_feed_arm(feed);
	}
	hand->bell_count = 0;
}

static void look_at_watched(struct dstor_engine *engine, uint64_t now_ns, bool arm_all)
{
	DSTOR_LIST_FOR_EACH(struct dstor_feed, feed, &engine->watched_feeds, watched_link)
		if (!dstor_feed_look(feed) && (arm_all || now_ns > feed->watched_since_ns + WATCH_NS))
			dstor_feed_arm(feed);
}

/* ---- Dealing ---- */

/* The lane whose turn it is, once what its client has just cancelled or promoted has left it. */
static struct dstor_lane *pick(const struct dstor_engine *engine, enum dstor_crew_kind crew)
{
	struct dstor_flow *flow = dstor_crew_pick(engine, crew);
	struct dstor_lane *lane = flow ? DSTOR_CONTAINER_OF(flow, struct dstor_lane, flow) : NULL;

	if (lane && atomic_load(&lane->feed->ring.header->nudged))
		dstor_feed_steer_jobs(lane->feed);
	return lane;
}

static bool has_room(const struct dstor_engine *engine, const struct dstor_hand *hand)
{
	uint64_t share = dstor_max(SHARE_MIN, BYTES_IN_ALL / (engine->worker_count - 1));

	if (hand->spans >= hand->depth || hand->huge_spans || hand->plain_cost >= share ||
	    (hand->hits_page_cache && hand->has_ready))
		return false;
	if (engine->crews[hand->crew].idlers)
		return hand->decode_cost < DECODE_BYTES_BESIDE_IDLERS;
	/* However large the streams, one is read while another is decoded. */
	return hand->decode_spans < 2 ||
	       hand->decode_cost < (hand->has_ready ? DECODE_BYTES_WHILE_BUSY : DECODE_BYTES_WHILE_STARVED) ||
	       (hand->decode_cost < share && hand->expected_ns < DSTOR_READ_AHEAD_NS);
}

/* Realtime work never shares a worker with ordinary decoding, which it would have to wait for. */
static bool can_hold(const struct dstor_hand *hand, const struct dstor_span *span)
{
	if (span->huge)
		return !hand->spans;
	return span->realtime ? !hand->ordinary_decode_spans : !(span->decodes && hand->realtime_spans);
}

/* A device is fastest at long reads. While a backlog keeps all workers busy, quick streams can have them. */
static uint64_t span_decode_limit(const struct dstor_lane *lane, const struct dstor_job *first)
{
	if (!first->file || !first->file->direct || lane->feed->taken == lane->feed->submitted)
		return SPAN_DECODE_BYTES;
	return dstor_max(SPAN_DECODE_BYTES, dstor_pace_bytes_in(&lane->pace, SPAN_DECODE_NS));
}

static struct dstor_span *next_span(struct dstor_engine *engine, struct dstor_lane *lane, uint64_t now_ns)
{
	if (lane->next_span)
		return lane->next_span;
	if (dstor_list_is_empty(&lane->waiting))
		dstor_lane_take_entries(lane, now_ns);

	struct dstor_job *first = DSTOR_LIST_FIRST(&lane->waiting, struct dstor_job, link);

	if (!first)
		return NULL;

	struct dstor_peer *peer = lane->feed->object.peer;
	struct dstor_span_limits limits = {
		.largest_lease = dstor_staging_largest(&engine->staging, &peer->staging),
		.worker_scratch = engine->staging.pool->scratch_size,
		.decode_cost = span_decode_limit(lane, first),
	};

	/* Once a piece has failed, the others are not worth reading. */
	struct dstor_span *span = first->failed ? NULL : dstor_span_new(&lane->waiting, &limits);

	if (!span) {
		dstor_list_remove(&first->link);
		dstor_feed_drop_job(lane->feed, first, -ENOMEM);
		return NULL;
	}
	span->lane = lane;
	span->uid = peer->uid;
	span->realtime = lane->flow.level == DSTOR_LEVEL_REALTIME;
	span->huge = !engine->embedded && span->decodes && span->cost > HUGE_DECODE_BYTES;
	/* A cached read waits for no device, and its bytes would leave the CPU's cache if it came early. */
	if (span->decodes)
		span->expected_ns =
			span->direct ? dstor_pace_expect(&lane->pace, span->cost) : DSTOR_READ_AHEAD_NS;
	return lane->next_span = span;
}

static int gather_means(struct dstor_engine *engine, struct dstor_span *span)
{
	struct dstor_peer *peer = span->lane->feed->object.peer;
	enum dstor_lease_kind kind = span->remote     ? DSTOR_LEASE_APART
				     : span->realtime ? DSTOR_LEASE_REALTIME
						      : DSTOR_LEASE_MAIN;
	unsigned ordinary_workers = engine->worker_count - 1;

	if (span->huge && peer->account->huge_spans >= dstor_max(1, ordinary_workers - 1))
		return -EBUSY;
	if (span->remote && peer->couriers.spans == DSTOR_COURIER_SPANS_MAX)
		return -EBUSY;
	return span->staging_size ? dstor_staging_lease(&engine->staging, &peer->staging, span->staging_size,
							kind, &span->lease)
				  : 0;
}

/* Merging stays within the quota, so a span that passes it has one job. */
static void refuse_span(struct dstor_lane *lane, int result)
{
	const struct dstor_quotas *quotas = &dstor_feed_engine(lane->feed)->ledger.quotas;
	bool own_fits = dstor_align_up(lane->next_span->staging_size, DSTOR_STAGING_UNIT) <=
			quotas->user.of[DSTOR_QUOTA_STAGING_BYTES];
	struct dstor_job *job = lane->next_span->jobs[0];

	dstor_job_fail(job, (struct dstor_verdict){.result = result, .detail = own_fits});
	dstor_lane_replan(lane);
	dstor_list_remove(&job->link);
	dstor_feed_drop_job(lane->feed, job, result);
}

static void give(struct dstor_hand *hand, struct dstor_span *span)
{
	count_held(hand, span, 1);
	dstor_list_append(&hand->dealt, &span->link);
}

/* Returns what it charged; 0 if the span has to wait, or has failed. */
static uint64_t deal_span(struct dstor_engine *engine, struct dstor_hand *hand, struct dstor_span *span)
{
	struct dstor_lane *lane = span->lane;
	struct dstor_feed *feed = lane->feed;
	int r = gather_means(engine, span);

	if (r == -EAGAIN)
		dstor_lane_stall(lane, &engine->stalled_lanes);
	else if (r == -EBUSY)
		dstor_lane_stall(lane, &feed->object.peer->account->stalled_lanes);
	else if (r < 0)
		refuse_span(lane, r);
	if (r < 0)
		return 0;

	for (unsigned i = 0; i < span->job_count; i++)
		span->jobs[i]->begun = true;
	lane->next_span = NULL;
	feed->staging_bytes += span->lease.size;
	feed->object.references++;
	feed->object.peer->account->huge_spans += span->huge;
	dstor_scheduler_charge(&engine->scheduler, &lane->flow, span->cost);
	if (span->remote)
		dstor_couriers_send(&feed->object.peer->couriers, span);
	else
		give(hand, span);
	return span->cost;
}

/* These have had their turn, so they come first. False if the worker cannot take all that it could serve. */
static bool deal_arrived(struct dstor_engine *engine, struct dstor_hand *hand)
{
	for (int kind = DSTOR_CREW_REALTIME; kind >= (int)hand->crew; kind--) {
		DSTOR_LIST_FOR_EACH(struct dstor_span, span, &engine->crews[kind].arrived, link) {
			if (!has_room(engine, hand) || !can_hold(hand, span))
				return false;
			dstor_list_remove(&span->link);
			give(hand, span);
		}
	}
	return true;
}

/* False if the worker can take no more for now, whether or not there is more. */
static bool deal(struct dstor_engine *engine, struct dstor_hand *hand, uint64_t now_ns)
{
	unsigned direct_wanted = hand->spans / 2 + 1;
	unsigned direct = 0;
	uint64_t bytes = 0, bytes_max = hand->hits_page_cache ? VISIT_CACHED_BYTES : VISIT_BYTES;

	for (int turn = 0; has_room(engine, hand); turn++) {
		struct dstor_lane *lane = pick(engine, hand->crew);
		bool device_fed = direct >= direct_wanted &&
				  (direct >= VISIT_DIRECT_SPANS_MIN || bytes >= VISIT_DIRECT_BYTES_MIN);

		if (!lane || turn == VISIT_TURNS || device_fed || bytes >= bytes_max)
			return true;

		struct dstor_span *span = next_span(engine, lane, now_ns);

		if (span && !can_hold(hand, span))
			return false;
		direct += span && span->direct;
		if (span && span->realtime)
			engine->realtime_dealt_ns = now_ns;
		if (span)
			bytes += deal_span(engine, hand, span);
		else if (lane->state == DSTOR_LANE_SCHEDULED)
			dstor_scheduler_charge(&engine->scheduler, &lane->flow, IDLE_TURN_COST);
		dstor_lane_rest_if_empty(lane, now_ns);
	}
	return false;
}

/* ---- Sleeping and waking ---- */

static void set_sleeping(struct dstor_crew *crew, struct dstor_hand *hand, bool sleeper, bool idler)
{
	crew->sleepers += sleeper - hand->sleeper;
	crew->idlers += idler - hand->idler;
	hand->sleeper = sleeper;
	hand->idler = idler;
}

static enum dstor_next choose_next(struct dstor_engine *engine, struct dstor_hand *hand, bool hungry,
				   uint64_t now_ns)
{
	struct dstor_crew *crew = &engine->crews[hand->crew];
	bool busy = hand->has_ready || !dstor_list_is_empty(&hand->dealt);

	/* While a worker that wants work sleeps, nothing may depend on a busy one looking. */
	if ((hungry && !busy) || engine->crews[DSTOR_CREW_ORDINARY].sleepers)
		look_at_watched(engine, now_ns, true);

	hand->crew_has_idlers = crew->idlers > 0;
	hand->gentle = now_ns < engine->realtime_dealt_ns + GENTLE_NS;
	if (busy || (hungry && dstor_crew_has_work(engine, hand->crew)))
		return DSTOR_NEXT_WORK;
	if (engine->stopping && !hand->spans)
		return DSTOR_NEXT_STOP;

	set_sleeping(crew, hand, hungry, !hand->spans);
	if (!hand->spans)
		return DSTOR_NEXT_IDLE;
	return hungry && !hand->crew_has_idlers ? DSTOR_NEXT_LISTEN : DSTOR_NEXT_WAIT;
}

/* A new pool summons the idle workers, so that they unpin the old one. The last of them ends the summons. */
static void see_pool(struct dstor_engine *engine, struct dstor_hand *hand)
{
	if (hand->pool_generation == engine->staging.pool->generation)
		return;
	hand->pool_generation = engine->staging.pool->generation;
	if (hand->idler && --engine->summoned == 0 && !engine->stopping)
		eventfd_read(engine->summons, &(eventfd_t){0});
}

/* Whether the worker has something short to run, and nothing but its ends to tell the others. */
static bool can_put_off_visit(const struct dstor_hand *hand)
{
	return hand->has_ready && !hand->bell_count && !hand->sleeper && !hand->realtime_spans &&
	       hand->decode_cost + hand->plain_cost <= PUT_OFF_BYTES_MAX;
}

enum dstor_next dstor_dispatch(struct dstor_engine *engine, struct dstor_hand *hand, uint64_t now_ns)
{
	struct dstor_wakes wakes = {0};

	/* With many workers the lock is often taken, and to sleep on it lasts as long as a span's decode. */
	if (!can_put_off_visit(hand))
		pthread_mutex_lock(&engine->lock);
	else if (pthread_mutex_trylock(&engine->lock) != 0)
		return DSTOR_NEXT_WORK;
	see_pool(engine, hand);
	set_sleeping(&engine->crews[hand->crew], hand, false, false);
	hand_in(engine, hand, now_ns);
	answer_bells(engine, hand);
	look_at_watched(engine, now_ns, false);

	bool hungry = deal_arrived(engine, hand) && deal(engine, hand, now_ns);
	bool held_long = dstor_feeds_publish(engine, &wakes) >= DSTOR_FEED_SCAN_MAX / 2;
	enum dstor_next next = choose_next(engine, hand, hungry, now_ns);

	dstor_wakes_call_workers(&wakes, engine);
	pthread_mutex_unlock(&engine->lock);

	dstor_wakes_send(&wakes, engine);
	if (hand->emptied_old_pool)
		dstor_free_old_pools(engine);
	hand->emptied_old_pool = false;
	/* The lock is not fair: whoever sleeps on it would wake only to find that we have it again. */
	if (held_long && next == DSTOR_NEXT_WORK && !hand->spans)
		usleep(BREATHER_US);
	return next;
}

/* Reports ends: an outcome and a completion at once, and statuses and signals in queue order. */
#include "engine/feed.h"
#include "engine/trace_hooks.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
	RIPE_SCAN_MAX = 8 * DSTOR_FEED_SCAN_MAX /* looking at a slot takes far less than retiring it */
};

void dstor_feed_note_change(struct dstor_feed *feed)
{
	if (dstor_list_is_empty(&feed->changed_link))
		dstor_list_append(&dstor_feed_engine(feed)->changed_feeds, &feed->changed_link);
}

void dstor_feed_end_entry(struct dstor_feed *feed, struct dstor_ring_completion entry,
			  struct dstor_verdict verdict)
{
	*dstor_feed_slot(feed, entry.position) = (uint16_t)(DSTOR_SLOT_ENDED - verdict.result);
	dstor_ring_record(&feed->ring, entry.position, verdict);
	if (feed->ring.completions)
		dstor_ring_complete(&feed->ring, feed->completed, entry);

	feed->completed++;
	feed->ended++;
	feed->counters.requests++;
	feed->counters.failures += dstor_result_is_failure(verdict.result);
	feed->counters.cancelled += verdict.result == -ECANCELED;
	dstor_feed_note_change(feed);
}

void dstor_feed_end_job(struct dstor_feed *feed, struct dstor_job *job, uint64_t now_ns)
{
	int32_t result = job->verdict.result;

	/* What an abandoned feed drops has not ended. That is for the client to settle. */
	if (feed->state != DSTOR_FEED_ABANDONED || result != -ECONNRESET)
		dstor_feed_end_entry(
			feed,
			(struct dstor_ring_completion){job->tag, job->user_data, job->position, result, 0},
			job->verdict);
	if (dstor_tracing())
		dstor_trace_job_end(feed, job, now_ns);
	if (result == 0)
		feed->counters.bytes_written += job->pipeline.keep_size;
	if (now_ns)
		dstor_histogram_record(&feed->counters.latency_ns,
				       now_ns - dstor_min(now_ns, job->submitted_ns));
	dstor_feed_free_job(feed, job);
}

/* One that is unread says as much. More could fill the socket, and leave no room for the last notice. */
static void send_progress_notice(const struct dstor_peer *peer)
{
	int unread = 0;

	ioctl(peer->notice_socket, SIOCOUTQ, &unread);
	/* Its client would wait for ever. Starting the connection anew makes it look at everything. */
	if (!unread && !dstor_notice_send(peer->notice_socket, DSTOR_NOTICE_PROGRESS))
		shutdown(peer->socket, SHUT_RDWR);
}

void dstor_feed_raise(struct dstor_feed *feed, struct dstor_timeline *timeline, uint64_t value,
		      struct dstor_wakes *wakes)
{
	if (!dstor_timeline_publish(timeline, value))
		return;
	dstor_wakes_add(wakes, timeline);
	if (dstor_timeline_take_notice(timeline))
		send_progress_notice(feed->object.peer);
}

static void retire_up_to(struct dstor_feed *feed, uint64_t end, struct dstor_wakes *wakes)
{
	struct dstor_ring_header *header = feed->ring.header;
	struct dstor_peer *peer = feed->object.peer;
	bool fired = false;

	for (; feed->retired < end; feed->retired++) {
		uint16_t *slot = dstor_feed_slot(feed, feed->retired);
		int32_t result = DSTOR_SLOT_ENDED - *slot;

		if (*slot == DSTOR_SLOT_MARKER) {
			result = dstor_feed_fire_marker(feed, feed->retired, wakes);
			dstor_ring_record(&feed->ring, feed->retired,
					  (struct dstor_verdict){.result = result});
			feed->ended++;
			feed->counters.failures += result < 0;
			fired = true;
		}
		feed->status = dstor_result_fold(feed->status, result);
		*slot = DSTOR_SLOT_FRESH;
	}
	if (fired)
		DSTOR_LIST_FOR_EACH(struct dstor_feed, held, &peer->held_feeds, held_link)
			dstor_feed_recheck_wait(held);

	/* Last, since the client may then reuse the memory of the fences and statuses. */
	dstor_feed_raise(feed, &header->retired, end, wakes);
	if (atomic_load(&header->notice_wanted) && atomic_exchange(&header->notice_wanted, 0))
		send_progress_notice(peer);
}

/* An engine that died may have got further, and the room that it promised must stay. */
static void raise_retiring(struct dstor_ring_header *header, uint64_t end)
{
	if (end > atomic_load_explicit(&header->retiring, memory_order_relaxed))
		atomic_store_explicit(&header->retiring, end, memory_order_release);
}

/* False if it has stopped short, so that the lock is held briefly. */
static bool find_ripe(struct dstor_feed *feed)
{
	uint64_t end = feed->ripe, limit = end + RIPE_SCAN_MAX;

	while (end < dstor_min(limit, feed->taken) && DSTOR_SLOT_RUNNING < *dstor_feed_slot(feed, end))
		end++;
	feed->ripe = end;
	return end < limit;
}

/* False if there is more to do. */
static bool publish_some(struct dstor_feed *feed, struct dstor_wakes *wakes)
{
	if (!dstor_feed_is_open(feed))
		feed->ripe = feed->retired;
	else if (!find_ripe(feed))
		return false;

	/* Whoever sees a completion or a fence must find room coming, and after a fence every completion. */
	raise_retiring(feed->ring.header, feed->ripe);
	dstor_feed_raise(feed, &feed->ring.header->completed, feed->completed, wakes);
	if (feed->ripe > feed->retired)
		retire_up_to(feed, dstor_min(feed->ripe, feed->retired + DSTOR_FEED_SCAN_MAX), wakes);
	return feed->retired == feed->ripe;
}

uint64_t dstor_feeds_publish(struct dstor_engine *engine, struct dstor_wakes *wakes)
{
	uint64_t count = 0;

	if (!dstor_list_is_empty(&engine->behind_feeds))
		dstor_list_move(&engine->changed_feeds, engine->behind_feeds.next);

	DSTOR_LIST_FOR_EACH(struct dstor_feed, feed, &engine->changed_feeds, changed_link) {
		uint64_t before = feed->retired;

		dstor_list_remove(&feed->changed_link);
		if (!publish_some(feed, wakes))
			dstor_list_append(&engine->behind_feeds, &feed->changed_link);
		count += feed->retired - before;
	}
	return count;
}

void dstor_publish_and_unlock(struct dstor_engine *engine)
{
	struct dstor_wakes wakes = {0};

	dstor_feeds_publish(engine, &wakes);
	dstor_wakes_call_workers(&wakes, engine);
	pthread_mutex_unlock(&engine->lock);
	dstor_wakes_send(&wakes, engine);
}

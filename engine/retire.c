/* Reports ends: an outcome and a completion at once, and statuses and signals in queue order. */
#include "engine/feed.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

void dstor_feed_note_change(struct dstor_feed *feed)
{
	if (dstor_list_is_empty(&feed->changed_link))
		dstor_list_append(&dstor_feed_engine(feed)->changed_feeds, &feed->changed_link);
}

void dstor_feed_end_entry(struct dstor_feed *feed, struct dstor_ring_completion entry,
			  struct dstor_verdict verdict)
{
	feed->slots[entry.position & feed->ring.mask] = (uint16_t)-verdict.result;
	dstor_ring_record(&feed->ring, entry.position, verdict);
	if (feed->ring.completions)
		dstor_ring_complete(&feed->ring, feed->completed++, entry);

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
	if (result == 0)
		feed->counters.bytes_written += job->pipeline.keep_size;
	if (now_ns)
		dstor_histogram_record(&feed->counters.latency_ns,
				       now_ns - dstor_min(now_ns, job->submitted_ns));

	dstor_feed_engine(feed)->job_count--;
	dstor_object_unref(job->file ? &job->file->object : &job->source_region->object);
	dstor_object_unref(&job->dest_region->object);
	if (job->list_region)
		dstor_object_unref(&job->list_region->object);
	dstor_object_unref(&feed->object);
	free(job);
}

static void publish(struct dstor_timeline *timeline, uint64_t value, struct dstor_wakes *wakes)
{
	if (dstor_timeline_publish(timeline, value))
		dstor_wakes_add(wakes, timeline);
}

static bool is_well_formed_marker(const struct dstor_ring_entry *entry)
{
	return (entry->op == DSTOR_OP_SIGNAL ||
		(entry->op == DSTOR_OP_STATUS && entry->value <= UINT32_MAX)) &&
	       !(entry->flags | entry->list_count | entry->list | entry->swizzle_tiles |
		 entry->dest_offset % 8) &&
	       !dstor_entry_has_rows(entry);
}

/* Intake looked at nothing but the op, so this copy is the only one that is acted on. */
static int fire_marker(struct dstor_feed *feed, uint64_t position, struct dstor_wakes *wakes)
{
	struct dstor_ring_entry entry = dstor_ring_copy_entry(&feed->ring, position);
	struct dstor_region *region =
		dstor_table_find(&feed->object.peer->table, entry.dest, DSTOR_OBJECT_REGION);
	size_t size = entry.op == DSTOR_OP_SIGNAL ? sizeof(struct dstor_timeline) : sizeof(uint64_t);

	if (!region)
		return -EBADF;
	if (!is_well_formed_marker(&entry) || !dstor_range_fits(entry.dest_offset, size, region->memory.size))
		return -EINVAL;

	void *target = region->memory.data + entry.dest_offset;

	if (entry.op == DSTOR_OP_SIGNAL) {
		publish(target, entry.value, wakes);
	} else {
		dstor_status_slot_fire(target, (uint32_t)entry.value, feed->status);
		feed->status = 0;
	}
	return 0;
}

/* One that is unread says as much. More could fill the socket, and leave no room for the last notice. */
static void send_progress_notice(int socket)
{
	int unread = 0;

	ioctl(socket, SIOCOUTQ, &unread);
	if (!unread)
		send(socket, &(char){DSTOR_NOTICE_PROGRESS}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void retire_up_to(struct dstor_feed *feed, uint64_t end, struct dstor_wakes *wakes)
{
	struct dstor_ring_header *header = feed->ring.header;

	for (; feed->retired < end; feed->retired++) {
		uint16_t slot = feed->slots[feed->retired & feed->ring.mask];
		int32_t result = -(int32_t)slot;

		if (slot == DSTOR_SLOT_MARKER) {
			result = fire_marker(feed, feed->retired, wakes);
			dstor_ring_record(&feed->ring, feed->retired,
					  (struct dstor_verdict){.result = result});
			feed->ended++;
			feed->counters.failures += result < 0;
		}
		feed->status = dstor_result_fold(feed->status, result);
	}

	/* Last, since the client may then reuse the memory of the fences and statuses. */
	publish(&header->retired, end, wakes);
	if (atomic_load(&header->notice_wanted) && atomic_exchange(&header->notice_wanted, 0))
		send_progress_notice(feed->object.peer->notice_socket);
}

void dstor_feeds_publish(struct dstor_engine *engine, struct dstor_wakes *wakes)
{
	DSTOR_LIST_FOR_EACH(struct dstor_feed, feed, &engine->changed_feeds, changed_link) {
		uint64_t end = feed->retired;

		dstor_list_remove(&feed->changed_link);
		while (feed->state != DSTOR_FEED_ABANDONED && end < feed->taken &&
		       feed->slots[end & feed->ring.mask] != DSTOR_SLOT_RUNNING)
			end++;

		/* Whoever sees a completion or a fence must find room coming, and after a fence every
		 * completion. */
		atomic_store_explicit(&feed->ring.header->retiring, end, memory_order_release);
		publish(&feed->ring.header->completed, feed->completed, wakes);
		if (end > feed->retired)
			retire_up_to(feed, end, wakes);
	}
}

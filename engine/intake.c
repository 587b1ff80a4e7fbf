/* Copies entries out of a ring, judges the copies, and turns them into jobs. */
#include "engine/feed.h"
#include "engine/trace_hooks.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A window is the entries among which neighbours are found. It shrinks before jobs take much memory. */
enum {
	WINDOW_ENTRIES = DSTOR_SPAN_JOBS_MAX,
	WINDOW_BYTES = 2 * 1024 * 1024,
	CROWDED_WINDOW_ENTRIES = 4,
	CROWDED_JOBS = 16384,
};

static int job_new(const struct dstor_peer *peer, const struct dstor_ring_entry *entry,
		   struct dstor_job **out)
{
	const struct dstor_table *table = &peer->table;
	struct dstor_region *dest = dstor_table_find(table, entry->dest, DSTOR_OBJECT_REGION);
	struct dstor_region *list =
		entry->list_count ? dstor_table_find(table, entry->list, DSTOR_OBJECT_REGION) : NULL;
	struct dstor_region *region = NULL;
	struct dstor_source_file *file = NULL;
	struct dstor_pipeline pipeline;

	if (entry->op == DSTOR_OP_READ_FILE)
		file = dstor_table_find(table, entry->source, DSTOR_OBJECT_SOURCE);
	else if (entry->op == DSTOR_OP_READ_MEMORY)
		region = dstor_table_find(table, entry->source, DSTOR_OBJECT_REGION);
	else
		return -EINVAL;
	if (!dest || (!file && !region) || (entry->list_count && !list))
		return -EBADF;
	if (file && file->fd < 0)
		return -ESTALE;
	if (list &&
	    !dstor_range_fits(entry->value, entry->list_count * sizeof(struct dstor_box), list->memory.size))
		return -EINVAL;

	const struct dstor_codec *codec =
		dstor_engine_codec(peer->engine, entry->stages[offsetof(struct dstor_stages, compression)]);
	int r = dstor_request_check(entry, codec, region ? region->memory.size : 0, dest->memory.size,
				    &pipeline);

	if (r < 0)
		return r;

	struct dstor_job *job = malloc(sizeof(*job));

	if (!job)
		return -ENOMEM;
	*job = (struct dstor_job){
		.tag = entry->tag,
		.user_data = entry->user_data,
		.file = file,
		.source_region = region,
		.dest_region = dest,
		.list_region = list,
		.list_offset = entry->value,
		.source_offset = entry->source_offset,
		.dest = dest->memory.data + entry->dest_offset,
		.pipeline = pipeline,
		.holds = 1,
	};
	dstor_job_classify(job);
	(file ? &file->object : &region->object)->references++;
	dest->object.references++;
	if (list)
		list->object.references++;
	*out = job;
	return 0;
}

void dstor_feed_free_job(struct dstor_feed *feed, struct dstor_job *job)
{
	dstor_feed_engine(feed)->job_count--;
	dstor_object_unref(job->file ? &job->file->object : &job->source_region->object);
	dstor_object_unref(&job->dest_region->object);
	if (job->list_region)
		dstor_object_unref(&job->list_region->object);
	dstor_object_unref(&feed->object);
	free(job);
}

/* Returns the job that it made, if any. With @cancel it makes none. */
static struct dstor_job *take_entry(struct dstor_feed *feed, uint64_t position, bool cancel)
{
	struct dstor_ring_entry entry = dstor_ring_copy_entry(&feed->ring, position);
	uint16_t *slot = dstor_feed_slot(feed, position);
	struct dstor_job *job = NULL;

	if (*slot != DSTOR_SLOT_FRESH)
		feed->lanes[*slot].promoted--;
	if (dstor_op_is_marker(entry.op)) {
		*slot = DSTOR_SLOT_MARKER;
		dstor_feed_note_change(feed);
		return NULL;
	}

	int r = cancel ? -ECANCELED : job_new(feed->object.peer, &entry, &job);

	if (r < 0) {
		if (dstor_tracing())
			dstor_trace_entry_end(feed, &entry, position, r);
		dstor_feed_end_entry(
			feed, (struct dstor_ring_completion){entry.tag, entry.user_data, position, r, 0},
			(struct dstor_verdict){.result = r});
		return NULL;
	}
	*slot = DSTOR_SLOT_RUNNING;
	job->position = position;
	job->suspect = &feed->ring.suspects[position & feed->ring.mask];
	job->submitted_ns = entry.submitted_ns;
	feed->object.references++;
	dstor_feed_engine(feed)->job_count++;
	return job;
}

void dstor_feed_cancel_entry(struct dstor_feed *feed, uint64_t position)
{
	take_entry(feed, position, true);
}

bool dstor_feed_read_submitted(struct dstor_feed *feed)
{
	uint64_t submitted = atomic_load(&feed->ring.header->submitted);

	if (dstor_feed_can_reach(feed, submitted)) {
		feed->submitted = submitted;
		return true;
	}
	dstor_feed_abandon(feed);
	feed->object.peer->dismissed = true;
	/* The peer's thread sees this as a hang-up. */
	shutdown(feed->object.peer->socket, SHUT_RDWR);
	return false;
}

/* Takes a window of the entries from *@cursor on whose slots are in the state @wanted. */
static void take_window(struct dstor_lane *lane, uint64_t *cursor, uint16_t wanted, uint64_t now_ns)
{
	struct dstor_feed *feed = lane->feed;
	unsigned room =
		dstor_feed_engine(feed)->job_count > CROWDED_JOBS ? CROWDED_WINDOW_ENTRIES : WINDOW_ENTRIES;
	uint64_t end = dstor_min(feed->submitted, *cursor + DSTOR_FEED_SCAN_MAX);

	if (wanted != DSTOR_SLOT_FRESH)
		room = (unsigned)dstor_min(room, lane->promoted);
	for (uint64_t bytes = 0;
	     *cursor < end && room && bytes < WINDOW_BYTES && dstor_feed_clear(feed, *cursor);) {
		uint64_t position = (*cursor)++;

		/* What was passed over has ended, perhaps, and may retire now. */
		if (*dstor_feed_slot(feed, position) != wanted) {
			dstor_feed_note_change(feed);
			continue;
		}
		room--;
		if (dstor_ring_mark(&feed->ring, position) && dstor_feed_steer_entry(feed, position))
			continue;

		struct dstor_job *job = take_entry(feed, position, false);

		if (!job)
			continue;
		job->submitted_ns = job->submitted_ns ? job->submitted_ns : now_ns;
		job->level = (uint8_t)lane->flow.level;
		dstor_list_append(&lane->waiting, &job->link);
		bytes += dstor_job_cost(job);
	}
	dstor_jobs_mark_loners(&lane->waiting);
}

void dstor_lane_take_entries(struct dstor_lane *lane, uint64_t now_ns)
{
	struct dstor_feed *feed = lane->feed;

	if (!dstor_feed_read_submitted(feed))
		return;
	if (lane == dstor_feed_own_lane(feed)) {
		take_window(lane, &feed->taken, DSTOR_SLOT_FRESH, now_ns);
		return;
	}
	lane->cursor = dstor_max(lane->cursor, feed->retired);
	take_window(lane, &lane->cursor, (uint16_t)lane->flow.level, now_ns);
	dstor_feed_skip_settled(feed);
}

bool dstor_feed_skip_settled(struct dstor_feed *feed)
{
	uint64_t limit = feed->taken + DSTOR_FEED_SCAN_MAX;

	for (; feed->taken < dstor_min(limit, feed->submitted) && dstor_feed_clear(feed, feed->taken);
	     feed->taken++) {
		uint16_t *slot = dstor_feed_slot(feed, feed->taken);

		if (*slot == DSTOR_SLOT_FRESH &&
		    !dstor_op_is_marker(dstor_ring_peek_op(&feed->ring, feed->taken)))
			break;
		if (*slot == DSTOR_SLOT_FRESH)
			*slot = DSTOR_SLOT_MARKER;
		dstor_feed_note_change(feed);
	}
	return feed->taken == limit;
}

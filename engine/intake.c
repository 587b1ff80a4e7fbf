/* Copies entries out of a ring, judges the copies, and turns them into jobs. */
#include "engine/feed.h"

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

static int job_new(const struct dstor_table *table, const struct dstor_ring_entry *entry,
		   struct dstor_job **out)
{
	struct dstor_region *dest = dstor_table_find(table, entry->dest, DSTOR_OBJECT_REGION);
	struct dstor_region *list =
		entry->list_count ? dstor_table_find(table, entry->list, DSTOR_OBJECT_REGION) : NULL;
	struct dstor_region *region = NULL;
	struct dstor_source *file = NULL;
	struct dstor_pipeline pipeline;

	if (entry->op == DSTOR_OP_READ_FILE)
		file = dstor_table_find(table, entry->source, DSTOR_OBJECT_SOURCE);
	else if (entry->op == DSTOR_OP_READ_MEMORY)
		region = dstor_table_find(table, entry->source, DSTOR_OBJECT_REGION);
	else
		return -EINVAL;
	if (!dest || (!file && !region) || (entry->list_count && !list))
		return -EBADF;
	if (list &&
	    !dstor_range_fits(entry->value, entry->list_count * sizeof(struct dstor_box), list->memory.size))
		return -EINVAL;

	int r = dstor_request_check(entry, region ? region->memory.size : 0, dest->memory.size, &pipeline);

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

/* Returns the cost of the job that it made, if any. With @cancel it makes none. */
static uint64_t take_entry(struct dstor_feed *feed, bool cancel, uint64_t now_ns)
{
	uint64_t position = feed->taken++;
	struct dstor_ring_entry entry = dstor_ring_copy_entry(&feed->ring, position);
	uint16_t *slot = &feed->slots[position & feed->ring.mask];
	struct dstor_job *job = NULL;

	if (entry.op == DSTOR_OP_STATUS || entry.op == DSTOR_OP_SIGNAL) {
		*slot = DSTOR_SLOT_MARKER;
		dstor_feed_note_change(feed);
		return 0;
	}

	int r = cancel ? -ECANCELED : job_new(&feed->object.peer->table, &entry, &job);

	if (r < 0) {
		dstor_feed_end_entry(
			feed, (struct dstor_ring_completion){entry.tag, entry.user_data, position, r, 0},
			(struct dstor_verdict){.result = r});
		return 0;
	}
	*slot = DSTOR_SLOT_RUNNING;
	job->position = position;
	job->submitted_ns = entry.submitted_ns ? entry.submitted_ns : now_ns;
	dstor_list_append(&feed->waiting, &job->link);
	feed->object.references++;
	dstor_feed_engine(feed)->job_count++;
	return dstor_job_cost(job);
}

void dstor_feed_take_entries(struct dstor_feed *feed, uint64_t now_ns)
{
	uint64_t submitted = atomic_load(&feed->ring.header->submitted);
	bool crowded = dstor_feed_engine(feed)->job_count > CROWDED_JOBS;

	if (!dstor_feed_can_reach(feed, submitted)) {
		dstor_feed_abandon(feed);
		/* The control thread sees this as a hang-up. */
		shutdown(feed->object.peer->socket, SHUT_RDWR);
		return;
	}

	uint64_t end =
		dstor_min(submitted, feed->taken + (crowded ? CROWDED_WINDOW_ENTRIES : WINDOW_ENTRIES));

	for (uint64_t bytes = 0; feed->taken < end && bytes < WINDOW_BYTES;)
		bytes += take_entry(feed, false, now_ns);
	dstor_jobs_mark_loners(&feed->waiting);
}

void dstor_feed_cancel_entries(struct dstor_feed *feed, uint64_t tail)
{
	while (feed->taken < tail)
		take_entry(feed, true, 0);
}

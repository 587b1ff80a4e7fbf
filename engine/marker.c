/* Entries that are no requests. A status or signal acts when it retires, and a wait when it is reached. */
#include "engine/feed.h"

#include <errno.h>
#include <string.h>

/* Every other field is reserved. */
static bool is_well_formed(const struct dstor_ring_entry *entry)
{
	const struct dstor_ring_entry bare = {
		.op = entry->op,
		.dest = entry->dest,
		.dest_offset = dstor_align_down(entry->dest_offset, 8),
		.tag = entry->tag,
		.user_data = entry->user_data,
		.value = entry->op == DSTOR_OP_STATUS ? (uint32_t)entry->value : entry->value,
		.submitted_ns = entry->submitted_ns,
	};

	return dstor_op_is_marker(entry->op) && memcmp(entry, &bare, sizeof(bare)) == 0;
}

/* The status slot or timeline that @entry names. */
static int find_target(const struct dstor_feed *feed, const struct dstor_ring_entry *entry, void **target)
{
	struct dstor_region *region =
		dstor_table_find(&feed->object.peer->table, entry->dest, DSTOR_OBJECT_REGION);
	size_t size = entry->op == DSTOR_OP_STATUS ? sizeof(uint64_t) : sizeof(struct dstor_timeline);

	if (!region)
		return -EBADF;
	if (!is_well_formed(entry) || !dstor_range_fits(entry->dest_offset, size, region->memory.size))
		return -EINVAL;
	*target = region->memory.data + entry->dest_offset;
	return 0;
}

/* A malformed wait holds nothing, and fails when it retires. */
static bool is_unmet_wait(const struct dstor_feed *feed, uint64_t position)
{
	if (dstor_ring_peek_op(&feed->ring, position) != DSTOR_OP_WAIT ||
	    atomic_load(&feed->ring.header->closing))
		return false;

	struct dstor_ring_entry entry = dstor_ring_copy_entry(&feed->ring, position);
	void *fence = NULL;

	return entry.op == DSTOR_OP_WAIT && find_target(feed, &entry, &fence) == 0 &&
	       dstor_timeline_value(fence) < entry.value;
}

bool dstor_feed_clear(struct dstor_feed *feed, uint64_t position)
{
	uint64_t end = dstor_min(position + 1, feed->cleared + DSTOR_FEED_SCAN_MAX);

	while (feed->cleared < end && dstor_list_is_empty(&feed->held_link)) {
		if (is_unmet_wait(feed, feed->cleared))
			dstor_list_append(&feed->object.peer->held_feeds, &feed->held_link);
		else
			feed->cleared++;
	}
	return position < feed->cleared;
}

void dstor_feed_recheck_wait(struct dstor_feed *feed)
{
	if (dstor_list_is_empty(&feed->held_link) || is_unmet_wait(feed, feed->cleared))
		return;
	dstor_list_remove(&feed->held_link);
	for (enum dstor_level level = feed->level; level < DSTOR_LEVEL_COUNT; level++)
		if (level == feed->level || feed->lanes[level].promoted)
			dstor_lane_wake(&feed->lanes[level]);
}

/* Intake looked at nothing but the op, so this copy is the only one that is acted on. */
int dstor_feed_fire_marker(struct dstor_feed *feed, uint64_t position, struct dstor_wakes *wakes)
{
	struct dstor_ring_entry entry = dstor_ring_copy_entry(&feed->ring, position);
	void *target = NULL;
	int r = find_target(feed, &entry, &target);

	if (r < 0)
		return r;
	if (entry.op == DSTOR_OP_SIGNAL) {
		dstor_feed_raise(feed, target, entry.value, wakes);
	} else if (entry.op == DSTOR_OP_STATUS) {
		dstor_status_slot_fire(target, (uint32_t)entry.value, feed->status);
		feed->status = 0;
	}
	return 0;
}

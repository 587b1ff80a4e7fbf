/* Cancelling and promoting: marks beside the entries, and a nudge to the engine. */
#include "base/cleanup.h"
#include "client/queue.h"

/* A hash table of the entries by tag, which a call brings up to date, so that enqueueing pays nothing. */
struct dstor_tag_index {
	uint64_t end; /* of the positions that it holds */
	/* The newest entry of each bucket, then each slot's next older one: a position plus 1, or 0. */
	uint64_t links[];
};

void dstor_queue_nudge(struct dstor_queue *queue)
{
	struct dstor_message message = {.type = DSTOR_MESSAGE_NUDGE, .handle = queue->shared.handle};

	if (!atomic_exchange(&queue->ring.header->nudged, 1))
		dstor_tell(queue->ds, &message);
}

static void flag_group(struct dstor_queue *queue, uint64_t position)
{
	uint32_t slot = (uint32_t)position & queue->ring.mask;

	atomic_fetch_or(&queue->ring.header->marked[slot / DSTOR_RING_WORD_SLOTS],
			(uint64_t)1 << (slot % DSTOR_RING_WORD_SLOTS / DSTOR_RING_GROUP_SLOTS));
}

bool dstor_queue_mark(struct dstor_queue *queue, uint64_t position, uint8_t mark)
{
	struct dstor_slot *slot = dstor_queue_slot(queue, position);

	if (!slot->source || mark <= slot->mark || dstor_ring_has_ended(&queue->ring, position))
		return false;
	slot->mark = mark;
	atomic_store_explicit(&queue->ring.marks[position & queue->ring.mask], mark, memory_order_release);
	if (position >= queue->submitted) {
		queue->marked_unsubmitted = true;
		return false;
	}
	flag_group(queue, position);
	return true;
}

void dstor_queue_announce_marks(struct dstor_queue *queue, uint64_t from)
{
	queue->marked_unsubmitted = false;
	for (uint64_t position = from; position < queue->submitted; position++)
		if (dstor_queue_slot(queue, position)->mark)
			flag_group(queue, position);
	dstor_queue_nudge(queue);
}

static uint64_t tag_at(const struct dstor_queue *queue, uint64_t position)
{
	return queue->ring.entries[position & queue->ring.mask].tag;
}

static uint64_t *newest_link(const struct dstor_queue *queue, uint64_t tag)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = (tag * golden_ratio) >> 32;

	/* By its high bits, which spread tags that count up the most evenly. */
	return &queue->tags->links[(hash * (queue->ring.mask + 1)) >> 32];
}

static uint64_t *older_link(const struct dstor_queue *queue, uint64_t position)
{
	return &queue->tags->links[queue->ring.mask + 1 + (position & queue->ring.mask)];
}

static bool update_index(struct dstor_queue *queue)
{
	if (!queue->tags)
		queue->tags = calloc(1, sizeof(*queue->tags) + 2 * sizeof(uint64_t) * (queue->ring.mask + 1));
	if (!queue->tags)
		return false;

	for (uint64_t position = dstor_max(queue->tags->end, queue->reclaimed); position < queue->tail;
	     position++) {
		if (!dstor_queue_slot(queue, position)->source)
			continue;

		uint64_t *newest = newest_link(queue, tag_at(queue, position));

		*older_link(queue, position) = *newest;
		*newest = position + 1;
	}
	queue->tags->end = queue->tail;
	return true;
}

/* What no later call can steer leaves the index, so that a reused tag costs no more each time. */
static bool mark_tag(struct dstor_queue *queue, uint64_t tag, uint8_t mark)
{
	bool any = false;

	for (uint64_t *link = newest_link(queue, tag); *link > queue->reclaimed;) {
		uint64_t position = *link - 1;

		if (tag_at(queue, position) == tag)
			any |= dstor_queue_mark(queue, position, mark);
		if (dstor_queue_slot(queue, position)->mark == DSTOR_MARK_CANCELLED ||
		    dstor_ring_has_ended(&queue->ring, position))
			*link = *older_link(queue, position);
		else
			link = older_link(queue, position);
	}
	return any;
}

static int mark_matches(struct dstor_queue *queue, uint64_t mask, uint64_t value, uint8_t mark)
{
	DSTOR_LOCKED(&queue->lock);
	bool any = false;

	if (queue->lost)
		return dstor_fail_lost(queue->ds);
	dstor_queue_reclaim(queue);

	if (mask == UINT64_MAX && update_index(queue)) {
		any = mark_tag(queue, value, mark);
	} else {
		for (uint64_t position = queue->reclaimed; position < queue->tail; position++)
			if ((tag_at(queue, position) & mask) == value)
				any |= dstor_queue_mark(queue, position, mark);
	}
	if (any)
		dstor_queue_nudge(queue);
	return 0;
}

int dstor_cancel(struct dstor_queue *queue, uint64_t mask, uint64_t value)
{
	return DSTOR_REPORTED(queue->ds, queue->name, mark_matches(queue, mask, value, DSTOR_MARK_CANCELLED));
}

static int promote(struct dstor_queue *queue, uint64_t mask, uint64_t value, int32_t priority)
{
	int r = dstor_priority_check(priority);

	return r < 0 || priority <= queue->priority
		       ? r
		       : mark_matches(queue, mask, value, (uint8_t)(priority - DSTOR_PRIORITY_LOW));
}

int dstor_promote(struct dstor_queue *queue, uint64_t mask, uint64_t value, int32_t priority)
{
	return DSTOR_REPORTED(queue->ds, queue->name, promote(queue, mask, value, priority));
}

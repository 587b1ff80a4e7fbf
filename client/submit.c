/* Hands the entries that are written to the engine. */
#include "base/cleanup.h"
#include "client/queue.h"

#include <sys/eventfd.h>

void dstor_queue_submit_locked(struct dstor_queue *queue)
{
	struct dstor_ring_header *header = queue->ring.header;
	uint64_t from = queue->submitted;

	if (from == queue->tail)
		return;

	for (uint64_t now = dstor_now_ns(); queue->submitted < queue->tail; queue->submitted++)
		queue->ring.entries[queue->submitted & queue->ring.mask].submitted_ns = now;

	/* The engine stores the flag and then loads submitted, so one of us sees the other. */
	atomic_store(&header->submitted, queue->submitted);
	if (atomic_load(&header->doorbell_wanted) && atomic_exchange(&header->doorbell_wanted, 0))
		eventfd_write(queue->doorbell, 1);
	if (queue->marked_unsubmitted)
		dstor_queue_announce_marks(queue, from);
}

static int submit(struct dstor_queue *queue)
{
	DSTOR_LOCKED(&queue->lock);

	if (queue->lost)
		return dstor_fail_lost(queue->ds);
	dstor_queue_submit_locked(queue);
	return 0;
}

int dstor_submit(struct dstor_queue *queue)
{
	return DSTOR_REPORTED(queue->ds, queue->name, submit(queue));
}

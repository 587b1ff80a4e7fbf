/* A queue's life. */
#include "client/queue.h"

#include "base/cleanup.h"
#include "base/versioned.h"
#include "client/inspect.h"

#include <string.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_queue_options, name),
	CAPACITY_DEFAULT = 4096,
};

_Static_assert((int)DSTOR_PRIORITY_LOW == DSTOR_RING_PRIORITY_LOW &&
		       (int)DSTOR_PRIORITY_REALTIME == DSTOR_RING_PRIORITY_REALTIME,
	       "priorities go on the wire as they are");

DSTOR_DEFINE_CLEANUP(struct dstor_queue *, dstor_queue_free)

int dstor_priority_check(int32_t priority)
{
	if (priority >= DSTOR_PRIORITY_LOW && priority <= DSTOR_PRIORITY_REALTIME)
		return 0;
	return dstor_fail(EINVAL, "unknown priority %d", priority);
}

static int read_options(struct dstor_queue_options *own, const struct dstor_queue_options *options)
{
	const uint32_t known_flags =
		DSTOR_QUEUE_MANUAL_SUBMIT | DSTOR_QUEUE_NONBLOCK | DSTOR_QUEUE_COMPLETIONS;
	int r = dstor_versioned_read(own, sizeof(*own), OPTIONS_FIRST_SIZE, options);

	if (r < 0)
		return r;
	if (own->capacity > DSTOR_RING_CAPACITY_MAX)
		return dstor_fail(EINVAL, "a capacity of %u passes the limit of %d", own->capacity,
				  DSTOR_RING_CAPACITY_MAX);
	if (dstor_priority_check(own->priority) < 0)
		return -EINVAL;
	if (own->flags & ~known_flags)
		return dstor_fail(EINVAL, "unknown queue flags in %#x", own->flags);
	own->capacity = own->capacity ? own->capacity : CAPACITY_DEFAULT;
	own->name = own->name ? own->name : "";
	return 0;
}

static int open_ring(struct dstor_queue *queue, const struct dstor_queue_options *options)
{
	uint32_t ring_flags = options->flags & DSTOR_QUEUE_COMPLETIONS ? DSTOR_RING_COMPLETIONS : 0;
	struct dstor_message message = {.type = DSTOR_MESSAGE_ADD_QUEUE};

	message.body.queue.capacity = options->capacity;
	message.body.queue.priority = options->priority;
	message.body.queue.flags = ring_flags;
	dstor_message_set_name(&message, options->name);

	int r = dstor_shared_init(&queue->shared, "dstor-queue",
				  dstor_ring_size(options->capacity, ring_flags));

	if (r == 0)
		r = dstor_shared_add(&queue->shared, queue->ds, &message, &queue->doorbell);
	if (r < 0)
		return r;
	dstor_ring_init(&queue->ring, queue->shared.memory.data, options->capacity, ring_flags);
	/* A sweep that is waiting for notices has not seen this queue. */
	atomic_store(&queue->ring.header->notice_wanted, 1);
	return 0;
}

static int join_connection(struct dstor_queue *queue)
{
	struct dstor *ds = queue->ds;
	DSTOR_LOCKED(&ds->roster_lock);

	pthread_mutex_lock(&ds->queues_lock);
	bool lost = atomic_load(&ds->lost);

	if (!lost)
		dstor_list_append(&ds->queues, &queue->link);
	pthread_mutex_unlock(&ds->queues_lock);
	return lost ? dstor_fail_lost(ds) : 0;
}

static void leave_connection(struct dstor_queue *queue)
{
	DSTOR_LOCKED(&queue->ds->roster_lock);

	pthread_mutex_lock(&queue->ds->queues_lock);
	dstor_list_remove(&queue->link);
	pthread_mutex_unlock(&queue->ds->queues_lock);
}

static int create(struct dstor *ds, const struct dstor_queue_options *options, struct dstor_queue **out)
{
	struct dstor_queue_options own;
	int r = read_options(&own, options);

	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_queue_freep) struct dstor_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return dstor_fail(ENOMEM, "out of memory");
	queue->ds = ds;
	queue->flags = own.flags;
	queue->priority = own.priority;
	queue->doorbell = -1;
	dstor_list_init(&queue->link);
	pthread_mutex_init(&queue->lock, NULL);

	r = open_ring(queue, &own);
	if (r < 0)
		return r;
	queue->name = strdup(own.name);
	queue->slots = calloc(queue->ring.mask + 1, sizeof(*queue->slots));
	if (!queue->name || !queue->slots)
		return dstor_fail(ENOMEM, "out of memory");

	r = join_connection(queue);
	if (r == 0)
		*out = DSTOR_TAKE(queue);
	return r;
}

int dstor_queue_create(struct dstor *ds, const struct dstor_queue_options *options, struct dstor_queue **out)
{
	return DSTOR_REPORTED(ds, NULL, create(ds, options, out));
}

void dstor_queue_free(struct dstor_queue *queue)
{
	/* Before it leaves, so that dstor_poll_clear() misses none of its signals. */
	pthread_mutex_lock(&queue->lock);
	if (queue->tail)
		dstor_queue_reclaim(queue);
	pthread_mutex_unlock(&queue->lock);
	dstor_arm_deinit(&queue->arm, queue->ds);
	leave_connection(queue);
	dstor_shared_deinit(&queue->shared, queue->ds);
	dstor_closep(&queue->doorbell);
	pthread_mutex_destroy(&queue->lock);
	free(queue->tags);
	free(queue->slots);
	free(queue->name);
	free(queue);
}

/* All of this is in the ring, so it also holds for a daemon that takes over meanwhile. */
static void close_ring(struct dstor_queue *queue)
{
	DSTOR_LOCKED(&queue->lock);

	dstor_queue_reclaim(queue);
	if (queue->reclaimed == queue->tail)
		return;
	for (uint64_t position = queue->reclaimed; position < queue->tail; position++)
		dstor_queue_mark(queue, position, DSTOR_MARK_CANCELLED);
	atomic_store(&queue->ring.header->closing, 1);
	dstor_queue_submit_locked(queue);
	dstor_queue_nudge(queue);
}

void dstor_queue_destroy(struct dstor_queue *queue)
{
	if (!queue || dstor_is_inherited(queue->ds))
		return;

	struct dstor *ds = queue->ds;

	close_ring(queue);
	dstor_timeline_wait(&queue->ring.header->retired, queue->tail, DSTOR_NEVER);
	dstor_queue_free(queue);
	dstor_resources_sweep(ds);
}

uint32_t dstor_queue_capacity(const struct dstor_queue *queue)
{
	return queue->ring.capacity;
}

uint32_t dstor_queue_flags(const struct dstor_queue *queue)
{
	return queue->flags;
}

int dstor_queue_require_completions(const struct dstor_queue *queue)
{
	if (queue->ring.completions)
		return 0;
	return dstor_fail(EINVAL, "the queue was created without DSTOR_QUEUE_COMPLETIONS");
}

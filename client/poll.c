/*
 * The descriptor for event loops. It is an eventfd of the library's own, which the monitor writes when a
 * notice leads it to something armed. So it is never readable for nothing, and it outlives the daemon.
 *
 * A fence is looked at when something raises it: dstor_fence_signal(), or a signal entry as it retires. So
 * fences that are armed and stand still cost nothing.
 */
#include "base/array.h"
#include "base/cleanup.h"
#include "client/queue.h"

#include <string.h>
#include <sys/eventfd.h>

static int open_descriptor(struct dstor *ds)
{
	if (ds->poll_fd < 0)
		ds->poll_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return ds->poll_fd < 0 ? dstor_fail_errno("cannot create the poll descriptor") : ds->poll_fd;
}

void dstor_arm_look_locked(struct dstor_arm *arm, struct dstor *ds)
{
	size_t before = arm->first;

	while (arm->first < arm->end && dstor_timeline_ask_notice(arm->timeline, arm->targets[arm->first]))
		arm->first++;
	if (arm->first == before)
		return;
	atomic_store(&arm->armed, arm->first < arm->end);
	if (!ds->poll_readable)
		eventfd_write(ds->poll_fd, 1);
	ds->poll_readable = true;
}

void dstor_arm_look(struct dstor_arm *arm, struct dstor *ds)
{
	/* Arming stores this and then loads the value, so one of us sees the other. */
	if (!atomic_load(&arm->armed))
		return;

	DSTOR_LOCKED(&ds->poll_lock);

	dstor_arm_look_locked(arm, ds);
}

static void look_at_queue(struct dstor_queue *queue)
{
	DSTOR_LOCKED(&queue->lock);

	dstor_queue_reclaim(queue);

	/* A signal fires, and sends its notice, before it counts as retired. */
	uint64_t end = dstor_min(atomic_load(&queue->ring.header->retiring), queue->tail);

	for (uint64_t position = queue->reclaimed; position < end; position++)
		dstor_queue_look_at_signal(queue, dstor_queue_slot(queue, position));
	dstor_arm_look(&queue->arm, queue->ds);
}

static bool has_descriptor(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->poll_lock);

	return ds->poll_fd >= 0;
}

void dstor_poll_look(struct dstor *ds)
{
	if (!has_descriptor(ds))
		return;

	DSTOR_LOCKED(&ds->queues_lock);

	DSTOR_LIST_FOR_EACH(struct dstor_queue, queue, &ds->queues, link)
		look_at_queue(queue);
}

void dstor_poll_clear(struct dstor *ds)
{
	if (dstor_is_inherited(ds))
		return;
	dstor_poll_look(ds);

	DSTOR_LOCKED(&ds->poll_lock);

	if (ds->poll_readable)
		eventfd_read(ds->poll_fd, &(eventfd_t){0});
	ds->poll_readable = false;
}

static int make_room(struct dstor_arm *arm)
{
	size_t count = arm->end - arm->first;

	if (arm->end == arm->room && arm->first > count) {
		memmove(arm->targets, arm->targets + arm->first, count * sizeof(*arm->targets));
		arm->first = 0;
		arm->end = count;
	}
	return DSTOR_RESERVE(arm->targets, arm->room, arm->end + 1) < 0 ? dstor_fail(ENOMEM, "out of memory")
									: 0;
}

/* Of the first target that is not below @target. */
static size_t find_place(const struct dstor_arm *arm, uint64_t target)
{
	size_t low = arm->first;

	for (size_t high = arm->end; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (arm->targets[middle] < target)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_target(struct dstor_arm *arm, uint64_t target)
{
	size_t place = find_place(arm, target);

	if (place < arm->end && arm->targets[place] == target)
		return;
	memmove(arm->targets + place + 1, arm->targets + place, (arm->end++ - place) * sizeof(target));
	arm->targets[place] = target;
}

static int arm_at(struct dstor *ds, struct dstor_arm *arm, struct dstor_timeline *timeline, uint64_t target)
{
	DSTOR_LOCKED(&ds->poll_lock);
	int r = open_descriptor(ds);

	if (r >= 0)
		r = make_room(arm);
	if (r < 0)
		return r;
	add_target(arm, target);
	arm->timeline = timeline;
	atomic_store(&arm->armed, true);
	dstor_arm_look_locked(arm, ds);
	return 0;
}

void dstor_arm_deinit(struct dstor_arm *arm, struct dstor *ds)
{
	DSTOR_LOCKED(&ds->poll_lock);

	/* What became ready counts, though the monitor has not seen it yet. */
	dstor_arm_look_locked(arm, ds);
	atomic_store(&arm->armed, false);
	free(DSTOR_TAKE(arm->targets));
	arm->first = arm->end = arm->room = 0;
}

static int descriptor_of(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->poll_lock);

	return open_descriptor(ds);
}

int dstor_poll_fd(struct dstor *ds)
{
	return DSTOR_REPORTED(ds, NULL, descriptor_of(ds));
}

int dstor_poll_arm_fence(struct dstor_fence *fence, uint64_t value)
{
	struct dstor *ds = fence->resource.ds;

	return DSTOR_REPORTED(ds, NULL, arm_at(ds, &fence->arm, fence->cells.data, value));
}

static int arm_queue(struct dstor_queue *queue)
{
	DSTOR_LOCKED(&queue->lock);
	int r = dstor_queue_require_completions(queue);

	return r < 0 ? r : arm_at(queue->ds, &queue->arm, &queue->ring.header->completed, queue->reaped + 1);
}

int dstor_poll_arm_queue(struct dstor_queue *queue)
{
	return DSTOR_REPORTED(queue->ds, queue->name, arm_queue(queue));
}

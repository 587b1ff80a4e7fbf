#pragma once

#include <dstor/dstor.h>

/* Waits for all that @queue holds, by raising the new @fence to 1, and takes its error record. */
static inline int queue_await(struct dstor_queue *queue, struct dstor_fence *fence, struct dstor_error *error)
{
	int r = dstor_enqueue_signal(queue, fence, 1);

	if (r >= 0)
		r = dstor_submit(queue);
	if (r >= 0)
		r = dstor_fence_wait(fence, 1, -1);
	return r < 0 ? r : dstor_queue_take_error(queue, error);
}

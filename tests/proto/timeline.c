#include "proto/timeline.h"

#include "tests/support/support.h"

#include <pthread.h>

enum {
	ROUNDS = 20000,
	WAITERS = 3
};

static struct dstor_timeline ping;
static struct dstor_timeline pongs[WAITERS];

static bool await(struct dstor_timeline *timeline, uint64_t value)
{
	uint64_t deadline = dstor_deadline_after(60000000000);

	/* A lost wake-up would still find the value there once the deadline has passed. */
	return dstor_timeline_wait(timeline, value, deadline) && dstor_now_ns() < deadline;
}

/* Waiter n answers every n-th ping, so that they sleep on different targets. */
static void *answer(void *pong)
{
	uint64_t stride = (uint64_t)((struct dstor_timeline *)pong - pongs) + 1;

	for (uint64_t round = stride; round <= ROUNDS && await(&ping, round); round += stride)
		dstor_timeline_raise(pong, round);
	return NULL;
}

Test(timeline, no_wake_up_is_lost)
{
	pthread_t threads[WAITERS];

	for (int i = 0; i < WAITERS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, answer, &pongs[i]), 0);
	for (uint64_t round = 1; round <= ROUNDS; round++) {
		if (round % 5 == 0)
			dstor_timeline_raise(&ping, round);
		else if (dstor_timeline_publish(&ping, round))
			dstor_timeline_wake(&ping);
		for (uint64_t i = 0; i < WAITERS; i++)
			if (round % (i + 1) == 0 && !await(&pongs[i], round))
				cr_assert_fail("round %ju", (uintmax_t)round);
	}
	for (int i = 0; i < WAITERS; i++)
		pthread_join(threads[i], NULL);
}

Test(timeline, only_a_sleepers_target_costs_a_wake)
{
	dstor_timeline_init(&ping, 0);
	cr_assert(!dstor_timeline_publish(&ping, 1));
	while (atomic_load(&ping.wake_at) != 10)
		cr_assert(!dstor_timeline_wait(&ping, 10, dstor_deadline_after(1000000)));
	cr_assert(!dstor_timeline_publish(&ping, 9));
	cr_assert(dstor_timeline_publish(&ping, 10));
	cr_assert(!dstor_timeline_publish(&ping, 11));
}

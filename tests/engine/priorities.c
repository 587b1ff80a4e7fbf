/*
 * The scheduler's order, as a client of a real daemon sees it. With one worker, requests that copy memory run
 * one after another, so a queue that copies a counter which another queue advances records how far that had
 * got.
 */
#include "tests/client/fixture.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

enum {
	COUNT = 3000,
	LEVELS = 3
};

static struct memory {
	uint32_t numbers[COUNT];
	uint32_t progress[LEVELS];
	uint32_t seen[LEVELS];
} * memory;

static void enqueue_copy(struct dstor_queue *queue, const void *from, void *to, uint32_t size)
{
	enqueue(queue, (struct dstor_request){
			       .source_buffer = the.buffer,
			       .source_offset = (uint64_t)((const uint8_t *)from - the.dest),
			       .source_size = size,
			       .dest_buffer = the.buffer,
			       .dest_offset = (uint64_t)((uint8_t *)to - the.dest),
			       .dest_size = size,
		       });
}

Test(priorities, full_queues_are_served_as_100_10_1)
{
	struct dstor_queue *queues[LEVELS];

	setenv("DSTOR_TEST_HOST", "daemon", 1);
	fixture_start_with(&(struct dstor_options){.workers = 1});
	memory = (struct memory *)the.dest;

	for (int level = 0; level < LEVELS; level++) {
		struct dstor_queue_options options = {.priority = DSTOR_PRIORITY_LOW + level,
						      .flags = DSTOR_QUEUE_MANUAL_SUBMIT};

		assert_ok(dstor_queue_create(the.ds, &options, &queues[level]));
		for (uint32_t n = 0; n < COUNT; n++) {
			memory->numbers[n] = n + 1;
			enqueue_copy(queues[level], &memory->numbers[n], &memory->progress[level],
				     sizeof(uint32_t));
		}
	}
	enqueue_copy(queues[LEVELS - 1], memory->progress, memory->seen, sizeof(memory->seen));

	/* Stopped, the daemon finds all three full at once. */
	pid_t daemon = test_own_daemon().process.pid;

	cr_assert(kill(daemon, SIGSTOP) == 0 && waitpid(daemon, NULL, WUNTRACED) == daemon);
	for (int level = 0; level < LEVELS; level++)
		assert_ok(dstor_submit(queues[level]));
	kill(daemon, SIGCONT);
	for (int level = 0; level < LEVELS; level++)
		assert_ok(test_drain(the.ds, queues[level]));

	cr_assert_eq(memory->seen[2], COUNT);
	cr_assert(abs((int)memory->seen[1] - COUNT / 10) <= 2, "normal: %u", memory->seen[1]);
	cr_assert(abs((int)memory->seen[0] - COUNT / 100) <= 2, "low: %u", memory->seen[0]);
	fixture_end();
}

/* Submitting, room, completions, and the order in which statuses and signals fire. */
#include "tests/client/fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static struct dstor_request failing_read(uint64_t tag)
{
	struct dstor_request request = plain_read(FILE_SIZE, 16, BUFFER_SIZE - 16);

	request.tag = tag;
	return request;
}

Test(queues, nothing_starts_before_it_is_submitted, .init = fixture_start)
{
	struct dstor_queue *queue = new_queue(4, DSTOR_QUEUE_MANUAL_SUBMIT);
	struct dstor_status *status = new_status(1);
	struct dstor_fence *fence = new_fence();

	cr_assert_eq(dstor_status_result(status, 0), 0);
	enqueue(queue, plain_read(0, 100, 0));
	enqueue(queue, plain_read(100, 100, 100));
	assert_ok(dstor_enqueue_status(queue, status, 0));
	assert_ok(dstor_enqueue_signal(queue, fence, 5));
	assert_fails(dstor_enqueue_signal(queue, fence, 6), EAGAIN, "submit");
	assert_fails(dstor_fence_wait(fence, 5, 20000000), ETIMEDOUT, "not reached 5");
	cr_assert_eq(dstor_status_result(status, 0), -EINPROGRESS);
	cr_assert(is_untouched(the.dest, 200));

	assert_ok(dstor_submit(queue));
	assert_ok(dstor_enqueue_signal(queue, fence, 6));
	assert_ok(dstor_fence_wait(fence, 5, LONG_NS));
	cr_assert_eq(dstor_status_result(status, 0), 0);
	cr_assert_eq(dstor_fence_value(fence), 5);
	cr_assert_arr_eq(the.dest, the.bytes, 200);
	fixture_end();
}

Test(queues, a_queue_submits_itself_when_half_full, .init = fixture_start)
{
	struct dstor_queue *queue = new_queue(10, 0);
	struct dstor_fence *fence = new_fence();

	for (uint64_t value = 1; value <= 4; value++)
		assert_ok(dstor_enqueue_signal(queue, fence, value));
	cr_assert_eq(dstor_fence_wait(fence, 1, 20000000), -ETIMEDOUT);
	assert_ok(dstor_enqueue_signal(queue, fence, 5));
	assert_ok(dstor_fence_wait(fence, 5, LONG_NS));
	fixture_end();
}

Test(queues, any_capacity_serves_more_than_it_holds, .init = fixture_start)
{
	static const uint32_t capacities[] = {1, 2, 3, 100, 65536};

	the.file = new_file(the.bytes, FILE_SIZE, DSTOR_FILE_CACHED);
	for (size_t i = 0; i < DSTOR_COUNT_OF(capacities); i++) {
		struct dstor_queue *queue = new_queue(capacities[i], 0);
		uint32_t count = capacities[i] * 2 + 50;

		memset(the.dest, UNTOUCHED, BUFFER_SIZE);
		for (uint32_t n = 0; n < count; n++)
			enqueue(queue, plain_read(n * 16, 16, n * 16));
		assert_ok(test_drain(the.ds, queue));
		cr_assert_arr_eq(the.dest, the.bytes, count * 16);
		dstor_queue_destroy(queue);
	}
	fixture_end();
}

Test(queues, a_signal_waits_for_every_earlier_request, .init = fixture_start)
{
	struct dstor_request slow = slow_read();
	struct dstor_fence *fence = new_fence();

	for (uint64_t round = 1; round <= 10; round++) {
		memset(the.dest, UNTOUCHED, BUFFER_SIZE);
		enqueue(the.queue, slow);
		enqueue(the.queue, plain_read(0, 16, FILE_SIZE));
		assert_ok(dstor_enqueue_signal(the.queue, fence, round));
		assert_ok(dstor_submit(the.queue));
		while (dstor_fence_value(fence) < round)
			sched_yield();
		cr_assert_arr_eq(the.dest + FILE_SIZE - 64, the.bytes + FILE_SIZE - 64, 64);
	}
	fixture_end();
}

Test(queues, a_status_gives_the_first_failure_since_the_last_status, .init = fixture_start)
{
	struct dstor_request slow_failure = slow_read();
	struct dstor_status *status = new_status(100000);

	slow_failure.flags = DSTOR_REQUEST_OUTPUT_CRC32;
	slow_failure.tag = 1;
	enqueue(the.queue, slow_failure);
	enqueue(the.queue, failing_read(2));
	assert_ok(dstor_enqueue_status(the.queue, status, 0));
	assert_ok(dstor_enqueue_status(the.queue, status, 1));
	enqueue(the.queue, plain_read(0, 16, FILE_SIZE));
	enqueue(the.queue, failing_read(3));
	assert_ok(dstor_enqueue_status(the.queue, status, 99999));
	assert_ok(run_request(plain_read(0, 16, FILE_SIZE + 16)));

	assert_fails(dstor_status_result(status, 0), EBADMSG, "status slot 0");
	cr_assert_eq(dstor_status_result(status, 1), 0);
	cr_assert_eq(dstor_status_result(status, 99999), -ENODATA);

	struct dstor_error error = take_error(the.queue);

	cr_assert(error.failures == 3 && error.tag == 1 && error.code == -EBADMSG);
	cr_assert_eq(take_error(the.queue).failures, 0);
	fixture_end();
}

Test(queues, a_slot_speaks_for_its_latest_enqueueing, .init = fixture_start)
{
	struct dstor_queue *other = new_queue(0, 0);
	struct dstor_status *status = new_status(1);

	for (int later_first = 0; later_first < 2; later_first++) {
		assert_ok(dstor_enqueue_status(the.queue, status, 0));
		enqueue(other, failing_read(0));
		assert_ok(dstor_enqueue_status(other, status, 0));

		assert_ok(test_drain(the.ds, later_first ? other : the.queue));
		cr_assert_eq(dstor_status_result(status, 0), later_first ? -ENODATA : -EINPROGRESS);
		assert_ok(test_drain(the.ds, later_first ? the.queue : other));
		cr_assert_eq(dstor_status_result(status, 0), -ENODATA);
	}
	fixture_end();
}

Test(queues, failures_outlast_their_slots_and_their_file, .init = fixture_start)
{
	struct dstor_queue *queue = new_queue(4, 0);

	for (uint64_t tag = 1; tag <= 100; tag++)
		enqueue(queue, failing_read(tag));
	dstor_file_close(the.file);
	cr_assert_eq(test_drain(the.ds, queue), -ENODATA);

	struct dstor_error error = take_error(queue);

	cr_assert(error.failures == 100 && error.tag == 1 && strstr(error.message, "数据.bin"));
	fixture_end();
}

Test(queues, long_names_leave_room_for_the_cause, .init = fixture_start)
{
	char *name = memset(test_alloc(1001), 'q', 1000);
	struct dstor_queue_options options = {.name = name};

	assert_ok(dstor_queue_create(the.ds, &options, &the.queue));
	assert_ok(dstor_file_open(
		the.ds, test_write_file(test_format("%.250s/%.250s.end", name, name), "", 0), 0, &the.file));
	cr_assert_eq(run_request(plain_read(0, 1, 0)), -ENODATA);
	cr_assert(strstr(take_error(the.queue).message,
			 "q.end, 1 bytes at offset 0: read: past the end of the file"));
	fixture_end();
}

Test(queues, each_request_completes_exactly_once, .init = fixture_start)
{
	enum {
		COUNT = 3000,
		CAPACITY = 50
	};
	struct dstor_queue *queue = new_queue(CAPACITY, DSTOR_QUEUE_COMPLETIONS);
	struct dstor_completion done[CAPACITY];
	bool *seen = test_alloc(COUNT);
	uint64_t failures = 0;

	assert_fails(dstor_queue_reap(queue, done, 1, 0), ETIMEDOUT, "no request");
	for (uint64_t sent = 0, reaped = 0; reaped < COUNT;) {
		for (; sent < COUNT; sent++) {
			struct dstor_request request =
				sent % 7 ? plain_read(sent * 1000, 1000, sent * 1000) : failing_read(0);

			request.user_data = sent;
			request.tag = ~sent;
			if (sent - reaped == CAPACITY) {
				assert_fails(dstor_enqueue_read(queue, &request), EAGAIN, "reap");
				break;
			}
			enqueue(queue, request);
		}
		assert_ok(dstor_submit(queue));

		int count = dstor_queue_reap(queue, done, 1 + sent % CAPACITY, LONG_NS);

		cr_assert_gt(count, 0);
		failures += take_error(queue).failures;
		for (int i = 0; i < count; i++, reaped++) {
			uint64_t n = done[i].user_data;

			if (n >= sent || seen[n] || done[i].tag != ~n ||
			    done[i].result != (n % 7 ? 0 : -ENODATA) ||
			    (n % 7 && memcmp(the.dest + n * 1000, the.bytes + n * 1000, 1000) != 0))
				cr_assert_fail("request %ju", (uintmax_t)n);
			seen[n] = true;
		}
	}
	cr_assert_eq(failures, (COUNT + 6) / 7);
	cr_assert_eq(dstor_queue_reap(queue, done, 1, 1000000), -ETIMEDOUT);
	fixture_end();
}

Test(queues, after_a_fence_its_completions_and_its_room_are_there, .init = fixture_start)
{
	struct dstor_queue *queue = new_queue(4, DSTOR_QUEUE_COMPLETIONS | DSTOR_QUEUE_NONBLOCK);
	struct dstor_request requests[] = {plain_read(0, 16, 0), plain_read(9000, 16, 16),
					   plain_read(90000, 16, 32)};
	struct dstor_fence *fence = new_fence();
	struct dstor_completion done[4];

	for (uint64_t round = 1; round <= 500; round++) {
		assert_ok(dstor_enqueue_reads(queue, requests, 3, fence, round));
		assert_ok(dstor_fence_wait(fence, round, LONG_NS));
		if (dstor_queue_reap(queue, done, 4, 0) != 3)
			cr_assert_fail("round %ju", (uintmax_t)round);
	}
	fixture_end();
}

Test(queues, a_nonblocking_queue_says_when_it_is_full, .init = fixture_start)
{
	struct dstor_request slow = slow_read();
	struct dstor_queue *queue = new_queue(2, DSTOR_QUEUE_NONBLOCK);
	int r = 0;

	for (int i = 0; i < 1000 && r == 0; i++)
		r = dstor_enqueue_read(queue, &slow);
	assert_fails(r, EAGAIN, "full");
	fixture_end();
}

Test(queues, a_fence_only_rises, .init = fixture_start)
{
	struct dstor_fence *fence = NULL;

	assert_ok(dstor_fence_create(the.ds, 10, &fence));
	assert_ok(dstor_enqueue_signal(the.queue, fence, 5));
	assert_ok(test_drain(the.ds, the.queue));
	assert_ok(dstor_fence_signal(fence, 9));
	cr_assert_eq(dstor_fence_value(fence), 10);
	assert_ok(dstor_fence_wait(fence, 10, 0));
	cr_assert_eq(dstor_fence_wait(fence, 11, 0), -ETIMEDOUT);

	assert_ok(dstor_enqueue_signal(the.queue, fence, UINT64_MAX));
	assert_ok(dstor_submit(the.queue));
	assert_ok(dstor_fence_wait(fence, UINT64_MAX, INT64_MAX));
	fixture_end();
}

enum {
	THREADS = 4,
	ROUNDS = 150,
	PART = FILE_SIZE / THREADS
};

static atomic_uint started;
static atomic_uint faults;

/* Shares the fixture's queue with the others, and has one of its own at a priority of its own. */
static void *load_own_part(void *unused)
{
	unsigned index = started++;
	struct dstor_queue_options options = {.capacity = 8, .priority = (int)index - 1};
	struct dstor_queue *queues[2] = {the.queue};
	uint64_t random = test_seed() + index;

	faults += dstor_queue_create(the.ds, &options, &queues[1]) != 0;
	for (int round = 0; round < ROUNDS && !faults; round++) {
		uint32_t size = 1 + (uint32_t)test_random_below(&random, 30000);
		uint64_t from = test_random_below(&random, FILE_SIZE - size);
		struct dstor_request request = plain_read(from, size, index * PART);
		struct dstor_queue *queue = queues[test_random_below(&random, 2)];
		struct dstor_fence *fence = NULL;

		faults += dstor_fence_create(the.ds, 0, &fence) ||
			  dstor_file_open(the.ds, the.path, 0, &request.file) ||
			  dstor_enqueue_reads(queue, &request, 1, fence, 1);
		dstor_file_close(request.file);
		faults += dstor_submit(queue) || dstor_fence_wait(fence, 1, LONG_NS) ||
			  memcmp(the.dest + index * PART, the.bytes + from, size) != 0;
		dstor_fence_destroy(fence);
	}
	dstor_queue_destroy(queues[1]);
	return unused;
}

Test(queues, threads_share_a_connection_and_a_queue, .init = fixture_start)
{
	pthread_t threads[THREADS];

	the.queue = new_queue(3, 0);
	for (int i = 0; i < THREADS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, load_own_part, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	cr_assert_eq(faults, 0);
	fixture_end();
}

/* Threads that mix every kind of work on one connection, while what they use comes and goes. */
#include "tests/client/fixture.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum {
	THREADS = 4,
	ROUNDS = 60,
	REQUESTS_MAX = 24,
	SIZE_MAX_PLAIN = 600 * 1024,
	STREAM_KINDS = 4,
};

/* From one that many share staging with, to one that is larger than all of it. */
static struct dstor_request streams[STREAM_KINDS];

struct round {
	uint64_t *random;
	struct dstor_request requests[REQUESTS_MAX];
	uint32_t count;
	struct dstor_buffer *buffer;
};

static uint64_t below(struct round *round, uint64_t limit)
{
	return test_random_below(round->random, limit);
}

static struct dstor_request choose_request(struct round *round, struct dstor_file *file, uint64_t *next_page)
{
	struct dstor_request request;

	switch (below(round, 6)) {
	case 0:
		return streams[below(round, STREAM_KINDS)];
	case 1:
		request = plain_read(below(round, FILE_SIZE - SIZE_MAX_PLAIN),
				     (uint32_t)below(round, below(round, 4) ? 9000 : SIZE_MAX_PLAIN), 0);
		break;
	default:
		request = plain_read((*next_page)++ * 4096, 4096, 0);
	}
	request.file = file;
	return request;
}

static void plan_round(struct round *round, struct dstor_file *file)
{
	uint64_t next_page = below(round, 512);
	uint64_t size = 0;

	round->count = 1 + (uint32_t)below(round, REQUESTS_MAX);
	for (uint32_t i = 0; i < round->count; i++) {
		round->requests[i] = choose_request(round, file, &next_page);
		round->requests[i].dest_offset = size;
		size += dstor_align_up(round->requests[i].dest_size, 4096);
	}
	round->buffer = new_buffer(size);
	for (uint32_t i = 0; i < round->count; i++)
		round->requests[i].dest_buffer = round->buffer;
}

static bool has_its_bytes(const struct dstor_request *request)
{
	return memcmp((uint8_t *)dstor_buffer_data(request->dest_buffer) + request->dest_offset,
		      the.bytes + request->source_offset, request->dest_size) == 0;
}

static void run_round(uint64_t *random)
{
	struct round round = {.random = random};
	struct dstor_queue_options options = {
		.struct_size = sizeof(options),
		.capacity = 1 + (uint32_t)below(&round, 40),
		.priority = DSTOR_PRIORITY_LOW + (int)below(&round, 4),
	};
	struct dstor_status *status = new_status(1);
	struct dstor_fence *fence = new_fence();
	struct dstor_queue *queue = NULL;
	struct dstor_file *file = NULL;
	bool cut_short = below(&round, 4) == 0;

	assert_ok(dstor_queue_create(the.ds, &options, &queue));
	assert_ok(dstor_file_open(the.ds, the.path, below(&round, 2) ? 0 : DSTOR_FILE_CACHED, &file));
	plan_round(&round, file);
	for (uint32_t i = 0; i < round.count; i++)
		enqueue(queue, round.requests[i]);
	assert_ok(dstor_enqueue_status(queue, status, 0));
	assert_ok(dstor_enqueue_signal(queue, fence, 1));
	assert_ok(dstor_submit(queue));
	dstor_file_close(file);

	if (!cut_short)
		assert_ok(dstor_fence_wait(fence, 1, LONG_NS));
	dstor_queue_destroy(queue);

	int result = dstor_status_result(status, 0);

	cr_assert_eq(dstor_fence_value(fence), 1);
	cr_assert(result == 0 || (cut_short && result == -ECANCELED), "the status is %d", result);
	for (uint32_t i = 0; result == 0 && i < round.count; i++)
		if (!has_its_bytes(&round.requests[i]))
			cr_assert_fail("request %u has wrong bytes", i);

	dstor_status_destroy(status);
	dstor_fence_destroy(fence);
	dstor_buffer_destroy(round.buffer);
}

static void *run_rounds(void *random)
{
	for (int i = 0; i < ROUNDS; i++)
		run_round(random);
	return NULL;
}

Test(stress, every_byte_is_right_while_queues_and_files_come_and_go)
{
	struct dstor_options options = {
		.struct_size = sizeof(options), .workers = 3, .staging_bytes = 256 << 10};
	pthread_t threads[THREADS];
	uint64_t randoms[THREADS];

	fixture_start_with(&options);
	for (int i = 0; i < STREAM_KINDS; i++)
		streams[i] = compressed_read(i % 2 ? DSTOR_COMPRESSION_ZSTD : DSTOR_COMPRESSION_LZ4,
					     (uint32_t)8192 << 2 * i);
	for (int i = 0; i < THREADS; i++) {
		randoms[i] = test_seed() + (uint64_t)i * 1000003;
		cr_assert_eq(pthread_create(&threads[i], NULL, run_rounds, &randoms[i]), 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	fixture_end();
}

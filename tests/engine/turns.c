/* One client's long work leaves the lock, and a worker, to the others. */
#include "base/cleanup.h"
#include "engine/dispatch.h"
#include "engine/engine.h"
#include "engine/feed.h"
#include "tests/client/fixture.h"
#include "tests/engine/raw.h"

#include <semaphore.h>
#include <string.h>
#include <sys/socket.h>

enum {
	BACKLOG = 50000,
	HUGE_SIZE = (32 << 20) + 1,
	HUGE_STREAMS = 4,
};

#define HUGE_BUFFER (RAW_QUEUE + 1)

static sem_t entered, released;
static uint64_t longest_step;
static atomic_uint visits_put_off;

bool __real_dstor_timeline_publish(struct dstor_timeline *timeline, uint64_t value);
bool __wrap_dstor_timeline_publish(struct dstor_timeline *timeline, uint64_t value);

/* The engine's lock is held, and a ring's retired is published once for each hold. */
bool __wrap_dstor_timeline_publish(struct dstor_timeline *timeline, uint64_t value)
{
	if ((uintptr_t)timeline % DSTOR_RING_HEADER_SIZE == offsetof(struct dstor_ring_header, retired))
		longest_step = dstor_max(longest_step, value - dstor_timeline_value(timeline));
	return __real_dstor_timeline_publish(timeline, value);
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex);

/* As if another worker always had the engine's lock just then. */
int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	(void)mutex;
	visits_put_off++;
	return EBUSY;
}

static int64_t decode_when_released(void *context, const void *source, size_t source_size, void *output,
				    size_t output_size, void *scratch)
{
	(void)context, (void)source, (void)source_size, (void)output, (void)scratch;
	sem_post(&entered);
	TEMP_FAILURE_RETRY(sem_wait(&released));
	return (int64_t)output_size;
}

static const struct dstor_codec slow_codec = {sizeof(slow_codec), DSTOR_COMPRESSION_CUSTOM,
					      decode_when_released, NULL, 0};

static void start(void)
{
	sem_init(&entered, 0, 0);
	sem_init(&released, 0, 0);
}

Test(turns, a_backlog_retires_in_short_holds_of_the_lock, .init = start)
{
	setenv("DSTOR_TEST_HOST", "embedded", 1);
	fixture_start_with(&(struct dstor_options){.workers = 2});
	assert_ok(dstor_register_codec(the.ds, &slow_codec));

	struct dstor_queue *queue = new_queue(BACKLOG + 2, DSTOR_QUEUE_NONBLOCK | DSTOR_QUEUE_COMPLETIONS);
	struct dstor_request head = plain_read(0, 100, 0);
	struct dstor_fence *fence = new_fence();

	head.stages.compression = DSTOR_COMPRESSION_CUSTOM;
	enqueue(queue, head);
	assert_ok(dstor_submit(queue));
	TEMP_FAILURE_RETRY(sem_wait(&entered));
	for (uint64_t value = 1; value <= BACKLOG; value++)
		assert_ok(dstor_enqueue_signal(queue, fence, value));
	enqueue(queue, page_read(1, 7));
	assert_ok(dstor_submit(queue));
	cr_assert_eq(reap_one(queue).tag, 7);

	sem_post(&released);
	cr_assert_eq(reap_one(queue).result, 0);
	cr_assert_eq(dstor_queue_room(queue), BACKLOG + 2, "a completion came before its room");
	assert_ok(dstor_fence_wait(fence, BACKLOG, LONG_NS));
	fixture_end();
	cr_assert_eq(longest_step, DSTOR_FEED_SCAN_MAX);
}

Test(turns, a_worker_that_finds_the_lock_taken_decodes_on_and_loses_nothing)
{
	const uint32_t size = 256 << 10, count = BUFFER_SIZE / size;

	setenv("DSTOR_TEST_HOST", "embedded", 1);
	fixture_start_with(&(struct dstor_options){.workers = 1});

	uint32_t stream_size;
	const uint8_t *stream = compress_bytes(DSTOR_COMPRESSION_ZLIB, the.bytes, size, &stream_size);
	struct dstor_request request = {.source_buffer = new_buffer(stream_size),
					.source_size = stream_size,
					.dest_buffer = the.buffer,
					.dest_size = size,
					.stages.compression = DSTOR_COMPRESSION_ZLIB};

	memcpy(dstor_buffer_data(request.source_buffer), stream, stream_size);
	for (; request.dest_offset < BUFFER_SIZE; request.dest_offset += size)
		enqueue(the.queue, request);
	assert_ok(test_drain(the.ds, the.queue));
	for (size_t i = 0; i < count; i++)
		cr_assert(memcmp(the.dest + i * size, the.bytes, size) == 0, "stream %zu", i);
	cr_assert_gt(visits_put_off, 0);
	fixture_end();
}

static bool is_put_off(struct dstor_engine *engine, struct dstor_hand hand)
{
	unsigned before = visits_put_off;

	hand.spans = 1;
	dstor_list_init(&hand.finished);
	dstor_list_init(&hand.dealt);
	pthread_mutex_lock(&engine->lock);
	engine->crews[hand.crew].sleepers += hand.sleeper;
	pthread_mutex_unlock(&engine->lock);
	dstor_dispatch(engine, &hand, dstor_now_ns());
	return visits_put_off != before;
}

/* A doorbell is heard once, and a sleeper is counted on to hear the next. */
Test(turns, a_visit_that_others_wait_for_is_never_put_off)
{
	struct dstor_engine *engine = NULL;

	assert_ok(dstor_engine_new(&(struct dstor_engine_config){.workers = 1}, &engine));
	cr_assert(is_put_off(engine, (struct dstor_hand){.has_ready = true}));
	cr_assert(!is_put_off(engine, (struct dstor_hand){.has_ready = false}));
	cr_assert(!is_put_off(engine, (struct dstor_hand){.has_ready = true, .bell_count = 1}));
	cr_assert(!is_put_off(engine, (struct dstor_hand){.has_ready = true, .sleeper = true}));
	cr_assert(!is_put_off(engine, (struct dstor_hand){.has_ready = true, .realtime_spans = 1}));
	cr_assert(!is_put_off(engine, (struct dstor_hand){.has_ready = true, .decode_cost = 32 << 20}));
	dstor_engine_free(engine);
}

static struct raw *connect_to(struct dstor_engine *engine)
{
	struct raw *raw = test_alloc(sizeof(*raw));
	int ends[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	assert_ok(dstor_engine_serve(engine, ends[1]));
	raw->socket = ends[0];
	return raw_set_up(raw);
}

Test(turns, one_users_huge_streams_leave_a_worker_free, .init = start)
{
	const struct dstor_message add = {
		.type = DSTOR_MESSAGE_ADD_MEMORY, .handle = HUGE_BUFFER, .body.memory.size = HUGE_SIZE};
	struct dstor_ring_entry huge = raw_read(0, 100);
	struct dstor_engine *engine = NULL;
	struct dstor_memory memory;

	assert_ok(dstor_engine_new(&(struct dstor_engine_config){.workers = 3}, &engine));
	assert_ok(dstor_engine_add_codec(engine, &slow_codec));

	struct raw *greedy = connect_to(engine), *other = connect_to(engine);
	DSTOR_CLEANUP(dstor_closep) int fd = dstor_memory_create(&memory, "huge", HUGE_SIZE);

	assert_ok(raw_call(greedy, add, fd));
	huge.dest = HUGE_BUFFER;
	huge.dest_size = HUGE_SIZE;
	huge.stages[offsetof(struct dstor_stages, compression)] = DSTOR_COMPRESSION_CUSTOM;
	for (int i = 0; i < HUGE_STREAMS; i++)
		raw_push(greedy, huge);
	raw_submit(greedy);

	for (int worker = 0; worker < 2; worker++)
		TEMP_FAILURE_RETRY(sem_wait(&entered));
	for (int i = 0; i < 100; i++)
		cr_assert_eq(raw_run(other, raw_read(i, 5000)), 0);
	cr_assert_eq(sem_trywait(&entered), -1, "a third is being decoded");

	for (int i = 0; i < HUGE_STREAMS; i++)
		sem_post(&released);
	cr_assert_eq(raw_run(greedy, raw_read(0, 1)), 0);
	cr_assert_eq(greedy->ring.header->failures, 0);
	dstor_engine_free(engine);
}

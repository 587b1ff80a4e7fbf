/*
 * Which reads the engine makes, and what it does when they go wrong. The engine is embedded, on real files
 * and io_uring; the linker puts a tap between it and its back end, which watches reads and spoils their
 * results.
 */
#include "base/cleanup.h"
#include "client/connection.h"
#include "engine/io.h"
#include "engine/stats.h"
#include "tests/client/fixture.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

extern const struct dstor_io_ops __real_dstor_io_uring;
extern const struct dstor_io_ops __wrap_dstor_io_uring;

static int32_t (*_Atomic spoil)(const struct dstor_io_read *read);
static atomic_uint results_seen;
static atomic_int longest_result;
static atomic_int pins;
static _Atomic uint64_t bytes_ahead, most_bytes_ahead; /* that a lone worker has read, and not yet decoded */

static int create(const struct dstor_io_setup *setup, struct dstor_io **out)
{
	int r = __real_dstor_io_uring.create(setup, out);

	if (r == 0)
		(*out)->ops = &__wrap_dstor_io_uring;
	return r;
}

static void destroy(struct dstor_io *io)
{
	__real_dstor_io_uring.destroy(io);
}

static bool pin(struct dstor_io *io, void *memory, uint64_t size)
{
	static _Thread_local bool has_pinned;
	bool pinned = __real_dstor_io_uring.pin(io, memory, size);

	pins += pinned - has_pinned;
	return has_pinned = pinned;
}

static void start(struct dstor_io *io, struct dstor_io_read *read)
{
	__real_dstor_io_uring.start(io, read);
}

/* What a read does not claim to have read must not be relied on. */
static void wipe_from(const struct dstor_io_read *read, size_t kept)
{
	for (unsigned i = 0; i < read->vector_count; i++) {
		size_t skip = dstor_min(kept, read->vectors[i].iov_len);

		memset((char *)read->vectors[i].iov_base + skip, 0xee, read->vectors[i].iov_len - skip);
		kept -= skip;
	}
}

static unsigned collect(struct dstor_io *io, enum dstor_io_wait wait, struct dstor_io_read **ended,
			bool *bell)
{
	unsigned count = __real_dstor_io_uring.collect(io, wait, ended, bell);

	for (unsigned i = 0; i < count; i++) {
		if (ended[i]->result > longest_result)
			longest_result = ended[i]->result;
		bytes_ahead += (uint64_t)ended[i]->result;
		if (spoil) {
			ended[i]->result = spoil(ended[i]);
			wipe_from(ended[i], ended[i]->result < 0 ? 0 : (size_t)ended[i]->result);
		}
	}
	return count;
}

const struct dstor_io_ops __wrap_dstor_io_uring = {create, destroy, pin, start, collect};

/* Since the last call. */
static struct dstor_totals counted(void)
{
	static struct dstor_totals before;
	struct dstor_engine_stats *stats = NULL;

	assert_ok(dstor_engine_stats_new(the.ds->engine, 0, &stats));

	struct dstor_totals since = stats->usage.counters;

	cr_assert(stats->usage.staging_bytes == 0 && stats->usage.depth == 0);
	since.direct_reads -= before.direct_reads;
	since.in_place_reads -= before.in_place_reads;
	since.bytes_read -= before.bytes_read;
	before = stats->usage.counters;
	dstor_engine_stats_free(stats);
	return since;
}

/* Whether the engine has io_uring, and with @direct whether the file's reads are direct. */
static bool uses_uring(bool direct)
{
	struct dstor_engine_stats *stats = NULL;

	assert_ok(dstor_engine_stats_new(the.ds->engine, 0, &stats));

	bool usable = strcmp(stats->io, "uring") == 0 && (!direct || stats->clients[0].files[0].direct);

	dstor_engine_stats_free(stats);
	return usable;
}

static void start_direct(void)
{
	fixture_start();
	if (!uses_uring(true))
		cr_skip_test("this needs io_uring and direct reads");
}

static void enqueue_adjacent(uint32_t count, uint32_t size, bool backwards, uint32_t dest_pitch)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t n = backwards ? count - 1 - i : i;
		struct dstor_request request = plain_read(n * size, size, n * dest_pitch);

		request.tag = n;
		enqueue(the.queue, request);
	}
}

Test(reading, neighbours_merge_and_aligned_reads_go_in_place)
{
	start_direct();
	for (uint32_t way = 0; way < 4; way++) {
		enqueue_adjacent(256, 4096, way & 1, way & 2 ? 8192 : 4096);
		assert_ok(test_drain(the.ds, the.queue));

		struct dstor_totals counters = counted();

		cr_assert_eq(counters.direct_reads, 2, "way %u", way);
		cr_assert_eq(counters.in_place_reads, way & 2 ? 0 : 2, "only scattered pages need staging");
		cr_assert_eq(counters.bytes_read, 1 << 20);
	}

	enqueue_adjacent(32, 16384, false, 32768);
	assert_ok(test_drain(the.ds, the.queue));
	cr_assert_eq(counted().in_place_reads, 1, "larger pieces are left to the device");

	the.buffer = new_buffer(512 << 10);
	enqueue_adjacent(128, 4096, false, 4096);
	assert_ok(test_drain(the.ds, the.queue));
	cr_assert_eq(counted().in_place_reads, 0, "this buffer has no huge page");
	cr_assert_arr_eq(dstor_buffer_data(the.buffer), the.bytes, 512 << 10);

	enqueue_adjacent(100, 1008, false, 1008);
	assert_ok(test_drain(the.ds, the.queue));

	struct dstor_totals counters = counted();

	cr_assert(counters.direct_reads == 1 && counters.in_place_reads == 0 &&
		  counters.bytes_read <= 102400);
	fixture_end();
}

static int64_t decode_at_once(void *context, const void *source, size_t source_size, void *output,
			      size_t output_size, void *scratch)
{
	(void)context, (void)source, (void)source_size, (void)output, (void)scratch;
	return (int64_t)output_size;
}

static void load_custom_streams(uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct dstor_request request = plain_read(i << 16, 1 << 16, i << 16);

		request.stages.compression = DSTOR_COMPRESSION_CUSTOM;
		enqueue(the.queue, request);
	}
	assert_ok(test_drain(the.ds, the.queue));
}

static int longest_read_of_quick_streams(uint32_t count)
{
	longest_result = 0;
	for (int round = 0; round < 20; round++)
		load_custom_streams(count);
	return longest_result;
}

Test(reading, quick_streams_get_the_longest_reads_only_with_a_backlog)
{
	start_direct();
	assert_ok(dstor_register_codec(
		the.ds, &(struct dstor_codec){0, DSTOR_COMPRESSION_CUSTOM, decode_at_once, NULL, 0}));
	cr_assert_eq(longest_read_of_quick_streams(48), 512 << 10);
	cr_assert_eq(longest_read_of_quick_streams(24), 256 << 10);
	fixture_end();
}

static int64_t decode_and_count(void *context, const void *source, size_t source_size, void *output,
				size_t output_size, void *scratch)
{
	most_bytes_ahead = dstor_max(most_bytes_ahead, bytes_ahead);
	bytes_ahead -= source_size;
	/* Long enough for the worker to visit the engine after each span. */
	usleep(100);
	return decode_at_once(context, source, source_size, output, output_size, scratch);
}

static bool reads_cache_at_once(const char *path)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return preadv2(fd, &(struct iovec){&(char){0}, 1}, 1, 0, RWF_NOWAIT) == 1;
}

Test(reading, what_comes_from_the_page_cache_is_used_before_more_is_read)
{
	fixture_start_with(&(struct dstor_options){.workers = 1});
	if (!uses_uring(false) || !reads_cache_at_once(the.path))
		cr_skip_test("this needs io_uring, and a file system that reads its cache without waiting");
	assert_ok(dstor_file_open(the.ds, the.path, DSTOR_FILE_CACHED, &the.file));
	assert_ok(dstor_register_codec(
		the.ds, &(struct dstor_codec){0, DSTOR_COMPRESSION_CUSTOM, decode_and_count, NULL, 0}));
	/* The first round shows the worker that its reads do not wait. */
	for (int round = 0; round < 2; round++) {
		most_bytes_ahead = 0;
		load_custom_streams(48);
	}
	cr_assert_eq(most_bytes_ahead, 512 << 10);
	fixture_end();
}

Test(reading, long_reads_split_at_512_kib)
{
	start_direct();
	assert_ok(run_request(plain_read(0, 3 << 20, 0)));
	cr_assert_eq(counted().in_place_reads, 6);

	assert_ok(run_request(plain_read(16, 3 << 20, 16)));

	struct dstor_totals counters = counted();

	cr_assert(counters.in_place_reads == 6 && counters.direct_reads == 8, "only the ends need staging");

	assert_ok(run_request(slow_read()));
	cr_assert_gt(counted().direct_reads, 2);
	cr_assert_eq(longest_result, 512 << 10);
	fixture_end();
}

static int32_t falter(const struct dstor_io_read *read)
{
	uint64_t random = test_seed() + results_seen++;

	switch (test_random_below(&random, 4)) {
	case 0:
		return -EAGAIN;
	case 1:
		return -EINTR;
	case 2:
		/* A device delivers whole blocks, so a short read has at least one. */
		return (int32_t)dstor_min(read->result, 4096 + test_random_below(&random, 100000));
	default:
		return read->result;
	}
}

Test(reading, short_reads_eagain_and_eintr_are_retried)
{
	start_direct();
	spoil = falter;
	for (int round = 0; round < 8; round++) {
		if (round == 4)
			the.file = new_file(the.bytes, FILE_SIZE, DSTOR_FILE_CACHED);
		memset(the.dest, UNTOUCHED, BUFFER_SIZE);
		if (round % 4 == 0)
			enqueue(the.queue, slow_read());
		else
			enqueue_adjacent(round % 4 == 1 ? 1 : FILE_SIZE / 5000,
					 round % 4 == 1 ? FILE_SIZE : 5000, round & 1, 5000);
		assert_ok(test_drain(the.ds, the.queue));
		cr_assert_arr_eq(the.dest, the.bytes, FILE_SIZE / 5000 * 5000, "round %d", round);
	}

	enqueue_adjacent(256, 4096, false, 8192);
	assert_ok(test_drain(the.ds, the.queue));
	for (size_t n = 0; n < 256; n++)
		cr_assert_arr_eq(the.dest + n * 8192, the.bytes + n * 4096, 4096);
	cr_assert_gt(counted().retries, 20);
	fixture_end();
}

static int32_t never_succeed(const struct dstor_io_read *read)
{
	(void)read;
	return -EAGAIN;
}

Test(reading, a_read_that_never_gets_anywhere_ends)
{
	start_direct();
	the.file = new_file(the.bytes, 4096, DSTOR_FILE_CACHED);
	spoil = never_succeed;
	cr_assert_eq(run_request(plain_read(0, 16, 0)), -EAGAIN);
	fixture_end();
}

enum {
	BAD_BLOCK = 37
};

static int32_t fail_at_bad_block(const struct dstor_io_read *read)
{
	return read->offset <= BAD_BLOCK * 4096 && BAD_BLOCK * 4096 < read->offset + (uint64_t)read->result
		       ? -EIO
		       : read->result;
}

Test(reading, a_bad_block_fails_only_the_request_that_needs_it)
{
	start_direct();
	spoil = fail_at_bad_block;
	for (uint32_t pitch = 4096; pitch <= 4097; pitch++) {
		enqueue_adjacent(200, 4096, false, pitch);
		cr_assert_eq(test_drain(the.ds, the.queue), -EIO);

		struct dstor_error error = take_error(the.queue);

		cr_assert(error.failures == 1 && error.tag == BAD_BLOCK &&
			  strstr(error.message, "read: Input/output error"));
		for (size_t n = 0; n < 200; n++)
			cr_assert(n == BAD_BLOCK ||
					  memcmp(the.dest + n * pitch, the.bytes + n * 4096, 4096) == 0,
				  "%zu", n);
	}
	cr_assert_eq(run_request(plain_read(0, FILE_SIZE, 0)), -EIO);
	cr_assert_eq(run_request(slow_read()), -EIO);
	cr_assert_eq(counted().failures, 4);
	fixture_end();
}

Test(reading, only_a_direct_read_pins_the_pool, .init = start_direct)
{
	struct dstor_request direct = compressed_read(DSTOR_COMPRESSION_LZ4, 65536), cached = direct;
	const uint8_t *stream = compress_bytes(DSTOR_COMPRESSION_LZ4, the.bytes, 65536, &cached.source_size);

	cached.file = new_file(stream, cached.source_size, DSTOR_FILE_CACHED);
	assert_ok(dstor_set_staging(the.ds, 512 << 10));
	assert_ok(run_request(cached));
	cr_assert_eq(pins, 0);
	assert_ok(run_request(direct));
	if (!pins)
		cr_skip_test("this needs staging that can be registered");
	fixture_end();
}

Test(reading, workers_that_sleep_unpin_a_pool_that_is_replaced, .init = start_direct)
{
	/* Small enough for the usual ulimit -l. */
	assert_ok(dstor_set_staging(the.ds, 512 << 10));
	assert_ok(run_request(plain_read(1, FILE_SIZE - 1, 0)));
	if (!pins)
		cr_skip_test("this needs staging that can be registered");
	assert_ok(dstor_set_staging(the.ds, 1 << 20));
	for (uint64_t deadline = dstor_now_ns() + LONG_NS; pins; usleep(1000))
		cr_assert_lt(dstor_now_ns(), deadline);
	fixture_end();
}

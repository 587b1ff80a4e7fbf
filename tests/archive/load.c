#include "base/cleanup.h"
#include "base/io.h"
#include "tests/archive/forge.h"
#include "tests/archive/sample.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

TestSuite(load, .init = sample_connect, .fini = sample_disconnect);

static struct dstor_load load_of(const char *name)
{
	return (struct dstor_load){
		.struct_size = sizeof(struct dstor_load), .name = name, .dest_buffer = client.buffer};
}

static struct dstor_queue *make_queue(uint32_t capacity, uint32_t flags)
{
	struct dstor_queue_options options = {.capacity = capacity, .flags = flags};
	struct dstor_queue *queue = NULL;

	assert_ok(dstor_queue_create(client.ds, &options, &queue));
	return queue;
}

static bool is_filled(const uint8_t *bytes, size_t size, uint8_t value)
{
	return !size || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

Test(load, every_codec_at_sizes_around_every_boundary)
{
	static const size_t boundaries[] = {1, 16, 4096, 32 << 10, 128 << 10, 256 << 10, 512 << 10};
	struct dstor_source sources[DSTOR_COUNT_OF(boundaries) * 6];
	size_t count = 0;

	for (size_t i = 0; i < DSTOR_COUNT_OF(boundaries); i++) {
		for (size_t size = boundaries[i] - 1; size <= boundaries[i] + 1; size++) {
			sources[count++] = sample_noise(test_format("noise %zu", size), size);
			sources[count++] = sample_compressible(test_format("text %zu", size), size);
		}
	}
	for (enum dstor_pack_codec codec = DSTOR_CODEC_AUTO; codec <= DSTOR_CODEC_LZ4; codec++) {
		struct dstor_archive *archive = sample_open(sample_write("a.dspk", sources, count, codec, 0));

		for (size_t i = 0; i < count; i++)
			cr_assert_eq(sample_load(archive, &sources[i]), 0, "%s, codec %u", sources[i].name,
				     codec);
		dstor_archive_close(archive);
	}
}

Test(load, a_range_writes_its_own_bytes_and_no_other)
{
	enum {
		SIZE = 40000,
		STREAM = 4096,
		SPAN = SIZE + 2 * STREAM
	};
	const struct dstor_source sources[] = {sample_noise("noise", SIZE),
					       sample_compressible("text", SIZE)};
	struct dstor_archive *archive =
		sample_open(sample_write("a.dspk", sources, 2, DSTOR_CODEC_AUTO, STREAM));
	uint64_t seed = test_seed();

	for (unsigned round = 0; round < 400; round++) {
		struct dstor_load load = load_of(NULL);
		uint64_t ends[2];

		/* Half of the ends lie within a byte of a stream's edge. */
		for (size_t i = 0; i < 2; i++)
			ends[i] = test_random(&seed) & 1
					  ? test_random_below(&seed, SIZE + 1)
					  : dstor_min(SIZE, test_random_below(&seed, 11) * STREAM +
								    test_random_below(&seed, 3) - 1);

		uint64_t offset = dstor_min(ends[0], ends[1]), size = dstor_max(ends[0], ends[1]) - offset;
		int streams = size ? (int)((offset + size - 1) / STREAM - offset / STREAM + 1) : 0;

		load.asset = round & 1;
		load.flags = round & 2 ? DSTOR_LOAD_SKIP_CRC : 0;
		load.dest_offset = round & 4 ? STREAM : test_random_below(&seed, STREAM);
		memset(client.loaded, 0xa5, SPAN);
		cr_assert_eq(dstor_archive_load_range(archive, client.queue, &load, offset, size), streams);
		assert_ok(test_drain(client.ds, client.queue));

		const uint8_t *got = client.loaded + load.dest_offset;

		cr_assert(memcmp(got, (const char *)sources[load.asset].data + offset, size) == 0 &&
				  is_filled(client.loaded, load.dest_offset, 0xa5) &&
				  is_filled(got + size, SPAN - load.dest_offset - size, 0xa5),
			  "round %u", round);
	}
	dstor_archive_close(archive);
}

Test(load, checks_the_whole_stream_of_a_range_unless_told_not_to)
{
	const struct dstor_source source = sample_noise("a", 1000);
	char *path = sample_write("a.dspk", &source, 1, DSTOR_CODEC_NONE, 0);
	struct dstor_load load = load_of("a");

	forge_flip(path, forge_read(path).streams[0].offset + 999, 0);

	struct dstor_archive *archive = sample_open(path);

	assert_ok(dstor_archive_load_range(archive, client.queue, &load, 0, 10));
	cr_assert_eq(test_drain(client.ds, client.queue), -EBADMSG);
	load.flags = DSTOR_LOAD_SKIP_CRC;
	assert_ok(dstor_archive_load(archive, client.queue, &load));
	assert_ok(test_drain(client.ds, client.queue));
	cr_assert_eq(client.loaded[999], ((const uint8_t *)source.data)[999] ^ 1);
	dstor_archive_close(archive);
}

Test(load, hands_on_tag_and_user_data_and_signals_even_for_nothing)
{
	const struct dstor_source sources[] = {sample_noise("a", 300), sample_noise("empty", 0)};
	struct dstor_archive *archive =
		sample_open(sample_write("a.dspk", sources, 2, DSTOR_CODEC_NONE, 100));
	struct dstor_queue *queue = make_queue(8, DSTOR_QUEUE_COMPLETIONS);
	struct dstor_load load = load_of("a");
	struct dstor_completion ended;

	assert_ok(dstor_fence_create(client.ds, 0, &load.fence));
	load.tag = 11;
	load.user_data = 22;
	load.fence_value = 1;
	cr_assert_eq(dstor_archive_load(archive, queue, &load), 3);
	load.name = "empty";
	load.fence_value = 2;
	cr_assert_eq(dstor_archive_load(archive, queue, &load), 0);
	/* The requests outlive it. */
	dstor_archive_close(archive);

	assert_ok(dstor_submit(queue));
	assert_ok(dstor_fence_wait(load.fence, 2, -1));
	cr_assert_arr_eq(client.loaded, sources[0].data, 300);
	for (int i = 0; i < 3; i++) {
		cr_assert_eq(dstor_queue_reap(queue, &ended, 1, -1), 1);
		cr_assert(ended.tag == 11 && ended.user_data == 22 && ended.result == 0);
	}
}

Test(load, an_asset_larger_than_the_queue_passes_through_it)
{
	static const uint32_t capacities[] = {1, 2, 7, 999, 1000, 1001};
	const struct dstor_source source = sample_compressible("a", 1000 * 256);
	struct dstor_archive *archive = sample_open(sample_write("a.dspk", &source, 1, DSTOR_CODEC_LZ4, 256));
	struct dstor_load load = load_of("a");

	assert_ok(dstor_fence_create(client.ds, 0, &load.fence));
	for (size_t i = 0; i < DSTOR_COUNT_OF(capacities); i++) {
		struct dstor_queue *queue = make_queue(capacities[i], 0);

		memset(client.loaded, 0, source.size);
		/* Something enqueued before, and not yet submitted, must not stall it. */
		assert_ok(dstor_enqueue_signal(queue, load.fence, 0));
		load.fence_value++;
		cr_assert_eq(dstor_archive_load(archive, queue, &load), 1000, "%s", dstor_last_error());
		assert_ok(dstor_submit(queue));
		assert_ok(dstor_fence_wait(load.fence, load.fence_value, -1));
		cr_assert_arr_eq(client.loaded, source.data, source.size, "capacity %u", capacities[i]);
	}
	dstor_archive_close(archive);
}

Test(load, a_refused_load_enqueues_nothing)
{
	static const uint32_t flags[] = {DSTOR_QUEUE_MANUAL_SUBMIT, DSTOR_QUEUE_NONBLOCK,
					 DSTOR_QUEUE_COMPLETIONS};
	const struct dstor_source source = sample_noise("a", 1600);
	char *path = sample_write("a.dspk", &source, 1, DSTOR_CODEC_NONE, 100);
	struct forgery forgery = forge_read(path);
	struct dstor_archive *archive = sample_open(path);
	struct dstor_load load = load_of("a");
	struct dstor_queue *queue;

	assert_ok(dstor_fence_create(client.ds, 0, &load.fence));
	load.fence_value = 1;
	for (size_t i = 0; i < DSTOR_COUNT_OF(flags); i++) {
		queue = make_queue(16, flags[i]);
		assert_fails(dstor_archive_load(archive, queue, &load), E2BIG, "capacity of 16");
		assert_ok(test_drain(client.ds, queue));
	}

	queue = make_queue(17, DSTOR_QUEUE_MANUAL_SUBMIT);
	assert_ok(dstor_enqueue_signal(queue, load.fence, 0));
	cr_assert_eq(dstor_archive_load(archive, queue, &load), -EAGAIN);
	assert_ok(test_drain(client.ds, queue));
	dstor_archive_close(archive);

	forgery.streams[15].stages.compression = 99;
	archive = sample_open(forge_save(&forgery, "newer.dspk"));
	queue = make_queue(4, 0);
	assert_fails(dstor_archive_load(archive, queue, &load), ENOTSUP, "cannot decode 'a'");
	assert_ok(test_drain(client.ds, queue));
	dstor_archive_close(archive);

	cr_assert(is_filled(client.loaded, source.size, 0));
	cr_assert_eq(dstor_fence_value(load.fence), 0);
}

Test(load, names_the_cause_of_a_bad_call)
{
	const struct dstor_source source = sample_noise("a", 100);
	char *path = sample_write("a.dspk", &source, 1, DSTOR_CODEC_NONE, 0);
	struct dstor_archive *archive = sample_open(path), *unconnected = NULL;
	struct dstor_load load = load_of("a");

	assert_ok(dstor_archive_open(NULL, path, 0, &unconnected));
	assert_fails(dstor_archive_load(unconnected, client.queue, &load), EINVAL, "without a connection");
	assert_fails(dstor_archive_load(archive, client.queue, NULL), EINVAL, "dest_buffer");
	assert_fails(dstor_archive_load_range(archive, client.queue, &load, 1, 100), EINVAL, "pass the end");
	assert_fails(dstor_archive_load_range(archive, client.queue, &load, UINT64_MAX, 2), EINVAL,
		     "pass the end");
	load.dest_offset = SAMPLE_BUFFER_SIZE - 99;
	assert_fails(dstor_archive_load(archive, client.queue, &load), EINVAL, "do not fit");
	load.dest_offset = UINT64_MAX;
	assert_fails(dstor_archive_load(archive, client.queue, &load), EINVAL, "do not fit");
	load.name = "b";
	assert_fails(dstor_archive_load(archive, client.queue, &load), ENOENT, "'b'");
	load.flags = 4;
	assert_fails(dstor_archive_load(archive, client.queue, &load), EINVAL, "unknown flag");
	dstor_archive_close(unconnected);
	dstor_archive_close(archive);
}

/* The file is also longer than the archive, as a block device is. */
Test(load, streams_and_index_may_lie_past_4_gib)
{
	const uint64_t shift = 5 * DSTOR_GIB;
	const struct dstor_source source = sample_compressible("a", 10000);
	struct forgery forgery = forge_read(sample_write("a.dspk", &source, 1, DSTOR_CODEC_ZSTD, 4096));

	for (size_t i = 0; i < 3; i++)
		forgery.streams[i].offset += shift;
	forgery.header->index_offset += shift;
	forge_seal(&forgery);

	char *path = test_write_file("far.dspk", forgery.header, sizeof(*forgery.header));
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_WRONLY | O_CLOEXEC);

	assert_ok(dstor_pwrite_all(fd, forgery.bytes, forgery.size, shift));
	cr_assert_eq(ftruncate(fd, 2 * shift), 0);

	struct dstor_archive *archive = sample_open(path);

	assert_ok(sample_load(archive, &source));
	dstor_archive_close(archive);
}

struct swapper {
	const char *paths[2];
	const char *next;
	const char *current;
	atomic_bool stop;
};

static void *keep_swapping(void *argument)
{
	struct swapper *swapper = argument;

	for (unsigned i = 1; !swapper->stop; i++) {
		if (link(swapper->paths[i % 2], swapper->next) < 0 ||
		    rename(swapper->next, swapper->current) < 0)
			cr_assert_fail("cannot swap the archives");
		usleep(20);
	}
	return NULL;
}

Test(load, index_and_streams_come_from_one_file)
{
	const struct dstor_source sources[] = {sample_noise("old", 100), sample_noise("new", 100)};
	struct swapper swapper = {
		.paths = {sample_write("old.dspk", &sources[0], 1, DSTOR_CODEC_NONE, 0),
			  sample_write("new.dspk", &sources[1], 1, DSTOR_CODEC_NONE, 0)},
		.next = test_path("next"),
		.current = test_path("current"),
	};
	pthread_t thread;

	cr_assert_eq(link(swapper.paths[0], swapper.current), 0);
	cr_assert_eq(pthread_create(&thread, NULL, keep_swapping, &swapper), 0);
	for (unsigned opened = 0; opened < 200;) {
		struct dstor_archive *archive;
		struct dstor_asset asset = {0};
		int r = dstor_archive_open(client.ds, swapper.current, 0, &archive);

		if (r == -EBUSY)
			continue;
		assert_ok(r);
		assert_ok(sample_load(archive, &sources[dstor_archive_find(archive, "new", &asset) == 0]));
		dstor_archive_close(archive);
		opened++;
	}
	swapper.stop = true;
	pthread_join(thread, NULL);
}

static int enqueue_elsewhere(void *queue, const struct dstor_request *requests, size_t count)
{
	for (size_t i = 0; queue && i < count; i++) {
		struct dstor_request request = requests[i];

		cr_assert(!request.dest_buffer && request.tag == 7);
		request.dest_buffer = client.buffer;
		assert_ok(dstor_enqueue_read(queue, &request));
	}
	return queue ? 0 : -EAGAIN;
}

Test(load, a_sink_gets_the_requests_in_place_of_a_queue)
{
	const struct dstor_source source = sample_compressible("text", 40000);
	struct dstor_archive *archive =
		sample_open(sample_write("a.dspk", &source, 1, DSTOR_CODEC_LZ4, 4096));
	struct dstor_load load = {.dest_offset = 5, .tag = 7, .sink = enqueue_elsewhere};

	assert_fails(dstor_archive_load(archive, NULL, &load), EAGAIN, "sink");
	assert_fails(dstor_archive_load(archive, client.queue, &load), EINVAL, "either a queue");
	load.sink_context = client.queue;
	cr_assert_eq(dstor_archive_load_range(archive, NULL, &load, 4000, 5000), 3);
	assert_ok(test_drain(client.ds, client.queue));
	cr_assert(memcmp(client.loaded + 5, (const uint8_t *)source.data + 4000, 5000) == 0);
	dstor_archive_close(archive);
}

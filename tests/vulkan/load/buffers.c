#include "base/util.h"
#include "tests/vulkan/load/fixture.h"

#include <libdeflate.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
	SIZE = 1500000,
	MARGIN = 77,
};

static uint8_t *sample(void)
{
	uint8_t *bytes = test_alloc(SIZE);

	test_fill_compressible(bytes, SIZE, test_seed());
	return bytes;
}

static struct dstor_request compressed(const uint8_t *bytes, uint32_t size)
{
	if (rig.is_on_gpu)
		return rig_shuffled(bytes, size);

	struct dstor_request request = rig_compressed(bytes, size, DSTOR_COMPRESSION_LZ4);

	request.flags = DSTOR_REQUEST_OUTPUT_CRC32;
	request.crc32 = libdeflate_crc32(0, bytes, size);
	return request;
}

static void check_arrives(struct dstor_vulkan_load *load, const uint8_t *bytes, size_t size)
{
	struct test_buffer buffer = rig_buffer(size + 2 * MARGIN);

	load->buffer = buffer.buffer;
	load->buffer_offset = MARGIN;
	cr_assert_eq(rig_load(load), 0, "%s", rig_error().message);
	cr_assert(memcmp(buffer.bytes + MARGIN, bytes, size) == 0, "wrong bytes among %zu", size);
	cr_assert(is_untouched(buffer.bytes, MARGIN) && is_untouched(buffer.bytes + MARGIN + size, MARGIN));
	test_buffer_free(rig.device, buffer);
}

Test(buffers, requests_and_assets_pass_through_smaller_staging)
{
	const uint8_t *bytes = sample();

	rig_open();
	rig_start(SMALL_STAGING);

	struct dstor_request plain = rig_file(bytes, SIZE), packed = compressed(bytes, SIZE);
	struct dstor_request small = compressed(bytes, 5000);
	struct dstor_archive *archive = rig_archive(
		(struct dstor_source){"a", .data = bytes, SIZE},
		(struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE, .stream_size = 50000});

	check_arrives(LOAD(.request = &plain), bytes, SIZE);
	check_arrives(LOAD(.request = &small), bytes, 5000);
	check_arrives(LOAD(.archive = archive, .name = "a"), bytes, SIZE);
	check_arrives(LOAD(.archive = archive, .asset_offset = 70001, .asset_size = 300003), bytes + 70001,
		      300003);
	check_arrives(LOAD(.archive = archive, .asset_offset = SIZE), bytes, 0);
	cr_assert_eq(rig_stats().staging_peak_bytes, SMALL_STAGING);

	/* Streams that cannot be cut take turns at staging of their own. */
	struct test_buffer other = rig_buffer(SIZE);

	rig_enqueue(LOAD(.request = &packed, .buffer = other.buffer));
	check_arrives(LOAD(.request = &packed), bytes, SIZE);
	cr_assert(memcmp(other.bytes, bytes, SIZE) == 0);
	cr_assert_eq(rig_stats().staging_peak_bytes, SMALL_STAGING + dstor_align_up(SIZE, 65536));
	assert_eventually((rig_progress(), rig_stats().staging_bytes == SMALL_STAGING));

	test_buffer_free(rig.device, other);
	dstor_archive_close(archive);
	rig_close();
}

Test(buffers, overlapping_loads_land_in_order_frame_by_frame)
{
	const uint8_t *bytes = sample();
	uint8_t *expected = memset(test_alloc(SIZE), UNTOUCHED, SIZE);
	uint64_t state = test_seed(), last = 0, ended = 0;

	rig_open();
	rig_start(SMALL_STAGING);

	struct dstor_request request = rig_file(bytes, SIZE);
	struct test_buffer buffer = rig_buffer(SIZE);

	for (int i = 0; i < 400; i++) {
		uint32_t size = (uint32_t)test_random_below(&state, i % 40 ? 1500 : 400000);
		uint64_t offset = test_random_below(&state, i % 2 ? 30000 : SIZE - size);

		request.source_offset = test_random_below(&state, SIZE - size);
		request.source_size = request.dest_size = size;
		memcpy(expected + offset, bytes + request.source_offset, size);
		last = rig_enqueue(
			LOAD(.request = &request, .buffer = buffer.buffer, .buffer_offset = offset));
	}
	cr_assert_eq(last, 400);
	assert_fails(dstor_vulkan_wait(rig.queue, rig.device->queue, last, 0), ETIMEDOUT, "load 400");
	assert_eventually(dstor_vulkan_submit(rig.context, rig.device->queue) == 0 &&
			  rig_progress().ended == last);
	assert_vk(vkGetSemaphoreCounterValue(rig.device->device, dstor_vulkan_queue_semaphore(rig.queue),
					     &ended));
	cr_assert_eq(ended, last);
	cr_assert(memcmp(buffer.bytes, expected, SIZE) == 0);
	cr_assert_eq(rig_stats().ended_loads, last);
	rig_wait(last);
	test_buffer_free(rig.device, buffer);
	rig_close();
}

Test(buffers, failed_and_cancelled_loads_write_nothing)
{
	enum {
		EACH = 40000,
		COUNT = 6
	};
	const uint8_t *bytes = sample();

	rig_open();
	rig_start(0);

	struct dstor_request good = compressed(bytes, EACH), wrong = good, past = rig_file(bytes, EACH);
	struct dstor_request malformed = {.dest_size = EACH};
	const struct dstor_request *requests[COUNT] = {&good, &wrong, &past, &good, &malformed, &good};
	const int32_t expected[COUNT] = {0, -EBADMSG, -ENODATA, -ECANCELED, -EINVAL, 0};
	struct test_buffer buffer = rig_buffer(COUNT * EACH);
	int32_t results[COUNT];

	wrong.crc32++;
	past.source_offset = 100;
	for (uint64_t i = 0; i < COUNT; i++)
		rig_enqueue(LOAD(.request = requests[i], .buffer = buffer.buffer, .buffer_offset = i * EACH,
				 .tag = i, .user_data = 100 + i, .result = &results[i]));
	rig_await_arrival(COUNT);
	assert_ok(dstor_vulkan_cancel(rig.queue, UINT64_MAX, 3));
	cr_assert_eq(results[0], -EINPROGRESS);
	rig_wait(COUNT);
	for (int i = 0; i < COUNT; i++) {
		cr_assert_eq(results[i], expected[i], "load %d gave %d", i, results[i]);
		cr_assert(expected[i] ? is_untouched(buffer.bytes + i * EACH, EACH)
				      : memcmp(buffer.bytes + i * EACH, bytes, EACH) == 0,
			  "load %d", i);
	}

	struct dstor_error error = rig_error();
	struct dstor_vulkan_stats stats = rig_stats();

	cr_assert(error.failures == 3 && error.code == -EBADMSG && error.tag == 1 && error.user_data == 101);
	cr_assert(strstr(error.message, "uploads") && strstr(error.message, "CRC"), "%s", error.message);
	cr_assert_eq(rig_error().failures, 0);
	cr_assert(stats.ended_loads == COUNT && stats.failed_loads == 3 && stats.cancelled_loads == 1);
	cr_assert_eq(stats.bytes_wrapped + stats.bytes_imported + stats.bytes_copied,
		     (2 + rig.is_on_gpu) * EACH);
	test_buffer_free(rig.device, buffer);
	rig_close();
}

Test(buffers, a_load_in_parts_stops_at_a_failure_or_with_its_queue)
{
	const uint8_t *bytes = sample();
	int32_t result = 0;

	rig_open();
	rig_start(SMALL_STAGING);

	struct dstor_request request = rig_file(bytes, SIZE / 2);
	struct test_buffer buffer = rig_buffer(SIZE);

	request.source_size = request.dest_size = SIZE;
	cr_assert_eq(rig_load(LOAD(.request = &request, .buffer = buffer.buffer)), -ENODATA);
	cr_assert(is_untouched(buffer.bytes + SIZE / 2, SIZE / 2));
	cr_assert_eq(rig_error().failures, 1);

	rig_enqueue(LOAD(.request = &request, .buffer = buffer.buffer, .result = &result));
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	dstor_vulkan_queue_destroy(rig.queue);
	cr_assert_eq(result, -ECANCELED);
	cr_assert_eq(rig_stats().staging_bytes, 0);
	test_buffer_free(rig.device, buffer);
	rig_close();
}

struct loader {
	pthread_t thread;
	struct dstor_request request;
	struct test_buffer buffer;
	int32_t priority;
	atomic_bool is_done;
};

static void *load_on_own_queue(void *argument)
{
	enum {
		EACH = SIZE / 100
	};
	struct loader *loader = argument;
	struct dstor_vulkan_queue_options options = {.priority = loader->priority,
						     .staging_bytes = SMALL_STAGING};
	struct dstor_vulkan_progress progress = {0};
	struct dstor_request request = loader->request;
	struct dstor_vulkan_queue *queue = NULL;

	assert_ok(dstor_vulkan_queue_create(rig.context, &options, &queue));
	request.source_size = request.dest_size = EACH;
	for (; request.source_offset < SIZE; request.source_offset += EACH)
		assert_ok(dstor_vulkan_enqueue(queue,
					       LOAD(.request = &request, .buffer = loader->buffer.buffer,
						    .buffer_offset = request.source_offset),
					       NULL));
	while (dstor_vulkan_get_progress(queue, &progress) == 0 && progress.submitted < progress.enqueued)
		usleep(1000);
	dstor_vulkan_queue_destroy(queue);
	loader->is_done = true;
	return NULL;
}

Test(buffers, queues_come_and_go_on_other_threads_while_frames_run)
{
	struct loader loaders[3] = {0};
	const uint8_t *bytes = sample();

	rig_open();
	rig_start(SMALL_STAGING);
	for (int i = 0; i < 3; i++) {
		loaders[i].request = rig_file(bytes, SIZE);
		loaders[i].buffer = rig_buffer(SIZE);
		loaders[i].priority = DSTOR_PRIORITY_LOW + i;
		cr_assert_eq(pthread_create(&loaders[i].thread, NULL, load_on_own_queue, &loaders[i]), 0);
	}
	for (int i = 0; i < 3; i++) {
		assert_eventually(dstor_vulkan_submit(rig.context, rig.device->queue) == 0 &&
				  loaders[i].is_done);
		pthread_join(loaders[i].thread, NULL);
		cr_assert(memcmp(loaders[i].buffer.bytes, bytes, SIZE) == 0, "queue %d", i);
		test_buffer_free(rig.device, loaders[i].buffer);
	}
	rig_close();
}

/* Gives the path that all the bytes took. */
static uint32_t path_taken(uint32_t path)
{
	const uint8_t *bytes = sample();
	struct dstor_request request = rig.is_on_gpu ? compressed(bytes, SIZE) : rig_file(bytes, SIZE);

	rig.device->options.path = path;
	rig_start(SMALL_STAGING);
	check_arrives(LOAD(.request = &request), bytes, SIZE);

	struct dstor_vulkan_stats stats = rig_stats();

	cr_assert_eq(stats.bytes_wrapped + stats.bytes_imported + stats.bytes_copied, SIZE);
	cr_assert_eq(stats.gpu_streams, rig.is_on_gpu);
	return stats.bytes_wrapped    ? DSTOR_VULKAN_PATH_WRAP
	       : stats.bytes_imported ? DSTOR_VULKAN_PATH_IMPORT
				      : DSTOR_VULKAN_PATH_COPY;
}

Test(paths, an_embedded_engine_writes_mapped_memory)
{
	setenv("DSTOR_TEST_HOST", "embedded", 1);
	rig_open();
	cr_assert_eq(path_taken(DSTOR_VULKAN_PATH_AUTO), DSTOR_VULKAN_PATH_WRAP);
	cr_assert_eq(path_taken(DSTOR_VULKAN_PATH_COPY), DSTOR_VULKAN_PATH_COPY);
	rig_close();
}

Test(paths, the_memory_of_a_daemon_is_imported_or_else_copied)
{
	struct dstor_vulkan *refused = NULL;

	setenv("DSTOR_TEST_HOST", "daemon", 1);
	rig_open();

	uint32_t path = path_taken(DSTOR_VULKAN_PATH_AUTO);

	if (strcmp(getenv("DSTOR_TEST_VULKAN") ?: "", "gpu") == 0)
		cr_log_info("this GPU %s", path == DSTOR_VULKAN_PATH_IMPORT ? "imports" : "needs the copy");
	else
		cr_assert_eq(path, DSTOR_VULKAN_PATH_IMPORT);
	cr_assert_eq(path_taken(DSTOR_VULKAN_PATH_COPY), DSTOR_VULKAN_PATH_COPY);

	rig.device->info.enabledExtensionCount = 0;
	cr_assert_eq(path_taken(DSTOR_VULKAN_PATH_AUTO), DSTOR_VULKAN_PATH_COPY);
	rig.device->options.path = DSTOR_VULKAN_PATH_IMPORT;
	assert_fails(dstor_vulkan_create(rig.ds, &rig.device->options, &refused), ENOTSUP,
		     "external_memory_host");
	rig.device->options.path = DSTOR_VULKAN_PATH_WRAP;
	assert_fails(dstor_vulkan_create(rig.ds, &rig.device->options, &refused), ENOTSUP, "embedded");
	rig_close();
}

Test(paths, loads_end_when_the_daemon_is_gone)
{
	int32_t first = 0, second = 0;

	setenv("DSTOR_TEST_HOST", "daemon", 1);
	rig_open();
	rig_start(SMALL_STAGING);

	struct dstor_request request = rig_file(sample(), SIZE);
	struct test_buffer buffer = rig_buffer(SIZE);
	struct test_process daemon = test_own_daemon().process;

	rig_enqueue(LOAD(.request = &request, .buffer = buffer.buffer, .result = &first));
	rig_enqueue(LOAD(.request = &request, .buffer = buffer.buffer, .result = &second));
	kill(daemon.pid, SIGKILL);
	test_finish(daemon);
	rig_wait(2);
	cr_assert(first == -ECONNRESET && second == -ECONNRESET, "%d and %d", first, second);
	test_buffer_free(rig.device, buffer);
	dstor_vulkan_destroy(rig.context);
	dstor_disconnect(rig.ds);
	test_device_close(rig.device);
}

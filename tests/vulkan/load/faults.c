/* One workload again and again, with the next Vulkan call of the library failing each time. */
#include "base/util.h"
#include "tests/vulkan/inject.h"
#include "tests/vulkan/load/fixture.h"

#include <stdlib.h>
#include <string.h>

enum {
	SIZE = 300000, /* more than the staging */
	LOADS = 3,
};

static struct {
	uint8_t *bytes;
	struct dstor_request plain, checked;
	struct test_buffer buffer;
	struct picture picture;
	bool sparse;
} work;

/* Not from a thread that waits meanwhile: Debian's layers lose a host's signal that races with a wait. */
static void await_last_load(void)
{
	VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
				    .semaphoreCount = 1,
				    .pSemaphores = &(VkSemaphore){dstor_vulkan_queue_semaphore(rig.queue)},
				    .pValues = &(uint64_t){LOADS}};

	vulkan_fault.is_paused = true;
	assert_vk(vkWaitSemaphores(rig.device->device, &info, WAIT_NS));
	vulkan_fault.is_paused = false;
}

static int enqueue_loads(int32_t *results)
{
	const struct dstor_vulkan_load *loads[LOADS] = {
		LOAD(.request = &work.plain, .buffer = work.buffer.buffer, .result = &results[0]),
		LOAD(.request = &work.checked, .buffer = work.buffer.buffer, .buffer_offset = SIZE,
		     .result = &results[1]),
		LOAD(.archive = work.picture.archive, .image = work.picture.image,
		     .region = REGION(.tiles_across = 1), .old_layout = VK_IMAGE_LAYOUT_GENERAL,
		     .layout = VK_IMAGE_LAYOUT_GENERAL, .result = &results[2], .page_count = work.sparse,
		     .pages = work.sparse ? &(struct dstor_vulkan_page){work.picture.memory, 0} : NULL),
	};
	int r = 0;

	for (int i = 0; r == 0 && i < LOADS; i++)
		r = dstor_vulkan_enqueue(rig.queue, loads[i], NULL);
	return r;
}

static void load_all(int code, const char *words)
{
	int32_t results[LOADS];

	memset(work.buffer.bytes, UNTOUCHED, 2 * SIZE);
	assert_ok(enqueue_loads(results));

	int r = dstor_vulkan_submit(rig.context, rig.device->queue);

	if (r == 0)
		r = dstor_vulkan_wait(rig.queue, rig.device->queue, LOADS, WAIT_NS);
	await_last_load();
	if (r < 0) {
		assert_fails(r, code, words);
		assert_fails(dstor_vulkan_submit(rig.context, rig.device->queue), code, words);
		assert_fails(enqueue_loads(results), code, words);
	}

	struct dstor_error error = rig_error();
	uint32_t failures = 0;

	for (int i = 0; i < LOADS; i++) {
		cr_assert(results[i] == 0 || results[i] == -code, "load %d gave %d", i, results[i]);
		failures += results[i] != 0;
	}
	cr_assert_eq(error.failures, failures);
	cr_assert(!failures || (vulkan_fault.has_struck && strstr(error.message, words)), "%s",
		  error.message);
	cr_assert(results[0] || memcmp(work.buffer.bytes, work.bytes, SIZE) == 0);
	cr_assert(results[1] ? is_untouched(work.buffer.bytes + SIZE, SIZE)
			     : memcmp(work.buffer.bytes + SIZE, work.bytes, SIZE) == 0);
}

static void sweep(VkResult result, int code, const char *words)
{
	struct dstor_vulkan_queue_options options = {.staging_bytes = SMALL_STAGING};
	unsigned round = 0;

	/* How often a wait polls is a matter of timing, so later calls are taken in growing steps. */
	for (unsigned call = 1; call == 1 || vulkan_fault.has_struck; call += 1 + call / 32, round++) {
		vulkan_fault.result = result;
		vulkan_fault.countdown = call;
		vulkan_fault.has_struck = false;

		int r = dstor_vulkan_create(rig.ds, &rig.device->options, &rig.context);

		if (r == 0)
			r = dstor_vulkan_queue_create(rig.context, &options, &rig.queue);
		if (r == 0)
			load_all(code, words);
		else
			assert_fails(r, code, words);
		dstor_vulkan_destroy(rig.context);
		rig.context = NULL;
	}
	vulkan_fault.countdown = 0;
	cr_assert_gt(round, 10);
}

Test(faults, a_lost_device_and_lack_of_memory_release_the_waiters)
{
	rig_open();
	work.bytes = test_alloc(SIZE);
	test_fill(work.bytes, SIZE, test_seed());
	work.plain = work.checked = rig_file(work.bytes, SIZE);
	work.checked.output_size = SIZE;
	work.buffer = rig_buffer(2 * SIZE);
	work.sparse = rig.device->support.capabilities & DSTOR_VULKAN_CAP_SPARSE_2D;
	work.picture = picture_new((struct recipe){"R8_UNORM", 256, 256, .mips = 1},
				   (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE},
				   VK_IMAGE_LAYOUT_GENERAL, work.sparse);

	sweep(VK_ERROR_OUT_OF_DEVICE_MEMORY, ENOMEM, "out of device memory");
	sweep(VK_ERROR_DEVICE_LOST, ENODEV, "device is lost");
	test_buffer_free(rig.device, work.buffer);
	picture_free(&work.picture);
	rig_close();
}

Test(faults, a_driver_that_refuses_shared_memory_gets_a_copy)
{
	setenv("DSTOR_TEST_HOST", "daemon", 1);
	rig_open();
	vulkan_fault.refuses_imports = true;
	rig_start(SMALL_STAGING);

	struct dstor_request request = rig_file("abcd", 4);
	struct test_buffer buffer = rig_buffer(4);

	cr_assert_eq(rig_load(LOAD(.request = &request, .buffer = buffer.buffer)), 0);
	cr_assert(memcmp(buffer.bytes, "abcd", 4) == 0 && rig_stats().bytes_copied == 4);

	dstor_vulkan_destroy(rig.context);
	rig.device->options.path = DSTOR_VULKAN_PATH_IMPORT;
	assert_ok(dstor_vulkan_create(rig.ds, &rig.device->options, &rig.context));
	assert_fails(dstor_vulkan_queue_create(rig.context, NULL, &rig.queue), ENOTSUP, "does not import");
	test_buffer_free(rig.device, buffer);
	rig_close();
}

static void start_decoding(void)
{
	rig_open();
	rig.device->options.decode = DSTOR_VULKAN_DECODE_ON_GPU;
	work.bytes = test_alloc(SIZE);
	test_fill(work.bytes, SIZE, test_seed());
	work.checked = rig_shuffled(work.bytes, SIZE);
	work.buffer = rig_buffer(SIZE);
}

/* Frames that wait for the device make the same calls each time. Gives the error that ends the context. */
static int decode_in_frames(struct vulkan_fault fault, int32_t *result)
{
	int r = 0;

	memset(work.buffer.bytes, UNTOUCHED, SIZE);
	vulkan_fault = fault;
	rig_enqueue(LOAD(.request = &work.checked, .buffer = work.buffer.buffer, .result = result));
	while (r == 0 && *result == -EINPROGRESS) {
		vulkan_fault.is_paused = true;
		rig_await_reads();
		vulkan_fault.is_paused = false;
		r = dstor_vulkan_submit(rig.context, rig.device->queue);
		assert_vk(vkQueueWaitIdle(rig.device->queue));
	}
	vulkan_fault.countdown = 0;
	return r;
}

Test(faults, the_cpu_decodes_what_the_gpu_gets_no_memory_for)
{
	struct vulkan_fault fault = {.result = VK_ERROR_OUT_OF_DEVICE_MEMORY, .only_creating = true};
	struct dstor_vulkan_queue_options options = {.staging_bytes = 2 * SIZE};
	struct dstor_error error = {.struct_size = sizeof(error)};
	int32_t result;

	start_decoding();
	rig_start(SMALL_STAGING);
	cr_assert_eq(rig_load(LOAD(.request = &work.checked, .buffer = work.buffer.buffer,
				   .decode = DSTOR_VULKAN_DECODE_ON_CPU)),
		     0);
	do {
		dstor_vulkan_queue_destroy(rig.queue);
		assert_ok(dstor_vulkan_queue_create(rig.context, &options, &rig.queue));
		fault.countdown++;
		assert_ok(decode_in_frames(fault, &result));
		cr_assert(result == 0 && memcmp(work.buffer.bytes, work.bytes, SIZE) == 0);
		assert_ok(dstor_vulkan_take_decode_error(rig.context, &error));
		cr_assert_eq(error.failures, vulkan_fault.has_struck);
		cr_assert(!error.failures ||
			  (error.code == -ENOMEM && strstr(error.message, "device memory")));
	} while (vulkan_fault.has_struck);
	cr_assert(rig_stats().gpu_refusals > 0 && rig_stats().gpu_streams > 0);
	cr_assert_gt(rig_stats().cpu_streams, 1 + rig_stats().gpu_refusals);
	test_buffer_free(rig.device, work.buffer);
	rig_close();
}

/* Each context compiles the kernel anew, so these are only the calls around the submission that decodes. */
Test(faults, a_device_lost_while_it_decodes_uploads_nothing)
{
	start_decoding();
	for (unsigned call = 2; call <= 4; call++) {
		uint64_t ended = 0;
		int32_t result;

		rig_start(2 * SIZE);
		assert_fails(decode_in_frames((struct vulkan_fault){VK_ERROR_DEVICE_LOST, .countdown = call},
					      &result),
			     ENODEV, "device is lost");
		cr_assert(result == -ENODEV && is_untouched(work.buffer.bytes, SIZE));
		vulkan_fault = (struct vulkan_fault){0};
		assert_vk(vkGetSemaphoreCounterValue(rig.device->device,
						     dstor_vulkan_queue_semaphore(rig.queue), &ended));
		cr_assert_eq(ended, 1);
	}
	test_buffer_free(rig.device, work.buffer);
	rig_close();
}

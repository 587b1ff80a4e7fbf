/* Which side decodes, and what becomes of bad streams. Each test compiles its kernels anew. */
#include "base/util.h"
#include "codec/bcpack/bcpack.h"
#include "tests/archive/sample.h"
#include "tests/vulkan/load/fixture.h"
#include "vulkan/offload/dispatcher.h"

#include <libdeflate.h>
#include <string.h>

enum {
	TILE = DSTOR_PAGE_BYTES
};

static unsigned asks_before_compiled;
static bool compiling_fails;

int __real_dstor_gpu_decoder_ask(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline);
int __wrap_dstor_gpu_decoder_ask(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline);
__typeof__(vkCreateComputePipelines) __real_vkCreateComputePipelines, __wrap_vkCreateComputePipelines;

int __wrap_dstor_gpu_decoder_ask(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline)
{
	if (!asks_before_compiled)
		return __real_dstor_gpu_decoder_ask(decoder, pipeline);
	asks_before_compiled--;
	return -EAGAIN;
}

VkResult __wrap_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
					 const VkComputePipelineCreateInfo *infos,
					 const VkAllocationCallbacks *callbacks, VkPipeline *out)
{
	return compiling_fails ? VK_ERROR_OUT_OF_HOST_MEMORY
			       : __real_vkCreateComputePipelines(device, cache, count, infos, callbacks, out);
}

static void start(uint32_t decode)
{
	rig_open();
	rig.device->options.decode = decode;
	rig_start(0);
}

static uint8_t *text(size_t size)
{
	uint8_t *bytes = test_alloc(size);

	test_fill_compressible(bytes, size, test_seed());
	return bytes;
}

static void frame(void)
{
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	assert_vk(vkQueueWaitIdle(rig.device->queue));
	rig_progress();
}

/* Loads @request on the CPU and then as @decode says. Gives whether the GPU ran a stage. */
static bool agrees_with_cpu(struct dstor_request request, uint32_t decode)
{
	struct test_buffer buffer = rig_buffer(2 * request.dest_size);
	struct dstor_vulkan_stats before = rig_stats();

	for (uint64_t i = 0; i < 2; i++)
		cr_assert_eq(
			rig_load(LOAD(.request = &request, .decode = i ? decode : DSTOR_VULKAN_DECODE_ON_CPU,
				      .buffer = buffer.buffer, .buffer_offset = i * request.dest_size)),
			0, "%s", rig_error().message);
	cr_assert(memcmp(buffer.bytes, buffer.bytes + request.dest_size, request.dest_size) == 0);
	cr_assert_not(is_untouched(buffer.bytes, request.dest_size));
	cr_assert_eq(rig_stats().gpu_refusals, 0);
	test_buffer_free(rig.device, buffer);
	return rig_stats().gpu_streams > before.gpu_streams;
}

Test(decoding, a_forced_gpu_leaves_the_stages_that_it_lacks_to_the_cpu)
{
	const uint32_t gpu = DSTOR_VULKAN_DECODE_ON_GPU;
	const uint8_t *bytes = text(2 * TILE);

	start(DSTOR_VULKAN_DECODE_ON_EITHER);

	struct dstor_request request = rig_compressed(bytes, 2 * TILE, DSTOR_COMPRESSION_ZSTD);

	cr_assert_not(agrees_with_cpu(rig_file(bytes, TILE), gpu));
	cr_assert_eq(rig_stats().cpu_streams, 0);
	cr_assert_not(agrees_with_cpu(request, gpu));
	cr_assert(rig_stats().cpu_decoded_bytes == 4 * TILE && !rig_stats().device_staging_bytes);

	request.stages.shuffle = DSTOR_SHUFFLE_FIELDS;
	request.stages.block_format = DSTOR_BLOCK_BC1;
	cr_assert(agrees_with_cpu(request, gpu));
	cr_assert(rig_stats().gpu_decoded_bytes == 2 * TILE &&
		  rig_stats().device_staging_bytes == 64 * DSTOR_MIB);
	cr_assert(rig_stats().gpu_decode_ns > 0 && rig_stats().gpu_ns >= rig_stats().gpu_decode_ns);

	/* The GPU's input is larger than what is kept. */
	request.output_size = request.dest_size;
	request.output_offset = 70001;
	request.dest_size = 999;
	cr_assert(agrees_with_cpu(request, gpu));

	request = rig_compressed(bytes, TILE, DSTOR_COMPRESSION_GDEFLATE);
	request.flags = DSTOR_REQUEST_OUTPUT_CRC32;
	request.crc32 = libdeflate_crc32(0, bytes, TILE);
	cr_assert_not(agrees_with_cpu(request, gpu));
	rig_close();
}

static void check_a_kernel_may_come_while_a_stream_is_routed(struct dstor_request request)
{
	struct dstor_dispatcher *dispatcher = rig.context->dispatcher;
	struct test_buffer buffer = rig_buffer(request.dest_size);

	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_EITHER, 0));
	dispatcher->device_is_cpu = false;
	for (unsigned asks = 0; asks < 5; asks++) {
		uint64_t before = rig_stats().gpu_streams;

		/* A card that is worth any journey. */
		dispatcher->router.decoding = (struct dstor_pace){.floor_ns = 1, .slope = 1};
		asks_before_compiled = asks;
		cr_assert_eq(rig_load(LOAD(.request = &request, .buffer = buffer.buffer)), 0, "%s",
			     rig_error().message);
		cr_assert(asks || rig_stats().gpu_streams > before);
	}
	test_buffer_free(rig.device, buffer);
}

Test(decoding, bcpack_arrives_from_an_archive_and_from_behind_zstd)
{
	struct dstor_bcpack_surface surface = {64, 32, 1};
	struct dstor_bcpack_encoder *encoder = NULL;
	uint8_t *packed = test_alloc(TILE);

	start(DSTOR_VULKAN_DECODE_ON_GPU);

	struct picture picture =
		picture_new((struct recipe){"BC1_UNORM", 600, 300, .mips = 0},
			    (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_BCPACK},
			    VK_IMAGE_LAYOUT_GENERAL, false);
	struct dstor_vulkan_load *load =
		LOAD(.archive = picture.archive, .image = picture.image, .layout = picture.layout);

	picture_expect(&picture, &picture.recipe, load);
	cr_assert_eq(rig_load(load), 0);
	picture_check(&picture, NULL);
	cr_assert(rig_stats().gpu_streams > 0 && rig_stats().cpu_streams == 0);

	assert_ok(dstor_bcpack_encoder_new(&encoder));

	ssize_t size =
		dstor_bcpack_encode(encoder, DSTOR_BLOCK_BC1, &surface, 1, picture.expected, packed, TILE);
	struct dstor_request request = rig_compressed(packed, size, DSTOR_COMPRESSION_ZSTD);

	request.stages.bcpack = 1;
	request.stages.block_format = DSTOR_BLOCK_BC1;
	request.intermediate_size = (uint32_t)size;
	request.dest_size = 64 * 32 * 8;
	cr_assert(agrees_with_cpu(request, DSTOR_VULKAN_DECODE_ON_EITHER));

	struct dstor_request alone = rig_file(packed, size);

	alone.stages = (struct dstor_stages){.bcpack = 1, .block_format = DSTOR_BLOCK_BC1};
	alone.dest_size = request.dest_size;
	check_a_kernel_may_come_while_a_stream_is_routed(alone);
	dstor_bcpack_encoder_free(encoder);
	picture_free(&picture);
	rig_close();
}

/* Some of its streams are stored, since they are noise. */
static void check_both_sides_share_a_load(void)
{
	enum {
		COUNT = 24,
		SIZE = COUNT * 4096
	};
	struct dstor_dispatcher *dispatcher = rig.context->dispatcher;
	uint8_t *bytes = text(SIZE);
	struct dstor_writer_options options = {.choice = {DSTOR_CODEC_GDEFLATE, .level = 1},
					       .stream_size = 4096};

	test_fill(bytes + SIZE / 2, 2 * 4096, 1);

	struct dstor_archive *archive = rig_archive((struct dstor_source){"a", .data = bytes, SIZE}, options);
	struct test_buffer buffer = rig_buffer(SIZE);
	struct dstor_vulkan_load *load =
		LOAD(.archive = archive, .buffer = buffer.buffer, .decode = DSTOR_VULKAN_DECODE_ON_GPU);

	cr_assert_eq(rig_load(load), 0);

	struct dstor_vulkan_stats before = rig_stats();

	/* A card that is worth the journey once the CPU has a few streams. */
	dispatcher->device_is_cpu = false;
	dispatcher->router = dstor_router_make(1);
	dispatcher->router.decoding.floor_ns = 20000;
	load->decode = DSTOR_VULKAN_DECODE_ON_EITHER;
	memset(buffer.bytes, UNTOUCHED, SIZE);
	cr_assert_eq(rig_load(load), 0);
	cr_assert(memcmp(buffer.bytes, bytes, SIZE) == 0);

	uint64_t on_cpu = rig_stats().cpu_streams - before.cpu_streams,
		 on_gpu = rig_stats().gpu_streams - before.gpu_streams;

	cr_assert(on_cpu > 0 && on_gpu > 0 && on_cpu + on_gpu == COUNT - 2, "%zu and %zu", on_cpu, on_gpu);
	cr_assert(dispatcher->router.cpu_backlog == 0 && dispatcher->router.gpu_backlog == 0);

	dispatcher->device_is_cpu = true;
	dispatcher->router.decoding.floor_ns = 1;
	cr_assert_eq(rig_load(load), 0);
	cr_assert_eq(rig_stats().gpu_streams, before.gpu_streams + on_gpu);
	test_buffer_free(rig.device, buffer);
	dstor_archive_close(archive);
}

static void check_bad_streams_fail_alone(void)
{
	enum {
		EACH = 3000,
		COUNT = 7
	};
	const uint8_t *bytes = text(EACH);
	struct dstor_request good = rig_compressed(bytes, EACH, DSTOR_COMPRESSION_GDEFLATE);
	struct dstor_request cut = good, longer = good, wrong_crc = good, malformed = good;
	uint8_t *packed = test_alloc(good.source_size);
	struct test_buffer buffer = rig_buffer(COUNT * EACH);

	/* Only a shader can find this one. */
	cr_assert_eq(
		rig_load(LOAD(.request = &(struct dstor_request){good.file, .source_size = good.source_size,
								 .dest_size = good.source_size},
			      .buffer = buffer.buffer)),
		0);
	memcpy(packed, buffer.bytes, good.source_size);
	memset(buffer.bytes, UNTOUCHED, COUNT * EACH);
	memset(packed + 12, 0xff, 128);

	struct dstor_request corrupt = rig_file(packed, good.source_size);
	const struct dstor_request *requests[COUNT] = {&good,	   &corrupt,   &cut, &longer,
						       &wrong_crc, &malformed, &good};
	const int32_t expected[COUNT] = {0, -EBADMSG, -EBADMSG, -EBADMSG, -EBADMSG, -EINVAL, 0};
	int32_t results[COUNT];
	uint64_t last = 0;

	corrupt.stages = good.stages;
	corrupt.dest_size = EACH;
	cut.flags = 0;
	cut.source_size -= 64;
	longer.dest_size--;
	wrong_crc.crc32++;
	malformed.stages.shuffle = DSTOR_SHUFFLE_FIELDS;
	for (uint64_t i = 0; i < COUNT; i++)
		last = rig_enqueue(LOAD(.request = requests[i], .decode = DSTOR_VULKAN_DECODE_ON_GPU,
					.buffer = buffer.buffer, .buffer_offset = i * EACH, .user_data = i,
					.result = &results[i]));
	rig_await_reads();
	rig_wait(last);
	for (int i = 0; i < COUNT; i++) {
		cr_assert_eq(results[i], expected[i], "load %d gave %d", i, results[i]);
		cr_assert(expected[i] ? is_untouched(buffer.bytes + i * EACH, EACH)
				      : memcmp(buffer.bytes + i * EACH, bytes, EACH) == 0);
	}

	struct dstor_error error = rig_error();

	cr_assert(error.failures == 5 && error.user_data == 1 && rig_stats().gpu_refusals == 3);
	cr_assert(strstr(error.message, "uploads") && strstr(error.message, "corrupt"), "%s", error.message);
	test_buffer_free(rig.device, buffer);
}

Test(decoding, both_sides_share_a_load_and_bad_streams_fail_alone)
{
	start(DSTOR_VULKAN_DECODE_ON_EITHER);
	check_both_sides_share_a_load();
	check_bad_streams_fail_alone();
	rig_close();
}

enum {
	EACH = 4096,
	COUNT = 6,
};

/* Each has its index as its tag. */
static void enqueue_shuffled(struct dstor_vulkan_queue *queue, VkBuffer buffer, int32_t *results)
{
	struct dstor_request request = rig_shuffled(text(EACH), EACH);

	for (uint64_t i = 0; i < COUNT; i++)
		assert_ok(
			dstor_vulkan_enqueue(queue,
					     LOAD(.request = &request, .buffer = buffer,
						  .buffer_offset = i * EACH, .tag = i, .result = &results[i]),
					     NULL));
}

static void check_the_cap_does_not_decode_a_stream_for_each_piece(void)
{
	enum {
		STREAM = 4 * SMALL_STAGING,
		SIZE = 2 * STREAM
	};
	uint8_t *bytes = text(SIZE);
	struct dstor_archive *archive =
		rig_archive((struct dstor_source){"a", .data = bytes, SIZE},
			    (struct dstor_writer_options){.stream_size = STREAM, .choose = sample_shuffle});
	struct test_buffer buffer = rig_buffer(SIZE);
	uint64_t before = rig_stats().gpu_decoded_bytes;

	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_GPU, 1));
	cr_assert_eq(rig_load(LOAD(.archive = archive, .buffer = buffer.buffer)), 0);
	cr_assert(memcmp(buffer.bytes, bytes, SIZE) == 0);
	cr_assert_eq(rig_stats().gpu_decoded_bytes - before, SIZE);
	test_buffer_free(rig.device, buffer);
	dstor_archive_close(archive);
}

Test(decoding, the_lowest_cap_gives_a_frame_one_stream_and_one_part)
{
	int32_t results[COUNT];

	start(DSTOR_VULKAN_DECODE_ON_CPU);

	struct test_buffer buffer = rig_buffer(COUNT * EACH);

	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_GPU, 1));
	enqueue_shuffled(rig.queue, buffer.buffer, results);
	rig_await_reads();
	for (uint64_t i = 0; i <= COUNT; i++) {
		frame();
		cr_assert(rig_stats().gpu_streams == dstor_min(i + 1, COUNT) && rig_progress().ended == i);
	}

	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_CPU, 1));
	enqueue_shuffled(rig.queue, buffer.buffer, results);
	rig_await_reads();
	frame();
	cr_assert_eq(rig_progress().ended, COUNT + 1);

	/* Without a cap, one frame decodes all and the next uploads it. */
	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_GPU, 0));
	enqueue_shuffled(rig.queue, buffer.buffer, results);
	rig_await_reads();
	frame();
	cr_assert(rig_stats().gpu_streams == 2 * COUNT && rig_progress().ended == 2 * COUNT);
	frame();
	cr_assert_eq(rig_progress().ended, 3 * COUNT);
	check_the_cap_does_not_decode_a_stream_for_each_piece();
	test_buffer_free(rig.device, buffer);
	rig_close();
}

Test(decoding, priority_cancelling_and_destroying_reach_the_gpu)
{
	struct dstor_vulkan_queue_options options = {.priority = DSTOR_PRIORITY_HIGH,
						     .staging_bytes = SMALL_STAGING};
	int32_t results[COUNT], urgent_results[COUNT];

	start(DSTOR_VULKAN_DECODE_ON_GPU);

	struct dstor_vulkan_queue *normal = rig.queue;
	struct test_buffer buffer = rig_buffer(COUNT * EACH), other = rig_buffer(COUNT * EACH);

	assert_ok(dstor_vulkan_set_decoding(rig.context, DSTOR_VULKAN_DECODE_ON_GPU, 1));
	enqueue_shuffled(normal, buffer.buffer, results);
	rig_await_reads();
	assert_ok(dstor_vulkan_queue_create(rig.context, &options, &rig.queue));
	enqueue_shuffled(rig.queue, other.buffer, urgent_results);
	rig_await_reads();
	frame();
	cr_assert_eq(rig_progress().arrived, 1);

	/* The device has its second stream by now. */
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	dstor_vulkan_queue_destroy(rig.queue);
	cr_assert(urgent_results[0] == 0 && urgent_results[1] == -ECANCELED);

	/* Of the even loads, the first is with the device and the others wait for it. */
	rig.queue = normal;
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	assert_ok(dstor_vulkan_cancel(rig.queue, 1, 0));
	rig_wait(COUNT);
	for (int i = 0; i < COUNT; i++)
		cr_assert(results[i] == (i % 2 ? 0 : -ECANCELED) &&
			  is_untouched(buffer.bytes + i * EACH, EACH) == !(i % 2));
	cr_assert_eq(rig_stats().gpu_streams, 1 + COUNT / 2);
	test_buffer_free(rig.device, buffer);
	test_buffer_free(rig.device, other);
	rig_close();
}

Test(decoding, the_cpu_decodes_what_waited_for_a_kernel_that_fails)
{
	int32_t results[COUNT];

	start(DSTOR_VULKAN_DECODE_ON_GPU);

	struct test_buffer buffer = rig_buffer(COUNT * EACH);

	compiling_fails = true;
	asks_before_compiled = COUNT;
	enqueue_shuffled(rig.queue, buffer.buffer, results);
	rig_wait(COUNT);
	for (int i = 0; i < COUNT; i++)
		cr_assert(results[i] == 0 && memcmp(buffer.bytes + i * EACH, text(EACH), EACH) == 0);
	cr_assert(rig_stats().cpu_streams == COUNT && rig_stats().gpu_refusals > 0);

	struct dstor_error error = {.struct_size = sizeof(error)};

	dstor_gpu_decoder_wait(rig.context->dispatcher->decoder);
	assert_ok(dstor_vulkan_take_decode_error(rig.context, &error));
	cr_assert(error.failures == 2 && error.code == -ENOTSUP, "one kernel unshuffles, and one places");
	cr_assert_str_eq(error.message,
			 "the kernel unshuffle cannot run: cannot compile it: Vulkan is out of host memory");
	assert_ok(dstor_vulkan_take_decode_error(rig.context, &error));
	cr_assert_eq(error.failures, 0);
	test_buffer_free(rig.device, buffer);
	rig_close();
}

static void without_addresses(struct dstor_vulkan_support *support)
{
	support->features_12.bufferDeviceAddress = VK_FALSE;
}

Test(decoding, without_the_features_the_cpu_decodes_and_forcing_is_refused)
{
	struct dstor_vulkan *refused = NULL;

	rig = (struct rig){.device = test_device_open(without_addresses)};
	rig.ds = test_connect(NULL);
	rig_start(0);

	struct dstor_request request = rig_compressed(text(TILE), TILE, DSTOR_COMPRESSION_GDEFLATE);
	struct test_buffer buffer = rig_buffer(TILE);

	cr_assert_not(agrees_with_cpu(request, DSTOR_VULKAN_DECODE_ON_EITHER));
	assert_fails(dstor_vulkan_enqueue(rig.queue,
					  LOAD(.request = &request, .buffer = buffer.buffer,
					       .decode = DSTOR_VULKAN_DECODE_ON_GPU),
					  NULL),
		     ENOTSUP, "DSTOR_VULKAN_CAP_DECODE");
	assert_fails(dstor_vulkan_set_decoding(rig.context, 3, 0), EINVAL, "decode is 3");
	rig.device->options.decode = DSTOR_VULKAN_DECODE_ON_GPU;
	assert_fails(dstor_vulkan_create(rig.ds, &rig.device->options, &refused), ENOTSUP,
		     "DSTOR_VULKAN_CAP_DECODE");
	test_buffer_free(rig.device, buffer);
	rig_close();
}

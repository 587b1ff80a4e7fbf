/* What the decoder does around its kernels: features, compiling, limits and failures. */
#include "base/util.h"
#include "codec/bcpack/format.h"
#include "tests/gdeflate/forge.h"
#include "tests/vulkan/decode/harness.h"
#include "vulkan/decode/internal.h"

#include <semaphore.h>
#include <string.h>

enum {
	TILE = 64 * 1024
};

static const uint8_t tile[TILE] = {1, 2, 3};
static const struct dstor_pipeline copies = {.source_size = TILE, .output_size = TILE, .keep_size = TILE};
static const struct dstor_pipeline swizzles = {
	.stages = {.swizzle = DSTOR_SWIZZLE_2D_TO_ROWS, .element_bytes = 4},
	.source_size = TILE,
	.output_size = TILE,
	.keep_size = TILE};

static struct {
	atomic_uint compilations;
	sem_t *gate; /* that each waits for */
	VkPipelineCache cache;
	uint32_t subgroup_size; /* that was required, or 0 */
	bool compiling_fails;
	unsigned allocations, failing_allocation; /* the first is 1 */
} driver;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(vkCreateComputePipelines) __real_vkCreateComputePipelines, __wrap_vkCreateComputePipelines;
__typeof__(vkAllocateMemory) __real_vkAllocateMemory, __wrap_vkAllocateMemory;

VkResult __wrap_vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
					 const VkComputePipelineCreateInfo *infos,
					 const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
	const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *required = infos->stage.pNext;

	if (driver.gate)
		sem_wait(driver.gate);
	driver.compilations++;
	driver.cache = cache;
	driver.subgroup_size = required ? required->requiredSubgroupSize : 0;
	return driver.compiling_fails
		       ? VK_ERROR_OUT_OF_HOST_MEMORY
		       : __real_vkCreateComputePipelines(device, cache, count, infos, allocator, pipelines);
}

VkResult __wrap_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
				 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
	return ++driver.allocations == driver.failing_allocation
		       ? VK_ERROR_OUT_OF_DEVICE_MEMORY
		       : __real_vkAllocateMemory(device, info, allocator, memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* For a batch that is never submitted. */
static int add(struct harness *harness, const struct dstor_pipeline *pipeline)
{
	return dstor_gpu_batch_add(harness->batch,
				   &(struct dstor_gpu_stream){.pipeline = pipeline, .source = 1});
}

static int ask_and_wait(struct harness *harness, const struct dstor_pipeline *pipeline)
{
	dstor_gpu_decoder_ask(harness->decoder, pipeline);
	dstor_gpu_decoder_wait(harness->decoder);
	return dstor_gpu_decoder_ask(harness->decoder, pipeline);
}

static void run_tiles(struct harness *harness, const struct dstor_pipeline *pipeline, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		harness_add(harness, (struct harness_stream){
					     .pipeline = *pipeline, .source = tile, .dest_skew = i % 2});
	cr_assert_eq(harness_run(harness).decoded, count);
}

Test(decoder, kernels_are_compiled_when_asked_for_and_nobody_waits)
{
	struct harness *harness = harness_open(NULL);
	VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
	VkPipelineCache *cache = &harness->decoder->options.cache;
	sem_t gate;

	assert_vk(vkCreatePipelineCache(harness->device->device, &info, NULL, cache));
	cr_assert(driver.compilations == 0 && driver.allocations == 0 && !harness->decoder->has_thread);
	cr_assert_eq(ask_and_wait(harness, &copies), 0);
	cr_assert(driver.compilations == 1 && driver.cache == *cache);

	sem_init(&gate, 0, 0);
	driver.gate = &gate;
	cr_assert_eq(dstor_gpu_decoder_ask(harness->decoder, &swizzles), -EAGAIN);
	assert_fails(add(harness, &swizzles), EAGAIN, "being compiled");
	run_tiles(harness, &copies, 2);

	sem_post(&gate);
	run_tiles(harness, &swizzles, 2);
	cr_assert_eq(driver.compilations, 2);
	vkDestroyPipelineCache(harness->device->device, *cache, NULL);

	/* Freeing the decoder ends its thread. */
	struct dstor_pipeline unshuffles = copies;

	unshuffles.stages =
		(struct dstor_stages){.shuffle = DSTOR_SHUFFLE_XBOX, .block_format = DSTOR_BLOCK_BC1};
	*cache = VK_NULL_HANDLE;
	driver.gate = NULL;
	cr_assert_eq(dstor_gpu_decoder_ask(harness->decoder, &unshuffles), -EAGAIN);
	harness_close(harness);
}

Test(decoder, what_it_cannot_run_is_left_to_the_cpu)
{
	static const struct dstor_pipeline others[] = {
		{.check_output = true},
		{.stages.compression = DSTOR_COMPRESSION_ZSTD},
		{.stages = {.compression = DSTOR_COMPRESSION_GDEFLATE,
			    .bcpack = 1,
			    .block_format = DSTOR_BLOCK_BC1}},
	};
	struct harness *harness = harness_open(NULL);
	struct dstor_pipeline other = copies;

	for (size_t i = 0; i < DSTOR_COUNT_OF(others); i++)
		assert_fails(add(harness, &others[i]), ENOTSUP, "no kernel for these stages");
	cr_assert_eq(driver.compilations, 0);

	cr_assert_eq(ask_and_wait(harness, &copies), 0);
	driver.compiling_fails = true;
	other.stages = (struct dstor_stages){.shuffle = DSTOR_SHUFFLE_XBOX, .block_format = DSTOR_BLOCK_BC1};
	cr_assert_eq(ask_and_wait(harness, &other), -ENOTSUP);
	assert_fails(add(harness, &other), ENOTSUP, "unshuffle cannot run: cannot compile it");

	harness->decoder->limits.maxComputeWorkGroupInvocations = 128;
	cr_assert_eq(ask_and_wait(harness, &swizzles), -ENOTSUP);
	assert_fails(add(harness, &swizzles), ENOTSUP, "the device allows 128");

	run_tiles(harness, &copies, 1);
	cr_assert_eq(driver.compilations, 2);
	harness_close(harness);
}

Test(decoder, a_batch_keeps_to_the_limits_and_reuses_its_memory)
{
	struct harness *harness = harness_open(NULL);
	struct dstor_pipeline huge = swizzles;

	harness->decoder->limits.maxComputeWorkGroupCount[0] = 7;
	run_tiles(harness, &swizzles, 30);
	driver.allocations = 0;
	run_tiles(harness, &swizzles, 40);
	cr_assert_eq(driver.allocations, 2, "only the harness's own");

	huge.source_size = huge.output_size = 3 * DSTOR_GIB;
	assert_fails(add(harness, &huge), ENOTSUP, "a batch's scratch");
	cr_assert_eq(add(harness, &swizzles), 40);
	harness_close(harness);
}

Test(decoder, subgroups_of_32_are_required_only_where_they_have_the_registers)
{
	/* NVIDIA, AMD's RDNA and GCN, and Intel's Xe2 and Xe. */
	static const struct {
		uint32_t least, most, required;
	} devices[] = {{32, 32, 32}, {32, 64, 32}, {64, 64, 0}, {16, 32, 32}, {8, 32, 0}};
	static const struct dstor_pipeline inflates = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE};
	struct harness *harness = harness_open(NULL);

	cr_assert_eq(ask_and_wait(harness, &copies), 0);
	driver.compiling_fails = true;
	for (size_t i = 0; i < DSTOR_COUNT_OF(devices); i++) {
		harness->decoder->failed = 0;
		harness->decoder->subgroups = (VkPhysicalDeviceSubgroupSizeControlProperties){
			.minSubgroupSize = devices[i].least,
			.maxSubgroupSize = devices[i].most,
			.maxComputeWorkgroupSubgroups = 32,
			.requiredSubgroupSizeStages = VK_SHADER_STAGE_COMPUTE_BIT};
		cr_assert_eq(ask_and_wait(harness, &inflates), -ENOTSUP);
		cr_assert_eq(driver.compilations, 2 + i);
		cr_assert_eq(driver.subgroup_size, devices[i].required, "device %zu", i);
	}
	harness_close(harness);
}

/* How many times an empty batch takes the stream, up to @most. */
static unsigned times_taken(struct harness *harness, struct dstor_pipeline pipeline, const uint8_t *bytes,
			    unsigned most)
{
	struct dstor_gpu_stream stream = {.pipeline = &pipeline, .bytes = bytes};

	pipeline.keep_size = pipeline.output_size;
	dstor_gpu_batch_reset(harness->batch);
	for (unsigned count = 0; count < most; count++) {
		int r = dstor_gpu_batch_add(harness->batch, &stream);

		if (r < 0) {
			assert_fails(r, ENOTSUP, "too slow for its size");
			return count;
		}
		if (dstor_gpu_batch_verdict(harness->batch, r) < 0)
			cr_assert_fail("the framing is wrong");
	}
	return most;
}

/* For a stream of BC7 whose sheets are each one patch, coded in a byte or else of zeros. */
static unsigned sheets_taken(struct harness *harness, uint32_t sheets, uint8_t columns, uint8_t rows,
			     bool is_coded, unsigned most)
{
	uint32_t blocks = (uint32_t)columns * rows;
	const uint8_t sheet[] = {
		columns,
		0,
		(uint8_t)blocks,
		(uint8_t)(blocks >> 8),
		0,
		0, /* the sheet's header */
		BCPACK_PATCH_HEADER_BYTES + is_coded,
		0,
		0,
		0, /* the patch's size */
		is_coded,
		is_coded ? columns : 0,
		is_coded ? rows : 0,
		0, /* its header */
		0,
	};
	size_t sheet_size = sizeof(sheet) - !is_coded;
	struct dstor_pipeline pipeline = {.stages = {.bcpack = 1, .block_format = DSTOR_BLOCK_BC7},
					  .source_size = (uint32_t)(1 + sheets * sheet_size),
					  .output_size = 16 * blocks * sheets};
	uint8_t *bytes = test_alloc(pipeline.source_size);

	bytes[0] = BCPACK_VERSION << 4 | DSTOR_BLOCK_BC7;
	for (uint32_t i = 0; i < sheets; i++)
		memcpy(bytes + 1 + i * sheet_size, sheet, sheet_size);
	return times_taken(harness, pipeline, bytes, most);
}

Test(decoder, a_batch_has_only_so_many_tasks_that_are_slow_for_their_size)
{
	enum {
		MANY = 100000
	};
	struct harness *harness = harness_open(NULL);

	/* Nothing is recorded, so nothing need be compiled. */
	harness->decoder->ready = UINT64_MAX;
	cr_assert_eq(sheets_taken(harness, 1, 64, 64, true, MANY), MANY);
	cr_assert_eq(sheets_taken(harness, 1000, 1, 63, true, MANY), 1);
	cr_assert_eq(sheets_taken(harness, 4000, 1, 63, true, 1), 0);
	cr_assert_eq(sheets_taken(harness, MANY, 1, 1, false, 1), 0);

	/* A stream that was declined leaves no cost behind. */
	forge_begin(1);
	forge_stored(true, tile, 1);

	struct forged forged = forge_end(0);
	struct dstor_pipeline inflates = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE,
					  .source_size = forged.stream_size,
					  .output_size = 1,
					  .keep_size = 1};

	assert_ok(dstor_gpu_batch_add(
		harness->batch, &(struct dstor_gpu_stream){.pipeline = &inflates, .bytes = forged.stream}));

	unsigned count = times_taken(harness, inflates, forged.stream, MANY);

	cr_assert(count > 2000 && count < 10000, "%u tiny tiles", count);
	harness_close(harness);
}

Test(decoder, a_batch_outlives_a_lack_of_memory)
{
	struct harness *harness = harness_open(NULL);

	cr_assert_eq(ask_and_wait(harness, &swizzles), 0);
	assert_ok(add(harness, &swizzles));

	/* Each time one more of its three buffers is made. */
	for (unsigned i = 0; i < 3; i++) {
		driver.failing_allocation = driver.allocations + 1 + (i > 0);
		assert_fails(dstor_gpu_batch_record(harness->batch, test_device_begin(harness->device)),
			     ENOMEM, "out of device memory");
		test_device_finish(harness->device);
	}
	run_tiles(harness, &swizzles, 2);
	harness_close(harness);
}

static uint32_t capabilities_with(const struct harness *harness, const void *chain, VkBool32 has_int64)
{
	struct dstor_vulkan context = harness->context;
	VkDeviceCreateInfo info = {.pNext = chain,
				   .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = has_int64}};
	DSTOR_CLEANUP(dstor_gpu_decoder_freep) struct dstor_gpu_decoder *decoder = NULL;

	assert_ok(dstor_vulkan_read_enabled(&context, &info));
	cr_assert_eq(dstor_gpu_decoder_new(&context, NULL, &decoder),
		     context.capabilities & DSTOR_VULKAN_CAP_DECODE ? 0 : -ENOTSUP);
	return context.capabilities;
}

Test(decoder, it_does_without_what_is_left_off)
{
	struct harness *harness = harness_open(NULL);
	VkPhysicalDeviceVulkan12Features of_12 = harness->device->support.features_12;
	VkPhysicalDeviceVulkan13Features of_13 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
		.pNext = &of_12,
		.subgroupSizeControl = VK_TRUE,
		.computeFullSubgroups = VK_TRUE};
	VkPhysicalDeviceTimelineSemaphoreFeatures timelines = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, NULL, VK_TRUE};
	VkPhysicalDeviceShaderFloat16Int8Features int8 = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &timelines,
		.shaderInt8 = VK_TRUE};
	VkPhysicalDevice8BitStorageFeatures bytes = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES,
						     &int8, .storageBuffer8BitAccess = VK_TRUE};
	VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, &bytes,
		.bufferDeviceAddress = VK_TRUE};

	cr_assert_eq(capabilities_with(harness, &of_12, true),
		     DSTOR_VULKAN_CAP_DECODE | DSTOR_VULKAN_CAP_FULL_SUBGROUPS);
	of_12.pNext = NULL;
	cr_assert_eq(capabilities_with(harness, &of_12, true), DSTOR_VULKAN_CAP_DECODE);
	cr_assert_eq(capabilities_with(harness, &of_13, true),
		     DSTOR_VULKAN_CAP_DECODE | DSTOR_VULKAN_CAP_FULL_SUBGROUPS);
	cr_assert_eq(capabilities_with(harness, &of_13, false), 0);

	cr_assert_eq(capabilities_with(harness, &addresses, true), DSTOR_VULKAN_CAP_DECODE);
	cr_assert_eq(capabilities_with(harness, &bytes, true), 0);
	bytes.pNext = &timelines;
	cr_assert_eq(capabilities_with(harness, &addresses, true), 0);
	addresses.pNext = &int8;
	cr_assert_eq(capabilities_with(harness, &addresses, true), 0);
	harness_close(harness);
}

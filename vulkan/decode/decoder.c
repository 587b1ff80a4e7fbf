/* Which kernels a stream needs, and the thread that compiles each when it is first asked for. */
#include "base/thread.h"
#include "base/util.h"
#include "vulkan/decode/bcpack/bcpack.h"
#include "vulkan/decode/gdeflate/gdeflate.h"
#include "vulkan/decode/internal.h"

#include <stdio.h>

_Static_assert(DSTOR_GPU_SLOTS < 64, "a mask has a bit for each");

static const struct dstor_gpu_codec *const codecs[DSTOR_GPU_CODECS] = {
	[DSTOR_GPU_CODEC_BCPACK] = &dstor_gpu_bcpack,
	[DSTOR_GPU_CODEC_GDEFLATE] = &dstor_gpu_gdeflate,
};

static uint64_t bit_of(unsigned slot)
{
	return (uint64_t)1 << slot;
}

static unsigned first_slot(enum dstor_gpu_codec_index codec)
{
	return DSTOR_GPU_SLOT_CODECS + codec * DSTOR_GPU_CODEC_KERNELS_MAX;
}

const struct dstor_gpu_codec *dstor_gpu_codec_for(const struct dstor_stages *stages, unsigned *slot)
{
	enum dstor_gpu_codec_index codec = stages->bcpack ? DSTOR_GPU_CODEC_BCPACK : DSTOR_GPU_CODEC_GDEFLATE;

	*slot = first_slot(codec);
	return stages->compression == (stages->bcpack ? DSTOR_COMPRESSION_NONE : DSTOR_COMPRESSION_GDEFLATE)
		       ? codecs[codec]
		       : NULL;
}

/* 0 if no kernel has one of its stages. */
static uint64_t slots_for(const struct dstor_pipeline *pipeline)
{
	const struct dstor_stages *stages = &pipeline->stages;
	uint64_t slots = 0;

	if (pipeline->check_output)
		return 0;
	if (dstor_stages_decode(stages)) {
		unsigned first;
		const struct dstor_gpu_codec *codec = dstor_gpu_codec_for(stages, &first);

		slots = codec ? (uint64_t)codec->kernels_for(stages) << first : 0;
		if (!slots)
			return 0;
	}
	return slots | bit_of(DSTOR_GPU_SLOT_PLACE) |
	       (stages->shuffle ? bit_of(DSTOR_GPU_SLOT_UNSHUFFLE) : 0) |
	       (stages->swizzle ? bit_of(DSTOR_GPU_SLOT_SWIZZLE) : 0);
}

static int check_fit(const struct dstor_gpu_decoder *decoder, const struct dstor_gpu_kernel *kernel)
{
	const VkPhysicalDeviceLimits *limits = &decoder->limits;
	uint32_t invocations = (uint32_t)dstor_min(limits->maxComputeWorkGroupInvocations,
						   limits->maxComputeWorkGroupSize[0]);
	VkSubgroupFeatureFlags lacking =
		kernel->subgroup_operations & ~decoder->limits_11.subgroupSupportedOperations;

	if (kernel->invocations > invocations)
		return dstor_fail(ENOTSUP, "it has %u invocations, and the device allows %u",
				  kernel->invocations, invocations);
	if (kernel->shared_bytes > limits->maxComputeSharedMemorySize)
		return dstor_fail(ENOTSUP, "it needs %u bytes of shared memory, and the device has %u",
				  kernel->shared_bytes, limits->maxComputeSharedMemorySize);
	return lacking ? dstor_fail(ENOTSUP, "the device lacks the subgroup operations %#x", lacking) : 0;
}

/* 0 for any. */
static uint32_t subgroup_size(const struct dstor_gpu_decoder *decoder, const struct dstor_gpu_kernel *kernel)
{
	const VkPhysicalDeviceSubgroupSizeControlProperties *subgroups = &decoder->subgroups;

	if (!(subgroups->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
		return 0;

	/* Intel's subgroups have the same registers at any size. Four times the least spills badly. */
	uint64_t widest = dstor_min(subgroups->maxSubgroupSize, 2ULL * subgroups->minSubgroupSize);

	for (uint32_t size = subgroups->minSubgroupSize; size <= widest; size *= 2)
		if (kernel->subgroup_sizes & size && kernel->invocations % size == 0 &&
		    kernel->invocations / size <= subgroups->maxComputeWorkgroupSubgroups)
			return size;
	return 0;
}

static int create_layout(struct dstor_gpu_decoder *decoder)
{
	VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct dstor_gpu_dispatch)};
	VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
					   .pushConstantRangeCount = 1,
					   .pPushConstantRanges = &range};
	VkPipelineLayout layout;
	int r = dstor_vulkan_check(vkCreatePipelineLayout(decoder->context->device, &info, NULL, &layout),
				   "create a pipeline layout");

	if (r == 0)
		decoder->layout = layout;
	return r;
}

static int create_pipeline(const struct dstor_gpu_decoder *decoder, struct dstor_gpu_slot *slot)
{
	const struct dstor_gpu_kernel *kernel = slot->kernel;
	VkDevice device = decoder->context->device;
	uint32_t constants[] = {subgroup_size(decoder, kernel), kernel->variant};
	VkSpecializationMapEntry entries[] = {{0, 0, sizeof(uint32_t)},
					      {1, sizeof(uint32_t), sizeof(uint32_t)}};
	VkSpecializationInfo choice = {DSTOR_COUNT_OF(entries), entries, sizeof(constants), constants};
	VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
					   .codeSize = kernel->spirv_size,
					   .pCode = kernel->spirv};
	VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
		.requiredSubgroupSize = constants[0]};
	VkComputePipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
			  .pName = "main",
			  .pSpecializationInfo = &choice},
		.layout = decoder->layout};

	if (width.requiredSubgroupSize) {
		info.stage.pNext = &width;
		info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
	}

	VkResult result = vkCreateShaderModule(device, &module, NULL, &info.stage.module);

	if (result == VK_SUCCESS) {
		result = vkCreateComputePipelines(device, decoder->options.cache, 1, &info, NULL,
						  &slot->pipeline);
		vkDestroyShaderModule(device, info.stage.module, NULL);
	}
	return dstor_vulkan_check(result, "compile it");
}

static int compile(struct dstor_gpu_decoder *decoder, struct dstor_gpu_slot *slot)
{
	const struct dstor_gpu_kernel *kernel = slot->kernel;
	int r = check_fit(decoder, kernel);

	if (r == 0 && !decoder->layout)
		r = create_layout(decoder);
	if (r == 0)
		r = create_pipeline(decoder, slot);
	if (r < 0 || !kernel->constants_size)
		return r;
	slot->constants = calloc(1, kernel->constants_size);
	if (!slot->constants)
		return dstor_fail(ENOMEM, "out of memory for its constants");
	kernel->fill_constants(kernel, slot->constants);
	return 0;
}

static void give_up(struct dstor_gpu_decoder *decoder, unsigned slot)
{
	decoder->wanted &= ~bit_of(slot);
	decoder->failed |= bit_of(slot);
	snprintf(decoder->slots[slot].cause, sizeof(decoder->slots[slot].cause), "%s", dstor_error_text());
}

/* For the first of @slots, which has failed. */
static int explain(const struct dstor_gpu_decoder *decoder, uint64_t slots)
{
	const struct dstor_gpu_slot *slot = &decoder->slots[__builtin_ctzll(slots)];

	return dstor_fail(ENOTSUP, "the kernel %s cannot run: %s", slot->kernel->name, slot->cause);
}

static void *compile_wanted(void *argument)
{
	struct dstor_gpu_decoder *decoder = argument;

	pthread_mutex_lock(&decoder->lock);
	while (decoder->wanted) {
		/* The last slots are quick, and every stream needs one of them. */
		unsigned slot = 63 - __builtin_clzll(decoder->wanted);

		pthread_mutex_unlock(&decoder->lock);

		int r = compile(decoder, &decoder->slots[slot]);

		pthread_mutex_lock(&decoder->lock);
		if (r < 0) {
			give_up(decoder, slot);
		} else {
			decoder->wanted &= ~bit_of(slot);
			atomic_fetch_or(&decoder->ready, bit_of(slot));
		}
	}
	decoder->is_compiling = false;
	pthread_cond_broadcast(&decoder->idle);
	pthread_mutex_unlock(&decoder->lock);
	return NULL;
}

static void start_compiling(struct dstor_gpu_decoder *decoder)
{
	/* The last thread has let go of the lock for good. */
	if (decoder->has_thread)
		pthread_join(decoder->thread, NULL);
	decoder->has_thread =
		dstor_thread_start(&decoder->thread, "dstor-compile", compile_wanted, decoder) == 0;
	decoder->is_compiling = decoder->has_thread;
	if (!decoder->has_thread)
		DSTOR_GPU_FOR_EACH_SLOT(slot, decoder->wanted)
			give_up(decoder, slot);
}

int dstor_gpu_decoder_ask(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline)
{
	uint64_t slots = slots_for(pipeline);

	if (!(slots & ~atomic_load(&decoder->ready)))
		return slots ? 0 : -ENOTSUP;

	pthread_mutex_lock(&decoder->lock);
	slots &= ~atomic_load(&decoder->ready);
	if (!(slots & decoder->failed))
		decoder->wanted |= slots;
	if (decoder->wanted && !decoder->is_compiling)
		start_compiling(decoder);

	int r = slots & decoder->failed ? -ENOTSUP : -EAGAIN;

	pthread_mutex_unlock(&decoder->lock);
	return slots ? r : 0;
}

int dstor_gpu_decoder_require(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline)
{
	int r = dstor_gpu_decoder_ask(decoder, pipeline);

	if (r != -ENOTSUP)
		return r < 0 ? dstor_fail(EAGAIN, "a kernel is still being compiled") : 0;
	if (!slots_for(pipeline))
		return dstor_fail(ENOTSUP,
				  "the GPU has no kernel for these stages, or for a CRC of the output");

	DSTOR_LOCKED(&decoder->lock);

	return explain(decoder, slots_for(pipeline) & decoder->failed);
}

int dstor_gpu_decoder_take_failure(struct dstor_gpu_decoder *decoder)
{
	DSTOR_LOCKED(&decoder->lock);
	uint64_t news = decoder->failed & ~decoder->reported;

	decoder->reported |= news & -news;
	return news ? explain(decoder, news) : 0;
}

void dstor_gpu_decoder_wait(struct dstor_gpu_decoder *decoder)
{
	pthread_mutex_lock(&decoder->lock);
	while (decoder->is_compiling)
		pthread_cond_wait(&decoder->idle, &decoder->lock);
	pthread_mutex_unlock(&decoder->lock);
}

static void read_limits(struct dstor_gpu_decoder *decoder)
{
	const struct dstor_vulkan *context = decoder->context;
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &decoder->limits_11};

	decoder->limits_11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES;
	decoder->subgroups.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES;
	if (context->capabilities & DSTOR_VULKAN_CAP_FULL_SUBGROUPS && !decoder->options.portable)
		decoder->limits_11.pNext = &decoder->subgroups;
	vkGetPhysicalDeviceProperties2(context->physical, &properties);
	decoder->limits = properties.properties.limits;
}

int dstor_gpu_decoder_new(const struct dstor_vulkan *context, const struct dstor_gpu_decoder_options *options,
			  struct dstor_gpu_decoder **out)
{
	if (!(context->capabilities & DSTOR_VULKAN_CAP_DECODE))
		return dstor_fail(ENOTSUP,
				  "decoding on the GPU needs a queue for compute, bufferDeviceAddress, "
				  "storageBuffer8BitAccess, shaderInt8 and shaderInt64");

	struct dstor_gpu_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return dstor_fail(ENOMEM, "out of memory for a GPU decoder");
	decoder->context = context;
	if (options)
		decoder->options = *options;
	read_limits(decoder);

	for (enum dstor_gpu_codec_index codec = 0; codec < DSTOR_GPU_CODECS; codec++)
		for (unsigned i = 0; i < codecs[codec]->kernel_count; i++)
			decoder->slots[first_slot(codec) + i].kernel = &codecs[codec]->kernels[i];
	decoder->slots[DSTOR_GPU_SLOT_UNSHUFFLE].kernel = &dstor_gpu_unshuffle_kernel;
	decoder->slots[DSTOR_GPU_SLOT_SWIZZLE].kernel = &dstor_gpu_swizzle_kernel;
	decoder->slots[DSTOR_GPU_SLOT_PLACE].kernel = &dstor_gpu_place_kernel;
	pthread_mutex_init(&decoder->lock, NULL);
	pthread_cond_init(&decoder->idle, NULL);
	*out = decoder;
	return 0;
}

void dstor_gpu_decoder_free(struct dstor_gpu_decoder *decoder)
{
	if (!decoder)
		return;
	pthread_mutex_lock(&decoder->lock);
	decoder->wanted = 0;
	pthread_mutex_unlock(&decoder->lock);
	if (decoder->has_thread)
		pthread_join(decoder->thread, NULL);

	for (unsigned slot = 0; slot < DSTOR_GPU_SLOTS; slot++) {
		vkDestroyPipeline(decoder->context->device, decoder->slots[slot].pipeline, NULL);
		free(decoder->slots[slot].constants);
	}
	vkDestroyPipelineLayout(decoder->context->device, decoder->layout, NULL);
	pthread_cond_destroy(&decoder->idle);
	pthread_mutex_destroy(&decoder->lock);
	free(decoder);
}

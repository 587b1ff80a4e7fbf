#include "examples/flyover/renderer.h"

#include "examples/flyover/fail.h"
#include "examples/flyover/view_atlas.h"
#include "examples/flyover/view_sparse.h"

#include <stdbool.h>

static void make_frame(struct renderer *renderer, size_t size)
{
	VkDevice device = renderer->gpu->device;
	VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
				   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
	VkMemoryRequirements needs;

	TRY_VK(vkCreateBuffer(device, &info, NULL, &renderer->frame));
	vkGetBufferMemoryRequirements(device, renderer->frame, &needs);
	renderer->frame_memory =
		gpu_allocate(renderer->gpu, &needs,
			     VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
	TRY_VK(vkBindBufferMemory(device, renderer->frame, renderer->frame_memory, 0));
	TRY_VK(vkMapMemory(device, renderer->frame_memory, 0, size, 0, &renderer->pixels));
}

/* Binds the ordinary images, and after them the frame. */
static void make_set(struct renderer *renderer)
{
	VkDevice device = renderer->gpu->device;
	VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, WHOLE_COUNT},
					{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
	VkDescriptorSetLayoutBinding bindings[WHOLE_COUNT + 1];
	VkDescriptorSetLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
						  .bindingCount = WHOLE_COUNT + 1, .pBindings = bindings};
	VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
					   .poolSizeCount = 2, .pPoolSizes = sizes};

	for (uint32_t i = 0; i <= WHOLE_COUNT; i++)
		bindings[i] = (VkDescriptorSetLayoutBinding){i, sizes[i == WHOLE_COUNT].type, 1,
							     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
	TRY_VK(vkCreateDescriptorSetLayout(device, &layout, NULL, &renderer->set_layout));
	TRY_VK(vkCreateDescriptorPool(device, &pool, NULL, &renderer->descriptors));

	VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
					   .descriptorPool = renderer->descriptors, .descriptorSetCount = 1,
					   .pSetLayouts = &renderer->set_layout};
	VkDescriptorBufferInfo frame = {renderer->frame, 0, VK_WHOLE_SIZE};

	TRY_VK(vkAllocateDescriptorSets(device, &set, &renderer->set));
	for (uint32_t i = 0; i <= WHOLE_COUNT; i++) {
		VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
					      .dstSet = renderer->set,
					      .dstBinding = i,
					      .descriptorCount = 1,
					      .descriptorType = bindings[i].descriptorType,
					      .pImageInfo = i < WHOLE_COUNT ? &renderer->images[i].descriptor
									    : NULL,
					      .pBufferInfo = &frame};

		vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
	}
}

/* The shader is compiled once for each of the streamer's back ends. */
static void make_pipeline(struct renderer *renderer)
{
	VkDevice device = renderer->gpu->device;
	bool is_sparse = dstor_streamer_get_backend(renderer->streamer) == DSTOR_STREAMER_SPARSE;
	VkDescriptorSetLayout sets[] = {dstor_streamer_descriptor_layout(renderer->streamer),
					renderer->set_layout};
	VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct view)};
	VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
					     .setLayoutCount = 2, .pSetLayouts = sets,
					     .pushConstantRangeCount = 1, .pPushConstantRanges = &constants};
	VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
					 .codeSize = is_sparse ? sizeof(view_sparse) : sizeof(view_atlas),
					 .pCode = is_sparse ? view_sparse : view_atlas};
	VkComputePipelineCreateInfo pipeline = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
						.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
							  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
							  .pName = "main"}};

	TRY_VK(vkCreatePipelineLayout(device, &layout, NULL, &renderer->layout));
	TRY_VK(vkCreateShaderModule(device, &code, NULL, &pipeline.stage.module));
	pipeline.layout = renderer->layout;
	TRY_VK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &renderer->pipeline));
	vkDestroyShaderModule(device, pipeline.stage.module, NULL);
}

void renderer_init(struct renderer *renderer, const struct gpu *gpu, struct dstor_streamer *streamer,
		   struct dstor_archive *archive, size_t frame_bytes)
{
	*renderer = (struct renderer){
		.gpu = gpu,
		.streamer = streamer,
		.images = {whole_image_load(gpu, archive, "heights", VK_SAMPLER_ADDRESS_MODE_REPEAT),
			   whole_image_load(gpu, archive, "patch/0", VK_SAMPLER_ADDRESS_MODE_REPEAT),
			   whole_image_load(gpu, archive, "cloud", VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE)},
	};
	make_frame(renderer, frame_bytes);
	make_set(renderer);
	make_pipeline(renderer);
}

void renderer_deinit(struct renderer *renderer)
{
	VkDevice device = renderer->gpu->device;

	vkDestroyPipeline(device, renderer->pipeline, NULL);
	vkDestroyPipelineLayout(device, renderer->layout, NULL);
	vkDestroyDescriptorPool(device, renderer->descriptors, NULL);
	vkDestroyDescriptorSetLayout(device, renderer->set_layout, NULL);
	vkDestroyBuffer(device, renderer->frame, NULL);
	vkFreeMemory(device, renderer->frame_memory, NULL);
	for (int i = 0; i < WHOLE_COUNT; i++)
		whole_image_free(renderer->gpu, &renderer->images[i]);
}

void renderer_draw(struct renderer *renderer, const struct view *view)
{
	const struct gpu *gpu = renderer->gpu;

	/* All of streaming: this reads earlier frames' feedback, starts loads, and maps what has arrived. */
	TRY_GPU(dstor_vulkan_submit(gpu->context, gpu->queue));

	VkDescriptorSet sets[] = {dstor_streamer_descriptor_set(renderer->streamer), renderer->set};
	VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
	VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
	VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
			       .pCommandBuffers = &gpu->commands};

	TRY_VK(vkBeginCommandBuffer(gpu->commands, &begin));
	vkCmdBindPipeline(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, renderer->pipeline);
	vkCmdBindDescriptorSets(gpu->commands, VK_PIPELINE_BIND_POINT_COMPUTE, renderer->layout, 0, 2, sets,
				0, NULL);
	vkCmdPushConstants(gpu->commands, renderer->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(*view),
			   view);
	vkCmdDispatch(gpu->commands, (view->width + 7) / 8, (view->height + 7) / 8, 1);
	vkCmdPipelineBarrier(gpu->commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
			     0, 1, &to_host, 0, NULL, 0, NULL);
	TRY_VK(vkEndCommandBuffer(gpu->commands));
	TRY_VK(vkQueueSubmit(gpu->queue, 1, &submit, VK_NULL_HANDLE));
	TRY_VK(vkQueueWaitIdle(gpu->queue));
}

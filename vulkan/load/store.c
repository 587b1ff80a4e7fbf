#include "vulkan/load/store.h"

#include "base/error.h"
#include "vulkan/store_spirv.h"

#include <stdlib.h>

enum {
	MIPS_MAX = DSTOR_VULKAN_STORE_MIPS,
	GROUP_ELEMENTS = 1024,
	SIDE_MAX = 65535, /* in elements */
};

struct dstor_vulkan_storer {
	PFN_vkCmdPushDescriptorSetKHR push_views;
	VkDescriptorSetLayout set_layout;
	VkPipelineLayout layout;
	VkPipeline pipeline;
};

/* Layer in store.comp. */
struct layer {
	VkDeviceAddress source;
	int32_t x, y;
	uint32_t element_bytes;
	uint32_t sides[MIPS_MAX];
};

bool dstor_vulkan_may_store(const struct dstor_texture *texture, uint32_t flags)
{
	return flags & DSTOR_VULKAN_LOAD_STORAGE_IMAGE && texture->dimensions == 2 &&
	       texture->element_bytes >= 8 && dstor_max(texture->width, texture->height) <= SIDE_MAX;
}

void dstor_vulkan_storer_free(const struct dstor_vulkan *context, struct dstor_vulkan_storer *storer)
{
	if (!storer)
		return;
	vkDestroyPipeline(context->device, storer->pipeline, NULL);
	vkDestroyPipelineLayout(context->device, storer->layout, NULL);
	vkDestroyDescriptorSetLayout(context->device, storer->set_layout, NULL);
	free(storer);
}

static VkResult create_layout(VkDevice device, struct dstor_vulkan_storer *storer)
{
	VkDescriptorSetLayoutBinding views = {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
					      .descriptorCount = MIPS_MAX,
					      .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
	VkDescriptorSetLayoutCreateInfo set = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
		.bindingCount = 1,
		.pBindings = &views};
	VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
					     .setLayoutCount = 1,
					     .pSetLayouts = &storer->set_layout,
					     .pushConstantRangeCount = 1,
					     .pPushConstantRanges = &(VkPushConstantRange){
						     VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct layer)}};
	VkResult result = vkCreateDescriptorSetLayout(device, &set, NULL, &storer->set_layout);

	return result == VK_SUCCESS ? vkCreatePipelineLayout(device, &layout, NULL, &storer->layout) : result;
}

static VkResult create_pipeline(const struct dstor_vulkan *context, struct dstor_vulkan_storer *storer)
{
	VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
					   .codeSize = sizeof(dstor_store_spirv),
					   .pCode = dstor_store_spirv};
	VkComputePipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
			  .pName = "main"},
		.layout = storer->layout};
	VkResult result = vkCreateShaderModule(context->device, &module, NULL, &info.stage.module);

	if (result == VK_SUCCESS) {
		result = vkCreateComputePipelines(context->device, context->pipeline_cache, 1, &info, NULL,
						  &storer->pipeline);
		vkDestroyShaderModule(context->device, info.stage.module, NULL);
	}
	return result;
}

static int add_storer(struct dstor_vulkan *context)
{
	struct dstor_vulkan_storer *storer = calloc(1, sizeof(*storer));

	if (!storer)
		return dstor_fail(ENOMEM, "no memory for a shader");
	storer->push_views = (PFN_vkCmdPushDescriptorSetKHR)vkGetDeviceProcAddr(context->device,
										"vkCmdPushDescriptorSetKHR");

	VkResult result = create_layout(context->device, storer);

	if (result == VK_SUCCESS)
		result = create_pipeline(context, storer);
	if (result == VK_SUCCESS)
		context->storer = storer;
	else
		dstor_vulkan_storer_free(context, storer);
	return dstor_vulkan_check(result, "compile the shader that fills images");
}

int dstor_vulkan_store_prepare(struct dstor_vulkan *context, struct dstor_vulkan_part *part)
{
	const struct dstor_vulkan_job *job = part->job;
	const struct dstor_texture_region *region = &part->region;
	uint32_t count = region->layer_count * region->mip_count;
	VkImageViewUsageCreateInfo usage = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO,
					    .usage = VK_IMAGE_USAGE_STORAGE_BIT};
	VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
				      .pNext = &usage,
				      .image = job->load.image,
				      .viewType = VK_IMAGE_VIEW_TYPE_2D,
				      .format = job->texture.element_bytes == 8
							? VK_FORMAT_R32G32_UINT
							: VK_FORMAT_R32G32B32A32_UINT};
	int r = context->storer ? 0 : add_storer(context);

	part->views = calloc(count, sizeof(VkImageView));
	if (!part->views)
		return dstor_fail(ENOMEM, "no memory for the views of an image");
	for (uint32_t i = 0; r == 0 && i < count; i++) {
		info.subresourceRange = (VkImageSubresourceRange){
			VK_IMAGE_ASPECT_COLOR_BIT,
			region->first_mip + job->load.mip_shift + i % region->mip_count, 1,
			region->first_layer + job->load.layer_shift + i / region->mip_count, 1};
		r = dstor_vulkan_check(vkCreateImageView(context->device, &info, NULL, &part->views[i]),
				       "create a view");
		part->view_count += r == 0;
	}
	return r;
}

void dstor_vulkan_store_release(const struct dstor_vulkan *context, struct dstor_vulkan_part *part)
{
	for (uint32_t i = 0; i < part->view_count; i++)
		vkDestroyImageView(context->device, part->views[i], NULL);
	free(part->views);
}

/* Sets the corner and the sides, which all layers share. Gives the number of workgroups. */
static uint32_t describe(const struct dstor_vulkan_part *part, struct layer *layer)
{
	const struct dstor_texture *texture = &part->job->texture;
	uint32_t groups = 0;

	for (uint32_t i = 0; i < part->region.mip_count; i++) {
		VkOffset3D offset;
		VkExtent3D extent;

		dstor_vulkan_job_box(part->job, &part->region, part->region.first_mip + i, &offset, &extent);

		uint32_t columns = (extent.width - 1) / texture->block_width + 1;
		uint32_t rows = (extent.height - 1) / texture->block_height + 1;

		/* Only a region of one mip has a corner other than 0. */
		layer->x = offset.x / (int32_t)texture->block_width;
		layer->y = offset.y / (int32_t)texture->block_height;
		layer->sides[i] = columns | rows << 16;
		groups += (columns * rows - 1) / GROUP_ELEMENTS + 1;
	}
	return groups;
}

void dstor_vulkan_store(struct dstor_vulkan_batch *batch, const struct dstor_vulkan_part *part)
{
	const struct dstor_vulkan_storer *storer = batch->context->storer;
	const struct dstor_texture_region *region = &part->region;
	VkCommandBuffer commands = dstor_vulkan_commands(batch);
	VkDescriptorImageInfo views[MIPS_MAX];
	VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
				      .descriptorCount = MIPS_MAX,
				      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
				      .pImageInfo = views};
	const struct dstor_vulkan_buffer *source =
		part->is_on_device ? &part->staging->twin : &part->staging->source;
	struct layer layer = {.source = source->address + part->offset,
			      .element_bytes = part->job->texture.element_bytes};
	uint32_t groups = describe(part, &layer);

	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, storer->pipeline);
	for (uint32_t first = 0; first < part->view_count; first += region->mip_count) {
		/* Those that the shader does not reach must be valid too. */
		for (uint32_t i = 0; i < MIPS_MAX; i++)
			views[i] = (VkDescriptorImageInfo){
				.imageView = part->views[first + dstor_min(i, region->mip_count - 1)],
				.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
		storer->push_views(commands, VK_PIPELINE_BIND_POINT_COMPUTE, storer->layout, 0, 1, &write);
		vkCmdPushConstants(commands, storer->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(layer),
				   &layer);
		vkCmdDispatch(commands, groups, 1, 1);
		layer.source += part->size / region->layer_count;
	}
}

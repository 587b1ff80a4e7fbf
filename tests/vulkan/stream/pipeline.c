/* Runs the probes in a compute shader, or as the pixels of a screen without attachments. */
#include "base/util.h"
#include "tests/vulkan/stream/scene.h"

#include "probe_comp_atlas.h"
#include "probe_comp_atlas_1_0.h"
#include "probe_comp_sparse.h"
#include "probe_comp_sparse_1_0.h"
#include "probe_frag_atlas.h"
#include "probe_frag_sparse.h"
#include "screen_vert_any.h"

#define STAGE(device, kind, code) make_stage(device, kind, code, sizeof(code))

enum {
	GROUP_PROBES = 64
};

/* As in probe.frag. */
struct view {
	float first[2], step[2];
	uint32_t reference;
};

static const VkRect2D whole_screen = {.extent = {SCREEN_SIDE, SCREEN_SIDE}};

static VkPipelineShaderStageCreateInfo make_stage(VkDevice device, VkShaderStageFlagBits kind,
						  const uint32_t *code, size_t size)
{
	VkShaderModuleCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
	VkPipelineShaderStageCreateInfo stage = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .pName = "main"};

	assert_vk(vkCreateShaderModule(device, &info, NULL, &stage.module));
	return stage;
}

static void make_layouts(struct pipeline *pipeline, VkDevice device, struct dstor_streamer *streamer)
{
	VkDescriptorSetLayoutBinding bindings[1 + REFERENCES];
	VkDescriptorSetLayoutCreateInfo probes = {.sType =
							  VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
						  .bindingCount = DSTOR_COUNT_OF(bindings),
						  .pBindings = bindings};

	for (uint32_t i = 0; i < DSTOR_COUNT_OF(bindings); i++)
		bindings[i] = (VkDescriptorSetLayoutBinding){
			i, i ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
			1, VK_SHADER_STAGE_ALL, NULL};
	assert_vk(vkCreateDescriptorSetLayout(device, &probes, NULL, &pipeline->probe_layout));

	VkDescriptorSetLayout sets[] = {dstor_streamer_descriptor_layout(streamer), pipeline->probe_layout};
	VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
					   .setLayoutCount = 2,
					   .pSetLayouts = sets,
					   .pushConstantRangeCount = 1,
					   .pPushConstantRanges = &(VkPushConstantRange){
						   VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(struct view)}};

	assert_vk(vkCreatePipelineLayout(device, &info, NULL, &pipeline->layout));
}

static VkPipelineShaderStageCreateInfo compute_stage(VkDevice device, bool is_sparse)
{
	const VkShaderStageFlagBits kind = VK_SHADER_STAGE_COMPUTE_BIT;

	if (scene.has_first_shaders)
		return is_sparse ? STAGE(device, kind, probe_comp_sparse_1_0)
				 : STAGE(device, kind, probe_comp_atlas_1_0);
	return is_sparse ? STAGE(device, kind, probe_comp_sparse) : STAGE(device, kind, probe_comp_atlas);
}

static void make_compute(struct pipeline *pipeline, VkDevice device, bool is_sparse)
{
	VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
					    .stage = compute_stage(device, is_sparse),
					    .layout = pipeline->layout};

	assert_vk(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline->pipeline));
	vkDestroyShaderModule(device, info.stage.module, NULL);
}

static void make_screen(struct pipeline *pipeline, VkDevice device)
{
	VkRenderPassCreateInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
				       .subpassCount = 1,
				       .pSubpasses = &(VkSubpassDescription){0}};

	assert_vk(vkCreateRenderPass(device, &pass, NULL, &pipeline->pass));

	VkFramebufferCreateInfo screen = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
					  .renderPass = pipeline->pass,
					  .width = SCREEN_SIDE,
					  .height = SCREEN_SIDE,
					  .layers = 1};

	assert_vk(vkCreateFramebuffer(device, &screen, NULL, &pipeline->screen));
}

static void make_graphics(struct pipeline *pipeline, VkDevice device, bool is_sparse)
{
	VkPipelineShaderStageCreateInfo stages[] = {
		STAGE(device, VK_SHADER_STAGE_VERTEX_BIT, screen_vert_any),
		is_sparse ? STAGE(device, VK_SHADER_STAGE_FRAGMENT_BIT, probe_frag_sparse)
			  : STAGE(device, VK_SHADER_STAGE_FRAGMENT_BIT, probe_frag_atlas)};
	VkPipelineVertexInputStateCreateInfo input = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
	VkPipelineInputAssemblyStateCreateInfo assembly = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
		.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
	VkPipelineViewportStateCreateInfo viewport = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
		.viewportCount = 1,
		.pViewports = &(VkViewport){0, 0, SCREEN_SIDE, SCREEN_SIDE, 0, 1},
		.scissorCount = 1,
		.pScissors = &whole_screen};
	VkPipelineRasterizationStateCreateInfo raster = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
	VkPipelineMultisampleStateCreateInfo samples = {
		.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
		.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
	VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
					     .stageCount = DSTOR_COUNT_OF(stages),
					     .pStages = stages,
					     .pVertexInputState = &input,
					     .pInputAssemblyState = &assembly,
					     .pViewportState = &viewport,
					     .pRasterizationState = &raster,
					     .pMultisampleState = &samples,
					     .layout = pipeline->layout,
					     .renderPass = pipeline->pass};

	assert_vk(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline->pipeline));
	for (size_t i = 0; i < DSTOR_COUNT_OF(stages); i++)
		vkDestroyShaderModule(device, stages[i].module, NULL);
}

void pipeline_init(struct pipeline *pipeline, VkDevice device, struct dstor_streamer *streamer, bool draws)
{
	bool is_sparse = dstor_streamer_get_backend(streamer) == DSTOR_STREAMER_SPARSE;

	make_layouts(pipeline, device, streamer);
	if (draws) {
		make_screen(pipeline, device);
		make_graphics(pipeline, device, is_sparse);
	} else {
		make_compute(pipeline, device, is_sparse);
	}
}

void pipeline_deinit(struct pipeline *pipeline, VkDevice device)
{
	vkDestroyPipeline(device, pipeline->pipeline, NULL);
	vkDestroyFramebuffer(device, pipeline->screen, NULL);
	vkDestroyRenderPass(device, pipeline->pass, NULL);
	vkDestroyPipelineLayout(device, pipeline->layout, NULL);
	vkDestroyDescriptorSetLayout(device, pipeline->probe_layout, NULL);
	*pipeline = (struct pipeline){0};
}

void pipeline_record(const struct pipeline *pipeline, VkCommandBuffer commands, const VkDescriptorSet sets[2])
{
	VkPipelineBindPoint point =
		pipeline->pass ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE;
	VkRenderPassBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
				       .renderPass = pipeline->pass,
				       .framebuffer = pipeline->screen,
				       .renderArea = whole_screen};
	VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_HOST_READ_BIT};

	vkCmdBindPipeline(commands, point, pipeline->pipeline);
	vkCmdBindDescriptorSets(commands, point, pipeline->layout, 0, 2, sets, 0, NULL);
	if (pipeline->pass) {
		const float *first = scene.probes[0].uvw, *next = scene.probes[SCREEN_SIDE + 1].uvw;
		struct view view = {{first[0], first[1]},
				    {next[0] - first[0], next[1] - first[1]},
				    scene.probes[0].reference};

		vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(view),
				   &view);
		vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
		vkCmdDraw(commands, 3, 1, 0, 0);
		vkCmdEndRenderPass(commands);
	} else {
		vkCmdDispatch(commands, PROBES / GROUP_PROBES, 1, 1);
	}
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
			     &to_host, 0, NULL, 0, NULL);
}

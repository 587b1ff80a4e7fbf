/* An ordinary, fully resident image of noise, and the DDS file with the same texels. */
#include "base/util.h"
#include "tests/vulkan/stream/scene.h"
#include "texture/format.h"

#include <string.h>

enum {
	HEADER_BYTES = 4 * DDS_WORDS
};

static VkExtent3D mip_texels(const struct recipe *recipe, uint32_t mip)
{
	return (VkExtent3D){(uint32_t)dstor_max(recipe->width >> mip, 1),
			    (uint32_t)dstor_max(recipe->height >> mip, 1),
			    (uint32_t)dstor_max(recipe->depth >> mip, 1)};
}

static void upload(const struct reference *reference, struct test_device *device, VkImageSubresourceRange all)
{
	const struct recipe *recipe = &reference->recipe;
	struct test_buffer texels = test_buffer_new(device, reference->file.size - HEADER_BYTES);
	VkCommandBuffer commands = test_device_begin(device);
	VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
					.dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
					.newLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
					.image = reference->image,
					.subresourceRange = all};
	VkBufferImageCopy copy = {0};

	memcpy(texels.bytes, reference->file.bytes + HEADER_BYTES, reference->file.size - HEADER_BYTES);
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
			     0, NULL, 0, NULL, 1, &barrier);
	for (uint32_t layer = 0; layer < all.layerCount; layer++) {
		for (uint32_t mip = 0; mip < all.levelCount; mip++) {
			copy.imageSubresource = (VkImageSubresourceLayers){all.aspectMask, mip, layer, 1};
			copy.imageExtent = mip_texels(recipe, mip);
			vkCmdCopyBufferToImage(commands, texels.buffer, reference->image,
					       VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &copy);
			copy.bufferOffset += made_mip(recipe, mip).size;
		}
	}
	barrier.srcAccessMask = barrier.dstAccessMask;
	barrier.dstAccessMask = VK_ACCESS_SHADER_READ_BIT;
	barrier.oldLayout = barrier.newLayout;
	barrier.newLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
			     0, NULL, 0, NULL, 1, &barrier);
	test_device_finish(device);
	test_buffer_free(device, texels);
}

void reference_init(struct reference *reference, struct test_device *device, uint64_t seed)
{
	const struct recipe *recipe = &reference->recipe;
	VkSamplerAddressMode mode =
		reference->repeats ? VK_SAMPLER_ADDRESS_MODE_REPEAT : VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
	VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
				   .imageType = recipe->depth ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
				   .format = dstor_format_by_name(recipe->format)->vulkan,
				   .extent = mip_texels(recipe, 0),
				   .mipLevels = made_mips(recipe),
				   .arrayLayers = made_layers(recipe),
				   .samples = VK_SAMPLE_COUNT_1_BIT,
				   .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
	VkImageViewCreateInfo view = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
		.viewType = recipe->depth ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D_ARRAY,
		.format = image.format,
		.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, image.mipLevels, 0, image.arrayLayers}};
	VkSamplerCreateInfo sampler = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
				       .magFilter = VK_FILTER_LINEAR,
				       .minFilter = VK_FILTER_LINEAR,
				       .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
				       .addressModeU = mode,
				       .addressModeV = mode,
				       .addressModeW = mode,
				       .maxLod = VK_LOD_CLAMP_NONE};
	VkMemoryRequirements needs;

	reference->file = made_file(recipe);
	test_fill(reference->file.bytes + HEADER_BYTES, reference->file.size - HEADER_BYTES, seed);
	for (size_t i = HEADER_BYTES; reference->compresses && i < reference->file.size; i++)
		reference->file.bytes[i] &= 0xc3;

	assert_vk(vkCreateImage(device->device, &image, NULL, &reference->image));
	vkGetImageMemoryRequirements(device->device, reference->image, &needs);
	reference->memory = test_device_allocate(device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	assert_vk(vkBindImageMemory(device->device, reference->image, reference->memory, 0));
	view.image = reference->image;
	assert_vk(vkCreateImageView(device->device, &view, NULL, &reference->view));
	assert_vk(vkCreateSampler(device->device, &sampler, NULL, &reference->sampler));
	upload(reference, device, view.subresourceRange);
}

void reference_deinit(struct reference *reference, struct test_device *device)
{
	vkDestroySampler(device->device, reference->sampler, NULL);
	vkDestroyImageView(device->device, reference->view, NULL);
	vkDestroyImage(device->device, reference->image, NULL);
	vkFreeMemory(device->device, reference->memory, NULL);
	*reference = (struct reference){0};
}

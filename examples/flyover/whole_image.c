#include "examples/flyover/whole_image.h"

#include "examples/flyover/fail.h"

static struct whole_image create(const struct gpu *gpu, const struct dstor_texture *texture,
				 VkSamplerAddressMode edges)
{
	struct whole_image whole = {.descriptor.imageLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
	VkImageCreateInfo image;
	VkMemoryRequirements needs;

	TRY_GPU(dstor_vulkan_describe_image(texture, 0, &image));
	TRY_VK(vkCreateImage(gpu->device, &image, NULL, &whole.image));
	vkGetImageMemoryRequirements(gpu->device, whole.image, &needs);
	whole.memory = gpu_allocate(gpu, &needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	TRY_VK(vkBindImageMemory(gpu->device, whole.image, whole.memory, 0));

	VkImageViewCreateInfo view = {
		VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = whole.image,
		.viewType = texture->dimensions == 3 ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D,
		.format = image.format,
		.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, texture->mips, 0, 1}};
	VkSamplerCreateInfo sampler = {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
				       .magFilter = VK_FILTER_LINEAR,
				       .minFilter = VK_FILTER_LINEAR,
				       .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
				       .addressModeU = edges,
				       .addressModeV = edges,
				       .addressModeW = edges,
				       .maxLod = VK_LOD_CLAMP_NONE};

	TRY_VK(vkCreateImageView(gpu->device, &view, NULL, &whole.descriptor.imageView));
	TRY_VK(vkCreateSampler(gpu->device, &sampler, NULL, &whole.descriptor.sampler));
	return whole;
}

struct whole_image whole_image_load(const struct gpu *gpu, struct dstor_archive *archive, const char *name,
				    VkSamplerAddressMode edges)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	struct dstor_texture texture = {.struct_size = sizeof(texture)};

	TRY(dstor_archive_find(archive, name, &asset));
	TRY(dstor_archive_texture(archive, asset.index, &texture));

	struct whole_image whole = create(gpu, &texture, edges);
	struct dstor_vulkan_load load = {sizeof(load), .archive = archive, .asset = asset.index,
					 .image = whole.image, .layout = whole.descriptor.imageLayout};
	struct dstor_vulkan_queue *queue;
	struct dstor_error error = {0};
	uint64_t number;

	TRY_GPU(dstor_vulkan_queue_create(gpu->context, NULL, &queue));
	TRY_GPU(dstor_vulkan_enqueue(queue, &load, &number));
	TRY_GPU(dstor_vulkan_wait(queue, gpu->queue, number, -1));
	TRY_GPU(dstor_vulkan_take_error(queue, &error));
	if (error.failures)
		errx(1, "%s", error.message);
	dstor_vulkan_queue_destroy(queue);
	return whole;
}

void whole_image_free(const struct gpu *gpu, struct whole_image *whole)
{
	vkDestroySampler(gpu->device, whole->descriptor.sampler, NULL);
	vkDestroyImageView(gpu->device, whole->descriptor.imageView, NULL);
	vkDestroyImage(gpu->device, whole->image, NULL);
	vkFreeMemory(gpu->device, whole->memory, NULL);
}

#include "vulkan/stream/image.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "vulkan/stream/streamer.h"

#include <stdlib.h>

struct retired {
	struct dstor_list link;
	uint64_t frame;
	struct stream_image image;
	VkDescriptorPool pool;
};

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
						    VK_REMAINING_ARRAY_LAYERS};

static VkImageType type_of(const struct stream_image_kind *kind)
{
	return kind->is_volume ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
}

static VkComponentSwizzle swizzle_of(char channel)
{
	switch (channel) {
	case 'r':
		return VK_COMPONENT_SWIZZLE_R;
	case 'g':
		return VK_COMPONENT_SWIZZLE_G;
	case 'b':
		return VK_COMPONENT_SWIZZLE_B;
	case 'a':
		return VK_COMPONENT_SWIZZLE_A;
	case '0':
		return VK_COMPONENT_SWIZZLE_ZERO;
	default:
		return VK_COMPONENT_SWIZZLE_ONE;
	}
}

int dstor_stream_image_check(const struct dstor_vulkan *context, const struct stream_image_kind *kind,
			     const char *name)
{
	VkFormatProperties format;
	VkImageFormatProperties most;

	vkGetPhysicalDeviceFormatProperties(context->physical, kind->format, &format);
	if (!(format.optimalTilingFeatures & VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT))
		return dstor_fail(ENOTSUP, "the device cannot filter %s", name);
	if (vkGetPhysicalDeviceImageFormatProperties(context->physical, kind->format, type_of(kind),
						     VK_IMAGE_TILING_OPTIMAL, STREAM_IMAGE_USAGE, kind->flags,
						     &most) != VK_SUCCESS)
		return dstor_fail(ENOTSUP, "the device has no %s%s of %s", kind->flags ? "sparse " : "",
				  kind->is_volume ? "volumes" : "images", name);
	if (kind->extent.width > most.maxExtent.width || kind->extent.height > most.maxExtent.height ||
	    kind->extent.depth > most.maxExtent.depth || kind->layers > most.maxArrayLayers)
		return dstor_fail(ENOTSUP,
				  "%ux%ux%u in %u layers passes the device's %ux%ux%u in %u layers for %s",
				  kind->extent.width, kind->extent.height, kind->extent.depth, kind->layers,
				  most.maxExtent.width, most.maxExtent.height, most.maxExtent.depth,
				  most.maxArrayLayers, name);
	return 0;
}

int dstor_stream_image_allocate(struct dstor_streamer *streamer, struct stream_image *image,
				VkMemoryRequirements needs)
{
	int r = dstor_vulkan_allocate(streamer->context, needs, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
				      &image->memory);

	if (r < 0)
		return r;
	image->memory_size = needs.size;
	streamer->device_bytes += needs.size;
	return 0;
}

static int give_memory(struct dstor_streamer *streamer, struct stream_image *image)
{
	VkDevice device = streamer->context->device;
	VkMemoryRequirements needs;
	int r;

	vkGetImageMemoryRequirements(device, image->image, &needs);
	r = dstor_stream_image_allocate(streamer, image, needs);
	if (r < 0)
		return r;
	return dstor_vulkan_check(vkBindImageMemory(device, image->image, image->memory, 0), "bind an image");
}

int dstor_stream_image_init(struct dstor_streamer *streamer, struct stream_image *image,
			    const struct stream_image_kind *kind)
{
	VkDevice device = streamer->context->device;
	VkImageCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		.flags = kind->flags,
		.imageType = type_of(kind),
		.format = kind->format,
		.extent = kind->extent,
		.mipLevels = kind->mips,
		.arrayLayers = kind->layers,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.usage = STREAM_IMAGE_USAGE,
	};
	VkImageViewCreateInfo view_info = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
		.viewType = kind->is_volume ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D_ARRAY,
		.format = kind->format,
		.components = {swizzle_of(kind->channels[0]), swizzle_of(kind->channels[1]),
			       swizzle_of(kind->channels[2]), swizzle_of(kind->channels[3])},
		.subresourceRange = whole_image,
	};
	VkImageView view;
	int r = dstor_vulkan_check(vkCreateImage(device, &info, NULL, &view_info.image), "create an image");

	if (r < 0)
		return r;
	image->image = view_info.image;
	r = kind->flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT ? 0 : give_memory(streamer, image);
	if (r == 0)
		r = dstor_vulkan_check(vkCreateImageView(device, &view_info, NULL, &view),
				       "create an image view");
	if (r == 0)
		image->view = view;
	return r;
}

void dstor_stream_image_deinit(struct dstor_streamer *streamer, struct stream_image *image)
{
	VkDevice device = streamer->context->device;

	vkDestroyImageView(device, image->view, NULL);
	vkDestroyImage(device, image->image, NULL);
	vkFreeMemory(device, image->memory, NULL);
	free(image->from[0].all);
	free(image->from[1].all);
	streamer->device_bytes -= image->memory_size;
	*image = (struct stream_image){0};
}

void dstor_stream_image_use(struct dstor_streamer *streamer, struct stream_image *image, VkImageLayout layout)
{
	struct stream_transitions *transitions = &streamer->transitions;

	if (!image->image || image->layout == layout)
		return;
	if (transitions->count == DSTOR_COUNT_OF(transitions->barriers))
		dstor_stream_barrier(streamer);
	transitions->barriers[transitions->count++] = (VkImageMemoryBarrier){
		.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
		.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
		.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
		.oldLayout = image->layout,
		.newLayout = layout,
		.srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.image = image->image,
		.subresourceRange = whole_image,
	};
	image->layout = layout;
}

void dstor_stream_barrier(struct dstor_streamer *streamer)
{
	struct stream_transitions *transitions = &streamer->transitions;
	VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
				   .dstAccessMask =
					   VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};

	vkCmdPipelineBarrier(stream_commands(streamer), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0, NULL, transitions->count,
			     transitions->barriers);
	transitions->count = 0;
}

int dstor_stream_image_add_copy(struct dstor_streamer *streamer, struct stream_image *image,
				const struct dstor_change *map, VkBufferImageCopy copy)
{
	struct stream_copies *copies = &image->from[stream_is_on_device(streamer, map)];

	if (DSTOR_RESERVE(copies->all, copies->room, copies->count + 1) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	if (!image->from[0].count && !image->from[1].count) {
		image->next_to_fill = streamer->first_to_fill;
		streamer->first_to_fill = image;
		dstor_stream_image_use(streamer, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
	}
	copies->all[copies->count++] = copy;
	return 0;
}

static void copy_from(struct dstor_streamer *streamer, bool is_on_device)
{
	bool is_first = true;

	for (struct stream_image *image = streamer->first_to_fill; image; image = image->next_to_fill) {
		struct stream_copies *copies = &image->from[is_on_device];

		if (!copies->count)
			continue;
		if (is_first)
			dstor_stream_barrier(streamer);
		is_first = false;
		vkCmdCopyBufferToImage(stream_commands(streamer),
				       dstor_vulkan_staging_source(&streamer->staging, is_on_device),
				       image->image, image->layout, copies->count, copies->all);
		free(copies->all);
		*copies = (struct stream_copies){0};
	}
}

void dstor_stream_fill_images(struct dstor_streamer *streamer)
{
	if (!streamer->first_to_fill)
		return;
	copy_from(streamer, false);
	copy_from(streamer, true);
	for (struct stream_image *image = DSTOR_TAKE(streamer->first_to_fill); image;
	     image = image->next_to_fill)
		dstor_stream_image_use(streamer, image, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
	dstor_stream_barrier(streamer);
}

int dstor_stream_retire(struct dstor_streamer *streamer, struct stream_image *image, VkDescriptorPool pool)
{
	struct retired *retired = malloc(sizeof(*retired));

	if (!retired)
		return dstor_fail(ENOMEM, "out of memory");
	*retired = (struct retired){.frame = streamer->batch->frame, .pool = pool};
	if (image) {
		retired->image = *image;
		*image = (struct stream_image){0};
	}
	dstor_list_append(&streamer->retired, &retired->link);
	return 0;
}

void dstor_stream_collect(struct dstor_streamer *streamer, uint64_t ended)
{
	DSTOR_LIST_FOR_EACH(struct retired, retired, &streamer->retired, link) {
		if (retired->frame > ended)
			break;
		vkDestroyDescriptorPool(streamer->context->device, retired->pool, NULL);
		dstor_stream_image_deinit(streamer, &retired->image);
		dstor_list_remove(&retired->link);
		free(retired);
	}
}

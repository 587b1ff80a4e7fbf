#include "bench/gpu/images.h"

#include "base/error.h"
#include "base/util.h"
#include "bench/gpu/corpus.h"
#include "vulkan/memory.h"

#include <string.h>

enum {
	ALIGNMENT = 4096,
	PLAIN_USAGE = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
		      VK_IMAGE_USAGE_SAMPLED_BIT,
};

static const struct dstor_texture_region rows = {.struct_size = sizeof(rows), .form = DSTOR_FORM_LINEAR};

static int list_copies(struct image *image)
{
	const struct dstor_texture *texture = &image->texture;
	struct dstor_footprint print = {.struct_size = sizeof(print)};
	int r = 0;

	image->copy_count = texture->layers * texture->mips;
	image->copies = calloc(image->copy_count, sizeof(*image->copies));
	if (!image->copies)
		return dstor_fail(ENOMEM, "out of memory");
	for (uint32_t i = 0; r == 0 && i < image->copy_count; i++) {
		uint32_t layer = i / texture->mips, mip = i % texture->mips;

		r = dstor_texture_footprint(texture, &rows, layer, mip, &print);
		image->copies[i] = (VkBufferImageCopy){
			.bufferOffset = image->offset + print.offset,
			.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, layer, 1},
			.imageExtent = {(uint32_t)dstor_max(texture->width >> mip, 1),
					(uint32_t)dstor_max(texture->height >> mip, 1), print.slices}};
	}
	return r;
}

/* @needs grows by what the image takes. A texture of a kind that the device lacks is passed over. */
static int add_image(struct images *images, const struct dstor_asset *asset, VkMemoryRequirements *needs)
{
	struct image *image = &images->items[images->count];
	const struct dstor_texture *texture = &image->texture;

	*image = (struct image){.asset = asset->index, .offset = images->span};

	int r = dstor_archive_texture(images->archive, image->asset, &image->texture);
	VkImageCreateInfo info = {0};
	VkImageFormatProperties limits;
	VkMemoryRequirements own;

	if (r == 0)
		r = dstor_vulkan_describe_image(texture, images->flags, &info);
	/* Without what filling by a shader adds, for which a format need not be fit by itself. */
	if (r == -ENOTSUP || (r == 0 && vkGetPhysicalDeviceImageFormatProperties(
						images->gpu->physical, info.format, info.imageType,
						info.tiling, PLAIN_USAGE, 0, &limits) != VK_SUCCESS))
		return 0;
	info.usage |= PLAIN_USAGE;
	if (r == 0)
		r = dstor_texture_size(texture, &rows, &image->size);
	if (r == 0)
		r = dstor_vulkan_check(vkCreateImage(images->gpu->device, &info, NULL, &image->image),
				       "create an image");
	if (r < 0)
		return r;
	images->count++;
	images->stored_size += asset->stored_size;
	images->size += image->size;
	images->span = dstor_align_up(images->span + image->size, ALIGNMENT);
	vkGetImageMemoryRequirements(images->gpu->device, image->image, &own);
	image->memory_offset = dstor_align_up(needs->size, own.alignment);
	needs->size = image->memory_offset + own.size;
	needs->memoryTypeBits &= own.memoryTypeBits;
	return list_copies(image);
}

/* Each texture once. Only the first pass stops at @least_size, so that a small set is repeated whole. */
static int add_images(struct images *images, uint64_t least_size, VkMemoryRequirements *needs)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	uint32_t assets = dstor_archive_asset_count(images->archive);
	uint64_t limit = images->count ? UINT64_MAX : least_size;
	int r = 0;

	for (uint32_t i = 0; r == 0 && i < assets && images->count < IMAGES_MAX && images->size < limit;
	     i++) {
		r = dstor_archive_asset(images->archive, i, &asset);
		if (r == 0 && asset.kind == DSTOR_ASSET_TEXTURE)
			r = add_image(images, &asset, needs);
	}
	return r;
}

static int make_images(struct images *images, uint64_t least_size)
{
	VkMemoryRequirements needs = {.memoryTypeBits = UINT32_MAX};
	VkDevice device = images->gpu->device;
	int r = 0;

	do
		r = add_images(images, least_size, &needs);
	while (r == 0 && images->count && images->count < IMAGES_MAX && images->size < least_size);
	if (r < 0 || !images->count)
		return r;
	r = dstor_vulkan_allocate(&images->gpu->context, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0,
				  &images->memory);
	if (r < 0)
		return r;

	VkResult result = VK_SUCCESS;

	for (uint32_t i = 0; result == VK_SUCCESS && i < images->count; i++)
		result = vkBindImageMemory(device, images->items[i].image, images->memory,
					   images->items[i].memory_offset);
	return dstor_vulkan_check(result, "bind the images");
}

/* With libdstor alone, so that these are also the bytes to expect. */
static int load_for_peer(struct images *images, struct dstor *ds)
{
	struct dstor_load load = {.struct_size = sizeof(load)};
	struct dstor_queue *queue = NULL;
	int r = dstor_gpu_buffer_init(&images->loaded, images->gpu, images->span, DSTOR_GPU_HOST);

	if (r == 0)
		r = dstor_buffer_create(ds, images->span, &load.dest_buffer);
	if (r == 0)
		r = dstor_queue_create(ds, NULL, &queue);
	for (uint32_t i = 0; r >= 0 && i < images->count; i++) {
		load.asset = images->items[i].asset;
		load.dest_offset = images->items[i].offset;
		r = dstor_archive_load_texture(images->archive, queue, &load, &rows);
	}
	if (r >= 0)
		r = queue_drain(ds, queue);
	if (r == 0)
		memcpy(images->loaded.bytes, dstor_buffer_data(load.dest_buffer), images->span);
	dstor_queue_destroy(queue);
	dstor_buffer_destroy(load.dest_buffer);
	return r;
}

int images_new(struct session *session, bool for_storage, struct images **out)
{
	DSTOR_CLEANUP(images_freep) struct images *images = calloc(1, sizeof(*images));

	if (!images)
		return dstor_fail(ENOMEM, "out of memory");
	images->gpu = session->gpu;
	if (for_storage && session->gpu->support.capabilities & DSTOR_VULKAN_CAP_STORE_IMAGES)
		images->flags = DSTOR_VULKAN_LOAD_STORAGE_IMAGE;
	images->archive = session->archive;

	int r = make_images(images, session->size);

	if (r == 0 && images->count)
		r = load_for_peer(images, session->ds);
	if (r == 0 && images->count)
		r = dstor_gpu_buffer_init(&images->readback, images->gpu, images->span, DSTOR_GPU_HOST);
	if (r == 0)
		*out = DSTOR_TAKE(images);
	return r;
}

void images_free(struct images *images)
{
	for (struct image *image = images->items; image < images->items + images->count; image++) {
		vkDestroyImage(images->gpu->device, image->image, NULL);
		free(image->copies);
	}
	vkFreeMemory(images->gpu->device, images->memory, NULL);
	dstor_gpu_buffer_deinit(&images->loaded);
	dstor_gpu_buffer_deinit(&images->readback);
	free(images);
}

int images_open_queue(const struct images *images, const struct session *session,
		      struct dstor_vulkan **context, struct dstor_vulkan_queue **queue)
{
	struct dstor_vulkan_options options = {.struct_size = sizeof(options),
					       .queue_family = session->gpu->family,
					       .physical_device = session->gpu->physical,
					       .device = session->gpu->device,
					       .device_info = &session->gpu->enabled,
					       .path = session->upload_path};
	/* Each part of a texture may begin on a new page. */
	struct dstor_vulkan_queue_options room = {
		.struct_size = sizeof(room), .staging_bytes = images->span + images->span / 16 + DSTOR_MIB};
	int r = dstor_vulkan_create(session->ds, &options, context);

	return r < 0 ? r : dstor_vulkan_queue_create(*context, &room, queue);
}

struct dstor_vulkan_stats images_stats(struct dstor_vulkan *context)
{
	struct dstor_vulkan_stats stats = {.struct_size = sizeof(stats)};

	dstor_vulkan_get_stats(context, &stats);
	return stats;
}

int images_check_loads(struct dstor_vulkan *context, struct dstor_vulkan_queue *queue)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	int r = dstor_vulkan_take_error(queue, &error);

	if (r < 0 || error.failures)
		return r < 0 ? r : dstor_fail(-error.code, "%s", error.message);
	if (!images_stats(context).gpu_refusals)
		return 0;
	dstor_vulkan_take_decode_error(context, &error);
	return dstor_fail(EIO, "the GPU refused good streams, and the CPU decoded them%s%s",
			  error.failures ? ": " : "", error.message);
}

int images_enqueue(const struct images *images, struct dstor_vulkan_queue *queue,
		   struct dstor_vulkan_load model, uint64_t *last)
{
	int r = 0;

	model.struct_size = sizeof(model);
	model.archive = images->archive;
	model.layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
	for (uint32_t i = 0; r == 0 && i < images->count; i++) {
		model.asset = images->items[i].asset;
		model.image = images->items[i].image;
		r = dstor_vulkan_enqueue(queue, &model, last);
	}
	return r;
}

static void change_layouts(struct images *images, VkImageLayout from, VkImageLayout to)
{
	for (uint32_t i = 0; i < images->count; i++)
		images->barriers[i] = (VkImageMemoryBarrier){
			.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
			.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
			.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
			.oldLayout = from,
			.newLayout = to,
			.srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
			.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
			.image = images->items[i].image,
			.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
					     VK_REMAINING_ARRAY_LAYERS}};
	vkCmdPipelineBarrier(images->gpu->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, images->count,
			     images->barriers);
}

static int fill(struct images *images, const struct dstor_gpu_buffer *from, double *seconds)
{
	int r = dstor_gpu_begin(images->gpu);

	if (r < 0)
		return r;
	change_layouts(images, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
	for (const struct image *image = images->items; image < images->items + images->count; image++)
		vkCmdCopyBufferToImage(images->gpu->commands, from->buffer, image->image,
				       VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, image->copy_count,
				       image->copies);
	change_layouts(images, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
		       VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
	return dstor_gpu_finish(images->gpu, seconds);
}

int images_copy_plainly(struct images *images, double *seconds)
{
	return fill(images, &images->loaded, seconds);
}

int images_wipe(struct images *images)
{
	memset(images->readback.bytes, 0xa5, images->span);
	return fill(images, &images->readback, NULL);
}

int images_check(struct images *images, const char *side)
{
	const struct image *end = images->items + images->count;
	int r = dstor_gpu_begin(images->gpu);

	if (r < 0)
		return r;
	change_layouts(images, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
		       VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
	for (const struct image *image = images->items; image < end; image++)
		vkCmdCopyImageToBuffer(images->gpu->commands, image->image,
				       VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, images->readback.buffer,
				       image->copy_count, image->copies);
	r = dstor_gpu_finish(images->gpu, NULL);
	for (const struct image *image = images->items; r == 0 && image < end; image++)
		if (memcmp((uint8_t *)images->readback.bytes + image->offset,
			   (uint8_t *)images->loaded.bytes + image->offset, image->size) != 0)
			r = dstor_fail(EBADMSG, "%s gave wrong bytes in image %td", side,
				       image - images->items);
	return r;
}

/*
 * Each texture is a sparse image, whose tiles are bound to the pool's slots.
 *
 * The residency's tail is whichever begins first, the file's or the device's. Its slots hold the tiles of the
 * mips that the device does not pack, and then the device's tail.
 */
#include "base/cleanup.h"
#include "base/error.h"
#include "vulkan/stream/shape.h"
#include "vulkan/stream/streamer.h"

enum {
	CHUNK_SLOTS = 16384, /* 1 GiB, which every device can allocate in one piece */
	SPARSE_FLAGS = VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT,
	ASPECTS_MAX = 4,
};

struct pool {
	uint32_t memory_type_bit;
	uint32_t chunk_count;
	struct stream_image chunks[]; /* memory alone */
};

struct sparse_texture {
	/* It has memory if its layers share one tail on the device, which cannot be bound layer by layer. */
	struct stream_image image;
	VkSparseImageMemoryRequirements tail;
	uint32_t first_packed_mip;
	uint32_t unpacked_tail_tiles; /* in each layer */
	bool shared_tail_is_bound;
};

struct page {
	VkDeviceMemory memory;
	VkDeviceSize offset;
};

static uint32_t best_memory_type_bit(const struct dstor_vulkan *context, uint32_t allowed)
{
	for (uint32_t i = 0; i < context->memory.memoryTypeCount; i++)
		if (allowed >> i & 1 &&
		    context->memory.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
			return 1U << i;
	return allowed & -allowed;
}

static int make_pool(struct dstor_streamer *streamer)
{
	struct stream_image_kind kind = {
		VK_FORMAT_R8G8B8A8_UNORM, "rgba", false, SPARSE_FLAGS, {256, 256, 1}, 1, 1};
	uint32_t chunks = stream_divide_up(streamer->slots, CHUNK_SLOTS);
	struct pool *pool = streamer->backing = calloc(1, sizeof(*pool) + chunks * sizeof(pool->chunks[0]));
	struct stream_image probe = {0};
	VkMemoryRequirements needs = {0};
	int r;

	if (!pool)
		return dstor_fail(ENOMEM, "out of memory");
	pool->chunk_count = chunks;
	r = dstor_stream_image_init(streamer, &probe, &kind);
	if (r == 0)
		vkGetImageMemoryRequirements(streamer->context->device, probe.image, &needs);
	dstor_stream_image_deinit(streamer, &probe);

	needs.memoryTypeBits = pool->memory_type_bit =
		best_memory_type_bit(streamer->context, needs.memoryTypeBits);
	for (uint32_t i = 0; r == 0 && i < chunks; i++) {
		needs.size = dstor_min(streamer->slots - i * CHUNK_SLOTS, CHUNK_SLOTS) * STREAM_TILE_BYTES;
		r = dstor_stream_image_allocate(streamer, &pool->chunks[i], needs);
	}
	return r;
}

int dstor_stream_sparse_check(const struct dstor_vulkan *context, uint32_t textures)
{
	uint32_t both = DSTOR_VULKAN_CAP_SPARSE_2D | DSTOR_VULKAN_CAP_SPARSE_3D, most;
	VkPhysicalDeviceProperties properties;
	const VkPhysicalDeviceLimits *limits = &properties.limits;

	if ((context->capabilities & both) != both)
		return dstor_fail(ENOTSUP, "sparse residency is not enabled for both 2D and 3D images");
	if (!context->indexes_images)
		return dstor_fail(ENOTSUP, "sparse streaming needs the descriptor indexing features that "
					   "dstor_vulkan_query() lists");
	vkGetPhysicalDeviceProperties(context->physical, &properties);
	most = (uint32_t)dstor_min(limits->maxPerStageDescriptorSampledImages,
				   limits->maxPerStageDescriptorSamplers);
	if (2 * textures > most)
		return dstor_fail(ENOTSUP, "max_textures passes the %u that the device's descriptors allow",
				  most / 2);
	return 0;
}

static int sparse_init(struct dstor_streamer *streamer)
{
	uint32_t textures = (uint32_t)streamer->ids.units;
	int r = dstor_stream_sparse_check(streamer->context, textures);

	if (r == 0)
		r = make_pool(streamer);
	if (r == 0)
		r = dstor_stream_make_layout(streamer, textures, textures,
					     VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT |
						     VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT);
	return r < 0 ? r : dstor_stream_make_set(streamer, 2 * textures);
}

static void sparse_deinit(struct dstor_streamer *streamer)
{
	struct pool *pool = streamer->backing;

	for (uint32_t i = 0; pool && i < pool->chunk_count; i++)
		dstor_stream_image_deinit(streamer, &pool->chunks[i]);
	free(pool);
}

static int check_tiling(const struct dstor_vulkan *context, const struct dstor_texture *shape)
{
	VkSparseImageFormatProperties aspects[ASPECTS_MAX];
	uint32_t count = ASPECTS_MAX;

	vkGetPhysicalDeviceSparseImageFormatProperties(
		context->physical, shape->vulkan_format,
		stream_is_volume(shape) ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D, VK_SAMPLE_COUNT_1_BIT,
		STREAM_IMAGE_USAGE, VK_IMAGE_TILING_OPTIMAL, &count, aspects);
	if (count != 1 || aspects->aspectMask != VK_IMAGE_ASPECT_COLOR_BIT ||
	    aspects->imageGranularity.width != shape->tile_width ||
	    aspects->imageGranularity.height != shape->tile_height ||
	    aspects->imageGranularity.depth != shape->tile_depth)
		return dstor_fail(ENOTSUP, "the device has no standard tiles of %s in %uD",
				  shape->format_name, shape->dimensions);
	return 0;
}

static int plan_tail(struct dstor_streamer *streamer, struct stream_texture *texture,
		     struct dstor_streamed_options *options)
{
	const struct dstor_texture *shape = &texture->shape;
	const struct pool *pool = streamer->backing;
	struct sparse_texture *sparse = texture->backing;
	VkSparseImageMemoryRequirements aspects[ASPECTS_MAX];
	VkMemoryRequirements needs;
	uint32_t count = ASPECTS_MAX, tail_mip;

	vkGetImageMemoryRequirements(streamer->context->device, sparse->image.image, &needs);
	vkGetImageSparseMemoryRequirements(streamer->context->device, sparse->image.image, &count, aspects);
	if (count != 1 || needs.alignment != STREAM_TILE_BYTES ||
	    !(needs.memoryTypeBits & pool->memory_type_bit))
		return dstor_fail(ENOTSUP,
				  "a sparse image of %s needs metadata, or other memory than the pool's",
				  shape->format_name);

	sparse->tail = aspects[0];
	sparse->first_packed_mip = (uint32_t)dstor_min(sparse->tail.imageMipTailFirstLod, shape->mips);
	if (sparse->first_packed_mip == shape->mips)
		sparse->tail.imageMipTailSize = 0;
	tail_mip = (uint32_t)dstor_min(stream_file_tail_mip(shape), sparse->first_packed_mip);
	for (uint32_t mip = tail_mip; mip < sparse->first_packed_mip; mip++)
		sparse->unpacked_tail_tiles += (uint32_t)stream_count(stream_mip_tiles(shape, mip));
	options->tail_mips = shape->mips - tail_mip;

	if (shape->layers == 1 || !sparse->tail.imageMipTailSize ||
	    !(sparse->tail.formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT)) {
		options->tail_slots = sparse->unpacked_tail_tiles +
				      (uint32_t)(sparse->tail.imageMipTailSize / STREAM_TILE_BYTES);
		return 0;
	}
	options->flags |= DSTOR_STREAMED_OWN_TAIL;
	needs.size = sparse->tail.imageMipTailSize +
		     (uint64_t)shape->layers * sparse->unpacked_tail_tiles * STREAM_TILE_BYTES;
	return dstor_stream_image_allocate(streamer, &sparse->image, needs);
}

static int sparse_add(struct dstor_streamer *streamer, struct stream_texture *texture,
		      struct dstor_streamed_options *options)
{
	const struct dstor_texture *shape = &texture->shape;
	struct stream_image_kind kind = dstor_stream_kind_of(shape);
	struct sparse_texture *sparse = texture->backing = calloc(1, sizeof(*sparse));
	int r;

	if (!sparse)
		return dstor_fail(ENOMEM, "out of memory");
	kind.flags = SPARSE_FLAGS;
	texture->binding_index = texture->id;
	r = dstor_stream_image_check(streamer->context, &kind, shape->format_name);
	if (r == 0)
		r = check_tiling(streamer->context, shape);
	if (r == 0)
		r = dstor_stream_image_init(streamer, &sparse->image, &kind);
	return r < 0 ? r : plan_tail(streamer, texture, options);
}

static void sparse_release(struct dstor_streamer *streamer, struct stream_texture *texture)
{
	struct sparse_texture *sparse = texture->backing;

	if (sparse)
		dstor_stream_image_deinit(streamer, &sparse->image);
	free(sparse);
}

/* Page @index of a tile or tail. For an unmap, no memory. */
static struct page page_of(const struct dstor_streamer *streamer, const struct sparse_texture *sparse,
			   const struct dstor_change *change, uint32_t index)
{
	const struct pool *pool = streamer->backing;
	uint32_t slot = change->slot + index;

	if (change->kind == DSTOR_CHANGE_UNMAP)
		return (struct page){0};
	if (sparse->image.memory && change->mip == stream_texture_of(streamer, change)->info.tail_mip)
		return (struct page){sparse->image.memory,
				     sparse->tail.imageMipTailSize +
					     ((uint64_t)change->layer * sparse->unpacked_tail_tiles + index) *
						     STREAM_TILE_BYTES};
	return (struct page){pool->chunks[slot / CHUNK_SLOTS].memory,
			     (uint64_t)(slot % CHUNK_SLOTS) * STREAM_TILE_BYTES};
}

static int bind_tile(struct dstor_streamer *streamer, const struct stream_texture *texture, uint32_t layer,
		     uint32_t mip, VkOffset3D tile, struct page page)
{
	const struct sparse_texture *sparse = texture->backing;
	VkSparseImageMemoryBind bind = {
		.subresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, layer},
		.offset = stream_tile_origin(&texture->shape, tile),
		.extent = stream_tile_used(&texture->shape, mip, tile),
		.memory = page.memory,
		.memoryOffset = page.offset,
	};

	return dstor_vulkan_bind_tile(streamer->batch, sparse->image.image, &bind);
}

static int bind_packed_mips(struct dstor_streamer *streamer, struct sparse_texture *sparse,
			    const struct dstor_change *change)
{
	const VkSparseImageMemoryRequirements *tail = &sparse->tail;
	uint64_t start = tail->imageMipTailOffset + change->layer * tail->imageMipTailStride;
	int r = 0;

	if (sparse->image.memory) {
		if (sparse->shared_tail_is_bound)
			return 0;
		sparse->shared_tail_is_bound = true;
		return dstor_vulkan_bind_opaque(streamer->batch, sparse->image.image,
						&(VkSparseMemoryBind){tail->imageMipTailOffset,
								      tail->imageMipTailSize,
								      sparse->image.memory, 0, 0});
	}
	for (uint32_t i = 0; r == 0 && i < tail->imageMipTailSize / STREAM_TILE_BYTES; i++) {
		struct page page = page_of(streamer, sparse, change, sparse->unpacked_tail_tiles + i);

		r = dstor_vulkan_bind_opaque(streamer->batch, sparse->image.image,
					     &(VkSparseMemoryBind){start + (uint64_t)i * STREAM_TILE_BYTES,
								   STREAM_TILE_BYTES, page.memory,
								   page.offset, 0});
	}
	return r;
}

static int bind(struct dstor_streamer *streamer, const struct dstor_change *change)
{
	const struct stream_texture *texture = stream_texture_of(streamer, change);
	struct sparse_texture *sparse = texture->backing;
	uint32_t index = 0;

	if (change->mip < texture->info.tail_mip)
		return bind_tile(streamer, texture, change->layer, change->mip, stream_tile_of(change),
				 page_of(streamer, sparse, change, 0));

	for (uint32_t mip = change->mip; mip < sparse->first_packed_mip; mip++) {
		VkExtent3D tiles = stream_mip_tiles(&texture->shape, mip);

		for (uint32_t i = 0; i < stream_count(tiles); i++) {
			int r = bind_tile(streamer, texture, change->layer, mip, stream_place_in(tiles, i),
					  page_of(streamer, sparse, change, index++));

			if (r < 0)
				return r;
		}
	}
	return bind_packed_mips(streamer, sparse, change);
}

static int sparse_place(struct dstor_streamer *streamer, const struct dstor_change *changes, size_t count)
{
	int r = 0;

	DSTOR_LIST_FOR_EACH(struct stream_texture, texture, &streamer->news, link) {
		struct sparse_texture *sparse = texture->backing;

		if (texture->is_removed)
			continue;
		dstor_stream_image_use(streamer, &sparse->image, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
		dstor_stream_describe(streamer, stream_is_volume(&texture->shape), texture->binding_index,
				      sparse->image.view,
				      texture->repeats ? streamer->repeating : streamer->clamping);
	}
	for (const struct dstor_change *change = changes; r == 0 && change < changes + count; change++) {
		struct sparse_texture *sparse = stream_texture_of(streamer, change)->backing;

		if (change->kind == DSTOR_CHANGE_REMOVED) /* This batch may still unbind its tiles. */
			r = dstor_stream_retire(streamer, &sparse->image, VK_NULL_HANDLE);
		else if (change->kind != DSTOR_CHANGE_MIN_MIPS)
			r = bind(streamer, change);
	}
	return r;
}

static int sparse_fill(struct dstor_streamer *streamer, struct stream_texture *texture,
		       const struct dstor_change *map)
{
	const struct dstor_texture *shape = &texture->shape;
	struct sparse_texture *sparse = texture->backing;
	bool is_tail = map->mip == texture->info.tail_mip;
	VkOffset3D tile = is_tail ? (VkOffset3D){0} : stream_tile_of(map);
	int r = 0;

	for (uint32_t mip = map->mip; r == 0 && mip < (is_tail ? shape->mips : map->mip + 1); mip++) {
		VkBufferImageCopy copy = dstor_stream_source_of(texture, map, mip, tile);

		copy.imageSubresource =
			(VkImageSubresourceLayers){VK_IMAGE_ASPECT_COLOR_BIT, mip, map->layer, 1};
		copy.imageOffset = stream_tile_origin(shape, tile);
		copy.imageExtent =
			is_tail ? stream_mip_texels(shape, mip) : stream_tile_used(shape, mip, tile);
		r = dstor_stream_image_add_copy(streamer, &sparse->image, map, copy);
	}
	return r;
}

const struct stream_backend dstor_stream_sparse = {
	.kind = DSTOR_STREAMER_SPARSE,
	.init = sparse_init,
	.deinit = sparse_deinit,
	.add = sparse_add,
	.release = sparse_release,
	.place = sparse_place,
	.fill = sparse_fill,
};

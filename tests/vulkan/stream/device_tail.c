#include "tests/vulkan/stream/device_tail.h"

#include "base/util.h"
#include "tests/vulkan/stream/scene.h"
#include "vulkan/stream/shape.h"

enum {
	PAGES_MAX = 256,
	TAIL_OFFSET = 1 << 30,
	TAIL_STRIDE = 1 << 24,
};

static struct {
	enum device_tail kind;
	VkImageCreateInfo latest;
	unsigned count;
	struct image {
		VkImage image;
		uint32_t first_mip, page_count;
		struct page {
			VkDeviceSize offset;	      /* that we claim */
			VkSparseImageMemoryBind tile; /* or, if that has no extent, */
			VkDeviceSize real_offset;     /* a page of the real tail */
			bool is_bound;
		} pages[PAGES_MAX];
	} images[REFERENCES];
} tails;

__typeof__(vkCreateImage) __real_vkCreateImage, __wrap_vkCreateImage;
__typeof__(vkGetImageSparseMemoryRequirements) __real_vkGetImageSparseMemoryRequirements,
	__wrap_vkGetImageSparseMemoryRequirements;
__typeof__(vkQueueBindSparse) __real_vkQueueBindSparse, __wrap_vkQueueBindSparse;

void device_tail_pretend(enum device_tail kind)
{
	tails.kind = kind;
	tails.count = 0;
}

unsigned device_tail_unbound_pages(void)
{
	unsigned unbound = 0;

	cr_assert_gt(tails.count, 0);
	for (const struct image *image = tails.images; image < tails.images + tails.count; image++)
		for (uint32_t i = 0; i < image->page_count; i++)
			unbound += !image->pages[i].is_bound;
	return unbound;
}

VkResult __wrap_vkCreateImage(VkDevice device, const VkImageCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkImage *out)
{
	tails.latest = *info;
	return __real_vkCreateImage(device, info, allocator, out);
}

static VkExtent3D mip_texels(uint32_t mip)
{
	VkExtent3D size = tails.latest.extent;

	return (VkExtent3D){(uint32_t)dstor_max(size.width >> mip, 1),
			    (uint32_t)dstor_max(size.height >> mip, 1),
			    (uint32_t)dstor_max(size.depth >> mip, 1)};
}

static bool is_in_pairs(VkExtent3D size, VkExtent3D tile)
{
	return size.width % (2 * tile.width) == 0 && size.height % (2 * tile.height) == 0 &&
	       size.depth % tile.depth == 0;
}

static void add_page(struct image *image, struct page page)
{
	cr_assert_lt(image->page_count, PAGES_MAX);
	image->pages[image->page_count++] = page;
}

static void add_tiles(struct image *image, uint32_t layer, uint32_t mip, VkExtent3D tile)
{
	VkExtent3D size = mip_texels(mip);
	struct dstor_texture shape = {.width = size.width,
				      .height = size.height,
				      .depth = size.depth,
				      .tile_width = tile.width,
				      .tile_height = tile.height,
				      .tile_depth = tile.depth};
	VkExtent3D tiles = stream_mip_tiles(&shape, 0);

	for (uint32_t i = 0; i < stream_count(tiles); i++) {
		VkOffset3D place = stream_place_in(tiles, i);

		add_page(image, (struct page){.tile = {.subresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, layer},
						       .offset = stream_tile_origin(&shape, place),
						       .extent = stream_tile_used(&shape, 0, place)}});
	}
}

/* The streamer asks just after it has made the image. */
void __wrap_vkGetImageSparseMemoryRequirements(VkDevice device, VkImage handle, uint32_t *count,
					       VkSparseImageMemoryRequirements *needs)
{
	__real_vkGetImageSparseMemoryRequirements(device, handle, count, needs);
	if (tails.kind == DEVICE_TAIL_REAL)
		return;
	cr_assert_lt(tails.count, REFERENCES);

	struct image *image = &tails.images[tails.count++];
	VkExtent3D tile = needs->formatProperties.imageGranularity;
	uint32_t layers = tails.latest.arrayLayers, mips = tails.latest.mipLevels;
	bool is_really_shared = needs->formatProperties.flags & VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT;
	bool has_tail = needs->imageMipTailFirstLod < mips;
	bool is_shared = tails.kind == DEVICE_TAIL_SHARED || (has_tail && is_really_shared);

	*image = (struct image){.image = handle};
	while (image->first_mip < needs->imageMipTailFirstLod &&
	       is_in_pairs(mip_texels(image->first_mip), tile))
		image->first_mip++;
	for (uint32_t layer = 0; layer < layers; layer++) {
		for (uint32_t mip = image->first_mip; mip < dstor_min(needs->imageMipTailFirstLod, mips);
		     mip++)
			add_tiles(image, layer, mip, tile);
		for (VkDeviceSize at = 0;
		     has_tail && !(is_really_shared && layer) && at < needs->imageMipTailSize; at += TILE)
			add_page(image, (struct page){.real_offset = needs->imageMipTailOffset +
								     layer * needs->imageMipTailStride + at});
	}

	uint32_t tail_pages =
		(uint32_t)dstor_max(image->page_count / (is_shared ? 1 : dstor_max(layers, 1)), 1);

	for (uint32_t i = 0; i < image->page_count; i++)
		image->pages[i].offset = TAIL_OFFSET + (uint64_t)(i / tail_pages) * TAIL_STRIDE +
					 (uint64_t)(i % tail_pages) * TILE;
	needs->formatProperties.flags = is_shared ? VK_SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT : 0;
	needs->imageMipTailFirstLod = image->first_mip;
	needs->imageMipTailSize = (uint64_t)tail_pages * TILE;
	needs->imageMipTailOffset = TAIL_OFFSET;
	needs->imageMipTailStride = is_shared ? 0 : TAIL_STRIDE;
}

static struct image *image_of(VkImage handle)
{
	struct image *image = tails.images;

	while (image->image != handle)
		cr_assert_lt(++image, tails.images + tails.count);
	return image;
}

static struct page *page_at(struct image *image, VkDeviceSize offset)
{
	struct page *page = image->pages;

	while (page->offset != offset)
		cr_assert_lt(++page, image->pages + image->page_count, "a bind outside the tail");
	return page;
}

VkResult __wrap_vkQueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *info, VkFence fence)
{
	static VkSparseImageMemoryBindInfo tiles[REFERENCES * (PAGES_MAX + 1)];
	static VkSparseImageOpaqueMemoryBindInfo opaques[REFERENCES * PAGES_MAX];
	static VkSparseMemoryBind ranges[REFERENCES * PAGES_MAX];
	VkBindSparseInfo real = *info;

	if (tails.kind == DEVICE_TAIL_REAL)
		return __real_vkQueueBindSparse(queue, count, info, fence);
	for (uint32_t i = 0; i < info->imageBindCount; i++) {
		tiles[i] = info->pImageBinds[i];
		for (uint32_t n = 0; n < tiles[i].bindCount; n++)
			cr_assert_lt(tiles[i].pBinds[n].subresource.mipLevel,
				     image_of(tiles[i].image)->first_mip, "a tile within the tail");
	}
	real.imageOpaqueBindCount = 0;
	for (uint32_t i = 0; i < info->imageOpaqueBindCount; i++) {
		VkImage handle = info->pImageOpaqueBinds[i].image;
		const VkSparseMemoryBind *bind = info->pImageOpaqueBinds[i].pBinds;

		cr_assert_eq(info->pImageOpaqueBinds[i].bindCount, 1);
		for (VkDeviceSize at = 0; at < bind->size; at += TILE) {
			struct page *page = page_at(image_of(handle), bind->resourceOffset + at);
			VkDeviceSize offset = bind->memory ? bind->memoryOffset + at : 0;
			uint32_t next = real.imageOpaqueBindCount;

			page->is_bound = bind->memory;
			if (page->tile.extent.width) {
				page->tile.memory = bind->memory;
				page->tile.memoryOffset = offset;
				tiles[real.imageBindCount++] =
					(VkSparseImageMemoryBindInfo){handle, 1, &page->tile};
			} else {
				ranges[next] = (VkSparseMemoryBind){page->real_offset, TILE, bind->memory,
								    offset, 0};
				opaques[real.imageOpaqueBindCount++] =
					(VkSparseImageOpaqueMemoryBindInfo){handle, 1, &ranges[next]};
			}
		}
	}
	real.pImageBinds = tiles;
	real.pImageOpaqueBinds = opaques;
	return __real_vkQueueBindSparse(queue, count, &real, fence);
}

#include "vulkan/binds.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "vulkan/result.h"

int dstor_vulkan_binds_add(struct dstor_vulkan_binds *binds, struct dstor_vulkan_bind bind)
{
	if (DSTOR_RESERVE(binds->items, binds->room, binds->count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for %zu sparse binds", binds->count + 1);
	bind.order = binds->count;
	binds->items[binds->count++] = bind;
	return 0;
}

struct place {
	uint64_t keys[5];
};

static struct place place_of(const struct dstor_vulkan_bind *bind)
{
	const VkSparseImageMemoryBind *tile = &bind->tile;

	if (bind->is_opaque)
		return (struct place){{(uint64_t)bind->image, 1, bind->opaque.resourceOffset}};
	return (struct place){{(uint64_t)bind->image, 0,
			       (uint64_t)tile->subresource.arrayLayer << 32 | tile->subresource.mipLevel,
			       (uint64_t)tile->offset.z << 32 | (uint32_t)tile->offset.y,
			       (uint32_t)tile->offset.x}};
}

static int compare_places(const struct dstor_vulkan_bind *a, const struct dstor_vulkan_bind *b)
{
	struct place first = place_of(a), second = place_of(b);

	for (size_t i = 0; i < DSTOR_COUNT_OF(first.keys); i++)
		if (first.keys[i] != second.keys[i])
			return first.keys[i] < second.keys[i] ? -1 : 1;
	return 0;
}

static int compare_binds(const void *a, const void *b)
{
	const struct dstor_vulkan_bind *first = a, *second = b;
	int order = compare_places(first, second);

	return order ? order : (first->order > second->order) - (first->order < second->order);
}

int dstor_vulkan_binds_submit(struct dstor_vulkan_binds *binds, VkQueue vk_queue, VkBindSparseInfo info)
{
	size_t count = binds->count, tile_count = 0;
	DSTOR_CLEANUP(dstor_freep) VkSparseImageMemoryBind *tiles = calloc(count, sizeof(*tiles));
	DSTOR_CLEANUP(dstor_freep) VkSparseImageMemoryBindInfo *images = calloc(count, sizeof(*images));
	DSTOR_CLEANUP(dstor_freep)
	VkSparseImageOpaqueMemoryBindInfo *opaques = calloc(count, sizeof(*opaques));

	binds->count = 0;
	if (!tiles || !images || !opaques)
		return dstor_fail(ENOMEM, "no memory for %zu sparse binds", count);

	qsort(binds->items, count, sizeof(*binds->items), compare_binds);
	for (const struct dstor_vulkan_bind *bind = binds->items; bind < binds->items + count; bind++) {
		/* Vulkan forbids binding a range twice in one batch. */
		if (bind + 1 < binds->items + count && compare_places(bind, bind + 1) == 0)
			continue;
		if (bind->is_opaque) {
			opaques[info.imageOpaqueBindCount++] =
				(VkSparseImageOpaqueMemoryBindInfo){bind->image, 1, &bind->opaque};
			continue;
		}
		if (!info.imageBindCount || images[info.imageBindCount - 1].image != bind->image)
			images[info.imageBindCount++] =
				(VkSparseImageMemoryBindInfo){bind->image, 0, &tiles[tile_count]};
		images[info.imageBindCount - 1].bindCount++;
		tiles[tile_count++] = bind->tile;
	}
	info.pImageBinds = images;
	info.pImageOpaqueBinds = opaques;

	int r = dstor_vulkan_check(vkQueueBindSparse(vk_queue, 1, &info, VK_NULL_HANDLE), "bind tiles");

	return r < 0 ? r : (int)(tile_count + info.imageOpaqueBindCount);
}

#include "bench/gpu/driver.h"

#include "base/array.h"
#include "base/error.h"
#include "base/util.h"
#include "codec/gdeflate/container.h"

#include <string.h>

bool driver_init(struct driver *driver, const struct dstor_gpu *gpu)
{
	VkPhysicalDeviceMemoryDecompressionPropertiesNV limits = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_DECOMPRESSION_PROPERTIES_NV};
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &limits};

	/* It is NULL unless the extension is enabled. */
	driver->decompress = (PFN_vkCmdDecompressMemoryIndirectCountNV)vkGetDeviceProcAddr(
		gpu->device, "vkCmdDecompressMemoryIndirectCountNV");
	if (!driver->decompress)
		return false;
	vkGetPhysicalDeviceProperties2(gpu->physical, &properties);
	driver->count_max = (uint32_t)dstor_min(limits.maxDecompressionIndirectCount, UINT32_MAX);
	return limits.decompressionMethods & VK_MEMORY_DECOMPRESSION_METHOD_GDEFLATE_1_0_BIT_NV;
}

void driver_deinit(struct driver *driver)
{
	free(driver->regions);
	dstor_gpu_buffer_deinit(&driver->list);
}

int driver_add(struct driver *driver, const struct sample *sample, VkDeviceAddress source,
	       VkDeviceAddress dest)
{
	struct dstor_gdeflate_container container;
	uint32_t detail;

	if (dstor_gdeflate_parse(sample->source, sample->pipeline.source_size, sample->pipeline.output_size,
				 &container, &detail))
		return dstor_fail(EBADMSG, "a GDeflate stream has a wrong header");
	if (DSTOR_RESERVE(driver->regions, driver->room, driver->count + container.tile_count) < 0)
		return dstor_fail(ENOMEM, "out of memory for %u tiles", driver->count + container.tile_count);
	for (uint32_t i = 0; i < container.tile_count; i++) {
		struct dstor_gdeflate_tile tile = dstor_gdeflate_tile(&container, i);

		driver->regions[driver->count++] = (VkDecompressMemoryRegionNV){
			source + tile.source_offset, dest + tile.offset, tile.source_size, tile.size,
			VK_MEMORY_DECOMPRESSION_METHOD_GDEFLATE_1_0_BIT_NV};
	}
	return 0;
}

int driver_upload(struct driver *driver, struct dstor_gpu *gpu)
{
	size_t size = driver->count * sizeof(*driver->regions);
	uint32_t counts[] = {driver->count_max, driver->count % driver->count_max};
	uint8_t *list = realloc(driver->regions, size + sizeof(counts));

	if (!list)
		return dstor_fail(ENOMEM, "out of memory for %u tiles", driver->count);
	driver->regions = (void *)list;
	memcpy(list + size, counts, sizeof(counts));
	return dstor_gpu_upload(&driver->list, gpu, list, size + sizeof(counts));
}

void driver_record(const struct driver *driver, VkCommandBuffer commands)
{
	const uint32_t stride = sizeof(*driver->regions);
	VkDeviceAddress counts = driver->list.address + (uint64_t)driver->count * stride;

	for (uint64_t first = 0; first < driver->count; first += driver->count_max)
		driver->decompress(
			commands, driver->list.address + first * stride,
			counts + (driver->count - first < driver->count_max ? sizeof(uint32_t) : 0), stride);
}

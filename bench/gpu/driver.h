/* The peer of the GDeflate shader: VK_NV_memory_decompression, in its indirect form, which is the faster. */
#pragma once

#include "bench/gpu/corpus.h"

/* Starts as zeros. */
struct driver {
	PFN_vkCmdDecompressMemoryIndirectCountNV decompress;
	uint32_t count_max;
	VkDecompressMemoryRegionNV *regions;
	uint32_t count;
	size_t room;
	struct dstor_gpu_buffer list; /* the regions and then their counts */
};

/* False if the device has no such decoder. */
bool driver_init(struct driver *driver, const struct dstor_gpu *gpu);
void driver_deinit(struct driver *driver);

/* The CPU has decoded @sample, or made it. The addresses are multiples of 4. */
int driver_add(struct driver *driver, const struct sample *sample, VkDeviceAddress source,
	       VkDeviceAddress dest);

/* After the last driver_add(). */
int driver_upload(struct driver *driver, struct dstor_gpu *gpu);
void driver_record(const struct driver *driver, VkCommandBuffer commands);

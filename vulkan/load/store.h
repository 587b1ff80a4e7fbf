/*
 * Fills images with a shader. NVIDIA's driver takes 2 us for each mip of a copy, and moves 76 GB/s at most,
 * which would cost more than the decoding before it.
 */
#pragma once

#include "vulkan/load/job.h"

enum {
	DSTOR_VULKAN_STORE_MIPS = 16 /* the storage images that the shader binds */
};

/* Whether a load's @flags allow it, and @texture suits. */
bool dstor_vulkan_may_store(const struct dstor_texture *texture, uint32_t flags);

/* Makes the part's views. They take longer than the commands, so they are made while its bytes are read. */
int dstor_vulkan_store_prepare(struct dstor_vulkan *context, struct dstor_vulkan_part *part);
void dstor_vulkan_store_release(const struct dstor_vulkan *context, struct dstor_vulkan_part *part);

/* The image has VK_IMAGE_LAYOUT_GENERAL. */
void dstor_vulkan_store(struct dstor_vulkan_batch *batch, const struct dstor_vulkan_part *part);

/* Takes NULL. */
void dstor_vulkan_storer_free(const struct dstor_vulkan *context, struct dstor_vulkan_storer *storer);

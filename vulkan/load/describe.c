/* The image that a program makes for a texture's loads. */
#include "archive/region.h"
#include "base/versioned.h"
#include "vulkan/load/store.h"

int dstor_vulkan_describe_image(const struct dstor_texture *texture, uint32_t flags, VkImageCreateInfo *out)
{
	struct dstor_texture ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), DSTOR_TEXTURE_FIRST_SIZE, texture);

	if (r < 0)
		return r;
	if (flags & ~DSTOR_VULKAN_LOAD_FLAGS)
		return dstor_fail(EINVAL, "a flag is unknown");
	if (ours.dimensions < 1 || ours.dimensions > 3)
		return dstor_fail(EINVAL, "a texture has 1 to 3 dimensions, not %u", ours.dimensions);
	if (!ours.vulkan_format)
		return dstor_fail(ENOTSUP, "Vulkan has no format for %s",
				  ours.format_name ? ours.format_name : "the texture");
	*out = (VkImageCreateInfo){
		.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		.flags = ours.flags & DSTOR_TEXTURE_CUBE ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
		.imageType = VK_IMAGE_TYPE_1D + ours.dimensions - 1,
		.format = ours.vulkan_format,
		.extent = {ours.width, ours.height, ours.depth},
		.mipLevels = ours.mips,
		.arrayLayers = ours.layers,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
	};
	if (dstor_vulkan_may_store(&ours, flags)) {
		out->flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT |
			      (ours.block_width > 1 ? VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT : 0);
		out->usage |= VK_IMAGE_USAGE_STORAGE_BIT;
	}
	return 0;
}

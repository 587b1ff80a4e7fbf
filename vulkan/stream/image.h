/* A streamer's images, their layouts, and what it keeps until the device is done. */
#pragma once

#include "vulkan/memory.h"

enum {
	STREAM_IMAGE_USAGE = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
			     VK_IMAGE_USAGE_TRANSFER_DST_BIT,
};

struct stream_copies {
	VkBufferImageCopy *all;
	uint32_t count;
	size_t room;
};

struct stream_image {
	VkImage image;
	VkImageView view;
	VkDeviceMemory memory;
	uint64_t memory_size;
	VkImageLayout layout;

	/* From staging, in this batch. The image is then in the streamer's list of those to fill. */
	struct stream_copies from[2]; /* its host memory, and its device memory */
	struct stream_image *next_to_fill;
};

/* Changes of layout, gathered for one barrier. */
struct stream_transitions {
	uint32_t count;
	VkImageMemoryBarrier barriers[64];
};

struct stream_image_kind {
	VkFormat format;
	char channels[4];
	bool is_volume;
	VkImageCreateFlags flags;
	VkExtent3D extent;
	uint32_t mips, layers;
};

struct dstor_change;
struct dstor_streamer;

/* -ENOTSUP, naming the format as @name, if the device cannot filter such an image. */
int dstor_stream_image_check(const struct dstor_vulkan *context, const struct stream_image_kind *kind,
			     const char *name);

/* Unless it is sparse, with memory. @image starts as zeros, and needs its deinit after a failure too. */
int dstor_stream_image_init(struct dstor_streamer *streamer, struct stream_image *image,
			    const struct stream_image_kind *kind);
int dstor_stream_image_allocate(struct dstor_streamer *streamer, struct stream_image *image,
				VkMemoryRequirements needs);
void dstor_stream_image_deinit(struct dstor_streamer *streamer, struct stream_image *image);

/* Changes the layout, if it is another, by the next barrier. Shaders have the read-only one. */
void dstor_stream_image_use(struct dstor_streamer *streamer, struct stream_image *image,
			    VkImageLayout layout);

/* Records a barrier between transfers, with those changes. */
void dstor_stream_barrier(struct dstor_streamer *streamer);

/* Copies are gathered, and then recorded as one command for each image and source, between barriers. */
int dstor_stream_image_add_copy(struct dstor_streamer *streamer, struct stream_image *image,
				const struct dstor_change *map, VkBufferImageCopy copy);
void dstor_stream_fill_images(struct dstor_streamer *streamer);

/* Within a batch: takes @image and @pool, either of which may be NULL, to destroy after this frame. */
int dstor_stream_retire(struct dstor_streamer *streamer, struct stream_image *image, VkDescriptorPool pool);

/* Destroys what was retired in frames up to @ended. */
void dstor_stream_collect(struct dstor_streamer *streamer, uint64_t ended);

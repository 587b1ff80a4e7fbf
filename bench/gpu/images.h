/* The archive's textures as images, repeated up to the session's size, and the plainest way to fill them. */
#pragma once

#include "bench/gpu/session.h"

enum {
	IMAGES_MAX = 65536
};

struct image {
	uint32_t asset;
	struct dstor_texture texture;
	uint64_t offset, size; /* in the peer's buffer */
	VkImage image;
	VkDeviceSize memory_offset;
	uint32_t copy_count;
	VkBufferImageCopy *copies;
};

struct images {
	struct dstor_gpu *gpu;
	struct dstor_archive *archive;
	struct image items[IMAGES_MAX];
	VkImageMemoryBarrier barriers[IMAGES_MAX];
	uint32_t count;
	uint32_t flags;	      /* of the loads that they are made for */
	uint64_t size, span;  /* without and with the gaps between images */
	uint64_t stored_size; /* of their streams */
	VkDeviceMemory memory;
	struct dstor_gpu_buffer loaded; /* what the CPU decodes, in host memory */
	struct dstor_gpu_buffer readback;
};

/*
 * The count is 0 if the archive has no texture that the device takes. With @for_storage, they are made as
 * DSTOR_VULKAN_LOAD_STORAGE_IMAGE needs them.
 */
int images_new(struct session *session, bool for_storage, struct images **out);
void images_free(struct images *images);
DSTOR_DEFINE_CLEANUP(struct images *, images_free)

/* A context, and a queue whose staging holds them all. Destroy *@context after a failure too. */
int images_open_queue(const struct images *images, const struct session *session,
		      struct dstor_vulkan **context, struct dstor_vulkan_queue **queue);

/* Enqueues a load for each, with the flags and the side of @model. Gives the last one's number. */
int images_enqueue(const struct images *images, struct dstor_vulkan_queue *queue,
		   struct dstor_vulkan_load model, uint64_t *last);

struct dstor_vulkan_stats images_stats(struct dstor_vulkan *context);

/* Fails if a load has, or if the CPU had to do one again: its bytes would be right all the same. */
int images_check_loads(struct dstor_vulkan *context, struct dstor_vulkan_queue *queue);

/* These three wait. The first two leave the images for shaders to read, as the last needs them. */

/* The least that a program can do: two barriers in all, and one copy for each image. @seconds may be NULL. */
int images_copy_plainly(struct images *images, double *seconds);

/* So that no side passes on the work of the one before. */
int images_wipe(struct images *images);

/* Compares every byte. The error names @side. */
int images_check(struct images *images, const char *side);

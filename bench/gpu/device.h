/* A Vulkan device of our own with one queue. One thread uses it at a time. */
#pragma once

#include "base/cleanup.h"
#include "vulkan/context.h"

#include <stdbool.h>

struct dstor_gpu {
	VkInstance instance;
	VkPhysicalDevice physical;
	VkPhysicalDeviceProperties properties;
	struct dstor_vulkan_support support;
	VkDeviceCreateInfo enabled;  /* only the features and extensions of that */
	struct dstor_vulkan context; /* with no connection: enough for a decoder and for buffers */
	uint32_t family;
	VkDevice device;
	VkQueue queue;
	VkCommandPool pool;
	VkCommandBuffer commands;
	VkQueryPool timestamps;
};

enum dstor_gpu_memory {
	DSTOR_GPU_DEVICE,
	DSTOR_GPU_HOST,
};

struct dstor_gpu_buffer {
	VkDevice device;
	VkBuffer buffer;
	VkDeviceMemory memory;
	size_t size;
	VkDeviceAddress address;
	void *bytes; /* of a buffer in host memory */
};

/*
 * Prefers a discrete GPU. The queue is the best for the shaders, or @for_uploads the one that a renderer has.
 * -ENODEV if no device has Vulkan 1.2, timestamps and what the decoder needs.
 */
int dstor_gpu_new(bool for_uploads, struct dstor_gpu **out);
void dstor_gpu_free(struct dstor_gpu *gpu);
DSTOR_DEFINE_CLEANUP(struct dstor_gpu *, dstor_gpu_free)

/* @buffer starts as zeros, and needs its deinit after a failure too. */
int dstor_gpu_buffer_init(struct dstor_gpu_buffer *buffer, const struct dstor_gpu *gpu, size_t size,
			  enum dstor_gpu_memory memory);
void dstor_gpu_buffer_deinit(struct dstor_gpu_buffer *buffer);

/* Starts gpu->commands anew. */
int dstor_gpu_begin(struct dstor_gpu *gpu);

/* Runs them and waits. The host and later commands see their writes. @seconds, of the GPU, may be NULL. */
int dstor_gpu_finish(struct dstor_gpu *gpu, double *seconds);

/* Runs a copy of all of @from. */
int dstor_gpu_copy(struct dstor_gpu *gpu, const struct dstor_gpu_buffer *from,
		   const struct dstor_gpu_buffer *to, double *seconds);

/* The same as dstor_gpu_buffer_init(), for a copy of @bytes in device memory. */
int dstor_gpu_upload(struct dstor_gpu_buffer *buffer, struct dstor_gpu *gpu, const void *bytes, size_t size);

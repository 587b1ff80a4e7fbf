/* Vulkan memory, and staging that the workers write and the device reads. These need the context's lock. */
#pragma once

#include "vulkan/context.h"

/* Of a type that has the @required properties and, if there is one, the @preferred too. */
int dstor_vulkan_allocate(const struct dstor_vulkan *context, VkMemoryRequirements needs,
			  VkMemoryPropertyFlags required, VkMemoryPropertyFlags preferred,
			  VkDeviceMemory *out);

struct dstor_vulkan_buffer {
	VkBuffer buffer;
	VkDeviceMemory memory;
	uint8_t *bytes;		 /* if it is mapped */
	VkDeviceAddress address; /* if its usage has VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT */
};

/*
 * A buffer in the device's memory or, if @mapped, in coherent memory that the CPU caches where there is such.
 * @buffer starts as zeros, and needs its deinit after a failure too.
 */
int dstor_vulkan_buffer_init(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context,
			     uint64_t size, VkBufferUsageFlags usage, bool mapped);
void dstor_vulkan_buffer_deinit(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context);

struct dstor_vulkan_staging {
	struct dstor_vulkan *context;
	uint32_t path; /* enum dstor_vulkan_path, but never AUTO */
	uint64_t size;
	struct dstor_buffer *loaded;	   /* the requests' destination */
	struct dstor_vulkan_buffer source; /* of copies and decoders, at the same offsets */
	struct dstor_vulkan_buffer twin;   /* as large, in device memory, once the GPU has had to decode */
};

/* As above, it starts as zeros and always needs its deinit, once the device is done with it. */
int dstor_vulkan_staging_init(struct dstor_vulkan_staging *staging, struct dstor_vulkan *context,
			      uint64_t size);
void dstor_vulkan_staging_deinit(struct dstor_vulkan_staging *staging);

/* Unless it has one. A failure leaves it without. */
int dstor_vulkan_staging_add_twin(struct dstor_vulkan_staging *staging);

static inline VkBuffer dstor_vulkan_staging_source(const struct dstor_vulkan_staging *staging,
						   bool is_on_device)
{
	return is_on_device ? staging->twin.buffer : staging->source.buffer;
}

/* Call this for bytes that a worker wrote, before the batch that reads them is submitted. It counts them. */
void dstor_vulkan_staging_send(const struct dstor_vulkan_staging *staging, uint64_t offset, uint64_t size);

/* And this, in its place, for the bytes of an upload. It charges them to the frame. */
void dstor_vulkan_staging_publish(const struct dstor_vulkan_staging *staging, uint64_t offset, uint64_t size,
				  bool is_on_device);

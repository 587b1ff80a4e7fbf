#include "vulkan/memory.h"

#include "base/error.h"
#include "vulkan/offload/dispatcher.h"

#include <inttypes.h>
#include <string.h>

static const VkMemoryPropertyFlags coherent =
	VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
static const VkExternalMemoryHandleTypeFlagBits host_pointer =
	VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

/* A driver lists the plainer of two types first. */
static int find_type(const struct dstor_vulkan *context, uint32_t allowed, VkMemoryPropertyFlags wanted)
{
	for (uint32_t i = 0; i < context->memory.memoryTypeCount; i++)
		if (allowed >> i & 1 && (context->memory.memoryTypes[i].propertyFlags & wanted) == wanted)
			return (int)i;
	return -1;
}

static int best_type(const struct dstor_vulkan *context, uint32_t allowed, VkMemoryPropertyFlags required,
		     VkMemoryPropertyFlags preferred)
{
	int type = find_type(context, allowed, required | preferred);

	return type < 0 ? find_type(context, allowed, required) : type;
}

/* For the allocation of a buffer with that @usage. */
static VkMemoryAllocateFlagsInfo flags_for(VkBufferUsageFlags usage)
{
	bool has_address = usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

	return (VkMemoryAllocateFlagsInfo){.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
					   .flags = has_address ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0};
}

static int allocate(const struct dstor_vulkan *context, const void *next, uint64_t size, int type,
		    VkDeviceMemory *out)
{
	if (type < 0)
		return dstor_fail(ENOTSUP, "the device has no memory of a type that suits");

	const VkPhysicalDeviceMemoryProperties *all = &context->memory;
	uint64_t heap_size = all->memoryHeaps[all->memoryTypes[type].heapIndex].size;
	VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
				     .pNext = next,
				     .allocationSize = size,
				     .memoryTypeIndex = type};
	VkDeviceMemory memory;

	if (size > heap_size)
		return dstor_fail(ENOMEM, "%" PRIu64 " bytes pass the %" PRIu64 " of the device's heap", size,
				  heap_size);

	int r = dstor_vulkan_check(vkAllocateMemory(context->device, &info, NULL, &memory),
				   "allocate memory");

	if (r == 0)
		*out = memory;
	return r;
}

int dstor_vulkan_allocate(const struct dstor_vulkan *context, VkMemoryRequirements needs,
			  VkMemoryPropertyFlags required, VkMemoryPropertyFlags preferred,
			  VkDeviceMemory *out)
{
	return allocate(context, NULL, needs.size,
			best_type(context, needs.memoryTypeBits, required, preferred), out);
}

static int create_buffer(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context,
			 VkBufferCreateInfo info, VkMemoryRequirements *needs)
{
	VkBuffer created;

	info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;

	int r = dstor_vulkan_check(vkCreateBuffer(context->device, &info, NULL, &created), "create a buffer");

	if (r < 0)
		return r;
	buffer->buffer = created;
	vkGetBufferMemoryRequirements(context->device, created, needs);
	return 0;
}

static int bind_buffer(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context,
		       VkBufferUsageFlags usage)
{
	VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
					  .buffer = buffer->buffer};
	int r = dstor_vulkan_check(vkBindBufferMemory(context->device, buffer->buffer, buffer->memory, 0),
				   "bind a buffer");

	if (r == 0 && usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
		buffer->address = vkGetBufferDeviceAddress(context->device, &info);
	return r;
}

int dstor_vulkan_buffer_init(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context,
			     uint64_t size, VkBufferUsageFlags usage, bool mapped)
{
	VkMemoryRequirements needs;
	VkMemoryAllocateFlagsInfo flags = flags_for(usage);
	void *bytes = NULL;
	int r = create_buffer(buffer, context, (VkBufferCreateInfo){.size = size, .usage = usage}, &needs);

	if (r == 0)
		r = allocate(context, &flags, needs.size,
			     best_type(context, needs.memoryTypeBits, mapped ? coherent : 0,
				       mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT
					      : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
			     &buffer->memory);
	if (r == 0)
		r = bind_buffer(buffer, context, usage);
	if (r == 0 && mapped)
		r = dstor_vulkan_check(
			vkMapMemory(context->device, buffer->memory, 0, VK_WHOLE_SIZE, 0, &bytes),
			"map memory");
	buffer->bytes = bytes;
	return r;
}

void dstor_vulkan_buffer_deinit(struct dstor_vulkan_buffer *buffer, const struct dstor_vulkan *context)
{
	vkDestroyBuffer(context->device, buffer->buffer, NULL);
	vkFreeMemory(context->device, buffer->memory, NULL);
	*buffer = (struct dstor_vulkan_buffer){0};
}

static uint64_t import_alignment(const struct dstor_vulkan *context)
{
	VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &host};

	vkGetPhysicalDeviceProperties2(context->physical, &properties);
	return host.minImportedHostPointerAlignment;
}

static VkBufferUsageFlags source_usage(const struct dstor_vulkan *context)
{
	VkBufferUsageFlags by_shaders =
		VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

	return VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
	       (context->capabilities & DSTOR_VULKAN_CAP_DECODE ? by_shaders : 0);
}

static int import(struct dstor_vulkan_staging *staging, uint64_t size)
{
	const struct dstor_vulkan *context = staging->context;
	PFN_vkGetMemoryHostPointerPropertiesEXT describe =
		(PFN_vkGetMemoryHostPointerPropertiesEXT)vkGetDeviceProcAddr(
			context->device, "vkGetMemoryHostPointerPropertiesEXT");
	void *bytes = dstor_buffer_data(staging->loaded);
	VkMemoryHostPointerPropertiesEXT pointer = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
	VkExternalMemoryBufferCreateInfo external = {
		.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = host_pointer};
	VkBufferUsageFlags usage = source_usage(context);
	VkMemoryAllocateFlagsInfo flags = flags_for(usage);
	VkImportMemoryHostPointerInfoEXT info = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
		.pNext = &flags,
		.handleType = host_pointer,
		.pHostPointer = bytes};
	VkMemoryRequirements needs;

	if (!describe || ((uintptr_t)bytes | size) % import_alignment(context) ||
	    describe(context->device, host_pointer, bytes, &pointer) != VK_SUCCESS)
		return dstor_fail(ENOTSUP, "it does not take the address");

	int r = create_buffer(&staging->source, context,
			      (VkBufferCreateInfo){.pNext = &external, .size = size, .usage = usage}, &needs);

	if (r < 0)
		return r;
	if (needs.size > size)
		return dstor_fail(ENOTSUP, "it needs more bytes than the buffer has");
	r = allocate(context, &info, size,
		     find_type(context, needs.memoryTypeBits & pointer.memoryTypeBits, coherent),
		     &staging->source.memory);
	return r < 0 ? r : bind_buffer(&staging->source, context, usage);
}

static int map_source(struct dstor_vulkan_staging *staging, uint64_t size)
{
	return dstor_vulkan_buffer_init(&staging->source, staging->context, size,
					source_usage(staging->context), true);
}

static int take_a_path(struct dstor_vulkan_staging *staging, uint64_t size)
{
	const struct dstor_vulkan *context = staging->context;
	bool is_free = context->path == DSTOR_VULKAN_PATH_AUTO;
	int r;

	if (context->path == DSTOR_VULKAN_PATH_WRAP ||
	    (is_free && dstor_host(context->ds) == DSTOR_HOST_EMBEDDED)) {
		staging->path = DSTOR_VULKAN_PATH_WRAP;
		r = map_source(staging, size);
		return r < 0 ? r
			     : dstor_vulkan_relay(dstor_buffer_wrap(context->ds, staging->source.bytes, size,
								    &staging->loaded));
	}

	r = dstor_vulkan_relay(dstor_buffer_create(context->ds, size, &staging->loaded));
	if (r < 0)
		return r;
	if (context->path != DSTOR_VULKAN_PATH_COPY && context->capabilities & DSTOR_VULKAN_CAP_HOST_IMPORT) {
		staging->path = DSTOR_VULKAN_PATH_IMPORT;
		if (import(staging, size) == 0)
			return 0;
		/* Drivers that take anonymous memory alone say so with various errors. */
		if (!is_free)
			return dstor_fail(ENOTSUP, "the driver does not import shared memory: %s",
					  dstor_error_text());
		dstor_vulkan_buffer_deinit(&staging->source, context);
	}
	staging->path = DSTOR_VULKAN_PATH_COPY;
	return map_source(staging, size);
}

int dstor_vulkan_staging_init(struct dstor_vulkan_staging *staging, struct dstor_vulkan *context,
			      uint64_t size)
{
	struct dstor_vulkan_stats *stats = &context->stats;

	size = dstor_align_up(size, DSTOR_PAGE_BYTES);
	staging->context = context;

	int r = take_a_path(staging, size);

	if (r < 0)
		return dstor_fail(-r, "cannot make %" PRIu64 " bytes of staging: %s", size,
				  dstor_error_text());
	staging->size = size;
	stats->staging_bytes += size;
	stats->staging_peak_bytes = dstor_max(stats->staging_peak_bytes, stats->staging_bytes);
	return 0;
}

void dstor_vulkan_staging_deinit(struct dstor_vulkan_staging *staging)
{
	if (!staging->context)
		return;
	/* Of the two, the one that borrows the memory goes first. */
	if (staging->path != DSTOR_VULKAN_PATH_WRAP)
		dstor_vulkan_buffer_deinit(&staging->source, staging->context);
	dstor_buffer_destroy(staging->loaded);
	dstor_vulkan_buffer_deinit(&staging->source, staging->context);
	staging->context->stats.device_staging_bytes -= staging->twin.buffer ? staging->size : 0;
	dstor_vulkan_buffer_deinit(&staging->twin, staging->context);
	staging->context->stats.staging_bytes -= staging->size;
	*staging = (struct dstor_vulkan_staging){0};
}

int dstor_vulkan_staging_add_twin(struct dstor_vulkan_staging *staging)
{
	if (staging->twin.buffer)
		return 0;

	int r = dstor_vulkan_buffer_init(&staging->twin, staging->context, staging->size,
					 source_usage(staging->context) | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
					 false);

	if (r < 0)
		dstor_vulkan_buffer_deinit(&staging->twin, staging->context);
	else
		staging->context->stats.device_staging_bytes += staging->size;
	return r;
}

void dstor_vulkan_staging_send(const struct dstor_vulkan_staging *staging, uint64_t offset, uint64_t size)
{
	struct dstor_vulkan_stats *stats = &staging->context->stats;

	if (staging->path == DSTOR_VULKAN_PATH_WRAP) {
		stats->bytes_wrapped += size;
	} else if (staging->path == DSTOR_VULKAN_PATH_IMPORT) {
		stats->bytes_imported += size;
	} else {
		memcpy(staging->source.bytes + offset, (uint8_t *)dstor_buffer_data(staging->loaded) + offset,
		       size);
		stats->bytes_copied += size;
	}
}

void dstor_vulkan_staging_publish(const struct dstor_vulkan_staging *staging, uint64_t offset, uint64_t size,
				  bool is_on_device)
{
	staging->context->dispatcher->upload_work += dstor_upload_work(size, is_on_device);
	if (!is_on_device)
		dstor_vulkan_staging_send(staging, offset, size);
}

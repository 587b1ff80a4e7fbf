#include "bench/gpu/device.h"

#include "base/error.h"
#include "vulkan/memory.h"

#include <string.h>

enum {
	DEVICES_MAX = 16,
	FAMILIES_MAX = 16,
};

/*
 * The queue family to use, or -1 if the device does not suit. One without graphics is better: there NVIDIA
 * gives shaders more shared memory.
 */
static int usable_family(VkPhysicalDevice physical)
{
	struct dstor_vulkan_support support = {0};
	VkQueueFamilyProperties families[FAMILIES_MAX];
	uint32_t count = FAMILIES_MAX;
	int chosen = -1;

	if (dstor_vulkan_query(physical, &support) < 0 || !(support.capabilities & DSTOR_VULKAN_CAP_DECODE))
		return -1;
	vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
	for (uint32_t i = 0; i < count; i++)
		if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT && families[i].timestampValidBits &&
		    (chosen < 0 || families[chosen].queueFlags & VK_QUEUE_GRAPHICS_BIT))
			chosen = (int)i;
	return chosen;
}

/* Gives its queue family. */
static int choose_device(struct dstor_gpu *gpu)
{
	VkPhysicalDevice devices[DEVICES_MAX];
	uint32_t count = DEVICES_MAX;
	int chosen = -1, best = -1;

	if (vkEnumeratePhysicalDevices(gpu->instance, &count, devices) < 0)
		count = 0;
	for (uint32_t i = 0; i < count; i++) {
		VkPhysicalDeviceProperties properties;

		vkGetPhysicalDeviceProperties(devices[i], &properties);

		int family = usable_family(devices[i]);
		int merit = (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) +
			    (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU);

		if (family >= 0 && merit > best) {
			gpu->physical = devices[i];
			gpu->properties = properties;
			chosen = family;
			best = merit;
		}
	}
	return chosen < 0
		       ? dstor_fail(ENODEV, "no device has Vulkan 1.2, timestamps and what the decoder needs")
		       : chosen;
}

static int open_device(struct dstor_gpu *gpu)
{
	uint32_t family = gpu->family;
	VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					 .queueFamilyIndex = family,
					 .queueCount = 1,
					 .pQueuePriorities = &(float){1}};
	VkDeviceCreateInfo device = gpu->enabled;
	VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					.queueFamilyIndex = family};
	VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
					 .queryType = VK_QUERY_TYPE_TIMESTAMP,
					 .queryCount = 2};

	VkPhysicalDeviceMemoryDecompressionFeaturesNV decompression = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_DECOMPRESSION_FEATURES_NV,
		.pNext = &gpu->support.features_12,
		.memoryDecompression = VK_TRUE};
	int r = dstor_vulkan_offers_extension(gpu->physical, VK_NV_MEMORY_DECOMPRESSION_EXTENSION_NAME);

	if (r < 0)
		return r;
	/* Only for the benchmark's peer. */
	if (r > 0) {
		gpu->support.extensions[device.enabledExtensionCount++] =
			VK_NV_MEMORY_DECOMPRESSION_EXTENSION_NAME;
		device.pNext = &decompression;
	}
	device.queueCreateInfoCount = 1;
	device.pQueueCreateInfos = &queue;

	VkResult result = vkCreateDevice(gpu->physical, &device, NULL, &gpu->device);

	if (result == VK_SUCCESS) {
		vkGetDeviceQueue(gpu->device, family, 0, &gpu->queue);
		result = vkCreateQueryPool(gpu->device, &queries, NULL, &gpu->timestamps);
	}
	if (result == VK_SUCCESS)
		result = vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->pool);

	VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						.commandPool = gpu->pool,
						.commandBufferCount = 1};

	if (result == VK_SUCCESS)
		result = vkAllocateCommandBuffers(gpu->device, &commands, &gpu->commands);
	return dstor_vulkan_check(result, "open the device");
}

int dstor_gpu_new(bool for_uploads, struct dstor_gpu **out)
{
	DSTOR_CLEANUP(dstor_gpu_freep) struct dstor_gpu *gpu = calloc(1, sizeof(*gpu));
	VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
					 .apiVersion = VK_API_VERSION_1_3};
	VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					 .pApplicationInfo = &application};

	if (!gpu)
		return dstor_fail(ENOMEM, "out of memory for a Vulkan device");

	VkResult result = vkCreateInstance(&instance, NULL, &gpu->instance);

	if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
		return dstor_fail(ENODEV, "there is no Vulkan driver");

	int r = dstor_vulkan_check(result, "start Vulkan");

	if (r == 0)
		r = choose_device(gpu);
	if (r < 0)
		return r;
	gpu->family = r;
	r = dstor_vulkan_query(gpu->physical, &gpu->support);
	gpu->support.features_12.pNext = gpu->support.more_features;
	if (for_uploads)
		gpu->family = gpu->support.queue_family;
	gpu->enabled = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
					    .pNext = &gpu->support.features_12,
					    .enabledExtensionCount = gpu->support.extension_count,
					    .ppEnabledExtensionNames = gpu->support.extensions,
					    .pEnabledFeatures = &gpu->support.features};
	if (r == 0)
		r = open_device(gpu);
	gpu->context = (struct dstor_vulkan){
		.physical = gpu->physical, .device = gpu->device, .queue_family = gpu->family};
	if (r == 0)
		r = dstor_vulkan_read_enabled(&gpu->context, &gpu->enabled);
	if (r < 0)
		return r;
	*out = DSTOR_TAKE(gpu);
	return 0;
}

void dstor_gpu_free(struct dstor_gpu *gpu)
{
	if (gpu->device) {
		vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
		vkDestroyQueryPool(gpu->device, gpu->timestamps, NULL);
		vkDestroyDevice(gpu->device, NULL);
	}
	vkDestroyInstance(gpu->instance, NULL);
	free(gpu);
}

int dstor_gpu_buffer_init(struct dstor_gpu_buffer *buffer, const struct dstor_gpu *gpu, size_t size,
			  enum dstor_gpu_memory memory)
{
	VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
				   VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
				   VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
	struct dstor_vulkan_buffer made = {0};
	int r = dstor_vulkan_buffer_init(&made, &gpu->context, size, usage, memory == DSTOR_GPU_HOST);

	*buffer = (struct dstor_gpu_buffer){gpu->device, made.buffer,  made.memory,
					    size,	 made.address, made.bytes};
	return r;
}

void dstor_gpu_buffer_deinit(struct dstor_gpu_buffer *buffer)
{
	if (!buffer->device)
		return;
	vkDestroyBuffer(buffer->device, buffer->buffer, NULL);
	vkFreeMemory(buffer->device, buffer->memory, NULL);
}

int dstor_gpu_begin(struct dstor_gpu *gpu)
{
	VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
	int r = dstor_vulkan_check(vkBeginCommandBuffer(gpu->commands, &info), "record commands");

	if (r < 0)
		return r;
	vkCmdResetQueryPool(gpu->commands, gpu->timestamps, 0, 2);
	vkCmdWriteTimestamp(gpu->commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, gpu->timestamps, 0);
	return 0;
}

int dstor_gpu_finish(struct dstor_gpu *gpu, double *seconds)
{
	VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
	VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			       .commandBufferCount = 1,
			       .pCommandBuffers = &gpu->commands};
	uint64_t ticks[2] = {0};

	vkCmdPipelineBarrier(gpu->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
			     0, NULL, 0, NULL);
	vkCmdWriteTimestamp(gpu->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, gpu->timestamps, 1);

	VkResult result = vkEndCommandBuffer(gpu->commands);

	if (result == VK_SUCCESS)
		result = vkQueueSubmit(gpu->queue, 1, &submit, VK_NULL_HANDLE);
	if (result == VK_SUCCESS)
		result = vkQueueWaitIdle(gpu->queue);
	if (result == VK_SUCCESS && seconds) {
		result = vkGetQueryPoolResults(gpu->device, gpu->timestamps, 0, 2, sizeof(ticks), ticks,
					       sizeof(*ticks),
					       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
		*seconds =
			(double)(ticks[1] - ticks[0]) * (double)gpu->properties.limits.timestampPeriod / 1e9;
	}
	return dstor_vulkan_check(result, "run commands");
}

int dstor_gpu_copy(struct dstor_gpu *gpu, const struct dstor_gpu_buffer *from,
		   const struct dstor_gpu_buffer *to, double *seconds)
{
	int r = dstor_gpu_begin(gpu);

	if (r < 0)
		return r;
	vkCmdCopyBuffer(gpu->commands, from->buffer, to->buffer, 1, &(VkBufferCopy){.size = from->size});
	return dstor_gpu_finish(gpu, seconds);
}

int dstor_gpu_upload(struct dstor_gpu_buffer *buffer, struct dstor_gpu *gpu, const void *bytes, size_t size)
{
	DSTOR_CLEANUP(dstor_gpu_buffer_deinit) struct dstor_gpu_buffer staging = {0};
	int r = dstor_gpu_buffer_init(buffer, gpu, size, DSTOR_GPU_DEVICE);

	if (r >= 0)
		r = dstor_gpu_buffer_init(&staging, gpu, size, DSTOR_GPU_HOST);
	if (r < 0)
		return r;
	memcpy(staging.bytes, bytes, size);
	return dstor_gpu_copy(gpu, &staging, buffer, NULL);
}

#include "examples/flyover/gpu.h"

#include "examples/flyover/fail.h"

#include <stdio.h>

/* The loader lists real GPUs first. */
static void choose_device(struct gpu *gpu)
{
	VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
					 .apiVersion = VK_API_VERSION_1_2};
	VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
				     .pApplicationInfo = &application};
	VkPhysicalDeviceProperties properties;
	uint32_t count = 1;

	if (vkCreateInstance(&info, NULL, &gpu->instance) < VK_SUCCESS ||
	    vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical) < VK_SUCCESS || !count)
		errx(1, "there is no Vulkan device");
	vkGetPhysicalDeviceProperties(gpu->physical, &properties);
	printf("Drawing on %s\n", properties.deviceName);
}

void gpu_init(struct gpu *gpu, struct dstor *ds)
{
	struct dstor_vulkan_support support = {.struct_size = sizeof(support)};

	choose_device(gpu);
	TRY_GPU(dstor_vulkan_query(gpu->physical, &support));
	support.features.textureCompressionBC = VK_TRUE;
	support.features_12.pNext = support.more_features;

	VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					 .queueFamilyIndex = support.queue_family, .queueCount = 1,
					 .pQueuePriorities = &(float){1}};
	VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
				     .pNext = &support.features_12,
				     .queueCreateInfoCount = 1,
				     .pQueueCreateInfos = &queue,
				     .enabledExtensionCount = support.extension_count,
				     .ppEnabledExtensionNames = support.extensions,
				     .pEnabledFeatures = &support.features};
	VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					.queueFamilyIndex = support.queue_family};

	TRY_VK(vkCreateDevice(gpu->physical, &device, NULL, &gpu->device));
	vkGetDeviceQueue(gpu->device, support.queue_family, 0, &gpu->queue);
	TRY_VK(vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->command_pool));

	VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						.commandPool = gpu->command_pool, .commandBufferCount = 1};
	struct dstor_vulkan_options options = {sizeof(options), .queue_family = support.queue_family,
					       .physical_device = gpu->physical, .device = gpu->device,
					       .device_info = &device};

	TRY_VK(vkAllocateCommandBuffers(gpu->device, &commands, &gpu->commands));
	TRY_GPU(dstor_vulkan_create(ds, &options, &gpu->context));
}

void gpu_deinit(struct gpu *gpu)
{
	dstor_vulkan_destroy(gpu->context);
	vkDestroyCommandPool(gpu->device, gpu->command_pool, NULL);
	vkDestroyDevice(gpu->device, NULL);
	vkDestroyInstance(gpu->instance, NULL);
}

VkDeviceMemory gpu_allocate(const struct gpu *gpu, const VkMemoryRequirements *needs,
			    VkMemoryPropertyFlags flags)
{
	VkPhysicalDeviceMemoryProperties kinds;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(gpu->physical, &kinds);
	for (uint32_t i = 0; i < kinds.memoryTypeCount; i++) {
		VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs->size, i};

		if (needs->memoryTypeBits >> i & 1 && (kinds.memoryTypes[i].propertyFlags & flags) == flags) {
			TRY_VK(vkAllocateMemory(gpu->device, &info, NULL, &memory));
			return memory;
		}
	}
	errx(1, "the device has no memory with the properties %#x", flags);
}

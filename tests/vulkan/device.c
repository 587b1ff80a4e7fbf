#include "tests/vulkan/device.h"

#include "base/util.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_uint messages;

static VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
			   VkDebugUtilsMessageTypeFlagsEXT type,
			   const VkDebugUtilsMessengerCallbackDataEXT *data, void *context)
{
	(void)severity, (void)type, (void)context;
	/* The loader's own are about drivers that we do not use. */
	if (data->pMessageIdName && strcmp(data->pMessageIdName, "Loader Message") == 0)
		return VK_FALSE;
	fprintf(stderr, "%s\n", data->pMessage);
	messages++;
	return VK_FALSE;
}

unsigned test_device_take_messages(void)
{
	return atomic_exchange(&messages, 0);
}

static bool driver_is(const char *name)
{
	const char *driver = getenv("DSTOR_TEST_VULKAN");

	return driver && strcmp(driver, name) == 0;
}

static void missing(const char *what)
{
	const char *need = getenv("DSTOR_TEST_NEED_VULKAN");

	cr_assert(driver_is("gpu") || !need || strcmp(need, "1") != 0, "%s", what);
	cr_skip_test("%s", what);
}

static void open_instance(struct test_device *device)
{
	const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
				    VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
	VkDebugUtilsMessengerCreateInfoEXT messenger = {
		.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
		.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
				   VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
		.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
			       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
			       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
		.pfnUserCallback = on_message};
	VkValidationFeaturesEXT validation = {
		.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
		.enabledValidationFeatureCount = 1,
		.pEnabledValidationFeatures = &(VkValidationFeatureEnableEXT){
			VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT}};
	VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
					 .apiVersion = VK_API_VERSION_1_2};
	VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
				     .pNext = &validation,
				     .pApplicationInfo = &application,
				     .enabledLayerCount = 1,
				     .ppEnabledLayerNames = &(const char *){"VK_LAYER_KHRONOS_validation"},
				     .enabledExtensionCount = DSTOR_COUNT_OF(extensions),
				     .ppEnabledExtensionNames = extensions};
	VkResult result = vkCreateInstance(&info, NULL, &device->instance);

	if (result == VK_ERROR_LAYER_NOT_PRESENT)
		missing("the validation layers are not installed");
	if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
		missing("the Vulkan driver does not load");
	assert_vk(result);

	PFN_vkCreateDebugUtilsMessengerEXT create = (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
		device->instance, "vkCreateDebugUtilsMessengerEXT");

	assert_vk(create(device->instance, &messenger, NULL, &device->messenger));
}

static void close_instance(struct test_device *device)
{
	PFN_vkDestroyDebugUtilsMessengerEXT destroy =
		(PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(device->instance,
									   "vkDestroyDebugUtilsMessengerEXT");

	destroy(device->instance, device->messenger, NULL);
	vkDestroyInstance(device->instance, NULL);
}

static void choose_physical(struct test_device *device)
{
	VkPhysicalDevice all[16];
	uint32_t count = DSTOR_COUNT_OF(all);

	if (vkEnumeratePhysicalDevices(device->instance, &count, all) < 0)
		count = 0;
	for (uint32_t i = 0; i < count && !device->physical; i++) {
		VkPhysicalDeviceProperties properties;

		vkGetPhysicalDeviceProperties(all[i], &properties);
		if ((properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) == driver_is("gpu"))
			device->physical = all[i];
	}
	if (!device->physical) {
		close_instance(device);
		missing("the Vulkan driver has no device");
	}
}

struct test_device *test_device_open(void (*adjust)(struct dstor_vulkan_support *support))
{
	static const float priority = 1;
	struct test_device *device = test_alloc(sizeof(*device));
	struct dstor_vulkan_support *support = &device->support;
	VkDeviceQueueCreateInfo *queue = test_alloc(sizeof(*queue));

	open_instance(device);
	choose_physical(device);
	assert_ok(dstor_vulkan_query(device->physical, support));
	cr_assert(!driver_is("sparse") || support->capabilities & DSTOR_VULKAN_CAP_SPARSE_3D);
	support->features_12.pNext = support->more_features;
	if (adjust)
		adjust(support);

	*queue = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					   .queueFamilyIndex = support->queue_family,
					   .queueCount = 1,
					   .pQueuePriorities = &priority};
	device->info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
					    .pNext = &support->features_12,
					    .queueCreateInfoCount = 1,
					    .pQueueCreateInfos = queue,
					    .enabledExtensionCount = support->extension_count,
					    .ppEnabledExtensionNames = support->extensions,
					    .pEnabledFeatures = &support->features};
	assert_vk(vkCreateDevice(device->physical, &device->info, NULL, &device->device));
	vkGetDeviceQueue(device->device, support->queue_family, 0, &device->queue);

	VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					.queueFamilyIndex = support->queue_family};

	assert_vk(vkCreateCommandPool(device->device, &pool, NULL, &device->pool));

	VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						.commandPool = device->pool,
						.commandBufferCount = 1};

	assert_vk(vkAllocateCommandBuffers(device->device, &commands, &device->commands));
	device->options = (struct dstor_vulkan_options){.struct_size = sizeof(device->options),
							.queue_family = support->queue_family,
							.physical_device = device->physical,
							.device = device->device,
							.device_info = &device->info};
	return device;
}

void test_device_close(struct test_device *device)
{
	assert_vk(vkDeviceWaitIdle(device->device));
	vkDestroyCommandPool(device->device, device->pool, NULL);
	vkDestroyDevice(device->device, NULL);
	close_instance(device);
	cr_assert_eq(test_device_take_messages(), 0, "the validation layers have complained");
}

VkCommandBuffer test_device_begin(struct test_device *device)
{
	VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};

	assert_vk(vkBeginCommandBuffer(device->commands, &info));
	return device->commands;
}

void test_device_finish(struct test_device *device)
{
	VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
	VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			     .commandBufferCount = 1,
			     .pCommandBuffers = &device->commands};

	vkCmdPipelineBarrier(device->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT,
			     0, 1, &barrier, 0, NULL, 0, NULL);
	assert_vk(vkEndCommandBuffer(device->commands));
	assert_vk(vkQueueSubmit(device->queue, 1, &info, VK_NULL_HANDLE));
	assert_vk(vkQueueWaitIdle(device->queue));
	cr_assert_eq(messages, 0, "the validation layers have complained");
}

VkDeviceMemory test_device_allocate(struct test_device *device, VkMemoryRequirements needs,
				    VkMemoryPropertyFlags properties)
{
	VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
				     .allocationSize = needs.size};
	VkPhysicalDeviceMemoryProperties all;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(device->physical, &all);
	while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
	       (all.memoryTypes[info.memoryTypeIndex].propertyFlags & properties) != properties)
		cr_assert_lt(++info.memoryTypeIndex, all.memoryTypeCount);
	assert_vk(vkAllocateMemory(device->device, &info, NULL, &memory));
	return memory;
}

struct test_buffer test_buffer_new(struct test_device *device, size_t size)
{
	VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
				   .size = size,
				   .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
					    VK_BUFFER_USAGE_TRANSFER_DST_BIT |
					    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
	struct test_buffer buffer;
	VkMemoryRequirements needs;
	void *bytes;

	assert_vk(vkCreateBuffer(device->device, &info, NULL, &buffer.buffer));
	vkGetBufferMemoryRequirements(device->device, buffer.buffer, &needs);
	buffer.memory = test_device_allocate(
		device, needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
	assert_vk(vkBindBufferMemory(device->device, buffer.buffer, buffer.memory, 0));
	assert_vk(vkMapMemory(device->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &bytes));
	buffer.bytes = memset(bytes, 0, size);
	return buffer;
}

void test_buffer_free(struct test_device *device, struct test_buffer buffer)
{
	vkDestroyBuffer(device->device, buffer.buffer, NULL);
	vkFreeMemory(device->device, buffer.memory, NULL);
}

/* What a device offers, and what the program has enabled of it. */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "vulkan/load/store.h"

#include <string.h>

enum {
	SUPPORT_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_support, subgroups),
	FAMILIES_MAX = 64,
	CAN_UPLOAD = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT,
};

static const char host_import[] = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
static const char push_descriptor[] = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
static const char size_control[] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;

/* For picking one of many sparse images in a shader. Two structs have these fields. */
#define INDEXES_IMAGES(features)                                                              \
	((features)->runtimeDescriptorArray && (features)->descriptorBindingPartiallyBound && \
	 (features)->descriptorBindingUpdateUnusedWhilePending &&                             \
	 (features)->shaderSampledImageArrayNonUniformIndexing)

#define HAS_FULL_SUBGROUPS(features) ((features)->subgroupSizeControl && (features)->computeFullSubgroups)

/* Those that matter, whichever struct they came in. */
struct features {
	VkPhysicalDeviceFeatures base;
	bool timelines, indexes_images, addresses, bytes, int8, full_subgroups;
};

static void read_link(struct features *features, VkStructureType type, const void *link)
{
	const VkPhysicalDeviceVulkan12Features *of_12 = link;

	switch (type) {
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
		features->base = ((const VkPhysicalDeviceFeatures2 *)link)->features;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
		features->timelines = of_12->timelineSemaphore;
		features->indexes_images = INDEXES_IMAGES(of_12);
		features->addresses = of_12->bufferDeviceAddress;
		features->bytes = of_12->storageBuffer8BitAccess;
		features->int8 = of_12->shaderInt8;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES:
		features->timelines =
			((const VkPhysicalDeviceTimelineSemaphoreFeatures *)link)->timelineSemaphore;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_INDEXING_FEATURES:
		features->indexes_images =
			INDEXES_IMAGES((const VkPhysicalDeviceDescriptorIndexingFeatures *)link);
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES:
		features->addresses =
			((const VkPhysicalDeviceBufferDeviceAddressFeatures *)link)->bufferDeviceAddress;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES:
		features->bytes =
			((const VkPhysicalDevice8BitStorageFeatures *)link)->storageBuffer8BitAccess;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES:
		features->int8 = ((const VkPhysicalDeviceShaderFloat16Int8Features *)link)->shaderInt8;
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES:
		features->full_subgroups = HAS_FULL_SUBGROUPS((const VkPhysicalDeviceVulkan13Features *)link);
		break;
	case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES:
		features->full_subgroups =
			HAS_FULL_SUBGROUPS((const VkPhysicalDeviceSubgroupSizeControlFeatures *)link);
		break;
	default:
		break;
	}
}

static struct features read_chain(const void *link, const VkPhysicalDeviceFeatures *base)
{
	struct features features = {.base = base ? *base : (VkPhysicalDeviceFeatures){0}};

	while (link) {
		VkBaseInStructure head;

		memcpy(&head, link, sizeof(head));
		read_link(&features, head.sType, link);
		link = head.pNext;
	}
	return features;
}

/* 0 if there is no such family. */
static VkQueueFlags family_flags(VkPhysicalDevice physical, uint32_t family)
{
	VkQueueFamilyProperties families[FAMILIES_MAX];
	uint32_t count = FAMILIES_MAX;

	vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
	return family < count ? families[family].queueFlags : 0;
}

static int best_family(VkPhysicalDevice physical)
{
	int chosen = -1, best = -1;

	for (int family = 0; family < FAMILIES_MAX; family++) {
		VkQueueFlags flags = family_flags(physical, family);
		int merit = 2 * !!(flags & VK_QUEUE_GRAPHICS_BIT) + !!(flags & VK_QUEUE_SPARSE_BINDING_BIT);

		if (flags & CAN_UPLOAD && merit > best) {
			chosen = family;
			best = merit;
		}
	}
	return chosen;
}

static uint32_t sparse_capabilities(VkPhysicalDevice physical, const VkPhysicalDeviceFeatures *features,
				    uint32_t family)
{
	VkPhysicalDeviceProperties properties;
	const VkPhysicalDeviceSparseProperties *sparse = &properties.sparseProperties;
	uint32_t capabilities = 0;

	if (!features->sparseBinding || !(family_flags(physical, family) & VK_QUEUE_SPARSE_BINDING_BIT))
		return 0;
	vkGetPhysicalDeviceProperties(physical, &properties);
	if (features->sparseResidencyImage2D && sparse->residencyStandard2DBlockShape)
		capabilities |= DSTOR_VULKAN_CAP_SPARSE_2D;
	if (features->sparseResidencyImage3D && sparse->residencyStandard3DBlockShape)
		capabilities |= DSTOR_VULKAN_CAP_SPARSE_3D;
	return capabilities;
}

static uint32_t decode_capabilities(VkPhysicalDevice physical, const struct features *features,
				    uint32_t family, bool pushes_descriptors)
{
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};

	vkGetPhysicalDeviceProperties2(physical, &properties);

	bool stores =
		pushes_descriptors &&
		properties.properties.limits.maxPerStageDescriptorStorageImages >= DSTOR_VULKAN_STORE_MIPS &&
		features->base.shaderStorageImageWriteWithoutFormat &&
		features->base.shaderStorageImageArrayDynamicIndexing &&
		features->base.shaderStorageImageExtendedFormats;

	if (!features->addresses || !features->bytes || !features->int8 || !features->base.shaderInt64 ||
	    !(family_flags(physical, family) & VK_QUEUE_COMPUTE_BIT))
		return 0;
	return DSTOR_VULKAN_CAP_DECODE | (stores ? DSTOR_VULKAN_CAP_STORE_IMAGES : 0) |
	       (features->full_subgroups ? DSTOR_VULKAN_CAP_FULL_SUBGROUPS : 0);
}

static uint32_t tier_of(VkPhysicalDevice physical, const VkPhysicalDeviceFeatures *features,
			uint32_t capabilities)
{
	VkPhysicalDeviceVulkan12Properties properties_12 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &properties_12};
	const VkPhysicalDeviceSparseProperties *sparse = &properties.properties.sparseProperties;

	vkGetPhysicalDeviceProperties2(physical, &properties);
	if (!(capabilities & DSTOR_VULKAN_CAP_SPARSE_2D) || !features->sparseResidencyBuffer ||
	    !features->sparseResidencyAliased)
		return 0;
	if (!sparse->residencyNonResidentStrict || sparse->residencyAlignedMipSize ||
	    !features->shaderResourceResidency || !features->shaderResourceMinLod ||
	    !properties_12.filterMinmaxSingleComponentFormats)
		return 1;
	/* Vulkan always allows arrays with a tail, which is all that tier 4 adds to tier 3. */
	return capabilities & DSTOR_VULKAN_CAP_SPARSE_3D ? 4 : 2;
}

int dstor_vulkan_offers_extension(VkPhysicalDevice physical, const char *name)
{
	uint32_t count = 0;
	VkResult result = vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
	DSTOR_CLEANUP(dstor_freep) VkExtensionProperties *all = calloc(count + 1, sizeof(*all));

	if (!all)
		return dstor_fail(ENOMEM, "no memory for the list of extensions");
	if (result == VK_SUCCESS)
		result = vkEnumerateDeviceExtensionProperties(physical, NULL, &count, all);
	for (uint32_t i = 0; result >= 0 && i < count; i++)
		if (strcmp(all[i].extensionName, name) == 0)
			return 1;
	return dstor_vulkan_check(result, "list the device's extensions");
}

static struct features offered_features(VkPhysicalDevice physical, bool has_size_control,
					struct dstor_vulkan_support blank)
{
	VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
					 .pNext = &blank.features_12};

	blank.features_12.pNext = has_size_control ? &blank.subgroups : NULL;
	vkGetPhysicalDeviceFeatures2(physical, &all);
	return read_chain(&all, NULL);
}

static void ask_for_indexing(const struct features *has, struct dstor_vulkan_support *support)
{
	support->features.shaderSampledImageArrayDynamicIndexing =
		has->base.shaderSampledImageArrayDynamicIndexing;
	support->features_12.runtimeDescriptorArray = VK_TRUE;
	support->features_12.descriptorBindingPartiallyBound = VK_TRUE;
	support->features_12.descriptorBindingUpdateUnusedWhilePending = VK_TRUE;
	support->features_12.shaderSampledImageArrayNonUniformIndexing = VK_TRUE;
}

static void ask_for_capabilities(struct dstor_vulkan_support *support)
{
	if (support->capabilities & DSTOR_VULKAN_CAP_HOST_IMPORT)
		support->extensions[support->extension_count++] = host_import;
	if (support->capabilities & DSTOR_VULKAN_CAP_DECODE) {
		support->features.shaderInt64 = VK_TRUE;
		support->features_12.bufferDeviceAddress = VK_TRUE;
		support->features_12.storageBuffer8BitAccess = VK_TRUE;
		support->features_12.shaderInt8 = VK_TRUE;
	}
	if (support->capabilities & DSTOR_VULKAN_CAP_STORE_IMAGES) {
		support->extensions[support->extension_count++] = push_descriptor;
		support->features.shaderStorageImageWriteWithoutFormat = VK_TRUE;
		support->features.shaderStorageImageArrayDynamicIndexing = VK_TRUE;
		support->features.shaderStorageImageExtendedFormats = VK_TRUE;
	}
	if (support->capabilities & DSTOR_VULKAN_CAP_FULL_SUBGROUPS) {
		support->extensions[support->extension_count++] = size_control;
		support->subgroups.subgroupSizeControl = support->subgroups.computeFullSubgroups = VK_TRUE;
	}
}

int dstor_vulkan_query(VkPhysicalDevice physical, struct dstor_vulkan_support *out)
{
	VkPhysicalDeviceProperties properties;
	VkPhysicalDeviceFeatures has;

	if (!physical)
		return dstor_fail(EINVAL, "the physical device is NULL");
	vkGetPhysicalDeviceProperties(physical, &properties);
	vkGetPhysicalDeviceFeatures(physical, &has);

	int family = best_family(physical);

	if (properties.apiVersion < VK_API_VERSION_1_2 || family < 0)
		return dstor_fail(ENOTSUP, "%s lacks Vulkan 1.2, or a queue for graphics or compute",
				  properties.deviceName);

	uint32_t sparse = sparse_capabilities(physical, &has, family);
	struct dstor_vulkan_support support = {
		.tier = tier_of(physical, &has, sparse),
		.capabilities = sparse,
		.queue_family = family,
		.features = {.sparseBinding = sparse != 0,
			     .sparseResidencyImage2D = !!(sparse & DSTOR_VULKAN_CAP_SPARSE_2D),
			     .sparseResidencyImage3D = !!(sparse & DSTOR_VULKAN_CAP_SPARSE_3D),
			     .sparseResidencyAliased = sparse && has.sparseResidencyAliased,
			     .textureCompressionBC = has.textureCompressionBC,
			     /* For a streamed texture's feedback. */
			     .fragmentStoresAndAtomics = has.fragmentStoresAndAtomics},
		.features_12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
				.timelineSemaphore = VK_TRUE},
		.subgroups.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
	};
	int has_import = dstor_vulkan_offers_extension(physical, host_import);
	int has_size_control =
		has_import < 0 ? has_import : dstor_vulkan_offers_extension(physical, size_control);
	int has_pushes = has_size_control < 0 ? has_size_control
					      : dstor_vulkan_offers_extension(physical, push_descriptor);

	if (has_pushes < 0)
		return has_pushes;

	struct features features = offered_features(physical, has_size_control, support);

	if (sparse && features.indexes_images)
		ask_for_indexing(&features, &support);
	support.capabilities |= decode_capabilities(physical, &features, family, has_pushes) |
				(has_import ? DSTOR_VULKAN_CAP_HOST_IMPORT : 0);
	ask_for_capabilities(&support);

	int r = dstor_versioned_write(out, &support, sizeof(support), SUPPORT_FIRST_SIZE);

	if (r == 0)
		out->more_features = support.subgroups.subgroupSizeControl ? &out->subgroups : NULL;
	return r;
}

static bool enables(const VkDeviceCreateInfo *info, const char *extension)
{
	for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
		if (strcmp(info->ppEnabledExtensionNames[i], extension) == 0)
			return true;
	return false;
}

int dstor_vulkan_read_enabled(struct dstor_vulkan *context, const VkDeviceCreateInfo *info)
{
	struct features features = read_chain(info->pNext, info->pEnabledFeatures);

	if (!features.timelines)
		return dstor_fail(EINVAL, "device_info does not enable timelineSemaphore");
	if (!(family_flags(context->physical, context->queue_family) & CAN_UPLOAD))
		return dstor_fail(EINVAL, "queue family %u is not one for graphics or compute",
				  context->queue_family);

	vkGetPhysicalDeviceMemoryProperties(context->physical, &context->memory);
	context->features = features.base;
	context->indexes_images = features.indexes_images;
	context->capabilities =
		sparse_capabilities(context->physical, &features.base, context->queue_family) |
		decode_capabilities(context->physical, &features, context->queue_family,
				    enables(info, push_descriptor)) |
		(enables(info, host_import) ? DSTOR_VULKAN_CAP_HOST_IMPORT : 0);
	return 0;
}

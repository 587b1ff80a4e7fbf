#include "tests/vulkan/inject.h"

enum call_kind {
	CREATES,
	RECORDS,
	RUNS,
	WAITS,
};

_Thread_local struct vulkan_fault vulkan_fault;

static bool strikes(enum call_kind kind)
{
	struct vulkan_fault *fault = &vulkan_fault;
	bool is_loss = fault->result == VK_ERROR_DEVICE_LOST;

	if (fault->is_paused || (is_loss ? kind < RUNS : kind == WAITS) ||
	    (fault->only_creating && kind != CREATES))
		return false;
	if (fault->has_struck)
		return is_loss;
	return fault->has_struck = fault->countdown && --fault->countdown == 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are lists */
#define WRAP(name, parameters, outcome)    \
	VkResult __real_##name parameters; \
	VkResult __wrap_##name parameters; \
	VkResult __wrap_##name parameters  \
	{                                  \
		return outcome;            \
	}
#define FAILS(kind, name, parameters, arguments) \
	WRAP(name, parameters, strikes(kind) ? vulkan_fault.result : __real_##name arguments)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef const VkAllocationCallbacks *callbacks;

FAILS(RUNS, vkQueueSubmit, (VkQueue a, uint32_t b, const VkSubmitInfo *c, VkFence d), (a, b, c, d))
FAILS(RUNS, vkQueueBindSparse, (VkQueue a, uint32_t b, const VkBindSparseInfo *c, VkFence d), (a, b, c, d))
FAILS(RUNS, vkGetSemaphoreCounterValue, (VkDevice a, VkSemaphore b, uint64_t *c), (a, b, c))
FAILS(RECORDS, vkBeginCommandBuffer, (VkCommandBuffer a, const VkCommandBufferBeginInfo *b), (a, b))
FAILS(RECORDS, vkEndCommandBuffer, (VkCommandBuffer a), (a))
FAILS(CREATES, vkAllocateCommandBuffers,
      (VkDevice a, const VkCommandBufferAllocateInfo *b, VkCommandBuffer *c), (a, b, c))
FAILS(CREATES, vkCreateCommandPool,
      (VkDevice a, const VkCommandPoolCreateInfo *b, callbacks c, VkCommandPool *d), (a, b, c, d))
FAILS(CREATES, vkCreateSemaphore, (VkDevice a, const VkSemaphoreCreateInfo *b, callbacks c, VkSemaphore *d),
      (a, b, c, d))
FAILS(CREATES, vkCreateBuffer, (VkDevice a, const VkBufferCreateInfo *b, callbacks c, VkBuffer *d),
      (a, b, c, d))
FAILS(CREATES, vkBindBufferMemory, (VkDevice a, VkBuffer b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d))
FAILS(CREATES, vkMapMemory,
      (VkDevice a, VkDeviceMemory b, VkDeviceSize c, VkDeviceSize d, VkFlags e, void **f), (a, b, c, d, e, f))
FAILS(CREATES, vkCreateImage, (VkDevice a, const VkImageCreateInfo *b, callbacks c, VkImage *d), (a, b, c, d))
FAILS(CREATES, vkBindImageMemory, (VkDevice a, VkImage b, VkDeviceMemory c, VkDeviceSize d), (a, b, c, d))
FAILS(CREATES, vkCreateImageView, (VkDevice a, const VkImageViewCreateInfo *b, callbacks c, VkImageView *d),
      (a, b, c, d))
FAILS(CREATES, vkCreateSampler, (VkDevice a, const VkSamplerCreateInfo *b, callbacks c, VkSampler *d),
      (a, b, c, d))
FAILS(CREATES, vkCreateDescriptorSetLayout,
      (VkDevice a, const VkDescriptorSetLayoutCreateInfo *b, callbacks c, VkDescriptorSetLayout *d),
      (a, b, c, d))
FAILS(CREATES, vkCreateDescriptorPool,
      (VkDevice a, const VkDescriptorPoolCreateInfo *b, callbacks c, VkDescriptorPool *d), (a, b, c, d))
FAILS(CREATES, vkAllocateDescriptorSets,
      (VkDevice a, const VkDescriptorSetAllocateInfo *b, VkDescriptorSet *c), (a, b, c))
FAILS(CREATES, vkCreateQueryPool, (VkDevice a, const VkQueryPoolCreateInfo *b, callbacks c, VkQueryPool *d),
      (a, b, c, d))
FAILS(RUNS, vkGetQueryPoolResults,
      (VkDevice a, VkQueryPool b, uint32_t c, uint32_t d, size_t e, void *f, VkDeviceSize g, VkFlags h),
      (a, b, c, d, e, f, g, h))

static bool refuses(const VkStructureType *link)
{
	return vulkan_fault.refuses_imports && link &&
	       *link == VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT;
}

WRAP(vkAllocateMemory, (VkDevice a, const VkMemoryAllocateInfo *b, callbacks c, VkDeviceMemory *d),
     refuses(b->pNext)	? VK_ERROR_INVALID_EXTERNAL_HANDLE
     : strikes(CREATES) ? vulkan_fault.result
			: __real_vkAllocateMemory(a, b, c, d))

/* The real device goes on, so the wait must still take place. */
static VkResult lost_after(VkResult result)
{
	return strikes(WAITS) ? VK_ERROR_DEVICE_LOST : result;
}

WRAP(vkWaitSemaphores, (VkDevice a, const VkSemaphoreWaitInfo *b, uint64_t c),
     lost_after(__real_vkWaitSemaphores(a, b, c)))

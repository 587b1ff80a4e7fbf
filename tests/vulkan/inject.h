/* Makes one of a thread's Vulkan calls fail, through the linker's --wrap. */
#pragma once

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

struct vulkan_fault {
	VkResult result;    /* lack of memory is for once, and a lost device for good */
	unsigned countdown; /* of the calls that may give it; 0 for never */
	bool only_creating; /* spares the calls that each frame makes */
	bool is_paused;	    /* for the test's own calls */
	bool has_struck;
	bool refuses_imports;
};

extern _Thread_local struct vulkan_fault vulkan_fault;

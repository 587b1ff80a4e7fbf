/*
 * What the decoder and its kernels know of each other. A kernel is a compute shader that includes
 * kernel.glsl, and a task is the job of one of its workgroups. A codec's host side turns a stream into tasks.
 */
#pragma once

#include "vulkan/result.h"

#include <dstor/stages.h>

#include <stdbool.h>
#include <stddef.h>

enum {
	DSTOR_GPU_TASK_WORDS = 7,
	DSTOR_GPU_CODEC_KERNELS_MAX = 16,
	DSTOR_GPU_SOURCE_UNIT = 16, /* a shader may read each aligned unit that holds a byte of its source */
};

/* Task in kernel.glsl. The addresses may be moved until the batch is recorded, so no word may hold one. */
struct dstor_gpu_task {
	VkDeviceAddress source, dest;
	VkDeviceAddress pulled; /* 0, or scratch into which the workgroup first copies its source */
	uint32_t source_size, dest_size;
	uint32_t verdict;		      /* the number of its stream */
	uint32_t words[DSTOR_GPU_TASK_WORDS]; /* the kernel's own */
};

struct dstor_gpu_kernel {
	const char *name;
	const uint32_t *spirv;
	size_t spirv_size;
	uint32_t variant; /* the shader's VARIANT */

	/* A device that lacks any of these leaves the kernel's streams to the CPU. */
	uint32_t invocations;
	uint32_t shared_bytes;
	VkSubgroupFeatureFlags subgroup_operations;

	/* What SUBGROUP_SIZE may be besides 0, such as 32 | 64. It gets the least that the device has. */
	uint32_t subgroup_sizes;

	/* Whether a workgroup copies its source out of host memory, in start_task(), before it reads it. */
	bool pulls;

	/* What the shader finds at batch.constants. They are filled once, from zeros, and on any thread. */
	size_t constants_size;
	void (*fill_constants)(const struct dstor_gpu_kernel *kernel, void *constants);
};

/* One stage of one stream. */
struct dstor_gpu_step {
	const struct dstor_stages *stages;
	const uint8_t *bytes;	      /* the source, for a codec's host side. They may change at any time. */
	VkDeviceAddress source, dest; /* of any alignment */
	uint32_t source_size, dest_size;
	uint32_t row_bytes, row_pitch; /* 0, or the output is cut into rows, of which the last may be short */
};

/* Where a stream's tasks go. */
struct dstor_gpu_plan;

/*
 * Adds @task, but for its verdict and pulled, to the codec's kernel of that index. @cost is how many bytes of
 * full tiles the device could decode in its place, whatever its source holds.
 *
 * -ENOTSUP: the batch would take too long for its output. -ENOMEM has the error text.
 */
int dstor_gpu_plan_task(struct dstor_gpu_plan *plan, unsigned kernel, struct dstor_gpu_task task,
			uint32_t cost);

/* A codec is always the first stage on the device, so that the host can read its framing. */
struct dstor_gpu_codec {
	const struct dstor_gpu_kernel *kernels;
	unsigned kernel_count;

	/* A bit for each kernel that plan() may use for these stages, or 0 to leave them to the CPU. */
	uint32_t (*kernels_for)(const struct dstor_stages *stages);

	/*
	 * Adds the tasks that write every byte of the output and no other, or else reject the stream. After
	 * an error, which needs no text, the decoder drops them.
	 *
	 * -EBADMSG: the framing is wrong, or not that of dest_size bytes.
	 * -ENOTSUP: the kernels cannot write these rows, or at this alignment. It is then asked again, for
	 * one run of scratch that is aligned to 256. If it refuses that too, the stream is left to the CPU.
	 */
	int (*plan)(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step);
};

/* What the decoder's own files share. */
#pragma once

#include "vulkan/decode/decoder.h"
#include "vulkan/decode/kernel.h"
#include "vulkan/memory.h"

#include <stdatomic.h>

enum dstor_gpu_codec_index {
	DSTOR_GPU_CODEC_BCPACK,
	DSTOR_GPU_CODEC_GDEFLATE,
	DSTOR_GPU_CODECS,
};

/* Each kernel has a slot, and they run in this order. The codecs' kernels run side by side. */
enum {
	DSTOR_GPU_SLOT_FETCH, /* runs the kernel that places */
	DSTOR_GPU_SLOT_CODECS,
	DSTOR_GPU_SLOT_UNSHUFFLE = DSTOR_GPU_SLOT_CODECS + DSTOR_GPU_CODECS * DSTOR_GPU_CODEC_KERNELS_MAX,
	DSTOR_GPU_SLOT_SWIZZLE,
	DSTOR_GPU_SLOT_PLACE,
	DSTOR_GPU_SLOTS,
};

/* The first slot of @mask from @slot on, or DSTOR_GPU_SLOTS. */
static inline unsigned dstor_gpu_next_slot(uint64_t mask, unsigned slot)
{
	return mask >> slot ? slot + __builtin_ctzll(mask >> slot) : DSTOR_GPU_SLOTS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @slot */
#define DSTOR_GPU_FOR_EACH_SLOT(slot, mask)                                          \
	for (unsigned slot = dstor_gpu_next_slot(mask, 0); (slot) < DSTOR_GPU_SLOTS; \
	     (slot) = dstor_gpu_next_slot(mask, (slot) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The shaders' push constants. */
struct dstor_gpu_dispatch {
	VkDeviceAddress tasks, verdicts, constants;
};

struct dstor_gpu_slot {
	const struct dstor_gpu_kernel *kernel;
	VkPipeline pipeline;
	void *constants;
	char cause[128]; /* if it has failed */
};

struct dstor_gpu_decoder {
	const struct dstor_vulkan *context;
	struct dstor_gpu_decoder_options options;
	VkPhysicalDeviceLimits limits;
	VkPhysicalDeviceVulkan11Properties limits_11;
	VkPhysicalDeviceSubgroupSizeControlProperties subgroups; /* zeros unless we may choose a size */

	/* The compiler's thread fills these, and then sets the slot's bit. */
	VkPipelineLayout layout;
	struct dstor_gpu_slot slots[DSTOR_GPU_SLOTS];
	_Atomic uint64_t ready;

	pthread_mutex_t lock; /* of the rest */
	pthread_cond_t idle;
	uint64_t wanted, failed, reported;
	bool is_compiling, has_thread;
	pthread_t thread;
};

/* The codec of @stages and its first slot, or NULL. */
const struct dstor_gpu_codec *dstor_gpu_codec_for(const struct dstor_stages *stages, unsigned *slot);

/* dstor_gpu_decoder_ask(), with an error text. */
int dstor_gpu_decoder_require(struct dstor_gpu_decoder *decoder, const struct dstor_pipeline *pipeline);

/* ---- plan.c ---- */

/* Until it is allocated, scratch has addresses from here on, which no device gives out. */
#define DSTOR_GPU_SCRATCH_BASE ((VkDeviceAddress)1 << 62)

struct dstor_gpu_tasks {
	struct dstor_gpu_task *items;
	size_t room;
	uint32_t count;
	uint32_t kept; /* the rest may yet be dropped */
};

/* Starts as zeros, but for the decoder and scratch_max. */
struct dstor_gpu_plan {
	struct dstor_gpu_decoder *decoder;
	struct dstor_gpu_tasks tasks[DSTOR_GPU_SLOTS];
	uint64_t scratch_size, scratch_max;
	uint64_t cost, decoded_size; /* of the codecs' tasks */
	uint32_t *verdicts;	     /* the host's own */
	size_t verdict_room;
	uint32_t stream_count;

	/* Of the stream that is being added. */
	uint64_t touched; /* slots */
	unsigned codec_slot;
	bool may_pull;
};

int dstor_gpu_plan_add(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream);
void dstor_gpu_plan_reset(struct dstor_gpu_plan *plan);
void dstor_gpu_plan_deinit(struct dstor_gpu_plan *plan);

/* A task of zeros, but for its verdict. NULL for -ENOMEM. */
struct dstor_gpu_task *dstor_gpu_plan_push(struct dstor_gpu_plan *plan, unsigned slot);

/* ---- move.c: the kernels that only move bytes ---- */

extern const struct dstor_gpu_kernel dstor_gpu_place_kernel, dstor_gpu_swizzle_kernel,
	dstor_gpu_unshuffle_kernel;

/* These two give -ENOTSUP as a codec does. Their source is in device memory, at a multiple of 16. */
int dstor_gpu_plan_unshuffle(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step);
int dstor_gpu_plan_swizzle(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step, uint32_t tiles);

int dstor_gpu_plan_copy(struct dstor_gpu_plan *plan, unsigned slot, VkDeviceAddress source,
			VkDeviceAddress dest, uint32_t size);

/* Takes what the stream keeps of the whole @output to its places. */
int dstor_gpu_plan_place(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream,
			 VkDeviceAddress output);

/*
 * The context, and the hook through which its clients, the queues of loads and the streamers, add to its
 * submissions. All that is declared here needs the context's lock, which a client's callbacks already hold.
 */
#pragma once

#include "base/list.h"
#include "vulkan/binds.h"
#include "vulkan/result.h"

#include <dstor/vulkan.h>

#include <pthread.h>

enum {
	DSTOR_VULKAN_QUEUES_MAX = 64 /* in one context */
};

struct dstor_vulkan {
	pthread_mutex_t lock;
	struct dstor *ds;
	VkPhysicalDevice physical;
	VkDevice device;
	VkPhysicalDeviceMemoryProperties memory;
	VkPhysicalDeviceFeatures features; /* that are enabled */
	bool indexes_images; /* the descriptor indexing that sparse streaming needs is enabled */
	uint32_t queue_family;
	uint32_t capabilities; /* that are enabled, and that the queue family can use */
	uint32_t path;	       /* as asked for */
	struct dstor_vulkan_stats stats;
	struct dstor_list clients;
	unsigned queue_count;

	/* Each semaphore counts what is beside it. */
	VkSemaphore submission_ended, frame_ended, bind_ended;
	uint64_t submission, frame, bind;

	VkCommandPool pool;
	struct dstor_list recordings; /* the oldest first */
	struct dstor_vulkan_binds binds;
	VkPipelineCache pipeline_cache;
	struct dstor_dispatcher *dispatcher;
	struct dstor_vulkan_storer *storer; /* made at its first use */

	int error; /* that has ended the context */
	char cause[256];
};

/* One submission in the making. Its binds run first, once the previous submission has ended. */
struct dstor_vulkan_batch {
	struct dstor_vulkan *context;
	/*
	 * The calls of dstor_vulkan_submit() count from 1. The device has finished the commands of call
	 * frame_ended, and all that the program had submitted before that call.
	 */
	uint64_t frame, frame_ended;
	bool is_frame;

	VkCommandBuffer commands;
	bool has_commands;
	uint32_t signal_count;
	VkSemaphore signals[DSTOR_VULKAN_QUEUES_MAX + 2];
	uint64_t values[DSTOR_VULKAN_QUEUES_MAX + 2];
};

struct dstor_vulkan_client {
	struct dstor_list link; /* append it to context->clients, and remove it when done */
	bool between_frames;	/* whether dstor_vulkan_wait() serves it too */
	/* Adds its binds and commands. A failure ends the context. */
	int (*prepare)(struct dstor_vulkan_client *client, struct dstor_vulkan_batch *batch);

	/* These may be NULL. The batch is on its way; */
	void (*submitted)(struct dstor_vulkan_client *client);
	/* the context has ended, and the device is done with it; */
	void (*abandon)(struct dstor_vulkan_client *client);
	/* the context is being destroyed, and its lock is not held. */
	void (*destroy)(struct dstor_vulkan_client *client);
};

/*
 * The batch's command buffer. It opens and closes with a barrier between all stages and accesses, the host's
 * reads included, so a client needs barriers only for layouts and between its own commands.
 */
static inline VkCommandBuffer dstor_vulkan_commands(struct dstor_vulkan_batch *batch)
{
	batch->has_commands = true;
	return batch->commands;
}

static inline void dstor_vulkan_signal(struct dstor_vulkan_batch *batch, VkSemaphore timeline, uint64_t value)
{
	batch->signals[batch->signal_count] = timeline;
	batch->values[batch->signal_count++] = value;
}

/* These are gathered into one vkQueueBindSparse(). Of two that begin at the same place, the later holds. */
int dstor_vulkan_bind_tile(struct dstor_vulkan_batch *batch, VkImage image,
			   const VkSparseImageMemoryBind *bind);
int dstor_vulkan_bind_opaque(struct dstor_vulkan_batch *batch, VkImage image, const VkSparseMemoryBind *bind);

/* Makes a batch and submits it. Unless it @is_frame, an empty one is dropped. */
int dstor_vulkan_run(struct dstor_vulkan *context, VkQueue vk_queue, bool is_frame);

/* Waits until the device is done with every submission of ours, or is lost. */
void dstor_vulkan_drain(struct dstor_vulkan *context);

/* Ends the context with @error and the present error text, unless it has ended. Gives its error. */
int dstor_vulkan_end(struct dstor_vulkan *context, int error);

/* 0, or the error that has ended the context, with its text. */
int dstor_vulkan_alive(const struct dstor_vulkan *context);

/* Passes on the result of a call of libdstor, which keeps its error text apart from ours. */
int dstor_vulkan_relay(int result);

/* Gives @record to the program, and empties it. */
int dstor_vulkan_hand_error(struct dstor_error *record, struct dstor_error *out);

int dstor_vulkan_timeline_new(const struct dstor_vulkan *context, VkSemaphore *out);
int dstor_vulkan_timeline_value(const struct dstor_vulkan *context, VkSemaphore timeline, uint64_t *out);

/* Needs no lock. Running out of time is no failure. */
int dstor_vulkan_timeline_wait(const struct dstor_vulkan *context, VkSemaphore timeline, uint64_t value,
			       uint64_t timeout_ns);

/* Frees what dstor_vulkan_run() keeps between batches. */
void dstor_vulkan_recordings_deinit(struct dstor_vulkan *context);

/* Sets the memory types, and the features and capabilities that @info enables. */
int dstor_vulkan_read_enabled(struct dstor_vulkan *context, const VkDeviceCreateInfo *info);

/* Gives 1 or 0. */
int dstor_vulkan_offers_extension(VkPhysicalDevice physical, const char *name);

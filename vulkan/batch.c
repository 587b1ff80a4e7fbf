/* One submission: what the clients add, then one call for the binds and one for the commands. */
#include "base/cleanup.h"
#include "base/error.h"
#include "vulkan/offload/dispatcher.h"

struct recording {
	struct dstor_list link;
	VkCommandBuffer commands;
	uint64_t submission; /* the last that ran it */
};

void dstor_vulkan_recordings_deinit(struct dstor_vulkan *context)
{
	vkDestroyCommandPool(context->device, context->pool, NULL);
	DSTOR_LIST_FOR_EACH(struct recording, recording, &context->recordings, link)
		free(recording);
	free(context->binds.items);
}

/* There must be one. */
static struct recording *oldest_recording(struct dstor_vulkan *context)
{
	return DSTOR_CONTAINER_OF(context->recordings.next, struct recording, link);
}

/* Sees to it that the device is done with the oldest. There come to be as many as frames in flight. */
static int free_a_recording(struct dstor_vulkan *context)
{
	uint64_t ended = 0;
	int r = dstor_vulkan_timeline_value(context, context->submission_ended, &ended);

	if (r < 0 ||
	    (!dstor_list_is_empty(&context->recordings) && oldest_recording(context)->submission <= ended))
		return r;

	DSTOR_CLEANUP(dstor_freep) struct recording *added = calloc(1, sizeof(*added));
	VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
					    .commandPool = context->pool,
					    .commandBufferCount = 1};

	if (!added)
		return dstor_fail(ENOMEM, "no memory for a command buffer");
	r = dstor_vulkan_check(vkAllocateCommandBuffers(context->device, &info, &added->commands),
			       "allocate a command buffer");
	if (r == 0)
		dstor_list_prepend(&context->recordings, &DSTOR_TAKE(added)->link);
	return r;
}

static void full_barrier(VkCommandBuffer commands)
{
	VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
						    VK_ACCESS_HOST_READ_BIT};

	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
			     0, NULL, 0, NULL);
}

int dstor_vulkan_bind_tile(struct dstor_vulkan_batch *batch, VkImage image,
			   const VkSparseImageMemoryBind *bind)
{
	return dstor_vulkan_binds_add(&batch->context->binds,
				      (struct dstor_vulkan_bind){.image = image, .tile = *bind});
}

int dstor_vulkan_bind_opaque(struct dstor_vulkan_batch *batch, VkImage image, const VkSparseMemoryBind *bind)
{
	return dstor_vulkan_binds_add(
		&batch->context->binds,
		(struct dstor_vulkan_bind){.image = image, .is_opaque = true, .opaque = *bind});
}

static int record(struct dstor_vulkan_batch *batch)
{
	struct dstor_vulkan *context = batch->context;
	VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
					 .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
	int r = dstor_vulkan_check(vkBeginCommandBuffer(batch->commands, &info), "record uploads");

	if (r < 0)
		return r;
	full_barrier(batch->commands);
	r = dstor_dispatcher_begin(context->dispatcher, batch);
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_client, client, &context->clients, link)
		if (r >= 0 && (batch->is_frame || client->between_frames))
			r = client->prepare(client, batch);
	if (r < 0)
		return r;
	dstor_dispatcher_finish(context->dispatcher, batch);
	full_barrier(batch->commands);
	return dstor_vulkan_check(vkEndCommandBuffer(batch->commands), "record uploads");
}

/* A queue does not order binds with its other work, so they wait for the copies that used the old ones. */
static int submit_binds(struct dstor_vulkan *context, VkQueue vk_queue)
{
	VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
						.waitSemaphoreValueCount = 1,
						.pWaitSemaphoreValues = &context->submission,
						.signalSemaphoreValueCount = 1,
						.pSignalSemaphoreValues = &(uint64_t){context->bind + 1}};
	int r = dstor_vulkan_binds_submit(&context->binds, vk_queue,
					  (VkBindSparseInfo){.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
							     .pNext = &values,
							     .waitSemaphoreCount = 1,
							     .pWaitSemaphores = &context->submission_ended,
							     .signalSemaphoreCount = 1,
							     .pSignalSemaphores = &context->bind_ended});

	if (r < 0)
		return r;
	context->bind++;
	context->stats.bind_calls++;
	context->stats.binds += r;
	return 0;
}

static int submit(struct dstor_vulkan_batch *batch, VkQueue vk_queue)
{
	struct dstor_vulkan *context = batch->context;
	bool has_binds = context->binds.count;
	int r = has_binds ? submit_binds(context, vk_queue) : 0;

	if (r < 0)
		return r;
	dstor_vulkan_signal(batch, context->submission_ended, context->submission + 1);

	VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
						.waitSemaphoreValueCount = has_binds,
						.pWaitSemaphoreValues = &context->bind,
						.signalSemaphoreValueCount = batch->signal_count,
						.pSignalSemaphoreValues = batch->values};
	/* After binds the barriers alone are of use: they hold later work behind the wait. */
	VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			     .pNext = &values,
			     .waitSemaphoreCount = has_binds,
			     .pWaitSemaphores = &context->bind_ended,
			     .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
			     .commandBufferCount = batch->has_commands || has_binds,
			     .pCommandBuffers = &batch->commands,
			     .signalSemaphoreCount = batch->signal_count,
			     .pSignalSemaphores = batch->signals};

	r = dstor_vulkan_check(vkQueueSubmit(vk_queue, 1, &info, VK_NULL_HANDLE), "submit uploads");
	if (r < 0)
		return r;
	context->submission++;
	context->stats.submissions++;
	if (info.commandBufferCount) {
		dstor_dispatcher_submitted(context->dispatcher);
		oldest_recording(context)->submission = context->submission;
		dstor_list_move(&context->recordings, &oldest_recording(context)->link);
	}
	return 0;
}

static int run(struct dstor_vulkan *context, VkQueue vk_queue, bool is_frame)
{
	struct dstor_vulkan_batch batch = {
		.context = context, .frame = context->frame + is_frame, .is_frame = is_frame};
	int r = dstor_vulkan_timeline_value(context, context->frame_ended, &batch.frame_ended);

	if (r == 0)
		r = free_a_recording(context);
	if (r < 0)
		return r;
	batch.commands = oldest_recording(context)->commands;
	r = record(&batch);
	if (is_frame)
		dstor_vulkan_signal(&batch, context->frame_ended, batch.frame);
	if (r == 0 && (batch.has_commands || batch.signal_count))
		r = submit(&batch, vk_queue);
	if (r < 0)
		return r;

	context->frame = batch.frame;
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_client, client, &context->clients, link)
		if (client->submitted && (is_frame || client->between_frames))
			client->submitted(client);
	return 0;
}

int dstor_vulkan_run(struct dstor_vulkan *context, VkQueue vk_queue, bool is_frame)
{
	if (!vk_queue)
		return dstor_fail(EINVAL, "the VkQueue is NULL");

	int r = context->error ? context->error : run(context, vk_queue, is_frame);

	return r < 0 ? dstor_vulkan_end(context, r) : 0;
}

int dstor_vulkan_submit(struct dstor_vulkan *context, VkQueue vk_queue)
{
	DSTOR_LOCKED(&context->lock);

	return dstor_vulkan_run(context, vk_queue, true);
}

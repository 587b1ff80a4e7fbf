#include "vulkan/context.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "vulkan/load/store.h"
#include "vulkan/offload/dispatcher.h"

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_options, pipeline_cache),
	STATS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_stats, gpu_decode_ns),
};

DSTOR_DEFINE_CLEANUP(struct dstor_vulkan *, dstor_vulkan_destroy)

const char *dstor_vulkan_last_error(void)
{
	return dstor_error_text();
}

int dstor_vulkan_relay(int result)
{
	return result < 0 ? dstor_fail(-result, "%s", dstor_last_error()) : result;
}

int dstor_vulkan_hand_error(struct dstor_error *record, struct dstor_error *out)
{
	int r = dstor_versioned_write(out, record, sizeof(*record), DSTOR_ERROR_FIRST_SIZE);

	if (r == 0)
		*record = (struct dstor_error){0};
	return r;
}

int dstor_vulkan_timeline_new(const struct dstor_vulkan *context, VkSemaphore *out)
{
	VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
					  .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
	VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
	VkSemaphore timeline;
	int r = dstor_vulkan_check(vkCreateSemaphore(context->device, &info, NULL, &timeline),
				   "create a semaphore");

	if (r == 0)
		*out = timeline;
	return r;
}

int dstor_vulkan_timeline_value(const struct dstor_vulkan *context, VkSemaphore timeline, uint64_t *out)
{
	return dstor_vulkan_check(vkGetSemaphoreCounterValue(context->device, timeline, out),
				  "read a semaphore");
}

int dstor_vulkan_timeline_wait(const struct dstor_vulkan *context, VkSemaphore timeline, uint64_t value,
			       uint64_t timeout_ns)
{
	VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
				    .semaphoreCount = 1,
				    .pSemaphores = &timeline,
				    .pValues = &value};

	return dstor_vulkan_check(vkWaitSemaphores(context->device, &info, timeout_ns), "wait for uploads");
}

void dstor_vulkan_drain(struct dstor_vulkan *context)
{
	/* On a lost device these return in finite time. The last binds may lack their submission. */
	if (context->submission)
		dstor_vulkan_timeline_wait(context, context->submission_ended, context->submission,
					   UINT64_MAX);
	if (context->frame)
		dstor_vulkan_timeline_wait(context, context->frame_ended, context->frame, UINT64_MAX);
	if (context->bind)
		dstor_vulkan_timeline_wait(context, context->bind_ended, context->bind, UINT64_MAX);
}

int dstor_vulkan_alive(const struct dstor_vulkan *context)
{
	return context->error ? dstor_fail(-context->error, "%s", context->cause) : 0;
}

int dstor_vulkan_end(struct dstor_vulkan *context, int error)
{
	if (!context->error) {
		context->error = error;
		snprintf(context->cause, sizeof(context->cause), "%s", dstor_error_text());
		/* The host may not raise a semaphore past a signal that is still pending. */
		dstor_vulkan_drain(context);
		DSTOR_LIST_FOR_EACH(struct dstor_vulkan_client, client, &context->clients, link)
			if (client->abandon)
				client->abandon(client);
	}
	return dstor_vulkan_alive(context);
}

static int check_path(const struct dstor_vulkan *context)
{
	if (context->path > DSTOR_VULKAN_PATH_COPY)
		return dstor_fail(EINVAL, "there is no path %u", context->path);
	if (context->path == DSTOR_VULKAN_PATH_WRAP && dstor_host(context->ds) != DSTOR_HOST_EMBEDDED)
		return dstor_fail(ENOTSUP, "DSTOR_VULKAN_PATH_WRAP needs an embedded engine");
	if (context->path == DSTOR_VULKAN_PATH_IMPORT &&
	    !(context->capabilities & DSTOR_VULKAN_CAP_HOST_IMPORT))
		return dstor_fail(ENOTSUP, "DSTOR_VULKAN_PATH_IMPORT needs VK_EXT_external_memory_host");
	return 0;
}

static int create_objects(struct dstor_vulkan *context)
{
	VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					.queueFamilyIndex = context->queue_family};
	VkCommandPool pool;
	int r = dstor_vulkan_check(vkCreateCommandPool(context->device, &info, NULL, &pool),
				   "create a command pool");

	if (r < 0)
		return r;
	context->pool = pool;
	r = dstor_vulkan_timeline_new(context, &context->submission_ended);
	if (r == 0)
		r = dstor_vulkan_timeline_new(context, &context->frame_ended);
	return r < 0 ? r : dstor_vulkan_timeline_new(context, &context->bind_ended);
}

int dstor_vulkan_create(struct dstor *ds, const struct dstor_vulkan_options *options,
			struct dstor_vulkan **out)
{
	struct dstor_vulkan_options ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), OPTIONS_FIRST_SIZE, options);

	if (r < 0)
		return r;
	if (!ds || !ours.physical_device || !ours.device || !ours.device_info)
		return dstor_fail(EINVAL,
				  "a context needs a connection, physical_device, device and device_info");
	if (ours.flags || ours.reserved)
		return dstor_fail(EINVAL, "the options set an unknown flag or a reserved field");

	DSTOR_CLEANUP(dstor_vulkan_destroyp) struct dstor_vulkan *context = malloc(sizeof(*context));

	if (!context)
		return dstor_fail(ENOMEM, "no memory for a context");
	*context = (struct dstor_vulkan){.lock = PTHREAD_MUTEX_INITIALIZER,
					 .ds = ds,
					 .physical = ours.physical_device,
					 .device = ours.device,
					 .queue_family = ours.queue_family,
					 .path = ours.path,
					 .pipeline_cache = ours.pipeline_cache};
	dstor_list_init(&context->clients);
	dstor_list_init(&context->recordings);

	r = dstor_vulkan_read_enabled(context, ours.device_info);
	if (r == 0)
		r = check_path(context);
	if (r == 0)
		r = create_objects(context);
	if (r == 0)
		r = dstor_dispatcher_new(context, &ours);
	if (r < 0)
		return r;
	context->stats.capabilities = context->capabilities;
	*out = DSTOR_TAKE(context);
	return 0;
}

void dstor_vulkan_destroy(struct dstor_vulkan *context)
{
	if (!context)
		return;
	dstor_vulkan_drain(context);
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_client, client, &context->clients, link)
		if (client->destroy)
			client->destroy(client);
	dstor_vulkan_recordings_deinit(context);
	dstor_dispatcher_free(context->dispatcher);
	dstor_vulkan_storer_free(context, context->storer);
	vkDestroySemaphore(context->device, context->submission_ended, NULL);
	vkDestroySemaphore(context->device, context->frame_ended, NULL);
	vkDestroySemaphore(context->device, context->bind_ended, NULL);
	free(context);
}

int dstor_vulkan_get_stats(struct dstor_vulkan *context, struct dstor_vulkan_stats *out)
{
	DSTOR_LOCKED(&context->lock);

	return dstor_versioned_write(out, &context->stats, sizeof(context->stats), STATS_FIRST_SIZE);
}

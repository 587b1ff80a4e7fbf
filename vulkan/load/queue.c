#include "vulkan/load/queue.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"

#include <inttypes.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_queue_options, staging_bytes),
	PROGRESS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_progress, ended),
	CAPACITY_DEFAULT = 65536,
	STAGING_DEFAULT = 64 << 20,
	STAGING_MIN = 256 << 10,
	READS_MIN = 16384,
	STAGING_FOR_A_READ = 32 << 10, /* so that tiles can fill a large staging */
	/* A wait sleeps on one thing, and looks at the others this often. */
	NAP_NS = 2000000,
};

#define STAGING_MAX (4 * DSTOR_GIB)

DSTOR_DEFINE_CLEANUP(struct dstor_vulkan_queue *, dstor_vulkan_queue_destroy)

static struct dstor_vulkan_queue *queue_of(struct dstor_vulkan_client *client)
{
	return DSTOR_CONTAINER_OF(client, struct dstor_vulkan_queue, client);
}

static void tell_result(const struct dstor_vulkan_job *job)
{
	if (job->load.result)
		*job->load.result = job->result;
}

static void count_end(struct dstor_vulkan_stats *stats, const struct dstor_vulkan_job *job)
{
	stats->ended_loads++;
	stats->cancelled_loads += job->result == -ECANCELED;
	stats->failed_loads += job->result && job->result != -ECANCELED;
}

static void end_all_jobs(struct dstor_vulkan_queue *queue, int code, const char *cause)
{
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_job, job, &queue->jobs, link) {
		dstor_vulkan_job_fail(queue, job, code, cause);
		tell_result(job);
		count_end(&queue->context->stats, job);
	}
}

static int prepare(struct dstor_vulkan_client *client, struct dstor_vulkan_batch *batch)
{
	struct dstor_vulkan_queue *queue = queue_of(client);
	struct dstor_vulkan_wave wave;
	uint64_t last = 0;
	int r = dstor_vulkan_feed(queue);

	wave.batch = batch;
	wave.count = wave.transition_count = 0;
	wave.has_stores = false;
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_part, part, &queue->reading, link) {
		if (r < 0 || part->is_pending ||
		    (&part->link != queue->reading.next &&
		     !dstor_dispatcher_may_upload(batch, part->size, part->is_on_device)))
			break;
		r = dstor_vulkan_wave_add(&wave, part);
		part->submission = queue->context->submission + 1;
		if (part->next.is_at_end) {
			/* Now, since another thread may see the semaphore as soon as the batch has left. */
			tell_result(part->job);
			last = part->job->number;
		}
	}
	if (r < 0)
		return r;
	dstor_vulkan_wave_flush(&wave);
	if (last)
		dstor_vulkan_signal(batch, queue->semaphore, last);
	return 0;
}

static void submitted(struct dstor_vulkan_client *client)
{
	struct dstor_vulkan_queue *queue = queue_of(client);

	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_part, part, &queue->reading, link) {
		if (!part->submission)
			break;

		struct dstor_vulkan_job *job = DSTOR_TAKE(part->job);

		dstor_list_move(&queue->uploading, &part->link);
		queue->submission = part->submission;
		if (part->next.is_at_end) {
			queue->submitted = job->number;
			count_end(&queue->context->stats, job);
			dstor_list_remove(&job->link);
			free(job);
		}
	}
}

/* The signals of one submission come in any order, so each is waited for. */
static void await_device(const struct dstor_vulkan_queue *queue)
{
	if (!queue->submission)
		return;
	dstor_vulkan_timeline_wait(queue->context, queue->context->submission_ended, queue->submission,
				   UINT64_MAX);
	dstor_vulkan_timeline_wait(queue->context, queue->semaphore, queue->submitted, UINT64_MAX);
}

static void abandon(struct dstor_vulkan_client *client)
{
	struct dstor_vulkan_queue *queue = queue_of(client);
	const struct dstor_vulkan *context = queue->context;
	VkSemaphoreSignalInfo release = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
					 .semaphore = queue->semaphore,
					 .value = queue->enqueued};

	dstor_offload_cancel(queue->offload, 0, 0);
	end_all_jobs(queue, context->error, context->cause);
	await_device(queue);
	/* If a lost device refuses this, it has released the waiters itself. */
	if (queue->enqueued > queue->submitted)
		vkSignalSemaphore(context->device, &release);
}

static void destroy(struct dstor_vulkan_client *client)
{
	dstor_vulkan_queue_destroy(queue_of(client));
}

static int open_queue(struct dstor_vulkan_queue *queue, const struct dstor_vulkan_queue_options *options)
{
	struct dstor_vulkan *context = queue->context;
	uint64_t staging_bytes = options->staging_bytes ? options->staging_bytes : STAGING_DEFAULT;
	struct dstor_queue_options reads = {
		.capacity = (uint32_t)dstor_max(staging_bytes / STAGING_FOR_A_READ, READS_MIN),
		.priority = options->priority,
		.name = options->name};
	DSTOR_LOCKED(&context->lock);
	int r = dstor_vulkan_alive(context);

	if (r == 0 && context->queue_count == DSTOR_VULKAN_QUEUES_MAX)
		r = dstor_fail(ENOSPC, "a context has at most %d queues", DSTOR_VULKAN_QUEUES_MAX);
	if (r == 0)
		r = dstor_offload_new(context, &reads, &queue->offload);
	if (r == 0)
		r = dstor_vulkan_timeline_new(context, &queue->semaphore);
	if (r == 0)
		r = dstor_vulkan_staging_init(&queue->staging, context, staging_bytes);
	if (r < 0)
		return r;
	dstor_list_append(&context->clients, &queue->client.link);
	context->queue_count++;
	return 0;
}

int dstor_vulkan_queue_create(struct dstor_vulkan *context, const struct dstor_vulkan_queue_options *options,
			      struct dstor_vulkan_queue **out)
{
	struct dstor_vulkan_queue_options ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), OPTIONS_FIRST_SIZE, options);

	if (r < 0)
		return r;
	if (ours.flags)
		return dstor_fail(EINVAL, "the options have an unknown flag");
	if (ours.staging_bytes && (ours.staging_bytes < STAGING_MIN || ours.staging_bytes > STAGING_MAX))
		return dstor_fail(EINVAL, "staging_bytes is %" PRIu64 ", not from 256 KiB to 4 GiB",
				  ours.staging_bytes);

	DSTOR_CLEANUP(dstor_vulkan_queue_destroyp) struct dstor_vulkan_queue *queue = malloc(sizeof(*queue));

	if (!queue)
		return dstor_fail(ENOMEM, "no memory for a queue");
	*queue = (struct dstor_vulkan_queue){
		.client = {.between_frames = true,
			   .prepare = prepare,
			   .submitted = submitted,
			   .abandon = abandon,
			   .destroy = destroy},
		.context = context,
		.capacity = ours.capacity ? ours.capacity : CAPACITY_DEFAULT,
	};
	dstor_list_init(&queue->client.link);
	dstor_list_init(&queue->jobs);
	dstor_list_init(&queue->reading);
	dstor_list_init(&queue->uploading);
	r = open_queue(queue, &ours);
	if (r == 0)
		*out = DSTOR_TAKE(queue);
	return r;
}

static void leave_context(struct dstor_vulkan_queue *queue)
{
	DSTOR_LOCKED(&queue->context->lock);

	queue->context->queue_count -= !dstor_list_is_empty(&queue->client.link);
	dstor_list_remove(&queue->client.link);
	if (!queue->context->error)
		end_all_jobs(queue, -ECANCELED, "");
	if (queue->offload)
		dstor_offload_stop(queue->offload);
}

void dstor_vulkan_queue_destroy(struct dstor_vulkan_queue *queue)
{
	if (!queue)
		return;
	leave_context(queue);
	/* Without the lock, so that frames go on meanwhile. */
	if (queue->offload)
		dstor_offload_settle(queue->offload);
	await_device(queue);

	DSTOR_LOCKED(&queue->context->lock);

	dstor_offload_free(queue->offload);
	dstor_list_splice_front(&queue->reading, &queue->uploading);
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_part, part, &queue->reading, link)
		dstor_vulkan_part_free(queue, part);
	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_job, job, &queue->jobs, link)
		free(job);
	dstor_vulkan_staging_deinit(&queue->staging);
	vkDestroySemaphore(queue->context->device, queue->semaphore, NULL);
	free(queue);
}

VkSemaphore dstor_vulkan_queue_semaphore(const struct dstor_vulkan_queue *queue)
{
	return queue->semaphore;
}

static int feed_or_end(struct dstor_vulkan_queue *queue)
{
	int r = queue->context->error ? queue->context->error : dstor_vulkan_feed(queue);

	return r < 0 ? dstor_vulkan_end(queue->context, r) : 0;
}

int dstor_vulkan_enqueue(struct dstor_vulkan_queue *queue, const struct dstor_vulkan_load *load,
			 uint64_t *number)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_vulkan_job *job = NULL;
	int r = dstor_vulkan_job_new(load, queue->context->capabilities, &job);

	if (r == 0)
		r = dstor_dispatcher_check_side(queue->context->dispatcher, job->load.decode);
	if (r < 0)
		return r;

	DSTOR_LOCKED(&queue->context->lock);

	if (queue->context->error)
		return dstor_vulkan_alive(queue->context);
	if (queue->enqueued - queue->submitted == queue->capacity)
		return dstor_fail(EAGAIN, "the queue's %u loads wait for dstor_vulkan_submit()",
				  queue->capacity);
	job->number = ++queue->enqueued;
	if (number)
		*number = job->number;
	if (job->load.result)
		*job->load.result = -EINPROGRESS;
	if (!queue->uncut)
		queue->uncut = job;
	dstor_list_append(&queue->jobs, &DSTOR_TAKE(job)->link);

	/* The load is taken, so a failure from here on is its outcome. */
	feed_or_end(queue);
	return 0;
}

int dstor_vulkan_cancel(struct dstor_vulkan_queue *queue, uint64_t mask, uint64_t value)
{
	DSTOR_LOCKED(&queue->context->lock);

	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_job, job, &queue->jobs, link)
		if ((job->load.tag & mask) == value)
			dstor_vulkan_job_fail(queue, job, -ECANCELED, "");
	return dstor_offload_cancel(queue->offload, mask, value);
}

static uint64_t last_arrived(struct dstor_vulkan_queue *queue)
{
	uint64_t number = queue->submitted;

	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_part, part, &queue->reading, link) {
		if (part->is_pending)
			break;
		number += part->next.is_at_end;
	}
	return number;
}

static int read_semaphore(struct dstor_vulkan_queue *queue, uint64_t *out)
{
	int r = dstor_vulkan_timeline_value(queue->context, queue->semaphore, out);

	return r < 0 ? dstor_vulkan_end(queue->context, r) : 0;
}

int dstor_vulkan_get_progress(struct dstor_vulkan_queue *queue, struct dstor_vulkan_progress *out)
{
	DSTOR_LOCKED(&queue->context->lock);
	int r = feed_or_end(queue);
	struct dstor_vulkan_progress progress = {
		.enqueued = queue->enqueued, .arrived = last_arrived(queue), .submitted = queue->submitted};

	if (r == 0)
		r = read_semaphore(queue, &progress.ended);
	return r < 0 ? r : dstor_versioned_write(out, &progress, sizeof(progress), PROGRESS_FIRST_SIZE);
}

/* Sleeps, without the lock, on what stands between load @number and its end. */
static int nap(struct dstor_vulkan_queue *queue, uint64_t number, uint64_t timeout_ns)
{
	struct dstor_vulkan *context = queue->context;
	const struct dstor_vulkan_part *oldest =
		DSTOR_LIST_FIRST(&queue->uploading, struct dstor_vulkan_part, link);
	uint64_t submission = oldest ? oldest->submission : 0;
	bool is_submitted = number <= queue->submitted;
	int r;

	if (!is_submitted && !dstor_list_is_empty(&queue->reading)) {
		r = dstor_offload_nap(queue->offload, timeout_ns);
	} else {
		pthread_mutex_unlock(&context->lock);
		r = is_submitted ? dstor_vulkan_timeline_wait(context, queue->semaphore, number, timeout_ns)
				 : dstor_vulkan_timeline_wait(context, context->submission_ended, submission,
							      timeout_ns);
		pthread_mutex_lock(&context->lock);
	}
	return r < 0 ? dstor_vulkan_end(context, r) : 0;
}

int dstor_vulkan_wait(struct dstor_vulkan_queue *queue, VkQueue vk_queue, uint64_t number, int64_t timeout_ns)
{
	uint64_t deadline = timeout_ns < 0 ? UINT64_MAX : dstor_now_ns() + timeout_ns;
	DSTOR_LOCKED(&queue->context->lock);

	if (number > queue->enqueued)
		return dstor_fail(EINVAL, "there is no load %" PRIu64 ": the last is %" PRIu64, number,
				  queue->enqueued);
	for (;;) {
		uint64_t ended = 0;
		int r = dstor_vulkan_run(queue->context, vk_queue, false);

		if (r == 0)
			r = read_semaphore(queue, &ended);
		if (r < 0 || ended >= number)
			return r;

		uint64_t now = dstor_now_ns();

		if (now >= deadline)
			return dstor_fail(ETIMEDOUT, "load %" PRIu64 " has not ended", number);
		r = nap(queue, number, dstor_min(deadline - now, NAP_NS));
		/* Freeing the parts can wait for the next call. */
		if (r == 0)
			r = read_semaphore(queue, &ended);
		if (r < 0 || ended >= number)
			return r;
	}
}

int dstor_vulkan_take_error(struct dstor_vulkan_queue *queue, struct dstor_error *out)
{
	DSTOR_LOCKED(&queue->context->lock);

	return dstor_vulkan_hand_error(&queue->error, out);
}

/* The reading half of a queue: from jobs to parts that have arrived. */
#include "base/cleanup.h"
#include "base/error.h"
#include "vulkan/load/queue.h"
#include "vulkan/load/store.h"

enum {
	PART_MAX = 32 << 20,
	PARTS_IN_RING = 4,
	DIRECT_ALIGNMENT = 4096, /* which lets a plain read go straight to staging */
	SMALL_ALIGNMENT = 256,
};

void dstor_vulkan_job_fail(struct dstor_vulkan_queue *queue, struct dstor_vulkan_job *job, int code,
			   const char *cause)
{
	struct dstor_error *error = &queue->error;

	if (job->result)
		return;
	job->result = code;
	if (code == -ECANCELED)
		return;
	if (!error->failures || job->number < queue->error_number) {
		queue->error_number = job->number;
		error->tag = job->load.tag;
		error->user_data = job->load.user_data;
		error->code = code;
		snprintf(error->message, sizeof(error->message), "%s", cause);
	}
	error->failures += error->failures < UINT32_MAX;
}

void dstor_vulkan_part_free(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part)
{
	if (part->staging == &part->own_staging)
		queue->has_oversized_part = false;
	dstor_vulkan_staging_deinit(&part->own_staging);
	dstor_vulkan_store_release(queue->context, part);
	free(part);
}

static int take_ends(struct dstor_vulkan_queue *queue)
{
	int r = dstor_offload_poll(queue->offload);

	for (struct dstor_offload_end end; dstor_offload_reap(queue->offload, &end);) {
		struct dstor_vulkan_part *part =
			(void *)(uintptr_t)end.user_data; /* NOLINT(performance-no-int-to-ptr) */

		if (end.result < 0)
			dstor_vulkan_job_fail(queue, part->job, end.result, end.cause);
		part->is_pending = false;
		part->is_on_device = end.is_on_device;
	}
	return r;
}

static int free_uploaded(struct dstor_vulkan_queue *queue)
{
	uint64_t ended = 0;

	if (dstor_list_is_empty(&queue->uploading))
		return 0;

	int r = dstor_vulkan_timeline_value(queue->context, queue->context->submission_ended, &ended);

	DSTOR_LIST_FOR_EACH(struct dstor_vulkan_part, part, &queue->uploading, link) {
		if (r < 0 || part->submission > ended)
			break;
		queue->ring_start = part->ring_end;
		dstor_list_remove(&part->link);
		dstor_vulkan_part_free(queue, part);
	}
	if (dstor_list_is_empty(&queue->uploading) && dstor_list_is_empty(&queue->reading))
		queue->ring_start = queue->ring_end = 0;
	return r;
}

/* Where @size bytes would begin, counted as the ring's ends are. -EAGAIN until earlier parts are done. */
static int64_t find_room(const struct dstor_vulkan_queue *queue, uint64_t size)
{
	uint64_t room = queue->staging.size;
	uint64_t start =
		dstor_align_up(queue->ring_end, size < DIRECT_ALIGNMENT ? SMALL_ALIGNMENT : DIRECT_ALIGNMENT);

	if (size > room)
		return queue->has_oversized_part ? -EAGAIN : 0;
	if (start % room + size > room)
		start += room - start % room;
	return start + size - queue->ring_start > room ? -EAGAIN : (int64_t)start;
}

static int place(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part, uint64_t size)
{
	int64_t start = find_room(queue, size);

	if (start < 0)
		return (int)start;
	if (size > queue->staging.size) {
		queue->has_oversized_part = true;
		part->staging = &part->own_staging;
		return dstor_vulkan_staging_init(part->staging, queue->context, size);
	}
	part->staging = &queue->staging;
	part->offset = start % queue->staging.size;
	part->ring_end = start + size;
	return 0;
}

struct start {
	struct dstor_vulkan_queue *queue;
	struct dstor_vulkan_part *part;
	int result;
};

static int order_part(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part,
		      const struct dstor_request *requests, size_t count)
{
	struct dstor_offload_order order = {.requests = requests,
					    .count = (uint32_t)count,
					    .decode = part->job->load.decode,
					    .size = part->size,
					    .tag = part->job->load.tag,
					    .user_data = (uintptr_t)part};
	uint64_t extent = dstor_offload_extent(queue->offload, &order);

	/* A few bytes of a huge stream are not worth staging of their own, and are left to the CPU. */
	if (extent <= queue->staging.size || part->size > queue->staging.size)
		order.size = extent;

	int r = place(queue, part, order.size);

	order.staging = part->staging;
	order.offset = part->offset;
	if (r == 0)
		r = dstor_offload_enqueue(queue->offload, &order);
	part->is_pending = r == 0;
	return r;
}

/* It keeps its failure to itself, or the archive would put its own words over ours. */
static int sink(void *context, const struct dstor_request *requests, size_t count)
{
	struct start *start = context;

	start->result = order_part(start->queue, start->part, requests, count);
	return 0;
}

static int order_from_archive(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part)
{
	const struct dstor_vulkan_load *wanted = &part->job->load;
	struct start start = {queue, part, 0};
	struct dstor_load load = {.struct_size = sizeof(load),
				  .flags = wanted->flags & DSTOR_LOAD_SKIP_CRC,
				  .asset = wanted->asset,
				  .sink = sink,
				  .sink_context = &start};
	int r = wanted->image ? dstor_archive_load_texture(wanted->archive, NULL, &load, &part->region)
			      : dstor_archive_load_range(wanted->archive, NULL, &load,
							 wanted->asset_offset + part->start, part->size);

	return r < 0 ? dstor_vulkan_relay(r) : start.result;
}

static uint64_t part_limit(const struct dstor_vulkan_queue *queue, const struct dstor_vulkan_load *load)
{
	const struct dstor_dispatcher *dispatcher = queue->context->dispatcher;
	uint64_t limit = dstor_min(queue->staging.size / PARTS_IN_RING, PART_MAX);
	uint64_t capped = dstor_router_part_limit(&dispatcher->router);
	struct dstor_request first;

	/* Each piece of a stream would cost the GPU all of it. An asset's first stream has its finest mip. */
	if (capped < limit && load->archive &&
	    dstor_dispatcher_side(dispatcher, load->decode) == DSTOR_VULKAN_DECODE_ON_GPU &&
	    dstor_archive_stream(load->archive, load->asset, 0, &first) == 0)
		capped = dstor_max(capped, first.dest_size);
	return dstor_min(limit, capped);
}

static int read_part(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part)
{
	struct dstor_vulkan_job *job = queue->uncut;
	struct dstor_request request = job->request;

	dstor_vulkan_cut(job, part_limit(queue, &job->load), part);
	/* As a rule this spares a full queue the listing of the part's streams. */
	if (find_room(queue, part->size) < 0)
		return -EAGAIN;
	if (job->load.archive)
		return order_from_archive(queue, part);
	if (part->size != job->size) {
		request.source_offset += part->start;
		request.source_size = request.dest_size = (uint32_t)part->size;
	}
	return order_part(queue, part, &request, 1);
}

/* A job that has failed ends with an empty part, which keeps its place in the order. */
static int start_part(struct dstor_vulkan_queue *queue)
{
	struct dstor_vulkan_job *job = queue->uncut;
	struct dstor_vulkan_part *part = malloc(sizeof(*part));

	if (!part)
		return dstor_fail(ENOMEM, "no memory for a part of a load");
	*part = (struct dstor_vulkan_part){.job = job, .next.is_at_end = true, .ring_end = queue->ring_end};

	int r = job->result ? 0 : read_part(queue, part);

	if (r < 0) {
		dstor_vulkan_part_free(queue, part);
		if (r == -EAGAIN)
			return r;
		dstor_vulkan_job_fail(queue, job, r, dstor_error_text());
		return 0;
	}
	r = part->size && job->is_stored ? dstor_vulkan_store_prepare(queue->context, part) : 0;
	if (r < 0)
		dstor_vulkan_job_fail(queue, job, r, dstor_error_text());
	dstor_list_append(&queue->reading, &part->link);
	queue->ring_end = part->ring_end;
	job->cursor = part->next;
	if (job->cursor.is_at_end)
		queue->uncut = DSTOR_LIST_NEXT(&queue->jobs, job, link);
	return 0;
}

int dstor_vulkan_feed(struct dstor_vulkan_queue *queue)
{
	int r = free_uploaded(queue);

	if (r == 0)
		r = take_ends(queue);
	if (r < 0 || !queue->uncut)
		return r;
	while (r == 0 && queue->uncut)
		r = start_part(queue);
	/* If the daemon is gone, the reads end by themselves. */
	dstor_offload_submit(queue->offload);
	return r == -EAGAIN ? 0 : r;
}

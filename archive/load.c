/* A byte range of an asset, as the requests of the streams that it touches. */
#include "archive/archive.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "client/inspect.h"
#include "codec/pipeline.h"

#include <inttypes.h>

enum {
	LOAD_FIRST_SIZE = 72,
	PART_MAX = 256,
	NEEDS_CALLER_FOR_ROOM = DSTOR_QUEUE_MANUAL_SUBMIT | DSTOR_QUEUE_NONBLOCK | DSTOR_QUEUE_COMPLETIONS,
};

struct plan {
	struct dstor_archive *archive;
	struct dstor_load load;
	struct dstor_entry entry;
	uint64_t offset;
	uint64_t size;
	uint32_t first_stream;
	uint32_t stream_count;
};

static int plan_asset(struct plan *plan, struct dstor_archive *archive, const struct dstor_load *theirs)
{
	const struct dstor_load *load = &plan->load;
	int r = dstor_versioned_read(&plan->load, sizeof(plan->load), LOAD_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if ((load->flags & ~DSTOR_LOAD_SKIP_CRC) || load->reserved)
		return dstor_fail(EINVAL, "the load sets an unknown flag or a reserved field");
	if (!load->dest_buffer)
		return dstor_fail(EINVAL, "the load has no dest_buffer");
	if (!archive->file)
		return dstor_fail(EINVAL, "%s was opened without a connection", archive->index.path);

	plan->archive = archive;
	r = load->name ? dstor_entry_find(archive, load->name, &plan->entry)
		       : dstor_entry_at(archive, load->asset, &plan->entry);
	if (r < 0)
		return r;
	if (plan->entry.record.kind != DSTOR_ASSET_FILE)
		return dstor_fail(ENOTSUP,
				  "'%s' is an asset of kind %u, which is newer than libdstor " DSTOR_VERSION,
				  plan->entry.name, plan->entry.record.kind);
	return 0;
}

static int plan_range(struct plan *plan, uint64_t offset, uint64_t size)
{
	const struct dstor_entry *entry = &plan->entry;
	uint64_t buffer_size = dstor_buffer_size(plan->load.dest_buffer);
	uint32_t last;

	if (!dstor_range_fits(offset, size, entry->record.size))
		return dstor_fail(EINVAL,
				  "%" PRIu64 " bytes at %" PRIu64 " pass the end of '%s', which has %" PRIu64,
				  size, offset, entry->name, entry->record.size);
	if (!dstor_range_fits(plan->load.dest_offset, size, buffer_size))
		return dstor_fail(
			EINVAL, "%" PRIu64 " bytes of '%s' do not fit at %" PRIu64 " in a buffer of %" PRIu64,
			size, entry->name, plan->load.dest_offset, buffer_size);
	plan->offset = offset;
	plan->size = size;
	if (!size)
		return 0;

	int r = dstor_entry_locate(plan->archive, entry, offset, &plan->first_stream);

	if (r >= 0)
		r = dstor_entry_locate(plan->archive, entry, offset + size - 1, &last);
	if (r < 0)
		return r;
	plan->stream_count = last - plan->first_stream + 1;
	return 0;
}

/* The record passed its CRC, so stages that we cannot run come from a later writer. */
static int check_stages(const struct plan *plan, const struct dstor_request *request)
{
	struct dstor_pipeline pipeline = {
		.stages = request->stages,
		.source_size = request->source_size,
		.intermediate_size = request->intermediate_size,
		.output_size = request->dest_size,
		.keep_size = request->dest_size,
	};

	if (dstor_pipeline_check(&pipeline) < 0)
		return dstor_fail(ENOTSUP, "libdstor " DSTOR_VERSION " cannot decode '%s': %s",
				  plan->entry.name, dstor_error_text());
	return 0;
}

static void keep_part(struct dstor_request *request, uint32_t offset, uint32_t size)
{
	if (request->flags || dstor_stages_any(&request->stages)) {
		request->output_size = request->dest_size;
		request->output_offset = offset;
	} else {
		/* Nothing needs the rest of the stream, so it is not read. */
		request->source_offset += offset;
		request->source_size = size;
	}
	request->dest_size = size;
}

static int make_request(const struct plan *plan, uint32_t number, struct dstor_request *request)
{
	int r = dstor_entry_stream(plan->archive, &plan->entry, plan->first_stream + number, request);

	if (r >= 0)
		r = check_stages(plan, request);
	if (r < 0)
		return r;

	uint64_t position = request->dest_offset;
	uint64_t start = dstor_max(position, plan->offset);
	uint64_t end = dstor_min(position + request->dest_size, plan->offset + plan->size);

	if (plan->load.flags & DSTOR_LOAD_SKIP_CRC)
		request->flags = request->crc32 = 0;
	if (end - start != request->dest_size)
		keep_part(request, (uint32_t)(start - position), (uint32_t)(end - start));
	request->dest_buffer = plan->load.dest_buffer;
	request->dest_offset = plan->load.dest_offset + (start - plan->offset);
	request->tag = plan->load.tag;
	request->user_data = plan->load.user_data;
	return 0;
}

static int enqueue_part(const struct plan *plan, struct dstor_queue *queue, uint32_t first, uint32_t count,
			struct dstor_fence *fence)
{
	if (!count)
		return fence ? dstor_enqueue_signal(queue, fence, plan->load.fence_value) : 0;

	DSTOR_CLEANUP(dstor_freep) struct dstor_request *requests = malloc(count * sizeof(*requests));

	if (!requests)
		return dstor_fail(ENOMEM, "no memory for the %u requests of '%s'", count, plan->entry.name);
	for (uint32_t i = 0; i < count; i++) {
		int r = make_request(plan, first + i, &requests[i]);

		if (r < 0)
			return r;
	}
	return dstor_enqueue_reads(queue, requests, count, fence, plan->load.fence_value);
}

static int enqueue_in_parts(const struct plan *plan, struct dstor_queue *queue)
{
	uint32_t capacity = dstor_queue_capacity(queue);
	/* Half of the queue at most, so that one part runs while the next waits for room. */
	uint32_t part = (uint32_t)dstor_min((capacity + 1) / 2, PART_MAX);
	struct dstor_request request;
	int r = 0;

	if (dstor_queue_flags(queue) & NEEDS_CALLER_FOR_ROOM)
		return dstor_fail(E2BIG,
				  "the %u requests of '%s'%s pass the queue's capacity of %u: "
				  "enlarge the queue, or load the asset in ranges",
				  plan->stream_count, plan->entry.name,
				  plan->load.fence ? " and their signal" : "", capacity);

	/* Damage to the index must show before anything is enqueued. */
	for (uint32_t i = 0; r >= 0 && i < plan->stream_count; i++)
		r = make_request(plan, i, &request);
	for (uint32_t done = 0; r >= 0 && done < plan->stream_count; done += part)
		r = enqueue_part(plan, queue, done, (uint32_t)dstor_min(part, plan->stream_count - done),
				 NULL);
	return r < 0 ? r : enqueue_part(plan, queue, 0, 0, plan->load.fence);
}

static int enqueue_range(struct plan *plan, struct dstor_queue *queue, uint64_t offset, uint64_t size)
{
	int r = plan_range(plan, offset, size);

	if (r < 0)
		return r;
	if (plan->stream_count + (plan->load.fence != NULL) <= dstor_queue_capacity(queue))
		r = enqueue_part(plan, queue, 0, plan->stream_count, plan->load.fence);
	else
		r = enqueue_in_parts(plan, queue);
	/* The index's limit keeps the count below 2^31. */
	return r < 0 ? r : (int)plan->stream_count;
}

int dstor_archive_load(struct dstor_archive *archive, struct dstor_queue *queue,
		       const struct dstor_load *load)
{
	struct plan plan = {0};
	int r = plan_asset(&plan, archive, load);

	return r < 0 ? r : enqueue_range(&plan, queue, 0, plan.entry.record.size);
}

int dstor_archive_load_range(struct dstor_archive *archive, struct dstor_queue *queue,
			     const struct dstor_load *load, uint64_t offset, uint64_t size)
{
	struct plan plan = {0};
	int r = plan_asset(&plan, archive, load);

	return r < 0 ? r : enqueue_range(&plan, queue, offset, size);
}

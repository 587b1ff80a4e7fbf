#include "archive/loader.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "client/inspect.h"
#include "codec/pipeline.h"

#include <inttypes.h>

enum {
	LOAD_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_load, sink_context),
	LOAD_FLAGS = DSTOR_LOAD_SKIP_CRC | DSTOR_LOAD_SKIP_SWIZZLE,
	PART_MAX = 256,
	NEEDS_CALLER_FOR_ROOM = DSTOR_QUEUE_MANUAL_SUBMIT | DSTOR_QUEUE_NONBLOCK | DSTOR_QUEUE_COMPLETIONS,
};

static int init(struct dstor_loader *loader, struct dstor_archive *archive, struct dstor_queue *queue,
		const struct dstor_load *load, bool is_placed)
{
	const struct dstor_load *ours = &loader->load;

	*loader = (struct dstor_loader){.archive = archive, .queue = queue};

	int r = dstor_versioned_read(&loader->load, sizeof(loader->load), LOAD_FIRST_SIZE, load);

	if (r < 0)
		return r;
	if ((ours->flags & ~LOAD_FLAGS) || ours->reserved)
		return dstor_fail(EINVAL, "the load sets an unknown flag or a reserved field");
	if (!queue == !ours->sink || (ours->sink && ours->fence))
		return dstor_fail(EINVAL, "a load needs either a queue, or a sink and no fence");
	if (is_placed && !ours->dest_buffer && !ours->sink)
		return dstor_fail(EINVAL, "the load has no dest_buffer");
	if (!is_placed && (ours->dest_buffer || ours->dest_offset))
		return dstor_fail(EINVAL, "this load takes no dest_buffer or dest_offset");
	if (!archive->file)
		return dstor_fail(EINVAL, "%s was opened without a connection", archive->index.path);

	r = ours->name ? dstor_entry_find(archive, ours->name, &loader->entry)
		       : dstor_entry_at(archive, ours->asset, &loader->entry);
	if (r < 0)
		return r;
	if (loader->entry.record.kind < DSTOR_PACK_KINDS)
		return 0;
	dstor_error_set("unknown kind %u", loader->entry.record.kind);
	return dstor_index_unsupported(&archive->index, loader->entry.name);
}

int dstor_loader_init(struct dstor_loader *loader, struct dstor_archive *archive, struct dstor_queue *queue,
		      const struct dstor_load *load)
{
	return init(loader, archive, queue, load, true);
}

int dstor_loader_init_unplaced(struct dstor_loader *loader, struct dstor_archive *archive,
			       struct dstor_queue *queue, const struct dstor_load *load)
{
	return init(loader, archive, queue, load, false);
}

void dstor_loader_deinit(struct dstor_loader *loader)
{
	free(loader->requests);
	free(loader->boxes);
}

int dstor_loader_require_room(const struct dstor_loader *loader, uint64_t size)
{
	uint64_t buffer_size =
		loader->load.dest_buffer ? dstor_buffer_size(loader->load.dest_buffer) : UINT64_MAX;

	if (!dstor_range_fits(loader->load.dest_offset, size, buffer_size))
		return dstor_fail(
			EINVAL, "%" PRIu64 " bytes of '%s' do not fit at %" PRIu64 " in a buffer of %" PRIu64,
			size, loader->entry.name, loader->load.dest_offset, buffer_size);
	return 0;
}

void dstor_request_drop_swizzle(struct dstor_request *request)
{
	request->stages.swizzle = request->stages.element_bytes = 0;
	request->swizzle_tiles = 0;
}

int dstor_entry_request(struct dstor_archive *archive, const struct dstor_entry *entry, uint32_t stream,
			uint32_t load_flags, struct dstor_request *out)
{
	int r = dstor_entry_stream(archive, entry, stream, out);

	if (r < 0)
		return r;

	struct dstor_pipeline pipeline = {
		.stages = out->stages,
		.source_size = out->source_size,
		.intermediate_size = out->intermediate_size,
		.output_size = out->dest_size,
		.keep_size = out->dest_size,
		.swizzle_tiles = out->swizzle_tiles,
	};

	/* The record passed its CRC, so stages that we cannot run come from a later writer. */
	if (dstor_pipeline_check(&pipeline) < 0)
		return dstor_index_unsupported(&archive->index, entry->name);
	if (load_flags & DSTOR_LOAD_SKIP_CRC)
		out->flags = out->crc32 = 0;
	if ((load_flags & DSTOR_LOAD_SKIP_SWIZZLE) && out->swizzle_tiles)
		dstor_request_drop_swizzle(out);
	return 0;
}

int dstor_loader_stream(const struct dstor_loader *loader, uint32_t stream, struct dstor_request *out)
{
	return dstor_entry_request(loader->archive, &loader->entry, stream, loader->load.flags, out);
}

int dstor_loader_advance(const struct dstor_loader *loader, uint64_t position, uint32_t *stream,
			 struct dstor_request *request)
{
	int r = 0;

	if (request->dest_size && position == request->dest_offset + request->dest_size)
		++*stream;
	else
		r = dstor_entry_locate(loader->archive, &loader->entry, position, stream);
	return r < 0 ? r : dstor_loader_stream(loader, *stream, request);
}

void dstor_request_keep_part(struct dstor_request *request, uint32_t offset, uint32_t size)
{
	if (size == request->dest_size)
		return;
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

int dstor_loader_add_box(struct dstor_loader *loader, const struct dstor_box *box)
{
	if (DSTOR_RESERVE(loader->boxes, loader->box_room, loader->box_count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for the requests of '%s'", loader->entry.name);
	loader->boxes[loader->box_count++] = *box;
	return 0;
}

static int enqueue_pending(struct dstor_loader *loader, struct dstor_fence *fence)
{
	size_t count = loader->count;

	for (size_t i = 0, box = 0; i < count; box += loader->requests[i++].dest_box_count)
		if (loader->requests[i].dest_box_count)
			loader->requests[i].dest_boxes = &loader->boxes[box];
	loader->count = loader->box_count = 0;
	if (!count)
		return fence ? dstor_enqueue_signal(loader->queue, fence, loader->load.fence_value) : 0;
	if (loader->load.sink) {
		int r = loader->load.sink(loader->load.sink_context, loader->requests, count);

		return r < 0 ? dstor_fail(-r, "the sink refused the requests of '%s'", loader->entry.name)
			     : 0;
	}
	return dstor_enqueue_reads(loader->queue, loader->requests, count, fence, loader->load.fence_value);
}

int dstor_loader_add(struct dstor_loader *loader, const struct dstor_request *request)
{
	/* The index's limit keeps the count below 2^31. */
	loader->added++;
	if (!loader->part && loader->queue &&
	    loader->added + (loader->load.fence != NULL) > dstor_queue_capacity(loader->queue)) {
		loader->is_too_large = true;
		loader->count = loader->box_count = 0;
		return 0;
	}

	if (DSTOR_RESERVE(loader->requests, loader->request_room, loader->count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for the requests of '%s'", loader->entry.name);

	struct dstor_request *added = &loader->requests[loader->count++];

	*added = *request;
	added->dest_buffer = loader->load.dest_buffer;
	added->dest_offset += loader->load.dest_offset;
	added->tag = loader->load.tag;
	added->user_data = loader->load.user_data;
	return loader->count == loader->part ? enqueue_pending(loader, NULL) : 0;
}

int dstor_loader_run(struct dstor_loader *loader, int (*walk)(struct dstor_loader *loader, void *context),
		     void *context)
{
	int r = walk(loader, context);

	if (r >= 0 && loader->is_too_large) {
		uint32_t capacity = dstor_queue_capacity(loader->queue);

		if (dstor_queue_flags(loader->queue) & NEEDS_CALLER_FOR_ROOM)
			return dstor_fail(E2BIG,
					  "the %u requests of '%s'%s pass the queue's capacity of %u: "
					  "enlarge the queue, or load the asset in ranges",
					  loader->added, loader->entry.name,
					  loader->load.fence ? " and their signal" : "", capacity);

		/* Half of the queue at most, so that one part runs while the next waits for room. */
		loader->part = (uint32_t)dstor_min((capacity + 1) / 2, PART_MAX);
		loader->added = 0;
		r = walk(loader, context);
	}
	if (r >= 0)
		r = enqueue_pending(loader, loader->load.fence);
	return r < 0 ? r : (int)loader->added;
}

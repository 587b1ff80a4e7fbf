/* A byte range of an asset, as the requests of the streams that it touches. */
#include "archive/loader.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <inttypes.h>

struct range {
	uint64_t start, end;
};

static int walk_range(struct dstor_loader *loader, void *context)
{
	const struct range *range = context;
	uint32_t stream;

	if (range->start == range->end)
		return 0;

	int r = dstor_entry_locate(loader->archive, &loader->entry, range->start, &stream);

	for (uint64_t position = range->start; r >= 0 && position < range->end; stream++) {
		struct dstor_request request;

		r = dstor_loader_stream(loader, stream, &request);
		if (r < 0)
			return r;

		uint64_t end = dstor_min(request.dest_offset + request.dest_size, range->end);

		dstor_request_keep_part(&request, (uint32_t)(position - request.dest_offset),
					(uint32_t)(end - position));
		request.dest_offset = position - range->start;
		r = dstor_loader_add(loader, &request);
		position = end;
	}
	return r;
}

static int enqueue_range(struct dstor_loader *loader, uint64_t offset, uint64_t size)
{
	const struct dstor_entry *entry = &loader->entry;

	if (!dstor_range_fits(offset, size, entry->record.size))
		return dstor_fail(EINVAL,
				  "%" PRIu64 " bytes at %" PRIu64 " pass the end of '%s', which has %" PRIu64,
				  size, offset, entry->name, entry->record.size);

	int r = dstor_loader_require_room(loader, size);

	return r < 0 ? r : dstor_loader_run(loader, walk_range, &(struct range){offset, offset + size});
}

int dstor_archive_load(struct dstor_archive *archive, struct dstor_queue *queue,
		       const struct dstor_load *load)
{
	DSTOR_CLEANUP(dstor_loader_deinit) struct dstor_loader loader;
	int r = dstor_loader_init(&loader, archive, queue, load);

	if (r >= 0)
		r = enqueue_range(&loader, 0, loader.entry.record.size);
	return dstor_archive_report(archive, __func__, r);
}

int dstor_archive_load_range(struct dstor_archive *archive, struct dstor_queue *queue,
			     const struct dstor_load *load, uint64_t offset, uint64_t size)
{
	DSTOR_CLEANUP(dstor_loader_deinit) struct dstor_loader loader;
	int r = dstor_loader_init(&loader, archive, queue, load);

	return dstor_archive_report(archive, __func__, r < 0 ? r : enqueue_range(&loader, offset, size));
}

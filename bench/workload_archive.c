#include "bench/workload.h"

#include "archive/cleanup.h"
#include "base/error.h"
#include "base/util.h"

/* The last asset that starts at or before @item, which skips the empty ones. */
static uint32_t asset_of(const struct archive_workload *workload, uint64_t item)
{
	uint32_t low = 0, high = workload->asset_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (workload->first_items[middle] <= item)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static int describe(const struct workload *base, uint64_t item, struct dstor_request *request)
{
	const struct archive_workload *workload = (const struct archive_workload *)base;
	uint32_t asset = asset_of(workload, item);
	int r = dstor_archive_stream(workload->archive, asset,
				     (uint32_t)(item - workload->first_items[asset]), request);

	if (!workload->check_crc) {
		request->flags &= ~(uint32_t)(DSTOR_REQUEST_SOURCE_CRC32 | DSTOR_REQUEST_OUTPUT_CRC32);
		request->crc32 = 0;
	}
	return r;
}

static int open_archive(struct workload *base, struct dstor *ds)
{
	struct archive_workload *workload = (struct archive_workload *)base;
	struct dstor_request first = {0};
	int r = dstor_archive_open(ds, base->path, base->file_flags, &workload->archive);

	if (r >= 0)
		r = dstor_archive_read_index(workload->archive);
	if (r >= 0)
		r = describe(base, 0, &first);
	base->file = first.file;
	return r;
}

static int survey_asset(struct archive_workload *workload, struct dstor_archive *archive, uint32_t index)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	struct workload *base = &workload->base;
	int r = dstor_archive_asset(archive, index, &asset);

	if (r < 0)
		return r;
	workload->first_items[index] = base->count;
	base->count += asset.stream_count;
	for (uint32_t stream = 0; stream < asset.stream_count; stream++) {
		struct dstor_request request;

		r = dstor_archive_stream(archive, index, stream, &request);
		if (r < 0)
			return r;
		base->largest_output = (uint32_t)dstor_max(base->largest_output, request.dest_size);
	}
	return 0;
}

int archive_workload_init(struct archive_workload *workload, struct dstor *ds, const char *path,
			  uint32_t file_flags, bool check_crc)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	int r = dstor_archive_open(ds, path, 0, &archive);

	if (r < 0)
		return r;

	*workload = (struct archive_workload){
		.base = {.path = path, .file_flags = file_flags, .open = open_archive, .describe = describe},
		.check_crc = check_crc,
		.asset_count = dstor_archive_asset_count(archive),
	};
	workload->first_items = calloc((size_t)workload->asset_count + 1, sizeof(*workload->first_items));
	if (!workload->first_items)
		return dstor_fail(ENOMEM, "out of memory");
	for (uint32_t index = 0; index < workload->asset_count; index++) {
		r = survey_asset(workload, archive, index);
		if (r < 0)
			return r;
	}
	return workload->base.count ? 0 : dstor_fail(EINVAL, "%s holds no bytes to load", path);
}

void archive_workload_deinit(struct archive_workload *workload)
{
	free(workload->first_items);
}

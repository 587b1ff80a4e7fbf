#include "bench/compare/streams.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "base/walk.h"
#include "codec/compress.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

/* One copy is held in memory, so input past either limit is left out. */
#define COPY_SIZE_MAX (256 * DSTOR_MIB)

enum {
	STREAMS_MAX = 16384,
	STREAM_ALIGNMENT = 16, /* as in an archive */
	FILE_ALIGNMENT = 4096,
};

struct cutter {
	struct stream_workload *workload;
	struct dstor_compressor *compressor;
	uint8_t *copy;
	uint64_t capacity;
	bool full;
	size_t filled;
	uint8_t piece[STREAM_OUTPUT_SIZE];
};

static void cutter_deinit(struct cutter *cutter)
{
	if (cutter->compressor)
		dstor_compressor_free(cutter->compressor);
	free(cutter->copy);
}

static int add_piece(struct cutter *cutter)
{
	struct stream_workload *workload = cutter->workload;
	ssize_t size =
		dstor_compressor_run(cutter->compressor, cutter->piece, STREAM_OUTPUT_SIZE,
				     cutter->copy + workload->period, cutter->capacity - workload->period);

	cutter->filled = 0;
	cutter->full = size == 0;
	if (size <= 0)
		return (int)size;

	workload->streams[workload->stream_count++] = (struct stream){
		.offset = (uint32_t)workload->period,
		.size = (uint32_t)size,
		.output_crc32 = libdeflate_crc32(0, cutter->piece, STREAM_OUTPUT_SIZE),
	};
	workload->largest_stream = (uint32_t)dstor_max(workload->largest_stream, size);
	workload->period += dstor_align_up(size, STREAM_ALIGNMENT);
	cutter->full = workload->stream_count == STREAMS_MAX;
	return 0;
}

static int add_file(void *context, const char *path, bool is_named)
{
	struct cutter *cutter = context;
	DSTOR_CLEANUP(dstor_fclosep) FILE *file = fopen(path, "re");

	(void)is_named;
	dstor_cli_progress("compressing %s", path);
	while (file && !cutter->full) {
		cutter->filled +=
			fread(cutter->piece + cutter->filled, 1, STREAM_OUTPUT_SIZE - cutter->filled, file);
		if (cutter->filled < STREAM_OUTPUT_SIZE)
			break;

		int r = add_piece(cutter);

		if (r < 0)
			return r;
	}
	return !file || ferror(file) ? dstor_fail_errno("cannot read %s", path) : cutter->full;
}

static int add_paths(struct cutter *cutter, char **paths)
{
	int r = dstor_walk_files(paths, add_file, cutter);

	if (r >= 0 && cutter->workload->stream_count == 0)
		return dstor_fail(EINVAL, "the textures are less than one stream of 64 KiB");
	return r < 0 ? r : 0;
}

static void fill_with_copies(void *context, uint8_t *bytes, size_t size, uint64_t offset)
{
	const struct cutter *cutter = context;
	uint64_t period = cutter->workload->period;

	for (size_t done = 0; done < size;) {
		uint64_t from = (offset + done) % period;
		size_t length = dstor_min(size - done, period - from);

		memcpy(bytes + done, cutter->copy + from, length);
		done += length;
	}
}

static int describe(const struct workload *base, uint64_t item, struct dstor_request *request)
{
	const struct stream_workload *workload = (const struct stream_workload *)base;
	const struct stream *stream = &workload->streams[item % workload->stream_count];

	request->file = base->file;
	request->source_offset = item / workload->stream_count * workload->period + stream->offset;
	request->source_size = stream->size;
	request->dest_size = STREAM_OUTPUT_SIZE;
	request->stages.compression = DSTOR_COMPRESSION_ZLIB;
	return 0;
}

static int verify(const struct workload *base, uint64_t item, const uint8_t *data, uint8_t *scratch)
{
	const struct stream_workload *workload = (const struct stream_workload *)base;

	(void)scratch;
	if (libdeflate_crc32(0, data, STREAM_OUTPUT_SIZE) !=
	    workload->streams[item % workload->stream_count].output_crc32)
		return dstor_fail(EBADMSG, "stream %" PRIu64 " decoded to wrong bytes", item);
	return 0;
}

static uint64_t count_streams_within(const struct stream_workload *workload, uint64_t size)
{
	const struct stream *streams = workload->streams;
	uint32_t last = 0;

	while (last < workload->stream_count &&
	       streams[last].offset + streams[last].size <= size % workload->period)
		last++;
	return size / workload->period * workload->stream_count + last;
}

int stream_workload_init(struct stream_workload *workload, char **paths, struct data_store *store)
{
	uint64_t size = dstor_align_down(store->file_size, FILE_ALIGNMENT);
	DSTOR_CLEANUP(cutter_deinit)
	struct cutter cutter = {.workload = workload, .capacity = dstor_min(size, COPY_SIZE_MAX)};
	char name[DATA_NAME_MAX];

	*workload = (struct stream_workload){
		.base = {.file_flags = DSTOR_FILE_DIRECT,
			 .largest_output = STREAM_OUTPUT_SIZE,
			 .open = workload_open_file,
			 .describe = describe,
			 .verify = verify},
		.streams = calloc(STREAMS_MAX, sizeof(*workload->streams)),
	};
	cutter.copy = calloc(1, cutter.capacity);
	if (!workload->streams || !cutter.copy)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_compressor_new(DSTOR_COMPRESSION_ZLIB, 0, &cutter.compressor);

	if (r >= 0)
		r = add_paths(&cutter, paths);
	if (r < 0)
		return r;

	workload->base.count = count_streams_within(workload, size);
	snprintf(name, sizeof(name), "zlib-%08x-%" PRIu64 "K.bin",
		 libdeflate_crc32(0, cutter.copy, workload->period), size / DSTOR_KIB);
	return data_store_fill(store, name, size, fill_with_copies, &cutter, &workload->base.path);
}

void stream_workload_deinit(struct stream_workload *workload)
{
	free(workload->streams);
}

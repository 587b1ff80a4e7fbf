#include "encode/writer.h"

#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/error.h"
#include "codec/pipeline.h"
#include "encode/catalog.h"
#include "encode/choice.h"
#include "encode/crew.h"
#include "encode/output.h"
#include "encode/store.h"

#include <string.h>

enum {
	STREAM_ALIGNMENT = 16,
	/* A plain stream on a page boundary needs no copy. From this size on, that is worth padding. */
	LARGE_STREAM = 32 << 10,
	LARGE_STREAM_ALIGNMENT = 4096,
};

struct writer {
	const char *path;
	struct dstor_writer_options options;
	struct dstor_writer_totals totals;
	struct dstor_new_asset *assets;
	size_t count;
	struct dstor_catalog catalog;
	struct dstor_output output;
	struct dstor_store store;
};

static void writer_deinit(struct writer *writer)
{
	dstor_store_deinit(&writer->store);
	dstor_output_close(&writer->output);
	dstor_catalog_deinit(&writer->catalog);
	for (size_t i = 0; writer->assets && i < writer->count; i++)
		dstor_new_asset_deinit(&writer->assets[i]);
	free(writer->assets);
}

static int cannot_write(const struct writer *writer, int result)
{
	return dstor_fail(-result, "cannot write %s: %s", writer->path, strerror(-result));
}

int dstor_writer_options_check(const struct dstor_writer_options *options)
{
	struct dstor_chooser *chooser = NULL;

	if (options->stream_size &&
	    (options->stream_size < DSTOR_STREAM_SIZE_MIN || options->stream_size > DSTOR_PACK_STREAM_MAX))
		return dstor_fail(EINVAL, "a stream size is between 16 B and 32 MiB, not %u",
				  options->stream_size);
	if (options->layout > DSTOR_LAYOUT_SWIZZLE)
		return dstor_fail(EINVAL, "there is no layout %u", options->layout);
	if (options->threads > DSTOR_WRITER_THREADS_MAX)
		return dstor_fail(EINVAL, "at most %d threads can pack, not %u", DSTOR_WRITER_THREADS_MAX,
				  options->threads);

	int r = dstor_chooser_new(&options->choice, 0, &chooser);

	dstor_chooser_free(chooser);
	return r;
}

static int take_options(struct writer *writer, const struct dstor_writer_options *options)
{
	if (options)
		writer->options = *options;
	if (!writer->options.threads)
		writer->options.threads = (unsigned)dstor_min(dstor_cpu_count(), DSTOR_WRITER_THREADS_MAX);
	return dstor_writer_options_check(&writer->options);
}

static int measure_sources(struct writer *writer, const struct dstor_source *sources)
{
	uint64_t streams = 0, names_size = 0;

	writer->assets = calloc(writer->count + 1, sizeof(*writer->assets));
	if (!writer->assets)
		return dstor_fail(ENOMEM, "no memory for %zu inputs", writer->count);
	for (size_t i = 0; i < writer->count; i++) {
		struct dstor_new_asset *asset = &writer->assets[i];
		int r = dstor_new_asset_init(asset, &sources[i], &writer->options);

		if (r < 0)
			return r;
		if (__builtin_add_overflow(writer->totals.size, asset->input.size, &writer->totals.size))
			return dstor_fail(E2BIG, "the inputs hold more than 2^64 bytes");
		writer->totals.goal += asset->size;
		streams += asset->stream_count;
		names_size += strlen(sources[i].name) + 1 + asset->metadata_size;
	}
	return dstor_catalog_init(&writer->catalog, writer->count, streams, names_size);
}

static int name_assets(struct writer *writer, const struct dstor_source *sources)
{
	uint32_t other;

	for (size_t i = 0; i < writer->count; i++) {
		const struct dstor_new_asset *asset = &writer->assets[i];
		int r = dstor_catalog_add_asset(&writer->catalog, sources[i].name, &other);

		if (r == -EEXIST)
			return dstor_fail(EEXIST, "%s: %s and %s", dstor_error_text(),
					  dstor_source_origin(&sources[other]),
					  dstor_source_origin(&sources[i]));
		if (r < 0)
			return r;
		if (asset->texture)
			dstor_catalog_describe(&writer->catalog, DSTOR_ASSET_TEXTURE, asset->metadata,
					       asset->metadata_size);
	}
	/* No folder could take both. */
	for (uint32_t i = 0; i < writer->count; i++)
		if (dstor_catalog_has_file_above(&writer->catalog, i, &other))
			return dstor_fail(EEXIST, "'%s' would be both a file and a folder: %s and %s",
					  sources[other].name, dstor_source_origin(&sources[other]),
					  dstor_source_origin(&sources[i]));
	return 0;
}

static void add_stream(struct writer *writer, uint32_t asset, struct dstor_pack_stream stream)
{
	dstor_catalog_add_stream(&writer->catalog, asset, stream);
	writer->totals.done += stream.size;
	writer->totals.streams++;
	writer->totals.shared_streams = writer->store.shared;
	writer->totals.archive_size = writer->store.end;
}

static uint32_t alignment_of(const struct dstor_pack_stream *stream)
{
	bool is_large = !dstor_stages_any(&stream->stages) && stream->size >= LARGE_STREAM;

	return is_large ? LARGE_STREAM_ALIGNMENT : STREAM_ALIGNMENT;
}

static int repeat_streams(struct writer *writer, uint32_t asset, const struct dstor_source *earlier)
{
	const struct dstor_pack_record *record =
		&writer->catalog.assets[earlier - writer->assets[0].input.source];

	for (uint64_t i = 0; i < record->stream_count; i++) {
		struct dstor_pack_stream stream = writer->catalog.streams[record->first_stream + i];
		int r = 0;

		if (writer->options.no_sharing)
			r = dstor_store_copy(&writer->store, stream.stored_size, alignment_of(&stream),
					     &stream.offset);
		else
			writer->store.shared++;
		if (r < 0)
			return cannot_write(writer, r);
		add_stream(writer, asset, stream);
	}
	return 0;
}

static int store_piece(struct writer *writer, const struct dstor_piece *piece)
{
	struct dstor_pack_stream stream = piece->stream;
	const struct dstor_source *earlier = writer->assets[piece->input].input.source->repeats;
	int r = earlier ? repeat_streams(writer, piece->input, earlier) : 0;

	if (r < 0 || !stream.size)
		return r;
	if (writer->options.no_sharing)
		r = dstor_store_append(&writer->store, piece->bytes, stream.stored_size,
				       alignment_of(&stream), &stream.offset);
	else
		r = dstor_store_put(&writer->store, piece->bytes, stream.stored_size, piece->hash,
				    alignment_of(&stream), &stream.offset);
	if (r < 0)
		return cannot_write(writer, r);
	add_stream(writer, piece->input, stream);
	return 0;
}

static int store_streams(struct writer *writer)
{
	DSTOR_CLEANUP(dstor_crew_freep) struct dstor_crew *crew = NULL;
	int r = dstor_crew_new(writer->assets, writer->count, &writer->options, writer->output.folder_fd,
			       &crew);

	while (r >= 0) {
		const struct dstor_piece *pieces;
		int count = dstor_crew_next(crew, &pieces);

		if (count <= 0)
			return count;
		for (int i = 0; i < count && r >= 0; i++)
			r = store_piece(writer, &pieces[i]);
		if (r >= 0 && writer->options.progress)
			r = writer->options.progress(&writer->totals, writer->options.context);
	}
	return r;
}

static int plan(struct writer *writer, const struct dstor_source *sources,
		const struct dstor_writer_options *options)
{
	int r = take_options(writer, options);

	if (r >= 0)
		r = measure_sources(writer, sources);
	return r < 0 ? r : name_assets(writer, sources);
}

static int fill(struct writer *writer, int fd, struct dstor_writer_totals *totals)
{
	int r = dstor_store_init(&writer->store, fd, sizeof(struct dstor_pack_header),
				 writer->catalog.header.tables[DSTOR_PACK_STREAMS].count);

	if (r < 0)
		return cannot_write(writer, r);
	r = store_streams(writer);
	if (r < 0)
		return r;
	r = dstor_store_flush(&writer->store);
	if (r >= 0)
		r = dstor_catalog_write(&writer->catalog, fd, writer->store.end,
					&writer->totals.archive_size);
	if (r >= 0 && totals)
		*totals = writer->totals;
	return r < 0 ? cannot_write(writer, r) : 0;
}

int dstor_archive_write(const char *path, const struct dstor_source *sources, size_t count,
			const struct dstor_writer_options *options, struct dstor_writer_totals *totals)
{
	DSTOR_CLEANUP(writer_deinit)
	struct writer writer = {.path = path, .count = count, .output = DSTOR_OUTPUT_NONE};
	int r = plan(&writer, sources, options);

	if (r >= 0)
		r = dstor_output_open_path(&writer.output, path);
	if (r >= 0)
		r = fill(&writer, writer.output.fd, totals);
	if (r < 0)
		return r;
	/* Else a power cut could leave the name on a file that lacks its bytes. */
	r = fsync(writer.output.fd) < 0 ? dstor_negative(errno) : dstor_output_publish(&writer.output);
	return r < 0 ? cannot_write(&writer, r) : 0;
}

int dstor_archive_write_fd(int fd, const struct dstor_source *sources, size_t count,
			   const struct dstor_writer_options *options, struct dstor_writer_totals *totals)
{
	DSTOR_CLEANUP(writer_deinit)
	struct writer writer = {.path = "the archive", .count = count, .output = {.fd = -1, .folder_fd = -1}};
	int r = plan(&writer, sources, options);

	return r < 0 ? r : fill(&writer, fd, totals);
}

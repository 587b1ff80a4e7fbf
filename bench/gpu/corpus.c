#include "bench/gpu/corpus.h"

#include "archive/archive.h"
#include "base/array.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/drain.h"
#include "client/cleanup.h"
#include "texture/format.h"

int queue_drain(struct dstor *ds, struct dstor_queue *queue)
{
	DSTOR_CLEANUP(dstor_fence_destroyp) struct dstor_fence *fence = NULL;
	struct dstor_error error = {.struct_size = sizeof(error)};
	int r = dstor_fence_create(ds, 0, &fence);

	if (r >= 0)
		r = queue_await(queue, fence, &error);
	if (r < 0)
		return r;
	return error.failures ? dstor_fail(-error.code, "%s", error.message) : 0;
}

static int add_streams(struct corpus *corpus, struct dstor_archive *archive, const struct dstor_asset *asset)
{
	struct corpus_stream model = {0};
	struct dstor_entry entry;

	if (DSTOR_RESERVE(corpus->streams, corpus->room, corpus->count + asset->stream_count) < 0)
		return dstor_fail(ENOMEM, "out of memory for %zu streams", corpus->count);

	int r = dstor_entry_at(archive, asset->index, &entry);

	if (r == 0 && asset->kind == DSTOR_ASSET_TEXTURE) {
		const struct dstor_format *format =
			dstor_format_find(entry.texture.dxgi, entry.texture.vulkan, entry.texture.channels);

		model.shape = entry.geometry.shape;
		model.block_format = format ? format->bc : DSTOR_BLOCK_NONE;
	}
	for (uint32_t i = 0; r == 0 && i < asset->stream_count; i++) {
		r = dstor_entry_stream(archive, &entry, i, &model.request);
		model.request.stages.swizzle = DSTOR_SWIZZLE_NONE;
		model.request.swizzle_tiles = 0;
		model.position = model.request.dest_offset;
		corpus->streams[corpus->count++] = model;
	}
	return r;
}

static int list_streams(struct corpus *corpus, const struct session *session)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	uint64_t size = 0;
	int r = 0;

	for (uint32_t i = 0;
	     r == 0 && size < session->size && i < dstor_archive_asset_count(session->archive); i++) {
		r = dstor_archive_asset(session->archive, i, &asset);
		if (r == 0)
			r = add_streams(corpus, session->archive, &asset);
		size += asset.size;
	}
	return r < 0 || size ? r : dstor_fail(EINVAL, "%s holds no bytes to load", session->path);
}

static int read_streams(struct corpus *corpus, struct dstor *ds)
{
	DSTOR_CLEANUP(dstor_queue_destroyp) struct dstor_queue *queue = NULL;
	uint64_t size = 0, offset = 0;

	for (size_t i = 0; i < corpus->count; i++)
		size += (uint64_t)corpus->streams[i].request.source_size +
			corpus->streams[i].request.dest_size;

	int r = dstor_buffer_create(ds, size, &corpus->buffer);

	if (r == 0)
		r = dstor_queue_create(ds, NULL, &queue);
	for (size_t i = 0; r >= 0 && i < corpus->count; i++) {
		struct corpus_stream *stream = &corpus->streams[i];
		struct dstor_request decoded = stream->request;
		struct dstor_request stored = {.file = decoded.file,
					       .source_offset = decoded.source_offset,
					       .source_size = decoded.source_size,
					       .dest_buffer = corpus->buffer,
					       .dest_offset = offset + decoded.dest_size,
					       .dest_size = decoded.source_size};

		decoded.dest_buffer = corpus->buffer;
		decoded.dest_offset = offset;
		stream->plain = (const uint8_t *)dstor_buffer_data(corpus->buffer) + offset;
		stream->stored = stream->plain + decoded.dest_size;
		offset = stored.dest_offset + stored.dest_size;
		r = dstor_enqueue_read(queue, &decoded);
		if (r >= 0)
			r = dstor_enqueue_read(queue, &stored);
	}
	return r < 0 ? r : queue_drain(ds, queue);
}

int corpus_load(struct session *session)
{
	if (session->corpus)
		return 0;
	session->corpus = calloc(1, sizeof(*session->corpus));
	if (!session->corpus)
		return dstor_fail(ENOMEM, "out of memory");

	int r = list_streams(session->corpus, session);

	return r < 0 ? r : read_streams(session->corpus, session->ds);
}

void corpus_free(struct corpus *corpus)
{
	dstor_buffer_destroy(corpus->buffer);
	free(corpus->streams);
	free(corpus);
}

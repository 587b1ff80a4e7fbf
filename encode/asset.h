/* A source as a row of streams: a plain file's bytes, or a texture's tiled form. */
#pragma once

#include "encode/input.h"
#include "encode/texture_stream.h"

struct dstor_new_asset {
	struct dstor_input input;
	const struct dstor_writer_options *options; /* its own, or the archive's */
	struct dstor_new_texture *texture;	    /* NULL for a plain file */
	uint64_t size;				    /* of its streams together */
	uint64_t stream_count;
	uint32_t largest_stream;
	uint32_t metadata_size;
	uint8_t *metadata;
};

/* Reads a texture's header. @options is the archive's. Call deinit whether this succeeds or not. */
int dstor_new_asset_init(struct dstor_new_asset *asset, const struct dstor_source *source,
			 const struct dstor_writer_options *options);
void dstor_new_asset_deinit(struct dstor_new_asset *asset);

/* The size of the stream at @position, which is 0 or the end of another. 0 for an empty asset. */
uint32_t dstor_new_asset_cut(const struct dstor_new_asset *asset, uint64_t position);

/*
 * Reads that stream into @data, and describes it in @stream->input. Any thread may, once for each stream.
 * A supercompressed file is first inflated into an unnamed file, which goes with its last stream. That
 * lies in @folder_fd, or in memory if that is -1.
 */
int dstor_new_asset_read(const struct dstor_new_asset *asset, int folder_fd, uint64_t position, uint32_t size,
			 uint8_t *data, struct dstor_texture_stream *stream);

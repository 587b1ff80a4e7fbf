/* A texture's streams, in the form that the chooser takes. texture/cut.h says where each ends. */
#pragma once

#include "encode/choice.h"
#include "texture/cut.h"
#include "texture/file.h"

struct dstor_texture_stream {
	struct dstor_choice_input input; /* points at the surfaces below */
	struct dstor_bcpack_surface surfaces[DSTOR_CUT_PARTS_MAX];
};

/* Gathers the stream of @size bytes at @position of the tiled form into @data. @reader has the plain file. */
int dstor_texture_stream_read(struct dstor_texture_stream *stream, const struct dstor_texture_file *file,
			      const struct dstor_geometry *geometry, const struct dstor_reader *reader,
			      uint64_t position, uint32_t size, uint8_t *data);

/* @stream lasts for the call. A negative errno ends the walk with that. */
typedef int dstor_texture_visitor(void *context, const struct dstor_texture_file *file,
				  const struct dstor_choice_input *stream);

/*
 * Calls @visit for each stream of the DDS or KTX2 file in @bytes. Fails as dstor_texture_file_read() does,
 * and also with -ENOTSUP for a format that cannot be tiled.
 */
int dstor_texture_each_stream(const void *bytes, size_t size, const struct dstor_cut *cut,
			      dstor_texture_visitor *visit, void *context);

/* dstor_texture_file_read() for files that can be tiled, and -ENOTSUP for the others. */
int dstor_texture_open_tiled(struct dstor_texture_file *file, struct dstor_geometry *geometry,
			     const struct dstor_reader *reader);

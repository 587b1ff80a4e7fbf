#include "encode/texture_stream.h"

#include "base/error.h"
#include "texture/inflate.h"

#include <string.h>

_Static_assert(DSTOR_BLOCK_BC1 == 1 && DSTOR_BLOCK_BC6H == 6 && DSTOR_BLOCK_BC7 == 7,
	       "as formats number them");

int dstor_texture_open_tiled(struct dstor_texture_file *file, struct dstor_geometry *geometry,
			     const struct dstor_reader *reader)
{
	int r = dstor_texture_file_read(file, reader);

	if (r < 0)
		return r;
	if (!file->format->is_tileable)
		return dstor_fail(ENOTSUP, "its format, %s, cannot be tiled", file->format->name);
	return dstor_geometry_init(geometry, &file->shape);
}

int dstor_texture_stream_read(struct dstor_texture_stream *stream, const struct dstor_texture_file *file,
			      const struct dstor_geometry *geometry, const struct dstor_reader *reader,
			      uint64_t position, uint32_t size, uint8_t *data)
{
	struct dstor_part part;
	size_t count = 0;

	for (uint32_t done = 0; done < size; done += part.size) {
		if (count == DSTOR_CUT_PARTS_MAX ||
		    !dstor_geometry_part(geometry, position + done, size - done, &part))
			return dstor_fail(EINVAL, "a stream does not end with a tile or a row");

		int r = dstor_texture_read_part(file, reader, &part, data + done);

		if (r < 0)
			return r;
		stream->surfaces[count++] = (struct dstor_bcpack_surface){
			part.stored.columns, part.stored.rows, part.stored.slices};
	}
	stream->input = (struct dstor_choice_input){
		.bytes = data,
		.size = size,
		.block_format = file->format->bc,
		.surfaces = stream->surfaces,
		.surface_count = count,
	};
	return 0;
}

static int copy_to_memory(void *memory, uint64_t offset, const void *data, size_t size)
{
	memcpy((uint8_t *)memory + offset, data, size);
	return 0;
}

int dstor_texture_each_stream(const void *bytes, size_t size, const struct dstor_cut *cut,
			      dstor_texture_visitor *visit, void *context)
{
	struct dstor_reader reader = {.size = size, .data = bytes};
	struct dstor_texture_file file;
	struct dstor_geometry geometry;
	struct dstor_texture_stream stream;
	uint32_t largest = 0;
	int r = dstor_texture_open_tiled(&file, &geometry, &reader);

	if (r < 0)
		return r;
	dstor_cut_count(cut, &geometry, &largest);

	DSTOR_CLEANUP(dstor_freep) uint8_t *data = malloc(largest);
	DSTOR_CLEANUP(dstor_freep) uint8_t *plain = file.supercompression ? malloc(file.size) : NULL;

	if (!data || (file.supercompression && !plain))
		return dstor_fail(ENOMEM, "no memory for its streams");
	if (plain) {
		r = dstor_texture_inflate(&file, &reader, copy_to_memory, plain);
		reader = (struct dstor_reader){.size = file.size, .data = plain};
	}
	for (uint64_t position = 0; r >= 0 && position < dstor_geometry_size(&geometry);) {
		uint32_t stream_size = dstor_cut_size(cut, &geometry, position);

		r = dstor_texture_stream_read(&stream, &file, &geometry, &reader, position, stream_size,
					      data);
		if (r >= 0)
			r = visit(context, &file, &stream.input);
		position += stream_size;
	}
	return r;
}

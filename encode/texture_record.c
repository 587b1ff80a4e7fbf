#include "encode/texture_record.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <string.h>

_Static_assert(sizeof(struct dstor_mip_place) == 16 && sizeof(struct dstor_range) == 16,
	       "part of the format");

static struct dstor_pack_texture describe(const struct dstor_texture_file *file, enum dstor_layout layout)
{
	const struct dstor_shape *shape = &file->shape;
	struct dstor_pack_texture record = {
		.dxgi = file->format->dxgi,
		.vulkan = file->format->vulkan,
		.width = shape->width,
		.height = shape->height,
		.depth = shape->depth,
		.layers = shape->layers,
		.mips = (uint8_t)shape->mips,
		.dimensions = shape->dimensions,
		.block_width = shape->block_width,
		.block_height = shape->block_height,
		.element_bytes = shape->element_bytes,
		.layout = (uint8_t)layout,
		.flags = (uint16_t)((file->is_cube ? DSTOR_TEXTURE_CUBE : 0) |
				    (file->is_array ? DSTOR_TEXTURE_ARRAY : 0) |
				    (file->is_premultiplied ? DSTOR_TEXTURE_PREMULTIPLIED : 0)),
		.places_offset = sizeof(record),
		.file_size = file->size,
	};

	memcpy(record.channels, file->format->channels, sizeof(record.channels));
	return record;
}

int dstor_texture_record_make(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			      enum dstor_layout layout, uint8_t **out)
{
	struct dstor_pack_texture record = describe(file, layout);
	size_t places_size = record.mips * sizeof(*file->places), frame_size = 0;

	for (uint32_t i = 0; i < dstor_texture_gap_count(file); i++) {
		uint64_t size = dstor_texture_gap(file, i).size;

		record.gap_count += size != 0;
		frame_size += size <= DSTOR_PACK_INDEXED_GAP_MAX ? size : 0;
	}

	size_t size =
		sizeof(record) + places_size + record.gap_count * sizeof(struct dstor_range) + frame_size;
	DSTOR_CLEANUP(dstor_freep) uint8_t *bytes = malloc(size);

	if (!bytes)
		return dstor_fail(ENOMEM, "no memory for the textures");

	uint8_t *gaps = mempcpy(mempcpy(bytes, &record, sizeof(record)), file->places, places_size);
	uint8_t *frame = bytes + size - frame_size;

	for (uint32_t i = 0; i < dstor_texture_gap_count(file); i++) {
		struct dstor_range gap = dstor_texture_gap(file, i);

		if (gap.size)
			gaps = mempcpy(gaps, &gap, sizeof(gap));
		if (gap.size > DSTOR_PACK_INDEXED_GAP_MAX)
			continue;

		int r = dstor_texture_read_frame(file, reader, gap.offset, frame, gap.size);

		if (r < 0)
			return r;
		frame += gap.size;
	}
	*out = DSTOR_TAKE(bytes);
	/* A million layers with spare mips come to less than 1 GiB. */
	return (int)size;
}

#include "texture/containers.h"

#include "base/error.h"
#include "base/util.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are used as they lie in the file");

enum {
	/* Skipping this many bytes by reading them costs about as much as another system call. */
	SKIP_MAX = 4096,
	WINDOW_SIZE = 64 << 10,
};

int dstor_reader_require(const struct dstor_reader *reader, uint64_t size)
{
	if (size <= reader->size)
		return 0;
	if (size == UINT64_MAX)
		return dstor_fail(EBADMSG, "its header describes more bytes than any file has");
	return dstor_fail(EBADMSG, "it is cut short: %" PRIu64 " %s missing, of %" PRIu64,
			  size - reader->size, size - reader->size == 1 ? "byte is" : "bytes are", size);
}

int dstor_reader_read(const struct dstor_reader *reader, uint64_t offset, void *data, size_t size)
{
	int r = dstor_reader_require(reader, dstor_add_or_max(offset, size));

	if (r < 0 || !size)
		return r;
	if (!reader->data)
		return reader->read(reader, offset, data, size);
	memcpy(data, (const uint8_t *)reader->data + offset, size);
	return 0;
}

enum dstor_container dstor_container_of_name(const char *name)
{
	const char *extension = strrchr(name, '.');

	if (extension && strcasecmp(extension, ".dds") == 0)
		return DSTOR_CONTAINER_DDS;
	if (extension && strcasecmp(extension, ".ktx2") == 0)
		return DSTOR_CONTAINER_KTX2;
	return DSTOR_CONTAINER_NONE;
}

int dstor_texture_file_set_format(struct dstor_texture_file *file, const struct dstor_format *format)
{
	if (!format->element_bytes)
		return dstor_fail(ENOTSUP, "its format, %s, has several planes", format->name);
	file->format = format;
	file->shape.block_width = format->block_width;
	file->shape.block_height = format->block_height;
	file->shape.element_bytes = format->element_bytes;
	return 0;
}

int dstor_texture_file_check_shape(const struct dstor_texture_file *file)
{
	int r = dstor_shape_check(&file->shape);

	return r == -E2BIG ? -ENOTSUP : r < 0 ? -EBADMSG : 0;
}

int dstor_texture_file_read(struct dstor_texture_file *file, const struct dstor_reader *reader)
{
	char magic[sizeof(DSTOR_KTX2_MAGIC) - 1] = {0};
	int r = dstor_reader_read(reader, 0, magic, dstor_min(sizeof(magic), reader->size));

	if (r < 0)
		return r;
	*file = (struct dstor_texture_file){.size = reader->size};
	if (memcmp(magic, DSTOR_DDS_MAGIC, strlen(DSTOR_DDS_MAGIC)) == 0)
		return dstor_dds_read(file, reader);
	if (memcmp(magic, DSTOR_KTX2_MAGIC, sizeof(magic)) == 0)
		return dstor_ktx2_read(file, reader);
	return dstor_fail(EBADMSG,
			  reader->size ? "it starts like neither a DDS nor a KTX2 file" : "it is empty");
}

static uint64_t dds_layer_size(const struct dstor_texture_file *file)
{
	uint32_t last = file->shape.mips - 1;

	return file->places[last].offset + dstor_shape_mip_size(&file->shape, last) - file->places[0].offset;
}

/* A KTX2 has a run for each mip. A DDS has one in all, unless its layers have mips to spare. */
static uint32_t run_count(const struct dstor_texture_file *file)
{
	if (file->container == DSTOR_CONTAINER_KTX2)
		return file->shape.mips;
	return file->places[0].layer_pitch == dds_layer_size(file) ? 1 : file->shape.layers;
}

static struct dstor_range run_at(const struct dstor_texture_file *file, uint32_t index)
{
	const struct dstor_mip_place *places = file->places;

	if (file->container == DSTOR_CONTAINER_DDS)
		return (struct dstor_range){places[0].offset + index * places[0].layer_pitch,
					    dds_layer_size(file) * (file->shape.layers / run_count(file))};

	/* Levels do not overlap, but not every writer keeps them in order. */
	for (uint32_t mip = 0;; mip++) {
		uint32_t before = 0;

		for (uint32_t other = 0; other < file->shape.mips; other++)
			before += places[other].offset < places[mip].offset;
		if (before == index)
			return (struct dstor_range){places[mip].offset,
						    places[mip].layer_pitch * file->shape.layers};
	}
}

uint32_t dstor_texture_gap_count(const struct dstor_texture_file *file)
{
	return run_count(file) + 1;
}

struct dstor_range dstor_texture_gap(const struct dstor_texture_file *file, uint32_t index)
{
	struct dstor_range before = index ? run_at(file, index - 1) : (struct dstor_range){0};
	uint64_t start = before.offset + before.size;
	uint64_t end = index < run_count(file) ? run_at(file, index).offset : file->size;

	return (struct dstor_range){start, end - start};
}

int dstor_texture_read_frame(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			     uint64_t offset, void *data, size_t size)
{
	if (file->supercompression)
		return dstor_ktx2_read_plain_frame(file, reader, offset, data, size);
	return dstor_reader_read(reader, offset, data, size);
}

uint64_t dstor_part_file_offset(const struct dstor_part *part, const struct dstor_shape *shape,
				const struct dstor_mip_place *places)
{
	struct dstor_extent extent = dstor_shape_extent(shape, part->mip);
	uint64_t element = ((uint64_t)part->z * extent.rows + part->y) * extent.columns + part->x;

	return places[part->mip].offset + part->layer * places[part->mip].layer_pitch +
	       element * shape->element_bytes;
}

struct rows {
	uint32_t count;
	size_t size; /* of each */
	size_t file_pitch;
	size_t data_pitch;
};

static int read_rows(const struct dstor_reader *reader, uint64_t offset, struct rows rows, uint8_t *data)
{
	uint8_t window[WINDOW_SIZE];
	size_t step = reader->data || rows.file_pitch > SKIP_MAX ? 1 : WINDOW_SIZE / rows.file_pitch;

	for (size_t first = 0; first < rows.count; first += step) {
		size_t count = dstor_min(step, rows.count - first);
		uint8_t *dest = data + first * rows.data_pitch;
		int r = dstor_reader_read(reader, offset + first * rows.file_pitch, count > 1 ? window : dest,
					  (count - 1) * rows.file_pitch + rows.size);

		if (r < 0)
			return r;
		for (size_t i = 0; count > 1 && i < count; i++)
			memcpy(dest + i * rows.data_pitch, window + i * rows.file_pitch, rows.size);
	}
	return 0;
}

int dstor_texture_read_part(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			    const struct dstor_part *part, uint8_t *data)
{
	struct dstor_extent extent = dstor_shape_extent(&file->shape, part->mip);
	uint64_t offset = dstor_part_file_offset(part, &file->shape, file->places);
	size_t element_bytes = file->shape.element_bytes;
	struct rows rows = {
		.count = part->used.rows,
		.size = part->used.columns * element_bytes,
		.file_pitch = extent.columns * element_bytes,
		.data_pitch = part->stored.columns * element_bytes,
	};
	int r = 0;

	if (dstor_extent_count(part->used) != dstor_extent_count(part->stored))
		memset(data, 0, part->size);
	else if (part->used.columns == extent.columns &&
		 (part->used.slices == 1 || part->used.rows == extent.rows))
		return dstor_reader_read(reader, offset, data, part->size);

	for (size_t z = 0; z < part->used.slices && r >= 0; z++)
		r = read_rows(reader, offset + z * extent.rows * rows.file_pitch, rows,
			      data + z * part->stored.rows * rows.data_pitch);
	return r;
}

#include "tests/fuzz/texture_file.h"

#include "base/error.h"
#include "encode/texture_record.h"
#include "encode/texture_stream.h"
#include "image/image.h"
#include "image/texture_data.h"
#include "texture/inflate.h"

#include <string.h>

enum {
	SEED_MAX = 2048,
	PADDED_SIZE = 320 << 10, /* room for a few tiles */
	PLAIN_MAX = 1 << 20,
	DECODED_MAX = 16 << 10, /* a larger file adds nothing but time */
};

struct memory_reader {
	struct dstor_reader base;
	const uint8_t *bytes;
};

/* Takes the way of a file on disk, on which rows are read through a window. */
static int read_memory(const struct dstor_reader *reader, uint64_t offset, void *data, size_t size)
{
	fuzz_assert(dstor_range_fits(offset, size, reader->size));
	memcpy(data, ((const struct memory_reader *)reader)->bytes + offset, size);
	return 0;
}

struct inflated {
	uint8_t *bytes;
	uint64_t size, room;
};

static int append(void *context, uint64_t offset, const void *data, size_t size)
{
	struct inflated *plain = context;

	fuzz_assert(offset == plain->size && size <= plain->room - offset);
	memcpy(plain->bytes + offset, data, size);
	plain->size += size;
	return 0;
}

/* Each byte of the plain file must be claimed once. */
struct claims {
	const struct dstor_texture_file *file;
	const uint8_t *plain;
	uint8_t *is_claimed;
	uint64_t count;
};

static void claim(struct claims *claims, uint64_t offset, uint64_t size)
{
	fuzz_assert(dstor_range_fits(offset, size, claims->file->size));
	fuzz_assert(!memchr(claims->is_claimed + offset, 1, size));
	memset(claims->is_claimed + offset, 1, size);
	claims->count += size;
}

static void claim_part(struct claims *claims, const struct dstor_part *part, const uint8_t *bytes)
{
	const struct dstor_shape *shape = &claims->file->shape;
	struct dstor_extent mip = dstor_shape_extent(shape, part->mip);
	uint64_t first = dstor_part_file_offset(part, shape, claims->file->places);
	size_t element = shape->element_bytes;

	for (size_t z = 0; z < part->used.slices; z++) {
		for (size_t y = 0; y < part->used.rows; y++) {
			uint64_t offset = first + (z * mip.rows + y) * mip.columns * element;
			const uint8_t *row =
				bytes + (z * part->stored.rows + y) * part->stored.columns * element;

			claim(claims, offset, part->used.columns * element);
			fuzz_assert(memcmp(row, claims->plain + offset, part->used.columns * element) == 0);
		}
	}
}

static void claim_streams(struct claims *claims, const struct dstor_geometry *geometry,
			  const struct dstor_cut *cut)
{
	struct memory_reader reader = {{.size = claims->file->size, .read = read_memory}, claims->plain};
	struct dstor_texture_stream stream;
	struct dstor_part part;
	uint32_t largest = 0;
	uint64_t count = dstor_cut_count(cut, geometry, &largest), position = 0;
	DSTOR_CLEANUP(dstor_freep) uint8_t *bytes = malloc(largest);

	for (; count; count--) {
		uint32_t size = dstor_cut_size(cut, geometry, position);

		fuzz_assert(dstor_texture_stream_read(&stream, claims->file, geometry, &reader.base, position,
						      size, bytes) == 0);
		for (uint32_t done = 0; done < size; done += part.size) {
			fuzz_assert(dstor_geometry_part(geometry, position + done, size - done, &part));
			claim_part(claims, &part, bytes + done);
		}
		position += size;
	}
	fuzz_assert(position == dstor_geometry_size(geometry));
}

/* NULL for a damaged level. The result must be a plain file of the same texture. */
static const uint8_t *inflate_file(const struct dstor_texture_file *file, const struct dstor_reader *reader)
{
	struct inflated plain = {.bytes = fuzz_buffer(file->size, 0), .room = file->size};
	struct dstor_texture_file again;
	int r = dstor_texture_inflate(file, reader, append, &plain);

	if (r == -EBADMSG)
		return NULL;
	fuzz_assert(r == 0 && plain.size == file->size);
	fuzz_assert(dstor_texture_file_read(
			    &again, &(struct dstor_reader){.size = plain.size, .data = plain.bytes}) == 0);
	fuzz_assert(!again.supercompression && again.format == file->format &&
		    memcmp(again.places, file->places, sizeof(again.places)) == 0);
	return plain.bytes;
}

static int append_written(void *context, const void *bytes, size_t size)
{
	return append(context, ((struct inflated *)context)->size, bytes, size);
}

/* The last surface has the furthest bytes. Without a decoder the pixels stay NULL. */
static struct dstor_image decode_last(const struct dstor_texture_data *data, uint32_t mip)
{
	const struct dstor_shape *shape = &data->file.shape;
	struct dstor_image image = {0};
	int r = dstor_texture_data_decode(data, shape->layers - 1, mip, dstor_mip_side(shape->depth, mip) - 1,
					  &image);

	fuzz_assert(r == 0 || r == -E2BIG ||
		    (r == -ENOTSUP && strstr(dstor_error_text(), data->file.format->name)));
	return image;
}

/* Not as bytes: a DDS file has only BC1 with alpha, so Vulkan's without comes back with an opaque one. */
static void check_alike(const struct dstor_image *before, const struct dstor_image *after)
{
	size_t row_size = before->width * sizeof(dstor_rgba);
	DSTOR_CLEANUP(dstor_freep) dstor_rgba *rows = malloc(2 * row_size);

	fuzz_assert(before->sample == after->sample && before->width == after->width &&
		    before->height == after->height);
	for (uint32_t y = 0; y < before->height; y++) {
		dstor_image_get(before, 0, y, before->width, rows);
		dstor_image_get(after, 0, y, before->width, rows + before->width);
		fuzz_assert(memcmp((const char *)rows, (const char *)rows + row_size, row_size) == 0);
	}
}

static void check_written(const struct dstor_texture_data *data, uint32_t kind)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *again = NULL;
	DSTOR_CLEANUP(dstor_freep) uint8_t *bytes = malloc(2 * DECODED_MAX);
	struct inflated file = {.bytes = bytes, .room = 2 * DECODED_MAX};
	int r = dstor_texture_data_write(data, kind, append_written, &file);

	if (r == -ENOTSUP && !file.size)
		return;
	fuzz_assert(r == 0 && dstor_texture_data_open(bytes, file.size, &again) == 0);
	fuzz_assert(memcmp(&again->file.shape, &data->file.shape, offsetof(struct dstor_shape, dimensions)) ==
		    0);

	uint32_t mip = kind == DSTOR_TEXTURE_FILE_DDS ? data->file.shape.mips - 1 : 0;
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image before = decode_last(data, mip);
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image after = decode_last(again, mip);

	fuzz_assert(!before.pixels == !after.pixels);
	if (before.pixels)
		check_alike(&before, &after);
}

static void check_decoding(const uint8_t *bytes, size_t size)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *data = NULL;
	struct dstor_texture_file file;

	if (dstor_texture_file_read(&file, &(struct dstor_reader){.size = size, .data = bytes}) < 0 ||
	    file.size > DECODED_MAX)
		return;

	int r = dstor_texture_data_open(bytes, size, &data);

	fuzz_assert(r == 0 || r == -EBADMSG);
	for (uint32_t kind = DSTOR_TEXTURE_FILE_DDS; r == 0 && kind <= DSTOR_TEXTURE_FILE_KTX2; kind++)
		check_written(data, kind);
}

static int check_file(const uint8_t *data, size_t size, const struct dstor_cut *cut)
{
	struct dstor_reader reader = {.size = size, .data = data};
	struct dstor_texture_file file;
	struct dstor_geometry geometry;

	dstor_error_set("%s", "");

	int r = dstor_texture_open_tiled(&file, &geometry, &reader);

	fuzz_assert(r == 0 || ((r == -EBADMSG || r == -ENOTSUP) && *dstor_error_text()));
	if (r < 0 || file.size > PLAIN_MAX)
		return r;

	DSTOR_CLEANUP(dstor_freep) uint8_t *record = NULL;
	struct claims claims = {
		.file = &file,
		.plain = file.supercompression ? inflate_file(&file, &reader) : data,
		.is_claimed = fuzz_buffer(file.size, 0),
	};

	fuzz_assert(dstor_texture_record_make(&file, &reader, DSTOR_LAYOUT_ROWS, &record) > 0);
	if (!claims.plain)
		return -EILSEQ;
	for (uint32_t i = 0; i < dstor_texture_gap_count(&file); i++)
		claim(&claims, dstor_texture_gap(&file, i).offset, dstor_texture_gap(&file, i).size);
	claim_streams(&claims, &geometry, cut);
	fuzz_assert(claims.count == file.size);
	return 0;
}

/* A tile takes more bytes than a fuzzer handles well, so a file that is refused gets more of them. */
static int check_either(const uint8_t *data, size_t size)
{
	static uint8_t filler[PADDED_SIZE], padded[PADDED_SIZE];
	static bool is_filled;
	uint8_t way = size ? data[size - 1] : 0;
	struct dstor_cut cut = {.by_mip = way & 1,
				.limits_mips = way & 2,
				.joined_tiles = way >> 2 & 3,
				.streamable_mips = way >> 4 & 3};
	int r = check_file(data, size, &cut);

	if (r != -EBADMSG || size >= PADDED_SIZE)
		return r;
	if (!is_filled) {
		fuzz_fill(filler, PADDED_SIZE, 1);
		memcpy(padded, filler, PADDED_SIZE);
		is_filled = true;
	}
	r = check_file(memcpy(padded, data, size), PADDED_SIZE, &cut);
	memcpy(padded, filler, size);
	return r;
}

static bool must_be_accepted;

void fuzz_texture_file(const uint8_t *data, size_t size)
{
	check_decoding(data, size);
	fuzz_assert(check_either(data, size) == 0 || !must_be_accepted);
}

void fuzz_seed_texture_file(struct made file)
{
	must_be_accepted = true;
	fuzz_seed(file.bytes, file.size > SEED_MAX ? SEED_MAX / 4 : file.size);
	must_be_accepted = false;
}

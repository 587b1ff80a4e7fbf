#include "tests/codec/model.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

const enum dstor_block_format model_formats[4] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC3, DSTOR_BLOCK_BC4,
						  DSTOR_BLOCK_BC5};

/* Both lists end with 0. */
static const struct format {
	size_t block_bytes, fields_multiple, group_blocks;
	size_t fields[7], stripes_kib[6];
} formats[] = {
	[DSTOR_BLOCK_BC1] = {8, 2, 2048, {2, 2, 4}, {4, 4, 8}},
	[DSTOR_BLOCK_BC3] = {16, 4, 2048, {1, 1, 6, 2, 2, 4}, {4, 12, 4, 4, 8}},
	[DSTOR_BLOCK_BC4] = {8, 4, 4096, {1, 1, 6}, {4, 4, 24}},
	[DSTOR_BLOCK_BC5] = {16, 4, 2048, {1, 1, 6, 1, 1, 6}, {4, 12, 4, 12}},
};

static void separate_fields(const struct format *format, const uint8_t *blocks, uint8_t *arrays, size_t count)
{
	for (const size_t *field = format->fields; *field; blocks += *field++)
		for (size_t block = 0; block < count; block++)
			for (size_t byte = 0; byte < *field; byte++)
				*arrays++ = blocks[block * format->block_bytes + byte];
}

static void deal_stripes(const struct format *format, const uint8_t *groups, uint8_t *stream, size_t size)
{
	size_t group_bytes = format->group_blocks * format->block_bytes;

	for (const size_t *kib = format->stripes_kib; *kib; groups += 1024 * *kib++)
		for (size_t group = 0; group < size; group += group_bytes)
			stream = mempcpy(stream, groups + group, 1024 * *kib);
}

void model_shuffle(enum dstor_shuffle shuffle, enum dstor_block_format block_format, const uint8_t *blocks,
		   uint8_t *stream, size_t size)
{
	const struct format *format = &formats[block_format];
	size_t count = size / format->block_bytes;

	if (shuffle == DSTOR_SHUFFLE_FIELDS) {
		memcpy(stream, blocks, size);
		separate_fields(format, blocks, stream, count - count % format->fields_multiple);
	} else if (shuffle == DSTOR_SHUFFLE_XBOX_STRIPES) {
		deal_stripes(format, blocks, stream, size);
	} else {
		uint8_t *groups = malloc(size + 1);

		if (!groups)
			abort();
		for (size_t at = 0; at < size; at += format->group_blocks * format->block_bytes)
			separate_fields(format, blocks + at, groups + at, format->group_blocks);
		deal_stripes(format, groups, stream, size);
		free(groups);
	}
}

/* A tile's size in elements, and the axis of each bit of an offset, from the highest. */
static const struct shape {
	size_t width, height;
	const char *axes;
} shapes[2][17] = {
	{
		[1] = {256, 256, "xyxyxyxyyyyyxxxx"},
		[2] = {256, 128, "xyxyxyxyxyyyxxxx"},
		[4] = {128, 128, "xyxyxyxyxyyyxxxx"},
		[8] = {128, 64, "xyxyxyxyxxyyxxxx"},
		[16] = {64, 64, "xyxyxyxyxxyyxxxx"},
	},
	{
		[1] = {64, 32, "xyzxyzyzzzyyxxxx"},
		[2] = {32, 32, "xyzxyzyzzzyyxxxx"},
		[4] = {32, 32, "xyzxyzxyzzyyxxxx"},
		[8] = {32, 16, "xyzxyzxxzzyyxxxx"},
		[16] = {16, 16, "xyzxyzxxzzyyxxxx"},
	},
};

static size_t swizzled_offset(const struct shape *shape, size_t element_bytes, size_t linear)
{
	size_t pitch = shape->width * element_bytes, offset = 0;
	size_t position[3] = {linear % pitch, linear / pitch % shape->height, linear / pitch / shape->height};

	for (int bit = 0; bit < 16; bit++) {
		size_t *coordinate = &position[shape->axes[15 - bit] - 'x'];

		offset |= (*coordinate & 1) << bit;
		*coordinate >>= 1;
	}
	return offset;
}

void model_swizzle_source(enum dstor_swizzle swizzle, unsigned element_bytes, const uint8_t *output,
			  uint8_t *source, size_t size)
{
	bool volume = swizzle == DSTOR_SWIZZLE_3D_TO_ROWS || swizzle == DSTOR_SWIZZLE_3D_FROM_ROWS;
	bool to_rows = swizzle == DSTOR_SWIZZLE_2D_TO_ROWS || swizzle == DSTOR_SWIZZLE_3D_TO_ROWS;

	for (size_t linear = 0; linear < 65536; linear += element_bytes) {
		size_t swizzled = swizzled_offset(&shapes[volume][element_bytes], element_bytes, linear);

		for (size_t tile = 0; tile < size; tile += 65536)
			memcpy(source + tile + (to_rows ? swizzled : linear),
			       output + tile + (to_rows ? linear : swizzled), element_bytes);
	}
}

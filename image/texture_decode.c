/* A block decodes to texels of a plain format, which then take the way that any such texels take. */
#include "image/texture_data.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/util.h"
#include "base/versioned.h"
#include "bc/bc.h"
#include "image/texels.h"

#include <string.h>

enum {
	BLOCK_SIDE = 4,
	RUN_BLOCKS = 64,
	BAND_ELEMENTS = 32 << 10, /* worth a thread's start */
};

struct decoder {
	const struct dstor_texture_data *data;
	struct dstor_format plain;
	bool is_signed;
	const uint8_t *elements;
	struct dstor_extent extent;
	uint32_t band_rows;
	struct dstor_image image;
};

static bool has_signed_blocks(const struct dstor_format *format)
{
	return strstr(format->name, "_SNORM") || strstr(format->name, "_SF16");
}

/* A channel that the blocks lack becomes a constant of the swizzle. */
static struct dstor_format plain_format(const struct dstor_format *format)
{
	static const char stored[][5] = {"", "rgba", "rgba", "rgba", "r001", "rg01", "rgb1", "rgba"};

	if (!format->bc)
		return *format;

	const char *own = strstr(format->name, "BC1_RGB") ? "rgb1" : stored[format->bc];
	struct dstor_format plain =
		*dstor_format_by_name(format->bc == DSTOR_BLOCK_BC6H ? "R16G16B16A16_FLOAT"
				      : has_signed_blocks(format)    ? "R8G8B8A8_SNORM"
								     : "R8G8B8A8_UNORM");

	memcpy(plain.channels, format->channels, sizeof(plain.channels));
	for (unsigned c = 0; c < 4; c++)
		for (unsigned from = 0; from < 4; from++)
			if (format->channels[c] == "rgba"[from])
				plain.channels[c] = own[from];
	return plain;
}

int dstor_format_describe_image(const struct dstor_format *format, struct dstor_image *image)
{
	struct dstor_format plain = plain_format(format);

	return dstor_texels_describe(&plain, image);
}

/* @x and @y count as the texture is stored. */
static void put_texels(const struct decoder *decoder, const void *texels, uint32_t count, uint32_t x,
		       uint32_t y)
{
	const struct dstor_image *image = &decoder->image;

	if (dstor_texture_data_is_mirrored(decoder->data, 1))
		y = image->height - 1 - y;
	dstor_texels_to_image(&decoder->plain, texels, count, image, x, y);
	if (x + count < image->width || !dstor_texture_data_is_mirrored(decoder->data, 0))
		return;

	size_t size = (size_t)dstor_pixel_samples(image->pixel) * dstor_sample_bytes(image->sample);
	uint8_t *left = dstor_image_row(image, y), *right = left + (image->width - 1) * size;

	for (uint8_t held[sizeof(dstor_rgba)]; left < right; left += size, right -= size) {
		memcpy(held, left, size);
		memcpy(left, right, size);
		memcpy(right, held, size);
	}
}

static void decode_blocks(const struct decoder *decoder, const uint8_t *blocks, uint32_t count, uint32_t x,
			  uint32_t y)
{
	enum dstor_block_format format = decoder->data->file.format->bc;
	union {
		struct dstor_bc_texels bytes[RUN_BLOCKS];
		struct dstor_bc_halves halves[RUN_BLOCKS];
	} decoded;
	uint8_t row[RUN_BLOCKS * sizeof(struct dstor_bc_halves) / BLOCK_SIDE];

	if (format == DSTOR_BLOCK_BC7)
		dstor_bc7_decode(blocks, count, decoded.bytes);
	else if (format == DSTOR_BLOCK_BC6H)
		dstor_bc6h_decode(decoder->is_signed, blocks, count, decoded.halves);
	else
		dstor_bc15_decode(format, decoder->is_signed, blocks, count, decoded.bytes);

	for (size_t line = 0; line < dstor_min(BLOCK_SIDE, decoder->image.height - y); line++) {
		for (size_t i = 0; i < count; i++) {
			if (format == DSTOR_BLOCK_BC6H)
				memcpy(row + 32 * i, decoded.halves[i].at + line * BLOCK_SIDE, 32);
			else
				memcpy(row + 16 * i, decoded.bytes[i].at + line * BLOCK_SIDE, 16);
		}
		put_texels(decoder, row, (uint32_t)dstor_min(count * BLOCK_SIDE, decoder->image.width - x), x,
			   y + (uint32_t)line);
	}
}

static int decode_band(void *context, size_t band)
{
	const struct decoder *decoder = context;
	const struct dstor_format *format = decoder->data->file.format;
	uint32_t columns = decoder->extent.columns, first = (uint32_t)band * decoder->band_rows;

	for (uint32_t y = first; y < dstor_min(first + decoder->band_rows, decoder->extent.rows); y++) {
		const uint8_t *row = decoder->elements + (size_t)y * columns * format->element_bytes;

		if (!format->bc)
			put_texels(decoder, row, columns, 0, y);
		for (uint32_t x = 0; format->bc && x < columns; x += RUN_BLOCKS)
			decode_blocks(decoder, row + (size_t)x * format->element_bytes,
				      (uint32_t)dstor_min(RUN_BLOCKS, columns - x), x * BLOCK_SIDE,
				      y * BLOCK_SIDE);
	}
	return 0;
}

int dstor_texture_data_decode_on(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
				 uint32_t slice, unsigned threads, struct dstor_image *out)
{
	const struct dstor_shape *shape = &data->file.shape;
	struct decoder decoder = {
		.data = data,
		.plain = plain_format(data->file.format),
		.is_signed = has_signed_blocks(data->file.format),
		.extent = dstor_shape_extent(shape, mip),
	};
	struct dstor_image kind;
	int r = dstor_shape_check_surface(shape, layer, mip, slice);

	if (r >= 0)
		r = dstor_texels_describe(&decoder.plain, &kind);
	if (r >= 0)
		r = dstor_image_init(&decoder.image, kind.sample, kind.pixel,
				     dstor_mip_side(shape->width, mip), dstor_mip_side(shape->height, mip));
	if (r < 0)
		return r;
	decoder.image.flags = kind.flags;
	decoder.elements = dstor_texture_data_surface(data, layer, mip, slice);
	decoder.band_rows = BAND_ELEMENTS / decoder.extent.columns + 1;
	dstor_parallel(threads, (decoder.extent.rows - 1) / decoder.band_rows + 1, decode_band, &decoder);
	*out = decoder.image;
	return 0;
}

int dstor_texture_data_decode(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
			      uint32_t slice, struct dstor_image *out)
{
	struct dstor_image image = {0};
	int r = dstor_texture_data_decode_on(data, layer, mip, slice, 0, &image);

	if (r >= 0)
		r = dstor_versioned_write(out, &image, sizeof(image), DSTOR_IMAGE_FIRST_SIZE);
	if (r < 0)
		dstor_image_release(&image);
	return r;
}

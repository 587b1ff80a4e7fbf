/*
 * stb_image makes up what a file lacks, and misreads some headers: right-to-left rows, a palette's first
 * index, the alpha bit. So it gets runs of whole packets under a plain header, and the real header is
 * followed here.
 */
#include "base/cleanup.h"
#include "base/util.h"
#include "pack/imagefile/kinds.h"

#include <stb_image.h>
#include <string.h>

enum {
	HEADER_BYTES = 18,
	FOOTER_BYTES = 26,
	EXTENSION_ALPHA_TYPE = 494,
	PACKET_PIXELS_MAX = 128,
	PIECE_PIXELS_MAX = 32 * 1024,

	TYPE_MAPPED = 1,
	TYPE_COLOUR = 2,
	TYPE_GREY = 3,
	TYPE_PACKED = 8,
	TYPE_HUFFMAN = 32,
	TYPE_HUFFMAN_QUADTREE = 33,

	ALPHA_UNSTATED = -1,
	ALPHA_NONE = 0,
	ALPHA_TO_IGNORE = 1,
	ALPHA_PREMULTIPLIED = 4,
};

struct __attribute__((packed)) header {
	uint8_t id_bytes, has_palette, type;
	uint16_t palette_first, palette_count;
	uint8_t palette_bits;
	uint16_t x, y, width, height;
	uint8_t bits;
	uint8_t alpha_bits : 4, direction : 2, interleaving : 2;
};

_Static_assert(sizeof(struct header) == HEADER_BYTES && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "the header is read in place");

struct tga {
	struct header header;
	const uint8_t *palette, *next, *end;
	unsigned type;	       /* without TYPE_PACKED */
	unsigned stored_bytes; /* of a pixel or its index */
	unsigned colour_bytes; /* of a pixel or its palette entry */
	uint8_t piece[HEADER_BYTES + PIECE_PIXELS_MAX * 5];
	uint8_t pixels[PIECE_PIXELS_MAX * 4];
};

static int alpha_type_of(const uint8_t *bytes, size_t size)
{
	uint32_t at = imagefile_has_tga_footer(bytes, size)
			      ? imagefile_number(bytes + size - FOOTER_BYTES, 4, false)
			      : 0;

	return at && dstor_range_fits(at, EXTENSION_ALPHA_TYPE + 1, size) ? bytes[at + EXTENSION_ALPHA_TYPE]
									  : ALPHA_UNSTATED;
}

static int read_header(struct tga *tga, const uint8_t *bytes, size_t size)
{
	const struct header *header = &tga->header;
	unsigned bits, palette_bytes;
	bool is_known;
	int r;

	if (size < HEADER_BYTES)
		return imagefile_cut_short("TGA");
	memcpy(&tga->header, bytes, HEADER_BYTES);
	tga->type = header->type & ~TYPE_PACKED;
	if (header->type == TYPE_HUFFMAN || header->type == TYPE_HUFFMAN_QUADTREE)
		return imagefile_refuse("a Huffman-coded TGA file");
	if (header->has_palette > 1 || tga->type < TYPE_MAPPED || tga->type > TYPE_GREY ||
	    (tga->type == TYPE_MAPPED && !header->has_palette))
		return dstor_fail(EBADMSG, "it does not start as TGA files do");
	r = imagefile_check_size(header->width, header->height);
	if (r < 0)
		return r;
	if (header->interleaving)
		return imagefile_refuse("a TGA file with interleaved rows");

	bits = header->bits;
	is_known = bits == 8 || bits == 16;
	if (tga->type == TYPE_COLOUR || (tga->type == TYPE_MAPPED && is_known)) {
		bits = tga->type == TYPE_MAPPED ? header->palette_bits : bits;
		is_known = bits == 15 || bits == 16 || bits == 24 || bits == 32;
	}
	if (!is_known)
		return imagefile_refuse("a TGA file of %u-bit pixels", bits);
	tga->stored_bytes = (header->bits + 7U) / 8;
	tga->colour_bytes = (bits + 7) / 8;

	palette_bytes = header->has_palette * header->palette_count * ((header->palette_bits + 7U) / 8);
	if (size < HEADER_BYTES + header->id_bytes + palette_bytes)
		return imagefile_cut_short("TGA");
	tga->palette = bytes + HEADER_BYTES + header->id_bytes;
	tga->next = tga->palette + palette_bytes;
	tga->end = bytes + size;
	return 0;
}

/* Many writers leave the count of alpha bits at 0 above a real alpha, so that alone drops no alpha byte. */
static enum dstor_pixel pixel_of(const struct tga *tga, int alpha_type)
{
	bool is_denied =
		!tga->header.alpha_bits && (alpha_type == ALPHA_NONE || alpha_type == ALPHA_TO_IGNORE);
	unsigned bits = tga->type == TYPE_MAPPED ? tga->header.palette_bits : tga->header.bits;

	if (tga->type == TYPE_GREY)
		return bits == 16 && !is_denied ? DSTOR_PIXEL_GREY_ALPHA : DSTOR_PIXEL_GREY;
	if (bits == 16)
		return tga->header.alpha_bits == 1 ? DSTOR_PIXEL_RGBA : DSTOR_PIXEL_RGB;
	return bits == 32 && !is_denied ? DSTOR_PIXEL_RGBA : DSTOR_PIXEL_RGB;
}

/* Steps over whole packets of up to @left pixels. Returns their number of pixels, or 0 if the file ends. */
static uint32_t skip_piece(struct tga *tga, uint64_t left)
{
	uint32_t count = 0;

	while (count < left && count + PACKET_PIXELS_MAX <= PIECE_PIXELS_MAX) {
		uint32_t pixels = (uint32_t)dstor_min(PACKET_PIXELS_MAX, left - count), stored = pixels;

		if (tga->header.type & TYPE_PACKED) {
			if (tga->next == tga->end)
				return 0;
			pixels = (uint32_t)dstor_min((*tga->next & 127) + 1, pixels);
			stored = *tga->next++ & 128 ? 1 : pixels;
		}
		if ((size_t)(tga->end - tga->next) < stored * tga->stored_bytes)
			return 0;
		tga->next += stored * tga->stored_bytes;
		count += pixels;
	}
	return count;
}

static bool is_whole(struct tga *tga, uint64_t pixels)
{
	const uint8_t *first = tga->next;
	uint32_t count = 1;

	for (; pixels && count; pixels -= count)
		count = skip_piece(tga, pixels);
	tga->next = first;
	return !pixels;
}

/* Indices and 16-bit colours pass as grey, which keeps their bytes. Wider colours come as RGB or RGBA. */
static uint8_t *unpack(struct tga *tga, const uint8_t *from, uint32_t count)
{
	const struct header plain = {
		.type = (tga->stored_bytes > 2 ? TYPE_COLOUR : TYPE_GREY) | (tga->header.type & TYPE_PACKED),
		.width = (uint16_t)count,
		.height = 1,
		.bits = (uint8_t)(8 * tga->stored_bytes),
	};
	int size = (int)(tga->next - from), width, height;

	memcpy(tga->piece, &plain, HEADER_BYTES);
	memcpy(tga->piece + HEADER_BYTES, from, size);
	return stbi_load_from_memory(tga->piece, HEADER_BYTES + size, &width, &height, NULL, 0);
}

/* Fills @tga->pixels, of @samples each. */
static int find_colours(struct tga *tga, const uint8_t *in, uint32_t count, size_t samples)
{
	uint8_t *out = tga->pixels;

	for (uint32_t i = 0; i < count; i++, in += tga->stored_bytes, out += samples) {
		const uint8_t *colour = in;

		if (tga->type == TYPE_MAPPED) {
			uint32_t index =
				imagefile_number(in, tga->stored_bytes, false) - tga->header.palette_first;

			if (index >= tga->header.palette_count)
				return imagefile_damaged("TGA", "a pixel is not in its palette");
			colour = tga->palette + index * tga->colour_bytes;
		}
		if (tga->type != TYPE_GREY && tga->colour_bytes == 2) {
			uint32_t bits = imagefile_number(colour, 2, false);

			for (unsigned c = 0; c < 3; c++)
				out[c] = (uint8_t)((bits >> (10 - 5 * c) & 31) * 255 / 31);
			if (samples == 4)
				out[3] = bits >> 15 ? 255 : 0;
		} else {
			for (size_t c = 0; c < samples; c++)
				out[c] = colour[tga->type == TYPE_MAPPED && c < 3 ? 2 - c : c];
		}
	}
	return 0;
}

static int read_pixels(struct tga *tga, const struct imagefile_canvas *canvas)
{
	const uint32_t width = tga->header.width, height = tga->header.height;

	for (uint32_t x = 0, y = 0; y < height;) {
		const uint8_t *from = tga->next;
		uint32_t count = skip_piece(tga, (height - y) * width - x);
		uint8_t *stored = unpack(tga, from, count);
		int r = stored ? find_colours(tga, stored, count, canvas->pixel_bytes)
			       : imagefile_no_memory();

		stbi_image_free(stored);
		if (r < 0)
			return r;
		for (uint32_t i = 0, run; i < count; i += run) {
			run = (uint32_t)dstor_min(count - i, width - x);
			imagefile_canvas_put(canvas, x, y, 1, run, tga->pixels + i * canvas->pixel_bytes);
			x = x + run < width ? x + run : 0;
			y += !x;
		}
	}
	return 0;
}

int imagefile_read_tga(const uint8_t *bytes, size_t size, struct imagefile_canvas *canvas)
{
	static const unsigned orientations[] = {IMAGEFILE_BOTTOM_LEFT, IMAGEFILE_BOTTOM_RIGHT,
						IMAGEFILE_TOP_LEFT, IMAGEFILE_TOP_RIGHT};
	DSTOR_CLEANUP(dstor_freep) struct tga *tga = malloc(sizeof(*tga));
	int alpha_type = alpha_type_of(bytes, size);
	int r = tga ? read_header(tga, bytes, size) : imagefile_no_memory();

	if (r < 0)
		return r;
	if (!is_whole(tga, (uint64_t)tga->header.width * tga->header.height))
		return imagefile_too_short("TGA", tga->header.width, tga->header.height);
	r = imagefile_canvas_init(canvas, DSTOR_SAMPLE_U8, pixel_of(tga, alpha_type), tga->header.width,
				  tga->header.height, orientations[tga->header.direction]);
	if (r >= 0)
		r = read_pixels(tga, canvas);
	if (r >= 0 && alpha_type == ALPHA_PREMULTIPLIED)
		imagefile_unassociate(&canvas->image);
	return r;
}

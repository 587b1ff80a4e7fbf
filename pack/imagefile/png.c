/* libpng leaves a failing call by longjmp(), so what must be freed lives in the caller of each setjmp(). */
#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"
#include "pack/imagefile/kinds.h"

#include <png.h>
#include <string.h>

enum {
	FIRST_CHUNK_NAME = 12,
	IHDR_WIDTH = 16,
	IHDR_HEIGHT = 20,
	WRITE_BUFFER_BYTES = 256 * 1024,
};

struct stream {
	png_structp png;
	png_infop info;
	const uint8_t *bytes; /* when reading */
	size_t size;
	int fd; /* when writing */
	uint64_t at;
	void *row;
	int result;
};

static _Noreturn void leave(png_structp png, int result)
{
	((struct stream *)png_get_error_ptr(png))->result = result;
	png_longjmp(png, 1);
}

static void on_read_error(png_structp png, const char *text)
{
	leave(png, imagefile_damaged("PNG", text));
}

static void on_write_error(png_structp png, const char *text)
{
	leave(png, dstor_fail(EIO, "it cannot be written as PNG: %s", text));
}

/* libpng would go on without the transparency. */
static void on_warning(png_structp png, const char *text)
{
	if (!strcmp(text, "tRNS: invalid") || !strcmp(text, "tRNS: out of place"))
		on_read_error(png, text);
}

static void take_bytes(png_structp png, png_bytep to, size_t size)
{
	struct stream *stream = png_get_io_ptr(png);

	if (!dstor_range_fits(stream->at, size, stream->size))
		leave(png, imagefile_cut_short("PNG"));
	memcpy(to, stream->bytes + stream->at, size);
	stream->at += size;
}

static void give_bytes(png_structp png, png_bytep bytes, size_t size)
{
	struct stream *stream = png_get_io_ptr(png);
	int r = dstor_pwrite_all(stream->fd, bytes, size, stream->at);

	if (r < 0)
		leave(png, imagefile_cannot_write(r));
	stream->at += size;
}

static void flush_nothing(png_structp png)
{
	(void)png;
}

static void use_our_byte_order(png_structp png)
{
	if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
		png_set_swap(png);
}

static void read_passes(const struct stream *stream, const struct imagefile_canvas *canvas, uint32_t width,
			uint32_t height)
{
	for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; pass++) {
		uint32_t count = PNG_PASS_COLS(width, pass);

		for (uint32_t y = PNG_PASS_START_ROW(pass); count && y < height;
		     y += PNG_PASS_ROW_OFFSET(pass)) {
			png_read_row(stream->png, stream->row, NULL);
			imagefile_canvas_put(canvas, PNG_PASS_START_COL(pass), y, PNG_PASS_COL_OFFSET(pass),
					     count, stream->row);
		}
	}
}

static int decode(struct stream *stream, struct imagefile_canvas *canvas)
{
	static const enum dstor_pixel pixels[] = {DSTOR_PIXEL_GREY, DSTOR_PIXEL_GREY_ALPHA, DSTOR_PIXEL_RGB,
						  DSTOR_PIXEL_RGBA};
	png_structp png = stream->png;
	png_infop info = stream->info;
	png_uint_32 width, height, exif_size = 0;
	png_bytep exif = NULL;
	int r;

	png_set_read_fn(png, stream, take_bytes);
	png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
	/* Of the optional chunks, only tRNS and eXIf bear on the picture. Others may inflate vastly. */
	png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
	png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
	png_read_info(png, info);
	width = png_get_image_width(png, info);
	height = png_get_image_height(png, info);
	if (png_get_rowbytes(png, info) * height / IMAGEFILE_DEFLATE_RATIO > stream->size)
		return imagefile_too_short("PNG", width, height);

	png_get_eXIf_1(png, info, &exif_size, &exif);
	png_set_expand(png);
	use_our_byte_order(png);
	png_read_update_info(png, info);
	r = imagefile_canvas_init(canvas,
				  png_get_bit_depth(png, info) > 8 ? DSTOR_SAMPLE_U16 : DSTOR_SAMPLE_U8,
				  pixels[png_get_channels(png, info) - 1], width, height,
				  imagefile_exif_orientation(exif, exif_size));
	if (r < 0)
		return r;
	stream->row = malloc(png_get_rowbytes(png, info));
	if (!stream->row)
		return imagefile_no_memory();

	if (png_get_interlace_type(png, info) != PNG_INTERLACE_NONE) {
		read_passes(stream, canvas, width, height);
	} else {
		for (uint32_t y = 0; y < height; y++) {
			png_read_row(png, stream->row, NULL);
			imagefile_canvas_put(canvas, 0, y, 1, width, stream->row);
		}
	}
	png_read_end(png, NULL);
	return 0;
}

static __attribute__((noinline)) int try_decode(struct stream *stream, struct imagefile_canvas *canvas)
{
	if (setjmp(png_jmpbuf(stream->png)))
		return stream->result;
	return decode(stream, canvas);
}

int imagefile_read_png(const uint8_t *bytes, size_t size, struct imagefile_canvas *canvas)
{
	struct stream stream = {.bytes = bytes, .size = size};
	int r;

	if (size < IHDR_HEIGHT + 4)
		return imagefile_cut_short("PNG");
	if (!memcmp(bytes + FIRST_CHUNK_NAME, "CgBI", 4))
		return imagefile_refuse("Apple's CgBI variant of PNG");
	if (memcmp(bytes + FIRST_CHUNK_NAME, "IHDR", 4) != 0)
		return imagefile_damaged("PNG", "it does not start with its header");
	r = imagefile_check_size(png_get_uint_32(bytes + IHDR_WIDTH), png_get_uint_32(bytes + IHDR_HEIGHT));
	if (r < 0)
		return r;

	stream.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &stream, on_read_error, on_warning);
	stream.info = png_create_info_struct(stream.png);
	r = stream.info ? try_decode(&stream, canvas) : imagefile_no_memory();
	png_destroy_read_struct(&stream.png, &stream.info, NULL);
	free(stream.row);
	return r;
}

static void encode(struct stream *stream, struct imagefile_rows *rows)
{
	static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
				    PNG_COLOR_TYPE_RGBA};
	png_structp png = stream->png;

	png_set_write_fn(png, stream, give_bytes, flush_nothing);
	png_set_compression_buffer_size(png, WRITE_BUFFER_BYTES);
	png_set_IHDR(png, stream->info, rows->image->width, rows->image->height,
		     8 * (int)dstor_sample_bytes(rows->row.sample),
		     types[dstor_pixel_samples(rows->row.pixel) - 1], PNG_INTERLACE_NONE,
		     PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
	png_write_info(png, stream->info);
	use_our_byte_order(png);
	for (uint32_t y = 0; y < rows->image->height; y++)
		png_write_row(png, imagefile_rows_get(rows, y));
	png_write_end(png, NULL);
}

static __attribute__((noinline)) int try_encode(struct stream *stream, struct imagefile_rows *rows)
{
	if (setjmp(png_jmpbuf(stream->png)))
		return stream->result;
	encode(stream, rows);
	return 0;
}

int imagefile_write_png(int fd, const struct dstor_image *image, const char **loss)
{
	DSTOR_CLEANUP(imagefile_rows_deinit) struct imagefile_rows rows = {0};
	struct stream stream = {.fd = fd};
	int r = imagefile_rows_init(
		&rows, image, image->sample == DSTOR_SAMPLE_U8 ? DSTOR_SAMPLE_U8 : DSTOR_SAMPLE_U16, true);

	if (r < 0)
		return r;
	stream.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &stream, on_write_error, on_warning);
	stream.info = png_create_info_struct(stream.png);
	r = stream.info ? try_encode(&stream, &rows) : imagefile_no_memory();
	png_destroy_write_struct(&stream.png, &stream.info);
	if (rows.has_clamped)
		*loss = "floats are clamped to PNG's range and rounded to 16 bits; TIFF keeps them";
	else if (rows.has_rounded)
		*loss = "floats are rounded to 16 bits; TIFF keeps them";
	return r;
}

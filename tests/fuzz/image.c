/* The image formats whose bytes we parse ourselves: TGA, Radiance HDR, and Exif's orientation. */
#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"
#include "pack/imagefile/kinds.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	TGA_HEADER_BYTES = 18,
	TGA_DESCRIPTOR = 17,
	TGA_FROM_TOP = 0x20,
	TGA_PACKED = 8,
	TGA_EXTENSION_BYTES = 495,
	WIDTH = 9,
	HEIGHT = 4,
};

static void release(struct imagefile_canvas *canvas)
{
	dstor_image_release(&canvas->image);
}

static bool is_read(imagefile_reader *reader, const uint8_t *data, size_t size,
		    struct imagefile_canvas *canvas)
{
	int r = reader(data, size, canvas);

	fuzz_assert(r == 0 || r == -EBADMSG || r == -ENOTSUP || r == -E2BIG);
	return r == 0;
}

static void check_same(const struct dstor_image *a, const struct dstor_image *b, bool is_upside_down)
{
	fuzz_assert(a->width == b->width && a->height == b->height && a->row_pitch == b->row_pitch);
	for (uint32_t y = 0; y < a->height; y++)
		fuzz_assert(memcmp(dstor_image_row(a, y),
				   dstor_image_row(b, is_upside_down ? a->height - 1 - y : y),
				   a->row_pitch) == 0);
}

/* The other order of rows gives the same picture, upside down. */
static void fuzz_tga(const uint8_t *data, size_t size)
{
	DSTOR_CLEANUP(release) struct imagefile_canvas first = {0};
	DSTOR_CLEANUP(release) struct imagefile_canvas second = {0};

	if (!is_read(imagefile_read_tga, data, size, &first))
		return;

	uint8_t *turned = memcpy(fuzz_buffer(size, 0), data, size);

	turned[TGA_DESCRIPTOR] ^= TGA_FROM_TOP;
	fuzz_assert(is_read(imagefile_read_tga, turned, size, &second));
	check_same(&first.image, &second.image, true);
}

/* Written anew, it gives the same picture, unless the writer tells of a loss. */
static void fuzz_hdr(const uint8_t *data, size_t size)
{
	DSTOR_CLEANUP(release) struct imagefile_canvas first = {0};
	DSTOR_CLEANUP(release) struct imagefile_canvas second = {0};
	const char *loss = NULL;

	if (!is_read(imagefile_read_hdr, data, size, &first))
		return;

	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("hdr", MFD_CLOEXEC);

	fuzz_assert(imagefile_write_hdr(fd, &first.image, &loss) == 0);
	size = (size_t)lseek(fd, 0, SEEK_END);
	if (size > FUZZ_BUFFER_MAX)
		return;

	uint8_t *written = fuzz_buffer(size, 0);

	fuzz_assert(dstor_pread_all(fd, written, size, 0) == 0 &&
		    is_read(imagefile_read_hdr, written, size, &second));
	if (!loss)
		check_same(&first.image, &second.image, false);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	fuzz_tga(data, size);
	fuzz_hdr(data, size);
	imagefile_exif_orientation(data, size);
}

static void seed(imagefile_reader *reader, const uint8_t *file, size_t size)
{
	DSTOR_CLEANUP(release) struct imagefile_canvas canvas = {0};

	fuzz_assert(is_read(reader, file, size, &canvas));
	fuzz_seed(file, size);
}

/* Every byte of a pixel is 0 to 3, so it is in a palette of 4. A packed row is a run and then literals. */
static void seed_tga(uint8_t type, uint8_t bits, uint8_t palette_bits, bool is_premultiplied)
{
	static const char mark[] = "TRUEVISION-XFILE.";
	uint8_t file[1024] = {
		0,	    palette_bits > 0, type, [5] = 4, [7] = palette_bits, [12] = WIDTH, [14] = HEIGHT,
		[16] = bits};
	size_t size = TGA_HEADER_BYTES + 4 * (size_t)palette_bits / 8, pixel_bytes = (bits + 7U) / 8;

	fuzz_fill(file + TGA_HEADER_BYTES, size - TGA_HEADER_BYTES, bits);
	for (size_t i = 0; i < (size_t)WIDTH * HEIGHT; i++) {
		if (type & TGA_PACKED && i % WIDTH == 0) {
			file[size++] = 128 + 2;
			i += 2;
		} else if (type & TGA_PACKED && i % WIDTH == 3) {
			file[size++] = WIDTH - 3 - 1;
		}
		file[size] = (uint8_t)(i % 4);
		size += pixel_bytes;
	}
	if (is_premultiplied) {
		uint32_t extension = (uint32_t)size;

		size += TGA_EXTENSION_BYTES;
		file[size - 1] = 4;
		memcpy(file + size, &extension, sizeof(extension));
		memcpy(file + size + 8, mark, sizeof(mark));
		size += 8 + sizeof(mark);
	}
	seed(imagefile_read_tga, file, size);
}

static void seed_hdr(const char *axes, bool is_packed)
{
	static const uint8_t packed[] = {2, 2, 0, WIDTH, 128 + WIDTH, 200,     128 + 7, 90,	     2,	 1,
					 2, 3, 7, 8,	 9,	      128 + 6, 0,	128 + WIDTH, 129};
	uint8_t file[512];
	size_t size = (size_t)sprintf((char *)file, "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n%.2s %d %s %d\n",
				      axes, HEIGHT, axes + 2, WIDTH);

	for (uint32_t y = 0; y < HEIGHT; y++) {
		size_t row_bytes = is_packed ? sizeof(packed) : 4 * (size_t)WIDTH;

		if (is_packed)
			memcpy(file + size, packed, row_bytes);
		else
			fuzz_fill(file + size, row_bytes, y);
		size += row_bytes;
	}
	seed(imagefile_read_hdr, file, size);
}

void fuzz_make_seeds(void)
{
	static const uint8_t kinds[][3] = {{1, 8, 24}, {1, 16, 16}, {1, 8, 32}, {2, 15}, {2, 16},
					   {2, 24},    {2, 32},	    {3, 8},	{3, 16}};
	static const uint8_t exif[] = {'I', 'I', '*', 0, 8, 0, 0, 0, 1, 0, 0x12,
				       1,   3,	 0,   1, 0, 0, 0, 6, 0, 0, 0};

	if (!HAS_IMAGE_LIBRARIES) {
		puts("skipped: this build has no image libraries");
		exit(77);
	}
	for (size_t i = 0; i < 2 * DSTOR_COUNT_OF(kinds); i++)
		seed_tga((uint8_t)(kinds[i / 2][0] | i % 2 * TGA_PACKED), kinds[i / 2][1], kinds[i / 2][2],
			 i % 3 == 0);
	seed_hdr("-Y+X", true);
	seed_hdr("+X-Y", true);
	seed_hdr("+Y-X", false);
	fuzz_assert(imagefile_exif_orientation(exif, sizeof(exif)) == 6);
	fuzz_seed(exif, sizeof(exif));
}

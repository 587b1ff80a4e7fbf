#include "tests/fuzz/image_seeds.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"
#include "pack/imagefile/kinds.h"
#include "tests/fuzz/fuzz.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>

enum {
	TGA_HEADER_BYTES = 18,
	TGA_PACKED = 8,
	TGA_EXTENSION_BYTES = 495,
	PNG_SIGNATURE_BYTES = 8,
	PNG_FRAME_BYTES = 12, /* of a chunk: its size, name and CRC */
	WIDTH = 9,
	HEIGHT = 4,
};

/* Its orientation is 6. */
static const uint8_t exif[] = {'I', 'I', '*', 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, 6, 0, 0, 0};

struct file {
	uint8_t bytes[4096];
	size_t size;
	bool is_big_endian;
};

static void put(struct file *file, const void *bytes, size_t size)
{
	fuzz_assert(size <= sizeof(file->bytes) - file->size);
	memcpy(file->bytes + file->size, bytes, size);
	file->size += size;
}

#define PUT_TEXT(file, text) put(file, text, sizeof(text) - 1)

static void put_number(struct file *file, uint64_t number, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		put(file, &(uint8_t){(uint8_t)(number >> 8 * (file->is_big_endian ? size - 1 - i : i))}, 1);
}

static void put_noise(struct file *file, size_t size)
{
	fuzz_assert(size <= sizeof(file->bytes) - file->size);
	fuzz_fill(file->bytes + file->size, size, (uint32_t)file->size);
	file->size += size;
}

static void seed(const char *name, const uint8_t *file, size_t size)
{
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image image = {0};

	fuzz_assert(imagefile_read(file, size, name, &image) == 0);
	fuzz_seed(file, size);
}

/* ---- TGA and Radiance HDR ---- */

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
	seed("a.tga", file, size);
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
	seed("a.hdr", file, size);
}

/* ---- PNG ---- */

void repair_png(uint8_t *file, size_t size)
{
	for (size_t at = PNG_SIGNATURE_BYTES; dstor_range_fits(at, PNG_FRAME_BYTES, size);) {
		size_t length = imagefile_number(file + at, 4, true);

		if (!dstor_range_fits(at, PNG_FRAME_BYTES + length, size))
			return;

		uint32_t crc = htobe32(libdeflate_crc32(0, file + at + 4, 4 + length));

		at += PNG_FRAME_BYTES + length;
		memcpy(file + at - sizeof(crc), &crc, sizeof(crc));
	}
}

static void put_chunk(struct file *file, const char *name, const void *bytes, size_t size)
{
	put_number(file, size, 4);
	put(file, name, 4);
	put(file, bytes, size);
	put_number(file, 0, 4);
}

/* Its rows are zeros in a stored block, and so is what follows them: a changed header still finds enough. */
static void seed_png(uint8_t bits, uint8_t type, bool is_interlaced)
{
	enum {
		ROWS_BYTES = 512
	};
	static const uint8_t rows[7 + ROWS_BYTES + 4] = {0x78, 1, 1, 0, 2, 0xff, 0xfd, [7 + ROWS_BYTES] = 2,
							 0,    0, 1};
	const uint8_t header[13] = {[3] = WIDTH, [7] = HEIGHT, bits, type, [12] = is_interlaced};
	struct file file = {.is_big_endian = true};

	PUT_TEXT(&file, "\x89PNG\r\n\x1a\n");
	put_chunk(&file, "IHDR", header, sizeof(header));
	if (type == 3)
		put_chunk(&file, "PLTE", "abcdef", 6);
	if (type < 4)
		put_chunk(&file, "tRNS", "\0\1\0\1\0\1", type == 2 ? 6 : 2);
	put_chunk(&file, "eXIf", exif, sizeof(exif));
	put_chunk(&file, "IDAT", rows, sizeof(rows));
	put_chunk(&file, "IEND", "", 0);
	repair_png(file.bytes, file.size);
	seed("a.png", file.bytes, file.size);
}

/* ---- JPEG ---- */

static void put_marker(struct file *file, uint8_t marker, size_t size)
{
	put_number(file, 0xff00 | marker, 2);
	put_number(file, 2 + size, 2);
}

/* Progressive, of two blocks. Each Huffman table has one code, the bit 0, which stands for nothing more. */
static void seed_jpeg(unsigned components)
{
	struct file file = {.is_big_endian = true};

	put_number(&file, 0xffd8, 2);
	put_marker(&file, 0xe1, 6 + sizeof(exif));
	PUT_TEXT(&file, "Exif\0\0");
	put(&file, exif, sizeof(exif));
	put_marker(&file, 0xdb, 65);
	for (unsigned i = 0; i < 65; i++)
		put_number(&file, i, 1);
	put_marker(&file, 0xc2, 6 + 3 * components);
	put(&file, (uint8_t[]){8, 0, HEIGHT, 0, WIDTH, (uint8_t)components}, 6);
	for (unsigned c = 1; c <= components; c++)
		put_number(&file, c << 16 | 0x1100, 3);
	for (uint8_t is_ac = 0; is_ac < 2; is_ac++) {
		put_marker(&file, 0xc4, 18);
		put(&file, (uint8_t[18]){(uint8_t)(is_ac << 4), 1}, 18);
		for (uint8_t c = 1; c <= (uint8_t)components; c++) {
			put_marker(&file, 0xda, 6);
			put(&file, (uint8_t[]){1, c, 0, is_ac, is_ac ? 63 : 0, 0, 0x3f}, 7);
		}
	}
	put_number(&file, 0xffd9, 2);
	seed("a.jpg", file.bytes, file.size);
}

/* ---- TIFF ---- */

struct tiff {
	uint16_t photometric, samples, bits;
	bool is_float, is_planar, is_tiled;
};

/* Uncompressed. All of its tables, and every strip or tile, start at the same bytes. */
static void seed_tiff(struct tiff tiff, bool is_big_endian)
{
	enum {
		PLACES = 8, /* four offsets, then four sizes */
		DATA = PLACES + 32,
		DATA_BYTES = 1024,
		SHORT = 3,
		LONG = 4,
	};
	const uint32_t planes = tiff.is_planar ? tiff.samples : 1, places = planes > 1 ? PLACES : DATA;
	const uint32_t sizes = planes > 1 ? PLACES + 16 : DATA_BYTES;
	const struct {
		uint32_t tag, type, count, value;
	} tags[] = {
		{256, SHORT, 1, WIDTH},
		{257, SHORT, 1, HEIGHT},
		{258, SHORT, 1, tiff.bits},
		{259, SHORT, 1, 1},
		{262, SHORT, 1, tiff.photometric},
		{273, LONG, tiff.is_tiled ? 0 : planes, places},
		{274, SHORT, 1, 1 + tiff.bits % 7},
		{277, SHORT, 1, tiff.samples},
		{278, SHORT, !tiff.is_tiled, HEIGHT},
		{279, LONG, tiff.is_tiled ? 0 : planes, sizes},
		{284, SHORT, 1, 1 + tiff.is_planar},
		{320, SHORT, tiff.photometric == 3 ? 3 << tiff.bits : 0, DATA},
		{322, SHORT, tiff.is_tiled, 16},
		{323, SHORT, tiff.is_tiled, 16},
		{324, LONG, tiff.is_tiled ? planes : 0, places},
		{325, LONG, tiff.is_tiled ? planes : 0, sizes},
		{338, SHORT, tiff.samples % 2 == 0 && tiff.photometric != 5, 1},
		{339, SHORT, 1, tiff.is_float ? 3 : 1},
	};
	struct file file = {.is_big_endian = is_big_endian};
	unsigned count = 0;

	put(&file, is_big_endian ? "MM\0*" : "II*\0", 4);
	put_number(&file, DATA + DATA_BYTES, 4);
	for (unsigned i = 0; i < 8; i++)
		put_number(&file, i < 4 ? DATA : DATA_BYTES, 4);
	put_noise(&file, DATA_BYTES);
	for (size_t i = 0; i < DSTOR_COUNT_OF(tags); i++)
		count += tags[i].count > 0;
	put_number(&file, count, 2);
	for (size_t i = 0; i < DSTOR_COUNT_OF(tags); i++) {
		unsigned size = tags[i].type == SHORT && tags[i].count == 1 ? 2 : 4;

		if (!tags[i].count)
			continue;
		put_number(&file, tags[i].tag, 2);
		put_number(&file, tags[i].type, 2);
		put_number(&file, tags[i].count, 4);
		put_number(&file, tags[i].value, size);
		put_number(&file, 0, 4 - size);
	}
	put_number(&file, 0, 4);
	seed("a.tif", file.bytes, file.size);
}

/* ---- OpenEXR ---- */

static void put_attribute(struct file *file, const char *name, const char *type, const void *value,
			  size_t size)
{
	put(file, name, strlen(name) + 1);
	put(file, type, strlen(type) + 1);
	put_number(file, size, 4);
	put(file, value, size);
}

/* Each letter of @names is a channel. With run-length coding, a row is one run. */
static void seed_exr(const char *names, unsigned sample_bytes, bool is_tiled, bool is_packed)
{
	const size_t chunks = is_tiled ? 1 : HEIGHT, row_bytes = WIDTH * strlen(names) * sample_bytes;
	const size_t chunk_bytes = is_packed ? 2 * (HEIGHT / chunks) : row_bytes * (HEIGHT / chunks);
	struct file file = {0}, channels = {0};

	for (const char *name = names; *name; name++) {
		put_number(&channels, (uint8_t)*name, 2);
		put(&channels, (uint32_t[]){sample_bytes / 2, 0, 1, 1}, 16);
	}
	put_number(&channels, 0, 1);

	PUT_TEXT(&file, "v/1\x01");
	put_number(&file, is_tiled ? 0x202 : 2, 4);
	put_attribute(&file, "channels", "chlist", channels.bytes, channels.size);
	put_attribute(&file, "compression", "compression", &(uint8_t){is_packed}, 1);
	put_attribute(&file, "dataWindow", "box2i", (int32_t[]){0, 0, WIDTH - 1, HEIGHT - 1}, 16);
	put_attribute(&file, "displayWindow", "box2i", (int32_t[]){-1, 1, WIDTH - 3, HEIGHT + 1}, 16);
	put_attribute(&file, "lineOrder", "lineOrder", "", 1);
	put_attribute(&file, "pixelAspectRatio", "float", &(float){1}, 4);
	put_attribute(&file, "screenWindowCenter", "v2f", (float[2]){0}, 8);
	put_attribute(&file, "screenWindowWidth", "float", &(float){1}, 4);
	if (is_tiled)
		put_attribute(&file, "tiles", "tiledesc", (uint32_t[3]){WIDTH, HEIGHT}, 9);
	put_number(&file, 0, 1);

	const size_t first = file.size + 8 * chunks, place_bytes = is_tiled ? 16 : 4;

	for (size_t i = 0; i < chunks; i++)
		put_number(&file, first + i * (place_bytes + 4 + chunk_bytes), 8);
	for (uint32_t i = 0; i < chunks; i++) {
		put(&file, (uint32_t[4]){i}, place_bytes);
		put_number(&file, chunk_bytes, 4);
		for (size_t row = 0; is_packed && row < HEIGHT / chunks; row++)
			put_number(&file, 0x8000 | (row_bytes - 1), 2);
		put_noise(&file, is_packed ? 0 : chunk_bytes);
	}
	seed("a.exr", file.bytes, file.size);
}

/* ---- What we write ---- */

uint8_t *write_image(enum imagefile_kind kind, const struct dstor_image *image, size_t *size,
		     const char **loss)
{
	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("image", MFD_CLOEXEC);

	fuzz_assert(imagefile_write(fd, kind, image, loss) == 0);
	*size = (size_t)lseek(fd, 0, SEEK_END);
	if (*size > FUZZ_BUFFER_MAX)
		return NULL;

	uint8_t *file = fuzz_buffer(*size, 0);

	fuzz_assert(dstor_pread_all(fd, file, *size, 0) == 0);
	return file;
}

static void seed_written(const char *name, enum dstor_sample sample, enum dstor_pixel pixel)
{
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image image = {0};
	const char *loss;
	size_t size;

	fuzz_assert(dstor_image_init(&image, sample, pixel, WIDTH, HEIGHT) == 0);
	fuzz_fill(image.pixels, image.row_pitch * HEIGHT, pixel);

	const uint8_t *file = write_image(imagefile_kind_of_name(name), &image, &size, &loss);

	seed(name, file, size);
}

void seed_images(void)
{
	static const uint8_t tgas[][3] = {{1, 8, 24}, {1, 16, 16}, {1, 8, 32}, {2, 15}, {2, 16},
					  {2, 24},    {2, 32},	   {3, 8},     {3, 16}};
	static const uint8_t pngs[][2] = {{1, 0}, {16, 0}, {8, 2}, {4, 3}, {8, 4}, {16, 6}};
	static const struct tiff tiffs[] = {
		{0, 1, .bits = 1},
		{1, 2, 12, .is_tiled = true},
		{1, 1, 16, .is_float = true},
		{2, 4, .bits = 8},
		{2, 4, 32, .is_float = true, .is_planar = true},
		{2, 3, 8, .is_planar = true, .is_tiled = true},
		{3, 1, .bits = 4},
		{5, 4, .bits = 8},
		{6, 3, .bits = 8},
	};

	for (size_t i = 0; i < 2 * DSTOR_COUNT_OF(tgas); i++)
		seed_tga((uint8_t)(tgas[i / 2][0] | i % 2 * TGA_PACKED), tgas[i / 2][1], tgas[i / 2][2],
			 i % 3 == 0);
	seed_hdr("-Y+X", true);
	seed_hdr("+X-Y", true);
	seed_hdr("+Y-X", false);
	for (size_t i = 0; i < DSTOR_COUNT_OF(pngs); i++)
		seed_png(pngs[i][0], pngs[i][1], i % 2);
	seed_jpeg(1);
	seed_jpeg(3);
	seed_jpeg(4);
	for (size_t i = 0; i < DSTOR_COUNT_OF(tiffs); i++)
		seed_tiff(tiffs[i], i % 2);
	for (unsigned i = 0; i < 4; i++) {
		seed_exr("ABGR", 2, i & 1, i & 2);
		seed_exr(i & 1 ? "AY" : "GZ", 4, i & 1, i & 2);
	}
	seed_written("a.png", DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGBA);
	seed_written("a.jpg", DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGB);
	seed_written("a.tif", DSTOR_SAMPLE_U16, DSTOR_PIXEL_GREY_ALPHA);

	fuzz_assert(imagefile_exif_orientation(exif, sizeof(exif)) == 6);
	fuzz_seed(exif, sizeof(exif));
}

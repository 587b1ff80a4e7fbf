/*
 * Image files, and Exif's orientation. The libraries are the system's and have no instrumentation, so
 * coverage leads only through our code around them.
 */
#include "base/cleanup.h"
#include "pack/imagefile/kinds.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/image_seeds.h"

#include <string.h>

enum {
	PIXELS_MAX = 128 * 128,
	TGA_DESCRIPTOR = 17,
	TGA_FROM_TOP = 0x20,
	SKIPPED = 77,
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(dstor_image_init) __real_dstor_image_init, __wrap_dstor_image_init;

/* A few bytes may rightly give gigabytes. Each image starts with other bytes, so a pixel left unset shows. */
int __wrap_dstor_image_init(struct dstor_image *image, enum dstor_sample sample, enum dstor_pixel pixel,
			    uint64_t width, uint64_t height)
{
	static uint8_t fill;
	int r = width * height > PIXELS_MAX ? dstor_fail(E2BIG, "it is too large to fuzz")
					    : __real_dstor_image_init(image, sample, pixel, width, height);

	if (r >= 0)
		memset(image->pixels, fill += 0x55, image->row_pitch * height);
	return r;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Any file without another kind's signature counts as TGA. */
static bool is_read(const uint8_t *data, size_t size, struct dstor_image *image)
{
	int r = imagefile_read(data, size, "a.tga", image);

	fuzz_assert(r == 0 || r == -EBADMSG || r == -ENOTSUP || r == -E2BIG);
	return r == 0;
}

static void check_reads_as(const uint8_t *data, size_t size, const struct dstor_image *want,
			   bool is_upside_down)
{
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image got = {0};

	fuzz_assert(is_read(data, size, &got));
	fuzz_assert(got.width == want->width && got.height == want->height &&
		    got.row_pitch == want->row_pitch);
	for (uint32_t y = 0; y < got.height; y++)
		fuzz_assert(memcmp(dstor_image_row(&got, y),
				   dstor_image_row(want, is_upside_down ? got.height - 1 - y : y),
				   got.row_pitch) == 0);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image image = {0};
	uint8_t *file = memcpy(fuzz_buffer(size, 0), data, size);
	int kind = imagefile_identify(file, size, "a.tga");
	const char *loss;

	imagefile_exif_orientation(file, size);
	if (kind == IMAGEFILE_PNG)
		repair_png(file, size);
	if (!is_read(file, size, &image))
		return;

	/* Read again, it gives the same picture: upside down, with TGA's other order of rows. */
	if (kind == IMAGEFILE_TGA)
		file[TGA_DESCRIPTOR] ^= TGA_FROM_TOP;
	check_reads_as(file, size, &image, kind == IMAGEFILE_TGA);

	/* So it does when written anew, unless the writer tells of a loss. */
	if (kind == IMAGEFILE_TGA || kind == IMAGEFILE_EXR)
		return;
	file = write_image((enum imagefile_kind)kind, &image, &size, &loss);
	if (file && !loss)
		check_reads_as(file, size, &image, false);
}

void fuzz_make_seeds(void)
{
	if (!HAS_IMAGE_LIBRARIES) {
		puts("skipped: this build has no image libraries");
		exit(SKIPPED);
	}
	seed_images();
}

#include "image/image.h"

#include "tests/support/support.h"

#include <math.h>

#define assert_near(got, want, margin) \
	cr_assert(fabs((got) - (want)) <= (margin), "%s is %.9g, not %.9g", #got, (got), (double)(want))

static struct dstor_image row_of(enum dstor_sample sample, enum dstor_pixel pixel, uint32_t width,
				 void *pixels)
{
	return (struct dstor_image){
		.sample = sample, .pixel = pixel, .width = width, .height = 1, .pixels = pixels};
}

#define BYTES(pixel, width, ...) row_of(DSTOR_SAMPLE_U8, DSTOR_PIXEL_##pixel, width, (uint8_t[]){__VA_ARGS__})
#define FLOATS(pixel, width, ...) \
	row_of(DSTOR_SAMPLE_FLOAT, DSTOR_PIXEL_##pixel, width, (float[]){__VA_ARGS__})

static struct dstor_image as_signed(struct dstor_image image)
{
	image.flags = DSTOR_IMAGE_SIGNED;
	return image;
}

static struct dstor_quality compare(struct dstor_image reference, struct dstor_image other, uint32_t flags)
{
	struct dstor_quality quality = {0};

	assert_ok(dstor_image_compare(&reference, &other, flags, &quality));
	return quality;
}

/* A wave with noise on it, in RGB, with padded rows. */
static struct dstor_image paint(enum dstor_sample sample, uint32_t width, uint32_t height, float gain,
				float noise, uint64_t *seed)
{
	struct dstor_image image = row_of(sample, DSTOR_PIXEL_RGB, width, NULL);

	image.height = height;
	image.row_pitch = width * 12 + 8;
	image.pixels = test_alloc(image.row_pitch * height);
	for (uint32_t y = 0; y < height; y++) {
		for (uint32_t x = 0; x < width; x++) {
			dstor_rgba pixel = {0};

			for (unsigned c = 0; c < 3; c++)
				pixel[c] = gain * (0.4F + 0.3F * sinf((float)(x * c + y) / 9) +
						   noise * (float)test_random_below(seed, 1000) / 1000);
			dstor_image_put(&image, x, y, 1, &pixel);
		}
	}
	return image;
}

static double green_at(const struct dstor_image *image, uint32_t x, uint32_t y)
{
	dstor_rgba pixel;

	dstor_image_get(image, x, y, 1, &pixel);
	return (double)pixel[1];
}

/* The definition, word for word, for one window. */
static double window_ssim(const struct dstor_image *a, const struct dstor_image *b, uint32_t left,
			  uint32_t top, uint32_t wide, uint32_t tall, double peak)
{
	double total = 0, mean_a = 0, mean_b = 0, aa = 0, bb = 0, ab = 0;
	double c1 = pow(0.01 * peak, 2), c2 = pow(0.03 * peak, 2);

	for (uint32_t y = 0; y < tall; y++) {
		for (uint32_t x = 0; x < wide; x++) {
			double weight =
				exp(-(pow(x - (wide - 1) / 2.0, 2) + pow(y - (tall - 1) / 2.0, 2)) / 4.5);
			double p = green_at(a, left + x, top + y), q = green_at(b, left + x, top + y);

			total += weight;
			mean_a += weight * p;
			mean_b += weight * q;
			aa += weight * p * p;
			bb += weight * q * q;
			ab += weight * p * q;
		}
	}
	mean_a /= total;
	mean_b /= total;
	return (2 * mean_a * mean_b + c1) * (2 * (ab / total - mean_a * mean_b) + c2) /
	       ((mean_a * mean_a + mean_b * mean_b + c1) *
		((aa + bb) / total - mean_a * mean_a - mean_b * mean_b + c2));
}

static void check_green(const struct dstor_image *a, const struct dstor_image *b)
{
	struct dstor_quality quality = compare(*a, *b, 0);
	uint32_t wide = a->width < 11 ? a->width : 11, tall = a->height < 11 ? a->height : 11;
	double squares = 0, largest = 0, ssim = 0, windows = 0;

	for (uint32_t y = 0; y < a->height; y++) {
		for (uint32_t x = 0; x < a->width; x++) {
			double error = fabs(green_at(a, x, y) - green_at(b, x, y));

			squares += error * error / (a->width * a->height);
			largest = fmax(largest, error);
			if (x + wide <= a->width && y + tall <= a->height) {
				ssim += window_ssim(a, b, x, y, wide, tall, quality.peak);
				windows++;
			}
		}
	}
	assert_near(quality.each[1].ssim, ssim / windows, 3e-5);
	assert_near(quality.each[1].psnr, 20 * log10(quality.peak / sqrt(squares)), 1e-9);
	cr_assert_eq(quality.each[1].largest_error, largest);
	assert_near(quality.all.ssim,
		    (quality.each[0].ssim + quality.each[1].ssim + quality.each[2].ssim) / 3, 1e-12);
}

Test(compare, figures_follow_their_definitions_at_any_size_and_sample)
{
	static const uint32_t sizes[][2] = {{1, 1},   {2, 1},	{1, 30},   {4, 4},   {10, 12},
					    {11, 11}, {13, 40}, {202, 11}, {203, 3}, {400, 13}};
	uint64_t seed = test_seed();

	for (unsigned i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		enum dstor_sample first = i % 3, second = i / 3 % 3;
		float gain = first == DSTOR_SAMPLE_FLOAT && second == DSTOR_SAMPLE_FLOAT ? 500 : 1;
		struct dstor_image a = paint(first, sizes[i][0], sizes[i][1], gain, 0.02F, &seed);
		struct dstor_image b = paint(second, sizes[i][0], sizes[i][1], gain * 1.1F, 0.1F, &seed);
		struct dstor_quality same = compare(a, a, DSTOR_COMPARE_NORMAL_MAP);

		check_green(&a, &b);
		cr_assert(same.all.psnr == (double)INFINITY && same.all.ssim == 1 && same.largest_angle == 0);
	}
}

Test(compare, only_the_channels_of_both_count)
{
	struct dstor_image opaque = BYTES(RGBA, 2, 10, 20, 30, 255, 40, 50, 60, 255);
	struct dstor_image holed = BYTES(RGBA, 2, 10, 20, 33, 255, 40, 50, 60, 251);
	struct dstor_quality quality = compare(opaque, holed, 0);

	cr_assert_eq(quality.channels, 7);
	assert_near(quality.all.psnr, 10 * log10(255 * 255 / (9 / 6.0)), 1e-4);
	quality = compare(holed, opaque, 0);
	cr_assert_eq(quality.channels, 15);
	assert_near(quality.all.psnr, 10 * log10(255 * 255 / (25 / 8.0)), 1e-4);
	assert_near(quality.all.largest_error, 4 / 255.0, 1e-7);
	cr_assert_eq(compare(holed, BYTES(GREY, 2, 1, 2), 0).channels, 7);
	quality = compare(holed, BYTES(RG, 2, 10, 20, 40, 50), 0);
	cr_assert(quality.channels == 3 && quality.all.mean_square == 0);
	quality = compare(BYTES(GREY, 2, 10, 41), BYTES(R, 2, 10, 40), DSTOR_COMPARE_SKIP_SSIM);
	cr_assert(quality.channels == 1 && isnan(quality.all.ssim));
	assert_near(quality.all.psnr, 10 * log10(255 * 255 * 2), 1e-4);
}

Test(compare, every_kind_of_sample_has_one_scale)
{
	struct dstor_image bytes = BYTES(R, 3, 0, 77, 255);
	struct dstor_image wide =
		row_of(DSTOR_SAMPLE_U16, DSTOR_PIXEL_R, 3, (uint16_t[]){0, 77 * 257, 65535});
	struct dstor_image minus_to_plus = as_signed(FLOATS(R, 3, -1, 77 / 127.5F - 1, 1));

	cr_assert_eq(compare(bytes, wide, 0).all.largest_error, 0);
	assert_near(compare(bytes, minus_to_plus, 0).all.largest_error, 0, 1e-7);
	assert_near(compare(minus_to_plus, wide, 0).all.ssim, 1, 1e-7);
	cr_assert_eq(compare(as_signed(FLOATS(R, 1, -1)), as_signed(FLOATS(R, 1, 0)), 0).all.largest_error,
		     0.5);
	cr_assert_eq(compare(BYTES(GREY_ALPHA, 1, 0, 0), as_signed(FLOATS(GREY_ALPHA, 1, -1, 0)), 0).all.ssim,
		     1);
	cr_assert_eq(compare(BYTES(GREY_ALPHA, 1, 0, 0), as_signed(FLOATS(GREY_ALPHA, 1, -1, 0)), 0)
			     .all.largest_error,
		     0);

	struct dstor_quality bright = compare(FLOATS(R, 2, -100, 3), FLOATS(R, 2, -101, 4), 0);

	cr_assert_eq(bright.peak, 100);
	assert_near(bright.all.psnr, 40, 1e-9);
}

Test(compare, nan_and_infinity_are_counted_and_spoil_no_figure)
{
	struct dstor_image a = FLOATS(RG, 4, NAN, NAN, INFINITY, INFINITY, 0.5F, 7, 0.25F, 1);
	struct dstor_image b = FLOATS(RG, 4, NAN, 1, INFINITY, -INFINITY, 0.5F, NAN, 0.5F, 1);
	struct dstor_quality got = compare(a, b, DSTOR_COMPARE_NORMAL_MAP);
	struct dstor_quality want =
		compare(FLOATS(RG, 4, 0, 0, 0, 0, 0.5F, 0, 0.25F, 1),
			FLOATS(RG, 4, 0, 0, 0, 0, 0.5F, 0, 0.5F, 1), DSTOR_COMPARE_NORMAL_MAP);

	cr_assert_eq(got.not_finite, 3);
	want.not_finite = 3;
	cr_assert_arr_eq(&got, &want, sizeof(got));

	struct dstor_image huge = FLOATS(R, 2, 3e38F, -3e38F), small = FLOATS(R, 2, 1, 0);

	got = compare(huge, small, 0);
	cr_assert(isfinite(got.all.psnr) && fabs(got.all.ssim) < 0.01);
	got = compare(small, huge, 0);
	cr_assert(isfinite(got.all.psnr) && fabs(got.all.ssim) < 0.01);
}

Test(compare, angles_rebuild_blue_and_ignore_length)
{
	struct dstor_image up = FLOATS(RGB, 2, 0.5F, 0.5F, 1, 0.5F, 0.5F, 0.75F);
	struct dstor_quality quality =
		compare(up, as_signed(FLOATS(RG, 2, 0.5F, 0, 1, 1)), DSTOR_COMPARE_NORMAL_MAP);

	assert_near(quality.mean_angle, (30 + 90) / 2.0, 1e-9);
	assert_near(quality.largest_angle, 90, 1e-9);
	quality = compare(up, FLOATS(RGB, 2, 0.5F, 0.5F, 0, 0.5F, 0.5F, 1), DSTOR_COMPARE_NORMAL_MAP);
	assert_near(quality.mean_angle, 180 / 2.0, 1e-9);
}

Test(compare, wrong_arguments_are_named)
{
	struct dstor_image two = BYTES(R, 2, 1, 2), one = BYTES(R, 1, 1);
	struct dstor_quality quality = {0};

	assert_fails(dstor_image_compare(&two, &one, 0, &quality), EINVAL, "2x1 and 1x1");
	assert_fails(dstor_image_compare(&two, &two, 4, &quality), EINVAL, "flags");
	assert_fails(dstor_image_compare(&two, NULL, 0, &quality), EINVAL, "two images");
}

#include "image/compare.h"

#include "base/error.h"
#include "base/util.h"
#include "base/versioned.h"
#include "image/ssim.h"

#include <math.h>

enum {
	RUN = 256,
	ALPHA = 3,
	QUALITY_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_quality, not_finite),
};

/* Some pixels of a row. On the scale of 0 to 1, a sample is itself times @scale plus @offset. */
struct run {
	unsigned channels;
	double scale[4], offset[4];
	dstor_rgba pixels[RUN];
};

static void run_init(struct run *run, const struct dstor_image *image)
{
	bool is_signed = image->flags & DSTOR_IMAGE_SIGNED;

	run->channels = dstor_pixel_channels(image->pixel);
	for (unsigned c = 0; c < 4; c++) {
		run->offset[c] = is_signed && c != ALPHA ? 0.5 : 0;
		run->scale[c] = 1 - run->offset[c];
	}
}

static inline double sample_of(const struct run *run, uint32_t i, unsigned channel)
{
	return (double)run->pixels[i][channel] * run->scale[channel] + run->offset[channel];
}

static inline double larger(double a, double b)
{
	return a > b ? a : b;
}

static bool has_holes(const struct run *run, uint32_t count)
{
	for (uint32_t i = 0; run->channels & DSTOR_CHANNEL_ALPHA && i < count; i++)
		if (run->pixels[i][ALPHA] != 1)
			return true;
	return false;
}

static void add_errors(struct dstor_tally *tally, const struct run *reference, const struct run *other,
		       uint32_t count, unsigned channel, double *peak)
{
	double squares = 0, largest = tally->largest[channel], highest = *peak;

	for (uint32_t i = 0; i < count; i++) {
		double a = sample_of(reference, i, channel), b = sample_of(other, i, channel);
		double error = fabs(a - b);

		if (isfinite(error)) {
			squares += error * error;
			largest = larger(error, largest);
			highest = larger(fabs(a), highest);
		} else if (a != b && !(isnan(a) && isnan(b))) {
			tally->not_finite[channel]++;
		}
	}
	tally->squares[channel] += squares;
	tally->largest[channel] = largest;
	*peak = highest;
}

struct normal {
	double x, y, z;
};

static inline struct normal normal_of(const struct run *run, uint32_t i)
{
	double x = 2 * sample_of(run, i, 0) - 1;
	double y = run->channels & DSTOR_CHANNEL_GREEN ? 2 * sample_of(run, i, 1) - 1 : 0;
	double z = run->channels & DSTOR_CHANNEL_BLUE ? 2 * sample_of(run, i, 2) - 1
						      : sqrt(larger(1 - x * x - y * y, 0));

	return (struct normal){x, y, z};
}

static void add_angles(struct dstor_tally *tally, const struct run *reference, const struct run *other,
		       uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct normal a = normal_of(reference, i), b = normal_of(other, i);
		struct normal cross = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
		double sine = sqrt(cross.x * cross.x + cross.y * cross.y + cross.z * cross.z);
		double cosine = a.x * b.x + a.y * b.y + a.z * b.z;

		if (!isfinite(sine + cosine) || (sine == 0 && cosine == 0))
			continue;

		/* Unlike acos(), this needs no unit vectors and is precise for small angles. */
		double angle = atan2(sine, cosine) * (180 / M_PI);

		tally->angles += angle;
		tally->largest_angle = larger(angle, tally->largest_angle);
	}
}

int dstor_tally_add(struct dstor_tally *tally, const struct dstor_image *reference,
		    const struct dstor_image *other, uint32_t flags)
{
	uint64_t pixels = (uint64_t)reference->width * reference->height;
	double peak = 1, ssim[4] = {[0 ... 3] = (double)NAN};
	struct run a, b;

	run_init(&a, reference);
	run_init(&b, other);
	tally->channels = a.channels & b.channels;
	for (uint32_t y = 0; y < reference->height; y++) {
		for (uint32_t x = 0; x < reference->width; x += RUN) {
			uint32_t count = (uint32_t)dstor_min(RUN, reference->width - x);

			dstor_image_get(reference, x, y, count, a.pixels);
			dstor_image_get(other, x, y, count, b.pixels);
			tally->reference_has_holes = tally->reference_has_holes || has_holes(&a, count);
			tally->other_has_holes = tally->other_has_holes || has_holes(&b, count);
			for (unsigned c = 0; c < 4; c++)
				if (tally->channels >> c & 1)
					add_errors(tally, &a, &b, count, c, &peak);
			if (flags & DSTOR_COMPARE_NORMAL_MAP)
				add_angles(tally, &a, &b, count);
		}
	}

	int r = flags & DSTOR_COMPARE_SKIP_SSIM ? 0 : dstor_image_ssim(reference, other, peak, ssim);

	for (unsigned c = 0; c < 4; c++)
		tally->ssim[c] += ssim[c] * (double)pixels;
	tally->pixels += pixels;
	tally->peak = larger(peak, tally->peak);
	return r;
}

static double psnr_of(double mean_square, double peak)
{
	return mean_square > 0 ? 10 * log10(peak * peak / mean_square) : (double)INFINITY;
}

struct dstor_quality dstor_tally_quality(const struct dstor_tally *tally)
{
	double pixels = (double)tally->pixels;
	struct dstor_quality quality = {
		.struct_size = sizeof(quality),
		.channels = tally->channels & ~(tally->reference_has_holes ? 0U : DSTOR_CHANNEL_ALPHA),
		.peak = tally->peak,
		.mean_angle = tally->angles / pixels,
		.largest_angle = tally->largest_angle,
	};
	struct dstor_difference *all = &quality.all;

	for (unsigned c = 0; c < 4; c++) {
		struct dstor_difference *each = &quality.each[c];

		if (!(quality.channels >> c & 1))
			continue;
		each->mean_square = tally->squares[c] / pixels;
		each->psnr = psnr_of(each->mean_square, quality.peak);
		each->ssim = tally->ssim[c] / pixels;
		each->largest_error = tally->largest[c];
		all->mean_square += each->mean_square;
		all->ssim += each->ssim;
		all->largest_error = larger(each->largest_error, all->largest_error);
		quality.not_finite += tally->not_finite[c];
	}
	all->mean_square /= __builtin_popcount(quality.channels);
	all->ssim /= __builtin_popcount(quality.channels);
	all->psnr = psnr_of(all->mean_square, quality.peak);
	return quality;
}

int dstor_image_compare(const struct dstor_image *reference, const struct dstor_image *other, uint32_t flags,
			struct dstor_quality *out)
{
	struct dstor_tally tally = {0};
	struct dstor_image a, b;

	if (!reference || !other || !out)
		return dstor_fail(EINVAL, "a comparison needs two images and room for its result");
	if (flags & ~(uint32_t)(DSTOR_COMPARE_NORMAL_MAP | DSTOR_COMPARE_SKIP_SSIM))
		return dstor_fail(EINVAL, "a comparison has unknown flags, %#x", flags);

	int r = dstor_image_accept(&a, reference);

	if (r >= 0)
		r = dstor_image_accept(&b, other);
	if (r < 0)
		return r;
	if (a.width != b.width || a.height != b.height)
		return dstor_fail(EINVAL, "the sizes differ: %ux%u and %ux%u", a.width, a.height, b.width,
				  b.height);
	r = dstor_tally_add(&tally, &a, &b, flags);
	if (r < 0)
		return r;

	struct dstor_quality quality = dstor_tally_quality(&tally);

	return dstor_versioned_write(out, &quality, sizeof(quality), QUALITY_FIRST_SIZE);
}

#include "image/image.h"

#include "base/error.h"
#include "base/util.h"
#include "base/versioned.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	ABSENT = 4,
	RUN = 256,
};

static const struct arrangement {
	uint8_t samples;
	uint8_t sample_of[4];  /* for each channel */
	uint8_t channel_of[4]; /* for each sample */
} arrangements[] = {
	[DSTOR_PIXEL_RGBA] = {4, {0, 1, 2, 3}, {0, 1, 2, 3}},
	[DSTOR_PIXEL_RGB] = {3, {0, 1, 2, ABSENT}, {0, 1, 2}},
	[DSTOR_PIXEL_RG] = {2, {0, 1, ABSENT, ABSENT}, {0, 1}},
	[DSTOR_PIXEL_R] = {1, {0, ABSENT, ABSENT, ABSENT}, {0}},
	[DSTOR_PIXEL_GREY_ALPHA] = {2, {0, 0, 0, 1}, {0, 3}},
	[DSTOR_PIXEL_GREY] = {1, {0, 0, 0, ABSENT}, {0}},
};

unsigned dstor_sample_bytes(enum dstor_sample sample)
{
	return 1U << sample;
}

unsigned dstor_pixel_samples(enum dstor_pixel pixel)
{
	return arrangements[pixel].samples;
}

unsigned dstor_pixel_channels(enum dstor_pixel pixel)
{
	unsigned channels = 0;

	for (unsigned c = 0; c < 4; c++)
		channels |= (unsigned)(arrangements[pixel].sample_of[c] != ABSENT) << c;
	return channels;
}

int dstor_image_check_size(uint64_t width, uint64_t height)
{
	if (width > DSTOR_IMAGE_SIDE_MAX || height > DSTOR_IMAGE_SIDE_MAX)
		return dstor_fail(E2BIG,
				  "it is %" PRIu64 "x%" PRIu64 ", and an image is at most %d on a side",
				  width, height, DSTOR_IMAGE_SIDE_MAX);
	return width && height ? 0 : dstor_fail(EINVAL, "it has no pixels");
}

static uint64_t tight_pitch(const struct dstor_image *image)
{
	return (uint64_t)image->width * dstor_pixel_samples(image->pixel) * dstor_sample_bytes(image->sample);
}

int dstor_image_init(struct dstor_image *image, enum dstor_sample sample, enum dstor_pixel pixel,
		     uint64_t width, uint64_t height)
{
	struct dstor_image own = {.struct_size = sizeof(own),
				  .sample = sample,
				  .pixel = pixel,
				  .width = (uint32_t)width,
				  .height = (uint32_t)height};
	int r = dstor_image_check_size(width, height);

	if (r < 0)
		return r;
	own.row_pitch = tight_pitch(&own);
	own.pixels = malloc(own.row_pitch * height);
	if (!own.pixels)
		return dstor_fail(ENOMEM, "no memory for an image of %ux%u", own.width, own.height);
	*image = own;
	return 0;
}

void dstor_image_release(struct dstor_image *image)
{
	if (!image)
		return;
	free(image->pixels);
	image->pixels = NULL;
}

int dstor_image_accept(struct dstor_image *own, const struct dstor_image *theirs)
{
	int r = dstor_versioned_read(own, sizeof(*own), DSTOR_IMAGE_FIRST_SIZE, theirs);

	if (r >= 0)
		r = dstor_image_check_size(own->width, own->height);
	if (r < 0)
		return r;
	if (own->sample > DSTOR_SAMPLE_FLOAT || own->pixel >= DSTOR_COUNT_OF(arrangements))
		return dstor_fail(EINVAL, "an image has an unknown kind of sample or pixel");
	if (own->flags & ~(own->sample == DSTOR_SAMPLE_FLOAT ? DSTOR_IMAGE_SIGNED : 0U))
		return dstor_fail(EINVAL, "an image has flags, %#x, that its samples cannot have",
				  own->flags);
	if (!own->row_pitch)
		own->row_pitch = tight_pitch(own);
	if (!own->pixels || own->row_pitch < tight_pitch(own) ||
	    ((uintptr_t)own->pixels | own->row_pitch) % dstor_sample_bytes(own->sample))
		return dstor_fail(EINVAL, "an image's pixels are missing or misaligned, or its rows overlap");
	return 0;
}

static inline dstor_rgba from_bytes(int red, int green, int blue, int alpha)
{
	typedef int whole __attribute__((vector_size(16)));

	return __builtin_convertvector((whole){red, green, blue, alpha}, dstor_rgba) / UINT8_MAX;
}

/* Most images are of these kinds. Returns false for another. */
static bool get_bytes(enum dstor_pixel pixel, const uint8_t *in, uint32_t count, dstor_rgba *out)
{
	if (pixel == DSTOR_PIXEL_RGBA)
		for (uint32_t i = 0; i < count; i++, in += 4)
			out[i] = from_bytes(in[0], in[1], in[2], in[3]);
	else if (pixel == DSTOR_PIXEL_RGB)
		for (uint32_t i = 0; i < count; i++, in += 3)
			out[i] = from_bytes(in[0], in[1], in[2], UINT8_MAX);
	else if (pixel == DSTOR_PIXEL_GREY)
		for (uint32_t i = 0; i < count; i++)
			out[i] = from_bytes(in[i], in[i], in[i], UINT8_MAX);
	else
		return false;
	return true;
}

static void widen(const struct dstor_image *image, const void *row, size_t first, size_t count, float *out)
{
	if (image->sample == DSTOR_SAMPLE_U8)
		for (size_t i = 0; i < count; i++)
			out[i] = (float)((const uint8_t *)row)[first + i] / UINT8_MAX;
	else if (image->sample == DSTOR_SAMPLE_U16)
		for (size_t i = 0; i < count; i++)
			out[i] = (float)((const uint16_t *)row)[first + i] / UINT16_MAX;
	else
		memcpy(out, (const float *)row + first, count * sizeof(float));
}

void dstor_image_get(const struct dstor_image *image, uint32_t x, uint32_t y, uint32_t count, dstor_rgba *out)
{
	const struct arrangement how = arrangements[image->pixel];
	const uint8_t *row = dstor_image_row(image, y);
	float *samples = (float *)out;

	if (image->sample == DSTOR_SAMPLE_U8 &&
	    get_bytes(image->pixel, row + (size_t)x * how.samples, count, out))
		return;

	/* Spread from the end, so that no sample is overwritten before it is read. */
	widen(image, row, (size_t)x * how.samples, (size_t)count * how.samples, samples);
	for (size_t i = count; how.samples < 4 && i--;) {
		dstor_rgba pixel = {0, 0, 0, 1};

		for (unsigned c = 0; c < 4; c++)
			if (how.sample_of[c] != ABSENT)
				pixel[c] = samples[i * how.samples + how.sample_of[c]];
		out[i] = pixel;
	}
}

void dstor_image_put(const struct dstor_image *image, uint32_t x, uint32_t y, uint32_t count,
		     const dstor_rgba *in)
{
	const struct arrangement how = arrangements[image->pixel];
	void *row = dstor_image_row(image, y);
	size_t at = (size_t)x * how.samples;

	for (uint32_t i = 0; i < count; i++) {
		for (unsigned s = 0; s < how.samples; s++, at++) {
			float value = in[i][how.channel_of[s]];

			if (image->sample == DSTOR_SAMPLE_U8)
				((uint8_t *)row)[at] = (uint8_t)dstor_quantise(value, UINT8_MAX);
			else if (image->sample == DSTOR_SAMPLE_U16)
				((uint16_t *)row)[at] = (uint16_t)dstor_quantise(value, UINT16_MAX);
			else
				((float *)row)[at] = value;
		}
	}
}

static bool bytes_are_opaque(const struct dstor_image *image)
{
	size_t samples = dstor_pixel_samples(image->pixel);
	unsigned all = UINT8_MAX;

	for (uint32_t y = 0; all == UINT8_MAX && y < image->height; y++) {
		const uint8_t *alpha = (const uint8_t *)dstor_image_row(image, y) + samples - 1;

		for (uint32_t x = 0; x < image->width; x++)
			all &= alpha[x * samples];
	}
	return all == UINT8_MAX;
}

bool dstor_image_is_opaque(const struct dstor_image *image)
{
	dstor_rgba run[RUN] = {0};

	if (!(dstor_pixel_channels(image->pixel) & DSTOR_CHANNEL_ALPHA))
		return true;
	if (image->sample == DSTOR_SAMPLE_U8)
		return bytes_are_opaque(image);
	for (uint32_t y = 0; y < image->height; y++) {
		for (uint32_t x = 0; x < image->width; x += RUN) {
			uint32_t count = (uint32_t)dstor_min(RUN, image->width - x);

			dstor_image_get(image, x, y, count, run);
			for (uint32_t i = 0; i < count; i++)
				if (run[i][3] != 1)
					return false;
		}
	}
	return true;
}

union float_bits {
	float value;
	uint32_t bits;
};

float dstor_half_to_float(uint16_t half)
{
	union float_bits wide = {.bits = (uint32_t)(half & 0x7fff) << 13};

	/* The product moves the exponent's bias, and normalises what was subnormal. */
	if ((half & 0x7c00) == 0x7c00)
		wide.bits |= 0x7f800000;
	else
		wide.value *= 0x1p112F;
	wide.bits |= (uint32_t)(half & 0x8000) << 16;
	return wide.value;
}

uint16_t dstor_float_to_half(float value)
{
	union float_bits size = {.value = fabsf(value)};
	uint32_t sign = signbit(value) ? 0x8000 : 0;

	if (isnan(value))
		return (uint16_t)(sign | 0x7e00);
	if (size.value >= 65520)
		return (uint16_t)(sign | 0x7c00);
	if (size.value < 0x1p-14F)
		return (uint16_t)(sign | (uint32_t)lrintf(size.value * 0x1p24F));
	size.bits += 0xfff + (size.bits >> 13 & 1) - (112U << 23);
	return (uint16_t)(sign | size.bits >> 13);
}

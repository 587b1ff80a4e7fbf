/* Making images, and reading and writing their pixels whatever their samples are. */
#pragma once

#include "base/versioned.h"

#include <dstor/pack.h>

#include <stdbool.h>

enum {
	DSTOR_IMAGE_SIDE_MAX = 32768,
	DSTOR_IMAGE_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_image, pixels),
};

/* Red, green, blue and alpha. Whole-number samples are scaled to between 0 and 1. */
typedef float dstor_rgba __attribute__((vector_size(16), aligned(4)));

unsigned dstor_sample_bytes(enum dstor_sample sample);
unsigned dstor_pixel_samples(enum dstor_pixel pixel);

/* DSTOR_CHANNEL_...; grey has all three colours. */
unsigned dstor_pixel_channels(enum dstor_pixel pixel);

/* -E2BIG, naming the limit, for a side past it; -EINVAL for an empty image. */
int dstor_image_check_size(uint64_t width, uint64_t height);

/* Allocates tight rows, which are not cleared. */
int dstor_image_init(struct dstor_image *image, enum dstor_sample sample, enum dstor_pixel pixel,
		     uint64_t width, uint64_t height);

/* Copies and judges a caller's struct, and sets the pitch. All other functions need that to be set. */
int dstor_image_accept(struct dstor_image *own, const struct dstor_image *theirs);

static inline void *dstor_image_row(const struct dstor_image *image, uint32_t y)
{
	return (char *)image->pixels + y * image->row_pitch;
}

/* @count pixels of row @y, from @x on. Signed samples stay signed. */
void dstor_image_get(const struct dstor_image *image, uint32_t x, uint32_t y, uint32_t count,
		     dstor_rgba *out);

/* Whole-number samples are clamped and rounded, and grey takes the red. */
void dstor_image_put(const struct dstor_image *image, uint32_t x, uint32_t y, uint32_t count,
		     const dstor_rgba *in);

/* Whether it has no alpha, or one that is exactly 1 everywhere. */
bool dstor_image_is_opaque(const struct dstor_image *image);

/* The nearest of the steps from 0 to @top. NaN gives 0. */
static inline uint32_t dstor_quantise(float value, uint32_t top)
{
	return value >= 1 ? top : value > 0 ? (uint32_t)((double)value * top + 0.5) : 0;
}

float dstor_half_to_float(uint16_t half);

/* Rounds to the nearest even. What is too large becomes infinite. */
uint16_t dstor_float_to_half(float value);

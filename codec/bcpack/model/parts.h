/* What the parts of the model share. */
#pragma once

#include "codec/bcpack/model/wave.h"

#define FOR_EACH_LANE(wave, i) for (unsigned i = 0; (i) < (wave)->geometry.lanes; (i)++)

static inline int smaller(int a, int b)
{
	return a < b ? a : b;
}

static inline int larger(int a, int b)
{
	return a > b ? a : b;
}

static inline int clamp(int value, int low, int high)
{
	return smaller(larger(value, low), high);
}

static inline int mean(int a, int b)
{
	return (a + b + 1) >> 1;
}

static inline int grade(const uint8_t grades[2][16], int magnitude)
{
	return larger(grades[0][smaller(magnitude, 15)], grades[1][smaller(magnitude, 255) / 16]);
}

/* Orders the numbers modulo 2^bits as 0, -1, 1, -2 and so on. */
static inline uint16_t fold(int difference, unsigned bits)
{
	int half = 1 << bits >> 1;
	int nearest = ((difference + half) & (2 * half - 1)) - half;

	return (uint16_t)(nearest < 0 ? -2 * nearest - 1 : 2 * nearest);
}

static inline int unfold(unsigned folded)
{
	return folded & 1 ? -(int)(folded / 2) - 1 : (int)(folded / 2);
}

/* The distance between two neighbouring values of a channel's endpoints. */
static inline int channel_step(const struct bcpack_wave *wave, const struct bcpack_lane *lane,
			       unsigned channel)
{
	return 1 << (wave->pass->scale_bits - lane->form.bits[channel]);
}

/* Codes numbers of up to @bits[lane] bits, each as a bucket and raw bits. */
void dstor_bcpack_code_values(struct bcpack_wave *wave, enum bcpack_table table,
			      struct bcpack_question *questions, const uint8_t *bits);

/* Each of these also sets its part of the lanes' summaries. */
void dstor_bcpack_code_lines(struct bcpack_wave *wave);
void dstor_bcpack_code_ranks(struct bcpack_wave *wave);

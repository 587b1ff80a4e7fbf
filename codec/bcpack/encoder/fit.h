/* Finds the weights of one prediction from samples. */
#pragma once

#include "codec/bcpack/format.h"

enum {
	BCPACK_FIT_INPUTS_MAX = BCPACK_TAPS + 1,
	BCPACK_FIT_SAMPLES_MAX = 8192,
};

/* A sample is its inputs, then its target, then zeros. */
struct bcpack_fit {
	unsigned count;
	int16_t samples[BCPACK_FIT_SAMPLES_MAX][BCPACK_FIT_INPUTS_MAX + 1];
};

static inline void bcpack_fit_add(struct bcpack_fit *fit, const int *inputs, unsigned input_count, int target)
{
	if (fit->count == BCPACK_FIT_SAMPLES_MAX)
		return;

	int16_t *sample = fit->samples[fit->count++];

	for (unsigned i = 0; i <= BCPACK_FIT_INPUTS_MAX; i++)
		sample[i] = (int16_t)(i < input_count ? inputs[i] : i == input_count ? target : 0);
}

/*
 * The first round is least squares. A residual costs about its logarithm, so later rounds heed a sample less
 * the further it lies beyond the tolerance.
 */
struct bcpack_fit_options {
	unsigned rounds;
	float tolerance;
	float one; /* the weight that stands for 1 */
};

/* No weight passes BCPACK_FEATURE_WEIGHT_MAX. */
void dstor_bcpack_fit(const struct bcpack_fit *fit, unsigned input_count,
		      const struct bcpack_fit_options *options, int8_t *weights);

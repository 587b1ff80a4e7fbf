#include "codec/bcpack/encoder/fit.h"

#include <math.h>

enum {
	WIDTH = BCPACK_FIT_INPUTS_MAX + 1
};

static void solve(const float products[][WIDTH], unsigned count, float one, int8_t *weights)
{
	double rows[BCPACK_FIT_INPUTS_MAX][BCPACK_FIT_INPUTS_MAX + 1];

	/* The ridge settles inputs that are equal or always zero. */
	for (unsigned i = 0; i < count; i++) {
		for (unsigned j = 0; j <= count; j++)
			rows[i][j] = (double)products[i][j];
		rows[i][i] = rows[i][i] * 1.0002 + 1e-3;
	}
	for (unsigned pivot = 0; pivot < count; pivot++) {
		for (unsigned i = pivot + 1; i < count; i++) {
			double factor = rows[i][pivot] / rows[pivot][pivot];

			for (unsigned j = pivot; j <= count; j++)
				rows[i][j] -= factor * rows[pivot][j];
		}
	}

	/* Each weight makes up for the rounding of those after it. */
	for (unsigned i = count; i--;) {
		double rest = (double)one * rows[i][count];

		for (unsigned j = i + 1; j < count; j++)
			rest -= rows[i][j] * weights[j];
		weights[i] = (int8_t)lrint(
			fmin(fmax(rest / rows[i][i], -BCPACK_FEATURE_WEIGHT_MAX), BCPACK_FEATURE_WEIGHT_MAX));
	}
}

void dstor_bcpack_fit(const struct bcpack_fit *fit, unsigned input_count,
		      const struct bcpack_fit_options *options, int8_t *weights)
{
	float factors[WIDTH] = {0}; /* of a sample, to give its residual */
	float tolerance = options->tolerance, one = options->one;

	for (unsigned round = 0; round < options->rounds; round++) {
		float products[BCPACK_FIT_INPUTS_MAX][WIDTH] = {0};

		for (unsigned n = 0; n < fit->count; n++) {
			float sample[WIDTH], residual = 0;

			for (unsigned i = 0; i < WIDTH; i++) {
				sample[i] = fit->samples[n][i];
				residual += sample[i] * factors[i];
			}

			float importance =
				tolerance * tolerance / (tolerance * tolerance + residual * residual);

			for (unsigned i = 0; i < input_count; i++)
				for (unsigned j = 0; j < WIDTH; j++)
					products[i][j] += importance * sample[i] * sample[j];
		}
		solve(products, input_count, one, weights);
		for (unsigned i = 0; i < input_count; i++)
			factors[i] = (float)weights[i] / one;
		factors[input_count] = -1;
	}
}

/* Keeps the share of pixels that pass an alpha test, so that far leaves and fences do not thin out. */
#pragma once

#include "image/mip.h"

/* Bends alpha so that what was at least @split passes the test, and nothing else does. 0 and 1 stay. */
struct dstor_alpha_bend {
	float split;	    /* 0 for no change */
	float below, above; /* the 8-bit steps on either side of the test's reference */
};

/* The share of @mip's pixels whose alpha is at least @reference. */
int dstor_coverage_measure(const struct dstor_mip *mip, float reference, double *out);

/* The bend that brings that share nearest to @wanted. */
int dstor_coverage_fit(const struct dstor_mip *mip, float reference, double wanted,
		       struct dstor_alpha_bend *out);

static inline float dstor_bend_alpha(const struct dstor_alpha_bend *bend, float alpha)
{
	if (alpha < bend->split)
		return alpha / bend->split * bend->below;
	return 1 - (1 - alpha) / (1 - bend->split) * (1 - bend->above);
}

#pragma once

#include <stdbool.h>

/* On each architecture, a higher level is a better one. */
enum dstor_simd {
	DSTOR_SIMD_SCALAR,
	DSTOR_SIMD_NEON,
	DSTOR_SIMD_AVX2,
	DSTOR_SIMD_AVX512BW, /* F, BW, DQ and VL: Skylake-SP and Cascade Lake */
	DSTOR_SIMD_AVX512,   /* also VBMI and VBMI2: Ice Lake, Zen 4 and later */
	DSTOR_SIMD_COUNT,
};

/* Whether this CPU can run @level, whatever $DSTOR_SIMD says. */
bool dstor_simd_supported(enum dstor_simd level);

/* The best supported level that $DSTOR_SIMD allows. Fails if that names no level. */
int dstor_simd_choose(enum dstor_simd *level);

const char *dstor_simd_name(enum dstor_simd level);

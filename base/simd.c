#include "base/simd.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static const char *const level_names[DSTOR_SIMD_COUNT] = {"scalar", "neon", "avx2", "avx512bw", "avx512"};

bool dstor_simd_supported(enum dstor_simd level)
{
#if defined(__x86_64__)
	if (level == DSTOR_SIMD_AVX2)
		return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
	if (level == DSTOR_SIMD_AVX512BW || level == DSTOR_SIMD_AVX512)
		return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		       __builtin_cpu_supports("avx512vl") &&
		       (level == DSTOR_SIMD_AVX512BW ||
			(__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2")));
#elif defined(__aarch64__)
	if (level == DSTOR_SIMD_NEON)
		return true;
#endif
	return level == DSTOR_SIMD_SCALAR;
}

int dstor_simd_choose(enum dstor_simd *level)
{
	const char *cap = getenv("DSTOR_SIMD");
	int best = DSTOR_SIMD_COUNT - 1;

	while (cap && *cap && strcmp(cap, level_names[best]) != 0)
		if (--best < 0)
			return dstor_fail(EINVAL,
					  "DSTOR_SIMD is '%s': use scalar, avx2, avx512bw, avx512 or neon",
					  cap);

	while (!dstor_simd_supported(best))
		best--;
	*level = best;
	return 0;
}

const char *dstor_simd_name(enum dstor_simd level)
{
	return level_names[level];
}

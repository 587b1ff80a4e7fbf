#include "base/simd.h"

#include "tests/support/support.h"

#include <stdlib.h>

Test(simd, the_environment_caps_the_level)
{
	enum dstor_simd level;

	for (enum dstor_simd cap = 0; cap < DSTOR_SIMD_COUNT; cap++) {
		setenv("DSTOR_SIMD", dstor_simd_name(cap), 1);
		assert_ok(dstor_simd_choose(&level));
		cr_assert(dstor_simd_supported(cap) ? level == cap : level < cap, "%s", dstor_simd_name(cap));
	}
	setenv("DSTOR_SIMD", "sse9", 1);
	assert_fails(dstor_simd_choose(&level), EINVAL, "sse9");
}

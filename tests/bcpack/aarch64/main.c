#include "base/simd.h"

/* Without NEON, the tests have compared the scalar decoder with nothing. */
int main(void)
{
	return !dstor_simd_supported(DSTOR_SIMD_NEON);
}

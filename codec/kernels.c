#include "codec/kernels.h"

#include "codec/loops.h"

DSTOR_INLINE void transpose(const uint8_t *source, struct dstor_quad_steps source_steps, uint8_t *dest,
			    struct dstor_quad_steps dest_steps)
{
#pragma GCC unroll 4
	for (int line = 0; line < 4; line++)
#pragma GCC unroll 4
		for (int run = 0; run < 4; run++)
			memcpy(dest + dstor_quad_line(dest_steps, line) + 16 * run,
			       source + dstor_quad_line(source_steps, run) + 16 * line, 16);
}

DSTOR_DEFINE_KERNELS(dstor_kernels_scalar, dstor_join_block, 1, transpose);

const struct dstor_kernels *dstor_kernels_for(enum dstor_simd level)
{
#if defined(__x86_64__)
	if (level >= DSTOR_SIMD_AVX2)
		return &dstor_kernels_avx2;
#elif defined(__aarch64__)
	if (level == DSTOR_SIMD_NEON)
		return &dstor_kernels_neon;
#endif
	(void)level;
	return &dstor_kernels_scalar;
}

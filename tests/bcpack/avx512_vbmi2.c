/*
 * Lets a CPU without VBMI2 test the decoder that needs it. The two instructions are plain C here, and the
 * linker takes this decoder in place of the library's for AVX-512 BW.
 */
#include "base/simd.h"
#include "codec/bcpack/decoders.h"

#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint8_t byte_lanes __attribute__((vector_size(64)));

static __m512i permute(uint64_t mask, __m512i indices, __m512i table)
{
	byte_lanes result = {0};

	for (unsigned i = 0; i < 64; i++)
		if (mask >> i & 1)
			result[i] = ((byte_lanes)table)[((byte_lanes)indices)[i] % 64];
	return (__m512i)result;
}

static __m512i expand(__m512i others, uint64_t mask, __m512i packed)
{
	byte_lanes result = (byte_lanes)others;

	for (unsigned i = 0, taken = 0; i < 64; i++)
		if (mask >> i & 1)
			result[i] = ((byte_lanes)packed)[taken++];
	return (__m512i)result;
}

__attribute__((constructor)) static void skip_unless_needed(void)
{
	if (dstor_simd_supported(DSTOR_SIMD_AVX512BW) && !dstor_simd_supported(DSTOR_SIMD_AVX512))
		return;
	puts(dstor_simd_supported(DSTOR_SIMD_AVX512)
		     ? "skipped: this CPU runs the real instructions"
		     : "skipped: without AVX-512, neither decoder for it is tested");
	exit(77);
}

#define __AVX512VBMI2__ 1
#define _mm512_maskz_permutexvar_epi8 permute
#define _mm512_mask_expand_epi8 expand
#define dstor_bcpack_avx512 dstor_bcpack_avx512bw
#include "codec/bcpack/vector/avx512.c" /* NOLINT(bugprone-suspicious-include) */

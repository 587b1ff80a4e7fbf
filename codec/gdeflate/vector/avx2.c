/* The AVX-512 levels run this too. */
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	GROUP_LANES = 8
};

typedef uint32_t words __attribute__((vector_size(32)));
typedef uint8_t bytes __attribute__((vector_size(16)));

static inline words shift_left(words values, words counts)
{
	return (words)_mm256_sllv_epi32((__m256i)values, (__m256i)counts);
}

static inline words shift_right(words values, words counts)
{
	return (words)_mm256_srlv_epi32((__m256i)values, (__m256i)counts);
}

static inline unsigned lane_mask(words values)
{
	return (unsigned)_mm256_movemask_ps((__m256)values);
}

static inline bool has_any(words values, uint32_t bits)
{
	return !_mm256_testz_si256((__m256i)values, _mm256_set1_epi32((int)bits));
}

static inline words widen(const uint64_t *eight_bytes)
{
	return (words)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)eight_bytes));
}

static inline words permute(words values, words lanes)
{
	return (words)_mm256_permutevar8x32_epi32((__m256i)values, (__m256i)lanes);
}

static inline __m256i look_up_two(const uint32_t *table, const uint32_t *indices)
{
	return _mm256_blend_epi32(_mm256_set1_epi32((int)table[indices[0]]),
				  _mm256_set1_epi32((int)table[indices[1]]), 0xaa);
}

/* A gather is no faster than this on Zen 3, and several times slower on some other CPUs. */
static inline words look_up(const uint32_t *table, const uint32_t *indices)
{
	__m256i low = _mm256_blend_epi32(look_up_two(table, indices), look_up_two(table, indices + 2), 0xcc);
	__m256i high =
		_mm256_blend_epi32(look_up_two(table, indices + 4), look_up_two(table, indices + 6), 0xcc);

	return (words)_mm256_blend_epi32(low, high, 0xf0);
}

/* The lanes' low bytes, side by side. */
static inline bytes narrow(words values)
{
	__m256i halves = _mm256_shuffle_epi8((__m256i)values, _mm256_set1_epi32(0x0c080400));

	return (bytes)_mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

static inline bytes shuffle_bytes(bytes values, bytes picks)
{
	return (bytes)_mm_shuffle_epi8((__m128i)values, (__m128i)picks);
}

#include "codec/gdeflate/vector/rounds.h"

const struct gdeflate_blocks dstor_gdeflate_avx2 = {decode_stored, decode_coded};

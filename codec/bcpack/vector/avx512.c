/* The vector decoder for AVX-512. avx2.c says what these operations do. */
#define WIDTH 64
#include "codec/bcpack/vector/types.h"

#include <immintrin.h>

typedef __mmask64 flags;

#define ON_BYTES(operation, a, b) ((bytes)_mm512_##operation((__m512i)(a), (__m512i)(b)))
#define ON_WORDS(operation, a, b) ((words)_mm512_##operation((__m512i)(a), (__m512i)(b)))

/* clang-format off */
INLINE flags equal(bytes a, bytes b) { return _mm512_cmpeq_epi8_mask((__m512i)a, (__m512i)b); }
INLINE flags greater(bytes a, bytes b) { return _mm512_cmpgt_epi8_mask((__m512i)a, (__m512i)b); }
INLINE bytes mask_of(flags where) { return (bytes)_mm512_movm_epi8(where); }
INLINE uint64_t bits_of(flags where) { return where; }

INLINE bytes least(bytes a, bytes b) { return ON_BYTES(min_epu8, a, b); }
INLINE bytes most(bytes a, bytes b) { return ON_BYTES(max_epu8, a, b); }
INLINE bytes mean(bytes a, bytes b) { return ON_BYTES(avg_epu8, a, b); }
INLINE bytes sum(bytes a, bytes b) { return ON_BYTES(adds_epu8, a, b); }
INLINE bytes excess(bytes a, bytes b) { return ON_BYTES(subs_epu8, a, b); }
INLINE words wide_least(words a, words b) { return ON_WORDS(min_epu16, a, b); }
INLINE words wide_most(words a, words b) { return ON_WORDS(max_epu16, a, b); }
INLINE words wide_mean(words a, words b) { return ON_WORDS(avg_epu16, a, b); }
INLINE words wide_sum(words a, words b) { return ON_WORDS(adds_epu16, a, b); }
INLINE words wide_excess(words a, words b) { return ON_WORDS(subs_epu16, a, b); }
INLINE words high_product(words a, words b) { return ON_WORDS(mulhi_epu16, a, b); }

INLINE words signed_high_product(words a, words b) { return ON_WORDS(mulhi_epi16, a, b); }
INLINE words rounded_product(words a, words b) { return ON_WORDS(mulhrs_epi16, a, b); }
INLINE words magnitude(words a) { return (words)_mm512_abs_epi16((__m512i)a); }
INLINE bytes unzip(words first, words second) { return ON_BYTES(packus_epi16, first, second); }
/* clang-format on */

INLINE bytes pick(flags where, bytes then, bytes otherwise)
{
	return (bytes)_mm512_mask_blend_epi8(where, (__m512i)otherwise, (__m512i)then);
}

INLINE bytes blend(bytes mask, bytes then, bytes otherwise)
{
	return (bytes)_mm512_ternarylogic_epi32((__m512i)mask, (__m512i)then, (__m512i)otherwise, 0xca);
}

INLINE bytes increment(flags where, bytes a)
{
	return (bytes)_mm512_mask_add_epi8((__m512i)a, where, (__m512i)a, _mm512_set1_epi8(1));
}

INLINE bytes zip(bytes a, bytes b, unsigned half)
{
	return half ? ON_BYTES(unpackhi_epi8, a, b) : ON_BYTES(unpacklo_epi8, a, b);
}

INLINE words weigh(bytes a, bytes b, bytes weights, unsigned half)
{
	return ON_WORDS(maddubs_epi16, zip(a, b, half), weights);
}

INLINE __m512i repeat_16(const uint8_t *table)
{
	return _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
}

INLINE bytes look_up(const uint8_t *table, unsigned size, bytes index)
{
	__m512i found = _mm512_shuffle_epi8(repeat_16(table), (__m512i)index);

	FOR_UNROLLED(unsigned first = 16; first < size; first += 16)
		found = _mm512_mask_shuffle_epi8(found, greater(index, (bytes){0} + (uint8_t)(first - 1)),
						 repeat_16(table + first), (__m512i)index);
	return (bytes)found;
}

INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	_mm_storeu_si128((__m128i *)dest, _mm512_castsi512_si128((__m512i)a));
	_mm_storeu_si128((__m128i *)(dest + stride), _mm512_extracti32x4_epi32((__m512i)a, 1));
	_mm_storeu_si128((__m128i *)(dest + 2 * stride), _mm512_extracti32x4_epi32((__m512i)a, 2));
	_mm_storeu_si128((__m128i *)(dest + 3 * stride), _mm512_extracti32x4_epi32((__m512i)a, 3));
}

INLINE words slide_word(words before, words a)
{
	return (words)_mm512_alignr_epi8((__m512i)a, _mm512_alignr_epi64((__m512i)a, (__m512i)before, 6), 14);
}

INLINE bytes slide(bytes before, bytes a)
{
	return (bytes)_mm512_alignr_epi8((__m512i)a, _mm512_alignr_epi64((__m512i)a, (__m512i)before, 6), 15);
}

INLINE bytes refill(flags where, bytes others, const uint8_t **streams, unsigned v)
{
	const uint8_t *first = streams[2 * v], *third = streams[2 * v + 1];
	const uint8_t *second = first + __builtin_popcountll(where & 0xffff);
	const uint8_t *fourth = third + __builtin_popcountll(where >> 32 & 0xffff);
	__m512i next = repeat_16(first);

	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)second), 1);
	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)third), 2);
	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)fourth), 3);
	streams[2 * v] = first + __builtin_popcount((uint32_t)where);
	streams[2 * v + 1] = third + __builtin_popcountll(where >> 32);

	/* The number of flags before each lane, within its 16. */
	__m512i ones = _mm512_maskz_set1_epi8(where, 1);
	bytes counts = (bytes)_mm512_mullo_epi32(ones, _mm512_set1_epi8(1));

	counts += ON_BYTES(shuffle_epi8, counts, _mm512_set4_epi32(0x0b0b0b0b, -1, 0x03030303, -1));
	counts += ON_BYTES(shuffle_epi8, counts, _mm512_set4_epi32(0x07070707, 0x07070707, -1, -1));
	return (bytes)_mm512_mask_shuffle_epi8((__m512i)others, where, next, (__m512i)(counts - 1));
}

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level dstor_bcpack_avx512 = {sizeof(struct decoder), decode};

/* The vector decoder for AVX2. */
#define WIDTH 32
#include "codec/bcpack/vector/types.h"

#include <immintrin.h>

/* A truth value for each lane, in the level's best form. It takes &, | and ~. */
typedef bytes flags;

#define ON_BYTES(operation, a, b) ((bytes)_mm256_##operation((__m256i)(a), (__m256i)(b)))
#define ON_WORDS(operation, a, b) ((words)_mm256_##operation((__m256i)(a), (__m256i)(b)))

INLINE flags equal(bytes a, bytes b)
{
	return ON_BYTES(cmpeq_epi8, a, b);
}

/* As signed bytes. */
INLINE flags greater(bytes a, bytes b)
{
	return ON_BYTES(cmpgt_epi8, a, b);
}

INLINE bytes mask_of(flags where)
{
	return where;
}

INLINE uint64_t bits_of(flags where)
{
	return (uint32_t)_mm256_movemask_epi8((__m256i)where);
}

INLINE bytes pick(flags where, bytes then, bytes otherwise)
{
	return (bytes)_mm256_blendv_epi8((__m256i)otherwise, (__m256i)then, (__m256i)where);
}

/* The same, by a mask. */
INLINE bytes blend(bytes mask, bytes then, bytes otherwise)
{
	return pick(mask, then, otherwise);
}

INLINE bytes increment(flags where, bytes a)
{
	return a - where;
}

/* These take their lanes as unsigned. Sums and differences saturate, and means round up. */
/* clang-format off */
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

/* These take them as signed. A rounded product is (a * b + 2^14) / 2^15, where b is not -2^15. */
INLINE words signed_high_product(words a, words b) { return ON_WORDS(mulhi_epi16, a, b); }
INLINE words rounded_product(words a, words b) { return ON_WORDS(mulhrs_epi16, a, b); }
INLINE words magnitude(words a) { return (words)_mm256_abs_epi16((__m256i)a); }
/* clang-format on */

/* Interleaves the first or the second half of each 16 bytes. */
INLINE bytes zip(bytes a, bytes b, unsigned half)
{
	return half ? ON_BYTES(unpackhi_epi8, a, b) : ON_BYTES(unpacklo_epi8, a, b);
}

/* Brings signed words in zip's order back to bytes, which saturate. */
INLINE bytes unzip(words first, words second)
{
	return ON_BYTES(packus_epi16, first, second);
}

/* In zip's order, a * weight_a + b * weight_b. @a and @b are below 128. @weights has the two, zipped. */
INLINE words weigh(bytes a, bytes b, bytes weights, unsigned half)
{
	return ON_WORDS(maddubs_epi16, zip(a, b, half), weights);
}

INLINE bytes look_up_16(const uint8_t *table, bytes index)
{
	return ON_BYTES(shuffle_epi8, _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
			index);
}

/* @size is 16, 32 or 64. An index beyond it gives any value. */
INLINE bytes look_up(const uint8_t *table, unsigned size, bytes index)
{
	bytes bit_4 = (bytes)((words)index << 3), bit_5 = (bytes)((words)index << 2);
	bytes found = look_up_16(table, index);

	if (size > 16)
		found = pick(bit_4, look_up_16(table + 16, index), found);
	if (size > 32)
		found = pick(bit_5, pick(bit_4, look_up_16(table + 48, index), look_up_16(table + 32, index)),
			     found);
	return found;
}

/* Writes each 16 bytes @stride after the last. */
INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	_mm256_storeu2_m128i((__m128i *)(dest + stride), (__m128i *)dest, (__m256i)a);
}

/* @a moved up by one word, which the last of @before fills. */
INLINE words slide_word(words before, words a)
{
	return (words)_mm256_alignr_epi8((__m256i)a,
					 _mm256_permute2x128_si256((__m256i)before, (__m256i)a, 0x21), 14);
}

/* The same by one byte. */
INLINE bytes slide(bytes before, bytes a)
{
	return (bytes)_mm256_alignr_epi8((__m256i)a,
					 _mm256_permute2x128_si256((__m256i)before, (__m256i)a, 0x21), 15);
}

/* Gives the flagged lanes of vector @v the next bytes of their streams. It may read 32 bytes of each. */
INLINE bytes refill(flags where, bytes others, const uint8_t **streams, unsigned v)
{
	const bytes dword_ends = {128, 128, 128, 128, 3, 3, 3, 3, 128, 128, 128, 128, 11, 11, 11, 11,
				  128, 128, 128, 128, 3, 3, 3, 3, 128, 128, 128, 128, 11, 11, 11, 11};
	const bytes qword_ends = {128, 128, 128, 128, 128, 128, 128, 128, 7, 7, 7, 7, 7, 7, 7, 7,
				  128, 128, 128, 128, 128, 128, 128, 128, 7, 7, 7, 7, 7, 7, 7, 7};
	uint32_t bits = (uint32_t)bits_of(where);
	const uint8_t *first = streams[v], *second = first + __builtin_popcount(bits & 0xffff);

	/* A running count of the flags in each 16 lanes. */
	bytes counts = ON_BYTES(mullo_epi32, where & 1, _mm256_set1_epi8(1));

	counts += ON_BYTES(shuffle_epi8, counts, dword_ends);
	counts += ON_BYTES(shuffle_epi8, counts, qword_ends);
	streams[v] = first + __builtin_popcount(bits);

	__m256i next = _mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);

	return pick(where, ON_BYTES(shuffle_epi8, next, counts + where), others);
}

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level dstor_bcpack_avx2 = {sizeof(struct decoder), decode};

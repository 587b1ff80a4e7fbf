/* The vector decoder for AVX2. */
#define WIDTH 32
#include "codec/bcpack/vector/types.h"

#include <immintrin.h>

#define INTRINSIC(operation) _mm256_##operation
#define EACH_16(...) __VA_ARGS__, __VA_ARGS__
typedef __m256i native;

/* A truth value for each lane, in the level's best form. It takes &, | and ~. */
typedef bytes flags;

INLINE flags equal(bytes a, bytes b)
{
	return (flags)_mm256_cmpeq_epi8((native)a, (native)b);
}

/* As signed bytes. */
INLINE flags greater(bytes a, bytes b)
{
	return (flags)_mm256_cmpgt_epi8((native)a, (native)b);
}

INLINE bytes mask_of(flags where)
{
	return where;
}

INLINE uint64_t bits_of(flags where)
{
	return (uint32_t)_mm256_movemask_epi8((native)where);
}

/* Zero in the other lanes. */
INLINE bytes only(flags where, bytes a)
{
	return where & a;
}

INLINE bytes pick(flags where, bytes then, bytes otherwise)
{
	return (bytes)_mm256_blendv_epi8((native)otherwise, (native)then, (native)where);
}

/* The same, by a mask. */
INLINE bytes blend(bytes mask, bytes then, bytes otherwise)
{
	return pick(mask, then, otherwise);
}

INLINE bytes add_where(flags where, bytes a, bytes b)
{
	return a + (where & b);
}

#include "codec/bcpack/vector/x86.h"

/* The same 16 bytes all along a vector. */
INLINE bytes repeat(const uint8_t *table)
{
	return (bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
}

/* Writes each 16 bytes @stride after the last. */
INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	_mm256_storeu2_m128i((__m128i *)(dest + stride), (__m128i *)dest, (native)a);
}

/* @a moved up by one byte, which the last of @before fills. */
INLINE bytes slide(bytes before, bytes a)
{
	return (bytes)_mm256_alignr_epi8((native)a,
					 _mm256_permute2x128_si256((native)before, (native)a, 0x21), 15);
}

/* The same by one word. */
INLINE words slide_word(words before, words a)
{
	return (words)_mm256_alignr_epi8((native)a,
					 _mm256_permute2x128_si256((native)before, (native)a, 0x21), 14);
}

/*
 * The next bytes of their streams for the flagged lanes of vector @v, and @others for the rest. It may read
 * 32 bytes of each stream.
 */
INLINE bytes take_bytes(flags where, bytes others, const uint8_t **streams, size_t v)
{
	uint64_t bits = bits_of(where);
	const uint8_t *first = streams[v], *second = first + __builtin_popcountll(bits & 0xffff);
	bytes next = (bytes)_mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);

	streams[v] = first + __builtin_popcountll(bits);
	return pick(where, shuffle(next, places_in(where)), others);
}

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level dstor_bcpack_avx2 = {sizeof(struct decoder), decode};

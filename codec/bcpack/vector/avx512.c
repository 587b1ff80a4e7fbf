/* The vector decoder for AVX-512, compiled with VBMI2 and without. avx2.c says what these operations do. */
#define WIDTH 64
#include "codec/bcpack/vector/types.h"

#include <immintrin.h>

#define INTRINSIC(operation) _mm512_##operation
#define EACH_16(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
typedef __m512i native;
typedef __mmask64 flags;

/* clang-format off */
INLINE flags equal(bytes a, bytes b) { return _mm512_cmpeq_epi8_mask((native)a, (native)b); }
INLINE flags greater(bytes a, bytes b) { return _mm512_cmpgt_epi8_mask((native)a, (native)b); }
INLINE bytes mask_of(flags where) { return __builtin_constant_p(where) && !where ? (bytes){0} : (bytes)_mm512_movm_epi8(where); }
INLINE uint64_t bits_of(flags where) { return where; }
INLINE bytes only(flags where, bytes a) { return (bytes)_mm512_maskz_mov_epi8(where, (native)a); }
/* clang-format on */

INLINE bytes pick(flags where, bytes then, bytes otherwise)
{
	return (bytes)_mm512_mask_blend_epi8(where, (native)otherwise, (native)then);
}

INLINE bytes blend(bytes mask, bytes then, bytes otherwise)
{
	return (bytes)_mm512_ternarylogic_epi32((native)mask, (native)then, (native)otherwise, 0xca);
}

INLINE bytes add_where(flags where, bytes a, bytes b)
{
	return (bytes)_mm512_mask_add_epi8((native)a, where, (native)a, (native)b);
}

#include "codec/bcpack/vector/x86.h"

INLINE bytes repeat(const uint8_t *table)
{
	return (bytes)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
}

INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	_mm_storeu_si128((__m128i *)dest, _mm512_castsi512_si128((native)a));
	_mm_storeu_si128((__m128i *)(dest + stride), _mm512_extracti32x4_epi32((native)a, 1));
	_mm_storeu_si128((__m128i *)(dest + 2 * stride), _mm512_extracti32x4_epi32((native)a, 2));
	_mm_storeu_si128((__m128i *)(dest + 3 * stride), _mm512_extracti32x4_epi32((native)a, 3));
}

INLINE bytes slide(bytes before, bytes a)
{
	return (bytes)_mm512_alignr_epi8((native)a, _mm512_alignr_epi64((native)a, (native)before, 6), 15);
}

INLINE words slide_word(words before, words a)
{
	return (words)_mm512_alignr_epi8((native)a, _mm512_alignr_epi64((native)a, (native)before, 6), 14);
}

#ifdef __AVX512VBMI2__
#define HAS_LONG_SHUFFLE true
#define LEVEL dstor_bcpack_avx512

INLINE bytes look_up_long(const uint8_t *table, size_t size, bytes index, flags skipped)
{
	if (size == 16)
		return (bytes)_mm512_maskz_shuffle_epi8(~skipped, (native)repeat(table), (native)index);
	return (bytes)_mm512_maskz_permutexvar_epi8(
		_mm512_mask_testn_epi8_mask(~skipped, (native)index, _mm512_set1_epi8(-128)), (native)index,
		_mm512_loadu_si512(table));
}

INLINE native expand_from(const uint8_t *stream, flags where, bytes others)
{
	return _mm512_mask_expand_epi8((native)others, where,
				       _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)stream)));
}

/* Each symbol waits for this, so no load depends on @where, though one expansion could serve both streams. */
INLINE bytes take_bytes(flags where, bytes others, const uint8_t **streams, size_t v)
{
	native first = expand_from(streams[2 * v], where, others);
	native second = expand_from(streams[2 * v + 1], _kand_mask64(where, UINT64_MAX << 32), others);
	uint64_t bits = where;

	/* Otherwise gcc takes each half from the mask register anew. */
	__asm__("" : "+r"(bits));
	streams[2 * v] += __builtin_popcount((uint32_t)bits);
	streams[2 * v + 1] += __builtin_popcountll(bits >> 32);
	return (bytes)_mm512_mask_blend_epi64(0xf0, first, second);
}
#else
#define LEVEL dstor_bcpack_avx512bw

INLINE bytes take_bytes(flags where, bytes others, const uint8_t **streams, size_t v)
{
	const uint8_t *first = streams[2 * v], *third = streams[2 * v + 1];
	const uint8_t *second = first + __builtin_popcountll(where & 0xffff);
	const uint8_t *fourth = third + __builtin_popcountll(where >> 32 & 0xffff);
	native next = (native)repeat(first);

	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)second), 1);
	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)third), 2);
	next = _mm512_inserti32x4(next, _mm_loadu_si128((const __m128i *)fourth), 3);
	streams[2 * v] = first + __builtin_popcount((uint32_t)where);
	streams[2 * v + 1] = third + __builtin_popcountll(where >> 32);
	return (bytes)_mm512_mask_shuffle_epi8((native)others, where, next,
					       (native)places_in(mask_of(where)));
}
#endif

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level LEVEL = {sizeof(struct decoder), decode};

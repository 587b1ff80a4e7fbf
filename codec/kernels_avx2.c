/*
 * A block is one or two halves of 8 bytes: a colour half (2, 2, 4) or a channel half (1, 1, 6).
 * A turn makes the halves of 16 blocks, four to a vector, and pairs them if a block has two.
 */
#include "codec/loops.h"

#include <immintrin.h>

enum {
	TURN_BLOCKS = 16,
	TURN_VECTORS = 4,
};

DSTOR_INLINE __m128i load16(const uint8_t *bytes)
{
	return _mm_loadu_si128((const __m128i *)bytes);
}

DSTOR_INLINE __m256i load32(const uint8_t *bytes)
{
	return _mm256_loadu_si256((const __m256i *)bytes);
}

DSTOR_INLINE __m256i load_lanes(const uint8_t *low, const uint8_t *high)
{
	return _mm256_set_m128i(load16(high), load16(low));
}

DSTOR_INLINE void store32(uint8_t *bytes, __m256i vector)
{
	_mm256_storeu_si256((__m256i *)bytes, vector);
}

DSTOR_INLINE void colour_halves(const uint8_t *const *fields, size_t first, __m256i *halves)
{
	/* Unpacking stays within a lane, so the lanes are dealt pairs of blocks in turn. */
	const __m256i deal = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
	__m256i c0 = _mm256_permutevar8x32_epi32(load32(fields[0] + 2 * first), deal);
	__m256i c1 = _mm256_permutevar8x32_epi32(load32(fields[1] + 2 * first), deal);
	__m256i colours[2] = {_mm256_unpacklo_epi16(c0, c1), _mm256_unpackhi_epi16(c0, c1)};

#pragma GCC unroll 2
	for (int i = 0; i < 2; i++) {
		__m256i indices = _mm256_permute4x64_epi64(load32(fields[2] + 4 * first + 32 * i), 0xd8);

		halves[2 * i] = _mm256_unpacklo_epi32(colours[i], indices);
		halves[2 * i + 1] = _mm256_unpackhi_epi32(colours[i], indices);
	}
}

DSTOR_INLINE void channel_halves(const uint8_t *const *fields, size_t first, __m256i *halves)
{
	/* The high lane is loaded 4 bytes early, so that it ends with its second block. */
	const __m256i place_indices =
		_mm256_setr_epi8(-1, -1, 0, 1, 2, 3, 4, 5, -1, -1, 6, 7, 8, 9, 10, 11, /**/
				 -1, -1, 4, 5, 6, 7, 8, 9, -1, -1, 10, 11, 12, 13, 14, 15);
	/* The low word of each half picks its block's pair of endpoints. The other bytes give zero. */
	const __m256i place_ends[2] = {
		_mm256_setr_epi64x(~0xfeff, ~0xfcfd, ~0xfafb, ~0xf8f9),
		_mm256_setr_epi64x(~0xf6f7, ~0xf4f5, ~0xf2f3, ~0xf0f1),
	};
	__m256i e0 = _mm256_broadcastsi128_si256(load16(fields[0] + first));
	__m256i e1 = _mm256_broadcastsi128_si256(load16(fields[1] + first));
	__m256i ends[2] = {_mm256_unpacklo_epi8(e0, e1), _mm256_unpackhi_epi8(e0, e1)};

#pragma GCC unroll 4
	for (int i = 0; i < TURN_VECTORS; i++) {
		const uint8_t *indices = fields[2] + 6 * first + 24 * i;

		halves[i] =
			_mm256_or_si256(_mm256_shuffle_epi8(load_lanes(indices, indices + 8), place_indices),
					_mm256_shuffle_epi8(ends[i / 2], place_ends[i % 2]));
	}
}

DSTOR_INLINE void make_halves(const uint8_t *field_bytes, const uint8_t *const *fields, size_t first,
			      __m256i *halves)
{
	if (field_bytes[0] == 1)
		channel_halves(fields, first, halves);
	else
		colour_halves(fields, first, halves);
}

DSTOR_INLINE void join_turn(const struct dstor_block_layout *layout, const uint8_t *const *fields,
			    size_t first, uint8_t *turn)
{
	__m256i front[TURN_VECTORS], back[TURN_VECTORS];

	make_halves(layout->field_bytes, fields, first, front);
	if (layout->bytes == 8) {
#pragma GCC unroll 4
		for (int i = 0; i < TURN_VECTORS; i++)
			store32(turn + 32 * i, front[i]);
		return;
	}
	make_halves(layout->field_bytes + 3, fields + 3, first, back);
#pragma GCC unroll 4
	for (int i = 0; i < TURN_VECTORS; i++) {
		__m256i even = _mm256_unpacklo_epi64(front[i], back[i]);
		__m256i odd = _mm256_unpackhi_epi64(front[i], back[i]);

		store32(turn + 64 * i, _mm256_permute2x128_si256(even, odd, 0x20));
		store32(turn + 64 * i + 32, _mm256_permute2x128_si256(even, odd, 0x31));
	}
}

DSTOR_INLINE void transpose(const uint8_t *source, struct dstor_quad_steps source_steps, uint8_t *dest,
			    struct dstor_quad_steps dest_steps)
{
	__m256i halves[4][2];

#pragma GCC unroll 4
	for (int line = 0; line < 4; line++) {
		halves[line][0] = load32(source + dstor_quad_line(source_steps, line));
		halves[line][1] = load32(source + dstor_quad_line(source_steps, line) + 32);
	}
#pragma GCC unroll 2
	for (int half = 0; half < 2; half++) {
		uint8_t *even = dest + dstor_quad_line(dest_steps, 2 * half);
		uint8_t *odd = dest + dstor_quad_line(dest_steps, 2 * half + 1);

		store32(even, _mm256_permute2x128_si256(halves[0][half], halves[1][half], 0x20));
		store32(even + 32, _mm256_permute2x128_si256(halves[2][half], halves[3][half], 0x20));
		store32(odd, _mm256_permute2x128_si256(halves[0][half], halves[1][half], 0x31));
		store32(odd + 32, _mm256_permute2x128_si256(halves[2][half], halves[3][half], 0x31));
	}
}

DSTOR_DEFINE_KERNELS(dstor_kernels_avx2, join_turn, TURN_BLOCKS, transpose);

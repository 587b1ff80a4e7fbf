/* The vector decoder for NEON. avx2.c says what these operations do. */
#define WIDTH 16
#include "codec/bcpack/vector/types.h"

#include <arm_neon.h>

typedef bytes flags;

#define ON_BYTES(operation, a, b) ((bytes)operation##_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#define ON_WORDS(operation, a, b) ((words)operation##_u16((uint16x8_t)(a), (uint16x8_t)(b)))

/* clang-format off */
INLINE flags equal(bytes a, bytes b) { return ON_BYTES(vceqq, a, b); }
INLINE flags greater(bytes a, bytes b) { return (flags)vcgtq_s8((int8x16_t)a, (int8x16_t)b); }
INLINE bytes mask_of(flags where) { return where; }
INLINE bytes increment(flags where, bytes a) { return a - where; }

INLINE bytes least(bytes a, bytes b) { return ON_BYTES(vminq, a, b); }
INLINE bytes most(bytes a, bytes b) { return ON_BYTES(vmaxq, a, b); }
INLINE bytes mean(bytes a, bytes b) { return ON_BYTES(vrhaddq, a, b); }
INLINE bytes sum(bytes a, bytes b) { return ON_BYTES(vqaddq, a, b); }
INLINE bytes excess(bytes a, bytes b) { return ON_BYTES(vqsubq, a, b); }
INLINE words wide_least(words a, words b) { return ON_WORDS(vminq, a, b); }
INLINE words wide_most(words a, words b) { return ON_WORDS(vmaxq, a, b); }
INLINE words wide_mean(words a, words b) { return ON_WORDS(vrhaddq, a, b); }
INLINE words wide_sum(words a, words b) { return ON_WORDS(vqaddq, a, b); }
INLINE words wide_excess(words a, words b) { return ON_WORDS(vqsubq, a, b); }

INLINE words rounded_product(words a, words b) { return (words)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE words magnitude(words a) { return (words)vabsq_s16((int16x8_t)a); }
/* clang-format on */

INLINE uint64_t bits_of(flags where)
{
	uint8x16_t bits =
		(uint8x16_t)(where & (bytes){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});

	return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

INLINE bytes pick(flags where, bytes then, bytes otherwise)
{
	return (bytes)vbslq_u8((uint8x16_t)where, (uint8x16_t)then, (uint8x16_t)otherwise);
}

INLINE bytes blend(bytes mask, bytes then, bytes otherwise)
{
	return pick(mask, then, otherwise);
}

INLINE words high_product(words a, words b)
{
	return ON_WORDS(vuzp2q, vmull_u16(vget_low_u16((uint16x8_t)a), vget_low_u16((uint16x8_t)b)),
			vmull_high_u16((uint16x8_t)a, (uint16x8_t)b));
}

INLINE words signed_high_product(words a, words b)
{
	return ON_WORDS(vuzp2q, vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)),
			vmull_high_s16((int16x8_t)a, (int16x8_t)b));
}

INLINE bytes zip(bytes a, bytes b, unsigned half)
{
	return half ? ON_BYTES(vzip2q, a, b) : ON_BYTES(vzip1q, a, b);
}

INLINE bytes unzip(words first, words second)
{
	return (bytes)vqmovun_high_s16(vqmovun_s16((int16x8_t)first), (int16x8_t)second);
}

INLINE words weigh(bytes a, bytes b, bytes weights, unsigned half)
{
	int8x16_t weight_a = vdupq_laneq_s8((int8x16_t)weights, 0),
		  weight_b = vdupq_laneq_s8((int8x16_t)weights, 1);

	if (half)
		return (words)vmlal_high_s8(vmull_high_s8((int8x16_t)a, weight_a), (int8x16_t)b, weight_b);
	return (words)vmlal_s8(vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8(weight_a)),
			       vget_low_s8((int8x16_t)b), vget_low_s8(weight_b));
}

INLINE bytes look_up(const uint8_t *table, unsigned size, bytes index)
{
	if (size == 16)
		return (bytes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)index);
	if (size == 32)
		return (bytes)vqtbl2q_u8(vld1q_u8_x2(table), (uint8x16_t)index);
	return (bytes)vqtbl4q_u8(vld1q_u8_x4(table), (uint8x16_t)index);
}

INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	(void)stride;
	vst1q_u8(dest, (uint8x16_t)a);
}

INLINE words slide_word(words before, words a)
{
	return (words)vextq_u16((uint16x8_t)before, (uint16x8_t)a, 7);
}

INLINE bytes slide(bytes before, bytes a)
{
	return (bytes)vextq_u8((uint8x16_t)before, (uint8x16_t)a, 15);
}

INLINE bytes refill(flags where, bytes others, const uint8_t **streams, unsigned v)
{
	const bytes dword_ends = {128, 128, 128, 128, 3, 3, 3, 3, 128, 128, 128, 128, 11, 11, 11, 11};
	const bytes qword_ends = {128, 128, 128, 128, 128, 128, 128, 128, 7, 7, 7, 7, 7, 7, 7, 7};
	const uint8_t *next = streams[v / 2];
	bytes counts = (bytes)vmulq_n_u32((uint32x4_t)(where & 1), 0x01010101);

	counts += ON_BYTES(vqtbl1q, counts, dword_ends);
	counts += ON_BYTES(vqtbl1q, counts, qword_ends);
	streams[v / 2] = next + counts[15];
	return pick(where, look_up(next, 16, counts + where), others);
}

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level dstor_bcpack_neon = {sizeof(struct decoder), decode};

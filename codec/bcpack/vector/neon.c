/* The vector decoder for NEON. x86.h and avx2.c say what these operations do. */
#define WIDTH 16
#define HAS_LONG_SHUFFLE true
#include "codec/bcpack/vector/types.h"

#include <arm_neon.h>

typedef bytes flags;

#define ON_BYTES(operation, a, b) ((bytes)operation##_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#define ON_SIGNED(operation, a, b) ((bytes)operation##_s8((int8x16_t)(a), (int8x16_t)(b)))
#define ON_WORDS(operation, a, b) ((words)operation##_u16((uint16x8_t)(a), (uint16x8_t)(b)))

/* clang-format off */
INLINE flags equal(bytes a, bytes b) { return ON_BYTES(vceqq, a, b); }
INLINE flags greater(bytes a, bytes b) { return ON_SIGNED(vcgtq, a, b); }
INLINE bytes mask_of(flags where) { return where; }
INLINE bytes only(flags where, bytes a) { return where & a; }
INLINE bytes add_where(flags where, bytes a, bytes b) { return a + (where & b); }
INLINE bytes settle(bytes a) { return a; }

INLINE bytes least(bytes a, bytes b) { return ON_BYTES(vminq, a, b); }
INLINE bytes most(bytes a, bytes b) { return ON_BYTES(vmaxq, a, b); }
INLINE bytes mean(bytes a, bytes b) { return ON_BYTES(vrhaddq, a, b); }
INLINE bytes excess(bytes a, bytes b) { return ON_BYTES(vqsubq, a, b); }
INLINE bytes signed_sum(bytes a, bytes b) { return ON_SIGNED(vqaddq, a, b); }
INLINE words wide_least(words a, words b) { return ON_WORDS(vminq, a, b); }
INLINE words wide_most(words a, words b) { return ON_WORDS(vmaxq, a, b); }
INLINE words wide_mean(words a, words b) { return ON_WORDS(vrhaddq, a, b); }
INLINE words wide_sum(words a, words b) { return ON_WORDS(vqaddq, a, b); }
INLINE words wide_excess(words a, words b) { return ON_WORDS(vqsubq, a, b); }

INLINE bytes repeat(const uint8_t *table) { return (bytes)vld1q_u8(table); }
INLINE bytes shuffle(bytes table, bytes index) { return ON_BYTES(vqtbl1q, table, index & 0x8f); }
INLINE bytes slide(bytes before, bytes a) { return (bytes)vextq_u8((uint8x16_t)before, (uint8x16_t)a, 15); }
INLINE words slide_word(words before, words a) { return (words)vextq_u16((uint16x8_t)before, (uint16x8_t)a, 7); }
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

INLINE bytes zip(bytes a, bytes b, unsigned half)
{
	return half ? ON_BYTES(vzip2q, a, b) : ON_BYTES(vzip1q, a, b);
}

INLINE struct planes unzip(words first, words second)
{
	return (struct planes){ON_BYTES(vuzp1q, first, second), ON_BYTES(vuzp2q, first, second)};
}

INLINE words weigh(bytes a, bytes b, bytes weights, unsigned half)
{
	words weight_a = (words)((signed_words)((words)weights << 8) >> 8),
	      weight_b = (words)((signed_words)weights >> 8);

	return (words)zip(a, (bytes){0}, half) * weight_a + (words)zip(b, (bytes){0}, half) * weight_b;
}

INLINE struct planes multiply_add(bytes a, bytes b, bytes c)
{
	uint8x16_t first = (uint8x16_t)a, less_one = (uint8x16_t)(b - 1), last = (uint8x16_t)c;

	return unzip((words)vmlal_u8(vaddl_u8(vget_low_u8(first), vget_low_u8(last)), vget_low_u8(first),
				     vget_low_u8(less_one)),
		     (words)vmlal_high_u8(vaddl_high_u8(first, last), first, less_one));
}

INLINE bytes look_up_long(const uint8_t *table, size_t size, bytes index, flags skipped)
{
	uint8x16_t at = (uint8x16_t)(index | skipped);

	if (size == 16)
		return (bytes)vqtbl1q_u8(vld1q_u8(table), at);
	if (size == 32)
		return (bytes)vqtbl2q_u8(vld1q_u8_x2(table), at);
	return (bytes)(size == 48 ? vqtbl3q_u8(vld1q_u8_x3(table), at) : vqtbl4q_u8(vld1q_u8_x4(table), at));
}

INLINE void store_pieces(uint8_t *dest, size_t stride, bytes a)
{
	(void)stride;
	vst1q_u8(dest, (uint8x16_t)a);
}

INLINE bytes take_bytes(flags where, bytes others, const uint8_t **streams, size_t v)
{
	const bytes dword_ends = {128, 128, 128, 128, 3, 3, 3, 3, 128, 128, 128, 128, 11, 11, 11, 11};
	const bytes qword_ends = {128, 128, 128, 128, 128, 128, 128, 128, 7, 7, 7, 7, 7, 7, 7, 7};
	const uint8_t *next = streams[v / 2];
	bytes counts = (bytes)((dwords)(where & 1) * 0x01010101);

	counts += ON_BYTES(vqtbl1q, counts, dword_ends);
	counts += ON_BYTES(vqtbl1q, counts, qword_ends);
	streams[v / 2] = next + counts[15];
	return pick(where, ON_BYTES(vqtbl1q, repeat(next), counts - 1), others);
}

#include "codec/bcpack/vector/stream.h"

const struct bcpack_decoder_level dstor_bcpack_neon = {sizeof(struct decoder), decode};

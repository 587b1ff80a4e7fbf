/*
 * Seen as words of 16 bits, every half of a block has four: two colours and two of indices, or a pair of
 * endpoints and three of indices. The interleaving loads and stores sort those for 8 blocks at a time.
 */
#include "codec/loops.h"

#include <arm_neon.h>

enum {
	TURN_BLOCKS = 8
};

/* The words of a field may lie at odd addresses, which these instructions allow. */
DSTOR_INLINE uint16x8x4_t half_words(const uint8_t *field_bytes, const uint8_t *const *fields, size_t first)
{
	if (field_bytes[0] == 1) {
		uint16x8_t e0 = vmovl_u8(vld1_u8(fields[0] + first)),
			   e1 = vmovl_u8(vld1_u8(fields[1] + first));
		uint16x8x3_t indices = vld3q_u16((const uint16_t *)(fields[2] + 6 * first));

		return (uint16x8x4_t){
			{vsliq_n_u16(e0, e1, 8), indices.val[0], indices.val[1], indices.val[2]}};
	}

	uint16x8_t c0 = vreinterpretq_u16_u8(vld1q_u8(fields[0] + 2 * first));
	uint16x8_t c1 = vreinterpretq_u16_u8(vld1q_u8(fields[1] + 2 * first));
	uint16x8x2_t indices = vld2q_u16((const uint16_t *)(fields[2] + 4 * first));

	return (uint16x8x4_t){{c0, c1, indices.val[0], indices.val[1]}};
}

/* Joins neighbouring words of both halves of four blocks: the last four if @high. */
DSTOR_INLINE uint32x4_t pair_words(uint16x8x4_t words, int word, bool high)
{
	return vreinterpretq_u32_u16(high ? vzip2q_u16(words.val[word], words.val[word + 1])
					  : vzip1q_u16(words.val[word], words.val[word + 1]));
}

DSTOR_INLINE void store_four_blocks(uint8_t *blocks, uint16x8x4_t front, uint16x8x4_t back, bool high)
{
	uint32x4x4_t pairs = {{pair_words(front, 0, high), pair_words(front, 2, high),
			       pair_words(back, 0, high), pair_words(back, 2, high)}};

	vst4q_u32((uint32_t *)blocks, pairs);
}

DSTOR_INLINE void join_turn(const struct dstor_block_layout *layout, const uint8_t *const *fields,
			    size_t first, uint8_t *turn)
{
	uint16x8x4_t front = half_words(layout->field_bytes, fields, first), back;

	if (layout->bytes == 8) {
		vst4q_u16((uint16_t *)turn, front);
		return;
	}
	back = half_words(layout->field_bytes + 3, fields + 3, first);
	store_four_blocks(turn, front, back, false);
	store_four_blocks(turn + 64, front, back, true);
}

/* A run is one register, so this takes only loads and stores. */
DSTOR_INLINE void transpose(const uint8_t *source, struct dstor_quad_steps source_steps, uint8_t *dest,
			    struct dstor_quad_steps dest_steps)
{
	uint8x16_t runs[4][4];

#pragma GCC unroll 16
	for (int i = 0; i < 16; i++)
		runs[i / 4][i % 4] = vld1q_u8(source + dstor_quad_line(source_steps, i / 4) + 16 * (i % 4));
#pragma GCC unroll 16
	for (int i = 0; i < 16; i++)
		vst1q_u8(dest + dstor_quad_line(dest_steps, i / 4) + 16 * (i % 4), runs[i % 4][i / 4]);
}

DSTOR_DEFINE_KERNELS(dstor_kernels_neon, join_turn, TURN_BLOCKS, transpose);

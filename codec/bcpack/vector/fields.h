/* Moves the fields of a step's blocks to where their modes have them. */
#pragma once

#include "codec/bcpack/layouts.h"
#include "codec/bcpack/vector/state.h"

/* Copies from bit @from of the fields to bit @to of the block, within one byte. Gives the number of bits. */
INLINE unsigned move_bits(const struct decoder *decoder, size_t v, unsigned from, bytes *block, unsigned to,
			  unsigned count)
{
	unsigned start = from % 8 > to % 8 ? from % 8 : to % 8, moved = count < 8 - start ? count : 8 - start;
	words bits = (words)decoder->fields[from / 16][from / 8 % 2].v[v];

	block[to / 8] |=
		(bytes)(bits << (start - from % 8) >> (start - to % 8)) & all(((1U << moved) - 1) << to % 8);
	return moved;
}

/* @mode is a constant, so all but the vector operations happen in the compiler. */
INLINE void put_mode(struct decoder *decoder, size_t v, const struct dstor_bc_mode *mode, bytes in_mode)
{
	bytes block[16] = {all(mode->prefix)};
	unsigned to = mode->prefix_bits;

	FOR_UNROLLED(unsigned i = 0; i < DSTOR_BC_RUNS_MAX; i++) {
		struct dstor_bc_run run = mode->layout[i];
		unsigned from = 16U * run.field + run.first, done = 0;

		if (run.field < DSTOR_BC_FIELD_SHAPE)
			from += 16U - mode->bits[run.field % DSTOR_BC_CHANNELS];

		/* A run has up to 10 bits, so the ends of bytes cut it into four pieces at most. */
		FOR_UNROLLED(unsigned piece = 0; piece < 4; piece++)
			if (done < run.count)
				done += move_bits(decoder, v, from + done, block, to + done,
						  run.count - done);
		to += run.count;
	}
	FOR_UNROLLED(unsigned byte = 0; byte < 16; byte++)
		if (8 * byte < to)
			decoder->bytes[byte].v[v] |= block[byte] & in_mode;
}

/* Spelled out, since clang does not unroll a loop over modes. */
#define PUT_FOUR(first)                                                                                   \
	put_where_used(decoder, modes, count, first), put_where_used(decoder, modes, count, (first) + 1), \
		put_where_used(decoder, modes, count, (first) + 2),                                       \
		put_where_used(decoder, modes, count, (first) + 3)

INLINE void put_where_used(struct decoder *decoder, const struct dstor_bc_mode *modes, unsigned count,
			   unsigned mode)
{
	if (mode >= count)
		return;
	EACH_VECTOR(decoder, v) {
		flags in_mode = is(decoder->heads.mode.v[v], mode);

		if (bits_of(in_mode))
			put_mode(decoder, v, &modes[mode], mask_of(in_mode));
	}
}

INLINE void put_modes(struct decoder *decoder, const struct dstor_bc_mode *modes, unsigned count)
{
	PUT_FOUR(0), PUT_FOUR(4), PUT_FOUR(8), PUT_FOUR(12);
}

static void put_fields(struct decoder *decoder)
{
	enum bcpack_pass_type type = decoder->pass->type;

	if (type == BCPACK_PASS_BC7)
		put_modes(decoder, dstor_bc7_modes, 8);
	else if (type == BCPACK_PASS_BC6H)
		put_modes(decoder, dstor_bc6h_modes, 14);
	else if (type == BCPACK_PASS_BC4)
		put_modes(decoder, &dstor_bc4_mode, 1);
	else if (type != BCPACK_PASS_NIBBLES)
		put_modes(decoder, &dstor_bc1_mode, 1);
}

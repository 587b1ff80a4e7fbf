/* A block's bits as fields that resemble its neighbours': endpoints low before high, indices as ranks. */
#pragma once

#include "codec/bcpack/format.h"

struct bcpack_line {
	uint16_t low[DSTOR_BC_CHANNELS], high[DSTOR_BC_CHANNELS]; /* widened to the pass's scale */
	uint8_t parity; /* low's p-bit and twice high's, or BC1's and BC4's order */
};

struct bcpack_block {
	uint8_t kind;
	uint8_t far_lanes, far_steps;
	uint8_t mode, shape;
	struct bcpack_line lines[DSTOR_BC_SUBSETS_MAX];
	uint8_t ranks[2][DSTOR_BC_PIXELS]; /* set 0 is the one that green follows */
};

/* The part of a block that one pass codes, as it is stored. */
struct bcpack_bits {
	uint64_t words[2];
};

/* What follows from a mode and a shape, with BC7's rotation undone. */
struct bcpack_form {
	const struct dstor_bc_mode *mode;
	uint32_t partition;
	uint8_t anchors[DSTOR_BC_SUBSETS_MAX];
	uint8_t bits[DSTOR_BC_CHANNELS];
	uint8_t stored_channel[DSTOR_BC_CHANNELS];
	uint8_t set_of_channel[DSTOR_BC_CHANNELS];
	uint8_t stored_set_0; /* which of the stored index sets is set 0 */
};

struct bcpack_form dstor_bcpack_form(const struct bcpack_pass *pass, unsigned mode, unsigned shape);

static inline unsigned bcpack_subset(const struct bcpack_form *form, unsigned pixel)
{
	return form->partition >> 2 * pixel & 3;
}

static inline unsigned bcpack_rank_bits(const struct bcpack_form *form, unsigned set)
{
	return form->mode->index_bits[set ^ form->stored_set_0];
}

/* Whether a block of BC1 or BC4 has its high endpoint first. */
bool dstor_bcpack_high_is_first(const struct bcpack_line *line);

/* @is_signed: BC4 endpoints are two's complement. */
struct bcpack_bits dstor_bcpack_join(const struct bcpack_pass *pass, bool is_signed,
				     const struct bcpack_block *block);

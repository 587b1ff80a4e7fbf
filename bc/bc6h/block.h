/* A BC6H block as its fields. */
#pragma once

#include "bc/bc.h"
#include "codec/bcpack/layouts.h"

enum {
	DSTOR_BC6H_MODES = 14,	     /* as a block's mode, it stands for the reserved ones */
	DSTOR_BC6H_SPLIT_MODES = 10, /* the first ones, which have two subsets */
	DSTOR_BC6H_PARTITIONS = 32,
};

struct dstor_bc6h_block {
	uint8_t mode; /* in dstor_bc6h_modes[] */
	uint8_t partition;
	uint8_t indices[16];
	int32_t ends[4][3]; /* red, green and blue at the mode's precision; never differences */
};

/* Of the endpoints after the first, as they are stored. */
unsigned dstor_bc6h_stored_bits(const struct dstor_bc_mode *mode, unsigned channel);

void dstor_bc6h_unpack(bool is_signed, const uint8_t bytes[16], struct dstor_bc6h_block *block);

/* Endpoints must be within the mode's reach of the first, and the anchors' indices in their lower half. */
void dstor_bc6h_pack(const struct dstor_bc6h_block *block, uint8_t bytes[16]);

/* What the BC formats' own specifications say of a block: its modes, their fields and the partitions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Green comes first, since the other channels are predicted from it. */
enum dstor_bc_channel {
	DSTOR_BC_GREEN, /* and the only channel of BC4 */
	DSTOR_BC_RED,
	DSTOR_BC_BLUE,
	DSTOR_BC_ALPHA,
	DSTOR_BC_CHANNELS,
};

/* Field 4 * endpoint + channel is a channel of an endpoint. Subset s has endpoints 2s and 2s + 1. */
enum {
	DSTOR_BC_SUBSETS_MAX = 3,
	DSTOR_BC_FIELD_SHAPE =
		2 * DSTOR_BC_SUBSETS_MAX * DSTOR_BC_CHANNELS, /* partition, or rotation and index selection */
	DSTOR_BC_FIELD_PARITY,				      /* bit e is endpoint e's p-bit */
	DSTOR_BC_FIELDS,
	DSTOR_BC_RUNS_MAX = 25,
	DSTOR_BC_MODES_MAX = 14,
	DSTOR_BC_PIXELS = 16,
};

/* The next @count bits of a block are those of @field from bit @first up. */
struct dstor_bc_run {
	uint8_t field, first, count;
};

enum dstor_bc_parity {
	DSTOR_BC_PARITY_NONE,
	DSTOR_BC_PARITY_ORDER,	/* BC1 and BC4: 1 unless the first endpoint is the greater */
	DSTOR_BC_PARITY_SHARED, /* one p-bit a subset */
	DSTOR_BC_PARITY_EACH,	/* one p-bit an endpoint */
};

struct dstor_bc_mode {
	uint8_t prefix, prefix_bits; /* the low bits of the first byte */
	uint8_t subsets;
	uint8_t bits[DSTOR_BC_CHANNELS]; /* of an endpoint, without its p-bit; 0 for an absent channel */
	uint8_t index_bits[2];		 /* of the index sets, in their order at the block's end */
	uint8_t shape_bits;
	uint8_t parity; /* enum dstor_bc_parity */
	bool deltas;	/* later endpoints are stored as signed differences from the first */

	/* These are bcpack's: modes of one number share contexts. */
	uint8_t family, shape_family, parity_family;

	struct dstor_bc_run layout[DSTOR_BC_RUNS_MAX]; /* follows the prefix, and ends at a count of 0 */
};

/* Two bits a pixel give its subset. The first 64 have two subsets, and the others three. */
extern const uint32_t dstor_bc_partitions[128];

/* The pixels of subsets 1 and 2 whose index is stored without its top bit. Subset 0 has pixel 0. */
extern const uint8_t dstor_bc_anchors[2][128];

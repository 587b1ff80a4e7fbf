/* Fits a new block of one mode and shape, for the least error plus lambda times bcpack's bits. */
#pragma once

#include "bc/rdo/bc7_lines.h"
#include "bc/rdo/prices.h"

/* A block's place in the wave. */
struct bc7_site {
	struct bc7_target target;
	float lambda;
	const struct dstor_rdo_prices *prices;
	struct bcpack_wave *wave; /* for its pass and weights; its coder does not observe */
	const struct bcpack_summary *left, *up;
};

static inline float bc7_mode_bits(const struct bc7_site *site, unsigned mode)
{
	return dstor_rdo_symbol_bits(site->prices, BCPACK_TABLE_MODE,
				     mode_context(site->left, site->up))[mode];
}

struct bc7_trial {
	struct bcpack_block block;
	float error, cost; /* without the kind's bits */
};

enum bc7_search {
	BC7_KEEP_LINES,
	BC7_CHOOSE_LINES,
};

/* Chooses the lines for the block's ranks, then the ranks for those lines. Sets the error and the cost. */
void dstor_bc7_fit(const struct bc7_site *site, enum bc7_search search, struct bc7_trial *trial);

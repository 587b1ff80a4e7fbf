/* Finds the blocks that repeat an earlier one. */
#pragma once

#include "codec/bcpack/model/wave.h"

/* One pass's part of each block, by step and then by lane. */
struct bcpack_plane {
	struct bcpack_bits bits[BCPACK_STEPS_MAX][BCPACK_LANES];
	struct bcpack_block blocks[BCPACK_STEPS_MAX][BCPACK_LANES];
};

enum {
	BCPACK_HASH_BITS = 14
};

/* Chains of equal hashes, newest first. A link is 1 + step * BCPACK_LANES + lane, or 0. */
struct bcpack_matcher {
	uint16_t newest[1 << BCPACK_HASH_BITS];
	uint16_t older[BCPACK_PATCH_BLOCKS_MAX + 1];
};

/* Fills @plane's blocks from its bits. */
void dstor_bcpack_choose_kinds(struct bcpack_matcher *matcher, const struct bcpack_pass *pass, bool is_signed,
			       const struct bcpack_geometry *geometry, struct bcpack_plane *plane);

#include "codec/bcpack/format.h"

#include "codec/bcpack/layouts.h"

const struct bcpack_buckets dstor_bcpack_buckets = {
	.base = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64, 0},
	.raw_bits = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 3, 5, 6, 0},
};

const uint8_t dstor_bcpack_surprises[16] = {0,	 34,  58,  76,	90,  102, 112, 120,
					    131, 143, 158, 180, 202, 224, 250, 255};
const uint8_t dstor_bcpack_coarse_surprises[16] = {0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};

const uint8_t dstor_bcpack_extent_grades[2][16] = {
	{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 11, 11, 12, 12},
	{0, 13, 14, 14, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15},
};

const uint8_t dstor_bcpack_kind_families[16] = {0, 1, 2, 3, 3, 0, 0, 0};

const uint8_t dstor_bcpack_parities[4][4] = {
	[DSTOR_BC_PARITY_ORDER] = {0, 1, 0, 1},
	[DSTOR_BC_PARITY_SHARED] = {0, 3, 0, 3},
	[DSTOR_BC_PARITY_EACH] = {0, 1, 2, 3},
};

/* clang-format off */
#define RAMP_2 {0, 5, 10, 15}
#define RAMP_3 {0, 2, 4, 6, 9, 11, 13, 15}
#define RAMP_4 {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

#define COLOUR_PASS                                                                                  \
	.bytes = 8, .scale_bits = 8, .channels = 3, .subsets = 1, .index_sets = 1, .mode_count = 1, \
	.modes = &dstor_bc1_mode, .parity_grades = {0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3}, .ramp_bits = {2, 2},                                               \
	.classes = {{0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4, 4},                                \
		    {5, 6, 6, 6, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7}},                               \
	.class_bits = {2, 2, 2, 2, 2, 2, 2, 2}

#define BPTC_PASS                                                                          \
	.bytes = 16, .ramp_bits = {2, 3, 4}, .positions = {RAMP_2, RAMP_3, RAMP_4}, \
	.classes = {{0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2},                      \
		    {3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},                      \
		    {5, 6, 7, 8, 9, 10, 11, 12, 13, 13, 14, 14, 14, 15, 15, 15}},          \
	.class_bits = {2, 2, 2, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}

/* clang-format on */

static const struct bcpack_pass bc1 = {
	.type = BCPACK_PASS_BC1,
	COLOUR_PASS,
	.positions = {RAMP_2, {0, 0, 8, 15}},
	.stored_index = {{{0, 2, 3, 1}, {1, 3, 2, 0}}, {{3, 0, 2, 1}, {3, 1, 2, 0}}},
};

static const struct bcpack_pass colour = {
	.type = BCPACK_PASS_COLOUR,
	COLOUR_PASS,
	.positions = {RAMP_2, RAMP_2},
	.stored_index = {{{0, 2, 3, 1}, {1, 3, 2, 0}}, {{0, 2, 3, 1}, {1, 3, 2, 0}}},
};

static const struct bcpack_pass nibbles = {
	.type = BCPACK_PASS_NIBBLES,
	.bytes = 8,
	.scale_bits = 8,
	.subsets = 1,
	.index_sets = 1,
	.mode_count = 1,
	.modes = &dstor_bc2_alpha_mode,
	.ramp_bits = {4},
	.positions = {RAMP_4},
	.class_bits = {4},
};

static const struct bcpack_pass bc4 = {
	.type = BCPACK_PASS_BC4,
	.bytes = 8,
	.scale_bits = 8,
	.channels = 1,
	.subsets = 1,
	.index_sets = 1,
	.mode_count = 1,
	.modes = &dstor_bc4_mode,
	.parity_grades = {0, 1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3},
	.ramp_bits = {3, 3},
	.positions = {RAMP_3, {0, 0, 3, 6, 9, 12, 15, 15}},
	.classes = {{0, 0, 1, 2, 3, 4, 5, 6, 7, 7, 7, 7, 8, 8, 8, 8},
		    {9, 10, 11, 12, 13, 14, 14, 14, 14, 14, 14, 15, 15, 15, 15, 15}},
	.class_bits = {3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3},
	.stored_index = {{{0, 2, 3, 4, 5, 6, 7, 1}, {1, 7, 6, 5, 4, 3, 2, 0}},
			 {{6, 0, 2, 3, 4, 5, 1, 7}, {6, 1, 5, 4, 3, 2, 0, 7}}},
};

static const struct bcpack_pass bc6h = {
	.type = BCPACK_PASS_BC6H,
	BPTC_PASS,
	.scale_bits = 16,
	.channels = 3,
	.subsets = 2,
	.index_sets = 1,
	.mode_count = 14,
	.modes = dstor_bc6h_modes,
};

static const struct bcpack_pass bc7 = {
	.type = BCPACK_PASS_BC7,
	BPTC_PASS,
	.scale_bits = 8,
	.channels = 4,
	.subsets = 3,
	.index_sets = 2,
	.mode_count = 8,
	.modes = dstor_bc7_modes,
	.parity_grades = {0, 1, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3},
};

const struct bcpack_format dstor_bcpack_formats[DSTOR_BLOCK_BC7 + 1] = {
	[DSTOR_BLOCK_BC1] = {8, 1, {&bc1}},	      [DSTOR_BLOCK_BC2] = {16, 2, {&nibbles, &colour}},
	[DSTOR_BLOCK_BC3] = {16, 2, {&bc4, &colour}}, [DSTOR_BLOCK_BC4] = {8, 1, {&bc4}},
	[DSTOR_BLOCK_BC5] = {16, 2, {&bc4, &bc4}},    [DSTOR_BLOCK_BC6H] = {16, 1, {&bc6h}},
	[DSTOR_BLOCK_BC7] = {16, 1, {&bc7}},
};

unsigned dstor_bcpack_table_weights(enum bcpack_table table)
{
	static const uint8_t of_value[2 * DSTOR_BC_CHANNELS] = {0, 4, 3, 1, 4, 2, 4, 2};

	if (table >= BCPACK_TABLE_INDICES)
		return BCPACK_TAPS + 1;
	return table < BCPACK_TABLE_ENDPOINTS ? 0
					      : of_value[(table - BCPACK_TABLE_ENDPOINTS) % sizeof(of_value)];
}

enum bcpack_book dstor_bcpack_table_book(enum bcpack_table table)
{
	switch (table) {
	case BCPACK_TABLE_KIND:
		return BCPACK_BOOK_8;
	case BCPACK_TABLE_MODE:
	case BCPACK_TABLE_SHAPE_LOW:
		return BCPACK_BOOK_16;
	case BCPACK_TABLE_SHAPE_HIGH:
	case BCPACK_TABLE_PARITY:
		return BCPACK_BOOK_4;
	default:
		return BCPACK_BOOK_BUCKETS;
	}
}

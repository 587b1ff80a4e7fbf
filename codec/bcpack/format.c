#include "codec/bcpack/format.h"

const struct bcpack_buckets dstor_bcpack_buckets = {
	.base = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64, 0},
	.raw_bits = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 3, 5, 6, 0},
};

const uint8_t dstor_bcpack_grades[2][16] = {
	{0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 7, 7, 7, 7, 7},
	{0, 8, 9, 10, 11, 11, 12, 12, 13, 13, 13, 14, 14, 14, 14, 15},
};

const uint8_t dstor_bcpack_extent_grades[2][16] = {
	{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 11, 11, 12, 12},
	{0, 13, 14, 14, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15},
};

const uint8_t dstor_bcpack_kind_families[8] = {0, 1, 1, 2, 2, 3, 3, 0};

#define WEIGHTS_2               \
	{                       \
		0, 85, 170, 255 \
	}
#define WEIGHTS_3                                  \
	{                                          \
		0, 36, 73, 109, 146, 182, 219, 255 \
	}
#define WEIGHTS_4                                                                       \
	{                                                                               \
		0, 17, 34, 51, 68, 85, 102, 119, 136, 153, 170, 187, 204, 221, 238, 255 \
	}

#define COLOUR_PASS                                                                                  \
	.bytes = 8, .scale_bits = 15, .channels = 3, .subsets = 1, .index_sets = 1, .mode_count = 1, \
	.modes = &dstor_bc1_mode, .ramp_bits = {2, 2},                                               \
	.classes = {{0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4, 4},                                \
		    {5, 6, 6, 6, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7}},                               \
	.class_bits = {2, 2, 2, 2, 2, 2, 2, 2}

#define BPTC_PASS                                                                          \
	.bytes = 16, .ramp_bits = {2, 3, 4}, .weights = {WEIGHTS_2, WEIGHTS_3, WEIGHTS_4}, \
	.classes = {{0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2},                      \
		    {3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4},                      \
		    {5, 6, 7, 8, 9, 10, 11, 12, 13, 13, 14, 14, 14, 15, 15, 15}},          \
	.class_bits = {2, 2, 2, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}

static const struct bcpack_pass bc1 = {
	.type = BCPACK_PASS_BC1,
	COLOUR_PASS,
	.weights = {WEIGHTS_2, {0, 0, 128, 255}},
	.stored_index = {{{0, 2, 3, 1}, {1, 3, 2, 0}}, {{3, 0, 2, 1}, {3, 1, 2, 0}}},
};

static const struct bcpack_pass colour = {
	.type = BCPACK_PASS_COLOUR,
	COLOUR_PASS,
	.weights = {WEIGHTS_2, WEIGHTS_2},
	.stored_index = {{{0, 2, 3, 1}, {1, 3, 2, 0}}, {{0, 2, 3, 1}, {1, 3, 2, 0}}},
};

static const struct bcpack_pass nibbles = {
	.type = BCPACK_PASS_NIBBLES,
	.bytes = 8,
	.scale_bits = 15,
	.subsets = 1,
	.index_sets = 1,
	.mode_count = 1,
	.modes = &dstor_bc2_alpha_mode,
	.ramp_bits = {4},
	.weights = {WEIGHTS_4},
	.class_bits = {4},
};

static const struct bcpack_pass bc4 = {
	.type = BCPACK_PASS_BC4,
	.bytes = 8,
	.scale_bits = 15,
	.channels = 1,
	.subsets = 1,
	.index_sets = 1,
	.mode_count = 1,
	.modes = &dstor_bc4_mode,
	.ramp_bits = {3, 3},
	.weights = {WEIGHTS_3, {0, 0, 51, 102, 153, 204, 255, 255}},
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
	.scale_bits = 15,
	.channels = 4,
	.subsets = 3,
	.index_sets = 2,
	.mode_count = 8,
	.modes = dstor_bc7_modes,
};

const struct bcpack_format dstor_bcpack_formats[DSTOR_BLOCK_BC7 + 1] = {
	[DSTOR_BLOCK_BC1] = {8, 1, {&bc1}},	      [DSTOR_BLOCK_BC2] = {16, 2, {&nibbles, &colour}},
	[DSTOR_BLOCK_BC3] = {16, 2, {&bc4, &colour}}, [DSTOR_BLOCK_BC4] = {8, 1, {&bc4}},
	[DSTOR_BLOCK_BC5] = {16, 2, {&bc4, &bc4}},    [DSTOR_BLOCK_BC6H] = {16, 1, {&bc6h}},
	[DSTOR_BLOCK_BC7] = {16, 1, {&bc7}},
};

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

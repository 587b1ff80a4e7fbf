/* The memory of a vector decoder. Its rows have a lane for each block of a step. */
#pragma once

#include "codec/bcpack/vector/lanes.h"

enum {
	/* What a step can take from one stream, with room for a vector's load on either side. */
	STREAM_SLACK = 160 * BCPACK_GROUP_LANES,
	PATCH_BYTES_MAX = BCPACK_PATCH_BLOCKS_MAX * 16,
	MOVES_MAX = 48,
};

static const uint8_t reversed_levels[BCPACK_LEVELS] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};

/* Distributions are kept by symbol and then by context, less 128 for signed comparisons. */
struct index_table {
	uint8_t last[BCPACK_SYMBOLS_MAX - 1][BCPACK_INDEX_CONTEXTS_MAX];
	uint8_t first_context[BCPACK_CLASSES];
	uint8_t level_mask[BCPACK_CLASSES]; /* for a level with its bits reversed */
	uint8_t has_contexts[BCPACK_CLASSES];
	unsigned context_count;
	int8_t taps[BCPACK_TAPS + 1];
};

struct tables {
	uint8_t last[BCPACK_TABLE_INDICES][BCPACK_SYMBOLS_MAX - 1][BCPACK_CONTEXTS];
	bool is_certain[BCPACK_TABLE_INDICES]; /* of symbol 0 */
	int8_t features[BCPACK_VALUES][BCPACK_FEATURES];
	struct index_table indices[2];
	bool is_signed;
};

/* Brings some bits of a byte of the fields to a byte of the block. */
struct move {
	uint8_t from, to;
	uint8_t left, right;
	uint8_t mask;
};

/* A pass's constants in the form that vectors can look up. */
struct pass_lookups {
	bool is_ready;
	uint8_t subsets[16], bits[DSTOR_BC_CHANNELS][16], index_bits[2][16], shape_mask[16], parity[16],
		deltas[16];
	uint8_t family[16], shape_family[16], parity_family[16], prefix[16]; /* all these by mode */
	uint8_t steps[2][32], step_inverses[2][32];			     /* low and high bytes, by bits */
	uint8_t weights[32], positions[32];				     /* by 8 * ramp + rank */
	uint8_t classes[64];						     /* by 16 * ramp + grade */
	uint8_t stored_index[32];
	uint8_t partitions[4][128];
	struct move moves[DSTOR_BC_MODES_MAX][MOVES_MAX]; /* until one has no mask */
};

struct summaries {
	struct wide_row centre[DSTOR_BC_CHANNELS], range[DSTOR_BC_CHANNELS];
	struct wide_row right[4], bottom[4];
	union row surprise[DSTOR_BC_CHANNELS][2];
	union row kind_family, mode_family, parity, far_lanes, far_steps;
};

/* What a step knows before the endpoints. */
struct heads {
	union row up_is_before; /* a mask: the block above is in the lane before */
	union row inherits_before;
	union row kind, has_fields, mode, shape, subsets;
	union row mode_context, parity_context;
	union row bits[DSTOR_BC_CHANNELS], in_set_1[DSTOR_BC_CHANNELS], rank_bits[2];
	union row lone, set_0_is_last; /* BC7's rotation, and whether it stores set 0 second */
	union row partition[4], anchors[2];
	struct wide_row step[DSTOR_BC_CHANNELS], green_step_inverse;
	unsigned most_subsets;
	bool any_fields, any_dual;
};

struct lines {
	struct wide_row reference_centre[DSTOR_BC_CHANNELS], reference_range[DSTOR_BC_CHANNELS];
	struct wide_row slope[DSTOR_BC_CHANNELS]; /* the centre at the left less that above */
	struct wide_row left[4], up[4], edges, edge_slope;
	struct wide_row centre[DSTOR_BC_CHANNELS], range[DSTOR_BC_CHANNELS], is_new;
	union row green_range, recent;

	struct wide_row low[DSTOR_BC_SUBSETS_MAX][DSTOR_BC_CHANNELS],
		high[DSTOR_BC_SUBSETS_MAX][DSTOR_BC_CHANNELS];
	union row parity[DSTOR_BC_SUBSETS_MAX];
	struct wide_row green_low[DSTOR_BC_SUBSETS_MAX], green_high[DSTOR_BC_SUBSETS_MAX];
	union row extent[2];
};

struct canvas {
	union row positions[5][5]; /* with the borders in row and column 0 */
	union row is_live, first_context, level_mask, first_weight;
	struct wide_row floor, span;
	union row base[DSTOR_BC_SUBSETS_MAX], width[DSTOR_BC_SUBSETS_MAX], gain[DSTOR_BC_SUBSETS_MAX][2];
};

struct decoder {
	union row state_high, state_low;
	const uint8_t *streams[BCPACK_GROUPS], *stream_ends[BCPACK_GROUPS];
	unsigned columns, rows, steps, lane_count, vectors, step;
	const struct bcpack_pass *pass;
	const struct pass_lookups *lookups;
	const struct tables *tables;

	union row is_used, left_is_before, top_step; /* for the whole patch */
	union row asked, context, answer[2], raw_count;
	struct summaries summaries;
	struct heads heads;
	struct lines lines;
	struct canvas canvas;
	union row ranks[2][DSTOR_BC_PIXELS];
	union row fields[DSTOR_BC_FIELDS][2]; /* low and high bytes, with an endpoint's top bit at the top */
	union row bytes[16];		      /* of the blocks */

	struct tables pass_tables[2];
	struct pass_lookups all_lookups[BCPACK_PASS_TYPES];
	bytes history[PATCH_BYTES_MAX / WIDTH]; /* by pass, then step, then lane */
	uint8_t input[WIDTH + PATCH_BYTES_MAX + STREAM_SLACK];
};

/* The memory of a vector decoder. Its rows have a lane for each block of a step. */
#pragma once

#include "codec/bcpack/vector/levels.h"

enum {
	/* What a step can take from one stream, with room for a vector's load. */
	STREAM_SLACK = 160 * BCPACK_GROUP_LANES,
	PATCH_BYTES_MAX = BCPACK_PATCH_BLOCKS_MAX * 16,
	CANVAS_PITCH = 7,
	BOUNDS_MAX = BCPACK_SYMBOLS_MAX - 1,
};

/*
 * A bound is the number of slots above a symbol's. A table keeps them by symbol and then by context, chained
 * or interleaved as read_symbol() needs them. So zeros give every slot to symbol 0.
 */
struct index_table {
	uint8_t bounds[BOUNDS_MAX][BCPACK_INDEX_CONTEXTS_MAX];
	uint8_t products[BCPACK_TAPS][BCPACK_TOP + 1]; /* of each tap's weight and position */
	uint8_t first_context[BCPACK_CLASSES];	       /* 128 for a class that has none */
	uint8_t level_mask[BCPACK_CLASSES];	       /* for a level with its bits reversed */
	unsigned context_count;
};

/* A long shuffle takes a plain table's bound by both its group and its context, so it needs no chain. */
INLINE bool is_interleaved(size_t stride)
{
	return HAS_LONG_SHUFFLE && stride == BCPACK_CONTEXTS;
}

INLINE size_t interleaved_offset(size_t symbol)
{
	return (symbol % 4 * 4 + symbol / 4) * BCPACK_CONTEXTS;
}

struct tables {
	uint8_t bounds[BCPACK_TABLE_INDICES][BOUNDS_MAX][BCPACK_CONTEXTS];
	bool is_certain[BCPACK_TABLE_INDICES]; /* of symbol 0 */
	int8_t features[BCPACK_VALUES][BCPACK_FEATURES];
	struct index_table indices[2];
	bool is_signed, has_far;
};

/* A pass's constants as vectors look them up. The tables of over 16 entries are prepared as long ones. */
struct pass_lookups {
	bool is_ready;
	uint8_t subsets[16], bits[DSTOR_BC_CHANNELS][16], index_bits[2][16], shape_mask[16], parity[16],
		deltas[16];
	uint8_t family[16], shape_family[16], parity_family[16]; /* all these by mode */
	uint8_t steps[2][16];					 /* low and high bytes, by bits modulo 16 */
	uint8_t short_positions[16], positions[32];		 /* by 8 * ramp + rank */
	uint8_t classes[48];					 /* by 16 * ramp + grade */
	uint8_t stored_index[32];
	uint8_t partitions[2][4][64], anchors[2][2][64]; /* by subsets less 2, row or anchor, and shape */
};

/* A reach is signed. */
struct points {
	struct level_row centre[DSTOR_BC_CHANNELS], reach[DSTOR_BC_CHANNELS];
};

struct summaries {
	struct points points;
	struct level_row right[4], bottom[4];
	union row surprise[DSTOR_BC_CHANNELS][2];
	union row kind_family, mode_family, parity, far_lanes, far_steps;
};

/* A run of the vectors in a row. */
struct vectors {
	size_t first, end;
};

/* What a step knows before the endpoints. */
struct heads {
	union row kind, mode, shape, mode_context;
	union row lacks[DSTOR_BC_SUBSETS_MAX]; /* masks: a block without fields lacks even subset 0 */
	union row lacks_alpha;
	union row bits[DSTOR_BC_CHANNELS], in_set_1[DSTOR_BC_CHANNELS], rank_bits[2];
	union row lone, set_0_is_last; /* BC7's rotation, and whether it stores set 0 second */
	union row partition[4], anchors[2];
	struct level_row step[DSTOR_BC_CHANNELS];
	struct vectors with_subset[DSTOR_BC_SUBSETS_MAX];
	unsigned most_subsets;
	bool any_dual;
};

struct lines {
	struct points points[2]; /* of one subset and its reference, in turns */
	struct level_row left[4], range;
	union row green, recent; /* surprises */
	union row idle;

	struct level_row low[DSTOR_BC_SUBSETS_MAX][DSTOR_BC_CHANNELS],
		high[DSTOR_BC_SUBSETS_MAX][DSTOR_BC_CHANNELS];
	union row parity[DSTOR_BC_SUBSETS_MAX];
};

struct canvas {
	union row positions[6][CANVAS_PITCH]; /* with two rows above, two columns left and one right */
	union row first_context, level_mask, ramp;
	struct level_row floor[DSTOR_BC_SUBSETS_MAX], span[DSTOR_BC_SUBSETS_MAX];
};

/* An endpoint pair changes places where the mask is set. */
struct swaps {
	union row of_subset[DSTOR_BC_SUBSETS_MAX], of_set_1;
};

/* Addresses to bring into the cache. They need not be valid. */
struct unfetched {
	uintptr_t next, end;
};

struct decoder {
	union row state_high, state_low;
	union row is_unused;
	union row context; /* 128 or more where a lane is not asked */
	union row symbol, value[2], raw_count;
	struct summaries summaries;
	struct heads heads;
	struct lines lines;
	struct canvas canvas;
	struct swaps swaps;
	union row ranks[2][DSTOR_BC_PIXELS];
	union row fields[DSTOR_BC_FIELDS][2]; /* low and high bytes, with an endpoint's top bit at the top */
	union row bytes[16];		      /* of the blocks */
	bytes history[PATCH_BYTES_MAX / WIDTH]; /* by pass, then step, then lane */

	const uint8_t *streams[BCPACK_GROUPS], *stream_ends[BCPACK_GROUPS];
	struct unfetched output, next_source;
	unsigned columns, steps, lane_count, step;
	struct vectors used, active; /* loops pass over the others */
	const struct bcpack_pass *pass;
	const struct pass_lookups *lookups;
	const struct tables *tables;

	struct tables pass_tables[2];
	struct pass_lookups all_lookups[BCPACK_PASS_TYPES];
	uint8_t input[PATCH_BYTES_MAX + STREAM_SLACK];
};

/*
 * The model of bcpack in plain C: which symbols a step has, in which order and with which contexts.
 *
 * It runs in both directions. It puts each question to a coder with the answer that the block's fields give,
 * and then sets the fields from the answer that comes back. The encoder's coder notes the answers and leaves
 * them as they are. The decoder's blocks start empty, and its coder replaces the answers.
 */
#pragma once

#include "codec/bcpack/model/block.h"

struct bcpack_question {
	bool asked; /* if not, the answer is 0 */
	uint8_t context;
	uint16_t answer;
};

/* An index's context is its class and its level, which a patch's tables map to fewer. */
static inline uint8_t bcpack_index_context(unsigned class, unsigned level)
{
	return (uint8_t)(class * BCPACK_LEVELS + level);
}

struct bcpack_wave;

struct bcpack_coder {
	/* One question for each lane of the wave. */
	void (*symbols)(struct bcpack_wave *wave, enum bcpack_table table, struct bcpack_question *questions);

	/* The same, where the context is the number of bits, up to 8. */
	void (*raw_bits)(struct bcpack_wave *wave, struct bcpack_question *questions);

	/* Optional: learns what the weights that go with @table should have made of @inputs. */
	void (*observe)(struct bcpack_wave *wave, enum bcpack_table table, const int *inputs, int target);
};

struct bcpack_weights {
	int8_t features[BCPACK_VALUES][BCPACK_FEATURES];
	int8_t taps[2][BCPACK_TAPS + 1]; /* the last is a bias */
};

/* @table is one that has weights. */
static inline int8_t *bcpack_weights_of(struct bcpack_weights *weights, enum bcpack_table table)
{
	return table < BCPACK_TABLE_INDICES ? weights->features[table - BCPACK_TABLE_ENDPOINTS]
					    : weights->taps[table - BCPACK_TABLE_INDICES];
}

/* A channel's two endpoints, roughly: the high one lies the reach above the centre. */
struct bcpack_point {
	int centre, reach;
};

/* All that a block tells its neighbours. */
struct bcpack_summary {
	struct bcpack_point points[DSTOR_BC_CHANNELS];
	uint16_t right[4], bottom[4]; /* green, along those edges */
	uint8_t surprise[DSTOR_BC_CHANNELS][2];
	uint8_t kind_family, mode_family, parity;
	uint8_t far_lanes, far_steps;
};

struct bcpack_lane {
	struct bcpack_block *block;
	const struct bcpack_summary *left, *up;
	struct bcpack_summary *summary;
	struct bcpack_form form;
	bool has_fields;
};

struct bcpack_geometry {
	unsigned columns, rows;
	unsigned steps, lanes;
};

struct bcpack_wave {
	const struct bcpack_coder *coder;
	const struct bcpack_pass *pass;
	const struct bcpack_weights *weights;
	struct bcpack_geometry geometry;
	unsigned step;
	struct bcpack_lane lanes[BCPACK_LANES];
	struct bcpack_summary summaries[2][BCPACK_LANES]; /* of even and odd steps */
};

#define FOR_EACH_LANE(wave, i) \
	for (unsigned lane_count = (wave)->geometry.lanes, (i) = 0; (i) < lane_count; (i)++)

struct bcpack_geometry dstor_bcpack_geometry(unsigned columns, unsigned rows);

/* The row that @lane has at @step. It may lie below the patch. */
unsigned dstor_bcpack_row(const struct bcpack_geometry *geometry, unsigned step, unsigned lane);

/* Of the step before, this lane's block counts as left of @lane's, and @lane's own as above it. */
static inline unsigned bcpack_left_lane(unsigned lane)
{
	return (lane - 1) % BCPACK_LANES;
}

/* Starts a pass. The coder, the pass, the weights and the geometry are set. */
void dstor_bcpack_wave_start(struct bcpack_wave *wave);

/* Codes the next step, which has one block for each lane, but for the bytes of its literals. */
void dstor_bcpack_wave_step(struct bcpack_wave *wave, struct bcpack_block *blocks);

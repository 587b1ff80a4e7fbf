/* Codes one patch: fits the model to it, notes its symbols, and runs rANS over them backwards. */
#pragma once

#include "codec/bcpack/encoder/fit.h"
#include "codec/bcpack/encoder/kinds.h"
#include "codec/bcpack/encoder/tables.h"

enum {
	/* A kind, a mode and a shape; 18 endpoint values at most, each in three symbols; parities; ranks. */
	BCPACK_BLOCK_SYMBOLS_MAX = 4 + 18 * 3 + DSTOR_BC_SUBSETS_MAX + 2 * DSTOR_BC_PIXELS,
	BCPACK_RAW_CONTEXT = 2 * BCPACK_PASS_CONTEXTS, /* plus the number of bits */
	BCPACK_LITERAL_CONTEXT = BCPACK_RAW_CONTEXT + 9,
};

struct bcpack_note {
	uint16_t context; /* through both passes */
	uint8_t symbol, lane;
};

struct dstor_bcpack_encoder {
	struct bcpack_wave wave;
	struct bcpack_plane plane;
	struct bcpack_matcher matcher;
	struct bcpack_prices prices;
	struct bcpack_sampler sampler;
	struct bcpack_fit fits[BCPACK_TABLES];
	struct bcpack_weights weights;
	unsigned first_context; /* of the pass */
	struct bcpack_histogram histograms[BCPACK_PASS_CONTEXTS];
	struct bcpack_distribution distributions[2 * BCPACK_PASS_CONTEXTS];
	size_t note_count;
	struct bcpack_note notes[BCPACK_PATCH_BLOCKS_MAX * BCPACK_BLOCK_SYMBOLS_MAX + 1];
	uint8_t streams[BCPACK_GROUPS][UINT16_MAX];
	uint8_t blocks[BCPACK_PATCH_BLOCKS_MAX * 16]; /* the patch's, in tight rows */
	uint8_t coded[BCPACK_PATCH_BLOCKS_MAX * 16];
};

/*
 * Gives the encoder the weights, histograms and distributions that would code its plane's blocks. The wave's
 * pass and geometry are set.
 */
void dstor_bcpack_fit_plane(struct dstor_bcpack_encoder *encoder);

/* Codes the encoder's first @columns times @rows blocks. False if the format cannot hold the result. */
bool dstor_bcpack_code_patch(struct dstor_bcpack_encoder *encoder, const struct bcpack_format *format,
			     unsigned columns, unsigned rows, struct bcpack_output *output);

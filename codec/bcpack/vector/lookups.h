/* Turns a pass's constants into tables that vectors can look up. This happens once for each decoder. */
#pragma once

#include "codec/bcpack/vector/state.h"

static void describe_mode(struct pass_lookups *lookups, unsigned number, const struct dstor_bc_mode *mode)
{
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++)
		lookups->bits[channel][number] = mode->bits[channel];
	for (unsigned set = 0; set < 2; set++)
		lookups->index_bits[set][number] = mode->index_bits[set];
	lookups->subsets[number] = mode->subsets;
	lookups->shape_mask[number] = (uint8_t)((1U << mode->shape_bits) - 1);
	lookups->parity[number] = mode->parity;
	lookups->deltas[number] = mode->deltas ? 255 : 0;
	lookups->family[number] = mode->family;
	lookups->shape_family[number] = mode->shape_family;
	lookups->parity_family[number] = mode->parity_family;
}

static void describe_partitions(struct pass_lookups *lookups, unsigned subsets)
{
	size_t first = subsets == 2 ? 0 : 64;

	for (unsigned y = 0; y < 4; y++) {
		for (unsigned shape = 0; shape < 64; shape++)
			lookups->partitions[subsets - 2][y][shape] =
				(uint8_t)(dstor_bc_partitions[first + shape] >> 8 * y);
		prepare_long(lookups->partitions[subsets - 2][y], 64);
	}
	for (unsigned i = 0; i < 2; i++)
		prepare_long(memcpy(lookups->anchors[subsets - 2][i], &dstor_bc_anchors[i][first], 64), 64);
}

static void prepare_lookups(struct pass_lookups *lookups, const struct bcpack_pass *pass)
{
	size_t ranks = 1U << pass->ramp_bits[0];

	for (unsigned mode = 0; mode < pass->mode_count; mode++)
		describe_mode(lookups, mode, &pass->modes[mode]);
	for (unsigned bits = 1; bits <= pass->scale_bits; bits++)
		for (unsigned byte = 0; byte < 2; byte++)
			lookups->steps[byte][bits % 16] =
				(uint8_t)(1U << (pass->scale_bits - bits) >> 8 * byte);
	for (size_t ramp = 0; ramp < 3 && pass->ramp_bits[ramp]; ramp++) {
		memcpy(&lookups->positions[8 * ramp], pass->positions[ramp], 1U << pass->ramp_bits[ramp]);
		memcpy(&lookups->classes[16 * ramp], pass->classes[ramp], 16);
	}
	for (size_t order = 0; ranks <= 8 && order < 4; order++)
		memcpy(&lookups->stored_index[order * ranks], pass->stored_index[order / 2][order % 2],
		       ranks);
	memcpy(lookups->short_positions, lookups->positions, 16);
	prepare_long(lookups->positions, 32);
	prepare_long(lookups->classes, sizeof(lookups->classes));
	prepare_long(lookups->stored_index, sizeof(lookups->stored_index));
	describe_partitions(lookups, 2);
	describe_partitions(lookups, 3);
	lookups->is_ready = true;
}

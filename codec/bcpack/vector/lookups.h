/* Turns a pass's constants into tables that vectors can look up. This happens once for each decoder. */
#pragma once

#include "codec/bcpack/vector/state.h"

/* Cuts a mode's runs wherever they cross a byte of a field or of the block. */
static void plan_moves(struct move *moves, const struct dstor_bc_mode *mode)
{
	unsigned to = mode->prefix_bits;

	for (const struct dstor_bc_run *run = mode->layout; run->count; run++) {
		unsigned from = 16U * run->field + run->first;

		if (run->field < DSTOR_BC_FIELD_SHAPE)
			from += 16U - mode->bits[run->field % DSTOR_BC_CHANNELS];
		for (unsigned bit = 0; bit < run->count; bit++, from++, to++) {
			if (!bit || from % 8 == 0 || to % 8 == 0)
				*moves++ = (struct move){(uint8_t)(from / 8), (uint8_t)(to / 8),
							 (uint8_t)(to % 8 > from % 8 ? to % 8 - from % 8 : 0),
							 (uint8_t)(to % 8 < from % 8 ? from % 8 - to % 8 : 0),
							 0};
			moves[-1].mask |= (uint8_t)(1U << to % 8);
		}
	}
}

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
	lookups->prefix[number] = mode->prefix;
	plan_moves(lookups->moves[number], mode);
}

static void prepare_lookups(struct pass_lookups *lookups, const struct bcpack_pass *pass)
{
	unsigned ranks = 1U << pass->ramp_bits[0];

	for (unsigned mode = 0; mode < pass->mode_count; mode++)
		describe_mode(lookups, mode, &pass->modes[mode]);

	for (unsigned bits = 1; bits <= pass->scale_bits; bits++) {
		unsigned step = 1U << (pass->scale_bits - bits), inverse = step > 1 ? 65536 / step : 32768;

		for (unsigned byte = 0; byte < 2; byte++) {
			lookups->steps[byte][bits] = (uint8_t)(step >> 8 * byte);
			lookups->step_inverses[byte][bits] = (uint8_t)(inverse >> 8 * byte);
		}
	}
	for (unsigned ramp = 0; ramp < 3 && pass->ramp_bits[ramp]; ramp++) {
		memcpy(&lookups->weights[8 * ramp], pass->weights[ramp], 1U << pass->ramp_bits[ramp]);
		memcpy(&lookups->classes[16 * ramp], pass->classes[ramp], 16);
	}
	for (unsigned i = 0; i < sizeof(lookups->weights); i++)
		lookups->positions[i] = (uint8_t)((lookups->weights[i] * BCPACK_TOP + 128) >> 8);
	for (unsigned order = 0; ranks <= 8 && order < 4; order++)
		memcpy(&lookups->stored_index[order * ranks], pass->stored_index[order / 2][order % 2],
		       ranks);
	for (unsigned i = 0; i < 4 * 128; i++)
		lookups->partitions[i / 128][i % 128] =
			(uint8_t)(dstor_bc_partitions[i % 128] >> i / 128 * 8);
	lookups->is_ready = true;
}

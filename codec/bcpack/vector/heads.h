/* The symbols that come before a block's endpoints, and what follows from them. */
#pragma once

#include "codec/bcpack/vector/coder.h"

/* The summaries are replaced in place, so these loops go down: a lane reads only itself and the one before.
 */
#define EACH_VECTOR_DOWN(decoder, v) for (size_t v = (decoder)->vectors; (v)--;)

INLINE bytes from_left(const struct decoder *decoder, const union row *row, size_t v)
{
	return neighbour(row, v, decoder->left_is_before.v[v]);
}

INLINE bytes from_up(const struct decoder *decoder, const union row *row, size_t v)
{
	return neighbour(row, v, decoder->heads.up_is_before.v[v]);
}

static void read_kinds(struct decoder *decoder)
{
	struct summaries *summaries = &decoder->summaries;
	struct heads *heads = &decoder->heads;
	uint8_t families[16] = {0};
	bytes any_fields = {0};

	memcpy(families, dstor_bcpack_kind_families, sizeof(dstor_bcpack_kind_families));
	EACH_VECTOR_DOWN(decoder, v) {
		bytes up_is_before =
			decoder->left_is_before.v[v] & mask_of(is(decoder->top_step.v[v], decoder->step));

		heads->up_is_before.v[v] = up_is_before;

		bytes left = from_left(decoder, &summaries->kind_family, v);
		bytes far_is_before =
			pick(is(left, families[BCPACK_KIND_FAR]), decoder->left_is_before.v[v], up_is_before);

		decoder->asked.v[v] = decoder->is_used.v[v];
		decoder->context.v[v] = times_4(left) + from_up(decoder, &summaries->kind_family, v);
		summaries->far_lanes.v[v] = neighbour(&summaries->far_lanes, v, far_is_before);
		summaries->far_steps.v[v] = neighbour(&summaries->far_steps, v, far_is_before);
	}
	read_symbols(decoder, BCPACK_TABLE_KIND, BCPACK_BOOK_8);

	EACH_VECTOR_DOWN(decoder, v) {
		bytes kind = decoder->answer[0].v[v];
		bytes inherits_before = pick(is(kind, BCPACK_KIND_LEFT), decoder->left_is_before.v[v],
					     heads->up_is_before.v[v]);

		heads->kind.v[v] = kind;
		heads->has_fields.v[v] =
			mask_of(greater(all(BCPACK_KIND_LEFT), kind)) & decoder->is_used.v[v];
		heads->inherits_before.v[v] = inherits_before;
		heads->parity_context.v[v] =
			from_left(decoder, &summaries->parity, v) + from_up(decoder, &summaries->parity, v);
		summaries->parity.v[v] = neighbour(&summaries->parity, v, inherits_before);
		summaries->kind_family.v[v] = look_up(families, 16, kind);
		any_fields |= heads->has_fields.v[v];
	}
	heads->any_fields = any(any_fields);
}

/* Sets the row asked, and tells whether any lane is in it. */
static bool ask_kind(struct decoder *decoder, enum bcpack_kind kind)
{
	bytes found = {0};

	EACH_VECTOR(decoder, v)
		found |= decoder->asked.v[v] = mask_of(is(decoder->heads.kind.v[v], kind));
	return any(found);
}

INLINE bytes unfold_bytes(bytes folded)
{
	return folded >> 1 ^ -(folded & 1);
}

static void read_far_distances(struct decoder *decoder)
{
	struct summaries *summaries = &decoder->summaries;
	union row bits;

	memset(&bits, 7, sizeof(bits));
	decoder->context = (union row){0};
	read_values(decoder, BCPACK_TABLE_FAR_LANES, &bits);
	EACH_VECTOR(decoder, v) {
		bytes across = unfold_bytes(decoder->answer[0].v[v]) & 127;

		summaries->far_lanes.v[v] = blend(decoder->asked.v[v], across, summaries->far_lanes.v[v]);
		decoder->context.v[v] = least(decoder->answer[0].v[v], all(15));
	}
	read_values(decoder, BCPACK_TABLE_FAR_STEPS, &bits);
	EACH_VECTOR(decoder, v) {
		bytes steps = (summaries->far_lanes.v[v] + unfold_bytes(decoder->answer[0].v[v])) & 63;

		summaries->far_steps.v[v] = blend(decoder->asked.v[v], steps, summaries->far_steps.v[v]);
	}
}

static void read_literals(struct decoder *decoder)
{
	for (unsigned byte = 0; byte < decoder->pass->bytes; byte++)
		EACH_VECTOR(decoder, v)
			decoder->bytes[byte].v[v] = read_raw_bits(decoder, v, decoder->asked.v[v] & 8);
}

static void read_modes_and_shapes(struct decoder *decoder)
{
	const struct pass_lookups *lookups = decoder->lookups;
	union row *family = &decoder->summaries.mode_family;
	struct heads *heads = &decoder->heads;
	bytes any_shape = {0};

	EACH_VECTOR_DOWN(decoder, v) {
		decoder->asked.v[v] = heads->has_fields.v[v];
		decoder->context.v[v] = times_4(from_left(decoder, family, v)) + from_up(decoder, family, v);
		family->v[v] = neighbour(family, v, heads->inherits_before.v[v]);
	}
	read_symbols(decoder, BCPACK_TABLE_MODE, BCPACK_BOOK_16);

	EACH_VECTOR(decoder, v) {
		bytes mode = least(decoder->answer[0].v[v], all(decoder->pass->mode_count - 1U));
		bytes shape_mask = look_up(lookups->shape_mask, 16, mode) & heads->has_fields.v[v];

		family->v[v] =
			blend(heads->has_fields.v[v], look_up(lookups->family, 16, mode), family->v[v]);
		heads->mode.v[v] = decoder->context.v[v] = mode;
		heads->shape.v[v] = shape_mask;
		decoder->asked.v[v] = mask_of(greater(shape_mask, all(15)));
		any_shape |= mask_of(greater(shape_mask, all(0)));
	}
	if (!any(any_shape))
		return;
	read_symbols(decoder, BCPACK_TABLE_SHAPE_HIGH, BCPACK_BOOK_4);

	EACH_VECTOR(decoder, v) {
		bytes high = decoder->answer[0].v[v];

		decoder->asked.v[v] = mask_of(greater(heads->shape.v[v], all(0)));
		decoder->context.v[v] = times_4(look_up(lookups->shape_family, 16, heads->mode.v[v])) + high;
		heads->shape.v[v] &= times_4(times_4(high)) | 15;
	}
	read_symbols(decoder, BCPACK_TABLE_SHAPE_LOW, BCPACK_BOOK_16);
	EACH_VECTOR(decoder, v)
		heads->shape.v[v] &= decoder->answer[0].v[v] | 0xf0;
}

static void derive_partitions(struct decoder *decoder)
{
	struct heads *heads = &decoder->heads;

	EACH_VECTOR(decoder, v) {
		bytes shape = heads->shape.v[v];
		bytes has_two = mask_of(is(heads->subsets.v[v], 2)),
		      has_three = mask_of(is(heads->subsets.v[v], 3));

		for (unsigned i = 0; i < 4; i++)
			heads->partition[i].v[v] =
				look_up(decoder->lookups->partitions[i], 64, shape) & has_two;
		heads->anchors[0].v[v] = look_up(dstor_bc_anchors[0], 64, shape) & has_two;
		heads->anchors[1].v[v] = all(0);
		if (heads->most_subsets < 3)
			continue;
		for (unsigned i = 0; i < 4; i++)
			heads->partition[i].v[v] |=
				look_up(decoder->lookups->partitions[i] + 64, 64, shape) & has_three;
		for (unsigned i = 0; i < 2; i++)
			heads->anchors[i].v[v] |= look_up(dstor_bc_anchors[i] + 64, 64, shape) & has_three;
	}
}

/* Undoes the rotation of BC7's modes with two sets of indices. */
static void derive_rotations(struct decoder *decoder)
{
	static const uint8_t rotated[16] = {DSTOR_BC_ALPHA, DSTOR_BC_RED, DSTOR_BC_GREEN, DSTOR_BC_BLUE};
	struct heads *heads = &decoder->heads;

	EACH_VECTOR(decoder, v) {
		bytes first_bits = heads->rank_bits[0].v[v], last_bits = heads->rank_bits[1].v[v];
		bytes colour_bits = heads->bits[DSTOR_BC_GREEN].v[v],
		      lone_bits = heads->bits[DSTOR_BC_ALPHA].v[v];
		bytes is_dual = mask_of(greater(last_bits, all(0)));
		bytes lone = look_up(rotated, 16, heads->shape.v[v] & 3 & is_dual);
		bytes green_is_lone = mask_of(is(lone, DSTOR_BC_GREEN));
		bytes swap = (mask_of(greater(heads->shape.v[v], all(3))) & is_dual) ^ green_is_lone;

		heads->lone.v[v] = lone;
		heads->set_0_is_last.v[v] = swap;
		heads->rank_bits[0].v[v] = blend(swap, last_bits, first_bits);
		heads->rank_bits[1].v[v] = blend(swap, first_bits, last_bits);
		for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
			flags is_lone = is(lone, channel);

			heads->bits[channel].v[v] = pick(is_lone, lone_bits, colour_bits);
			heads->in_set_1[channel].v[v] = (mask_of(is_lone) ^ green_is_lone) & is_dual;
		}
	}
}

/* Only lanes in @has_fields have subsets and ranks. */
static void derive_forms(struct decoder *decoder, const union row *has_fields)
{
	const struct pass_lookups *lookups = decoder->lookups;
	struct heads *heads = &decoder->heads;
	bytes subsets = {0}, last_bits = {0};

	EACH_VECTOR(decoder, v) {
		bytes mode = heads->mode.v[v];

		heads->subsets.v[v] = look_up(lookups->subsets, 16, mode) & has_fields->v[v];
		for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++)
			heads->bits[channel].v[v] = look_up(lookups->bits[channel], 16, mode);
		for (unsigned set = 0; set < 2; set++)
			heads->rank_bits[set].v[v] =
				look_up(lookups->index_bits[set], 16, mode) & has_fields->v[v];
		heads->mode_context.v[v] = times_4(look_up(lookups->family, 16, mode));
		subsets = most(subsets, heads->subsets.v[v]);
		last_bits |= heads->rank_bits[1].v[v];
	}
	heads->most_subsets = bits_of(is(subsets, 3)) ? 3 : bits_of(is(subsets, 2)) ? 2 : 1;
	heads->any_dual = bits_of(greater(last_bits, all(0)));
	if (heads->most_subsets > 1)
		derive_partitions(decoder);
	if (heads->any_dual)
		derive_rotations(decoder);

	for (unsigned channel = 0; channel < decoder->pass->channels; channel++) {
		EACH_VECTOR(decoder, v) {
			bytes bits = heads->bits[channel].v[v];

			EACH_HALF(half) {
				heads->step[channel].v[v][half] =
					widen_pair(look_up(lookups->steps[0], 32, bits),
						   look_up(lookups->steps[1], 32, bits), half);
				if (channel == DSTOR_BC_GREEN)
					heads->green_step_inverse.v[v][half] = widen_pair(
						look_up(lookups->step_inverses[0], 32, bits),
						look_up(lookups->step_inverses[1], 32, bits), half);
			}
		}
	}
}

static void read_heads(struct decoder *decoder)
{
	read_kinds(decoder);
	if (ask_kind(decoder, BCPACK_KIND_FAR))
		read_far_distances(decoder);
	if (ask_kind(decoder, BCPACK_KIND_LITERAL))
		read_literals(decoder);
	else
		memset(decoder->bytes, 0, decoder->pass->bytes * sizeof(union row));

	/* A pass with one mode has its forms from the start. */
	if (decoder->pass->mode_count > 1) {
		read_modes_and_shapes(decoder);
		derive_forms(decoder, &decoder->heads.has_fields);
	}
}

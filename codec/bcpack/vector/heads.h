/* The symbols that come before a block's endpoints, and what follows from them. */
#pragma once

#include "codec/bcpack/vector/coder.h"

/* The shortest run of the active vectors that has all lanes which are not @idle, in whole groups. */
INLINE struct vectors vectors_without(const struct decoder *decoder, const union row *idle)
{
	unsigned busy = 0;

	EACH_VECTOR(decoder, v)
		busy |= (any(~idle->v[v]) ? (1U << GROUP_VECTORS) - 1 : 0)
			<< v / GROUP_VECTORS * GROUP_VECTORS;
	return busy ? (struct vectors){__builtin_ctz(busy), 32 - __builtin_clz(busy)}
		    : (struct vectors){0, 0};
}

INLINE void ask_by_families(struct decoder *decoder, const union row *families, const union row *idle)
{
	EACH_VECTOR(decoder, v)
		decoder->context.v[v] = (shift_up(from_left(families, v), 2) + families->v[v]) | idle->v[v];
}

/* Only a far block reads its own distance. The others pass on that of a neighbour. */
static void inherit_far_distances(struct decoder *decoder)
{
	struct summaries *summaries = &decoder->summaries;
	union row lanes = summaries->far_lanes, steps = summaries->far_steps;

	EACH_VECTOR(decoder, v) {
		flags takes_left = is(from_left(&summaries->kind_family, v) | decoder->is_unused.v[v],
				      dstor_bcpack_kind_families[BCPACK_KIND_FAR]);

		summaries->far_lanes.v[v] = pick(takes_left, from_left(&lanes, v), lanes.v[v]);
		summaries->far_steps.v[v] = pick(takes_left, from_left(&steps, v), steps.v[v]);
	}
}

/* Tells whether any block is far. */
static bool read_kinds(struct decoder *decoder)
{
	struct heads *heads = &decoder->heads;
	bytes any_far = {0};

	if (decoder->tables->has_far)
		inherit_far_distances(decoder);
	ask_by_families(decoder, &decoder->summaries.kind_family, &decoder->is_unused);
	read_symbols(decoder, BCPACK_TABLE_KIND, 3);
	EACH_VECTOR(decoder, v) {
		bytes kind = heads->kind.v[v] = least(decoder->symbol.v[v], all(BCPACK_KIND_LITERAL));

		decoder->summaries.kind_family.v[v] = look_up(dstor_bcpack_kind_families, kind);
		heads->lacks[0].v[v] = mask_of(greater(kind, all(BCPACK_KIND_NEW))) | decoder->is_unused.v[v];
		any_far |= mask_of(is(kind, BCPACK_KIND_FAR));
	}
	heads->with_subset[0] = vectors_without(decoder, &heads->lacks[0]);
	return any(any_far);
}

INLINE bytes unfold_bytes(bytes folded)
{
	return folded >> 1 ^ -(folded & 1);
}

static void read_far_distances(struct decoder *decoder)
{
	struct summaries *summaries = &decoder->summaries;
	union row bits, idle;

	fill(&bits, 1, 7);
	EACH_VECTOR(decoder, v)
		decoder->context.v[v] = idle.v[v] = ~mask_of(is(decoder->heads.kind.v[v], BCPACK_KIND_FAR));
	decoder->active = vectors_without(decoder, &idle);
	read_values(decoder, BCPACK_TABLE_FAR_LANES, &bits);
	EACH_VECTOR(decoder, v) {
		bytes across = unfold_bytes(decoder->value[0].v[v]) & 127;

		summaries->far_lanes.v[v] = blend(idle.v[v], summaries->far_lanes.v[v], across);
		decoder->context.v[v] = least(decoder->value[0].v[v], all(15)) | idle.v[v];
	}
	read_values(decoder, BCPACK_TABLE_FAR_STEPS, &bits);
	EACH_VECTOR(decoder, v) {
		bytes steps = (summaries->far_lanes.v[v] + unfold_bytes(decoder->value[0].v[v])) & 63;

		summaries->far_steps.v[v] = blend(idle.v[v], summaries->far_steps.v[v], steps);
	}
}

/* A block without fields gets a mode of 255, for which every lookup gives 0. */
static void read_modes_and_shapes(struct decoder *decoder)
{
	const struct pass_lookups *lookups = decoder->lookups;
	union row *family = &decoder->summaries.mode_family;
	struct heads *heads = &decoder->heads;
	bytes last_mode = all(decoder->pass->mode_count - 1U), shape_masks = {0};

	ask_by_families(decoder, family, &heads->lacks[0]);
	read_symbols(decoder, BCPACK_TABLE_MODE, 4);
	EACH_VECTOR(decoder, v) {
		bytes mode = heads->mode.v[v] = least(decoder->symbol.v[v], last_mode) | heads->lacks[0].v[v];
		bytes own_family = look_up(lookups->family, mode);

		family->v[v] = own_family | (family->v[v] & heads->lacks[0].v[v]);
		heads->mode_context.v[v] = shift_up(own_family, 2);
		shape_masks |= heads->shape.v[v] = look_up(lookups->shape_mask, mode);
		decoder->context.v[v] = mode | mask_of(greater(all(16), heads->shape.v[v]));
	}
	if (!bits_of(greater(shape_masks, all(0))))
		return;
	read_symbols(decoder, BCPACK_TABLE_SHAPE_HIGH, 2);

	EACH_VECTOR(decoder, v) {
		bytes high = decoder->symbol.v[v],
		      shape_family = look_up(lookups->shape_family, heads->mode.v[v]);

		decoder->context.v[v] =
			(shift_up(shape_family, 2) + high) | mask_of(is(heads->shape.v[v], 0));
		heads->shape.v[v] &= shift_up(high, 4) | 15;
	}
	read_symbols(decoder, BCPACK_TABLE_SHAPE_LOW, 4);
	EACH_VECTOR(decoder, v)
		heads->shape.v[v] &= decoder->symbol.v[v] | 0xf0;
}

static void derive_partitions(struct decoder *decoder)
{
	const struct pass_lookups *lookups = decoder->lookups;
	struct heads *heads = &decoder->heads;
	bool any_three = heads->most_subsets == 3;

	EACH_VECTOR(decoder, v) {
		bytes of_two = heads->shape.v[v] | heads->lacks[1].v[v] | ~heads->lacks[2].v[v];
		bytes of_three = heads->shape.v[v] | heads->lacks[2].v[v];

		FOR_UNROLLED(unsigned y = 0; y < 4; y++)
			heads->partition[y].v[v] = look_up_in(lookups->partitions[0][y], 64, of_two);
		heads->anchors[0].v[v] = look_up_in(lookups->anchors[0][0], 64, of_two);
		heads->anchors[1].v[v] = all(0);
		if (!any_three)
			continue;
		FOR_UNROLLED(unsigned y = 0; y < 4; y++)
			heads->partition[y].v[v] |= look_up_in(lookups->partitions[1][y], 64, of_three);
		FOR_UNROLLED(unsigned i = 0; i < 2; i++)
			heads->anchors[i].v[v] |= look_up_in(lookups->anchors[1][i], 64, of_three);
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
		bytes lone = look_up(rotated, heads->shape.v[v] & 3 & is_dual);
		bytes green_is_lone = mask_of(is(lone, DSTOR_BC_GREEN));
		bytes swap = (mask_of(greater(heads->shape.v[v], all(3))) & is_dual) ^ green_is_lone;

		heads->lone.v[v] = lone;
		heads->set_0_is_last.v[v] = swap;
		heads->rank_bits[0].v[v] = blend(swap, last_bits, first_bits);
		heads->rank_bits[1].v[v] = blend(swap, first_bits, last_bits);
		FOR_UNROLLED(unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
			flags is_lone = is(lone, channel);

			heads->bits[channel].v[v] = pick(is_lone, lone_bits, colour_bits);
			heads->in_set_1[channel].v[v] = (mask_of(is_lone) ^ green_is_lone) & is_dual;
		}
	}
}

INLINE void derive_steps(struct decoder *decoder, bool is_wide)
{
	const struct pass_lookups *lookups = decoder->lookups;
	struct heads *heads = &decoder->heads;

	EACH_VECTOR(decoder, v) {
		FOR_UNROLLED(unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
			bytes bits = heads->bits[channel].v[v];

			store(&heads->step[channel], v,
			      of_planes(look_up(lookups->steps[0], bits), look_up(lookups->steps[1], bits),
					is_wide),
			      is_wide);
		}
	}
}

static void derive_forms(struct decoder *decoder)
{
	const struct pass_lookups *lookups = decoder->lookups;
	struct heads *heads = &decoder->heads;
	bytes last_bits = {0};

	EACH_VECTOR(decoder, v) {
		bytes mode = heads->mode.v[v], subsets = look_up(lookups->subsets, mode);

		FOR_UNROLLED(unsigned subset = 1; subset < DSTOR_BC_SUBSETS_MAX; subset++)
			heads->lacks[subset].v[v] = mask_of(greater(all(subset + 1), subsets));
		FOR_UNROLLED(unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++)
			heads->bits[channel].v[v] = look_up(lookups->bits[channel], mode);
		FOR_UNROLLED(unsigned set = 0; set < 2; set++)
			heads->rank_bits[set].v[v] = look_up(lookups->index_bits[set], mode);
		heads->lacks_alpha.v[v] = mask_of(is(heads->bits[DSTOR_BC_ALPHA].v[v], 0));
		last_bits |= heads->rank_bits[1].v[v];
	}
	heads->most_subsets = 1;
	FOR_UNROLLED(unsigned subset = 1; subset < DSTOR_BC_SUBSETS_MAX; subset++) {
		heads->with_subset[subset] = vectors_without(decoder, &heads->lacks[subset]);
		heads->most_subsets += heads->with_subset[subset].end > 0;
	}
	heads->any_dual = bits_of(greater(last_bits, all(0)));
	if (heads->most_subsets > 1)
		derive_partitions(decoder);
	if (heads->any_dual)
		derive_rotations(decoder);
	if (decoder->pass->scale_bits > 8)
		derive_steps(decoder, true);
	else
		derive_steps(decoder, false);
}

/* Leaves the vectors active that have blocks with fields. */
static void read_heads(struct decoder *decoder)
{
	if (read_kinds(decoder))
		read_far_distances(decoder);

	decoder->active = decoder->heads.with_subset[0];

	/* A pass with one mode has its forms from the start. */
	if (decoder->active.end && decoder->pass->mode_count > 1) {
		read_modes_and_shapes(decoder);
		derive_forms(decoder);
	}
}

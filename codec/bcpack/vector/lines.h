/* The endpoints of each subset. */
#pragma once

#include "codec/bcpack/vector/heads.h"

/* Which endpoint value is read, and where. */
struct value {
	unsigned subset, channel;
	const union row *idle;
	const struct points *reference;
	struct points *found;
};

/* Neighbouring lanes still need the summaries, so what is taken from them is kept apart. */
INLINE void take_references(struct decoder *decoder, bool is_wide)
{
	const struct summaries *summaries = &decoder->summaries;
	struct lines *lines = &decoder->lines;

	EACH_VECTOR(decoder, v)
		FOR_UNROLLED(unsigned i = 0; i < 4; i++)
			store(&lines->left[i], v, levels_from_left(&summaries->right[i], v, is_wide),
			      is_wide);

	for (unsigned channel = 0; channel < decoder->pass->channels; channel++) {
		const struct level_row *centre = &summaries->points.centre[channel],
				       *reach = &summaries->points.reach[channel];

		EACH_VECTOR(decoder, v) {
			store(&lines->points[0].centre[channel], v,
			      mean_level(levels_from_left(centre, v, is_wide), load(centre, v), is_wide),
			      is_wide);
			store(&lines->points[0].reach[channel], v,
			      mean_level(levels_from_left(reach, v, is_wide), load(reach, v), is_wide),
			      is_wide);
		}
	}
}

/* Reads a value's number, and notes how surprising it was. */
INLINE void read_number(struct decoder *decoder, const struct value *value, enum bcpack_part part,
			bool is_green_range)
{
	union row *surprise = &decoder->summaries.surprise[value->channel][part], usual;
	struct lines *lines = &decoder->lines;
	const union row *idle = value->idle;
	bool is_first = !value->subset, has_modes = decoder->pass->mode_count > 1;

	EACH_VECTOR(decoder, v) {
		bytes expected = usual.v[v] =
			is_first ? mean(from_left(surprise, v), surprise->v[v]) : surprise->v[v];

		if (!is_green_range)
			expected = mean(expected, mean(lines->recent.v[v], lines->green.v[v]));

		bytes context = expected >> 4;

		if (has_modes)
			context = look_up(dstor_bcpack_coarse_surprises, context) +
				  decoder->heads.mode_context.v[v];
		decoder->context.v[v] = context | idle->v[v];
	}
	read_values(decoder, BCPACK_TABLE_ENDPOINTS + bcpack_value(value->subset, value->channel, part),
		    &decoder->heads.bits[value->channel]);
	EACH_VECTOR(decoder, v) {
		bytes recent = lines->recent.v[v] = look_up(dstor_bcpack_surprises, decoder->symbol.v[v]);

		if (is_green_range)
			lines->green.v[v] = recent;
		surprise->v[v] =
			blend(idle->v[v], surprise->v[v], is_green_range ? recent : mean(usual.v[v], recent));
	}
}

INLINE struct levels number_of(const struct decoder *decoder, size_t v, bool is_wide)
{
	return of_planes(decoder->value[0].v[v], decoder->value[1].v[v], is_wide);
}

/* The multiple of @step that is @folded places from @guess, which has half a step added. */
INLINE struct levels unfold_near(struct levels guess, struct levels step, struct levels folded, bool is_wide)
{
	struct levels zero = all_levels(0, is_wide);
	struct levels is_even =
		equal_levels(common_bits(folded, all_levels(1, is_wide), is_wide), zero, is_wide);
	struct levels is_below =
		equal_levels(common_bits(guess, halve(step, is_wide), is_wide), zero, is_wide);
	struct levels negate = differing_bits(is_even, is_below, is_wide);
	struct levels offset =
		differing_bits(times(mean_level(folded, zero, is_wide), step, is_wide), negate, is_wide);

	return plus(common_bits(guess, minus(zero, step, is_wide), is_wide), minus(offset, negate, is_wide),
		    is_wide);
}

/* A feature: how far a number of this subset lies from the reference's. */
INLINE struct levels change(const struct level_row *found, const struct level_row *reference, size_t v,
			    bool is_wide)
{
	return flip_top(minus(load(found, v), load(reference, v), is_wide), is_wide);
}

INLINE struct weighting weighting_for(const struct decoder *decoder, const struct value *value,
				      enum bcpack_part part, unsigned count, bool is_wide)
{
	return weighting_of(decoder->tables->features[bcpack_value(value->subset, value->channel, part)],
			    count, bcpack_weight_bits(part), is_wide);
}

INLINE void read_green_range(struct decoder *decoder, const struct value *value, bool is_wide)
{
	struct points *found = value->found;

	read_number(decoder, value, BCPACK_RANGE, true);
	EACH_VECTOR(decoder, v) {
		struct levels range = times(number_of(decoder, v, is_wide),
					    load(&decoder->heads.step[DSTOR_BC_GREEN], v), is_wide);

		store(&decoder->lines.range, v, range, is_wide);
		store(&found->reach[DSTOR_BC_GREEN], v, flip_top(halve(range, is_wide), is_wide), is_wide);
	}
}

INLINE void read_range(struct decoder *decoder, const struct value *value, bool is_wide)
{
	const struct level_row *reference = value->reference->reach;
	struct level_row *found = value->found->reach;
	unsigned channel = value->channel;

	read_number(decoder, value, BCPACK_RANGE, false);

	struct weighting weighting = weighting_for(decoder, value, BCPACK_RANGE, 4, is_wide);

	EACH_VECTOR(decoder, v) {
		struct levels step = load(&decoder->heads.step[channel], v),
			      green = load(&found[DSTOR_BC_GREEN], v);
		struct levels features[4] = {
			green, load(&reference[DSTOR_BC_GREEN], v), load(&reference[channel], v),
			change(&found[channel - 1], &reference[channel - 1], v, is_wide)};
		struct levels guess =
			weighted_sum(&weighting, features, 4, bcpack_weight_bits(BCPACK_RANGE), is_wide);
		struct levels range = unfold_near(plus(guess, halve(step, is_wide), is_wide), step,
						  number_of(decoder, v, is_wide), is_wide);

		store(&decoder->lines.range, v, range, is_wide);
		store(&found[channel], v, mean_level(minus(range, green, is_wide), green, is_wide), is_wide);
	}
}

INLINE struct levels edge_mean(const struct level_row *edge, size_t v, bool is_wide)
{
	return mean_level(mean_level(load(&edge[0], v), load(&edge[1], v), is_wide),
			  mean_level(load(&edge[2], v), load(&edge[3], v), is_wide), is_wide);
}

INLINE struct levels predict_centre(const struct decoder *decoder, const struct value *value, size_t v,
				    const struct weighting *weighting, bool is_green, bool is_wide)
{
	const struct points *found = value->found, *reference = value->reference;
	unsigned channel = value->channel;
	struct levels features[4], base = load(&reference->centre[channel], v);

	if (is_green) {
		struct levels left = edge_mean(decoder->lines.left, v, is_wide),
			      up = edge_mean(decoder->summaries.bottom, v, is_wide);
		struct levels edges = mean_level(left, up, is_wide);

		features[0] = flip_top(minus(left, up, is_wide), is_wide);
		features[1] = flip_top(minus(base, edges, is_wide), is_wide);
		features[2] = load(&found->reach[DSTOR_BC_GREEN], v);
		features[3] = load(&reference->reach[DSTOR_BC_GREEN], v);
		base = edges;
	} else {
		features[0] = change(&found->centre[DSTOR_BC_GREEN], &reference->centre[DSTOR_BC_GREEN], v,
				     is_wide);
		features[1] =
			change(&found->centre[channel - 1], &reference->centre[channel - 1], v, is_wide);
	}
	return plus(base,
		    weighted_sum(weighting, features, is_green ? 4 : 2, bcpack_weight_bits(BCPACK_CENTRE),
				 is_wide),
		    is_wide);
}

INLINE void summarise(struct level_row *summary, size_t v, const struct value *value, struct levels found,
		      bool is_wide)
{
	store_unless(value->idle->v[v], summary, v,
		     value->subset ? mean_level(load(summary, v), found, is_wide) : found, is_wide);
}

INLINE void read_centre(struct decoder *decoder, const struct value *shared, bool is_green, bool is_wide)
{
	const struct value value = *shared; /* a copy, which no store can change */
	struct lines *lines = &decoder->lines;
	unsigned channel = value.channel;

	read_number(decoder, &value, BCPACK_CENTRE, false);

	struct weighting weighting = weighting_for(decoder, &value, BCPACK_CENTRE, is_green ? 4 : 2, is_wide);

	EACH_VECTOR(decoder, v) {
		struct levels step = load(&decoder->heads.step[channel], v),
			      reach = load(&value.found->reach[channel], v);
		struct levels offset = flip_top(reach, is_wide);
		struct levels guess = minus(predict_centre(decoder, &value, v, &weighting, is_green, is_wide),
					    offset, is_wide);
		struct levels low = unfold_near(guess, step, number_of(decoder, v, is_wide), is_wide);
		struct levels centre = plus(low, plus(offset, halve(step, is_wide), is_wide), is_wide);

		store(&lines->low[value.subset][channel], v, low, is_wide);
		store(&lines->high[value.subset][channel], v, plus(low, load(&lines->range, v), is_wide),
		      is_wide);
		store(&value.found->centre[channel], v, centre, is_wide);
		summarise(&decoder->summaries.points.centre[channel], v, &value, centre, is_wide);
		summarise(&decoder->summaries.points.reach[channel], v, &value, reach, is_wide);
	}
}

static void read_parities(struct decoder *decoder, unsigned subset)
{
	const struct pass_lookups *lookups = decoder->lookups;
	const struct heads *heads = &decoder->heads;
	union row *summary = &decoder->summaries.parity;
	struct lines *lines = &decoder->lines;
	bool is_order = decoder->pass->mode_count == 1, is_colour = decoder->pass->channels > 1;

	EACH_VECTOR(decoder, v) {
		bytes family = is_order ? from_left(summary, v) + summary->v[v]
					: look_up(lookups->parity_family, heads->mode.v[v]);
		bytes idle = heads->lacks[subset].v[v] |
			     mask_of(is(look_up(lookups->parity, heads->mode.v[v]), 0));
		bytes extent = {0};

		FOR_UNROLLED(unsigned channel = 0; channel < DSTOR_BC_ALPHA; channel++)
			if (is_colour || !channel)
				extent =
					most(extent, as_bytes(distance(load(&lines->low[subset][channel], v),
								       load(&lines->high[subset][channel], v),
								       false)));
		decoder->context.v[v] = (shift_up(family, 2) +
					 look_up(decoder->pass->parity_grades, least(extent, all(15)))) |
					idle;
	}
	read_symbols(decoder, BCPACK_TABLE_PARITY, 2);

	EACH_VECTOR(decoder, v) {
		bytes type = look_up(lookups->parity, heads->mode.v[v]);
		bytes parity = look_up((const uint8_t *)dstor_bcpack_parities,
				       shift_up(type, 2) + decoder->symbol.v[v]);

		lines->parity[subset].v[v] = parity;
		if (is_order)
			summary->v[v] = parity | (summary->v[v] & heads->lacks[0].v[v]);
	}
}

/* Narrows @value to the lanes whose subset has alpha, and tells whether there are any. */
static bool ask_alpha(struct decoder *decoder, struct value *value)
{
	EACH_VECTOR(decoder, v)
		decoder->lines.idle.v[v] = value->idle->v[v] | decoder->heads.lacks_alpha.v[v];
	value->idle = &decoder->lines.idle;
	decoder->active = vectors_without(decoder, value->idle);
	return decoder->active.end;
}

INLINE void read_lines(struct decoder *decoder, bool is_wide)
{
	struct points *points = decoder->lines.points;

	take_references(decoder, is_wide);
	for (unsigned subset = 0; decoder->pass->channels && subset < decoder->heads.most_subsets; subset++) {
		struct value value = {subset, DSTOR_BC_GREEN, &decoder->heads.lacks[subset],
				      &points[subset % 2], &points[1 - subset % 2]};

		decoder->active = decoder->heads.with_subset[subset];
		read_green_range(decoder, &value, is_wide);
		read_centre(decoder, &value, true, is_wide);
		while (++value.channel < decoder->pass->channels &&
		       (value.channel < DSTOR_BC_ALPHA || ask_alpha(decoder, &value))) {
			read_range(decoder, &value, is_wide);
			read_centre(decoder, &value, false, is_wide);
		}
		decoder->active = decoder->heads.with_subset[subset];
		if (!is_wide)
			read_parities(decoder, subset);
	}
}

/* The endpoints of each subset. */
#pragma once

#include "codec/bcpack/vector/heads.h"

INLINE words edge_mean(const struct wide_row *edge, size_t v, unsigned half)
{
	return wide_mean(wide_mean(edge[0].v[v][half], edge[1].v[v][half]),
			 wide_mean(edge[2].v[v][half], edge[3].v[v][half]));
}

INLINE void take_edge(struct wide_row *summary, struct wide_row *border, size_t v, const words *is_before,
		      const words *inherits_before)
{
	words inherited[2];

	EACH_HALF(half) {
		words neighbours = wide_neighbour(summary, v, half, is_before[half]);

		inherited[half] = wide_neighbour(summary, v, half, inherits_before[half]);
		border->v[v][half] = neighbours;
	}
	EACH_HALF(half)
		summary->v[v][half] = inherited[half];
}

static void take_edges(struct decoder *decoder)
{
	struct lines *lines = &decoder->lines;

	EACH_VECTOR_DOWN(decoder, v) {
		words left[2], up[2], inherits[2];

		EACH_HALF(half) {
			left[half] = widen_mask(decoder->left_is_before.v[v], half);
			up[half] = widen_mask(decoder->heads.up_is_before.v[v], half);
			inherits[half] = widen_mask(decoder->heads.inherits_before.v[v], half);
		}
		FOR_UNROLLED(unsigned i = 0; i < 4; i++) {
			take_edge(&decoder->summaries.right[i], &lines->left[i], v, left, inherits);
			take_edge(&decoder->summaries.bottom[i], &lines->up[i], v, up, inherits);
		}
		EACH_HALF(half) {
			words at_left = edge_mean(lines->left, v, half),
			      above = edge_mean(lines->up, v, half);

			lines->edges.v[v][half] = wide_mean(at_left, above);
			lines->edge_slope.v[v][half] = at_left - above;
		}
	}
}

/* Where a block takes after one neighbour alone, that one stands for both, and the mean inherits from it. */
static void take_references(struct decoder *decoder)
{
	struct summaries *summaries = &decoder->summaries;
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	unsigned channels = decoder->pass->channels;

	EACH_VECTOR_DOWN(decoder, v) {
		flags is_new = is(heads->kind.v[v], BCPACK_KIND_NEW);
		bytes true_left = decoder->left_is_before.v[v];
		bytes up = pick(is(heads->kind.v[v], BCPACK_KIND_LEFT_ENDPOINTS), true_left,
				heads->inherits_before.v[v]);
		bytes left = pick(is_new, true_left, up);
		bytes surprise_up = heads->inherits_before.v[v];
		bytes surprise_left = blend(heads->has_fields.v[v], true_left, surprise_up);

		EACH_HALF(half)
			lines->is_new.v[v][half] = widen_mask(mask_of(is_new), half);
		for (unsigned channel = 0; channel < channels; channel++) {
			words centres[2], ranges[2];

			EACH_HALF(half) {
				words at_left = wide_neighbour(&summaries->centre[channel], v, half,
							       widen_mask(left, half));
				words above = wide_neighbour(&summaries->centre[channel], v, half,
							     widen_mask(up, half));

				centres[half] = wide_mean(at_left, above);
				ranges[half] = signed_mean(wide_neighbour(&summaries->range[channel], v, half,
									  widen_mask(left, half)),
							   wide_neighbour(&summaries->range[channel], v, half,
									  widen_mask(up, half)));
				lines->slope[channel].v[v][half] = at_left - above;
			}
			EACH_HALF(half) {
				summaries->centre[channel].v[v][half] =
					lines->reference_centre[channel].v[v][half] = centres[half];
				summaries->range[channel].v[v][half] =
					lines->reference_range[channel].v[v][half] = ranges[half];
			}
			FOR_UNROLLED(unsigned part = 0; part < 2; part++) {
				union row *surprise = &summaries->surprise[channel][part];

				surprise->v[v] = mean(neighbour(surprise, v, surprise_left),
						      neighbour(surprise, v, surprise_up));
			}
		}
	}
}

INLINE bytes has_subset(const struct heads *heads, size_t v, unsigned subset)
{
	return mask_of(greater(heads->subsets.v[v], all(subset))) & heads->has_fields.v[v];
}

INLINE bytes has_channel(const struct heads *heads, size_t v, unsigned subset, unsigned channel)
{
	return has_subset(heads, v, subset) & mask_of(greater(heads->bits[channel].v[v], all(0)));
}

INLINE bytes in_green_steps(const struct heads *heads, size_t v, words even, words odd)
{
	const words *inverse = heads->green_step_inverse.v[v];

	return narrow((words[2]){high_product(even, inverse[0]), high_product(odd, inverse[1])});
}

INLINE void ask_value(struct decoder *decoder, size_t v, bytes has_value, bytes expected)
{
	static const uint8_t coarse[16] = {0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
	bytes context = grade(dstor_bcpack_grades, expected);

	if (decoder->pass->mode_count > 1)
		context = look_up(coarse, 16, context) + decoder->heads.mode_context.v[v];
	decoder->context.v[v] = context;
	decoder->asked.v[v] = has_value & mask_of(is(decoder->heads.kind.v[v], BCPACK_KIND_NEW));
}

INLINE words answer_of(const struct decoder *decoder, size_t v, unsigned half)
{
	return widen_pair(decoder->answer[0].v[v], decoder->answer[1].v[v], half);
}

INLINE bytes surprise_of(const struct decoder *decoder, size_t v)
{
	return pick(is(decoder->answer[1].v[v], 0), decoder->answer[0].v[v], all(255));
}

static void read_green_range(struct decoder *decoder, unsigned subset)
{
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	const struct wide_row *reference = &lines->reference_range[DSTOR_BC_GREEN];

	EACH_VECTOR(decoder, v)
		ask_value(decoder, v, has_subset(heads, v, subset),
			  in_green_steps(heads, v, magnitude(reference->v[v][0]),
					 magnitude(reference->v[v][1])));
	read_values(decoder, BCPACK_TABLE_ENDPOINTS + bcpack_value(subset, DSTOR_BC_GREEN, BCPACK_RANGE),
		    &heads->bits[DSTOR_BC_GREEN]);

	EACH_VECTOR(decoder, v) {
		lines->green_range.v[v] = lines->recent.v[v] = surprise_of(decoder, v);
		EACH_HALF(half) {
			words step = heads->step[DSTOR_BC_GREEN].v[v][half];
			words guess = (reference->v[v][half] + (step >> 1)) & ~lines->is_new.v[v][half];

			lines->range[DSTOR_BC_GREEN].v[v][half] =
				(guess & -step) + answer_of(decoder, v, half) * step;
		}
	}
}

#define AT(name, channel) lines->name[channel].v[v][half]

INLINE words predict(const struct lines *lines, size_t v, unsigned half, unsigned channel,
		     enum bcpack_part part, bool is_green, const words *weights)
{
	words features[BCPACK_FEATURES], base = {0}, total = {0};

	/* Red has no channel before it but green, and read_part() makes that feature's weight 0. */
	if (part == BCPACK_RANGE) {
		features[0] = AT(range, 0);
		features[1] = AT(reference_range, 0);
		features[2] = AT(reference_range, channel);
		features[3] = AT(range, channel - 1) - AT(reference_range, channel - 1);
	} else if (is_green) {
		base = lines->edges.v[v][half];
		features[0] = lines->edge_slope.v[v][half];
		features[1] = AT(reference_centre, 0) - base;
		features[2] = AT(range, 0);
		features[3] = AT(reference_range, 0);
	} else {
		base = AT(reference_centre, channel);
		features[0] = AT(centre, 0) - AT(reference_centre, 0);
		features[1] = AT(centre, channel - 1) - AT(reference_centre, channel - 1);
		features[2] = AT(slope, channel);
		features[3] = AT(slope, 0);
	}
	FOR_UNROLLED(unsigned i = 0; i < BCPACK_FEATURES; i++)
		total += rounded_product(features[i], weights[i]);
	return wide_blend(lines->is_new.v[v][half], base + total + total,
			  part == BCPACK_RANGE ? AT(reference_range, channel)
					       : AT(reference_centre, channel));
}

/* The multiple of @step that is @folded places from @guess. */
INLINE words unfold_near(words guess, words step, words folded)
{
	words keeps_sign = (words)((guess & step >> 1) == 0);
	words distance = (folded >> 1 ^ -(folded & 1)) * step;

	return (guess & -step) + (keeps_sign - (distance ^ keeps_sign));
}

INLINE void read_part(struct decoder *decoder, unsigned subset, unsigned channel, enum bcpack_part part,
		      bool is_green)
{
	unsigned value = bcpack_value(subset, channel, part);
	union row *surprise = &decoder->summaries.surprise[channel][part];
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	words weights[BCPACK_FEATURES], scale_mask = wide_all((1U << decoder->pass->scale_bits) - 1);

	EACH_VECTOR(decoder, v)
		ask_value(decoder, v, has_channel(heads, v, subset, channel),
			  sum(surprise->v[v], mean(lines->recent.v[v], lines->green_range.v[v])));
	read_values(decoder, BCPACK_TABLE_ENDPOINTS + value, &heads->bits[channel]);

	FOR_UNROLLED(unsigned i = 0; i < BCPACK_FEATURES; i++) {
		bool is_absent = channel == DSTOR_BC_RED && i == (part == BCPACK_RANGE ? 3 : 1);

		weights[i] = wide_all(is_absent ? 0 : 256 * decoder->tables->features[value][i]);
	}

	EACH_VECTOR(decoder, v) {
		bytes recent = lines->recent.v[v] = surprise_of(decoder, v);

		surprise->v[v] = blend(has_channel(heads, v, subset, channel), mean(surprise->v[v], recent),
				       surprise->v[v]);
		EACH_HALF(half) {
			words step = heads->step[channel].v[v][half], folded = answer_of(decoder, v, half);
			words prediction = predict(lines, v, half, channel, part, is_green, weights);

			if (part == BCPACK_RANGE) {
				AT(range, channel) = unfold_near(prediction + (step >> 1), step, folded);
				continue;
			}

			words low = unfold_near(prediction - halve_signed(AT(range, channel)), step, folded) &
				    scale_mask;
			words high = (low + AT(range, channel)) & scale_mask;

			AT(low[subset], channel) = low;
			AT(high[subset], channel) = high;
			AT(range, channel) = high - low;
			AT(centre, channel) = low + halve_signed(high - low) + (step >> 1);
		}
	}
}

static void read_parities(struct decoder *decoder, unsigned subset)
{
	static const uint8_t parities[16] = {0, 0, 0, 0, 0, 1, 0, 1, 0, 3, 0, 3, 0, 1, 2, 3};
	const struct pass_lookups *lookups = decoder->lookups;
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	bool is_order = decoder->pass->mode_count == 1, is_colour = decoder->pass->channels > 1;

	EACH_VECTOR(decoder, v) {
		bytes family = is_order ? heads->parity_context.v[v]
					: look_up(lookups->parity_family, 16, heads->mode.v[v]);
		words extent[2];

		EACH_HALF(half) {
			extent[half] = magnitude(AT(range, 0));
			if (is_colour)
				extent[half] = wide_most(extent[half], wide_most(magnitude(AT(range, 1)),
										 magnitude(AT(range, 2))));
		}
		decoder->context.v[v] =
			times_4(family) + least(in_green_steps(heads, v, extent[0], extent[1]), all(3));
		decoder->asked.v[v] =
			has_subset(heads, v, subset) &
			mask_of(greater(look_up(lookups->parity, 16, heads->mode.v[v]), all(0)));
	}
	read_symbols(decoder, BCPACK_TABLE_PARITY, BCPACK_BOOK_4);

	EACH_VECTOR(decoder, v) {
		bytes parity = look_up(parities, 16,
				       times_4(look_up(lookups->parity, 16, heads->mode.v[v])) +
					       decoder->answer[0].v[v]);

		lines->parity[subset].v[v] = parity;
		if (is_order)
			decoder->summaries.parity.v[v] =
				blend(heads->has_fields.v[v], parity, decoder->summaries.parity.v[v]);
	}
}

/* The middle of what each green endpoint stands for, and from the first subset the extents. */
static void measure_subset(struct decoder *decoder, unsigned subset, unsigned channels)
{
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	bool may_have_bits = decoder->pass->type == BCPACK_PASS_BC7, any_dual = heads->any_dual;

	EACH_VECTOR(decoder, v) {
		bytes has_bits = mask_of(greater(look_up(decoder->lookups->parity, 16, heads->mode.v[v]),
						 all(DSTOR_BC_PARITY_ORDER)));
		words extents[2][2] = {0};

		EACH_HALF(half) {
			words half_step = heads->step[DSTOR_BC_GREEN].v[v][half] >> 1, low = half_step,
			      high = half_step;

			if (may_have_bits) {
				words parity = widen(lines->parity[subset].v[v], half);
				words base = half_step - (half_step >> 1 & widen_mask(has_bits, half));

				low = base + (parity & 1) * half_step;
				high = base + (parity >> 1) * half_step;
			}
			AT(green_low, subset) = AT(low[subset], DSTOR_BC_GREEN) + low;
			AT(green_high, subset) = AT(high[subset], DSTOR_BC_GREEN) + high;

			for (unsigned channel = 0; !subset && channel < channels; channel++) {
				words extent = magnitude(AT(range, channel) + high - low) >> 7;

				if (channel == DSTOR_BC_ALPHA)
					extent &= widen_mask(has_channel(heads, v, 0, channel), half);
				if (any_dual) {
					words in_set_1 = widen_mask(heads->in_set_1[channel].v[v], half);

					extents[1][half] = wide_most(extents[1][half], extent & in_set_1);
					extent &= ~in_set_1;
				}
				extents[0][half] = wide_most(extents[0][half], extent);
			}
		}
		if (!subset) {
			lines->extent[0].v[v] = narrow(extents[0]);
			lines->extent[1].v[v] = narrow(extents[1]);
		}
	}
}

static void summarise_subset(struct decoder *decoder, unsigned subset)
{
	struct summaries *summaries = &decoder->summaries;
	const struct heads *heads = &decoder->heads;
	struct lines *lines = &decoder->lines;
	bool is_last = subset + 1 == heads->most_subsets;

	for (unsigned channel = 0; channel < decoder->pass->channels; channel++) {
		EACH_VECTOR(decoder, v) {
			bytes is_present = has_subset(heads, v, subset);

			EACH_HALF(half) {
				words centre = AT(centre, channel), range = AT(range, channel);
				words *summary_centre = &summaries->centre[channel].v[v][half];
				words *summary_range = &summaries->range[channel].v[v][half];

				if (channel == DSTOR_BC_ALPHA) {
					words has_alpha =
						widen_mask(has_channel(heads, v, subset, channel), half);

					centre = wide_blend(has_alpha, centre, wide_all(BCPACK_OPAQUE));
					range &= has_alpha;
				}
				if (!is_last) {
					AT(reference_centre, channel) =
						wide_mean(AT(reference_centre, channel), centre);
					AT(reference_range, channel) =
						signed_mean(AT(reference_range, channel), range);
				}
				if (subset) {
					centre = wide_mean(*summary_centre, centre);
					range = signed_mean(*summary_range, range);
				}
				*summary_centre =
					wide_blend(widen_mask(is_present, half), centre, *summary_centre);
				*summary_range =
					wide_blend(widen_mask(is_present, half), range, *summary_range);
			}
		}
	}
}

#undef AT

static bool any_has_alpha(const struct decoder *decoder, unsigned subset)
{
	bytes found = {0};

	EACH_VECTOR(decoder, v)
		found |= has_channel(&decoder->heads, v, subset, DSTOR_BC_ALPHA);
	return any(found);
}

static void read_lines(struct decoder *decoder)
{
	for (unsigned subset = 0; subset < decoder->heads.most_subsets; subset++) {
		unsigned channels = decoder->pass->channels;

		if (channels > DSTOR_BC_ALPHA && !any_has_alpha(decoder, subset))
			channels = DSTOR_BC_ALPHA;
		read_green_range(decoder, subset);
		read_part(decoder, subset, DSTOR_BC_GREEN, BCPACK_CENTRE, true);
		for (unsigned channel = 1; channel < channels; channel++) {
			read_part(decoder, subset, channel, BCPACK_RANGE, false);
			read_part(decoder, subset, channel, BCPACK_CENTRE, false);
		}
		if (decoder->pass->modes[0].parity)
			read_parities(decoder, subset);
		measure_subset(decoder, subset, channels);
		summarise_subset(decoder, subset);
	}
}

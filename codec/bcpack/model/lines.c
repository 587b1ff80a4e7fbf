/* The endpoints of each subset: for each channel their distance, and then the low one, by way of their
 * centre. */
#include "codec/bcpack/model/parts.h"

#include <stdlib.h>
#include <string.h>

/* One lane's progress through a subset. */
struct progress {
	struct bcpack_point reference[DSTOR_BC_CHANNELS]; /* what it should resemble */
	struct bcpack_point found[DSTOR_BC_CHANNELS];
	int range;	       /* of the channel at hand */
	uint8_t green, recent; /* the surprises of green's range and of the last value */
};

/* One of a block's endpoint values. */
struct value {
	unsigned subset, channel;
	enum bcpack_part part;
	unsigned scale_bits;
};

static int edge_mean(const uint16_t *edge)
{
	return mean(mean(edge[0], edge[1]), mean(edge[2], edge[3]));
}

static struct bcpack_point mean_point(struct bcpack_point a, struct bcpack_point b)
{
	return (struct bcpack_point){mean(a.centre, b.centre), mean(a.reach, b.reach)};
}

static bool has_channel(const struct bcpack_lane *lane, unsigned subset, unsigned channel)
{
	return lane->has_fields && subset < lane->form.mode->subsets && lane->form.bits[channel];
}

static bool is_green_range(struct value value)
{
	return value.part == BCPACK_RANGE && value.channel == DSTOR_BC_GREEN;
}

/* Gives the base of a prediction, to which the weighted @features are added. They start as zeros. */
static int gather_features(const struct progress *progress, const struct bcpack_lane *lane,
			   struct value value, int *features)
{
	const struct bcpack_point *found = progress->found, *reference = progress->reference;
	unsigned channel = value.channel, last = channel - 1;

	if (value.part == BCPACK_RANGE) {
		features[0] = found[0].reach;
		features[1] = reference[0].reach;
		features[2] = reference[channel].reach;
		features[3] = wrap(found[last].reach - reference[last].reach, value.scale_bits);
		return 0;
	}
	if (channel == DSTOR_BC_GREEN) {
		int left = edge_mean(lane->left->right), up = edge_mean(lane->up->bottom);

		features[0] = wrap(left - up, value.scale_bits);
		features[1] = wrap(reference[0].centre - mean(left, up), value.scale_bits);
		features[2] = found[0].reach;
		features[3] = reference[0].reach;
		return mean(left, up);
	}
	features[0] = wrap(found[0].centre - reference[0].centre, value.scale_bits);
	features[1] = wrap(found[last].centre - reference[last].centre, value.scale_bits);
	return reference[channel].centre;
}

static int predict(struct bcpack_wave *wave, const struct progress *progress, const struct bcpack_lane *lane,
		   struct value value, int truth)
{
	unsigned number = bcpack_value(value.subset, value.channel, value.part);
	unsigned shift = bcpack_weight_bits(value.part);
	int features[BCPACK_FEATURES] = {0}, total = 1 << shift >> 1;
	int base = gather_features(progress, lane, value, features);

	if (wave->coder->observe)
		wave->coder->observe(wave, BCPACK_TABLE_ENDPOINTS + number, features,
				     value.part == BCPACK_RANGE ? truth
								: wrap(truth - base, value.scale_bits));
	for (unsigned i = 0; i < BCPACK_FEATURES; i++)
		total += features[i] * wave->weights->features[number][i];
	return base + (total >> shift);
}

/* How surprising this value was in the neighbours, or in the subset before. */
static int usual_surprise(const struct bcpack_lane *lane, struct value value)
{
	if (value.subset)
		return lane->summary->surprise[value.channel][value.part];
	return mean(lane->left->surprise[value.channel][value.part],
		    lane->up->surprise[value.channel][value.part]);
}

static uint8_t choose_context(const struct bcpack_wave *wave, const struct progress *progress,
			      const struct bcpack_lane *lane, struct value value)
{
	int expected = usual_surprise(lane, value);

	if (!is_green_range(value))
		expected = mean(expected, mean(progress->recent, progress->green));
	if (wave->pass->mode_count > 1)
		return (uint8_t)(4 * lane->form.mode->family + dstor_bcpack_coarse_surprises[expected / 16]);
	return (uint8_t)(expected / 16);
}

static void take_surprise(struct progress *progress, struct bcpack_lane *lane, struct value value,
			  unsigned bucket)
{
	progress->recent = dstor_bcpack_surprises[bucket];
	if (is_green_range(value))
		progress->green = progress->recent;
	lane->summary->surprise[value.channel][value.part] =
		is_green_range(value) ? progress->recent
				      : (uint8_t)mean(usual_surprise(lane, value), progress->recent);
}

static void take_range(struct progress *progress, struct value value, int range)
{
	struct bcpack_point *found = progress->found;

	/* Of the numbers with this remainder, the one nearest to half of green's range is halved. */
	progress->range = range & ((1 << value.scale_bits) - 1);
	found[value.channel].reach =
		is_green_range(value) ? progress->range / 2
				      : mean(wrap(range - found[0].reach, value.scale_bits), found[0].reach);
}

static void take_low(struct progress *progress, struct bcpack_lane *lane, struct value value, int low)
{
	struct bcpack_line *line = &lane->block->lines[value.subset];
	struct bcpack_point *found = &progress->found[value.channel],
			    *summary = &lane->summary->points[value.channel];
	int mask = (1 << value.scale_bits) - 1,
	    step = 1 << (value.scale_bits - lane->form.bits[value.channel]);

	line->low[value.channel] = (uint16_t)(low & mask);
	line->high[value.channel] = (uint16_t)((low + progress->range) & mask);
	found->centre = (low + found->reach + step / 2) & mask;
	*summary = value.subset ? mean_point(*summary, *found) : *found;
}

/* Codes a multiple of the channel's step near a prediction: a range, or a low endpoint. */
static void code_value(struct bcpack_wave *wave, struct progress *progress, struct value value)
{
	struct bcpack_question questions[BCPACK_LANES] = {0};
	int nearest[BCPACK_LANES] = {0}, strides[BCPACK_LANES] = {0};
	uint8_t bits[BCPACK_LANES] = {0}, buckets[BCPACK_LANES] = {0};
	unsigned channel = value.channel;

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		bits[i] = lane->form.bits[channel];
		if (!has_channel(lane, value.subset, channel))
			continue;

		const struct bcpack_line *line = &lane->block->lines[value.subset];
		int shift = (int)value.scale_bits - bits[i], step = 1 << shift, guess = 0;
		int truth = value.part == BCPACK_RANGE ? line->high[channel] - line->low[channel]
						       : line->low[channel];
		int offset = value.part == BCPACK_RANGE ? 0 : progress[i].found[channel].reach + step / 2;

		if (!is_green_range(value))
			guess = predict(wave, &progress[i], lane, value, truth + offset) - offset + step / 2;

		/* The first value after the nearest is the second nearest. */
		nearest[i] = guess & -step;
		strides[i] = guess & step / 2 ? -step : step;

		int steps = (strides[i] < 0 ? nearest[i] - truth : truth - nearest[i]) >> shift;

		questions[i] = (struct bcpack_question){true, choose_context(wave, &progress[i], lane, value),
							(uint16_t)(is_green_range(value)
									   ? steps & ((1 << bits[i]) - 1)
									   : fold(steps, bits[i]))};
	}
	dstor_bcpack_code_values(wave,
				 BCPACK_TABLE_ENDPOINTS + bcpack_value(value.subset, channel, value.part),
				 questions, bits, buckets);

	FOR_EACH_LANE(wave, i) {
		if (!questions[i].asked)
			continue;

		int steps = is_green_range(value) ? questions[i].answer : unfold(questions[i].answer);

		take_surprise(&progress[i], &wave->lanes[i], value, buckets[i]);
		if (value.part == BCPACK_RANGE)
			take_range(&progress[i], value, nearest[i] + strides[i] * steps);
		else
			take_low(&progress[i], &wave->lanes[i], value, nearest[i] + strides[i] * steps);
	}
}

static void code_parities(struct bcpack_wave *wave, unsigned subset)
{
	struct bcpack_question questions[BCPACK_LANES] = {0};

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		const struct bcpack_line *line = &lane->block->lines[subset];
		const struct dstor_bc_mode *mode = lane->form.mode;
		int family = mode->parity == DSTOR_BC_PARITY_ORDER ? lane->left->parity + lane->up->parity
								   : mode->parity_family;
		int extent = 0;

		for (unsigned channel = 0; channel < DSTOR_BC_ALPHA; channel++)
			extent = larger(extent, abs(line->high[channel] - line->low[channel]));
		questions[i] = (struct bcpack_question){
			has_channel(lane, subset, DSTOR_BC_GREEN) && mode->parity,
			(uint8_t)(4 * family + wave->pass->parity_grades[smaller(extent, 15)]), line->parity};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_PARITY, questions);

	FOR_EACH_LANE(wave, i) {
		struct bcpack_lane *lane = &wave->lanes[i];
		uint8_t parity = dstor_bcpack_parities[lane->form.mode->parity][questions[i].answer];

		lane->block->lines[subset].parity = parity;
		if (lane->has_fields && lane->form.mode->parity == DSTOR_BC_PARITY_ORDER)
			lane->summary->parity = parity;
	}
}

void dstor_bcpack_code_lines(struct bcpack_wave *wave)
{
	struct progress progress[BCPACK_LANES] = {0};
	unsigned subsets = 0, scale_bits = wave->pass->scale_bits;

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		for (unsigned channel = 0; channel < wave->pass->channels; channel++)
			progress[i].reference[channel] =
				mean_point(lane->left->points[channel], lane->up->points[channel]);
		if (has_channel(lane, 0, DSTOR_BC_GREEN))
			subsets = larger((int)subsets, lane->form.mode->subsets);
	}

	for (unsigned subset = 0; subset < subsets; subset++) {
		for (unsigned channel = 0; channel < wave->pass->channels; channel++) {
			code_value(wave, progress, (struct value){subset, channel, BCPACK_RANGE, scale_bits});
			code_value(wave, progress,
				   (struct value){subset, channel, BCPACK_CENTRE, scale_bits});
		}
		if (wave->pass->modes[0].parity)
			code_parities(wave, subset);
		FOR_EACH_LANE(wave, i)
			memcpy(progress[i].reference, progress[i].found, sizeof(progress[i].found));
	}
}

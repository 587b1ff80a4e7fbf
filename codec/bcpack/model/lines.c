/* The endpoints of each subset: for each channel their distance, and then the point midway between them. */
#include "codec/bcpack/model/parts.h"

#include <stdlib.h>

struct point {
	uint16_t centre;
	int16_t range;
};

/* One lane's progress through its endpoints. */
struct progress {
	struct point reference[DSTOR_BC_CHANNELS]; /* what the subset should resemble */
	struct point found[DSTOR_BC_CHANNELS];
	uint16_t left_edge, up_edge;
	uint8_t surprise[DSTOR_BC_CHANNELS][2];
	uint8_t green_range; /* in steps */
	uint8_t recent;	     /* the last surprise */
};

static uint16_t edge_mean(const uint16_t *edge)
{
	return (uint16_t)mean(mean(edge[0], edge[1]), mean(edge[2], edge[3]));
}

static void start(struct progress *progress, const struct bcpack_lane *lane)
{
	const struct bcpack_summary *left =
		lane->block->kind == BCPACK_KIND_UP_ENDPOINTS ? lane->up : lane->left;
	const struct bcpack_summary *up =
		lane->block->kind == BCPACK_KIND_LEFT_ENDPOINTS ? lane->left : lane->up;

	*progress = (struct progress){.left_edge = edge_mean(lane->left->right),
				      .up_edge = edge_mean(lane->up->bottom)};
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
		progress->reference[channel].centre =
			(uint16_t)mean(left->centre[channel], up->centre[channel]);
		progress->reference[channel].range = (int16_t)mean(left->range[channel], up->range[channel]);
		for (unsigned part = 0; part < 2; part++)
			progress->surprise[channel][part] = (uint8_t)mean(lane->left->surprise[channel][part],
									  lane->up->surprise[channel][part]);
	}
}

static bool has_channel(const struct bcpack_lane *lane, unsigned subset, unsigned channel)
{
	return lane->has_fields && subset < lane->form.mode->subsets && lane->form.bits[channel];
}

/* Roughly @magnitude / @step, as a byte. */
static int in_steps(int magnitude, int step)
{
	return smaller(magnitude / larger(step, 2), 255);
}

/* Gives the base of a prediction, to which the weighted @features are added. */
static int gather_features(const struct progress *progress, const struct bcpack_lane *lane, unsigned channel,
			   enum bcpack_part part, int *features)
{
	const struct point *found = progress->found, *reference = progress->reference;
	unsigned last = channel - 1;

	if (part == BCPACK_RANGE) {
		features[0] = found[0].range;
		features[1] = reference[0].range;
		features[2] = reference[channel].range;
		features[3] = last ? (int16_t)(found[last].range - reference[last].range) : 0;
		return 0;
	}
	if (channel == DSTOR_BC_GREEN) {
		int edges = mean(progress->left_edge, progress->up_edge);

		features[0] = (int16_t)(progress->left_edge - progress->up_edge);
		features[1] = (int16_t)(reference[0].centre - edges);
		features[2] = found[0].range;
		features[3] = reference[0].range;
		return edges;
	}
	features[0] = (int16_t)(found[0].centre - reference[0].centre);
	features[1] = last ? (int16_t)(found[last].centre - reference[last].centre) : 0;
	features[2] = (int16_t)(lane->left->centre[channel] - lane->up->centre[channel]);
	features[3] = (int16_t)(lane->left->centre[0] - lane->up->centre[0]);
	return reference[channel].centre;
}

static int predict(struct bcpack_wave *wave, const struct progress *progress, const struct bcpack_lane *lane,
		   unsigned subset, unsigned channel, enum bcpack_part part, int truth)
{
	unsigned value = bcpack_value(subset, channel, part);
	int features[BCPACK_FEATURES];

	if (lane->block->kind != BCPACK_KIND_NEW)
		return part == BCPACK_RANGE ? progress->reference[channel].range
					    : progress->reference[channel].centre;
	if (part == BCPACK_RANGE && channel == DSTOR_BC_GREEN)
		return 0;

	int prediction = gather_features(progress, lane, channel, part, features);

	if (wave->coder->observe)
		wave->coder->observe(wave, BCPACK_TABLE_ENDPOINTS + value, features,
				     (int16_t)(truth - prediction));
	for (unsigned i = 0; i < BCPACK_FEATURES; i++)
		prediction += 2 * ((features[i] * wave->weights->features[value][i] + 64) >> 7);
	return prediction;
}

static uint8_t choose_context(const struct bcpack_wave *wave, const struct progress *progress,
			      const struct bcpack_lane *lane, unsigned channel, enum bcpack_part part,
			      int step)
{
	int expected =
		channel == DSTOR_BC_GREEN && part == BCPACK_RANGE
			? in_steps(abs(progress->reference[0].range), step)
			: progress->surprise[channel][part] + mean(progress->recent, progress->green_range);
	int context = grade(dstor_bcpack_grades, expected);

	if (wave->pass->mode_count > 1)
		context = 4 * lane->form.mode->family + smaller((context + 1) / 3, 3);
	return (uint8_t)context;
}

/*
 * Codes a multiple of the channel's step near each lane's @targets, which also receive the result: a range,
 * or a low endpoint.
 */
static void code_part(struct bcpack_wave *wave, struct progress *progress, unsigned subset, unsigned channel,
		      enum bcpack_part part)
{
	struct bcpack_question questions[BCPACK_LANES];
	int nearest[BCPACK_LANES], strides[BCPACK_LANES];
	uint8_t bits[BCPACK_LANES];
	bool is_magnitude = part == BCPACK_RANGE && channel == DSTOR_BC_GREEN;

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		questions[i] = (struct bcpack_question){0};
		bits[i] = lane->form.bits[channel];
		if (!has_channel(lane, subset, channel))
			continue;

		const struct bcpack_line *line = &lane->block->lines[subset];
		int step = channel_step(wave, lane, channel);
		int truth =
			part == BCPACK_RANGE ? line->high[channel] - line->low[channel] : line->low[channel];
		int offset = part == BCPACK_RANGE ? 0 : (progress[i].found[channel].range >> 1) + step / 2;
		int guess = predict(wave, &progress[i], lane, subset, channel, part, truth + offset) -
			    offset + step / 2;

		/* The first value after the nearest is the second nearest. */
		nearest[i] = guess & -step;
		strides[i] = is_magnitude || !(guess & step / 2) ? step : -step;

		int difference = (truth - nearest[i]) / strides[i];

		questions[i] = (struct bcpack_question){
			lane->block->kind == BCPACK_KIND_NEW,
			choose_context(wave, &progress[i], lane, channel, part, step),
			(uint16_t)(is_magnitude ? difference & ((1 << bits[i]) - 1)
						: fold(difference, bits[i]))};
	}
	dstor_bcpack_code_values(wave, BCPACK_TABLE_ENDPOINTS + bcpack_value(subset, channel, part),
				 questions, bits);

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		if (!has_channel(lane, subset, channel))
			continue;

		struct bcpack_line *line = &lane->block->lines[subset];
		struct point *found = &progress[i].found[channel];
		unsigned answer = questions[i].answer;
		int value = nearest[i] + strides[i] * (is_magnitude ? (int)answer : unfold(answer));
		int mask = (1 << wave->pass->scale_bits) - 1;

		progress[i].recent = (uint8_t)smaller((int)answer, 255);
		if (is_magnitude)
			progress[i].green_range = progress[i].recent;
		else
			progress[i].surprise[channel][part] =
				(uint8_t)mean(progress[i].surprise[channel][part], progress[i].recent);
		if (part == BCPACK_RANGE) {
			found->range = (int16_t)value;
			continue;
		}
		line->low[channel] = (uint16_t)(value & mask);
		line->high[channel] = (uint16_t)((value + found->range) & mask);
		found->range = (int16_t)(line->high[channel] - line->low[channel]);
		found->centre = (uint16_t)(line->low[channel] + (found->range >> 1) +
					   channel_step(wave, lane, channel) / 2);
	}
}

static void code_parities(struct bcpack_wave *wave, const struct progress *progress, unsigned subset)
{
	struct bcpack_question questions[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		const struct dstor_bc_mode *mode = lane->form.mode;
		int family = mode->parity == DSTOR_BC_PARITY_ORDER ? lane->left->parity + lane->up->parity
								   : mode->parity_family;
		int extent = 0;

		for (unsigned channel = 0; channel < 3; channel++)
			extent = larger(extent, abs(progress[i].found[channel].range));
		extent = smaller(in_steps(extent, channel_step(wave, lane, DSTOR_BC_GREEN)), 3);
		questions[i] = (struct bcpack_question){
			has_channel(lane, subset, DSTOR_BC_GREEN) && mode->parity,
			(uint8_t)(4 * family + extent), lane->block->lines[subset].parity};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_PARITY, questions);

	FOR_EACH_LANE(wave, i) {
		static const uint8_t parities[4][4] = {
			[DSTOR_BC_PARITY_ORDER] = {0, 1, 0, 1},
			[DSTOR_BC_PARITY_SHARED] = {0, 3, 0, 3},
			[DSTOR_BC_PARITY_EACH] = {0, 1, 2, 3},
		};
		struct bcpack_lane *lane = &wave->lanes[i];
		uint8_t parity = parities[lane->form.mode->parity][questions[i].answer];

		lane->block->lines[subset].parity = parity;
		if (lane->has_fields && lane->form.mode->parity == DSTOR_BC_PARITY_ORDER)
			lane->summary->parity = parity;
	}
}

/* A subset enters the summary, and the reference for the next one. */
static void finish_subset(struct progress *progress, struct bcpack_lane *lane, unsigned subset)
{
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
		struct point found = lane->form.bits[channel] ? progress->found[channel]
							      : (struct point){BCPACK_OPAQUE, 0};
		struct point *reference = &progress->reference[channel];
		struct bcpack_summary *summary = lane->summary;

		summary->centre[channel] =
			subset ? (uint16_t)mean(summary->centre[channel], found.centre) : found.centre;
		summary->range[channel] =
			subset ? (int16_t)mean(summary->range[channel], found.range) : found.range;
		summary->surprise[channel][0] = progress->surprise[channel][0];
		summary->surprise[channel][1] = progress->surprise[channel][1];
		reference->centre = (uint16_t)mean(reference->centre, found.centre);
		reference->range = (int16_t)mean(reference->range, found.range);
	}
}

void dstor_bcpack_code_lines(struct bcpack_wave *wave)
{
	struct progress progress[BCPACK_LANES];
	unsigned subsets = 0;

	FOR_EACH_LANE(wave, i) {
		start(&progress[i], &wave->lanes[i]);
		if (has_channel(&wave->lanes[i], 0, DSTOR_BC_GREEN))
			subsets = larger((int)subsets, wave->lanes[i].form.mode->subsets);
	}

	for (unsigned subset = 0; subset < subsets; subset++) {
		for (unsigned channel = 0; channel < wave->pass->channels; channel++) {
			code_part(wave, progress, subset, channel, BCPACK_RANGE);
			code_part(wave, progress, subset, channel, BCPACK_CENTRE);
		}
		if (wave->pass->modes[0].parity)
			code_parities(wave, progress, subset);
		FOR_EACH_LANE(wave, i)
			if (has_channel(&wave->lanes[i], subset, DSTOR_BC_GREEN))
				finish_subset(&progress[i], &wave->lanes[i], subset);
	}
}

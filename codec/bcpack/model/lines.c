/* Each subset's endpoints: for each channel their distance, and then the low one, by way of the centre. */
#include "codec/bcpack/model/lines.h"

#include <string.h>

static bool has_channel(const struct bcpack_lane *lane, unsigned subset, unsigned channel)
{
	return lane->has_fields && subset < lane->form.mode->subsets && lane->form.bits[channel];
}

/* Codes a multiple of the channel's step near a prediction: a range, or a low endpoint. */
static void code_value(struct bcpack_wave *wave, struct progress *progress, struct value value)
{
	struct bcpack_question questions[BCPACK_LANES] = {0};
	struct guess guesses[BCPACK_LANES] = {0};
	uint8_t bits[BCPACK_LANES] = {0}, buckets[BCPACK_LANES] = {0};
	unsigned channel = value.channel;

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		bits[i] = lane->form.bits[channel];
		if (!has_channel(lane, value.subset, channel))
			continue;

		const struct bcpack_line *line = &lane->block->lines[value.subset];
		int truth = value.part == BCPACK_RANGE ? line->high[channel] - line->low[channel]
						       : line->low[channel];

		guesses[i] = guess_value(wave, &progress[i], lane, value, truth);
		questions[i] = (struct bcpack_question){true, choose_context(wave, &progress[i], lane, value),
							number_of(guesses[i], value, truth)};
	}
	dstor_bcpack_code_values(wave,
				 BCPACK_TABLE_ENDPOINTS + bcpack_value(value.subset, channel, value.part),
				 questions, bits, buckets);

	FOR_EACH_LANE(wave, i) {
		if (!questions[i].asked)
			continue;

		int steps = is_green_range(value) ? questions[i].answer : unfold(questions[i].answer);
		int found = guesses[i].nearest + guesses[i].stride * steps;

		take_surprise(&progress[i], &wave->lanes[i], value, buckets[i]);
		if (value.part == BCPACK_RANGE)
			take_range(&progress[i], value, found);
		else
			take_low(&progress[i], &wave->lanes[i], value, found);
	}
}

static void code_parities(struct bcpack_wave *wave, unsigned subset)
{
	struct bcpack_question questions[BCPACK_LANES] = {0};

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		questions[i] = (struct bcpack_question){
			has_channel(lane, subset, DSTOR_BC_GREEN) && lane->form.mode->parity,
			parity_context(wave, lane, subset), lane->block->lines[subset].parity};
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

		start_progress(&progress[i], lane, wave->pass->channels);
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

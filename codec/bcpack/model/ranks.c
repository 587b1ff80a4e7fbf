/*
 * The rank of each pixel, given the pixels before it. These are compared by their position, from 0 to
 * BCPACK_TOP, between the least and the greatest green of the block's endpoints.
 */
#include "codec/bcpack/model/parts.h"

#include <stdlib.h>
#include <string.h>

/* Two columns left of the block, one right of it, and two rows above it. */
#define AT(canvas, x, y) (canvas)->positions[(y) + 2][(x) + 2]

struct canvas {
	bool asked;
	uint8_t class;
	const uint8_t *weights;
	int floor, span; /* of green */
	struct {
		int base, width; /* in positions */
		int gain;
	} subsets[DSTOR_BC_SUBSETS_MAX];
	uint8_t positions[6][7];
};

/* The middle of the values that an endpoint's channel stands for. */
static int endpoint_value(const struct bcpack_wave *wave, const struct bcpack_lane *lane, unsigned subset,
			  unsigned channel, bool is_high)
{
	const struct bcpack_line *line = &lane->block->lines[subset];
	int value = (is_high ? line->high : line->low)[channel];
	int step = channel_step(wave, lane, channel);

	if (lane->form.mode->parity < DSTOR_BC_PARITY_SHARED)
		return value + step / 2;
	return value + (line->parity >> is_high & 1) * step / 2 + step / 4;
}

static uint8_t position_of(const struct canvas *canvas, int green, int gain)
{
	return (uint8_t)(clamp(green - canvas->floor, 0, canvas->span) * gain >> 16);
}

static uint16_t green_of(const struct canvas *canvas, unsigned position)
{
	return (uint16_t)smaller(canvas->floor + (int)(position * (65535 / BCPACK_TOP) * canvas->span >> 16),
				 65535);
}

static void fill_borders(struct canvas *canvas, const uint8_t *left, const uint8_t *up)
{
	for (int i = 0; i < 4; i++) {
		AT(canvas, -1, i) = AT(canvas, -2, i) = left[i];
		AT(canvas, i, -1) = AT(canvas, i, -2) = up[i];
	}
	AT(canvas, -1, -1) = (uint8_t)mean(left[0], up[0]);
}

static void frame_green(struct canvas *canvas, const struct bcpack_wave *wave, const struct bcpack_lane *lane)
{
	unsigned subsets = lane->form.mode->subsets;
	int low[DSTOR_BC_SUBSETS_MAX], high[DSTOR_BC_SUBSETS_MAX];
	int floor = 65535, ceiling = 0;

	for (unsigned subset = 0; subset < subsets; subset++) {
		low[subset] =
			wave->pass->channels ? endpoint_value(wave, lane, subset, DSTOR_BC_GREEN, false) : 0;
		high[subset] = wave->pass->channels ? endpoint_value(wave, lane, subset, DSTOR_BC_GREEN, true)
						    : 32767;
		floor = smaller(floor, low[subset]);
		ceiling = larger(ceiling, high[subset]);
	}
	canvas->floor = floor;
	canvas->span = larger(ceiling - floor, BCPACK_SPAN_MIN);

	int gain = (BCPACK_TOP * 65536 + 32768) / canvas->span;
	uint8_t left[4], up[4];

	for (unsigned subset = 0; subsets > 1 && subset < subsets; subset++) {
		int base = smaller(position_of(canvas, low[subset], gain), BCPACK_TOP - BCPACK_WIDTH_MIN);
		int width = larger(position_of(canvas, high[subset], gain) - base, BCPACK_WIDTH_MIN);

		canvas->subsets[subset].base = base;
		canvas->subsets[subset].width = width;
		canvas->subsets[subset].gain = BCPACK_TOP * 2048 / width;
	}
	for (int i = 0; i < 4; i++) {
		left[i] = position_of(canvas, lane->left->right[i], gain);
		up[i] = position_of(canvas, lane->up->bottom[i], gain);
	}
	fill_borders(canvas, left, up);
}

/* How far apart the first subset's endpoints are, in 256ths, in the channels that follow @set. */
static int extent_of(const struct bcpack_wave *wave, const struct bcpack_lane *lane, unsigned set)
{
	int extent = 0;

	for (unsigned channel = 0; channel < wave->pass->channels; channel++)
		if (lane->form.bits[channel] && lane->form.set_of_channel[channel] == set)
			extent =
				larger(extent, abs((int16_t)(endpoint_value(wave, lane, 0, channel, true) -
							     endpoint_value(wave, lane, 0, channel, false))));
	return extent >> 7;
}

static void prepare(struct canvas *canvas, const struct bcpack_wave *wave, const struct bcpack_lane *lane,
		    unsigned set)
{
	static const uint8_t middle[4] = {BCPACK_TOP / 2, BCPACK_TOP / 2, BCPACK_TOP / 2, BCPACK_TOP / 2};
	const struct bcpack_pass *pass = wave->pass;
	unsigned ramp =
		pass->mode_count > 1 ? bcpack_rank_bits(&lane->form, set) - 2 : lane->block->lines[0].parity;

	canvas->weights = pass->weights[ramp];
	canvas->class = pass->classes[ramp][grade(dstor_bcpack_extent_grades, extent_of(wave, lane, set))];
	for (unsigned subset = 0; subset < DSTOR_BC_SUBSETS_MAX; subset++) {
		canvas->subsets[subset].base = 0;
		canvas->subsets[subset].width = BCPACK_TOP;
		canvas->subsets[subset].gain = 2048;
	}
	if (set == 0)
		frame_green(canvas, wave, lane);
	else
		fill_borders(canvas, middle, middle);
}

static int predict_level(struct bcpack_wave *wave, const struct canvas *canvas,
			 const struct bcpack_lane *lane, unsigned set, unsigned pixel)
{
	int x = (int)pixel % 4, y = (int)pixel / 4;
	int taps[BCPACK_TAPS + 1] = {
		AT(canvas, x - 1, y),	  AT(canvas, x, y - 1),
		AT(canvas, x - 1, y - 1), AT(canvas, smaller(x + 1, 3), y - 1),
		AT(canvas, x - 2, y),	  AT(canvas, x, y - 2),
	};
	const int8_t *weights = wave->weights->taps[set];
	unsigned subset = bcpack_subset(&lane->form, pixel);
	int base = canvas->subsets[subset].base, width = canvas->subsets[subset].width;
	int sum = 0;

	for (unsigned i = 0; i < BCPACK_TAPS; i++) {
		taps[i] = clamp(taps[i] - base, 0, width);
		sum += taps[i] * weights[i];
	}

	/* Nearly flat blocks follow their encoder's rounding more than their neighbours. */
	if (wave->coder->observe && (set || canvas->span > 4 * BCPACK_SPAN_MIN)) {
		for (unsigned i = 0; i < BCPACK_TAPS; i++)
			taps[i] = taps[i] * canvas->subsets[subset].gain >> 11;
		taps[BCPACK_TAPS] = 32;
		wave->coder->observe(wave, BCPACK_TABLE_INDICES + set, taps,
				     canvas->weights[lane->block->ranks[set][pixel]] * BCPACK_TOP / 255 + 4);
	}
	return clamp((((int16_t)sum * canvas->subsets[subset].gain >> 16) + weights[BCPACK_TAPS]) >> 4, 0,
		     BCPACK_LEVELS - 1);
}

static void code_pixel(struct bcpack_wave *wave, struct canvas *canvases, unsigned set, unsigned pixel)
{
	struct bcpack_question questions[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];

		questions[i] = (struct bcpack_question){canvases[i].asked, 0, lane->block->ranks[set][pixel]};
		if (canvases[i].asked)
			questions[i].context = bcpack_index_context(
				canvases[i].class, predict_level(wave, &canvases[i], lane, set, pixel));
	}
	wave->coder->symbols(wave, BCPACK_TABLE_INDICES + set, questions);

	FOR_EACH_LANE(wave, i) {
		struct canvas *canvas = &canvases[i];
		unsigned subset = bcpack_subset(&wave->lanes[i].form, pixel);

		if (!canvas->asked)
			continue;
		wave->lanes[i].block->ranks[set][pixel] = (uint8_t)questions[i].answer;
		AT(canvas, pixel % 4, pixel / 4) =
			(uint8_t)(canvas->subsets[subset].base +
				  ((canvas->weights[questions[i].answer] * canvas->subsets[subset].width +
				    128) >>
				   8));
	}
}

void dstor_bcpack_code_ranks(struct bcpack_wave *wave)
{
	struct canvas canvases[BCPACK_LANES];

	for (unsigned set = 0; set < wave->pass->index_sets; set++) {
		bool any = false;

		FOR_EACH_LANE(wave, i) {
			const struct bcpack_lane *lane = &wave->lanes[i];

			canvases[i].asked = lane->has_fields && bcpack_rank_bits(&lane->form, set);
			if (canvases[i].asked)
				prepare(&canvases[i], wave, lane, set);
			any |= canvases[i].asked;
		}
		for (unsigned pixel = 0; any && pixel < DSTOR_BC_PIXELS; pixel++)
			code_pixel(wave, canvases, set, pixel);

		FOR_EACH_LANE(wave, i) {
			for (int along = 0; set == 0 && canvases[i].asked && along < 4; along++) {
				wave->lanes[i].summary->right[along] =
					green_of(&canvases[i], AT(&canvases[i], 3, along));
				wave->lanes[i].summary->bottom[along] =
					green_of(&canvases[i], AT(&canvases[i], along, 3));
			}
		}
	}
}

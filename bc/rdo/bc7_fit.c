/*
 * Walks a block through the steps of bcpack's model, and decides each value as its turn comes: a channel's
 * range and low end, the p-bits, and then each rank. So every price is the one that the value will have.
 */
#include "bc/rdo/bc7_fit.h"

#include "codec/bcpack/model/lines.h"
#include "codec/bcpack/model/ranks.h"

#include <math.h>

/* Red and blue are predicted from green, so they follow its errors, which therefore count double. */
#define GREEN_LAMBDA 0.5F

/* Of the ranks of an alpha that has to stay. They are all 0, which the tables soon expect. */
#define IDLE_RANKS_BITS 0.3F

/* How much worse than the best a range may look and still be tried with its low ends. */
#define RANGE_MARGIN_BITS 3

/* A block on its way through the model. */
struct fit {
	const struct bc7_site *site;
	struct bcpack_lane lane;
	struct bcpack_summary summary;
	struct progress progress;
	float error, bits;
};

static void fit_init(struct fit *fit, const struct bc7_site *site, struct bcpack_block *block)
{
	const struct dstor_rdo_prices *prices = site->prices;

	fit->site = site;
	fit->lane = (struct bcpack_lane){block,
					 site->left,
					 site->up,
					 &fit->summary,
					 dstor_bcpack_form(site->wave->pass, block->mode, block->shape),
					 true};
	fit->summary = *site->up;
	fit->progress = (struct progress){0};
	start_progress(&fit->progress, &fit->lane, DSTOR_BC_CHANNELS);

	const struct dstor_bc_mode *mode = fit->lane.form.mode;
	unsigned high = block->shape >> 4;

	fit->error = 0;
	fit->bits = bc7_mode_bits(site, block->mode);
	if (mode->shape_bits > 4)
		fit->bits += dstor_rdo_symbol_bits(prices, BCPACK_TABLE_SHAPE_HIGH, block->mode)[high];
	if (mode->shape_bits)
		fit->bits += dstor_rdo_symbol_bits(prices, BCPACK_TABLE_SHAPE_LOW,
						   4 * mode->shape_family + high)[block->shape & 15];
}

/* An endpoint value that is about to be coded. */
struct offer {
	struct value value;
	struct guess guess;
	const float *symbol_bits;
	int cheapest;
};

INLINE struct offer make_offer(struct fit *fit, unsigned subset, unsigned channel, enum bcpack_part part)
{
	const struct bc7_site *site = fit->site;
	struct value value = {subset, channel, part, 8};
	struct guess guess = guess_value(site->wave, &fit->progress, &fit->lane, value, 0);
	unsigned context =
		bcpack_first_context(BCPACK_TABLE_ENDPOINTS + bcpack_value(subset, channel, part)) +
		choose_context(site->wave, &fit->progress, &fit->lane, value);
	int cheapest = is_green_range(value)
			       ? dstor_bcpack_buckets.base[site->prices->cheapest[context]] << guess.shift
			       : guess.nearest;

	return (struct offer){value, guess, site->prices->bits[context], cheapest};
}

INLINE float offer_bits(const struct fit *fit, const struct offer *offer, int truth)
{
	return dstor_rdo_value_bits(fit->site->prices, offer->symbol_bits,
				    number_of(offer->guess, offer->value, truth), 8 - offer->guess.shift);
}

INLINE void take_offer(struct fit *fit, const struct offer *offer, int truth)
{
	take_surprise(&fit->progress, &fit->lane, offer->value,
		      fit->site->prices->buckets[number_of(offer->guess, offer->value, truth)]);
	if (offer->value.part == BCPACK_RANGE)
		take_range(&fit->progress, offer->value, truth);
	else
		take_low(&fit->progress, &fit->lane, offer->value, truth);
}

INLINE void code_channel(struct fit *fit, unsigned subset, unsigned channel, int low, int high)
{
	struct offer range = make_offer(fit, subset, channel, BCPACK_RANGE);

	fit->bits += offer_bits(fit, &range, high - low);
	take_offer(fit, &range, high - low);

	struct offer centre = make_offer(fit, subset, channel, BCPACK_CENTRE);

	fit->bits += offer_bits(fit, &centre, low);
	take_offer(fit, &centre, low);
}

enum {
	OPTIONS = 4
};

/* Multiples of the step from @least to @most: on both sides of @ideal, and on the way to the cheapest. */
INLINE void list_options(const struct offer *offer, float ideal, int least, int most, int *options)
{
	int step = 1 << offer->guess.shift;
	int below = ((int)(ideal + 0x1p14F) - (1 << 14)) & -step;

	options[0] = clamp(below, least, most);
	options[1] = clamp(below + step, least, most);
	options[2] = clamp(offer->cheapest, least, most);
	options[3] = (options[0] + options[1] + 2 * options[2] + 2 * step) >> 2 & -step;
}

INLINE quad options_bits(const struct fit *fit, const struct offer *offer, const int *options)
{
	return (quad){offer_bits(fit, offer, options[0]), offer_bits(fit, offer, options[1]),
		      offer_bits(fit, offer, options[2]), offer_bits(fit, offer, options[3])};
}

/* The search for one channel of a line. */
struct channel_search {
	const struct bc7_moments *moments;
	struct offer range;
	float lambda;
	int top;	   /* the greatest end */
	float shrink;	   /* from what ends decode as to the ends */
	float floor, tilt; /* what the p-bits add to the low end and to the range */
};

struct ends {
	float cost, bits;
	int low, range;
	struct offer centre;
};

/* Takes @range, and gives the best low end with it. */
INLINE struct ends choose_low(struct fit *fit, const struct channel_search *search, int range)
{
	const struct bc7_moments *moments = search->moments;
	struct value value = search->range.value;
	unsigned parity = fit->lane.block->lines[value.subset].parity;
	float ideal = (moments->mean - search->floor - moments->position * search->tilt) * search->shrink -
		      moments->position * (float)range;
	quad bits, costs;
	int lows[OPTIONS];

	take_offer(fit, &search->range, range);

	struct offer centre = make_offer(fit, value.subset, value.channel, BCPACK_CENTRE);

	list_options(&centre, ideal, larger(-range, 0), search->top - larger(range, 0), lows);

	int_quad ends = {lows[0], lows[1], lows[2], lows[3]};
	quad low = bc7_expand_all(&fit->lane.form, value.channel, ends, parity & 1);
	quad high = bc7_expand_all(&fit->lane.form, value.channel, ends + range, parity >> 1);

	bits = offer_bits(fit, &search->range, range) + options_bits(fit, &centre, lows);
	costs = bc7_moments_errors(moments, low, high) + search->lambda * bits;

	unsigned best = rdo_cheapest(&costs, 1);

	return (struct ends){costs[best], bits[best], lows[best], range, centre};
}

INLINE void choose_channel(struct fit *fit, unsigned subset, unsigned channel,
			   const struct bc7_moments *moments)
{
	const struct bcpack_form *form = &fit->lane.form;
	unsigned parity = fit->lane.block->lines[subset].parity;
	struct channel_search search = {.moments = moments,
					.range = make_offer(fit, subset, channel, BCPACK_RANGE)};
	int floor = bc7_expand(form, channel, 0, parity & 1), ranges[OPTIONS];

	search.lambda = fit->site->lambda * (channel == DSTOR_BC_GREEN ? GREEN_LAMBDA : 1);
	search.top = 256 - (1 << search.range.guess.shift);
	search.shrink =
		(float)search.top / (float)(bc7_expand(form, channel, search.top, parity & 1) - floor);
	search.floor = (float)floor;
	search.tilt = (float)(bc7_expand(form, channel, 0, parity >> 1) - floor);

	float ideal = moments->spread > 0 ? (moments->slope - search.tilt) * search.shrink
					  : (float)search.range.cheapest;

	list_options(&search.range, ideal, channel == DSTOR_BC_GREEN ? 0 : -search.top, search.top, ranges);

	quad misses =
		__builtin_convertvector(((int_quad){ranges[0], ranges[1], ranges[2], ranges[3]}), quad) -
		ideal;
	quad costs =
		moments->spread * misses * misses + search.lambda * options_bits(fit, &search.range, ranges);
	unsigned first = rdo_cheapest(&costs, 1);
	uint8_t *surprise = &fit->summary.surprise[channel][BCPACK_RANGE], before = *surprise;
	struct ends best = choose_low(fit, &search, ranges[first]);

	/* Another range moves the mean by less than a step, which may suit it better. */
	float bar = costs[first] + RANGE_MARGIN_BITS * search.lambda +
		    (float)(1 << 2 * search.range.guess.shift) / 2;

	for (unsigned i = 0; i < OPTIONS; i++) {
		if (ranges[i] == ranges[first] || costs[i] > bar)
			continue;
		*surprise = before;

		struct ends other = choose_low(fit, &search, ranges[i]);

		best = other.cost < best.cost ? other : best;
	}
	*surprise = before;
	take_offer(fit, &search.range, best.range);
	take_offer(fit, &best.centre, best.low);
	fit->bits += best.bits;
}

/* Without @moments, the parity stays. */
static void code_parity(struct fit *fit, unsigned subset, const struct bc7_moments *moments)
{
	const struct bcpack_form *form = &fit->lane.form;
	struct bcpack_line *line = &fit->lane.block->lines[subset];
	const float *bits = dstor_rdo_symbol_bits(fit->site->prices, BCPACK_TABLE_PARITY,
						  parity_context(fit->site->wave, &fit->lane, subset));

	if (moments && !bc7_pins_alpha(&fit->site->target, &fit->lane.form)) {
		quad costs = fit->site->lambda * (quad){bits[0], bits[1], bits[2], bits[3]};

		line->parity = bc7_best_parity(form, line, moments, costs);
	}
	fit->bits += bits[line->parity];
}

__attribute__((flatten)) static void code_lines(struct fit *fit, enum bc7_search search)
{
	bool choose = search == BC7_CHOOSE_LINES;
	const struct bcpack_form *form = &fit->lane.form;
	const struct bc7_target *target = &fit->site->target;

	for (unsigned subset = 0; subset < form->mode->subsets; subset++) {
		struct bcpack_line *line = &fit->lane.block->lines[subset];
		struct bc7_moments moments[DSTOR_BC_CHANNELS];

		if (choose)
			dstor_bc7_moments(target, form, fit->lane.block, subset, moments);
		bc7_pin_alpha(target, form, line);
		FOR_UNROLLED(unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
			if (!form->bits[channel])
				continue;
			if (choose && !(channel == DSTOR_BC_ALPHA &&
					bc7_pins_alpha(&fit->site->target, &fit->lane.form)))
				choose_channel(fit, subset, channel, &moments[channel]);
			else
				code_channel(fit, subset, channel, line->low[channel], line->high[channel]);
		}
		if (form->mode->parity)
			code_parity(fit, subset, choose ? moments : NULL);
		memcpy(fit->progress.reference, fit->progress.found, sizeof(fit->progress.found));
	}
}

INLINE void choose_set(struct fit *fit, unsigned set, unsigned rank_bits)
{
	/* Each pixel follows all those that predict it, but seldom at once, so the CPU can overlap them. */
	static const uint8_t order[DSTOR_BC_PIXELS] = {0, 1, 2, 4, 3, 5, 6, 8, 7, 9, 10, 12, 11, 13, 14, 15};
	const struct bc7_site *site = fit->site;
	unsigned quads = 1U << rank_bits >> 2;
	quad errors[DSTOR_BC_PIXELS][RDO_QUADS_MAX];
	struct canvas canvas;
	float error = 0, total_bits = 0, lambda = site->lambda;

	bc7_measure_ranks(&site->target, &fit->lane.form, fit->lane.block->lines, set, rank_bits, errors);
	prepare(&canvas, site->wave, &fit->lane, set);

	const float *levels = dstor_rdo_symbol_bits(site->prices, BCPACK_TABLE_INDICES + set,
						    bcpack_index_context(canvas.class, 0));

	FOR_UNROLLED(unsigned n = 0; n < DSTOR_BC_PIXELS; n++) {
		unsigned pixel = order[n];
		const float *bits = levels + BCPACK_SYMBOLS_MAX * predict_level(site->wave, &canvas,
										&fit->lane, set, pixel);
		quad costs[RDO_QUADS_MAX];

		FOR_UNROLLED(unsigned i = 0; i < quads; i++) {
			memcpy(&costs[i], bits + 4 * i, sizeof(*costs));
			costs[i] = errors[pixel][i] + lambda * costs[i];
		}

		uint8_t rank = (uint8_t)rdo_cheapest(costs, quads);

		AT(&canvas, pixel % 4, pixel / 4) = canvas.ramp[rank];
		fit->lane.block->ranks[set][pixel] = rank;
		error += errors[pixel][rank / 4][rank % 4];
		total_bits += bits[rank];
	}
	fit->error += error;
	fit->bits += total_bits;
}

__attribute__((flatten)) static void choose_ranks(struct fit *fit, struct bc7_trial *trial)
{
	for (unsigned set = 0; set < 2; set++) {
		unsigned rank_bits = bcpack_rank_bits(&fit->lane.form, set);

		if (set && rank_bits && trial->block.shape % 4 == 0 &&
		    bc7_pins_alpha(&fit->site->target, &fit->lane.form)) {
			memset(trial->block.ranks[set], 0, DSTOR_BC_PIXELS);
			fit->bits += IDLE_RANKS_BITS;
		} else if (rank_bits == 2) {
			choose_set(fit, set, 2);
		} else if (rank_bits == 3) {
			choose_set(fit, set, 3);
		} else if (rank_bits == 4) {
			choose_set(fit, set, 4);
		}
	}
	trial->error = fit->error;
	trial->cost = fit->error + fit->site->lambda * fit->bits;
}

void dstor_bc7_fit(const struct bc7_site *site, enum bc7_search search, struct bc7_trial *trial)
{
	struct fit fit;

	fit_init(&fit, site, &trial->block);
	code_lines(&fit, search);
	choose_ranks(&fit, trial);
}

/*
 * Two steps take turns. For a line, each texel gets the rank whose error and bits cost least, given the ranks
 * before it. For those ranks, each channel gets the ends that cost least, given the channels before it. That
 * settles in a turn or two, so it starts from several lines, and again from lines near the best.
 */
#include "bc/rdo/fresh.h"

#include "base/util.h"
#include "codec/bcpack/model/lines.h"
#include "codec/bcpack/model/ranks.h"

#include <float.h>

enum {
	SCALE_BITS = 8,
	TRIED_MAX = 48,
	TURNS = 2,
	PATHS = 3,
	PATH_BITS_BEHIND = 3, /* a path that falls further behind is dropped */
};

/* Each of these ends a search that is unlikely to pay. */
#define SAVING_MAX 0.5F	     /* the share of the best line's bits that another may hope to save */
#define WORTH_FITTING 1.15F  /* times the best cost */
#define WORTH_EXPLORING 1.5F /* times the limit */

struct search {
	const struct rdo_part *part;
	const struct dstor_rdo_prices *prices;
	const struct rdo_goal *goal;
	struct bcpack_wave *wave;
	struct bcpack_lane lane;
	struct bcpack_block block;     /* the lane's, which holds the line on trial */
	struct bcpack_summary summary; /* the lane's, which nobody reads */
	struct progress start;
	struct rdo_choice best;
	unsigned tried_count;
	uint64_t tried[TRIED_MAX];
};

INLINE const float *value_prices(const struct search *search, struct value value, unsigned context)
{
	return dstor_rdo_symbol_bits(
		search->prices, BCPACK_TABLE_ENDPOINTS + bcpack_value(0, value.channel, value.part), context);
}

/* Prices a range or a low end, and takes the model past it. */
INLINE float take_value(struct search *search, struct progress *progress, struct value value,
			struct guess guess, int truth)
{
	unsigned context = choose_context(search->wave, progress, &search->lane, value);
	unsigned number = number_of(guess, value, truth);

	take_surprise(progress, &search->lane, value, search->prices->buckets[number]);
	if (value.part == BCPACK_RANGE)
		take_range(progress, value, truth);
	else
		take_low(progress, &search->lane, value, truth);
	return dstor_rdo_value_bits(search->prices, value_prices(search, value, context), number,
				    SCALE_BITS - guess.shift);
}

INLINE struct value value_of(unsigned channel, enum bcpack_part part)
{
	return (struct value){0, channel, part, SCALE_BITS};
}

INLINE float channel_bits(struct search *search, struct progress *progress, unsigned channel, int low,
			  int high)
{
	struct value range = value_of(channel, BCPACK_RANGE), centre = value_of(channel, BCPACK_CENTRE);
	float bits = take_value(search, progress, range,
				guess_value(search->wave, progress, &search->lane, range, 0), high - low);

	return bits + take_value(search, progress, centre,
				 guess_value(search->wave, progress, &search->lane, centre, 0), low);
}

/* Also makes it the lane's line. */
__attribute__((flatten)) static float line_bits(struct search *search, const struct bcpack_line *line)
{
	struct progress progress = search->start;
	float bits = 0;

	search->block.lines[0] = *line;
	if (!search->part->pass->channels)
		return 0;
#pragma GCC unroll 3
	for (unsigned channel = 0; channel < RDO_CHANNELS; channel++)
		if (channel < search->part->channels)
			bits += channel_bits(search, &progress, channel, line->low[channel],
					     line->high[channel]);
	return bits + dstor_rdo_symbol_bits(search->prices, BCPACK_TABLE_PARITY,
					    parity_context(search->wave, &search->lane, 0))[line->parity];
}

INLINE void price_ranks(struct search *search, const struct canvas *canvas, const struct rdo_errors *errors,
			unsigned pixel, unsigned quads, quad *costs)
{
	int level = predict_level(search->wave, canvas, &search->lane, 0, pixel);
	const float *bits = dstor_rdo_symbol_bits(search->prices, BCPACK_TABLE_INDICES,
						  bcpack_index_context(canvas->class, level));

	for (unsigned i = 0; i < quads; i++) {
		memcpy(&costs[i], &bits[4 * i], sizeof(costs[i]));
		costs[i] = errors->at[pixel][i] + costs[i] * search->goal->lambda;
	}
}

INLINE float choose_ranks_of(struct search *search, const struct rdo_errors *errors, unsigned quads,
			     uint8_t *out)
{
	uint8_t ranks[DSTOR_BC_PIXELS];
	struct canvas canvas;
	float cost = 0;

	prepare(&canvas, search->wave, &search->lane, 0);
#pragma GCC unroll 16
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		quad costs[RDO_QUADS_MAX];

		price_ranks(search, &canvas, errors, pixel, quads, costs);

		unsigned rank = rdo_cheapest(costs, quads);

		cost += rdo_of_rank(costs, rank);
		ranks[pixel] = (uint8_t)rank;
		AT(&canvas, pixel % 4, pixel / 4) = canvas.ramp[rank];
	}
	memcpy(out, ranks, sizeof(ranks));
	return cost;
}

/* Gives their cost, with the lane's line. */
__attribute__((flatten)) static float choose_ranks(struct search *search, const struct rdo_errors *errors,
						   uint8_t *ranks)
{
	unsigned quads = search->part->quads;

	return quads == 1 ? choose_ranks_of(search, errors, 1, ranks)
			  : choose_ranks_of(search, errors, quads, ranks);
}

struct path {
	struct canvas canvas;
	uint8_t ranks[DSTOR_BC_PIXELS];
	float cost;
};

/* A rank is also the context of later ones. So this follows the few cheapest paths, not only the first. */
__attribute__((flatten)) static float choose_ranks_with_care(struct search *search,
							     const struct rdo_errors *errors, uint8_t *ranks)
{
	struct path paths[2][PATHS] = {0};
	unsigned quads = search->part->quads, count = 1;

	prepare(&paths[0][0].canvas, search->wave, &search->lane, 0);
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		struct path *from = paths[pixel & 1], *to = paths[~pixel & 1];
		quad costs[PATHS][RDO_QUADS_MAX];
		unsigned next[PATHS], kept = 0;

		for (unsigned i = 0; i < count; i++) {
			price_ranks(search, &from[i].canvas, errors, pixel, quads, costs[i]);
			next[i] = rdo_cheapest(costs[i], quads);
		}
		for (; kept < PATHS; kept++) {
			unsigned best = 0;
			float least = FLT_MAX;

			for (unsigned i = 0; i < count; i++) {
				float cost = from[i].cost + rdo_of_rank(costs[i], next[i]);

				best = cost < least ? i : best;
				least = cost < least ? cost : least;
			}
			if (kept && least > to[0].cost + PATH_BITS_BEHIND * search->goal->lambda)
				break;
			to[kept] = from[best];
			to[kept].cost = least;
			to[kept].ranks[pixel] = (uint8_t)next[best];
			AT(&to[kept].canvas, pixel % 4, pixel / 4) = to[kept].canvas.ramp[next[best]];
			costs[best][next[best] / 4][next[best] % 4] = FLT_MAX;
			next[best] = rdo_cheapest(costs[best], quads);
		}
		count = kept;
	}
	memcpy(ranks, paths[0][0].ranks, DSTOR_BC_PIXELS);
	return paths[0][0].cost;
}

static uint32_t key_of(const uint16_t *end)
{
	return (uint32_t)end[DSTOR_BC_RED] << 16 | (uint32_t)end[DSTOR_BC_GREEN] << 8 | end[DSTOR_BC_BLUE];
}

/* Gives a line the form that the encoder will find in its block. False if it has none. */
static bool make_canonical(const struct rdo_part *part, struct bcpack_line *line)
{
	int green = line->high[0] - line->low[0], sum = 0;
	bool is_point = key_of(line->low) == key_of(line->high);

	for (unsigned channel = 0; channel < RDO_CHANNELS; channel++) {
		if ((line->low[channel] | line->high[channel]) > 255)
			return false;
		sum += line->high[channel] - line->low[channel];
	}

	/* Some old GPUs would read BC2 and BC3 with three colours, as in BC1. */
	if (part->pass->channels && (is_point || part->pass->type == BCPACK_PASS_COLOUR))
		line->parity = is_point;
	if (green ? green < 0 : sum ? sum < 0 : dstor_bcpack_high_is_first(line) && !is_point) {
		struct bcpack_line before = *line;

		memcpy(line->low, before.high, sizeof(line->low));
		memcpy(line->high, before.low, sizeof(line->high));
	}
	return line->low[0] >= part->is_signed;
}

static bool is_untried(struct search *search, const struct bcpack_line *line)
{
	uint64_t key = (uint64_t)key_of(line->low) << 32 | key_of(line->high) << 1 | line->parity;

	for (unsigned i = 0; i < search->tried_count; i++)
		if (search->tried[i] == key)
			return false;
	if (search->tried_count == TRIED_MAX)
		return false;
	search->tried[search->tried_count++] = key;
	return true;
}

static void keep_if_best(struct search *search, const struct rdo_errors *errors, struct rdo_choice *trial)
{
	if (trial->cost >= search->best.cost)
		return;

	float blockiness = dstor_rdo_blockiness(search->part, search->goal, errors, trial->ranks);

	trial->cost += blockiness;
	if (trial->cost < search->best.cost) {
		trial->error = dstor_rdo_error(errors, trial->ranks) + blockiness;
		search->best = *trial;
	}
}

static float least_error(const struct rdo_errors *errors, unsigned quads)
{
	float sum = 0;

	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		quad least = errors->at[pixel][0];

		for (unsigned i = 1; i < quads; i++)
			least = quad_min(least, errors->at[pixel][i]);
		sum += quad_least(least);
	}
	return sum;
}

/* Gives the trial's line its ranks and its cost. False if there is nothing to learn from it. */
static bool try_line(struct search *search, struct rdo_choice *trial)
{
	struct rdo_errors errors;

	if (!make_canonical(search->part, &trial->line) || !is_untried(search, &trial->line))
		return false;
	dstor_rdo_errors(search->part, search->goal, &trial->line, &errors);
	if (least_error(&errors, search->part->quads) - search->best.error >
	    (search->best.cost - search->best.error) * SAVING_MAX)
		return false;
	trial->cost = search->goal->lambda * line_bits(search, &trial->line);
	trial->cost += choose_ranks(search, &errors, trial->ranks);
	keep_if_best(search, &errors, trial);
	return trial->cost < RDO_FORBIDDEN;
}

struct ends {
	int low, high;
	float cost;
	struct progress progress; /* after them */
};

/* Tries the two low ends that suit @range best. Where steps are fine, also two towards the model's guess. */
INLINE void try_range(struct search *search, const struct rdo_sums *sums, const struct progress *before,
		      unsigned channels, unsigned channel, struct guess range_guess, int range,
		      struct ends *best)
{
	const struct value centre = value_of(channel, BCPACK_CENTRE);
	const unsigned bits = rdo_end_bits(channels, channel);
	const int step = 1 << (SCALE_BITS - bits), top = 256 - step;
	int first = larger(search->part->is_signed, -range), last = smaller(top, top - range);

	if (first > last || (channel == DSTOR_BC_GREEN && range < 0))
		return;

	struct progress progress = *before;
	float lambda = search->goal->lambda;
	float range_cost =
		lambda * take_value(search, &progress, value_of(channel, BCPACK_RANGE), range_guess, range);
	struct guess guess = guess_value(search->wave, &progress, &search->lane, centre, 0);
	const float *prices =
		value_prices(search, centre, choose_context(search->wave, &progress, &search->lane, centre));

	/* Decoding rounds down, which costs about 0.3. */
	float count = sums->low_low + 2 * sums->low_high + sums->high_high;
	float ideal = ((sums->low[channel] + sums->high[channel] + 0.3F * count) * ((float)top / 255) -
		       (float)range * (sums->low_high + sums->high_high)) /
		      (count + 0.001F);
	int below = (int)ideal & -step;
	int lows[] = {below, below + step, guess.nearest < below ? below - step : below + 2 * step,
		      guess.nearest};
	int best_low = -1;

	for (unsigned i = 0; i < (channels == 1 ? 4 : 2); i++) {
		int low = clamp(lows[i], first, last);
		float cost = range_cost + rdo_ends_error(sums, channels, channel, low, low + range) +
			     lambda * dstor_rdo_value_bits(search->prices, prices,
							   number_of(guess, centre, low), bits);

		best_low = cost < best->cost ? low : best_low;
		best->cost = cost < best->cost ? cost : best->cost;
	}
	if (best_low >= 0) {
		take_value(search, &progress, centre, guess, best_low);
		*best = (struct ends){best_low, best_low + range, best->cost, progress};
	}
}

INLINE void fit_channel(struct search *search, const struct rdo_sums *sums, struct progress *progress,
			unsigned channels, unsigned channel, struct bcpack_line *line)
{
	const int step = 1 << (SCALE_BITS - rdo_end_bits(channels, channel));
	struct guess guess =
		guess_value(search->wave, progress, &search->lane, value_of(channel, BCPACK_RANGE), 0);
	struct ends best = {line->low[channel], line->high[channel], FLT_MAX, *progress};
	float low, high;

	dstor_rdo_solve(sums, channel, (float)(best.high - best.low), &low, &high);

	/* The two ranges around the ideal one, and a cheaper one. Green's is not predicted. */
	int ideal = (int)((high - low) * ((float)(256 - step) / 255) + 512) - 512;
	int below = clamp(ideal, channel == DSTOR_BC_GREEN ? 0 : step - 256, 256 - 2 * step) & -step;
	int cheap = channel != DSTOR_BC_GREEN ? guess.nearest : below ? below - step : 2 * step;
	int ranges[] = {below, below + step, cheap};
	unsigned count = cheap == below || cheap == below + step ? 2 : 3;

	for (unsigned i = 0; i < count; i++)
		try_range(search, sums, progress, channels, channel, guess, ranges[i], &best);
	line->low[channel] = (uint16_t)best.low;
	line->high[channel] = (uint16_t)best.high;
	*progress = best.progress;
}

/* Gives the trial the ends that suit its ranks. */
__attribute__((flatten)) static void fit_line(struct search *search, struct rdo_choice *trial)
{
	struct progress progress = search->start;
	struct rdo_sums sums;

	dstor_rdo_sums(search->part, search->goal, trial->line.parity, trial->ranks, &sums);
	if (search->part->channels == 1) {
		fit_channel(search, &sums, &progress, 1, DSTOR_BC_GREEN, &trial->line);
		return;
	}
#pragma GCC unroll 3
	for (unsigned channel = 0; channel < RDO_CHANNELS; channel++)
		fit_channel(search, &sums, &progress, RDO_CHANNELS, channel, &trial->line);
}

static void descend(struct search *search, struct bcpack_line line)
{
	struct rdo_choice trial = {.line = line};

	for (unsigned turn = 0; try_line(search, &trial) && turn < TURNS; turn++) {
		if (trial.cost > search->best.cost * (turn ? 1 : WORTH_FITTING))
			return;
		fit_line(search, &trial);
	}
}

/* Moves each end away from the other by so many notches, each of which is a step of green at least. */
static struct bcpack_line stretched(const struct rdo_part *part, struct bcpack_line line, int low, int high)
{
	for (unsigned channel = 0; channel < part->channels; channel++) {
		unsigned bits = rdo_end_bits(part->channels, channel);
		float from = rdo_end_value(line.low[channel], bits),
		      to = rdo_end_value(line.high[channel], bits);
		float notch = (to - from) / (part->channels == 1 ? 12.0F : 5.0F), step = (float)(256 >> bits);

		if (channel == DSTOR_BC_GREEN && notch < step)
			notch = step;
		line.low[channel] = (uint16_t)rdo_nearest_end(part, from - notch * (float)low, bits);
		line.high[channel] = (uint16_t)rdo_nearest_end(part, to + notch * (float)high, bits);
	}
	return line;
}

static void explore(struct search *search, bool is_thorough)
{
	static const int8_t moves[][2] = {{1, 1}, {-1, -1}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}};
	struct bcpack_line other = search->best.line;

	/* Three colours take fewer bits than four. */
	other.parity ^= 1;
	if (search->part->pass->type == BCPACK_PASS_BC1)
		descend(search, other);
	for (size_t i = 0; i < (is_thorough ? DSTOR_COUNT_OF(moves) : 2); i++)
		descend(search, stretched(search->part, search->best.line, moves[i][0], moves[i][1]));
}

static void polish(struct search *search)
{
	struct rdo_choice trial = search->best;
	struct rdo_errors errors;

	dstor_rdo_errors(search->part, search->goal, &trial.line, &errors);
	trial.cost = search->goal->lambda * line_bits(search, &trial.line);
	trial.cost += choose_ranks_with_care(search, &errors, trial.ranks);
	keep_if_best(search, &errors, &trial);
}

bool dstor_rdo_find_fresh(const struct rdo_fresh_job *job, struct rdo_choice *choice)
{
	const struct bcpack_pass *pass = job->part->pass;
	struct search search = {.part = job->part,
				.prices = job->prices,
				.goal = job->goal,
				.wave = job->wave,
				.best.cost = FLT_MAX};

	search.lane = (struct bcpack_lane){
		&search.block, job->left, job->up, &search.summary, dstor_bcpack_form(pass, 0, 0), true};
	start_progress(&search.start, &search.lane, pass->channels);
	if (pass->channels) {
		for (unsigned i = 0; i < job->start_count; i++)
			descend(&search, job->starts[i]);
		if (search.best.cost > job->limit * WORTH_EXPLORING)
			return false;
		explore(&search, job->is_thorough);
	} else {
		try_line(&search, &(struct rdo_choice){0});
	}
	if (job->is_thorough)
		polish(&search);
	*choice = search.best;
	return choice->cost < job->limit;
}

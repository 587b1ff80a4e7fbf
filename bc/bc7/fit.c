/*
 * Finds the endpoints of lines, one in each lane. Two steps alternate: least squares gives the endpoints for
 * the texels' weights, and each texel takes the nearest value between those endpoints. The second step is the
 * decoder's arithmetic, in integers, so every error here is exact.
 */
#include "base/util.h"
#include "bc/bc7/axis.h"
#include "bc/bc7/block.h"
#include "bc/bc7/line.h"

#include <string.h>

/*
 * A texel's choice holds a weight in its low bits, and above them the squared error with that weight, less
 * the texel's own square. So the least choice is the best.
 */
enum {
	WEIGHT_BITS = 7,
	WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
};

struct endpoints {
	floats at[2][4]; /* as they decode */
	floats parity[2];
};

struct fit {
	struct dstor_bc7_line_format format;
	unsigned size;		  /* the most members in any lane */
	float to_code, from_code; /* factors between eight bits and the format's */
	float code_step;	  /* 2 if there are p-bits */
	float last_step;

	/* A lane's members come first, and zeros follow. */
	ints present[16];
	ints packed[16];
	ints pairs[16][2]; /* channels 0 and 2, then 1 and 3, as halves times 2^WEIGHT_BITS */
	floats count, mean[4], sum[4];
	ints squares;
	ints parities;	/* see dstor_bc7_parities() */
	ints pinned[4]; /* by channel */

	floats position[16]; /* along the main axis, from 0 to 1 */
	ints choices[16];    /* for the endpoints last tried */

	struct endpoints best;
	ints error;
};

/* The least-squares endpoints for some weights. Moving them by d and e costs a*d*d + 2*b*d*e + c*e*e. */
struct optimum {
	floats at[2][4];
	floats a, b, c;
};

/* ---- The texels ---- */

static void gather(struct fit *fit, struct dstor_bc7_line *const *lines, size_t count)
{
	ints size = {0}, shift = {0}, pinned = {0};

	memset(fit->packed, 0, sizeof(fit->packed));
	fit->size = 0;
	for (unsigned lane = 0; lane < LANES; lane++) {
		const struct dstor_bc7_line *line = lines[lane < count ? lane : 0];
		unsigned n = 0;

		for (unsigned left = line->members; left; left &= left - 1)
			memcpy((int32_t *)&fit->packed[n++] + lane, line->texels->at[__builtin_ctz(left)], 4);
		size[lane] = (int32_t)n;
		shift[lane] = (line->rotation + 3) % 4 * 8;
		pinned[lane] = -line->pinned;
		fit->parities[lane] = (int32_t)dstor_bc7_parities(&fit->format, line);
		fit->size = n > fit->size ? n : fit->size;
	}

	fit->count = to_floats(size);
	for (int c = 0; c < 4; c++)
		fit->pinned[c] = pinned & (shift == (fit->format.channels == 1 ? 24 : 8 * c));

	for (unsigned i = 0; i < fit->size; i++) {
		ints texel = fit->packed[i], traded = texel >> shift & 255, alpha = texel >> 24 & 255;

		if (fit->format.channels == 1)
			fit->packed[i] = traded;
		else if (fit->format.channels == 3)
			fit->packed[i] = (texel ^ ((traded ^ alpha) & (shift < 24)) << shift) & 0xffffff;
		fit->present[i] = size > (int32_t)i;
	}
}

static ints is_flat(const struct fit *fit)
{
	ints differences = {0};

	for (unsigned i = 1; i < fit->size; i++)
		differences |= (fit->packed[i] ^ fit->packed[0]) & fit->present[i];
	return differences == 0;
}

static void add_up(struct fit *fit)
{
	ints sums[2] = {0}, squares = {0};

	for (unsigned i = 0; i < fit->size; i++) {
		FOR_UNROLLED(int pair = 0; pair < 2; pair++) {
			ints halves = fit->packed[i] >> 8 * pair & 0xff00ff;

			sums[pair] += halves;
			squares += dot_halves(halves, halves);
			fit->pairs[i][pair] = halves << WEIGHT_BITS;
		}
	}
	fit->squares = squares;
	FOR_UNROLLED(int c = 0; c < 4; c++) {
		fit->sum[c] = to_floats(sums[c % 2] >> c / 2 * 16 & 0xffff);
		fit->mean[c] = fit->sum[c] / fit->count;
	}
}

INLINE floats channel_of(const struct fit *fit, unsigned i, int c)
{
	return to_floats(fit->packed[i] >> 8 * c & 255);
}

INLINE void project(struct fit *fit, int channels)
{
	floats axis[4], low = all_floats(0x1p126F), high = -low;
	struct scatter scatter = {0};

	for (unsigned i = 0; i < fit->size; i++) {
		FOR_UNROLLED(int c = 0; c < channels; c++) {
			FOR_UNROLLED(int d = 0; d <= c; d++)
				scatter.at[c][d] += channel_of(fit, i, c) * channel_of(fit, i, d);
		}
	}
	FOR_UNROLLED(int c = 0; c < channels; c++) {
		FOR_UNROLLED(int d = 0; d <= c; d++) {
			scatter.at[c][d] = scatter.at[c][d] * fit->count - fit->sum[c] * fit->sum[d];
			scatter.at[d][c] = scatter.at[c][d];
		}
	}
	find_axis(&scatter, channels, 2, axis);

	for (unsigned i = 0; i < fit->size; i++) {
		floats position = {0};

		FOR_UNROLLED(int c = 0; c < channels; c++)
			position += channel_of(fit, i, c) * axis[c];
		fit->position[i] = i ? pick(fit->present[i], position, fit->position[0]) : position;
		low = least(low, fit->position[i]);
		high = most(high, fit->position[i]);
	}

	floats scale = 1 / most(high - low, all_floats(0.5F));

	for (unsigned i = 0; i < fit->size; i++)
		fit->position[i] = (fit->position[i] - low) * scale;
}

/* ---- From endpoints to weights ---- */

/* Four of the values between the endpoints, in the form that makes a choice of two dot products. */
struct palette {
	ints pairs[4][2], rest[4];
};

INLINE void choose_among(struct fit *fit, const struct palette *palette, int pairs, bool is_first)
{
	for (unsigned i = 0; i < fit->size; i++) {
		ints choice = is_first ? all_ints(INT32_MAX) : fit->choices[i];

		FOR_UNROLLED(int k = 0; k < 4; k++) {
			ints other = palette->rest[k];

			FOR_UNROLLED(int pair = 0; pair < pairs; pair++)
				other -= dot_halves(palette->pairs[k][pair], fit->pairs[i][pair]);
			choice = least_ints(choice, other);
		}
		fit->choices[i] = choice;
	}
}

INLINE void choose_in_pairs(struct fit *fit, const struct endpoints *ends, int pairs)
{
	ints base[2], span[2];

	FOR_UNROLLED(int pair = 0; pair < pairs; pair++) {
		ints first = to_ints(ends->at[0][pair] + ends->at[0][pair + 2] * 0x1p16F);

		span[pair] = to_ints(ends->at[1][pair] + ends->at[1][pair + 2] * 0x1p16F) - first;
		base[pair] = first * 64 + 0x200020;
	}

	for (unsigned index = 0; index < 1U << fit->format.index_bits; index += 4) {
		struct palette palette;

		FOR_UNROLLED(int k = 0; k < 4; k++) {
			int32_t weight = (int32_t)dstor_bc7_weight(fit->format.index_bits, index + k);
			ints square = {0};

			FOR_UNROLLED(int pair = 0; pair < pairs; pair++) {
				ints twice = (base[pair] + span[pair] * weight) >> 5 & 0x1fe01fe;

				palette.pairs[k][pair] = twice;
				square += dot_halves(twice, twice);
			}
			palette.rest[k] = (square << (WEIGHT_BITS - 2)) + weight;
		}
		if (index)
			choose_among(fit, &palette, pairs, false);
		else
			choose_among(fit, &palette, pairs, true);
	}
}

static void choose(struct fit *fit, const struct endpoints *ends)
{
	if (fit->format.channels == 1)
		choose_in_pairs(fit, ends, 1);
	else
		choose_in_pairs(fit, ends, 2);
}

/* Sets the choices, and keeps @ends in the lanes of @valid where they are the best so far. */
static void try(struct fit *fit, const struct endpoints *ends, ints valid)
{
	ints error = fit->squares;

	choose(fit, ends);
	for (unsigned i = 0; i < fit->size; i++)
		error += fit->choices[i] >> WEIGHT_BITS & fit->present[i];

	ints better = valid & (error < fit->error);

	fit->error = pick_ints(better, error, fit->error);
	FOR_UNROLLED(int end = 0; end < 2; end++) {
		FOR_UNROLLED(int c = 0; c < 4; c++)
			fit->best.at[end][c] = pick(better, ends->at[end][c], fit->best.at[end][c]);
		fit->best.parity[end] = pick(better, ends->parity[end], fit->best.parity[end]);
	}
}

/* ---- From weights to endpoints ---- */

/* Sets the choices so that the outermost texels lie @low and @high indices inside the ends. */
static void spread(struct fit *fit, float low, float high)
{
	float last = (float)((1 << fit->format.index_bits) - 1);

	for (unsigned i = 0; i < fit->size; i++) {
		floats index = nearest(clamp(fit->position[i] * (last - low - high) + low, 0, last));

		fit->choices[i] = to_ints(index * (64 / last) + 0.5F);
	}
}

static void solve(const struct fit *fit, struct optimum *optimum)
{
	ints weights = {0}, squares = {0}, products[4] = {0};

	for (unsigned i = 0; i < fit->size; i++) {
		ints weight = fit->choices[i] & WEIGHT_MASK & fit->present[i];

		weights += weight;
		squares += dot_halves(weight, weight);
		FOR_UNROLLED(int c = 0; c < 4; c++)
			products[c] += dot_halves(weight << c / 2 * 16, fit->pairs[i][c % 2]);
	}

	/* Adding 0.5 keeps the divisors from 0 when all weights are equal. */
	floats sum = to_floats(weights), square = to_floats(squares), mean = sum / fit->count;
	floats scale = 1 / (square * fit->count - sum * sum + 0.5F);

	optimum->a = fit->count * 4096 - sum * 128 + square + 0.5F;
	optimum->b = sum * 64 - square;
	optimum->c = square + 0.5F;
	FOR_UNROLLED(int c = 0; c < 4; c++) {
		floats slope =
			(to_floats(products[c] >> WEIGHT_BITS) * fit->count - sum * fit->sum[c]) * scale;

		optimum->at[0][c] = fit->mean[c] - slope * mean;
		optimum->at[1][c] = optimum->at[0][c] + slope * 64;
	}
}

/* The nearest value that an endpoint with this p-bit can have. */
INLINE floats quantise(const struct fit *fit, floats value, floats parity)
{
	floats steps = nearest(clamp(value * fit->to_code - parity * 0.5F, 0, fit->last_step));

	/* As dstor_bc7_widen(), which rounds down. */
	return nearest((steps * fit->code_step + parity) * fit->from_code - 0.499F);
}

/* Rounds with the best of each lane's @parities. The second endpoint makes up for the first's rounding. */
static void round_off(const struct fit *fit, const struct optimum *optimum, ints parities,
		      struct endpoints *ends)
{
	floats first_pull = optimum->b / optimum->a, second_pull = optimum->b / optimum->c;
	floats twice_b = optimum->b * 2, lowest = all_floats(0x1p126F);

	*ends = (struct endpoints){0};
	for (int pair = 0; pair < 4; pair++) {
		ints allowed = (parities & 1 << pair) != 0;
		floats p = all_floats((float)(pair & 1)), q = all_floats((float)(pair >> 1));
		floats cost = {0}, first[4], second[4];

		if (!any(allowed))
			continue;
		for (unsigned c = 0; c < fit->format.channels; c++) {
			floats from = optimum->at[0][c], to = optimum->at[1][c];

			first[c] = quantise(fit, from - (clamp(to, 0, 255) - to) * first_pull, p);
			floats d = first[c] - from;

			second[c] = quantise(fit, to - d * second_pull, q);
			floats e = second[c] - to;

			cost += d * (d * optimum->a + e * twice_b) + e * e * optimum->c;
		}

		ints better = allowed & (cost < lowest);

		lowest = pick(better, cost, lowest);
		ends->parity[0] = pick(better, p, ends->parity[0]);
		ends->parity[1] = pick(better, q, ends->parity[1]);
		for (unsigned c = 0; c < fit->format.channels; c++) {
			ends->at[0][c] = pick(better, first[c], ends->at[0][c]);
			ends->at[1][c] = pick(better, second[c], ends->at[1][c]);
		}
	}
}

/* ---- The search ---- */

/* Least squares does not know how the decoder rounds, so p-bits that it ranks lower may be better. */
static void try_parities(struct fit *fit)
{
	struct optimum optimum;
	struct endpoints ends;

	choose(fit, &fit->best);
	solve(fit, &optimum);
	for (int pair = 0; pair < 4; pair++) {
		ints parities = fit->parities & 1 << pair;

		if (any(parities != 0)) {
			round_off(fit, &optimum, parities, &ends);
			try(fit, &ends, parities != 0);
		}
	}
}

/* Moves the channels from @first to @last of the best endpoints by a step, in each direction. */
static void try_neighbours(struct fit *fit, unsigned first, unsigned last)
{
	static const float moves[][2] = {{-1, 0}, {1, 0},  {0, -1},  {0, 1},
					 {-1, 1}, {1, -1}, {-1, -1}, {1, 1}};

	for (unsigned m = 0; m < DSTOR_COUNT_OF(moves); m++) {
		struct endpoints ends = fit->best;

		for (unsigned c = first; c <= last; c++) {
			FOR_UNROLLED(int end = 0; end < 2; end++) {
				floats value = ends.at[end][c];
				floats moved =
					quantise(fit, value + moves[m][end] / fit->to_code, ends.parity[end]);

				ends.at[end][c] = pick(fit->pinned[c], value, moved);
			}
		}
		try(fit, &ends, all_ints(-1));
	}
}

static void search_lines(struct fit *fit, const struct dstor_bc7_search *search)
{
	/* For spread(), in order of what each adds on real textures. */
	/* clang-format off */
	static const float starts[DSTOR_BC7_STARTS][2] = {
		{0, 0}, {-0.25F, 0.7F}, {0.7F, -0.25F}, {-0.25F, 2}, {2, -0.25F}, {-0.6F, -0.6F}, {1, 1},
		{-0.25F, 0.3F}, {0.3F, -0.25F}, {2, 2}, {0.7F, 2}, {2, 0.7F}, {0.3F, 1.3F}, {1.3F, 0.3F},
		{0.3F, 0.7F}, {0.7F, 0.3F},
	};
	/* clang-format on */

	add_up(fit);
	if (fit->format.channels == 1)
		project(fit, 1);
	else if (fit->format.channels == 3)
		project(fit, 3);
	else
		project(fit, 4);
	fit->error = all_ints(INT32_MAX);
	for (unsigned start = 0; start < search->starts && any(fit->error > 0); start++) {
		spread(fit, starts[start][0], starts[start][1]);
		for (unsigned round = 0; round < search->rounds; round++) {
			struct optimum optimum;
			struct endpoints ends;

			solve(fit, &optimum);
			round_off(fit, &optimum, fit->parities, &ends);
			try(fit, &ends, all_ints(-1));
		}
	}

	if (!search->polish)
		return;
	try_parities(fit);
	if (fit->format.channels > 1)
		try_neighbours(fit, 0, 2);
	for (unsigned c = 0; c < fit->format.channels; c++) {
		if (any(~fit->pinned[c]))
			try_neighbours(fit, c, c);
	}
}

static void report_best(struct fit *fit, struct dstor_bc7_line *const *lines, size_t count)
{
	int32_t last = (1 << fit->format.index_bits) - 1;
	ints quarters[4] = {0};

	choose(fit, &fit->best);
	for (unsigned i = 0; i < fit->size; i++)
		quarters[i / 4] |= ((fit->choices[i] & WEIGHT_MASK) * last + 32) >> 6 << i % 4 * 4;

	for (unsigned lane = 0; lane < count; lane++) {
		struct dstor_bc7_line *line = lines[lane];

		line->indices = 0;
		for (unsigned i = 0; i < 4; i++) {
			line->indices |= (uint64_t)quarters[i][lane] << 16 * i;
			line->ends[0][i] = (uint8_t)fit->best.at[0][i][lane];
			line->ends[1][i] = (uint8_t)fit->best.at[1][i][lane];
		}
	}
}

static void fit_lanes(struct fit *fit, const struct dstor_bc7_search *search,
		      struct dstor_bc7_line *const *lines, size_t count)
{
	gather(fit, lines, count);

	ints flat = is_flat(fit);

	if (any(~flat)) {
		search_lines(fit, search);
		if (search->is_final)
			report_best(fit, lines, count);
	}
	for (unsigned lane = 0; lane < count; lane++) {
		if (flat[lane])
			dstor_bc7_fit_flat(&fit->format, fit->packed[0][lane], lines[lane]);
		else
			lines[lane]->error = fit->error[lane];
	}
}

void AT_LEVEL(dstor_bc7_fit)(const struct dstor_bc7_line_format *format,
			     const struct dstor_bc7_search *search, struct dstor_bc7_line *const *lines,
			     size_t count)
{
	float codes = (float)(1 << format->bits), step = format->parity == DSTOR_BC_PARITY_NONE ? 1 : 2;
	struct fit fit;

	fit.format = *format;
	fit.code_step = step;
	fit.last_step = codes / step - 1;
	fit.to_code = (codes - 1) / 255 / step;
	fit.from_code = 256 / codes * (1 + 1 / codes);
	fit.best = (struct endpoints){0};
	for (size_t done = 0; done < count; done += LANES)
		fit_lanes(&fit, search, lines + done, count - done < LANES ? count - done : LANES);
}

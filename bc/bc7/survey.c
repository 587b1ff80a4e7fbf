/*
 * Estimates errors, for a block in each lane. A line's texels get indices by their positions on its main
 * axis, and the estimate is the scatter that those indices leave unexplained. The scatter across the axis
 * alone would be cheaper, but it says nothing about a grey block, or about any whose texels lie in clusters.
 */
#include "bc/bc7/survey.h"

#include "bc/bc7/axis.h"
#include "bc/bc7/block.h"

#include <string.h>

/* Each channel's sum is followed by its products with the channels up to itself, so colour's nine lead. */
#define SUM(c) ((c) * ((c) + 3) / 2)
#define PRODUCT(c, d) ((c) >= (d) ? SUM(c) + 1 + (d) : SUM(d) + 1 + (c))

/* Whole numbers, which floats hold exactly. */
struct moments {
	floats at[SUM(4)];
};

struct survey {
	struct dstor_bc7_ranking *const *rankings;
	size_t count;
	unsigned ranks;
	floats texels[16][4];
	struct moments rows[4][16]; /* of each set of a row's texels */
	struct moments whole;
};

/* By rotation, the channels of the colour and then that of the alpha. */
static const uint8_t rotated[4][4] = {{0, 1, 2, 3}, {3, 1, 2, 0}, {0, 3, 2, 1}, {0, 1, 3, 2}};

INLINE void add(struct moments *to, const struct moments *a, const struct moments *b, int channels)
{
	FOR_UNROLLED(int i = 0; i < SUM(channels); i++)
		to->at[i] = a->at[i] + b->at[i];
}

INLINE void measure(struct survey *survey, int channels, bool in_parts)
{
	ints packed[16];

	for (unsigned lane = 0; lane < LANES; lane++) {
		const struct dstor_bc_texels *from =
			survey->rankings[lane < survey->count ? lane : 0]->texels;

		for (unsigned t = 0; t < 16; t++)
			memcpy((int32_t *)&packed[t] + lane, from->at[t], 4);
	}

	survey->whole = (struct moments){0};
	for (unsigned t = 0; t < 16; t++) {
		struct moments *row = survey->rows[t / 4], texel;
		unsigned bit = 1U << t % 4;

		FOR_UNROLLED(int c = 0; c < channels; c++) {
			survey->texels[t][c] = texel.at[SUM(c)] = to_floats(packed[t] >> 8 * c & 255);
			FOR_UNROLLED(int d = 0; d <= c; d++)
				texel.at[PRODUCT(c, d)] = texel.at[SUM(c)] * texel.at[SUM(d)];
		}
		add(&survey->whole, &survey->whole, &texel, channels);
		if (in_parts && bit == 1)
			row[0] = (struct moments){0};
		for (unsigned set = 0; in_parts && set < bit; set++)
			add(&row[set | bit], &row[set], &texel, channels);
	}
}

/* ---- One line. Each step waits for the one before, so a caller takes several lines through each. ---- */

struct line {
	unsigned members, count;
	floats trace, axis[4];
	floats positions[16], low, range;
};

INLINE void aim(struct line *line, const struct moments *moments, const uint8_t *channel, int channels)
{
	struct scatter scatter;

	line->count = (unsigned)__builtin_popcount(line->members);
	FOR_UNROLLED(int i = 0; i < channels; i++) {
		FOR_UNROLLED(int j = 0; j <= i; j++) {
			int c = channel[i], d = channel[j];

			scatter.at[i][j] = scatter.at[j][i] =
				moments->at[PRODUCT(c, d)] * (float)line->count -
				moments->at[SUM(c)] * moments->at[SUM(d)];
		}
		line->trace = i ? line->trace + scatter.at[i][i] : scatter.at[i][i];
	}
	find_axis(&scatter, channels, 1, line->axis);
}

INLINE void project(struct line *line, const struct survey *survey, const uint8_t *channel, int channels)
{
	floats low = all_floats(0x1p126F), high = -low, axis[4], *next = line->positions;

	FOR_UNROLLED(int c = 0; c < channels; c++)
		axis[c] = line->axis[c];
	for (unsigned left = line->members; left; left &= left - 1) {
		const floats *texel = survey->texels[__builtin_ctz(left)];
		floats position = texel[channel[0]] * axis[0];

		FOR_UNROLLED(int c = 1; c < channels; c++)
			position += texel[channel[c]] * axis[c];
		*next++ = position;
		low = least(low, position);
		high = most(high, position);
	}
	line->low = low;
	line->range = most(high - low, all_floats(0.5F));
}

/* Adds the line's error with indices of @bits to @errors[0], and if there are two @widths, of one more to
 * [1]. */
INLINE void estimate(const struct line *line, int channels, int bits, int widths, floats *errors)
{
	floats scale = 1 / line->range, length = all_floats(0x1p-20F);
	floats total = {0}, sums[2] = {0}, squares[2] = {0}, products[2] = {0};
	float count = (float)line->count;

	for (unsigned i = 0; i < line->count; i++) {
		floats position = (line->positions[i] - line->low) * scale;

		total += position;
		FOR_UNROLLED(int w = 0; w < widths; w++) {
			floats index = nearest(position * (float)((1 << (bits + w)) - 1));

			sums[w] += index;
			squares[w] += index * index;
			products[w] += index * position;
		}
	}

	FOR_UNROLLED(int c = 0; c < channels; c++)
		length += line->axis[c] * line->axis[c];
	FOR_UNROLLED(int w = 0; w < widths; w++) {
		floats covariance = (products[w] * count - sums[w] * total) * line->range;
		floats variance = most(squares[w] * count - sums[w] * sums[w], all_floats(1));

		errors[w] += (line->trace - covariance / (variance * length) * covariance) * (1 / count);
	}
}

/* ---- Rankings ---- */

struct ranks {
	ints at[DSTOR_BC7_RANKS];
};

static void clear(const struct survey *survey, struct ranks *ranks)
{
	for (unsigned r = 0; r < survey->ranks; r++)
		ranks->at[r] = all_ints(DSTOR_BC7_UNRANKED);
}

INLINE void enter(const struct survey *survey, struct ranks *ranks, floats error, unsigned shape)
{
	ints entry = (most_ints((ints)error, all_ints(DSTOR_BC7_LOSSLESS)) & ~DSTOR_BC7_SHAPE_MASK) |
		     (int32_t)shape;

	for (unsigned r = 0; r < survey->ranks; r++) {
		ints held = ranks->at[r];

		ranks->at[r] = least_ints(held, entry);
		entry = most_ints(held, entry);
	}
}

static void report(const struct survey *survey, const struct ranks *ranks, unsigned variant)
{
	for (unsigned lane = 0; lane < survey->count; lane++) {
		for (unsigned r = 0; r < survey->ranks; r++)
			survey->rankings[lane]->at[variant][r] = ranks->at[r][lane];
	}
}

static void survey_whole(struct survey *survey)
{
	static const uint8_t variants[] = {4, DSTOR_BC7_MODE_4_SELECTED, 5, 6};
	struct line colour, alpha;
	struct ranks ranks[4];
	floats error = {0};

	measure(survey, 4, false);
	colour.members = alpha.members = 0xffff;
	for (unsigned v = 0; v < 4; v++)
		clear(survey, &ranks[v]);

	for (unsigned rotation = 0; rotation < 4; rotation++) {
		const uint8_t *channel = rotated[rotation];
		floats colour_errors[2] = {0}, alpha_errors[2] = {0};

		aim(&colour, &survey->whole, channel, 3);
		aim(&alpha, &survey->whole, channel + 3, 1);
		project(&colour, survey, channel, 3);
		project(&alpha, survey, channel + 3, 1);
		estimate(&colour, 3, 2, 2, colour_errors);
		estimate(&alpha, 1, 2, 2, alpha_errors);
		enter(survey, &ranks[0], colour_errors[0] + alpha_errors[1], rotation);
		enter(survey, &ranks[1], colour_errors[1] + alpha_errors[0], rotation);
		enter(survey, &ranks[2], colour_errors[0] + alpha_errors[0], rotation);
	}

	aim(&colour, &survey->whole, rotated[0], 4);
	project(&colour, survey, rotated[0], 4);
	estimate(&colour, 4, 4, 1, &error);
	enter(survey, &ranks[3], error, 0);

	for (unsigned v = 0; v < 4; v++)
		report(survey, &ranks[v], variants[v]);
}

/* Leaves in @rest what is not in the subset. */
INLINE void take_subset(const struct survey *survey, unsigned members, int channels, struct moments *subset,
			struct moments *rest)
{
	FOR_UNROLLED(int i = 0; i < SUM(channels); i++) {
		subset->at[i] =
			(survey->rows[0][members & 15].at[i] + survey->rows[1][members >> 4 & 15].at[i]) +
			(survey->rows[2][members >> 8 & 15].at[i] + survey->rows[3][members >> 12].at[i]);
		rest->at[i] -= subset->at[i];
	}
}

/* Mode @coarse has two-bit indices. @fine has three-bit ones and as many subsets, unless it is @coarse. */
INLINE void survey_partitions(struct survey *survey, int channels, unsigned coarse, unsigned fine)
{
	unsigned subsets = dstor_bc7_modes[coarse].subsets;
	struct ranks coarse_ranks, fine_ranks;

	measure(survey, channels, true);
	clear(survey, &coarse_ranks);
	clear(survey, &fine_ranks);

	for (unsigned partition = 0; partition < 64; partition++) {
		bool has_fine = fine != coarse && partition < 1U << dstor_bc7_modes[fine].shape_bits;
		struct line lines[DSTOR_BC_SUBSETS_MAX];
		struct moments rest, subset;
		floats errors[2] = {0};

		FOR_UNROLLED(int i = 0; i < SUM(channels); i++)
			rest.at[i] = survey->whole.at[i];
		lines[0].members = 0xffff;
		for (unsigned s = 1; s < subsets; s++) {
			lines[s].members = dstor_bc7_members(coarse, partition, s);
			lines[0].members ^= lines[s].members;
			take_subset(survey, lines[s].members, channels, &subset, &rest);
			aim(&lines[s], &subset, rotated[0], channels);
		}
		aim(&lines[0], &rest, rotated[0], channels);

		for (unsigned s = subsets; s--;)
			project(&lines[s], survey, rotated[0], channels);
		for (unsigned s = subsets; s--;) {
			if (has_fine)
				estimate(&lines[s], channels, 2, 2, errors);
			else
				estimate(&lines[s], channels, 2, 1, errors);
		}

		enter(survey, &coarse_ranks, errors[0], partition);
		if (has_fine)
			enter(survey, &fine_ranks, errors[1], partition);
	}

	report(survey, &coarse_ranks, coarse);
	if (fine != coarse)
		report(survey, &fine_ranks, fine);
}

void AT_LEVEL(dstor_bc7_survey)(enum dstor_bc7_survey which, unsigned ranks,
				struct dstor_bc7_ranking *const *rankings, size_t count)
{
	struct survey survey;

	survey.ranks = ranks;
	for (size_t done = 0; done < count; done += LANES) {
		survey.rankings = rankings + done;
		survey.count = count - done < LANES ? count - done : LANES;
		if (which == DSTOR_BC7_SURVEY_WHOLE)
			survey_whole(&survey);
		else if (which == DSTOR_BC7_SURVEY_TWO_WITH_ALPHA)
			survey_partitions(&survey, 4, 7, 7);
		else if (which == DSTOR_BC7_SURVEY_TWO)
			survey_partitions(&survey, 3, 3, 1);
		else
			survey_partitions(&survey, 3, 2, 0);
	}
}

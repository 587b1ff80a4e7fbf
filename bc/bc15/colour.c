/*
 * Encodes the colour of BC1, BC2 and BC3, with a block in each lane.
 *
 * Two steps alternate. Clustering gives each texel its nearest colour. Solving finds the best endpoints for
 * those clusters: the channels are then independent, and in each the 5-bit or 6-bit pairs around the least
 * squares are measured with the decoder's own rounding. That ends in a local optimum, so the efforts differ
 * in where they start it: at the best flat colour, at several stretches of the principal axis and of tilted
 * ones, and next to the best fit so far. Some stretches reach far past the texels, because in a smooth block
 * the colours between distant endpoints fall on a finer grid than the endpoints do.
 *
 * Images are often decoded from BC1 themselves. One plain start finds most of such blocks exactly, and only
 * the blocks that it does not are gathered for the search.
 *
 * BC1 also tries three colours. Its fourth, the transparent one, goes only to texels that are cut out.
 */
#include "base/util.h"
#include "bc/bc15/halves.h"
#include "bc/bc15/tables.h"
#include "bc/lanes.h"

#include <float.h>
#include <string.h>

#define EACH_CHANNEL(c) FOR_UNROLLED(int c = 0; c < 3; c++) /* NOLINT(bugprone-macro-parentheses) */

typedef uint32_t unsigned_ints __attribute__((vector_size(4 * LANES)));

/* How far past the outermost texel a start may put an endpoint, in parts of the texels' span. */
struct stretches {
	int count;
	float past[9];
};

struct plan {
	struct stretches four, three; /* colours */
	int passes;		      /* that refine each stretch */
	bool thorough;		      /* also tilt the axis, and nudge the best fit */
};

static const struct plan plans[] = {
	[DSTOR_BC_FAST] = {.four = {2, {-0.05F, 0.4F}}, .three = {1, {0}}},
	[DSTOR_BC_DEFAULT] = {.four = {4, {-0.1F, 0.05F, 0.5F, 2}},
			      .three = {2, {-0.05F, 0.3F}},
			      .passes = 1},
	[DSTOR_BC_BEST] = {.four = {9, {-0.2F, -0.1F, 0, 0.1F, 0.22F, 0.36F, 0.55F, 1, 2}},
			   .three = {5, {-0.2F, -0.05F, 0.1F, 0.35F, 1}},
			   .passes = 1,
			   .thorough = true},
};

struct blocks {
	floats texels[16][3]; /* a transparent one is 0 here and in the tallies */
	ints tallies[16][2];  /* red and green, then blue and a count of 1, in 16 bits each */
	ints opaque[16];
	ints total[2];
	floats count, sum[3], mean[3];
	floats centred[16][3];
	floats squares;
};

/* Where the texels lie along an axis through their mean. */
struct line {
	floats axis[3], along[16], low, high;
};

/* The texels that take each colour, in order from one endpoint to the other. */
struct clusters {
	floats count[4], sum[3][4];
};

/* How much further a texel is from each later colour than from the first: normal . texel + offset. */
struct planes {
	floats normal[3][3], offset[3];
};

struct fit {
	floats ends[2][3]; /* in 5, 6 and 5 bits */
	ints three;
	floats error; /* less the texels' squares, which no fit changes */
};

INLINE floats dot(const floats a[3], const floats b[3])
{
	return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

INLINE float top_of(int channel)
{
	return channel == 1 ? 63 : 31;
}

/* To 8 bits. Here and below, a fraction is taken off so that the nearest number is the one rounded down. */
INLINE floats expand(floats end, int channel)
{
	return nearest(end * (channel == 1 ? 4.0625F : 8.25F) - 0.47F);
}

INLINE floats weight_of(ints three)
{
	return pick(three, all_floats(0.5F), all_floats(1.0F / 3));
}

/* With three colours, the two in the middle are the same. */
INLINE void interpolate(floats a, floats b, floats weight, floats values[4])
{
	floats part = (b - a) * weight;

	values[0] = a;
	values[1] = nearest(a - 0.3F + part);
	values[2] = nearest(b - 0.3F - part);
	values[3] = b;
}

INLINE void make_palette(const struct fit *fit, floats palette[3][4])
{
	EACH_CHANNEL(c)
		interpolate(expand(fit->ends[0][c], c), expand(fit->ends[1][c], c), weight_of(fit->three),
			    palette[c]);
}

static void load(const struct dstor_bc_texels *const texels[LANES], bool cutout, struct blocks *blocks)
{
	ints words[16];

	for (int lane = 0; lane < LANES; lane++) {
		FOR_UNROLLED(int i = 0; i < 16; i++) {
			int32_t word;

			memcpy(&word, texels[lane]->at[i], sizeof(word));
			words[i][lane] = word;
		}
	}
	blocks->total[0] = blocks->total[1] = all_ints(0);
	blocks->squares = all_floats(0);
	for (int i = 0; i < 16; i++) {
		ints opaque = cutout ? words[i] < 0 : all_ints(-1), word = words[i] & opaque;

		blocks->opaque[i] = opaque;
		EACH_CHANNEL(c)
			blocks->texels[i][c] = to_floats(word >> 8 * c & 255);
		blocks->squares += dot(blocks->texels[i], blocks->texels[i]);
		blocks->total[0] += blocks->tallies[i][0] = (word & 255) | (word & 0xff00) << 8;
		blocks->total[1] += blocks->tallies[i][1] = (word >> 16 & 255) | (opaque & 1 << 16);
	}
	blocks->count = to_floats(blocks->total[1] >> 16);
	EACH_CHANNEL(c) {
		blocks->sum[c] = to_floats(blocks->total[c / 2] >> 16 * (c % 2) & 0xffff);
		blocks->mean[c] = blocks->sum[c] / blocks->count;
		for (int i = 0; i < 16; i++)
			blocks->centred[i][c] = pick(blocks->opaque[i],
						     blocks->texels[i][c] - blocks->mean[c], all_floats(0));
	}
}

/* ---- Clustering and solving ---- */

INLINE void unpack_tally(ints red_green, ints blue_count, int k, struct clusters *clusters)
{
	clusters->sum[0][k] = to_floats(red_green & 0xffff);
	clusters->sum[1][k] = to_floats(red_green >> 16);
	clusters->sum[2][k] = to_floats(blue_count & 0xffff);
	clusters->count[k] = to_floats(blue_count >> 16);
}

INLINE void make_planes(const struct fit *fit, struct planes *planes)
{
	floats palette[3][4];

	make_palette(fit, palette);
	FOR_UNROLLED(int k = 0; k < 3; k++) {
		/* The quarters break ties, in favour of the endpoints. */
		planes->offset[k] = all_floats(k == 0 ? 0.5F : k == 1 ? 0.75F : 0.25F);
		EACH_CHANNEL(c) {
			floats difference = palette[c][k + 1] - palette[c][0];

			planes->normal[k][c] = -2 * difference;
			planes->offset[k] += difference * (palette[c][k + 1] + palette[c][0]);
		}
	}
}

INLINE void find_nearest(const struct planes *planes, const floats texel[3], ints takes[3])
{
	floats further[3], best;

	FOR_UNROLLED(int k = 0; k < 3; k++)
		further[k] = dot(planes->normal[k], texel) + planes->offset[k];
	best = least(least(further[0], further[1]), least(further[2], all_floats(0)));
	FOR_UNROLLED(int k = 0; k < 3; k++)
		takes[k] = further[k] == best;
}

static void cluster_by_distance(const struct blocks *blocks, const struct fit *fit, struct clusters *clusters)
{
	ints sums[3][2] = {0};
	struct planes planes;

	make_planes(fit, &planes);
	for (int i = 0; i < 16; i++) {
		ints takes[3];

		find_nearest(&planes, blocks->texels[i], takes);
		FOR_UNROLLED(int k = 0; k < 3; k++) {
			sums[k][0] += takes[k] & blocks->tallies[i][0];
			sums[k][1] += takes[k] & blocks->tallies[i][1];
		}
	}
	unpack_tally(blocks->total[0] - sums[0][0] - sums[1][0] - sums[2][0],
		     blocks->total[1] - sums[0][1] - sums[1][1] - sums[2][1], 0, clusters);
	FOR_UNROLLED(int k = 0; k < 3; k++)
		unpack_tally(sums[k][0], sums[k][1], k + 1, clusters);
}

INLINE floats channel_error(const struct clusters *clusters, int c, const floats values[4])
{
	floats terms[4];

	FOR_UNROLLED(int k = 0; k < 4; k++)
		terms[k] = values[k] * (values[k] * clusters->count[k] - 2 * clusters->sum[c][k]);
	return (terms[0] + terms[1]) + (terms[2] + terms[3]);
}

/* The normal equations of the two endpoints, a and b, but for their right side. */
struct equations {
	floats near, far; /* the weights of the colours between them */
	floats aa, ab, bb, inverse_determinant;
};

/* A faint pull towards the old endpoints settles those that the clusters leave open. */
static const float pull = 1.0F / 256;

INLINE void solve_channel(const struct clusters *clusters, const struct equations *eq, int c, struct fit *fit)
{
	const float rounding_loss = 0.3F, top = top_of(c), scale = top / 255;
	const floats *sum = clusters->sum[c];
	floats second = sum[1] + clusters->count[1] * rounding_loss,
	       third = sum[2] + clusters->count[2] * rounding_loss;
	floats ax = (sum[0] + second * eq->far + third * eq->near) * scale + fit->ends[0][c] * pull;
	floats bx = (sum[3] + third * eq->far + second * eq->near) * scale + fit->ends[1][c] * pull;
	floats ideal_b = clamp((bx * eq->aa - ax * eq->ab) * eq->inverse_determinant, 0, top);
	floats a = nearest(clamp((ax - eq->ab * ideal_b) / eq->aa - 0.5F, 0, top - 1));
	floats best = all_floats(FLT_MAX), best_a = a, best_b = a;

	/* Each a makes up for its rounding with a b of its own. */
	FOR_UNROLLED(int i = 0; i < 2; i++, a += 1) {
		floats wide_a = expand(a, c);
		floats b = nearest(clamp((bx - eq->ab * wide_a * scale) / eq->bb - 0.5F, 0, top - 1));

		FOR_UNROLLED(int j = 0; j < 2; j++, b += 1) {
			floats values[4], error;

			interpolate(wide_a, expand(b, c), eq->near, values);
			error = channel_error(clusters, c, values);
			best_a = pick(error < best, a, best_a);
			best_b = pick(error < best, b, best_b);
			best = least(error, best);
		}
	}
	fit->ends[0][c] = best_a;
	fit->ends[1][c] = best_b;
	fit->error += best;
}

/* The error is that of these clusters. Clustering again can only lower it. */
static void solve(const struct clusters *restrict clusters, struct fit *restrict fit)
{
	const floats *count = clusters->count;
	floats near = weight_of(fit->three), far = 1 - near;
	struct equations eq = {
		.near = near,
		.far = far,
		.aa = count[0] + pull + count[1] * far * far + count[2] * near * near,
		.ab = (count[1] + count[2]) * near * far,
		.bb = count[3] + pull + count[2] * far * far + count[1] * near * near,
	};

	eq.inverse_determinant = 1 / (eq.aa * eq.bb - eq.ab * eq.ab);
	fit->error = all_floats(0);
	EACH_CHANNEL(c)
		solve_channel(clusters, &eq, c, fit);
}

INLINE ints keep_better(const struct fit *fit, struct fit *best)
{
	ints better = fit->error < best->error;

	EACH_CHANNEL(c) {
		best->ends[0][c] = pick(better, fit->ends[0][c], best->ends[0][c]);
		best->ends[1][c] = pick(better, fit->ends[1][c], best->ends[1][c]);
	}
	best->three = pick_ints(better, fit->three, best->three);
	best->error = least(fit->error, best->error);
	return better;
}

/* Errors are whole numbers under 2^24, which floats hold exactly. */
INLINE ints is_inexact(const struct blocks *blocks, const struct fit *fit)
{
	return fit->error + blocks->squares > 0;
}

/* Returns the lanes in which @best improved. */
static ints refine(const struct blocks *blocks, struct fit fit, int passes, struct fit *best)
{
	struct clusters clusters;
	ints better = {0};

	for (int pass = 0; pass < passes; pass++) {
		cluster_by_distance(blocks, &fit, &clusters);
		solve(&clusters, &fit);
		better |= keep_better(&fit, best);
	}
	return better;
}

/* ---- Starts ---- */

static struct fit fit_flat(const struct blocks *blocks, ints three)
{
	const struct dstor_bc15_flats *flats = dstor_bc15_flats();
	struct fit fit = {.three = three};
	floats palette[3][4];

	EACH_CHANNEL(c) {
		ints value = to_ints(nearest(blocks->mean[c]));

		for (int lane = 0; lane < LANES; lane++) {
			const uint8_t *ends = flats->nearest[-three[lane]][c == 1][value[lane]].ends;

			fit.ends[0][c][lane] = ends[0];
			fit.ends[1][c][lane] = ends[1];
		}
	}
	make_palette(&fit, palette);
	EACH_CHANNEL(c)
		fit.error += palette[c][1] * (palette[c][1] * blocks->count - 2 * blocks->sum[c]);
	return fit;
}

INLINE void normalise(const floats vector[3], floats unit[3])
{
	floats scale = 1 / square_root(dot(vector, vector) + 1e-9F);

	EACH_CHANNEL(c)
		unit[c] = vector[c] * scale;
}

static void project(const struct blocks *blocks, const floats direction[3], struct line *line)
{
	normalise(direction, line->axis);
	line->low = line->high = all_floats(0);
	for (int i = 0; i < 16; i++) {
		line->along[i] = dot(blocks->centred[i], line->axis);
		line->low = least(line->low, line->along[i]);
		line->high = most(line->high, line->along[i]);
	}
}

/* By power iteration, from the channel that varies most. */
static void find_principal_line(const struct blocks *blocks, struct line *line)
{
	floats covariance[3][3] = {0}, direction[3];
	ints green, blue;

	for (int i = 0; i < 16; i++)
		EACH_CHANNEL(c)
			EACH_CHANNEL(d)
				covariance[c][d] += blocks->centred[i][c] * blocks->centred[i][d];
	green = covariance[1][1] > covariance[0][0];
	blue = covariance[2][2] > most(covariance[0][0], covariance[1][1]);
	EACH_CHANNEL(c)
		direction[c] = pick(blue, covariance[2][c], pick(green, covariance[1][c], covariance[0][c]));
	for (int round = 0; round < 3; round++) {
		floats unit[3];

		normalise(direction, unit);
		EACH_CHANNEL(c)
			direction[c] = dot(covariance[c], unit);
	}
	project(blocks, direction, line);
}

/* Clusters the texels by their place on the line alone, which is cheaper, and solves. */
static struct fit fit_stretch(const struct blocks *blocks, const struct line *line, ints three, float below,
			      float above)
{
	floats span = line->high - line->low, low = line->low - span * below,
	       high = line->high + span * above;
	floats half_step = (high - low) * weight_of(three) * 0.5F;
	floats cuts[3] = {low + half_step, (low + high) * 0.5F, high - half_step};
	struct fit fit = {.three = three};
	struct clusters clusters;
	ints sums[3][2] = {0};

	for (int i = 0; i < 16; i++) {
		FOR_UNROLLED(int k = 0; k < 3; k++) {
			ints past = line->along[i] > cuts[k];

			sums[k][0] += past & blocks->tallies[i][0];
			sums[k][1] += past & blocks->tallies[i][1];
		}
	}
	unpack_tally(blocks->total[0] - sums[0][0], blocks->total[1] - sums[0][1], 0, &clusters);
	unpack_tally(sums[0][0] - sums[1][0], sums[0][1] - sums[1][1], 1, &clusters);
	unpack_tally(sums[1][0] - sums[2][0], sums[1][1] - sums[2][1], 2, &clusters);
	unpack_tally(sums[2][0], sums[2][1], 3, &clusters);
	EACH_CHANNEL(c) {
		fit.ends[0][c] = (blocks->mean[c] + line->axis[c] * low) * (top_of(c) / 255);
		fit.ends[1][c] = (blocks->mean[c] + line->axis[c] * high) * (top_of(c) / 255);
	}
	solve(&clusters, &fit);
	return fit;
}

/* Where the texels fill a cloud rather than a line, another direction may serve them better. */
static void try_tilted_lines(const struct blocks *blocks, const struct line *principal, struct fit *best)
{
	for (int tilt = 0; tilt < 6; tilt++) {
		floats direction[3] = {principal->axis[0], principal->axis[1], principal->axis[2]};
		struct line line;

		direction[tilt / 2] += tilt % 2 ? -1.0F : 1.0F;
		project(blocks, direction, &line);
		refine(blocks, fit_stretch(blocks, &line, best->three, -0.1F, -0.1F), 2, best);
		refine(blocks, fit_stretch(blocks, &line, best->three, 0.1F, 0.1F), 2, best);
	}
}

/* Restarts one step away, in one channel or all. A lane that a round did not improve stays so in the next. */
static void nudge(const struct blocks *blocks, struct fit *best)
{
	static const float steps[][2] = {{1, -1}, {-1, 1}, {1, 0}, {0, 1},
					 {-1, 0}, {0, -1}, {1, 1}, {-1, -1}};
	static const float channels[][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}};
	ints better = all_ints(-1);

	for (int round = 0; round < 4 && any(better); round++) {
		better = all_ints(0);
		for (size_t i = 0; i < DSTOR_COUNT_OF(steps); i++) {
			for (size_t j = 0; j < DSTOR_COUNT_OF(channels); j++) {
				struct fit fit = *best;

				EACH_CHANNEL(c) {
					fit.ends[0][c] = clamp(fit.ends[0][c] + steps[i][0] * channels[j][c],
							       0, top_of(c));
					fit.ends[1][c] = clamp(fit.ends[1][c] + steps[i][1] * channels[j][c],
							       0, top_of(c));
				}
				better |= refine(blocks, fit, 1, best);
			}
		}
	}
}

static struct fit search(const struct blocks *blocks, const struct line *line, const struct plan *plan,
			 const struct stretches *stretches, ints three)
{
	struct fit best = fit_flat(blocks, three);

	refine(blocks, best, plan->passes, &best);
	for (int i = 0; i < stretches->count; i++) {
		for (int j = 0; j < stretches->count; j++) {
			float below = stretches->past[i], above = stretches->past[j];
			struct fit fit;

			/* Any longer, and the texels would still lie between two neighbouring colours. */
			if (below + above > 2.02F)
				continue;
			fit = fit_stretch(blocks, line, three, below, above);
			keep_better(&fit, &best);
			refine(blocks, fit, plan->passes, &best);
			if (!any(is_inexact(blocks, &best)))
				return best;
		}
	}
	if (plan->thorough)
		try_tilted_lines(blocks, line, &best);
	refine(blocks, best, 1, &best);
	if (plan->thorough)
		nudge(blocks, &best);
	return best;
}

/* ---- Blocks ---- */

static void pack(const struct blocks *blocks, const struct fit *fit, unsigned_ints *endpoints,
		 unsigned_ints *selectors)
{
	ints a = to_ints(fit->ends[0][0] * 2048 + fit->ends[0][1] * 32 + fit->ends[0][2]);
	ints b = to_ints(fit->ends[1][0] * 2048 + fit->ends[1][1] * 32 + fit->ends[1][2]);
	/* Equal endpoints mean three colours, but then every texel takes the first. */
	ints swap = pick_ints(fit->three, a > b, a < b), codes[4];
	struct planes planes;

	*endpoints = (unsigned_ints)pick_ints(swap, b, a) | (unsigned_ints)pick_ints(swap, a, b) << 16;
	codes[0] = swap & 1;
	codes[1] = 2 | (swap & ~fit->three & 1);
	codes[2] = 2 | (~swap & ~fit->three & 1);
	codes[3] = ~swap & 1;

	make_planes(fit, &planes);
	*selectors = (unsigned_ints){0};
	for (int i = 0; i < 16; i++) {
		ints takes[3], code = codes[0];

		find_nearest(&planes, blocks->texels[i], takes);
		FOR_UNROLLED(int k = 0; k < 3; k++)
			code = pick_ints(takes[k], codes[k + 1], code);
		*selectors |= (unsigned_ints)(code | (~blocks->opaque[i] & 3)) << 2 * i;
	}
}

/* Blocks of the job that wait until they fill the lanes. */
struct queue {
	size_t indices[LANES];
	int count;
};

/* Spare lanes repeat the first. */
static void load_queue(const struct dstor_bc15_job *job, const struct queue *queue, struct blocks *blocks,
		       struct line *line)
{
	const struct dstor_bc_texels *texels[LANES];

	for (int lane = 0; lane < LANES; lane++)
		texels[lane] = &job->texels[queue->indices[lane < queue->count ? lane : 0]];
	load(texels, job->options->format == DSTOR_BLOCK_BC1 && job->options->cutout, blocks);
	find_principal_line(blocks, line);
}

static void store_queue(const struct dstor_bc15_job *job, const struct queue *queue,
			const struct blocks *blocks, const struct fit *fit)
{
	unsigned_ints endpoints, selectors;

	pack(blocks, fit, &endpoints, &selectors);
	for (int lane = 0; lane < queue->count; lane++)
		dstor_bc15_store(job, queue->indices[lane],
				 (uint64_t)selectors[lane] << 32 | endpoints[lane]);
}

static void search_queue(const struct dstor_bc15_job *job, struct queue *queue)
{
	const struct plan *plan = &plans[job->options->effort];
	struct blocks blocks;
	struct line line;
	struct fit best;

	load_queue(job, queue, &blocks, &line);
	best = search(&blocks, &line, plan, &plan->four, blocks.count < 16);
	if (job->options->format == DSTOR_BLOCK_BC1 && any(is_inexact(&blocks, &best))) {
		struct fit three = search(&blocks, &line, plan, &plan->three, all_ints(-1));

		keep_better(&three, &best);
	}
	store_queue(job, queue, &blocks, &best);
	queue->count = 0;
}

static void add_to_search(const struct dstor_bc15_job *job, size_t index, struct queue *queue)
{
	queue->indices[queue->count++] = index;
	if (queue->count == LANES)
		search_queue(job, queue);
}

/* Stores the blocks that the plain start fits exactly, and passes the others on. */
static void sift_queue(const struct dstor_bc15_job *job, struct queue *queue, struct queue *to_search)
{
	struct blocks blocks;
	struct line line;
	struct fit fit;
	ints inexact;

	load_queue(job, queue, &blocks, &line);
	fit = fit_stretch(&blocks, &line, blocks.count < 16, 0, 0);
	inexact = is_inexact(&blocks, &fit);
	if (any(~inexact))
		store_queue(job, queue, &blocks, &fit);
	for (int lane = 0; lane < queue->count; lane++)
		if (inexact[lane])
			add_to_search(job, queue->indices[lane], to_search);
	queue->count = 0;
}

void AT_LEVEL(dstor_bc15_encode_colour)(const struct dstor_bc15_job *job)
{
	struct queue to_sift = {0}, to_search = {0};

	for (size_t i = 0; i < job->count; i++) {
		if (dstor_bc15_encode_flat(job, i))
			continue;
		if (job->options->effort == DSTOR_BC_FAST) {
			add_to_search(job, i, &to_search);
			continue;
		}
		to_sift.indices[to_sift.count++] = i;
		if (to_sift.count == LANES)
			sift_queue(job, &to_sift, &to_search);
	}
	if (to_sift.count)
		sift_queue(job, &to_sift, &to_search);
	if (to_search.count)
		search_queue(job, &to_search);
}

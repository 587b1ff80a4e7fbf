/*
 * The BC7 encoder. A candidate for a block is a mode and a shape, which is a partition or a rotation. It
 * splits the block into lines (line.h) that are fitted independently. A batch of blocks goes through three
 * stages:
 *
 * 1. Surveys (survey.c) estimate the error of every candidate. They go from one subset to three, and each
 * block's favourite is tried after each, so a block that is good enough by then skips the costlier ones.
 * 2. Trials fit (fit.c) the other candidates briefly, the best estimates first, while they might beat the
 *    block's least error so far.
 * 3. The final fits the best few again, with a longer search, and the winner is packed.
 *
 * This file only decides what to fit. It queues the lines of all blocks that want the same mode, so the
 * vector lanes stay full although each block takes its own way. No decision looks at another block, and all
 * errors are exact integers, so the bytes depend neither on the batch nor on the vector level.
 *
 * An alpha that is 0 or 255 throughout is pinned: no fit moves it, which in modes 6 and 7 fixes the p-bits.
 */
#include "base/util.h"
#include "bc/bc7/block.h"
#include "bc/bc7/line.h"
#include "bc/bc7/survey.h"

#include <string.h>

enum {
	BATCH = 128,
	FINALISTS = 6,
	ALPHA_MODES = 0xf0,
	ROTATIONS = 4,
	LAST_RESORT = 1 << 24, /* above any block's error, so only if no other mode is allowed */
};

struct effort {
	uint32_t floors[DSTOR_BC7_SURVEYS]; /* a block needs an error above this to be surveyed */
	uint8_t ranks;			    /* shapes to try, of each variant */
	float reach; /* a trial needs an estimate under the least error so far times this */
	struct dstor_bc7_search trial;
	uint8_t finalists;
	float margin; /* a finalist other than the first needs an error under the first's times this */
	struct dstor_bc7_search final;
};

static const struct effort efforts[] = {
	[DSTOR_BC_FAST] =
		{
			.floors = {0, 60, 40, LAST_RESORT},
			.ranks = 1,
			.reach = 0.9F,
			.trial = {.starts = 1, .rounds = 1},
			.finalists = 1,
			.final = {.starts = 3, .rounds = 1, .is_final = true},
		},
	[DSTOR_BC_DEFAULT] =
		{
			.floors = {0, 20, 8, 150},
			.ranks = 2,
			.reach = 1,
			.trial = {.starts = 3, .rounds = 1},
			.finalists = 1,
			.final = {.starts = 9, .rounds = 1, .is_final = true},
		},
	[DSTOR_BC_BEST] =
		{
			.ranks = DSTOR_BC7_RANKS,
			.reach = 2.5F,
			.trial = {.starts = 5, .rounds = 1},
			.finalists = FINALISTS,
			.margin = 1.4F,
			.final = {.starts = DSTOR_BC7_STARTS, .rounds = 2, .polish = true, .is_final = true},
		},
};

/* Survey by survey. Ties go to the earlier, so the modes with few fields lead. */
static const uint8_t variant_order[DSTOR_BC7_VARIANTS] = {5, 6, 4, DSTOR_BC7_MODE_4_SELECTED, 7, 1, 3, 0, 2};
static const uint8_t survey_starts[DSTOR_BC7_SURVEYS + 1] = {0, 4, 5, 7, 9};

/* By mode, the least that rounding the endpoints usually adds to a survey's estimate. */
static const uint8_t rounding_errors[DSTOR_BC7_MODES] = {20, 6, 30, 2, 12, 3, 2, 12};

struct candidate {
	uint32_t error;
	uint8_t variant, shape;
};

struct block {
	struct dstor_bc7_ranking ranking;
	uint8_t *bytes;
	bool flat, pinned;
	uint8_t modes, ranks;
	uint8_t tried[DSTOR_BC7_VARIANTS];     /* ranks; all of them, if no more are to be tried */
	uint8_t favourite;		       /* the variant with the lowest estimate */
	uint32_t alpha_error;		       /* of a mode without alpha */
	struct candidate finalists[FINALISTS]; /* the best first */
	uint32_t error;			       /* of @bytes */
};

/* Candidates of one variant that wait to be fitted together. */
struct queue {
	unsigned variant, count;
	struct entry {
		struct block *block;
		uint8_t shape;
		struct dstor_bc7_line lines[DSTOR_BC_SUBSETS_MAX];
	} entries[BATCH];
};

struct encoder {
	const struct effort *effort;
	dstor_bc7_survey_fn *survey;
	dstor_bc7_fit_fn *fit;
	uint8_t modes;
	unsigned count;
	struct block blocks[BATCH];
	struct queue queue;
};

static unsigned mode_of(unsigned variant)
{
	return variant == DSTOR_BC7_MODE_4_SELECTED ? 4 : variant;
}

static bool has_own_alpha(unsigned variant)
{
	return dstor_bc7_modes[mode_of(variant)].index_bits[1];
}

static unsigned lines_of(unsigned variant)
{
	return has_own_alpha(variant) ? 2 : dstor_bc7_modes[variant].subsets;
}

static uint32_t alpha_error_of(const struct block *block, unsigned variant)
{
	return ALPHA_MODES >> mode_of(variant) & 1 ? 0 : block->alpha_error;
}

static struct dstor_bc7_line_format format_of(unsigned variant, bool alpha_alone)
{
	const struct dstor_bc_mode *mode = &dstor_bc7_modes[mode_of(variant)];
	unsigned bits = mode->bits[alpha_alone ? DSTOR_BC_ALPHA : DSTOR_BC_RED];
	bool with_alpha = mode->bits[DSTOR_BC_ALPHA] && !has_own_alpha(variant);

	return (struct dstor_bc7_line_format){
		.channels = alpha_alone ? 1 : 3 + with_alpha,
		.bits = (uint8_t)(bits + (mode->parity != DSTOR_BC_PARITY_NONE)),
		.parity = mode->parity,
		.index_bits = mode->index_bits[alpha_alone ^ (variant == DSTOR_BC7_MODE_4_SELECTED)],
	};
}

/* ---- Fitting candidates ---- */

static void enqueue(struct queue *queue, struct block *block, unsigned shape)
{
	struct entry *entry = &queue->entries[queue->count++];
	bool rotates = has_own_alpha(queue->variant);

	entry->block = block;
	entry->shape = (uint8_t)shape;
	for (unsigned i = 0; i < lines_of(queue->variant); i++) {
		entry->lines[i] = (struct dstor_bc7_line){
			.texels = block->ranking.texels,
			.members = dstor_bc7_members(mode_of(queue->variant), shape, rotates ? 0 : i),
			.rotation = rotates ? entry->shape : 0,
			.pinned = block->pinned,
		};
	}
}

/* Fits lines @first to @last of each entry, sorted by size: a vector takes as long as its longest line. */
static void fit_lines(struct encoder *encoder, const struct dstor_bc7_search *search, unsigned first,
		      unsigned last)
{
	struct queue *queue = &encoder->queue;
	struct dstor_bc7_line_format format = format_of(queue->variant, first > 0);
	struct dstor_bc7_line *sorted[BATCH * DSTOR_BC_SUBSETS_MAX];
	unsigned places[18] = {0};

	for (unsigned e = 0; e < queue->count; e++) {
		for (unsigned i = first; i <= last; i++)
			places[__builtin_popcount(queue->entries[e].lines[i].members) + 1]++;
	}
	for (unsigned size = 1; size < DSTOR_COUNT_OF(places); size++)
		places[size] += places[size - 1];
	for (unsigned e = 0; e < queue->count; e++) {
		for (unsigned i = first; i <= last; i++) {
			struct dstor_bc7_line *line = &queue->entries[e].lines[i];

			sorted[places[__builtin_popcount(line->members)]++] = line;
		}
	}
	encoder->fit(&format, search, sorted, places[16]);
}

static void write_block(unsigned variant, const struct entry *entry)
{
	struct dstor_bc7_block block = {
		.mode = (uint8_t)mode_of(variant),
		.partition = entry->shape,
		.rotation = entry->shape,
		.selection = variant == DSTOR_BC7_MODE_4_SELECTED,
	};

	for (unsigned i = 0; i < lines_of(variant); i++) {
		const struct dstor_bc7_line *line = &entry->lines[i];
		bool alpha_alone = i && has_own_alpha(variant);
		struct dstor_bc7_line_format format = format_of(variant, alpha_alone);
		unsigned spare = 8 - format.bits, has_parity = format.parity != DSTOR_BC_PARITY_NONE;
		uint64_t indices = line->indices;

		for (unsigned end = 0; end < 2; end++) {
			uint8_t *stored = alpha_alone ? &block.ends[end][3] : block.ends[2 * i + end];

			for (unsigned c = 0; c < format.channels; c++)
				stored[c] = line->ends[end][c] >> (spare + has_parity);
			block.parity[2 * i + end] = has_parity && line->ends[end][0] >> spare & 1;
		}
		for (unsigned left = line->members; left; left &= left - 1, indices >>= 4)
			block.indices[alpha_alone][__builtin_ctz(left)] = indices & 15;
	}
	dstor_bc7_pack(&block, entry->block->bytes);
}

static void enter_finalist(struct block *block, unsigned finalists, struct candidate candidate)
{
	unsigned place = finalists;

	for (; place && candidate.error < block->finalists[place - 1].error; place--) {
		if (place < finalists)
			block->finalists[place] = block->finalists[place - 1];
	}
	if (place < finalists)
		block->finalists[place] = candidate;
}

/* Empties the queue. Finalists compete for their block's bytes, and others for a place in the final. */
static void run_queue(struct encoder *encoder, const struct dstor_bc7_search *search)
{
	struct queue *queue = &encoder->queue;
	unsigned variant = queue->variant, lines = lines_of(variant);

	if (!queue->count)
		return;
	if (has_own_alpha(variant)) {
		fit_lines(encoder, search, 0, 0);
		fit_lines(encoder, search, 1, 1);
	} else {
		fit_lines(encoder, search, 0, lines - 1);
	}

	for (const struct entry *entry = queue->entries; entry < queue->entries + queue->count; entry++) {
		struct block *block = entry->block;
		uint32_t error = alpha_error_of(block, variant);

		for (unsigned i = 0; i < lines; i++)
			error += entry->lines[i].error;
		if (!search->is_final) {
			enter_finalist(block, encoder->effort->finalists,
				       (struct candidate){error, (uint8_t)variant, entry->shape});
		} else if (error < block->error) {
			block->error = error;
			write_block(variant, entry);
		}
	}
	queue->count = 0;
}

/* ---- The stages ---- */

/* A flat block needs no survey: any candidate may be exact, and all partitions are alike. */
static void rank_flat(struct block *block)
{
	for (unsigned variant = 0; variant < DSTOR_BC7_VARIANTS; variant++) {
		for (int32_t shape = 0; shape < ROTATIONS; shape++) {
			block->ranking.at[variant][shape] = !shape || has_own_alpha(variant)
								    ? DSTOR_BC7_LOSSLESS | shape
								    : DSTOR_BC7_UNRANKED;
		}
		if (block->modes >> mode_of(variant) & 1)
			block->tried[variant] = 0;
	}
}

static void admit(struct encoder *encoder, const struct dstor_bc_texels *texels, uint8_t *bytes)
{
	struct block *block = &encoder->blocks[encoder->count++];
	uint32_t alpha_error = 0;

	for (unsigned t = 0; t < 16; t++)
		alpha_error += (255 - texels->at[t][3]) * (255 - texels->at[t][3]);

	bool opaque = alpha_error == 0, clear = alpha_error == 16 * 255 * 255;

	block->ranking.texels = texels;
	block->bytes = bytes;
	block->flat = memcmp(texels->at[0], texels->at[1], 15 * sizeof(texels->at[0])) == 0;
	block->pinned = opaque || clear;
	block->alpha_error = alpha_error;
	block->error = UINT32_MAX;
	for (unsigned f = 0; f < FINALISTS; f++)
		block->finalists[f].error = UINT32_MAX;

	block->ranks = block->flat ? ROTATIONS : encoder->effort->ranks;
	memset(block->tried, block->ranks, sizeof(block->tried));
	block->modes = encoder->modes;
	if (clear && block->modes & ALPHA_MODES)
		block->modes &= ALPHA_MODES;
	if (opaque && block->modes & 1 << 3)
		block->modes &= 0x7f; /* mode 7 is mode 3 with coarser colours */
	if (block->flat)
		rank_flat(block);
}

static float estimate_of(const struct block *block, unsigned variant, unsigned rank)
{
	float estimate;

	memcpy(&estimate, &block->ranking.at[variant][rank], sizeof(estimate));
	if (block->flat)
		return estimate;
	return estimate + (float)(rounding_errors[mode_of(variant)] + alpha_error_of(block, variant));
}

static bool is_promising(const struct encoder *encoder, const struct block *block, unsigned variant,
			 unsigned rank)
{
	return estimate_of(block, variant, rank) < (float)block->finalists[0].error * encoder->effort->reach;
}

/* Tries the next shape of @variant, in each block that has a promising one. Return: whether any had. */
static bool run_trials(struct encoder *encoder, unsigned variant, bool favourites_only)
{
	encoder->queue.variant = variant;
	for (struct block *block = encoder->blocks; block < encoder->blocks + encoder->count; block++) {
		unsigned rank = block->tried[variant];

		if (rank == block->ranks || (favourites_only && block->favourite != variant))
			continue;
		if (is_promising(encoder, block, variant, rank)) {
			enqueue(&encoder->queue, block,
				block->ranking.at[variant][rank] & DSTOR_BC7_SHAPE_MASK);
			block->tried[variant]++;
		} else {
			/* Estimates only rise from here, and the error only falls. */
			block->tried[variant] = block->ranks;
		}
	}

	bool tried = encoder->queue.count;

	run_queue(encoder, &encoder->effort->trial);
	return tried;
}

/* Surveys the blocks that may gain from it, and tries for each the candidate with the lowest estimate. */
static void run_survey(struct encoder *encoder, enum dstor_bc7_survey survey)
{
	const uint8_t *first = variant_order + survey_starts[survey],
		      *end = variant_order + survey_starts[survey + 1];
	const struct effort *effort = encoder->effort;
	struct dstor_bc7_ranking *rankings[BATCH];
	unsigned modes = 0;
	size_t count = 0;

	for (const uint8_t *variant = first; variant < end; variant++)
		modes |= 1U << mode_of(*variant);
	for (struct block *block = encoder->blocks; block < encoder->blocks + encoder->count; block++) {
		uint32_t floor = effort->floors[survey] + alpha_error_of(block, *first);

		block->favourite = DSTOR_BC7_VARIANTS;
		if (!block->flat && block->modes & modes && block->finalists[0].error > floor)
			rankings[count++] = &block->ranking;
	}
	encoder->survey(survey, effort->ranks, rankings, count);

	for (size_t i = 0; i < count; i++) {
		struct block *block = DSTOR_CONTAINER_OF(rankings[i], struct block, ranking);

		for (const uint8_t *variant = first; variant < end; variant++) {
			if (!(block->modes >> mode_of(*variant) & 1))
				continue;
			block->tried[*variant] = 0;
			if (block->favourite == DSTOR_BC7_VARIANTS ||
			    estimate_of(block, *variant, 0) < estimate_of(block, block->favourite, 0))
				block->favourite = *variant;
		}
	}
	for (const uint8_t *variant = first; variant < end; variant++)
		run_trials(encoder, *variant, true);
}

static void run_finals(struct encoder *encoder, unsigned variant)
{
	const struct effort *effort = encoder->effort;

	encoder->queue.variant = variant;
	for (struct block *block = encoder->blocks; block < encoder->blocks + encoder->count; block++) {
		float bound = (float)block->finalists[0].error * effort->margin;

		for (unsigned f = 0;
		     f < effort->finalists && (!f || (float)block->finalists[f].error < bound); f++) {
			if (block->finalists[f].variant != variant)
				continue;
			enqueue(&encoder->queue, block, block->finalists[f].shape);
			if (encoder->queue.count == BATCH)
				run_queue(encoder, &effort->final);
		}
	}
	run_queue(encoder, &effort->final);
}

static void encode_batch(struct encoder *encoder)
{
	for (unsigned survey = 0; survey < DSTOR_BC7_SURVEYS; survey++)
		run_survey(encoder, survey);

	for (unsigned left = (1U << DSTOR_BC7_VARIANTS) - 1; left;) {
		for (unsigned v = 0; v < DSTOR_BC7_VARIANTS; v++) {
			if (left >> v & 1 && !run_trials(encoder, variant_order[v], false))
				left &= ~(1U << v);
		}
	}
	for (unsigned v = 0; v < DSTOR_BC7_VARIANTS; v++)
		run_finals(encoder, variant_order[v]);
	encoder->count = 0;
}

static bool repeats(const struct dstor_bc_texels *texels, size_t i)
{
	return i && memcmp(&texels[i], &texels[i - 1], sizeof(*texels)) == 0;
}

void dstor_bc7_encode(const struct dstor_bc_options *options, const struct dstor_bc_texels *texels,
		      size_t count, uint8_t *blocks)
{
	struct encoder encoder;

	encoder.effort = &efforts[options->effort];
	encoder.survey = FOR_LEVEL(dstor_bc7_survey, options->simd);
	encoder.fit = FOR_LEVEL(dstor_bc7_fit, options->simd);
	encoder.modes = options->bc7_modes;
	encoder.count = encoder.queue.count = 0;

	for (size_t i = 0; i < count; i++) {
		if (!repeats(texels, i))
			admit(&encoder, &texels[i], blocks + 16 * i);
		if (encoder.count == BATCH || i + 1 == count)
			encode_batch(&encoder);
	}
	for (size_t i = 0; i < count; i++) {
		if (repeats(texels, i))
			memcpy(blocks + 16 * i, blocks + 16 * (i - 1), 16);
	}
}

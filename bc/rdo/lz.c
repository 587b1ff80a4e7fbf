/*
 * A part is two fields, its ends and then its selectors. Each is either literal bytes, priced by how often
 * they occur, or a match with the same field of an earlier block. A match that goes on from the field before
 * is nearly free.
 *
 * Selectors are most of the bytes, so many earlier ones are tried. Each is kept as a unit vector, whose
 * product with the block's texels along their line tells how well new ends would make it fit. Only the best
 * are fitted.
 *
 * Here a line's low end is simply the one that is stored first.
 */
#include "bc/rdo/lz.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bc/rdo/literals.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
	BLOCKS_MAX = 8192,
	VECTOR_LENGTH = 1 << 10,
	PATTERN_TRIES = 1024,
	SHORTLIST = 6,
	SHADE_TRIES = 64,
	SHADE_END_TRIES = 24,
	NEAR_SELECTOR_TRIES = 3,
	MATCH_BYTES_MIN = 4,
	PRICING_BLOCKS = 128, /* literals are priced again after this many */
};

/* Roughly what zstd spends on a match: for a further field, at the last distance, and besides a new one. */
#define LONGER_BITS 1.5F
#define AGAIN_BITS 8.0F
#define MATCH_BITS 10.0F

struct history {
	const struct rdo_part *part;
	unsigned end_bytes;
	uint64_t end_mask;
	uint64_t plain[BLOCKS_MAX], bits[BLOCKS_MAX];
	struct rdo_look looks[BLOCKS_MAX];
	uint16_t newest[1 << RDO_SHADE_BITS], older[BLOCKS_MAX]; /* chains by shade: a block plus 1, or 0 */
	uint16_t last_ends[1 << 16], last_selectors[1 << 16];	 /* by hash: a block plus 1, or 0 */
	unsigned pattern_count;
	int16_t vectors[BLOCKS_MAX][DSTOR_BC_PIXELS] __attribute__((aligned(16)));
	uint16_t patterns[BLOCKS_MAX]; /* the first block with each set of selectors, which the vectors follow
					*/
};

struct lz {
	float literal_bits[256];
	uint32_t literal_counts[256];
	unsigned distance; /* in blocks, of the match that the last field ended with, or 0 */
	unsigned recent;   /* the same, of the last match */
	struct history histories[2];
};

struct visit {
	struct lz *lz;
	struct history *history;
	const struct rdo_part *part;
	unsigned block;
	struct rdo_goal goal;
	uint64_t bits;
	unsigned distances[2]; /* of the ends and the selectors, or 0 for literals */
	float cost;
};

static uint64_t pack_end(const struct rdo_part *part, const uint16_t *end)
{
	if (part->channels == 1)
		return end[0] ^ part->is_signed << 7;
	return end[DSTOR_BC_RED] << 8 | end[DSTOR_BC_GREEN] << 3 | end[DSTOR_BC_BLUE] >> 3;
}

static void unpack_end(const struct rdo_part *part, uint64_t bits, uint16_t *end)
{
	if (part->channels == 1) {
		end[0] = (uint8_t)(bits ^ part->is_signed << 7);
		return;
	}
	end[DSTOR_BC_RED] = bits >> 8 & 0xf8;
	end[DSTOR_BC_GREEN] = bits >> 3 & 0xfc;
	end[DSTOR_BC_BLUE] = bits << 3 & 0xf8;
}

static uint64_t pack_line(const struct history *history, const struct bcpack_line *line)
{
	return pack_end(history->part, line->low) | pack_end(history->part, line->high)
							    << 4 * history->end_bytes;
}

static uint8_t parity_of(const struct rdo_part *part, const struct bcpack_line *line)
{
	uint64_t flip = part->is_signed << 7;

	return (pack_end(part, line->low) ^ flip) <= (pack_end(part, line->high) ^ flip);
}

static struct bcpack_line unpack_line(const struct history *history, uint64_t bits)
{
	struct bcpack_line line = {0};

	if (history->end_bytes) {
		unpack_end(history->part, bits, line.low);
		unpack_end(history->part, bits >> 4 * history->end_bytes, line.high);
		line.parity = parity_of(history->part, &line);
	}
	return line;
}

static unsigned index_of(const struct history *history, unsigned parity, unsigned rank)
{
	return history->end_bytes ? history->part->pass->stored_index[parity][0][rank] : rank;
}

static void unpack_ranks(const struct history *history, uint64_t bits, unsigned parity, uint8_t *ranks)
{
	unsigned width = history->part->pass->ramp_bits[0];
	uint8_t rank_of[RDO_RANKS_MAX];

	for (unsigned rank = 0; rank < 1U << width; rank++)
		rank_of[index_of(history, parity, rank)] = (uint8_t)rank;
	bits >>= 8 * history->end_bytes;
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++, bits >>= width)
		ranks[pixel] = rank_of[bits & ((1U << width) - 1)];
}

static uint16_t hash_of(uint64_t bits)
{
	return (uint16_t)(bits * 0x9e3779b97f4a7c15 >> 48);
}

static float literal_bits(const struct lz *lz, uint64_t bits, unsigned first, unsigned end)
{
	float sum = 0;

	for (unsigned byte = first; byte < end; byte++)
		sum += lz->literal_bits[bits >> 8 * byte & 255];
	return sum;
}

/* @before is the distance of the match that the field before ended with. */
static float match_bits(const struct lz *lz, unsigned before, unsigned distance)
{
	if (distance == before)
		return LONGER_BITS;
	if (distance == lz->recent)
		return AGAIN_BITS;
	return MATCH_BITS + (float)(31 - __builtin_clz(distance));
}

/* How far back the field under @mask last had these bits, or 0. */
static unsigned find_field(const struct visit *visit, const uint16_t *last, uint64_t bits, uint64_t mask,
			   unsigned before)
{
	const uint64_t *earlier = visit->history->bits;
	unsigned block = visit->block, link = last[hash_of(bits & mask)];

	if (before && !((earlier[block - before] ^ bits) & mask))
		return before;
	return link && !((earlier[link - 1] ^ bits) & mask) ? block + 1 - link : 0;
}

/* Prices @bits as a match of the block that lies @distance back, or as two fields if that is 0. */
static void offer(struct visit *visit, uint64_t bits, float error, unsigned distance)
{
	const struct history *history = visit->history;
	const struct lz *lz = visit->lz;
	unsigned before = lz->distance, ends = distance, selectors = distance;
	float size;

	if (error >= visit->cost)
		return;
	if (distance) {
		size = match_bits(lz, before, distance) + LONGER_BITS;
	} else {
		float literals = literal_bits(lz, bits, history->end_bytes, RDO_PART_BYTES);

		size = literal_bits(lz, bits, 0, history->end_bytes);
		ends = history->end_bytes
			       ? find_field(visit, history->last_ends, bits, history->end_mask, before)
			       : before;
		if (ends && (history->end_bytes >= MATCH_BYTES_MIN || ends == before) &&
		    match_bits(lz, before, ends) < size)
			size = match_bits(lz, before, ends);
		else if (history->end_bytes)
			ends = 0;
		selectors = find_field(visit, history->last_selectors, bits, ~history->end_mask, ends);
		if (selectors && match_bits(lz, ends, selectors) >= literals)
			selectors = 0;
		size += selectors ? match_bits(lz, ends, selectors) : literals;
	}
	if (error + visit->goal.lambda * size < visit->cost) {
		visit->cost = error + visit->goal.lambda * size;
		visit->bits = bits;
		visit->distances[0] = ends;
		visit->distances[1] = selectors;
	}
}

static void offer_ranks(struct visit *visit, uint64_t bits, const struct rdo_errors *errors,
			const uint8_t *ranks)
{
	float error = dstor_rdo_error(errors, ranks);

	if (error < visit->cost)
		offer(visit, bits, error + dstor_rdo_blockiness(visit->part, &visit->goal, errors, ranks), 0);
}

/* Gives the ends of @bits the selectors with the least error. */
static void try_ends(struct visit *visit, uint64_t bits)
{
	const struct history *history = visit->history;
	struct bcpack_line line = unpack_line(history, bits);
	unsigned width = visit->part->pass->ramp_bits[0];
	uint8_t ranks[DSTOR_BC_PIXELS];
	struct rdo_errors errors;

	bits &= history->end_mask;
	dstor_rdo_errors(visit->part, &visit->goal, &line, &errors);
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		ranks[pixel] = (uint8_t)rdo_cheapest(errors.at[pixel], visit->part->quads);
		bits |= (uint64_t)index_of(history, line.parity, ranks[pixel])
			<< (8 * history->end_bytes + width * pixel);
	}
	offer_ranks(visit, bits, &errors, ranks);
}

static void try_block(struct visit *visit, unsigned distance)
{
	const struct history *history = visit->history;
	unsigned block = visit->block - distance;

	if (distance && distance <= visit->block)
		offer(visit, history->bits[block],
		      rdo_distance(visit->part, &visit->goal, &history->looks[block], visit->cost), distance);
}

static void try_bits(struct visit *visit, uint64_t bits)
{
	struct bcpack_line line = unpack_line(visit->history, bits);
	uint8_t ranks[DSTOR_BC_PIXELS];
	struct rdo_errors errors;

	unpack_ranks(visit->history, bits, line.parity, ranks);
	dstor_rdo_errors(visit->part, &visit->goal, &line, &errors);
	offer_ranks(visit, bits, &errors, ranks);
}

static void fit_channel(const struct rdo_part *part, const struct rdo_sums *sums, unsigned channel,
			struct bcpack_line *line)
{
	unsigned bits = rdo_end_bits(part->channels, channel);
	float low, high, least = FLT_MAX, half_step = (float)(256 >> bits) / 2;

	dstor_rdo_solve(sums, channel, (float)(line->high[channel] - line->low[channel]), &low, &high);
	for (unsigned corner = 0; corner < 4; corner++) {
		int first = rdo_nearest_end(part, low + (corner & 1 ? half_step : -half_step), bits);
		int second = rdo_nearest_end(part, high + (corner & 2 ? half_step : -half_step), bits);
		float error = rdo_ends_error(sums, part->channels, channel, first, second);

		if (error < least) {
			least = error;
			line->low[channel] = (uint16_t)first;
			line->high[channel] = (uint16_t)second;
		}
	}
}

/* Gives the selectors of @bits the ends that suit them. */
static void try_selectors(struct visit *visit, uint64_t bits)
{
	const struct history *history = visit->history;
	const struct rdo_part *part = visit->part;
	struct bcpack_line line = unpack_line(history, bits);
	uint8_t ranks[DSTOR_BC_PIXELS];
	struct rdo_sums sums;

	if (history->end_bytes) {
		unpack_ranks(history, bits, line.parity, ranks);
		dstor_rdo_sums(part, &visit->goal, line.parity, ranks, &sums);
		for (unsigned channel = 0; channel < part->channels; channel++)
			fit_channel(part, &sums, channel, &line);

		/* Some old GPUs would read BC2 and BC3 with three colours, as in BC1. */
		if (part->pass->type == BCPACK_PASS_COLOUR &&
		    pack_end(part, line.low) < pack_end(part, line.high))
			return;
		bits = (bits & ~history->end_mask) | pack_line(history, &line);
	}
	try_bits(visit, bits);
}

/* Without their mean, and scaled to a length of VECTOR_LENGTH. */
static void make_vector(const float *values, int16_t *vector)
{
	float mean = 0, squares = 1e-6F;

	for (unsigned i = 0; i < DSTOR_BC_PIXELS; i++)
		mean += values[i] / DSTOR_BC_PIXELS;
	for (unsigned i = 0; i < DSTOR_BC_PIXELS; i++)
		squares += (values[i] - mean) * (values[i] - mean);

	float scale = VECTOR_LENGTH / sqrtf(squares);

	for (unsigned i = 0; i < DSTOR_BC_PIXELS; i++)
		vector[i] = (int16_t)((values[i] - mean) * scale);
}

/* A look along the line of @bits, from its greater end to its lesser one. */
static void project(const struct history *history, const struct rdo_look *look, uint64_t bits,
		    int16_t *vector)
{
	struct bcpack_line line = unpack_line(history, bits);
	float values[DSTOR_BC_PIXELS] = {0};
	bool is_point = memcmp(line.low, line.high, sizeof(line.low)) == 0;

	for (unsigned channel = 0; channel < history->part->channels; channel++) {
		int direction =
			is_point ? -1 : (line.high[channel] - line.low[channel]) * (line.parity ? -1 : 1);

		for (unsigned i = 0; i < DSTOR_BC_PIXELS; i++)
			values[i] += (float)(direction * look->at[channel][i]);
	}
	make_vector(values, vector);
}

static void try_patterns(struct visit *visit)
{
	const struct history *history = visit->history;
	unsigned count = history->pattern_count, first = count > PATTERN_TRIES ? count - PATTERN_TRIES : 0;
	int scores[SHORTLIST] = {0};
	unsigned found[SHORTLIST] = {0};
	int16_t vector[DSTOR_BC_PIXELS] __attribute__((aligned(16)));

	project(history, &visit->goal.look, history->plain[visit->block], vector);
	for (unsigned i = count; i-- > first;) {
		int score = 0, rank = SHORTLIST - 1;

		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
			score += vector[pixel] * history->vectors[i][pixel];
		if (score <= scores[rank])
			continue;
		for (; rank && score > scores[rank - 1]; rank--) {
			scores[rank] = scores[rank - 1];
			found[rank] = found[rank - 1];
		}
		scores[rank] = score;
		found[rank] = i;
	}

	uint64_t ends = visit->bits & history->end_mask;

	for (int i = 0; i < SHORTLIST && scores[i]; i++) {
		uint64_t bits = history->bits[history->patterns[found[i]]];

		try_selectors(visit, bits);
		try_bits(visit, (bits & ~history->end_mask) | ends);
	}
}

static void remember(struct visit *visit)
{
	struct history *history = visit->history;
	struct lz *lz = visit->lz;
	unsigned block = visit->block;
	uint64_t bits = visit->bits;
	struct rdo_look *look = &history->looks[block];

	dstor_rdo_look(visit->part, bits, look);
	if (!find_field(visit, history->last_selectors, bits, ~history->end_mask, 0)) {
		project(history, look, bits, history->vectors[history->pattern_count]);
		history->patterns[history->pattern_count++] = (uint16_t)block;
	}
	history->bits[block] = bits;
	history->last_ends[hash_of(bits & history->end_mask)] = (uint16_t)(block + 1);
	history->last_selectors[hash_of(bits & ~history->end_mask)] = (uint16_t)(block + 1);
	if (!block || bits != history->bits[block - 1]) {
		history->older[block] = history->newest[rdo_shade(look)];
		history->newest[rdo_shade(look)] = (uint16_t)(block + 1);
	}
	for (unsigned byte = 0; byte < RDO_PART_BYTES; byte++)
		lz->literal_counts[bits >> 8 * byte & 255] += !visit->distances[byte >= history->end_bytes];
	lz->distance = visit->distances[1];
	for (unsigned field = 0; field < 2; field++)
		lz->recent = visit->distances[field] ? visit->distances[field] : lz->recent;
}

static void choose_part(struct lz *lz, struct history *history, unsigned block)
{
	struct visit visit = {.lz = lz,
			      .history = history,
			      .part = history->part,
			      .block = block,
			      .bits = history->plain[block],
			      .cost = RDO_FORBIDDEN};
	unsigned columns = visit.part->tile->columns;
	unsigned near[] = {lz->distance, lz->recent, 1, columns, 2, columns - 1, columns + 1};

	dstor_rdo_goal(visit.part, block, &visit.goal);
	try_bits(&visit, history->plain[block]);
	for (unsigned i = 0; i < DSTOR_COUNT_OF(near); i++)
		try_block(&visit, near[i]);
	if (visit.cost > visit.goal.lambda * AGAIN_BITS) {
		unsigned link = history->newest[rdo_shade(&visit.goal.look)];

		for (unsigned i = 0; i < DSTOR_COUNT_OF(near); i++)
			if (near[i] && near[i] <= block)
				try_ends(&visit, history->bits[block - near[i]]);
		for (unsigned tried = 0; link && tried < SHADE_TRIES;
		     tried++, link = history->older[link - 1]) {
			try_block(&visit, block + 1 - link);
			if (tried < SHADE_END_TRIES && history->end_bytes >= MATCH_BYTES_MIN)
				try_ends(&visit, history->bits[link - 1]);
		}
		for (unsigned i = 0; i < NEAR_SELECTOR_TRIES; i++)
			if (near[i] && near[i] <= block)
				try_selectors(&visit, history->bits[block - near[i]]);
		try_patterns(&visit);
	}
	remember(&visit);
	dstor_rdo_store(visit.part, block, visit.bits);
}

int dstor_rdo_lz(const struct rdo_part *parts, unsigned count)
{
	DSTOR_CLEANUP(dstor_freep) struct lz *lz = calloc(1, sizeof(*lz));
	unsigned blocks = parts->tile->columns * parts->tile->rows;

	if ((uint64_t)parts->tile->columns * parts->tile->rows > BLOCKS_MAX)
		return dstor_fail(EINVAL, "a tile to optimise for LZ has at most %d blocks", BLOCKS_MAX);
	if (!lz)
		return dstor_fail(ENOMEM, "out of memory for optimising a tile");
	for (unsigned i = 0; i < count; i++) {
		struct history *history = &lz->histories[i];

		history->part = &parts[i];
		history->end_bytes = RDO_PART_BYTES - 2 * parts[i].pass->ramp_bits[0];
		history->end_mask = (1ULL << 8 * history->end_bytes) - 1;
		for (unsigned block = 0; block < blocks; block++)
			history->plain[block] = dstor_rdo_load(&parts[i], block);
	}
	for (unsigned block = 0; block < blocks; block++) {
		if (block % PRICING_BLOCKS == 0)
			rdo_price_literals(lz->literal_counts, lz->literal_bits);
		for (unsigned i = 0; i < count; i++)
			choose_part(lz, &lz->histories[i], block);
	}
	return 0;
}

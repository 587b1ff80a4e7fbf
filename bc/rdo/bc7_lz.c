/*
 * For zstd, zlib and LZ4. A block's bytes are literals, priced by how often they occur, or matches with the
 * same bytes of an earlier block. In every mode the endpoints are the head of a block and the indices its
 * tail, so a candidate takes one or both from earlier blocks, and fits the other to them.
 *
 * Heads come from blocks nearby and of like brightness. Tails come from the blocks whose light and shade
 * correlate best with this one's, whatever their colour and contrast.
 */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bc/rdo/bc7_lines.h"
#include "bc/rdo/bc7_shelves.h"
#include "bc/rdo/bc7_ways.h"
#include "bc/rdo/literals.h"
#include "codec/bcpack/encoder/split.h"

#include <math.h>

/* Roughly zstd's prices. A match at a new distance also costs the distance's logarithm, in blocks. */
#define MATCH_BITS 10
#define RECENT_MATCH_BITS 6
#define LONGER_MATCH_BITS 1

/* What a match that reaches its block's end may save in the next. */
#define OPEN_MATCH_BITS 2.0F

/* A block that costs less than these will find no better tail, and no better indices of its own. */
#define TAIL_BITS_MIN 16
#define INDICES_BITS_MIN 40

enum {
	BLOCK_BYTES = 16,
	MATCH_MIN = 3,
	HEADS_TRIED = 24,
	PATTERNS_TRIED = 2048,
	SHORTLIST = 12, /* of those, to be fitted */
	PATTERN_ONE = 1 << 10,
	REPRICE_BLOCKS = 64,
};

/* A block's places along its axis, scaled to a length of PATTERN_ONE. */
struct pattern {
	int16_t places[DSTOR_BC_PIXELS];
};

struct lz {
	const struct dstor_rdo_tile *tile;
	float literal_bits[256];
	uint32_t literal_counts[256];
	unsigned open;	 /* the distance in blocks of the match that the last block ended in, or 0 */
	unsigned recent; /* that of the last match */
	unsigned last_of_mode[DSTOR_BC7_MODES];	 /* a block plus 1, or 0 */
	uint16_t last_of_family[BC7_BLOCKS_MAX]; /* the same */
	struct bc7_shelves shelves;
	struct dstor_bc_texels decoded[BC7_BLOCKS_MAX];
	struct bcpack_block fields[BC7_BLOCKS_MAX];

	/* Of the blocks that brought a new tail. */
	unsigned pattern_count;
	struct pattern patterns[BC7_BLOCKS_MAX];
	uint16_t pattern_blocks[BC7_BLOCKS_MAX];
};

struct parse {
	float bits;
	unsigned literals; /* a bit for each byte */
	unsigned open, recent;
};

struct candidate {
	uint8_t bytes[BLOCK_BYTES];
	struct parse parse;
	float cost;
	unsigned tail; /* the distance of the block that it came from, or 0 */
};

struct visit {
	struct lz *lz;
	unsigned block;
	struct bc7_target target;
	float lambda;
	struct candidate best, best_tail;
};

static uint8_t *bytes_of(const struct lz *lz, unsigned block)
{
	return lz->tile->blocks + (size_t)BLOCK_BYTES * block;
}

/* Bit i is set if byte i is equal. */
static unsigned equal_bytes(const uint8_t *a, const uint8_t *b)
{
	unsigned equal = 0;

	for (unsigned half = 0; half < 2; half++) {
		uint64_t differing = bc7_load(a).words[half] ^ bc7_load(b).words[half],
			 low = 0x7f7f7f7f7f7f7f7f;
		uint64_t zeros = ~(((differing & low) + low) | differing | low);

		equal |= (unsigned)((zeros >> 7) * 0x0102040810204080 >> 56) << 8 * half;
	}
	return equal;
}

/* Takes the run of literals that saves most as a match at one of @distances. False if none saves any. */
static bool take_match(const struct lz *lz, const float *sums, const unsigned *distances,
		       const unsigned *equals, unsigned count, struct parse *parse)
{
	unsigned best_run = 0, best_distance = 0;
	float best = 0;

	for (unsigned i = 0; i < count; i++) {
		unsigned distance = distances[i];
		float fresh = distance == parse->recent
				      ? RECENT_MATCH_BITS
				      : MATCH_BITS + (float)(31 - __builtin_clz(distance | 1));

		for (unsigned left = equals[i] & parse->literals; left;) {
			unsigned first = __builtin_ctz(left), end = __builtin_ctz(left + (1U << first)),
				 run = (1U << end) - (1U << first);
			bool goes_on = first == 0 && distance == lz->open;
			float saved = sums[end] - sums[first] - (goes_on ? LONGER_MATCH_BITS : fresh) +
				      (end == BLOCK_BYTES ? OPEN_MATCH_BITS : 0);

			left &= ~run;
			if (saved > best && (goes_on || end - first >= MATCH_MIN)) {
				best = saved;
				best_run = run;
				best_distance = distance;
			}
		}
	}
	if (!best_run)
		return false;
	parse->bits -= best;
	parse->literals &= ~best_run;
	parse->open = best_run >> (BLOCK_BYTES - 1) ? best_distance : parse->open;
	parse->recent = parse->open ? parse->open : best_distance;
	return true;
}

static struct parse parse_block(const struct visit *visit, const uint8_t *bytes, unsigned head, unsigned tail)
{
	const struct lz *lz = visit->lz;
	unsigned alike = lz->last_of_mode[__builtin_ctz(bytes[0])];
	unsigned distances[] = {lz->recent, head, tail, alike ? visit->block + 1 - alike : 0},
		 equals[DSTOR_COUNT_OF(distances)];
	float sums[BLOCK_BYTES + 1] = {0}; /* of the literals before each byte */

	for (unsigned i = 0; i < BLOCK_BYTES; i++)
		sums[i + 1] = sums[i] + lz->literal_bits[bytes[i]];
	for (unsigned i = 0; i < DSTOR_COUNT_OF(distances); i++)
		equals[i] = distances[i] ? equal_bytes(bytes, bytes_of(lz, visit->block - distances[i])) : 0;

	struct parse parse = {sums[BLOCK_BYTES], (1U << BLOCK_BYTES) - 1, 0, lz->recent};

	while (take_match(lz, sums, distances, equals, DSTOR_COUNT_OF(distances), &parse))
		;
	return parse;
}

/* @head and @tail are distances at which @bytes may match, or 0. */
static void offer(struct visit *visit, const uint8_t *bytes, const struct dstor_bc_texels *decoded,
		  unsigned head, unsigned tail)
{
	bool has_only_tail = tail && !head;
	float limit = (has_only_tail ? visit->best_tail : visit->best).cost;
	float error = bc7_distortion(&visit->target, decoded, limit);

	if (error >= limit)
		return;

	struct candidate candidate = {.parse = parse_block(visit, bytes, head, tail), .tail = tail};

	memcpy(candidate.bytes, bytes, BLOCK_BYTES);
	candidate.cost = error + visit->lambda * candidate.parse.bits;
	if (candidate.cost < visit->best.cost)
		visit->best = candidate;
	if (has_only_tail && candidate.cost < visit->best_tail.cost)
		visit->best_tail = candidate;
}

static void try_bytes(struct visit *visit, const uint8_t *bytes, unsigned head, unsigned tail)
{
	struct dstor_bc_texels decoded;

	dstor_bc7_decode(bytes, 1, &decoded);
	offer(visit, bytes, &decoded, head, tail);
}

static void try_fields(struct visit *visit, const struct bcpack_block *fields, unsigned head, unsigned tail)
{
	uint8_t bytes[BLOCK_BYTES];

	bc7_store(bytes, dstor_bcpack_join(BC7_PASS, false, fields));
	try_bytes(visit, bytes, head, tail);
}

static void try_copy(struct visit *visit, unsigned distance)
{
	unsigned from = visit->block - distance;

	if (from < visit->block)
		offer(visit, bytes_of(visit->lz, from), &visit->lz->decoded[from], distance, distance);
}

static void try_tail(struct visit *visit, unsigned distance)
{
	if (visit->block - distance >= visit->block)
		return;

	struct bcpack_block fields = visit->lz->fields[visit->block - distance];

	dstor_bc7_closest_lines(&visit->target, &fields);
	try_fields(visit, &fields, 0, distance);
}

/* With indices of its own, and with the best tail. */
static void try_head(struct visit *visit, unsigned distance)
{
	unsigned from = visit->block - distance;

	if (from >= visit->block)
		return;

	struct bcpack_block fields = visit->lz->fields[from];
	const struct candidate *tail = &visit->best_tail;

	if (tail->tail && __builtin_ctz(tail->bytes[0]) == fields.mode) {
		uint8_t bytes[BLOCK_BYTES];

		memcpy(bytes, tail->bytes, BLOCK_BYTES);
		memcpy(bytes, bytes_of(visit->lz, from), 32 - __builtin_clz(tail->parse.literals | 1));
		try_bytes(visit, bytes, distance, tail->tail);
	}
	if (visit->best.cost > INDICES_BITS_MIN * visit->lambda) {
		dstor_bc7_closest_ranks(&visit->target, &fields);
		try_fields(visit, &fields, distance, 0);
	}
}

/* Blocks of one line, whose unused alpha is a run of bytes that always match. */
static void try_simple_modes(struct visit *visit, const struct bc7_axis *axis)
{
	static const struct bcpack_block forms[] = {
		{.mode = 6}, {.mode = 5}, {.mode = 4}, {.mode = 4, .shape = 4}};

	for (const struct bcpack_block *form = forms; form < forms + DSTOR_COUNT_OF(forms); form++) {
		struct bcpack_block fields = *form;
		unsigned rank_bits = dstor_bc7_modes[form->mode].index_bits[form->shape / 4];

		if (!(visit->target.modes >> form->mode & 1))
			continue;
		dstor_bc7_rank_along(axis, bc7_members(0, 0), axis->least, axis->most - axis->least,
				     (1U << rank_bits) - 1, fields.ranks[0]);
		dstor_bc7_closest_lines(&visit->target, &fields);
		dstor_bc7_closest_ranks(&visit->target, &fields);
		dstor_bc7_closest_lines(&visit->target, &fields);
		try_fields(visit, &fields, 0, 0);
	}
}

static struct pattern pattern_of(const struct bc7_axis *axis)
{
	struct pattern pattern;
	float scale = PATTERN_ONE / sqrtf(axis->along + 1e-3F);

	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
		pattern.places[pixel] = (int16_t)(axis->places[pixel] * scale);
	return pattern;
}

static void try_patterns(struct visit *visit, struct pattern pattern)
{
	const struct lz *lz = visit->lz;
	unsigned found[SHORTLIST],
		first = lz->pattern_count - (unsigned)dstor_min(lz->pattern_count, PATTERNS_TRIED);
	int scores[SHORTLIST] = {0};

	for (unsigned i = lz->pattern_count; i-- > first;) {
		int score = 0, rank = SHORTLIST - 1;

		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
			score += pattern.places[pixel] * lz->patterns[i].places[pixel];
		score = abs(score);
		if (score <= scores[rank])
			continue;
		for (; rank && score > scores[rank - 1]; rank--) {
			scores[rank] = scores[rank - 1];
			found[rank] = found[rank - 1];
		}
		scores[rank] = score;
		found[rank] = lz->pattern_blocks[i];
	}
	for (unsigned rank = 0; rank < SHORTLIST && scores[rank]; rank++)
		try_tail(visit, visit->block - found[rank]);
}

static void search(struct visit *visit, const struct bc7_axis *axis)
{
	const struct lz *lz = visit->lz;
	unsigned columns = lz->tile->columns, near[] = {lz->recent, 1, columns, 2, columns - 1, columns + 1};
	unsigned alike[BC7_ALIKE_MAX],
		count = dstor_bc7_shelves_find(&lz->shelves, visit->target.source, alike);

	try_bytes(visit, bytes_of(lz, visit->block), 0, 0);
	for (unsigned i = 0; i < DSTOR_COUNT_OF(near); i++)
		try_copy(visit, near[i]);
	for (unsigned i = 0; i < count; i++)
		try_copy(visit, visit->block - alike[i]);
	if (visit->best.cost < TAIL_BITS_MIN * visit->lambda)
		return;

	try_simple_modes(visit, axis);
	for (unsigned i = 0; i < 3; i++)
		try_tail(visit, near[i]);
	try_patterns(visit, pattern_of(axis));
	for (unsigned i = 0; i < DSTOR_COUNT_OF(near); i++)
		try_head(visit, near[i]);
	for (unsigned i = 0; i < count && i < HEADS_TRIED; i++)
		try_head(visit, visit->block - alike[i]);
}

static void remember(struct lz *lz, unsigned block, const struct candidate *best, const struct bc7_axis *axis)
{
	uint8_t *bytes = memcpy(bytes_of(lz, block), best->bytes, BLOCK_BYTES);

	dstor_bc7_decode(bytes, 1, &lz->decoded[block]);
	lz->fields[block] = dstor_bcpack_split(BC7_PASS, false, bc7_load(bytes));
	lz->last_of_mode[lz->fields[block].mode] = block + 1;
	lz->open = best->parse.open;
	lz->recent = best->parse.recent;
	for (unsigned i = 0; i < BLOCK_BYTES; i++)
		lz->literal_counts[bytes[i]] += best->parse.literals >> i & 1;
	if (!block || memcmp(bytes, bytes - BLOCK_BYTES, BLOCK_BYTES) != 0)
		dstor_bc7_shelves_add(&lz->shelves, &lz->decoded[block], block);
	if (!best->tail) {
		lz->patterns[lz->pattern_count] = pattern_of(axis);
		lz->pattern_blocks[lz->pattern_count++] = (uint16_t)block;
	}
}

int dstor_bc7_optimise_for_lz(const struct dstor_rdo_tile *tile, const struct bc7_role *roles)
{
	DSTOR_CLEANUP(dstor_freep) struct lz *lz = calloc(1, sizeof(*lz));

	if (!lz)
		return dstor_fail(ENOMEM, "out of memory for optimising a tile");
	lz->tile = tile;
	dstor_bc7_shelves_init(&lz->shelves, tile->lambda);
	for (unsigned block = 0; block < tile->columns * tile->rows; block++) {
		uint16_t *twin = &lz->last_of_family[roles[block].family];
		struct visit visit = {.lz = lz,
				      .block = block,
				      .lambda = roles[block].lambda,
				      .best.cost = INFINITY,
				      .best_tail.cost = INFINITY};
		struct bc7_axis axis;

		if (block % REPRICE_BLOCKS == 0)
			rdo_price_literals(lz->literal_counts, lz->literal_bits);
		memcpy(visit.best.bytes, bytes_of(lz, block), BLOCK_BYTES);
		dstor_bc7_target_init(&visit.target, tile, block);
		dstor_bc7_find_axis(&visit.target, 0, 0, quad_of(1), quad_of(0), &axis);
		if (*twin)
			try_copy(&visit, block + 1 - *twin);
		search(&visit, &axis);
		*twin = (uint16_t)(block + 1);
		remember(lz, block, &visit.best, &axis);
	}
	return 0;
}

#include "codec/bcpack/encoder/kinds.h"

#include "base/util.h"
#include "codec/bcpack/encoder/split.h"

#include <stdlib.h>
#include <string.h>

enum {
	CANDIDATES_MAX = 48
};

static bool same_bits(struct bcpack_bits a, struct bcpack_bits b)
{
	return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

static uint16_t *chain_of(struct bcpack_matcher *matcher, struct bcpack_bits bits)
{
	uint64_t hash = (bits.words[0] ^ bits.words[1] * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;

	return &matcher->newest[hash >> (64 - BCPACK_HASH_BITS)];
}

static bool repeats(const struct bcpack_search *search, unsigned lane, unsigned steps_back,
		    unsigned from_lane)
{
	return steps_back && steps_back <= search->step && from_lane < search->geometry->lanes &&
	       same_bits(search->plane->bits[search->step][lane],
			 search->plane->bits[search->step - steps_back][from_lane]);
}

/* Gives the bits that the best one's distance takes, roughly, or 0 if there is none. */
static int find_far(const struct bcpack_search *search, unsigned lane, struct bcpack_block *block)
{
	unsigned link = *chain_of(search->matcher, search->plane->bits[search->step][lane]);
	int best = 0;

	for (unsigned tried = 0; link && tried < CANDIDATES_MAX;
	     tried++, link = search->matcher->older[link]) {
		unsigned steps = search->step - (link - 1) / BCPACK_LANES, from = (link - 1) % BCPACK_LANES;
		int across = (int)((lane - from + 64) & 127) - 64,
		    down = (int)((steps - across + 32) & 63) - 32;
		int cost = 64 - __builtin_clz(2 * abs(across) + 1) - __builtin_clz(2 * abs(down) + 1);

		if ((!best || cost < best) && repeats(search, lane, steps, from)) {
			best = cost;
			block->far_lanes = across & 127;
			block->far_steps = (uint8_t)steps;
		}
	}
	return best;
}

struct bcpack_memory dstor_bcpack_inherited(const struct bcpack_search *search, unsigned lane)
{
	const struct bcpack_memory *before = search->memories[~search->step & 1];

	return before[before[bcpack_left_lane(lane)].is_far ? bcpack_left_lane(lane) : lane];
}

void dstor_bcpack_find_repeat(const struct bcpack_search *search, unsigned lane, struct bcpack_block *block)
{
	struct bcpack_memory memory = dstor_bcpack_inherited(search, lane);

	*block = (struct bcpack_block){0};
	if (repeats(search, lane, 1, lane))
		block->kind = BCPACK_KIND_UP;
	else if (repeats(search, lane, 1, bcpack_left_lane(lane)))
		block->kind = BCPACK_KIND_LEFT;
	else if (repeats(search, lane, memory.far_steps, (lane - memory.far_lanes) & 127))
		block->kind = BCPACK_KIND_FAR_AGAIN;
	else if (find_far(search, lane, block))
		block->kind = BCPACK_KIND_FAR;
}

static struct bcpack_memory choose(const struct bcpack_search *search, unsigned lane)
{
	struct bcpack_memory memory = dstor_bcpack_inherited(search, lane);
	struct bcpack_block *block = &search->plane->blocks[search->step][lane];

	dstor_bcpack_find_repeat(search, lane, block);
	if (block->kind == BCPACK_KIND_NEW)
		*block = dstor_bcpack_split(search->pass, search->is_signed,
					    search->plane->bits[search->step][lane]);

	if (block->kind == BCPACK_KIND_FAR) {
		memory.far_lanes = block->far_lanes;
		memory.far_steps = block->far_steps;
	}
	memory.is_far = block->kind == BCPACK_KIND_FAR || block->kind == BCPACK_KIND_FAR_AGAIN;
	return memory;
}

static bool has_two_sets(const struct dstor_bc_mode *mode)
{
	return mode->index_bits[1];
}

static bool has_three_subsets(const struct dstor_bc_mode *mode)
{
	return mode->subsets == 3;
}

static bool has_subsets(const struct dstor_bc_mode *mode)
{
	return mode->subsets > 1;
}

/* Blocks that cost their neighbours time, and the most in a group that save too few bytes for that. */
struct rarity {
	bool (*applies)(const struct dstor_bc_mode *mode);
	unsigned most;
};

/* Turns a group's rare blocks into literals, or else gives false. */
static bool drop_from_group(const struct bcpack_search *search, const struct rarity *rarity, size_t group)
{
	struct bcpack_block *blocks = search->plane->blocks[search->step], *found[BCPACK_GROUP_LANES];
	size_t first = group * BCPACK_GROUP_LANES,
	       end = dstor_min(first + BCPACK_GROUP_LANES, search->geometry->lanes);
	unsigned count = 0;

	for (size_t lane = first; lane < end; lane++)
		if (blocks[lane].kind == BCPACK_KIND_NEW &&
		    rarity->applies(&search->pass->modes[blocks[lane].mode]))
			found[count++] = &blocks[lane];
	if (count && count * BCPACK_GROUP_LANES > rarity->most * (end - first))
		return false;
	while (count)
		*found[--count] = (struct bcpack_block){.kind = BCPACK_KIND_LITERAL};
	return true;
}

/*
 * A further subset or set of indices takes a vector a fifth longer to decode, however few of its lanes have
 * it. The decoders pass over the first and the last groups of a step if those have none.
 */
void dstor_bcpack_drop_rare(const struct bcpack_search *search)
{
	static const struct rarity rarities[] = {{has_two_sets, 1}, {has_three_subsets, 3}, {has_subsets, 2}};

	for (const struct rarity *rarity = rarities; rarity < rarities + DSTOR_COUNT_OF(rarities); rarity++) {
		size_t first = 0, end = BCPACK_GROUPS;

		while (first < end && drop_from_group(search, rarity, first))
			first++;
		while (first < end && drop_from_group(search, rarity, end - 1))
			end--;
	}
}

void dstor_bcpack_search_start(struct bcpack_search *search)
{
	search->step = 0;
	memset(search->memories, 0, sizeof(search->memories));
	memset(search->matcher->newest, 0, sizeof(search->matcher->newest));
}

void dstor_bcpack_search_step(struct bcpack_search *search)
{
	for (unsigned lane = 0; lane < search->geometry->lanes; lane++)
		search->memories[search->step & 1][lane] = choose(search, lane);

	dstor_bcpack_drop_rare(search);

	for (unsigned lane = 0; lane < search->geometry->lanes; lane++) {
		uint16_t *newest = chain_of(search->matcher, search->plane->bits[search->step][lane]);
		uint16_t link = (uint16_t)(1 + search->step * BCPACK_LANES + lane);

		search->matcher->older[link] = *newest;
		*newest = link;
	}
	search->step++;
}

void dstor_bcpack_choose_kinds(struct bcpack_matcher *matcher, const struct bcpack_pass *pass, bool is_signed,
			       const struct bcpack_geometry *geometry, struct bcpack_plane *plane)
{
	struct bcpack_search search = {.matcher = matcher,
				       .pass = pass,
				       .is_signed = is_signed,
				       .geometry = geometry,
				       .plane = plane};

	dstor_bcpack_search_start(&search);
	while (search.step < geometry->steps)
		dstor_bcpack_search_step(&search);
}

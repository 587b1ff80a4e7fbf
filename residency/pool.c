/* The slots: which tile has each, which tile goes next, and when a slot is free again. */
#include "residency/state.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
	NO_SLOT = -1,
	/* The lists of the ranks have the heads -1 to -DSTOR_RANKS. */
	FREE = -DSTOR_RANKS - 1,
	DISPLACED = -DSTOR_RANKS - 2,
	RETIRING = -DSTOR_RANKS - 3,
	HEADS = DSTOR_RANKS + 3,
	/* A slot is free frames after its eviction, so evictions run this many rounds of loads ahead. */
	ROUNDS_AHEAD = 3,
};

static int32_t head_of(uint32_t rank)
{
	return -1 - (int32_t)rank;
}

static void append(struct dstor_pool *pool, int32_t head, uint32_t number)
{
	struct dstor_pool_slot *slots = pool->slots;

	slots[number].next = head;
	slots[number].previous = slots[head].previous;
	slots[slots[head].previous].next = (int32_t)number;
	slots[head].previous = (int32_t)number;
}

static void detach(struct dstor_pool *pool, uint32_t number)
{
	const struct dstor_pool_slot *slot = &pool->slots[number];

	pool->slots[slot->previous].next = slot->next;
	pool->slots[slot->next].previous = slot->previous;
}

static void enter(struct dstor_pool *pool, uint32_t number)
{
	int32_t *bucket = dstor_pool_bucket(pool, pool->slots[number].texture, pool->slots[number].tile);

	pool->slots[number].same_hash = *bucket;
	*bucket = (int32_t)number;
}

static int32_t *link_to(const struct dstor_pool *pool, const struct dstor_streamed *texture, uint32_t tile)
{
	int32_t *link = dstor_pool_bucket(pool, texture, tile);

	while (pool->slots[*link].texture != texture || pool->slots[*link].tile != tile)
		link = &pool->slots[*link].same_hash;
	return link;
}

uint32_t dstor_pool_find(const struct dstor_pool *pool, const struct dstor_streamed *texture, uint32_t tile)
{
	return (uint32_t)*link_to(pool, texture, tile);
}

static bool is_for_tiles(const struct dstor_pool *pool, uint32_t number)
{
	return number < pool->budget && !pool->slots[number].is_for_tail;
}

bool dstor_pool_is_displaced(const struct dstor_pool *pool, uint32_t slot)
{
	return !is_for_tiles(pool, slot) || pool->slots[slot].texture->is_removed;
}

void dstor_pool_displace(struct dstor_pool *pool, uint32_t slot)
{
	if (pool->slots[slot].state != DSTOR_SLOT_RESIDENT)
		return;
	detach(pool, slot);
	append(pool, DISPLACED, slot);
	pool->slots[slot].state = DSTOR_SLOT_DISPLACED;
}

/* For a slot that has just become one for tiles, or has just been emptied. */
static void offer(struct dstor_pool *pool, uint32_t number)
{
	if (pool->slots[number].state != DSTOR_SLOT_EMPTY || !is_for_tiles(pool, number))
		return;
	append(pool, FREE, number);
	pool->free_count++;
}

/* For one that is about to stop being one for tiles. */
static void withhold(struct dstor_pool *pool, uint32_t number)
{
	if (pool->slots[number].state == DSTOR_SLOT_EMPTY) {
		detach(pool, number);
		pool->free_count--;
	}
	dstor_pool_displace(pool, number);
}

static int grow(struct dstor_pool *pool, uint32_t count)
{
	struct dstor_pool grown = {.bucket_count = 2 * count};
	struct dstor_pool_slot *heads = calloc(HEADS + count, sizeof(*heads));

	grown.buckets = malloc(grown.bucket_count * sizeof(*grown.buckets));
	if (!heads || !grown.buckets || dstor_bitmap_init(&grown.tails, count) < 0) {
		free(heads);
		free(grown.buckets);
		return dstor_fail(ENOMEM, "no memory to keep track of %u slots", count);
	}
	grown.slots = heads + HEADS;
	memset(grown.buckets, NO_SLOT, grown.bucket_count * sizeof(*grown.buckets));
	for (int32_t head = -HEADS; head < 0; head++)
		grown.slots[head].next = grown.slots[head].previous = head;
	if (pool->slots) {
		memcpy(heads, pool->slots - HEADS, (HEADS + pool->count) * sizeof(*heads));
		memcpy(grown.tails.words, pool->tails.words, (pool->count + 63) / 64 * sizeof(uint64_t));
		grown.tails.used = pool->tails.used;
	}
	for (uint32_t number = 0; number < pool->count; number++)
		if (grown.slots[number].state != DSTOR_SLOT_EMPTY)
			enter(&grown, number);

	dstor_pool_deinit(pool);
	pool->slots = grown.slots;
	pool->count = count;
	pool->buckets = grown.buckets;
	pool->bucket_count = grown.bucket_count;
	pool->tails = grown.tails;
	return 0;
}

int dstor_pool_resize(struct dstor_pool *pool, uint32_t budget)
{
	uint32_t former = pool->budget;

	for (uint32_t number = former; number-- > budget;)
		if (pool->slots[number].is_for_tail)
			return dstor_fail(EBUSY, "a tail has slot %u, so the budget cannot be %u", number,
					  budget);

	int r = budget > pool->count ? grow(pool, budget) : 0;

	if (r < 0)
		return r;
	pool->tails.units = pool->budget = budget;
	for (uint32_t number = budget; number < former; number++) {
		withhold(pool, number);
		pool->over_budget += pool->slots[number].state != DSTOR_SLOT_EMPTY;
	}
	/* Tiles begin at the top, out of the way of the tails, which take the lowest slots. */
	for (uint32_t number = budget; number-- > former;) {
		offer(pool, number);
		pool->over_budget -= pool->slots[number].state != DSTOR_SLOT_EMPTY;
	}
	return 0;
}

void dstor_pool_deinit(struct dstor_pool *pool)
{
	if (pool->slots)
		free(pool->slots - HEADS);
	free(pool->buckets);
	dstor_bitmap_deinit(&pool->tails);
}

size_t dstor_pool_bytes(const struct dstor_pool *pool)
{
	return (HEADS + pool->count) * sizeof(*pool->slots) + pool->bucket_count * sizeof(*pool->buckets) +
	       pool->count / 8;
}

void dstor_pool_reserve_tail(struct dstor_pool *pool, uint32_t first, uint32_t count)
{
	for (uint32_t number = first; number < first + count; number++) {
		withhold(pool, number);
		pool->slots[number].is_for_tail = true;
	}
}

void dstor_pool_release_tail(struct dstor_pool *pool, uint32_t first, uint32_t count)
{
	dstor_bitmap_give_back(&pool->tails, first, count);
	for (uint32_t number = first; number < first + count; number++) {
		pool->slots[number].is_for_tail = false;
		offer(pool, number);
	}
}

uint32_t dstor_pool_take(struct dstor_pool *pool, struct dstor_streamed *texture, uint32_t tile, uint8_t rank)
{
	uint32_t number = (uint32_t)pool->slots[FREE].next;

	detach(pool, number);
	pool->free_count--;
	pool->slots[number] = (struct dstor_pool_slot){.texture = texture,
						       .tile = tile,
						       .state = DSTOR_SLOT_LOADING,
						       .rank = rank,
						       .former_rank = rank};
	enter(pool, number);
	texture->held++;
	return number;
}

void dstor_pool_settle(struct dstor_residency *residency, uint32_t slot)
{
	struct dstor_pool *pool = &residency->pool;
	struct dstor_pool_slot *settled = &pool->slots[slot];

	settled->state = DSTOR_SLOT_RESIDENT;
	settled->stamp = residency->updates;
	append(pool, head_of(settled->rank), slot);
	pool->resident_count++;
	settled->texture->states[settled->tile] = DSTOR_TILE_RESIDENT;
	dstor_min_mips_name(settled->texture, settled->tile);
}

uint8_t dstor_pool_release(struct dstor_pool *pool, uint32_t slot)
{
	struct dstor_pool_slot *released = &pool->slots[slot];

	*link_to(pool, released->texture, released->tile) = released->same_hash;
	released->texture->held--;
	released->state = DSTOR_SLOT_EMPTY;
	pool->over_budget -= slot >= pool->budget;
	offer(pool, slot);
	return released->rank;
}

void dstor_pool_rerank(struct dstor_residency *residency, uint32_t slot, uint8_t rank)
{
	struct dstor_pool *pool = &residency->pool;
	struct dstor_pool_slot *changed = &pool->slots[slot];

	if (changed->state == DSTOR_SLOT_RESIDENT) {
		detach(pool, slot);
		append(pool, head_of(rank), slot);
		changed->former_rank = changed->rank;
		changed->stamp = residency->updates;
	}
	residency->loads.need_steering |= changed->state == DSTOR_SLOT_LOADING;
	pool->may_revive |= changed->state == DSTOR_SLOT_RETIRING;
	changed->rank = rank;
}

/* The frame of this update gets the map without the tile, so the one before is the last to read it. */
static void evict(struct dstor_residency *residency, uint32_t number)
{
	struct dstor_pool *pool = &residency->pool;
	struct dstor_pool_slot *slot = &pool->slots[number];

	detach(pool, number);
	__builtin_prefetch(&pool->slots[pool->slots[slot->next].next]);
	append(pool, RETIRING, number);
	slot->state = DSTOR_SLOT_RETIRING;
	slot->stamp = residency->frame - 1;
	slot->former_rank = slot->rank;
	pool->resident_count--;
	pool->retiring_count++;
	dstor_min_mips_prefetch(slot->texture, slot->tile);
}

/* Takes the tiles that were evicted after @last out of the maps. */
static void withdraw_after(struct dstor_residency *residency, int32_t last)
{
	const struct dstor_pool_slot *slots = residency->pool.slots;

	for (int32_t number = slots[last].next; number >= 0; number = slots[number].next) {
		struct dstor_streamed *texture = slots[number].texture;

		texture->states[slots[number].tile] = DSTOR_TILE_HELD;
		if (!texture->is_removed) {
			dstor_min_mips_withdraw(texture, slots[number].tile);
			residency->counts.evictions++;
		}
	}
}

/* A retiring tile is still mapped, so if it is wanted more again it needs no load. */
static void revive(struct dstor_residency *residency)
{
	struct dstor_pool *pool = &residency->pool;

	pool->may_revive = false;
	for (int32_t number = pool->slots[RETIRING].next, next; number >= 0; number = next) {
		next = pool->slots[number].next;
		if (pool->slots[number].rank > pool->slots[number].former_rank &&
		    !dstor_pool_is_displaced(pool, (uint32_t)number)) {
			detach(pool, (uint32_t)number);
			pool->retiring_count--;
			dstor_pool_settle(residency, (uint32_t)number);
		}
	}
}

/* Among the resident tiles of the lowest rank, if that is below @rank, the one that has had it longest. */
static int32_t weakest_below(const struct dstor_pool *pool, uint32_t rank)
{
	for (uint32_t lower = 0; lower < rank; lower++)
		if (pool->slots[head_of(lower)].next >= 0)
			return pool->slots[head_of(lower)].next;
	return NO_SLOT;
}

/* Feedback flickers, so a tile keeps its former rank for a while. One that came in this update stays too. */
static bool yields_to(const struct dstor_residency *residency, const struct dstor_pool_slot *slot,
		      uint32_t rank)
{
	uint64_t age = residency->updates - slot->stamp;

	return age && (rank > slot->former_rank || age > residency->options.keep_updates);
}

static void evict_for_waiting(struct dstor_residency *residency)
{
	struct dstor_pool *pool = &residency->pool;
	uint64_t most = (uint64_t)ROUNDS_AHEAD * residency->options.max_loads, needed = 0;

	for (uint32_t rank = DSTOR_RANK_TAIL - 1; rank; rank--) {
		needed = dstor_min(needed + residency->waiting[rank], most);
		while (pool->free_count + pool->retiring_count < needed) {
			int32_t weakest = weakest_below(pool, rank);

			if (weakest == NO_SLOT || !yields_to(residency, &pool->slots[weakest], rank))
				return;
			evict(residency, (uint32_t)weakest);
		}
	}
}

static void unmap_retired(struct dstor_residency *residency, uint64_t ended)
{
	struct dstor_pool *pool = &residency->pool;

	while (residency->first_change && pool->retiring_count) {
		uint32_t number = (uint32_t)pool->slots[RETIRING].next;
		const struct dstor_pool_slot *slot = &pool->slots[number], *next = &pool->slots[slot->next];

		if (slot->stamp > ended)
			break;
		__builtin_prefetch(&pool->slots[next->next]);
		__builtin_prefetch(dstor_pool_bucket(pool, next->texture, next->tile));
		residency->changes[--residency->first_change] =
			dstor_tile_change(slot->texture, slot->tile, number, DSTOR_CHANGE_UNMAP);
		detach(pool, number);
		pool->retiring_count--;
		dstor_backlog_add(slot->texture, slot->tile, dstor_pool_release(pool, number));
	}
}

void dstor_pool_make_room(struct dstor_residency *residency, uint64_t ended)
{
	struct dstor_pool *pool = &residency->pool;

	if (pool->may_revive)
		revive(residency);

	int32_t last = pool->slots[RETIRING].previous;

	while (pool->slots[DISPLACED].next >= 0)
		evict(residency, (uint32_t)pool->slots[DISPLACED].next);
	evict_for_waiting(residency);
	withdraw_after(residency, last);
	unmap_retired(residency, ended);
}

bool dstor_pool_is_busy(const struct dstor_residency *residency)
{
	const struct dstor_pool *pool = &residency->pool;
	uint32_t rank = DSTOR_RANK_TAIL;

	while (rank && !residency->waiting[rank])
		rank--;
	return pool->retiring_count || pool->slots[DISPLACED].next >= 0 || rank == DSTOR_RANK_TAIL ||
	       (rank && (pool->free_count || weakest_below(pool, rank) != NO_SLOT));
}

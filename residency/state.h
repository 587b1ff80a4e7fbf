/*
 * What a residency knows, and the calls between its parts.
 *
 * One number decides everything: a tile's rank. It is 0 if no region wants the tile, 1 if the tile is the
 * finest that any wants, and one more for each mip by which it is coarser than that. An ancestor thus
 * outranks its children, and giving up rank 1 blurs every region by one mip. The highest rank loads first,
 * and a tile is evicted only for one that outranks it, so steady feedback always comes to rest.
 */
#pragma once

#include "archive/archive.h"
#include "base/bitmap.h"
#include "base/list.h"
#include "residency/grid.h"

#include <dstor/residency.h>

enum {
	DSTOR_RANK_TAIL = DSTOR_MIPS_MAX,
	DSTOR_RANKS,
	DSTOR_RESIDENCY_QUEUE_CAPACITY = 4096,
};

/* A byte for each tile and tail. One that is none of these has no slot, and its byte is its rank. */
enum {
	DSTOR_TILE_FAILED = DSTOR_RANKS,
	DSTOR_TILE_HELD, /* it has a slot, but is loading or retiring */
	DSTOR_TILE_RESIDENT,
};

/* A texture's tiles of one rank that wait for a load. */
struct dstor_backlog {
	struct dstor_list link; /* in the residency's turns for that rank, while there are any */
	uint32_t count;
	uint32_t first; /* none has a lower number */
	struct dstor_streamed *texture;
};

struct dstor_streamed {
	struct dstor_residency *residency;
	struct dstor_grid *grid;
	uint32_t layers;
	uint32_t tile_count; /* the numbers from here on are the layers' tails */
	uint8_t *min_mips;   /* by region */
	uint8_t *finest;     /* by tile: the least feedback of its regions. See demand.c for unwanted ones. */
	uint8_t *states;     /* by tile and tail */
	uint32_t held;	     /* the slots of its tiles, and the loads of its tails */
	bool is_removed;
	uint64_t user_data;

	struct dstor_list news_link;
	size_t news_start, news_end; /* of min_mips */

	struct dstor_list link; /* among the live, the removed or the gone */
	uint64_t last_frame;	/* once removed */
	uint32_t tails_kept;	/* the layers before this one have their slots */
	uint32_t *tail_places;	/* the first slot of each */
	uint32_t tail_slots, tail_size;
	uint32_t tail_requests; /* at most */
	struct dstor_texture_region tail_region;

	struct dstor_list failing_link;
	uint64_t retry_at_ns;
	uint32_t retries;

	size_t bytes;
	struct dstor_archive *archive;
	struct dstor_entry entry;
	struct dstor_backlog backlogs[]; /* the tails', and then by rank from 1 */
};

enum dstor_slot_state {
	DSTOR_SLOT_EMPTY, /* in the free list, unless it is a tail's or over the budget */
	DSTOR_SLOT_LOADING,
	DSTOR_SLOT_RESIDENT,  /* in its rank's list, where the longest unchanged come first */
	DSTOR_SLOT_DISPLACED, /* resident, but the next update must evict it */
	DSTOR_SLOT_RETIRING,
};

struct dstor_pool_slot {
	struct dstor_streamed *texture;
	/* Resident: the update that brought it or changed its rank. Retiring: the last frame to read it. */
	uint64_t stamp;
	uint32_t tile;
	int32_t next, previous; /* the heads of the lists have negative numbers */
	int32_t same_hash;
	uint8_t state;
	uint8_t rank;
	uint8_t former_rank; /* before that change, or when its load began or it was evicted */
	bool is_for_tail;
};

struct dstor_pool {
	struct dstor_pool_slot *slots;
	uint32_t budget;
	uint32_t count; /* the highest budget so far */
	int32_t *buckets;
	uint32_t bucket_count;
	uint32_t free_count, resident_count, retiring_count;
	uint32_t over_budget;
	bool may_revive;
	struct dstor_bitmap tails;
};

struct dstor_tile_load {
	struct dstor_streamed *texture; /* NULL while unused */
	uint32_t tile, slot;
	uint32_t page; /* of the buffer */
	uint32_t requests_left;
	int32_t result;
	bool is_promoted, is_cancelled;
};

/* Pages of staging that a frame was handed. */
struct dstor_lent_pages {
	uint64_t frame;
	uint32_t first, count;
};

struct dstor_loads {
	struct dstor_queue *queue;   /* NULL with a carrier */
	struct dstor_tile_load *all; /* a load's number is its requests' tag */
	uint16_t *unused, *ended;
	uint32_t unused_count, ended_count;
	bool need_steering;

	struct dstor_bitmap staging;
	struct dstor_lent_pages *lent; /* a ring with an entry for each page */
	uint32_t lent_first, lent_count;

	struct dstor_list failing;
	uint64_t retry_at_ns;
	struct dstor_error error; /* of loads that the queue has not seen */
};

struct dstor_new_rank {
	uint32_t tile;
	uint8_t former, rank;
};

struct dstor_residency {
	struct dstor_residency_options options;
	struct dstor_carrier carrier; /* zeros without one */
	uint64_t frame, updates;
	struct dstor_pool pool;
	struct dstor_loads loads;
	struct dstor_grids grids;

	uint64_t wanted[DSTOR_RANKS], waiting[DSTOR_RANKS];
	struct dstor_list turns[DSTOR_RANKS];
	/* Of one texture. They are applied together, so that their cache misses overlap. */
	struct dstor_new_rank new_ranks[32];
	uint32_t new_rank_count;

	struct dstor_list live, removed, gone;
	struct dstor_list news;
	uint32_t texture_count; /* in those three lists */
	size_t texture_bytes;

	/* The unmaps come last and are listed first, so they grow down from the middle. */
	struct dstor_change *changes;
	size_t change_room, first_change, change_end;

	struct dstor_residency_stats counts; /* those that cannot be worked out */
};

static inline bool dstor_tile_is_tail(const struct dstor_streamed *texture, uint32_t tile)
{
	return tile >= texture->tile_count;
}

static inline uint8_t dstor_rank(uint32_t mip, uint8_t finest)
{
	return finest > mip ? 0 : (uint8_t)(mip - finest + 1);
}

static inline struct dstor_change *dstor_change_append(struct dstor_residency *residency)
{
	return &residency->changes[residency->change_end++];
}

static inline int32_t *dstor_pool_bucket(const struct dstor_pool *pool, const struct dstor_streamed *texture,
					 uint32_t tile)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = (((uintptr_t)texture << 16) + tile) * golden_ratio >> 32;

	return &pool->buckets[hash * pool->bucket_count >> 32];
}

/* streamed.c */
void dstor_streamed_free(struct dstor_streamed *texture);
struct dstor_change dstor_tile_change(struct dstor_streamed *texture, uint32_t tile, uint32_t slot,
				      enum dstor_change_kind kind);
/* Unmaps the tails of removed textures that nothing uses any more, and lists those that are done. */
void dstor_streamed_finish_removals(struct dstor_residency *residency, uint64_t ended);

/* backlog.c. A new finest mip changes the tile's rank at dstor_apply_new_ranks(), or sooner. */
void dstor_tile_set_finest(struct dstor_streamed *texture, uint32_t tile, uint32_t mip, uint8_t before,
			   uint8_t after);
void dstor_apply_new_ranks(struct dstor_streamed *texture);
uint8_t dstor_tile_rank(const struct dstor_streamed *texture, uint32_t tile);
/* For a tile that has no slot, and is in no backlog. */
void dstor_backlog_add(struct dstor_streamed *texture, uint32_t tile, uint8_t rank);
void dstor_backlog_remove(struct dstor_streamed *texture, uint32_t tile);
/* The first tile or tail of @rank from @from on that waits, which must exist. */
uint32_t dstor_backlog_find(const struct dstor_streamed *texture, uint8_t rank, uint32_t from);

/* min_mips.c: each follows the change of state. */
void dstor_min_mips_name(struct dstor_streamed *texture, uint32_t tile);
void dstor_min_mips_withdraw(struct dstor_streamed *texture, uint32_t tile);
/* Only fetches into the cache what those two will read, so that the misses of many tiles overlap. */
void dstor_min_mips_prefetch(const struct dstor_streamed *texture, uint32_t tile);
void dstor_min_mips_list_news(struct dstor_residency *residency);

/* pool.c */
int dstor_pool_resize(struct dstor_pool *pool, uint32_t budget);
void dstor_pool_deinit(struct dstor_pool *pool);
size_t dstor_pool_bytes(const struct dstor_pool *pool);
uint32_t dstor_pool_find(const struct dstor_pool *pool, const struct dstor_streamed *texture, uint32_t tile);
/* Whether its tile has to go, whatever its rank. */
bool dstor_pool_is_displaced(const struct dstor_pool *pool, uint32_t slot);
void dstor_pool_displace(struct dstor_pool *pool, uint32_t slot);
void dstor_pool_reserve_tail(struct dstor_pool *pool, uint32_t first, uint32_t count);
void dstor_pool_release_tail(struct dstor_pool *pool, uint32_t first, uint32_t count);
/* A slot must be free. */
uint32_t dstor_pool_take(struct dstor_pool *pool, struct dstor_streamed *texture, uint32_t tile,
			 uint8_t rank);
void dstor_pool_settle(struct dstor_residency *residency, uint32_t slot);
/* Gives the rank that its tile had. */
uint8_t dstor_pool_release(struct dstor_pool *pool, uint32_t slot);
void dstor_pool_rerank(struct dstor_residency *residency, uint32_t slot, uint8_t rank);
void dstor_pool_make_room(struct dstor_residency *residency, uint64_t ended);
bool dstor_pool_is_busy(const struct dstor_residency *residency);

/* loads.c */
int dstor_loads_init(struct dstor_residency *residency, struct dstor *ds);
void dstor_loads_deinit(struct dstor_loads *loads);
size_t dstor_loads_bytes(const struct dstor_residency *residency);
void dstor_loads_finish(struct dstor_residency *residency, uint64_t frame, uint64_t ended);
void dstor_loads_start(struct dstor_residency *residency);
void dstor_loads_cancel(struct dstor_streamed *texture);

static inline uint32_t dstor_loads_running(const struct dstor_residency *residency)
{
	return residency->options.max_loads - residency->loads.unused_count;
}

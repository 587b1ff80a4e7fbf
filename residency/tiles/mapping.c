/*
 * Updating and copying mappings. A call writes the page table and keeps a journal. At its end it either
 * undoes the journal, or passes it on to the pools' counts.
 */
#include "base/array.h"
#include "base/cleanup.h"
#include "client/connection.h"
#include "proto/memory.h"
#include "residency/tiles/pool.h"

#include <inttypes.h>

_Static_assert(sizeof(struct dstor_tile_region) == 32, "part of the ABI");
_Static_assert(sizeof(struct dstor_tile_range) == 12, "part of the ABI");

struct change {
	uint32_t tile, before, after;
};

struct journal {
	struct change *changes;
	size_t count, room;
};

struct edit {
	struct dstor_tiled *tiled;
	struct dstor_tile_pool *pool; /* the resource's, once this succeeds */
	struct journal journal;
	size_t in_old_pool; /* the first changes, which leave the pool that it had */
};

static void journal_deinit(struct journal *journal)
{
	free(journal->changes);
}

static int journal_add(struct journal *journal, struct change change)
{
	if (DSTOR_RESERVE(journal->changes, journal->room, journal->count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for the mappings");
	journal->changes[journal->count++] = change;
	return 0;
}

static int map(struct edit *edit, uint32_t tile, uint32_t pool_tile)
{
	struct dstor_tile_table *table = &edit->tiled->table;
	int r = journal_add(&edit->journal,
			    (struct change){tile, dstor_tile_table_get(table, tile), pool_tile});

	if (r == 0 && (r = dstor_tile_table_set(table, tile, pool_tile)) < 0) {
		/* So that the nodes which were made on the way are pruned. */
		edit->journal.changes[edit->journal.count - 1].after = DSTOR_TILE_UNMAPPED;
	}
	return r;
}

static int unmap(struct edit *edit, const struct dstor_tile_area *area, uint32_t index, uint32_t count)
{
	struct dstor_tile_walk walk = {
		.table = &edit->tiled->table, .area = area, .next = index, .end = index + count};
	int r = 0;

	while (r == 0 && dstor_tile_walk_next(&walk))
		r = map(edit, walk.tile, DSTOR_TILE_UNMAPPED);
	return r;
}

/* Call finish() whether this succeeds or not. */
static int begin(struct edit *edit, struct dstor_tiled *tiled, struct dstor_tile_pool *pool)
{
	struct dstor_tile_area all = dstor_tile_run(0, tiled->plan.tiles);

	*edit = (struct edit){.tiled = tiled, .pool = pool ? pool : tiled->pool};

	int r = edit->pool == tiled->pool ? 0 : unmap(edit, &all, 0, all.count);

	edit->in_old_pool = edit->journal.count;
	return r;
}

static bool is_mapped(const struct dstor_tiled *tiled, uint32_t tile)
{
	return dstor_tile_table_get(&tiled->table, tile) != DSTOR_TILE_UNMAPPED;
}

/* Each tail was whole or absent. So if one is neither now, a changed tile differs from its neighbour. */
static int check_tails(const struct edit *edit)
{
	const struct dstor_tiled *tiled = edit->tiled;
	const struct dstor_tile_plan *plan = &tiled->plan;

	for (size_t i = 0; i < edit->journal.count; i++) {
		uint32_t tile = edit->journal.changes[i].tile, in_layer = tile % plan->layer_tiles;

		if (in_layer < plan->tail_start)
			continue;

		bool mapped = is_mapped(tiled, tile);

		if ((in_layer > plan->tail_start && is_mapped(tiled, tile - 1) != mapped) ||
		    (in_layer + 1 < plan->layer_tiles && is_mapped(tiled, tile + 1) != mapped))
			return dstor_fail(EINVAL,
					  "the tail of layer %u would be mapped in part: map all of its %u "
					  "tiles, or none",
					  tile / plan->layer_tiles, plan->layer_tiles - plan->tail_start);
	}
	return 0;
}

static void undo(struct edit *edit)
{
	struct dstor_tile_table *table = &edit->tiled->table;

	for (size_t i = edit->journal.count; i--;) {
		const struct change *change = &edit->journal.changes[i];

		if (change->before != change->after)
			(void)dstor_tile_table_set(table, change->tile, change->before);
	}
}

static void commit(struct edit *edit)
{
	struct dstor_tiled *tiled = edit->tiled;
	struct dstor_tile_pool *old = tiled->pool;

	if (!edit->pool)
		return;
	for (size_t i = 0; i < edit->journal.count; i++) {
		const struct change *change = &edit->journal.changes[i];

		if (change->before != DSTOR_TILE_UNMAPPED)
			(i < edit->in_old_pool ? old : edit->pool)->tiles[change->before].mappings--;
		if (change->after != DSTOR_TILE_UNMAPPED) {
			edit->pool->tiles[change->after].mappings++;
			edit->pool->tiles[change->after].serves_buffers = !tiled->plan.format;
		}
	}
	tiled->pool = edit->pool;
	tiled->pool->references++;
	dstor_tile_pool_unref(old);
}

static int finish(struct edit *edit, int r)
{
	if (r == 0)
		r = check_tails(edit);
	if (r < 0)
		undo(edit);
	else
		commit(edit);
	for (size_t i = 0; i < edit->journal.count; i++)
		dstor_tile_table_prune(&edit->tiled->table, edit->journal.changes[i].tile);
	journal_deinit(&edit->journal);
	return r;
}

/* ---- Updating ---- */

struct update {
	const struct dstor_tile_region *regions; /* NULL for the whole resource, as one */
	size_t region_count;
	const struct dstor_tile_range *ranges;
	size_t range_count;
	uint64_t tiles; /* of the regions */
};

static int area_of(const struct update *update, const struct dstor_tiled *tiled, size_t region,
		   struct dstor_tile_area *area)
{
	if (dstor_tile_area_init(area, &tiled->plan, update->regions ? &update->regions[region] : NULL) < 0)
		return dstor_fail(EINVAL, "region %zu: %s", region, dstor_error_text());
	return 0;
}

static uint64_t count_of(const struct update *update, const struct dstor_tile_range *range)
{
	return update->range_count == 1 && !range->count ? update->tiles : range->count;
}

static bool maps(const struct dstor_tile_range *range)
{
	return range->kind == DSTOR_TILE_RANGE_POOL || range->kind == DSTOR_TILE_RANGE_REUSE;
}

static int check_ranges(const struct update *update, const struct dstor_tile_pool *pool)
{
	/* The journal at twice its size, and the table. */
	const uint64_t bytes_each = 2 * sizeof(struct change) + sizeof(uint32_t);
	uint64_t total = 0, mapped = 0;

	for (size_t i = 0; i < update->range_count; i++) {
		const struct dstor_tile_range *range = &update->ranges[i];
		uint64_t count = count_of(update, range);
		uint64_t taken = range->kind == DSTOR_TILE_RANGE_REUSE ? 1 : count;

		if (range->kind > DSTOR_TILE_RANGE_REUSE)
			return dstor_fail(EINVAL, "range %zu has the unknown kind %u", i, range->kind);
		total += count;
		if (!count || !maps(range))
			continue;
		if (!pool)
			return dstor_fail(EINVAL, "range %zu maps tiles, but the resource has no pool yet",
					  i);
		if (!dstor_range_fits(range->pool_tile, taken, pool->size))
			return dstor_fail(EINVAL,
					  "range %zu: %" PRIu64 " tiles from %u on pass the pool's %u", i,
					  taken, range->pool_tile, pool->size);
		mapped += count;
	}
	if (total != update->tiles)
		return dstor_fail(EINVAL, "the regions have %" PRIu64 " tiles, but the ranges %" PRIu64,
				  update->tiles, total);
	/* Asking the kernel costs more than a small update does. */
	if (mapped > DSTOR_MIB && mapped > dstor_machine_memory() / bytes_each)
		return dstor_fail(ENOMEM, "mapping %" PRIu64 " tiles takes more memory than this machine has",
				  mapped);
	return 0;
}

/* For @count tiles of @area from @index on, which begin @done tiles into @range. */
static int apply_range(struct edit *edit, const struct dstor_tile_area *area, uint32_t index, uint32_t count,
		       const struct dstor_tile_range *range, uint64_t done)
{
	uint32_t step = range->kind == DSTOR_TILE_RANGE_POOL;
	int r = 0;

	if (range->kind == DSTOR_TILE_RANGE_NULL)
		return unmap(edit, area, index, count);
	for (uint32_t i = 0; maps(range) && i < count && r == 0; i++)
		r = map(edit, dstor_tile_area_at(area, index + i),
			range->pool_tile + step * (uint32_t)(done + i));
	return r;
}

static int apply(struct edit *edit, const struct update *update)
{
	const struct dstor_tile_range *range = update->ranges;
	uint64_t done = 0;
	int r = 0;

	for (size_t region = 0; region < update->region_count && r == 0; region++) {
		struct dstor_tile_area area;

		r = area_of(update, edit->tiled, region, &area);
		for (uint32_t index = 0; r == 0 && index < area.count;) {
			for (; done == count_of(update, range); range++)
				done = 0;

			uint32_t count =
				(uint32_t)dstor_min(area.count - index, count_of(update, range) - done);

			r = apply_range(edit, &area, index, count, range, done);
			index += count;
			done += count;
		}
	}
	return r;
}

static int update_mappings(struct dstor_tiled *tiled, struct dstor_tile_pool *pool, struct update *update)
{
	if ((!update->regions && update->region_count) || (!update->ranges && update->range_count))
		return dstor_fail(EINVAL, "regions or ranges is NULL, but has a count");
	if (pool && pool->tiler != tiled->tiler)
		return dstor_fail(EINVAL, "the pool belongs to another tiler");
	if (!update->regions)
		update->region_count = 1;
	for (size_t region = 0; region < update->region_count; region++) {
		struct dstor_tile_area area;

		if (area_of(update, tiled, region, &area) < 0)
			return -EINVAL;
		update->tiles += area.count;
	}

	DSTOR_LOCKED(&tiled->tiler->lock);
	struct edit edit;
	int r = check_ranges(update, pool ? pool : tiled->pool);

	if (r < 0)
		return r;
	r = begin(&edit, tiled, pool);
	return finish(&edit, r < 0 ? r : apply(&edit, update));
}

int dstor_tiled_update_mappings(struct dstor_tiled *tiled, const struct dstor_tile_region *regions,
				size_t region_count, struct dstor_tile_pool *pool,
				const struct dstor_tile_range *ranges, size_t range_count)
{
	struct update update = {.regions = regions,
				.region_count = region_count,
				.ranges = ranges,
				.range_count = range_count};

	return DSTOR_REPORTED(tiled->tiler->ds, NULL, update_mappings(tiled, pool, &update));
}

/* ---- Copying and reading ---- */

static int copy_mappings(struct dstor_tiled *dest, const struct dstor_tile_region *dest_region,
			 const struct dstor_tiled *source, const struct dstor_tile_region *source_region)
{
	struct dstor_tile_area to, from;

	if (dest->tiler != source->tiler)
		return dstor_fail(EINVAL, "the resources belong to different tilers");
	if (dstor_tile_area_init(&to, &dest->plan, dest_region) < 0)
		return dstor_fail(EINVAL, "dest_region: %s", dstor_error_text());
	if (dstor_tile_area_init(&from, &source->plan, source_region) < 0)
		return dstor_fail(EINVAL, "source_region: %s", dstor_error_text());
	if (to.count != from.count)
		return dstor_fail(EINVAL, "source_region has %u tiles, but dest_region %u", from.count,
				  to.count);

	DSTOR_LOCKED(&dest->tiler->lock);
	DSTOR_CLEANUP(journal_deinit) struct journal wanted = {0};
	struct dstor_tile_walk walk = dstor_tile_walk_all(&source->table, &from);
	struct edit edit;
	int r = begin(&edit, dest, source->pool);

	while (r == 0 && dstor_tile_walk_next(&walk))
		r = journal_add(&wanted, (struct change){.tile = dstor_tile_area_at(&to, walk.index),
							 .after = walk.pool_tile});
	if (r == 0)
		r = unmap(&edit, &to, 0, to.count);
	for (size_t i = 0; i < wanted.count && r == 0; i++)
		r = map(&edit, wanted.changes[i].tile, wanted.changes[i].after);
	return finish(&edit, r);
}

int dstor_tiled_copy_mappings(struct dstor_tiled *dest, const struct dstor_tile_region *dest_region,
			      const struct dstor_tiled *source, const struct dstor_tile_region *source_region)
{
	return DSTOR_REPORTED(dest->tiler->ds, NULL, copy_mappings(dest, dest_region, source, source_region));
}

static int get_mappings(const struct dstor_tiled *tiled, const struct dstor_tile_region *region,
			uint32_t *out, size_t max)
{
	struct dstor_tile_area area;
	int r = dstor_tile_area_init(&area, &tiled->plan, region);

	if (r < 0)
		return r;
	if (area.count > max)
		return dstor_fail(EINVAL, "the region has %u tiles, but there is room for %zu", area.count,
				  max);

	DSTOR_LOCKED(&tiled->tiler->lock);

	for (uint32_t i = 0; i < area.count; i++)
		out[i] = dstor_tile_table_get(&tiled->table, dstor_tile_area_at(&area, i));
	return 0;
}

int dstor_tiled_get_mappings(const struct dstor_tiled *tiled, const struct dstor_tile_region *region,
			     uint32_t *out, size_t max)
{
	return DSTOR_REPORTED(tiled->tiler->ds, NULL, get_mappings(tiled, region, out, max));
}

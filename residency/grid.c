#include "residency/grid.h"

#include "base/cleanup.h"
#include "base/util.h"

#include <search.h>
#include <string.h>

/* Both ends included. Where the sampler repeats, the numbers go on into the copies on either side. */
struct interval {
	int64_t low, high;
};

/* An interval for each of @count things, among @range others. Both ends rise from each to the next. */
struct relation {
	struct interval *intervals;
	int64_t count, range;
	bool repeats;
};

static int64_t divide_down(int64_t value, int64_t divisor)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every side has a texel, and so a tile */
	return value / divisor - (value % divisor < 0);
}

static uint32_t texels_at(const struct dstor_grid_key *key, int axis, uint32_t mip)
{
	return (uint32_t)dstor_max(key->texels[axis] >> mip, 1);
}

static uint32_t tiles_at(const struct dstor_grid_key *key, int axis, uint32_t mip)
{
	return (texels_at(key, axis, mip) - 1) / key->tile_texels[axis] + 1;
}

static struct interval interval_of(const struct relation *relation, int64_t thing)
{
	int64_t copy = divide_down(thing, relation->count);
	struct interval interval = relation->intervals[thing - copy * relation->count];

	return (struct interval){interval.low + copy * relation->range,
				 interval.high + copy * relation->range};
}

static struct dstor_run run_of(struct interval interval, int64_t range)
{
	if (interval.high - interval.low + 1 >= range)
		return (struct dstor_run){0, (uint32_t)range};
	return (struct dstor_run){(uint32_t)(interval.low - divide_down(interval.low, range) * range),
				  (uint32_t)(interval.high - interval.low + 1)};
}

/* Fills @backward with the things whose interval holds each of the others. */
static void invert(const struct relation *relation, struct dstor_run *backward)
{
	struct interval things = {0, 0};

	while (relation->repeats && interval_of(relation, things.low - 1).high >= 0)
		things.low--;
	for (int64_t other = 0; other < relation->range; other++) {
		while (interval_of(relation, things.low).high < other)
			things.low++;
		while ((relation->repeats || things.high + 1 < relation->count) &&
		       interval_of(relation, things.high + 1).low <= other)
			things.high++;
		backward[other] = run_of(things, relation->count);
	}
}

static int64_t region_at(const struct dstor_grid *grid, int axis, int64_t texel)
{
	int64_t side = grid->key.texels[axis], copy = divide_down(texel, side);

	if (copy && !(grid->key.repeats >> axis & 1))
		return copy < 0 ? 0 : grid->regions[axis] - 1;
	return copy * grid->regions[axis] + (texel - copy * side) / grid->key.tile_texels[axis];
}

/* The regions with a coordinate that lies within the border of @tile. */
static struct interval regions_near(const struct dstor_grid *grid, int axis, uint32_t mip, int64_t tile)
{
	const struct dstor_grid_key *key = &grid->key;
	int64_t side = texels_at(key, axis, mip), finest = key->texels[axis];
	int64_t start = tile * key->tile_texels[axis] - key->border;
	int64_t end = (int64_t)dstor_min((tile + 1) * key->tile_texels[axis], side) + key->border;

	return (struct interval){region_at(grid, axis, divide_down(start * finest, side)),
				 region_at(grid, axis, (end * finest - 1) / side)};
}

/* A mip's side is rounded down, so its last tile can have a third child. */
static struct interval children_covering(const struct relation *finer, int64_t tile, int64_t tiles,
					 struct interval regions)
{
	struct interval children = {2 * tile, tile + 1 == tiles ? finer->count - 1 : 2 * tile + 1};

	while (interval_of(finer, children.low).low > regions.low)
		children.low--;
	while (interval_of(finer, children.high).high < regions.high)
		children.high++;
	return children;
}

/* @scratch has room for two intervals a region. */
static void fill_axis(struct dstor_grid *grid, int axis, struct interval *scratch)
{
	size_t regions = grid->regions[axis];
	bool repeats = grid->key.repeats >> axis & 1;
	struct relation finer = {0};

	for (uint32_t mip = 0; mip < grid->key.mip_count; mip++) {
		struct dstor_grid_axis *out = &grid->mips[mip].axes[axis];
		struct relation served = {scratch + mip % 2 * regions, out->tiles, (int64_t)regions, repeats};

		for (uint32_t tile = 0; tile < out->tiles; tile++) {
			struct interval near = regions_near(grid, axis, mip, tile), own = near;

			if (mip) {
				own = children_covering(&finer, tile, out->tiles, near);
				near.low = interval_of(&finer, own.low).low;
				near.high = interval_of(&finer, own.high).high;
			}
			out->children[tile] =
				run_of(mip > DSTOR_GRID_BASE_MIP ? own : near, out->child_count);
			out->served[tile] = run_of(near, served.range);
			served.intervals[tile] = near;
		}
		invert(&served, out->needed);
		finer = served;
	}
}

static bool is_regular(const struct dstor_grid_mip *mip, uint32_t tile, bool repeats)
{
	int64_t count = mip->axes[0].child_count, low = (int64_t)mip->spacing * tile - mip->lead;
	int64_t high = low + mip->taps - 1;

	if (low < -DSTOR_GRID_STEP || high >= count + DSTOR_GRID_STEP)
		return false;
	if (!repeats) {
		low = low < 0 ? 0 : low;
		high = high < count ? high : count - 1;
	}

	struct dstor_run run = run_of((struct interval){low, high}, count), own = mip->axes[0].children[tile];

	return run.first == own.first && run.count == own.count;
}

/* The middle tile sets the pattern, and its neighbours are regular for as long as they follow it. */
static void find_regular_tiles(struct dstor_grid_mip *mip, uint32_t spacing, bool repeats)
{
	uint32_t tiles = mip->axes[0].tiles, first = tiles / 2, end = first;
	struct dstor_run middle = mip->axes[0].children[first];

	mip->spacing = spacing;
	mip->lead = spacing * first - (uint32_t)dstor_min(middle.first, (uint64_t)spacing * first);
	mip->taps = middle.count;
	while (end < tiles && is_regular(mip, end, repeats))
		end++;
	while (first && first < end && is_regular(mip, first - 1, repeats))
		first--;
	mip->regular = (struct dstor_run){first, end - first};
}

/* Gives the bytes of a grid. Unless @grid is NULL, it also sets its counts and points it at its tables. */
static size_t lay_out(const struct dstor_grid_key *key, struct dstor_grid *grid)
{
	size_t size = sizeof(*grid) + key->mip_count * sizeof(grid->mips[0]);
	/* The two margins, and what a last vector with one tile in it reads beyond them. */
	size_t line = tiles_at(key, 0, 0) + (3 + (1 << DSTOR_GRID_BASE_MIP)) * DSTOR_GRID_STEP;

	for (uint32_t mip = 0; mip < key->mip_count; mip++) {
		for (int axis = 0; axis < DSTOR_AXES; axis++) {
			uint32_t tiles = tiles_at(key, axis, mip);
			uint32_t children = tiles_at(key, axis, mip > DSTOR_GRID_BASE_MIP ? mip - 1 : 0);

			if (grid) {
				struct dstor_run *runs = (void *)((char *)grid + size);

				grid->mips[mip].axes[axis] = (struct dstor_grid_axis){
					tiles, children, runs, runs + tiles, runs + 2 * (size_t)tiles};
			}
			size += (2 * tiles + tiles_at(key, axis, 0)) * sizeof(struct dstor_run);
		}
	}
	for (int i = 0; i < 2; i++, size += line)
		if (grid)
			grid->lines[i] =
				(uint8_t *)memset((char *)grid + size, UINT8_MAX, line) + DSTOR_GRID_STEP;
	return size;
}

static struct dstor_grid *grid_new(const struct dstor_grid_key *key)
{
	size_t longest = dstor_max(tiles_at(key, 0, 0), dstor_max(tiles_at(key, 1, 0), tiles_at(key, 2, 0)));
	DSTOR_CLEANUP(dstor_freep) struct interval *scratch = calloc(2 * longest, sizeof(*scratch));
	struct dstor_grid *grid = scratch ? calloc(1, lay_out(key, NULL)) : NULL;

	if (!grid)
		return NULL;
	grid->key = *key;
	grid->bytes = lay_out(key, grid);
	grid->layer_regions = 1;
	for (int axis = 0; axis < DSTOR_AXES; axis++) {
		grid->regions[axis] = tiles_at(key, axis, 0);
		grid->layer_regions *= grid->regions[axis];
		fill_axis(grid, axis, scratch);
	}
	for (uint32_t number = 0; number < key->mip_count; number++) {
		struct dstor_grid_mip *mip = &grid->mips[number];

		find_regular_tiles(mip, number > DSTOR_GRID_BASE_MIP ? 2 : 1U << number, key->repeats & 1);
		mip->first_tile = grid->layer_tiles;
		grid->layer_tiles += mip->axes[0].tiles * mip->axes[1].tiles * mip->axes[2].tiles;
	}
	return grid;
}

/* A grid opens with its key, so either will do. */
static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct dstor_grid_key));
}

struct dstor_grid *dstor_grid_get(struct dstor_grids *grids, const struct dstor_grid_key *key)
{
	struct dstor_grid **found = tfind(key, &grids->tree, compare_keys);
	struct dstor_grid *grid = found ? *found : grid_new(key);

	if (!grid || (!found && !tsearch(grid, &grids->tree, compare_keys))) {
		free(grid);
		return NULL;
	}
	if (!grid->references++)
		grids->bytes += grid->bytes;
	return grid;
}

void dstor_grid_put(struct dstor_grids *grids, struct dstor_grid *grid)
{
	if (!grid || --grid->references)
		return;
	tdelete(grid, &grids->tree, compare_keys);
	grids->bytes -= grid->bytes;
	free(grid);
}

struct dstor_tile_place dstor_grid_place(const struct dstor_grid *grid, uint32_t tile)
{
	struct dstor_tile_place place = {.layer = tile / grid->layer_tiles};

	tile %= grid->layer_tiles;
	while (place.mip + 1 < grid->key.mip_count && grid->mips[place.mip + 1].first_tile <= tile)
		place.mip++;

	const struct dstor_grid_mip *mip = &grid->mips[place.mip];

	tile -= mip->first_tile;
	place.at[0] = tile % mip->axes[0].tiles;
	tile /= mip->axes[0].tiles;
	place.at[1] = tile % mip->axes[1].tiles;
	place.at[2] = tile / mip->axes[1].tiles;
	return place;
}

/*
 * From feedback to each tile's finest wanted mip, which is the least of its children's. A layer with news is
 * worked out whole, in vectors: that has so few branches that it beats following a few dozen changed regions.
 */
#include "residency/state.h"
#include "residency/step.h"

#include "base/error.h"

enum {
	CACHE_LINE = 64,
	/* Fetching only this far ahead lets the misses overlap the work. */
	PREFETCH_AHEAD = 512,
};

/* One mip of one layer, while it is worked out. */
struct pass {
	struct dstor_streamed *texture;
	const struct dstor_grid_mip *mip;
	uint32_t number;
	const uint8_t *children; /* NULL if nothing is wanted */
	size_t readable;	 /* bytes from there on, since the program's feedback has none to spare */
};

static void merge_any_rows(const struct pass *pass, struct dstor_run rows, struct dstor_run slices,
			   uint8_t *line)
{
	const struct dstor_grid_axis *axes = pass->mip->axes;
	size_t width = axes[0].child_count, height = axes[1].child_count;

	for (size_t x = 0; x < width; x += DSTOR_GRID_STEP) {
		step least = (step){0} + DSTOR_MIP_NONE;

		DSTOR_RUN_FOR_EACH(slice, slices, axes[2].child_count)
			DSTOR_RUN_FOR_EACH(row, rows, height)
				least = least_of(least, load_within(pass->children, pass->readable,
								    (slice * height + row) * width + x));
		store(line + x, least);
	}
}

/* The least of each column of the children in @rows and @slices, which are @width by @height. */
static inline __attribute__((always_inline)) void merge_rows(const struct pass *pass, struct dstor_run rows,
							     struct dstor_run slices, size_t width,
							     size_t height, uint8_t *line)
{
	size_t first = (slices.first * height + rows.first) * width;
	size_t middle = first + rows.count / 2 * width, last = first + (rows.count - 1) * width;
	const uint8_t *children = pass->children;

	if (!children || slices.count > 1 || rows.count > 3 || rows.first + rows.count > height ||
	    last + dstor_align_up(width, DSTOR_GRID_STEP) > pass->readable) {
		merge_any_rows(pass, rows, slices, line);
		return;
	}
	__builtin_prefetch(children + last + PREFETCH_AHEAD);
	for (size_t x = 0; x < width; x += DSTOR_GRID_STEP)
		store(line + x, least_of(least_of(load(children + first + x), load(children + middle + x)),
					 load(children + last + x)));
}

/* What lies beyond the ends of the line: the other end, or nothing. The margin before it stays as it is then.
 */
static inline void fill_margins(uint8_t *line, uint32_t width, bool repeats)
{
	if (!repeats) {
		store(line + width, (step){0} + DSTOR_MIP_NONE);
	} else if (width >= DSTOR_GRID_STEP) {
		store(line - DSTOR_GRID_STEP, load(line + width - DSTOR_GRID_STEP));
		store(line + width, load(line));
	} else {
		for (ptrdiff_t i = 0; i < DSTOR_GRID_STEP; i++) {
			line[-1 - i] = line[width - 1 - i];
			line[width + i] = line[i];
		}
	}
}

static inline step least_of_taps(const uint8_t *line, uint32_t taps)
{
	step least = least_of(least_of(load(line), load(line + taps / 2)), load(line + taps - 1));

	for (uint32_t tap = 1; taps > 3 && tap < taps - 1; tap++)
		least = least_of(least, load(line + tap));
	return least;
}

/* Tiles from @line on, which is their first child's place. */
static inline step merge_columns(const uint8_t *line, uint32_t spacing, uint32_t taps)
{
	if (spacing == 1)
		return least_of_taps(line, taps);
	return __builtin_shufflevector(least_of_taps(line, taps), least_of_taps(line + DSTOR_GRID_STEP, taps),
				       0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

static __attribute__((noinline)) void rerank_lanes(struct dstor_streamed *texture, uint32_t mip,
						   uint32_t first, uint32_t lanes, step before, step after)
{
	for (; lanes; lanes &= lanes - 1) {
		uint32_t lane = (uint32_t)__builtin_ctz(lanes);

		dstor_tile_set_finest(texture, first + lane, mip, before[lane], after[lane]);
	}
}

/* Each of these two works out some tiles of the row that opens with @first, and says if any has changed. */
static inline __attribute__((always_inline)) bool refresh_regular_tiles(const struct pass *pass,
									const uint8_t *line, uint32_t first,
									uint32_t spacing, uint32_t taps)
{
	size_t x = pass->mip->regular.first, end = x + pass->mip->regular.count;
	uint8_t *row = pass->texture->finest + first;
	step unwanted = (step){0} + (uint8_t)(pass->number + 1), news = {0};

	__builtin_prefetch(row + PREFETCH_AHEAD);
	for (line -= pass->mip->lead; x < end; x += DSTOR_GRID_STEP) {
		step before = load(row + x), after = merge_columns(line + spacing * x, spacing, taps);

		if (end - x < DSTOR_GRID_STEP)
			after = before ^ ((before ^ after) & first_lanes(end - x));
		store(row + x, after);
		news |= before ^ after;

		/* Most changes only pass through, on their way to a coarser mip. */
		uint32_t lanes = lanes_unlike(least_of(before, unwanted), least_of(after, unwanted));

		if (lanes)
			rerank_lanes(pass->texture, pass->number, first + (uint32_t)x, lanes, before, after);
	}
	return lanes_unlike(news, (step){0});
}

static bool refresh_other_tiles(const struct pass *pass, const uint8_t *line, uint32_t first, uint32_t x,
				uint32_t end)
{
	const struct dstor_grid_axis *axis = &pass->mip->axes[0];
	bool has_news = false;

	for (; x < end; x++) {
		uint8_t before = pass->texture->finest[first + x], least = DSTOR_MIP_NONE;

		DSTOR_RUN_FOR_EACH(child, axis->children[x], axis->child_count)
			least = (uint8_t)dstor_min(least, line[child]);
		if (least != before)
			dstor_tile_set_finest(pass->texture, first + x, pass->number, before, least);
		has_news |= least != before;
	}
	return has_news;
}

/* Rows are merged one ahead, since a load that straddles two fresh stores has to wait for them. */
static inline __attribute__((always_inline)) bool
refresh_slice(const struct pass *pass, uint32_t z, uint32_t first, uint32_t spacing, uint32_t taps)
{
	const struct dstor_grid *grid = pass->texture->grid;
	const struct dstor_grid_axis *axes = pass->mip->axes;
	struct dstor_run regular = pass->mip->regular, slices = axes[2].children[z];
	const struct dstor_run *rows = axes[1].children;
	uint32_t columns = axes[0].child_count, child_rows = axes[1].child_count;
	uint32_t width = axes[0].tiles, height = axes[1].tiles;
	uint8_t *lines[] = {grid->lines[0], grid->lines[1]};
	bool repeats = grid->key.repeats & 1, has_news = false;

	for (uint32_t y = 0; y <= height; y++) {
		const uint8_t *line = lines[(y + 1) % 2];

		if (y < height) {
			merge_rows(pass, rows[y], slices, columns, child_rows, lines[y % 2]);
			fill_margins(lines[y % 2], columns, repeats);
		}
		if (!y)
			continue;
		has_news |= refresh_regular_tiles(pass, line, first, spacing, taps);
		if (regular.count < width) {
			has_news |= refresh_other_tiles(pass, line, first, 0, regular.first);
			has_news |=
				refresh_other_tiles(pass, line, first, regular.first + regular.count, width);
		}
		first += width;
	}
	return has_news;
}

static bool refresh_mip(const struct pass *pass, uint32_t first)
{
	const struct dstor_grid_mip *mip = pass->mip;
	bool has_news = false;

	for (uint32_t z = 0; z < mip->axes[2].tiles; z++, first += mip->axes[0].tiles * mip->axes[1].tiles) {
		/* The two usual cases get loops of their own. */
		if (!pass->number && mip->taps == 3)
			has_news |= refresh_slice(pass, z, first, 1, 3);
		else if (pass->number && mip->taps == 2)
			has_news |= refresh_slice(pass, z, first, 2, 2);
		else
			has_news |= refresh_slice(pass, z, first, pass->number ? 2 : 1, mip->taps);
	}
	return has_news;
}

/* The processor would take most of a page to notice that it is read in order. */
static void prefetch(const void *bytes, size_t size)
{
	for (size_t at = 0; at < dstor_min(size, PREFETCH_AHEAD); at += CACHE_LINE)
		__builtin_prefetch((const char *)bytes + at);
}

int dstor_streamed_feedback(struct dstor_streamed *texture, uint32_t layer, const uint8_t *mips)
{
	const struct dstor_grid *grid = texture->grid;
	struct pass pass = {texture, grid->mips, 0, mips, mips ? grid->layer_regions : 0};

	if (layer >= texture->layers)
		return dstor_fail(EINVAL, "'%s' has no layer %u: it has %u", texture->entry.name, layer,
				  texture->layers);
	prefetch(mips, pass.readable);
	prefetch(texture->backlogs, (grid->key.mip_count + 1) * sizeof(texture->backlogs[0]));
	prefetch(texture->finest + (size_t)layer * grid->layer_tiles, grid->layer_tiles);
	for (; pass.number < grid->key.mip_count; pass.number++, pass.mip++) {
		uint32_t first = layer * grid->layer_tiles + pass.mip->first_tile;

		if (!refresh_mip(&pass, first))
			break;
		pass.children = texture->finest + first;
		pass.readable = SIZE_MAX;
	}
	dstor_apply_new_ranks(texture);
	return 0;
}

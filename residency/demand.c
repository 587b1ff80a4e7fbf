/*
 * From feedback to each tile's finest wanted mip, which is the least of its children's. Rows are worked out
 * whole, in vectors: that has so few branches that it beats following a few dozen changed regions, and costs
 * no more when they all change.
 *
 * Nearly all tiles lie in the mips below the base mip, and few of those are wanted. So the base mip is taken
 * straight from the feedback, and a finer one only in the rows under tiles that want it, or just did. Its
 * other tiles keep an outdated finest, which does not want them either.
 */
#include "residency/state.h"
#include "residency/step.h"

#include "base/error.h"

enum {
	CACHE_LINE = 64,
	PREFETCH_MAX = 1024,
};

/* Rows or slices. It is empty unless first is below end. */
struct span {
	uint32_t first, end;
};

struct band {
	struct span rows, slices;
};

/* One mip of one layer, while it is worked out. */
struct pass {
	struct dstor_streamed *texture;
	const struct dstor_grid_mip *mip;
	uint32_t number;
	uint32_t first_tile;
	const uint8_t *children; /* NULL if nothing is wanted */
	size_t readable;	 /* bytes from there on, since the program's feedback has none to spare */
};

/* What a pass has found. */
struct findings {
	bool has_news;
	struct band wanting; /* around the tiles that want a finer mip, or did before */
};

/* The same for a row. */
struct row_findings {
	step news;
	step lowest; /* before or after */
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

/* Of @count vectors, which lie @stride apart. It makes @loads of them, so that a constant can unroll that. */
static inline __attribute__((always_inline)) step least_of_many(const uint8_t *first, size_t stride,
								uint32_t count, uint32_t loads)
{
	step least = load(first);

#pragma GCC unroll 6
	for (uint32_t i = 1; i < loads; i++)
		least = least_of(least, load(first + dstor_min(i, count - 1) * stride));
	return least;
}

/* The least of each column of the children in @rows and @slices, which are @width by @height. */
static inline __attribute__((always_inline)) void merge_rows(const struct pass *pass, struct dstor_run rows,
							     struct dstor_run slices, size_t width,
							     size_t height, uint32_t loads, uint8_t *line)
{
	size_t first = (slices.first * height + rows.first) * width, last = first + (rows.count - 1) * width;
	const uint8_t *children = pass->children;

	if (!children || slices.count > 1 || rows.count > loads || rows.first + rows.count > height ||
	    last + dstor_align_up(width, DSTOR_GRID_STEP) > pass->readable) {
		merge_any_rows(pass, rows, slices, line);
		return;
	}
	for (size_t x = 0; x < width; x += DSTOR_GRID_STEP)
		store(line + x, least_of_many(children + first + x, width, rows.count, loads));
}

/* What lies beyond the ends of the line: the other end, or nothing. Then the margin before it stays. */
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

static inline step even_lanes(step low, step high)
{
	return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

/* Tiles from @line on, which is their first child's place. */
static inline __attribute__((always_inline)) step merge_columns(const uint8_t *line, uint32_t spacing,
								uint32_t taps)
{
	step first = least_of_many(line, 1, taps, taps);

	if (spacing == 1)
		return first;
	first = even_lanes(first, least_of_many(line + DSTOR_GRID_STEP, 1, taps, taps));
	if (spacing == 2)
		return first;
	return even_lanes(first,
			  even_lanes(least_of_many(line + (size_t)2 * DSTOR_GRID_STEP, 1, taps, taps),
				     least_of_many(line + (size_t)3 * DSTOR_GRID_STEP, 1, taps, taps)));
}

static __attribute__((noinline)) void rerank_lanes(struct dstor_streamed *texture, uint32_t mip,
						   uint32_t first, uint32_t lanes, step before, step after)
{
	for (; lanes; lanes &= lanes - 1) {
		uint32_t lane = (uint32_t)__builtin_ctz(lanes);

		dstor_tile_set_finest(texture, first + lane, mip, before[lane], after[lane]);
	}
}

/* Each of these two works out some tiles of the row that opens with @first. */
static inline __attribute__((always_inline)) struct row_findings
refresh_regular_tiles(const struct pass *pass, const uint8_t *line, uint32_t first, uint32_t spacing,
		      uint32_t taps)
{
	size_t x = pass->mip->regular.first, end = x + pass->mip->regular.count;
	uint8_t *row = pass->texture->finest + first;
	step unwanted = (step){0} + (uint8_t)(pass->number + 1);
	struct row_findings found = {.lowest = unwanted};

	for (line -= pass->mip->lead; x < end; x += DSTOR_GRID_STEP) {
		step before = load(row + x), after = merge_columns(line + spacing * x, spacing, taps);
		step beyond = ~first_lanes(end - x);

		after = (after & ~beyond) | (before & beyond);
		store(row + x, after);
		found.news |= before ^ after;
		found.lowest = least_of(found.lowest, least_of(before, after) | beyond);

		/* Most changes only pass through, on their way to a coarser mip. */
		uint32_t lanes = lanes_unlike(least_of(before, unwanted), least_of(after, unwanted));

		if (lanes)
			rerank_lanes(pass->texture, pass->number, first + (uint32_t)x, lanes, before, after);
	}
	return found;
}

static struct row_findings refresh_other_tiles(const struct pass *pass, const uint8_t *line, uint32_t first,
					       struct span tiles, struct row_findings found)
{
	const struct dstor_grid_axis *axis = &pass->mip->axes[0];

	for (uint32_t x = tiles.first; x < tiles.end; x++) {
		uint8_t before = pass->texture->finest[first + x], least = DSTOR_MIP_NONE;

		DSTOR_RUN_FOR_EACH(child, axis->children[x], axis->child_count)
			least = (uint8_t)dstor_min(least, line[child]);
		if (least != before)
			dstor_tile_set_finest(pass->texture, first + x, pass->number, before, least);
		found.news |= (uint8_t)(before ^ least);
		found.lowest = least_of(found.lowest, (step){0} + (uint8_t)dstor_min(before, least));
	}
	return found;
}

static inline void widen(struct span *span, uint32_t at)
{
	*span = (struct span){(uint32_t)dstor_min(span->first, at), (uint32_t)dstor_max(span->end, at + 1)};
}

/*
 * Rows are merged one ahead, since a load that straddles two fresh stores has to wait for them. @row_loads is
 * the most rows of children that are merged quickly, or 0 for any number.
 */
static inline __attribute__((always_inline)) void refresh_slice(const struct pass *pass, struct span span,
								uint32_t z, uint32_t spacing, uint32_t taps,
								uint32_t row_loads, struct findings *findings)
{
	const struct dstor_grid *grid = pass->texture->grid;
	const struct dstor_grid_axis *axes = pass->mip->axes;
	struct dstor_run regular = pass->mip->regular, slices = axes[2].children[z];
	const struct dstor_run *rows = axes[1].children;
	uint32_t columns = axes[0].child_count, child_rows = axes[1].child_count, width = axes[0].tiles;
	uint32_t first = pass->first_tile + (z * axes[1].tiles + span.first) * width;
	uint8_t *lines[] = {grid->lines[0], grid->lines[1]};
	step own_mip = (step){0} + (uint8_t)pass->number, news = {0};
	bool repeats = grid->key.repeats & 1;

	for (uint32_t y = span.first; y <= span.end; y++) {
		const uint8_t *line = lines[(y + 1) % 2];

		if (y < span.end) {
			merge_rows(pass, rows[y], slices, columns, child_rows,
				   row_loads ? row_loads : rows[y].count, lines[y % 2]);
			fill_margins(lines[y % 2], columns, repeats);
		}
		if (y == span.first)
			continue;

		struct row_findings found = refresh_regular_tiles(pass, line, first, spacing, taps);

		if (regular.count < width) {
			found = refresh_other_tiles(pass, line, first, (struct span){0, regular.first},
						    found);
			found = refresh_other_tiles(pass, line, first,
						    (struct span){regular.first + regular.count, width},
						    found);
		}
		news |= found.news;
		if (pass->number <= DSTOR_GRID_BASE_MIP &&
		    lanes_unlike(least_of(found.lowest, own_mip), own_mip)) {
			widen(&findings->wanting.rows, y - 1);
			widen(&findings->wanting.slices, z);
		}
		first += width;
	}
	findings->has_news |= lanes_unlike(news, (step){0}) != 0;
}

static struct findings refresh_mip(const struct pass *pass, struct band band)
{
	const struct dstor_grid_mip *mip = pass->mip;
	struct findings findings = {.wanting = {{UINT32_MAX, 0}, {UINT32_MAX, 0}}};

	for (uint32_t z = band.slices.first; z < band.slices.end; z++) {
		/* The cases of the default border get loops of their own. */
		if (mip->spacing == 1 && mip->taps == 3)
			refresh_slice(pass, band.rows, z, 1, 3, 3, &findings);
		else if (mip->spacing == 2 && mip->taps == 4)
			refresh_slice(pass, band.rows, z, 2, 4, 4, &findings);
		else if (mip->spacing == 4 && mip->taps == 6)
			refresh_slice(pass, band.rows, z, 4, 6, 6, &findings);
		else
			refresh_slice(pass, band.rows, z, mip->spacing, mip->taps, 0, &findings);
	}
	return findings;
}

static struct band whole(const struct dstor_grid_mip *mip)
{
	return (struct band){{0, mip->axes[1].tiles}, {0, mip->axes[2].tiles}};
}

/* A mip's side is rounded down, so its last tile can lie over three. */
static struct span span_under(struct span span, const struct dstor_grid_mip *mip, int axis)
{
	return (struct span){2 * span.first,
			     span.end == mip->axes[axis].tiles ? mip[-1].axes[axis].tiles : 2 * span.end};
}

/* The tiles of the next finer mip that lie under a @band of @mip, which is not empty. */
static struct band band_under(struct band band, const struct dstor_grid_mip *mip)
{
	return (struct band){span_under(band.rows, mip, 1), span_under(band.slices, mip, 2)};
}

/*
 * The processor would take most of a page to notice that it is read in order. This and the next must be
 * inlined: gcc drops the call of a function that only prefetches.
 */
static inline __attribute__((always_inline)) void prefetch(const void *bytes, size_t size)
{
	for (size_t at = 0; at < dstor_min(size, PREFETCH_MAX); at += CACHE_LINE)
		__builtin_prefetch((const char *)bytes + at);
}

/* Only as far as a band's first slice. */
static inline __attribute__((always_inline)) void
prefetch_finer(const uint8_t *finest, const struct dstor_grid *grid, uint32_t number, struct band band)
{
	while (number && band.rows.end) {
		band = band_under(band, &grid->mips[number]);

		const struct dstor_grid_mip *mip = &grid->mips[--number];
		size_t width = mip->axes[0].tiles;

		prefetch(finest + mip->first_tile +
				 ((size_t)band.slices.first * mip->axes[1].tiles + band.rows.first) * width,
			 (band.rows.end - band.rows.first) * width);
	}
}

static struct pass pass_over(struct dstor_streamed *texture, uint32_t layer, uint32_t number,
			     const uint8_t *mips)
{
	const struct dstor_grid *grid = texture->grid;
	const struct dstor_grid_mip *mip = &grid->mips[number];
	uint32_t first = layer * grid->layer_tiles;

	if (number > DSTOR_GRID_BASE_MIP)
		return (struct pass){texture,
				     mip,
				     number,
				     first + mip->first_tile,
				     texture->finest + first + mip[-1].first_tile,
				     SIZE_MAX};
	return (struct pass){
		texture, mip, number, first + mip->first_tile, mips, mips ? grid->layer_regions : 0};
}

static void refresh_layer(struct dstor_streamed *texture, uint32_t layer, const uint8_t *mips)
{
	const struct dstor_grid *grid = texture->grid;
	const uint8_t *finest = texture->finest + (size_t)layer * grid->layer_tiles;
	uint32_t base = (uint32_t)dstor_min(DSTOR_GRID_BASE_MIP, grid->key.mip_count - 1);
	struct pass pass = pass_over(texture, layer, base, mips);

	prefetch(mips, pass.readable);
	prefetch(finest + pass.mip->first_tile, grid->layer_tiles - pass.mip->first_tile);
	prefetch(texture->backlogs, (grid->key.mip_count + 1) * sizeof(texture->backlogs[0]));

	struct findings found = refresh_mip(&pass, whole(pass.mip));
	struct band wanting = found.wanting;

	prefetch_finer(finest, grid, base, wanting);
	for (uint32_t number = base + 1; found.has_news && number < grid->key.mip_count; number++) {
		pass = pass_over(texture, layer, number, mips);
		found = refresh_mip(&pass, whole(pass.mip));
	}
	for (uint32_t number = base; wanting.rows.end && number; number--) {
		pass = pass_over(texture, layer, number - 1, mips);
		wanting = refresh_mip(&pass, band_under(wanting, &grid->mips[number])).wanting;
	}
}

int dstor_streamed_feedback(struct dstor_streamed *texture, uint32_t layer, const uint8_t *mips)
{
	if (layer >= texture->layers)
		return dstor_fail(EINVAL, "'%s' has no layer %u: it has %u", texture->entry.name, layer,
				  texture->layers);
	if (texture->grid->key.mip_count)
		refresh_layer(texture, layer, mips);
	dstor_apply_new_ranks(texture);
	return 0;
}

/* Copies between a resource and linear memory: whole tiles, or a mip as rows. */
#include "base/cleanup.h"
#include "client/connection.h"
#include "codec/swizzle.h"
#include "residency/tiles/access.h"

#include <inttypes.h>
#include <string.h>

struct copy {
	struct dstor_tile_access access;
	const uint8_t *source; /* the linear memory of a write, */
	uint8_t *dest;	       /* or of a read */
	size_t size;
	size_t row_pitch, slice_pitch;
	enum dstor_simd simd;
};

/* NULL for a tile that reads zero and drops writes. */
static uint8_t *bytes_of(const struct copy *copy, uint32_t tile)
{
	struct dstor_tile_place place = dstor_tiled_place(copy->access.tiled, tile);

	return place.buffer ? (uint8_t *)dstor_buffer_data(place.buffer) + place.offset : NULL;
}

/* Between the linear memory at @linear, and @tile at @offset. */
static void move(const struct copy *copy, size_t linear, uint8_t *tile, size_t offset, size_t size)
{
	if (copy->source && tile)
		memcpy(tile + offset, copy->source + linear, size);
	else if (copy->dest && tile)
		memcpy(copy->dest + linear, tile + offset, size);
	else if (copy->dest)
		memset(copy->dest + linear, 0, size);
}

/* From the other layout. */
static void convert(const struct copy *copy, uint32_t to_layout, const uint8_t *source, uint8_t *dest)
{
	const struct dstor_tile_plan *plan = &copy->access.tiled->plan;
	enum dstor_swizzle to_rows =
		plan->shape.dimensions == 3 ? DSTOR_SWIZZLE_3D_TO_ROWS : DSTOR_SWIZZLE_2D_TO_ROWS;

	dstor_swizzle_apply(copy->simd,
			    to_layout == DSTOR_LAYOUT_ROWS ? to_rows : dstor_swizzle_inverse(to_rows),
			    plan->element_bytes, source, dest, DSTOR_TILE_SIZE);
}

/* With the lock. */
static int begin(struct copy *copy, const struct dstor_tile_area *area, uint64_t needed)
{
	if (!copy->source && !copy->dest)
		return dstor_fail(EINVAL, "the memory is NULL");
	if (needed > copy->size)
		return dstor_fail(EINVAL, "the copy needs %" PRIu64 " bytes, but the memory has %zu", needed,
				  copy->size);

	int r = dstor_simd_choose(&copy->simd);

	return r < 0 ? r : dstor_tile_access_begin(&copy->access, area);
}

/* ---- Tiles ---- */

static bool has_tail_tiles(const struct dstor_tile_plan *plan, const struct dstor_tile_area *area)
{
	/* A box never has. A run has if it passes the start of the tail that ends its first layer. */
	return !area->row_pitch && plan->tail_start < plan->layer_tiles &&
	       (uint64_t)(area->first % plan->layer_tiles) + area->count > plan->tail_start;
}

static int copy_tiles(struct copy *copy, const struct dstor_tile_region *region, uint32_t layout)
{
	const struct dstor_tiled *tiled = copy->access.tiled;
	struct dstor_tile_area area;
	int r = dstor_tile_area_init(&area, &tiled->plan, region);

	if (r == 0)
		r = dstor_tile_plan_check_layout(&tiled->plan, &tiled->tiler->tier, layout);
	if (r < 0)
		return r;
	if (has_tail_tiles(&tiled->plan, &area))
		return dstor_fail(EINVAL, "the region has tiles of a tail, which is copied mip by mip");

	DSTOR_LOCKED(&tiled->tiler->lock);

	r = begin(copy, &area, (uint64_t)area.count * DSTOR_TILE_SIZE);
	for (uint32_t i = 0; r == 0 && i < area.count; i++) {
		uint8_t *tile = bytes_of(copy, dstor_tile_area_at(&area, i));
		size_t linear = (size_t)i * DSTOR_TILE_SIZE;

		if (!tile || layout == tiled->plan.layout)
			move(copy, linear, tile, 0, DSTOR_TILE_SIZE);
		else if (copy->source)
			convert(copy, tiled->plan.layout, copy->source + linear, tile);
		else
			convert(copy, layout, tile, copy->dest + linear);
	}
	return r;
}

int dstor_tiled_read_tiles(struct dstor_tiled *tiled, const struct dstor_tile_region *region, uint32_t layout,
			   void *memory, size_t size)
{
	struct copy copy = {.access.tiled = tiled, .dest = memory, .size = size};

	return dstor_tile_access_end(
		&copy.access, __func__,
		DSTOR_REPORTED(tiled->tiler->ds, NULL, copy_tiles(&copy, region, layout)));
}

int dstor_tiled_write_tiles(struct dstor_tiled *tiled, const struct dstor_tile_region *region,
			    uint32_t layout, const void *memory, size_t size)
{
	struct copy copy = {.access = {.tiled = tiled, .is_write = true}, .source = memory, .size = size};

	return dstor_tile_access_end(
		&copy.access, __func__,
		DSTOR_REPORTED(tiled->tiler->ds, NULL, copy_tiles(&copy, region, layout)));
}

/* ---- Mips ---- */

/* The part of a mip of @extent that lies in its tile at (@x, @y, @z), which is given as rows. */
static void move_tile_rows(const struct copy *copy, struct dstor_extent extent, uint32_t x, uint32_t y,
			   uint32_t z, uint8_t *rows)
{
	const struct dstor_tile_plan *plan = &copy->access.tiled->plan;
	struct dstor_extent tile = plan->tile;
	size_t pitch = (size_t)tile.columns * plan->element_bytes;
	size_t row_bytes = dstor_min(tile.columns, extent.columns - x * tile.columns) * plan->element_bytes;
	size_t top = (size_t)y * tile.rows, front = (size_t)z * tile.slices;

	for (size_t slice = 0; slice < dstor_min(tile.slices, extent.slices - front); slice++)
		for (size_t row = 0; row < dstor_min(tile.rows, extent.rows - top); row++)
			move(copy,
			     (front + slice) * copy->slice_pitch + (top + row) * copy->row_pitch + x * pitch,
			     rows, (slice * tile.rows + row) * pitch, row_bytes);
}

/* @scratch is NULL unless the resource is swizzled. */
static void move_filling_mip(const struct copy *copy, uint32_t mip, const struct dstor_tile_area *area,
			     uint8_t *scratch)
{
	const struct dstor_tile_plan *plan = &copy->access.tiled->plan;
	struct dstor_extent tiles = dstor_tile_plan_tiles(plan, mip);

	for (uint32_t i = 0; i < area->count; i++) {
		uint8_t *tile = bytes_of(copy, area->first + i);
		bool converts = tile && scratch;

		/* Also for a write, which leaves an edge tile's overhang as it is. */
		if (converts)
			convert(copy, DSTOR_LAYOUT_ROWS, tile, scratch);
		move_tile_rows(copy, dstor_shape_extent(&plan->shape, mip), i % tiles.columns,
			       i / tiles.columns % tiles.rows, i / tiles.columns / tiles.rows,
			       converts ? scratch : tile);
		if (converts && copy->source)
			convert(copy, DSTOR_LAYOUT_SWIZZLE, scratch, tile);
	}
}

/* Tight rows from byte @position of the resource on, which cross from tile to tile. */
static void move_tight_mip(const struct copy *copy, struct dstor_extent extent, size_t row_bytes,
			   uint64_t position)
{
	for (size_t row = 0; row < (size_t)extent.rows * extent.slices; row++) {
		size_t linear = row / extent.rows * copy->slice_pitch + row % extent.rows * copy->row_pitch;

		for (size_t end = linear + row_bytes; linear < end;) {
			size_t offset = position % DSTOR_TILE_SIZE;
			size_t size = dstor_min(end - linear, DSTOR_TILE_SIZE - offset);

			move(copy, linear, bytes_of(copy, (uint32_t)(position / DSTOR_TILE_SIZE)), offset,
			     size);
			linear += size;
			position += size;
		}
	}
}

/* What @count things of @size span, @pitch apart; UINT64_MAX if more. A @pitch of 0 becomes @tight. */
static uint64_t span_of(uint32_t count, uint64_t size, size_t *pitch, uint64_t tight)
{
	uint64_t span;

	if (!*pitch)
		*pitch = tight;
	if (__builtin_mul_overflow(count - 1, *pitch, &span) || __builtin_add_overflow(span, size, &span))
		return UINT64_MAX;
	return span;
}

static int copy_mip(struct copy *copy, uint32_t subresource)
{
	const struct dstor_tiled *tiled = copy->access.tiled;
	const struct dstor_tile_plan *plan = &tiled->plan;
	int r = plan->format ? dstor_tile_plan_check_subresource(plan, subresource)
			     : dstor_fail(EINVAL, "a buffer has no mips: copy its tiles");

	if (r < 0)
		return r;

	uint32_t mip = subresource % plan->shape.mips;
	struct dstor_extent extent = dstor_shape_extent(&plan->shape, mip);
	size_t row_bytes = (size_t)extent.columns * plan->element_bytes;
	uint64_t slice = span_of(extent.rows, row_bytes, &copy->row_pitch, row_bytes);
	uint64_t needed = span_of(extent.slices, slice, &copy->slice_pitch, copy->row_pitch * extent.rows);

	if (copy->row_pitch < row_bytes)
		return dstor_fail(EINVAL, "row_pitch is %zu, but a row has %zu bytes", copy->row_pitch,
				  row_bytes);
	if (copy->slice_pitch < slice)
		return dstor_fail(EINVAL, "slice_pitch is %zu, but a slice spans %" PRIu64 " bytes",
				  copy->slice_pitch, slice);

	uint64_t layer = (uint64_t)(subresource / plan->shape.mips) * plan->layer_tiles * DSTOR_TILE_SIZE;
	uint32_t first = (uint32_t)((layer + plan->mip_positions[mip]) / DSTOR_TILE_SIZE);
	struct dstor_tile_area area = dstor_tile_run(
		first, (uint32_t)dstor_tiles_for(layer + plan->mip_positions[mip + 1]) - first);
	DSTOR_CLEANUP(dstor_freep) uint8_t *scratch = NULL;

	if (plan->layout == DSTOR_LAYOUT_SWIZZLE && !(scratch = malloc(DSTOR_TILE_SIZE)))
		return dstor_fail(ENOMEM, "out of memory");

	DSTOR_LOCKED(&tiled->tiler->lock);

	r = begin(copy, &area, needed);
	if (r == 0 && mip < plan->filling_mips)
		move_filling_mip(copy, mip, &area, scratch);
	else if (r == 0)
		move_tight_mip(copy, extent, row_bytes, layer + plan->mip_positions[mip]);
	return r;
}

int dstor_tiled_read_mip(struct dstor_tiled *tiled, uint32_t subresource, void *memory, size_t size,
			 size_t row_pitch, size_t slice_pitch)
{
	struct copy copy = {.access.tiled = tiled,
			    .dest = memory,
			    .size = size,
			    .row_pitch = row_pitch,
			    .slice_pitch = slice_pitch};

	return dstor_tile_access_end(&copy.access, __func__,
				     DSTOR_REPORTED(tiled->tiler->ds, NULL, copy_mip(&copy, subresource)));
}

int dstor_tiled_write_mip(struct dstor_tiled *tiled, uint32_t subresource, const void *memory, size_t size,
			  size_t row_pitch, size_t slice_pitch)
{
	struct copy copy = {.access = {.tiled = tiled, .is_write = true},
			    .source = memory,
			    .size = size,
			    .row_pitch = row_pitch,
			    .slice_pitch = slice_pitch};

	return dstor_tile_access_end(&copy.access, __func__,
				     DSTOR_REPORTED(tiled->tiler->ds, NULL, copy_mip(&copy, subresource)));
}

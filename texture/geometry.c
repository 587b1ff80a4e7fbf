#include "texture/geometry.h"

#include "base/error.h"
#include "base/util.h"

static uint32_t divide_up(uint32_t value, uint32_t divisor)
{
	return value / divisor + (value % divisor != 0);
}

static uint32_t side_at(uint32_t side, uint32_t mip)
{
	return mip < 32 && side >> mip ? side >> mip : 1;
}

uint32_t dstor_shape_mips_max(const struct dstor_shape *shape)
{
	return 32 - __builtin_clz(shape->width | shape->height | shape->depth | 1);
}

struct dstor_extent dstor_shape_extent(const struct dstor_shape *shape, uint32_t mip)
{
	return (struct dstor_extent){
		.columns = divide_up(side_at(shape->width, mip), shape->block_width),
		.rows = divide_up(side_at(shape->height, mip), shape->block_height),
		.slices = side_at(shape->depth, mip),
	};
}

uint64_t dstor_shape_mip_size(const struct dstor_shape *shape, uint32_t mip)
{
	struct dstor_extent extent = dstor_shape_extent(shape, mip);
	uint64_t size;

	if (__builtin_mul_overflow((uint64_t)extent.columns * extent.rows,
				   (uint64_t)extent.slices * shape->element_bytes, &size))
		return UINT64_MAX;
	return size;
}

int dstor_shape_check(const struct dstor_shape *shape)
{
	if (!shape->width || !shape->height || !shape->depth || shape->dimensions < 1 ||
	    shape->dimensions > 3 || (shape->dimensions < 2 && shape->height > 1) ||
	    (shape->dimensions < 3 && shape->depth > 1))
		return dstor_fail(EINVAL, "a %uD texture cannot be %ux%ux%u", shape->dimensions, shape->width,
				  shape->height, shape->depth);
	if (!shape->layers || !shape->block_width || !shape->block_height || !shape->element_bytes)
		return dstor_fail(EINVAL, "it has no layers, or its elements have no size");
	if (!shape->mips || shape->mips > dstor_shape_mips_max(shape))
		return dstor_fail(EINVAL, "a texture of %ux%ux%u cannot have %u mips", shape->width,
				  shape->height, shape->depth, shape->mips);
	if (dstor_max(shape->width, dstor_max(shape->height, shape->depth)) > DSTOR_SIDE_MAX ||
	    shape->layers > DSTOR_LAYERS_MAX ||
	    dstor_shape_mip_size(shape, 0) > DSTOR_TEXTURE_SIZE_MAX / shape->layers)
		return dstor_fail(E2BIG,
				  "%u layers of %ux%ux%u pass the limit of %d layers, %d texels on a side "
				  "or 256 TiB",
				  shape->layers, shape->width, shape->height, shape->depth, DSTOR_LAYERS_MAX,
				  DSTOR_SIDE_MAX);
	return 0;
}

struct dstor_extent dstor_tile_extent(unsigned element_bytes, bool is_volume)
{
	static const struct dstor_extent flat[] = {
		{256, 256, 1}, {256, 128, 1}, {128, 128, 1}, {128, 64, 1}, {64, 64, 1},
	};
	static const struct dstor_extent volume[] = {
		{64, 32, 32}, {32, 32, 32}, {32, 32, 16}, {32, 16, 16}, {16, 16, 16},
	};

	return (is_volume ? volume : flat)[__builtin_ctz(element_bytes)];
}

static bool fills_a_tile(const struct dstor_geometry *geometry, uint32_t mip)
{
	const struct dstor_shape *shape = &geometry->shape;

	return side_at(shape->width, mip) >= geometry->tile.columns * shape->block_width &&
	       side_at(shape->height, mip) >= geometry->tile.rows * shape->block_height &&
	       side_at(shape->depth, mip) >= geometry->tile.slices;
}

int dstor_geometry_init(struct dstor_geometry *geometry, const struct dstor_shape *shape)
{
	int r = dstor_shape_check(shape);

	if (r < 0)
		return r;
	if (shape->element_bytes > 16 || __builtin_popcount(shape->element_bytes) != 1)
		return dstor_fail(EINVAL, "no tile holds elements of %u bytes", shape->element_bytes);

	*geometry = (struct dstor_geometry){
		.shape = *shape,
		.tile = dstor_tile_extent(shape->element_bytes, shape->dimensions == 3),
	};
	while (geometry->tiled_mips < shape->mips && fills_a_tile(geometry, geometry->tiled_mips))
		geometry->tiled_mips++;
	for (uint32_t mip = 0; mip < shape->mips; mip++) {
		uint64_t tiles = dstor_extent_count(dstor_geometry_tiles(geometry, mip));

		geometry->mip_positions[mip + 1] =
			geometry->mip_positions[mip] +
			(tiles ? tiles * DSTOR_TILE_SIZE : dstor_shape_mip_size(shape, mip));
	}
	return 0;
}

struct dstor_extent dstor_geometry_tiles(const struct dstor_geometry *geometry, uint32_t mip)
{
	if (mip >= geometry->tiled_mips)
		return (struct dstor_extent){0};

	struct dstor_extent extent = dstor_shape_extent(&geometry->shape, mip);

	return (struct dstor_extent){
		.columns = divide_up(extent.columns, geometry->tile.columns),
		.rows = divide_up(extent.rows, geometry->tile.rows),
		.slices = divide_up(extent.slices, geometry->tile.slices),
	};
}

uint32_t dstor_geometry_mip_at(const struct dstor_geometry *geometry, uint64_t position)
{
	uint64_t in_layer = position % dstor_geometry_layer_size(geometry);
	uint32_t mip = 0;

	while (geometry->mip_positions[mip + 1] <= in_layer)
		mip++;
	return mip;
}

static void place_tile(const struct dstor_geometry *geometry, uint64_t number, struct dstor_part *part)
{
	struct dstor_extent extent = dstor_shape_extent(&geometry->shape, part->mip);
	struct dstor_extent tile = geometry->tile;
	uint32_t across = divide_up(extent.columns, tile.columns), down = divide_up(extent.rows, tile.rows);

	part->x = (uint32_t)(number % across) * tile.columns;
	part->y = (uint32_t)(number / across % down) * tile.rows;
	part->z = (uint32_t)(number / across / down) * tile.slices;
	part->stored = tile;
	part->used = (struct dstor_extent){
		.columns = (uint32_t)dstor_min(tile.columns, extent.columns - part->x),
		.rows = (uint32_t)dstor_min(tile.rows, extent.rows - part->y),
		.slices = (uint32_t)dstor_min(tile.slices, extent.slices - part->z),
	};
}

static void place_rows(struct dstor_extent extent, uint64_t first, uint64_t count_max,
		       struct dstor_part *part)
{
	part->y = (uint32_t)(first % extent.rows);
	part->z = (uint32_t)(first / extent.rows);
	if (part->y == 0 && count_max >= extent.rows) {
		extent.slices = (uint32_t)dstor_min(extent.slices - part->z, count_max / extent.rows);
	} else {
		extent.rows = (uint32_t)dstor_min(extent.rows - part->y, count_max);
		extent.slices = 1;
	}
	part->stored = part->used = extent;
}

bool dstor_geometry_part(const struct dstor_geometry *geometry, uint64_t position, uint32_t limit,
			 struct dstor_part *out)
{
	if (position >= dstor_geometry_size(geometry))
		return false;

	const struct dstor_shape *shape = &geometry->shape;
	uint64_t layer_size = dstor_geometry_layer_size(geometry);
	uint32_t mip = dstor_geometry_mip_at(geometry, position);
	uint64_t offset = position % layer_size - geometry->mip_positions[mip];
	struct dstor_extent extent = dstor_shape_extent(shape, mip);
	uint32_t unit = mip < geometry->tiled_mips ? DSTOR_TILE_SIZE : extent.columns * shape->element_bytes;

	if (offset % unit || limit < unit)
		return false;
	*out = (struct dstor_part){.layer = (uint32_t)(position / layer_size), .mip = mip};
	if (mip < geometry->tiled_mips)
		place_tile(geometry, offset / unit, out);
	else
		place_rows(extent, offset / unit, limit / unit, out);
	out->size = (uint32_t)dstor_extent_count(out->stored) * shape->element_bytes;
	return true;
}

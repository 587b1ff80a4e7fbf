#include "residency/tiles/tiling.h"

#include "archive/region.h"
#include "base/error.h"
#include "base/util.h"
#include "base/versioned.h"

enum {
	DESC_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_tiled_desc, reserved),
	TILING_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_tiling, subresources),
	SUBRESOURCE_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_subresource_tiling, row_bytes),
	SAMPLES_MAX = 16,
};

static int plan_buffer(struct dstor_tile_plan *plan, const struct dstor_tiled_desc *desc)
{
	if (desc->dxgi_format || desc->vulkan_format || desc->width ||
	    (desc->height | desc->depth | desc->mips | desc->layers | desc->samples) > 1)
		return dstor_fail(EINVAL, "a buffer has only a buffer_size: give a texture its dimensions");
	if (!desc->buffer_size)
		return dstor_fail(EINVAL, "buffer_size is 0");
	plan->shape = (struct dstor_shape){.layers = 1, .mips = 1, .block_width = 1, .block_height = 1};
	plan->buffer_size = desc->buffer_size;
	plan->tile = (struct dstor_extent){DSTOR_TILE_SIZE, 1, 1};
	plan->element_bytes = plan->filling_mips = plan->standard_mips = 1;
	plan->mip_positions[1] =
		dstor_align_up(dstor_min(desc->buffer_size, DSTOR_TEXTURE_SIZE_MAX), DSTOR_TILE_SIZE);
	return 0;
}

static int take_shape(struct dstor_tile_plan *plan, const struct dstor_tiled_desc *desc)
{
	const struct dstor_format *format = desc->dxgi_format ? dstor_format_by_dxgi(desc->dxgi_format)
							      : dstor_format_by_vulkan(desc->vulkan_format);

	if (desc->dimensions > 3 || desc->buffer_size)
		return dstor_fail(EINVAL, "a texture has 1 to 3 dimensions, and no buffer_size");
	if (!format)
		return dstor_fail(EINVAL, "%s %u is no format that we know",
				  desc->dxgi_format ? "DXGI_FORMAT" : "VkFormat",
				  desc->dxgi_format ? desc->dxgi_format : desc->vulkan_format);
	if (!format->is_tileable || (format->bc && desc->dimensions == 1))
		return dstor_fail(ENOTSUP, "%s cannot be tiled%s", format->name,
				  format->is_tileable ? " in 1D" : "");
	plan->format = format;
	plan->shape = (struct dstor_shape){
		.width = desc->width,
		.height = desc->height ? desc->height : 1,
		.depth = desc->depth ? desc->depth : 1,
		.layers = desc->layers ? desc->layers : 1,
		.mips = desc->mips,
		.dimensions = (uint8_t)desc->dimensions,
		.block_width = format->block_width,
		.block_height = format->block_height,
		.element_bytes = format->element_bytes,
	};
	if (!desc->mips)
		plan->shape.mips = plan->samples > 1 ? 1 : dstor_shape_mips_max(&plan->shape);
	if (desc->dimensions == 3 && desc->layers > 1)
		return dstor_fail(EINVAL, "a 3D resource cannot have %u layers", desc->layers);
	return dstor_shape_check(&plan->shape);
}

static int check_samples(const struct dstor_tile_plan *plan, const struct dstor_tier *tier)
{
	int r = 0;

	if (plan->samples > SAMPLES_MAX || __builtin_popcount(plan->samples) != 1)
		return dstor_fail(EINVAL, "samples is %u, but must be 1, 2, 4, 8 or 16", plan->samples);
	if (plan->samples == 1)
		return 0;
	if (plan->shape.dimensions != 2 || plan->shape.mips > 1)
		return dstor_fail(EINVAL, "a multisampled resource is 2D, with one mip");
	if (plan->format->bc)
		return dstor_fail(ENOTSUP, "%s cannot be multisampled", plan->format->name);
	if (plan->samples == 2)
		r = dstor_tier_require(tier, MSAA_2, "no 2x MSAA");
	else if (plan->samples == 8)
		r = dstor_tier_require(tier, MSAA_8, "no 8x MSAA");
	else if (plan->samples == SAMPLES_MAX)
		r = dstor_tier_require(tier, MSAA_16, "no 16x MSAA");
	if (r == 0 && plan->format->element_bytes == 16)
		r = dstor_tier_require(tier, MSAA_128_BITS, "no MSAA for formats of 128 bits");
	return r;
}

static struct dstor_extent tile_of(const struct dstor_shape *shape, uint32_t samples)
{
	struct dstor_extent tile = dstor_tile_extent(shape->element_bytes, shape->dimensions == 3);
	int halvings = __builtin_ctz(samples);

	if (shape->dimensions == 1)
		return (struct dstor_extent){DSTOR_TILE_SIZE / shape->element_bytes, 1, 1};

	/* Each doubling of the samples halves the width and the height by turns. */
	tile.columns >>= (halvings + 1) / 2;
	tile.rows >>= halvings / 2;
	return tile;
}

/* In texels: a mip whose blocks only round up to a tile does not count. */
static void count_mips(struct dstor_tile_plan *plan, bool has_edge_tiles)
{
	const struct dstor_shape *shape = &plan->shape;
	uint32_t sides[] = {shape->width, shape->height, shape->depth};
	uint32_t tile[] = {plan->tile.columns * shape->block_width, plan->tile.rows * shape->block_height,
			   plan->tile.slices};
	bool is_standard = true;

	for (uint32_t mip = 0; mip < shape->mips; mip++) {
		for (int axis = 0; axis < 3; axis++) {
			uint64_t side = dstor_max(sides[axis] >> mip, 1);

			if (side < tile[axis])
				return;
			is_standard &= has_edge_tiles || side % tile[axis] == 0;
		}
		plan->filling_mips++;
		plan->standard_mips += is_standard;
	}
}

static int plan_texture(struct dstor_tile_plan *plan, const struct dstor_tier *tier,
			const struct dstor_tiled_desc *desc)
{
	const struct dstor_shape *shape = &plan->shape;
	int r = take_shape(plan, desc);

	if (r == 0 && shape->dimensions == 1)
		r = dstor_tier_require(tier, 1D, "no 1D resources");
	if (r == 0 && shape->dimensions == 3)
		r = dstor_tier_require(tier, 3D, "no 3D resources");
	if (r == 0)
		r = check_samples(plan, tier);
	if (r < 0)
		return r;

	plan->element_bytes = shape->element_bytes * plan->samples;
	plan->tile = tile_of(shape, plan->samples);
	count_mips(plan, tier->flags & DSTOR_TILE_CAP_EDGE_TILES);
	for (uint32_t mip = 0; mip < shape->mips; mip++)
		plan->mip_positions[mip + 1] =
			plan->mip_positions[mip] +
			(mip < plan->filling_mips
				 ? dstor_extent_count(dstor_tile_plan_tiles(plan, mip)) * DSTOR_TILE_SIZE
				 : dstor_shape_mip_size(shape, mip) * plan->samples);

	if (shape->layers > 1 && plan->standard_mips < shape->mips &&
	    dstor_tier_require(tier, ARRAY_TAILS, "no arrays with a tail") < 0)
		return dstor_fail(
			ENOTSUP, "%s: mip %u is %s the tile of %ux%u", dstor_error_text(),
			plan->standard_mips,
			plan->standard_mips < plan->filling_mips ? "no multiple of" : "smaller than",
			plan->tile.columns * shape->block_width, plan->tile.rows * shape->block_height);
	return 0;
}

int dstor_tile_plan_init(struct dstor_tile_plan *plan, const struct dstor_tier *tier,
			 const struct dstor_tiled_desc *desc)
{
	struct dstor_tiled_desc ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), DESC_FIRST_SIZE, desc);

	if (r < 0)
		return r;
	if (ours.reserved)
		return dstor_fail(EINVAL, "the description sets a reserved field");
	*plan = (struct dstor_tile_plan){.samples = ours.samples ? ours.samples : 1, .layout = ours.layout};
	r = ours.dimensions ? plan_texture(plan, tier, &ours) : plan_buffer(plan, &ours);
	if (r < 0)
		return r;

	uint64_t layer_tiles = dstor_tiles_for(plan->mip_positions[plan->shape.mips]);

	if (layer_tiles > UINT32_MAX / plan->shape.layers)
		return dstor_fail(E2BIG, "the resource's tiles reach the limit of 256 TiB");
	plan->layer_tiles = (uint32_t)layer_tiles;
	plan->tiles = plan->layer_tiles * plan->shape.layers;
	plan->tail_start = (uint32_t)(plan->mip_positions[plan->standard_mips] / DSTOR_TILE_SIZE);
	return dstor_tile_plan_check_layout(plan, tier, plan->layout);
}

int dstor_tile_plan_check_layout(const struct dstor_tile_plan *plan, const struct dstor_tier *tier,
				 uint32_t layout)
{
	if (layout == DSTOR_LAYOUT_ROWS)
		return 0;
	if (layout != DSTOR_LAYOUT_SWIZZLE)
		return dstor_fail(EINVAL, "there is no layout %u", layout);
	if (plan->shape.dimensions < 2 || plan->samples > 1)
		return dstor_fail(EINVAL, "the standard swizzle is only for 2D and 3D with one sample");
	return dstor_tier_require(tier, STANDARD_SWIZZLE, "no standard swizzle");
}

int dstor_tile_plan_check_subresource(const struct dstor_tile_plan *plan, uint32_t subresource)
{
	uint32_t count = plan->shape.layers * plan->shape.mips;

	if (subresource >= count)
		return dstor_fail(EINVAL, "there is no subresource %u: the resource has %u", subresource,
				  count);
	return 0;
}

struct dstor_extent dstor_tile_plan_tiles(const struct dstor_tile_plan *plan, uint32_t mip)
{
	if (!plan->format)
		return (struct dstor_extent){plan->tiles, 1, 1};

	struct dstor_extent extent = dstor_shape_extent(&plan->shape, mip);

	return (struct dstor_extent){
		.columns = (extent.columns - 1) / plan->tile.columns + 1,
		.rows = (extent.rows - 1) / plan->tile.rows + 1,
		.slices = (extent.slices - 1) / plan->tile.slices + 1,
	};
}

uint32_t dstor_tile_plan_mip_at(const struct dstor_tile_plan *plan, uint64_t position)
{
	uint32_t mip = 0;

	while (plan->mip_positions[mip + 1] <= position)
		mip++;
	return mip;
}

static int plan_under(struct dstor_tile_plan *plan, const struct dstor_tile_caps *caps,
		      const struct dstor_tiled_desc *desc)
{
	struct dstor_tier tier;
	int r = dstor_tier_init(&tier, caps);

	return r < 0 ? r : dstor_tile_plan_init(plan, &tier, desc);
}

int dstor_tiling_get(const struct dstor_tile_caps *caps, const struct dstor_tiled_desc *desc,
		     struct dstor_tiling *out)
{
	struct dstor_tile_plan plan;
	int r = plan_under(&plan, caps, desc);

	if (r < 0)
		return r;

	struct dstor_tiling tiling = {
		.tile_width = plan.tile.columns * plan.shape.block_width,
		.tile_height = plan.tile.rows * plan.shape.block_height,
		.tile_depth = plan.tile.slices,
		.tiles = plan.tiles,
		.layer_stride = plan.layer_tiles,
		.tail_tiles = plan.layer_tiles - plan.tail_start,
		.standard_mips = plan.standard_mips,
		.packed_mips = plan.shape.mips - plan.standard_mips,
		.subresources = plan.shape.layers * plan.shape.mips,
	};

	return dstor_versioned_write(out, &tiling, sizeof(tiling), TILING_FIRST_SIZE);
}

int dstor_tiling_subresource(const struct dstor_tile_caps *caps, const struct dstor_tiled_desc *desc,
			     uint32_t subresource, struct dstor_subresource_tiling *out)
{
	struct dstor_tile_plan plan;
	int r = plan_under(&plan, caps, desc);

	if (r == 0)
		r = dstor_tile_plan_check_subresource(&plan, subresource);
	if (r < 0)
		return r;

	uint32_t mip = subresource % plan.shape.mips, layer = subresource / plan.shape.mips;
	struct dstor_extent none = {0};
	struct dstor_extent tiles = mip < plan.standard_mips ? dstor_tile_plan_tiles(&plan, mip) : none;
	struct dstor_extent extent = plan.format ? dstor_shape_extent(&plan.shape, mip) : none;
	struct dstor_subresource_tiling tiling = {
		.tiles_across = tiles.columns,
		.tiles_down = tiles.rows,
		.tiles_deep = tiles.slices,
		.first_tile = layer * plan.layer_tiles +
			      (uint32_t)dstor_min(plan.mip_positions[mip] / DSTOR_TILE_SIZE, plan.tail_start),
		.rows = extent.rows,
		.slices = extent.slices,
		.row_bytes = extent.columns * plan.element_bytes,
	};

	return dstor_versioned_write(out, &tiling, sizeof(tiling), SUBRESOURCE_FIRST_SIZE);
}

int dstor_tiled_describe(const struct dstor_texture *texture, struct dstor_tiled_desc *out)
{
	struct dstor_texture ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), DSTOR_TEXTURE_FIRST_SIZE, texture);

	if (r < 0)
		return r;

	struct dstor_tiled_desc desc = {
		.dimensions = ours.dimensions,
		.dxgi_format = ours.dxgi_format,
		.vulkan_format = ours.vulkan_format,
		.width = ours.width,
		.height = ours.height,
		.depth = ours.depth,
		.mips = ours.mips,
		.layers = ours.layers,
		.samples = 1,
		/* An archive keeps all of a 1D texture as rows, whatever its layout says. */
		.layout = ours.dimensions == 1 ? DSTOR_LAYOUT_ROWS : ours.layout,
	};

	return dstor_versioned_write(out, &desc, sizeof(desc), DESC_FIRST_SIZE);
}

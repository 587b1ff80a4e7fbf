#include "archive/region.h"

#include "base/error.h"
#include "base/util.h"
#include "base/versioned.h"

#include <inttypes.h>

enum {
	FOOTPRINT_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_footprint, reserved),
};

static int take_count(const char *things, uint32_t first, uint32_t *count, uint32_t limit)
{
	if (first >= limit || *count > limit - first)
		return dstor_fail(EINVAL, "the region has %s %" PRIu64 ", but the texture's last is %u",
				  things, first + dstor_max(*count, 1) - 1, limit - 1);
	if (!*count)
		*count = limit - first;
	return 0;
}

static int take_tiles(struct dstor_texture_region *region, const struct dstor_geometry *geometry)
{
	struct dstor_extent tiles = dstor_geometry_tiles(geometry, region->first_mip);

	if (!region->tiles_across) {
		if (region->tile_x | region->tile_y | region->tile_z | region->tiles_down |
		    region->tiles_deep)
			return dstor_fail(EINVAL, "a box of tiles needs tiles_across");
		return 0;
	}
	if (region->mip_count > 1)
		return dstor_fail(EINVAL, "a box of tiles lies in one mip, not in %u", region->mip_count);
	if (!tiles.columns)
		return dstor_fail(EINVAL, "mip %u has no tiles: the texture has %u tiled mips",
				  region->first_mip, geometry->tiled_mips);

	region->mip_count = 1;
	region->tiles_down += !region->tiles_down;
	region->tiles_deep += !region->tiles_deep;
	if (!dstor_range_fits(region->tile_x, region->tiles_across, tiles.columns) ||
	    !dstor_range_fits(region->tile_y, region->tiles_down, tiles.rows) ||
	    !dstor_range_fits(region->tile_z, region->tiles_deep, tiles.slices))
		return dstor_fail(EINVAL, "%ux%ux%u tiles at (%u, %u, %u) pass the %ux%ux%u of mip %u",
				  region->tiles_across, region->tiles_down, region->tiles_deep,
				  region->tile_x, region->tile_y, region->tile_z, tiles.columns, tiles.rows,
				  tiles.slices, region->first_mip);
	return 0;
}

static int take_region(struct dstor_texture_region *region, const struct dstor_geometry *geometry)
{
	if (region->form > DSTOR_FORM_LINEAR)
		return dstor_fail(EINVAL, "there is no form %u", region->form);
	if (region->form == DSTOR_FORM_TILES &&
	    (region->row_pitch | region->slice_pitch | region->row_alignment))
		return dstor_fail(EINVAL, "pitches and row_alignment are for DSTOR_FORM_LINEAR");
	if (__builtin_popcount(region->row_alignment) > 1 || __builtin_popcount(region->mip_alignment) > 1)
		return dstor_fail(EINVAL, "row_alignment and mip_alignment must be powers of two");
	if (region->row_pitch && region->row_alignment)
		return dstor_fail(EINVAL, "give row_pitch or row_alignment, not both");

	int r = take_tiles(region, geometry);

	if (r >= 0)
		r = take_count("mip", region->first_mip, &region->mip_count, geometry->shape.mips);
	if (r >= 0)
		r = take_count("layer", region->first_layer, &region->layer_count, geometry->shape.layers);
	return r;
}

/* What the region takes of @mip, in tiles and in elements. */
static struct dstor_footprint measure_mip(const struct dstor_texture_region *region,
					  const struct dstor_geometry *geometry, uint32_t mip)
{
	struct dstor_extent extent = dstor_shape_extent(&geometry->shape, mip), tile = geometry->tile;
	struct dstor_extent tiles = dstor_geometry_tiles(geometry, mip);

	if (region->tiles_across) {
		tiles = (struct dstor_extent){region->tiles_across, region->tiles_down, region->tiles_deep};
		extent = (struct dstor_extent){
			(uint32_t)dstor_min(tiles.columns * tile.columns,
					    extent.columns - region->tile_x * tile.columns),
			(uint32_t)dstor_min(tiles.rows * tile.rows, extent.rows - region->tile_y * tile.rows),
			(uint32_t)dstor_min(tiles.slices * tile.slices,
					    extent.slices - region->tile_z * tile.slices),
		};
	}
	return (struct dstor_footprint){
		.columns = extent.columns,
		.rows = extent.rows,
		.slices = extent.slices,
		.tiles_across = tiles.columns,
		.tiles_down = tiles.rows,
		.tiles_deep = tiles.slices,
	};
}

/* Sets the pitches and the size, and gives the distance to whatever comes next. */
static int64_t pitch_mip(struct dstor_footprint *print, const struct dstor_texture_region *region,
			 const struct dstor_geometry *geometry)
{
	uint32_t element_bytes = geometry->shape.element_bytes, row = print->columns * element_bytes;

	if (region->form == DSTOR_FORM_TILES && print->tiles_across) {
		print->row_pitch = geometry->tile.columns * element_bytes;
		print->slice_pitch = print->row_pitch * geometry->tile.rows;
		print->size = (uint64_t)print->tiles_across * print->tiles_down * print->tiles_deep *
			      DSTOR_TILE_SIZE;
		return (int64_t)print->size;
	}

	print->row_pitch = region->row_pitch ? region->row_pitch
					     : dstor_align_up(row, dstor_max(region->row_alignment, 1));
	print->slice_pitch = region->slice_pitch ? region->slice_pitch : print->rows * print->row_pitch;

	uint64_t slice = (print->rows - 1) * print->row_pitch + row;

	if (print->row_pitch < row)
		return dstor_fail(EINVAL, "row_pitch is %u, but a row has %u bytes", region->row_pitch, row);
	if (print->slice_pitch < slice)
		return dstor_fail(EINVAL, "slice_pitch is %u, but a slice spans %" PRIu64 " bytes",
				  region->slice_pitch, slice);
	if (print->slices > 1 && print->slice_pitch > UINT32_MAX)
		return dstor_fail(EINVAL, "slices cannot lie %" PRIu64 " bytes apart: the limit is 4 GiB",
				  print->slice_pitch);
	print->size = (print->slices - 1) * print->slice_pitch + slice;
	return (int64_t)(print->slices * print->slice_pitch);
}

int dstor_arrange(struct dstor_arrangement *arrangement, const struct dstor_geometry *geometry,
		  const struct dstor_texture_region *region)
{
	const struct dstor_texture_region *ours = &arrangement->region;
	int r = dstor_versioned_read(&arrangement->region, sizeof(*ours), DSTOR_REGION_FIRST_SIZE, region);

	if (r >= 0)
		r = take_region(&arrangement->region, geometry);
	if (r < 0)
		return r;

	uint64_t offset = 0, end = 0;

	for (uint32_t mip = ours->first_mip; mip < ours->first_mip + ours->mip_count; mip++) {
		struct dstor_footprint *print = &arrangement->mips[mip];

		*print = measure_mip(ours, geometry, mip);

		int64_t distance = pitch_mip(print, ours, geometry);

		if (distance < 0)
			return (int)distance;
		print->offset = offset;
		end = offset + print->size;
		offset = dstor_align_up(offset + distance, dstor_max(ours->mip_alignment, 1));
	}
	if (offset > INT64_MAX / ours->layer_count)
		return dstor_fail(EINVAL, "at these pitches the region has more than 2^63 bytes");
	arrangement->layer_pitch = offset;
	arrangement->size = (ours->layer_count - 1) * offset + end;
	return 0;
}

static int arrange_described(struct dstor_arrangement *arrangement, const struct dstor_texture *theirs,
			     const struct dstor_texture_region *region)
{
	struct dstor_texture texture;
	struct dstor_geometry geometry;
	int r = dstor_versioned_read(&texture, sizeof(texture), DSTOR_TEXTURE_FIRST_SIZE, theirs);

	if (r < 0)
		return r;

	struct dstor_shape shape = {
		.width = texture.width,
		.height = texture.height,
		.depth = texture.depth,
		.layers = texture.layers,
		.mips = texture.mips,
		.dimensions = (uint8_t)texture.dimensions,
		.block_width = (uint8_t)texture.block_width,
		.block_height = (uint8_t)texture.block_height,
		.element_bytes = (uint8_t)texture.element_bytes,
	};

	if ((texture.dimensions | texture.block_width | texture.block_height | texture.element_bytes) >
	    UINT8_MAX)
		return dstor_fail(
			EINVAL,
			"the texture is none of an archive's: its dimensions or elements are too large");
	if (dstor_geometry_init(&geometry, &shape) < 0)
		return dstor_fail(EINVAL, "the texture is none of an archive's: %s", dstor_error_text());
	return dstor_arrange(arrangement, &geometry, region);
}

int dstor_texture_size(const struct dstor_texture *texture, const struct dstor_texture_region *region,
		       uint64_t *out)
{
	struct dstor_arrangement arrangement;
	int r = arrange_described(&arrangement, texture, region);

	if (r >= 0)
		*out = arrangement.size;
	return r;
}

int dstor_texture_footprint(const struct dstor_texture *texture, const struct dstor_texture_region *region,
			    uint32_t layer, uint32_t mip, struct dstor_footprint *out)
{
	struct dstor_arrangement arrangement;
	const struct dstor_texture_region *ours = &arrangement.region;
	int r = arrange_described(&arrangement, texture, region);

	if (r < 0)
		return r;
	if (layer - ours->first_layer >= ours->layer_count || mip - ours->first_mip >= ours->mip_count)
		return dstor_fail(EINVAL, "mip %u of layer %u is not in the region", mip, layer);

	struct dstor_footprint print = arrangement.mips[mip];

	print.offset += (layer - ours->first_layer) * arrangement.layer_pitch;
	return dstor_versioned_write(out, &print, sizeof(print), FOOTPRINT_FIRST_SIZE);
}

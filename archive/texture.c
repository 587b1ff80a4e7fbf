#include "archive/texture.h"

#include "archive/region.h"
#include "base/error.h"
#include "base/versioned.h"

#include <string.h>

int dstor_entry_read_texture(struct dstor_index *index, struct dstor_entry *entry)
{
	const struct dstor_pack_texture *texture = &entry->texture;
	const void *bytes;

	if (entry->record.metadata_size < sizeof(*texture))
		return dstor_index_damaged(index, "the texture '%s' has no description", entry->name);

	int r = dstor_index_records(index, DSTOR_PACK_BYTES, entry->record.metadata_offset, sizeof(*texture),
				    &bytes);

	if (r < 0)
		return r;
	memcpy(&entry->texture, bytes, sizeof(*texture));

	struct dstor_shape shape = {
		.width = texture->width,
		.height = texture->height,
		.depth = texture->depth,
		.layers = texture->layers,
		.mips = texture->mips,
		.dimensions = texture->dimensions,
		.block_width = texture->block_width,
		.block_height = texture->block_height,
		.element_bytes = texture->element_bytes,
	};

	if (dstor_geometry_init(&entry->geometry, &shape) < 0)
		return dstor_index_damaged(index, "'%s' is impossible: %s", entry->name, dstor_error_text());
	if (dstor_geometry_size(&entry->geometry) > entry->record.size ||
	    texture->layout >= DSTOR_PACK_LAYOUTS ||
	    ((texture->flags & DSTOR_TEXTURE_CUBE) && texture->layers % 6))
		return dstor_index_damaged(index, "the texture '%s' has an impossible size, layout or faces",
					   entry->name);
	for (size_t i = 0; i < sizeof(texture->channels); i++)
		if (!texture->channels[i] || !strchr("rgba01", texture->channels[i]))
			return dstor_index_damaged(index, "the texture '%s' has impossible channels",
						   entry->name);
	return 0;
}

int dstor_entry_fit_stream(struct dstor_index *index, const struct dstor_entry *entry, uint32_t stream,
			   struct dstor_request *request)
{
	const struct dstor_geometry *geometry = &entry->geometry;
	uint64_t layer_size = dstor_geometry_layer_size(geometry),
		 tail = dstor_geometry_tail_position(geometry);
	uint64_t in_layer = request->dest_offset % layer_size;
	uint64_t tiled = in_layer < tail ? dstor_min(request->dest_size, tail - in_layer) : 0;

	if (request->dest_offset >= dstor_geometry_size(geometry))
		return 0;
	if (in_layer + request->dest_size > layer_size || request->stages.swizzle ||
	    (tiled && (in_layer | tiled) % DSTOR_TILE_SIZE))
		return dstor_index_damaged(index, "stream %u of '%s' does not fit its tiles", stream,
					   entry->name);
	if (tiled && entry->texture.layout == DSTOR_LAYOUT_SWIZZLE) {
		request->stages.swizzle = geometry->shape.dimensions == 3 ? DSTOR_SWIZZLE_3D_FROM_ROWS
									  : DSTOR_SWIZZLE_2D_FROM_ROWS;
		request->stages.element_bytes = geometry->shape.element_bytes;
		request->swizzle_tiles = (uint16_t)(tiled / DSTOR_TILE_SIZE);
	}
	return 0;
}

int dstor_entry_require_texture(const struct dstor_entry *entry)
{
	if (entry->record.kind != DSTOR_ASSET_TEXTURE)
		return dstor_fail(EINVAL, "'%s' was not packed as a texture", entry->name);
	return 0;
}

static int texture_at(struct dstor_archive *archive, uint32_t asset, struct dstor_entry *entry)
{
	int r = dstor_entry_at(archive, asset, entry);

	return r < 0 ? r : dstor_entry_require_texture(entry);
}

static int describe(const struct dstor_entry *entry, struct dstor_texture *out)
{
	const struct dstor_pack_texture *record = &entry->texture;
	const struct dstor_geometry *geometry = &entry->geometry;
	const struct dstor_format *format = dstor_format_find(record->dxgi, record->vulkan, record->channels);
	struct dstor_texture texture = {
		.flags = record->flags & DSTOR_PACK_TEXTURE_FLAGS,
		.format_name = format ? format->name : "UNKNOWN",
		.dxgi_format = record->dxgi,
		.vulkan_format = record->vulkan,
		.dimensions = record->dimensions,
		.width = record->width,
		.height = record->height,
		.depth = record->depth,
		.mips = record->mips,
		.layers = record->layers,
		.block_width = record->block_width,
		.block_height = record->block_height,
		.element_bytes = record->element_bytes,
		.layout = record->layout,
		.tile_width = geometry->tile.columns * record->block_width,
		.tile_height = geometry->tile.rows * record->block_height,
		.tile_depth = geometry->tile.slices,
		.tiled_mips = geometry->tiled_mips,
		.layer_tiles = dstor_geometry_tail_position(geometry) / DSTOR_TILE_SIZE,
		.tail_size = dstor_geometry_layer_size(geometry) - dstor_geometry_tail_position(geometry),
	};

	memcpy(texture.channels, record->channels, sizeof(texture.channels));
	return dstor_versioned_write(out, &texture, sizeof(texture), DSTOR_TEXTURE_FIRST_SIZE);
}

int dstor_archive_texture(struct dstor_archive *archive, uint32_t asset, struct dstor_texture *out)
{
	struct dstor_entry entry;
	int r = texture_at(archive, asset, &entry);

	return dstor_archive_report(archive, __func__, r < 0 ? r : describe(&entry, out));
}

struct dstor_range dstor_origin_gap(const struct dstor_origin *origin, uint32_t index)
{
	struct dstor_range gap;

	memcpy(&gap, origin->gaps + index * sizeof(gap), sizeof(gap));
	return gap;
}

/* Takes the pixels' bytes from @unclaimed. */
static bool places_fit(const struct dstor_origin *origin, uint64_t *unclaimed)
{
	const struct dstor_shape *shape = &origin->geometry.shape;

	for (uint32_t mip = 0; mip < shape->mips; mip++) {
		uint64_t size = dstor_shape_mip_size(shape, mip), span;

		if (__builtin_mul_overflow(origin->places[mip].layer_pitch, shape->layers - 1, &span) ||
		    __builtin_add_overflow(span, size, &span) ||
		    !dstor_range_fits(origin->places[mip].offset, span, origin->size) ||
		    __builtin_sub_overflow(*unclaimed, size * shape->layers, unclaimed))
			return false;
	}
	return true;
}

static bool origin_fits(const struct dstor_origin *origin, uint64_t indexed, uint64_t streamed)
{
	uint64_t unclaimed = origin->size;

	if (!places_fit(origin, &unclaimed) || unclaimed != indexed + streamed)
		return false;
	for (uint32_t i = 0; i < origin->gap_count; i++) {
		struct dstor_range gap = dstor_origin_gap(origin, i);
		uint64_t *left = gap.size <= DSTOR_PACK_INDEXED_GAP_MAX ? &indexed : &streamed;

		if (!dstor_range_fits(gap.offset, gap.size, origin->size) ||
		    __builtin_sub_overflow(*left, gap.size, left))
			return false;
	}
	return !indexed && !streamed;
}

int dstor_archive_origin(struct dstor_archive *archive, uint32_t asset, struct dstor_origin *out)
{
	struct dstor_entry entry;
	const struct dstor_pack_texture *texture = &entry.texture;
	const void *bytes;
	int r = texture_at(archive, asset, &entry);

	if (r >= 0)
		r = dstor_index_records(&archive->index, DSTOR_PACK_BYTES, entry.record.metadata_offset,
					entry.record.metadata_size, &bytes);
	if (r < 0)
		return r;

	uint64_t gaps = (uint64_t)texture->places_offset + texture->mips * sizeof(struct dstor_mip_place);
	uint64_t frame = gaps + (uint64_t)texture->gap_count * sizeof(struct dstor_range);

	if (frame <= entry.record.metadata_size) {
		*out = (struct dstor_origin){
			.geometry = entry.geometry,
			.size = texture->file_size,
			.gap_count = texture->gap_count,
			.gaps = (const uint8_t *)bytes + gaps,
			.frame = (const uint8_t *)bytes + frame,
		};
		memcpy(out->places, (const uint8_t *)bytes + texture->places_offset,
		       gaps - texture->places_offset);
		if (origin_fits(out, entry.record.metadata_size - frame,
				entry.record.size - dstor_geometry_size(&entry.geometry)))
			return 0;
	}
	return dstor_index_damaged(&archive->index, "the parts of '%s' do not add up to its file",
				   entry.name);
}

/*
 * Tiles lie in the cells of ordinary images, and a page table for each texture says where.
 *
 * An image has one format, so there is an atlas for each format in use. A slot of the pool stands for a cell
 * of whichever atlas needs it. An atlas grows as it fills, by a copy that moves no cell.
 */
#include "base/cleanup.h"
#include "base/error.h"
#include "vulkan/stream/shape.h"
#include "vulkan/stream/streamer.h"
#include "vulkan/stream/tail_packing.h"

#include <string.h>

enum {
	IMAGE_ATLASES = 8,
	VOLUME_ATLASES = 4,
	ATLASES = IMAGE_ATLASES + VOLUME_ATLASES,
	ROW_CELLS = 16,
	SLAB_CELLS = 256,  /* a layer, or the depth of one tile */
	CELLS_MAX = 16384, /* what the bits of a page reach */
};

struct atlas {
	uint32_t textures; /* 0 if it is not in use */
	struct stream_image_kind kind;
	VkExtent3D cell;
	struct dstor_bitmap cells;
	uint32_t capacity, needed;
	struct stream_image image;
};

struct atlases {
	struct atlas all[ATLASES];
	struct stream_image stand_ins[2]; /* for the descriptors of those without an image: 2D, and 3D */
	uint32_t slot_cells[];
};

static struct atlas *atlas_of(const struct dstor_streamer *streamer, const struct stream_texture *texture)
{
	struct atlases *atlases = streamer->backing;

	return &atlases->all[texture->binding_index +
			     (stream_is_volume(&texture->shape) ? IMAGE_ATLASES : 0)];
}

static uint32_t round_capacity(uint32_t cells)
{
	uint32_t step = ROW_CELLS;

	while (step < dstor_min(cells, SLAB_CELLS))
		step *= 2;
	return (uint32_t)dstor_align_up(cells, step);
}

static struct stream_image_kind sized(const struct atlas *atlas, uint32_t capacity)
{
	struct stream_image_kind kind = atlas->kind;
	uint32_t slabs = stream_divide_up(capacity, SLAB_CELLS);

	kind.extent = (VkExtent3D){ROW_CELLS * atlas->cell.width,
				   (uint32_t)dstor_min(capacity, SLAB_CELLS) / ROW_CELLS * atlas->cell.height,
				   kind.is_volume ? slabs * atlas->cell.depth : 1};
	kind.layers = kind.is_volume ? 1 : slabs;
	kind.mips = 1;
	return kind;
}

static int atlas_init(struct dstor_streamer *streamer)
{
	struct stream_image_kind kind = {VK_FORMAT_R8G8B8A8_UNORM, "0000", false, 0, {1, 1, 1}, 1, 1};
	struct atlases *atlases;
	int r;

	if (streamer->slots > CELLS_MAX)
		return dstor_fail(EINVAL, "an atlas's pool_bytes are at most 1 GiB");
	atlases = streamer->backing = calloc(1, sizeof(*atlases) + streamer->slots * sizeof(uint32_t));
	if (!atlases)
		return dstor_fail(ENOMEM, "out of memory");
	r = dstor_stream_image_init(streamer, &atlases->stand_ins[0], &kind);
	kind.is_volume = true;
	if (r == 0)
		r = dstor_stream_image_init(streamer, &atlases->stand_ins[1], &kind);
	return r < 0 ? r : dstor_stream_make_layout(streamer, IMAGE_ATLASES, VOLUME_ATLASES, 0);
}

static void atlas_deinit(struct dstor_streamer *streamer)
{
	struct atlases *atlases = streamer->backing;

	if (!atlases)
		return;
	for (size_t i = 0; i < ATLASES; i++) {
		dstor_stream_image_deinit(streamer, &atlases->all[i].image);
		dstor_bitmap_deinit(&atlases->all[i].cells);
	}
	for (size_t i = 0; i < DSTOR_COUNT_OF(atlases->stand_ins); i++)
		dstor_stream_image_deinit(streamer, &atlases->stand_ins[i]);
	free(atlases);
}

static int open_atlas(struct dstor_streamer *streamer, struct atlas *atlas, const struct dstor_texture *shape)
{
	struct stream_image_kind largest;

	atlas->kind = dstor_stream_kind_of(shape);
	atlas->cell = stream_tile_texels(shape);
	largest = sized(atlas, round_capacity(streamer->slots));

	int r = dstor_stream_image_check(streamer->context, &largest, shape->format_name);

	return r < 0 || atlas->cells.words ? r : dstor_bitmap_init(&atlas->cells, streamer->slots);
}

static int choose_atlas(struct dstor_streamer *streamer, struct stream_texture *texture)
{
	const struct dstor_texture *shape = &texture->shape;
	uint32_t count = stream_is_volume(shape) ? VOLUME_ATLASES : IMAGE_ATLASES, unused = count;

	for (uint32_t i = count; i-- > 0;) {
		texture->binding_index = i;

		const struct atlas *atlas = atlas_of(streamer, texture);

		if (!atlas->textures)
			unused = i;
		else if (atlas->kind.format == (VkFormat)shape->vulkan_format &&
			 memcmp(atlas->kind.channels, shape->channels, sizeof(shape->channels)) == 0)
			return 0;
	}
	if (unused == count)
		return dstor_fail(ENOSPC, "all %u atlases for %s have other formats than %s", count,
				  stream_is_volume(shape) ? "volumes" : "2D textures", shape->format_name);
	texture->binding_index = unused;
	return open_atlas(streamer, atlas_of(streamer, texture), shape);
}

static int atlas_add(struct dstor_streamer *streamer, struct stream_texture *texture,
		     struct dstor_streamed_options *options)
{
	struct stream_tail_packing *packing;
	int r = choose_atlas(streamer, texture);

	if (r < 0)
		return r;
	r = dstor_stream_pack_tail(&texture->shape, &packing);
	if (r < 0)
		return r;
	texture->backing = packing;
	atlas_of(streamer, texture)->textures++;
	options->tail_slots = packing->cells;
	return 0;
}

static void atlas_release(struct dstor_streamer *streamer, struct stream_texture *texture)
{
	if (texture->backing)
		atlas_of(streamer, texture)->textures--;
	free(texture->backing);
}

static void assign_cells(struct dstor_streamer *streamer, const struct dstor_change *change)
{
	struct atlases *atlases = streamer->backing;
	struct atlas *atlas = atlas_of(streamer, stream_texture_of(streamer, change));

	for (uint32_t slot = change->slot; slot < change->slot + change->slot_count; slot++) {
		size_t cell = atlases->slot_cells[slot];

		if (change->kind == DSTOR_CHANGE_UNMAP) {
			dstor_bitmap_give_back(&atlas->cells, cell, 1);
			continue;
		}
		/* An atlas may have as many cells as the pool has slots, so there is always one. */
		dstor_bitmap_take(&atlas->cells, 1, &cell);
		atlases->slot_cells[slot] = (uint32_t)cell;
		atlas->needed = (uint32_t)dstor_max(atlas->needed, cell + 1);
	}
}

static int grow(struct dstor_streamer *streamer, struct atlas *atlas)
{
	uint32_t capacity = round_capacity((uint32_t)dstor_min(
		dstor_max(atlas->needed, atlas->capacity + atlas->capacity / 4), streamer->slots));
	struct stream_image_kind kind = sized(atlas, capacity), old_kind = sized(atlas, atlas->capacity);
	VkImageSubresourceLayers old_layers = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, old_kind.layers};
	VkImageCopy copy = {
		.srcSubresource = old_layers, .dstSubresource = old_layers, .extent = old_kind.extent};
	VkImage old = atlas->image.image;
	int r;

	dstor_stream_image_use(streamer, &atlas->image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
	r = dstor_stream_retire(streamer, &atlas->image, VK_NULL_HANDLE);
	if (r == 0)
		r = dstor_stream_image_init(streamer, &atlas->image, &kind);
	if (r < 0)
		return r;
	dstor_stream_image_use(streamer, &atlas->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
	dstor_stream_barrier(streamer);
	if (old)
		vkCmdCopyImage(stream_commands(streamer), old, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
			       atlas->image.image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &copy);
	dstor_stream_image_use(streamer, &atlas->image, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
	atlas->capacity = capacity;
	return 0;
}

/* Frames on their way still use the old set, so it is replaced and not changed. */
static int renew_set(struct dstor_streamer *streamer)
{
	struct atlases *atlases = streamer->backing;
	int r;

	for (size_t i = 0; i < DSTOR_COUNT_OF(atlases->stand_ins); i++)
		dstor_stream_image_use(streamer, &atlases->stand_ins[i],
				       VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
	r = dstor_stream_make_set(streamer, ATLASES);
	for (uint32_t i = 0; r == 0 && i < ATLASES; i++) {
		bool is_volume = i >= IMAGE_ATLASES;
		VkImageView view = atlases->all[i].image.view;

		dstor_stream_describe(streamer, is_volume, is_volume ? i - IMAGE_ATLASES : i,
				      view ? view : atlases->stand_ins[is_volume].view, streamer->clamping);
	}
	return r;
}

static int atlas_place(struct dstor_streamer *streamer, const struct dstor_change *changes, size_t count)
{
	struct atlases *atlases = streamer->backing;
	bool set_is_stale = !streamer->set;
	int r = 0;

	for (const struct dstor_change *change = changes; change < changes + count; change++)
		if (change->kind == DSTOR_CHANGE_MAP || change->kind == DSTOR_CHANGE_UNMAP)
			assign_cells(streamer, change);

	for (struct atlas *atlas = atlases->all; r == 0 && atlas < atlases->all + ATLASES; atlas++) {
		/* This is no later than its last texture's end, so a new format finds no image here. */
		if (atlas->capacity && !atlas->cells.used) {
			atlas->capacity = atlas->needed = 0;
			r = dstor_stream_retire(streamer, &atlas->image, VK_NULL_HANDLE);
			set_is_stale = true;
		} else if (atlas->needed > atlas->capacity) {
			r = grow(streamer, atlas);
			set_is_stale = true;
		}
	}
	return r == 0 && set_is_stale ? renew_set(streamer) : r;
}

static int fill_piece(struct dstor_streamer *streamer, const struct stream_texture *texture,
		      const struct dstor_change *map, struct stream_piece piece)
{
	const struct atlases *atlases = streamer->backing;
	struct atlas *atlas = atlas_of(streamer, texture);
	VkOffset3D cell = stream_tile_origin(
		&texture->shape, stream_place_in((VkExtent3D){ROW_CELLS, SLAB_CELLS / ROW_CELLS, 1},
						 atlases->slot_cells[map->slot + piece.cell]));
	uint32_t x = cell.x + piece.origin.x, y = cell.y + piece.origin.y, z = cell.z + piece.origin.z;
	VkBufferImageCopy copy = dstor_stream_source_of(texture, map, piece.mip, piece.tile);
	bool is_volume = atlas->kind.is_volume;

	copy.imageSubresource =
		(VkImageSubresourceLayers){VK_IMAGE_ASPECT_COLOR_BIT, 0, is_volume ? 0 : z, 1};
	copy.imageOffset = (VkOffset3D){(int32_t)x, (int32_t)y, is_volume ? (int32_t)z : 0};
	copy.imageExtent = stream_tile_blocks(&texture->shape, piece.mip, piece.tile);
	dstor_stream_tables_put_page(streamer, texture, map->layer, piece.mip, piece.tile,
				     is_volume ? x | y << 11 | z << 21 : x | y << 13 | z << 25);
	return dstor_stream_image_add_copy(streamer, &atlas->image, map, copy);
}

static int atlas_fill(struct dstor_streamer *streamer, struct stream_texture *texture,
		      const struct dstor_change *map)
{
	const struct stream_tail_packing *packing = texture->backing;
	int r = 0;

	if (map->mip < texture->info.tail_mip)
		return fill_piece(streamer, texture, map,
				  (struct stream_piece){.mip = map->mip, .tile = stream_tile_of(map)});
	for (uint32_t i = 0; r == 0 && i < packing->piece_count; i++)
		r = fill_piece(streamer, texture, map, packing->pieces[i]);
	return r;
}

const struct stream_backend dstor_stream_atlas = {
	.kind = DSTOR_STREAMER_ATLAS,
	.has_page_tables = true,
	.init = atlas_init,
	.deinit = atlas_deinit,
	.add = atlas_add,
	.release = atlas_release,
	.place = atlas_place,
	.fill = atlas_fill,
};

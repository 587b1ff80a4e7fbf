/* A streamed texture, from its adding to its end. */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "vulkan/stream/shape.h"
#include "vulkan/stream/streamer.h"

#include <inttypes.h>
#include <string.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_streamer_texture_options, reserved),
	LAST_BC_FORMAT = VK_FORMAT_BC7_SRGB_BLOCK,
};

struct stream_image_kind dstor_stream_kind_of(const struct dstor_texture *shape)
{
	struct stream_image_kind kind = {
		.format = shape->vulkan_format,
		.is_volume = stream_is_volume(shape),
		.extent = stream_mip_texels(shape, 0),
		.mips = shape->mips,
		.layers = shape->layers,
	};

	memcpy(kind.channels, shape->channels, sizeof(kind.channels));
	return kind;
}

VkBufferImageCopy dstor_stream_source_of(const struct stream_texture *texture, const struct dstor_change *map,
					 uint32_t mip, VkOffset3D tile)
{
	const struct dstor_texture *shape = &texture->shape;
	struct dstor_footprint rows = {.struct_size = sizeof(rows)};
	VkOffset3D origin = stream_tile_origin(shape, tile);

	if (mip < texture->info.tail_mip)
		return (VkBufferImageCopy){.bufferOffset = map->offset,
					   .bufferRowLength = shape->tile_width,
					   .bufferImageHeight = shape->tile_height};

	dstor_texture_footprint(shape, texture->info.tail_region, 0, mip, &rows);
	return (VkBufferImageCopy){
		.bufferOffset = map->offset + rows.offset + origin.z * rows.slice_pitch +
				origin.y / shape->block_height * rows.row_pitch +
				(uint64_t)(origin.x / shape->block_width) * shape->element_bytes,
		.bufferRowLength = (uint32_t)(rows.row_pitch / shape->element_bytes * shape->block_width),
		.bufferImageHeight = (uint32_t)(rows.slice_pitch / rows.row_pitch * shape->block_height),
	};
}

void dstor_stream_texture_free(struct dstor_streamer *streamer, struct stream_texture *texture)
{
	streamer->backend->release(streamer, texture);
	dstor_stream_feedback_release(streamer, texture);
	dstor_stream_tables_release(streamer, texture);
	dstor_list_remove(&texture->link);
	streamer->textures[texture->id] = NULL;
	dstor_bitmap_give_back(&streamer->ids, texture->id, 1);
	free(texture);
}

static int check_shape(const struct dstor_streamer *streamer, const struct dstor_texture *shape)
{
	struct dstor_texture_region tail = {.struct_size = sizeof(tail),
					    .form = DSTOR_FORM_LINEAR,
					    .layer_count = 1,
					    .first_mip = stream_file_tail_mip(shape)};
	uint64_t tail_size;
	int r;

	if (shape->dimensions == 1 || (stream_is_volume(shape) && shape->layers > 1))
		return dstor_fail(ENOTSUP, "only 2D textures, their arrays and volumes can be streamed");
	if (dstor_max(dstor_max(shape->width, shape->height), shape->depth) > STREAM_SIDE_MAX)
		return dstor_fail(ENOTSUP, "a side passes %d texels", STREAM_SIDE_MAX);
	/* The formats after BC's need features or extensions that we do not ask for. */
	if (!shape->vulkan_format || shape->vulkan_format > LAST_BC_FORMAT)
		return dstor_fail(ENOTSUP, "%s is none of Vulkan's plain and BC formats", shape->format_name);
	if (shape->vulkan_format >= VK_FORMAT_D16_UNORM &&
	    shape->vulkan_format <= VK_FORMAT_D32_SFLOAT_S8_UINT)
		return dstor_fail(ENOTSUP, "%s is no colour format", shape->format_name);

	r = dstor_vulkan_relay(dstor_texture_size(shape, &tail, &tail_size));
	if (r == 0 && tail_size > streamer->staging.size)
		return dstor_fail(E2BIG,
				  "a tail of %" PRIu64 " bytes passes staging_bytes: give it more mips",
				  tail_size);
	return r;
}

/* Gives them with both the asset's name and its index. */
static int read_options(struct dstor_archive *archive, const struct dstor_streamer_texture_options *theirs,
			struct dstor_streamer_texture_options *options)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = dstor_versioned_read(options, sizeof(*options), OPTIONS_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if (!archive)
		return dstor_fail(EINVAL, "the archive is NULL");
	if (options->flags & ~DSTOR_STREAMER_TEXTURE_REPEAT || options->reserved)
		return dstor_fail(EINVAL, "the texture's options set an unknown flag or a reserved field");
	r = dstor_vulkan_relay(options->name ? dstor_archive_find(archive, options->name, &asset)
					     : dstor_archive_asset(archive, options->asset, &asset));
	options->name = asset.name;
	options->asset = asset.index;
	return r;
}

static int start(struct dstor_streamer *streamer, struct stream_texture *texture,
		 struct dstor_archive *archive, uint32_t asset)
{
	/* Shaders ask for exactly the tiles that their filter reads, so the residency adds no border. */
	struct dstor_streamed_options options = {.struct_size = sizeof(options),
						 .flags = DSTOR_STREAMED_NO_BORDER,
						 .asset = asset,
						 .user_data = texture->id};
	int r = dstor_vulkan_relay(dstor_archive_texture(archive, asset, &texture->shape));

	if (r == 0)
		r = check_shape(streamer, &texture->shape);
	if (r == 0)
		r = dstor_stream_tables_add(streamer, texture);
	if (r == 0)
		r = dstor_stream_feedback_add(streamer, texture);
	if (r == 0)
		r = streamer->backend->add(streamer, texture, &options);
	if (r == 0)
		r = dstor_vulkan_relay(
			dstor_residency_add(streamer->residency, archive, &options, &texture->streamed));
	if (r == 0)
		dstor_streamed_get_info(texture->streamed, &texture->info);
	return r;
}

int dstor_streamer_add(struct dstor_streamer *streamer, struct dstor_archive *archive,
		       const struct dstor_streamer_texture_options *options, uint32_t *out)
{
	DSTOR_LOCKED(&streamer->context->lock);
	struct dstor_streamer_texture_options ours;
	struct stream_texture *texture;
	size_t id;
	int r = dstor_vulkan_alive(streamer->context);

	if (r >= 0)
		r = read_options(archive, options, &ours);
	if (r < 0)
		return r;
	if (streamer->ids.used == streamer->ids.units)
		return dstor_fail(ENOSPC, "the streamer has its max_textures, %zu", streamer->ids.units);
	texture = malloc(sizeof(*texture));
	if (!texture)
		return dstor_fail(ENOMEM, "out of memory");
	dstor_bitmap_take(&streamer->ids, 1, &id);
	*texture = (struct stream_texture){.id = (uint32_t)id,
					   .repeats = ours.flags & DSTOR_STREAMER_TEXTURE_REPEAT,
					   .shape.struct_size = sizeof(texture->shape),
					   .info.struct_size = sizeof(texture->info)};
	streamer->textures[id] = texture;
	dstor_list_append(&streamer->news, &texture->link);

	r = start(streamer, texture, archive, ours.asset);
	if (r < 0) {
		dstor_stream_texture_free(streamer, texture);
		return dstor_fail(-r, "cannot stream '%s': %s", ours.name, dstor_error_text());
	}
	streamer->newest_texture_frame = streamer->context->frame + 1;
	streamer->texture_count++;
	*out = texture->id;
	return 0;
}

int dstor_streamer_remove(struct dstor_streamer *streamer, uint32_t texture)
{
	DSTOR_LOCKED(&streamer->context->lock);
	struct stream_texture *removed = texture < streamer->ids.units ? streamer->textures[texture] : NULL;

	if (!removed || removed->is_removed)
		return dstor_fail(EINVAL, "the streamer has no texture %u", texture);
	removed->is_removed = true;
	dstor_list_move(&streamer->news, &removed->link);
	dstor_stream_feedback_forget(removed);
	dstor_residency_remove(removed->streamed);
	streamer->texture_count--;
	return 0;
}

/*
 * A streamer joins a residency to a device. Shaders read its tables and write its feedback, and a back end
 * holds the tiles. <dstor/streaming.glsl> is the other side of every layout here. Programs ship it compiled,
 * so no binding, word or bit may move: add after a record's end, in unused bits, or as a further binding.
 */
#pragma once

#include "base/bitmap.h"
#include "base/list.h"
#include "vulkan/stream/feedback.h"
#include "vulkan/stream/image.h"

#include <dstor/residency.h>
#include <dstor/vulkan_streaming.h>

enum {
	STREAM_TILE_BYTES = 65536,
	STREAM_SIDE_MAX = 65536,
	STREAM_MIPS_MAX = 17,
	STREAM_BUFFER_USAGE = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
			      VK_BUFFER_USAGE_TRANSFER_DST_BIT,
};

enum stream_binding {
	STREAM_BINDING_TABLES,
	STREAM_BINDING_ASKED,
	STREAM_BINDING_LIST,
	STREAM_BINDING_IMAGES,
	STREAM_BINDING_VOLUMES,
	STREAM_BINDING_COUNT,
};

/* Words of a buffer, in the units of its allocator. */
struct stream_span {
	size_t first, count;
};

struct stream_texture {
	uint32_t id;
	bool repeats;
	bool is_removed;
	struct dstor_list link; /* in the streamer's news */
	struct dstor_texture shape;
	struct dstor_streamed *streamed;
	struct dstor_streamed_info info;

	/* Here every mip counts as tiled, those of the tail too. The entry after the last is the total. */
	uint32_t first_tiles[STREAM_MIPS_MAX + 1];
	struct stream_span table_span, asked_span;
	uint32_t record_word, map_word, pages_word, asked_word;
	struct stream_layer_feedback *layers;

	uint32_t binding_index; /* of the image that shaders sample */
	void *backing;		/* the back end's */
};

struct stream_tables {
	struct dstor_vulkan_buffer buffer;
	struct dstor_bitmap room;
	bool is_cleared;
};

struct stream_carrier {
	struct dstor_offload *offload;
	uint32_t decode;
	bool *is_on_device; /* for each page of staging: where the load that began there left its bytes */
	uint64_t gpu_tiles;
};

struct stream_backend {
	enum dstor_streamer_backend kind;
	bool has_page_tables;
	/* Also makes the streamer's set layout. Its deinit is called after a failure too. */
	int (*init)(struct dstor_streamer *streamer);
	void (*deinit)(struct dstor_streamer *streamer);
	/* Says in @options what the tail is. Its release is called after a failure too. */
	int (*add)(struct dstor_streamer *streamer, struct stream_texture *texture,
		   struct dstor_streamed_options *options);
	void (*release)(struct dstor_streamer *streamer, struct stream_texture *texture);
	/* Gives the maps of @changes their memory, and leaves the streamer's set and images ready. */
	int (*place)(struct dstor_streamer *streamer, const struct dstor_change *changes, size_t count);
	/* Adds the copies of one map. */
	int (*fill)(struct dstor_streamer *streamer, struct stream_texture *texture,
		    const struct dstor_change *map);
};

extern const struct stream_backend dstor_stream_sparse, dstor_stream_atlas;

/* -ENOTSUP, with the reason, unless that back end can serve this many textures. */
int dstor_stream_sparse_check(const struct dstor_vulkan *context, uint32_t textures);

struct dstor_streamer {
	struct dstor_vulkan *context;
	struct dstor_vulkan_client client;
	struct dstor_vulkan_batch *batch; /* while it is being recorded */
	const struct stream_backend *backend;
	void *backing; /* the back end's */
	uint32_t slots;
	struct dstor_vulkan_staging staging;
	struct dstor_residency *residency;
	struct stream_carrier carrier;
	struct stream_tables tables;
	struct stream_feedback feedback;
	VkSampler clamping, repeating;
	VkDescriptorSetLayout set_layout;
	VkDescriptorPool set_pool;
	VkDescriptorSet set;

	struct stream_texture **textures; /* by id */
	struct dstor_bitmap ids;
	struct dstor_list news; /* added or removed since the latest frame began */
	uint64_t newest_texture_frame;
	uint64_t device_bytes;
	struct stream_transitions transitions;
	struct stream_image *first_to_fill;
	struct dstor_list retired;
	uint32_t texture_count;
};

static inline struct stream_texture *stream_texture_of(const struct dstor_streamer *streamer,
						       const struct dstor_change *change)
{
	return streamer->textures[change->user_data];
}

static inline VkOffset3D stream_tile_of(const struct dstor_change *change)
{
	return (VkOffset3D){(int32_t)change->x, (int32_t)change->y, (int32_t)change->z};
}

static inline VkCommandBuffer stream_commands(struct dstor_streamer *streamer)
{
	return dstor_vulkan_commands(streamer->batch);
}

static inline bool stream_is_on_device(const struct dstor_streamer *streamer, const struct dstor_change *map)
{
	return streamer->carrier.is_on_device[map->offset / STREAM_TILE_BYTES];
}

/* ---- carrier.c ---- */

/* After the staging's. It needs its deinit after a failure too. */
int dstor_stream_carrier_init(struct dstor_streamer *streamer, uint32_t decode, struct dstor_carrier *out);
void dstor_stream_carrier_deinit(struct dstor_streamer *streamer);

/* The residency's update for the batch, with as many of the loads that have ended as the cap allows. */
int dstor_stream_update(struct dstor_streamer *streamer, uint64_t ended, const struct dstor_change **changes);

/* ---- texture.c ---- */

struct stream_image_kind dstor_stream_kind_of(const struct dstor_texture *shape);

/* The buffer's side of a copy that begins at @tile of @mip, which is among the bytes of @map. */
VkBufferImageCopy dstor_stream_source_of(const struct stream_texture *texture, const struct dstor_change *map,
					 uint32_t mip, VkOffset3D tile);
void dstor_stream_texture_free(struct dstor_streamer *streamer, struct stream_texture *texture);

/* ---- descriptors.c ---- */

/* @flags are those of the two arrays. */
int dstor_stream_make_layout(struct dstor_streamer *streamer, uint32_t images, uint32_t volumes,
			     VkDescriptorBindingFlags flags);

/* Replaces the streamer's set with one that has only the buffers. */
int dstor_stream_make_set(struct dstor_streamer *streamer, uint32_t descriptors);
void dstor_stream_describe(struct dstor_streamer *streamer, bool is_volume, uint32_t index, VkImageView view,
			   VkSampler sampler);

/* ---- tables.c ---- */

int dstor_stream_tables_init(struct dstor_streamer *streamer, uint64_t size);
void dstor_stream_tables_deinit(struct dstor_streamer *streamer);
int dstor_stream_tables_add(struct dstor_streamer *streamer, struct stream_texture *texture);
void dstor_stream_tables_release(struct dstor_streamer *streamer, struct stream_texture *texture);

/* Each records commands. A barrier must follow the first two before anything else writes the tables. */
void dstor_stream_tables_clear(struct dstor_streamer *streamer);
void dstor_stream_tables_publish(struct dstor_streamer *streamer, struct stream_texture *texture);
void dstor_stream_tables_put_map(struct dstor_streamer *streamer, const struct stream_texture *texture,
				 uint64_t offset, uint64_t size);
void dstor_stream_tables_put_page(struct dstor_streamer *streamer, const struct stream_texture *texture,
				  uint32_t layer, uint32_t mip, VkOffset3D tile, uint32_t page);

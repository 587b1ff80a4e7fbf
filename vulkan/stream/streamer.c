#include "vulkan/stream/streamer.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"

#include <inttypes.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_streamer_options, decode),
	STATS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_streamer_stats, gpu_tiles),
	TEXTURES_DEFAULT = 4096,
	TEXTURES_MAX = 65536,
};

static int upload(struct dstor_streamer *streamer, const struct dstor_change *changes, size_t count)
{
	int r = 0;

	for (const struct dstor_change *change = changes; r == 0 && change < changes + count; change++) {
		struct stream_texture *texture = stream_texture_of(streamer, change);

		if (texture->is_removed)
			continue;
		if (change->kind == DSTOR_CHANGE_MAP) {
			streamer->carrier.gpu_tiles += stream_is_on_device(streamer, change);
			r = streamer->backend->fill(streamer, texture, change);
		} else if (change->kind == DSTOR_CHANGE_MIN_MIPS) {
			dstor_stream_tables_put_map(streamer, texture, change->offset, change->size);
		}
	}
	dstor_stream_fill_images(streamer);
	return r;
}

static int begin_frame(struct dstor_streamer *streamer)
{
	/* A frame's work comes after its own batch, so it is the next batch that tells of its end. */
	uint64_t ended = streamer->batch->frame_ended ? streamer->batch->frame_ended - 1 : 0;
	const struct dstor_change *changes = NULL;
	int count, r;

	dstor_stream_collect(streamer, ended);
	dstor_stream_feedback_read(streamer, ended);
	count = dstor_stream_update(streamer, ended, &changes);
	if (count < 0)
		return count;

	dstor_stream_feedback_close(streamer);
	dstor_stream_tables_clear(streamer);
	dstor_stream_barrier(streamer);

	dstor_stream_feedback_open(streamer);
	r = streamer->backend->place(streamer, changes, count);
	if (r < 0)
		return r;
	DSTOR_LIST_FOR_EACH(struct stream_texture, texture, &streamer->news, link) {
		dstor_stream_tables_publish(streamer, texture);
		dstor_list_remove(&texture->link);
	}
	dstor_stream_barrier(streamer);

	r = upload(streamer, changes, count);
	for (int i = 0; i < count; i++)
		if (changes[i].kind == DSTOR_CHANGE_REMOVED)
			dstor_stream_texture_free(streamer, stream_texture_of(streamer, &changes[i]));
	return r;
}

static int prepare(struct dstor_vulkan_client *client, struct dstor_vulkan_batch *batch)
{
	struct dstor_streamer *streamer = DSTOR_CONTAINER_OF(client, struct dstor_streamer, client);
	int r;

	streamer->batch = batch;
	r = begin_frame(streamer);
	streamer->batch = NULL;
	return r;
}

static void destroy(struct dstor_vulkan_client *client)
{
	dstor_streamer_destroy(DSTOR_CONTAINER_OF(client, struct dstor_streamer, client));
}

static void streamer_free(struct dstor_streamer *streamer)
{
	VkDevice device = streamer->context->device;

	dstor_stream_carrier_deinit(streamer);
	dstor_residency_destroy(streamer->residency);
	for (size_t id = 0; streamer->ids.used; id++)
		if (streamer->textures[id])
			dstor_stream_texture_free(streamer, streamer->textures[id]);
	dstor_stream_collect(streamer, UINT64_MAX);
	streamer->backend->deinit(streamer);
	vkDestroyDescriptorPool(device, streamer->set_pool, NULL);
	vkDestroyDescriptorSetLayout(device, streamer->set_layout, NULL);
	vkDestroySampler(device, streamer->clamping, NULL);
	vkDestroySampler(device, streamer->repeating, NULL);
	dstor_stream_feedback_deinit(streamer);
	dstor_stream_tables_deinit(streamer);
	dstor_vulkan_staging_deinit(&streamer->staging);
	dstor_bitmap_deinit(&streamer->ids);
	free(streamer->textures);
	free(streamer);
}

DSTOR_DEFINE_CLEANUP(struct dstor_streamer *, streamer_free)

static int take_size(uint64_t *size, const char *name, uint64_t usual, uint64_t most)
{
	if (!*size)
		*size = usual;
	if (*size < STREAM_TILE_BYTES || *size > most)
		return dstor_fail(EINVAL, "%s is not from %d to %" PRIu64, name, STREAM_TILE_BYTES, most);
	return 0;
}

static int read_options(const struct dstor_vulkan *context, const struct dstor_streamer_options *theirs,
			struct dstor_streamer_options *options)
{
	VkPhysicalDeviceProperties properties;
	int r = dstor_versioned_read(options, sizeof(*options), OPTIONS_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if (options->backend > DSTOR_STREAMER_ATLAS)
		return dstor_fail(EINVAL, "the back end is unknown");
	if (options->max_textures > TEXTURES_MAX)
		return dstor_fail(EINVAL, "max_textures passes %d", TEXTURES_MAX);
	if (!options->max_textures)
		options->max_textures = TEXTURES_DEFAULT;
	if (options->backend == DSTOR_STREAMER_AUTO)
		options->backend = dstor_stream_sparse_check(context, options->max_textures) == 0
					   ? DSTOR_STREAMER_SPARSE
					   : DSTOR_STREAMER_ATLAS;

	vkGetPhysicalDeviceProperties(context->physical, &properties);
	r = take_size(&options->pool_bytes, "pool_bytes", 256 * DSTOR_MIB, 64 * DSTOR_GIB);
	if (r == 0)
		r = take_size(&options->staging_bytes, "staging_bytes", 32 * DSTOR_MIB, 4 * DSTOR_GIB);
	if (r == 0)
		r = take_size(&options->table_bytes, "table_bytes", 32 * DSTOR_MIB,
			      properties.limits.maxStorageBufferRange);
	return r;
}

static int make_sampler(const struct dstor_vulkan *context, VkSamplerAddressMode mode, VkSampler *out)
{
	VkSamplerCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
		.magFilter = VK_FILTER_LINEAR,
		.minFilter = VK_FILTER_LINEAR,
		.mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
		.addressModeU = mode,
		.addressModeV = mode,
		.addressModeW = mode,
		.maxLod = VK_LOD_CLAMP_NONE,
	};
	VkSampler sampler;
	int r = dstor_vulkan_check(vkCreateSampler(context->device, &info, NULL, &sampler),
				   "create a sampler");

	if (r == 0)
		*out = sampler;
	return r;
}

static int make_residency(struct dstor_streamer *streamer, const struct dstor_streamer_options *ours)
{
	int r = dstor_vulkan_staging_init(&streamer->staging, streamer->context, ours->staging_bytes);
	struct dstor_carrier carrier;
	struct dstor_residency_options options = {
		.struct_size = sizeof(options),
		.slots = streamer->slots,
		.staging_pages = (uint32_t)(streamer->staging.size / STREAM_TILE_BYTES),
		.load_flags = DSTOR_LOAD_SKIP_SWIZZLE,
		.carrier = &carrier,
	};

	if (r == 0)
		r = dstor_stream_carrier_init(streamer, ours->decode, &carrier);
	if (r < 0)
		return r;
	return dstor_vulkan_relay(
		dstor_residency_create(streamer->context->ds, &options, &streamer->residency));
}

int dstor_streamer_create(struct dstor_vulkan *context, const struct dstor_streamer_options *options,
			  struct dstor_streamer **out)
{
	DSTOR_LOCKED(&context->lock);
	struct dstor_streamer_options ours;
	int r = dstor_vulkan_alive(context);

	if (r < 0)
		return r;
	r = read_options(context, options, &ours);
	if (r < 0)
		return r;

	DSTOR_CLEANUP(streamer_freep) struct dstor_streamer *streamer = malloc(sizeof(*streamer));

	if (!streamer)
		return dstor_fail(ENOMEM, "out of memory");
	*streamer = (struct dstor_streamer){
		.context = context,
		.client = {.prepare = prepare, .destroy = destroy},
		.backend = ours.backend == DSTOR_STREAMER_SPARSE ? &dstor_stream_sparse : &dstor_stream_atlas,
		.slots = (uint32_t)(ours.pool_bytes / STREAM_TILE_BYTES),
		.textures = calloc(ours.max_textures, sizeof(struct stream_texture *)),
	};
	dstor_list_init(&streamer->news);
	dstor_list_init(&streamer->retired);

	r = streamer->textures ? dstor_bitmap_init(&streamer->ids, ours.max_textures)
			       : dstor_fail(ENOMEM, "out of memory");
	if (r == 0)
		r = dstor_stream_tables_init(streamer, ours.table_bytes);
	if (r == 0)
		r = dstor_stream_feedback_init(streamer, ours.table_bytes);
	if (r == 0)
		r = make_sampler(context, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, &streamer->clamping);
	if (r == 0)
		r = make_sampler(context, VK_SAMPLER_ADDRESS_MODE_REPEAT, &streamer->repeating);
	if (r == 0)
		r = streamer->backend->init(streamer);
	if (r == 0)
		r = make_residency(streamer, &ours);
	if (r < 0)
		return r;
	dstor_list_append(&context->clients, &streamer->client.link);
	*out = DSTOR_TAKE(streamer);
	return 0;
}

void dstor_streamer_destroy(struct dstor_streamer *streamer)
{
	if (!streamer)
		return;
	DSTOR_LOCKED(&streamer->context->lock);

	dstor_vulkan_drain(streamer->context);
	dstor_list_remove(&streamer->client.link);
	streamer_free(streamer);
}

enum dstor_streamer_backend dstor_streamer_get_backend(const struct dstor_streamer *streamer)
{
	return streamer->backend->kind;
}

VkDescriptorSetLayout dstor_streamer_descriptor_layout(const struct dstor_streamer *streamer)
{
	return streamer->set_layout;
}

VkDescriptorSet dstor_streamer_descriptor_set(struct dstor_streamer *streamer)
{
	DSTOR_LOCKED(&streamer->context->lock);

	return streamer->tables.is_cleared ? streamer->set : VK_NULL_HANDLE;
}

int dstor_streamer_take_error(struct dstor_streamer *streamer, struct dstor_error *out)
{
	DSTOR_LOCKED(&streamer->context->lock);

	return dstor_vulkan_relay(dstor_residency_take_error(streamer->residency, out));
}

int dstor_streamer_get_stats(struct dstor_streamer *streamer, struct dstor_streamer_stats *out)
{
	DSTOR_LOCKED(&streamer->context->lock);
	const struct stream_feedback *feedback = &streamer->feedback;
	struct dstor_residency_stats pool = {.struct_size = sizeof(pool)};

	dstor_residency_get_stats(streamer->residency, &pool);

	struct dstor_streamer_stats stats = {
		.textures = streamer->texture_count,
		.frame = streamer->context->frame,
		.feedback_frame = feedback->frame,
		.complete_frame = feedback->complete_frame,
		.wanted_tiles = feedback->wanted_tiles,
		.missing_tiles = feedback->missing_tiles,
		.resident_bytes = ((uint64_t)pool.tail_slots + pool.resident_tiles) * STREAM_TILE_BYTES,
		.device_bytes = streamer->device_bytes,
		.loaded_tiles = pool.loads,
		.evicted_tiles = pool.evictions,
		.failed_tiles = pool.failures,
		.gpu_tiles = streamer->carrier.gpu_tiles,
	};

	return dstor_versioned_write(out, &stats, sizeof(stats), STATS_FIRST_SIZE);
}

#include "tests/vulkan/load/fixture.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "codec/compress.h"
#include "codec/shuffle.h"
#include "tests/archive/sample.h"
#include "vulkan/load/queue.h"

#include <libdeflate.h>
#include <string.h>

struct rig rig;

void rig_open(void)
{
	rig = (struct rig){.device = test_device_open(NULL), .is_on_gpu = getenv("DSTOR_TEST_DECODE")};
	/* A real GPU would otherwise take streams as the timing has it. */
	rig.device->options.decode = rig.is_on_gpu ? DSTOR_VULKAN_DECODE_ON_GPU : DSTOR_VULKAN_DECODE_ON_CPU;
	rig.ds = test_connect(&(struct dstor_options){.workers = 2});
}

void rig_start(uint64_t staging_bytes)
{
	struct dstor_vulkan_queue_options options = {
		.struct_size = sizeof(options), .name = "uploads", .staging_bytes = staging_bytes};

	dstor_vulkan_destroy(rig.context);
	assert_ok(dstor_vulkan_create(rig.ds, &rig.device->options, &rig.context));
	assert_ok(dstor_vulkan_queue_create(rig.context, &options, &rig.queue));
}

void rig_close(void)
{
	struct test_daemon daemon =
		dstor_host(rig.ds) == DSTOR_HOST_DAEMON ? test_own_daemon() : (struct test_daemon){0};

	if (rig.is_on_gpu && rig.context)
		cr_assert(rig_stats().failed_loads || !rig_stats().gpu_refusals,
			  "the CPU had to do a good load again");
	dstor_vulkan_destroy(rig.context);
	/* Descriptors go uncounted, since a driver opens some when it likes. */
	dstor_disconnect(rig.ds);
	if (daemon.socket)
		test_daemon_stop(daemon);
	test_device_close(rig.device);
}

uint64_t rig_enqueue(const struct dstor_vulkan_load *load)
{
	uint64_t number = 0;

	assert_ok(dstor_vulkan_enqueue(rig.queue, load, &number));
	return number;
}

void rig_wait(uint64_t number)
{
	assert_ok(dstor_vulkan_wait(rig.queue, rig.device->queue, number, WAIT_NS));
}

int rig_load(struct dstor_vulkan_load *load)
{
	static int32_t result;
	uint64_t refusals = rig_stats().gpu_refusals;

	load->result = &result;
	rig_wait(rig_enqueue(load));
	cr_assert(result || rig_stats().gpu_refusals == refusals, "the CPU had to do a good load again");
	return result;
}

struct dstor_vulkan_progress rig_progress(void)
{
	struct dstor_vulkan_progress progress = {0};

	assert_ok(dstor_vulkan_get_progress(rig.queue, &progress));
	return progress;
}

void rig_await_reads(void)
{
	assert_eventually((rig_progress(), !rig.queue->offload->reads_out));
	dstor_gpu_decoder_wait(rig.context->dispatcher->decoder);
}

void rig_await_arrival(uint64_t number)
{
	rig_await_reads();
	if (rig.context->dispatcher->router.gpu_backlog) {
		assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
		assert_vk(vkQueueWaitIdle(rig.device->queue));
	}
	assert_eventually(rig_progress().arrived >= number);
}

struct dstor_vulkan_stats rig_stats(void)
{
	struct dstor_vulkan_stats stats = {0};

	assert_ok(dstor_vulkan_get_stats(rig.context, &stats));
	return stats;
}

struct dstor_error rig_error(void)
{
	struct dstor_error error = {0};

	assert_ok(dstor_vulkan_take_error(rig.queue, &error));
	return error;
}

static char *new_name(void)
{
	static unsigned count;

	return test_format("%u", count++);
}

struct dstor_request rig_file(const void *bytes, size_t size)
{
	struct dstor_request request = {.source_size = (uint32_t)size, .dest_size = (uint32_t)size};

	assert_ok(dstor_file_open(rig.ds, test_write_file(new_name(), bytes, size), 0, &request.file));
	return request;
}

struct dstor_request rig_compressed(const void *bytes, size_t size, enum dstor_compression compression)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;

	assert_ok(dstor_compressor_new(compression, 1, &compressor));

	size_t bound = dstor_compressor_bound(compressor, size);
	uint8_t *packed = test_alloc(bound);
	struct dstor_request request =
		rig_file(packed, dstor_compressor_run(compressor, bytes, size, packed, bound));

	request.stages.compression = (uint8_t)compression;
	request.dest_size = (uint32_t)size;
	request.flags = DSTOR_REQUEST_SOURCE_CRC32;
	request.crc32 = libdeflate_crc32(0, packed, request.source_size);
	return request;
}

static const struct dstor_stages shuffled = {.shuffle = DSTOR_SHUFFLE_FIELDS,
					     .block_format = DSTOR_BLOCK_BC1};

struct dstor_request rig_shuffled(const void *bytes, size_t size)
{
	uint8_t *fields = test_alloc(size);

	dstor_shuffle_apply(shuffled.shuffle, shuffled.block_format, bytes, fields, size);

	struct dstor_request request = rig_file(fields, size);

	request.stages = shuffled;
	request.flags = DSTOR_REQUEST_SOURCE_CRC32;
	request.crc32 = libdeflate_crc32(0, fields, size);
	return request;
}

struct dstor_archive *rig_archive(struct dstor_source source, struct dstor_writer_options options)
{
	const char *path = test_path(new_name());
	struct dstor_archive *archive = NULL;

	options.threads = 1;
	if (rig.is_on_gpu && options.choice.codec == DSTOR_CODEC_NONE)
		options.choose = sample_shuffle;
	assert_ok(dstor_archive_write(path, &source, 1, &options, NULL));
	assert_ok(dstor_archive_open(rig.ds, path, 0, &archive));
	return archive;
}

struct test_buffer rig_buffer(size_t size)
{
	struct test_buffer buffer = test_buffer_new(rig.device, size);

	memset(buffer.bytes, UNTOUCHED, size);
	return buffer;
}

bool is_untouched(const uint8_t *bytes, size_t size)
{
	return !size || (bytes[0] == UNTOUCHED && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void change_layout(VkImage image, VkImageLayout from, VkImageLayout to)
{
	VkImageMemoryBarrier barrier = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
		.srcAccessMask =
			from == VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL ? VK_ACCESS_TRANSFER_WRITE_BIT : 0,
		.dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
		.oldLayout = from,
		.newLayout = to,
		.srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
		.image = image,
		.subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
				     VK_REMAINING_ARRAY_LAYERS}};

	if (from != to)
		vkCmdPipelineBarrier(rig.device->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
				     VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

/* One mip of one layer of a region, and where its box begins, in elements. */
struct share {
	uint32_t layer, mip, x, y, z;
	struct dstor_footprint print;
};

static bool share_at(const struct dstor_texture *texture, const struct dstor_texture_region *region,
		     uint32_t index, struct share *out)
{
	uint32_t mips = region->tiles_across ? 1
			: region->mip_count  ? region->mip_count
					     : texture->mips - region->first_mip;

	*out = (struct share){.layer = region->first_layer + index / mips,
			      .mip = region->first_mip + index % mips,
			      .x = region->tile_x * texture->tile_width / texture->block_width,
			      .y = region->tile_y * texture->tile_height / texture->block_height,
			      .z = region->tile_z * texture->tile_depth};
	return dstor_texture_footprint(texture, region, out->layer, out->mip, &out->print) == 0;
}

static struct dstor_texture_region tight(const struct dstor_texture_region *region)
{
	struct dstor_texture_region rows = region ? *region : (struct dstor_texture_region){0};

	rows.form = DSTOR_FORM_LINEAR;
	rows.row_pitch = rows.row_alignment = rows.slice_pitch = rows.mip_alignment = 0;
	return rows;
}

static uint8_t *expected_row(const struct picture *picture, const struct share *share, uint32_t y, uint32_t z)
{
	static struct dstor_footprint print;

	if (!y && !z)
		assert_ok(dstor_texture_footprint(&picture->texture, REGION(.form = DSTOR_FORM_LINEAR),
						  share->layer, share->mip, &print));
	return picture->expected + print.offset + (share->z + z) * print.slice_pitch +
	       (share->y + y) * print.row_pitch + share->x * picture->texture.element_bytes;
}

static void transfer(const struct picture *picture, const struct dstor_texture_region *rows, VkBuffer buffer,
		     VkImageLayout layout)
{
	const struct dstor_texture *texture = &picture->texture;
	struct share share;

	for (uint32_t i = 0; share_at(texture, rows, i, &share); i++) {
		uint32_t x = share.x * texture->block_width, y = share.y * texture->block_height;
		VkBufferImageCopy copy = {
			.bufferOffset = share.print.offset,
			.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, share.mip, share.layer, 1},
			.imageOffset = {(int32_t)x, (int32_t)y, (int32_t)share.z},
			.imageExtent = {(uint32_t)dstor_min(share.print.columns * texture->block_width,
							    dstor_max(texture->width >> share.mip, 1) - x),
					(uint32_t)dstor_min(share.print.rows * texture->block_height,
							    dstor_max(texture->height >> share.mip, 1) - y),
					share.print.slices}};

		if (layout == VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL)
			vkCmdCopyBufferToImage(rig.device->commands, buffer, picture->image, layout, 1,
					       &copy);
		else
			vkCmdCopyImageToBuffer(rig.device->commands, picture->image, layout, buffer, 1,
					       &copy);
	}
}

static void create_image(struct picture *picture, bool sparse)
{
	VkImageCreateInfo info;
	VkMemoryRequirements needs;

	assert_ok(dstor_vulkan_describe_image(
		&picture->texture, rig.stores_images ? DSTOR_VULKAN_LOAD_STORAGE_IMAGE : 0, &info));
	info.flags |= sparse ? VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT : 0;
	info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
	assert_vk(vkCreateImage(rig.device->device, &info, NULL, &picture->image));
	vkGetImageMemoryRequirements(rig.device->device, picture->image, &needs);
	picture->memory = test_device_allocate(rig.device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	if (!sparse)
		assert_vk(vkBindImageMemory(rig.device->device, picture->image, picture->memory, 0));
}

struct picture picture_new(struct recipe recipe, struct dstor_writer_options options, VkImageLayout layout,
			   bool sparse)
{
	struct made file = made_file(&recipe);
	struct dstor_source source = {test_format("t%s", made_extension(&recipe)), .data = file.bytes,
				      file.size};
	struct picture picture = {
		.recipe = recipe, .archive = rig_archive(source, options), .layout = layout};
	struct dstor_texture_region all = tight(NULL);
	uint64_t size = 0;

	assert_ok(dstor_archive_texture(picture.archive, 0, &picture.texture));
	assert_ok(dstor_texture_size(&picture.texture, &all, &size));
	picture.size = size;
	picture.expected = memset(test_alloc(size), UNTOUCHED, size);
	create_image(&picture, sparse);

	struct test_buffer blank = rig_buffer(size);

	test_device_begin(rig.device);
	change_layout(picture.image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
	if (!sparse)
		transfer(&picture, &all, blank.buffer, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
	change_layout(picture.image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, layout);
	test_device_finish(rig.device);
	test_buffer_free(rig.device, blank);
	return picture;
}

void picture_free(struct picture *picture)
{
	vkDestroyImage(rig.device->device, picture->image, NULL);
	vkFreeMemory(rig.device->device, picture->memory, NULL);
	dstor_archive_close(picture->archive);
}

void picture_expect(struct picture *picture, const struct recipe *recipe,
		    const struct dstor_vulkan_load *load)
{
	const struct dstor_texture *texture = load->texture ? load->texture : &picture->texture;
	struct dstor_texture_region rows = tight(load->region);
	struct share from;

	for (uint32_t i = 0; share_at(texture, &rows, i, &from); i++) {
		struct share to = {.layer = from.layer + load->layer_shift,
				   .mip = from.mip + load->mip_shift,
				   .x = from.x + load->texel_shift.x / (int32_t)texture->block_width,
				   .y = from.y + load->texel_shift.y / (int32_t)texture->block_height,
				   .z = from.z + load->texel_shift.z};

		for (uint32_t z = 0; z < from.print.slices; z++)
			for (uint32_t y = 0; y < from.print.rows; y++)
				made_row(recipe, from.layer, from.mip, from.x, from.y + y, from.z + z,
					 from.print.columns, expected_row(picture, &to, y, z));
	}
}

void picture_check(const struct picture *picture, const struct dstor_texture_region *region)
{
	struct dstor_texture_region rows = tight(region);
	struct test_buffer copy = test_buffer_new(rig.device, picture->size);
	const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
	struct share share;

	test_device_begin(rig.device);
	change_layout(picture->image, picture->layout, layout);
	transfer(picture, &rows, copy.buffer, layout);
	change_layout(picture->image, layout, picture->layout);
	test_device_finish(rig.device);

	for (uint32_t i = 0; share_at(&picture->texture, &rows, i, &share); i++) {
		const uint8_t *row = copy.bytes + share.print.offset;

		for (uint32_t z = 0; z < share.print.slices; z++)
			for (uint32_t y = 0; y < share.print.rows; y++, row += share.print.row_pitch)
				if (memcmp(row, expected_row(picture, &share, y, z), share.print.row_pitch) !=
				    0)
					cr_assert_fail(
						"%s %ux%ux%u: row %u of slice %u of mip %u of layer %u",
						picture->recipe.format, picture->recipe.width,
						picture->recipe.height, picture->recipe.depth, y, z,
						share.mip, share.layer);
	}
	test_buffer_free(rig.device, copy);
}

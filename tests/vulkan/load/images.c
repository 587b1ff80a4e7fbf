#include "base/util.h"
#include "tests/vulkan/load/fixture.h"

#include <string.h>

static const struct dstor_writer_options stored = {.choice.codec = DSTOR_CODEC_NONE};

/* With edge tiles, and between them every way to cut a load for the smallest staging. */
static const struct recipe recipes[] = {
	{"BC7_UNORM", 602, 530, .layers = 2},
	{"BC1_UNORM", 1100, 300, .mips = 5},
	{"R8G8B8A8_UNORM", 300, 270, .layers = 2},
	{"R8_UNORM", 130, 70, 67, .mips = 0},
	{"R16G16B16A16_FLOAT", 33, 17, 50, .mips = 2},
	{"R8_UNORM", 21, 13, .layers = 300, .mips = 2},
	{"R16G16_UNORM", 999, .layers = 3},
	{"R32G32B32A32_FLOAT", 500, 50, .mips = 2},
};

static bool meet(int32_t start, uint32_t size, int32_t other_start, uint32_t other_size)
{
	return start < other_start + (int32_t)other_size && other_start < start + (int32_t)size;
}

static unsigned copy_commands;

typedef void copy_fn(VkCommandBuffer commands, VkBuffer buffer, VkImage image, VkImageLayout layout,
		     uint32_t count, const VkBufferImageCopy *copies);
copy_fn __real_vkCmdCopyBufferToImage, __wrap_vkCmdCopyBufferToImage;

/* The regions of one command race if they overlap. Neither the layers nor lavapipe would tell. */
void __wrap_vkCmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer buffer, VkImage image,
				   VkImageLayout layout, uint32_t count, const VkBufferImageCopy *copies)
{
	for (const VkBufferImageCopy *a = copies; a < copies + count; a++)
		for (const VkBufferImageCopy *b = copies; b < a; b++)
			if (memcmp(&a->imageSubresource, &b->imageSubresource, sizeof(a->imageSubresource)) ==
				    0 &&
			    meet(a->imageOffset.x, a->imageExtent.width, b->imageOffset.x,
				 b->imageExtent.width) &&
			    meet(a->imageOffset.y, a->imageExtent.height, b->imageOffset.y,
				 b->imageExtent.height) &&
			    meet(a->imageOffset.z, a->imageExtent.depth, b->imageOffset.z,
				 b->imageExtent.depth))
				cr_assert_fail("two regions of a copy overlap");
	copy_commands++;
	__real_vkCmdCopyBufferToImage(commands, buffer, image, layout, count, copies);
}

static uint32_t below(uint64_t *state, uint32_t limit)
{
	return (uint32_t)test_random_below(state, limit);
}

static struct dstor_texture_region random_region(const struct dstor_texture *texture, uint64_t *state)
{
	struct dstor_texture_region region = {.first_layer = below(state, texture->layers),
					      .first_mip = below(state, 2) * below(state, texture->mips)};
	struct dstor_footprint print = {0};

	region.layer_count = below(state, texture->layers - region.first_layer + 1);
	assert_ok(dstor_texture_footprint(texture, NULL, 0, region.first_mip, &print));
	if (!print.tiles_across || below(state, 2)) {
		region.mip_count = below(state, texture->mips - region.first_mip + 1);
		return region;
	}
	region.tile_x = below(state, print.tiles_across);
	region.tile_y = below(state, print.tiles_down);
	region.tile_z = below(state, print.tiles_deep);
	region.tiles_across = 1 + below(state, print.tiles_across - region.tile_x);
	region.tiles_down = below(state, print.tiles_down - region.tile_y + 1);
	region.tiles_deep = below(state, print.tiles_deep - region.tile_z + 1);
	return region;
}

/* A file with the bytes of @region, as libdstor lays them out. */
static struct dstor_request file_of(const struct picture *picture, const struct dstor_texture_region *region)
{
	struct dstor_load load = {.flags = DSTOR_LOAD_SKIP_SWIZZLE};
	struct dstor_queue *queue = NULL;
	uint64_t size = 0;

	assert_ok(dstor_texture_size(&picture->texture, region, &size));
	assert_ok(dstor_buffer_create(rig.ds, size, &load.dest_buffer));
	assert_ok(dstor_queue_create(rig.ds, NULL, &queue));
	assert_ok(dstor_archive_load_texture(picture->archive, queue, &load, region));
	assert_ok(test_drain(rig.ds, queue));

	struct dstor_request request = rig_file(dstor_buffer_data(load.dest_buffer), size);

	dstor_queue_destroy(queue);
	dstor_buffer_destroy(load.dest_buffer);
	return request;
}

enum way {
	FROM_ARCHIVE,
	FROM_TILES,
	FROM_ROWS,
	FROM_PADDED_ROWS,
	WAY_COUNT,
};

static uint64_t enqueue_region(struct picture *picture, struct dstor_texture_region region, enum way way)
{
	struct dstor_vulkan_load *load =
		LOAD(.archive = picture->archive, .image = picture->image, .region = &region,
		     .old_layout = picture->layout, .layout = picture->layout);
	struct dstor_request request;

	if (way == FROM_ARCHIVE) {
		load->flags = rig.stores_images ? DSTOR_VULKAN_LOAD_STORAGE_IMAGE : 0;
	} else {
		region.form = way == FROM_TILES ? DSTOR_FORM_TILES : DSTOR_FORM_LINEAR;
		region.row_alignment = way == FROM_PADDED_ROWS ? 256 : 0;
		region.mip_alignment = way == FROM_PADDED_ROWS ? 512 : 0;
		request = file_of(picture, &region);
		load->archive = NULL;
		load->request = &request;
		load->texture = &picture->texture;
	}
	picture_expect(picture, &picture->recipe, load);
	return rig_enqueue(load);
}

static void check_every_way(uint64_t staging_bytes)
{
	static const VkImageLayout layouts[] = {VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
						VK_IMAGE_LAYOUT_GENERAL,
						VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
	uint64_t state = test_seed() + staging_bytes;

	rig_start(staging_bytes);
	for (size_t i = 0; i < DSTOR_COUNT_OF(recipes) * WAY_COUNT; i++) {
		struct dstor_writer_options options = stored;

		options.layout = below(&state, 2);
		options.cut.by_mip = below(&state, 2);

		struct picture picture = picture_new(recipes[i / WAY_COUNT], options, layouts[i % 3], false);

		enqueue_region(&picture, random_region(&picture.texture, &state), i % WAY_COUNT);
		rig_wait(enqueue_region(&picture, random_region(&picture.texture, &state), i % WAY_COUNT));
		picture_check(&picture, NULL);
		rig_wait(enqueue_region(&picture, (struct dstor_texture_region){0}, i % WAY_COUNT));
		picture_check(&picture, NULL);
		picture_free(&picture);
	}
	cr_assert_eq(rig_error().failures, 0);
	cr_assert(rig_stats().gpu_refusals == 0 && (rig_stats().gpu_streams > 0) == rig.is_on_gpu);
}

Test(images, regions_arrive_from_archives_and_requests)
{
	rig_open();
	check_every_way(SMALL_STAGING);
	check_every_way(5 * SMALL_STAGING);
	rig_close();
}

Test(images, a_shader_fills_those_that_allow_it)
{
	uint64_t state = test_seed();

	rig_open();
	if (!(rig.device->support.capabilities & DSTOR_VULKAN_CAP_STORE_IMAGES)) {
		rig_close();
		cr_skip_test("the device cannot store images");
	}
	rig.stores_images = true;
	rig_start(SMALL_STAGING);
	for (size_t i = 0; i < DSTOR_COUNT_OF(recipes); i++) {
		struct picture picture =
			picture_new(recipes[i], stored, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, false);
		bool suits = picture.texture.dimensions == 2 && picture.texture.element_bytes >= 8;

		/* Copies and stores meet in one image. */
		for (int j = 0; j < 4; j++)
			enqueue_region(&picture, random_region(&picture.texture, &state),
				       j == 1 ? FROM_ROWS : FROM_ARCHIVE);
		rig_wait(rig_progress().enqueued);
		picture_check(&picture, NULL);
		copy_commands = 0;
		rig_wait(enqueue_region(&picture, (struct dstor_texture_region){0}, FROM_ARCHIVE));
		picture_check(&picture, NULL);
		cr_assert_eq(copy_commands == 0, suits, "%s", recipes[i].format);
		picture_free(&picture);
	}
	cr_assert_eq(rig_error().failures, 0);
	rig_close();
}

Test(images, a_texture_describes_its_image)
{
	const uint32_t stored_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
	struct dstor_texture cube = {.flags = DSTOR_TEXTURE_CUBE,
				     .vulkan_format = VK_FORMAT_R16G16B16A16_SFLOAT,
				     .dimensions = 2,
				     .width = 8,
				     .height = 8,
				     .depth = 1,
				     .mips = 4,
				     .layers = 6,
				     .block_width = 1,
				     .block_height = 1,
				     .element_bytes = 8};
	VkImageCreateInfo info;

	assert_ok(dstor_vulkan_describe_image(&cube, 0, &info));
	cr_assert(info.flags == VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT &&
		  !(info.usage & VK_IMAGE_USAGE_STORAGE_BIT));
	assert_ok(dstor_vulkan_describe_image(&cube, DSTOR_VULKAN_LOAD_STORAGE_IMAGE, &info));
	cr_assert_eq(info.flags, VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT | stored_flags);
	assert_fails(dstor_vulkan_describe_image(&cube, 4, &info), EINVAL, "flag");
	assert_fails(dstor_vulkan_describe_image(NULL, 0, &info), EINVAL, "dimensions");
	cube.vulkan_format = 0;
	assert_fails(dstor_vulkan_describe_image(&cube, 0, &info), ENOTSUP, "no format");
}

Test(images, shifts_move_a_region_and_later_work_sees_it)
{
	static const struct recipe patch = {"BC7_UNORM", 24, 12, .mips = 1};
	const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
	/* All that a request's texture needs. */
	const struct dstor_texture shape = {.dimensions = 2,
					    .width = 24,
					    .height = 12,
					    .depth = 1,
					    .mips = 1,
					    .layers = 1,
					    .block_width = 4,
					    .block_height = 4,
					    .element_bytes = 16};

	rig_open();
	rig_start(0);

	struct picture picture =
		picture_new((struct recipe){"BC7_UNORM", 512, 512, .layers = 3},
			    (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_LZ4}, layout, false);
	struct made bytes = made_tiled(&patch);
	struct dstor_request request = rig_file(bytes.bytes, bytes.size);
	struct dstor_vulkan_load *loads[] = {
		LOAD(.archive = picture.archive, .region = REGION(.layer_count = 1), .layer_shift = 2),
		LOAD(.archive = picture.archive, .name = "t.dds", .layer_shift = -1, .mip_shift = -1,
		     .texel_shift = {256, 8, 0},
		     .region = REGION(.first_layer = 1, .layer_count = 1, .first_mip = 1, .mip_count = 1)),
		LOAD(.request = &request, .texture = &shape, .texel_shift = {300, 100, 0}),
		LOAD(.request = &request, .texture = &shape, .texel_shift = {308, 104, 0}),
		LOAD(.request = &request, .texture = &shape, .texel_shift = {4, 500, 0}),
		LOAD(.request = &request, .texture = &shape, .mip_shift = 2, .layer_shift = 2),
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(loads); i++) {
		loads[i]->image = picture.image;
		loads[i]->old_layout = i ? layout : VK_IMAGE_LAYOUT_UNDEFINED;
		loads[i]->layout = layout;
		picture_expect(&picture, loads[i]->request ? &patch : &picture.recipe, loads[i]);
		rig_await_arrival(rig_enqueue(loads[i]));
	}
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	cr_assert_eq(rig_progress().submitted, DSTOR_COUNT_OF(loads));
	picture_check(&picture, NULL);

	/* The layers would object to the check if a failed load left the layout as it was. */
	picture.layout = VK_IMAGE_LAYOUT_GENERAL;
	request = file_of(&picture, NULL);
	request.flags = DSTOR_REQUEST_SOURCE_CRC32;
	cr_assert_eq(rig_load(LOAD(.request = &request, .texture = &picture.texture, .image = picture.image,
				   .old_layout = layout, .layout = picture.layout)),
		     -EBADMSG);
	picture_check(&picture, NULL);
	picture_free(&picture);
	rig_close();
}

/* Pages in the reverse of the tiles' order, from page @first on. */
static struct dstor_vulkan_load *load_of_tiles(struct picture *picture,
					       const struct dstor_texture_region *box, uint32_t first)
{
	uint32_t count = box->tiles_across * box->tiles_down * box->tiles_deep;
	struct dstor_vulkan_page *pages = test_alloc(count * sizeof(*pages));
	struct dstor_vulkan_load *load = test_alloc(sizeof(*load));

	for (uint32_t i = 0; i < count; i++)
		pages[i] = (struct dstor_vulkan_page){picture->memory,
						      (first + count - 1 - i) * DSTOR_PAGE_BYTES};
	*load = *LOAD(.archive = picture->archive, .image = picture->image, .region = box, .pages = pages,
		      .page_count = count, .old_layout = picture->layout, .layout = picture->layout);
	load->flags = rig.stores_images ? DSTOR_VULKAN_LOAD_STORAGE_IMAGE : 0;
	picture_expect(picture, &picture->recipe, load);
	return load;
}

static void check_tiles(struct recipe recipe, const struct dstor_texture_region *box, uint32_t tiles)
{
	struct picture picture = picture_new(recipe, stored, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, true);
	struct dstor_texture_region *corner =
		REGION(.layer_count = 1, .tiles_across = 1, .tiles_down = 1, .tiles_deep = 1);
	struct dstor_request unreadable = rig_file("", 0);

	/* One call binds them all, and of a tile that comes twice the later page. */
	rig_start(0);
	rig_enqueue(load_of_tiles(&picture, corner, 0));
	rig_enqueue(load_of_tiles(&picture, corner, tiles));
	rig_await_arrival(rig_enqueue(load_of_tiles(&picture, box, 0)));
	assert_ok(dstor_vulkan_submit(rig.context, rig.device->queue));
	picture_check(&picture, box);
	picture_check(&picture, corner);
	cr_assert(rig_stats().bind_calls == 1 && rig_stats().binds == tiles + 1);

	/* Binding its page to the corner would show. */
	struct dstor_vulkan_load *load = load_of_tiles(&picture, corner, 1);

	unreadable.source_size = unreadable.dest_size = DSTOR_PAGE_BYTES;
	load->flags = 0;
	load->archive = NULL;
	load->request = &unreadable;
	load->texture = &picture.texture;
	cr_assert_eq(rig_load(load), -ENODATA);
	picture_check(&picture, corner);

	/* From a request this time, a tile at a time, and each to another page. */
	struct dstor_request request = file_of(&picture, box);

	rig_start(SMALL_STAGING);
	load = load_of_tiles(&picture, box, 1);
	load->flags = 0;
	load->archive = NULL;
	load->request = &request;
	load->texture = &picture.texture;
	cr_assert_eq(rig_load(load), 0);
	picture_check(&picture, box);
	cr_assert_eq(rig_stats().binds, tiles);
	picture_free(&picture);
}

Test(images, sparse_tiles_are_bound_as_they_arrive)
{
	rig_open();
	if (!(rig.device->support.capabilities & DSTOR_VULKAN_CAP_SPARSE_3D)) {
		rig_close();
		cr_skip_test("the device has no sparse residency");
	}
	rig.stores_images = rig.is_on_gpu;
	check_tiles((struct recipe){"BC7_UNORM", 1024, 768, .layers = 2, .mips = 1},
		    REGION(.first_layer = 1, .tile_x = 1, .tile_y = 1, .tiles_across = 3, .tiles_down = 2,
			   .tiles_deep = 1),
		    6);
	rig.stores_images = false;
	check_tiles((struct recipe){"R8G8B8A8_UNORM", 700, 560, .mips = 2},
		    REGION(.first_mip = 1, .tile_x = 1, .tiles_across = 2, .tiles_down = 3, .tiles_deep = 1),
		    6);
	check_tiles((struct recipe){"R8G8B8A8_UNORM", 96, 64, 48, .mips = 1},
		    REGION(.tile_x = 1, .tile_z = 1, .tiles_across = 2, .tiles_down = 2, .tiles_deep = 2), 8);
	rig_close();
}

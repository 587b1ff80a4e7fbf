#include "base/util.h"
#include "tests/vulkan/load/fixture.h"

Test(context, the_layers_notice_a_missing_barrier)
{
	struct test_device *device = test_device_open(NULL);
	struct test_buffer a = test_buffer_new(device, 4096), b = test_buffer_new(device, 4096);
	VkCommandBuffer commands = test_device_begin(device);

	vkCmdCopyBuffer(commands, a.buffer, b.buffer, 1, &(VkBufferCopy){.size = 4096});
	cr_assert_eq(test_device_take_messages(), 0);
	vkCmdCopyBuffer(commands, b.buffer, a.buffer, 1, &(VkBufferCopy){.size = 4096});
	cr_assert_gt(test_device_take_messages(), 0);
	test_buffer_free(device, a);
	test_buffer_free(device, b);
	test_device_close(device);
}

Test(context, every_frame_makes_one_submission)
{
	struct test_device *device = test_device_open(NULL);
	struct dstor *ds = test_connect(NULL);
	struct dstor_vulkan_stats stats = {0};
	struct dstor_vulkan *context = NULL;

	assert_ok(dstor_vulkan_create(ds, &device->options, &context));
	for (int frame = 0; frame < 5; frame++)
		assert_ok(dstor_vulkan_submit(context, device->queue));
	assert_ok(dstor_vulkan_get_stats(context, &stats));
	cr_assert_eq(stats.submissions, 5);
	cr_assert_eq(stats.capabilities, device->support.capabilities);
	dstor_vulkan_destroy(context);
	test_disconnect(ds);
	test_device_close(device);
}

static void refuse_contexts(void)
{
	struct dstor_vulkan_options options = rig.device->options;
	struct dstor_vulkan *context = NULL;

	assert_fails(dstor_vulkan_create(rig.ds, NULL, &context), EINVAL, "device_info");
	options.queue_family = 99;
	assert_fails(dstor_vulkan_create(rig.ds, &options, &context), EINVAL, "queue family 99");
	options.device_info = &(VkDeviceCreateInfo){0};
	assert_fails(dstor_vulkan_create(rig.ds, &options, &context), EINVAL, "timelineSemaphore");
}

static void refuse_loads(struct picture *picture, VkBuffer buffer)
{
	struct dstor_request request = rig_file("abcd", 4), placed = request;
	struct dstor_archive *archive = picture->archive;
	const struct dstor_vulkan_page page = {picture->memory, 0};

#define TO_IMAGE(...) LOAD(.image = picture->image, .layout = VK_IMAGE_LAYOUT_GENERAL, __VA_ARGS__)
#define assert_refused(load, code, words) \
	assert_fails(dstor_vulkan_enqueue(rig.queue, load, NULL), code, words)
	placed.dest_offset = 4;
	assert_refused(NULL, EINVAL, "a request or an archive");
	assert_refused(LOAD(.request = &request), EINVAL, "a buffer or an image");
	assert_refused(LOAD(.request = &placed, .buffer = buffer), EINVAL, "only dest_size");
	assert_refused(LOAD(.archive = archive, .buffer = buffer, .name = "absent"), ENOENT, "absent");
	assert_refused(LOAD(.archive = archive, .buffer = buffer, .asset_offset = 1 << 30), EINVAL,
		       "pass the");
	assert_refused(LOAD(.archive = archive, .buffer = buffer, .mip_shift = 1), EINVAL, "for an image");
	assert_refused(LOAD(.archive = archive, .buffer = buffer, .flags = DSTOR_VULKAN_LOAD_STORAGE_IMAGE),
		       EINVAL, "for an image");
	assert_refused(LOAD(.archive = archive, .image = picture->image), EINVAL, "layout");
	assert_refused(TO_IMAGE(.request = &request), EINVAL, "needs a texture");
	assert_refused(TO_IMAGE(.request = &request, .texture = &picture->texture), EINVAL, "dest_size is 4");
	assert_refused(TO_IMAGE(.archive = archive, .region = REGION(.first_mip = 20)), EINVAL, "mip 20");
	assert_refused(TO_IMAGE(.archive = archive, .mip_shift = -1), EINVAL, "before the start");
	assert_refused(TO_IMAGE(.archive = archive, .texel_shift.x = 4), EINVAL, "one mip");
	assert_refused(TO_IMAGE(.archive = archive, .region = REGION(.mip_count = 1), .texel_shift.y = 2),
		       EINVAL, "whole blocks");
	request.dest_size = 1 << 20;
	assert_refused(TO_IMAGE(.request = &request, .texture = &picture->texture,
				.region = REGION(.form = DSTOR_FORM_LINEAR, .row_pitch = 2052)),
		       EINVAL, "multiples of the element");

	struct dstor_vulkan_load *short_of_pages =
		TO_IMAGE(.archive = archive, .region = REGION(.tiles_across = 2), .pages = &page,
			 .page_count = 1);

	if (rig.device->support.capabilities & DSTOR_VULKAN_CAP_SPARSE_2D)
		assert_refused(short_of_pages, EINVAL, "has 2 tiles");
	else
		assert_refused(short_of_pages, ENOTSUP, "sparse residency");
	cr_assert_eq(rig_progress().enqueued, 0);
}

Test(context, mistakes_are_refused_by_name)
{
	struct dstor_vulkan_queue_options options = {.staging_bytes = 4096};

	rig_open();
	rig_start(SMALL_STAGING);

	struct picture picture = picture_new((struct recipe){"BC7_UNORM", 512, 256, .mips = 0},
					     (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE},
					     VK_IMAGE_LAYOUT_GENERAL, false);
	struct test_buffer buffer = rig_buffer(4);
	struct dstor_request request = rig_file("abcd", 4);
	struct dstor_vulkan_load *load = LOAD(.request = &request, .buffer = buffer.buffer);

	refuse_contexts();
	refuse_loads(&picture, buffer.buffer);
	assert_fails(dstor_vulkan_wait(rig.queue, rig.device->queue, 1, 0), EINVAL, "no load 1");
	assert_fails(dstor_vulkan_queue_create(rig.context, &options, &rig.queue), EINVAL, "staging_bytes");

	options = (struct dstor_vulkan_queue_options){.capacity = 1, .staging_bytes = SMALL_STAGING};
	assert_ok(dstor_vulkan_queue_create(rig.context, &options, &rig.queue));
	rig_enqueue(load);
	assert_refused(load, EAGAIN, "dstor_vulkan_submit()");
	rig_wait(1);
	cr_assert_eq(rig_load(load), 0);
	test_buffer_free(rig.device, buffer);
	picture_free(&picture);
	rig_close();
}

/* No driver here has all the tiers, so the device's answers are changed on their way. */
static const struct pretence {
	bool lacks_aliasing, lacks_strictness, lacks_volumes;
	uint32_t tier;
} * pretence;

void __real_vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out);
void __wrap_vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out);
void __real_vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *out);
void __wrap_vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *out);

void __wrap_vkGetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out)
{
	__real_vkGetPhysicalDeviceProperties2(physical, out);
	if (pretence) {
		out->properties.sparseProperties.residencyNonResidentStrict = !pretence->lacks_strictness;
		out->properties.limits.maxPerStageDescriptorStorageImages = 15;
	}
}

void __wrap_vkGetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *out)
{
	__real_vkGetPhysicalDeviceFeatures(physical, out);
	if (pretence) {
		out->shaderResourceMinLod = out->shaderResourceResidency = VK_TRUE;
		out->sparseResidencyAliased = !pretence->lacks_aliasing;
		out->sparseResidencyImage3D = !pretence->lacks_volumes;
	}
}

Test(context, the_tier_and_the_storing_of_images_follow_from_the_device)
{
	static const struct pretence pretences[] = {
		{.lacks_aliasing = true, .tier = 0},
		{.lacks_strictness = true, .tier = 1},
		{.lacks_volumes = true, .tier = 2},
		{.tier = 4},
	};
	struct test_device *device = test_device_open(NULL);
	struct dstor_vulkan_support support = device->support;
	VkPhysicalDeviceFeatures has;

	cr_log_info("the device has tier %u", support.tier);
	vkGetPhysicalDeviceFeatures(device->physical, &has);
	cr_assert_eq(support.tier > 0, has.sparseResidencyImage2D);
	cr_assert_eq(support.features.sparseResidencyImage3D, has.sparseResidencyImage3D);
	cr_assert_eq(support.extension_count,
		     (uint32_t)__builtin_popcount(support.capabilities & (DSTOR_VULKAN_CAP_HOST_IMPORT |
									  DSTOR_VULKAN_CAP_STORE_IMAGES |
									  DSTOR_VULKAN_CAP_FULL_SUBGROUPS)));

	for (pretence = pretences; pretence < pretences + DSTOR_COUNT_OF(pretences); pretence++) {
		assert_ok(dstor_vulkan_query(device->physical, &support));
		cr_assert_eq(support.tier, has.sparseResidencyImage2D ? pretence->tier : 0);
		cr_assert_not(support.capabilities & DSTOR_VULKAN_CAP_STORE_IMAGES);
	}
	pretence = NULL;
	test_device_close(device);
}

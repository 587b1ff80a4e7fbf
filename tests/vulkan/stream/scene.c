#include "tests/vulkan/stream/scene.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "tests/archive/sample.h"

#include <math.h>
#include <string.h>

/* Samplers weigh texels in steps of 1/256, and some round after each axis. The texels span 0 to 1. */
static const float filter_precision = 5.0F / 255;

struct scene scene;

void scene_connect(enum dstor_streamer_backend backend)
{
	/*
	 * By default lavapipe filters ordinary images in 8 bits but sparse ones as floats, and gives a quad
	 * of pixels one level of detail. Without optimising, it compiles sooner.
	 */
	setenv("GALLIVM_PERF", "no_aos_sampling,no_quad_lod,nopt", 1);

	struct test_device *device = test_device_open(NULL);

	if (backend == DSTOR_STREAMER_SPARSE &&
	    !(device->support.capabilities & DSTOR_VULKAN_CAP_SPARSE_3D)) {
		test_device_close(device);
		cr_skip_test("the device has no sparse residency");
	}
	scene.device = device;
	scene.packing.choice.codec = DSTOR_CODEC_NONE;
	scene.ds = test_connect(NULL);
	scene.random = test_seed();
	scene.probes = test_alloc(PROBES * sizeof(struct probe));
	assert_ok(dstor_vulkan_create(scene.ds, &device->options, &scene.context));
}

static void flight_init(struct flight *flight)
{
	VkDevice device = scene.device->device;
	VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						.commandPool = scene.device->pool,
						.commandBufferCount = 1};
	VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
	VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
					   .descriptorPool = scene.pool,
					   .descriptorSetCount = 1,
					   .pSetLayouts = &scene.pipeline.probe_layout};

	assert_vk(vkAllocateCommandBuffers(device, &commands, &flight->commands));
	assert_vk(vkCreateFence(device, &fence, NULL, &flight->fence));
	assert_vk(vkAllocateDescriptorSets(device, &set, &flight->set));
	flight->probes = test_buffer_new(scene.device, PROBES * sizeof(struct probe));
}

int scene_create(struct dstor_streamer_options options)
{
	options.struct_size = sizeof(options);
	options.staging_bytes = options.staging_bytes ? options.staging_bytes : 4 * DSTOR_MIB;
	options.table_bytes = DSTOR_MIB;
	options.max_textures = TEXTURES_MAX;
	return dstor_streamer_create(scene.context, &options, &scene.streamer);
}

void scene_start(struct dstor_streamer_options options, bool draws)
{
	VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, FLIGHTS},
					{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, FLIGHTS * REFERENCES}};
	VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
					   .maxSets = FLIGHTS,
					   .poolSizeCount = DSTOR_COUNT_OF(sizes),
					   .pPoolSizes = sizes};

	assert_ok(scene_create(options));
	cr_assert_eq(dstor_streamer_get_backend(scene.streamer), options.backend);
	cr_assert_null(dstor_streamer_descriptor_set(scene.streamer));
	pipeline_init(&scene.pipeline, scene.device->device, scene.streamer, draws);
	assert_vk(vkCreateDescriptorPool(scene.device->device, &pool, NULL, &scene.pool));
	for (size_t i = 0; i < FLIGHTS; i++)
		flight_init(&scene.flights[i]);
}

void scene_disconnect(struct dstor *ds)
{
	enum dstor_host host = dstor_host(ds);

	dstor_disconnect(ds);
	if (host == DSTOR_HOST_DAEMON)
		test_daemon_stop(test_own_daemon());
}

void scene_close(void)
{
	VkDevice device = scene.device->device;

	scene_land();
	dstor_streamer_destroy(scene.streamer);
	dstor_vulkan_destroy(scene.context);
	dstor_archive_close(scene.archive);
	for (size_t i = 0; i < REFERENCES; i++)
		reference_deinit(&scene.references[i], scene.device);
	for (size_t i = 0; i < FLIGHTS; i++) {
		vkDestroyFence(device, scene.flights[i].fence, NULL);
		test_buffer_free(scene.device, scene.flights[i].probes);
	}
	vkDestroyDescriptorPool(device, scene.pool, NULL);
	pipeline_deinit(&scene.pipeline, device);
	scene_disconnect(scene.ds);
	test_device_close(scene.device);
}

static void describe(const struct flight *flight)
{
	for (uint32_t i = 0; i <= REFERENCES; i++) {
		const struct reference *reference = &scene.references[i ? i - 1 : 0];
		VkWriteDescriptorSet write = {
			.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
			.dstSet = flight->set,
			.dstBinding = i,
			.descriptorCount = 1,
			.descriptorType = i ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
					    : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
			.pImageInfo = &(VkDescriptorImageInfo){reference->sampler, reference->view,
							       VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL},
			.pBufferInfo = &(VkDescriptorBufferInfo){flight->probes.buffer, 0, VK_WHOLE_SIZE}};

		vkUpdateDescriptorSets(scene.device->device, 1, &write, 0, NULL);
	}
}

void scene_load(const struct recipe recipes[REFERENCES], bool repeats)
{
	static unsigned archives;
	struct dstor_writer_options options = scene.packing;
	struct dstor_source sources[REFERENCES];

	/* Swizzled tiles must arrive as rows. */
	options.layout = repeats ? DSTOR_LAYOUT_SWIZZLE : DSTOR_LAYOUT_ROWS;
	scene_land();
	for (uint32_t i = 0; i < REFERENCES; i++) {
		struct reference *reference = &scene.references[i];

		reference_deinit(reference, scene.device);
		*reference = (struct reference){.recipe = recipes[i],
						.repeats = repeats,
						.compresses = options.choice.codec != DSTOR_CODEC_NONE};
		reference_init(reference, scene.device, test_random(&scene.random));
		sources[i] = (struct dstor_source){test_format("%u.dds", i), .data = reference->file.bytes,
						   reference->file.size};
	}
	for (size_t i = 0; i < FLIGHTS; i++)
		describe(&scene.flights[i]);

	dstor_archive_close(scene.archive);
	scene.path = test_path(test_format("%u.dspk", archives++));
	assert_ok(dstor_archive_write(scene.path, sources, REFERENCES, &options, NULL));
	assert_ok(dstor_archive_open(scene.ds, scene.path, 0, &scene.archive));
}

int scene_try_add(struct dstor_streamer_texture_options options, uint32_t *id)
{
	options.struct_size = sizeof(options);
	return dstor_streamer_add(scene.streamer, scene.archive, &options, id);
}

uint32_t scene_add(uint32_t reference)
{
	uint32_t id;

	assert_ok(TRY_ADD(&id, .name = test_format("%u.dds", reference),
			  .flags = scene.references[reference].repeats ? DSTOR_STREAMER_TEXTURE_REPEAT : 0));
	return id;
}

struct dstor_streamer_stats scene_stats(void)
{
	struct dstor_streamer_stats stats = {.struct_size = sizeof(stats)};

	assert_ok(dstor_streamer_get_stats(scene.streamer, &stats));
	return stats;
}

static void check_probe(const struct probe *probe, uint64_t frame, struct outcome *outcome)
{
	const struct recipe *recipe = &scene.references[probe->reference].recipe;
	bool is_exact =
		dstor_streamer_get_backend(scene.streamer) == DSTOR_STREAMER_SPARSE && probe->taps == 1;
	float blur = probe->sampled_lod - fminf(probe->lod, (float)made_mips(recipe) - 1);
	bool is_empty = probe->sampled_lod < 0;
	/* A logarithm may fall just short of a step. */
	float slack = scene.pipeline.pass ? 1.0F / 128 : 0;

	outcome->empty += is_empty;
	outcome->blurred += !is_empty && blur > slack;
	outcome->coarsest = fmaxf(outcome->coarsest, blur);
	if (!is_empty && blur < -slack)
		cr_assert_fail("asked for level %g, and got %g", (double)probe->lod,
			       (double)probe->sampled_lod);
	/* Only the last tap's level is known, and the others may be blurred. */
	if (probe->taps > 1 && frame < scene_stats().frame)
		return;

	for (size_t c = 0; c < 4; c++) {
		float want = is_empty ? 0 : probe->ordinary[c];

		if (!(fabsf(probe->streamed[c] - want) <= (is_exact || is_empty ? 0 : filter_precision)))
			cr_assert_fail(
				"frame %llu, %s %ux%ux%u, layer %u at %.7g %.7g %.7g, level %g for %g: "
				"channel %zu is %.7g, not %.7g",
				(unsigned long long)frame, recipe->format, recipe->width, recipe->height,
				recipe->depth, probe->layer, (double)probe->uvw[0], (double)probe->uvw[1],
				(double)probe->uvw[2], (double)probe->sampled_lod, (double)probe->lod, c,
				(double)probe->streamed[c], (double)want);
	}
}

static void land(struct flight *flight)
{
	const struct probe *probes = (const void *)flight->probes.bytes;

	if (!flight->frame)
		return;
	assert_vk(vkWaitForFences(scene.device->device, 1, &flight->fence, VK_TRUE, UINT64_MAX));
	assert_vk(vkResetFences(scene.device->device, 1, &flight->fence));
	scene.outcome = (struct outcome){0};
	for (size_t i = 0; i < PROBES; i++)
		check_probe(&probes[i], flight->frame, &scene.outcome);
	scene.was_sharp[flight->frame % HISTORY] = !scene.outcome.blurred && !scene.outcome.empty;
	flight->frame = 0;
}

void scene_land(void)
{
	uint64_t frame = scene.streamer ? scene_stats().frame : 0;

	for (uint64_t i = 1; i <= FLIGHTS; i++)
		land(&scene.flights[(frame + i) % FLIGHTS]);
}

void scene_draw(void)
{
	VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
	uint64_t frame = scene_stats().frame;
	struct flight *flight = &scene.flights[frame % FLIGHTS];
	VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
			       .commandBufferCount = 1,
			       .pCommandBuffers = &flight->commands};

	land(flight);
	flight->frame = frame;
	memcpy(flight->probes.bytes, scene.probes, PROBES * sizeof(struct probe));
	assert_vk(vkBeginCommandBuffer(flight->commands, &begin));
	pipeline_record(&scene.pipeline, flight->commands,
			(VkDescriptorSet[]){dstor_streamer_descriptor_set(scene.streamer), flight->set});
	assert_vk(vkEndCommandBuffer(flight->commands));
	assert_vk(vkQueueSubmit(scene.device->queue, 1, &submit, flight->fence));
}

void scene_frame(void)
{
	assert_ok(dstor_vulkan_submit(scene.context, scene.device->queue));
	scene_draw();
}

void scene_idle(void)
{
	scene_land();
	assert_ok(dstor_vulkan_submit(scene.context, scene.device->queue));
	assert_vk(vkQueueWaitIdle(scene.device->queue));
}

void scene_rest(void)
{
	uint64_t moved = scene_stats().frame;

	assert_eventually((scene_frame(), scene_stats().complete_frame > moved));
	scene_land();
	cr_assert(scene.was_sharp[scene_stats().complete_frame % HISTORY]);
	cr_assert(!scene.outcome.blurred && !scene.outcome.empty, "%u probes are blurred, and %u empty",
		  scene.outcome.blurred, scene.outcome.empty);
}

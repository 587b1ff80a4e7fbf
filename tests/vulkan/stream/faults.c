/*
 * A streamer's whole life again and again, with the next Vulkan call of the library failing each time. The
 * validation layers report any object that is left, or destroyed while the device uses it.
 */
#include "base/util.h"
#include "tests/archive/sample.h"
#include "tests/vulkan/inject.h"
#include "tests/vulkan/stream/scene.h"

enum {
	/* More than an atlas starts with, and fewer than two views need. */
	POOL_TILES = 26,
	VIEWS = 2,
};

static const struct recipe recipes[REFERENCES] = {
	{"R8G8B8A8_UNORM", .width = 1024, .height = 512, .mips = 3},
	{"R8G8B8A8_UNORM", .width = 1, .height = 1},
	{"R8G8B8A8_UNORM", .width = 1, .height = 1},
	{"R8G8B8A8_UNORM", .width = 8, .height = 8, .depth = 8, .mips = 1},
};

static struct {
	struct dstor_streamer_options options;
	int code;
	const char *words;
	uint64_t gpu_tiles;
	bool has_ended; /* the context */
} trial;

static int pause_faults(int result)
{
	vulkan_fault.is_paused = true;
	return result;
}

/* Only calls of the library meet the fault. */
#define EXPOSED(call) (vulkan_fault.is_paused = false, pause_faults(call))

static bool succeeds(int result)
{
	if (result < 0) {
		assert_fails(result, trial.code, trial.words);
		cr_assert(vulkan_fault.has_struck);
	}
	return result >= 0;
}

static bool frame(bool draws)
{
	trial.has_ended = !succeeds(EXPOSED(dstor_vulkan_submit(scene.context, scene.device->queue)));
	if (draws && !trial.has_ended)
		scene_draw();
	return !trial.has_ended;
}

/* A failure leaves nothing behind, so the next try gets the same number. */
static void add(uint32_t reference, uint32_t expected)
{
	uint32_t id = UINT32_MAX;

	if (!succeeds(EXPOSED(TRY_ADD(&id, .asset = reference))))
		id = scene_add(reference);
	cr_assert_eq(id, expected);
}

/* At the volume, and at the middle of each tile in one half of the other texture. */
static void aim(uint32_t half)
{
	for (uint32_t i = 0; i < PROBES; i++)
		scene.probes[i] = (struct probe){
			{((float)(4 * half + (i & 3)) + 0.5F) / 8, ((float)(i >> 2 & 3) + 0.5F) / 4, 0.5F},
			.id = i >= 16 * 63,
			.reference = i >= 16 * 63 ? VOLUME : 0,
			.taps = 1};
}

static void stream(void)
{
	add(0, 0);
	add(VOLUME, 1);
	assert_eventually(!frame(false) || scene_stats().loaded_tiles == 2);
	for (uint32_t view = 0; view < VIEWS && !trial.has_ended; view++) {
		uint64_t moved = scene_stats().frame;

		aim(view);
		assert_eventually(!frame(true) || scene_stats().complete_frame > moved);
	}
	cr_assert(trial.has_ended || scene_stats().evicted_tiles);

	/* With frames in flight, or after the context's end. */
	assert_ok(dstor_streamer_remove(scene.streamer, 1));
	assert_eventually(!frame(false) || scene_stats().resident_bytes < (uint64_t)POOL_TILES * TILE);
	scene_land();
	trial.gpu_tiles = scene_stats().gpu_tiles;
}

static void live(void)
{
	struct dstor_streamer *other;
	uint32_t id;

	if (!succeeds(EXPOSED(dstor_vulkan_create(scene.ds, &scene.device->options, &scene.context))))
		return;
	if (succeeds(EXPOSED(scene_create(trial.options))))
		stream();
	if (trial.has_ended) {
		assert_fails(TRY_ADD(&id, .asset = 0), trial.code, trial.words);
		assert_fails(dstor_streamer_create(scene.context, NULL, &other), trial.code, trial.words);
	}
}

static void destroy_context(void)
{
	vulkan_fault.is_paused = false;
	dstor_vulkan_destroy(scene.context);
	vulkan_fault.is_paused = true;
	scene.context = NULL;
	scene.streamer = NULL;
}

/*
 * How many frames there are is a matter of timing, so their calls are taken in steps that grow by
 * eighths. Without growth, only the calls that create something fail.
 */
static void sweep(VkResult result, unsigned growth, int code, const char *words)
{
	unsigned rounds = 0;

	trial.code = code;
	trial.words = words;
	for (unsigned call = 1; call == 1 || vulkan_fault.has_struck; call += 1 + call * growth / 8) {
		vulkan_fault = (struct vulkan_fault){result, call, !growth, .is_paused = true};
		trial.has_ended = false;
		live();
		destroy_context();
		rounds++;
	}
	cr_assert_gt(rounds, 5);
}

ON_BOTH_BACK_ENDS(a_lost_device_and_lack_of_memory_are_errors)
{
	trial.options = (struct dstor_streamer_options){.backend = backend,
							.pool_bytes = (uint64_t)POOL_TILES * TILE};
	/* The pipeline serves later streamers too, since their set layouts are alike. */
	scene_start(trial.options, false);
	scene.packing.choose = sample_shuffle;
	scene_load(recipes, false);
	destroy_context();

	sweep(VK_ERROR_OUT_OF_DEVICE_MEMORY, 0, ENOMEM, "out of device memory");
	sweep(VK_ERROR_OUT_OF_HOST_MEMORY, 1, ENOMEM, "out of host memory");
	sweep(VK_ERROR_DEVICE_LOST, 1, ENODEV, "device is lost");

	/* Each round now compiles a kernel. */
	trial.options.decode = DSTOR_VULKAN_DECODE_ON_GPU;
	sweep(VK_ERROR_OUT_OF_DEVICE_MEMORY, 5, ENOMEM, "out of device memory");
	sweep(VK_ERROR_DEVICE_LOST, 5, ENODEV, "device is lost");
	cr_assert_gt(trial.gpu_tiles, 0);
}

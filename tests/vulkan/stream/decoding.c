/* Tiles that the GPU decodes. A context compiles its kernels anew, so one streamer goes through all cases. */
#include "base/cleanup.h"
#include "base/util.h"
#include "tests/archive/sample.h"
#include "tests/vulkan/stream/steps.h"
#include "vulkan/offload/dispatcher.h"
#include "vulkan/stream/streamer.h"

#include <fcntl.h>
#include <string.h>

enum {
	TAILS = 5,
	POOL_TILES = 96,
	STAGING_TILES = 24, /* so that its pages are soon reused */
};

static const struct recipe recipes[REFERENCES] = {
	{"R8G8B8A8_UNORM", .width = 1024, .height = 1024},
	{"BC1_UNORM", .width = 1031, .height = 770},
	{"R8G8B8A8_UNORM", .width = 259, .height = 130, .layers = 2},
	{"R8G8B8A8_UNORM", .width = 67, .height = 40, .depth = 33},
};

static void decode_on(enum dstor_vulkan_decode side, uint64_t cap_ns)
{
	assert_ok(dstor_vulkan_set_decoding(scene.context, side, cap_ns));
}

static struct dstor_vulkan_stats context_stats(void)
{
	struct dstor_vulkan_stats stats = {.struct_size = sizeof(stats)};

	assert_ok(dstor_vulkan_get_stats(scene.context, &stats));
	return stats;
}

static struct dstor_residency_stats pool_stats(void)
{
	struct dstor_residency_stats stats = {.struct_size = sizeof(stats)};

	assert_ok(dstor_residency_get_stats(scene.streamer->residency, &stats));
	return stats;
}

/* So that what the next frames do depends on neither the disk nor the compiler. */
static void await_reads(void)
{
	struct dstor_offload *offload = scene.streamer->carrier.offload;

	assert_eventually(dstor_offload_poll(offload) < 0 || !offload->reads_out);
	dstor_gpu_decoder_wait(scene.context->dispatcher->decoder);
}

static void step(void)
{
	await_reads();
	scene_idle();
}

/* At the first @count of 4x4 tiles in a corner of the first texture. */
static void aim_at_tiles(uint32_t count)
{
	for (uint32_t i = 0; i < PROBES; i++) {
		uint32_t x = i % count % 4, y = i % count / 4;

		scene.probes[i] = (struct probe){
			{((float)x + 0.5F) / 8, ((float)y + 0.5F) / 8}, .id = ids[0], .taps = 1};
	}
}

static void wander(void)
{
	for (unsigned i = 0; i < 3; i++) {
		aim((float)i * 0.35F, 0.3F, 3);
		scene_rest();
	}
}

static void all_goes_to_the_gpu(void)
{
	decode_on(DSTOR_VULKAN_DECODE_ON_GPU, 0);
	scene.packing.choose = sample_shuffle;
	add_all(recipes, true);
	aim(0, 1, 1);
	assert_eventually((scene_frame(), scene_stats().resident_bytes == (uint64_t)POOL_TILES * TILE));
	wander();
	aim_all((struct probe){{0.5F, 0.5F}, .lod = 6, .id = ids[0], .taps = 1});
	scene_rest();
	cr_assert_gt(scene_stats().evicted_tiles, 0);
	/* Not every tail can be shuffled. */
	cr_assert_geq(scene_stats().gpu_tiles + TAILS, scene_stats().loaded_tiles);
	cr_assert_eq(context_stats().gpu_refusals, 0);
	remove_all();
}

/* The GPU's tiles take longer, so they come in the same frames as later ones of the CPU. */
static void both_sides_fill_one_image(void)
{
	bool has_mixed = false;

	add_all(recipes, false);
	for (uint32_t i = 0; i < 16; i++) {
		aim_at_tiles(i + 1);
		decode_on(i & 1 ? DSTOR_VULKAN_DECODE_ON_GPU : DSTOR_VULKAN_DECODE_ON_CPU, 0);
		await_reads();

		struct dstor_streamer_stats before = scene_stats();

		run_frames(1);

		struct dstor_streamer_stats now = scene_stats();

		has_mixed |= now.gpu_tiles > before.gpu_tiles &&
			     now.loaded_tiles - before.loaded_tiles > now.gpu_tiles - before.gpu_tiles;
	}
	cr_assert(has_mixed);
	scene_rest();
	cr_assert_eq(context_stats().gpu_refusals, 0);
	remove_all();
}

/* Steps until all of staging waits for the GPU, which the cap holds to a tile a frame. */
static void build_a_backlog(void)
{
	aim_at_tiles(16);
	run_frames(1);
	assert_eventually((step(), pool_stats().loading > 16));
}

static void the_cap_holds_and_the_backlog_follows_the_view(void)
{
	decode_on(DSTOR_VULKAN_DECODE_ON_GPU, 0);
	add_all(recipes, false);
	decode_on(DSTOR_VULKAN_DECODE_ON_GPU, 1);
	build_a_backlog();

	uint64_t loaded = scene_stats().loaded_tiles, cancellations = pool_stats().cancellations;
	uint64_t on_gpu = scene_stats().gpu_tiles;
	/* A new tail is promoted. */
	uint32_t late = scene_add(1);
	const uint8_t *min_mips = scene.streamer->textures[late]->info.min_mips;

	for (uint64_t frames = 1; frames <= 6; frames++) {
		step();
		cr_assert_leq(scene_stats().loaded_tiles, loaded + frames);
	}
	cr_assert_eq(scene_stats().gpu_tiles - on_gpu, scene_stats().loaded_tiles - loaded);
	cr_assert(*min_mips != DSTOR_MIP_NONE && pool_stats().loading > 8);

	aim_all((struct probe){{0.9F, 0.9F}, .lod = 6, .id = late, .reference = 1, .taps = 1});
	scene_rest();
	assert_eventually((step(), !pool_stats().loading));
	cr_assert_gt(pool_stats().cancellations, cancellations);

	/* It holds the CPU's uploads too. */
	decode_on(DSTOR_VULKAN_DECODE_ON_CPU, 1);
	aim(0.5F, 0.5F, 1);
	run_frames(1);
	assert_eventually((step(), pool_stats().loading > 8));
	loaded = scene_stats().loaded_tiles;
	step();
	cr_assert_eq(scene_stats().loaded_tiles, loaded + 1);

	decode_on(DSTOR_VULKAN_DECODE_ON_GPU, 0);
	assert_ok(dstor_streamer_remove(scene.streamer, late));
	remove_all();
}

/* Spoils the body of the first tile before its CRC is taken, so that only a decoder can tell. */
static int spoil_first_tile(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
			    struct dstor_choice *choice, void *context)
{
	int r = dstor_chooser_run(chooser, input, dest, choice);

	(void)context;
	if (r >= 0 && input->size == TILE &&
	    memcmp(input->bytes, scene.references[0].file.words + DDS_WORDS, 64) == 0)
		memset((char *)dest + choice->stored_size / 2, 0xff, choice->stored_size / 2);
	return r;
}

static void expect_a_blur(float u, const char *words)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	uint64_t failed = scene_stats().failed_tiles;

	aim_all((struct probe){{u, 0.05F}, .id = ids[0], .taps = 1});
	assert_eventually(
		(run_frames(1), scene_stats().failed_tiles > failed && scene.outcome.coarsest == 1));
	assert_ok(dstor_streamer_take_error(scene.streamer, &error));
	cr_assert(error.code == -EBADMSG && error.user_data == ids[0] && strstr(error.message, words), "%s",
		  error.message);
}

static void bad_tiles_leave_a_blur(void)
{
	uint64_t on_cpu = scene_stats().loaded_tiles - scene_stats().gpu_tiles;
	struct dstor_request third;

	scene.packing.choice = (struct dstor_choice_options){DSTOR_CODEC_GDEFLATE, .level = 1};
	scene.packing.choose = spoil_first_tile;
	add_all(recipes, false);
	aim(0.45F, 0.01F, 13);
	scene_rest();
	cr_assert_eq(scene_stats().loaded_tiles - scene_stats().gpu_tiles, on_cpu);
	assert_ok(dstor_archive_stream(scene.archive, 0, 2, &third));

	DSTOR_CLEANUP(dstor_closep) int fd = open(scene.path, O_WRONLY | O_CLOEXEC);

	cr_assert_eq(pwrite(fd, "damage", 6, (off_t)third.source_offset + 1000), 6);
	expect_a_blur(0.3F, "CRC");
	cr_assert_eq(context_stats().gpu_refusals, 0, "the GPU has seen a stream with a wrong CRC");
	remove_all();

	add_all(recipes, false);
	assert_ok(dstor_streamer_take_error(scene.streamer, &(struct dstor_error){0}));
	expect_a_blur(0.05F, "corrupt");
	cr_assert_gt(context_stats().gpu_refusals, 0);
	remove_all();
}

/* The CPU would read it again to name the cause. */
static void an_archive_may_close_before_a_bad_verdict(void)
{
	uint64_t refusals = context_stats().gpu_refusals, failed = scene_stats().failed_tiles;

	add_all(recipes, false);
	aim_all((struct probe){{0.05F, 0.05F}, .id = ids[0], .taps = 1});
	run_frames(1);
	assert_eventually((step(), pool_stats().loading));
	step();
	for (uint32_t i = 0; i < REFERENCES; i++)
		assert_ok(dstor_streamer_remove(scene.streamer, ids[i]));
	dstor_archive_close(DSTOR_TAKE(scene.archive));
	assert_eventually((scene_idle(), !pool_stats().loading));
	cr_assert(context_stats().gpu_refusals == refusals && scene_stats().failed_tiles == failed);
}

ON_BOTH_BACK_ENDS(the_gpu_decodes_tiles_and_tails)
{
	scene_start((struct dstor_streamer_options){.backend = backend,
						    .pool_bytes = (uint64_t)POOL_TILES * TILE,
						    .staging_bytes = (uint64_t)STAGING_TILES * TILE},
		    false);
	all_goes_to_the_gpu();
	both_sides_fill_one_image();
	the_cap_holds_and_the_backlog_follows_the_view();
	bad_tiles_leave_a_blur();
	an_archive_may_close_before_a_bad_verdict();
}

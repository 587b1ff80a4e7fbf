/* Compiling a shader takes lavapipe a second or more, so each test takes a streamer through many cases. */
#include "base/cleanup.h"
#include "base/util.h"
#include "tests/archive/sample.h"
#include "tests/vulkan/stream/device_tail.h"
#include "tests/vulkan/stream/steps.h"

#include <fcntl.h>
#include <math.h>

enum {
	POOL_TILES = 320,
};

static const struct recipe regular[REFERENCES] = {
	{"R8G8B8A8_UNORM", .width = 1024, .height = 1024},
	{"BC1_UNORM", .width = 2048, .height = 1024},
	{"BC7_UNORM", .width = 512, .height = 512, .layers = 3},
	{"BC7_UNORM", .width = 256, .height = 128, .depth = 64},
};

static const struct recipe odd[REFERENCES] = {
	{"R8G8B8A8_UNORM", .width = 515, .height = 257, .layers = 2},
	{"BC3_UNORM", .width = 1031, .height = 770},
	{"R16G16_UNORM", .width = 1500, .height = 37},
	{"R8_UNORM", .width = 131, .height = 97, .depth = 65},
};

/* Without mips, with a cut chain, smaller than a tile, and flatter than one. */
static const struct recipe stunted[REFERENCES] = {
	{"R8G8B8A8_UNORM_SRGB", .width = 300, .height = 260, .mips = 1},
	{"BC5_UNORM", .width = 1024, .height = 1024, .mips = 2},
	{"R8G8_UNORM", .width = 5, .height = 3, .layers = 4},
	{"R16G16B16A16_UNORM", .width = 70, .height = 40, .depth = 3},
};

static const struct recipe large[REFERENCES] = {
	{"R8G8B8A8_UNORM", .width = 2048, .height = 2048},
	{"R8G8B8A8_UNORM", .width = 1023, .height = 1025},
	{"BC7_UNORM", .width = 2048, .height = 1024, .layers = 2},
	{"R8G8B8A8_UNORM", .width = 128, .height = 128, .depth = 64},
};

static void shapes_match_ordinary_images(void)
{
	const struct recipe *sets[] = {regular, odd, odd, stunted};
	uint64_t idle_bytes = scene_stats().device_bytes;

	for (size_t i = 0; i < DSTOR_COUNT_OF(sets); i++) {
		add_all(sets[i], i >= 2);
		for (uint32_t n = 0; n < REFERENCES; n++)
			cr_assert_eq(ids[n], n, "the numbers of removed textures are free again");
		/* Where the last tile has one row, a filter that wraps comes near three. */
		aim_all((struct probe){{0.4F, 1 - 0.51F / (float)sets[i][0].height}, .taps = 1});
		scene_rest();
		aim(-0.1F, 1.2F, 13);
		scene_rest();
		aim(-0.1F, 1.2F, 2);
		scene_rest();
		remove_all();
		assert_eventually((scene_idle(), scene_stats().device_bytes == idle_bytes));
	}
}

static void only_what_is_sampled_is_loaded(void)
{
	uint64_t loaded = scene_stats().loaded_tiles;
	const unsigned tails = 6;

	/* The texture has mips of 8x8, 4x4, 2x2 and 1x1 tiles. A device may pack the last of them. */
	add_all(regular, false);
	aim_all((struct probe){{0.3F, 0.3F}, .id = ids[0], .taps = 1});
	scene_rest();
	cr_assert_eq(scene_stats().wanted_tiles, 2);
	assert_eventually((run_frames(1), scene_stats().loaded_tiles >= loaded + tails + 3));
	cr_assert_leq(scene_stats().loaded_tiles, loaded + tails + 4);

	/* On a corner of four tiles of mip 0, inside one of mip 1. */
	aim_all((struct probe){{0.375F, 0.375F}, .id = ids[0], .taps = 1});
	scene_rest();
	cr_assert_eq(scene_stats().wanted_tiles, 5);

	/* No texture, and one of the other kind. */
	for (size_t i = 0; i < PROBES; i++)
		scene.probes[i].id = (uint32_t[]){200, 256, UINT32_MAX, ids[VOLUME]}[i % 4];
	run_frames(1);
	cr_assert_eq(scene.outcome.empty, PROBES);
	remove_all();
}

static void moving_shows_no_garbage(void)
{
	uint64_t evicted = scene_stats().evicted_tiles;
	unsigned blurred = 0;

	add_all(large, true);
	for (unsigned step = 0; step < 30; step++) {
		aim((float)step * 0.07F, 0.25F, 3);
		scene_frame();
		blurred += scene.outcome.blurred;
	}
	cr_assert_gt(blurred, 0);
	scene_rest();

	/* These probes want more than the pool holds. */
	uint64_t moved = scene_stats().frame;

	aim(0, 1, 1);
	assert_eventually((scene_frame(), scene_stats().feedback_frame > moved + 12 &&
						  scene.outcome.coarsest <= 2 && scene.outcome.blurred));
	cr_assert_leq(scene_stats().complete_frame, moved);
	cr_assert_gt(scene_stats().missing_tiles, 0);
	cr_assert_leq(scene_stats().resident_bytes, (uint64_t)POOL_TILES * TILE);

	for (unsigned corner = 0; corner < 4; corner++) {
		aim((float)corner * 0.25F, 0.4F, 1);
		scene_rest();
	}
	cr_assert_gt(scene_stats().evicted_tiles, evicted);
	remove_all();
}

static void damage_leaves_a_blur(void)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	struct dstor_request first_tile;

	add_all(regular, false);
	assert_ok(dstor_archive_stream(scene.archive, 0, 0, &first_tile));

	DSTOR_CLEANUP(dstor_closep) int fd = open(scene.path, O_WRONLY | O_CLOEXEC);

	cr_assert_eq(pwrite(fd, "damage", 6, (off_t)first_tile.source_offset), 6);
	aim_all((struct probe){{0.05F, 0.05F}, .id = ids[0], .taps = 1});
	assert_eventually((run_frames(1), scene_stats().failed_tiles && scene.outcome.coarsest == 1));
	assert_ok(dstor_streamer_take_error(scene.streamer, &error));
	cr_assert_eq(error.code, -EBADMSG);
	cr_assert_eq(error.user_data, ids[0]);
	remove_all();
}

/* Each probe is on a corner of four tiles of mip 0, inside one of mip 1. Each draw covers 16 textures. */
static void ask_for_all_tiles(void)
{
	assert_ok(dstor_vulkan_submit(scene.context, scene.device->queue));
	for (uint32_t first = 0; first < TEXTURES_MAX; first += PROBES / 64) {
		for (uint32_t i = 0; i < PROBES; i++)
			scene.probes[i] = (struct probe){
				{(float)(i & 7) / 8 + 0.0625F, (float)(i >> 3 & 7) / 8 + 0.0625F},
				.id = first + i / 64,
				.taps = 1};
		scene_draw();
	}
	scene_land();
}

static void what_passes_the_list_counts_as_missing(void)
{
	static const struct recipe recipes[REFERENCES] = {
		{"R8G8B8A8_UNORM", .width = 2048, .height = 2048, .mips = 5},
		{"R8G8B8A8_UNORM", .width = 1, .height = 1},
		{"R8G8B8A8_UNORM", .width = 1, .height = 1},
		{"R8G8B8A8_UNORM", .width = 2, .height = 2, .depth = 2},
	};
	const uint64_t wanted = (uint64_t)TEXTURES_MAX * (256 + 64), spare = POOL_TILES - TEXTURES_MAX;
	uint64_t loaded = scene_stats().loaded_tiles + TEXTURES_MAX, moved = scene_stats().frame;

	scene_load(recipes, false);
	for (uint32_t i = 0; i < TEXTURES_MAX; i++)
		cr_assert_eq(scene_add(0), i);
	assert_eventually((scene_idle(), scene_stats().loaded_tiles >= loaded));
	ask_for_all_tiles();
	assert_eventually((scene_idle(), scene_stats().loaded_tiles >= loaded + spare));
	cr_assert_eq(scene_stats().wanted_tiles, wanted);
	cr_assert_eq(scene_stats().missing_tiles, wanted);
	cr_assert_leq(scene_stats().complete_frame, moved);

	aim_all((struct probe){{0.9F, 0.9F}, .id = TEXTURES_MAX - 1, .taps = 1});
	scene_rest();
	for (uint32_t i = 0; i < TEXTURES_MAX; i++) {
		if (i < REFERENCES)
			ids[i] = i;
		else
			assert_ok(dstor_streamer_remove(scene.streamer, i));
	}
	remove_all();
}

static void each_invocation_picks_its_own_texture(void)
{
	static const struct recipe small[REFERENCES] = {
		{"R8G8B8A8_UNORM", .width = 16, .height = 16, .mips = 1},
		{"BC1_UNORM", .width = 32, .height = 8, .mips = 1},
		{"R8G8B8A8_UNORM", .width = 9, .height = 9, .mips = 1},
		{"R8_UNORM", .width = 8, .height = 8, .depth = 8, .mips = 1},
	};
	uint32_t id;

	scene_load(small, false);
	for (uint32_t i = 0; i < TEXTURES_MAX; i++)
		cr_assert_eq(scene_add(i % REFERENCES), i);
	assert_fails(TRY_ADD(&id, .asset = 0), ENOSPC, "max_textures");
	aim(0, 1, 1);
	for (struct probe *probe = scene.probes; probe < scene.probes + PROBES; probe++)
		probe->id = probe->reference + REFERENCES * (uint32_t)test_random_below(&scene.random, 64);
	run_frames(1);
	cr_assert_eq(scene.outcome.empty, PROBES, "no tail can have arrived");
	scene_rest();
}

ON_BOTH_BACK_ENDS(samples_equal_those_of_ordinary_images)
{
	scene_start((struct dstor_streamer_options){.backend = backend,
						    .pool_bytes = (uint64_t)POOL_TILES * TILE},
		    false);
	shapes_match_ordinary_images();
	only_what_is_sampled_is_loaded();
	moving_shows_no_garbage();
	damage_leaves_a_blur();
	what_passes_the_list_counts_as_missing();
	each_invocation_picks_its_own_texture();
}

/* Programs ship these compiled. If this fails, mend the library, and never the frozen include. */
ON_BOTH_BACK_ENDS(shaders_of_the_first_release_still_sample_rightly)
{
	scene.has_first_shaders = true;
	scene_start((struct dstor_streamer_options){.backend = backend, .pool_bytes = 64 * DSTOR_MIB}, false);
	add_all(large, true);
	aim(-0.1F, 1.2F, 13);
	scene_rest();
	/* The first two textures share an atlas, and now pass its first layer. */
	aim(0, 1, 1);
	scene_rest();
	remove_all();
}

Test(sparse, a_tail_may_begin_sooner_on_the_device)
{
	scene_connect(DSTOR_STREAMER_SPARSE);
	scene_start((struct dstor_streamer_options){.backend = DSTOR_STREAMER_SPARSE,
						    .pool_bytes = (uint64_t)POOL_TILES * TILE},
		    false);
	for (unsigned i = 0; i < 4; i++) {
		device_tail_pretend(i & 1 ? DEVICE_TAIL_SHARED : DEVICE_TAIL_BY_LAYER);
		add_all(i & 2 ? odd : regular, false);
		cr_assert_eq(device_tail_unbound_pages(), 0);
		aim(0, 1, 13);
		scene_rest();
		aim(0, 1, 2);
		scene_rest();
		remove_all();
	}
	scene_close();
}

/* A pixel steps @across texels along x, and @down along y. */
static void aim_screen(uint32_t reference, float across, float down, float lod, uint32_t taps)
{
	const struct recipe *recipe = &scene.references[reference].recipe;

	for (uint32_t y = 0; y < SCREEN_SIDE; y++)
		for (uint32_t x = 0; x < SCREEN_SIDE; x++)
			scene.probes[y * SCREEN_SIDE + x] =
				(struct probe){{((float)x * across + 100.25F) / (float)recipe->width,
						((float)y * down + 0.75F) / (float)recipe->height, 0.25F},
					       lod,
					       ids[reference],
					       0,
					       reference,
					       .taps = taps};
}

ON_BOTH_BACK_ENDS(derivatives_choose_the_level)
{
	scene_start((struct dstor_streamer_options){.backend = backend, .pool_bytes = 16 * DSTOR_MIB}, true);
	add_all(regular, true);
	aim_screen(0, 0.5F, 0.5F, 0, 1);
	scene_rest();
	aim_screen(1, 6, 6, log2f(6), 1);
	scene_rest();
	aim_screen(VOLUME, 1, 3, log2f(3), 1);
	scene_rest();
	aim_screen(2, 6, 2, 1, 3);
	scene_rest();
	aim_screen(0, 16, 1, 2, 4);
	scene_rest();
}

static int create(struct dstor_streamer_options options)
{
	options.struct_size = sizeof(options);
	return dstor_streamer_create(scene.context, &options, &scene.streamer);
}

static int add_recipe(struct recipe recipe)
{
	struct made file = made_file(&recipe);
	struct dstor_source source = {"t.dds", .data = file.bytes, file.size};
	char *path = test_path("refused.dspk");
	uint32_t id;

	dstor_archive_close(scene.archive);
	assert_ok(dstor_archive_write(
		path, &source, 1, &(struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE}, NULL));
	assert_ok(dstor_archive_open(scene.ds, path, 0, &scene.archive));
	return TRY_ADD(&id, .asset = 0);
}

ON_BOTH_BACK_ENDS(what_cannot_be_streamed_is_refused)
{
	struct dstor_streamer_options options = {.backend = backend,
						 .pool_bytes = 4 * (uint64_t)TILE,
						 .staging_bytes = DSTOR_MIB,
						 .table_bytes = TILE,
						 .max_textures = 16300};
	uint32_t id;

	assert_fails(create((struct dstor_streamer_options){.backend = 3}), EINVAL, "back end");
	assert_fails(create((struct dstor_streamer_options){.decode = 3}), EINVAL, "decode");
	assert_fails(create((struct dstor_streamer_options){.pool_bytes = 100}), EINVAL, "pool_bytes");
	assert_fails(create((struct dstor_streamer_options){.max_textures = 65537}), EINVAL, "max_textures");
	assert_fails(create((struct dstor_streamer_options){.table_bytes = TILE, .max_textures = 16384}),
		     EINVAL, "table_bytes");
	assert_ok(create(options));

	assert_fails(add_recipe((struct recipe){"R8_UNORM", .width = 64}), ENOTSUP, "only 2D");
	assert_fails(add_recipe((struct recipe){"R32_UINT", .width = 64, .height = 64}), ENOTSUP,
		     "cannot filter R32_UINT");
	assert_fails(add_recipe((struct recipe){"R8_UNORM", .width = 2048, .height = 1024, .mips = 1}), E2BIG,
		     "staging_bytes");
	assert_fails(add_recipe((struct recipe){"R8_UNORM", .width = 1024, .height = 512, .mips = 1}), ENOSPC,
		     "");
	assert_fails(add_recipe((struct recipe){"R8_UNORM", .width = 1, .height = 1, .layers = 256}), ENOSPC,
		     "table_bytes");
	assert_fails(TRY_ADD(&id, .asset = 1), EINVAL, "asset 1");
	assert_fails(TRY_ADD(&id, .flags = 2), EINVAL, "flag");
	assert_fails(TRY_ADD(&id, .reserved = 1), EINVAL, "reserved");
	assert_fails(TRY_ADD(&id, .name = "other"), ENOENT, "other");
	assert_fails(dstor_streamer_remove(scene.streamer, 0), EINVAL, "no texture 0");
	cr_assert_eq(scene_stats().textures, 0);

	/* The refusals have left nothing behind, and a texture may go before any frame has known it. */
	assert_ok(add_recipe((struct recipe){"R8_UNORM", .width = 512, .height = 512, .mips = 1}));
	assert_ok(dstor_streamer_remove(scene.streamer, 0));
	assert_ok(dstor_vulkan_submit(scene.context, scene.device->queue));
}

static void without_sparse_volumes(struct dstor_vulkan_support *support)
{
	support->features.sparseResidencyImage3D = VK_FALSE;
}

static void without_indexing(struct dstor_vulkan_support *support)
{
	support->features_12.descriptorBindingPartiallyBound = VK_FALSE;
}

Test(atlas, a_ninth_format_waits_for_one_to_go)
{
	static const char *const formats[] = {"R8_UNORM",  "R8G8_UNORM", "R8G8B8A8_UNORM",
					      "BC1_UNORM", "BC2_UNORM",	 "BC3_UNORM",
					      "BC4_UNORM", "BC5_UNORM",	 "BC7_UNORM"};
	struct dstor_source sources[DSTOR_COUNT_OF(formats)];
	char *path = test_path("formats.dspk");
	uint32_t id;

	scene_connect(DSTOR_STREAMER_ATLAS);
	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++) {
		struct made file = made_file(&(struct recipe){formats[i], .width = 256, .height = 256});

		sources[i] = (struct dstor_source){test_format("%zu.dds", i), .data = file.bytes, file.size};
	}
	assert_ok(dstor_archive_write(path, sources, DSTOR_COUNT_OF(sources),
				      &(struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE},
				      NULL));
	assert_ok(dstor_archive_open(scene.ds, path, 0, &scene.archive));
	assert_ok(create((struct dstor_streamer_options){.backend = DSTOR_STREAMER_ATLAS}));
	for (uint32_t i = 0; i < 8; i++)
		assert_ok(TRY_ADD(&id, .asset = i));
	assert_fails(TRY_ADD(&id, .asset = 8), ENOSPC, "all 8 atlases");
	assert_eventually((scene_idle(), scene_stats().loaded_tiles == 8));
	cr_assert_eq(scene_stats().resident_bytes, 8 * (uint64_t)TILE, "each tail packs into one tile");

	assert_ok(dstor_streamer_remove(scene.streamer, 2));
	assert_eventually((scene_idle(), TRY_ADD(&id, .asset = 8) == 0));
	assert_eventually((scene_idle(), scene_stats().loaded_tiles == 9));
	scene_close();
}

Test(streamer, the_back_end_follows_what_is_enabled)
{
	void (*const adjustments[])(struct dstor_vulkan_support *) = {NULL, without_sparse_volumes,
								      without_indexing};

	for (size_t i = 0; i < DSTOR_COUNT_OF(adjustments); i++) {
		struct test_device *device = test_device_open(adjustments[i]);
		struct dstor *ds = test_connect(NULL);
		bool is_sparse = !adjustments[i] && device->support.capabilities & DSTOR_VULKAN_CAP_SPARSE_3D;

		assert_ok(dstor_vulkan_create(ds, &device->options, &scene.context));
		assert_ok(create((struct dstor_streamer_options){.pool_bytes = DSTOR_MIB}));
		cr_assert_eq(dstor_streamer_get_backend(scene.streamer),
			     is_sparse ? DSTOR_STREAMER_SPARSE : DSTOR_STREAMER_ATLAS);
		if (!is_sparse)
			assert_fails(
				create((struct dstor_streamer_options){.backend = DSTOR_STREAMER_SPARSE}),
				ENOTSUP, "sparse");
		/* This releases the streamer too. */
		dstor_vulkan_destroy(scene.context);
		scene_disconnect(ds);
		test_device_close(device);
	}
}

/* Seeded sessions of a renderer that does all it may. program.c judges every frame. */
#include "tests/residency/program.h"

#include "base/error.h"
#include "tests/residency/carrier.h"

#include <stdlib.h>

TestSuite(random, .init = sample_connect, .fini = program_finish);

enum {
	ROUNDS = 12,
	FRAMES = 150,
	ASSETS = 7,
};

static uint64_t seed;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)test_random_below(&seed, limit);
}

static void pack_assets(const struct asset *assets[ASSETS])
{
	const char *wide = "R32G32B32A32_FLOAT";
	const struct dstor_writer_options plain = {0}, lz4 = {.choice.codec = DSTOR_CODEC_LZ4};
	const struct dstor_writer_options joined = {.cut.joined_tiles = 3, .layout = DSTOR_LAYOUT_SWIZZLE};
	const struct dstor_writer_options by_mip = {
		.cut = {.by_mip = true, .limits_mips = true, .streamable_mips = 1}};

	assets[0] = asset_pack((struct recipe){.format = wide, 513 + below(200), 515}, lz4);
	assets[1] = asset_pack((struct recipe){.format = wide, 2200 + below(200), 129}, plain);
	assets[2] = asset_pack(
		(struct recipe){.format = "BC1_UNORM", 1030 + below(99), 513 + below(99), .layers = 3},
		joined);
	assets[3] = asset_pack((struct recipe){.format = wide, 65 + below(15), 33 + below(15), 67}, plain);
	assets[4] =
		asset_pack((struct recipe){.format = "BC7_UNORM", 512, 700, .layers = 2, .mips = 2}, by_mip);
	assets[5] = asset_pack((struct recipe){.format = "R8G8B8A8_UNORM", 700, 50}, plain);
	assets[6] = asset_pack((struct recipe){.format = "R8_UNORM", 128, 64, 64 + below(9)}, joined);
}

static void add(const struct asset *asset)
{
	struct dstor_streamed_options options = {.flags = below(8)};
	struct shown *shown;

	if (below(4) == 0)
		options.flags |= DSTOR_STREAMED_NO_BORDER;
	else if (below(2))
		options.border = 1 + below(64);
	if (below(4) == 0)
		options.tail_mips = asset->texture.mips - asset->texture.tiled_mips + 1;
	if (program.options.staging_pages && below(4) == 0)
		options.flags |= DSTOR_STREAMED_OWN_TAIL;
	else if (program.options.staging_pages)
		options.tail_slots = below(3);

	int r = program_try_add(asset, options, &shown);

	cr_assert(r == 0 || r == -ENOSPC || r == -E2BIG, "%s", dstor_error_text());
}

static void look(struct shown *shown)
{
	const struct dstor_streamed_info *info = &shown->info;
	uint32_t first[] = {below(info->regions_across), below(info->regions_down),
			    below(info->regions_deep)};
	uint32_t count[] = {1 + below(8), 1 + below(4), 1 + below(3)};

	if (below(8) == 0)
		program_want_all(shown, below(3) ? DSTOR_MIP_NONE : (uint8_t)below(4));
	else
		program_want(shown, below(info->layers), first, count,
			     (uint8_t)(below(3) ? below(3) : below(256)));
}

static void act(const struct asset *assets[ASSETS], uint32_t most_slots)
{
	struct shown *shown = &program.textures[below(6)];
	uint32_t choice = below(100);

	if (!shown->handle) {
		add(assets[below(ASSETS)]);
	} else if (choice < 3) {
		int r = program_set_budget(1 + below(most_slots));

		cr_assert(r == 0 || r == -EBUSY, "%s", dstor_error_text());
	} else if (choice < 6) {
		program.lag = below(4);
	} else if (!shown->is_removed && choice < 10) {
		program_remove(shown);
	} else if (!shown->is_removed) {
		look(shown);
	}
}

static void rest(void)
{
	program_settle();
	for (int i = 0; i < 12; i++)
		cr_assert_eq(program_frame(), 0, "it moves on after it has come to rest");
	cr_assert_eq(program_stats().loading + program_stats().failures, 0);
}

Test(random, every_frame_keeps_the_promises)
{
	const struct asset *assets[ASSETS];
	const char *rounds = getenv("DSTOR_TEST_ROUNDS");
	uint64_t loads = 0, evictions = 0;

	seed = test_seed();
	pack_assets(assets);
	for (long round = 0; round < (rounds ? strtol(rounds, NULL, 10) : ROUNDS); round++) {
		struct dstor_residency_options options = {.slots = 12 + below(120),
							  .max_loads = 1 + below(40)};

		options.staging_pages = round % 2 ? 2 + below(40) : 0;
		options.buffer_offset = 4096 * (uint64_t)below(3);
		options.keep_updates = below(4);
		options.load_flags = below(4);
		if (round / 2 % 3 == 2)
			options.carrier = carrier_new(test_random(&seed));
		program_start(options);
		for (int frame = 0; frame < FRAMES; frame++) {
			for (uint32_t acts = below(4); acts; acts--)
				act(assets, 2 * options.slots);
			if (below(2))
				program_wait();
			program_frame();
			if (below(60) == 0)
				rest();
		}
		/* The others end with loads in flight. */
		if (round % 3)
			rest();
		loads += program_stats().loads;
		evictions += program_stats().evictions;
	}
	cr_assert(loads > 200 && evictions > 50, "%d loads and %d evictions", (int)loads, (int)evictions);
}

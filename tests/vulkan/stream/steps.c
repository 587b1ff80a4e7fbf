#include "tests/vulkan/stream/steps.h"

#include "base/util.h"

#include <math.h>

uint32_t ids[REFERENCES];

static float fraction(void)
{
	return (float)test_random_below(&scene.random, 1 << 20) / (1 << 20);
}

/* Half are within a texel of a multiple of 16, as the edges of all tiles are, or of the mip's edge. */
static float coordinate(uint32_t side, uint32_t mip, float from, float span)
{
	float texels = (float)dstor_max(side >> mip, 1), at = (from + span * fraction()) * texels;

	if (fraction() < 0.5F)
		at = fminf(roundf(at / 16) * 16, texels) + 2 * fraction() - 1;
	/* In steps that stay exact when the coordinate is wrapped. */
	return roundf(at / texels * (1 << 20)) / (1 << 20);
}

void aim(float from, float span, uint32_t levels)
{
	for (struct probe *probe = scene.probes; probe < scene.probes + PROBES; probe++) {
		uint32_t reference = (uint32_t)test_random_below(&scene.random, REFERENCES);
		const struct recipe *recipe = &scene.references[reference].recipe;
		uint32_t mip = (uint32_t)test_random_below(&scene.random, levels);

		*probe = (struct probe){
			.uvw = {coordinate(recipe->width, mip, from, span),
				coordinate(recipe->height, mip, from, span),
				coordinate(recipe->depth, mip, from, span)},
			.lod = (float)mip + floorf(fraction() * 4) / 4,
			.id = ids[reference],
			.layer = (uint32_t)test_random_below(&scene.random, made_layers(recipe)),
			.reference = reference,
			.taps = 1,
		};
	}
}

/* Debian's lavapipe compiles anew for each set of formats, so this waits until all the atlases are there. */
void add_all(const struct recipe *recipes, bool repeats)
{
	uint64_t loaded = scene_stats().loaded_tiles;

	scene_load(recipes, repeats);
	for (uint32_t i = 0; i < REFERENCES; i++) {
		ids[i] = scene_add(i);
		loaded += made_layers(&recipes[i]);
	}
	assert_eventually((scene_idle(), scene_stats().loaded_tiles >= loaded));
}

void run_frames(unsigned count)
{
	while (count--)
		scene_frame();
	scene_land();
}

void remove_all(void)
{
	scene_frame();
	for (uint32_t i = 0; i < REFERENCES; i++)
		assert_ok(dstor_streamer_remove(scene.streamer, ids[i]));
	assert_fails(dstor_streamer_remove(scene.streamer, ids[0]), EINVAL, "no texture");
	run_frames(1);
	cr_assert_eq(scene.outcome.empty, PROBES);
	assert_eventually((scene_idle(), scene_stats().resident_bytes == 0));
	for (unsigned i = 0; i < 3; i++)
		scene_idle();
	cr_assert_eq(scene_stats().textures, 0);
}

void aim_all(struct probe probe)
{
	for (size_t i = 0; i < PROBES; i++)
		scene.probes[i] = probe;
}

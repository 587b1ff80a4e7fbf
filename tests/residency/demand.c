/* The vector loops against the definition, for shapes that are too large to pack. */
#include "residency/state.h"

#include "base/util.h"
#include "tests/residency/carrier.h"

#include <string.h>

enum {
	LAYERS = 2
};

static uint64_t seed;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)test_random_below(&seed, limit);
}

static struct dstor_grid_key random_key(bool is_volume)
{
	uint32_t tile = is_volume ? 16 : 256, borders[] = {0, is_volume ? 2 : 18, below(65)};
	uint32_t most[] = {is_volume ? 70 : 150, is_volume ? 12 : 40, is_volume ? 12 : 1};
	struct dstor_grid_key key = {.texels = {1, 1, 1},
				     .tile_texels = {1, 1, 1},
				     .mip_count = DSTOR_MIPS_MAX,
				     .border = borders[below(3)],
				     .repeats = below(is_volume ? 8 : 4)};

	for (int axis = 0; axis < (is_volume ? 3 : 2); axis++) {
		uint32_t regions = 1 + below(most[axis]), mips = 32 - __builtin_clz(regions);

		key.tile_texels[axis] = tile;
		key.texels[axis] = below(2) ? tile << (mips - 1) : regions * tile + below(tile);
		key.mip_count = (uint32_t)dstor_min(key.mip_count, mips);
	}
	return key;
}

/* With no asset, and so only for feedback. */
static struct dstor_streamed *bare_texture(struct dstor_residency *residency, struct dstor_grid *grid)
{
	uint32_t tiles = LAYERS * grid->layer_tiles;
	struct dstor_streamed *texture =
		test_alloc(sizeof(*texture) + DSTOR_RANKS * sizeof(struct dstor_backlog));

	*texture = (struct dstor_streamed){
		.residency = residency,
		.grid = grid,
		.layers = LAYERS,
		.tile_count = tiles,
		.finest = memset(test_alloc(tiles + DSTOR_GRID_STEP), DSTOR_MIP_NONE, tiles),
		.states = memset(test_alloc(tiles), 0, tiles),
	};
	memset(texture->backlogs, 0, DSTOR_RANKS * sizeof(struct dstor_backlog));
	return texture;
}

/* Mostly nothing is wanted, so that a tile's last region often leaves it. */
static void change(uint8_t *feedback, uint32_t regions)
{
	for (uint32_t changes = below(4) ? 1 + below(6) : below(200); changes; changes--) {
		uint32_t region = below(regions),
			 length = (uint32_t)dstor_min(regions - region, 1 + below(regions / 4 + 1));

		if (below(2))
			feedback[region] = (uint8_t)below(6);
		else
			memset(feedback + region, below(8) ? DSTOR_MIP_NONE : (int)below(6), length);
	}
}

static uint8_t least_served(const struct dstor_grid *grid, const struct dstor_tile_place *place,
			    const uint8_t *feedback)
{
	const struct dstor_grid_axis *axes = grid->mips[place->mip].axes;
	uint64_t least = DSTOR_MIP_NONE;

	DSTOR_RUN_FOR_EACH(z, axes[2].served[place->at[2]], grid->regions[2])
		DSTOR_RUN_FOR_EACH(y, axes[1].served[place->at[1]], grid->regions[1])
			DSTOR_RUN_FOR_EACH(x, axes[0].served[place->at[0]], grid->regions[0])
				least = dstor_min(
					least, feedback[(z * grid->regions[1] + y) * grid->regions[0] + x]);
	return (uint8_t)least;
}

/* A tile that waits has its rank as its state. */
static void check_ranks(const struct dstor_streamed *texture, uint8_t *const feedback[LAYERS])
{
	const struct dstor_grid_key *key = &texture->grid->key;

	for (uint32_t tile = 0; tile < texture->tile_count; tile++) {
		struct dstor_tile_place place = dstor_grid_place(texture->grid, tile);
		uint8_t rank =
			dstor_rank(place.mip, least_served(texture->grid, &place, feedback[place.layer]));

		if (texture->states[tile] != rank || dstor_tile_rank(texture, tile) != rank)
			cr_assert_fail("%ux%ux%u, border %u, repeats %u: tile %u of mip %u has rank %u and "
				       "state %u, not %u",
				       key->texels[0], key->texels[1], key->texels[2], key->border,
				       key->repeats, tile, place.mip, dstor_tile_rank(texture, tile),
				       texture->states[tile], rank);
	}
}

Test(demand, each_tile_has_the_rank_that_its_regions_give_it)
{
	struct dstor_residency_options options = {.slots = 1, .carrier = carrier_new(0)};
	struct dstor_residency *residency;

	seed = test_seed();
	assert_ok(dstor_residency_create(NULL, &options, &residency));
	for (int round = 0; round < 150; round++) {
		struct dstor_grid_key key = random_key(round % 5 == 0);
		struct dstor_grid *grid = dstor_grid_get(&residency->grids, &key);
		struct dstor_streamed *texture = bare_texture(residency, grid);
		uint32_t regions = grid->layer_regions;
		uint8_t *feedback[LAYERS];

		for (int layer = 0; layer < LAYERS; layer++)
			feedback[layer] = memset(test_alloc(regions), DSTOR_MIP_NONE, regions);
		for (int turn = 0; turn < 12; turn++) {
			uint32_t layer = below(LAYERS);

			change(feedback[layer], regions);
			assert_ok(dstor_streamed_feedback(texture, layer, feedback[layer]));
			check_ranks(texture, feedback);
		}
		for (uint32_t layer = 0; layer < LAYERS; layer++)
			assert_ok(dstor_streamed_feedback(texture, layer, NULL));
		cr_assert_eq(dstor_residency_get_state(residency), DSTOR_RESIDENCY_COMPLETE);
		dstor_grid_put(&residency->grids, grid);
	}
	dstor_residency_destroy(residency);
}

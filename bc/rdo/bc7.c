/*
 * Rate-distortion optimisation of BC7. Each block becomes the candidate with the least squared error plus
 * lambda times its bits. Whatever the codec, a block is handled in bcpack's terms: a line for each subset,
 * and a rank along it for each pixel.
 *
 *   bc7_lines.c    Errors, principal axes, and the closest lines and ranks
 *   bc7_shelves.c  Earlier blocks that look alike
 *   bc7_sweep.c    For bcpack: the order of the choices, repeats, and fitting the tables again
 *   bc7_starts.c   For bcpack: which modes and shapes are worth a fit
 *   bc7_fit.c      For bcpack: ends and ranks, priced by its own model
 *   bc7_lz.c       For zstd, zlib and LZ4: matches with earlier endpoints, indices and blocks
 *
 * Two things keep the result from turning blocky. Smooth blocks get a lower lambda, and everywhere the error
 * in a block's mean and slopes counts more than the rest.
 *
 * Every candidate has a mode that the options allow. Alpha that is 0 or 255 throughout a block fixes the
 * alpha of new lines, and gives a copy without it an infinite error.
 */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bc/rdo/bc7_ways.h"
#include "bc/rdo/smooth.h"

#include <math.h>
#include <string.h>

/* Beyond these only errors or only bits count, and costs could overflow. */
#define LAMBDA_MIN 1e-4F
#define LAMBDA_MAX 1e7F

enum {
	BLOCKS_MAX = 4096,
	HASH_BITS = 13, /* for twice as many */
};

static unsigned hash_of(const struct dstor_bc_texels *texels)
{
	uint64_t words[sizeof(*texels) / 8], hash = 0;

	memcpy(words, texels, sizeof(words));
	for (size_t i = 0; i < DSTOR_COUNT_OF(words); i++)
		hash = ((hash ^ hash >> 32) + words[i]) * 0x9e3779b97f4a7c15;
	return (unsigned)(hash >> (64 - HASH_BITS));
}

/* Twins will repeat one block, errors and all, and pay for it once. So their number divides their lambda. */
static void find_twins(const struct dstor_bc_texels *texels, size_t count, struct bc7_role *roles)
{
	uint16_t firsts[1 << HASH_BITS] = {0}; /* a block plus 1, or 0 */
	uint16_t twins[BLOCKS_MAX] = {0};

	for (size_t block = 0; block < count; block++) {
		unsigned slot = hash_of(&texels[block]);

		while (firsts[slot] &&
		       memcmp(&texels[firsts[slot] - 1], &texels[block], sizeof(*texels)) != 0)
			slot = (slot + 1) % DSTOR_COUNT_OF(firsts);
		if (!firsts[slot])
			firsts[slot] = (uint16_t)(block + 1);
		roles[block].family = firsts[slot] - 1;
		twins[roles[block].family]++;
	}
	for (size_t block = 0; block < count; block++)
		roles[block].lambda /= (float)twins[roles[block].family];
}

/* Colour, and alpha unless it is the same everywhere. */
static unsigned used_channels(const struct dstor_rdo_tile *tile, size_t count)
{
	for (size_t i = 0; i < 16 * count; i++)
		if (tile->texels[i / 16].at[i % 16][3] != tile->texels->at[0][3])
			return 0xf;
	return 0x7;
}

int dstor_bc7_optimise(const struct dstor_rdo_tile *tile)
{
	size_t count = (size_t)tile->columns * tile->rows;

	if (!count)
		return 0;
	if (count > BLOCKS_MAX)
		return dstor_fail(EINVAL, "a BC7 tile to optimise has at most %d blocks", BLOCKS_MAX);

	DSTOR_CLEANUP(dstor_freep) float *weights = calloc(count, sizeof(*weights));
	DSTOR_CLEANUP(dstor_freep) struct bc7_role *roles = calloc(count, sizeof(*roles));

	if (!weights || !roles)
		return dstor_fail(ENOMEM, "out of memory for optimising a tile");

	struct dstor_rdo_tile bounded = *tile;

	bounded.lambda = fminf(fmaxf(tile->lambda, LAMBDA_MIN), LAMBDA_MAX);
	dstor_rdo_smooth_weights(tile, used_channels(tile, count), weights);
	for (size_t block = 0; block < count; block++)
		roles[block].lambda = bounded.lambda / weights[block];
	find_twins(tile->texels, count, roles);
	return tile->costs == DSTOR_RDO_LZ ? dstor_bc7_optimise_for_lz(&bounded, roles)
					   : dstor_bc7_optimise_for_bcpack(&bounded, roles);
}

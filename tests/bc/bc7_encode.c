#include "base/util.h"
#include "bc/bc7/block.h"
#include "tests/support/support.h"

#include <string.h>

enum {
	ANY_ALPHA = -1,
	ALL_MODES = 0xff
};

static const enum dstor_bc_effort efforts[] = {DSTOR_BC_FAST, DSTOR_BC_DEFAULT, DSTOR_BC_BEST};

static uint8_t saturate(int value)
{
	return (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
}

/* One to three ramps of colour, from flat to steep, some of them noisy, grey or clipped. */
static void paint_block(struct dstor_bc_texels *texels, uint64_t *state)
{
	static const int steepness[] = {0, 2, 8, 30, 100}, noises[] = {0, 0, 1, 3, 10};
	static const unsigned modes[] = {6, 6, 1, 2};
	unsigned mode = modes[test_random_below(state, 4)];
	uint32_t subsets = dstor_bc7_subsets(mode, (unsigned)test_random_below(state, 64));
	int steep = steepness[test_random_below(state, 5)], noise = noises[test_random_below(state, 5)];
	bool grey = test_random_below(state, 6) == 0;
	int bases[4][4], slopes[4][4];

	for (unsigned i = 0; i < 16; i++) {
		bases[i / 4][i % 4] = (int)test_random_below(state, 300) - 22;
		slopes[i / 4][i % 4] = (int)test_random_below(state, 2 * steep + 1) - steep;
	}
	for (unsigned t = 0; t < 16; t++, subsets >>= 2) {
		int along = (int)test_random_below(state, 64);

		for (unsigned c = 0; c < 4; c++) {
			int value = bases[subsets & 3][c] + slopes[subsets & 3][c] * along / 64;

			texels->at[t][c] = saturate(value + (int)test_random_below(state, noise + 1));
		}
		if (grey)
			texels->at[t][1] = texels->at[t][2] = texels->at[t][0];
	}
}

/* With ANY_ALPHA, some blocks are opaque, some are clear, and the others vary. */
static struct dstor_bc_texels *paint(size_t count, int alpha, uint64_t seed)
{
	static const int alphas[] = {255, 255, 0, ANY_ALPHA, ANY_ALPHA};
	struct dstor_bc_texels *texels = test_alloc(count * sizeof(*texels));

	for (size_t i = 0; i < count; i++) {
		int chosen = alpha == ANY_ALPHA ? alphas[i % DSTOR_COUNT_OF(alphas)] : alpha;

		paint_block(&texels[i], &seed);
		for (unsigned t = 0; chosen != ANY_ALPHA && t < 16; t++)
			texels[i].at[t][3] = (uint8_t)chosen;
	}
	return texels;
}

static struct dstor_bc_options options_for(enum dstor_bc_effort effort, unsigned modes)
{
	struct dstor_bc_options options = {
		.format = DSTOR_BLOCK_BC7, .effort = effort, .bc7_modes = (uint8_t)modes};

	assert_ok(dstor_simd_choose(&options.simd));
	return options;
}

static uint8_t *encode(struct dstor_bc_options options, const struct dstor_bc_texels *texels, size_t count)
{
	uint8_t *blocks = test_alloc(16 * count);

	dstor_bc7_encode(&options, texels, count, blocks);
	return blocks;
}

/* Over channels @first to @last. */
static uint64_t error_of(const uint8_t *blocks, const struct dstor_bc_texels *texels, size_t count,
			 unsigned first, unsigned last)
{
	uint64_t error = 0;

	for (size_t i = 0; i < count; i++) {
		struct dstor_bc_texels decoded;

		dstor_bc7_decode(blocks + 16 * i, 1, &decoded);
		for (unsigned t = 0; t < 16; t++) {
			for (unsigned c = first; c <= last; c++) {
				int difference = decoded.at[t][c] - texels[i].at[t][c];

				error += (unsigned)(difference * difference);
			}
		}
	}
	return error;
}

Test(bc7_encode, every_mask_gives_only_its_modes)
{
	enum {
		COUNT = 10
	};

	for (unsigned modes = 1; modes <= ALL_MODES; modes++) {
		const struct dstor_bc_texels *texels = paint(COUNT, ANY_ALPHA, test_seed() + modes);
		const uint8_t *blocks = encode(options_for(efforts[modes % 3], modes), texels, COUNT);

		for (unsigned i = 0; i < COUNT; i++) {
			struct dstor_bc7_block block;

			dstor_bc7_unpack(blocks + 16 * i, &block);
			cr_assert(modes >> block.mode & 1, "mask %#x gave mode %u", modes, block.mode);
		}
	}
}

Test(bc7_encode, opaque_stays_opaque_and_clear_stays_clear)
{
	static const unsigned masks[] = {0x10, 0x20, 0x40, 0x80, 0x8f, ALL_MODES};
	enum {
		COUNT = 200
	};

	for (int alpha = 0; alpha <= 255; alpha += 255) {
		const struct dstor_bc_texels *texels = paint(COUNT, alpha, test_seed());

		for (unsigned i = 0; i < 3 * DSTOR_COUNT_OF(masks); i++) {
			const uint8_t *blocks =
				encode(options_for(efforts[i % 3], masks[i / 3]), texels, COUNT);

			cr_assert_eq(error_of(blocks, texels, COUNT, 3, 3), 0,
				     "alpha %d, mask %#x, effort %u", alpha, masks[i / 3], i % 3);
		}
	}
}

Test(bc7_encode, colour_does_not_suffer_from_a_clear_or_dropped_alpha)
{
	enum {
		COUNT = 300
	};
	const struct dstor_bc_texels *opaque = paint(COUNT, 255, test_seed()),
				     *clear = paint(COUNT, 0, test_seed());
	const struct dstor_bc_texels *mixed = paint(COUNT, ANY_ALPHA, test_seed());
	struct dstor_bc_options with = options_for(DSTOR_BC_DEFAULT, 0xf0);
	struct dstor_bc_options without = options_for(DSTOR_BC_DEFAULT, 0x0f);

	cr_assert_leq(error_of(encode(with, clear, COUNT), clear, COUNT, 0, 2),
		      error_of(encode(with, opaque, COUNT), opaque, COUNT, 0, 2) * 11 / 10);
	cr_assert_leq(error_of(encode(without, mixed, COUNT), mixed, COUNT, 0, 2),
		      error_of(encode(without, opaque, COUNT), opaque, COUNT, 0, 2) * 11 / 10);
}

static void flatten(struct dstor_bc_texels *texels)
{
	for (unsigned t = 1; t < 16; t++)
		memcpy(texels->at[t], texels->at[0], 4);
}

/* What arbitrary blocks of @mode decode to. */
static struct dstor_bc_texels *decode_arbitrary(unsigned mode, size_t count, uint64_t seed)
{
	struct dstor_bc_texels *texels = test_alloc(count * sizeof(*texels));
	uint8_t *blocks = test_alloc(16 * count);

	test_fill(blocks, 16 * count, seed);
	for (size_t i = 0; i < count; i++)
		blocks[16 * i] = (uint8_t)((blocks[16 * i] << 1 | 1) << mode);
	dstor_bc7_decode(blocks, count, texels);
	return texels;
}

Test(bc7_encode, a_flat_block_is_exact_if_its_mode_can_give_the_colour)
{
	enum {
		COUNT = 500
	};

	for (unsigned mode = 0; mode < DSTOR_BC7_MODES; mode++) {
		struct dstor_bc_texels *texels = decode_arbitrary(mode, COUNT, test_seed());

		for (unsigned i = 0; i < COUNT; i++) {
			/* Other p-bits can round to these alphas too, but a pinned alpha may not use them. */
			bool pinned = mode >= 6 && texels[i].at[0][3] % 255 == 0;

			if (pinned)
				memset(texels[i].at[0], texels[i].at[0][3], 4);
			flatten(&texels[i]);
		}
		for (unsigned e = 0; e < 3; e++) {
			const uint8_t *blocks = encode(options_for(efforts[e], 1U << mode), texels, COUNT);

			cr_assert_eq(error_of(blocks, texels, COUNT, 0, 3), 0, "mode %u, effort %u", mode, e);
		}
	}
}

Test(bc7_encode, every_flat_block_is_exact_with_all_modes)
{
	struct dstor_bc_texels texels[256];

	for (unsigned i = 0; i < 256; i++) {
		for (unsigned c = 0; c < 4; c++)
			texels[i].at[0][c] = (uint8_t)(i * (2 * c + 1) + 85 * c);
		flatten(&texels[i]);
	}
	for (unsigned e = 0; e < 3; e++)
		cr_assert_eq(
			error_of(encode(options_for(efforts[e], ALL_MODES), texels, 256), texels, 256, 0, 3),
			0);
}

/* Few others come near such a block, so this needs every partition, rotation and index selection. */
Test(bc7_encode, what_a_mode_can_hold_is_found_again)
{
	enum {
		COUNT = 300
	};

	for (unsigned mode = 0; mode < DSTOR_BC7_MODES; mode++) {
		const struct dstor_bc_texels *texels = decode_arbitrary(mode, COUNT, mode);
		const uint8_t *blocks = encode(options_for(DSTOR_BC_BEST, ALL_MODES), texels, COUNT);
		unsigned exact = 0;

		for (unsigned i = 0; i < COUNT; i++)
			exact += error_of(blocks + 16 * i, &texels[i], 1, 0, 3) == 0;
		cr_assert_geq(exact, COUNT * 2 / 5, "mode %u", mode);
		cr_assert_lt(error_of(blocks, texels, COUNT, 0, 3), COUNT * sizeof(*texels), "mode %u", mode);
	}
}

Test(bc7_encode, each_effort_keeps_its_quality)
{
	/* With all modes, and with mode 7 alone: 0.5% above what the encoder reaches. */
	static const uint64_t limits[3][2] = {{379500, 589900}, {338200, 568900}, {331300, 552000}};
	enum {
		COUNT = 1000
	};
	const struct dstor_bc_texels *texels = paint(COUNT, ANY_ALPHA, 1);

	for (unsigned i = 0; i < 6; i++) {
		const uint8_t *blocks =
			encode(options_for(efforts[i / 2], i % 2 ? 0x80 : ALL_MODES), texels, COUNT);
		uint64_t error = error_of(blocks, texels, COUNT, 0, 3);

		cr_assert_leq(error, limits[i / 2][i % 2], "case %u has an error of %ju", i,
			      (uintmax_t)error);
	}
}

Test(bc7_encode, every_level_gives_the_same_bytes)
{
	static const unsigned masks[] = {ALL_MODES, 0x05, 0x50, 0x80};
	enum {
		COUNT = 150
	};
	struct dstor_bc_texels *texels = paint(COUNT, ANY_ALPHA, test_seed());
	unsigned compared = 0;

	test_fill(texels, 10 * sizeof(*texels), test_seed());
	for (unsigned i = 0; i < 5 * sizeof(*texels); i++)
		((uint8_t *)texels)[i] = ((uint8_t *)texels)[i] & 1 ? 255 : 0;

	for (unsigned i = 0; i < 3 * DSTOR_COUNT_OF(masks); i++) {
		struct dstor_bc_options options = options_for(efforts[i % 3], masks[i / 3]);

		options.simd = DSTOR_SIMD_SCALAR;
		const uint8_t *want = encode(options, texels, COUNT);

		while (++options.simd < DSTOR_SIMD_COUNT) {
			if (!dstor_simd_supported(options.simd))
				continue;
			cr_assert_arr_eq(encode(options, texels, COUNT), want, 16 * COUNT,
					 "%s, mask %#x, effort %u", dstor_simd_name(options.simd),
					 masks[i / 3], i % 3);
			compared++;
		}
	}
	if (!compared)
		cr_skip_test("this CPU has no vector level");
}

Test(bc7_encode, a_block_does_not_depend_on_the_others)
{
	enum {
		COUNT = 300
	};
	struct dstor_bc_texels *texels = paint(COUNT, ANY_ALPHA, test_seed());

	texels[51] = texels[52] = texels[50];
	texels[COUNT - 1] = texels[COUNT - 2];
	for (unsigned e = 0; e < 3; e++) {
		struct dstor_bc_options options = options_for(efforts[e], ALL_MODES);
		const uint8_t *together = encode(options, texels, COUNT);

		for (unsigned i = 0; i < COUNT; i++)
			cr_assert_arr_eq(encode(options, &texels[i], 1), together + 16 * i, 16,
					 "effort %u, block %u", e, i);
	}
}

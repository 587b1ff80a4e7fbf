/* Rate-distortion optimisation of BC7, judged by the real decoder and the real codecs. */
#include "base/util.h"
#include "bc/rdo/bc7_fit.h"
#include "bc/rdo/course.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/encoder/patch.h"
#include "codec/bcpack/encoder/split.h"
#include "tests/bc/tiles.h"

#include <math.h>

#define WITH_MODES(modes) (&(struct dstor_bc_options){.format = DSTOR_BLOCK_BC7, .bc7_modes = (modes)})

static struct picture make_opaque(struct picture picture)
{
	for (size_t i = 0; i < 16 * (size_t)picture.columns * picture.rows; i++)
		picture.texels[i / 16].at[i % 16][3] = 255;
	return picture;
}

Test(rdo7, size_falls_and_error_rises_with_lambda)
{
	FOR_EACH_COSTS(costs) {
		check_trade(WITH_MODES(0xff), paint(WITH_MODES(0xff), 32, 32, 12), costs);
		check_trade(WITH_MODES(0xff), make_opaque(paint(WITH_MODES(0xff), 32, 32, 12)), costs);
		check_trade(WITH_MODES(0x80), paint(WITH_MODES(0x80), 32, 32, 12), costs);
	}
}

Test(rdo7, a_tiny_lambda_loses_nothing)
{
	check_tiny_lambda(WITH_MODES(0xff));
	check_tiny_lambda(WITH_MODES(0x80));
}

Test(rdo7, more_blocks_than_a_tile_has_are_refused)
{
	struct dstor_rdo_tile tile = {WITH_MODES(0), .lambda = 1, .columns = 4097, .rows = 1};

	assert_fails(dstor_bc7_optimise(&tile), EINVAL, "at most 4096 blocks");
}

Test(rdo7, each_codec_does_best_with_its_own_costs)
{
	check_own_costs(WITH_MODES(0xff));
}

static void check_promises(const struct dstor_rdo_tile *tile)
{
	const struct dstor_bc_texels *got = decode(tile);
	unsigned modes = tile->options->bc7_modes;

	for (size_t block = 0; block < blocks_of(tile); block++) {
		unsigned first = tile->blocks[16 * block], want = 0, sum = 0;

		for (unsigned i = 0; i < 16; i++) {
			want += tile->texels[block].at[i][3];
			sum += got[block].at[i][3];
		}
		if (!(first & -first & modes))
			cr_assert_fail("block %zu starts with %#x: %s", block, first, name_of(tile));
		if ((want == 16 * 255 || (want == 0 && modes & BC7_ALPHA_MODES)) && sum != want)
			cr_assert_fail("block %zu has an alpha of %u in all: %s", block, sum, name_of(tile));
	}
}

Test(rdo7, only_allowed_modes_are_used_and_alpha_stays)
{
	static const uint8_t masks[] = {1, 2, 4, 8, 16, 32, 64, 128, 0x0f, 0x42, 0xa1, 0xff};
	static const float lambdas[] = {1e-30F, 3, 300, 3e38F};
	struct picture picture = paint(WITH_MODES(0xff), 18, 14, 8);

	for (size_t mask = 0; mask < DSTOR_COUNT_OF(masks); mask++) {
		for (size_t i = 0; i < DSTOR_COUNT_OF(lambdas); i++) {
			FOR_EACH_COSTS(costs) {
				struct dstor_rdo_tile tile =
					encode(WITH_MODES(masks[mask]), picture, costs, lambdas[i]);

				check_promises(&tile);
			}
		}
	}
}

/* Among the shapes are two patches across, and fronts that end below the patch. */
Test(rdo7, every_block_of_any_shape_stays_near_its_texels)
{
	static const uint32_t shapes[][2] = {{1, 1}, {5, 3}, {131, 2}, {1, 101}, {3, 65}, {65, 9}};
	const struct dstor_bc_options *options = WITH_MODES(0xff);

	for (size_t shape = 0; shape < DSTOR_COUNT_OF(shapes); shape++) {

		struct picture picture = paint(options, shapes[shape][0], shapes[shape][1], 4);
		struct dstor_rdo_tile plain = encode(options, picture, 0, 0);

		FOR_EACH_COSTS(costs) {
			struct dstor_rdo_tile tile = encode(options, picture, costs, 4);
			const struct dstor_bc_texels *before = decode(&plain), *after = decode(&tile);
			struct bc7_target target;

			check_promises(&tile);
			for (size_t block = 0; block < blocks_of(&tile); block++) {
				dstor_bc7_target_init(&target, &tile, block);

				/* No block can save much more than its own bits. */
				if (dstor_bc7_target_error(&target, &after[block]) >
				    2 * dstor_bc7_target_error(&target, &before[block]) + 256 * tile.lambda)
					cr_assert_fail("block %zu of %s", block, name_of(&tile));
			}
		}
	}
}

Test(rdo7, the_same_tile_gives_the_same_bytes_at_any_vector_level)
{
	struct dstor_bc_options scalar = *WITH_MODES(0xff), best = scalar;
	struct picture picture = paint(&scalar, 19, 17, 10);

	assert_ok(dstor_simd_choose(&best.simd));
	FOR_EACH_COSTS(costs) {
		struct dstor_rdo_tile first = encode(&scalar, picture, costs, 20),
				      second = encode(&best, picture, costs, 20);

		cr_assert_arr_eq(first.blocks, second.blocks, bytes_of(&first), "%s", name_of(&first));
	}
}

/* Under a lambda at which grain is lost. */
Test(rdo7, gradients_stay_smooth)
{
	const struct dstor_bc_options *options = WITH_MODES(0xff);
	struct picture smooth = make_opaque(paint(options, 32, 32, 0)),
		       rough = make_opaque(paint(options, 32, 32, 4));

	FOR_EACH_COSTS(costs) {
		struct dstor_rdo_tile gradient = encode(options, smooth, costs, 12),
				      grain = encode(options, rough, costs, 12);
		double samples = 48.0 * (double)blocks_of(&gradient);

		cr_assert_lt(squared_error(&gradient) / samples, 0.7, "%s", name_of(&gradient));
		cr_assert_gt(squared_error(&grain) / samples, 1.4, "%s", name_of(&grain));
	}
}

/* Its blocks are all equally bright. Many twins share a step of bcpack, so zstd does best. */
Test(rdo7, a_tiled_pattern_keeps_its_repeats)
{
	const struct dstor_bc_options *options = WITH_MODES(0xff);
	struct picture picture = paint(options, 64, 32, 0);
	uint64_t state = test_seed();

	for (size_t block = 0; block < 64 * 32; block++) {
		struct dstor_bc_texels *texels = &picture.texels[block];
		size_t first = block / 64 % 16 * 64 + block % 16;

		for (unsigned i = 0; i < 64 && block == first; i++)
			texels->at[i / 4][i % 4] =
				i < 32 ? (uint8_t)test_random(&state) : 255 - texels->at[i / 4 - 8][i % 4];
		*texels = picture.texels[first];
	}

	struct dstor_rdo_tile plain = encode(options, picture, 0, 0);

	FOR_EACH_COSTS(costs) {
		struct dstor_rdo_tile tile = encode(options, picture, costs, 100);

		cr_assert_lt(squared_error(&tile), 1.1 * squared_error(&plain), "%s", name_of(&tile));
		cr_assert_lt(packed_bits(&tile, DSTOR_RDO_LZ), 1.1 * packed_bits(&plain, DSTOR_RDO_LZ), "%s",
			     name_of(&tile));
	}
}

/* Runs the model itself, and adds up the prices of each lane's symbols. */
struct till {
	struct rdo_course course;
	float bits[BCPACK_LANES];
};

static void charge_symbols(struct bcpack_wave *wave, enum bcpack_table table,
			   struct bcpack_question *questions)
{
	struct till *till = DSTOR_CONTAINER_OF(wave, struct till, course.wave);

	FOR_EACH_LANE(wave, i) {
		questions[i].answer = questions[i].asked ? questions[i].answer : 0;
		if (questions[i].asked && table != BCPACK_TABLE_KIND)
			till->bits[i] += dstor_rdo_symbol_bits(&till->course.prices, table,
							       questions[i].context)[questions[i].answer];
	}
}

static void charge_raw_bits(struct bcpack_wave *wave, struct bcpack_question *questions)
{
	struct till *till = DSTOR_CONTAINER_OF(wave, struct till, course.wave);

	FOR_EACH_LANE(wave, i) {
		questions[i].answer = questions[i].asked ? questions[i].answer : 0;
		till->bits[i] += questions[i].asked ? (float)questions[i].context : 0;
	}
}

static struct bcpack_bits random_block(uint64_t *state)
{
	uint64_t prefix = 1ULL << test_random_below(state, DSTOR_BC7_MODES), head = test_random(state);

	return (struct bcpack_bits){{(head & -prefix) | prefix, test_random(state)}};
}

static void check_fits_of_step(struct till *till, const struct dstor_rdo_tile *tile, uint64_t *state)
{
	struct bcpack_wave *wave = &till->course.wave;
	const struct bcpack_summary *before = wave->summaries[~wave->step & 1];
	struct bcpack_block blocks[BCPACK_LANES];
	float bits[BCPACK_LANES] = {0};

	FOR_EACH_LANE(wave, lane) {
		struct bc7_site site = {.lambda = 16,
					.prices = &till->course.prices,
					.wave = wave,
					.left = &before[bcpack_left_lane(lane)],
					.up = &before[lane]};
		struct bc7_trial trial = {.block = dstor_bcpack_split(BC7_PASS, false, random_block(state))};
		struct dstor_bc_texels decoded;
		uint8_t bytes[16];

		dstor_bc7_target_init(&site.target, tile, test_random_below(state, blocks_of(tile)));
		site.target.alpha = BC7_ALPHA_VARIES;
		dstor_bc7_fit(&site, lane % 2 ? BC7_KEEP_LINES : BC7_CHOOSE_LINES, &trial);
		bc7_store(bytes, dstor_bcpack_join(BC7_PASS, false, &trial.block));
		dstor_bc7_decode(bytes, 1, &decoded);
		cr_assert_float_eq(trial.error, dstor_bc7_target_error(&site.target, &decoded),
				   1e-5F * trial.error, "mode %d", trial.block.mode);
		blocks[lane] = trial.block;
		bits[lane] = (trial.cost - trial.error) / site.lambda;
		till->bits[lane] = 0;
	}
	dstor_bcpack_wave_step(wave, blocks);
	FOR_EACH_LANE(wave, lane)
		cr_assert_float_eq(bits[lane], till->bits[lane], 0.1, "mode %d: %g bits, not %g",
				   blocks[lane].mode, (double)bits[lane], (double)till->bits[lane]);
}

Test(rdo7, a_fit_sees_the_errors_of_the_decoder_and_the_bits_of_the_model)
{
	static const struct bcpack_coder charging = {charge_symbols, charge_raw_bits, NULL};
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *fitter = NULL;
	const struct dstor_bc_options *options = WITH_MODES(0xff);
	struct dstor_rdo_tile tile = encode(options, paint(options, 64, 16, 20), 0, 0);
	struct till *till = memset(test_alloc(sizeof(*till)), 0, sizeof(*till));
	struct rdo_course *course = &till->course;
	uint64_t state = test_seed();
	bool is_below;

	assert_ok(dstor_bcpack_encoder_new(&fitter));
	dstor_rdo_course_init(course, fitter, BC7_PASS, false);
	cr_assert(dstor_rdo_course_next_patch(course, tile.columns, tile.rows));
	dstor_rdo_course_start(course);
	for (unsigned step = 0; step < tile.rows; step++) {
		FOR_EACH_LANE(&course->wave, lane)
			course->plane.bits[step][lane] =
				bc7_load(tile.blocks + 16 * dstor_rdo_course_block(course, tile.columns, step,
										   lane, &is_below));
		dstor_rdo_course_step(course);
	}
	dstor_rdo_course_fit(course, 0, tile.rows);

	course->wave.coder = &charging;
	for (unsigned step = 0; step < 16; step++)
		check_fits_of_step(till, &tile, &state);
}

#include "encode/choice.h"

#include "base/util.h"
#include "codec/pipeline.h"
#include "encode/cost.h"
#include "tests/bcpack/paint.h"
#include "tests/support/support.h"

#include <string.h>

#define OPTIONS(...) ((struct dstor_choice_options){__VA_ARGS__})

enum {
	SIZE = 32 * 1024,
};

enum kind {
	NOISE,
	FLAT,
	TEXT,
	FIELDS,	 /* each block's first two bytes follow a ramp, and the rest is noise */
	REPEATS, /* whole blocks of noise come again */
	PICTURE, /* smooth blocks of the format, or else noise */
	KINDS,
};

static struct dstor_choice_input make_input(enum kind kind, enum dstor_block_format format, uint32_t size)
{
	size_t block = format == DSTOR_BLOCK_BC1 || format == DSTOR_BLOCK_BC4 ? 8 : 16;
	struct dstor_bcpack_surface *surface = test_alloc(sizeof(*surface));
	uint8_t *bytes = test_alloc(size + 1);
	uint64_t random = test_seed();

	if (kind != FLAT)
		(kind == TEXT ? test_fill_compressible : test_fill)(bytes, size, random + 1);
	for (size_t i = 1; i < size / block; i++) {
		if (kind == FIELDS)
			memset(bytes + i * block, (int)(i / 64), 2);
		if (kind == REPEATS && i % 2)
			memcpy(bytes + i * block, bytes + test_random_below(&random, i) * block, block);
	}
	*surface = (struct dstor_bcpack_surface){(uint32_t)(size / block), 1, 1};
	if (surface->columns % 64 == 0)
		*surface = (struct dstor_bcpack_surface){64, surface->columns / 64, 1};
	if (kind == PICTURE && format)
		paint_surfaces((struct paint){.format = format, .seed = random}, surface, 1, bytes);
	return (struct dstor_choice_input){bytes, size, format, surface, format && size};
}

static void check_loads(const struct dstor_choice_input *input, struct dstor_choice choice,
			const uint8_t *stream)
{
	struct dstor_pipeline pipeline = {.stages = choice.stages,
					  .source_size = choice.stored_size,
					  .intermediate_size = choice.intermediate_size,
					  .output_size = input->size,
					  .keep_size = input->size};
	uint8_t *scratch = test_alloc(dstor_pipeline_scratch_size(&pipeline) + 64);
	uint8_t *output = test_alloc(input->size + 1);
	struct dstor_pipeline_report report = {0};
	struct dstor_decoder *decoder;

	assert_ok(dstor_pipeline_check(&pipeline));
	assert_ok(dstor_decoder_new(DSTOR_SIMD_SCALAR, &decoder));
	assert_ok(dstor_pipeline_run(&pipeline, decoder, stream, output, scratch + -(uintptr_t)scratch % 64,
				     &report));
	cr_assert(memcmp(output, input->bytes, input->size) == 0);
	dstor_decoder_free(decoder);
}

/* Every choice that a test makes is loaded too. */
static struct dstor_choice choose(struct dstor_choice_options options, struct dstor_choice_input input)
{
	DSTOR_CLEANUP(dstor_chooser_freep) struct dstor_chooser *chooser = NULL;
	uint8_t *stream = test_alloc(input.size + 1);
	struct dstor_choice choice;

	assert_ok(dstor_chooser_new(&options, input.size, &chooser));
	assert_ok(dstor_chooser_run(chooser, &input, stream, &choice));
	cr_assert(stream[input.size] == 0);
	cr_assert(dstor_stages_any(&choice.stages) ? choice.stored_size < input.size
						   : choice.stored_size == input.size);
	check_loads(&input, choice, stream);
	return choice;
}

static void check_beats_named_codecs(struct dstor_choice_input input, const char *name)
{
	static const unsigned block_levels[] = {
		[DSTOR_CODEC_ZLIB] = 12, [DSTOR_CODEC_ZSTD] = 19, [DSTOR_CODEC_LZ4] = 9};
	struct dstor_choice smallest = choose(OPTIONS(0), input);
	struct dstor_choice soonest = choose(OPTIONS(.optimize = DSTOR_OPTIMIZE_SPEED), input);

	for (int i = 0; i < 2 * DSTOR_CODEC_LZ4; i++) {
		enum dstor_pack_codec codec = DSTOR_CODEC_NONE + i / 2;
		struct dstor_choice named =
			choose(OPTIONS(.codec = codec, .level = input.block_format ? block_levels[codec] : 0,
				       .shuffle = i % 2),
			       input);

		cr_assert_leq(smallest.stored_size, named.stored_size, "%s, codec %d", name, codec);
		cr_assert_leq(dstor_cost_of_loading(&soonest, input.size),
			      dstor_cost_of_loading(&named, input.size), "%s, codec %d", name, codec);
	}
	cr_assert_leq(smallest.stored_size, choose(OPTIONS(.codec = DSTOR_CODEC_BCPACK), input).stored_size,
		      "%s, bcpack", name);
}

Test(choice, auto_leaves_out_no_winner)
{
	for (enum dstor_block_format format = DSTOR_BLOCK_NONE; format <= DSTOR_BLOCK_BC7; format++) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			const uint32_t sizes[] = {0, 16, 16 * 43, 8192};

			for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++)
				check_beats_named_codecs(
					make_input(kind, format, sizes[i]),
					test_format("format %d, kind %d, %u bytes", format, kind, sizes[i]));
		}
	}
}

Test(choice, bcpack_takes_bc_data_alone_and_leaves_the_rest_to_zstd)
{
	struct dstor_choice_options named = {.codec = DSTOR_CODEC_BCPACK, .shuffle = true};

	for (enum dstor_block_format format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		struct dstor_choice_input picture = make_input(PICTURE, format, SIZE);
		struct dstor_stages stages = choose(named, picture).stages;

		cr_assert(stages.bcpack && stages.block_format == format && !stages.compression &&
				  !stages.shuffle,
			  "format %d", format);
		cr_assert_leq(choose(OPTIONS(0), picture).stored_size, choose(named, picture).stored_size,
			      "format %d", format);
		cr_assert_eq(choose(named, make_input(NOISE, format, SIZE)).stored_size, SIZE);
	}
	cr_assert_eq(choose(named, make_input(TEXT, DSTOR_BLOCK_NONE, SIZE)).stages.compression,
		     DSTOR_COMPRESSION_ZSTD);
}

/* bcpack codes each tile apart, so only a compressor finds one that comes again. */
Test(choice, auto_puts_a_compressor_after_bcpack_where_that_is_smaller)
{
	const struct dstor_bcpack_surface tiles[] = {{128, 64, 1}, {128, 64, 1}};
	const uint32_t tile_size = 64 * 1024;
	uint8_t *bytes = test_alloc(2 * (size_t)tile_size);
	struct dstor_choice_input input = {bytes, 2 * tile_size, DSTOR_BLOCK_BC4, tiles, 2};

	paint_surfaces((struct paint){.format = DSTOR_BLOCK_BC4, .seed = test_seed()}, tiles, 1, bytes);
	memcpy(bytes + tile_size, bytes, tile_size);

	struct dstor_choice choice = choose(OPTIONS(0), input);

	cr_assert(choice.stages.bcpack && choice.stages.compression);
	cr_assert_eq(choice.intermediate_size,
		     choose(OPTIONS(.codec = DSTOR_CODEC_BCPACK), input).stored_size);
	cr_assert_lt(choice.stored_size, choice.intermediate_size * 0.6);
}

Test(choice, each_stage_adds_its_documented_cost)
{
	struct dstor_choice alone = {.stages = {.bcpack = 1}, .stored_size = 500};
	struct dstor_choice behind = {{DSTOR_COMPRESSION_ZSTD, .bcpack = 1}, 400, 500};

	cr_assert_eq(dstor_cost_of_loading(&alone, 1000), 500 * 4000 + 1000 * 2400);
	cr_assert_eq(dstor_cost_of_loading(&behind, 1000), 400 * 4000 + 500 * 1400 + 1000 * 2400);
}

Test(choice, speed_prefers_lz4_and_stores_what_barely_shrinks)
{
	struct dstor_choice_options speed = {.optimize = DSTOR_OPTIMIZE_SPEED};
	struct dstor_choice_input repeats = make_input(REPEATS, DSTOR_BLOCK_NONE, SIZE);
	struct dstor_choice_input barely = make_input(NOISE, DSTOR_BLOCK_NONE, SIZE);

	barely.bytes = memset(memcpy(test_alloc(SIZE), barely.bytes, SIZE), 0, SIZE / 20);
	cr_assert_eq(choose(speed, repeats).stages.compression, DSTOR_COMPRESSION_LZ4);
	cr_assert_neq(choose(OPTIONS(0), repeats).stages.compression, DSTOR_COMPRESSION_LZ4);
	cr_assert_eq(choose(speed, barely).stored_size, SIZE);
	cr_assert_lt(choose(OPTIONS(0), barely).stored_size, SIZE);

	speed.codec = DSTOR_CODEC_ZSTD;
	cr_assert_lt(choose(speed, barely).stored_size, SIZE, "a named codec is used wherever it shrinks");
}

Test(choice, a_named_codec_shuffles_if_asked_and_where_that_is_smaller)
{
	struct dstor_choice_options plain = {.codec = DSTOR_CODEC_LZ4}, shuffle = plain;

	shuffle.shuffle = true;
	for (enum dstor_block_format format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		bool has_fields =
			format == DSTOR_BLOCK_BC1 || (format >= DSTOR_BLOCK_BC3 && format <= DSTOR_BLOCK_BC5);

		cr_assert_not(choose(plain, make_input(FIELDS, format, SIZE)).stages.shuffle);
		cr_assert_eq(choose(shuffle, make_input(FIELDS, format, SIZE)).stages.shuffle,
			     has_fields ? DSTOR_SHUFFLE_FIELDS : DSTOR_SHUFFLE_NONE, "format %d", format);
		cr_assert_not(choose(shuffle, make_input(REPEATS, format, SIZE)).stages.shuffle);
	}
}

Test(choice, zopfli_makes_smaller_zlib_streams)
{
	struct dstor_choice_input text = make_input(TEXT, DSTOR_BLOCK_NONE, 8192);
	struct dstor_choice zopfli = choose(OPTIONS(.codec = DSTOR_CODEC_ZLIB, .zopfli = true), text);

	cr_assert_eq(zopfli.stages.compression, DSTOR_COMPRESSION_ZLIB);
	cr_assert_lt(zopfli.stored_size, choose(OPTIONS(.codec = DSTOR_CODEC_ZLIB), text).stored_size);
	cr_assert_leq(choose(OPTIONS(.zopfli = true), text).stored_size, zopfli.stored_size);
	choose(OPTIONS(.codec = DSTOR_CODEC_ZLIB, .zopfli = true), make_input(NOISE, DSTOR_BLOCK_BC1, 64));
}

Test(choice, zopfli_makes_smaller_gdeflate_streams)
{
	struct dstor_choice_input text = make_input(TEXT, DSTOR_BLOCK_NONE, 16384);
	struct dstor_choice zopfli = choose(OPTIONS(.codec = DSTOR_CODEC_GDEFLATE, .zopfli = true), text);

	cr_assert_eq(zopfli.stages.compression, DSTOR_COMPRESSION_GDEFLATE);
	cr_assert_lt(zopfli.stored_size,
		     choose(OPTIONS(.codec = DSTOR_CODEC_GDEFLATE, .level = 6), text).stored_size);
	cr_assert_leq(choose(OPTIONS(.for_gpu = true, .zopfli = true), text).stored_size, zopfli.stored_size);
	choose(OPTIONS(.codec = DSTOR_CODEC_GDEFLATE, .zopfli = true),
	       make_input(NOISE, DSTOR_BLOCK_BC1, 64));
}

static struct dstor_choice choose_for_gpu(struct dstor_choice_options options,
					  struct dstor_choice_input input)
{
	options.for_gpu = true;

	struct dstor_choice choice = choose(options, input);

	cr_assert(!choice.stages.compression ||
		  (choice.stages.compression == DSTOR_COMPRESSION_GDEFLATE && !choice.stages.bcpack));
	return choice;
}

Test(choice, for_a_gpu_auto_keeps_the_best_of_what_it_decodes)
{
	for (enum dstor_block_format format = DSTOR_BLOCK_NONE; format <= DSTOR_BLOCK_BC7; format++) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			struct dstor_choice_input input = make_input(kind, format, 8192);
			struct dstor_choice smallest = choose_for_gpu(OPTIONS(0), input);
			struct dstor_choice soonest =
				choose_for_gpu(OPTIONS(.optimize = DSTOR_OPTIMIZE_SPEED), input);
			struct dstor_choice named[] = {
				choose_for_gpu(OPTIONS(.codec = DSTOR_CODEC_NONE), input),
				choose_for_gpu(OPTIONS(.codec = DSTOR_CODEC_BCPACK), input),
				choose_for_gpu(OPTIONS(.codec = DSTOR_CODEC_GDEFLATE,
						       .level = format ? 12 : 0, .shuffle = true),
					       input),
			};

			for (size_t i = 0; i < DSTOR_COUNT_OF(named); i++)
				cr_assert(smallest.stored_size <= named[i].stored_size &&
						  dstor_cost_on_gpu(&soonest, input.size) <=
							  dstor_cost_on_gpu(&named[i], input.size),
					  "format %d, kind %d, rival %zu", format, kind, i);
			cr_assert_neq(choose(OPTIONS(0), input).stages.compression,
				      DSTOR_COMPRESSION_GDEFLATE);
		}
	}
	cr_assert_eq(
		choose_for_gpu(OPTIONS(.codec = DSTOR_CODEC_BCPACK), make_input(TEXT, DSTOR_BLOCK_NONE, SIZE))
			.stages.compression,
		DSTOR_COMPRESSION_GDEFLATE);
}

Test(choice, speed_for_a_gpu_stores_only_what_barely_shrinks)
{
	struct dstor_choice_options speed = {.optimize = DSTOR_OPTIMIZE_SPEED};
	struct dstor_choice_input barely = make_input(NOISE, DSTOR_BLOCK_NONE, SIZE);
	uint8_t *bytes = memcpy(test_alloc(SIZE), barely.bytes, SIZE);

	barely.bytes = memset(bytes, 0, SIZE / 40);
	cr_assert_lt(choose_for_gpu(OPTIONS(0), barely).stored_size, SIZE);
	cr_assert_eq(choose_for_gpu(speed, barely).stored_size, SIZE);
	memset(bytes, 0, SIZE / 20);
	cr_assert_lt(choose_for_gpu(speed, barely).stored_size, SIZE);
	cr_assert(choose_for_gpu(speed, make_input(PICTURE, DSTOR_BLOCK_BC1, SIZE)).stages.bcpack);
}

Test(choice, refuses_what_does_not_go_together)
{
	DSTOR_CLEANUP(dstor_chooser_freep) struct dstor_chooser *chooser = NULL;
	struct dstor_choice_input input = make_input(FLAT, DSTOR_BLOCK_NONE, 101);
	struct dstor_choice choice;

	assert_fails(dstor_chooser_new(&OPTIONS(.codec = DSTOR_CODEC_ZSTD, .zopfli = true), 0, &chooser),
		     EINVAL, "zopfli needs");
	for (enum dstor_pack_codec codec = DSTOR_CODEC_ZLIB; codec <= DSTOR_CODEC_LZ4; codec++)
		assert_fails(dstor_chooser_new(&OPTIONS(.codec = codec, .for_gpu = true), 0, &chooser),
			     EINVAL, "a GPU cannot decode");
	assert_fails(dstor_chooser_new(&OPTIONS(.optimize = 2), 0, &chooser), EINVAL, "optimization 2");
	assert_ok(dstor_chooser_new(&OPTIONS(0), 100, &chooser));
	assert_fails(dstor_chooser_run(chooser, &input, test_alloc(101), &choice), E2BIG, "101 bytes");
}

/* The GDeflate shader. The harness holds each stream's bytes and verdict against the CPU's. */
#include "base/util.h"
#include "codec/compress.h"
#include "tests/gdeflate/forge.h"
#include "tests/vulkan/decode/harness.h"

#include <glob.h>
#include <string.h>

enum {
	TILE = GDEFLATE_TILE_BYTES,
	ONE_TILE_START = GDEFLATE_HEADER_BYTES + GDEFLATE_WORD_BYTES,
};

static struct harness *harness;
static uint64_t state;

static uint32_t below(uint32_t limit)
{
	return (uint32_t)test_random_below(&state, limit);
}

static struct harness_stream stream_of(const char *name, const void *source, size_t source_size, size_t size)
{
	return (struct harness_stream){.name = name,
				       .pipeline = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE,
						    .source_size = (uint32_t)source_size,
						    .output_size = (uint32_t)size},
				       .source = source,
				       .source_skew = (uint8_t)below(256),
				       .dest_skew = (uint8_t)below(256),
				       .abuts = below(4) == 0,
				       .is_in_host_memory = below(2)};
}

static void add_forged(const char *name, struct forged forged)
{
	harness_add(harness, stream_of(name, forged.stream, forged.stream_size, forged.size));
}

static void assert_all_decode(void)
{
	size_t count = harness->count;

	cr_assert_eq(harness_run(harness).decoded, count);
}

static void check_each_rule(void)
{
	unsigned valid = 0;

	for (const struct forge_case *rule = forge_cases; rule < forge_cases + forge_case_count; rule++) {
		add_forged(rule->name, rule->make(rule->variant));
		valid += rule->valid;
	}

	struct harness_tally tally = harness_run(harness);

	cr_assert_eq(tally.decoded, valid);
	cr_assert_eq(tally.rejected, forge_case_count - valid);
}

/* Every size up to a few of the shader's windows, and then some of several tiles. */
static void check_random_blocks(void)
{
	for (uint32_t size = 0; size < 540; size++)
		add_forged(test_format("%u bytes", size), forge_random_stream(test_random(&state), size));
	for (unsigned i = 0; i < 8; i++)
		add_forged(test_format("large stream %u", i),
			   forge_random_stream(test_random(&state), i < 2 ? TILE + i : below(3 * TILE)));
	assert_all_decode();
}

static void check_overlapping_matches(void)
{
	for (uint32_t distance = 1; distance < 300; distance += distance < 20 ? 1 : 1 + below(8)) {
		forge_begin(1);
		forge_fixed(true);
		for (uint32_t i = 0; i < distance; i++)
			forge_symbol(below(256));
		forge_match(600 + below(600), distance);
		/* Each of these reads the one before. */
		for (unsigned i = 0; i < 100; i++) {
			forge_symbol(below(256));
			forge_match(3 + below(6), 1 + below(distance));
		}
		forge_end_block();
		add_forged(test_format("distance %u", distance), forge_end(0));
	}
	assert_all_decode();
}

/*
 * llvmpipe silently ends a shader's loops after 65535 passes in all. These tiles take the most: all the
 * blocks that one may have, with every code length spelled out, and either a pass for each 32 bytes or the
 * deepest chains.
 */
static void check_slowest_tiles(void)
{
	struct forge_lengths lengths;

	for (unsigned symbol = 0; symbol < GDEFLATE_LITLEN_SYMBOLS; symbol++)
		lengths.litlen[symbol] = (uint8_t)gdeflate_fixed_litlen_bits(symbol);
	memset(lengths.distance, GDEFLATE_FIXED_DISTANCE_BITS, sizeof(lengths.distance));
	for (uint32_t length = 0; length <= GDEFLATE_MATCH_MIN; length += GDEFLATE_MATCH_MIN) {
		forge_begin(1);
		for (uint32_t block = 1, size = 0; block <= GDEFLATE_BLOCKS_MAX; block++) {
			forge_dynamic(block == GDEFLATE_BLOCKS_MAX, &lengths);
			for (uint32_t end = block * (TILE / GDEFLATE_BLOCKS_MAX); size < end; size++)
				if (length && size && size + length <= end) {
					forge_match(length, 1);
					size += length - 1;
				} else {
					forge_symbol(below(256));
				}
			forge_end_block();
		}
		add_forged(length ? "chained matches" : "literals", forge_end(0));
	}
	assert_all_decode();
}

/* Also behind the decoder's other kernels, which then read scratch. */
static void check_our_encoder(void)
{
	enum {
		SIZE = 2 * TILE,
		CAPACITY = 3 * TILE
	};
	uint8_t *plain = test_alloc(SIZE), *packed = test_alloc(CAPACITY);

	test_fill_compressible(plain, SIZE, test_random(&state));
	test_fill(plain + TILE / 2, TILE / 4, test_random(&state));
	memset(plain + TILE - 5000, 0, 20000);
	for (int level = 1; level <= 12; level += 5) {
		DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;

		assert_ok(dstor_compressor_new(DSTOR_COMPRESSION_GDEFLATE, level, &compressor));

		ssize_t size = dstor_compressor_run(compressor, plain, SIZE, packed, CAPACITY);

		cr_assert_gt(size, 0);

		struct harness_stream stream = stream_of(test_format("level %d", level), packed, size, SIZE);

		if (level == 6)
			stream.pipeline.rows = (struct dstor_rows){.row_bytes = 1000, .row_pitch = 1024};
		if (level == 11) {
			stream.pipeline.stages.shuffle = DSTOR_SHUFFLE_FIELDS;
			stream.pipeline.stages.block_format = DSTOR_BLOCK_BC3;
		}
		harness_add(harness, stream);
	}
	assert_all_decode();
}

static void check_damage(void)
{
	for (unsigned i = 0; i < 600; i++) {
		struct forged forged =
			forge_random_stream(test_random(&state), 1 + below(i % 50 ? 1500 : TILE));
		uint32_t body = forged.stream_size - ONE_TILE_START, start = below(body);

		if (i % 6 == 0)
			test_fill(forged.stream + ONE_TILE_START + start, body - start, test_random(&state));
		else if (i % 6 == 1)
			test_fill(forged.stream + ONE_TILE_START, body, test_random(&state));
		else if (i % 6 == 2)
			forged.stream[below(ONE_TILE_START + GDEFLATE_WORD_BYTES)] ^=
				(uint8_t)(1 << below(8));
		else
			forged.stream[ONE_TILE_START + start] ^= (uint8_t)(1 << below(8));
		add_forged(test_format("damaged stream %u", i), forged);
	}

	struct harness_tally tally = harness_run(harness);

	/* A flipped bit often changes only a literal. */
	cr_assert(tally.decoded >= 50 && tally.rejected >= 200 && !tally.declined, "%u, %u and %u",
		  tally.decoded, tally.rejected, tally.declined);
}

/* The host plans for one stream, and the shader then finds other bytes. */
static void check_changing_streams(void)
{
	for (unsigned i = 0; i < 30; i++) {
		struct forged forged = forge_random_stream(test_random(&state), 1 + below(4000));
		struct harness_stream stream =
			stream_of("a changing stream", forged.stream, forged.stream_size, forged.size);
		uint8_t *changed = memcpy(test_alloc(forged.stream_size), forged.stream, forged.stream_size);
		uint32_t start = i % 2 ? below(forged.stream_size) : 0;

		test_fill(changed + start, forged.stream_size - start, test_random(&state));
		stream.changed_source = changed;
		harness_add(harness, stream);
	}
	cr_assert_geq(harness_run(harness).rejected, 15);
}

static void open_harness(bool portable)
{
	harness = harness_open(&(struct dstor_gpu_decoder_options){.portable = portable});
	state = test_seed();
}

/* Compiling takes longer than decoding, so one harness serves all. */
static void check_all(bool portable)
{
	open_harness(portable);
	check_each_rule();
	check_random_blocks();
	check_overlapping_matches();
	check_slowest_tiles();
	check_our_encoder();
	check_damage();
	check_changing_streams();
	harness_close(harness);
}

Test(gdeflate, subgroups_of_any_size_agree_with_the_cpu)
{
	check_all(true);
}

Test(gdeflate, subgroups_of_32_agree_with_the_cpu)
{
	const char *driver = getenv("DSTOR_TEST_VULKAN");

	if (!driver || strcmp(driver, "gpu") != 0)
		cr_skip_test("lavapipe has no subgroups of 32");
	check_all(false);
}

Test(gdeflate, the_reference_encoders_streams_decode)
{
	glob_t found;

	cr_assert_eq(glob(test_data_path("formats/gdeflate/*.gdeflate"), 0, NULL, &found), 0);
	open_harness(false);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t source_size;
		const uint8_t *source = test_read_file(found.gl_pathv[i], &source_size);
		uint16_t tiles;
		uint32_t sizes;

		memcpy(&tiles, source + 2, sizeof(tiles));
		memcpy(&sizes, source + 4, sizeof(sizes));

		uint32_t last = sizes >> GDEFLATE_LAST_TILE_SHIFT;

		harness_add(harness, stream_of(found.gl_pathv[i], source, source_size,
					       (size_t)(tiles - 1) * TILE + (last ? last : TILE)));
	}
	assert_all_decode();
	harness_close(harness);
	globfree(&found);
}

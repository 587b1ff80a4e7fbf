#include "codec/gdeflate/encode.h"

#include "base/util.h"
#include "bench/codec/reference.h"
#include "codec/compress.h"
#include "codec/gdeflate/format.h"
#include "tests/codec/harness.h"

#include <glob.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>

enum {
	TILE = GDEFLATE_TILE_BYTES,
	SAMPLE_MAX = 3 * TILE,
	LEVELS = 12,
};

typedef void stream_check(const uint8_t *stream, size_t stream_size, const uint8_t *data, size_t size);

static void check_decodes(const uint8_t *stream, size_t stream_size, const uint8_t *data, size_t size)
{
	struct dstor_stages stages = {.compression = DSTOR_COMPRESSION_GDEFLATE};
	struct dstor_pipeline pipeline = harness_pipeline(stages, stream_size, size);
	struct outcome outcome = harness_run(&pipeline, stream);

	cr_assert(outcome.result == 0 && memcmp(outcome.dest, data, size) == 0, "%zu bytes", size);
}

/* Stretches for each kind of block, and for the shortest and longest codes, matches and distances. */
static void fill_varied(uint8_t *data, size_t size, uint64_t *random)
{
	for (size_t at = 0, end; at < size; at = end) {
		size_t distance = 1 + test_random_below(random, 1 << test_random_below(random, 17));
		unsigned kind = (unsigned)test_random_below(random, 6);

		end = at + (kind == 0 ? 250 + test_random_below(random, 16)
				      : 1 + test_random_below(random, 1 << test_random_below(random, 18)));
		end = dstor_min(end, size);
		if (kind <= 2 && distance <= at)
			for (size_t i = at; i < end; i++)
				data[i] = data[i - distance];
		else if (kind == 3)
			for (size_t i = at; i < end; i++)
				data[i] =
					(uint8_t)(distance + __builtin_ctzll(test_random(random) | 1 << 30));
		else
			(kind == 4 ? test_fill_compressible : test_fill)(data + at, end - at,
									 test_random(random));
	}
}

static size_t pick_size(uint64_t *random)
{
	if (test_random_below(random, 8) == 0)
		return (1 + test_random_below(random, 2)) * TILE - 1 + test_random_below(random, 3);
	return test_random_below(random, SAMPLE_MAX >> test_random_below(random, 12));
}

static void check_seeded_streams(unsigned rounds, stream_check *check)
{
	uint8_t *data = test_alloc(SAMPLE_MAX), *stream = test_alloc(dstor_gdeflate_bound(SAMPLE_MAX));
	uint64_t random = test_seed();

	for (int level = 1; level <= LEVELS; level++) {
		DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;

		assert_ok(dstor_compressor_new(DSTOR_COMPRESSION_GDEFLATE, level, &compressor));
		for (unsigned i = 0; i < rounds; i++) {
			size_t size = pick_size(&random);

			fill_varied(data, size, &random);

			ssize_t stream_size = dstor_compressor_run(compressor, data, size, stream,
								   dstor_compressor_bound(compressor, size));

			cr_assert_gt(stream_size, 0, "level %d, round %u", level, i);
			check(stream, (size_t)stream_size, data, size);
		}
	}
}

Test(gdeflate_encode, seeded_streams_come_back_within_the_bound)
{
	check_seeded_streams(20, check_decodes);
}

Test(gdeflate_encode, noise_meets_the_documented_bound)
{
	uint8_t *noise = test_alloc(2 * (size_t)TILE);
	size_t stream_size;

	test_fill(noise, 2 * (size_t)TILE, test_seed());
	for (size_t size = 0; size <= 2 * (size_t)TILE;
	     size += size < 200 || size % TILE > TILE - 40 ? 1 : dstor_min(9001, TILE - 39 - size % TILE)) {
		uint8_t *stream = harness_compress(DSTOR_COMPRESSION_GDEFLATE, 1, noise, size, &stream_size);

		cr_assert_leq(stream_size, dstor_gdeflate_bound(size), "%zu bytes", size);
		cr_assert_leq(dstor_gdeflate_bound(size),
			      8 + size + size / TILE * 140 + (size % TILE ? 236 : 0), "%zu bytes", size);
		check_decodes(stream, stream_size, noise, size);
	}
	cr_assert_eq(stream_size, 8 + 2 * (TILE + 140));
}

Test(gdeflate_encode, nothing_is_a_header_alone)
{
	size_t size;
	uint8_t *stream = harness_compress(DSTOR_COMPRESSION_GDEFLATE, 0, NULL, 0, &size);

	cr_assert(size == 8 && memcmp(stream, "\x04\xfb\0\0\x01\0\0\0", 8) == 0);
}

/* As matches of 258, with 16 more bits each, it would take 500 bytes more. */
Test(gdeflate_encode, a_long_run_becomes_one_match)
{
	size_t size;

	for (int level = 1; level <= LEVELS; level++) {
		harness_compress(DSTOR_COMPRESSION_GDEFLATE, level, test_alloc(TILE), TILE, &size);
		cr_assert_leq(size, 8 + 4 + 2 * GDEFLATE_TILE_SOURCE_MIN, "level %d", level);
	}
}

Test(gdeflate_encode, too_little_room_gives_0_and_no_byte_past_it)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	size_t size = TILE + 500, needed;
	uint8_t *data = test_alloc(size);

	test_fill(data + TILE, 500, test_seed());
	harness_compress(DSTOR_COMPRESSION_GDEFLATE, 1, data, size, &needed);
	assert_ok(dstor_compressor_new(DSTOR_COMPRESSION_GDEFLATE, 1, &compressor));

	uint8_t *stream = memset(test_alloc(needed + 8), 0xa5, needed + 8);

	for (size_t capacity = 0; capacity <= needed; capacity++) {
		cr_assert_eq(dstor_compressor_run(compressor, data, size, stream, capacity),
			     capacity < needed ? 0 : (ssize_t)needed);
		cr_assert(memcmp(stream + capacity, "\xa5\xa5\xa5\xa5\xa5\xa5\xa5\xa5", 8) == 0,
			  "room for %zu", capacity);
	}
}

/* libdeflate's stream, after as many empty stored blocks as @context says. */
static size_t deflate_after_empty_blocks(void *context, const void *source, size_t size, void *dest,
					 size_t capacity)
{
	static const uint8_t empty[] = {0, 0, 0, 0xff, 0xff};
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
	size_t start = *(size_t *)context * sizeof(empty);

	for (size_t at = 0; at < start; at += sizeof(empty))
		memcpy((uint8_t *)dest + at, empty, sizeof(empty));
	size = libdeflate_deflate_compress(compressor, source, size, (uint8_t *)dest + start,
					   capacity - start);
	libdeflate_free_compressor(compressor);
	return start + size;
}

Test(gdeflate_encode, the_limits_on_blocks_and_tiles_are_kept)
{
	size_t empty_blocks, size = 4000, capacity = DSTOR_MIB;
	DSTOR_CLEANUP(dstor_freep)
	struct dstor_gdeflate_encoder *encoder =
		dstor_gdeflate_encoder_new(deflate_after_empty_blocks, &empty_blocks);
	uint8_t *zeros = test_alloc(size), *stream = test_alloc(capacity);

	for (empty_blocks = GDEFLATE_BLOCKS_MAX - 1; empty_blocks <= GDEFLATE_BLOCKS_MAX; empty_blocks++) {
		size_t stream_size = dstor_gdeflate_encode(encoder, zeros, size, stream, capacity);

		cr_assert_eq(stream_size == dstor_gdeflate_bound(size), empty_blocks == GDEFLATE_BLOCKS_MAX);
		check_decodes(stream, stream_size, zeros, size);
	}
	cr_assert_eq(
		dstor_gdeflate_encode(encoder, NULL, (size_t)GDEFLATE_TILES_MAX * TILE + 1, stream, capacity),
		0);
}

/* ---- The reference decoder: a shared library built from the branch gdeflate of NVIDIA/libdeflate ---- */

static struct reference *reference;

static void open_reference(void)
{
	const char *path = getenv("DSTOR_TEST_GDEFLATE_REFERENCE");

	if (!path)
		cr_skip_test("DSTOR_TEST_GDEFLATE_REFERENCE names no library");
	assert_ok(reference_new(path, &reference));
}

/* It does not look for the end of its input, so that lies at an unreadable page. */
static void check_in_reference(const uint8_t *stream, size_t stream_size, const uint8_t *data, size_t size)
{
	size_t room = dstor_align_up(stream_size, TILE);
	uint8_t *memory = mmap(NULL, room + TILE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	DSTOR_CLEANUP(dstor_freep) uint8_t *output = calloc(size + 1, 1);

	cr_assert(output && memory != MAP_FAILED && mprotect(memory, room, PROT_READ | PROT_WRITE) == 0);
	stream = memcpy(memory + room - stream_size, stream, stream_size);
	cr_assert(reference_decode(reference, stream, (uint32_t)stream_size, output, (uint32_t)size) &&
			  memcmp(output, data, size) == 0,
		  "%zu bytes", size);
	munmap(memory, room + TILE);
}

Test(gdeflate_encode, the_reference_decodes_seeded_streams)
{
	open_reference();
	check_seeded_streams(500, check_in_reference);
	reference_free(reference);
}

Test(gdeflate_encode, the_reference_decodes_real_textures)
{
	char *pattern = test_data_path("textures/dds");
	glob_t files;

	open_reference();
	cr_assert_eq(glob(test_format("%s/*.dds", pattern), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		size_t size, stream_size;
		uint8_t *data = test_read_file(files.gl_pathv[i], &size);
		uint8_t *stream = harness_compress(DSTOR_COMPRESSION_GDEFLATE, 1 + (int)(i % LEVELS), data,
						   size, &stream_size);

		check_in_reference(stream, stream_size, data, size);
	}
	globfree(&files);
	reference_free(reference);
}

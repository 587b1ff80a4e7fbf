/* Requests with stages, from enqueue to the last byte. tests/codec has the stages themselves. */
#include "codec/compression.h"
#include "tests/client/fixture.h"

#include "codec/shuffle.h"
#include "codec/swizzle.h"

#include <libdeflate.h>
#include <string.h>

enum {
	TILE = DSTOR_SWIZZLE_TILE_BYTES
};

static struct dstor_stages random_stages(uint64_t *random)
{
	static const uint8_t formats[] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC3, DSTOR_BLOCK_BC4, DSTOR_BLOCK_BC5};

	return (struct dstor_stages){
		.compression = (uint8_t)test_random_below(random, DSTOR_COMPRESSION_COUNT),
		.shuffle = (uint8_t)test_random_below(random, DSTOR_SHUFFLE_XBOX_STRIPES + 1),
		.swizzle = (uint8_t)test_random_below(random, DSTOR_SWIZZLE_3D_FROM_ROWS + 1),
		.block_format = formats[test_random_below(random, 4)],
		.element_bytes = (uint8_t)(1 << test_random_below(random, 5)),
	};
}

static const uint8_t *encode(struct dstor_stages stages, const uint8_t *bytes, uint32_t size,
			     uint32_t *stream_size)
{
	if (stages.swizzle) {
		uint8_t *swizzled = test_alloc(size);

		dstor_swizzle_apply(DSTOR_SIMD_SCALAR, dstor_swizzle_inverse(stages.swizzle),
				    stages.element_bytes, bytes, swizzled, size);
		bytes = swizzled;
	}
	if (stages.shuffle) {
		uint8_t *shuffled = test_alloc(size);

		dstor_shuffle_apply(stages.shuffle, stages.block_format, bytes, shuffled, size);
		bytes = shuffled;
	}
	*stream_size = size;
	return stages.compression ? compress_bytes(stages.compression, bytes, size, stream_size) : bytes;
}

enum {
	STREAMS = 96,
	TILES_MAX = 6,
	SLOT = TILES_MAX * TILE + 4096
};

/* Streams of every kind lie side by side, as in an archive. Each decodes to the file's bytes at its index. */
static void check_mixed_streams(void)
{
	struct dstor_buffer *source = new_buffer(STREAMS * SLOT);
	struct dstor_buffer *dest = new_buffer(STREAMS * SLOT);
	struct dstor_request requests[STREAMS];
	uint64_t random = test_seed();
	uint64_t offset = 0;

	for (size_t i = 0; i < STREAMS; i++) {
		uint32_t size = TILE * (uint32_t)(i % 4 ? 1 : 1 + test_random_below(&random, TILES_MAX));
		struct dstor_request *request = &requests[i];

		*request = (struct dstor_request){
			.source_offset = offset, .dest_buffer = dest, .dest_offset = i * SLOT + i};
		request->stages = random_stages(&random);
		request->dest_size = size;

		const uint8_t *stream = encode(request->stages, the.bytes + i, size, &request->source_size);

		memcpy((char *)dstor_buffer_data(source) + offset, stream, request->source_size);
		offset = dstor_align_up(offset + request->source_size, 16);
		request->flags = (uint32_t)test_random_below(&random, 3);
		request->crc32 = request->flags == DSTOR_REQUEST_SOURCE_CRC32
					 ? libdeflate_crc32(0, stream, request->source_size)
					 : libdeflate_crc32(0, the.bytes + i, size);
		if (i % 5 == 0) {
			request->output_size = size;
			request->output_offset = (uint32_t)test_random_below(&random, size);
			request->dest_size =
				(uint32_t)test_random_below(&random, size - request->output_offset + 1);
		}
	}

	struct dstor_file *files[] = {NULL, new_file(dstor_buffer_data(source), offset, 0),
				      new_file(dstor_buffer_data(source), offset, DSTOR_FILE_CACHED)};

	for (size_t way = 0; way < DSTOR_COUNT_OF(files); way++) {
		memset(dstor_buffer_data(dest), UNTOUCHED, STREAMS * SLOT);
		for (size_t i = 0; i < STREAMS; i++) {
			requests[i].file = files[way];
			requests[i].source_buffer = files[way] ? NULL : source;
		}
		assert_ok(dstor_enqueue_reads(the.queue, requests, STREAMS, NULL, 0));
		cr_assert_eq(test_drain(the.ds, the.queue), 0, "%s", take_error(the.queue).message);

		for (size_t i = 0; i < STREAMS; i++) {
			const uint8_t *slot = (uint8_t *)dstor_buffer_data(dest) + i * SLOT;
			uint32_t size = requests[i].dest_size;

			if (!is_untouched(slot, i) ||
			    memcmp(slot + i, the.bytes + i + requests[i].output_offset, size) != 0 ||
			    !is_untouched(slot + i + size, SLOT - i - size))
				cr_assert_fail("source %zu, stream %zu", way, i);
		}
	}
	fixture_end();
}

Test(stages, run_in_any_combination_from_any_source, .init = fixture_start)
{
	check_mixed_streams();
}

Test(stages, run_when_staging_holds_only_a_few_streams)
{
	fixture_start_with(&(struct dstor_options){.staging_bytes = 512 << 10, .workers = 5});
	check_mixed_streams();
}

Test(stages, run_when_staging_holds_hardly_any)
{
	fixture_start_with(&(struct dstor_options){.staging_bytes = 64 << 10, .workers = 1});
	check_mixed_streams();
}

Test(stages, incompressible_and_empty_streams_decode, .init = fixture_start)
{
	test_fill(the.bytes, FILE_SIZE, test_seed());
	for (int compression = DSTOR_COMPRESSION_ZLIB; compression < DSTOR_COMPRESSION_COUNT; compression++) {
		assert_ok(run_request(compressed_read(compression, 0)));
		cr_assert(is_untouched(the.dest, BUFFER_SIZE));
		assert_ok(run_request(compressed_read(compression, FILE_SIZE)));
		cr_assert_arr_eq(the.dest, the.bytes, FILE_SIZE);
		memset(the.dest, UNTOUCHED, FILE_SIZE);
	}
	fixture_end();
}

static void check_fails_alone(struct dstor_request good, struct dstor_request bad, const char *words)
{
	memset(the.dest, UNTOUCHED, 4 * TILE);
	bad.dest_offset = TILE;
	bad.tag = 7;
	bad.user_data = 8;
	enqueue(the.queue, good);
	enqueue(the.queue, bad);
	good.dest_offset = 3 * TILE;
	cr_assert_eq(run_request(good), -EBADMSG, "%s", words);

	struct dstor_error error = take_error(the.queue);

	cr_assert(error.failures == 1 && error.code == -EBADMSG && error.tag == 7 && error.user_data == 8);
	cr_assert(strstr(error.message, words) && strstr(error.message, "tiles: "), "'%s' lacks '%s'",
		  error.message, words);
	cr_assert(memcmp(the.dest, the.bytes, TILE) == 0 &&
		  memcmp(the.dest + 3 * TILE, the.bytes, TILE) == 0);
	cr_assert(is_untouched(the.dest + TILE + bad.dest_size, 2 * TILE - bad.dest_size));
}

Test(stages, a_bad_stream_fails_alone_and_names_its_cause, .init = fixture_start)
{
	for (int compression = DSTOR_COMPRESSION_ZLIB; compression < DSTOR_COMPRESSION_COUNT; compression++) {
		const struct dstor_request good = compressed_read(compression, TILE);
		struct dstor_request bad = good;

		bad.source_size /= 2;
		check_fails_alone(good, bad, "at offset 0: decompress: the stream");
		bad.source_size = 0;
		check_fails_alone(good, bad, "corrupt");

		bad = good;
		bad.file = new_file(memset(test_alloc(TILE), 0xff, TILE), TILE, 0);
		check_fails_alone(good, bad,
				  compression == DSTOR_COMPRESSION_GDEFLATE ? "GDeflate id is 255"
									    : "corrupt");

		bad = good;
		bad.dest_size = TILE + 1;
		check_fails_alone(good, bad, "decodes to 65536 bytes, not 65537");
		bad.dest_size = TILE - 1;
		check_fails_alone(good, bad,
				  compression == DSTOR_COMPRESSION_GDEFLATE ? "65536 bytes, not 65535"
									    : "more than 65535 bytes");

		bad = good;
		bad.flags = DSTOR_REQUEST_SOURCE_CRC32;
		check_fails_alone(good, bad, "source_crc: the CRC is");
		bad.flags = DSTOR_REQUEST_OUTPUT_CRC32;
		check_fails_alone(
			good, bad,
			test_format("output_crc: the CRC is %08x", libdeflate_crc32(0, the.bytes, TILE)));
	}
	fixture_end();
}

Test(stages, the_xbox_stream_gives_each_listed_hash)
{
	enum {
		HEADER = 64,
		SIZE = 16 << 20
	};
	static const struct {
		uint8_t shuffle, swizzle;
		const char *sha256;
	} steps[] = {
		{0, 0, "14b38e421a8e15d7d2ad53eb42df194271b4a117d761a7453845e982c9a890b6"},
		{DSTOR_SHUFFLE_XBOX_STRIPES, 0,
		 "84c271f5be16328280dfd9e05ec15dc630e8f243b6523a0281225515322928a7"},
		{DSTOR_SHUFFLE_XBOX, 0, "17eac03325486b45ff8c7348a6b4ad49a4fdc0d60afcac13111b106290a1b08e"},
		{DSTOR_SHUFFLE_XBOX, DSTOR_SWIZZLE_2D_TO_ROWS,
		 "9b04e04e1afb3f3de64133cc08204e9bdbc97a5e40954398e1da04aa6fa6f016"},
	};
	const char *path = test_data_path("xbox/BC3_shuffled_compressed.bin");

	fixture_start();

	struct dstor_request request = {
		.source_offset = HEADER, .dest_buffer = new_buffer(SIZE), .dest_size = SIZE};

	assert_ok(dstor_file_open(the.ds, path, 0, &request.file));
	request.source_size = (uint32_t)dstor_file_size(request.file) - HEADER;
	for (size_t i = 0; i < DSTOR_COUNT_OF(steps); i++) {
		request.stages = (struct dstor_stages){DSTOR_COMPRESSION_ZLIB,
						       0,
						       steps[i].shuffle,
						       steps[i].swizzle,
						       DSTOR_BLOCK_BC3,
						       16,
						       {0}};
		assert_ok(run_request(request));

		const char *output = test_write_file("output", dstor_buffer_data(request.dest_buffer), SIZE);
		char *sum = test_run(TEST_ARGS("/usr/bin/env", "sha256sum", output)).out;

		cr_assert(strncmp(sum, steps[i].sha256, 64) == 0, "step %zu gave %s", i, sum);
	}
	fixture_end();
}

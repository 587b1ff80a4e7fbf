/* Requests with the bcpack stage, from enqueue to the last byte. tests/bcpack has the codec itself. */
#include "tests/client/fixture.h"

#include "codec/swizzle.h"
#include "tests/bcpack/paint.h"

#include <libdeflate.h>
#include <string.h>

enum {
	TILE = DSTOR_SWIZZLE_TILE_BYTES
};

/* Paints @tiles tiles into the.bytes, and returns the request that loads them from a new file. */
static struct dstor_request bcpack_read(enum dstor_block_format format, enum dstor_compression compression,
					uint32_t tiles)
{
	unsigned block_bytes = dstor_bcpack_block_bytes(format);
	struct dstor_bcpack_surface surface = {1024 / block_bytes, 64 * tiles, 1};
	struct dstor_request request = plain_read(0, tiles * TILE, 0);
	size_t size;

	paint_surfaces((struct paint){format, test_seed(), .eventful = true}, &surface, 1, the.bytes);

	const uint8_t *stream = paint_encode(format, &surface, 1, the.bytes, &size);

	cr_assert_lt(size, request.dest_size);
	request.source_size = (uint32_t)size;
	if (compression) {
		request.intermediate_size = (uint32_t)size;
		stream = compress_bytes(compression, stream, size, &request.source_size);
	}
	request.file = new_file(stream, request.source_size, 0);
	request.stages = (struct dstor_stages){.compression = (uint8_t)compression,
					       .bcpack = 1,
					       .block_format = (uint8_t)format,
					       .element_bytes = (uint8_t)block_bytes};
	return request;
}

static void check_gives(struct dstor_request request, const uint8_t *expected, size_t size)
{
	memset(the.dest, UNTOUCHED, size + TILE);
	request.dest_offset = 3;
	cr_assert_eq(run_request(request), 0, "%s", take_error(the.queue).message);
	cr_assert(is_untouched(the.dest, 3) && memcmp(the.dest + 3, expected, size) == 0 &&
			  is_untouched(the.dest + 3 + size, TILE - 3),
		  "format %u, compression %u", request.stages.block_format, request.stages.compression);
}

Test(bcpack, loads_every_format_alone_and_behind_a_compressor, .init = fixture_start)
{
	for (int format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		struct dstor_request request = bcpack_read(format, 1 + format % DSTOR_COMPRESSION_LZ4, 1);

		request.flags = DSTOR_REQUEST_OUTPUT_CRC32;
		request.crc32 = libdeflate_crc32(0, the.bytes, TILE);
		check_gives(request, the.bytes, TILE);
		check_gives(bcpack_read(format, DSTOR_COMPRESSION_NONE, 1), the.bytes, TILE);
	}
	fixture_end();
}

/* Staging is too small for the scratch memory, which then comes with the request. */
Test(bcpack, is_followed_by_a_swizzle_and_a_pitch)
{
	enum {
		TILES = 3,
		SIZE = TILES * TILE,
		ROW = 1024,
		PITCH = 1280,
	};
	uint8_t *swizzled = test_alloc(SIZE), *rows = test_alloc((size_t)SIZE / ROW * PITCH);

	fixture_start_with(&(struct dstor_options){.staging_bytes = 64 << 10, .workers = 1});
	for (int i = 0; i < 2; i++) {
		struct dstor_request request =
			bcpack_read(DSTOR_BLOCK_BC3, i * DSTOR_COMPRESSION_ZSTD, TILES);

		dstor_swizzle_apply(DSTOR_SIMD_SCALAR, DSTOR_SWIZZLE_2D_FROM_ROWS, 16, the.bytes, swizzled,
				    SIZE);
		for (int swizzles = 0; swizzles < 2; swizzles++) {
			const uint8_t *output = swizzles ? swizzled : the.bytes;

			request.stages.swizzle = swizzles ? DSTOR_SWIZZLE_2D_FROM_ROWS : DSTOR_SWIZZLE_NONE;
			request.dest_row_bytes = request.dest_row_pitch = 0;
			check_gives(request, output, SIZE);

			memset(rows, UNTOUCHED, (size_t)SIZE / ROW * PITCH);
			for (size_t y = 0; y < SIZE / ROW; y++)
				memcpy(rows + y * PITCH, output + y * ROW, ROW);
			request.dest_row_bytes = ROW;
			request.dest_row_pitch = PITCH;
			check_gives(request, rows, (size_t)SIZE / ROW * PITCH);
		}
	}
	fixture_end();
}

static void check_fails(struct dstor_request bad, const char *words)
{
	memset(the.dest, UNTOUCHED, 2 * (size_t)TILE);
	cr_assert_eq(run_request(bad), -EBADMSG, "%s", words);

	struct dstor_error error = take_error(the.queue);

	cr_assert(strstr(error.message, words), "'%s' lacks '%s'", error.message, words);
	cr_assert(is_untouched(the.dest + bad.dest_size, 2 * TILE - bad.dest_size));
}

Test(bcpack, a_bad_stream_names_its_stage_and_cause, .init = fixture_start)
{
	struct dstor_request good = bcpack_read(DSTOR_BLOCK_BC7, DSTOR_COMPRESSION_NONE, 1), bad = good;

	bad.source_size--;
	check_fails(bad, "bcpack: the stream is corrupt");
	bad = good;
	bad.stages.block_format = DSTOR_BLOCK_BC6H;
	check_fails(bad, "another block_format");
	bad = good;
	bad.dest_size = TILE + 16;
	check_fails(bad, "bcpack: the stream decodes to 65536 bytes, not 65552");
	bad.dest_size = TILE - 16;
	check_fails(bad, "more than 65520 bytes");

	bad = good = bcpack_read(DSTOR_BLOCK_BC7, DSTOR_COMPRESSION_ZLIB, 1);
	bad.intermediate_size++;
	check_fails(bad, test_format("decompress: the stream decodes to %u bytes, not %u",
				     good.intermediate_size, bad.intermediate_size));
	check_gives(good, the.bytes, TILE);
	fixture_end();
}

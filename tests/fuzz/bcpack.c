/*
 * The first byte gives the format, and says what follows: a stream, on which all decoders must agree, or
 * surfaces and their blocks, which must come back from the encoder.
 */
#include "base/util.h"
#include "codec/pipeline.h"
#include "tests/bcpack/levels.h"
#include "tests/bcpack/paint.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum {
	ENCODES = 0x80,
	CAPACITY = 136 * 1024,	   /* above the largest patch */
	ENCODED_BLOCKS_MAX = 1536, /* above the least that starts a second sheet */
	SURFACES = 2,
	FIRST_SHEET_BLOCKS = 3, /* where a stream has that number */
};

struct shape {
	uint8_t columns, rows;
};

/* A stream that fails is shown with its first sheet's size, with which it may get as far as its patches. */
static struct decoded decode(enum dstor_block_format format, const uint8_t *stream, size_t size,
			     size_t capacity)
{
	struct decoded decoded = levels_decode(format, stream, size, capacity);
	uint32_t blocks = 0;

	if (size >= FIRST_SHEET_BLOCKS + sizeof(blocks))
		memcpy(&blocks, stream + FIRST_SHEET_BLOCKS, sizeof(blocks));

	size_t claimed = dstor_min((uint64_t)blocks * dstor_bcpack_block_bytes(format), capacity);
	struct dstor_pipeline pipeline = {
		.stages = {.bcpack = 1, .block_format = (uint8_t)format},
		.source_size = (uint32_t)size,
		.output_size = (uint32_t)(decoded.result < 0 ? claimed : (size_t)decoded.result)};

	fuzz_observer(&pipeline, stream);
	return decoded;
}

static void round_trip(enum dstor_block_format format, const uint8_t *data, size_t size)
{
	struct dstor_bcpack_surface surfaces[SURFACES];
	struct shape shapes[SURFACES];

	if (size <= sizeof(shapes))
		return;
	memcpy(shapes, data, sizeof(shapes));
	data += sizeof(shapes);
	size -= sizeof(shapes);
	for (size_t i = 0; i < SURFACES; i++)
		surfaces[i] = (struct dstor_bcpack_surface){shapes[i].columns + 1U, shapes[i].rows + 1U, 1};

	size_t plain_size = paint_size(format, surfaces, SURFACES), stream_size;

	if (plain_size / dstor_bcpack_block_bytes(format) > ENCODED_BLOCKS_MAX)
		return;

	/* The bytes come again and again, so that even noise is coded. */
	uint8_t *blocks = fuzz_buffer(plain_size, 0);

	for (size_t at = 0; at < plain_size; at += size)
		memcpy(blocks + at, data, dstor_min(size, plain_size - at));

	const uint8_t *stream = paint_encode(format, surfaces, SURFACES, blocks, &stream_size);
	struct decoded decoded = decode(format, stream, stream_size, plain_size);

	fuzz_assert(decoded.result == (ssize_t)plain_size && memcmp(decoded.bytes, blocks, plain_size) == 0);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	enum dstor_block_format format = size ? data[0] % 8 : DSTOR_BLOCK_NONE;

	if (format && (data[0] & ENCODES))
		round_trip(format, data + 1, size - 1);
	else if (format)
		decode(format, data + 1, size - 1, CAPACITY);
}

static size_t add_stream(enum dstor_block_format format, struct dstor_bcpack_surface surface,
			 const uint8_t *blocks)
{
	static uint8_t seed[CAPACITY];
	size_t size;
	const uint8_t *stream = paint_encode(format, &surface, 1, blocks, &size);

	seed[0] = (uint8_t)format;
	memcpy(seed + 1, stream, size);
	fuzz_seed(seed, 1 + size);
	return size;
}

static void add_picture(struct paint paint, struct dstor_bcpack_surface surface,
			struct dstor_bcpack_surface used)
{
	static uint8_t blocks[CAPACITY];

	paint_surfaces(paint, &surface, 1, blocks);
	paint_overhang(paint.format, surface, used, blocks);
	fuzz_assert(add_stream(paint.format, surface, blocks) < paint_size(paint.format, &used, 1));
}

/* Small seeds keep the fuzzer fast. */
void fuzz_make_seeds(void)
{
	static const struct dstor_bcpack_surface small = {8, 12, 1}, narrow = {3, 70, 1}, wide = {130, 8, 1};
	static uint8_t flat[8 * 12 * 16];

	memset(flat, 0x43, sizeof(flat));
	for (enum dstor_block_format format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		struct paint paint = {format, format, .signed_halves = format == DSTOR_BLOCK_BC5,
				      .eventful = true};
		uint8_t seed[1 + SURFACES * sizeof(struct shape) + 24 * 16] = {(uint8_t)(ENCODES | format), 7,
									       11};

		add_picture(paint, small, small);
		add_picture(paint, narrow, narrow);
		add_picture(paint, wide, (struct dstor_bcpack_surface){67, 8, 1});
		/* A flat stream takes few bits, so more of the changes to it still decode. */
		add_stream(format, small, flat);

		paint_surfaces(paint, &(struct dstor_bcpack_surface){8, 3, 1}, 1,
			       seed + 1 + SURFACES * sizeof(struct shape));
		fuzz_seed(seed, sizeof(seed));
	}
}

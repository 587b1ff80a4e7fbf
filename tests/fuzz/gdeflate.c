/*
 * All decoders must agree. The first byte says what follows: a whole stream, which is asked for the size that
 * its header gives, or two bytes of a size and one tile, which get a valid container.
 */
#include "base/util.h"
#include "codec/gdeflate/container.h"
#include "codec/pipeline.h"
#include "tests/fuzz/fuzz.h"
#include "tests/gdeflate/forge.h"
#include "tests/gdeflate/levels.h"

#include <string.h>

enum {
	LONE_TILE = 1,
	LONE_TILE_HEAD = 3,
	LONE_TILE_CONTAINER = GDEFLATE_HEADER_BYTES + GDEFLATE_WORD_BYTES,
};

static void decode_stream(const uint8_t *stream, size_t stream_size)
{
	struct dstor_gdeflate_container container;
	uint32_t detail;

	dstor_gdeflate_parse(stream, (uint32_t)stream_size, 0, &container, &detail);

	struct dstor_pipeline pipeline = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE,
					  .source_size = (uint32_t)stream_size,
					  .output_size =
						  (uint32_t)dstor_min(container.size, FORGE_PLAIN_MAX)};

	gdeflate_decode_everywhere(stream, pipeline.source_size, pipeline.output_size);
	fuzz_observer(&pipeline, stream);
}

static void decode_tile(const uint8_t *data, size_t size)
{
	uint32_t tile_size = (uint32_t)dstor_align_down(size - LONE_TILE_HEAD, GDEFLATE_WORD_BYTES);
	const uint32_t head[] = {0x1fb04, 1 | (data[1] | data[2] << 8) << GDEFLATE_LAST_TILE_SHIFT,
				 tile_size};
	uint8_t *stream = fuzz_buffer(sizeof(head) + tile_size, 0);

	memcpy(mempcpy(stream, head, sizeof(head)), data + LONE_TILE_HEAD, tile_size);
	decode_stream(stream, sizeof(head) + tile_size);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	if (size < LONE_TILE_HEAD || size > FORGE_STREAM_MAX / 2)
		return;
	if (data[0] & LONE_TILE)
		decode_tile(data, size);
	else
		decode_stream(data + 1, size - 1);
}

static void add_seed(struct forged forged, bool lone_tile)
{
	static uint8_t seed[FORGE_STREAM_MAX];
	const uint8_t head[LONE_TILE_HEAD] = {lone_tile, (uint8_t)forged.size, (uint8_t)(forged.size >> 8)};
	size_t skipped = lone_tile ? LONE_TILE_CONTAINER : 0;
	uint8_t *end = mempcpy(seed, head, lone_tile ? sizeof(head) : 1);

	end = mempcpy(end, forged.stream + skipped, forged.stream_size - skipped);
	fuzz_seed(seed, (size_t)(end - seed));
}

void fuzz_make_seeds(void)
{
	for (size_t i = 0; i < forge_case_count; i++) {
		struct forged forged = forge_cases[i].make(forge_cases[i].variant);

		add_seed(forged, forged.size <= GDEFLATE_TILE_BYTES);
	}
	for (uint32_t i = 0; i < 24; i++)
		add_seed(forge_random_stream(i, 6 * i * i), i % 4);
}

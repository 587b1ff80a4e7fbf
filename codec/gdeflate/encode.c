#include "codec/gdeflate/encode.h"

#include "base/util.h"
#include "codec/gdeflate/deal.h"
#include "codec/gdeflate/format.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* A DEFLATE encoder may give up a little before its room ends. */
	DEFLATE_ROOM = GDEFLATE_TILE_BYTES + 64,
};

struct dstor_gdeflate_encoder {
	dstor_deflate_fn *deflate;
	void *context;
	struct dstor_gdeflate_dealer dealer;
	uint8_t deflated[DEFLATE_ROOM + sizeof(uint64_t)];
};

struct dstor_gdeflate_encoder *dstor_gdeflate_encoder_new(dstor_deflate_fn *deflate, void *context)
{
	struct dstor_gdeflate_encoder *encoder = calloc(1, sizeof(*encoder));

	if (encoder) {
		encoder->deflate = deflate;
		encoder->context = context;
	}
	return encoder;
}

static size_t count_tiles(size_t size)
{
	return size / GDEFLATE_TILE_BYTES + (size % GDEFLATE_TILE_BYTES != 0);
}

static size_t table_end(size_t tiles)
{
	return GDEFLATE_HEADER_BYTES + tiles * sizeof(uint32_t);
}

size_t dstor_gdeflate_bound(size_t size)
{
	return table_end(count_tiles(size)) +
	       size / GDEFLATE_TILE_BYTES * dstor_gdeflate_stored_size(GDEFLATE_TILE_BYTES) +
	       (size % GDEFLATE_TILE_BYTES ? dstor_gdeflate_stored_size(size % GDEFLATE_TILE_BYTES) : 0);
}

/* Gives the tile's size, which may pass @capacity. */
static size_t encode_tile(struct dstor_gdeflate_encoder *encoder, const uint8_t *source, size_t size,
			  uint8_t *dest, size_t capacity)
{
	size_t dealt = SIZE_MAX;

	if (encoder->deflate(encoder->context, source, size, encoder->deflated, DEFLATE_ROOM))
		dealt = dstor_gdeflate_deal(&encoder->dealer, encoder->deflated, dest, capacity);
	return dealt < dstor_gdeflate_stored_size(size) ? dealt
							: dstor_gdeflate_store(source, size, dest, capacity);
}

static void write_word(uint8_t *dest, size_t value)
{
	uint32_t word = htole32((uint32_t)value);

	memcpy(dest, &word, sizeof(word));
}

size_t dstor_gdeflate_encode(struct dstor_gdeflate_encoder *encoder, const void *source, size_t size,
			     void *dest, size_t capacity)
{
	size_t tiles = count_tiles(size), start = table_end(tiles), end = start;
	uint8_t *stream = dest;

	if (tiles > GDEFLATE_TILES_MAX || start > capacity)
		return 0;
	capacity = dstor_min(capacity, UINT32_MAX);
	write_word(stream, GDEFLATE_ID | (GDEFLATE_ID ^ 0xff) << 8 | tiles << 16);
	write_word(stream + 4,
		   GDEFLATE_TILE_SIZE_INDEX | size % GDEFLATE_TILE_BYTES << GDEFLATE_LAST_TILE_SHIFT);

	for (size_t i = 0; i < tiles; i++) {
		size_t tile_size = encode_tile(encoder, (const uint8_t *)source + i * GDEFLATE_TILE_BYTES,
					       dstor_min(size - i * GDEFLATE_TILE_BYTES, GDEFLATE_TILE_BYTES),
					       stream + end, capacity - end);

		if (tile_size > capacity - end)
			return 0;
		/* The first entry, whose offset would be 0, has the last tile's size instead. */
		write_word(stream + table_end(i), end - start);
		write_word(stream + table_end(0), tile_size);
		end += tile_size;
	}
	return end;
}

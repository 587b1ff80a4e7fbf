/* Makes one tile of GDeflate, by dealing the codes of a DEFLATE stream over the lanes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Scratch memory, which needs no initialising. Each entry is a symbol times 16, plus its code's length. */
struct dstor_gdeflate_dealer {
	uint16_t lengths[1 << 15];
	uint16_t distances[1 << 15];
};

/*
 * @deflate is a sound RFC 1951 stream of at most 64 KiB of output, and 8 more bytes can be read after it.
 * Both give the tile's size. Where that passes @capacity, the tile is incomplete. A stream of more
 * blocks than a tile may have gives SIZE_MAX.
 */
size_t dstor_gdeflate_deal(struct dstor_gdeflate_dealer *dealer, const uint8_t *deflate, uint8_t *dest,
			   size_t capacity);
size_t dstor_gdeflate_store(const uint8_t *source, size_t size, uint8_t *dest, size_t capacity);

/* What dstor_gdeflate_store() gives, which is at most @size + 256. */
size_t dstor_gdeflate_stored_size(size_t size);

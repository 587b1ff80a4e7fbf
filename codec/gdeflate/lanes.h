/* A tile's input: the 32 bit buffers, and the words that they have yet to take. */
#pragma once

#include "codec/gdeflate/format.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

struct gdeflate_lanes {
	uint64_t bits[GDEFLATE_LANES];
	uint32_t held[GDEFLATE_LANES]; /* 32 to 63 between turns */
	const uint8_t *source;
	size_t size;
	size_t taken; /* may pass the size: such words read as 0, and the tile is refused later */
};

static inline bool gdeflate_lanes_overran(const struct gdeflate_lanes *lanes)
{
	return lanes->taken > lanes->size;
}

static inline uint32_t gdeflate_peek(const struct gdeflate_lanes *lanes, unsigned lane)
{
	return (uint32_t)lanes->bits[lane];
}

/* A turn: gives @lane's next @count bits, at most 31, and refills it. */
static inline uint32_t gdeflate_turn(struct gdeflate_lanes *lanes, unsigned lane, unsigned count)
{
	uint32_t value = gdeflate_peek(lanes, lane) & ((1U << count) - 1), word = 0;
	uint32_t held = lanes->held[lane] - count;
	uint64_t bits = lanes->bits[lane] >> count;

	if (held < GDEFLATE_WORD_BITS) {
		if (lanes->taken < lanes->size)
			memcpy(&word, lanes->source + lanes->taken, sizeof(word));
		lanes->taken += sizeof(word);
		bits |= (uint64_t)le32toh(word) << held;
		held += GDEFLATE_WORD_BITS;
	}
	lanes->bits[lane] = bits;
	lanes->held[lane] = held;
	return value;
}

/* @size is a multiple of 4. */
static inline void gdeflate_lanes_init(struct gdeflate_lanes *lanes, const uint8_t *source, size_t size)
{
	*lanes = (struct gdeflate_lanes){.source = source, .size = size};
	for (unsigned lane = 0; lane < GDEFLATE_LANES; lane++)
		gdeflate_turn(lanes, lane, 0);
}

/* The header and the table that lead to a GDeflate stream's tiles. */
#pragma once

#include "codec/gdeflate/format.h"
#include "codec/pipeline.h"

struct dstor_gdeflate_container {
	const uint8_t *source;
	uint32_t tile_count;
	uint32_t size; /* decoded */
};

/* Tiles are independent. Both numbers of the source are multiples of 4, and count from the header. */
struct dstor_gdeflate_tile {
	uint32_t source_offset;
	uint32_t source_size;
	uint32_t offset; /* in the output */
	uint32_t size;
};

/*
 * Judges all but the tiles' contents, for a stream that should decode to @size bytes. A flaw comes with its
 * @detail. After this, the only flaw left is DSTOR_FLAW_CORRUPT, for a bad tile.
 */
enum dstor_flaw dstor_gdeflate_parse(const uint8_t *source, uint32_t source_size, uint32_t size,
				     struct dstor_gdeflate_container *container, uint32_t *detail);

/* Reads the table again, so the source must not have changed. */
struct dstor_gdeflate_tile dstor_gdeflate_tile(const struct dstor_gdeflate_container *container,
					       uint32_t index);

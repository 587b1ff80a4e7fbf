/* Synthetic BC textures, and their streams. This needs no test framework, and aborts if it fails. */
#pragma once

#include "codec/bcpack/bcpack.h"

#include <stdbool.h>

struct paint {
	enum dstor_block_format format;
	uint64_t seed;
	uint16_t modes;	       /* a bit for each BC6H or BC7 mode to use; 0 for all */
	uint8_t signed_halves; /* a bit for each 8 bytes of a block that are signed BC4 */
	bool eventful;	       /* with copies near and far, shared endpoints, and random or invalid blocks */
};

uint64_t paint_random(uint64_t *state);
unsigned paint_mode_count(enum dstor_block_format format);
size_t paint_size(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces, size_t count);

/* Paints a smooth picture, in which each mode goes through all its partitions or rotations. */
void paint_surfaces(struct paint paint, const struct dstor_bcpack_surface *surfaces, size_t count,
		    uint8_t *blocks);

/* Makes a partial tile: zeros all of @whole but its first @used.columns, @used.rows and @used.slices. */
void paint_overhang(enum dstor_block_format format, struct dstor_bcpack_surface whole,
		    struct dstor_bcpack_surface used, uint8_t *blocks);

/* The stream lives until the next call. */
const uint8_t *paint_encode(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			    size_t count, const uint8_t *blocks, size_t *stream_size);

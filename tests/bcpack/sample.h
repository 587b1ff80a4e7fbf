/* A texture and its stream, which live until the test ends. */
#pragma once

#include "tests/bcpack/levels.h"
#include "tests/bcpack/paint.h"
#include "tests/support/support.h"

#define FOR_EACH_FORMAT(format) \
	for (enum dstor_block_format format = DSTOR_BLOCK_BC1; (format) <= DSTOR_BLOCK_BC7; (format)++)

/* Two arguments: the surfaces, and their number. */
#define SURFACES(...)                                                        \
	(const struct dstor_bcpack_surface[]){__VA_ARGS__},                  \
		sizeof((const struct dstor_bcpack_surface[]){__VA_ARGS__}) / \
			sizeof(struct dstor_bcpack_surface)

struct sample {
	enum dstor_block_format format;
	const struct dstor_bcpack_surface *surfaces;
	size_t surface_count;
	uint8_t *blocks;
	size_t size;
	uint8_t *stream;
	size_t stream_size;
};

/* Neither has a stream yet. The first is all zeros. */
struct sample sample_new(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			 size_t count);
struct sample sample_paint(struct paint paint, const struct dstor_bcpack_surface *surfaces, size_t count);

/* Encodes within the bound, and requires the blocks back from every level. Gives the ratio of the sizes. */
double sample_round_trip(struct sample *sample);

void sample_check_decodes(const struct sample *sample);

/* The format's tables, as the shaders read them. */
#pragma once

#include "codec/bcpack/format.h"
#include "vulkan/decode/kernel.h"

/* Pass in format.glsl. */
struct dstor_gpu_bcpack_pass {
	/* By ramp and rank: the position, and from bits 8 and 12 the index with low or high first. */
	uint32_t ranks[3][BCPACK_SYMBOLS_MAX];
	uint8_t classes[3][16], class_bits[BCPACK_CLASSES], class_ramps[BCPACK_CLASSES], parity_grades[16];
};

/* Constants in format.glsl. */
struct dstor_gpu_bcpack_constants {
	struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED];

	/* Two words with each pixel's subset in four bits. Then a byte for each later subset's anchor. */
	uint32_t partitions[128][4];

	/*
	 * The endpoints in each mode's layout, from the last run back, and then 0. The bytes of a run are its
	 * first bit, where each endpoint has 16, its count and its channel.
	 */
	uint32_t runs[DSTOR_BC_RUNS_MAX][DSTOR_BC_MODES_MAX];

	uint32_t gains[256]; /* by a span of 8 bits: positions in 256ths */
	struct dstor_gpu_bcpack_pass passes[2];
	uint8_t raw_bits[16 + 1][BCPACK_SYMBOLS_MAX]; /* by a number's bits, which only the escape needs */
	uint8_t bucket_bases[BCPACK_SYMBOLS_MAX];
	int8_t surprises[BCPACK_SYMBOLS_MAX]; /* less 128 */
	uint8_t extent_grades[64 + 1];	      /* greater extents have the last one's */
	uint8_t coarse_surprises[16], kind_families[16], parities[4][4];
	uint8_t table_weights[BCPACK_TABLES], table_books[BCPACK_TABLES];
	uint8_t modes[DSTOR_BC_MODES_MAX][offsetof(struct dstor_bc_mode, layout)];
};

/* The kernel's variant is its format. */
void dstor_gpu_bcpack_fill_constants(const struct dstor_gpu_kernel *kernel, void *constants);

/* The shape of a stream of BC blocks. */
#pragma once

#include <stdint.h>

/*
 * In blocks, row-major and tight. A stream is its surfaces one after another: each tile is one surface of the
 * full tile shape, zero-padded at the edges, and each mip of a tail is one.
 */
struct dstor_bcpack_surface {
	uint32_t columns, rows, slices;
};

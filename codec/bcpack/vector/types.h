/*
 * The vector decoder is one source, in these headers. A level's file defines WIDTH, includes this, defines
 * its few operations, and includes stream.h. avx2.c documents the operations.
 */
#pragma once

#include "codec/bcpack/decoders.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define FOR_UNROLLED _Pragma("GCC unroll 16") for

typedef uint8_t bytes __attribute__((vector_size(WIDTH)));
typedef uint16_t words __attribute__((vector_size(WIDTH)));
typedef int16_t signed_words __attribute__((vector_size(WIDTH)));

enum {
	VECTORS = BCPACK_LANES / WIDTH
};

/* A byte for each lane. A mask has 0 or 255. */
union row {
	bytes v[VECTORS];
	uint8_t lane[BCPACK_LANES];
};

/* A word for each lane: [v][0] has the even lanes of a row's vector v, and [v][1] the odd ones. */
struct wide_row {
	words v[VECTORS][2];
};

/*
 * The vector decoder is one source, in these headers. A level's file defines WIDTH, includes this, defines
 * its few operations, and includes stream.h. x86.h and avx2.c say what the operations do.
 */
#pragma once

#include "codec/bcpack/decoders.h"

#include <string.h>

/* Instrumenting every copy of every loop would take a sanitizer many minutes. */
#ifdef BCPACK_COMPACT
#define INLINE static inline
#define FOR_UNROLLED for
#else
#define INLINE static inline __attribute__((always_inline))
#define FOR_UNROLLED _Pragma("GCC unroll 32") for
#endif

typedef uint8_t bytes __attribute__((vector_size(WIDTH)));
typedef uint16_t words __attribute__((vector_size(WIDTH)));
typedef int16_t signed_words __attribute__((vector_size(WIDTH)));
typedef uint32_t dwords __attribute__((vector_size(WIDTH)));

enum {
	VECTORS = BCPACK_LANES / WIDTH,
	GROUP_VECTORS = (BCPACK_GROUP_LANES + WIDTH - 1) / WIDTH,
};

/* A byte for each lane. A mask has 0 or 255. */
union row {
	bytes v[VECTORS];
	uint8_t lane[BCPACK_LANES];
};

/* A word for each lane, as its two bytes. */
struct planes {
	bytes low, high;
};

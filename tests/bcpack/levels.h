/* Decodes a stream at every level that this CPU has. This needs no test framework. */
#pragma once

#include "codec/bcpack/bcpack.h"

enum {
	LEVELS_BYTES_MAX = 40 * 1024 * 1024 /* of a source or an output */
};

struct decoded {
	ssize_t result;
	const uint8_t *bytes; /* until the next call */
};

/*
 * Aborts unless all levels give one result and, after a success, the same bytes. It also stops a decoder that
 * leaves its source or its capacity, or writes past the size that it gives.
 */
struct decoded levels_decode(enum dstor_block_format format, const uint8_t *source, size_t size,
			     size_t capacity);

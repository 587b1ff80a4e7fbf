/* The decoders. The scalar one shares no code with the others, which are one source. */
#pragma once

#include "codec/bcpack/format.h"

#include <sys/types.h>

struct bcpack_decoder_level {
	size_t memory_size; /* which is aligned to 64, and starts as zeros */

	/* As dstor_bcpack_decode(). */
	ssize_t (*decode)(void *memory, enum dstor_block_format format, const uint8_t *source, size_t size,
			  uint8_t *dest, size_t capacity);
};

extern const struct bcpack_decoder_level dstor_bcpack_scalar, dstor_bcpack_avx2, dstor_bcpack_avx512bw,
	dstor_bcpack_avx512, dstor_bcpack_neon;

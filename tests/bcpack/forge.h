/*
 * Valid streams that the encoder would never write: any weights, any distributions, any symbols. A mutated
 * stream nearly always fails the coder's last check, so it cannot show whether decoders agree on these.
 */
#pragma once

#include "codec/bcpack/bcpack.h"

#include <stdbool.h>

enum {
	FORGED_BLOCKS_MAX = 4096 /* which one patch holds at any width */
};

struct forged {
	uint8_t *stream; /* until the next call */
	size_t stream_size, size;
	bool is_valid; /* unless the patch is too small to pay for its tables */
};

/* One sheet of one coded patch. */
struct forged forge_stream(enum dstor_block_format format, unsigned columns, unsigned rows, uint64_t *random);

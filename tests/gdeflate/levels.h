#pragma once

#include "codec/gdeflate/decode.h"

struct gdeflate_verdict {
	enum dstor_flaw flaw;
	uint32_t detail;
	const uint8_t *bytes; /* until the next call */
};

/*
 * Decodes at every level that this CPU has, over different old bytes, with an unmapped page right after the
 * stream and the output. Aborts unless all agree. Neither size may pass FORGE_STREAM_MAX.
 */
struct gdeflate_verdict gdeflate_decode_everywhere(const uint8_t *stream, uint32_t stream_size,
						   uint32_t size);

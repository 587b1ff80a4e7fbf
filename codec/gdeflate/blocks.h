/* What differs between the vector levels: decoding a block's data, once its header has been read. */
#pragma once

#include "codec/gdeflate/codes.h"

/* A tile's output. Bytes from @next to @end may be overwritten with anything of the same stream. */
struct gdeflate_output {
	uint8_t *start, *next, *end;
};

struct gdeflate_blocks {
	/* The output has room for @size bytes. */
	void (*stored)(struct gdeflate_lanes *lanes, uint8_t *output, size_t size);
	/* False if the block is invalid. The caller judges whether the lanes overran. */
	bool (*coded)(struct gdeflate_lanes *lanes, const struct gdeflate_codes *codes,
		      struct gdeflate_output *output);
};

extern const struct gdeflate_blocks dstor_gdeflate_scalar, dstor_gdeflate_avx2, dstor_gdeflate_neon;

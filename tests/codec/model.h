/* The shuffles and swizzles, written straight from their definitions. They share nothing with codec/. */
#pragma once

#include <dstor/stages.h>

#include <stddef.h>

extern const enum dstor_block_format model_formats[4];

void model_shuffle(enum dstor_shuffle shuffle, enum dstor_block_format format, const uint8_t *blocks,
		   uint8_t *stream, size_t size);

/* Makes what a request with @swizzle turns into @output. */
void model_swizzle_source(enum dstor_swizzle swizzle, unsigned element_bytes, const uint8_t *output,
			  uint8_t *source, size_t size);

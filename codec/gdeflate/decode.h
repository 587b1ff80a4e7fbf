#pragma once

#include "codec/pipeline.h"

/*
 * Decodes a whole stream to exactly @size bytes. Every @level gives the same bytes, flaw and @detail. It
 * keeps nothing between calls, and takes no length or address from @dest.
 */
enum dstor_flaw dstor_gdeflate_decode(enum dstor_simd level, const uint8_t *source, uint32_t source_size,
				      uint8_t *dest, uint32_t size, uint32_t *detail);

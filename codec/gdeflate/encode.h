/* Writes GDeflate streams. A DEFLATE encoder finds each tile's matches and codes. */
#pragma once

#include <stddef.h>

/* Puts the RFC 1951 stream of @source at @dest. Gives its size, or 0 if it does not fit. */
typedef size_t dstor_deflate_fn(void *context, const void *source, size_t size, void *dest, size_t capacity);

/* One thread's scratch memory. */
struct dstor_gdeflate_encoder;

/* NULL without memory. Release it with free(). @context is borrowed. */
struct dstor_gdeflate_encoder *dstor_gdeflate_encoder_new(dstor_deflate_fn *deflate, void *context);

/* The size of the stream whose tiles are all stored. No stream is larger. */
size_t dstor_gdeflate_bound(size_t size);

/* Gives the stream's size; or 0 if it passes @capacity, or would need more than 65535 tiles. */
size_t dstor_gdeflate_encode(struct dstor_gdeflate_encoder *encoder, const void *source, size_t size,
			     void *dest, size_t capacity);

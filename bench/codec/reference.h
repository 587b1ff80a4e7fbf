/* The reference GDeflate codec, from a library that the user names. It codes tiles; the container is ours. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stdint.h>

/* What the library calls a page: a compressed tile. */
struct reference_page {
	union {
		void *room;	  /* to encode */
		const void *data; /* to decode */
	};
	size_t size;
};

struct reference;

int reference_new(const char *path, struct reference **out);
void reference_free(struct reference *reference);
DSTOR_DEFINE_CLEANUP(struct reference *, reference_free)

/* The stream's size, 0 if it is not less than @size (at least 1), or an error. Any thread may call it. */
int reference_pack(const struct reference *reference, unsigned level, const uint8_t *bytes, uint32_t size,
		   uint8_t *stream);

/* For one thread. The library trusts its input, so @stream must be valid. */
bool reference_decode(struct reference *reference, const uint8_t *stream, uint32_t stream_size,
		      uint8_t *bytes, uint32_t size);

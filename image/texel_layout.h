/* Where the channels lie in a plain texel, and how to read their bits. */
#pragma once

#include "texture/format.h"

enum dstor_numeric {
	DSTOR_NUMERIC_UNORM = 'u',
	DSTOR_NUMERIC_SNORM = 's',
	DSTOR_NUMERIC_SRGB = 'c',
	DSTOR_NUMERIC_UINT = 'U',
	DSTOR_NUMERIC_SINT = 'S',
	DSTOR_NUMERIC_FLOAT = 'f',
	DSTOR_NUMERIC_UFLOAT = 'p', /* five bits of exponent, and no sign */
	DSTOR_NUMERIC_SHARED = 'e', /* a mantissa, whose exponent is the texel's top five bits */
	DSTOR_NUMERIC_BIASED = 'x', /* Direct3D's XR_BIAS */
};

struct dstor_field {
	char channel; /* r, g, b or a */
	uint8_t shift, bits;
	enum dstor_numeric numeric;
};

struct dstor_texel_layout {
	struct dstor_field fields[4]; /* from the lowest bit up */
	unsigned count;
	unsigned word_bytes; /* no field crosses a word */
	/* For each channel, after the format's swizzle: a field's index, or one of the next. */
	uint8_t sources[4];
};

enum {
	DSTOR_SOURCE_ZERO = 4,
	DSTOR_SOURCE_ONE,
};

/* False for blocks, and for texels that are no colours by themselves, such as YUV or a palette's indices. */
bool dstor_texel_layout(const struct dstor_format *format, struct dstor_texel_layout *out);

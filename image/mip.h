/* Filters the next mip from the one before. */
#pragma once

#include "image/image.h"

/* What the samples mean. Alpha is always linear. */
enum dstor_meaning {
	DSTOR_MEANING_SRGB,
	DSTOR_MEANING_LINEAR,
	DSTOR_MEANING_NORMAL,
};

_Static_assert(DSTOR_ENCODE_SRGB << DSTOR_MEANING_LINEAR == DSTOR_ENCODE_LINEAR &&
		       DSTOR_ENCODE_SRGB << DSTOR_MEANING_NORMAL == DSTOR_ENCODE_NORMAL_MAP,
	       "a meaning is the number of its flag's bit");

static inline uint32_t dstor_flag_of_meaning(enum dstor_meaning meaning)
{
	return DSTOR_ENCODE_SRGB << meaning;
}

static inline enum dstor_meaning dstor_meaning_of_flag(uint32_t flag)
{
	return (enum dstor_meaning)__builtin_ctz(flag);
}

/* One mip of one layer: @depth slices of one size and kind. */
struct dstor_mip {
	struct dstor_image *slices;
	uint32_t depth;
};

struct dstor_mip_options {
	enum dstor_meaning meaning;
	bool is_premultiplied; /* the colour is weighted by alpha already */
	bool rebuilds_blue;    /* of a normal, from its red and green, even if the image has one */
	unsigned threads;
};

/* @out has the pixel and flags of @from, but float samples. */
int dstor_mip_filter(const struct dstor_mip *from, const struct dstor_mip_options *options,
		     struct dstor_mip *out);
void dstor_mip_release(struct dstor_mip *mip);

/* From files to one texture, and what there is to say about it. */
#pragma once

#include "image/mip.h"
#include "image/texture_data.h"

/* It has no pointer, so that the cache can keep it. */
struct pack_outcome {
	struct dstor_encode_report report;
	struct dstor_shape shape;
	enum dstor_meaning meaning;
	char format[40];
	bool can_trade;
};

/* Each path is whatever pack_picture_init() takes. A texture gives all layers or slices of its mip 0. */
int pack_recipe_run(const char *const *paths, size_t count, enum dstor_host host,
		    const struct dstor_encode_options *options, struct dstor_texture_data **out,
		    struct pack_outcome *outcome);

/* A line with its quality on stdout, and on stderr what the user may not expect. */
int pack_outcome_print(const struct pack_outcome *outcome, const char *name,
		       const struct dstor_encode_options *options);

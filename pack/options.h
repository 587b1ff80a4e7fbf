/* The options of `create` and `encode` that can differ between assets, from the command line or a rule. */
#pragma once

#include "encode/writer.h"

#include <dstor/pack.h>

#include <getopt.h>

struct pack_options {
	struct dstor_encode_options encode; /* whose format is NULL if images stay files, and may be "auto" */
	struct dstor_writer_options writer;
};

enum {
	PACK_OPTION_COUNT = 28,
	PACK_OPTION_FIRST = 256,		     /* getopt's value for option 0 */
	PACK_OPTIONS_LISTED = PACK_OPTION_COUNT + 1, /* with --threads, which no rule may set */
};

/* Without the dashes. */
const char *pack_option_name(size_t index);
bool pack_option_is_flag(size_t index);

/* @text is borrowed. For a flag, NULL clears it. A failure's text does not name the option. */
int pack_option_set(struct pack_options *options, size_t index, const char *text);

/* Fills @table with up to PACK_OPTIONS_LISTED of ours, then all of @own. Those of streams are create's. */
void pack_options_list(struct option *table, const struct option *own, bool for_create);

/* Takes what getopt gave for one of ours. A wrong value is a usage error. */
void pack_options_take(struct pack_options *options, int option);

/* Whether they go together. Call it after the last one is set. */
int pack_options_finish(struct pack_options *options);

bool pack_options_say_how_to_encode(const struct pack_options *options);

static inline bool pack_options_join_images(const struct pack_options *options)
{
	return options->encode.flags & (DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY | DSTOR_ENCODE_VOLUME);
}

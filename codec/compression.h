/* What there is to know of each compression, apart from its code. */
#pragma once

#include <dstor/stages.h>

/* With none, and without a program's own. */
#define DSTOR_COMPRESSION_COUNT (DSTOR_COMPRESSION_GDEFLATE + 1)

struct dstor_compression_info {
	const char *name; /* in flags, listings and JSON, for good */
	int default_level;
	int max_level; /* the least is 1 */
};

extern const struct dstor_compression_info dstor_compressions[DSTOR_COMPRESSION_COUNT];

/* How fast a worker has lately decoded what came from a device, and so how far it must read ahead. */
#pragma once

#include "base/util.h"

enum {
	/* A busy device takes about this long over a read. What a worker holds delays others by as much. */
	DSTOR_READ_AHEAD_NS = 3 * 1000 * 1000,
	DSTOR_PACE_MEMORY = 8, /* in spans */
};

struct dstor_pace {
	uint64_t bytes;
	uint64_t ns;
};

/* A cached read does not count its @bytes: it waits for no device, and an early one would leave the CPU's
 * cache. */
static inline void dstor_pace_add(struct dstor_pace *pace, bool direct, uint64_t bytes, uint64_t ns)
{
	pace->bytes += (direct ? bytes : 0) - pace->bytes / DSTOR_PACE_MEMORY;
	pace->ns += ns - pace->ns / DSTOR_PACE_MEMORY;
}

static inline uint64_t dstor_pace_read_ahead(const struct dstor_pace *pace)
{
	return pace->bytes * DSTOR_READ_AHEAD_NS / (pace->ns + 1);
}

/* How fast a lane's streams have lately decoded, and so how many of them a worker must read ahead. */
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

static inline void dstor_pace_add(struct dstor_pace *pace, uint64_t bytes, uint64_t ns)
{
	pace->bytes += bytes - pace->bytes / DSTOR_PACE_MEMORY;
	pace->ns += ns - pace->ns / DSTOR_PACE_MEMORY;
}

/* Streams of which nothing is known count as slow. */
static inline uint64_t dstor_pace_expect(const struct dstor_pace *pace, uint64_t bytes)
{
	return pace->bytes ? (uint64_t)((double)bytes * (double)pace->ns / (double)pace->bytes)
			   : DSTOR_READ_AHEAD_NS;
}

static inline uint64_t dstor_pace_bytes_in(const struct dstor_pace *pace, uint64_t ns)
{
	return pace->ns ? (uint64_t)((double)ns * (double)pace->bytes / (double)pace->ns) : 0;
}

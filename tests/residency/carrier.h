/*
 * The least helpful carrier that <dstor/residency.h> allows, for the program's residency. It spoils a load's
 * pages at once, and brings the bytes only just before the end, which comes late and out of order.
 */
#pragma once

#include "tests/residency/program.h"

enum {
	CARRIER_LOADS_MAX = 2048,
	CARRIER_BUSY_ROOM = 24, /* requests in all */
};

extern struct carrier {
	uint64_t random;
	int refusal; /* if not 0, each load ends with this within its start */
	uint32_t requests, promotions;
	struct carried {
		struct dstor_request *requests; /* NULL unless it is on its way */
		uint32_t count;
		bool is_cancelled;
	} loads[CARRIER_LOADS_MAX];
} carrier;

const struct dstor_carrier *carrier_new(uint64_t seed);

/* At least one, if there is any. */
void carrier_end_some(void);

/* The loads of a texture that are on their way, and not cancelled. */
uint32_t carrier_count_wanted(uint64_t user_data);

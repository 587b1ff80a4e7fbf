/* One queue, kept full by one thread: the loop that a game's streaming thread would run. */
#pragma once

#include "bench/plan.h"
#include "bench/workload.h"

#include <stdatomic.h>

struct lane;

/* The memory that a lane's requests write to. */
uint64_t lane_buffer_size(const struct workload *workload, uint32_t depth);

/* @number counts the lanes of all clients. The lane's handles stay until @ds is disconnected. */
int lane_new(struct dstor *ds, const struct plan *plan, const struct workload *workload, uint32_t number,
	     struct lane **out);
void lane_free(struct lane *lane);

/* Does the lane's share of the plan, unless @stop is set first. It ends at the first failure. */
int lane_run(struct lane *lane, uint64_t start_ns, const atomic_bool *stop);

const struct tally *lane_tally(const struct lane *lane);

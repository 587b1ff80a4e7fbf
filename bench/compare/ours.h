/* dstor's side of a row that reads a file: one client with one queue, exactly as `dsbench read` drives it. */
#pragma once

#include "bench/compare/comparison.h"
#include "bench/workload.h"

struct our_reader {
	struct contender base;
	const struct comparison *comparison;
	const struct host *host;
	struct workload *workload;
	uint32_t depth;
};

struct our_reader our_reader_make(const struct comparison *comparison, const struct host *host,
				  struct workload *workload, uint32_t depth);

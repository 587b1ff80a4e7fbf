/* The rows of `dsbench codec`: each a ratio of ours to a peer's. A new one is an entry in targets[]. */
#pragma once

#include "bench/codec/tally.h"

struct target {
	const char *name;
	const char *work;
	enum set set;
	enum measure measure; /* a ratio of sizes should be at most the limits, and one of speeds at least */
	enum way ours, peer;
	double limit;
	double format_limit;   /* for each format, or 0 */
	enum dstor_simd level; /* that it needs */
};

extern const struct target targets[];
extern const size_t target_count;

/* Why it was not measured, or NULL. */
const char *target_skipped(const struct target *target, const struct tally *tally);

/* 0 for a group without streams. */
double target_ratio(const struct target *target, const struct tally *tally, int group);
bool target_is_met(const struct target *target, const struct tally *tally);

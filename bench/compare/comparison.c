#include "bench/compare/comparison.h"

#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"

#include <stdio.h>

const struct comparison comparisons[] = {
	{"random-64k", "random 64 KiB reads", "fio", METRIC_GB_PER_SECOND, 0.95, .run = compare_with_fio,
	 .request_size = 64 << 10, .depth = 64, .pattern = PATTERN_RANDOM},
	{"random-512k", "random 512 KiB reads", "fio", METRIC_GB_PER_SECOND, 0.95, .run = compare_with_fio,
	 .request_size = 512 << 10, .depth = 32, .pattern = PATTERN_RANDOM},
	{"random-4k", "random 4 KiB reads", "fio", METRIC_REQUESTS_PER_SECOND, 0.9, .run = compare_with_fio,
	 .request_size = 4 << 10, .depth = 256, .pattern = PATTERN_RANDOM},
	{"adjacent-4k", "adjacent 4 KiB reads", "fio", METRIC_REQUESTS_PER_SECOND, 2, .run = compare_with_fio,
	 .request_size = 4 << 10, .depth = 256, .pattern = PATTERN_SEQUENTIAL},
	{"zlib-sequential", "64 KiB zlib streams in file order", "pread and libdeflate", METRIC_GB_PER_SECOND,
	 1, .run = compare_with_inflate, .depth = 128, .pattern = PATTERN_SEQUENTIAL},
	{"zlib-random", "64 KiB zlib streams in random order", "pread and libdeflate", METRIC_GB_PER_SECOND,
	 1, .run = compare_with_inflate, .depth = 128, .pattern = PATTERN_RANDOM},
	{"client-cpu", "client CPU for random 4 KiB reads in batches of 256", "fio",
	 METRIC_CPU_NS_PER_REQUEST, 10, .run = compare_with_fio, .request_size = 4 << 10, .depth = 512,
	 .batch = 256, .pattern = PATTERN_RANDOM},
	{"unshuffle", "each unshuffle of 64 KiB in cache", "memcpy", METRIC_GB_PER_SECOND, 1.0 / 3,
	 .run = compare_unshuffles},
	{"swizzle", "each swizzle of 64 KiB in cache", "memcpy", METRIC_GB_PER_SECOND, 1.0 / 3,
	 .run = compare_swizzles},
	{"archive-open", "opening an archive of a million assets and finding one", "a limit of 10 ms",
	 METRIC_MILLISECONDS, 1, .run = compare_archive_open},
};

const size_t comparison_count = DSTOR_COUNT_OF(comparisons);

struct duel_rules comparison_rules(const struct comparison *comparison, const struct arena *arena)
{
	return (struct duel_rules){
		.name = comparison->name,
		.rounds = arena->rounds,
		.duration_ns = arena->duration_ns,
		.lower_is_better = comparison->metric == METRIC_CPU_NS_PER_REQUEST ||
				   comparison->metric == METRIC_MILLISECONDS,
	};
}

double metric_of_run(enum metric metric, double requests, double bytes_out, double elapsed_ns, double cpu_ns)
{
	if (requests <= 0 || elapsed_ns <= 0)
		return 0;

	switch (metric) {
	case METRIC_GB_PER_SECOND:
		return bytes_out / elapsed_ns;
	case METRIC_REQUESTS_PER_SECOND:
		return requests / elapsed_ns * NS_PER_SECOND;
	case METRIC_CPU_NS_PER_REQUEST:
		return cpu_ns / requests;
	default:
		return elapsed_ns / requests / 1e6;
	}
}

int outcome_add(struct outcome *outcome, const char *name, const struct duel_rules *rules,
		struct contender *ours, struct contender *peer)
{
	if (outcome->case_count == OUTCOME_CASES_MAX)
		return dstor_fail(E2BIG, "more than %d cases", OUTCOME_CASES_MAX);

	struct outcome_case *added = &outcome->cases[outcome->case_count++];

	snprintf(added->name, sizeof(added->name), "%s", name);
	return duel_run(rules, ours, peer, &added->duel);
}

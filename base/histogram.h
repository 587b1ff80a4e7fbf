/* Percentiles of durations in constant space: 16 buckets an octave, so a figure is within 3.2%. */
#pragma once

#include <stdint.h>

enum {
	DSTOR_HISTOGRAM_STEP_BITS = 4,
	DSTOR_HISTOGRAM_VALUE_BITS = 38, /* 275 s in nanoseconds; longer counts as that */
	DSTOR_HISTOGRAM_BUCKETS = (DSTOR_HISTOGRAM_VALUE_BITS - DSTOR_HISTOGRAM_STEP_BITS + 1)
				  << DSTOR_HISTOGRAM_STEP_BITS,
};

/* All zero is empty. */
struct dstor_histogram {
	uint64_t count;
	uint64_t max;
	uint64_t buckets[DSTOR_HISTOGRAM_BUCKETS];
};

void dstor_histogram_record(struct dstor_histogram *histogram, uint64_t value);
void dstor_histogram_add(struct dstor_histogram *sum, const struct dstor_histogram *part);

/* The value that @percent of the samples do not pass; 0 without samples. */
uint64_t dstor_histogram_percentile(const struct dstor_histogram *histogram, double percent);

#include "base/histogram.h"

#include "base/util.h"

enum {
	STEPS = 1 << DSTOR_HISTOGRAM_STEP_BITS
};

static unsigned bucket_of(uint64_t value)
{
	value = dstor_min(value, ((uint64_t)1 << DSTOR_HISTOGRAM_VALUE_BITS) - 1);

	unsigned shift = 63 - DSTOR_HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value | STEPS);

	return shift * STEPS + (unsigned)(value >> shift);
}

static uint64_t middle_of(unsigned bucket)
{
	unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + ((uint64_t)1 << shift) / 2;
}

void dstor_histogram_record(struct dstor_histogram *histogram, uint64_t value)
{
	histogram->buckets[bucket_of(value)]++;
	histogram->count++;
	histogram->max = dstor_max(histogram->max, value);
}

void dstor_histogram_add(struct dstor_histogram *sum, const struct dstor_histogram *part)
{
	for (unsigned i = 0; i < DSTOR_HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
	sum->count += part->count;
	sum->max = dstor_max(sum->max, part->max);
}

uint64_t dstor_histogram_percentile(const struct dstor_histogram *histogram, double percent)
{
	double rank = (double)histogram->count * percent / 100;
	uint64_t seen = 0;

	for (unsigned i = 0; i < DSTOR_HISTOGRAM_BUCKETS; i++) {
		seen += histogram->buckets[i];
		if (seen && (double)seen >= rank)
			return dstor_min(middle_of(i), histogram->max);
	}
	return histogram->max;
}

#include "base/histogram.h"

#include "tests/support/support.h"

Test(histogram, percentiles_are_within_the_stated_error)
{
	for (uint64_t scale = 1; scale < 100000000; scale *= 7) {
		struct dstor_histogram halves[2] = {0};

		for (uint64_t i = 1; i <= 1000; i++)
			dstor_histogram_record(&halves[i % 2], i * scale);
		dstor_histogram_add(&halves[0], &halves[1]);

		for (int percent = 1; percent <= 100; percent++) {
			double want = 10.0 * percent * (double)scale;
			double got = (double)dstor_histogram_percentile(&halves[0], percent);

			cr_assert(got >= want * 0.968 && got <= want * 1.032, "p%d: %f, not %f", percent, got,
				  want);
		}
	}
}

Test(histogram, holds_no_sample_and_the_largest)
{
	struct dstor_histogram histogram = {0};

	cr_assert_eq(dstor_histogram_percentile(&histogram, 99), 0);
	dstor_histogram_record(&histogram, UINT64_MAX);
	cr_assert_eq(histogram.buckets[DSTOR_HISTOGRAM_BUCKETS - 1], 1);
	cr_assert_eq(histogram.max, UINT64_MAX);
}

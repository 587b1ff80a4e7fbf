#include "engine/pace.h"

#include "tests/support/support.h"

static uint64_t mib_ahead_after(struct dstor_pace *pace, unsigned spans, bool direct, double ns_per_byte)
{
	for (unsigned i = 0; i < spans; i++)
		dstor_pace_add(pace, direct, 256 << 10, (uint64_t)(ns_per_byte * (256 << 10)));
	return dstor_pace_read_ahead(pace) / DSTOR_MIB;
}

Test(pace, a_worker_reads_further_ahead_of_a_faster_decoder)
{
	struct dstor_pace pace = {0};

	cr_assert_eq(dstor_pace_read_ahead(&pace), 0);
	cr_assert_eq(mib_ahead_after(&pace, 50, true, 0.5), 5);
	/* A few slow spans are enough to take that back. */
	cr_assert_eq(mib_ahead_after(&pace, 6, true, 2.5), 1);
	cr_assert_eq(mib_ahead_after(&pace, 50, true, 0.5), 5);
	cr_assert_eq(mib_ahead_after(&pace, 50, false, 0.5), 0);
}

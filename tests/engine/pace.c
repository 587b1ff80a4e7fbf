#include "engine/pace.h"

#include "tests/support/support.h"

enum {
	SPAN = 256 << 10
};

static uint64_t spans_ahead_after(struct dstor_pace *pace, unsigned spans, double ns_per_byte)
{
	for (unsigned i = 0; i < spans; i++)
		dstor_pace_add(pace, SPAN, (uint64_t)(ns_per_byte * SPAN));
	return DSTOR_READ_AHEAD_NS / dstor_pace_expect(pace, SPAN);
}

Test(pace, a_worker_reads_further_ahead_of_a_faster_decoder)
{
	struct dstor_pace pace = {0};

	cr_assert_eq(spans_ahead_after(&pace, 0, 0), 1);
	cr_assert_eq(spans_ahead_after(&pace, 50, 0.5), 22);
	/* A few slow spans are enough to take that back. */
	cr_assert_eq(spans_ahead_after(&pace, 6, 2.5), 7);
}

Test(pace, it_tells_how_much_decodes_in_a_time)
{
	struct dstor_pace pace = {0};

	cr_assert_eq(dstor_pace_bytes_in(&pace, 1000), 0);
	dstor_pace_add(&pace, SPAN, SPAN / 2);
	cr_assert_eq(dstor_pace_bytes_in(&pace, 1000), 2000);
}

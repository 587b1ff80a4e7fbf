#include "base/bitmap.h"

#include "tests/support/support.h"

#include <string.h>

enum {
	UNITS = 300,
	RUNS = 16
};

Test(bitmap, takes_the_lowest_free_run_as_a_plain_search_does)
{
	static const char free_run[UNITS];
	char model[UNITS] = {0};
	struct {
		size_t first, count;
	} runs[RUNS] = {0};
	struct dstor_bitmap bitmap;
	uint64_t random = test_seed();

	assert_ok(dstor_bitmap_init(&bitmap, UNITS));
	for (int step = 0; step < 5000; step++) {
		size_t i = test_random_below(&random, RUNS);
		size_t count = 1 + test_random_below(&random, 140);

		dstor_bitmap_give_back(&bitmap, runs[i].first, runs[i].count);
		memset(model + runs[i].first, 0, runs[i].count);

		char *want = memmem(model, UNITS, free_run, count);
		bool taken = dstor_bitmap_take(&bitmap, count, &runs[i].first);

		cr_assert_eq(taken, want != NULL, "step %d", step);
		cr_assert(!taken || model + runs[i].first == want, "step %d", step);
		runs[i].count = taken ? count : 0;
		memset(model + runs[i].first, 1, runs[i].count);
	}
	dstor_bitmap_deinit(&bitmap);
}

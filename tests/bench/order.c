#include "bench/order.h"

#include "tests/support/support.h"

#include <stdbool.h>

static void assert_visits_each_once(uint64_t count, uint64_t seed)
{
	struct order order = order_make(PATTERN_RANDOM, count, seed);
	bool *seen = test_alloc(count);

	for (uint64_t position = 0; position < count; position++) {
		uint64_t item = order_item(&order, position);

		if (item >= count || seen[item])
			cr_assert_fail("count %zu, position %zu gave %zu", count, position, item);
		seen[item] = true;
	}
}

Test(order, random_visits_each_item_once)
{
	for (uint64_t count = 1; count < 300; count++)
		assert_visits_each_once(count, test_seed() + count);
	for (uint64_t count = 65535; count <= 65537; count++)
		assert_visits_each_once(count, test_seed());
}

Test(order, sequential_counts_up)
{
	struct order order = order_make(PATTERN_SEQUENTIAL, 1000, test_seed());

	for (uint64_t position = 0; position < 1000; position++)
		cr_assert_eq(order_item(&order, position), position);
}

/* Neighbours would let the engine merge reads that are meant to be random. Chance gives 62 such pairs. */
Test(order, random_brings_no_more_neighbours_together_than_chance)
{
	for (uint64_t count = 4096; count <= 1 << 19; count *= 2) {
		struct order order = order_make(PATTERN_RANDOM, count, test_seed() + count);
		unsigned neighbours = 0;
		uint64_t window[32];

		for (uint64_t position = 0; position < count; position++) {
			uint64_t item = window[position % 32] = order_item(&order, position);

			for (uint64_t i = 0; position >= 31 && i < 32; i++)
				neighbours += window[i] + 1 == item || item + 1 == window[i];
		}
		cr_assert_lt(neighbours, 200, "%u among %zu items", neighbours, count);
	}
}

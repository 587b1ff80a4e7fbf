#include "base/array.h"

#include "tests/support/support.h"

#include <stdlib.h>

Test(array, keeps_its_items_and_grows_seldom)
{
	uint32_t *items = NULL;
	size_t room = 0, growths = 0;

	for (uint32_t i = 0; i < 1000; i++) {
		size_t before = room;

		cr_assert_eq(DSTOR_RESERVE(items, room, i + 1), 0);
		growths += room != before;
		items[i] = i * i;
	}
	cr_assert_eq(growths, 11);
	for (uint32_t i = 0; i < 1000; i++)
		cr_assert_eq(items[i], i * i);
	free(items);
}

Test(array, takes_a_large_step_at_once)
{
	char *items = NULL;
	size_t room = 0;

	cr_assert_eq(DSTOR_RESERVE(items, room, 3), 0);
	cr_assert_eq(DSTOR_RESERVE(items, room, 500), 0);
	cr_assert_eq(room, 500);
	free(items);
}

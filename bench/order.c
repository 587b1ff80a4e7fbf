#include "bench/order.h"

#include "base/util.h"

const char *const pattern_names[PATTERN_COUNT] = {
	[PATTERN_SEQUENTIAL] = "sequential",
	[PATTERN_RANDOM] = "random",
};

/* 2^64 divided by the golden ratio: odd, and without a pattern in its bits. */
static const uint64_t spread = 0x9e3779b97f4a7c15;

uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += spread;

	value = (value ^ value >> 32) * spread;
	value = (value ^ value >> 29) * spread;
	return value ^ value >> 32;
}

uint64_t random_at(uint64_t position)
{
	uint64_t state = position * spread;

	return random_next(&state);
}

struct order order_make(enum pattern pattern, uint64_t count, uint64_t seed)
{
	unsigned bits = 64 - (unsigned)__builtin_clzll((count - 1) | 1);
	struct order order = {
		.pattern = pattern,
		.count = count,
		.mask = UINT64_MAX >> (64 - bits),
		.shift = (bits + 1) / 2,
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(order.keys); i++)
		order.keys[i] = random_next(&seed);
	return order;
}

uint64_t order_item(const struct order *order, uint64_t position)
{
	if (order->pattern == PATTERN_SEQUENTIAL)
		return position;

	/* A step permutes the numbers up to the mask, so repeating it until one is an item permutes those. */
	do {
		for (size_t i = 0; i < DSTOR_COUNT_OF(order->keys); i++) {
			position = (position + order->keys[i]) * spread & order->mask;
			position ^= position >> order->shift;
		}
	} while (position >= order->count);
	return position;
}

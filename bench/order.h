/* The order in which a run visits its items. A random one visits each once a pass, and needs no table. */
#pragma once

#include <stdint.h>

enum pattern {
	PATTERN_SEQUENTIAL,
	PATTERN_RANDOM,
	PATTERN_COUNT,
};

extern const char *const pattern_names[PATTERN_COUNT];

struct order {
	enum pattern pattern;
	uint64_t count;
	uint64_t mask; /* one less than the power of two that holds count */
	unsigned shift;
	uint64_t keys[3];
};

/* @count is at least 1. */
struct order order_make(enum pattern pattern, uint64_t count, uint64_t seed);

/* The item at @position, which is less than the count. */
uint64_t order_item(const struct order *order, uint64_t position);

/* The next number of the sequence that @state holds. */
uint64_t random_next(uint64_t *state);

/* The number at @position of the sequence that starts from a state of 0. */
uint64_t random_at(uint64_t position);

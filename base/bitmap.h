/* A first-fit allocator of runs of equal units. The lowest free run wins, which keeps the used part warm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dstor_bitmap {
	uint64_t *words; /* a set bit is a unit in use */
	size_t units;
	size_t used;
};

int dstor_bitmap_init(struct dstor_bitmap *bitmap, size_t units);
void dstor_bitmap_deinit(struct dstor_bitmap *bitmap);

/* Takes @count (at least 1) neighbouring units. */
bool dstor_bitmap_take(struct dstor_bitmap *bitmap, size_t count, size_t *first);
void dstor_bitmap_give_back(struct dstor_bitmap *bitmap, size_t first, size_t count);

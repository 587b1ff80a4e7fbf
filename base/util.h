#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define DSTOR_KIB ((uint64_t)1 << 10)
#define DSTOR_MIB ((uint64_t)1 << 20)
#define DSTOR_GIB ((uint64_t)1 << 30)

#define DSTOR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DSTOR_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline uint64_t dstor_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t dstor_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* @alignment is a power of two. */
static inline uint64_t dstor_align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t dstor_align_up(uint64_t value, uint64_t alignment)
{
	return dstor_align_down(value + alignment - 1, alignment);
}

/* Whether @size bytes at @offset lie within @limit bytes. Cannot overflow. */
static inline bool dstor_range_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

static inline uint64_t dstor_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

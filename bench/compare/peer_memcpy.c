/* Each unshuffle and swizzle against memcpy, from one buffer in cache to another. */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/compare/comparison.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"

#include <string.h>

enum {
	SIZE = DSTOR_SWIZZLE_TILE_BYTES,
	CALLS_PER_CLOCK_READ = 256,
	DURATION_DIVISOR = 50, /* a row has many cases, and a call takes microseconds */
};

struct buffers {
	_Alignas(4096) uint8_t source[SIZE];
	uint8_t dest[SIZE];
};

/* With no stage, this is memcpy. */
struct kernel {
	struct contender base;
	struct dstor_stages stages;
	enum dstor_simd level;
	struct buffers *buffers;
};

static void call(const struct kernel *kernel)
{
	const struct dstor_stages *stages = &kernel->stages;
	const uint8_t *source = kernel->buffers->source;
	uint8_t *dest = kernel->buffers->dest;

	if (stages->shuffle)
		dstor_shuffle_undo(kernel->level, stages->shuffle, stages->block_format, source, dest, SIZE);
	else if (stages->swizzle)
		dstor_swizzle_apply(kernel->level, stages->swizzle, stages->element_bytes, source, dest,
				    SIZE);
	else
		memcpy(dest, source, SIZE);

	/* Keeps the compiler from dropping a copy that nothing reads. */
	__asm__ volatile("" : : "r"(dest) : "memory");
}

/* On the thread's CPU clock, since a turn is so short that one preemption would decide it. */
static int measure(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t calls = 0, elapsed_ns;

	(void)variant;
	do {
		for (unsigned i = 0; i < CALLS_PER_CLOCK_READ; i++)
			call((const struct kernel *)contender);
		calls += CALLS_PER_CLOCK_READ;
		elapsed_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	} while (elapsed_ns < duration_ns);
	*value = (double)(calls * SIZE) / (double)elapsed_ns;
	return 0;
}

static int add_kernel(const struct comparison *comparison, const struct arena *arena, struct outcome *outcome,
		      const char *name, struct dstor_stages stages)
{
	DSTOR_CLEANUP(dstor_freep)
	struct buffers *buffers = aligned_alloc(_Alignof(struct buffers), sizeof(*buffers));
	struct kernel peer = {.base = {1, measure, "the C library's, between the same buffers"},
			      .buffers = buffers};
	struct kernel ours = {.base = {1, measure, ""}, .stages = stages, .buffers = buffers};
	struct duel_rules rules = comparison_rules(comparison, arena);
	uint64_t state = 0;
	int r = buffers ? dstor_simd_choose(&ours.level) : dstor_fail(ENOMEM, "out of memory");

	if (r < 0)
		return r;
	for (size_t i = 0; i < SIZE; i++)
		buffers->source[i] = (uint8_t)random_next(&state);
	snprintf(ours.base.method, sizeof(ours.base.method), "vector level %s", dstor_simd_name(ours.level));
	rules.duration_ns /= DURATION_DIVISOR;
	return outcome_add(outcome, name, &rules, &ours.base, &peer.base);
}

int compare_unshuffles(const struct comparison *comparison, struct arena *arena, struct outcome *outcome)
{
	static const char *const shuffles[] = {
		[DSTOR_SHUFFLE_FIELDS] = "fields",
		[DSTOR_SHUFFLE_XBOX] = "xbox",
		[DSTOR_SHUFFLE_XBOX_STRIPES] = "xbox-stripes",
	};
	int r = 0;

	for (size_t shuffle = DSTOR_SHUFFLE_FIELDS; shuffle < DSTOR_COUNT_OF(shuffles); shuffle++) {
		for (uint8_t format = DSTOR_BLOCK_BC1; r >= 0 && format <= DSTOR_BLOCK_BC7; format++) {
			struct dstor_stages stages = {.shuffle = (uint8_t)shuffle, .block_format = format};
			char name[32];

			snprintf(name, sizeof(name), "%s-bc%u", shuffles[shuffle], format);
			if (dstor_shuffle_unit(stages.shuffle, format))
				r = add_kernel(comparison, arena, outcome, name, stages);
		}
	}
	return r;
}

int compare_swizzles(const struct comparison *comparison, struct arena *arena, struct outcome *outcome)
{
	static const char *const swizzles[] = {
		[DSTOR_SWIZZLE_2D_TO_ROWS] = "2d-to-rows",
		[DSTOR_SWIZZLE_2D_FROM_ROWS] = "2d-from-rows",
		[DSTOR_SWIZZLE_3D_TO_ROWS] = "3d-to-rows",
		[DSTOR_SWIZZLE_3D_FROM_ROWS] = "3d-from-rows",
	};
	int r = 0;

	for (size_t swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle < DSTOR_COUNT_OF(swizzles); swizzle++) {
		for (uint8_t bytes = 1; r >= 0 && bytes <= 16; bytes *= 2) {
			struct dstor_stages stages = {.swizzle = (uint8_t)swizzle, .element_bytes = bytes};
			char name[32];

			snprintf(name, sizeof(name), "%s-%u", swizzles[swizzle], bytes);
			r = add_kernel(comparison, arena, outcome, name, stages);
		}
	}
	return r;
}

#include "tests/bcpack/levels.h"

#include "base/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	FENCE_BYTES = 64 * 1024, /* the largest page */
	GUARD_BYTES = 256,
	AREA_BYTES = LEVELS_BYTES_MAX + FENCE_BYTES,
};

static _Noreturn void fail(enum dstor_simd level, const char *what)
{
	fprintf(stderr, "the %s decoder %s\n", dstor_simd_name(level), what);
	abort();
}

/* Memory that faults one byte before its start and one after its end. */
static uint8_t *fenced_area(void)
{
	uint8_t *map =
		mmap(NULL, AREA_BYTES + 2 * FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED || mprotect(map + FENCE_BYTES, AREA_BYTES, PROT_READ | PROT_WRITE) < 0)
		abort();
	return map + FENCE_BYTES;
}

static bool is_all(const uint8_t *bytes, size_t size, uint8_t value)
{
	return !size || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Each level's destination starts with other bytes, so that one which is not written shows. */
static struct decoded decode_at(enum dstor_simd level, enum dstor_block_format format, const uint8_t *source,
				size_t size, size_t capacity)
{
	static struct dstor_bcpack_decoder *decoders[DSTOR_SIMD_COUNT];
	static uint8_t *areas[DSTOR_SIMD_COUNT];
	uint8_t stale = (uint8_t)(0xa0 + level);

	if (!areas[level]) {
		areas[level] = fenced_area();
		if (dstor_bcpack_decoder_new(level, &decoders[level]) < 0)
			fail(level, "cannot be made");
	}

	uint8_t *dest = areas[level] + AREA_BYTES - capacity;

	memset(dest - GUARD_BYTES, stale, GUARD_BYTES + capacity);

	ssize_t result = dstor_bcpack_decode(decoders[level], format, source, size, dest, capacity);

	if (result != -EBADMSG && result != -ENOSPC && (result < 0 || (size_t)result > capacity))
		fail(level, "gives an impossible result");
	if (!is_all(dest - GUARD_BYTES, GUARD_BYTES, stale) ||
	    (result >= 0 && !is_all(dest + result, capacity - result, stale)))
		fail(level, "writes outside its output");
	return (struct decoded){result, dest};
}

struct decoded levels_decode(enum dstor_block_format format, const uint8_t *source, size_t size,
			     size_t capacity)
{
	static uint8_t *area;

	if (dstor_max(size, capacity) > LEVELS_BYTES_MAX)
		abort();
	if (!area)
		area = fenced_area();

	/* Against the fence after it, but for one size in four against the one before it. */
	source = memcpy(size % 4 == 3 ? area : area + AREA_BYTES - size, source, size);

	struct decoded scalar = decode_at(DSTOR_SIMD_SCALAR, format, source, size, capacity);

	for (enum dstor_simd level = DSTOR_SIMD_SCALAR + 1; level < DSTOR_SIMD_COUNT; level++) {
		if (!dstor_simd_supported(level))
			continue;

		struct decoded vector = decode_at(level, format, source, size, capacity);

		if (vector.result != scalar.result)
			fail(level, scalar.result < 0 ? "does not refuse a stream as the scalar one does"
						      : "does not accept a stream as the scalar one does");
		if (scalar.result > 0 && memcmp(vector.bytes, scalar.bytes, scalar.result) != 0)
			fail(level, "gives other bytes than the scalar one");
	}
	return scalar;
}

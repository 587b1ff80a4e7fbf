/*
 * Compares the kernels of one vector level with the scalar ones: `test-kernels LEVEL`. It needs only libc,
 * so that it can be built for another CPU.
 */
#include "codec/kernels.h"
#include "base/util.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"
#include "tests/codec/model.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	AREA_BYTES = 256 * 1024,
	FENCE_BYTES = 64 * 1024, /* the largest page */
	GUARD_BYTES = 256,
	GUARD = 0xa5,
	PLACES = 4,
	EXIT_SKIP = 77,
};

static uint8_t *source_area, *dest_area, *expected;

/* Memory that faults one byte before its start and one after its end. */
static uint8_t *fenced_area(void)
{
	uint8_t *map =
		mmap(NULL, AREA_BYTES + 2 * FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED || mprotect(map + FENCE_BYTES, AREA_BYTES, PROT_READ | PROT_WRITE) < 0)
		err(1, "cannot map memory");
	return map + FENCE_BYTES;
}

/* Against either fence, or at one of two odd addresses. */
static size_t place_offset(int place, size_t size)
{
	const size_t offsets[PLACES] = {0, AREA_BYTES - size, GUARD_BYTES + 1, GUARD_BYTES + 39};

	return offsets[place % PLACES];
}

static void run(enum dstor_simd level, struct dstor_stages stages, const uint8_t *source, uint8_t *dest,
		size_t size)
{
	if (stages.shuffle)
		dstor_shuffle_undo(level, stages.shuffle, stages.block_format, source, dest, size);
	else
		dstor_swizzle_apply(level, stages.swizzle, stages.element_bytes, source, dest, size);
}

static void compare(enum dstor_simd level, struct dstor_stages stages, size_t size)
{
	for (int place = 0; place < PLACES; place++) {
		const uint8_t *source = source_area + place_offset(place, size);
		size_t offset = place_offset(place ^ 1, size),
		       start = offset - dstor_min(offset, GUARD_BYTES);
		size_t length = dstor_min(offset + size + GUARD_BYTES, AREA_BYTES) - start;

		memset(expected + start, GUARD, length);
		memset(dest_area + start, GUARD, length);
		run(DSTOR_SIMD_SCALAR, stages, source, expected + offset, size);
		run(level, stages, source, dest_area + offset, size);
		if (memcmp(dest_area + start, expected + start, length) != 0)
			errx(1,
			     "%s differs from scalar: shuffle %u, format %u, swizzle %u, element %u, %zu "
			     "bytes at %zu",
			     dstor_simd_name(level), stages.shuffle, stages.block_format, stages.swizzle,
			     stages.element_bytes, size, offset);
	}
}

static void compare_shuffles(enum dstor_simd level, uint8_t shuffle, uint8_t format)
{
	struct dstor_stages stages = {.shuffle = shuffle, .block_format = format};
	size_t unit = dstor_shuffle_unit(shuffle, format);

	for (size_t units = 0; units <= (shuffle == DSTOR_SHUFFLE_FIELDS ? 200 : 3); units++)
		compare(level, stages, units * unit);
	compare(level, stages, 128 * DSTOR_KIB + unit);
}

int main(int argc, char **argv)
{
	enum dstor_simd level = DSTOR_SIMD_SCALAR + 1;

	while (argc == 2 && level < DSTOR_SIMD_COUNT && strcmp(argv[1], dstor_simd_name(level)) != 0)
		level++;
	if (argc != 2 || level == DSTOR_SIMD_COUNT)
		errx(2, "name one vector level");
	if (!dstor_simd_supported(level))
		errx(EXIT_SKIP, "skipped: this CPU cannot run %s", argv[1]);
	if (dstor_kernels_for(level) == dstor_kernels_for(DSTOR_SIMD_SCALAR))
		errx(1, "%s has only the scalar kernels", argv[1]);

	source_area = fenced_area();
	dest_area = fenced_area();
	expected = fenced_area();
	for (size_t i = 0; i < AREA_BYTES; i++)
		source_area[i] = (uint8_t)random();

	for (int shuffle = DSTOR_SHUFFLE_FIELDS; shuffle <= DSTOR_SHUFFLE_XBOX_STRIPES; shuffle++)
		for (size_t i = 0; i < DSTOR_COUNT_OF(model_formats); i++)
			compare_shuffles(level, (uint8_t)shuffle, (uint8_t)model_formats[i]);
	for (int swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle <= DSTOR_SWIZZLE_3D_FROM_ROWS; swizzle++)
		for (uint8_t bytes = 1; bytes <= 16; bytes *= 2)
			for (size_t tiles = 0; tiles <= 2; tiles++)
				compare(level,
					(struct dstor_stages){.swizzle = (uint8_t)swizzle,
							      .element_bytes = bytes},
					tiles * DSTOR_SWIZZLE_TILE_BYTES);
	printf("%s matches scalar\n", argv[1]);
	return 0;
}

#include "tests/gdeflate/levels.h"

#include "tests/gdeflate/forge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	GUARD = 64 * 1024, /* a page of any size */
	ROOM = FORGE_STREAM_MAX + GUARD,
	CANARY = 64,
};

static void require(bool holds, enum dstor_simd level, const char *complaint)
{
	if (!holds) {
		fprintf(stderr, "GDeflate, %s: %s\n", dstor_simd_name(level), complaint);
		abort();
	}
}

static uint8_t *guarded_end(uint8_t **memory)
{
	if (!*memory) {
		*memory =
			mmap(NULL, ROOM + GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (*memory == MAP_FAILED || mprotect(*memory + ROOM, GUARD, PROT_NONE) < 0)
			abort();
	}
	return *memory + ROOM;
}

struct gdeflate_verdict gdeflate_decode_everywhere(const uint8_t *stream, uint32_t stream_size, uint32_t size)
{
	static uint8_t *source_memory, *dest_memory[2];
	const uint8_t *source = memcpy(guarded_end(&source_memory) - stream_size, stream, stream_size);
	struct gdeflate_verdict scalar = {0};

	for (enum dstor_simd level = DSTOR_SIMD_SCALAR; level <= DSTOR_SIMD_AVX2; level++) {
		if (level != DSTOR_SIMD_SCALAR && !dstor_simd_supported(level))
			continue;

		uint8_t *dest = guarded_end(&dest_memory[level != DSTOR_SIMD_SCALAR]) - size;
		uint8_t old = (uint8_t)(0xe0 + level), canary[CANARY];
		struct gdeflate_verdict verdict = {.bytes = dest};

		memset(dest - CANARY, old, CANARY + size);
		memset(canary, old, CANARY);
		verdict.flaw = dstor_gdeflate_decode(level, source, stream_size, dest, size, &verdict.detail);
		if (level == DSTOR_SIMD_SCALAR)
			scalar = verdict;
		require(memcmp(dest - CANARY, canary, CANARY) == 0, level, "wrote before the output");
		require(verdict.flaw == scalar.flaw && verdict.detail == scalar.detail, level,
			"another verdict than scalar");
		require(verdict.flaw || memcmp(dest, scalar.bytes, size) == 0, level,
			"other bytes than scalar");
	}
	return scalar;
}

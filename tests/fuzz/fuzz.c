#include "tests/fuzz/fuzz.h"

#include "base/error.h"
#include "base/util.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	FENCE_BYTES = 64 * 1024,
	POISON_BYTES = 1024, /* before a buffer */
	AREA_BYTES = FENCE_BYTES + FUZZ_BUFFER_MAX,
};

static struct area {
	uint8_t *end;
	uint8_t *poison;
} areas[FUZZ_BUFFERS];
static size_t areas_used;
static unsigned seed_count;

static void ignore(const struct dstor_pipeline *pipeline, const uint8_t *source)
{
	(void)pipeline;
	(void)source;
}

void (*fuzz_observer)(const struct dstor_pipeline *pipeline, const uint8_t *source) = ignore;

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, condition, dstor_error_text());
	abort();
}

uint8_t *fuzz_buffer(size_t size, int fill)
{
	fuzz_assert(size <= FUZZ_BUFFER_MAX && areas_used < FUZZ_BUFFERS);

	struct area *area = &areas[areas_used++];

	if (area->end) {
		ASAN_UNPOISON_MEMORY_REGION(area->poison, POISON_BYTES);
	} else {
		uint8_t *start =
			mmap(NULL, AREA_BYTES + FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		fuzz_assert(start != MAP_FAILED && mprotect(start, AREA_BYTES, PROT_READ | PROT_WRITE) == 0);
		area->end = start + AREA_BYTES;
	}
	area->poison = area->end - dstor_align_up(size, 8) - POISON_BYTES;
	ASAN_POISON_MEMORY_REGION(area->poison, POISON_BYTES);
	return memset(area->end - size, fill, size);
}

void fuzz_fill(uint8_t *data, size_t size, uint32_t seed)
{
	for (size_t i = 0; i < size; i++) {
		seed = seed * 1664525 + 1013904223;
		data[i] = i >= 48 && seed >> 26 ? data[i - 48] : (uint8_t)(seed >> 16);
	}
}

void fuzz_seed(const void *data, size_t size)
{
	const char *folder = getenv("DSTOR_FUZZ_CORPUS");
	char path[4096];

	seed_count++;
	if (!folder) {
		LLVMFuzzerTestOneInput(data, size);
		return;
	}
	snprintf(path, sizeof(path), "%s/seed-%u", folder, seed_count);

	FILE *file = fopen(path, "wb");

	fuzz_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* Writes the seeds into $DSTOR_FUZZ_CORPUS, or without that runs them. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	fuzz_make_seeds();
	fuzz_assert(seed_count > 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t used_before = areas_used;

	if (size <= FUZZ_BUFFER_MAX)
		fuzz_one(memcpy(fuzz_buffer(size, 0), data, size), size);
	areas_used = used_before;
	return 0;
}

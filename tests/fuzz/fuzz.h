/* A fuzz target is one file that defines the first two functions, and a line in meson.build. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Takes any bytes. @data is a fuzz_buffer(). */
void fuzz_one(const uint8_t *data, size_t size);

/* Calls fuzz_seed() with valid inputs of every kind. */
void fuzz_make_seeds(void);

/* ---- What targets share ---- */

enum {
	FUZZ_BUFFER_MAX = 4 * 1024 * 1024,
	FUZZ_BUFFERS = 16, /* for one input */
};

void fuzz_seed(const void *data, size_t size);

/*
 * @size bytes of @fill, until the input is done. A fault follows them, which also stops libraries that were
 * built without a sanitizer. They are aligned as @size is.
 */
uint8_t *fuzz_buffer(size_t size, int fill);

/* The same bytes for the same @seed. They compress to about an eighth. */
void fuzz_fill(uint8_t *data, size_t size, uint32_t seed);

/* A target shows each checked pipeline that it runs, so that a test can run it on the GPU as well. */
struct dstor_pipeline;
extern void (*fuzz_observer)(const struct dstor_pipeline *pipeline, const uint8_t *source);

#define fuzz_assert(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* ---- What libFuzzer, or replay.c, calls ---- */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What the DDS and KTX2 targets share. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/texture/made.h"

/*
 * A file that is accepted must come back whole from its gaps and its streams, however they are cut. It must
 * also decode and be written, or be refused by name.
 */
void fuzz_texture_file(const uint8_t *data, size_t size);

/* The file must be accepted. Of a large one only the head is kept, since large seeds slow the fuzzer. */
void fuzz_seed_texture_file(struct made file);

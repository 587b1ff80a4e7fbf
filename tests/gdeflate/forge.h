/*
 * Writes GDeflate streams turn by turn, also ones that no encoder would. It shares only the format's tables
 * with the product, and needs no test framework.
 */
#pragma once

#include "codec/gdeflate/format.h"

#include <stdbool.h>
#include <stddef.h>

enum {
	FORGE_TILES_MAX = 4,
	FORGE_PLAIN_MAX = FORGE_TILES_MAX * GDEFLATE_TILE_BYTES,
	FORGE_STREAM_MAX = (FORGE_TILES_MAX + 1) * GDEFLATE_TILE_SOURCE_MAX,
};

/* A stream and what it decodes to. They last until the next forge_begin(). */
struct forged {
	uint8_t *stream;
	uint32_t stream_size;
	const uint8_t *plain;
	uint32_t size;
};

/* The lengths of a dynamic block's codewords. */
struct forge_lengths {
	uint8_t litlen[GDEFLATE_LITLEN_SYMBOLS];
	uint8_t distance[GDEFLATE_DISTANCE_SYMBOLS];
};

/* Begins a stream of @tiles, and its first tile. */
void forge_begin(unsigned tiles);
void forge_next_tile(void);
/* The header gets the size of what was written, plus @size_error. */
struct forged forge_end(int size_error);

/* Any bits, as one turn of @lane. */
void forge_turn(unsigned lane, uint32_t value, unsigned count);
/* Adds @words of zeros to the tile, or drops its last ones. */
void forge_resize_tile(int words);

void forge_stored(bool last, const uint8_t *bytes, size_t size);
void forge_fixed(bool last);
void forge_dynamic(bool last, const struct forge_lengths *lengths);

/* forge_dynamic() in parts. A NULL @precode is one with every symbol. */
void forge_counts(bool last, unsigned litlen_symbols, unsigned distance_symbols, const uint8_t *precode);
void forge_code_length(unsigned symbol, unsigned extra);
void forge_use_codes(const struct forge_lengths *lengths);

/* A literal, or any other symbol without extra bits. */
void forge_symbol(unsigned symbol);
void forge_match(uint32_t length, uint32_t distance);
/* A match whose distance's turn is these bits. */
void forge_match_bits(uint32_t length, uint32_t distance, uint32_t bits, unsigned count);
void forge_end_block(void);

/* ---- cases.c ---- */

uint32_t forge_random(uint64_t *state, uint32_t limit);

/* A valid stream with blocks of all types, and codewords, lengths and distances of all sizes. */
struct forged forge_random_stream(uint64_t seed, uint32_t size);

/* One or two for each rule of docs/gdeflate.md on tiles. */
struct forge_case {
	const char *name;
	struct forged (*make)(int variant);
	int variant;
	bool valid;
};

extern const struct forge_case forge_cases[];
extern const size_t forge_case_count;

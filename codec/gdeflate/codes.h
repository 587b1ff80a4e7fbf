/* A block's Huffman codes, as tables that a lane's next bits index. */
#pragma once

#include "codec/gdeflate/lanes.h"

/* An entry says what one turn does. 0 is a turn that does nothing. A distance has no flag. */
enum {
	GDEFLATE_ENTRY_BITS = 0x1f,    /* mask: the codeword's bits and the extra ones */
	GDEFLATE_ENTRY_CODE_SHIFT = 5, /* and 4 bits: the codeword's alone */
	GDEFLATE_ENTRY_LONG = 1 << 10, /* the codeword is longer than the index */
	GDEFLATE_ENTRY_INVALID = 1 << 11,
	GDEFLATE_ENTRY_END = 1 << 12,
	GDEFLATE_ENTRY_LENGTH = 1 << 13,
	GDEFLATE_ENTRY_LITERAL = 1 << 14,
	GDEFLATE_ENTRY_BASE_SHIFT = 16, /* and 16 bits: the value before the extra bits are added */
};

enum {
	GDEFLATE_LITLEN_INDEX_BITS = 12,
	GDEFLATE_DISTANCE_INDEX_BITS = 9,
	GDEFLATE_DISTANCE_TABLE = 1 << GDEFLATE_LITLEN_INDEX_BITS,
};

/* A code in canonical form, for the codewords that are too long for its table. */
struct gdeflate_code {
	uint16_t counts[GDEFLATE_CODE_BITS_MAX + 1]; /* these three by length */
	uint16_t first_codewords[GDEFLATE_CODE_BITS_MAX + 1];
	uint16_t first_entries[GDEFLATE_CODE_BITS_MAX + 1];
	unsigned index_bits;
	uint32_t entries[GDEFLATE_LITLEN_SYMBOLS];
};

struct gdeflate_codes {
	/* One array holds both tables, so that one lookup serves lanes with and without a pending match. */
	_Alignas(64) uint32_t table[GDEFLATE_DISTANCE_TABLE + (1 << GDEFLATE_DISTANCE_INDEX_BITS)];
	struct gdeflate_code litlen, distance;
};

void dstor_gdeflate_codes_fixed(struct gdeflate_codes *codes);

/* Reads the rest of a dynamic block's header. False if it is invalid. */
bool dstor_gdeflate_codes_read(struct gdeflate_codes *codes, struct gdeflate_lanes *lanes);

/* The entry for @bits, whose entry in the table is GDEFLATE_ENTRY_LONG. */
uint32_t dstor_gdeflate_long_entry(const struct gdeflate_code *code, uint32_t bits);

static inline uint32_t gdeflate_entry(const struct gdeflate_code *code, const uint32_t *table, uint32_t bits)
{
	uint32_t entry = table[bits & ((1U << code->index_bits) - 1)];

	return entry == GDEFLATE_ENTRY_LONG ? dstor_gdeflate_long_entry(code, bits) : entry;
}

/* Takes the turn that @entry describes, and gives its value. */
static inline uint32_t gdeflate_entry_turn(struct gdeflate_lanes *lanes, unsigned lane, uint32_t entry)
{
	uint32_t bits = gdeflate_turn(lanes, lane, entry & GDEFLATE_ENTRY_BITS);

	return (entry >> GDEFLATE_ENTRY_BASE_SHIFT) + (bits >> (entry >> GDEFLATE_ENTRY_CODE_SHIFT & 15));
}

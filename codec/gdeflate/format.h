/* GDeflate's constants and tables. docs/gdeflate.md describes the format, and which streams are invalid. */
#pragma once

#include <stdint.h>

/* The container. */
enum {
	GDEFLATE_ID = 4,
	GDEFLATE_OTHER_ID = 0xfe, /* read, but not written */
	GDEFLATE_HEADER_BYTES = 8,
	GDEFLATE_TILE_SIZE_INDEX = 1, /* bits 0 and 1 of the header's second word */
	GDEFLATE_LAST_TILE_SHIFT = 2,
	GDEFLATE_RESERVED_SHIFT = 20,
	GDEFLATE_TILE_BYTES = 65536,
	GDEFLATE_TILES_MAX = 65535,
};

/* A tile. The last two limits are ours: they bound the time that a GPU can spend on one. */
enum {
	GDEFLATE_LANES = 32,
	GDEFLATE_WORD_BYTES = 4,
	GDEFLATE_WORD_BITS = 32,
	GDEFLATE_TILE_SOURCE_MIN = GDEFLATE_LANES * GDEFLATE_WORD_BYTES,
	GDEFLATE_TILE_SOURCE_MAX = 4 * GDEFLATE_TILE_BYTES,
	GDEFLATE_BLOCKS_MAX = 64,
};

enum gdeflate_block_type {
	GDEFLATE_BLOCK_STORED,
	GDEFLATE_BLOCK_FIXED,
	GDEFLATE_BLOCK_DYNAMIC,
};

/* The three Huffman codes. */
enum {
	GDEFLATE_PRECODE_SYMBOLS = 19,
	GDEFLATE_PRECODE_BITS_MAX = 7,
	GDEFLATE_REPEAT_LAST = 16,	/* 3 times, plus 2 bits */
	GDEFLATE_REPEAT_ZERO = 17,	/* 3 times, plus 3 bits */
	GDEFLATE_REPEAT_ZERO_LONG = 18, /* 11 times, plus 7 bits */

	GDEFLATE_LITLEN_SYMBOLS = 288, /* the last two may have codewords, but may not occur */
	GDEFLATE_END_OF_BLOCK = 256,
	GDEFLATE_FIRST_LENGTH = 257,
	GDEFLATE_LENGTH_SYMBOLS = 29,
	GDEFLATE_DISTANCE_SYMBOLS = 32,
	GDEFLATE_CODE_BITS_MAX = 15,
	GDEFLATE_FIXED_DISTANCE_BITS = 5,

	GDEFLATE_MATCH_MIN = 3,
	GDEFLATE_MATCH_MAX = 65538,
};

/* A symbol stands for @base plus the number in the next @extra_bits bits. */
struct gdeflate_range {
	uint16_t base;
	uint8_t extra_bits;
};

/* The symbol whose length is the @index-th in a dynamic block's header. */
static inline unsigned gdeflate_precode_order(unsigned index)
{
	static const uint8_t order[GDEFLATE_PRECODE_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
								11, 4,	12, 3, 13, 2, 14, 1, 15};

	return order[index];
}

/* For the precode's symbols from GDEFLATE_REPEAT_LAST up. */
static inline struct gdeflate_range gdeflate_repeat_range(unsigned symbol)
{
	static const struct gdeflate_range ranges[] = {{3, 2}, {3, 3}, {11, 7}};

	return ranges[symbol - GDEFLATE_REPEAT_LAST];
}

/* @slot is the symbol less GDEFLATE_FIRST_LENGTH. The last is DEFLATE64's, and overlaps the others. */
static inline struct gdeflate_range gdeflate_length_range(unsigned slot)
{
	static const struct gdeflate_range ranges[GDEFLATE_LENGTH_SYMBOLS] = {
		{3, 0},	 {4, 0},  {5, 0},  {6, 0},   {7, 0},   {8, 0},	 {9, 0},   {10, 0},  {11, 1}, {13, 1},
		{15, 1}, {17, 1}, {19, 2}, {23, 2},  {27, 2},  {31, 2},	 {35, 3},  {43, 3},  {51, 3}, {59, 3},
		{67, 4}, {83, 4}, {99, 4}, {115, 4}, {131, 5}, {163, 5}, {195, 5}, {227, 5}, {3, 16},
	};

	return ranges[slot];
}

static inline struct gdeflate_range gdeflate_distance_range(unsigned symbol)
{
	if (symbol < 4)
		return (struct gdeflate_range){(uint16_t)(symbol + 1), 0};

	unsigned extra_bits = symbol / 2 - 1;

	return (struct gdeflate_range){(uint16_t)(((2 + symbol % 2) << extra_bits) + 1), (uint8_t)extra_bits};
}

static inline unsigned gdeflate_fixed_litlen_bits(unsigned symbol)
{
	if (symbol < 144 || symbol >= 280)
		return 8;
	return symbol < GDEFLATE_END_OF_BLOCK ? 9 : 7;
}

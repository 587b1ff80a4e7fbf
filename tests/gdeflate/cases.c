#include "base/util.h"
#include "tests/gdeflate/forge.h"

#include <string.h>

uint32_t forge_random(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)((*state >> 32) * limit >> 32);
}

/* From 0 to @most, with small numbers as likely as large ones. */
static uint32_t random_size(uint64_t *state, uint32_t most, unsigned bits)
{
	return forge_random(state, (uint32_t)dstor_min(most + 1, 1U << forge_random(state, bits + 1)));
}

/* Each symbol in turn takes half of an earlier one's codeword. */
static void random_code(uint64_t *state, uint8_t *lengths, unsigned symbols)
{
	uint32_t depth = forge_random(state, 4);

	lengths[0] = 0;
	for (unsigned symbol = 1; symbol < symbols; symbol++) {
		unsigned other = forge_random(state, 4) < depth ? symbol - 1 : forge_random(state, symbol);

		while (lengths[other] == GDEFLATE_CODE_BITS_MAX)
			other = forge_random(state, symbol);
		lengths[symbol] = ++lengths[other];
	}
}

static void random_block(uint64_t *state, bool last, uint32_t start, uint32_t end)
{
	static uint8_t noise[GDEFLATE_TILE_BYTES];
	uint32_t type = forge_random(state, 6), match_percent = random_size(state, 100, 8);
	uint32_t length_bits = forge_random(state, 4) ? 5 : 16;
	struct forge_lengths lengths = {0};

	if (type == GDEFLATE_BLOCK_STORED && end - start <= UINT16_MAX) {
		for (uint32_t i = 0; i < end - start; i++)
			noise[i] = (uint8_t)forge_random(state, 256);
		forge_stored(last, noise, end - start);
		return;
	}
	random_code(state, lengths.litlen, GDEFLATE_LITLEN_SYMBOLS - forge_random(state, 3));
	random_code(state, lengths.distance, GDEFLATE_DISTANCE_SYMBOLS);
	if (type == GDEFLATE_BLOCK_FIXED)
		forge_fixed(last);
	else
		forge_dynamic(last, &lengths);

	for (uint32_t at = start, length; at < end; at += length) {
		if (at && end - at >= GDEFLATE_MATCH_MIN && forge_random(state, 100) < match_percent) {
			length = GDEFLATE_MATCH_MIN +
				 random_size(state, end - at - GDEFLATE_MATCH_MIN, length_bits);
			forge_match(length, 1 + random_size(state, at - 1, 17));
		} else {
			length = 1;
			forge_symbol(forge_random(state, 256));
		}
	}
	forge_end_block();
}

struct forged forge_random_stream(uint64_t seed, uint32_t size)
{
	forge_begin((size + GDEFLATE_TILE_BYTES - 1) / GDEFLATE_TILE_BYTES);
	for (uint32_t offset = 0; offset < size; offset += GDEFLATE_TILE_BYTES) {
		uint32_t tile_size = (uint32_t)dstor_min(size - offset, GDEFLATE_TILE_BYTES), start = 0;

		if (offset)
			forge_next_tile();
		for (uint32_t left = 1 + forge_random(&seed, 4); left--;) {
			uint32_t end = left ? start + random_size(&seed, tile_size - start, 20) : tile_size;

			random_block(&seed, !left, start, end);
			start = end;
		}
	}
	return forge_end(0);
}

/* ---- The rules. Most cases are a pair that differ by one step, of which only the first is valid. ---- */

/* 'a', the end, and the lengths 3 and 3 plus 16 bits. The distances 1 and 2. */
static const struct forge_lengths small_codes = {{['a'] = 2, [256] = 2, [257] = 2, [285] = 2}, {1, 1}};

static void literals(unsigned count)
{
	while (count--)
		forge_symbol('a');
}

static struct forged finish(int size_error)
{
	forge_end_block();
	return forge_end(size_error);
}

static struct forged resized(int words)
{
	forge_begin(1);
	forge_fixed(true);
	literals(200);
	forge_end_block();
	forge_resize_tile(words);
	return forge_end(0);
}

static struct forged first_block_of_type(int type)
{
	forge_begin(1);
	forge_turn(0, (uint32_t)type << 1, 3);
	forge_turn(0, 0, type == GDEFLATE_BLOCK_STORED ? 16 : 7);
	forge_fixed(true);
	literals(1);
	return finish(0);
}

static struct forged blocks(int count)
{
	forge_begin(1);
	for (int block = 1; block < count; block++) {
		forge_dynamic(false, &small_codes);
		forge_end_block();
	}
	forge_stored(true, (const uint8_t *)"a", 1);
	return forge_end(0);
}

static struct forged without_last_block(int unused)
{
	(void)unused;
	forge_begin(1);
	forge_fixed(false);
	literals(1);
	return finish(0);
}

/* Codewords of 1 bit for symbols 255 and 256. The zeros after them run on into the distances, where 4 fit. */
static struct forged repeats(unsigned first_symbol, unsigned last_run)
{
	forge_begin(1);
	forge_counts(true, 259, 2, NULL);
	forge_code_length(first_symbol, 0);
	forge_code_length(GDEFLATE_REPEAT_ZERO_LONG, 127);
	forge_code_length(GDEFLATE_REPEAT_ZERO_LONG, 255 - 3 - 138 - 11);
	forge_code_length(1, 0);
	forge_code_length(1, 0);
	forge_code_length(GDEFLATE_REPEAT_ZERO, last_run - 3);
	forge_use_codes(&(struct forge_lengths){.litlen = {[255] = 1, [256] = 1}});
	forge_symbol(255);
	return finish(0);
}

static struct forged first_repeat(int symbol)
{
	return repeats((unsigned)symbol, 4);
}

static struct forged last_repeat(int run)
{
	return repeats(GDEFLATE_REPEAT_ZERO, (unsigned)run);
}

static struct forged precode_with(int length)
{
	forge_begin(1);
	forge_counts(true, 257, 1, (uint8_t[GDEFLATE_PRECODE_SYMBOLS]){1, 2, [15] = (uint8_t)length});
	for (unsigned symbol = 0; symbol < 258; symbol++)
		forge_code_length(symbol == 'a' || symbol == GDEFLATE_END_OF_BLOCK, 0);
	forge_use_codes(&(struct forge_lengths){.litlen = {['a'] = 1, [256] = 1}});
	literals(1);
	return finish(0);
}

static struct forged litlen_with(int length)
{
	struct forge_lengths lengths = small_codes;

	lengths.litlen[285] = (uint8_t)length;
	forge_begin(1);
	forge_dynamic(true, &lengths);
	literals(1);
	return finish(0);
}

/* The digits of @lengths are those of the first three distances. No match uses them. */
static struct forged distances_with(int lengths)
{
	struct forge_lengths codes = small_codes;

	for (int symbol = 0; symbol < 3; symbol++, lengths /= 10)
		codes.distance[symbol] = (uint8_t)(lengths % 10);
	forge_begin(1);
	forge_dynamic(true, &codes);
	literals(1);
	return finish(0);
}

static struct forged lone_end_read_as(int bit)
{
	forge_begin(1);
	forge_dynamic(false, &(struct forge_lengths){.litlen = {[256] = 1}});
	forge_turn(0, (uint32_t)bit, 1);
	forge_stored(true, (const uint8_t *)"a", 1);
	return forge_end(0);
}

/* With @after literals, so that the distance is read before or after the end of the block. */
static struct forged one_distance(uint8_t code_bits, uint32_t bit, unsigned after)
{
	struct forge_lengths lengths = small_codes;

	lengths.distance[0] = code_bits;
	lengths.distance[1] = 0;
	forge_begin(1);
	forge_dynamic(true, &lengths);
	literals(1);
	forge_match_bits(3, 1, bit, 1);
	literals(after);
	return finish(0);
}

static struct forged lone_distance_read_as(int bit)
{
	return one_distance(1, (uint32_t)bit, 100);
}

static struct forged last_lone_distance_read_as(int bit)
{
	return one_distance(1, (uint32_t)bit, 0);
}

static struct forged distance_of_empty_code(int after)
{
	return one_distance(0, 0, (unsigned)after);
}

static struct forged with_symbol(int symbol)
{
	forge_begin(1);
	forge_fixed(true);
	literals(40);
	forge_symbol((unsigned)symbol);
	literals(40);
	return finish(0);
}

/* The lanes after the end hold the next block's bits, which would be symbol 287 in this one. */
static struct forged bad_symbols_after_the_end(int count)
{
	uint8_t ones[GDEFLATE_LANES];

	memset(ones, 0xe3, sizeof(ones));
	forge_begin(1);
	forge_fixed(false);
	literals((unsigned)count);
	forge_end_block();
	forge_stored(true, ones, sizeof(ones));
	return forge_end(0);
}

/* In a second tile, so that there are bytes before it. */
static struct forged distance_after_50(int distance)
{
	forge_begin(2);
	forge_fixed(true);
	literals(1);
	forge_match(GDEFLATE_TILE_BYTES - 1, 1);
	forge_end_block();
	forge_next_tile();
	forge_fixed(true);
	literals(50);
	forge_match(10, (uint32_t)distance);
	literals(100);
	return finish(0);
}

static struct forged farthest_match(int distance)
{
	forge_begin(1);
	forge_fixed(true);
	forge_symbol('b');
	literals(1);
	forge_match(GDEFLATE_TILE_BYTES - 5, 1);
	forge_match(3, (uint32_t)distance);
	return finish(0);
}

static struct forged longest_match(int length)
{
	forge_begin(1);
	forge_dynamic(true, &small_codes);
	literals(1);
	forge_match((uint32_t)length, 1);
	return finish(GDEFLATE_TILE_BYTES - 1 - length);
}

static struct forged literals_off_by(int size_error)
{
	forge_begin(1);
	forge_fixed(true);
	literals(3000);
	return finish(size_error);
}

static struct forged stored_off_by(int size_error)
{
	forge_begin(1);
	forge_stored(true, (const uint8_t[70]){1, 2, 3}, 70);
	return forge_end(size_error);
}

const struct forge_case forge_cases[] = {
	{"words left over", resized, 3, true},
	{"a word missing", resized, -1, false},
	{"an empty stored block", first_block_of_type, GDEFLATE_BLOCK_STORED, true},
	{"an empty fixed block", first_block_of_type, GDEFLATE_BLOCK_FIXED, true},
	{"block type 3", first_block_of_type, 3, false},
	{"64 blocks", blocks, 64, true},
	{"65 blocks", blocks, 65, false},
	{"no last block", without_last_block, 0, false},
	{"a repeat from one code into the other", last_repeat, 4, true},
	{"a repeat past the counts", last_repeat, 5, false},
	{"a repeat of nothing", first_repeat, GDEFLATE_REPEAT_LAST, false},
	{"a complete precode", precode_with, 2, true},
	{"an incomplete precode", precode_with, 3, false},
	{"an overfull precode", precode_with, 1, false},
	{"a complete literal code", litlen_with, 2, true},
	{"an incomplete literal code", litlen_with, 15, false},
	{"an overfull literal code", litlen_with, 1, false},
	{"no distance code", distances_with, 0, true},
	{"a lone distance of 1 bit", distances_with, 100, true},
	{"a lone distance of 2 bits", distances_with, 2, false},
	{"an incomplete distance code", distances_with, 21, false},
	{"an overfull distance code", distances_with, 111, false},
	{"a lone end read as 0", lone_end_read_as, 0, true},
	{"a lone end read as 1", lone_end_read_as, 1, false},
	{"a lone distance read as 0", lone_distance_read_as, 0, true},
	{"a lone distance read as 1", lone_distance_read_as, 1, false},
	{"a lone distance read as 0 after the end", last_lone_distance_read_as, 0, true},
	{"a lone distance read as 1 after the end", last_lone_distance_read_as, 1, false},
	{"a distance of an empty code", distance_of_empty_code, 100, false},
	{"a distance of an empty code after the end", distance_of_empty_code, 0, false},
	{"symbol 255", with_symbol, 255, true},
	{"symbol 286", with_symbol, 286, false},
	{"symbol 287", with_symbol, 287, false},
	{"the next block's bits after an end in lane 1", bad_symbols_after_the_end, 1, true},
	{"the next block's bits after an end in lane 31", bad_symbols_after_the_end, 31, true},
	{"a match from the tile's start", distance_after_50, 50, true},
	{"a match from before the tile", distance_after_50, 51, false},
	{"the farthest match", farthest_match, 65533, true},
	{"the greatest distance", farthest_match, 65536, false},
	{"the longest match", longest_match, 65535, true},
	{"a match past the tile", longest_match, 65536, false},
	{"the greatest length", longest_match, GDEFLATE_MATCH_MAX, false},
	{"literals to the end", literals_off_by, 0, true},
	{"a literal too many", literals_off_by, -1, false},
	{"a literal too few", literals_off_by, 1, false},
	{"stored bytes to the end", stored_off_by, 0, true},
	{"a stored byte too many", stored_off_by, -1, false},
	{"a stored byte too few", stored_off_by, 1, false},
};

const size_t forge_case_count = DSTOR_COUNT_OF(forge_cases);

#include "codec/gdeflate/codes.h"

enum alphabet {
	ALPHABET_PRECODE,
	ALPHABET_LITLEN,
	ALPHABET_DISTANCE,
};

/* The precode borrows two flags for its repeats, whose values are their counts. */
enum {
	REPEATS_LAST = GDEFLATE_ENTRY_LENGTH,
	REPEATS_ZERO = GDEFLATE_ENTRY_END,
};

static uint32_t range_entry(struct gdeflate_range range, uint32_t flag)
{
	return (uint32_t)range.base << GDEFLATE_ENTRY_BASE_SHIFT | flag | range.extra_bits;
}

/* An entry without its codeword's bits. */
static inline uint32_t symbol_entry(enum alphabet alphabet, unsigned symbol)
{
	if (alphabet == ALPHABET_DISTANCE)
		return range_entry(gdeflate_distance_range(symbol), 0);
	if (alphabet == ALPHABET_PRECODE && symbol >= GDEFLATE_REPEAT_LAST)
		return range_entry(gdeflate_repeat_range(symbol),
				   symbol == GDEFLATE_REPEAT_LAST ? REPEATS_LAST : REPEATS_ZERO);
	if (symbol < GDEFLATE_END_OF_BLOCK)
		return symbol << GDEFLATE_ENTRY_BASE_SHIFT | GDEFLATE_ENTRY_LITERAL;
	if (symbol == GDEFLATE_END_OF_BLOCK)
		return GDEFLATE_ENTRY_END;
	if (symbol < GDEFLATE_FIRST_LENGTH + GDEFLATE_LENGTH_SYMBOLS)
		return range_entry(gdeflate_length_range(symbol - GDEFLATE_FIRST_LENGTH),
				   GDEFLATE_ENTRY_LENGTH);
	return GDEFLATE_ENTRY_INVALID;
}

/* A codeword's first bit is its highest, but a lane's is its lowest. */
static uint32_t reverse_16(uint32_t bits)
{
	bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
	bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
	bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
	return __builtin_bswap16((uint16_t)bits);
}

/* Puts the symbols in the order of their codewords. False if the lengths make no valid code. */
static inline bool sort_code(struct gdeflate_code *code, enum alphabet alphabet, const uint8_t *lengths,
			     unsigned symbols)
{
	uint16_t places[GDEFLATE_CODE_BITS_MAX + 1];
	uint32_t next_codeword = 0, used = 0;

	memset(code->counts, 0, sizeof(code->counts));
	for (unsigned symbol = 0; symbol < symbols; symbol++)
		code->counts[lengths[symbol]]++;
	for (unsigned length = 1; length <= GDEFLATE_CODE_BITS_MAX; length++) {
		next_codeword *= 2;
		code->first_codewords[length] = (uint16_t)next_codeword;
		code->first_entries[length] = places[length] = (uint16_t)used;
		next_codeword += code->counts[length];
		used += code->counts[length];
	}
	if (next_codeword != 1U << GDEFLATE_CODE_BITS_MAX && (used > 1 || used != code->counts[1]))
		return false;

	/* Unused symbols go last, which spares a branch that no CPU can predict. */
	places[0] = (uint16_t)used;
	for (unsigned symbol = 0; symbol < symbols; symbol++) {
		uint32_t length = lengths[symbol];

		code->entries[places[length]++] =
			symbol_entry(alphabet, symbol) + (length << GDEFLATE_ENTRY_CODE_SHIFT | length);
	}
	return true;
}

/* The table for one more bit is two copies of the last, and the codewords of that length. */
static void fill_table(const struct gdeflate_code *code, uint32_t *table)
{
	table[0] = GDEFLATE_ENTRY_LONG;
	for (unsigned length = 1; length <= code->index_bits; length++) {
		const uint32_t *entries = code->entries + code->first_entries[length];
		uint32_t first = code->first_codewords[length], count = code->counts[length];
		size_t half = (size_t)1 << (length - 1);

		memcpy(table + half, table, half * sizeof(*table));
		for (uint32_t i = 0; i < count; i++)
			table[reverse_16((first + i) << (16 - length))] = entries[i];
	}
}

uint32_t dstor_gdeflate_long_entry(const struct gdeflate_code *code, uint32_t bits)
{
	uint32_t reversed = reverse_16(bits);

	for (unsigned length = code->index_bits + 1; length <= GDEFLATE_CODE_BITS_MAX; length++) {
		uint32_t rank = (reversed >> (16 - length)) - code->first_codewords[length];

		if (rank < code->counts[length])
			return code->entries[code->first_entries[length] + rank];
	}
	return GDEFLATE_ENTRY_INVALID;
}

static bool build_codes(struct gdeflate_codes *codes, const uint8_t *lengths, unsigned litlen_symbols,
			unsigned distance_symbols)
{
	codes->litlen.index_bits = GDEFLATE_LITLEN_INDEX_BITS;
	codes->distance.index_bits = GDEFLATE_DISTANCE_INDEX_BITS;
	if (!sort_code(&codes->litlen, ALPHABET_LITLEN, lengths, litlen_symbols) ||
	    !sort_code(&codes->distance, ALPHABET_DISTANCE, lengths + litlen_symbols, distance_symbols))
		return false;
	fill_table(&codes->litlen, codes->table);
	fill_table(&codes->distance, codes->table + GDEFLATE_DISTANCE_TABLE);
	return true;
}

void dstor_gdeflate_codes_fixed(struct gdeflate_codes *codes)
{
	uint8_t lengths[GDEFLATE_LITLEN_SYMBOLS + GDEFLATE_DISTANCE_SYMBOLS];

	for (unsigned symbol = 0; symbol < GDEFLATE_LITLEN_SYMBOLS; symbol++)
		lengths[symbol] = (uint8_t)gdeflate_fixed_litlen_bits(symbol);
	memset(lengths + GDEFLATE_LITLEN_SYMBOLS, GDEFLATE_FIXED_DISTANCE_BITS, GDEFLATE_DISTANCE_SYMBOLS);
	build_codes(codes, lengths, GDEFLATE_LITLEN_SYMBOLS, GDEFLATE_DISTANCE_SYMBOLS);
}

static bool read_lengths(struct gdeflate_lanes *lanes, unsigned precode_symbols, uint8_t *lengths,
			 unsigned total)
{
	uint8_t precode_lengths[GDEFLATE_PRECODE_SYMBOLS] = {0};
	uint32_t table[1 << GDEFLATE_PRECODE_BITS_MAX];
	struct gdeflate_code precode;

	for (unsigned lane = 0; lane < precode_symbols; lane++)
		precode_lengths[gdeflate_precode_order(lane)] = (uint8_t)gdeflate_turn(lanes, lane, 3);
	precode.index_bits = GDEFLATE_PRECODE_BITS_MAX;
	if (!sort_code(&precode, ALPHABET_PRECODE, precode_lengths, GDEFLATE_PRECODE_SYMBOLS))
		return false;
	fill_table(&precode, table);

	for (unsigned done = 0, lane = 0; done < total; lane = (lane + 1) % GDEFLATE_LANES) {
		uint32_t entry = gdeflate_entry(&precode, table, gdeflate_peek(lanes, lane));
		uint32_t value = gdeflate_entry_turn(lanes, lane, entry);

		if (entry & GDEFLATE_ENTRY_LITERAL) {
			lengths[done++] = (uint8_t)value;
			continue;
		}
		if (entry & GDEFLATE_ENTRY_INVALID || value > total - done || (entry & REPEATS_LAST && !done))
			return false;
		memset(lengths + done, entry & REPEATS_LAST ? lengths[done - 1] : 0, value);
		done += value;
	}
	return true;
}

bool dstor_gdeflate_codes_read(struct gdeflate_codes *codes, struct gdeflate_lanes *lanes)
{
	uint8_t lengths[GDEFLATE_LITLEN_SYMBOLS + GDEFLATE_DISTANCE_SYMBOLS] = {0};
	unsigned litlen_symbols = gdeflate_turn(lanes, 0, 5) + GDEFLATE_FIRST_LENGTH;
	unsigned distance_symbols = gdeflate_turn(lanes, 0, 5) + 1;
	unsigned precode_symbols = gdeflate_turn(lanes, 0, 4) + 4;

	return read_lengths(lanes, precode_symbols, lengths, litlen_symbols + distance_symbols) &&
	       build_codes(codes, lengths, litlen_symbols, distance_symbols);
}

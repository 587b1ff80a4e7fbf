#include "tests/gdeflate/forge.h"

#include <string.h>

struct lane {
	size_t words[2]; /* where in the stream its two newest words are, by the parity of their numbers */
	size_t owned_bits, written_bits;
	uint32_t pending_bits;
	unsigned pending_count;
	bool pending;
};

struct code {
	uint8_t lengths[GDEFLATE_LITLEN_SYMBOLS];
	uint16_t codewords[GDEFLATE_LITLEN_SYMBOLS]; /* with the first bit lowest */
};

static struct {
	unsigned tiles, tile;
	size_t table_end, tile_start, stream_size, size;
	struct lane lanes[GDEFLATE_LANES];
	unsigned lane;
	struct code precode, litlen, distance;
} the;

static uint8_t stream[FORGE_STREAM_MAX], plain[FORGE_PLAIN_MAX + GDEFLATE_MATCH_MAX];

static void set_word(size_t offset, size_t word)
{
	for (unsigned i = 0; i < GDEFLATE_WORD_BYTES; i++)
		stream[offset + i] = (uint8_t)(word >> 8 * i);
}

void forge_resize_tile(int words)
{
	for (int i = 0; i < words; i++)
		set_word(the.stream_size + i * GDEFLATE_WORD_BYTES, 0);
	the.stream_size += words * GDEFLATE_WORD_BYTES;
}

void forge_turn(unsigned lane, uint32_t value, unsigned count)
{
	struct lane *buffer = &the.lanes[lane];

	for (unsigned i = 0; i < count; i++, buffer->written_bits++) {
		size_t bit = buffer->written_bits;

		stream[buffer->words[bit / 32 % 2] + bit % 32 / 8] |= (uint8_t)((value >> i & 1) << bit % 8);
	}
	if (buffer->owned_bits - buffer->written_bits < GDEFLATE_WORD_BITS) {
		buffer->words[buffer->owned_bits / 32 % 2] = the.stream_size;
		buffer->owned_bits += GDEFLATE_WORD_BITS;
		forge_resize_tile(1);
	}
}

static void begin_tile(void)
{
	the.tile_start = the.stream_size;
	set_word(GDEFLATE_HEADER_BYTES + the.tile * GDEFLATE_WORD_BYTES, the.tile_start - the.table_end);
	memset(the.lanes, 0, sizeof(the.lanes));
	for (unsigned lane = 0; lane < GDEFLATE_LANES; lane++)
		forge_turn(lane, 0, 0);
}

void forge_begin(unsigned tiles)
{
	memset(&the, 0, sizeof(the));
	the.tiles = tiles;
	the.stream_size = the.table_end = GDEFLATE_HEADER_BYTES + tiles * GDEFLATE_WORD_BYTES;
	if (tiles)
		begin_tile();
}

void forge_next_tile(void)
{
	the.tile++;
	begin_tile();
}

struct forged forge_end(int size_error)
{
	size_t size = the.size + size_error;

	set_word(0, 0xfb04 | the.tiles << 16);
	set_word(4, 1 | size % GDEFLATE_TILE_BYTES << 2);
	set_word(GDEFLATE_HEADER_BYTES, the.stream_size - the.tile_start);
	return (struct forged){stream, (uint32_t)the.stream_size, plain, (uint32_t)size};
}

static void set_code(struct code *code, const uint8_t *lengths, size_t symbols)
{
	uint32_t next = 0;

	*code = (struct code){0};
	memcpy(code->lengths, lengths, symbols);
	for (unsigned length = 1; length <= GDEFLATE_CODE_BITS_MAX; length++, next *= 2) {
		for (size_t symbol = 0; symbol < symbols; symbol++) {
			for (unsigned bit = 0; lengths[symbol] == length && bit < length; bit++)
				code->codewords[symbol] |=
					(uint16_t)((next >> bit & 1) << (length - 1 - bit));
			next += lengths[symbol] == length;
		}
	}
}

static void next_turn(uint32_t value, unsigned count)
{
	forge_turn(the.lane, value, count);
	the.lane = (the.lane + 1) % GDEFLATE_LANES;
}

static void put_symbol(const struct code *code, unsigned symbol, uint32_t extra, unsigned extra_bits)
{
	next_turn(code->codewords[symbol] | extra << code->lengths[symbol],
		  code->lengths[symbol] + extra_bits);
}

static void begin_block(bool last, enum gdeflate_block_type type)
{
	forge_turn(0, last | type << 1, 3);
	the.lane = 0;
}

void forge_stored(bool last, const uint8_t *bytes, size_t size)
{
	begin_block(last, GDEFLATE_BLOCK_STORED);
	forge_turn(0, (uint32_t)size, 16);
	for (size_t i = 0; i < size; i++)
		next_turn(plain[the.size++] = bytes[i], 8);
}

void forge_use_codes(const struct forge_lengths *lengths)
{
	set_code(&the.litlen, lengths->litlen, sizeof(lengths->litlen));
	set_code(&the.distance, lengths->distance, sizeof(lengths->distance));
	the.lane = 0;
}

void forge_fixed(bool last)
{
	struct forge_lengths lengths;

	memset(lengths.litlen, 8, sizeof(lengths.litlen));
	memset(lengths.litlen + 144, 9, 256 - 144);
	memset(lengths.litlen + 256, 7, 280 - 256);
	memset(lengths.distance, 5, sizeof(lengths.distance));
	begin_block(last, GDEFLATE_BLOCK_FIXED);
	forge_use_codes(&lengths);
}

void forge_counts(bool last, unsigned litlen_symbols, unsigned distance_symbols, const uint8_t *precode)
{
	static const uint8_t full[GDEFLATE_PRECODE_SYMBOLS] = {2, 7, 7, 6, 5, 5, 5, 5, 5, 4,
							       4, 4, 4, 4, 5, 5, 4, 4, 4};
	unsigned sent = GDEFLATE_PRECODE_SYMBOLS;

	set_code(&the.precode, precode ? precode : full, GDEFLATE_PRECODE_SYMBOLS);
	while (sent > 4 && !the.precode.lengths[gdeflate_precode_order(sent - 1)])
		sent--;
	begin_block(last, GDEFLATE_BLOCK_DYNAMIC);
	forge_turn(0, (litlen_symbols - 257) | (distance_symbols - 1) << 5 | (sent - 4) << 10, 14);
	for (unsigned lane = 0; lane < sent; lane++)
		forge_turn(lane, the.precode.lengths[gdeflate_precode_order(lane)], 3);
}

void forge_code_length(unsigned symbol, unsigned extra)
{
	put_symbol(&the.precode, symbol, extra,
		   symbol < GDEFLATE_REPEAT_LAST ? 0 : gdeflate_repeat_range(symbol).extra_bits);
}

static unsigned count_sent(const uint8_t *lengths, unsigned least, unsigned most)
{
	while (most > least && !lengths[most - 1])
		most--;
	return most;
}

void forge_dynamic(bool last, const struct forge_lengths *lengths)
{
	unsigned litlens = count_sent(lengths->litlen, GDEFLATE_FIRST_LENGTH, GDEFLATE_LITLEN_SYMBOLS);
	unsigned total = litlens + count_sent(lengths->distance, 1, GDEFLATE_DISTANCE_SYMBOLS);
	uint8_t all[sizeof(*lengths)];

	memcpy(mempcpy(all, lengths->litlen, litlens), lengths->distance, total - litlens);
	forge_counts(last, litlens, total - litlens, NULL);
	for (unsigned at = 0, run; at < total; at += run) {
		for (run = 1; at + run < total && all[at + run] == all[at] && run < (all[at] ? 6 : 138);)
			run++;
		if (run < 3 || (all[at] && (!at || all[at - 1] != all[at]))) {
			forge_code_length(all[at], 0);
			run = 1;
			continue;
		}

		unsigned symbol = GDEFLATE_REPEAT_LAST + !all[at] + (run >= 11);

		forge_code_length(symbol, run - gdeflate_repeat_range(symbol).base);
	}
	forge_use_codes(lengths);
}

/* False if the lane whose turn it is has no pending match. */
static bool finish_match(void)
{
	struct lane *lane = &the.lanes[the.lane];

	if (!lane->pending)
		return false;
	lane->pending = false;
	next_turn(lane->pending_bits, lane->pending_count);
	return true;
}

void forge_symbol(unsigned symbol)
{
	while (finish_match())
		continue;
	if (symbol < GDEFLATE_END_OF_BLOCK)
		plain[the.size++] = (uint8_t)symbol;
	put_symbol(&the.litlen, symbol, 0, 0);
}

void forge_match_bits(uint32_t length, uint32_t distance, uint32_t bits, unsigned count)
{
	unsigned slot = 0;
	struct gdeflate_range range = gdeflate_length_range(slot);

	while (finish_match())
		continue;
	while (length >= range.base + (1U << range.extra_bits) ||
	       (!the.litlen.lengths[GDEFLATE_FIRST_LENGTH + slot] && slot + 1 < GDEFLATE_LENGTH_SYMBOLS))
		range = gdeflate_length_range(++slot);

	the.lanes[the.lane].pending = true;
	the.lanes[the.lane].pending_bits = bits;
	the.lanes[the.lane].pending_count = count;
	put_symbol(&the.litlen, GDEFLATE_FIRST_LENGTH + slot, length - range.base, range.extra_bits);
	for (; length; length--, the.size++)
		plain[the.size] = distance <= the.size ? plain[the.size - distance] : 0;
}

void forge_match(uint32_t length, uint32_t distance)
{
	unsigned symbol = GDEFLATE_DISTANCE_SYMBOLS - 1;

	while (gdeflate_distance_range(symbol).base > distance)
		symbol--;

	struct gdeflate_range range = gdeflate_distance_range(symbol);
	unsigned code_bits = the.distance.lengths[symbol];

	forge_match_bits(length, distance,
			 the.distance.codewords[symbol] | (distance - range.base) << code_bits,
			 code_bits + range.extra_bits);
}

void forge_end_block(void)
{
	forge_symbol(GDEFLATE_END_OF_BLOCK);
	for (unsigned turn = 1; turn < GDEFLATE_LANES; turn++)
		if (!finish_match())
			next_turn(0, 0);
}

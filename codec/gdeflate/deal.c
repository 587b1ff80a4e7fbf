/*
 * GDeflate has DEFLATE's blocks and codes, so their bits are copied as they are, each to the lane whose turn
 * it is. Only a stored block's header and the longest length differ.
 *
 * A tile's words lie in the order in which the decoder takes them, which is before it has read the bits that
 * a lane still holds. So a lane reserves each word at that moment, and fills it later.
 */
#include "codec/gdeflate/deal.h"

#include "base/util.h"
#include "codec/gdeflate/format.h"

#include <endian.h>
#include <string.h>

enum {
	LONGEST = 285, /* the symbol that means 258 in DEFLATE, and takes 16 more bits here */
	STORED_MAX = 65535,
};

/* Up to 32 of them, the first in the lowest place. */
struct bits {
	uint32_t value;
	unsigned count;
};

struct lane {
	uint64_t unwritten;
	unsigned unwritten_count;
	size_t places[2];     /* of its reserved words. It has the second while any bits are unwritten. */
	struct bits distance; /* of its pending match, for its next turn; none if there is no match */
};

struct tile {
	uint8_t *bytes;
	size_t size, capacity;
	unsigned turn;
	struct lane lanes[GDEFLATE_LANES];
};

struct reader {
	const uint8_t *bytes;
	size_t position; /* in bits */
};

struct code {
	uint16_t *entries;
	uint32_t mask;
};

/* ---- The lanes ---- */

static size_t reserve_word(struct tile *tile)
{
	tile->size += sizeof(uint32_t);
	return tile->size - sizeof(uint32_t);
}

static void write_word(struct tile *tile, size_t place, uint32_t word)
{
	word = htole32(word);
	if (place + sizeof(word) <= tile->capacity)
		memcpy(tile->bytes + place, &word, sizeof(word));
}

static void begin_tile(struct tile *tile, uint8_t *bytes, size_t capacity)
{
	*tile = (struct tile){.bytes = bytes, .capacity = capacity};
	for (unsigned i = 0; i < GDEFLATE_LANES; i++)
		tile->lanes[i].places[0] = reserve_word(tile);
}

static size_t end_tile(struct tile *tile)
{
	for (const struct lane *lane = tile->lanes; lane < tile->lanes + GDEFLATE_LANES; lane++) {
		write_word(tile, lane->places[0], (uint32_t)lane->unwritten);
		if (lane->unwritten_count)
			write_word(tile, lane->places[1], 0);
	}
	return tile->size;
}

/* Gives at least one bit to the lane whose turn it is. */
static inline void put(struct tile *tile, struct bits bits)
{
	struct lane *lane = &tile->lanes[tile->turn];

	if (!lane->unwritten_count)
		lane->places[1] = reserve_word(tile);
	lane->unwritten |= (uint64_t)bits.value << lane->unwritten_count;
	lane->unwritten_count += bits.count;
	if (lane->unwritten_count < 32)
		return;

	write_word(tile, lane->places[0], (uint32_t)lane->unwritten);
	lane->places[0] = lane->places[1];
	lane->unwritten >>= 32;
	lane->unwritten_count -= 32;
	if (lane->unwritten_count)
		lane->places[1] = reserve_word(tile);
}

static inline void play(struct tile *tile, struct bits bits)
{
	put(tile, bits);
	tile->turn = (tile->turn + 1) % GDEFLATE_LANES;
}

/* Whether the lane had a match to finish, which then took its turn. */
static inline bool play_distance(struct tile *tile)
{
	struct bits *distance = &tile->lanes[tile->turn].distance;

	if (!distance->count)
		return false;
	play(tile, *distance);
	distance->count = 0;
	return true;
}

static void put_stored(struct tile *tile, const uint8_t *bytes, uint32_t size)
{
	put(tile, (struct bits){size, 16});
	for (size_t i = 0; i < size; i++)
		play(tile, (struct bits){bytes[i], 8});
	tile->turn = 0;
}

/* ---- Reading DEFLATE ---- */

static inline uint32_t peek(const struct reader *reader)
{
	uint64_t word;

	memcpy(&word, reader->bytes + reader->position / 8, sizeof(word));
	return (uint32_t)(le64toh(word) >> reader->position % 8);
}

static inline struct bits take(struct reader *reader, unsigned count)
{
	struct bits bits = {peek(reader) & ((1U << count) - 1), count};

	reader->position += count;
	return bits;
}

static inline struct bits join(struct bits first, struct bits second)
{
	return (struct bits){first.value | second.value << first.count, first.count + second.count};
}

static inline unsigned take_symbol(struct reader *reader, struct code code, struct bits *bits)
{
	unsigned entry = code.entries[peek(reader) & code.mask];

	*bits = take(reader, entry % 16);
	return entry / 16;
}

/* The canonical code of RFC 1951, as a table of all values of as many bits as the longest code has. */
static struct code make_code(uint16_t *entries, const uint8_t *lengths, unsigned count)
{
	uint32_t size = 1, reversed = 0;

	entries[0] = 0;
	for (unsigned length = 1; length <= GDEFLATE_CODE_BITS_MAX; length++) {
		for (unsigned symbol = 0; symbol < count; symbol++) {
			if (lengths[symbol] != length)
				continue;
			for (; size < 1U << length; size *= 2)
				memcpy(entries + size, entries, size * sizeof(*entries));
			entries[reversed] = (uint16_t)(symbol * 16 + length);

			/* Codes count up from their last bit. */
			uint32_t bit = size / 2;

			for (; reversed & bit; bit /= 2)
				reversed ^= bit;
			reversed |= bit;
		}
	}
	return (struct code){entries, size - 1};
}

static struct bits take_distance(struct reader *reader, struct code distances)
{
	struct bits bits;
	unsigned symbol = take_symbol(reader, distances, &bits);

	return join(bits, take(reader, gdeflate_distance_range(symbol).extra_bits));
}

/* Of a symbol above GDEFLATE_END_OF_BLOCK. Adds its extra bits to @bits. */
static unsigned take_length(struct reader *reader, unsigned symbol, struct bits *bits)
{
	if (symbol == LONGEST)
		return 258;

	struct gdeflate_range range = gdeflate_length_range(symbol - GDEFLATE_FIRST_LENGTH);
	struct bits extra = take(reader, range.extra_bits);

	*bits = join(*bits, extra);
	return range.base + extra.value;
}

/* Takes the matches that only continue the last, which DEFLATE had to end. Gives their lengths' sum. */
static unsigned take_continuation(struct reader *reader, struct code lengths, struct code distances,
				  struct bits distance)
{
	for (unsigned sum = 0;;) {
		struct reader ahead = *reader;
		struct bits bits;
		unsigned symbol = take_symbol(&ahead, lengths, &bits);

		if (symbol <= GDEFLATE_END_OF_BLOCK)
			return sum;

		unsigned length = take_length(&ahead, symbol, &bits);

		bits = take_distance(&ahead, distances);
		if (bits.value != distance.value || bits.count != distance.count)
			return sum;
		sum += length;
		*reader = ahead;
	}
}

/* ---- Blocks ---- */

static void deal_stored(struct tile *tile, struct reader *reader)
{
	reader->position = dstor_align_up(reader->position, 8);

	uint32_t size = take(reader, 16).value;

	take(reader, 16);
	put_stored(tile, reader->bytes + reader->position / 8, size);
	reader->position += 8 * (size_t)size;
}

static struct code deal_precode(struct tile *tile, struct reader *reader, unsigned count, uint16_t *entries)
{
	uint8_t lengths[GDEFLATE_PRECODE_SYMBOLS] = {0};

	for (unsigned i = 0; i < count; i++) {
		struct bits bits = take(reader, 3);

		lengths[gdeflate_precode_order(i)] = (uint8_t)bits.value;
		play(tile, bits);
	}
	tile->turn = 0;
	return make_code(entries, lengths, GDEFLATE_PRECODE_SYMBOLS);
}

static void deal_code_lengths(struct tile *tile, struct reader *reader, struct code precode, uint8_t *lengths,
			      unsigned count)
{
	for (unsigned i = 0; i < count;) {
		struct bits bits;
		unsigned symbol = take_symbol(reader, precode, &bits);

		if (symbol < GDEFLATE_REPEAT_LAST) {
			lengths[i++] = (uint8_t)symbol;
		} else {
			struct gdeflate_range range = gdeflate_repeat_range(symbol);
			struct bits extra = take(reader, range.extra_bits);
			unsigned run = range.base + extra.value;

			memset(lengths + i, symbol == GDEFLATE_REPEAT_LAST ? lengths[i - 1] : 0, run);
			i += run;
			bits = join(bits, extra);
		}
		play(tile, bits);
	}
	tile->turn = 0;
}

static void deal_symbols(struct tile *tile, struct reader *reader, struct code lengths, struct code distances)
{
	struct bits bits;

	for (;;) {
		while (play_distance(tile))
			;

		unsigned symbol = take_symbol(reader, lengths, &bits);

		if (symbol == GDEFLATE_END_OF_BLOCK)
			break;
		if (symbol > GDEFLATE_END_OF_BLOCK) {
			unsigned length = take_length(reader, symbol, &bits);
			struct bits distance = take_distance(reader, distances);

			if (symbol == LONGEST) {
				length += take_continuation(reader, lengths, distances, distance);
				bits = join(bits, (struct bits){length - GDEFLATE_MATCH_MIN, 16});
			}
			tile->lanes[tile->turn].distance = distance;
		}
		play(tile, bits);
	}

	play(tile, bits);
	for (unsigned i = 1; i < GDEFLATE_LANES; i++)
		if (!play_distance(tile))
			tile->turn = (tile->turn + 1) % GDEFLATE_LANES;
	tile->turn = 0;
}

static void deal_coded(struct dstor_gdeflate_dealer *dealer, struct tile *tile, struct reader *reader,
		       enum gdeflate_block_type type)
{
	unsigned length_count = GDEFLATE_LITLEN_SYMBOLS, distance_count = GDEFLATE_DISTANCE_SYMBOLS;
	uint8_t lengths[GDEFLATE_LITLEN_SYMBOLS + GDEFLATE_DISTANCE_SYMBOLS] = {0};

	if (type == GDEFLATE_BLOCK_FIXED) {
		for (unsigned i = 0; i < length_count; i++)
			lengths[i] = (uint8_t)gdeflate_fixed_litlen_bits(i);
		memset(lengths + length_count, GDEFLATE_FIXED_DISTANCE_BITS, distance_count);
	} else {
		struct bits counts = take(reader, 14);

		put(tile, counts);
		length_count = 257 + counts.value % 32;
		distance_count = 1 + counts.value / 32 % 32;

		struct code precode = deal_precode(tile, reader, 4 + counts.value / 1024, dealer->lengths);

		deal_code_lengths(tile, reader, precode, lengths, length_count + distance_count);
	}
	deal_symbols(tile, reader, make_code(dealer->lengths, lengths, length_count),
		     make_code(dealer->distances, lengths + length_count, distance_count));
}

size_t dstor_gdeflate_deal(struct dstor_gdeflate_dealer *dealer, const uint8_t *deflate, uint8_t *dest,
			   size_t capacity)
{
	struct reader reader = {deflate, 0};
	struct tile tile;

	begin_tile(&tile, dest, capacity);
	for (unsigned i = 0; i < GDEFLATE_BLOCKS_MAX; i++) {
		struct bits header = take(&reader, 3);

		put(&tile, header);
		if (header.value / 2 == GDEFLATE_BLOCK_STORED)
			deal_stored(&tile, &reader);
		else
			deal_coded(dealer, &tile, &reader, header.value / 2);
		if (header.value % 2)
			return end_tile(&tile);
	}
	return SIZE_MAX;
}

size_t dstor_gdeflate_store(const uint8_t *source, size_t size, uint8_t *dest, size_t capacity)
{
	/* A full tile needs two blocks. Halves leave every lane but the first with whole words. */
	uint32_t first = size > STORED_MAX ? (uint32_t)size / 2 : 0;
	struct tile tile;

	begin_tile(&tile, dest, capacity);
	if (first) {
		put(&tile, (struct bits){GDEFLATE_BLOCK_STORED * 2, 3});
		put_stored(&tile, source, first);
	}
	put(&tile, (struct bits){GDEFLATE_BLOCK_STORED * 2 + 1, 3});
	put_stored(&tile, source + first, (uint32_t)size - first);
	return end_tile(&tile);
}

/* A lane takes the words that hold its bits, and one more. The first also has 19 bits for each block. */
size_t dstor_gdeflate_stored_size(size_t size)
{
	size_t bits = 0;

	for (size_t lane = 0; lane < GDEFLATE_LANES; lane++) {
		size_t headers = lane ? 0 : 1 + (size > STORED_MAX);

		bits += dstor_align_up((size + GDEFLATE_LANES - 1 - lane) / GDEFLATE_LANES * 8 + headers * 19,
				       32) +
			32;
	}
	return bits / 8;
}

/*
 * A block's Huffman codes. They are canonical, so a search among 15 limits finds a codeword's length, and a
 * subtraction its symbol. Every lane takes the same steps, whichever code it reads and however long its word.
 */

const uint LITLEN_SYMBOLS = 288, DISTANCE_SYMBOLS = 32, PRECODE_SYMBOLS = 19;
const uint SYMBOLS = LITLEN_SYMBOLS + DISTANCE_SYMBOLS;

/* The precode borrows the place of the distances' code. */
const uint LITLEN_CODE = 0, DISTANCE_CODE = 16, PRECODE = DISTANCE_CODE;

const uint CODE_BITS_MAX = 15, CODE_SPACE = 1 << CODE_BITS_MAX;

/* These, and the fields of a meaning, are as in gdeflate.c. */
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Constants {
	uint meanings[SYMBOLS + PRECODE_SYMBOLS];
	uint fixed_lengths[SYMBOLS / 8];
	uint precode_order[PRECODE_SYMBOLS];
};

const uint EXTRA_BITS_SHIFT = 8, IS_LITERAL = 1 << 13, STOPS = 1 << 14, IS_INVALID = 1 << 15;

struct Symbol {
	uint meaning;
	uint code_bits;
};

/*
 * Shared memory limits how many tiles a graphics queue runs at once, so these are packed. At a code plus n is
 * the first of its words of n + 1 bits, padded to 15, and in the low half the index of that word's meaning.
 */
shared uint first_words[32];
shared uint meaning_pairs[SYMBOLS / 2]; /* in the order of the codewords */

/*
 * While the codes are built, they borrow the output's cells: for four bits a symbol, with the distances' right
 * after the others; and for two words by length.
 */
const uint LENGTHS = 0, TALLIES = SYMBOLS / 8, PEERS = TALLIES + CODE_BITS_MAX + 1;

Symbol look_up(uint code, uint bits)
{
	uint word = bitfieldReverse(bits) >> 1 | 0xffff, at = code, first = first_words[code];

	[[unroll]] for (uint step = 8; step > 0; step /= 2) {
		uint other = first_words[at + step];

		at += word >= other ? step : 0;
		first = word >= other ? other : first;
	}

	uint length = at - code + 1, index = (first & 0xffff) + (word - first >> 31 - length);

	return Symbol(meaning_pairs[index / 2] >> index % 2 * 16 & 0xffff, length);
}

uint extra_bits_of(Symbol symbol)
{
	return symbol.meaning >> EXTRA_BITS_SHIFT & 31;
}

uint bits_of(Symbol symbol)
{
	return symbol.code_bits + extra_bits_of(symbol);
}

uint extra_value_of(Symbol symbol, uint bits)
{
	return bits >> symbol.code_bits & ~(~0u << extra_bits_of(symbol));
}

/* A literal, a length less 3, or a distance less 1. */
uint value_of(Symbol symbol, uint bits)
{
	return (symbol.meaning & 0xff) << extra_bits_of(symbol) | extra_value_of(symbol, bits);
}

uint code_length(uint index)
{
	return cells[LENGTHS + index / 8] >> index % 8 * 4 & 15;
}

/* Gives each meaning the next place among those of its length, which begin at its tally. */
void sort_meanings(uint first, uint count, uint first_meaning)
{
	for (uint base = 0; base < count; base += LANES) {
		uint symbol = min(base + lane, count - 1);
		uint length = base + lane < count ? code_length(first + symbol) : 0;
		uint meaning = Constants(batch.constants).meanings[first_meaning + symbol];

		if (length != 0)
			atomicOr(cells[PEERS + length], 1u << lane);
		meet();
		if (length != 0) {
			uint index = cells[TALLIES + length] + bitCount(cells[PEERS + length] & lanes_below);

			atomicOr(meaning_pairs[index / 2], meaning << index % 2 * 16);
		}
		meet();
		if (lane <= CODE_BITS_MAX) {
			cells[TALLIES + lane] += bitCount(cells[PEERS + lane]);
			cells[PEERS + lane] = 0;
		}
		meet();
	}
}

/* From the @count lengths at @first, for the symbols whose meanings begin at @first_meaning. */
bool build_code(uint code, uint first, uint count, uint first_meaning)
{
	uint first_index = code == LITLEN_CODE ? 0 : LITLEN_SYMBOLS;

	if (lane <= CODE_BITS_MAX)
		cells[TALLIES + lane] = cells[PEERS + lane] = 0;
	meet();
	for (uint symbol = lane; symbol < count; symbol += LANES) {
		atomicAdd(cells[TALLIES + code_length(first + symbol)], 1);
		if (symbol % 2 == 0)
			meaning_pairs[(first_index + symbol) / 2] = 0;
	}
	meet();

	/* Lane n sees to the words of n bits. */
	uint words = lane > 0 && lane <= CODE_BITS_MAX ? cells[TALLIES + lane] : 0, all_space, all_words;
	uint start = sum_below(words * (CODE_SPACE >> lane), all_space);
	uint index = first_index + sum_below(words, all_words);

	if (all_space != CODE_SPACE) {
		if (all_words > 1 || all_space != all_words * CODE_SPACE / 2)
			return false;

		/* Invalid words of one bit fill it up. */
		start = lane > 1 ? CODE_SPACE : 0;
		if (lane == 0)
			meaning_pairs[first_index / 2] = (STOPS | IS_INVALID) * (all_words == 0 ? 0x10001u : 0x10000u);
	}
	if (lane > 0 && lane <= CODE_BITS_MAX + 1)
		first_words[code + lane - 1] = start << 16 | index;
	if (lane <= CODE_BITS_MAX)
		cells[TALLIES + lane] = index;
	sort_meanings(first, count, first_meaning);
	return true;
}

void reset_lengths(bool to_fixed)
{
	for (uint i = lane; i < SYMBOLS / 8; i += LANES)
		cells[LENGTHS + i] = to_fixed ? Constants(batch.constants).fixed_lengths[i] : 0;
	meet();
}

/* Where they are still 0. A @length other than 0 is repeated at most 6 times. */
void set_lengths(uint first, uint count, uint length)
{
	if (length == 0)
		return;

	uint nibbles = length * 0x111111u >> 4 * (6 - count), shift = first % 8 * 4;

	atomicOr(cells[LENGTHS + first / 8], nibbles << shift);
	if (first % 8 + count > 8)
		atomicOr(cells[LENGTHS + first / 8 + 1], nibbles >> 32 - shift);
}

/* Lane 0 has read @header_bits in this turn already. */
bool read_precode(uint count, uint header_bits)
{
	uint skipped = lane == 0 ? header_bits : 0;

	reset_lengths(false);
	if (lane < count)
		set_lengths(Constants(batch.constants).precode_order[lane], 1, peek() >> skipped & 7);
	consume(skipped + (lane < count ? 3 : 0));
	meet();
	return build_code(PRECODE, 0, PRECODE_SYMBOLS, SYMBOLS);
}

bool read_lengths(uint count)
{
	const uint AS_BEFORE = 16, MANY_ZEROS = 18;
	uint done = 0, last = AS_BEFORE;

	reset_lengths(false);
	while (done < count) {
		uint bits = peek(), total;
		Symbol symbol = look_up(PRECODE, bits);
		uint number = symbol.meaning & 0xff, length = number <= AS_BEFORE ? number : 0;
		uint repeats = (number < AS_BEFORE ? 1 : number == MANY_ZEROS ? 11 : 3) + extra_value_of(symbol, bits);
		uint first = done + sum_below(repeats, total);
		uint before = nearest_below(lanes_where(length != AS_BEFORE), length, last);
		bool reads = first < count;

		length = length == AS_BEFORE ? before : length;

		bool is_wrong = (symbol.meaning & IS_INVALID) != 0 || length == AS_BEFORE || first + repeats > count;

		if (lanes_where(reads && is_wrong) != 0)
			return false;
		if (reads)
			set_lengths(first, repeats, length);
		consume(reads ? bits_of(symbol) : 0);
		last = from_lane(length, LANES - 1);
		done += total;
	}
	meet();
	return true;
}

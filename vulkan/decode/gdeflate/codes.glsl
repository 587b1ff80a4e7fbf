/*
 * A block's Huffman codes. They are canonical, so a search among 15 limits finds a codeword's length, and a
 * subtraction its symbol. Every lane takes the same steps, whichever code it reads and however long its word.
 */

const uint LITLEN_SYMBOLS = 288, DISTANCE_SYMBOLS = 32, PRECODE_SYMBOLS = 19;
const uint SYMBOLS = LITLEN_SYMBOLS + DISTANCE_SYMBOLS;

/* The precode borrows the place of the distances' code. */
const uint LITLEN_CODE = 0, DISTANCE_CODE = 16, PRECODE = DISTANCE_CODE;

const uint CODE_SPACE = 1 << 16;

/* struct constants and the fields of a meaning, as in gdeflate.c. An entry also has its codeword's length. */
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Constants {
	uint meanings[SYMBOLS + PRECODE_SYMBOLS];
	uint fixed_lengths[SYMBOLS / 8];
	uint precode_order[PRECODE_SYMBOLS];
};

const uint LENGTH_MASK = 31, IS_LITERAL = 1 << 5, STOPS = 1 << 6, IS_INVALID = 1 << 7;

/* Four bits a symbol. The distances' follow the others at once. */
shared uint code_lengths[SYMBOLS / 8];

/* At a code plus n: where its words of up to n bits end, and what leads from one of n + 1 bits to its entry. */
shared uint limits[32], entry_offsets[32];
shared uint entries[SYMBOLS]; /* in the order of the codewords */

/* By length, while a code is built. */
shared uint tallies[LANES], peers[LANES];

uint look_up(uint code, uint bits)
{
	uint word = bitfieldReverse(bits) >> 16, at = code;

	[[unroll]] for (uint step = 8; step > 0; step /= 2)
		at += word >= limits[at + step] ? step : 0;
	return entries[entry_offsets[at] + (word >> (~at & 15))];
}

uint extra_bits_of(uint entry)
{
	return entry >> 8 & 0xff;
}

uint bits_of(uint entry)
{
	return (entry & LENGTH_MASK) + extra_bits_of(entry);
}

uint value_of(uint entry, uint bits)
{
	return (entry >> 16) + (bits >> (entry & LENGTH_MASK) & (1u << extra_bits_of(entry)) - 1);
}

uint code_length(uint index)
{
	return code_lengths[index / 8] >> index % 8 * 4 & 15;
}

/* From the @count lengths at @first, for the symbols whose meanings begin at @first_meaning. */
bool build_code(uint code, uint first, uint count, uint first_meaning)
{
	uint first_entry = code == LITLEN_CODE ? 0 : LITLEN_SYMBOLS;

	tallies[lane] = 0;
	peers[lane] = 0;
	/* These stay where the code has one word or none. */
	if (lane < 2)
		entries[first_entry + lane] = STOPS | IS_INVALID | 1;
	barrier();
	for (uint symbol = lane; symbol < count; symbol += LANES)
		atomicAdd(tallies[code_length(first + symbol)], 1);
	barrier();

	/* Lane n sees to the words of n bits. */
	uint words = lane > 0 ? tallies[lane] : 0, shift = 16 - lane % 16, all_space, all_words;
	uint start = sum_below(words << shift, all_space), place = first_entry + sum_below(words, all_words);
	bool is_complete = all_space == CODE_SPACE;

	if (!is_complete && all_words != 0 && (all_words != 1 || all_space != CODE_SPACE / 2))
		return false;
	if (lane > 0 && lane < 16) {
		limits[code + lane] = is_complete ? start + (words << shift) : CODE_SPACE;
		entry_offsets[code + lane - 1] = place - (start >> shift);
	}
	tallies[lane] = place;
	for (uint base = 0; base < count; base += LANES) {
		uint symbol = min(base + lane, count - 1);
		uint length = base + lane < count ? code_length(first + symbol) : 0;
		uint meaning = Constants(batch.constants).meanings[first_meaning + symbol];

		if (length != 0)
			atomicOr(peers[length], 1u << lane);
		barrier();
		if (length != 0)
			entries[tallies[length] + bitCount(peers[length] & lanes_below)] = meaning | length;
		barrier();
		tallies[lane] += bitCount(peers[lane]);
		peers[lane] = 0;
		barrier();
	}
	return true;
}

void reset_lengths(bool to_fixed)
{
	for (uint i = lane; i < SYMBOLS / 8; i += LANES)
		code_lengths[i] = to_fixed ? Constants(batch.constants).fixed_lengths[i] : 0;
	barrier();
}

/* Where they are still 0. A @length other than 0 is repeated at most 6 times. */
void set_lengths(uint first, uint count, uint length)
{
	if (length == 0)
		return;

	uint nibbles = length * 0x111111u >> 4 * (6 - count), shift = first % 8 * 4;

	atomicOr(code_lengths[first / 8], nibbles << shift);
	if (first % 8 + count > 8)
		atomicOr(code_lengths[first / 8 + 1], nibbles >> 32 - shift);
}

/* Lane 0 has read @header_bits in this turn already. */
bool read_precode(uint count, uint header_bits)
{
	uint skipped = lane == 0 ? header_bits : 0;

	reset_lengths(false);
	if (lane < count)
		set_lengths(Constants(batch.constants).precode_order[lane], 1, peek() >> skipped & 7);
	consume(skipped + (lane < count ? 3 : 0));
	barrier();
	return build_code(PRECODE, 0, PRECODE_SYMBOLS, SYMBOLS);
}

/* The precode's meanings hold a count of 1 or more in the low byte of their base, and a length above it. */
bool read_lengths(uint count)
{
	const uint AS_BEFORE = 16;
	uint done = 0, last = AS_BEFORE;

	reset_lengths(false);
	while (done < count) {
		uint bits = peek(), entry = look_up(PRECODE, bits), value = value_of(entry, bits), total;
		uint repeats = value & 0xff, length = value >> 8, first = done + sum_below(repeats, total);
		uint before = nearest_below(length != AS_BEFORE, length, last);
		bool reads = first < count;

		length = length == AS_BEFORE ? before : length;
		if (lanes_where(reads && ((entry & IS_INVALID) != 0 || length == AS_BEFORE || first + repeats > count)) != 0)
			return false;
		if (reads)
			set_lengths(first, repeats, length);
		consume(reads ? bits_of(entry) : 0);
		last = from_lane(length, LANES - 1);
		done += total;
	}
	barrier();
	return true;
}

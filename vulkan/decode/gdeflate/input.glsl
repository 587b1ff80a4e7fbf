/*
 * Each lane's bits. The tile's words are loaded a row of 32 at a time, two rows before they are needed. Past
 * the tile's end the last word repeats, and the count of those taken tells afterwards.
 */

Words input_words;
uint input_skew; /* in bits, from the aligned words to the tile's */
uint last_input_word;

uint words_taken;
uint this_row, next_row;
uvec2 row_ahead; /* left unshifted, since to touch it is to wait for it */

uvec2 held_words;
uint bits_used; /* of those: 1 to 32, so that 32 or more are left */

uint shift_pair(uvec2 pair, uint bits)
{
	return uint(packUint2x32(pair) >> bits);
}

uvec2 load_row(uint row)
{
	uint index = row * LANES + lane;

	return uvec2(input_words.at[min(index, last_input_word)], input_words.at[min(index + 1, last_input_word)]);
}

void start_input()
{
	uint skew = uint(task.source) % 4;

	input_words = Words(task.source - skew);
	input_skew = 8 * skew;
	last_input_word = (skew + task.source_size - 1) / 4;

	held_words = uvec2(0, shift_pair(load_row(0), input_skew));
	bits_used = 32;
	words_taken = LANES;
	this_row = shift_pair(load_row(1), input_skew);
	next_row = shift_pair(load_row(2), input_skew);
	row_ahead = load_row(3);
}

bool input_has_run_out()
{
	return words_taken > task.source_size / 4;
}

uint peek()
{
	return shift_pair(held_words, bits_used);
}

/* Ends a turn of every lane, in which this one has read up to 32 bits. */
void consume(uint bits)
{
	bits_used += bits;

	bool is_low = bits_used > 32;
	uint takers = lanes_where(is_low), first = words_taken % LANES;
	uint word = from_lane(lane >= first ? this_row : next_row, (first + bitCount(takers & lanes_below)) % LANES);

	if (is_low) {
		held_words = uvec2(held_words.y, word);
		bits_used -= 32;
	}
	words_taken += bitCount(takers);
	if (first + bitCount(takers) >= LANES) {
		this_row = next_row;
		next_row = shift_pair(row_ahead, input_skew);
		row_ahead = load_row(words_taken / LANES + 2);
	}
}

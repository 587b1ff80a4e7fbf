/*
 * Each lane's bits. The tile's words are loaded a line at a time, two lines before they are needed, which also
 * hides the bus if they are in host memory. Words count from the start of the first line. Past the tile's end
 * the last one repeats, and the count of those taken tells afterwards.
 */

Words input_words;
uint input_skew; /* in bits, from the aligned words to the tile's */
uint first_input_word, last_input_word;

uint words_taken;
uint this_line, next_line;
uvec2 line_ahead; /* left unshifted, since to touch it is to wait for it */

uvec2 held_words;
uint bits_used; /* of those: 1 to 32 between turns, so that 32 or more are left */

uint shift_pair(uvec2 pair, uint bits)
{
	return uint(packUint2x32(pair) >> bits);
}

uvec2 load_line(uint line)
{
	uint index = max(line * LANES + lane, first_input_word);
	uvec2 pair = uvec2(input_words.at[min(index, last_input_word)], 0);

	if (input_skew != 0)
		pair.y = input_words.at[min(index + 1, last_input_word)];
	return pair;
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
	uint word = from_lane(lane >= first ? this_line : next_line, (first + bitCount(takers & lanes_below)) % LANES);

	if (is_low) {
		held_words = uvec2(held_words.y, word);
		bits_used -= 32;
	}
	words_taken += bitCount(takers);
	if (first + bitCount(takers) >= LANES) {
		this_line = next_line;
		next_line = shift_pair(line_ahead, input_skew);
		line_ahead = load_line(words_taken / LANES + 2);
	}
}

void start_input()
{
	uint skew = uint(task.source) % LINE_BYTES;

	input_words = Words(task.source - skew);
	input_skew = skew % 4 * 8;
	words_taken = first_input_word = skew / 4;
	last_input_word = (skew + task.source_size - 1) / 4;

	this_line = shift_pair(load_line(0), input_skew);
	next_line = shift_pair(load_line(1), input_skew);
	line_ahead = load_line(2);
	held_words = uvec2(0);
	bits_used = 32;
	consume(32);
}

bool input_has_run_out()
{
	return words_taken - first_input_word > task.source_size / 4;
}

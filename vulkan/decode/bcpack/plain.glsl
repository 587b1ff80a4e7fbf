/* A new block of a pass that has one mode, which are those of BC1 to BC5. */

uint colour_of(Four endpoint)
{
	return endpoint & 0xff00 | (endpoint & 255) << 3 | endpoint >> 19;
}

/* Gives the indices where the block has them, and sets the summary's edges where it is @asked for. */
uvec2 read_indices(bool asked, Frame frame, uint parity, uint extent, bool high_is_first)
{
	ivec4 beside = unpack(left.right), above = unpack(bottom);
	int gain = gain_of(frame);

	[[unroll]] for (uint i = 0; i < 4; i++) {
		beside[i] = position_of(frame, gain, beside[i]);
		above[i] = position_of(frame, gain, above[i]);
	}

	Canvas canvas = start_canvas(beside, above);

	read_pixels(asked, canvas, 0, parity, extent, high_is_first);
	[[unroll]] for (uint i = 0; i < 4; i++) {
		beside[i] = green_of(frame, int(byte_of(canvas.right, i)));
		above[i] = green_of(frame, canvas.above[i] & 255);
	}
	if (asked) {
		up.right = pack(beside);
		bottom = pack(above);
	}
	return unpackUint2x32(canvas.indices);
}

uvec4 read_new_block(bool asked)
{
	Frame frame = Frame(0, 255);
	uint parity = 0, extent = 0, ends = 0;
	bool high_is_first = false;

	if (pass != PASS_NIBBLES) {
		bool is_colour = pass != PASS_BC4;
		uint bits = is_colour ? word_of(ivec4(6, 5, 5, 0)) : 8;
		Line line = read_line(asked, neighbours(), 0, 0, bits);
		uint low = is_colour ? colour_of(line.low) : line.low;
		uint high = is_colour ? colour_of(line.high) : line.high;
		int raise = step_of(bits) >> 1;

		extent = line.extent;
		parity = read_parity_symbol(asked, byte_of(left.marks + up.marks, MARK_PARITY), extent) & 1;
		if (asked)
			set_mark(MARK_PARITY, parity);
		high_is_first = high > low != (parity != 0);
		ends = (high_is_first ? high : low) | (high_is_first ? low : high) << (is_colour ? 16 : 8);
		if (!is_colour)
			ends ^= sign_flips[pass_number];
		frame = frame_between(number_of(line.low, GREEN) + raise,
				      number_of(line.high, GREEN) + raise);
	}
	return uvec4(read_indices(asked, frame, parity, extent, high_is_first) | uvec2(ends, 0), 0, 0);
}

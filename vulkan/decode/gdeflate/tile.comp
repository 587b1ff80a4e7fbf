#version 460
/* Decodes one GDeflate tile, with an invocation for each of its lanes. docs/gdeflate.md has the format. */
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

#define INVOCATIONS 32
#include "vulkan/decode/kernel.glsl"

#include "lanes.glsl"

#include "input.glsl"
#include "output.glsl"

#include "codes.glsl"

const uint BLOCKS_MAX = 64, MATCH_MIN = 3;
const uint STORED = 0, FIXED = 1, DYNAMIC = 2;

uint reserved; /* the position after the last literal or match */
bool is_corrupt = false; /* as far as this lane knows */

/* A stored block reads as one whose bytes have codewords of 8 bits, and whose end has one of none. */
Symbol stored_symbol(uint bits, uint bytes_left)
{
	return lane < bytes_left ? Symbol(IS_LITERAL | bits & 0xff, 8) : Symbol(STOPS, 0);
}

/*
 * A pass is a turn of every lane. It learns the distances of the last pass's matches, and only then hands that
 * pass on. Unless the block stops, each lane reserves a byte in two passes, so the output's size bounds them.
 */
bool read_data(bool is_stored, uint stored_end)
{
	const uint PENDING = 1;
	uint mark = 0, position = 0;
	bool has_stopped = false;

	for (;;) {
		bool is_pending = mark == PENDING, is_last = has_stopped;
		uint bits = peek();
		Symbol symbol = is_stored ? stored_symbol(bits, stored_end - reserved)
					  : look_up(is_pending ? DISTANCE_CODE : LITLEN_CODE, bits);
		uint stoppers = lanes_where((symbol.meaning & STOPS) != 0);

		if (stoppers != 0 || is_last) {
			/* After the block's end, only the pending matches have a turn. */
			if (!is_pending && (is_last || (stoppers & lanes_below) != 0))
				symbol = Symbol(STOPS, 0);
			is_corrupt = is_corrupt || (symbol.meaning & IS_INVALID) != 0;
			has_stopped = true;
		}
		consume(bits_of(symbol));

		uint value = value_of(symbol, bits);

		if (is_pending) {
			bool is_within_tile = value < position - output_start;

			mark = is_within_tile ? value + 1 : LITERAL;
			is_corrupt = is_corrupt || !is_within_tile;
		}
		put_marks(mark, position, reserved);
		if (is_last)
			return true;

		bool is_literal = (symbol.meaning & IS_LITERAL) != 0;
		uint length = is_pending || (symbol.meaning & STOPS) != 0 ? 0 : is_literal ? 1 : MATCH_MIN + value;
		uint total;

		mark = length == 0 ? 0 : is_literal ? LITERAL | value : PENDING;
		position = reserved + sum_below(length, total);
		reserved += total;
		if (reserved > output_end)
			return false;
	}
}

/*
 * Lane 0 has the first turn after its @header too, and reads at most 27 bits in all. So it takes the same word
 * whether those are one turn or several.
 */
bool read_codes(uint type, uint header)
{
	uint litlen_count = LITLEN_SYMBOLS, distance_count = DISTANCE_SYMBOLS;

	if (type == DYNAMIC) {
		litlen_count = 257 + (header >> 3 & 31);
		distance_count = 1 + (header >> 8 & 31);
		if (!read_precode(4 + (header >> 13 & 15), 17) || !read_lengths(litlen_count + distance_count))
			return false;
	} else {
		consume(lane != 0 ? 0 : type == FIXED ? 3 : 19);
		if (type != FIXED)
			return type == STORED;
		reset_lengths(true);
	}
	return build_code(LITLEN_CODE, 0, litlen_count, 0) &&
	       build_code(DISTANCE_CODE, litlen_count, distance_count, LITLEN_SYMBOLS);
}

bool read_block(out bool is_final)
{
	meet();

	uvec4 marks = own_cells();
	uint header = from_lane(peek(), 0), type = header >> 1 & 3;

	is_final = (header & 1) != 0;
	meet();
	if (!read_codes(type, header))
		return false;
	set_own_cells(marks);
	meet();
	return read_data(type == STORED, reserved + (header >> 3 & 0xffff));
}

void main()
{
	bool is_sound = true, is_final = false;

	load_task();
	start_lanes();
	start_input();
	start_output();
	reserved = output_start;
	for (uint i = 0; i < BLOCKS_MAX && is_sound && !is_final; i++)
		is_sound = read_block(is_final);
	is_sound = is_sound && is_final && reserved == output_end && !input_has_run_out();
	if (is_sound)
		finish_output();
	if (!is_sound || is_corrupt)
		reject();
}

#version 450
/* Copies a box at any alignment. Its ends are stored as bytes, so a neighbour may share their words. */
#extension GL_GOOGLE_include_directive : require

#define INVOCATIONS 256
#include "vulkan/decode/kernel.glsl"

uvec4 load_unit(uint64_t address)
{
	uint skew = uint(address) % 4;

	if (uint(address) % 16 == 0)
		return Quads(address).at[0];

	Words words = Words(address - skew);
	uvec4 low = uvec4(words.at[0], words.at[1], words.at[2], words.at[3]);

	if (skew == 0)
		return low;
	return low >> 8 * skew | uvec4(low.yzw, words.at[4]) << 32 - 8 * skew;
}

void main()
{
	start_task();
	if (is_rejected())
		return;

	uint row_bytes = task.words[0], rows = task.words[1], slices = task.words[2];
	uvec2 source_pitches = uvec2(task.words[3], task.words[4]);
	uvec2 dest_pitches = uvec2(task.words[5], task.words[6]);

	/* An invocation takes an aligned unit of the destination. */
	bool is_aligned = (uint(task.dest) | dest_pitches.x | dest_pitches.y) % 16 == 0;
	uint row_units = (row_bytes + (is_aligned ? 15 : 30)) / 16;

	for (uint i = gl_LocalInvocationIndex; i < row_units * rows * slices; i += INVOCATIONS) {
		uint line = i / row_units, unit = i - line * row_units, slice = line / rows, row = line - slice * rows;
		uint64_t from = task.source + (row * source_pitches.x + slice * source_pitches.y);
		uint64_t to = task.dest + uint64_t(row) * dest_pitches.x + uint64_t(slice) * dest_pitches.y;
		uint skew = uint(to) % 16, start = max(16 * unit, skew) - skew;
		uint end = min(16 * unit + 16 - skew, row_bytes);

		if (start + 16 == end)
			Quads(to + start).at[0] = load_unit(from + start);
		else
			for (uint x = start; x < end; x++)
				Bytes(to).at[x] = Bytes(from).at[x];
	}
}

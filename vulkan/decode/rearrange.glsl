/*
 * A kernel that reorders a stream, 16 bytes of output at a time. The task's addresses and source_size are the whole
 * stream's, and it makes dest_size bytes from words[4] on. Those addresses and the rows are multiples of 16.
 */
#define INVOCATIONS 256
#include "vulkan/decode/kernel.glsl"

uvec4 source_unit(uint offset)
{
	return Quads(task.source).at[offset / 16];
}

/* The output's unit at @offset. */
uvec4 make_unit(uint offset);

void main()
{
	start_task();
	if (is_rejected())
		return;

	uint first = task.words[4], row_bytes = task.words[5], row_pitch = task.words[6];

	for (uint done = 16 * gl_LocalInvocationIndex; done < task.dest_size; done += 16 * INVOCATIONS) {
		uint offset = first + done, row = row_bytes == 0 ? 0 : offset / row_bytes;
		uint64_t to = task.dest + uint64_t(row) * row_pitch + (offset - row * row_bytes);
		uvec4 unit = make_unit(offset);

		if (task.dest_size - done >= 16)
			Quads(to).at[0] = unit;
		else
			for (uint i = 0; i < task.dest_size - done; i++)
				Bytes(to).at[i] = uint8_t(unit[i / 4] >> i % 4 * 8);
	}
}

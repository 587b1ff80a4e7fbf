#version 450
/* Undoes the shuffles of docs/stages.md. That of fields is one group, which leaves the last few blocks out. */
#extension GL_GOOGLE_include_directive : require

#include "vulkan/decode/rearrange.glsl"

/* enum dstor_block_format */
const uint BC1 = 1, BC3 = 3, BC4 = 4, BC5 = 5;

/* A bit for each byte of a block at which a stripe begins, and one for the block's end. */
const uint BC1_STRIPES = 1 | 1 << 2 | 1 << 4 | 1 << 8;
const uint BC3_STRIPES = 1 | 1 << 2 | 1 << 8 | 1 << 10 | 1 << 12 | 1 << 16;
const uint BC4_STRIPES = 1 | 1 << 1 | 1 << 2 | 1 << 8;
const uint BC5_STRIPES = 1 | 1 << 2 | 1 << 8 | 1 << 10 | 1 << 16;

uint all_blocks, group_blocks, group;

/* Where the group has its array of the field that begins at this byte of a block. */
uint array_of(uint stripes, uint byte)
{
	uint start = findMSB(stripes & (2 << byte) - 1), end = findLSB(stripes & ~((2 << byte) - 1));

	return start * all_blocks + (group * (end - start) + byte - start) * group_blocks;
}

/* The bytes from @offset to the end of their word. */
uint bytes_at(uint offset)
{
	return Words(task.source).at[offset / 4] >> offset % 4 * 8;
}

/* Two endpoints of 2 bytes, and 4 of indices. */
uvec2 join_colour(uint stripes, uint byte, uint block)
{
	return uvec2(bytes_at(array_of(stripes, byte) + 2 * block) & 0xffff |
			     bytes_at(array_of(stripes, byte + 2) + 2 * block) << 16,
		     bytes_at(array_of(stripes, byte + 4) + 4 * block));
}

/* Two endpoints of a byte, and 6 of indices. */
uvec2 join_channel(uint stripes, uint byte, uint block)
{
	uint ends = bytes_at(array_of(stripes, byte) + block) & 0xff |
		    (bytes_at(array_of(stripes, byte + 1) + block) & 0xff) << 8;
	uint indices = array_of(stripes, byte + 2) + 6 * block;
	uint low = bytes_at(indices), high = bytes_at(indices + 4 & ~3u);

	return uvec2(ends | low << 16, block % 2 == 0 ? low >> 16 | high << 16 : high);
}

uvec4 make_unit(uint offset)
{
	uint format = task.words[0], block_bytes = format == BC1 || format == BC4 ? 8 : 16;
	bool moves_stripes = task.words[1] != 0;

	all_blocks = task.words[2];
	group_blocks = task.words[3];
	if (offset >= all_blocks * block_bytes)
		return source_unit(offset);

	/* A task lies within one group. */
	group = task.words[4] / (group_blocks * block_bytes);
	offset -= group * group_blocks * block_bytes;
	if (moves_stripes) {
		uint stripes = format == BC1   ? BC1_STRIPES
			       : format == BC3 ? BC3_STRIPES
			       : format == BC4 ? BC4_STRIPES
					       : BC5_STRIPES;

		return source_unit(array_of(stripes, offset / group_blocks) + offset % group_blocks);
	}
	if (format == BC1)
		return uvec4(join_colour(BC1_STRIPES, 0, offset / 8), join_colour(BC1_STRIPES, 0, offset / 8 + 1));
	if (format == BC4)
		return uvec4(join_channel(BC4_STRIPES, 0, offset / 8), join_channel(BC4_STRIPES, 0, offset / 8 + 1));
	if (format == BC3)
		return uvec4(join_channel(BC3_STRIPES, 0, offset / 16), join_colour(BC3_STRIPES, 8, offset / 16));
	return uvec4(join_channel(BC5_STRIPES, 0, offset / 16), join_channel(BC5_STRIPES, 8, offset / 16));
}

/* The patch's body. A position counts from the word in which it begins. */

layout(buffer_reference, std430, buffer_reference_align = 1) restrict readonly buffer SourceBytes {
	int8_t at[];
};
layout(buffer_reference, std430, buffer_reference_align = 4) restrict readonly buffer SourceWords {
	uint at[];
};

struct Source {
	uint64_t address;
	uint start, end;
};

Source source;

void start_source()
{
	uint start = uint(task.source) % 4;

	source = Source(task.source - start, start, start + task.source_size);
}

/* Past the body this repeats its last byte. Whoever reads there finds out by comparing positions later. */
int signed_byte_at(uint position)
{
	return SourceBytes(source.address).at[min(position, source.end - 1)];
}

uint byte_at(uint position)
{
	return signed_byte_at(position) & 255;
}

uint u16_at(uint position)
{
	return byte_at(position) | byte_at(position + 1) << 8;
}

/* The @size bytes, 8 or 16, at a @position of any alignment. */
uvec4 block_at(uint position, uint size)
{
	SourceWords body = SourceWords(source.address);
	uint words[5];
	uvec4 block;

	[[unroll]] for (uint i = 0; i < 5; i++)
		words[i] = 4 * i <= size ? body.at[min(position + 4 * i, source.end - 1) / 4] : 0;
	[[unroll]] for (uint i = 0; i < 4; i++)
		block[i] = uint(packUint2x32(uvec2(words[i], words[i + 1])) >> position % 4 * 8);
	return block;
}

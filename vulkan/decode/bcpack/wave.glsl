/*
 * The order of a coded patch's blocks, their kinds, and copies.
 *
 * The destination serves as the history. The blocks that have no place there, below the patch or past the end
 * of the sheet, lie in the last used row or after it. There are at most as many as lanes.
 */

layout(buffer_reference, std430, buffer_reference_align = 8) coherent buffer NarrowPart { uvec2 bits; };
layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer WidePart { uvec4 bits; };

shared uvec2 unplaced[LANES * PASS_BYTES / 8];

/* The task's words, which bcpack.c sets. A stored patch has no steps. */
#define patch_columns (task.words[0] & 0xffff)
#define patch_rows (task.words[0] >> 16)
#define used_columns (task.words[1] & 0xffff)
#define used_rows (task.words[1] >> 16)
#define wave_steps (task.words[2] & 0xffff)
#define wave_lanes (task.words[2] >> 16)
#define last_row_columns task.words[3]
#define row_pitch task.words[4]
#define columns_reciprocal task.words[5]
#define steps_reciprocal task.words[6]

uint placed_rows(uint column)
{
	return patch_rows - uint(column >= last_row_columns);
}

/* Whether the block has a place in the destination. If not, it is at @index of unplaced. */
bool locate(uint step, uint of_lane, out uint64_t address, out uint index)
{
	uint front = of_lane * columns_reciprocal >> 16, column = of_lane - front * used_columns;
	uint delay = column - (column * steps_reciprocal >> 16) * wave_steps;
	uint row = (front + uint(step < delay)) * wave_steps + step - delay;

	address = task.dest + uint64_t(row) * row_pitch + (column * BLOCK_BYTES + pass_number * PASS_BYTES);
	index = ((row + 1 - used_rows) * used_columns + column) * (PASS_BYTES / 8);
	return row < min(used_rows, placed_rows(column));
}

uvec4 copy_block(uint step, uint kind)
{
	uvec2 far = uvec2(byte_of(up.marks, MARK_FAR_LANES), byte_of(up.marks, MARK_FAR_STEPS));
	uvec2 back = kind >= KIND_FAR ? far : uvec2(kind == KIND_LEFT, 1);
	uint from = (lane - back.x) % LANES, index;
	uint64_t address;

	if (back.y - 1 >= step || from >= wave_lanes) {
		corrupt = true;
		return uvec4(0);
	}
	if (locate(step - back.y, from, address, index))
		return IS_BPTC ? WidePart(address).bits : uvec4(NarrowPart(address).bits, 0, 0);
	return uvec4(unplaced[index], IS_BPTC ? unplaced[index + 1] : uvec2(0));
}

void store_block(uint step, uvec4 block)
{
	uint64_t address;
	uint index;

	if (!locate(step, lane, address, index)) {
		unplaced[index] = block.xy;
		if (IS_BPTC)
			unplaced[index + 1] = block.zw;
	} else if (IS_BPTC) {
		WidePart(address).bits = block;
	} else {
		NarrowPart(address).bits = block.xy;
	}
}

/* Also sets the summary's far distance, which every block has, if only from a neighbour. */
uint read_kind(bool asked)
{
	uint kind = read_symbol(asked, TABLE_KIND, context_of(MARK_KIND), 8);
	uint far = (byte_of(left.marks, MARK_KIND) == FAMILY_FAR ? left.marks : up.marks) >> 16;

	if (is_any(kind == KIND_FAR)) {
		int unused, numbers[] = {0, 0};
		uint context = 0;

		[[dont_unroll]] for (uint table = TABLE_FAR_LANES; table <= TABLE_FAR_STEPS; table++) {
			uint value = read_value(kind == KIND_FAR, table, context, 7, unused);

			context = min(value, 15);
			numbers = int[](numbers[1], unfold(value));
		}
		if (kind == KIND_FAR)
			far = numbers[0] & 127 | (numbers[0] + numbers[1] & 63) << 8;
	}
	up.marks = up.marks & 0xff00 | kind_families[kind] | far << 16;
	return kind;
}

void decode_step(uint step)
{
	bool is_used = lane < wave_lanes;

	prefetch();

	uint kind = read_kind(is_used);
	bool is_new = is_used && kind == KIND_NEW, is_literal = kind >= KIND_LITERAL;
	uvec4 block = uvec4(0);

	if (is_any(is_new))
		block = read_new_block(is_new);
	if (kind != KIND_NEW && !is_literal)
		block = copy_block(step, kind);
	if (is_any(is_literal))
		block = mix(block, read_literal(is_literal), bvec4(is_literal));
	if (is_used)
		store_block(step, block);
	pass_summaries(step);
}

void decode_pass(uint type, uint number)
{
	pass = type;
	pass_number = number;
	copy_constants();
	expand_tables();
	start_summaries();
	barrier();
	for (uint step = 0; step < wave_steps; step++)
		decode_step(step);
}

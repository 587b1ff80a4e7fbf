/*
 * The order of a coded patch's blocks, their kinds, and copies.
 *
 * The destination serves as the history. The blocks that have no place there, below the patch or past the end
 * of the sheet, lie in the last used row or after it. There are at most as many as lanes.
 */

struct Geometry {
	uint columns, rows, steps, lanes;
};

shared Geometry geometry;

/* From bits 0, 8 and 16: a lane's column, the step at which it has its front's first row, and that row. */
shared uint tracks[LANES];
shared uvec2 unplaced[LANES];

void start_geometry(uint columns, uint rows)
{
	uint fronts = clamp(rows / FRONT_ROWS_MIN, 1, LANES / columns), steps = (rows + fronts - 1) / fronts;
	uint column = lane % columns;

	if (lane == 0)
		geometry = Geometry(columns, rows, steps, fronts * columns);
	tracks[lane] = column | column % steps << 8 | lane / columns * steps << 16;
}

/* Whether the block has a place in the destination. @index is for there, or else for unplaced[]. */
bool locate(uint step, uint of_lane, out uint index)
{
	uint track = tracks[of_lane], column = byte_of(track, 0), delay = byte_of(track, 1);
	uint row = (track >> 16) + step - delay + (step < delay ? geometry.steps : 0);
	uint number = row * job.pitch + column;
	bool is_placed = row < geometry.rows && number < job.blocks_left;

	index = is_placed ? job.first_block + number : (row + 1 - geometry.rows) * geometry.columns + column;
	return is_placed;
}

uvec2 copy_block(uint step, uint kind, uvec2 far)
{
	uvec2 back = kind >= KIND_FAR ? far : uvec2(kind == KIND_LEFT, 1);
	uint from = (lane - back.x) % LANES, index;

	if (back.y == 0 || back.y > step || from >= geometry.lanes) {
		corrupt = true;
		return uvec2(0);
	}
	if (locate(step - back.y, from, index))
		return destination[index];
	return unplaced[index];
}

void store_block(uint step, uvec2 block)
{
	uint index;

	if (locate(step, lane, index))
		destination[index] = block;
	else
		unplaced[index] = block;
}

/* Lanes and steps back. Every block has them, if only from a neighbour. */
uvec2 read_far_distance(bool asked)
{
	uvec2 far = top_of(left.reaches) == FAMILY_FAR ? uvec2(left.surprises[0], left.surprises[1])
						       : uvec2(up.surprises[0], up.surprises[1]);

	far >>= 24;
	if (may_be_any(asked)) {
		int unused;
		uint lanes = read_value(asked, TABLE_FAR_LANES, 0, 7, unused);
		uint steps = read_value(asked, TABLE_FAR_STEPS, min(lanes, 15), 7, unused);

		if (asked)
			far = uvec2(unfold(lanes) & 127, unfold(lanes) + unfold(steps) & 63);
	}
	return far;
}

void decode_step(uint step)
{
	bool is_used = lane < geometry.lanes;
	uint kind = read_symbol(is_used, TABLE_KIND, 4 * top_of(left.reaches) + top_of(up.reaches), 8);
	bool is_new = is_used && kind == KIND_NEW, is_literal = is_used && kind >= KIND_LITERAL;
	uvec2 far = read_far_distance(is_used && kind == KIND_FAR);

	if (is_used) {
		set_top(up.reaches, uint(constants.kind_families[kind]));
		set_top(up.surprises[0], far.x);
		set_top(up.surprises[1], far.y);
	}

	uvec2 block = uvec2(0);

	if (is_used && !is_new && !is_literal)
		block = copy_block(step, kind, far);
	if (may_be_any(is_new))
		block = mix(block, read_new_block(is_new), bvec2(is_new));
	if (may_be_any(is_literal)) {
		uint position = claim(is_literal, 8);

		if (is_literal)
			block = u64_at(position);
	}
	if (is_used)
		store_block(step, block);
	pass_summaries(step);
}

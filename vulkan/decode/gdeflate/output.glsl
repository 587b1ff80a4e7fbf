/*
 * The output is made a window at a time, in which each lane has one word. A literal or a match marks the cell
 * of its first byte. Once a window is marked to its end, each byte finds its source: a literal, or a byte of an
 * earlier window, which is read back from the destination. So the work does not depend on how long the matches
 * are, and grows only with the logarithm of how deep they chain.
 *
 * Positions count from the aligned word in which the destination begins.
 */

const uint WINDOW_BYTES = 4 * LANES;

/* A mark is this with a byte, or a distance, or 0 for none. A source is this with a byte, or a position. */
const uint LITERAL = 1u << 31;

layout(buffer_reference, std430, buffer_reference_align = 1) coherent buffer OutputBytes { uint8_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) coherent buffer OutputWords { uint at[]; };

shared uint cells[WINDOW_BYTES];

uint64_t output_address;
uint output_start, output_end;
uint window;	   /* its position */
uint running_mark; /* the last one before it */

uvec4 last_bytes; /* of the window before, which are stored late, so that nothing waits for their loads */

uvec4 own_cells()
{
	return uvec4(cells[4 * lane], cells[4 * lane + 1], cells[4 * lane + 2], cells[4 * lane + 3]);
}

void set_own_cells(uvec4 values)
{
	[[unroll]] for (uint i = 0; i < 4; i++)
		cells[4 * lane + i] = values[i];
}

void start_output()
{
	output_start = uint(task.dest) % 4;
	output_end = output_start + task.dest_size;
	output_address = task.dest - output_start;
	window = 0;
	running_mark = LITERAL;
	set_own_cells(uvec4(0));
	meet();
}

void store_last_window()
{
	uint position = window - WINDOW_BYTES + 4 * lane;
	uvec4 bytes = last_bytes & 0xff;

	if (position >= output_start && position + 4 <= output_end) {
		OutputWords(output_address + position).at[0] = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
		return;
	}
	[[unroll]] for (uint i = 0; i < 4; i++)
		if (position + i >= output_start && position + i < output_end)
			OutputBytes(output_address + position).at[i] = uint8_t(bytes[i]);
}

/* A byte without a mark belongs to the match before it. */
uvec4 first_sources()
{
	uvec4 marks = own_cells(), sources;
	uint mark = marks.w != 0 ? marks.w : marks.z != 0 ? marks.z : marks.y != 0 ? marks.y : marks.x;

	uint marked = lanes_where(mark != 0);

	mark = nearest_below(marked, mark, running_mark);
	[[unroll]] for (uint i = 0; i < 4; i++) {
		mark = marks[i] != 0 ? marks[i] : mark;
		sources[i] = mark >= LITERAL ? mark : window + 4 * lane + i - mark;
	}
	running_mark = from_lane(mark, LANES - 1);

	/* A match that has filled a window repeats with any multiple of its distance that this adds. */
	if (marked == 0 && running_mark < WINDOW_BYTES)
		running_mark += WINDOW_BYTES / running_mark * running_mark;
	return sources;
}

/* A source within the window gives way to its own source. Each pass halves the chains. */
uvec4 last_sources(uvec4 sources)
{
	for (;;) {
		bvec4 is_within = greaterThanEqual(ivec4(sources), ivec4(window));

		if (lanes_where(any(is_within)) == 0)
			return sources;
		set_own_cells(sources);
		meet();
		[[unroll]] for (uint i = 0; i < 4; i++)
			if (is_within[i])
				sources[i] = cells[sources[i] % WINDOW_BYTES];
		meet();
	}
}

void close_window()
{
	meet();

	uvec4 sources = last_sources(first_sources());

	set_own_cells(uvec4(0));
	if (window != 0)
		store_last_window();
	if (!IS_ONE_SUBGROUP)
		groupMemoryBarrier();
	meet();
	last_bytes = sources;
	[[unroll]] for (uint i = 0; i < 4; i++)
		if (sources[i] < LITERAL)
			last_bytes[i] = uint(OutputBytes(output_address + sources[i]).at[0]);
	window += WINDOW_BYTES;
}

/* Takes each lane's @mark at its @position, if it has one. With them, all is known up to @end. */
void put_marks(uint mark, uint position, uint end)
{
	for (;;) {
		uint cell = position - window;

		if (mark != 0 && cell < WINDOW_BYTES)
			cells[cell] = mark;
		if (end < window + WINDOW_BYTES)
			break;
		close_window();
	}
}

void finish_output()
{
	if (window < output_end)
		close_window();
	store_last_window();
}

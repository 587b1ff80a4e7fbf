/* The pixels of a block: codec/bcpack/model/ranks.h. */

/* The green that a subset covers. */
struct Frame {
	int floor, span;
};

Frame frame_between(int low, int high)
{
	return Frame(low, max(high - low, 0));
}

/* The specification's scale cancels out, but for the least span. */
int wide_span(Frame frame)
{
	return max(frame.span, SCALE_BITS == 8 ? 1 : SPAN_MIN);
}

int gain_of(Frame frame)
{
	return SCALE_BITS == 8 ? constants.gains[frame.span] : int(uint(GAIN) / uint(wide_span(frame)));
}

int position_of(Frame frame, int gain, int green)
{
	return clamp(green - frame.floor, 0, wide_span(frame)) * gain >> SCALE_BITS;
}

int green_of(Frame frame, int position)
{
	return frame.floor +
	       (position * (17 * (SCALE_BITS == 8 ? frame.span + 1 : min(frame.span + 1, 65535))) >> 8);
}

/* The positions around the next pixel. Only their low bytes matter. */
struct Canvas {
	ivec4 row, above, two_above;
	int corner, before, two_before;
	uint beside, right; /* a byte for each row */
	uint row_indices;
	uint64_t indices; /* the rows so far, at the top */
};

Canvas start_canvas(ivec4 beside, ivec4 above)
{
	return Canvas(above, above, above, mean(beside.x, above.x), 0, 0, word_of(beside), 0, 0, 0);
}

/* What all pixels of a set have in common. */
struct Brush {
	uint set, ramp;
	uint class_row; /* where it begins in predicted */
	ivec4 near, far;
	uint index_at; /* the bit at which an entry has the rank's index */
};

void read_pixel(inout Canvas canvas, Brush brush, uint x)
{
	int sum = brush.far.z + brush.far.y * canvas.two_above[x] +
		  brush.near.w * canvas.above[min(x + 1, 3)] + brush.near.z * canvas.corner +
		  brush.near.y * canvas.above[x] + brush.far.x * canvas.two_before +
		  brush.near.x * canvas.before;
	uint distribution = predicted[brush.class_row + (uint(sum) >> 24 + TAP_WEIGHT_BITS)], index;
	int position;

	/* The second set has 3 bits at most. */
	if (quartet_count() == 0) {
		index = read_searched(searched_ranks(brush.set, distribution), brush.set == 0 ? 16 : 8);
		position = positions[brush.ramp * SYMBOLS_MAX + index];
	} else {
		position = int(read_from_quartets(distribution));
		index = position & 15u << brush.index_at;
	}
	canvas.row_indices += index << pass_rank_bits() * x;
	canvas.corner = canvas.above[x];
	canvas.two_before = canvas.before;
	canvas.row[x] = canvas.before = position;
}

/* The calls are written out, since NVIDIA does not always unroll a loop that votes. */
void read_row(inout Canvas canvas, Brush brush)
{
	uint row_bits = 4 * pass_rank_bits();

	canvas.before = canvas.two_before = int(canvas.beside);
	canvas.row_indices = 0;
	read_pixel(canvas, brush, 0);
	read_pixel(canvas, brush, 1);
	read_pixel(canvas, brush, 2);
	read_pixel(canvas, brush, 3);
	canvas.two_above = canvas.above;
	canvas.above = canvas.row;
	canvas.corner = int(canvas.beside);
	canvas.beside >>= 8;
	canvas.right = canvas.right >> 8 | canvas.row.w << 24;
	canvas.indices >>= row_bits;
	canvas.indices |= uint64_t(canvas.row_indices >> brush.index_at) << 64 - row_bits;
}

/* Leaves pass_rank_bits() a pixel at the top of the canvas's indices. */
void read_pixels(bool asked, inout Canvas canvas, uint set, uint ramp, uint extent, bool high_is_first)
{
	uint class_number = classes[16 * ramp + extent_grades[min(extent, EXTENT_MAX)]];
	uint class_row = (set * SET_0_ROWS + (asked ? 1 + class_number : 0)) * PREDICTIONS;
	uint index_at = quartet_count() == 0 ? 0 : high_is_first ? 12 : 8;
	Brush brush = Brush(set, ramp, class_row, weights[2 * set], weights[2 * set + 1], index_at);

	[[dont_unroll]] for (uint y = 0; y < 4; y++)
		read_row(canvas, brush);
}

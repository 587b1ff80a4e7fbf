/* The fields of a new BC1 block: codec/bcpack/model/lines.c, ranks.c and block.c for one mode. */

const ivec3 CHANNEL_BITS = ivec3(6, 5, 5);

/* A lane's progress through its endpoints. */
struct Line {
	ivec3 reference_centres, reference_reaches;
	ivec3 centres, reaches, low, high;
	ivec3 surprises[2]; /* the usual ones, until the value is read */
	int green, recent;  /* the surprises of green's range and of the last value */
};

int channel_step(uint channel)
{
	return 256 >> CHANNEL_BITS[channel];
}

int edge_mean(uint edge)
{
	ivec4 greens = bytes_of(edge);

	return mean(mean(greens.x, greens.y), mean(greens.z, greens.w));
}

int weigh(uint channel, uint part, ivec4 features)
{
	int shift = part == RANGE ? 4 : 5;
	ivec4 terms = features * weights[2 * channel + part];

	return (terms.x + terms.y + terms.z + terms.w + (1 << shift >> 1)) >> shift;
}

/* Red has no weight for the channel before it, which is green. */
int predict_range(Line line, uint channel)
{
	int red = channel == BLUE ? wrap(line.reaches[RED] - line.reference_reaches[RED]) : 0;

	return weigh(channel, RANGE,
		     ivec4(line.reaches[GREEN], line.reference_reaches[GREEN],
			   line.reference_reaches[channel], red));
}

int predict_centre(Line line, uint channel)
{
	if (channel == GREEN) {
		int beside = edge_mean(left.right), above = edge_mean(bottom), base = mean(beside, above);

		return base + weigh(GREEN, CENTRE,
				    ivec4(wrap(beside - above), wrap(line.reference_centres[GREEN] - base),
					  line.reaches[GREEN], line.reference_reaches[GREEN]));
	}

	ivec3 moved = line.centres - line.reference_centres;

	return line.reference_centres[channel] +
	       weigh(channel, CENTRE,
		     ivec4(wrap(moved[GREEN]), channel == BLUE ? wrap(moved[RED]) : 0, 0, 0));
}

uint read_endpoint_value(bool asked, uint channel, uint part, int expected, out int surprise)
{
	return read_value(asked, TABLE_ENDPOINTS + 2 * channel + part, uint(expected) / 16,
			  CHANNEL_BITS[channel], surprise);
}

/* A multiple of the channel's step, counted from the one nearest to @prediction. */
int read_near(bool asked, inout Line line, uint channel, uint part, int prediction)
{
	int step = channel_step(channel), guess = prediction + step / 2,
	    usual = line.surprises[part][channel];
	int expected = mean(usual, mean(line.recent, line.green)), surprise;
	int steps = unfold(read_endpoint_value(asked, channel, part, expected, surprise));

	line.recent = surprise;
	line.surprises[part][channel] = mean(usual, surprise);
	return (guess & -step) + ((guess & step / 2) != 0 ? -step : step) * steps;
}

void read_channel(bool asked, inout Line line, uint channel)
{
	int step = channel_step(channel), range;

	if (channel == GREEN) {
		int surprise;

		range = step *
			int(read_endpoint_value(asked, GREEN, RANGE, line.surprises[RANGE][GREEN], surprise));
		line.surprises[RANGE][GREEN] = line.recent = line.green = surprise;
		line.reaches[GREEN] = (range & 255) >> 1;
	} else {
		range = read_near(asked, line, channel, RANGE, predict_range(line, channel));
		line.reaches[channel] = mean(wrap(range - line.reaches[GREEN]), line.reaches[GREEN]);
	}

	int offset = line.reaches[channel] + step / 2;
	int low = read_near(asked, line, channel, CENTRE, predict_centre(line, channel) - offset);

	line.low[channel] = low & 255;
	line.high[channel] = low + range & 255;
	line.centres[channel] = low + offset & 255;
}

Line read_line(bool asked)
{
	Line line = Line(mean_channels(left.centres, up.centres),
			 mean_channels(left.reaches, up.reaches) - REACH_BIAS, ivec3(0), ivec3(0), ivec3(0),
			 ivec3(0),
			 ivec3[](mean_channels(left.surprises[RANGE], up.surprises[RANGE]),
				 mean_channels(left.surprises[CENTRE], up.surprises[CENTRE])),
			 0, 0);

	read_channel(asked, line, GREEN);
	read_channel(asked, line, RED);
	read_channel(asked, line, BLUE);
	return line;
}

/* The green that a line covers. */
struct Frame {
	int floor, span;
};

ivec4 positions_of(Frame frame, uint greens)
{
	int span = max(frame.span * 256, SPAN_MIN);

	return clamp((bytes_of(greens) - frame.floor) * 256, 0, span) * int(uint(GAIN) / uint(span)) >> 16;
}

uint greens_of(Frame frame, ivec4 positions)
{
	return word_of(frame.floor + (positions * (17 * (frame.span + 1)) >> 8));
}

/*
 * The positions around the next row of pixels. A prediction counts modulo 256, so its weights are moved to
 * the top byte, and then only the low byte of a position matters.
 */
struct Canvas {
	ivec4 above, two_above;
	int corner;
};

/* Gives two bits a pixel. @beside is the position left of the row. */
uint read_row(bool asked, inout Canvas canvas, int beside, uint class_context)
{
	ivec4 near = weights[PASS_VALUES], far = weights[PASS_VALUES + 1], row;
	int before = beside, two_before = beside;
	uint ranks = 0;

	[[unroll]] for (uint x = 0; x < 4; x++) {
		int sum = far.z + far.y * canvas.two_above[x] + far.x * two_before +
			  near.w * canvas.above[min(x + 1, 3)] + near.z * canvas.corner +
			  near.y * canvas.above[x] + near.x * before;
		uint found = read_rank(asked, class_context + (uint(sum) >> 24 + TAP_WEIGHT_BITS));

		ranks += (found & 0x300) * (1u << 2 * x);
		canvas.corner = canvas.above[x];
		two_before = before;
		row[x] = before = int(found);
	}
	canvas = Canvas(row, canvas.above, beside);
	return ranks >> 8;
}

/* Gives two bits a pixel, and sets the edges of the summary. */
uint read_ranks(bool asked, Frame frame, uint parity, uint extent)
{
	uint grade = max(uint(constants.extent_grades[0][min(extent, 15)]),
			 uint(constants.extent_grades[1][extent / 16]));
	uint context = uint(constants.classes[parity][grade]) * CLASS_CONTEXTS;
	ivec4 beside = positions_of(frame, left.right), above = positions_of(frame, bottom);
	Canvas canvas = Canvas(above, above, mean(beside.x, above.x));
	uint ranks = 0, besides = word_of(beside), right = 0;

	for (uint y = 0; y < 4; y++, besides >>= 8) {
		ranks = ranks >> 8 | read_row(asked, canvas, int(besides), context) << 24;
		right = right >> 8 | canvas.above.w << 24;
	}
	if (asked) {
		up.right = greens_of(frame, bytes_of(right));
		bottom = greens_of(frame, canvas.above & 255);
	}
	return ranks;
}

uint colour_of(ivec3 endpoint)
{
	return uint(endpoint[RED] << 8 | endpoint[GREEN] << 3 | endpoint[BLUE] >> 3);
}

uvec2 join(uint low, uint high, uint parity, uint ranks)
{
	const uint PIXELS = 0x55555555;
	uint high_is_first = uint(high > low) ^ parity;
	uvec4 indices = uvec4(bytes_of(constants.stored_index[parity][high_is_first].x));
	uint odd = ranks & PIXELS, upper = ranks >> 1 & PIXELS;
	uvec4 terms = indices * uvec4(PIXELS & ~(odd | upper), odd & ~upper, upper & ~odd, odd & upper);

	return uvec2(high_is_first != 0 ? high | low << 16 : low | high << 16,
		     terms.x + terms.y + terms.z + terms.w);
}

/* Where it is @asked for, the block also goes into the summary. */
uvec2 read_new_block(bool asked)
{
	Line line = read_line(asked);
	ivec3 distances = abs(line.high - line.low);
	uint extent = max(distances.x, max(distances.y, distances.z));
	uint context = 4 * (top_of(left.centres) + top_of(up.centres)) +
		       uint(constants.parity_grades[min(extent, 15)]);
	uint parity = read_symbol(asked, TABLE_PARITY, context, 4) & 1;

	if (asked) {
		up.centres = word_of(ivec4(line.centres, parity));
		set_channels(up.reaches, line.reaches + REACH_BIAS);
		set_channels(up.surprises[RANGE], line.surprises[RANGE]);
		set_channels(up.surprises[CENTRE], line.surprises[CENTRE]);
	}

	Frame frame =
		Frame(line.low[GREEN] + channel_step(GREEN) / 2, max(line.high[GREEN] - line.low[GREEN], 0));
	uint ranks = read_ranks(asked, frame, parity, extent);

	return join(colour_of(line.low), colour_of(line.high), parity, ranks);
}

/* The endpoints of a subset: codec/bcpack/model/lines.h. */

/* What a line tells the next subset and the neighbours. */
struct Points {
	Four centres, reaches; /* the latter plus REACH_BIAS */
	uvec2 surprises;       /* by part, with a byte for each channel */
};

/* A channel of a line, and how far it lies from the reference. */
struct Point {
	int reach, reference_reach, grown, moved;
};

/* A lane's progress through a line. The ends of channels that it lacks come out as 0. */
struct Line {
	uint subset, family;
	uint bits;	  /* a byte for each channel */
	Points reference; /* this and the bits are shifted, so that the channel at hand is the first */
	Points found;
	Four unit; /* 1 in the place of the channel at hand */
	uint byte_unit;
	Four low, high;
	uint extent; /* of green, red and blue */
	Point green, last;
	int green_surprise, recent_surprise; /* less SURPRISE_BIAS */
};

Points neighbours()
{
	return Points(mean(left.centres, up.centres), mean(left.reaches, up.reaches),
		      mean_bytes(left.surprises, up.surprises));
}

int edge_mean(Four edge)
{
	ivec4 greens = unpack(edge);

	return mean(mean(greens.x, greens.y), mean(greens.z, greens.w));
}

uint value_number(uint subset, uint channel, uint part)
{
	return min(subset, 1) * 8 + 2 * channel + part;
}

int weigh(uint subset, uint channel, uint part, ivec4 features)
{
	int shift = part == RANGE ? 4 : 5;
	ivec4 terms = features * weights[FEATURE_WEIGHTS + value_number(subset, channel, part)];

	return ((1 << shift >> 1) + terms.x + terms.y + terms.z + terms.w) >> shift;
}

uint read_endpoint_value(bool asked, inout Line line, uint channel, uint part, bool is_first)
{
	uint usual = byte_of(line.reference.surprises[part], 0);
	uint lately = line.recent_surprise + line.green_surprise + 2 * SURPRISE_BIAS;
	uint expected = is_first ? usual / 16 : (2 * usual + lately + 3) / 64; /* two means at once */
	uint value = read_value(asked, TABLE_ENDPOINTS + value_number(line.subset, channel, part),
				IS_BPTC ? 4 * line.family + coarse_surprises[expected] : expected,
				byte_of(line.bits, 0), line.recent_surprise);

	line.found.surprises[part] += line.recent_surprise * line.byte_unit;
	return value;
}

/* A multiple of @step, counted from the one nearest to @guess - @step / 2. The second nearest is the next. */
int count_from(int guess, int step, uint folded)
{
	bool is_below = ((int(folded) * step ^ 2 * guess) & step) != 0;

	return (guess & -step) + (is_below ? -step : step) * int(folded + 1 >> 1);
}

/* Of the first channel. */
int step_of(uint bits)
{
	return 1 << SCALE_BITS >> byte_of(bits, 0);
}

/* Reads the low end, once the @range and line.last's reaches are known. */
void finish_channel(bool asked, inout Line line, uint channel, int range, int prediction)
{
	int step = step_of(line.bits), reach = line.last.reach;
	uint folded = read_endpoint_value(asked, line, channel, CENTRE, false);
	int low = count_from(prediction - reach, step, folded) & SCALE_MASK;
	int high = low + range & SCALE_MASK, centre = low + reach + (step >> 1) & SCALE_MASK;

	line.last.grown = wrap(reach - line.last.reference_reach);
	line.last.moved = wrap(centre - number_of(line.reference.centres, 0));
	line.extent = max(line.extent, channel < ALPHA ? abs(high - low) : 0);
	line.low += line.unit * uint(low);
	line.high += line.unit * uint(high);
	line.found.centres += line.unit * uint(centre);
	line.found.reaches += line.unit * uint(reach + REACH_BIAS);
}

void read_green(bool asked, inout Line line)
{
	int range = step_of(line.bits) * int(read_endpoint_value(asked, line, GREEN, RANGE, true));
	int beside = edge_mean(left.right), above = edge_mean(bottom), base = mean(beside, above);

	line.green_surprise = line.recent_surprise;
	line.last.reach = (range & SCALE_MASK) >> 1;
	line.last.reference_reach = number_of(line.reference.reaches, 0) - REACH_BIAS;

	ivec4 features = ivec4(wrap(beside - above), wrap(number_of(line.reference.centres, 0) - base),
			       line.last.reach, line.last.reference_reach);

	finish_channel(asked, line, GREEN, range, base + weigh(line.subset, GREEN, CENTRE, features));
	line.green = line.last;
}

void next_channel(inout Line line)
{
	line.bits >>= 8;
	line.reference = Points(line.reference.centres >> SCALE_BITS, line.reference.reaches >> SCALE_BITS,
				line.reference.surprises >> 8);
	line.unit <<= SCALE_BITS;
	line.byte_unit <<= 8;
}

void read_channel(bool asked, inout Line line, uint channel)
{
	next_channel(line);

	int step = step_of(line.bits), reference_reach = number_of(line.reference.reaches, 0) - REACH_BIAS;
	int guess =
		weigh(line.subset, channel, RANGE,
		      ivec4(line.green.reach, line.green.reference_reach, reference_reach, line.last.grown));
	int range = count_from(guess + (step >> 1), step,
			       read_endpoint_value(asked, line, channel, RANGE, false));
	int moved = weigh(line.subset, channel, CENTRE, ivec4(line.green.moved, line.last.moved, 0, 0));

	line.last.reach = mean(wrap(range - line.green.reach), line.green.reach);
	line.last.reference_reach = reference_reach;
	finish_channel(asked, line, channel, range, number_of(line.reference.centres, 0) + moved);
}

/* Where it is @asked for, the line also goes into the summary. */
Line read_line(bool asked, Points reference, uint subset, uint family, uint bits)
{
	const Point NONE = Point(0, 0, 0, 0);
	Points nothing = Points(0, 0, uvec2(word_of(ivec4(SURPRISE_BIAS))));
	Line line = Line(subset, family, bits, reference, nothing, 1, 1, 0, 0, 0, NONE, NONE, 0, 0);
	bool has_alpha = pass_channels() > ALPHA && asked && byte_of(bits, ALPHA) != 0;

	read_green(asked, line);
#if FORMAT != BC4 && FORMAT != BC5
	if (pass_channels() > 1) {
		uint last = pass_channels() > ALPHA && is_any(has_alpha) ? ALPHA : BLUE;

		[[dont_unroll]] for (uint channel = RED; channel <= last; channel++)
			read_channel(channel < ALPHA ? asked : has_alpha, line, channel);
	}
#endif

	/* Green's range is not averaged. */
	reference.surprises.x = reference.surprises.x & ~255u | line.green_surprise + SURPRISE_BIAS;
	line.found.surprises = mean_bytes(reference.surprises, line.found.surprises);

	Four centres = subset == 0 ? line.found.centres : mean(up.centres, line.found.centres);
	Four reaches = subset == 0 ? line.found.reaches : mean(up.reaches, line.found.reaches);
	uint kept = pass_channels() > ALPHA && !has_alpha ? 0xff000000 : 0;

	if (asked) {
		up.centres = up.centres & kept | centres & ~Four(kept);
		up.reaches = up.reaches & kept | reaches & ~Four(kept);
		up.surprises = up.surprises & kept | line.found.surprises & ~kept;
	}
	return line;
}

uint read_parity_symbol(bool asked, uint family, uint extent)
{
	return read_symbol(asked, TABLE_PARITY, 4 * family + parity_grades[min(extent, 15)], 4);
}

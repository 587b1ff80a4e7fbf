/* A new block of BC6H or BC7, as far as the stream gives it. */

struct Fields {
	uint mode, shape;
	uint lone; /* the channel that has an index set of its own in BC7's modes 4 and 5, and else alpha */
	uvec3 pixels;  /* as in Constants.partitions */
	uint parities; /* two bits a subset */
	Four low[3], high[3];
	uint64_t ranks[2]; /* by set, four bits a pixel */
};

bool has_two_sets(Fields fields)
{
	return SETS > 1 && modes[fields.mode].index_bits[1] != 0u;
}

bool is_set_0_second(Fields fields)
{
	return has_two_sets(fields) && fields.shape >= 4 != (fields.lone == GREEN);
}

uint rank_bits(Fields fields, uint set)
{
	return modes[fields.mode].index_bits[set ^ uint(is_set_0_second(fields))];
}

/* The bytes of a colour that follow set 1. */
uint set_1_bytes(Fields fields)
{
	return !has_two_sets(fields) ? 0 : fields.lone == GREEN ? ~255u : 255u << 8 * fields.lone;
}

Fields read_form(bool asked)
{
	uint mode = min(read_symbol(asked, TABLE_MODE, context_of(MARK_MODE), 16), MODES - 1);
	uint shape_bits = asked ? modes[mode].shape_bits : 0u, subsets = modes[mode].subsets, shape = 0;

	if (asked)
		set_mark(MARK_MODE, modes[mode].family);
	if (is_any(shape_bits > 0)) {
		uint high = read_symbol(shape_bits > 4, TABLE_SHAPE_HIGH, mode, 4);
		uint low = read_symbol(shape_bits > 0, TABLE_SHAPE_LOW, 4u * modes[mode].shape_family + high,
				       16);

		shape = 16 * high + low & ~(~0u << shape_bits);
	}

	const Four NONE[] = {Four(0), Four(0), Four(0)};
	Fields fields = Fields(mode, shape, ALPHA, uvec3(0), 0, NONE, NONE, uint64_t[](0, 0));

	if (subsets > 1)
		fields.pixels = constants.partitions[64 * (subsets - 2) + shape].xyz;
	if (has_two_sets(fields))
		fields.lone = byte_of(word_of(ivec4(ALPHA, RED, GREEN, BLUE)), shape % 4);
	return fields;
}

void read_lines(bool asked, inout Fields fields)
{
	uint mode = fields.mode, subsets = asked ? modes[mode].subsets : 0, subset = 0;
	uint colour_bits = modes[mode].bits[GREEN], alpha_bits = modes[mode].bits[ALPHA];
	uint bits = colour_bits * 0x01010101 + (alpha_bits - colour_bits << 8 * fields.lone);
	Points reference = neighbours();

	[[dont_unroll]] do {
		bool has_line = subset < subsets;
		Line line = read_line(has_line, reference, subset, modes[mode].family, bits);

#if FORMAT == BC7
		uint kind = has_line ? modes[mode].parity : 0;
		uint symbol = read_parity_symbol(kind != 0, modes[mode].parity_family, line.extent);

		fields.parities |= parities[4 * kind + symbol] << 2 * subset;
#endif

		/* A channel without bits has a step of 256, and so has come out as 0. */
		[[unroll]] for (uint i = 0; i < SUBSETS; i++) {
			fields.low[i] = has_line && i == subset ? line.low : fields.low[i];
			fields.high[i] = has_line && i == subset ? line.high : fields.high[i];
		}
		reference = line.found;
	} while (++subset < SUBSETS && is_any(subset < subsets));
}

/* How far green's low and high end are raised. Where the two differ, they do so in every channel. */
ivec2 raises_of(Fields fields, uint subset)
{
	uint stored_green = fields.lone == GREEN ? ALPHA : GREEN;
	int half_step = GREY >> modes[fields.mode].bits[stored_green];
	uint raised = FORMAT == BC7 && modes[fields.mode].parity >= PARITY_SHARED ? fields.parities : ~0u;

	return half_step * ivec2(raised >> 2 * subset & 1, raised >> 2 * subset + 1 & 1);
}

uint extent_of(Fields fields, uint set)
{
	ivec2 raises = raises_of(fields, 0);
	Four follows = set == 0 ? ~Four(set_1_bytes(fields)) : set_1_bytes(fields);
	ivec4 distances =
		abs(unpack(fields.high[0] & follows) - unpack(fields.low[0] & follows) + raises.y - raises.x);
	bool has_alpha = FORMAT == BC7 && modes[fields.mode].bits[ALPHA] != 0u;

	return max(max(distances.x, distances.y), max(distances.z, has_alpha ? distances.w : 0)) >>
	       SCALE_BITS - 8;
}

/* Each subset's frame, with the span in the upper half. */
uvec3 frames_of(Fields fields)
{
	uvec3 frames = uvec3(0);

	[[unroll]] for (uint subset = 0; subset < SUBSETS; subset++) {
		ivec2 ends = ivec2(unpack(fields.low[subset])[GREEN], unpack(fields.high[subset])[GREEN]) +
			     raises_of(fields, subset);
		Frame frame = frame_between(ends.x, ends.y);

		frames[subset] = frame.floor | frame.span << 16;
	}
	return frames;
}

Frame frame_in(uint word)
{
	return Frame(int(word & 0xffff), int(word >> 16));
}

/* That of @values which belongs to the pixel's subset. Pixel 0 is always in the first. */
uint pick(uvec3 values, uvec3 pixels, uint pixel)
{
	uint word = pixel == 0 ? 0 : pixels[pixel / 8], bit = 1u << pixel % 8 * 4;

	return SUBSETS > 2 && (word & 2 * bit) != 0 ? values.z : (word & bit) != 0 ? values.y : values.x;
}

Canvas fill_borders(uvec3 frames, uvec3 pixels)
{
	ivec4 beside = unpack(left.right), above = unpack(bottom);
	uvec3 gains = uvec3(0);

	[[unroll]] for (uint subset = 0; subset < SUBSETS; subset++)
		gains[subset] = gain_of(frame_in(frames[subset]));
	[[unroll]] for (uint i = 0; i < 4; i++) {
		beside[i] = position_of(frame_in(pick(frames, pixels, 4 * i)),
					int(pick(gains, pixels, 4 * i)), beside[i]);
		above[i] =
			position_of(frame_in(pick(frames, pixels, i)), int(pick(gains, pixels, i)), above[i]);
	}
	return start_canvas(beside, above);
}

void summarise_edges(Canvas canvas, uvec3 frames, uvec3 pixels)
{
	ivec4 right, below;

	[[unroll]] for (uint i = 0; i < 4; i++) {
		right[i] = green_of(frame_in(pick(frames, pixels, 4 * i + 3)), int(byte_of(canvas.right, i)));
		below[i] = green_of(frame_in(pick(frames, pixels, 12 + i)), canvas.above[i] & 255);
	}
	up.right = pack(right);
	bottom = pack(below);
}

void read_set(bool asked, inout Fields fields, uint set, inout Canvas canvas)
{
	uint ramp = asked ? rank_bits(fields, set) - 2 : 0;

	read_pixels(asked, canvas, set, ramp, extent_of(fields, set), false);
	fields.ranks[set] = canvas.indices;
}

Fields read_fields(bool asked)
{
	Fields fields = read_form(asked);

	read_lines(asked, fields);

	uvec3 frames = frames_of(fields);
	Canvas canvas = fill_borders(frames, fields.pixels);

	read_set(asked, fields, 0, canvas);
	if (asked)
		summarise_edges(canvas, frames, fields.pixels);
#if FORMAT == BC7
	asked = asked && has_two_sets(fields);
	if (is_any(asked)) {
		canvas = start_canvas(ivec4(MIDDLE), ivec4(MIDDLE));
		read_set(asked, fields, 1, canvas);
	}
#endif
	return fields;
}

/* The bits of a BC6H or BC7 block. They are pushed in at the bottom, so its last field comes first. */

uint shift_in(uint upper, uint lower, uint count)
{
	return unpackUint2x32(packUint2x32(uvec2(lower, upper)) << count).y;
}

/* @value has @count bits, which are fewer than 32. */
void push(inout uvec4 block, uint value, uint count)
{
	block = uvec4(block.x << count | value, shift_in(block.y, block.x, count),
		      shift_in(block.z, block.y, count), shift_in(block.w, block.z, count));
}

/* From four bits a pixel to @bits. */
uint64_t narrow(uvec2 words, uint bits)
{
	words = words & 0x0f0f0f0f | (words >> 4 & 0x0f0f0f0f) << bits;
	words = words & 0x00ff00ff | (words >> 8 & 0x00ff00ff) << 2 * bits;
	words = words & 0xffff | words >> 16 << 4 * bits;
	return words.x | uint64_t(words.y) << 8 * bits;
}

/* The anchor's top bit is 0. */
uint64_t drop_anchor(uint64_t indices, uint pixel, uint bits)
{
	uint64_t above = ~0ul << pixel * bits + bits - 1;

	return indices & ~above | indices >> 1 & above;
}

/* Gives a set's stored indices. @swaps tells for each subset whether its high end comes first. */
uint64_t store_ranks(uint64_t ranks, uint bits, uvec3 pixels, out bvec3 swaps)
{
	const uint PIXELS = 0x11111111;
	uint second = byte_of(pixels.z, 0), third = byte_of(pixels.z, 1);
	uint64_t tops = ranks >> bits - 1;

	swaps = notEqual(uvec3(tops, tops >> 4 * second, tops >> 4 * third) & 1, uvec3(0));

	uvec2 in_second = pixels.xy & PIXELS, in_third = pixels.xy >> 1 & PIXELS;
	uvec2 flips = (swaps.x ? PIXELS ^ in_second ^ in_third : uvec2(0)) |
		      (swaps.y ? in_second : uvec2(0)) | (swaps.z ? in_third : uvec2(0));
	uint64_t indices = narrow(unpackUint2x32(ranks) ^ flips * ((1u << bits) - 1), bits);

	if (second != 0)
		indices = drop_anchor(indices, max(second, third), bits);
	if (SUBSETS > 2 && third != 0)
		indices = drop_anchor(indices, min(second, third), bits);
	return drop_anchor(indices, 0, bits);
}

#if FORMAT == BC6H
uvec4 join(Fields fields)
{
	uint mode = fields.mode, shift = SCALE_BITS - modes[mode].bits[GREEN];
	bvec3 swaps;
	uint64_t indices = store_ranks(fields.ranks[0], rank_bits(fields, 0), fields.pixels, swaps);
	uvec4 block = uvec4(unpackUint2x32(indices), 0, 0);
	uvec3 ends[4];

	[[unroll]] for (uint i = 0; i < 4; i++) {
		Four end = swaps[i / 2] == (i % 2 == 0) ? fields.high[i / 2] : fields.low[i / 2];

		ends[i] = uvec3(unpack(end)) >> shift;
		if (i > 0 && modes[mode].deltas != 0u)
			ends[i] = ends[i] - ends[0] & 0xffff;
	}

	uvec3 firsts = ends[0] | ends[1] << 16, seconds = ends[2] | ends[3] << 16;

	push(block, fields.shape, modes[mode].shape_bits);
	for (uint i = mode, run; (run = constants.runs[i]) != 0; i += MODES_MAX) {
		uint channel = run >> 16, count = byte_of(run, 1);
		uvec2 words = channel == GREEN ? uvec2(firsts.x, seconds.x)
			      : channel == RED ? uvec2(firsts.y, seconds.y)
					       : uvec2(firsts.z, seconds.z);

		push(block, uint(packUint2x32(words) >> (run & 63)) & ~(~0u << count), count);
	}
	push(block, modes[mode].prefix, modes[mode].prefix_bits);
	return block;
}
#else
/* Exchanges alpha and the channel @lone. */
uint rotate(uint colour, uint lone)
{
	uint change = (colour >> 8 * lone ^ colour >> 24) & 255;

	return colour ^ change << 8 * lone ^ change << 24;
}

uint store_parities(Fields fields, bvec3 swaps, out uint count)
{
	uint kind = modes[fields.mode].parity, subsets = modes[fields.mode].subsets, bits = fields.parities;

	if (kind == PARITY_SHARED) {
		count = subsets;
		return bits >> 1 & 3;
	}
	count = kind == 0 ? 0 : 2 * subsets;
	return bits ^ 3 * ((bits ^ bits >> 1) & (uint(swaps.x) | uint(swaps.y) << 2 | uint(swaps.z) << 4));
}

uvec4 join(Fields fields)
{
	uint mode = fields.mode, ends[6], count;
	bvec3 swaps;
	uint64_t indices = store_ranks(fields.ranks[0], rank_bits(fields, 0), fields.pixels, swaps);
	uvec4 block = uvec4(unpackUint2x32(indices), 0, 0);

	[[unroll]] for (uint i = 0; i < 6; i++)
		ends[i] = swaps[i / 2] == (i % 2 == 0) ? fields.high[i / 2] : fields.low[i / 2];
	if (has_two_sets(fields)) {
		bvec3 other_swaps;
		uint64_t others = store_ranks(fields.ranks[1], rank_bits(fields, 1), uvec3(0), other_swaps);
		uint change = other_swaps.x != swaps.x ? (ends[0] ^ ends[1]) & set_1_bytes(fields) : 0;

		ends[0] = rotate(ends[0] ^ change, fields.lone);
		ends[1] = rotate(ends[1] ^ change, fields.lone);
		block.xy = unpackUint2x32(is_set_0_second(fields) ? indices : others);
		push(block, uint(is_set_0_second(fields) ? others : indices),
		     16u * modes[mode].index_bits[0] - 1);
	}

	uint parity_bits = store_parities(fields, swaps, count);

	push(block, parity_bits, count);

	const uint LAST_FIRST[] = {ALPHA, BLUE, GREEN, RED};

	[[unroll]] for (uint i = 0; i < 4; i++) {
		uint channel = LAST_FIRST[i], field = 0;
		uint bits = modes[mode].bits[channel == ALPHA ? ALPHA : GREEN];

		/* No mode with alpha has three subsets. */
		[[unroll]] for (int end = channel == ALPHA ? 3 : 5; end >= 0; end--)
			field = shift_in(field, ends[end] << 24 - 8 * channel, bits);
		push(block, field, 2 * bits * modes[mode].subsets);
	}
	push(block, fields.shape, modes[mode].shape_bits);
	push(block, modes[mode].prefix, modes[mode].prefix_bits);
	return block;
}
#endif

uvec4 read_new_block(bool asked)
{
	return join(read_fields(asked));
}

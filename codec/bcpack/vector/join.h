/* Puts the fields of a step's blocks together, a row for each byte of a block. */
#pragma once

#include "codec/bcpack/vector/ranks.h"

/* Adds 16 indices of @bits bits that end at bit @end. With @anchored, the first lacks its top bit. */
INLINE void put_indices(bytes *block, const bytes *indices, bytes mask, unsigned bits, unsigned end,
			bool anchored)
{
	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		unsigned start = end - bits * (DSTOR_BC_PIXELS - pixel) + (anchored && !pixel);
		bytes index = indices[pixel] & mask;

		if (start % 8 + bits <= 8) {
			block[start / 8] |= (bytes)((words)index << start % 8);
		} else {
			block[start / 8] |= index << start % 8;
			block[start / 8 + 1] |= index >> (8 - start % 8);
		}
	}
}

/* Takes the bit below @end out of the indices, and moves those below it up. An @end of 0 takes none. */
INLINE void drop_bit(bytes *block, bytes end)
{
	static const uint8_t low_bits[16] = {0, 1, 3, 7, 15, 31, 63, 127, 255};

	FOR_UNROLLED(unsigned byte = 15; byte >= 10; byte--) {
		bytes moved = look_up(low_bits, 16, least(excess(end, all(8 * byte)), all(8)));
		bytes raised = increment(greater(all(0), block[byte - 1]), block[byte] + block[byte]);

		block[byte] ^= (block[byte] ^ raised) & moved;
	}
}

/* An endpoint pair changes places where the mask is set. */
struct swaps {
	union row of_subset[DSTOR_BC_SUBSETS_MAX], of_set_1;
};

INLINE bytes top_rank(bytes bits)
{
	static const uint8_t tops[16] = {0, 1, 3, 7, 15};

	return look_up(tops, 16, bits);
}

INLINE void find_anchored_indices(const struct decoder *decoder, size_t v, unsigned subsets,
				  struct swaps *swaps, bytes *indices)
{
	const struct heads *heads = &decoder->heads;
	const union row *ranks = decoder->ranks[0];
	bytes top = top_rank(heads->rank_bits[0].v[v]), flips[DSTOR_BC_SUBSETS_MAX] = {0};

	FOR_UNROLLED(unsigned subset = 0; subset < subsets; subset++) {
		bytes anchor_rank = ranks[0].v[v];

		FOR_UNROLLED(unsigned pixel = 1; subset && pixel < DSTOR_BC_PIXELS; pixel++)
			anchor_rank = pick(is(heads->anchors[subset - 1].v[v], pixel), ranks[pixel].v[v],
					   anchor_rank);
		swaps->of_subset[subset].v[v] = mask_of(greater(anchor_rank + anchor_rank, top));
		flips[subset] = swaps->of_subset[subset].v[v] & top;
	}
	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
		indices[pixel] = ranks[pixel].v[v] ^ of_subset(membership_of(heads, v, pixel, subsets),
							       flips[0], flips[1], flips[2]);
}

/* Writes the first of two sets of indices, and leaves the last in @indices. */
INLINE void put_first_set(const struct decoder *decoder, size_t v, struct swaps *swaps, bytes *indices,
			  bytes *block)
{
	const struct heads *heads = &decoder->heads;
	const union row *ranks = decoder->ranks[1];
	bytes top = top_rank(heads->rank_bits[1].v[v]), first[DSTOR_BC_PIXELS];
	bytes swap = swaps->of_set_1.v[v] = mask_of(greater(ranks[0].v[v] + ranks[0].v[v], top));
	bytes set_0_is_first = mask_of(greater(top, all(0))) & ~heads->set_0_is_last.v[v];

	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		bytes other = ranks[pixel].v[v] ^ (swap & top);

		first[pixel] = blend(set_0_is_first, indices[pixel], other);
		indices[pixel] = blend(set_0_is_first, other, indices[pixel]);
	}
	put_indices(block, first, mask_of(is(heads->mode.v[v], 4)), 2, 128 - 47, true);
	put_indices(block, first, mask_of(is(heads->mode.v[v], 5)), 2, 128 - 31, true);
}

INLINE void join_anchored_vector(struct decoder *decoder, size_t v, unsigned subsets, struct swaps *swaps)
{
	const struct heads *heads = &decoder->heads;
	bytes indices[DSTOR_BC_PIXELS], block[16] = {0}, bits = heads->rank_bits[0].v[v];

	find_anchored_indices(decoder, v, subsets, swaps, indices);
	if (heads->any_dual) {
		put_first_set(decoder, v, swaps, indices, block);
		bits = most(bits, heads->rank_bits[1].v[v]);
	}
	FOR_UNROLLED(unsigned width = 2; width <= 4; width++)
		if (bits_of(is(bits, width)))
			put_indices(block, indices, mask_of(is(bits, width)), width, 128, true);

	if (subsets > 1) {
		static const uint8_t ends[32] = {0,   100, 102, 104, 106, 108, 110, 112, 114, 116, 118,
						 120, 122, 124, 126, 128, 0,   86,  89,	 92,  95,  98,
						 101, 104, 107, 110, 113, 116, 119, 122, 125, 128};
		bytes row = mask_of(is(bits, 3)) & 16, first = heads->anchors[0].v[v],
		      second = heads->anchors[1].v[v];

		if (subsets > 2)
			drop_bit(block, look_up(ends, 32, row + least(first, second)));
		drop_bit(block, look_up(ends, 32, row + most(first, second)));
	}
	FOR_UNROLLED(unsigned byte = 6; byte < 16; byte++)
		decoder->bytes[byte].v[v] |= block[byte];
}

static void join_anchored_indices(struct decoder *decoder, struct swaps *swaps)
{
	unsigned subsets = decoder->heads.most_subsets;

	EACH_VECTOR(decoder, v) {
		if (subsets == 1)
			join_anchored_vector(decoder, v, 1, swaps);
		else if (subsets == 2)
			join_anchored_vector(decoder, v, 2, swaps);
		else
			join_anchored_vector(decoder, v, 3, swaps);
	}
}

/* A number that orders endpoints as BC1 or BC4 does. */
INLINE words stored_order(const struct wide_row *endpoint, size_t v, unsigned half, unsigned bits)
{
	words green = endpoint[DSTOR_BC_GREEN].v[v][half];

	return bits == 3 ? green
			 : endpoint[DSTOR_BC_RED].v[v][half] << 1 | green >> 4 |
				   endpoint[DSTOR_BC_BLUE].v[v][half] >> 10;
}

/* The blocks of 8 bytes, in which the indices have @bits bits. */
INLINE void join_short_indices(struct decoder *decoder, unsigned bits, struct swaps *swaps)
{
	const struct lines *lines = &decoder->lines;
	const uint8_t *stored_index = decoder->lookups->stored_index;

	EACH_VECTOR(decoder, v) {
		bytes indices[DSTOR_BC_PIXELS], block[8] = {0}, first = {0};

		if (bits < 4) {
			words rises[2];

			EACH_HALF(half)
				rises[half] = wide_excess(stored_order(lines->high[0], v, half, bits),
							  stored_order(lines->low[0], v, half, bits));

			bytes parity = lines->parity[0].v[v];
			bytes swap = swaps->of_subset[0].v[v] =
				mask_of(is(narrow(rises), 0)) ^ mask_of(is(parity, 0));

			first = (bytes)((words)(parity + parity - swap) << bits);
		}
		FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			indices[pixel] = decoder->ranks[0][pixel].v[v];
			if (bits < 4)
				indices[pixel] = look_up(stored_index, 4U << bits, first + indices[pixel]);
		}
		put_indices(block, indices, all(255), bits, 64, false);
		FOR_UNROLLED(unsigned byte = 8 - 2 * bits; byte < 8; byte++)
			decoder->bytes[byte].v[v] =
				block[byte] | (decoder->bytes[byte].v[v] & ~decoder->heads.has_fields.v[v]);
	}
}

static void order_endpoints(struct decoder *decoder, const struct swaps *swaps, unsigned subset,
			    unsigned channel)
{
	const struct heads *heads = &decoder->heads;
	const struct wide_row *low = &decoder->lines.low[subset][channel],
			      *high = &decoder->lines.high[subset][channel];
	union row *first = decoder->fields[2 * subset * DSTOR_BC_CHANNELS + channel];
	union row *second = decoder->fields[(2 * subset + 1) * DSTOR_BC_CHANNELS + channel];
	const union row *origin = decoder->fields[channel];
	bool is_wide = decoder->pass->type == BCPACK_PASS_BC6H, any_dual = heads->any_dual;

	EACH_VECTOR(decoder, v) {
		bytes swap = swaps->of_subset[subset].v[v];

		if (any_dual)
			swap = blend(heads->in_set_1[channel].v[v], swaps->of_set_1.v[v], swap);
		if (!is_wide) {
			bytes low_field = (bytes)(low->v[v][0] >> 7 | low->v[v][1] << 1);
			bytes high_field = (bytes)(high->v[v][0] >> 7 | high->v[v][1] << 1);

			first[1].v[v] = blend(swap, high_field, low_field);
			second[1].v[v] = blend(swap, low_field, high_field);
			continue;
		}

		bytes has_deltas = look_up(decoder->lookups->deltas, 16, heads->mode.v[v]);
		words firsts[2], seconds[2];

		EACH_HALF(half) {
			firsts[half] = wide_blend(widen_mask(swap, half), high->v[v][half], low->v[v][half]);

			words base =
				(subset ? widen_pair(origin[0].v[v], origin[1].v[v], half) : firsts[half]) &
				widen_mask(has_deltas, half);

			seconds[half] = (high->v[v][half] ^ low->v[v][half] ^ firsts[half]) - base;
			if (subset)
				firsts[half] -= base;
		}
		first[0].v[v] = low_bytes(firsts[0], firsts[1]);
		first[1].v[v] = high_bytes(firsts[0], firsts[1]);
		second[0].v[v] = low_bytes(seconds[0], seconds[1]);
		second[1].v[v] = high_bytes(seconds[0], seconds[1]);
	}
}

static void finish_bc7_fields(struct decoder *decoder, const struct swaps *swaps)
{
	static const uint8_t ordered[16] = {0, 1, 2, 3, 0, 2, 1, 3};
	const struct heads *heads = &decoder->heads;

	EACH_VECTOR(decoder, v) {
		bytes parities = {0};

		for (unsigned subset = heads->most_subsets; subset--;)
			parities = times_4(parities) | look_up(ordered, 16,
							       decoder->lines.parity[subset].v[v] |
								       (swaps->of_subset[subset].v[v] & 4));
		decoder->fields[DSTOR_BC_FIELD_PARITY][0].v[v] = parities;

		for (unsigned field = 0; heads->any_dual && field < 2 * DSTOR_BC_CHANNELS; field++) {
			bytes *colour = &decoder->fields[field][1].v[v],
			      *alpha = &decoder->fields[field | DSTOR_BC_ALPHA][1].v[v];
			bytes difference =
				(*colour ^ *alpha) & mask_of(is(heads->lone.v[v], field % DSTOR_BC_CHANNELS));

			*colour ^= difference;
			*alpha ^= difference;
		}
	}
}

static void put_fields(struct decoder *decoder, unsigned mode)
{
	const union row *fields = decoder->fields[0];
	bytes in_mode[VECTORS] = {0}, found = {0};

	EACH_VECTOR(decoder, v)
		found |= in_mode[v] =
			mask_of(is(decoder->heads.mode.v[v], mode)) & decoder->heads.has_fields.v[v];
	if (!any(found))
		return;

	FOR_UNROLLED(size_t v = 0; v < VECTORS; v++)
		decoder->bytes[0].v[v] |= in_mode[v] & decoder->lookups->prefix[mode];
	for (const struct move *next = decoder->lookups->moves[mode]; next->mask; next++) {
		struct move move = *next;

		FOR_UNROLLED(size_t v = 0; v < VECTORS; v++)
			decoder->bytes[move.to].v[v] |=
				(bytes)((words)fields[move.from].v[v] << move.left >> move.right) &
				move.mask & in_mode[v];
	}
}

static void join_blocks(struct decoder *decoder)
{
	const struct bcpack_pass *pass = decoder->pass;
	struct swaps swaps;

	if (pass->mode_count > 1)
		join_anchored_indices(decoder, &swaps);
	else if (pass->type == BCPACK_PASS_NIBBLES)
		join_short_indices(decoder, 4, &swaps);
	else if (pass->type == BCPACK_PASS_BC4)
		join_short_indices(decoder, 3, &swaps);
	else
		join_short_indices(decoder, 2, &swaps);

	for (unsigned subset = 0; subset < decoder->heads.most_subsets; subset++)
		for (unsigned channel = 0;
		     channel < pass->channels && (channel < DSTOR_BC_ALPHA || subset < 2); channel++)
			order_endpoints(decoder, &swaps, subset, channel);
	if (pass->type == BCPACK_PASS_BC7)
		finish_bc7_fields(decoder, &swaps);
	decoder->fields[DSTOR_BC_FIELD_SHAPE][0] = decoder->heads.shape;
	for (unsigned endpoint = 0; decoder->tables->is_signed && endpoint < 2; endpoint++)
		EACH_VECTOR(decoder, v)
			decoder->fields[endpoint * DSTOR_BC_CHANNELS][1].v[v] ^= 128;
	for (unsigned mode = 0; mode < pass->mode_count; mode++)
		put_fields(decoder, mode);
}

/* Puts the fields of a step's blocks together, a row for each byte of a block. */
#pragma once

#include "codec/bcpack/vector/fields.h"
#include "codec/bcpack/vector/ranks.h"

/* A bit for each pixel that dstor_bc_anchors has: with two subsets, and with three. */
enum {
	ANCHORS_OF_2 = 0x8144,
	SECOND_ANCHORS = 0xb568,
	THIRD_ANCHORS = 0x8748,
};

/* Adds 16 indices of @bits bits that end at bit @end. With @anchored, the first lacks its top bit. */
INLINE void put_indices(bytes *block, const bytes *indices, bytes mask, unsigned bits, unsigned end,
			bool anchored)
{
	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		unsigned start = end - bits * (DSTOR_BC_PIXELS - pixel) + (anchored && !pixel);
		bytes index = indices[pixel] & mask;

		if (start % 8 + bits <= 8) {
			block[start / 8] |= shift_up(index, start % 8);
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
		bytes moved = look_up(low_bits, least(excess(end, all(8 * byte)), all(8)));
		bytes raised = block[byte] + block[byte] - mask_of(greater(all(0), block[byte - 1]));

		block[byte] ^= (block[byte] ^ raised) & moved;
	}
}

/* Where the index of the pixel @anchor ends, or 0 for pixel 0. */
INLINE bytes anchor_end(bytes anchor, bytes bits)
{
	static const uint8_t ends[2][16] = {
		{0, 100, 102, 104, 106, 108, 110, 112, 114, 116, 118, 120, 122, 124, 126, 128},
		{0, 86, 89, 92, 95, 98, 101, 104, 107, 110, 113, 116, 119, 122, 125, 128},
	};

	return pick(is(bits, 3), look_up(ends[1], anchor), look_up(ends[0], anchor));
}

INLINE bytes top_rank(bytes bits)
{
	static const uint8_t tops[16] = {0, 1, 3, 7, 15};

	return look_up(tops, bits);
}

/* The rank of a later subset's anchor. Few pixels are ever one. */
INLINE bytes anchor_rank(const struct decoder *decoder, size_t v, unsigned subset, unsigned subsets)
{
	unsigned candidates = subsets == 2  ? ANCHORS_OF_2
			      : subset == 1 ? ANCHORS_OF_2 | SECOND_ANCHORS
					    : THIRD_ANCHORS;
	bytes rank = {0};

	FOR_UNROLLED(unsigned pixel = 1; pixel < DSTOR_BC_PIXELS; pixel++)
		if (candidates >> pixel & 1)
			rank |= only(is(decoder->heads.anchors[subset - 1].v[v], pixel),
				     decoder->ranks[0][pixel].v[v]);
	return rank;
}

INLINE void find_anchored_indices(const struct decoder *decoder, size_t v, unsigned subsets,
				  struct swaps *swaps, bytes *indices)
{
	const struct heads *heads = &decoder->heads;
	const union row *ranks = decoder->ranks[0];
	bytes top = top_rank(heads->rank_bits[0].v[v]), first_swap = {0}, differences = {0};

	/* A partition has bit 0 of each pair for subset 1, and bit 1 for subset 2. */
	FOR_UNROLLED(unsigned subset = 0; subset < subsets; subset++) {
		bytes rank = subset ? anchor_rank(decoder, v, subset, subsets) : ranks[0].v[v];
		bytes swap = swaps->of_subset[subset].v[v] = mask_of(greater(rank + rank, top));

		if (subset)
			differences |= (swap ^ first_swap) & all(0x55 * subset);
		else
			first_swap = swap;
	}

	bytes flip = first_swap & top;

	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		bytes differs = heads->partition[pixel / 4].v[v] & differences & all(3U << pixel % 4 * 2);

		indices[pixel] =
			ranks[pixel].v[v] ^ (subsets == 1 ? flip : flip ^ top ^ only(is(differs, 0), top));
	}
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
		bytes first = heads->anchors[0].v[v], second = heads->anchors[1].v[v];

		if (subsets > 2)
			drop_bit(block, anchor_end(least(first, second), bits));
		drop_bit(block, anchor_end(most(first, second), bits));
	}
	FOR_UNROLLED(unsigned byte = 0; byte < 16; byte++)
		decoder->bytes[byte].v[v] = block[byte];
}

static void join_anchored_indices(struct decoder *decoder, struct swaps *swaps)
{
	const struct vectors *with_subset = decoder->heads.with_subset;

	EACH_VECTOR(decoder, v) {
		if (v < with_subset[1].first || v >= with_subset[1].end)
			join_anchored_vector(decoder, v, 1, swaps);
		else if (v < with_subset[2].first || v >= with_subset[2].end)
			join_anchored_vector(decoder, v, 2, swaps);
		else
			join_anchored_vector(decoder, v, 3, swaps);
	}
}

/* Where BC1 or BC4 takes the high endpoint for the greater. */
INLINE bytes high_is_greater(const struct lines *lines, size_t v, bool is_colour)
{
	static const uint8_t rising_weight[] = {DSTOR_BC_BLUE, DSTOR_BC_GREEN, DSTOR_BC_RED};
	flags is_greater = greater(all(0), all(0));

	FOR_UNROLLED(unsigned i = 0; i < sizeof(rising_weight); i++) {
		bytes low = as_bytes(load(&lines->low[0][rising_weight[i]], v)) ^ 128;
		bytes high = as_bytes(load(&lines->high[0][rising_weight[i]], v)) ^ 128;

		if (is_colour || rising_weight[i] == DSTOR_BC_GREEN)
			is_greater = greater(high, low) | (equal(high, low) & is_greater);
	}
	return mask_of(is_greater);
}

/* The blocks of 8 bytes, in which the indices have @bits bits. */
INLINE void join_short_indices(struct decoder *decoder, unsigned bits, struct swaps *swaps)
{
	const struct lines *lines = &decoder->lines;
	const uint8_t *stored_index = decoder->lookups->stored_index;

	EACH_VECTOR(decoder, v) {
		bytes indices[DSTOR_BC_PIXELS], block[8] = {0}, first = {0};

		if (bits < 4) {
			bytes parity = lines->parity[0].v[v];
			bytes swap = swaps->of_subset[0].v[v] =
				high_is_greater(lines, v, bits == 2) ^ -parity;

			first = shift_up(parity + parity - swap, bits);
		}
		FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			indices[pixel] = decoder->ranks[0][pixel].v[v];
			if (bits < 4)
				indices[pixel] = look_up_in(stored_index, 4U << bits, first + indices[pixel]);
		}
		put_indices(block, indices, all(255), bits, 64, false);
		FOR_UNROLLED(unsigned byte = 0; byte < 8; byte++)
			decoder->bytes[byte].v[v] = block[byte];
	}
}

static void join_short_blocks(struct decoder *decoder, struct swaps *swaps)
{
	if (decoder->pass->type == BCPACK_PASS_NIBBLES)
		join_short_indices(decoder, 4, swaps);
	else if (decoder->pass->type == BCPACK_PASS_BC4)
		join_short_indices(decoder, 3, swaps);
	else
		join_short_indices(decoder, 2, swaps);
}

INLINE void store_field(union row *field, size_t v, struct levels value, bool is_wide)
{
	field[1].v[v] = top_bytes(value, is_wide);
	if (is_wide)
		field[0].v[v] = low_bytes(value.half[0], value.half[1]);
}

INLINE void order_endpoints(struct decoder *decoder, const struct swaps *swaps, unsigned subset,
			    unsigned channel, bool is_wide)
{
	const struct heads *heads = &decoder->heads;
	const struct level_row *low = &decoder->lines.low[subset][channel],
			       *high = &decoder->lines.high[subset][channel];
	union row(*fields)[2] = &decoder->fields[2 * subset * DSTOR_BC_CHANNELS + channel];
	const union row *origin = decoder->fields[channel];
	bool any_dual = heads->any_dual;

	EACH_VECTOR(decoder, v) {
		bytes swap = swaps->of_subset[subset].v[v];

		if (any_dual)
			swap = blend(heads->in_set_1[channel].v[v], swaps->of_set_1.v[v], swap);

		struct levels change = common_bits(differing_bits(load(low, v), load(high, v), is_wide),
						   of_planes(swap, swap, is_wide), is_wide);
		struct levels first = differing_bits(load(low, v), change, is_wide),
			      second = differing_bits(load(high, v), change, is_wide);

		if (is_wide) {
			bytes has_deltas = look_up(decoder->lookups->deltas, heads->mode.v[v]);
			struct levels base =
				common_bits(subset ? of_planes(origin[0].v[v], origin[1].v[v], true) : first,
					    of_planes(has_deltas, has_deltas, true), true);

			first = subset ? minus(first, base, true) : first;
			second = minus(second, base, true);
		}
		store_field(fields[0], v, first, is_wide);
		store_field(fields[DSTOR_BC_CHANNELS], v, second, is_wide);
	}
}

static void finish_bc7_fields(struct decoder *decoder, const struct swaps *swaps)
{
	static const uint8_t ordered[16] = {0, 1, 2, 3, 0, 2, 1, 3};
	const struct heads *heads = &decoder->heads;

	EACH_VECTOR(decoder, v) {
		bytes parities = {0};

		for (unsigned subset = heads->most_subsets; subset--;)
			parities = shift_up(parities, 2) |
				   look_up(ordered, decoder->lines.parity[subset].v[v] |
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

INLINE void join_blocks(struct decoder *decoder, bool is_wide)
{
	const struct bcpack_pass *pass = decoder->pass;
	struct swaps *swaps = &decoder->swaps;

	if (pass->mode_count > 1)
		join_anchored_indices(decoder, swaps);
	else
		join_short_blocks(decoder, swaps);

	for (unsigned subset = 0; subset < decoder->heads.most_subsets; subset++) {
		decoder->active = decoder->heads.with_subset[subset];
		for (unsigned channel = 0;
		     channel < pass->channels && (channel < DSTOR_BC_ALPHA || subset < 2); channel++)
			order_endpoints(decoder, swaps, subset, channel, is_wide);
	}
	decoder->active = decoder->heads.with_subset[0];
	if (pass->type == BCPACK_PASS_BC7)
		finish_bc7_fields(decoder, swaps);
	for (unsigned endpoint = 0; decoder->tables->is_signed && endpoint < 2; endpoint++)
		EACH_VECTOR(decoder, v)
			decoder->fields[endpoint * DSTOR_BC_CHANNELS][1].v[v] ^= 128;
	EACH_VECTOR(decoder, v)
		decoder->fields[DSTOR_BC_FIELD_SHAPE][0].v[v] = decoder->heads.shape.v[v];
	put_fields(decoder);
}

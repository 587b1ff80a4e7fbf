/* rANS for a vector of lanes. A state is kept as its high and its low byte, which is the slot. */
#pragma once

#include "codec/bcpack/vector/state.h"

INLINE void set_states(struct decoder *decoder, size_t v, struct planes states)
{
	decoder->state_high.v[v] = states.high;
	decoder->state_low.v[v] = states.low;
}

/*
 * A state that has run short takes its byte only when it is next needed, which saves a loop. Nothing else may
 * take from its stream until then.
 */
INLINE struct planes refilled_states(struct decoder *decoder, size_t v)
{
	bytes low = decoder->state_low.v[v], high = decoder->state_high.v[v];
	flags is_short = is(high, 0);

	return (struct planes){take_bytes(is_short, low, decoder->streams, v),
			       add_where(is_short, high, low)};
}

static void refill(struct decoder *decoder)
{
	EACH_VECTOR(decoder, v)
		set_states(decoder, v, refilled_states(decoder, v));
}

/*
 * A slot plus a bound is, modulo 256, the slot's distance from the first slot of the next symbol. The least
 * of these is its place within its own symbol, and the least less the greatest is that symbol's number of
 * slots.
 */
struct search {
	bytes slot, nearest, furthest;
	bytes unreached; /* counts down the bounds that lie above the slot */
};

/* Bounds are tried from the last symbol down. Tells where this one lies above the slot. */
INLINE flags try_bound(struct search *search, bytes bound)
{
	bytes distance = search->slot + bound;

	search->nearest = least(search->nearest, distance);
	search->furthest = most(search->furthest, distance);

	flags is_above = equal(search->furthest, distance);

	search->unreached = add_where(is_above, search->unreached, all(UINT8_MAX));
	return is_above;
}

/* The bounds of a group are chained with those four symbols before, much as the parts of a long table are. */
INLINE void find_chained_group(struct search *search, const uint8_t *bounds, size_t stride, size_t contexts,
			       size_t count, bytes context, bytes fine[3])
{
	FOR_UNROLLED(size_t end = count; end; end -= 4) {
		const uint8_t *group = bounds + (end - 4) * stride;
		flags is_above = {0};

		if (end > 4)
			is_above =
				try_bound(search, look_up_long(group - stride, contexts, context, is_above));
		FOR_UNROLLED(size_t i = 0; i < 3; i++)
			fine[i] = settle(fine[i] ^
					 look_up_long(group + i * stride, contexts, context, is_above));
	}
}

INLINE void find_interleaved_group(struct search *search, const uint8_t *bounds, unsigned count,
				   bytes context, bytes fine[3])
{
	FOR_UNROLLED(size_t end = count - 4; end; end -= 4)
		try_bound(search, look_up(bounds + interleaved_offset(end - 1), context));

	bytes group = search->unreached + all(count / 4 - 1);
	bytes index = count > 4 ? blend(all(0x30), shift_up(group, 4), context) : context;

	FOR_UNROLLED(size_t i = 0; i < 3; i++)
		fine[i] = look_up_in(bounds + interleaved_offset(i), count / 4 * BCPACK_CONTEXTS, index);
}

/*
 * There are 2^@bits symbols, and @bounds has @stride bytes for each, of which @contexts are used. Every
 * fourth bound is tried, which finds a group of four symbols, and then the three bounds within it.
 */
INLINE bytes read_symbol(struct decoder *decoder, size_t v, const uint8_t *bounds, size_t stride,
			 size_t contexts, unsigned bits, bytes context)
{
	struct planes states = refilled_states(decoder, v);
	bytes slot = states.low, fine[3] = {0};
	struct search search = {slot, slot, slot, all(0)};
	unsigned count = 1U << bits;

	if (is_interleaved(stride))
		find_interleaved_group(&search, bounds, count, context, fine);
	else
		find_chained_group(&search, bounds, stride, contexts, count, context, fine);
	search.unreached += search.unreached;
	search.unreached += search.unreached;
	FOR_UNROLLED(size_t i = 3; i--;)
		try_bound(&search, fine[i]);

	set_states(decoder, v, multiply_add(states.high, search.nearest - search.furthest, search.nearest));
	return search.unreached + all(count - 1);
}

INLINE void read_symbols_of(struct decoder *decoder, const uint8_t *bounds, unsigned bits)
{
	EACH_VECTOR(decoder, v)
		decoder->symbol.v[v] = read_symbol(decoder, v, bounds, BCPACK_CONTEXTS, BCPACK_CONTEXTS, bits,
						   decoder->context.v[v]);
}

/* Sets the row of symbols from that of contexts. */
static void read_symbols(struct decoder *decoder, enum bcpack_table table, unsigned bits)
{
	const uint8_t *bounds = decoder->tables->bounds[table][0];

	if (decoder->tables->is_certain[table])
		fill(&decoder->symbol, 1, 0);
	else if (bits == 2)
		read_symbols_of(decoder, bounds, 2);
	else if (bits == 3)
		read_symbols_of(decoder, bounds, 3);
	else
		read_symbols_of(decoder, bounds, 4);
}

/* @count is 0 to 8. */
INLINE bytes read_raw_bits(struct decoder *decoder, size_t v, bytes count)
{
	static const uint8_t factors[16] = {0, 128, 64, 32, 16, 8, 4, 2, 1};
	static const uint8_t masks[16] = {0, 1, 3, 7, 15, 31, 63, 127, 255};
	struct planes before = refilled_states(decoder, v);
	bytes low = before.low, high = before.high, factor = look_up(factors, count);
	words shifted[2];

	EACH_HALF(half)
		shifted[half] = high_product((words)zip(low, high, half), (words)zip(all(0), factor, half));

	struct planes states = unzip(shifted[0], shifted[1]);

	states.low = add_where(is(count, 0), states.low, low);
	states.high = add_where(is(count, 0), states.high, high);
	set_states(decoder, v, states);
	return low & look_up(masks, count);
}

/* Only BC6H has numbers of over 8 bits. */
static void read_high_bytes(struct decoder *decoder, bool are_any)
{
	fill(&decoder->value[1], 1, 0);
	if (!are_any)
		return;
	EACH_VECTOR(decoder, v)
		decoder->value[1].v[v] = read_raw_bits(decoder, v, excess(decoder->raw_count.v[v], all(8)));
}

/* Sets the symbols to the buckets of numbers of up to @bits bits, and the values to the numbers. */
static void read_values(struct decoder *decoder, enum bcpack_table table, const union row *bits)
{
	const uint8_t *bounds = decoder->tables->bounds[table][0];
	bool is_certain = decoder->tables->is_certain[table];
	bytes longest = {0};

	EACH_VECTOR(decoder, v) {
		bytes bucket = decoder->symbol.v[v] =
			is_certain ? all(0)
				   : read_symbol(decoder, v, bounds, BCPACK_CONTEXTS, BCPACK_CONTEXTS, 4,
						 decoder->context.v[v]);
		bytes count = only(is(bucket, BCPACK_ESCAPE), bits->v[v]) |
			      look_up(dstor_bcpack_buckets.raw_bits, bucket);

		decoder->value[0].v[v] = look_up(dstor_bcpack_buckets.base, bucket);
		decoder->raw_count.v[v] = count;
		longest = most(longest, count);
	}
	if (bits_of(greater(longest, all(0))))
		EACH_VECTOR(decoder, v)
			decoder->value[0].v[v] +=
				read_raw_bits(decoder, v, least(decoder->raw_count.v[v], all(8)));
	if (decoder->pass->scale_bits > 8)
		read_high_bytes(decoder, bits_of(greater(longest, all(8))));
}

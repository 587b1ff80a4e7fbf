/* rANS for a vector of lanes. A state is kept as its high and its low byte, which is the slot. */
#pragma once

#include "codec/bcpack/vector/state.h"

/* 255 for @more_slots, with the slot as @offset, leaves a state as it is. */
INLINE void advance(struct decoder *decoder, size_t v, bytes more_slots, bytes offset)
{
	bytes old = decoder->state_high.v[v];
	words states[2];

	EACH_HALF(half)
		states[half] =
			widen(old, half) * widen(more_slots, half) + (widen(old, half) + widen(offset, half));

	bytes high = high_bytes(states[0], states[1]), low = low_bytes(states[0], states[1]);
	flags is_short = is(high, 0);

	decoder->state_high.v[v] = pick(is_short, low, high);
	decoder->state_low.v[v] = refill(is_short, low, decoder->streams, (unsigned)v);
}

/* A binary search for the slot among the last slots of a context's symbols. */
struct search {
	const uint8_t *last;
	unsigned stride, contexts;
	bytes context, slot;
	bytes below, above, symbol;
};

/* The bound between symbols @symbol - 1 and @symbol. */
INLINE bytes bound(const struct search *search, unsigned symbol)
{
	return look_up(search->last + (symbol - 1) * search->stride, search->contexts, search->context);
}

/* The one of two or four bounds, @apart from each other, to which the last comparisons lead. */
INLINE bytes bound_of_2(const struct search *search, unsigned first, unsigned apart, flags last)
{
	return pick(last, bound(search, first + apart), bound(search, first));
}

INLINE bytes bound_of_4(const struct search *search, unsigned first, unsigned apart, flags earlier,
			flags last)
{
	return pick(last, bound_of_2(search, first + apart, 2 * apart, earlier),
		    bound_of_2(search, first, 2 * apart, earlier));
}

INLINE flags narrow_search(struct search *search, bytes middle)
{
	flags is_above = greater(search->slot, middle);

	search->below = pick(is_above, middle, search->below);
	search->above = pick(is_above, search->above, middle);
	search->symbol = increment(is_above, search->symbol + search->symbol);
	return is_above;
}

/* @last has @stride bytes for each symbol, of which @contexts are used. There are 2^@bits symbols. */
INLINE bytes read_symbol(struct decoder *decoder, size_t v, const uint8_t *last, unsigned stride,
			 unsigned contexts, unsigned bits, bytes context, bytes asked)
{
	bytes slot = decoder->state_low.v[v];
	struct search search = {last, stride, contexts, context, slot ^ 128, all(127), all(127), all(0)};
	unsigned count = 1U << bits;
	flags first = narrow_search(&search, bound(&search, count / 2));
	flags second = narrow_search(&search, bound_of_2(&search, count / 4, count / 2, first));

	if (bits > 2) {
		flags third =
			narrow_search(&search, bound_of_4(&search, count / 8, count / 4, first, second));

		if (bits > 3)
			narrow_search(&search, pick(third, bound_of_4(&search, 3, 4, first, second),
						    bound_of_4(&search, 1, 4, first, second)));
	}

	bytes minus_first = (search.below ^ 127) & asked;

	advance(decoder, v, ((search.above ^ 128) | ~asked) + minus_first, slot + minus_first);
	return search.symbol & asked;
}

/* Sets answer[0] from the rows asked and context. */
INLINE void read_symbols_of(struct decoder *decoder, enum bcpack_table table, unsigned bits)
{
	const uint8_t *last = decoder->tables->last[table][0];

	if (decoder->tables->is_certain[table]) {
		decoder->answer[0] = (union row){0};
		return;
	}
	EACH_VECTOR(decoder, v)
		decoder->answer[0].v[v] = read_symbol(decoder, v, last, BCPACK_CONTEXTS, BCPACK_CONTEXTS,
						      bits, decoder->context.v[v], decoder->asked.v[v]);
}

static void read_symbols(struct decoder *decoder, enum bcpack_table table, enum bcpack_book book)
{
	if (book == BCPACK_BOOK_4)
		read_symbols_of(decoder, table, 2);
	else if (book == BCPACK_BOOK_8)
		read_symbols_of(decoder, table, 3);
	else
		read_symbols_of(decoder, table, 4);
}

/* @count is 0 to 8. */
INLINE bytes read_raw_bits(struct decoder *decoder, size_t v, bytes count)
{
	static const uint8_t rest_masks[16] = {255, 127, 63, 31, 15, 7, 3, 1, 0};
	static const uint8_t value_masks[16] = {0, 1, 3, 7, 15, 31, 63, 127, 255};
	bytes slot = decoder->state_low.v[v];
	bytes rest_mask = look_up(rest_masks, 16, count), value_mask = look_up(value_masks, 16, count);
	words shifted[2];

	EACH_HALF(half)
		shifted[half] = widen(slot, half) * widen(value_mask, half) + widen(slot, half);
	advance(decoder, v, rest_mask, slot & rest_mask);
	return high_bytes(shifted[0], shifted[1]);
}

/* Sets both rows of the answer to numbers of up to @bits bits. */
static void read_values(struct decoder *decoder, enum bcpack_table table, const union row *bits)
{
	const uint8_t *last = decoder->tables->last[table][0];
	bytes longest = {0};

	decoder->answer[1] = (union row){0};
	if (decoder->tables->is_certain[table]) {
		decoder->answer[0] = (union row){0};
		return;
	}

	EACH_VECTOR(decoder, v) {
		bytes bucket = read_symbol(decoder, v, last, BCPACK_CONTEXTS, BCPACK_CONTEXTS, 4,
					   decoder->context.v[v], decoder->asked.v[v]);
		bytes count = pick(is(bucket, BCPACK_ESCAPE), bits->v[v],
				   look_up(dstor_bcpack_buckets.raw_bits, 16, bucket));

		decoder->answer[0].v[v] = look_up(dstor_bcpack_buckets.base, 16, bucket);
		decoder->raw_count.v[v] = count;
		longest = most(longest, count);
	}
	if (!bits_of(greater(longest, all(0))))
		return;
	EACH_VECTOR(decoder, v)
		decoder->answer[0].v[v] += read_raw_bits(decoder, v, least(decoder->raw_count.v[v], all(8)));
	if (!bits_of(greater(longest, all(8))))
		return;
	EACH_VECTOR(decoder, v)
		decoder->answer[1].v[v] = read_raw_bits(decoder, v, excess(decoder->raw_count.v[v], all(8)));
}

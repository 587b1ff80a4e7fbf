/*
 * Numbers on a pass's scale, such as endpoints. They are bytes, except in BC6H, which has words. The code
 * that uses them is compiled for both, with @is_wide as a constant.
 */
#pragma once

#include "codec/bcpack/vector/lanes.h"

/* Words are kept as the even and the odd lanes. Bytes are all in the first half. */
struct levels {
	words half[2];
};

struct level_row {
	union row half[2];
};

INLINE struct levels of_bytes(bytes a)
{
	return (struct levels){{(words)a}};
}

INLINE bytes as_bytes(struct levels a)
{
	return (bytes)a.half[0];
}

INLINE struct levels load(const struct level_row *row, size_t v)
{
	return (struct levels){{(words)row->half[0].v[v], (words)row->half[1].v[v]}};
}

INLINE void store(struct level_row *row, size_t v, struct levels a, bool is_wide)
{
	FOR_UNROLLED(unsigned half = 0; half <= is_wide; half++)
		row->half[half].v[v] = (bytes)a.half[half];
}

INLINE struct levels all_levels(unsigned value, bool is_wide)
{
	return is_wide ? (struct levels){{wide_all(value), wide_all(value)}} : of_bytes(all(value));
}

INLINE struct levels middle(bool is_wide)
{
	return all_levels(is_wide ? 32768 : 128, is_wide);
}

INLINE struct levels of_planes(bytes low, bytes high, bool is_wide)
{
	if (!is_wide)
		return of_bytes(low);
	return (struct levels){{widen(low, 0) | widen_up(high, 0), widen(low, 1) | widen_up(high, 1)}};
}

/* A byte is its own top byte, and has nothing below. */
INLINE bytes top_bytes(struct levels a, bool is_wide)
{
	return is_wide ? high_bytes(a.half[0], a.half[1]) : as_bytes(a);
}

#define ADD(a, b) ((a) + (b))
#define SUBTRACT(a, b) ((a) - (b))
#define AND(a, b) ((a) & (b))
#define XOR(a, b) ((a) ^ (b))
#define EQUAL_BYTES(a, b) mask_of(equal(a, b))
#define EQUAL_WORDS(a, b) ((words)((a) == (b)))
#define MULTIPLY_WORDS(a, b) ((a) * (b))
#define MULTIPLY_BYTES(a, b) ((bytes)(((words)(a) * (words)(b)&0xff) | widen(a, 1) * widen_up(b, 1)))

#define DEFINE_FOR_LEVELS(name, on_bytes, on_words)                                                \
	INLINE struct levels name(struct levels a, struct levels b, bool is_wide)                  \
	{                                                                                          \
		if (is_wide)                                                                       \
			return (struct levels){                                                    \
				{on_words(a.half[0], b.half[0]), on_words(a.half[1], b.half[1])}}; \
		return of_bytes(on_bytes(as_bytes(a), as_bytes(b)));                               \
	}

/* clang-format off */
DEFINE_FOR_LEVELS(plus, ADD, ADD)
DEFINE_FOR_LEVELS(minus, SUBTRACT, SUBTRACT)
DEFINE_FOR_LEVELS(times, MULTIPLY_BYTES, MULTIPLY_WORDS)
DEFINE_FOR_LEVELS(common_bits, AND, AND)
DEFINE_FOR_LEVELS(differing_bits, XOR, XOR)
DEFINE_FOR_LEVELS(equal_levels, EQUAL_BYTES, EQUAL_WORDS)
DEFINE_FOR_LEVELS(mean_level, mean, wide_mean)
DEFINE_FOR_LEVELS(least_level, least, wide_least)
DEFINE_FOR_LEVELS(most_level, most, wide_most)
DEFINE_FOR_LEVELS(level_excess, excess, wide_excess)
/* clang-format on */

INLINE struct levels halve(struct levels a, bool is_wide)
{
	return is_wide ? (struct levels){{a.half[0] >> 1, a.half[1] >> 1}} : of_bytes(as_bytes(a) >> 1);
}

INLINE struct levels distance(struct levels a, struct levels b, bool is_wide)
{
	return plus(level_excess(a, b, is_wide), level_excess(b, a, is_wide), is_wide);
}

/* Signed numbers are kept with half of the scale added. This adds it, or takes it away. */
INLINE struct levels flip_top(struct levels a, bool is_wide)
{
	return differing_bits(a, middle(is_wide), is_wide);
}

INLINE struct levels blend_levels(bytes mask, struct levels then, struct levels otherwise, bool is_wide)
{
	struct levels masks = of_planes(mask, mask, is_wide);

	FOR_UNROLLED(unsigned half = 0; half <= is_wide; half++)
		then.half[half] = (words)blend((bytes)masks.half[half], (bytes)then.half[half],
					       (bytes)otherwise.half[half]);
	return then;
}

/* Stores the lanes that @mask lacks. */
INLINE void store_unless(bytes mask, struct level_row *row, size_t v, struct levels a, bool is_wide)
{
	store(row, v, blend_levels(mask, load(row, v), a, is_wide), is_wide);
}

INLINE struct levels levels_from_left(const struct level_row *row, size_t v, bool is_wide)
{
	if (!is_wide)
		return of_bytes(from_left(&row->half[0], v));
	return (struct levels){
		{slide_word((words)row->half[1].v[(v - 1) % VECTORS], (words)row->half[1].v[v]),
		 (words)row->half[0].v[v]}};
}

/* Weights in the form that the levels' width needs. */
struct weighting {
	bytes pairs[BCPACK_FEATURES / 2];
	words each[BCPACK_FEATURES], start;
};

INLINE struct weighting weighting_of(const int8_t *weights, unsigned count, unsigned shift, bool is_wide)
{
	struct weighting weighting;
	int start = 1 << shift >> 1;

	FOR_UNROLLED(unsigned i = 0; i < count; i++) {
		weighting.each[i] = wide_all(weights[i]);
		start -= is_wide ? 0 : 128 * weights[i];
	}
	FOR_UNROLLED(unsigned i = 0; i < count; i += 2)
		weighting.pairs[i / 2] = (bytes)wide_all((uint8_t)weights[i] | (uint8_t)weights[i + 1] << 8);
	weighting.start = wide_all(start);
	return weighting;
}

/* The sum of @count weighted signed @features, divided by 2^@shift and rounded. @count is even. */
INLINE struct levels weighted_sum(const struct weighting *weighting, const struct levels *features,
				  unsigned count, unsigned shift, bool is_wide)
{
	words totals[2] = {weighting->start, weighting->start}, wholes[2] = {0};

	EACH_HALF(half) {
		FOR_UNROLLED(unsigned i = 0; !is_wide && i < count; i += 2)
			totals[half] += weigh(as_bytes(features[i]), as_bytes(features[i + 1]),
					      weighting->pairs[i / 2], half);

		/* The bits above the shift are summed apart, so that nothing needs more than a word. */
		FOR_UNROLLED(unsigned i = 0; is_wide && i < count; i++) {
			words feature = features[i].half[half] ^ 32768;

			wholes[half] += (words)((signed_words)feature >> shift) * weighting->each[i];
			totals[half] += (feature & wide_all((1U << shift) - 1)) * weighting->each[i];
		}
		totals[half] = wholes[half] + (words)((signed_words)totals[half] >> shift);
	}
	return is_wide ? (struct levels){{totals[0], totals[1]}} : of_bytes(unzip(totals[0], totals[1]).low);
}

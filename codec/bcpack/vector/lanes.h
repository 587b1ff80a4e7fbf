/* Operations that every level builds from its own. */
#pragma once

#define EACH_VECTOR(decoder, v) for (size_t v = 0, vectors = (decoder)->vectors; (v) < vectors; (v)++)
#define EACH_HALF(half) FOR_UNROLLED(unsigned half = 0; (half) < 2; (half)++)

#define FOUR_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3
#define SIXTEEN_FROM(n) FOUR_FROM(n), FOUR_FROM((n) + 4), FOUR_FROM((n) + 8), FOUR_FROM((n) + 12)

INLINE bytes all(unsigned value)
{
	return (bytes){0} + (uint8_t)value;
}

INLINE words wide_all(unsigned value)
{
	return (words){0} + (uint16_t)value;
}

INLINE bytes lane_numbers(size_t v)
{
	static const union row numbers = {.lane = {SIXTEEN_FROM(0), SIXTEEN_FROM(16), SIXTEEN_FROM(32),
						   SIXTEEN_FROM(48), SIXTEEN_FROM(64), SIXTEEN_FROM(80),
						   SIXTEEN_FROM(96), SIXTEEN_FROM(112)}};

	return numbers.v[v];
}

INLINE flags is(bytes a, unsigned value)
{
	return equal(a, all(value));
}

INLINE flags has_bit(bytes a, unsigned bit)
{
	return is(a & all(bit), bit);
}

INLINE bool any(bytes mask)
{
	return bits_of(greater(all(0), mask));
}

INLINE bytes times_4(bytes a)
{
	return (bytes)((words)a << 2); /* @a is below 64 */
}

/* The even or the odd lanes. */
INLINE words widen(bytes a, unsigned half)
{
	return half ? (words)a >> 8 : (words)a & 0xff;
}

INLINE words widen_mask(bytes mask, unsigned half)
{
	return (words)((signed_words)(half ? (words)mask : (words)mask << 8) >> 8);
}

INLINE words widen_pair(bytes low, bytes high, unsigned half)
{
	return half ? (words)low >> 8 | ((words)high & 0xff00) : ((words)low & 0xff) | (words)high << 8;
}

INLINE bytes low_bytes(words even, words odd)
{
	return blend((bytes)wide_all(0xff), (bytes)even, (bytes)(odd << 8));
}

INLINE bytes high_bytes(words even, words odd)
{
	return blend((bytes)wide_all(0xff), (bytes)(even >> 8), (bytes)odd);
}

/* Saturates. */
INLINE bytes narrow(const words *halves)
{
	return (bytes)(wide_least(halves[0], wide_all(255)) | wide_least(halves[1], wide_all(255)) << 8);
}

INLINE words wide_blend(words mask, words then, words otherwise)
{
	return (words)blend((bytes)mask, (bytes)then, (bytes)otherwise);
}

INLINE words halve_signed(words a)
{
	return (words)((signed_words)a >> 1);
}

INLINE words signed_mean(words a, words b)
{
	return (a | b) - halve_signed(a ^ b);
}

/* Rounds down. Below 2^23, a float's quotient is never rounded across a whole number. */
INLINE words divide(unsigned dividend, words divisors)
{
	typedef int32_t ints __attribute__((vector_size(WIDTH)));
	typedef float floats __attribute__((vector_size(WIDTH)));
	floats even = __builtin_convertvector((ints)divisors & 0xffff, floats);
	floats odd = __builtin_convertvector((ints)divisors >> 16 & 0xffff, floats);

	return (words) __builtin_convertvector((float)dividend / even, ints) |
	       slide_word(wide_all(0), (words) __builtin_convertvector((float)dividend / odd, ints));
}

INLINE bytes grade(const uint8_t grades[2][16], bytes a)
{
	return most(look_up(grades[0], 16, least(a, all(15))), look_up(grades[1], 16, a >> 4));
}

/* What each lane finds in the lane before it where @mask is set, and else in itself. */
INLINE bytes neighbour(const union row *row, size_t v, bytes mask)
{
	return blend(mask, slide(row->v[v ? v - 1 : 0], row->v[v]), row->v[v]);
}

INLINE words wide_neighbour(const struct wide_row *row, size_t v, unsigned half, words mask)
{
	words before = half ? row->v[v][0] : slide_word(row->v[v ? v - 1 : 0][1], row->v[v][1]);

	return wide_blend(mask, before, row->v[v][half]);
}

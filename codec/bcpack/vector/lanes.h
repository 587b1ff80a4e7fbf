/* Operations on bytes that every level builds from its own. */
#pragma once

#define EACH_VECTOR(decoder, v) \
	for (size_t v = (decoder)->active.first, end_vector = (decoder)->active.end; (v) != end_vector; (v)++)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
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

/* Unlike memset(), this is never a slow string instruction. */
INLINE void fill(union row *rows, size_t count, unsigned value)
{
	for (size_t i = 0; i < count; i++)
		FOR_UNROLLED(size_t v = 0; v < VECTORS; v++)
			((volatile union row *)rows)[i].v[v] = all(value);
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

INLINE bool any(bytes mask)
{
	return bits_of(greater(all(0), mask));
}

/* No bit of @a may leave its byte. */
INLINE bytes shift_up(bytes a, unsigned count)
{
	return (bytes)((words)a << count);
}

/* The even or the odd lanes. */
INLINE words widen(bytes a, unsigned half)
{
	return half ? (words)a >> 8 : (words)a & 0xff;
}

/* The same in the high bytes. */
INLINE words widen_up(bytes a, unsigned half)
{
	return half ? (words)a & 0xff00 : (words)a << 8;
}

INLINE bytes low_bytes(words even, words odd)
{
	return (bytes)((even & 0xff) | odd << 8);
}

INLINE bytes high_bytes(words even, words odd)
{
	return (bytes)(even >> 8 | (odd & 0xff00));
}

/* Rounds down. Below 2^23, a float's quotient is never rounded across a whole number. */
INLINE words divide(unsigned dividend, words divisors)
{
	typedef int32_t ints __attribute__((vector_size(WIDTH)));
	typedef float floats __attribute__((vector_size(WIDTH)));
	floats even = __builtin_convertvector((ints)((dwords)divisors & 0xffff), floats);
	floats odd = __builtin_convertvector((ints)((dwords)divisors >> 16), floats);

	return (words)((dwords) __builtin_convertvector((float)dividend / even, ints) |
		       (dwords) __builtin_convertvector((float)dividend / odd, ints) << 16);
}

/* An index from 128 on gives 0. */
INLINE bytes look_up(const uint8_t table[16], bytes index)
{
	return shuffle(repeat(table), index);
}

#ifdef HAS_LONG_SHUFFLE
INLINE void prepare_long(uint8_t *table, size_t size)
{
	(void)table, (void)size;
}
#else
#define HAS_LONG_SHUFFLE false

/*
 * A longer table is looked up in parts of 16 entries. Each but the last is XORed with the next, so that an
 * entry is the XOR of its own part and all later ones: no blends, which cost three operations on many CPUs.
 */
INLINE void prepare_long(uint8_t *table, size_t size)
{
	for (size_t end = 16; end < size; end += 16)
		for (size_t i = end; i < end + 16; i++)
			table[i - 16] ^= table[i];
}

/* For up to 64 entries. It gives 0 in the @skipped lanes, and for an index from 128 on. */
INLINE bytes look_up_long(const uint8_t *table, size_t size, bytes index, flags skipped)
{
	bytes found = look_up(table + size - 16, index | mask_of(skipped));

	FOR_UNROLLED(size_t end = 16; end < size; end += 16)
		found = settle(found ^ look_up(table + end - 16,
					       sum(index, all(128 - (unsigned)end)) | mask_of(skipped)));
	return found;
}
#endif

INLINE bytes look_up_in(const uint8_t *table, size_t size, bytes index)
{
	return look_up_long(table, size, index, (flags){0});
}

/* What each lane finds in the lane before it. */
INLINE bytes from_left(const union row *row, size_t v)
{
	return slide(row->v[(v - 1) % VECTORS], row->v[v]);
}

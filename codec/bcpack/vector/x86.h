/* The operations that AVX2 and AVX-512 have alike. The level defines `native`, INTRINSIC() and EACH_16(). */
#pragma once

#define ON_BYTES(operation, a, b) ((bytes)INTRINSIC(operation)((native)(a), (native)(b)))
#define ON_WORDS(operation, a, b) ((words)INTRINSIC(operation)((native)(a), (native)(b)))

/* Lanes are unsigned unless the name says otherwise. Sums and differences saturate, and means round up. */
/* clang-format off */
INLINE bytes least(bytes a, bytes b) { return ON_BYTES(min_epu8, a, b); }
INLINE bytes most(bytes a, bytes b) { return ON_BYTES(max_epu8, a, b); }
INLINE bytes mean(bytes a, bytes b) { return ON_BYTES(avg_epu8, a, b); }
INLINE bytes sum(bytes a, bytes b) { return ON_BYTES(adds_epu8, a, b); }
INLINE bytes excess(bytes a, bytes b) { return ON_BYTES(subs_epu8, a, b); }
INLINE bytes signed_sum(bytes a, bytes b) { return ON_BYTES(adds_epi8, a, b); }
INLINE words wide_least(words a, words b) { return ON_WORDS(min_epu16, a, b); }
INLINE words wide_most(words a, words b) { return ON_WORDS(max_epu16, a, b); }
INLINE words wide_mean(words a, words b) { return ON_WORDS(avg_epu16, a, b); }
INLINE words wide_sum(words a, words b) { return ON_WORDS(adds_epu16, a, b); }
INLINE words wide_excess(words a, words b) { return ON_WORDS(subs_epu16, a, b); }
INLINE words high_product(words a, words b) { return ON_WORDS(mulhi_epu16, a, b); }
/* clang-format on */

/* Keeps the compiler from regrouping a long sum, which would need more registers than there are. */
INLINE bytes settle(bytes a)
{
	__asm__("" : "+v"(a));
	return a;
}

/* Interleaves the first or the second half of each 16 bytes. */
INLINE bytes zip(bytes a, bytes b, unsigned half)
{
	return half ? ON_BYTES(unpackhi_epi8, a, b) : ON_BYTES(unpacklo_epi8, a, b);
}

/* Takes an entry by an index's low four bits, or gives 0 for an index from 128 on. */
INLINE bytes shuffle(bytes table, bytes index)
{
	return ON_BYTES(shuffle_epi8, table, index);
}

/* Undoes zip(). */
INLINE struct planes unzip(words first, words second)
{
	bytes apart = {EACH_16(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15)};
	bytes a = shuffle((bytes)first, apart), b = shuffle((bytes)second, apart);

	return (struct planes){ON_BYTES(unpacklo_epi64, a, b), ON_BYTES(unpackhi_epi64, a, b)};
}

/* In zip's order, a * weight_a + b * weight_b. @weights has the two zipped, each from -64 to 64. */
INLINE words weigh(bytes a, bytes b, bytes weights, unsigned half)
{
	return ON_WORDS(maddubs_epi16, zip(a, b, half), weights);
}

/* a * b + c, where a @b of 0 stands for 256. */
INLINE struct planes multiply_add(bytes a, bytes b, bytes c)
{
	bytes one = (bytes){0} + 1;
	struct planes result = unzip(ON_WORDS(maddubs_epi16, zip(a, c, 0), zip(b, one, 0)),
				     ON_WORDS(maddubs_epi16, zip(a, c, 1), zip(b, one, 1)));

	/* The instruction takes @b as signed, which is 256 short from 128 on. */
	result.high = add_where(greater(settle(one), b), result.high, a);
	return result;
}

/* For each lane of a mask, how many before it in its 16 are set. */
INLINE bytes places_in(bytes mask)
{
	bytes dword_ends = {EACH_16(128, 128, 128, 128, 3, 3, 3, 3, 128, 128, 128, 128, 11, 11, 11, 11)};
	bytes qword_ends = {EACH_16(128, 128, 128, 128, 128, 128, 128, 128, 7, 7, 7, 7, 7, 7, 7, 7)};

	/* The factor is 0x01010101 / 255 modulo 2^32, so the product has the running counts of each dword. */
	bytes counts = (bytes)((dwords)mask * 0xfbfcfdff);

	counts += shuffle(counts, dword_ends);
	return (counts + mask) + shuffle(counts, qword_ends);
}

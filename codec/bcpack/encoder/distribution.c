#include "codec/bcpack/encoder/distribution.h"

#include <math.h>

static float symbol_bits(unsigned slots)
{
	const float impossible = 1e9F;

	return slots ? 8 - log2f((float)slots) : impossible;
}

void dstor_bcpack_prices_init(struct bcpack_prices *prices,
			      const struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED])
{
	memset(prices, 0, sizeof(*prices));
	for (unsigned book = 0; book < BCPACK_BOOKS; book++)
		for (unsigned entry = 0; entry < BCPACK_SPELLED; entry++)
			for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
				prices->bits[book][symbol][entry] =
					symbol_bits(bcpack_slots(&books[book][entry], symbol));
}

void dstor_bcpack_price(const struct bcpack_prices *prices, enum bcpack_book book,
			const struct bcpack_histogram *histogram, float bits[BCPACK_SPELLED + 1])
{
	float sums[BCPACK_SPELLED + 1] = {0};

	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++) {
		float count = (float)histogram->counts[symbol];

		if (count > 0)
			for (unsigned entry = 0; entry <= BCPACK_SPELLED; entry++)
				sums[entry] += count * prices->bits[book][symbol][entry];
	}
	memcpy(bits, sums, sizeof(sums));
}

static float weighted_log(uint32_t count)
{
	return count > 1 ? (float)count * log2f((float)count) : 0;
}

float dstor_bcpack_entropy(const struct bcpack_histogram *histogram)
{
	uint32_t total = 0;
	float sum = 0;

	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++) {
		total += histogram->counts[symbol];
		sum += weighted_log(histogram->counts[symbol]);
	}
	return weighted_log(total) - sum;
}

struct bcpack_distribution dstor_bcpack_divide_slots(const struct bcpack_histogram *histogram)
{
	const uint32_t *counts = histogram->counts;
	struct bcpack_distribution distribution;
	uint64_t slots[BCPACK_SYMBOLS_MAX], total = 1, given = 0;

	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
		total += counts[symbol];

	/* Stay below 256 at first. The format gives symbol 0 a slot whether it occurs or not. */
	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++) {
		slots[symbol] = (uint64_t)counts[symbol] * (256 - BCPACK_SYMBOLS_MAX) / total;
		slots[symbol] += !slots[symbol] && (counts[symbol] || !symbol);
		given += slots[symbol];
	}

	/* One more slot saves bits nearly in proportion to count / (slots + 1/2). */
	for (; given < 256; given++) {
		unsigned best = 0;

		for (unsigned symbol = 1; symbol < BCPACK_SYMBOLS_MAX; symbol++)
			if (counts[symbol] * (2 * slots[best] + 1) > counts[best] * (2 * slots[symbol] + 1))
				best = symbol;
		slots[best]++;
	}

	given = 0;
	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++) {
		given += slots[symbol];
		distribution.last[symbol] = (uint8_t)(given - 1);
	}
	return distribution;
}

struct bcpack_distribution dstor_bcpack_choose_distribution(const struct bcpack_prices *prices,
							    enum bcpack_book book,
							    const struct bcpack_histogram *histogram,
							    struct bcpack_output *output)
{
	struct bcpack_distribution spelled = dstor_bcpack_divide_slots(histogram);
	unsigned spelled_size = bcpack_book_symbols(book) - 1, best = BCPACK_SPELLED;
	float bits[BCPACK_SPELLED + 1];

	dstor_bcpack_price(prices, book, histogram, bits);
	bits[BCPACK_SPELLED] = 8 * (float)spelled_size;
	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
		bits[BCPACK_SPELLED] +=
			(float)histogram->counts[symbol] * symbol_bits(bcpack_slots(&spelled, symbol));
	for (unsigned entry = 0; entry < BCPACK_SPELLED; entry++)
		if (bits[entry] < bits[best])
			best = entry;

	bcpack_put_number(output, best, 1);
	if (best != BCPACK_SPELLED)
		return dstor_bcpack_books[book][best];
	bcpack_put_bytes(output, spelled.last, spelled_size);
	return spelled;
}

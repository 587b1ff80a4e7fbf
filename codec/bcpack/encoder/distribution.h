/* Chooses the distribution that codes a histogram best: an entry of a book, or one that is spelled out. */
#pragma once

#include "codec/bcpack/encoder/output.h"
#include "codec/bcpack/format.h"

struct bcpack_histogram {
	uint32_t counts[BCPACK_SYMBOLS_MAX];
};

/* The bits that each symbol takes with each entry. */
struct bcpack_prices {
	float bits[BCPACK_BOOKS][BCPACK_SYMBOLS_MAX][BCPACK_SPELLED + 1];
};

static inline unsigned bcpack_first_slot(const struct bcpack_distribution *distribution, unsigned symbol)
{
	return symbol ? distribution->last[symbol - 1] + 1U : 0;
}

static inline unsigned bcpack_slots(const struct bcpack_distribution *distribution, unsigned symbol)
{
	return distribution->last[symbol] + 1U - bcpack_first_slot(distribution, symbol);
}

void dstor_bcpack_prices_init(struct bcpack_prices *prices,
			      const struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED]);

/* The bits that @histogram takes with each entry of @book. */
void dstor_bcpack_price(const struct bcpack_prices *prices, enum bcpack_book book,
			const struct bcpack_histogram *histogram, float bits[BCPACK_SPELLED + 1]);

/* The bits that @histogram takes with exact probabilities. */
float dstor_bcpack_entropy(const struct bcpack_histogram *histogram);

/* The best division of the slots, in which each symbol that occurs has one. */
struct bcpack_distribution dstor_bcpack_divide_slots(const struct bcpack_histogram *histogram);

/* Also writes the choice. */
struct bcpack_distribution dstor_bcpack_choose_distribution(const struct bcpack_prices *prices,
							    enum bcpack_book book,
							    const struct bcpack_histogram *histogram,
							    struct bcpack_output *output);

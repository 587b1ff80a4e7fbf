/* Lloyd's algorithm, with the coded size as the distance. The book grows a few entries at a time. */
#include "train/cluster.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <math.h>

enum {
	ROUNDS = 48,
	GROWING_ROUNDS = 24,
	COUNT_MAX = 2000, /* larger histograms are scaled to this, since they can afford to be spelled out */
	SPELLING_BITS = 120,
};

struct clustering {
	struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED]; /* only the first is used */
	struct bcpack_prices prices;
	struct bcpack_histogram sums[BCPACK_SPELLED];
	unsigned members[BCPACK_SPELLED];
	unsigned entry_count;
	unsigned short random[3];
	double losses[]; /* of the histograms up to each, together */
};

static struct bcpack_histogram capped(struct bcpack_histogram histogram)
{
	uint64_t total = 0;

	for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
		total += histogram.counts[symbol];
	for (unsigned symbol = 0; total > COUNT_MAX && symbol < BCPACK_SYMBOLS_MAX; symbol++)
		histogram.counts[symbol] =
			(uint32_t)(((uint64_t)histogram.counts[symbol] * COUNT_MAX + total - 1) / total);
	return histogram;
}

static void assign(struct clustering *clustering, const struct bcpack_histogram *histograms, size_t count)
{
	double loss = 0;

	dstor_bcpack_prices_init(&clustering->prices, clustering->books);
	memset(clustering->sums, 0, sizeof(clustering->sums));
	memset(clustering->members, 0, sizeof(clustering->members));

	for (size_t i = 0; i < count; i++) {
		struct bcpack_histogram histogram = capped(histograms[i]);
		float bits[BCPACK_SPELLED + 1];
		unsigned best = 0;

		dstor_bcpack_price(&clustering->prices, 0, &histogram, bits);
		for (unsigned entry = 1; entry < clustering->entry_count; entry++)
			best = bits[entry] < bits[best] ? entry : best;
		for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
			clustering->sums[best].counts[symbol] += histogram.counts[symbol];
		clustering->members[best]++;
		loss += (double)fminf(fmaxf(bits[best] - dstor_bcpack_entropy(&histogram), 0), SPELLING_BITS);
		clustering->losses[i] = loss;
	}
}

/* Draws a histogram, the more likely the worse the book serves it. */
static size_t draw(struct clustering *clustering, size_t count)
{
	double target = erand48(clustering->random) * clustering->losses[count - 1];
	size_t i = 0;

	while (i + 1 < count && clustering->losses[i] <= target)
		i++;
	return i;
}

int dstor_train_book(const struct bcpack_histogram *histograms, size_t count,
		     struct bcpack_distribution entries[BCPACK_SPELLED])
{
	DSTOR_CLEANUP(dstor_freep)
	struct clustering *clustering = calloc(1, sizeof(*clustering) + count * sizeof(double));

	if (!clustering)
		return dstor_fail(ENOMEM, "out of memory for %zu histograms", count);
	clustering->entry_count = 1;
	clustering->books[0][0] = dstor_bcpack_divide_slots(&histograms[0]);

	for (unsigned round = 1; round <= ROUNDS; round++) {
		assign(clustering, histograms, count);
		if (round <= GROWING_ROUNDS)
			clustering->entry_count = BCPACK_SPELLED * round / GROWING_ROUNDS;
		for (unsigned entry = 0; entry < clustering->entry_count; entry++)
			clustering->books[0][entry] = dstor_bcpack_divide_slots(
				clustering->members[entry] ? &clustering->sums[entry]
							   : &histograms[draw(clustering, count)]);
	}
	memcpy(entries, clustering->books[0], sizeof(clustering->books[0]));
	return 0;
}

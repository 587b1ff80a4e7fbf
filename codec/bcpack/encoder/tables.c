#include "codec/bcpack/encoder/tables.h"

#include <float.h>

enum {
	/* A distribution's byte, and what a book's entry loses against exact probabilities. */
	DISTRIBUTION_BITS = 14,
	DEPTHS = 6, /* a class of depth d has 2^(d - 1) contexts, or none */
	CONTEXTS_A_LOOKUP = 16,
	PIXEL_SYMBOLS_A_LOOKUP_BIT = 200, /* a lookup takes time for each pixel and each possible symbol */
};

static struct bcpack_histogram merge(const struct bcpack_histogram *histograms, unsigned count)
{
	struct bcpack_histogram sum = {0};

	for (unsigned i = 0; i < count; i++)
		for (unsigned symbol = 0; symbol < BCPACK_SYMBOLS_MAX; symbol++)
			sum.counts[symbol] += histograms[i].counts[symbol];
	return sum;
}

static uint32_t count_from(const struct bcpack_histogram *histogram, unsigned first_symbol)
{
	uint32_t count = 0;

	for (unsigned symbol = first_symbol; symbol < BCPACK_SYMBOLS_MAX; symbol++)
		count += histogram->counts[symbol];
	return count;
}

static void share_distribution(const struct bcpack_table_job *job, enum bcpack_book book, unsigned first,
			       unsigned count)
{
	struct bcpack_histogram histogram = merge(&job->histograms[first], count);
	struct bcpack_distribution chosen =
		dstor_bcpack_choose_distribution(job->prices, book, &histogram, job->output);

	if (job->sampler->take)
		job->sampler->take(job->sampler->context, book, &histogram);
	for (unsigned i = 0; i < count; i++)
		job->distributions[first + i] = chosen;
}

/* Cuts the contexts into the cheapest runs. Bit c is set where one starts. */
static unsigned choose_runs(const struct bcpack_histogram *histograms)
{
	float bits[BCPACK_CONTEXTS + 1] = {0}; /* both for the contexts from here on */
	unsigned starts[BCPACK_CONTEXTS + 1] = {0};
	unsigned first = 0;

	while (first < BCPACK_CONTEXTS && !count_from(&histograms[first], 1))
		first++;

	for (unsigned start = BCPACK_CONTEXTS; start-- > first;) {
		struct bcpack_histogram run[2] = {0};

		bits[start] = FLT_MAX;
		for (unsigned end = start + 1; end <= BCPACK_CONTEXTS; end++) {
			run[1] = histograms[end - 1];
			run[0] = merge(run, 2);

			float total = DISTRIBUTION_BITS + dstor_bcpack_entropy(&run[0]) + bits[end];

			if (total < bits[start]) {
				bits[start] = total;
				starts[start] = starts[end] | 1U << start;
			}
		}
	}
	return starts[first];
}

static void write_plain_table(const struct bcpack_table_job *job, enum bcpack_table table)
{
	unsigned first = bcpack_first_context(table);
	unsigned starts = choose_runs(&job->histograms[first]);

	bcpack_put_number(job->output, starts, 2);
	for (; starts; starts &= starts - 1) {
		unsigned start = __builtin_ctz(starts);
		unsigned end = __builtin_ctz((starts & (starts - 1)) | 1U << BCPACK_CONTEXTS);

		share_distribution(job, dstor_bcpack_table_book(table), first + start, end - start);
	}
}

static unsigned contexts_at(unsigned depth)
{
	return 1U << depth >> 1;
}

static float class_bits(const struct bcpack_histogram *levels, unsigned depth)
{
	struct bcpack_histogram all = merge(levels, BCPACK_LEVELS);
	float bits = 0;

	if (!depth)
		return count_from(&all, 1) ? FLT_MAX : 0;
	for (unsigned level = 0; level < BCPACK_LEVELS; level += BCPACK_LEVELS / contexts_at(depth)) {
		struct bcpack_histogram histogram = merge(&levels[level], BCPACK_LEVELS / contexts_at(depth));

		bits += DISTRIBUTION_BITS + dstor_bcpack_entropy(&histogram);
	}
	return bits;
}

/* Four bits a class. Each further 16 contexts slow the vector decoders, so they must earn their time. */
static uint64_t choose_depths(const struct bcpack_histogram *histograms)
{
	struct bcpack_histogram all = merge(histograms, BCPACK_INDEX_CONTEXTS);
	unsigned symbols = count_from(&all, 8) ? 16 : count_from(&all, 4) ? 8 : 4;
	float lookup_bits = (float)(count_from(&all, 0) * symbols) / PIXEL_SYMBOLS_A_LOOKUP_BIT;
	struct plan {
		float bits;
		uint64_t depths;
	} plans[BCPACK_INDEX_CONTEXTS_MAX + 1] = {0}; /* by the most contexts that it uses */

	for (unsigned class = 0; class < BCPACK_CLASSES; class ++) {
		float bits[DEPTHS];

		for (unsigned depth = 0; depth < DEPTHS; depth++)
			bits[depth] = class_bits(&histograms[class * BCPACK_LEVELS], depth);
		for (unsigned limit = BCPACK_INDEX_CONTEXTS_MAX + 1; limit--;) {
			struct plan best = {FLT_MAX, 0};

			for (uint64_t depth = 0; depth < DEPTHS && contexts_at((unsigned)depth) <= limit;
			     depth++) {
				const struct plan *rest = &plans[limit - contexts_at((unsigned)depth)];

				if (rest->bits + bits[depth] < best.bits)
					best = (struct plan){rest->bits + bits[depth],
							     rest->depths | depth << 4 * class};
			}
			plans[limit] = best;
		}
	}

	unsigned best = CONTEXTS_A_LOOKUP;

	for (unsigned limit = 2 * CONTEXTS_A_LOOKUP; limit <= BCPACK_INDEX_CONTEXTS_MAX;
	     limit += CONTEXTS_A_LOOKUP)
		if (plans[limit].bits + lookup_bits * (float)(limit - best) / CONTEXTS_A_LOOKUP <
		    plans[best].bits)
			best = limit;
	return plans[best].depths;
}

static void write_index_table(const struct bcpack_table_job *job, enum bcpack_table table)
{
	unsigned first = bcpack_first_context(table);
	uint64_t depths = choose_depths(&job->histograms[first]);

	bcpack_put_number(job->output, depths, BCPACK_CLASSES / 2);
	for (unsigned class = 0; class < BCPACK_CLASSES; class ++) {
		unsigned contexts = contexts_at(depths >> 4 * class & 15);

		for (unsigned i = 0; i < contexts; i++)
			share_distribution(job, job->pass->class_bits[class] - 2,
					   first + class * BCPACK_LEVELS + i * (BCPACK_LEVELS / contexts),
					   BCPACK_LEVELS / contexts);
	}
}

/* An absent table has weights of 0, and answers 0 to every question. */
static bool is_needed(const struct bcpack_table_job *job, enum bcpack_table table)
{
	unsigned first = bcpack_first_context(table);
	struct bcpack_histogram all =
		merge(&job->histograms[first],
		      table < BCPACK_TABLE_INDICES ? BCPACK_CONTEXTS : BCPACK_INDEX_CONTEXTS);
	bool has_weights = false;

	for (unsigned i = 0; table < BCPACK_TABLE_INDICES && i < dstor_bcpack_table_weights(table); i++)
		has_weights |= bcpack_weights_of(job->weights, table)[i] != 0;
	return count_from(&all, has_weights ? 0 : 1);
}

void dstor_bcpack_write_tables(const struct bcpack_table_job *job)
{
	uint32_t present = 0;

	memset(job->distributions, 255, BCPACK_PASS_CONTEXTS * sizeof(*job->distributions));
	for (unsigned table = 0; table < BCPACK_TABLES; table++)
		present |= (uint32_t)is_needed(job, table) << table;
	bcpack_put_number(job->output, present, 4);

	for (unsigned table = 0; table < BCPACK_TABLES; table++) {
		if (!(present >> table & 1))
			continue;
		if (dstor_bcpack_table_weights(table))
			bcpack_put_bytes(job->output, bcpack_weights_of(job->weights, table),
					 dstor_bcpack_table_weights(table));
		if (table >= BCPACK_TABLE_INDICES)
			write_index_table(job, table);
		else
			write_plain_table(job, table);
	}
}

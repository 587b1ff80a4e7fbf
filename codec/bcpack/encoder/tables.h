/* Decides which contexts share a distribution, and writes the tables of a pass. */
#pragma once

#include "codec/bcpack/encoder/distribution.h"
#include "codec/bcpack/model/wave.h"

/* The contexts of all tables in one row. Those of the index tables are classes and levels. */
enum {
	BCPACK_INDEX_CONTEXTS = BCPACK_CLASSES * BCPACK_LEVELS,
	BCPACK_PASS_CONTEXTS = BCPACK_TABLE_INDICES * BCPACK_CONTEXTS + 2 * BCPACK_INDEX_CONTEXTS,
};

static inline unsigned bcpack_first_context(enum bcpack_table table)
{
	return table * BCPACK_CONTEXTS +
	       (table > BCPACK_TABLE_INDICES ? BCPACK_INDEX_CONTEXTS - BCPACK_CONTEXTS : 0);
}

/* For training the books: receives each histogram that gets a distribution. */
struct bcpack_sampler {
	void (*take)(void *context, enum bcpack_book book, const struct bcpack_histogram *histogram);
	void *context;
};

struct bcpack_table_job {
	const struct bcpack_pass *pass;
	struct bcpack_weights *weights;
	const struct bcpack_prices *prices;
	const struct bcpack_sampler *sampler;
	const struct bcpack_histogram *histograms; /* both by context */
	struct bcpack_distribution *distributions;
	struct bcpack_output *output;
};

void dstor_bcpack_write_tables(const struct bcpack_table_job *job);

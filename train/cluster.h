/* Finds the books whose entries code a set of histograms in the fewest bits. */
#pragma once

#include "codec/bcpack/encoder/distribution.h"

enum {
	TRAIN_HISTOGRAMS_MAX = 2000000 /* so that their sums fit a histogram */
};

/* Fills all of @entries, from at least one histogram. Only the histograms and their order decide how. */
int dstor_train_book(const struct bcpack_histogram *histograms, size_t count,
		     struct bcpack_distribution entries[BCPACK_SPELLED]);

/* The histograms that the encoder meets in a set of textures. */
#pragma once

#include "codec/bcpack/encoder/distribution.h"

struct samples {
	struct sample_list {
		struct bcpack_histogram *histograms;
		size_t count, room;
	} lists[BCPACK_BOOKS];
	uint64_t streams, bytes; /* that were encoded */
};

/* Encodes every @stride-th tile or tail of the textures at and below @paths, which ends with NULL. */
int samples_gather(struct samples *samples, char **paths, uint64_t stride);
void samples_deinit(struct samples *samples);

/* The inverse of the decompression stage, for packers, benchmarks and tests. */
#pragma once

#include "base/cleanup.h"

#include <dstor/stages.h>

#include <stddef.h>
#include <sys/types.h>

/* One thread's context for one format and level. Equal bytes give equal streams, whatever came before. */
struct dstor_compressor;

/* dstor_compressions[] has each format's levels, and the one that 0 means. LZ4's are its HC encoder's. */
int dstor_compressor_new(enum dstor_compression compression, int level, struct dstor_compressor **out);
void dstor_compressor_free(struct dstor_compressor *compressor);
DSTOR_DEFINE_CLEANUP(struct dstor_compressor *, dstor_compressor_free)

/* A capacity that is enough for any @size bytes. */
size_t dstor_compressor_bound(const struct dstor_compressor *compressor, size_t size);

/*
 * Gives the stream's size, or a negative errno: -E2BIG past 1 GiB, or -ENOMEM. Below the bound, @capacity
 * may not be enough, even for a stream that would just fit. That gives 0, which no stream's size is.
 */
ssize_t dstor_compressor_run(struct dstor_compressor *compressor, const void *source, size_t size, void *dest,
			     size_t capacity);

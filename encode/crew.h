/*
 * Threads that read and compress the inputs, and hand over the streams in the inputs' order.
 *
 * They work in a ring of batches, so that they get only a bounded way ahead. A batch is one large stream or
 * many small ones, which spares small files a wake-up each.
 */
#pragma once

#include "archive/layout.h"
#include "encode/asset.h"

struct dstor_piece {
	uint32_t input;
	struct dstor_pack_stream stream; /* without its offset; of size 0 for an empty or repeated input */
	const uint8_t *bytes;
	uint64_t hash; /* of the bytes */
};

struct dstor_crew;

/* Borrows all three. @options has its threads set. @folder_fd is for dstor_new_asset_read(). */
int dstor_crew_new(const struct dstor_new_asset *inputs, size_t count,
		   const struct dstor_writer_options *options, int folder_fd, struct dstor_crew **out);
void dstor_crew_free(struct dstor_crew *crew);
DSTOR_DEFINE_CLEANUP(struct dstor_crew *, dstor_crew_free)

/* Waits for the next pieces, which last until the next call. Returns their number: 0 after the last. */
int dstor_crew_next(struct dstor_crew *crew, const struct dstor_piece **pieces);

/* One worker's reads: splits spans at 512 KiB, keeps the back end full, and retries unfinished reads. */
#pragma once

#include "engine/io.h"
#include "engine/span.h"

struct dstor_read {
	struct dstor_io_read io;
	struct dstor_span *span;
	uint64_t end;
	struct iovec vector;
	unsigned fruitless_tries;
	struct dstor_read *next_free;
};

struct dstor_reader {
	struct dstor_io *io;
	struct dstor_list unstarted; /* spans with reads still to start */
	struct dstor_list ready;     /* spans whose reads have all ended, for the worker to take */
	unsigned in_flight;
	bool gentle; /* large streams are read in small steps, to keep the device free for realtime work */
	struct dstor_read *free_reads;
	struct dstor_read reads[DSTOR_IO_DEPTH_MAX];
};

/* Borrows @io. */
void dstor_reader_init(struct dstor_reader *reader, struct dstor_io *io);

/* A span with nothing to read, or with an error already, is ready at once. */
void dstor_reader_add(struct dstor_reader *reader, struct dstor_span *span, uint64_t now_ns);

/* Sends the reads that were added, and collects those that have ended. True if the bell rang. */
bool dstor_reader_advance(struct dstor_reader *reader, enum dstor_io_wait wait);

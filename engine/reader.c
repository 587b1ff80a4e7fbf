#include "engine/reader.h"

#include <errno.h>

/* The client shares the file's flags. With O_NONBLOCK it could keep a read failing for ever. */
enum {
	FRUITLESS_TRIES_MAX = 10000
};

enum {
	GENTLE_READ_MAX = DSTOR_READ_MAX / 2
};

void dstor_reader_init(struct dstor_reader *reader, struct dstor_io *io)
{
	reader->io = io;
	reader->in_flight = 0;
	reader->gentle = false;
	reader->free_reads = NULL;
	dstor_list_init(&reader->unstarted);
	dstor_list_init(&reader->ready);
	for (unsigned i = 0; i < io->depth; i++) {
		reader->reads[i].next_free = reader->free_reads;
		reader->free_reads = &reader->reads[i];
	}
}

static void issue(struct dstor_reader *reader, struct dstor_read *read)
{
	read->io.vector_count =
		dstor_span_locate(read->span, read->io.offset, read->end, &read->vector, &read->io.vectors);
	reader->io->ops->start(reader->io, &read->io);
}

static void start_reads(struct dstor_reader *reader)
{
	struct dstor_span *span;

	while (reader->free_reads && (span = DSTOR_LIST_FIRST(&reader->unstarted, struct dstor_span, link))) {
		struct dstor_read *read = reader->free_reads;
		bool gentle = reader->gentle && span->direct && !span->realtime &&
			      span->read_end - span->read_start > DSTOR_READ_MAX;
		uint64_t size = dstor_min(gentle ? GENTLE_READ_MAX : DSTOR_READ_MAX, span->file->read_max);

		if (gentle && reader->in_flight)
			return;
		reader->free_reads = read->next_free;
		*read = (struct dstor_read){
			.io = {.fd = span->file->fd,
			       .nvme = span->file->nvme,
			       .offset = span->next_read,
			       .pinned = span->pinned},
			.span = span,
			.end = dstor_min(span->next_read + size, span->read_end),
		};
		span->next_read = read->end;
		if (span->next_read == span->read_end)
			dstor_list_remove(&span->link);
		span->reads++;
		span->reads_in_flight++;
		reader->in_flight++;
		issue(reader, read);
	}
}

void dstor_reader_add(struct dstor_reader *reader, struct dstor_span *span, uint64_t now_ns)
{
	bool has_reads =
		span->file && span->start < span->end && span->read_start < span->read_end && !span->error;

	span->started_ns = now_ns;
	span->next_read = span->read_start;
	dstor_list_move(has_reads ? &reader->unstarted : &reader->ready, &span->link);
	start_reads(reader);
}

/* Notes a result in the span. True if the read has to go on. */
static bool absorb(struct dstor_read *read)
{
	struct dstor_span *span = read->span;
	int32_t result = read->io.result;

	if ((result == -EAGAIN || result == -EINTR) && ++read->fruitless_tries < FRUITLESS_TRIES_MAX)
		return true;
	if (result < 0) {
		span->error = span->error ? span->error : result;
		return false;
	}

	uint64_t reached = read->io.offset + (uint64_t)result;
	/* A direct read goes on from an aligned offset. If that is no step forward, the file has ended. */
	uint64_t resume = dstor_align_down(reached, span->file->alignment);

	span->bytes_read += (uint64_t)result;
	if (reached >= dstor_min(read->end, span->end))
		return false;
	if (resume == read->io.offset) {
		span->file_end = dstor_min(span->file_end, reached);
		return false;
	}
	read->io.offset = resume;
	read->fruitless_tries = 0;
	return true;
}

static void finish(struct dstor_reader *reader, struct dstor_read *read, uint64_t now_ns)
{
	struct dstor_span *span = read->span;

	read->next_free = reader->free_reads;
	reader->free_reads = read;
	reader->in_flight--;

	/* Only a lone job has several reads, and it has failed. */
	if (span->error || span->file_end != UINT64_MAX) {
		span->next_read = span->read_end;
		dstor_list_remove(&span->link);
	}
	if (--span->reads_in_flight == 0 && span->next_read == span->read_end) {
		span->report.step_ns[DSTOR_STEP_READ] = now_ns - span->started_ns;
		dstor_list_append(&reader->ready, &span->link);
	}
}

bool dstor_reader_advance(struct dstor_reader *reader, enum dstor_io_wait wait)
{
	struct dstor_io_read *ended[DSTOR_IO_DEPTH_MAX];
	bool bell = false;
	unsigned count = reader->in_flight ? reader->io->ops->collect(reader->io, wait, ended, &bell) : 0;
	uint64_t now_ns = count ? dstor_now_ns() : 0;

	for (unsigned i = 0; i < count; i++) {
		struct dstor_read *read = DSTOR_CONTAINER_OF(ended[i], struct dstor_read, io);

		if (absorb(read)) {
			read->span->retries++;
			issue(reader, read);
		} else {
			finish(reader, read, now_ns);
		}
	}
	start_reads(reader);
	return bell;
}

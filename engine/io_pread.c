/* Blocking reads, for where io_uring is denied. The engine makes up for the depth of 1 with more workers. */
#include "base/cleanup.h"
#include "base/error.h"
#include "engine/io.h"

struct pread_io {
	struct dstor_io io;
	struct dstor_io_read *started;
};

/* A killed process closes nothing until its threads have left their reads, so the drain pipe is safe. */
static int create(const struct dstor_io_setup *setup, struct dstor_io **out)
{
	struct pread_io *self = malloc(sizeof(*self));

	(void)setup;
	if (!self)
		return dstor_fail(ENOMEM, "out of memory");
	*self = (struct pread_io){.io = {.ops = &dstor_io_pread, .depth = 1}};
	*out = &self->io;
	return 0;
}

static void destroy(struct dstor_io *io)
{
	free(io);
}

static bool pin(struct dstor_io *io, void *memory, uint64_t size)
{
	(void)io, (void)memory, (void)size;
	return false;
}

static void start(struct dstor_io *io, struct dstor_io_read *read)
{
	((struct pread_io *)io)->started = read;
}

static unsigned collect(struct dstor_io *io, enum dstor_io_wait wait, struct dstor_io_read **ended,
			bool *bell)
{
	struct dstor_io_read *read = DSTOR_TAKE(((struct pread_io *)io)->started);

	(void)wait, (void)bell;
	if (!read)
		return 0;

	ssize_t size = preadv(read->fd, read->vectors, (int)read->vector_count, (off_t)read->offset);

	read->result = size < 0 ? -errno : (int32_t)size;
	ended[0] = read;
	return 1;
}

const struct dstor_io_ops dstor_io_pread = {create, destroy, pin, start, collect};

/* An I/O back end: one worker's way to read. Only that worker's thread uses it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
	DSTOR_IO_DEPTH_MAX = 128,
	DSTOR_READ_MAX = 512 * 1024,
};

struct dstor_nvme;

/* It and its vectors stay valid until its result has been collected. */
struct dstor_io_read {
	int fd;
	const struct dstor_nvme *nvme; /* if @fd is its generic device, else NULL */
	uint64_t offset;
	const struct iovec *vectors;
	unsigned vector_count;
	bool pinned;	  /* its memory is of the mapping that pin() was given a part of */
	uint8_t failures; /* of its NVMe command */
	uint16_t slot;	  /* of that command, in the ring */
	int32_t result;	  /* as of preadv(), but with a negative errno */
};

enum dstor_io_wait {
	DSTOR_IO_POLL,
	DSTOR_IO_WAIT,	 /* until a read ends */
	DSTOR_IO_LISTEN, /* or until the bell is readable */
};

struct dstor_io_setup {
	int bell_fd;
	int drain_fd;	  /* held until the last read has landed, even if the process is killed */
	bool passthrough; /* is wanted */
};

struct dstor_io {
	const struct dstor_io_ops *ops;
	unsigned depth;	  /* the most reads that may be started and not yet collected */
	bool passthrough; /* it takes reads of an NVMe namespace */
};

struct dstor_io_ops {
	int (*create)(const struct dstor_io_setup *setup, struct dstor_io **out);
	void (*destroy)(struct dstor_io *io);

	/* Makes later reads into this memory cheaper, if it can. A size of 0 only lets go of the last. */
	bool (*pin)(struct dstor_io *io, void *memory, uint64_t size);

	/* The read need not begin before the next collect. */
	void (*start)(struct dstor_io *io, struct dstor_io_read *read);

	/* Fills @ended, which has room for the depth, and returns how many, or 0. Sets *@bell if it rang. */
	unsigned (*collect)(struct dstor_io *io, enum dstor_io_wait wait, struct dstor_io_read **ended,
			    bool *bell);
};

extern const struct dstor_io_ops dstor_io_uring;
extern const struct dstor_io_ops dstor_io_pread;

struct dstor_io_backend {
	const char *name; /* as --io, the configuration and the statistics spell it */
	const struct dstor_io_ops *ops;
	unsigned workers_per_cpu; /* by default; with one read in flight each, it takes several */
};

extern const struct dstor_io_backend dstor_io_backends[];

/* A failure's text lists the names. */
int dstor_io_find(const char *name, const struct dstor_io_backend **out);

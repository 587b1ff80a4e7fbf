/*
 * dstor: batched reads that arrive in your memory already decompressed. See dstor(7).
 *
 * A call returns 0 (or a count) or a negative errno, and then dstor_last_error() names the cause. The
 * values listed with each call are stable. It may also give another errno, such as -ENOMEM, or -EDQUOT at a
 * limit of the daemon's. An out-pointer is set on success only.
 *
 * If the daemon goes, the library hands everything to the next one by itself. Once none has come in time,
 * calls give -ECONNRESET. In a forked child they give -ECHILD, and releases do nothing.
 *
 * Every call is thread-safe, and a request outlives the thread that enqueued it. Every release call accepts
 * NULL; using a handle during or after its release is undefined. Handles of different connections do not mix.
 * Options, requests and strings are read during the call only.
 *
 * NULL options, and zero in any option, mean the default. struct_size is the caller's sizeof, so that a
 * struct can grow: -ENOTSUP if it sets a field that is newer than the library. A struct_size of 0 counts as
 * the size in release 1.0. Reserved fields and unknown flags must be zero.
 *
 * A timeout is in nanoseconds: 0 polls, a negative one waits for ever, and running out gives -ETIMEDOUT.
 */
#ifndef DSTOR_DSTOR_H
#define DSTOR_DSTOR_H

#include <dstor/counters.h>
#include <dstor/stages.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor;
struct dstor_file;
struct dstor_buffer;
struct dstor_queue;
struct dstor_fence;
struct dstor_status;

/* The release of the library that runs, as "MAJOR.MINOR.PATCH". */
const char *dstor_version(void);

/* The cause of a failure, until this thread's next call, even one that succeeds. The wording may change. */
const char *dstor_last_error(void);

/* ---- Connection ---- */

enum dstor_host {
	DSTOR_HOST_AUTO,     /* $DSTOR_SOCKET alone if set; else the user's daemon, the system's, embedded */
	DSTOR_HOST_DAEMON,   /* as AUTO, but fail where that would embed */
	DSTOR_HOST_EMBEDDED, /* the same engine on threads of this process */
};

/* An error is a request that fails, or a call that does with anything but -EAGAIN or -ETIMEDOUT. */
enum {
	DSTOR_DEBUG_LOG = 1,   /* print each error on stderr, with the names of the queue and file */
	DSTOR_DEBUG_BREAK = 2, /* SIGTRAP at an error */
	/*
	 * Refuse with -EINVAL what the console would: a request that decompresses, if its source_offset is no
	 * multiple of 16, its output is not larger than its source, or its output passes 32 MiB.
	 */
	DSTOR_DEBUG_XBOX_LIMITS = 4,
};

struct dstor_options {
	uint32_t struct_size;
	uint32_t host;		 /* enum dstor_host */
	const char *socket_path; /* overrides $DSTOR_SOCKET */
	/*
	 * Bounds the memory that holds bytes on their way: 32 MiB by default, and less than 64 KiB counts as
	 * that. Embedded: the pool. With a daemon: the most we hold of its pool. Larger streams still load.
	 */
	uint64_t staging_bytes;
	uint32_t workers; /* embedded only: one for each usable CPU by default, up to 32; at most 256 */
	uint32_t debug;	  /* DSTOR_DEBUG_ flags */
	/* How long a daemon that has gone may take to come back: 5 s by default, and for ever if negative. */
	int64_t reconnect_timeout_ns;
};

/**
 * dstor_connect() - reach a daemon, or start an engine in this process
 *
 * The library starts threads of its own, which block every signal and sleep while there is no work.
 *
 * Unless a socket is named, a daemon that refuses the connection is passed over. DSTOR_DEBUG_LOG prints why.
 *
 * Return: -ENOENT or -ECONNREFUSED if a daemon is required and none listens, -EPROTONOSUPPORT if it
 * speaks no protocol version of ours, -EPERM if it belongs to a user who is not trusted (see dstor(3)),
 * -EINVAL for a bad option.
 */
int dstor_connect(const struct dstor_options *options, struct dstor **out);

/* DSTOR_HOST_DAEMON or DSTOR_HOST_EMBEDDED. */
enum dstor_host dstor_host(const struct dstor *ds);

/**
 * dstor_set_staging() - change staging_bytes, also while requests run
 *
 * It does not wait. Requests that have begun keep the staging that they hold until they end.
 *
 * Return: -EINVAL past 64 GiB.
 */
int dstor_set_staging(struct dstor *ds, uint64_t bytes);

/*
 * Cancels all requests, waits until nothing more is written, and releases the files, buffers, fences,
 * statuses and queues of @ds. What the other headers make from it, such as archives, must be released first.
 */
void dstor_disconnect(struct dstor *ds);

/*
 * ---- Files and buffers ----
 *
 * Each holds one descriptor. A release does not wait: requests already enqueued keep what they need, and
 * still run. A wrapped buffer is the exception to both.
 */

/* 0 reads directly where the file system allows it, else through the page cache. */
enum {
	DSTOR_FILE_DIRECT = 1,
	DSTOR_FILE_CACHED = 2,
};

/**
 * dstor_file_open() - open a regular file or a block device, with the caller's rights
 *
 * A @path of "export:NAME" or "export:NAME/path" names one of the daemon's exports instead, which the daemon
 * opens with its own rights. See dstord(8).
 *
 * Return: the errors of open(2); -EISDIR; -EINVAL for another kind of file, or if DSTOR_FILE_DIRECT is
 * given and the file system cannot do it. For an export also -EACCES if there is none of that name for this
 * user, -EXDEV if the path leads out of it, -ENAMETOOLONG past 447 bytes, -ENOTSUP if the engine is embedded.
 */
int dstor_file_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out);

/**
 * dstor_file_open_fd() - as dstor_file_open(), for a file that is open for reading already
 * @fd: borrowed for the call; its offset and flags stay as they are
 *
 * Where the caller may not open the file again, it is read as @fd would: directly only with O_DIRECT.
 *
 * Return: as dstor_file_open(); -EBADF unless @fd is open for reading; -EINVAL if @flags ask for the other
 * way of reading, and the file cannot be opened again.
 */
int dstor_file_open_fd(struct dstor *ds, int fd, uint32_t flags, struct dstor_file **out);

/* The length when it was opened. Requests may read what was appended since. */
uint64_t dstor_file_size(const struct dstor_file *file);
void dstor_file_close(struct dstor_file *file);

/**
 * dstor_buffer_create() - allocate page-aligned, zeroed memory that requests can read and write
 *
 * Every page is allocated here, so that no request pays for it: make a few large buffers, and reuse them.
 * @size may be 0.
 *
 * Return: -ENOMEM if @size is more than the machine has.
 */
int dstor_buffer_create(struct dstor *ds, uint64_t size, struct dstor_buffer **out);

/**
 * dstor_buffer_create_at() - as dstor_buffer_create(), over pages that the caller has reserved with mmap()
 * @address: page-aligned. What the pages held is lost, up to the end of the last one.
 *
 * When dstor_buffer_destroy() returns, the pages are a PROT_NONE reservation again. Keep it until then.
 *
 * Return: -EINVAL if the pages are not aligned or not all mapped, -EEXIST if a buffer has some of them.
 */
int dstor_buffer_create_at(struct dstor *ds, void *address, uint64_t size, struct dstor_buffer **out);

/**
 * dstor_buffer_import() - make a buffer of all of a memfd, so that requests write to its very pages
 * @memfd: borrowed for the call. It keeps its bytes, gets any pages that it lacks, and gets F_SEAL_SHRINK.
 *
 * Return: -EINVAL unless it is a writable memfd, without MFD_HUGETLB, that has that seal or can take it.
 */
int dstor_buffer_import(struct dstor *ds, int memfd, struct dstor_buffer **out);

/**
 * dstor_buffer_wrap() - make a buffer of the program's own memory, at any alignment
 *
 * Mapped GPU memory will do. Where the kernel cannot pin it, the output is finished in staging and written to
 * it once. Memory that is read-only serves as a source alone.
 *
 * dstor_buffer_destroy() cancels the requests that name the buffer and waits for those that have begun, so
 * the memory may be freed as soon as it returns.
 *
 * Return: -ENOTSUP with a daemon, -EINVAL if the memory is not all mapped.
 */
int dstor_buffer_wrap(struct dstor *ds, void *memory, uint64_t size, struct dstor_buffer **out);

void *dstor_buffer_data(struct dstor_buffer *buffer);
uint64_t dstor_buffer_size(const struct dstor_buffer *buffer);
void dstor_buffer_destroy(struct dstor_buffer *buffer);

/* ---- Requests ---- */

enum {
	/* What crc32, the CRC of zlib and zip, is checked against. With both, it must match both. */
	DSTOR_REQUEST_SOURCE_CRC32 = 1,
	DSTOR_REQUEST_OUTPUT_CRC32 = 2,
	DSTOR_REQUEST_DEST_PAGES = 4, /* the destination is dest_pages */
};

enum {
	DSTOR_PAGE_BYTES = 65536,
	DSTOR_PAGES_MAX = 4096, /* in one request */
};

/*
 * 128 bytes for good, and copied at enqueue. Any offset and size will do; a plain read whose offset, size
 * and destination are multiples of 4096 needs no copy. A source in memory must not overlap the destination.
 * Until the request has ended, nothing else may write there, another request included: decoders read back.
 */
struct dstor_request {
	struct dstor_file *file;	    /* the source is a file, */
	struct dstor_buffer *source_buffer; /* or memory */
	uint64_t source_offset;
	uint32_t source_size;
	uint32_t intermediate_size; /* between compression and bcpack when both are on, else 0 */
	struct dstor_buffer *dest_buffer;
	uint64_t dest_offset;
	uint32_t dest_size;	 /* of the output, exactly: no other byte is written, even on failure */
	uint32_t dest_row_bytes; /* if not 0, the output is cut into rows of this length, */
	uint32_t dest_row_pitch; /* which start this far apart; the bytes between them are never written */
	uint32_t flags;		 /* DSTOR_REQUEST_ flags */
	uint32_t crc32;
	uint16_t reserved0;
	uint16_t swizzle_tiles; /* if not 0, the swizzle takes this many tiles and leaves the rest as it is */
	struct dstor_stages stages;
	uint64_t tag;	    /* for cancelling and promoting */
	uint64_t user_data; /* only handed back */
	/*
	 * To keep a part of a stream: if output_size is not 0, the stages make that many bytes, of which
	 * dest_size from output_offset on are delivered. The CRCs cover the whole source and the whole
	 * output.
	 */
	uint32_t output_size;
	uint32_t output_offset;
	uint32_t dest_slice_pitch; /* slices start this far apart, */
	uint16_t dest_slice_rows;  /* if this is not 0: the number of rows in each */
	/*
	 * For any other placement: only these boxes of the dest_size bytes of output are delivered, and the
	 * stream is still decoded once. Together they hold at most dest_size bytes. The list is copied at
	 * enqueue. The output_, dest_row_ and dest_slice_ fields above are then 0.
	 */
	uint16_t dest_box_count;
	union {
		const struct dstor_box *dest_boxes;
		/*
		 * With DSTOR_REQUEST_DEST_PAGES: the numbers of the 64 KiB pages of dest_buffer that the
		 * dest_size bytes fill in turn, starting dest_offset bytes into the first. The list is copied
		 * at enqueue. dest_box_count and the dest_row_ and dest_slice_ fields are then 0.
		 */
		const uint32_t *dest_pages;
	};
	uint64_t reserved[1];
};

/*
 * ---- Queues ----
 *
 * Requests run in any order. A status or signal fires, in queue order, once every earlier request has
 * ended, however it ended.
 */

/* A user's bytes go to high, normal and low as 100 : 10 : 1, and to realtime before any of them. */
enum dstor_priority {
	DSTOR_PRIORITY_LOW = -1,
	DSTOR_PRIORITY_NORMAL,
	DSTOR_PRIORITY_HIGH,
	DSTOR_PRIORITY_REALTIME,
};

/*
 * Enqueueing on a full queue waits for room. It gives -EAGAIN instead where room needs a further call, so
 * that no thread waits for itself: submitting, reaping, or signalling a fence that the queue waits for.
 */
enum {
	DSTOR_QUEUE_MANUAL_SUBMIT = 1, /* otherwise a queue submits by itself when half full */
	DSTOR_QUEUE_NONBLOCK = 2,      /* never wait for room */
	DSTOR_QUEUE_COMPLETIONS = 4,   /* each request's end is also reported through dstor_queue_reap() */
};

struct dstor_queue_options {
	uint32_t struct_size;
	uint32_t capacity; /* entries of all kinds: 4096 by default, at most 1048576 */
	int32_t priority;  /* enum dstor_priority */
	uint32_t flags;	   /* DSTOR_QUEUE_ flags */
	const char *name;  /* shown in statistics and errors */
};

/* Return: -EINVAL for a bad option. */
int dstor_queue_create(struct dstor *ds, const struct dstor_queue_options *options, struct dstor_queue **out);

/* How many requests can be enqueued now, without waiting or -EAGAIN. Only enqueueing lowers it. */
uint32_t dstor_queue_room(const struct dstor_queue *queue);

/* Cancels what has not begun, waits for what has, and fires the statuses and signals, behind a wait too. */
void dstor_queue_destroy(struct dstor_queue *queue);

/**
 * dstor_enqueue_read() - add a request, which starts once it is submitted
 *
 * The file's length and the stream's contents are judged only when the request runs.
 *
 * Return: -EINVAL for a malformed request; -E2BIG past 1 GiB (with a stage on, of source, intermediate and
 * output together), DSTOR_BOXES_MAX or DSTOR_PAGES_MAX; -ENOTSUP for a stage that the engine lacks; -EAGAIN
 * for a full queue.
 */
int dstor_enqueue_read(struct dstor_queue *queue, const struct dstor_request *request);

/**
 * dstor_enqueue_reads() - add all of @requests, side by side and followed by a signal, or none of them
 * @fence: NULL for no signal
 *
 * Return: as dstor_enqueue_read(); also -E2BIG if the batch, with its signal, passes the queue's capacity.
 */
int dstor_enqueue_reads(struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
			struct dstor_fence *fence, uint64_t value);

/* Return: -EINVAL if @status has no slot @index, or -EAGAIN. */
int dstor_enqueue_status(struct dstor_queue *queue, struct dstor_status *status, uint32_t index);

/* Raises @fence to @value when it fires. Return: -EAGAIN. */
int dstor_enqueue_signal(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value);

/**
 * dstor_enqueue_wait() - hold the later entries of @queue until @fence is at least @value
 *
 * Any queue of the connection may raise the fence, or dstor_fence_signal(). Earlier entries are not held. A
 * signal followed by a wait for it is a barrier.
 *
 * Return: -EAGAIN.
 */
int dstor_enqueue_wait(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value);

/* Starts everything enqueued so far. It makes a system call only to wake a worker. */
int dstor_submit(struct dstor_queue *queue);

/**
 * dstor_cancel() - end with -ECANCELED the earlier requests with (tag & @mask) == @value that have not begun
 *
 * None of them begins after the call, and their destinations stay as they are. They end at once, behind a
 * wait too, or else when they are submitted. A request that has begun runs on: it may write until it has
 * ended, which a later status, signal or its completion tells. Only one that was cut off by a restart of the
 * daemon can be cancelled after it has written.
 *
 * This needs no room in the queue and does not wait. It takes time for each request that it finds if @mask is
 * all ones, and otherwise for each entry in the queue.
 */
int dstor_cancel(struct dstor_queue *queue, uint64_t mask, uint64_t value);

/**
 * dstor_promote() - run the requests that dstor_cancel() would find at @priority, where that is higher
 *
 * They overtake the queue's other requests, but not a wait. Statuses and signals still fire in queue order,
 * so use completions to learn of their ends.
 *
 * Return: -EINVAL for an unknown @priority.
 */
int dstor_promote(struct dstor_queue *queue, uint64_t mask, uint64_t value, int32_t priority);

/*
 * A request ends with 0, -ENODATA (past the end of the file), -EBADMSG (corrupt, wrong size or wrong CRC, or
 * two daemons crashed decoding it), -ECANCELED, -ECONNRESET (the daemon went and did not come back), -ENOMEM,
 * -EDQUOT, -ESTALE (a restarted daemon denies an exported file, or has another there), or the device's error.
 * After a failure, the bytes of its destination are unspecified.
 */
struct dstor_completion {
	uint64_t tag;
	uint64_t user_data;
	int32_t result;
	uint32_t reserved[3];
};

/**
 * dstor_queue_reap() - take up to @max completions, in the order that their requests ended
 *
 * A request takes room in its queue until it is reaped. This call does not submit.
 *
 * Return: their number, at least 1; -ETIMEDOUT; -EINVAL without DSTOR_QUEUE_COMPLETIONS, or if @max is 0.
 */
int dstor_queue_reap(struct dstor_queue *queue, struct dstor_completion *out, size_t max, int64_t timeout_ns);

struct dstor_error {
	uint32_t struct_size; /* set by the caller */
	uint32_t failures;    /* stops at UINT32_MAX */
	uint64_t tag;
	uint64_t user_data;
	int32_t code;	   /* a negative errno, as in a completion */
	char message[256]; /* file, offset, stage and cause; for people, and ends in NUL */
	uint32_t reserved;
};

/**
 * dstor_queue_take_error() - fetch the number of failures since the last call, and the first of them
 *
 * First means earliest in the queue. Cancelling is no failure.
 *
 * Return: 0, with @out->failures 0 if there was none.
 */
int dstor_queue_take_error(struct dstor_queue *queue, struct dstor_error *out);

/* ---- Fences and status arrays. A release does not wait: entries already enqueued still fire. ---- */

int dstor_fence_create(struct dstor *ds, uint64_t value, struct dstor_fence **out);

/* Reads memory: no system call. The bytes of the requests before a signal are visible once it shows here. */
uint64_t dstor_fence_value(const struct dstor_fence *fence);

/* A fence only rises: a lower value changes nothing. */
int dstor_fence_signal(struct dstor_fence *fence, uint64_t value);

/* Waits until the fence is at least @value, and submits nothing. A status says how the requests ended. */
int dstor_fence_wait(struct dstor_fence *fence, uint64_t value, int64_t timeout_ns);
void dstor_fence_destroy(struct dstor_fence *fence);

/* Return: -EINVAL unless @count is 1 to 16777216. */
int dstor_status_create(struct dstor *ds, uint32_t count, struct dstor_status **out);

/**
 * dstor_status_result() - read a slot, without a system call
 *
 * A slot reads 0 at first, and -EINPROGRESS from its latest enqueueing until that fires. Then it speaks for
 * the requests since the queue's previous status entry: the first failure in queue order, else -ECANCELED
 * if one was cancelled, else 0. -EINVAL if there is no slot @index.
 */
int dstor_status_result(const struct dstor_status *status, uint32_t index);
void dstor_status_destroy(struct dstor_status *status);

/*
 * ---- Event loops ----
 *
 * The descriptor is readable once something armed is ready, until it is cleared. Arming is for one time, and
 * what is ready already counts at once. Clear first, then look at the fences and reap, then arm again.
 */

/* For poll() or epoll. It is always the same one, and dstor_disconnect() closes it. Never read it. */
int dstor_poll_fd(struct dstor *ds);

/* Ready when the fence is at least @value. Each value counts by itself, until the fence is destroyed. */
int dstor_poll_arm_fence(struct dstor_fence *fence, uint64_t value);

/* Ready when a completion waits. Return: -EINVAL without DSTOR_QUEUE_COMPLETIONS. */
int dstor_poll_arm_queue(struct dstor_queue *queue);

/* Forgets everything that is ready. What is not stays armed. */
void dstor_poll_clear(struct dstor *ds);

/* ---- The program's own codecs ---- */

/**
 * dstor_register_codec() - let the workers of an embedded engine run @codec as the first stage
 *
 * It is copied, and stays until dstor_disconnect().
 *
 * Return: -ENOTSUP with a daemon, which also refuses the requests; -EEXIST if the number is taken; -EINVAL.
 */
int dstor_register_codec(struct dstor *ds, const struct dstor_codec *codec);

/* ---- Counters ---- */

/*
 * Each asks the engine, and waits for its answer. A connection's counters include its destroyed queues. They
 * begin at 0 with each new daemon, and one that the daemon is too old to have reads 0.
 */
int dstor_get_counters(struct dstor *ds, struct dstor_counters *out);
int dstor_queue_get_counters(struct dstor_queue *queue, struct dstor_counters *out);

#ifdef __cplusplus
}
#endif

#endif

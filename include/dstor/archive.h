/*
 * Assets by name from a .dspk archive, which dspack(1) writes. See dstor-archive(3).
 *
 * The conventions at the top of <dstor/dstor.h> hold here too. An asset is a row of streams, and each stream
 * is one request. Assets are numbered from 0, in the order that they are stored.
 *
 * A large index is read and checked piece by piece, by the first call that needs each piece. So any call
 * that takes an archive may wait for the disk, and may give -EBADMSG (that piece is damaged, or the file was
 * changed since it was opened) or the device's error. The rest of the archive stays usable.
 */
#ifndef DSTOR_ARCHIVE_H
#define DSTOR_ARCHIVE_H

#include <dstor/dstor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_archive;

/**
 * dstor_archive_open() - open an archive in a regular file, or at the start of a block device
 * @ds:    borrowed; close the archive before disconnecting. NULL gives an archive that can only be listed.
 * @flags: as for dstor_file_open()
 *
 * An archive holds two descriptors. Replacing its file by rename() does not disturb it.
 *
 * Return: the errors of dstor_file_open(); -EBADMSG if the file is no archive, or is damaged or cut short;
 * -ENOTSUP if its format is newer than this library.
 */
int dstor_archive_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_archive **out);

/* Does not wait: loads already enqueued still run. */
void dstor_archive_close(struct dstor_archive *archive);

/* Reads and checks the whole index now, so that no later call waits for the disk. Return: -EBADMSG. */
int dstor_archive_read_index(struct dstor_archive *archive);

/* ---- Assets ---- */

/* A later release may write other kinds. Those can be listed, but loading one gives -ENOTSUP. */
enum dstor_asset_kind {
	DSTOR_ASSET_FILE, /* plain bytes */
};

struct dstor_asset {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t kind;	      /* enum dstor_asset_kind */
	uint32_t index;
	uint32_t stream_count; /* 0 for an empty asset */
	const char *name;      /* valid until the archive is closed */
	uint64_t size;	       /* when loaded */
	uint64_t stored_size;  /* the sum over its streams, shared ones included */
};

uint32_t dstor_archive_asset_count(const struct dstor_archive *archive);

/* Return: -EINVAL if there is no asset @index. */
int dstor_archive_asset(struct dstor_archive *archive, uint32_t index, struct dstor_asset *out);

/* Names are compared byte for byte, and have '/' between folders. Return: -ENOENT. */
int dstor_archive_find(struct dstor_archive *archive, const char *name, struct dstor_asset *out);

/**
 * dstor_archive_stream() - describe one stream of an asset as a request that checks its CRC
 * @out: dest_offset is the stream's place in the asset, and dest_size is at most 32 MiB. Set dest_buffer
 *       and add the asset's place in it to dest_offset before enqueueing. The file belongs to the archive.
 *
 * Return: -EINVAL if there is no such asset or stream.
 */
int dstor_archive_stream(struct dstor_archive *archive, uint32_t asset, uint32_t stream,
			 struct dstor_request *out);

/* ---- Loading ---- */

enum {
	DSTOR_LOAD_SKIP_CRC = 1, /* damage may then go unnoticed */
};

struct dstor_load {
	uint32_t struct_size;
	uint32_t flags;
	const char *name; /* the asset; */
	uint32_t asset;	  /* or its index, if name is NULL */
	uint32_t reserved;
	struct dstor_buffer *dest_buffer;
	uint64_t dest_offset;	   /* where the first loaded byte goes */
	uint64_t tag;		   /* given to every request, */
	uint64_t user_data;	   /* as is this */
	struct dstor_fence *fence; /* NULL for no signal after the requests */
	uint64_t fence_value;
};

/**
 * dstor_archive_load() - enqueue a request for each stream of an asset, and then the signal
 * @queue: of the archive's connection. As with any request, call dstor_submit() afterwards.
 *
 * A load that fits the queue's capacity is enqueued whole or not at all. A larger one is enqueued in parts,
 * waiting for room, provided that the queue has none of DSTOR_QUEUE_MANUAL_SUBMIT, DSTOR_QUEUE_NONBLOCK and
 * DSTOR_QUEUE_COMPLETIONS. Only losing the daemon or running out of memory can stop that part way.
 *
 * A damaged stream fails as its request, with -EBADMSG: see dstor_enqueue_status() and
 * dstor_queue_take_error().
 *
 * Return: the number of requests, which is 0 for an empty asset; -ENOENT for an unknown name; -EINVAL if
 * the asset does not fit the buffer; -E2BIG if it cannot pass through this queue; -ENOTSUP if it needs a
 * newer library; -EAGAIN for a full queue.
 */
int dstor_archive_load(struct dstor_archive *archive, struct dstor_queue *queue,
		       const struct dstor_load *load);

/**
 * dstor_archive_load_range() - the same for @size bytes of the asset, from @offset on
 *
 * Only @size bytes of the buffer are written. A stream that the range cuts is still read and checked whole.
 *
 * Return: as dstor_archive_load(); also -EINVAL if the range passes the end of the asset.
 */
int dstor_archive_load_range(struct dstor_archive *archive, struct dstor_queue *queue,
			     const struct dstor_load *load, uint64_t offset, uint64_t size);

#ifdef __cplusplus
}
#endif

#endif

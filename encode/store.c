#include "encode/store.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	PENDING_MAX = 128 << 10,
	READ_BACK_MAX = 128 << 10,
};

struct dstor_stored {
	uint64_t hash;
	uint64_t offset;
	uint32_t size; /* 0 in a free slot */
};

int dstor_store_init(struct dstor_store *store, int fd, uint64_t start, uint64_t count)
{
	*store = (struct dstor_store){
		.fd = fd,
		.end = start,
		.pending = malloc(PENDING_MAX),
		.read_back = malloc(READ_BACK_MAX),
		.known_slots = count + count / 2 + 1,
	};
	store->known = calloc(store->known_slots, sizeof(*store->known));
	return store->pending && store->read_back && store->known ? 0 : -ENOMEM;
}

void dstor_store_deinit(struct dstor_store *store)
{
	free(store->pending);
	free(store->read_back);
	free(store->known);
}

int dstor_store_flush(struct dstor_store *store)
{
	size_t size = store->pending_size;

	store->pending_size = 0;
	return dstor_pwrite_all(store->fd, store->pending, size, store->end - size);
}

/* 1 or 0. A stream is either all pending or all written. */
static int holds_at(struct dstor_store *store, uint64_t offset, const uint8_t *bytes, uint32_t size)
{
	uint64_t written = store->end - store->pending_size;

	if (offset >= written)
		return memcmp(store->pending + (offset - written), bytes, size) == 0;
	for (size_t done = 0; done < size; done += READ_BACK_MAX) {
		size_t part = dstor_min(READ_BACK_MAX, size - done);
		int r = dstor_pread_all(store->fd, store->read_back, part, offset + done);

		if (r < 0)
			return r;
		if (memcmp(store->read_back, bytes + done, part) != 0)
			return 0;
	}
	return 1;
}

int dstor_store_append(struct dstor_store *store, const void *bytes, uint32_t size, uint32_t alignment,
		       uint64_t *offset)
{
	*offset = dstor_align_up(store->end, alignment);

	size_t padding = *offset - store->end;
	int r = 0;

	if (store->pending_size + padding + size > PENDING_MAX)
		r = dstor_store_flush(store);
	if (r < 0)
		return r;

	store->end = *offset + size;
	if (padding + size > PENDING_MAX)
		return dstor_pwrite_all(store->fd, bytes, size, *offset);
	memset(store->pending + store->pending_size, 0, padding);
	memcpy(store->pending + store->pending_size + padding, bytes, size);
	store->pending_size += padding + size;
	return 0;
}

int dstor_store_put(struct dstor_store *store, const void *bytes, uint32_t size, uint64_t hash,
		    uint32_t alignment, uint64_t *offset)
{
	uint64_t slot = hash % store->known_slots;

	for (; store->known[slot].size; slot = (slot + 1) % store->known_slots) {
		const struct dstor_stored *known = &store->known[slot];

		if (known->hash != hash || known->size != size || known->offset % alignment)
			continue;

		int equal = holds_at(store, known->offset, bytes, size);

		if (equal < 0)
			return equal;
		if (equal) {
			store->shared++;
			*offset = known->offset;
			return 0;
		}
	}

	int r = dstor_store_append(store, bytes, size, alignment, offset);

	store->known[slot] = (struct dstor_stored){.hash = hash, .offset = *offset, .size = size};
	return r;
}

int dstor_store_copy(struct dstor_store *store, uint32_t size, uint32_t alignment, uint64_t *offset)
{
	DSTOR_CLEANUP(dstor_freep) void *bytes = malloc(size);
	int r = bytes ? dstor_store_flush(store) : -ENOMEM;

	if (r >= 0)
		r = dstor_pread_all(store->fd, bytes, size, *offset);
	return r < 0 ? r : dstor_store_append(store, bytes, size, alignment, offset);
}

/* The part of an archive that holds the streams: aligned, one after another, and equal ones only once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dstor_store {
	int fd;
	uint64_t end;
	uint64_t shared; /* how often bytes were there already */

	uint8_t *pending; /* the last bytes before the end, not yet written */
	size_t pending_size;
	uint8_t *read_back;

	struct dstor_stored *known; /* a hash table */
	uint64_t known_slots;
};

/*
 * Borrows @fd, and fills it from @start on with up to @count streams. Call dstor_store_deinit() whether this
 * succeeds or not. These functions return a negative errno and set no error text.
 */
int dstor_store_init(struct dstor_store *store, int fd, uint64_t start, uint64_t count);
void dstor_store_deinit(struct dstor_store *store);

/* @size is not 0. Equal bytes must have an equal @hash, which only says where to compare. */
int dstor_store_put(struct dstor_store *store, const void *bytes, uint32_t size, uint64_t hash,
		    uint32_t alignment, uint64_t *offset);

/* These two share nothing. The second stores once more the @size bytes at *@offset, and moves that to the
 * copy. */
int dstor_store_append(struct dstor_store *store, const void *bytes, uint32_t size, uint32_t alignment,
		       uint64_t *offset);
int dstor_store_copy(struct dstor_store *store, uint32_t size, uint32_t alignment, uint64_t *offset);

int dstor_store_flush(struct dstor_store *store);

/*
 * An archive's header and index, as tables of records whose bytes have passed their CRC.
 *
 * Each block is copied into private memory when it is first needed, and never changes after that. A mapping
 * of the file would raise SIGBUS once the file is truncated, and could change between check and use.
 */
#pragma once

#include "archive/fetcher.h"
#include "archive/layout.h"

#include <pthread.h>
#include <stdatomic.h>

struct dstor_index {
	char *path;
	int fd;
	struct dstor_fetcher *fetcher; /* in place of @fd, for an export */
	struct dstor_pack_header header;
	uint32_t *block_crcs; /* all read at first, so that a block of another archive cannot pass */
	uint8_t *bytes;
	atomic_bool *block_ready;
	pthread_mutex_t read_lock;
};

/* Takes @fd, or with -1 there @fetcher. Call dstor_index_deinit() whether this succeeds or not. */
int dstor_index_init(struct dstor_index *index, int fd, struct dstor_fetcher *fetcher, const char *path);
void dstor_index_deinit(struct dstor_index *index);

int dstor_index_read_all(struct dstor_index *index);

/* Points at @count records from @first on, which need not be aligned. -EBADMSG if the table lacks them. */
int dstor_index_records(struct dstor_index *index, enum dstor_pack_table_id table, uint64_t first,
			uint64_t count, const void **out);

/* Copies the fields of one record that this version knows. */
int dstor_index_record(struct dstor_index *index, enum dstor_pack_table_id table, uint64_t number, void *out);

/* Fails with -ENOTSUP, since @asset needs what dstor_error_text() says, and names both sides' versions. */
int dstor_index_unsupported(const struct dstor_index *index, const char *asset);

/* Fails with -EBADMSG and "PATH is damaged: ...". */
#define dstor_index_damaged(index, format, ...) \
	dstor_fail(EBADMSG, "%s is damaged: " format, (index)->path, ##__VA_ARGS__)

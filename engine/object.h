/*
 * What a client has told the engine of: files, regions of memory and queues, found by handle.
 *
 * The table holds one reference, and each job that uses an object another. All are counted under the engine's
 * lock. Closing and unmapping can be slow, so the last reference only leaves the object for its peer's
 * thread.
 */
#pragma once

#include "engine/nvme.h"
#include "engine/quota.h"
#include "proto/memory.h"

struct dstor_peer;

enum dstor_object_kind {
	DSTOR_OBJECT_SOURCE,
	DSTOR_OBJECT_REGION,
	DSTOR_OBJECT_FEED,
};

struct dstor_object {
	enum dstor_object_kind kind;
	uint32_t references;
	uint64_t handle;
	struct dstor_peer *peer;
	struct dstor_list link; /* in its peer's objects, then in its garbage */
	struct dstor_amounts charge;
};

struct dstor_source_file {
	struct dstor_object object;
	int fd; /* -1 if it is stale */
	bool direct;
	bool remote;	    /* a read may never end, so couriers make them */
	uint32_t alignment; /* of a read's offset and length; 1 unless direct */
	uint32_t read_max;
	int numa_node;
	struct dstor_nvme *nvme; /* or NULL, unless it is read by passthrough */
	char *name;
};

struct dstor_region {
	struct dstor_object object;
	struct dstor_memory memory;
	bool wrapped;	 /* the memory is the embedding program's, and not ours to unmap */
	bool write_only; /* such as a GPU's: it cannot be pinned, and is slow to read */
	uint64_t populated;
	struct dstor_list populating_link;
};

struct dstor_table {
	struct dstor_object **objects;
	uint32_t size;
};

/* Takes *@fd on success. @trusted says that its user could stop this process anyway. It may block. */
int dstor_source_new(int *fd, const char *name, bool trusted, struct dstor_source_file **out);

/* Has @source, a block device, read by NVMe passthrough from now on. It may block. */
int dstor_source_pass_through(struct dstor_source_file *source, bool polled);

/* Stands in for an exported file that an earlier daemon had, and that this one cannot give. */
int dstor_source_new_stale(const char *name, struct dstor_source_file **out);
void dstor_source_free(struct dstor_source_file *source);

int dstor_region_new(int fd, uint64_t size, struct dstor_region **out);
int dstor_region_wrap(struct dstor_memory memory, bool write_only, struct dstor_region **out);
void dstor_region_free(struct dstor_region *region);

int dstor_table_insert(struct dstor_table *table, struct dstor_object *object);
void dstor_table_remove(struct dstor_table *table, const struct dstor_object *object);

/* NULL for a stale or unknown handle. */
struct dstor_object *dstor_table_lookup(const struct dstor_table *table, uint64_t handle);

/* The struct that opens with the object; also NULL if it is of another kind. */
static inline void *dstor_table_find(const struct dstor_table *table, uint64_t handle,
				     enum dstor_object_kind kind)
{
	struct dstor_object *object = dstor_table_lookup(table, handle);

	return object && object->kind == kind ? object : NULL;
}

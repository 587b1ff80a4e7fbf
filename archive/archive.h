/* Assets and streams whose records make sense. A valid CRC does not say so: anybody can compute one. */
#pragma once

#include "archive/index.h"
#include "texture/geometry.h"

#include <dstor/archive.h>

struct dstor_archive {
	struct dstor_index index;
	struct dstor_file *file; /* NULL without a connection */
	struct dstor *own_ds;	 /* to list an export, if the program gave no connection */
	uint32_t debug;		 /* the connection's modes */
};

/* Passes the @result of the public call @function through the debug modes. */
int dstor_archive_report(const struct dstor_archive *archive, const char *function, int result);

struct dstor_entry {
	uint32_t index;
	const char *name;
	struct dstor_pack_record record;
	struct dstor_pack_texture texture; /* these two only for that kind */
	struct dstor_geometry geometry;
};

int dstor_entry_at(struct dstor_archive *archive, uint32_t index, struct dstor_entry *out);
int dstor_entry_find(struct dstor_archive *archive, const char *name, struct dstor_entry *out);

/* As dstor_archive_stream(). The streams that this accepts follow each other without gap or overlap. */
int dstor_entry_stream(struct dstor_archive *archive, const struct dstor_entry *entry, uint32_t stream,
		       struct dstor_request *out);

/* Only fetches into the CPU's cache what dstor_entry_stream() would read. @stream may be any number. */
void dstor_entry_prefetch_stream(const struct dstor_archive *archive, const struct dstor_entry *entry,
				 uint32_t stream);

/* The stream that holds byte @position, which lies within the asset. */
int dstor_entry_locate(struct dstor_archive *archive, const struct dstor_entry *entry, uint64_t position,
		       uint32_t *stream);

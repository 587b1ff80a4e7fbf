/* Writes an archive: on all cores, in bounded memory, and with the same bytes at any thread count. */
#pragma once

#include "encode/choice.h"
#include "texture/cut.h"

#include <dstor/archive.h>

#include <stddef.h>
#include <stdint.h>

enum {
	DSTOR_STREAM_SIZE_MIN = 16,
	DSTOR_STREAM_SIZE_DEFAULT = 256 << 10,
	DSTOR_WRITER_THREADS_MAX = 256,
};

struct dstor_source {
	const char *name;
	const char *path; /* a regular file, */
	const void *data; /* or, if that is NULL, these bytes */
	uint64_t size;
	/* If set, it gives them, on any thread, and @data is for it to use. It sets the error text. */
	int (*read)(const struct dstor_source *source, uint64_t offset, void *data, size_t size);
	bool is_texture; /* a DDS or KTX2 file, whatever its name */
	/* If not NULL, how to cut and store this one. The threads and callbacks stay the archive's. */
	const struct dstor_writer_options *options;
	/* If not NULL, an earlier source that differs only in its name. Its streams are taken as they are. */
	const struct dstor_source *repeats;
};

struct dstor_writer_totals {
	uint64_t size;		 /* of the sources */
	uint64_t goal;		 /* of their streams, in which edge tiles are padded */
	uint64_t done;		 /* of that, packed so far */
	uint64_t streams;	 /* packed so far */
	uint64_t shared_streams; /* of those, equal to an earlier one */
	uint64_t archive_size;
};

/* Zero in any field means the default. */
struct dstor_writer_options {
	struct dstor_choice_options choice;
	uint32_t stream_size; /* of plain files: at most 32 MiB */
	bool no_textures;     /* sources named *.dds and *.ktx2 are plain files too */
	bool no_sharing;      /* equal streams are stored again, as a benchmark needs */
	struct dstor_cut cut;
	enum dstor_layout layout;
	unsigned threads;
	/* Called often, on the caller's thread. A negative errno ends the writing with that. */
	int (*progress)(const struct dstor_writer_totals *totals, void *context);
	/* Says why a source is no texture after all, or where its header was overruled; on that thread. */
	void (*note)(const char *source, const char *text, void *context);
	/* Stands in for dstor_chooser_run(), on any thread, so that it can remember the results. */
	int (*choose)(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		      struct dstor_choice *choice, void *context);
	void *context;
};

int dstor_writer_options_check(const struct dstor_writer_options *options);

/*
 * Stores @sources in the order given. @path appears, or is replaced, only once the archive is whole.
 * @options and @totals may be NULL.
 */
int dstor_archive_write(const char *path, const struct dstor_source *sources, size_t count,
			const struct dstor_writer_options *options, struct dstor_writer_totals *totals);

/* The same into the empty file @fd, which is readable too. */
int dstor_archive_write_fd(int fd, const struct dstor_source *sources, size_t count,
			   const struct dstor_writer_options *options, struct dstor_writer_totals *totals);

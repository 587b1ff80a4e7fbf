#include "pack/sources.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"

#include <fts.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

DSTOR_DEFINE_CLEANUP(FTS *, fts_close)

static int make_room(struct pack_sources *sources)
{
	size_t capacity = 2 * sources->capacity + 64;
	struct dstor_source *items = reallocarray(sources->items, capacity, sizeof(*items));

	if (items)
		sources->items = items;

	char **paths = items ? reallocarray(sources->paths, capacity, sizeof(*paths)) : NULL;

	if (!paths)
		return dstor_fail(ENOMEM, "no memory for %zu files", capacity);
	sources->paths = paths;
	sources->capacity = capacity;
	return 0;
}

static int add_file(struct pack_sources *sources, const FTSENT *entry, const char *input)
{
	int r = sources->count == sources->capacity ? make_room(sources) : 0;

	if (r < 0)
		return r;

	char *path = strdup(entry->fts_path);

	if (!path)
		return dstor_fail(ENOMEM, "no memory for %zu files", sources->count);

	const char *name = entry->fts_level == FTS_ROOTLEVEL ? basename(path) : path + strlen(input);

	sources->paths[sources->count] = path;
	sources->items[sources->count++] =
		(struct dstor_source){.name = name + strspn(name, "/"), .path = path};
	dstor_cli_progress("Finding files: %zu", sources->count);
	return 0;
}

/* An error for an input that was asked for by name, and a note for one that merely lies in a folder. */
static int leave_out(const FTSENT *entry, const char *reason)
{
	if (entry->fts_level == FTS_ROOTLEVEL)
		return dstor_fail(EINVAL, "cannot pack %s: it is %s", entry->fts_path, reason);
	dstor_cli_message("leaving out %s: it is %s", entry->fts_path, reason);
	return 0;
}

static int visit(struct pack_sources *sources, const FTSENT *entry, const char *input,
		 const struct stat *output)
{
	switch (entry->fts_info) {
	case FTS_D:
	case FTS_DP:
		return 0;
	case FTS_F:
		if (output && entry->fts_statp->st_dev == output->st_dev &&
		    entry->fts_statp->st_ino == output->st_ino)
			return leave_out(entry, "the archive being written");
		return add_file(sources, entry, input);
	case FTS_DEFAULT:
		return leave_out(entry, "neither a regular file nor a folder");
	case FTS_DC:
		return dstor_fail(ELOOP, "cannot pack %s: it leads back to a folder above it",
				  entry->fts_path);
	case FTS_SLNONE:
		return dstor_fail(ENOENT, "cannot pack %s: it is a symbolic link to nothing",
				  entry->fts_path);
	default:
		errno = entry->fts_errno;
		return dstor_fail_errno("cannot read %s", entry->fts_path);
	}
}

static int scan_input(struct pack_sources *sources, char *input, const struct stat *output)
{
	DSTOR_CLEANUP(fts_closep) FTS *walk = fts_open((char *[]){input, NULL}, FTS_LOGICAL, NULL);

	if (!walk)
		return dstor_fail_errno("cannot read '%s'", input);
	for (;;) {
		errno = 0;

		const FTSENT *entry = fts_read(walk);

		if (!entry)
			return errno ? dstor_fail_errno("cannot read %s", input) : 0;

		int r = visit(sources, entry, input, output);

		if (r < 0)
			return r;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct dstor_source *)a)->name, ((const struct dstor_source *)b)->name);
}

int pack_sources_scan(struct pack_sources *sources, char *const *inputs, size_t count, const char *output)
{
	struct stat status;
	bool output_exists = stat(output, &status) == 0;

	for (size_t i = 0; i < count; i++) {
		int r = scan_input(sources, inputs[i], output_exists ? &status : NULL);

		if (r < 0)
			return r;
	}
	if (sources->count)
		qsort(sources->items, sources->count, sizeof(*sources->items), compare_names);
	return 0;
}

void pack_sources_deinit(struct pack_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		free(sources->paths[i]);
	free(sources->paths);
	free(sources->items);
}

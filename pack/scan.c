#include "pack/sources.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"

#include <fts.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

DSTOR_DEFINE_CLEANUP(FTS *, fts_close)

struct pack_path {
	size_t input;
	char text[];
};

struct scan {
	struct pack_sources *sources;
	char *input;
	size_t input_index;
	struct stat archive, cache, report; /* all zero for one that does not exist */
};

static int add_file(const struct scan *scan, const FTSENT *entry)
{
	struct pack_sources *sources = scan->sources;

	if (DSTOR_RESERVE(sources->items, sources->item_room, sources->count + 1) < 0 ||
	    DSTOR_RESERVE(sources->paths, sources->path_room, sources->path_count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for %zu files", sources->count);

	size_t size = strlen(entry->fts_path) + 1;
	struct pack_path *path = malloc(sizeof(*path) + size);

	if (!path)
		return dstor_fail(ENOMEM, "no memory for %zu files", sources->count);
	path->input = scan->input_index;
	memcpy(path->text, entry->fts_path, size);

	const char *name =
		entry->fts_level == FTS_ROOTLEVEL ? basename(path->text) : path->text + strlen(scan->input);

	sources->paths[sources->path_count++] = path;
	sources->items[sources->count++] =
		(struct dstor_source){.name = name + strspn(name, "/"), .path = path->text};
	dstor_cli_progress("Finding files: %zu", sources->count);
	return 0;
}

size_t pack_source_input(const struct dstor_source *source)
{
	return ((const struct pack_path *)(source->path - offsetof(struct pack_path, text)))->input;
}

/* An error for an input that was asked for by name, and a note for one that merely lies in a folder. */
static int leave_out(const FTSENT *entry, const char *reason)
{
	if (entry->fts_level == FTS_ROOTLEVEL)
		return dstor_fail(EINVAL, "cannot pack %s: it is %s", entry->fts_path, reason);
	dstor_cli_message("leaving out %s: it is %s", entry->fts_path, reason);
	return 0;
}

static bool is_same(const FTSENT *entry, const struct stat *status)
{
	return entry->fts_statp->st_dev == status->st_dev && entry->fts_statp->st_ino == status->st_ino;
}

static int visit(const struct scan *scan, FTS *walk, FTSENT *entry)
{
	switch (entry->fts_info) {
	case FTS_D:
		if (!is_same(entry, &scan->cache))
			return 0;
		fts_set(walk, entry, FTS_SKIP);
		return leave_out(entry, "the cache");
	case FTS_DP:
		return 0;
	case FTS_F:
		if (is_same(entry, &scan->archive))
			return leave_out(entry, "the archive being written");
		return is_same(entry, &scan->report) ? leave_out(entry, "the report being written")
						     : add_file(scan, entry);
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

static int scan_input(const struct scan *scan)
{
	char *input = scan->input;
	DSTOR_CLEANUP(fts_closep) FTS *walk = fts_open((char *[]){input, NULL}, FTS_LOGICAL, NULL);

	if (!walk)
		return dstor_fail_errno("cannot read '%s'", input);
	for (;;) {
		errno = 0;

		FTSENT *entry = fts_read(walk);

		if (!entry)
			return errno ? dstor_fail_errno("cannot read %s", input) : 0;

		int r = visit(scan, walk, entry);

		if (r < 0)
			return r;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct dstor_source *)a)->name, ((const struct dstor_source *)b)->name);
}

void pack_sources_sort(struct pack_sources *sources)
{
	if (sources->count)
		qsort(sources->items, sources->count, sizeof(*sources->items), compare_names);
}

const struct dstor_source *pack_sources_find(const struct pack_sources *sources, const char *name)
{
	const struct dstor_source wanted = {.name = name};

	return sources->count
		       ? bsearch(&wanted, sources->items, sources->count, sizeof(wanted), compare_names)
		       : NULL;
}

static int compare_with_start(const void *start, const void *source)
{
	return strncmp(start, ((const struct dstor_source *)source)->name, strlen(start));
}

bool pack_sources_have_folder(const struct pack_sources *sources, const char *folder)
{
	return sources->count &&
	       bsearch(folder, sources->items, sources->count, sizeof(*sources->items), compare_with_start);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 ? status : (struct stat){0};
}

int pack_sources_scan(struct pack_sources *sources, char *const *inputs, size_t count,
		      const struct pack_outputs *outputs)
{
	struct scan scan = {.sources = sources,
			    .archive = status_of(outputs->archive),
			    .cache = status_of(outputs->cache),
			    .report = status_of(outputs->report)};

	for (; scan.input_index < count; scan.input_index++) {
		scan.input = inputs[scan.input_index];

		int r = scan_input(&scan);

		if (r < 0)
			return r;
	}
	pack_sources_sort(sources);
	return 0;
}

void pack_sources_deinit(struct pack_sources *sources)
{
	for (size_t i = 0; i < sources->path_count; i++)
		free(sources->paths[i]);
	free(sources->paths);
	free(sources->items);
}

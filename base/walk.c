#include "base/walk.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

DSTOR_DEFINE_CLEANUP(FTS *, fts_close)

static int compare_names(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

int dstor_walk_files(char **paths, dstor_walk_visitor *visit, void *context)
{
	DSTOR_CLEANUP(fts_closep) FTS *tree = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	int r = tree ? 0 : dstor_fail_errno("cannot read the textures");

	for (const FTSENT *entry; r == 0 && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F)
			r = visit(context, entry->fts_path, entry->fts_level == FTS_ROOTLEVEL);
		else if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR ||
			 entry->fts_info == FTS_ERR)
			r = dstor_fail(EIO, "cannot read %s: %s", entry->fts_path,
				       strerror(entry->fts_errno));
	}
	return r;
}

int dstor_walk_check_paths(char **paths)
{
	for (; *paths; paths++)
		if (access(*paths, R_OK) < 0)
			return dstor_fail_errno("cannot read %s", *paths);
	return 0;
}

int dstor_walk_read(const char *path, void **bytes, size_t *size)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot read %s", path);
	*size = status.st_size;
	*bytes = malloc(*size + 1);

	int r = *bytes ? dstor_pread_all(fd, *bytes, *size, 0) : -ENOMEM;

	return r < 0 ? dstor_fail(-r, "cannot read %s: %s", path, strerror(-r)) : 0;
}

int dstor_walk_result(const char *path, int result)
{
	if (result == -ENOTSUP) {
		dstor_cli_message("%s is left out: %s", path, dstor_error_text());
		return 0;
	}
	return result < 0 ? dstor_fail(-result, "%s: %s", path, dstor_error_text()) : 0;
}

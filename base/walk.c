#include "base/walk.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <fts.h>
#include <string.h>

DSTOR_DEFINE_CLEANUP(FTS *, fts_close)

static int compare_names(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

int dstor_walk_files(char **paths, dstor_walk_visitor *visit, void *context)
{
	DSTOR_CLEANUP(fts_closep) FTS *tree = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	int r = tree ? 0 : dstor_fail_errno("cannot list the files");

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

#include "archive/archive.h"

#include "archive/cleanup.h"
#include "base/error.h"
#include "client/connection.h"
#include "client/inspect.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	OPEN_ATTEMPTS = 16
};

DSTOR_DEFINE_CLEANUP(struct dstor_file *, dstor_file_close)

/* The index has a descriptor of its own, since it belongs in the page cache and the streams do not. */
static int open_for_index(const char *path, struct stat *status)
{
	/* Without O_NONBLOCK, a FIFO would wait here for a writer. */
	DSTOR_CLEANUP(dstor_closep)
	int fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));

	if (fd < 0 || fstat(fd, status) < 0)
		return dstor_fail_errno("cannot open %s", path);
	if (S_ISDIR(status->st_mode))
		return dstor_fail(EISDIR, "%s is a folder, not an archive", path);
	if (!S_ISREG(status->st_mode) && !S_ISBLK(status->st_mode))
		return dstor_fail(EINVAL, "%s is neither a regular file nor a block device", path);
	return dstor_take_fd(&fd);
}

/* Opens one file twice, although @path may be given to another between the two. Returns the index's. */
static int open_both(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out)
{
	for (unsigned attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
		DSTOR_CLEANUP(dstor_file_closep) struct dstor_file *file = NULL;
		struct stat ours = {0}, theirs;
		int r = ds ? dstor_file_open(ds, path, flags, &file) : 0;

		if (r < 0)
			return r;

		DSTOR_CLEANUP(dstor_closep) int fd = open_for_index(path, &ours);

		if (fd < 0 || !file)
			return dstor_take_fd(&fd);
		if (fstat(dstor_file_fd(file), &theirs) < 0)
			return dstor_fail_errno("cannot examine %s", path);
		if (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino) {
			*out = DSTOR_TAKE(file);
			return dstor_take_fd(&fd);
		}
	}
	return dstor_fail(EBUSY, "%s keeps being replaced while it is opened", path);
}

static int open_local(struct dstor_archive *archive, struct dstor *ds, const char *path, uint32_t flags)
{
	int fd = open_both(ds, path, flags, &archive->file);

	return fd < 0 ? fd : dstor_index_init(&archive->index, fd, NULL, path);
}

static int open_export(struct dstor_archive *archive, struct dstor *ds, const char *path, uint32_t flags)
{
	const struct dstor_options options = {.struct_size = sizeof(options), .host = DSTOR_HOST_DAEMON};
	struct dstor_fetcher *fetcher = NULL;
	struct dstor_file *file = NULL;
	int r = ds ? 0 : dstor_connect(&options, &archive->own_ds);

	if (r < 0)
		return dstor_fail(-r, "cannot open %s without a daemon: %s", path, dstor_error_text());
	r = dstor_file_open(ds ? ds : archive->own_ds, path, flags, &file);
	if (r < 0)
		return r;
	/* Otherwise the file goes with our own connection. */
	if (ds)
		archive->file = file;
	r = dstor_fetcher_new(ds ? ds : archive->own_ds, file, &fetcher);
	if (r < 0)
		return dstor_fail(-r, "cannot open %s: %s", path, dstor_error_text());
	return dstor_index_init(&archive->index, -1, fetcher, path);
}

static int open_archive(struct dstor *ds, const char *path, uint32_t flags, struct dstor_archive **out)
{
	if (!path)
		return dstor_fail(EINVAL, "the archive's path is NULL");
	if (flags & ~(DSTOR_FILE_DIRECT | DSTOR_FILE_CACHED))
		return dstor_fail(EINVAL, "unknown flags %#x for %s", flags, path);

	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = malloc(sizeof(*archive));

	if (!archive)
		return dstor_fail(ENOMEM, "no memory to open %s", path);
	*archive = (struct dstor_archive){.index = {.fd = -1, .read_lock = PTHREAD_MUTEX_INITIALIZER},
					  .debug = ds ? ds->debug : 0};

	int r = dstor_path_is_export(path) ? open_export(archive, ds, path, flags)
					   : open_local(archive, ds, path, flags);

	if (r == 0)
		*out = DSTOR_TAKE(archive);
	return r;
}

int dstor_archive_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_archive **out)
{
	int r = open_archive(ds, path, flags, out);

	return r < 0 && ds ? dstor_debug_call(ds->debug, r, __func__, NULL, NULL) : r;
}

int dstor_archive_report(const struct dstor_archive *archive, const char *function, int result)
{
	return result < 0 ? dstor_debug_call(archive->debug, result, function, NULL, NULL) : result;
}

void dstor_archive_close(struct dstor_archive *archive)
{
	if (!archive)
		return;
	dstor_index_deinit(&archive->index);
	dstor_file_close(archive->file);
	dstor_disconnect(archive->own_ds);
	free(archive);
}

int dstor_archive_read_index(struct dstor_archive *archive)
{
	return dstor_archive_report(archive, __func__, dstor_index_read_all(&archive->index));
}

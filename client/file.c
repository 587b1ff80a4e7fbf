#include "base/cleanup.h"
#include "client/inspect.h"
#include "client/resource.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static void file_free(struct dstor_resource *resource)
{
	struct dstor_file *file = (struct dstor_file *)resource;

	close(file->fd);
	dstor_handle_release(resource->ds, file->handle);
	free(file);
}

static int open_for_reading(struct dstor *ds, const char *path)
{
	/* Without O_NONBLOCK a FIFO would hang here, before we could refuse it. */
	const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int fd = (int)TEMP_FAILURE_RETRY(open(path, flags));

	/* Files that the program has closed may be done with by now. */
	if (fd < 0 && errno == EMFILE) {
		dstor_resources_sweep(ds);
		fd = (int)TEMP_FAILURE_RETRY(open(path, flags));
	}
	return fd < 0 ? dstor_fail_errno("cannot open %s", path) : fd;
}

static int measure(int fd, const char *path, uint64_t *size)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot examine %s", path);
	if (S_ISDIR(status.st_mode))
		return dstor_fail(EISDIR, "%s is a folder", path);
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return dstor_fail(EINVAL, "%s is neither a regular file nor a block device", path);

	off_t end = S_ISBLK(status.st_mode) ? lseek(fd, 0, SEEK_END) : status.st_size;

	if (end < 0)
		return dstor_fail_errno("cannot find the end of %s", path);
	*size = (uint64_t)end;
	return 0;
}

/* Either way this clears O_NONBLOCK. */
static int choose_path(int fd, const char *path, uint32_t flags)
{
	if (flags != DSTOR_FILE_CACHED && fcntl(fd, F_SETFL, O_DIRECT) == 0)
		return 0;
	if (flags == DSTOR_FILE_DIRECT)
		return dstor_fail_errno("the file system of %s has no direct reads", path);
	return fcntl(fd, F_SETFL, 0) < 0 ? dstor_fail_errno("cannot set the flags of %s", path) : 0;
}

int dstor_file_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out)
{
	if (flags > DSTOR_FILE_CACHED)
		return dstor_fail(EINVAL, "file flags %#x are not 0, DSTOR_FILE_DIRECT or DSTOR_FILE_CACHED",
				  flags);
	if (!path)
		return dstor_fail(EINVAL, "the path is NULL");

	size_t path_size = strlen(path) + 1;
	DSTOR_CLEANUP(dstor_freep) struct dstor_file *file = calloc(1, sizeof(*file) + path_size);
	struct dstor_message message = {.type = DSTOR_MESSAGE_ADD_FILE};

	if (!file)
		return dstor_fail(ENOMEM, "out of memory");
	memcpy(file->path, path, path_size);
	dstor_message_set_name(&message, path);

	DSTOR_CLEANUP(dstor_closep) int fd = open_for_reading(ds, path);
	int r = fd < 0 ? fd : measure(fd, path, &file->size);

	if (r == 0)
		r = choose_path(fd, path, flags);
	if (r < 0)
		return r;
	r = dstor_handle_add(ds, &message, fd, NULL, &file->handle);
	if (r < 0)
		return dstor_fail(-r, "cannot open %s: %s", path, dstor_error_text());

	file->fd = dstor_take_fd(&fd);
	dstor_resource_add(&file->resource, ds, file_free);
	*out = DSTOR_TAKE(file);
	return 0;
}

uint64_t dstor_file_size(const struct dstor_file *file)
{
	return file->size;
}

int dstor_file_fd(const struct dstor_file *file)
{
	return file->fd;
}

void dstor_file_close(struct dstor_file *file)
{
	if (file)
		dstor_resource_release(&file->resource);
}

#include "base/cleanup.h"
#include "client/inspect.h"
#include "client/resource.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

_Static_assert((int)DSTOR_FILE_DIRECT == DSTOR_EXPORTED_DIRECT &&
		       (int)DSTOR_FILE_CACHED == DSTOR_EXPORTED_CACHED,
	       "flags go on the wire as they are");

static void file_free(struct dstor_resource *resource)
{
	struct dstor_file *file = (struct dstor_file *)resource;

	dstor_handle_release(resource->ds, file->handle);
	dstor_closep(&file->fd);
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

	/* Not by seeking, since the offset may be the program's. */
	*size = (uint64_t)status.st_size;
	if (S_ISBLK(status.st_mode) && ioctl(fd, BLKGETSIZE64, size) < 0)
		return dstor_fail_errno("cannot find the end of %s", path);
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

static int check_flags(uint32_t flags)
{
	if (flags <= DSTOR_FILE_CACHED)
		return 0;
	return dstor_fail(EINVAL, "file flags %#x are not 0, DSTOR_FILE_DIRECT or DSTOR_FILE_CACHED", flags);
}

/* Takes *@fd, which may be -1, on success. The caller sets the size and the way of reading. */
static int add(struct dstor *ds, struct dstor_message *message, int *fd, const char *path,
	       struct dstor_file **out)
{
	size_t path_size = strlen(path) + 1;
	DSTOR_CLEANUP(dstor_freep) struct dstor_file *file = calloc(1, sizeof(*file) + path_size);

	if (!file)
		return dstor_fail(ENOMEM, "out of memory");
	memcpy(file->path, path, path_size);

	int r = dstor_handle_add(ds, message, *fd, NULL, &file->handle);

	if (r < 0) {
		dstor_error_set("cannot open %s: %s", path, dstor_error_text());
		return r;
	}
	file->fd = dstor_take_fd(fd);
	dstor_resource_add(&file->resource, ds, file_free);
	*out = DSTOR_TAKE(file);
	return 0;
}

static int add_file(struct dstor *ds, int *fd, const char *path, uint64_t size, struct dstor_file **out)
{
	struct dstor_message message = {.type = DSTOR_MESSAGE_ADD_FILE};

	dstor_message_set_name(&message, path);

	int r = add(ds, &message, fd, path, out);

	if (r < 0)
		return r;
	(*out)->size = size;
	(*out)->direct = fcntl((*out)->fd, F_GETFL) & O_DIRECT;
	return 0;
}

bool dstor_path_is_export(const char *path)
{
	return strncmp(path, DSTOR_EXPORT_PREFIX, strlen(DSTOR_EXPORT_PREFIX)) == 0;
}

static int open_export(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out)
{
	struct dstor_message message = {.type = DSTOR_MESSAGE_ADD_EXPORT, .body.exported.flags = flags};
	const char *name = path + strlen(DSTOR_EXPORT_PREFIX);

	if (strlen(name) >= sizeof(message.text))
		return dstor_fail(ENAMETOOLONG, "cannot open %.100s...: at most %zu bytes may follow '%s'",
				  path, sizeof(message.text) - 1, DSTOR_EXPORT_PREFIX);
	dstor_message_set_name(&message, name);

	int r = add(ds, &message, &(int){-1}, path, out);

	/* That daemon may well be the one with this export. */
	if (r < 0 && ds->passed_over[0])
		return dstor_fail(-r, "%s; %s", dstor_error_text(), ds->passed_over);
	if (r < 0)
		return r;
	(*out)->size = message.body.exported.size;
	(*out)->direct = message.body.exported.flags == DSTOR_EXPORTED_DIRECT;
	return 0;
}

static int open_path(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out)
{
	if (!path)
		return dstor_fail(EINVAL, "the path is NULL");
	if (dstor_path_is_export(path))
		return open_export(ds, path, flags, out);

	DSTOR_CLEANUP(dstor_closep) int fd = open_for_reading(ds, path);
	uint64_t size = 0;
	int r = fd < 0 ? fd : measure(fd, path, &size);

	if (r == 0)
		r = choose_path(fd, path, flags);
	return r < 0 ? r : add_file(ds, &fd, path, size, out);
}

int dstor_file_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_file **out)
{
	int r = check_flags(flags);

	return DSTOR_REPORTED(ds, NULL, r < 0 ? r : open_path(ds, path, flags, out));
}

/* A copy shares the flags of the program's descriptor, so they have to suit as they are. */
static int copy_descriptor(int theirs, int their_flags, const char *name, uint32_t flags)
{
	if (flags == (their_flags & O_DIRECT ? DSTOR_FILE_CACHED : DSTOR_FILE_DIRECT))
		return dstor_fail(EINVAL, "%s is open %s O_DIRECT, and cannot be opened again: %s", name,
				  their_flags & O_DIRECT ? "with" : "without", dstor_error_text());

	int fd = fcntl(theirs, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? dstor_fail_errno("cannot open %s", name) : fd;
}

static int open_descriptor(struct dstor *ds, int theirs, uint32_t flags, struct dstor_file **out)
{
	int their_flags = fcntl(theirs, F_GETFL);
	char name[PATH_MAX] = "";
	char link[64];
	uint64_t size = 0;

	/* Opening it again would grant what the descriptor does not. */
	if (their_flags < 0 || (their_flags & O_PATH) || (their_flags & O_ACCMODE) == O_WRONLY)
		return dstor_fail(EBADF, "descriptor %d is not open for reading", theirs);
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", theirs);
	if (readlink(link, name, sizeof(name) - 1) < 0)
		snprintf(name, sizeof(name), "descriptor %d", theirs);

	int r = measure(theirs, name, &size);

	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_closep) int fd = open_for_reading(ds, link);

	if (fd >= 0)
		r = choose_path(fd, name, flags);
	else
		r = fd = copy_descriptor(theirs, their_flags, name, flags);
	return r < 0 ? r : add_file(ds, &fd, name, size, out);
}

int dstor_file_open_fd(struct dstor *ds, int fd, uint32_t flags, struct dstor_file **out)
{
	int r = check_flags(flags);

	return DSTOR_REPORTED(ds, NULL, r < 0 ? r : open_descriptor(ds, fd, flags, out));
}

uint64_t dstor_file_size(const struct dstor_file *file)
{
	return file->size;
}

int dstor_file_fd(const struct dstor_file *file)
{
	return file->fd;
}

bool dstor_file_is_direct(const struct dstor_file *file)
{
	return file->direct;
}

void dstor_file_close(struct dstor_file *file)
{
	if (file)
		dstor_resource_release(&file->resource);
}

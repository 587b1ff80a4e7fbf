#include "encode/output.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

static _Thread_local struct {
	char name[32];
	int folder_fd;
	atomic_bool may_exist;
} hidden;

/* Comes before the name is made, so that no signal falls between the two. */
static int choose_hidden_name(int folder_fd)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return dstor_negative(errno);
	snprintf(hidden.name, sizeof(hidden.name), ".dspack-%016" PRIx64, number);
	hidden.folder_fd = folder_fd;
	hidden.may_exist = true;
	return 0;
}

void dstor_output_abandon(void)
{
	if (hidden.may_exist)
		unlinkat(hidden.folder_fd, hidden.name, 0);
	hidden.may_exist = false;
}

static int create(struct dstor_output *output, int folder_fd)
{
	/* Without privilege, only /proc can give a name to a file that has none. */
	if (access("/proc/self/fd", X_OK) == 0) {
		output->fd = openat(folder_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
		if (output->fd >= 0)
			return 0;
		if (errno != EOPNOTSUPP)
			return dstor_negative(errno);
	}

	int r = choose_hidden_name(folder_fd);

	if (r < 0)
		return r;
	output->fd = openat(folder_fd, hidden.name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
	hidden.may_exist = output->fd >= 0;
	return output->fd < 0 ? dstor_negative(errno) : 0;
}

/* As far as we may, and the file system can. Another group gets no more than everyone had. */
static void inherit_rights(int fd, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;

	if (fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, (uid_t)-1, old->st_gid) < 0)
		mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
	fchmod(fd, mode);
}

int dstor_output_open(struct dstor_output *output, int folder_fd, const char *name)
{
	*output = (struct dstor_output){.fd = -1, .folder_fd = folder_fd, .name = name};

	struct stat old;
	int r = create(output, folder_fd);

	if (r == 0 && name && fstatat(folder_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(old.st_mode))
		inherit_rights(output->fd, &old);
	return r;
}

int dstor_output_open_path(struct dstor_output *output, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (!exists && (errno != ENOENT || !*path))
		return dstor_fail_errno("cannot write %s", path);
	if (exists && !S_ISREG(status.st_mode))
		return dstor_fail(EINVAL, "cannot write %s: it is not a regular file", path);

	DSTOR_CLEANUP(dstor_freep) char *target = exists ? realpath(path, NULL) : strdup(path);

	if (!target)
		return dstor_fail_errno("cannot write %s", path);

	char *slash = strrchr(target, '/');
	const char *folder = !slash ? "." : slash == target ? "/" : target;

	if (slash)
		*slash = '\0';

	int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder_fd < 0)
		return dstor_fail_errno("cannot write %s", path);

	int r = dstor_output_open(output, folder_fd, slash ? slash + 1 : target);

	output->own_path = DSTOR_TAKE(target);
	return r < 0 ? dstor_fail(-r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

static int link_as(const struct dstor_output *output, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", output->fd);
	return linkat(AT_FDCWD, path, output->folder_fd, name, AT_SYMLINK_FOLLOW) < 0 ? dstor_negative(errno)
										      : 0;
}

int dstor_output_publish(struct dstor_output *output)
{
	if (!hidden.may_exist) {
		int r = link_as(output, output->name);

		/* A link cannot replace a file, but a rename can. */
		if (r != -EEXIST)
			return r;
		r = choose_hidden_name(output->folder_fd);
		if (r >= 0)
			r = link_as(output, hidden.name);
		if (r < 0)
			return r;
	}

	/* NFS reports a full disk only here. */
	if (close(dstor_take_fd(&output->fd)) < 0 ||
	    renameat(output->folder_fd, hidden.name, output->folder_fd, output->name) < 0)
		return dstor_negative(errno);
	hidden.may_exist = false;
	return 0;
}

void dstor_output_close(struct dstor_output *output)
{
	dstor_closep(&output->fd);
	dstor_output_abandon();
	if (output->own_path)
		dstor_closep(&output->folder_fd);
	free(DSTOR_TAKE(output->own_path));
}

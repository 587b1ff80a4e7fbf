#include "daemon/claim.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

bool path_is_file(const char *path, const struct stat *identity)
{
	struct stat now;

	return lstat(path, &now) == 0 && now.st_dev == identity->st_dev && now.st_ino == identity->st_ino;
}

static int lock(struct claim *claim, const char *path)
{
	snprintf(claim->lock_path, sizeof(claim->lock_path), "%s.lock", path);

	while (claim->lock_fd < 0) {
		DSTOR_CLEANUP(dstor_closep)
		int fd = open(claim->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) < 0)
			return dstor_fail_errno("cannot listen on %s: cannot make %s", path,
						claim->lock_path);
		if (!S_ISREG(status.st_mode) || status.st_size > 0)
			return dstor_fail(EEXIST, "cannot listen on %s: %s exists and is not a lock file",
					  path, claim->lock_path);
		if (flock(fd, LOCK_EX | LOCK_NB) < 0)
			return errno == EWOULDBLOCK
				       ? dstor_fail(EADDRINUSE, "another daemon is starting on %s", path)
				       : dstor_fail_errno("cannot lock %s", claim->lock_path);

		/* The last holder may have removed the file since we opened it. */
		if (path_is_file(claim->lock_path, &status))
			claim->lock_fd = dstor_take_fd(&fd);
	}
	return 0;
}

static int remove_if_stale(const char *path)
{
	struct sockaddr_un address;
	struct stat status;
	int r = dstor_address_init(&address, path);

	if (r < 0)
		return r;
	if (lstat(path, &status) < 0)
		return errno == ENOENT ? 0 : dstor_fail_errno("cannot listen on %s", path);
	if (!S_ISSOCK(status.st_mode))
		return dstor_fail(EEXIST, "%s exists and is not a socket", path);

	/* Only a dead socket refuses a datagram socket. A live one has the wrong type, and sleeps on. */
	DSTOR_CLEANUP(dstor_closep) int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (probe >= 0 &&
	    (connect(probe, (struct sockaddr *)&address, sizeof(address)) == 0 || errno == EPROTOTYPE))
		return dstor_fail(EADDRINUSE, "a daemon already listens on %s", path);
	if (errno != ECONNREFUSED && errno != ENOENT)
		return dstor_fail_errno("cannot tell whether %s is in use", path);
	if (unlink(path) < 0 && errno != ENOENT)
		return dstor_fail_errno("cannot remove the stale socket %s", path);
	return 0;
}

int claim_take(struct claim *claim, const char *path)
{
	int r = lock(claim, path);

	return r < 0 ? r : remove_if_stale(path);
}

void claim_release(struct claim *claim)
{
	if (claim->lock_fd >= 0)
		unlink(claim->lock_path);
	dstor_closep(&claim->lock_fd);
}

#include "proto/address.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <string.h>
#include <sys/socket.h>

bool dstor_address_of_user(char path[DSTOR_ADDRESS_PATH_MAX])
{
	const char *folder = secure_getenv("XDG_RUNTIME_DIR");

	if (!folder || !*folder)
		return false;
	snprintf(path, DSTOR_ADDRESS_PATH_MAX, "%s/dstor/socket", folder);
	return true;
}

void dstor_address_candidates(const char *path, struct dstor_address_candidates *candidates)
{
	if (!path || !*path)
		path = secure_getenv("DSTOR_SOCKET");

	candidates->named = path && *path;
	candidates->count = !candidates->named && dstor_address_of_user(candidates->paths[0]);
	snprintf(candidates->paths[candidates->count++], DSTOR_ADDRESS_PATH_MAX, "%s",
		 candidates->named ? path : DSTOR_SYSTEM_SOCKET);
}

int dstor_address_init(struct sockaddr_un *address, const char *path)
{
	size_t length = strlen(path);

	if (length == 0)
		return dstor_fail(EINVAL, "the socket's path is empty");
	if (length >= sizeof(address->sun_path))
		return dstor_fail(ENAMETOOLONG, "%s: a socket's path has at most %zu bytes", path,
				  sizeof(address->sun_path) - 1);
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(address->sun_path, path, length);
	return 0;
}

int dstor_address_connect(const char *path, int type)
{
	struct sockaddr_un address;
	int r = dstor_address_init(&address, path);

	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_closep) int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	if (fd < 0 || TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) < 0)
		return dstor_fail_errno("cannot connect to %s", path);
	return dstor_take_fd(&fd);
}

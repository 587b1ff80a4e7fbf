#include "bench/encode/peer.h"

#include "base/error.h"
#include "bench/library.h"

#include <dlfcn.h>

int peer_load(struct peer *peer, const char *path)
{
	void *library;
	int r = library_load(path, &library);

	if (r < 0)
		return r;

	peer_name_fn *name = dlsym(library, "peer_name");

	peer->encode = dlsym(library, "peer_encode");
	if (!name || !peer->encode)
		return dstor_fail(EINVAL, "%s lacks peer_name() or peer_encode(): see dsbench(1)", path);
	peer->name = name();
	return 0;
}

#include "bench/library.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <dlfcn.h>

int library_load(const char *path, void **library)
{
	/* dlopen() would look for a bare name among the system's libraries. */
	DSTOR_CLEANUP(dstor_freep) char *whole = realpath(path, NULL);

	if (!whole)
		return dstor_fail_errno("cannot load %s", path);
	*library = dlopen(whole, RTLD_NOW);
	return *library ? 0 : dstor_fail(EINVAL, "cannot load %s", dlerror());
}

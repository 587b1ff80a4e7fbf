/* The archives that releases have written, in a folder for each. */
#pragma once

#include "tests/support/support.h"

#include <glob.h>

/* The caller frees these with globfree(). */
static inline glob_t golden_paths(void)
{
	glob_t paths;

	cr_assert_eq(glob(GOLDEN_FOLDER "/*/*.dspk", 0, NULL, &paths), 0, "there are no golden archives");
	return paths;
}

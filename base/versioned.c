#include "base/versioned.h"

#include "base/error.h"
#include "base/util.h"
#include "base/version.h"

#include <string.h>

/* No struct will grow this far, so a larger size was never initialised. */
enum {
	STRUCT_SIZE_MAX = 4096
};

static int size_of(const void *theirs, size_t first_size)
{
	uint32_t size = *(const uint32_t *)theirs;

	if (size && (size < first_size || size > STRUCT_SIZE_MAX))
		return dstor_fail(EINVAL, "struct_size is %u: set it to the struct's sizeof", size);
	return (int)(size ? size : first_size);
}

int dstor_versioned_read(void *ours, size_t our_size, size_t first_size, const void *theirs)
{
	memset(ours, 0, our_size);
	if (!theirs)
		return 0;

	int size = size_of(theirs, first_size);

	if (size < 0)
		return size;
	for (size_t i = our_size; i < (size_t)size; i++)
		if (((const char *)theirs)[i])
			return dstor_fail(ENOTSUP,
					  "the field at byte %zu is newer than libdstor " DSTOR_VERSION, i);
	memcpy(ours, theirs, dstor_min(our_size, size));
	return 0;
}

int dstor_versioned_write(void *theirs, const void *ours, size_t our_size, size_t first_size)
{
	const size_t skip = sizeof(uint32_t);
	int size = size_of(theirs, first_size);

	if (size < 0)
		return size;
	memset((char *)theirs + skip, 0, size - skip);
	memcpy((char *)theirs + skip, (const char *)ours + skip, dstor_min(our_size, size) - skip);
	return 0;
}

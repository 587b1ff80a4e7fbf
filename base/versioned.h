/* Public structs that open with the caller's `uint32_t struct_size`, so that they can grow. */
#pragma once

#include <stddef.h>

/* A struct's first size is given by its last field in that release, so it stays right when more follow. */
#define DSTOR_SIZE_UP_TO(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Here, since queues, residencies and Vulkan contexts all give one. */
#define DSTOR_ERROR_FIRST_SIZE DSTOR_SIZE_UP_TO(struct dstor_error, reserved)

/*
 * Copies the caller's @theirs (or NULL) to @ours, with zero for what it lacks. A struct_size of 0 counts as
 * @first_size, the size in the first release. Fails if it is less than that, or if a field beyond @our_size
 * is set.
 */
int dstor_versioned_read(void *ours, size_t our_size, size_t first_size, const void *theirs);

/* The other way: fills as much of @theirs as it has room for, and leaves its struct_size alone. */
int dstor_versioned_write(void *theirs, const void *ours, size_t our_size, size_t first_size);

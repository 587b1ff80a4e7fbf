/*
 * The right to bind a socket's path. Finding a socket stale, removing it and listening anew are three steps,
 * so a starting daemon holds a lock on PATH.lock across them. Once it listens, that fact guards the path.
 */
#pragma once

#include "proto/address.h"

#include <sys/stat.h>

struct claim {
	int lock_fd;
	char lock_path[DSTOR_ADDRESS_PATH_MAX];
};

#define CLAIM_NONE ((struct claim){.lock_fd = -1})

/* Removes a stale socket at @path. -EADDRINUSE if one listens or is about to, -EEXIST for other files. */
int claim_take(struct claim *claim, const char *path);
void claim_release(struct claim *claim);

/* Whether @path still names the file @identity. */
bool path_is_file(const char *path, const struct stat *identity);

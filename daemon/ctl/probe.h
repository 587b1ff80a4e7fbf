/* Tries what the engine would, each time in a child, which a filter may kill or a daemon leave waiting. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	PROBE_TIMEOUT_S = 10
};

struct probe {
	int signal; /* that ended the child, which is SIGALRM after the timeout; else 0 */
	int result; /* 0 or a negative errno */
	char error[DSTOR_ERROR_TEXT_MAX];
	unsigned workers;
	int uring_error;
};

/* Starts an engine. Fills in @workers and @uring_error. */
struct probe probe_engine(void);

/* Registers @bytes with each of @rings rings. */
struct probe probe_pinning(unsigned rings, uint64_t bytes);

/* Makes a buffer as libdstor does. -ENOTSUP if it gets no huge page. */
struct probe probe_huge_page(void);

/* Connects as libdstor does. */
struct probe probe_daemon(const char *socket);

/* The number after @key, such as "Seccomp:", at the start of a line of @path; -1 without one. */
long long probe_number(const char *path, const char *key, int base);

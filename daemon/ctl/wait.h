/* For the commands that run until a time has passed or the user has had enough. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define WAIT_FOREVER UINT64_MAX

enum wait_end {
	WAIT_READABLE,
	WAIT_DEADLINE,
	WAIT_STOPPED,
};

/* The value @text of @option, such as "0.5", in nanoseconds. A wrong one is a usage error. */
uint64_t wait_parse_seconds(const char *option, const char *text);

/* From here on SIGINT, SIGTERM and SIGHUP end only a wait_until() on the descriptor that this gives. */
int wait_catch_stops(void);

/* @stops and @fd may be -1. A stop comes before the deadline, and that before @fd. */
enum wait_end wait_until(uint64_t deadline_ns, int stops, int fd);

/* Ways to watch a daemon from outside: its control socket, its log, and /proc. */
#pragma once

#include "tests/support/output.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

#include <dstor/dstor.h>

#include <jansson.h>
#include <stdbool.h>
#include <unistd.h>

#define STATS_REQUEST "{\"command\":\"stats\"}\n"

struct dstor *client_of(struct test_daemon daemon);

/* A bound socket at @path that does not listen yet. */
int bind_socket(const char *path, int type);

/* ---- The control socket. The caller releases what these return. ---- */

int control_connect(struct test_daemon daemon);
void control_send(int fd, const char *text);

/* The next line, which must be JSON; NULL once the connection has ended. */
json_t *control_receive(int fd);
json_t *stats_of(struct test_daemon daemon);

/* number_at() in fresh statistics. */
uint64_t stat_of(struct test_daemon daemon, const char *path);

/* ---- Processes ---- */

/* Sets a seccomp filter, as a container's profile does, on this test's process and its children. */
void filter_call(long call, uint32_t action);

uint64_t cpu_time_ns(pid_t pid);

/* The number after @key in a file such as /proc/PID/status. */
uint64_t proc_number(const char *path, const char *key);

/* Processes that do not outlive this one. */
#pragma once

#include <signal.h>
#include <sys/types.h>

/* As fork(), with a negative errno. The child gets @death_signal when this process ends. */
pid_t child_fork(int death_signal);

/*
 * Runs @arguments[0], looked up in $PATH unless it has a slash, with its stdout and stderr on @out and @err.
 * Returns its pid, or -ENOENT if there is no such program.
 */
pid_t child_spawn(char *const *arguments, int out, int err);

/* Waits for @pid, and fails unless its exit status is 0. The cause calls it @name. */
int child_wait(pid_t pid, const char *name);

/* A file in memory for a child's output, or a negative errno. */
int child_log_new(void);

/* Adds the first line of @log to the cause of the failure @result, and returns that. */
int child_log_explain(int log, int result);

/*
 * A file that appears whole or not at all.
 *
 * It has no name while it is written, so that even SIGKILL leaves nothing. Where the file system cannot do
 * that, it has a hidden one in the same folder. It takes the owner, group and permissions of a file that it
 * replaces. A thread has one output at a time.
 */
#pragma once

#include <stdbool.h>

struct dstor_output {
	int fd; /* readable too */
	int folder_fd;
	const char *name;
	char *own_path; /* if it was opened by a path: that, cut in two. The folder is then its own too. */
};

#define DSTOR_OUTPUT_NONE ((struct dstor_output){.fd = -1})

/* Borrows @folder_fd and @name. These two return a negative errno and set no error text. */
int dstor_output_open(struct dstor_output *output, int folder_fd, const char *name);

/* Gives the file its name. Whatever had that name is replaced, never followed or written to. */
int dstor_output_publish(struct dstor_output *output);

/* Opens a user's path, and sets the error text. Of a symbolic link, the file that it names is replaced. */
int dstor_output_open_path(struct dstor_output *output, const char *path);

/* Releases the output, and removes it unless it was published. */
void dstor_output_close(struct dstor_output *output);

/* Removes the hidden name of this thread's output. Safe in a signal handler that then ends the process. */
void dstor_output_abandon(void);

/* Whole reads and writes. These return a negative errno and set no error text: the caller knows the name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* -ENODATA if the file ends first. */
int dstor_pread_all(int fd, void *data, size_t size, uint64_t offset);
int dstor_pwrite_all(int fd, const void *data, size_t size, uint64_t offset);

/* The first line of a file in /proc or /sys, without its newline. */
int dstor_read_line(const char *path, char *line, size_t size);

/* The files that a program is given. No library calls these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* @is_named: it is one of the paths, and not in a folder. A result other than 0 ends the walk with that. */
typedef int dstor_walk_visitor(void *context, const char *path, bool is_named);

/* Visits the regular files at and below @paths, which ends with NULL, in name order. Follows links. */
int dstor_walk_files(char **paths, dstor_walk_visitor *visit, void *context);

/* So that a mistyped path does not wait for the work before its own. */
int dstor_walk_check_paths(char **paths);

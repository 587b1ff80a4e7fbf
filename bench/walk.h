#pragma once

#include <stdbool.h>

/* @is_named: it is one of the paths, and not in a folder. A result other than 0 ends the walk with that. */
typedef int walk_visitor(void *context, const char *path, bool is_named);

/* Visits the regular files at and below @paths, which ends with NULL, in name order. Follows links. */
int walk_files(char **paths, walk_visitor *visit, void *context);

/* So that a mistyped path does not wait for the work before its own. */
int walk_check_paths(char **paths);

/* The files that `dspack create` packs, with their names and in their order. */
#pragma once

#include "encode/writer.h"

struct pack_sources {
	struct dstor_source *items; /* a name is the end of its path */
	char **paths;		    /* the same paths, owned, in no order */
	size_t count;
	size_t capacity;
};

/* Finds the files of @inputs, leaves out @output, and sorts them by name. @sources starts as all zero. */
int pack_sources_scan(struct pack_sources *sources, char *const *inputs, size_t count, const char *output);
void pack_sources_deinit(struct pack_sources *sources);

/* Moves the names listed in the file @path to the front, in its order. */
int pack_sources_order(struct pack_sources *sources, const char *path);

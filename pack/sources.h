/* The files that `dspack create` packs, with their names and in their order. */
#pragma once

#include "encode/writer.h"

struct pack_sources {
	struct dstor_source *items; /* a name is the end of its path */
	size_t count, item_room;
	struct pack_path **paths; /* the same paths, owned, in no order */
	size_t path_count, path_room;
};

/* What the command itself writes. Each may be NULL. */
struct pack_outputs {
	const char *archive, *cache, *report;
};

/* Finds the files of @inputs, leaves out @outputs, and sorts them by name. @sources starts as all zero. */
int pack_sources_scan(struct pack_sources *sources, char *const *inputs, size_t count,
		      const struct pack_outputs *outputs);
void pack_sources_sort(struct pack_sources *sources);

/* They must be sorted. NULL if there is none. */
const struct dstor_source *pack_sources_find(const struct pack_sources *sources, const char *name);
/* They must be sorted, and @folder ends with its slash. */
bool pack_sources_have_folder(const struct pack_sources *sources, const char *folder);

/* Which of the inputs a file was found in. */
size_t pack_source_input(const struct dstor_source *source);
void pack_sources_deinit(struct pack_sources *sources);

/* Moves the names listed in the file @path to the front, in its order. */
int pack_sources_order(struct pack_sources *sources, const char *path);

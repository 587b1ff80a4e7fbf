/* The textures that a program is given, each read whole. No library calls this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct dstor_walked_texture {
	const char *path;
	bool is_named; /* it is one of the paths, and not in a folder */
	const void *bytes;
	size_t size;
};

/* -ENOTSUP gives a note that the file is left out. Another error ends the walk, with the path in its text. */
typedef int dstor_walked_texture_visitor(void *context, const struct dstor_walked_texture *texture);

/* Visits the files among @paths, and the DDS and KTX2 files below them, as dstor_walk_files() does. */
int dstor_walk_textures(char **paths, dstor_walked_texture_visitor *visit, void *context);

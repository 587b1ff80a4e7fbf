/*
 * The files that comparisons read. One that is not to be kept has no name, so that nothing is left however
 * the program ends. Either kind stays open until the store is released.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	DATA_FILES_MAX = 16,
	DATA_NAME_MAX = 64,
};

struct data_file {
	char name[DATA_NAME_MAX];
	char path[48]; /* below /proc: other programs can open it, and it needs no quoting */
	int fd;
};

struct data_store {
	const char *folder;
	bool keep;
	uint64_t file_size;
	struct data_file files[DATA_FILES_MAX];
	size_t count;
};

/* The next @size bytes of a file. */
typedef void data_fill(void *context, uint8_t *bytes, size_t size, uint64_t offset);

/* Writes a whole file at @path. */
typedef int data_make(void *context, const char *path);

/* @folder is where files are kept, or NULL to keep none. */
int data_store_init(struct data_store *store, const char *folder, uint64_t file_size);
void data_store_deinit(struct data_store *store);

/* These give the path of the file @name, and make it if it is not there. A name must say what is inside. */
int data_store_fill(struct data_store *store, const char *name, uint64_t size, data_fill *fill, void *context,
		    const char **path);
int data_store_make(struct data_store *store, const char *name, data_make *make, void *context,
		    const char **path);

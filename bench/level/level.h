/* A level: users' textures, repeated until they fill the size of a data file. No two streams share their
 * bytes. */
#pragma once

#include "bench/compare/data.h"
#include "encode/writer.h"

enum packing {
	PACKING_NONE,
	PACKING_LZ4,
	PACKING_ZLIB,
	PACKING_ZSTD,
	PACKING_SIZE,
	PACKING_SPEED,
	PACKING_COUNT,
};

struct level {
	struct data_store *store;
	char **paths; /* of one copy */
	size_t file_count, path_room;
	uint64_t file_bytes;
	uint32_t copies;

	/* A loaded copy: its assets start at pages, and the bytes between them stay blank. */
	uint64_t *places;
	uint8_t *expected;
	uint64_t period;
	uint64_t asset_bytes;
};

/* @paths are files or folders, and end with NULL. */
int level_init(struct level *level, char **paths, struct data_store *store);
void level_deinit(struct level *level);

/* Gives the path of the level's archive in that packing, and writes it if it is not there. */
int level_archive(const struct level *level, enum packing packing, const char **path);

/* Where in the level's memory an asset of such an archive belongs. */
uint64_t level_place(const struct level *level, uint32_t asset);

/* Blank memory for the whole level, which goes with @ds. */
int level_buffer(const struct level *level, struct dstor *ds, struct dstor_buffer **out);

/* Fails unless @buffer holds exactly the first @copies copies, which it blanks for the next load. */
int level_check(const struct level *level, struct dstor_buffer *buffer, uint32_t copies);

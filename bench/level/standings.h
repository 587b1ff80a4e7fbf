/* What came of the race for a level, set against its targets. */
#pragma once

#include "bench/compare/arena.h"
#include "bench/compare/duel.h"

enum way {
	WAY_DSTOR_SPEED,
	WAY_DSTOR_SIZE,
	WAY_FIO,
	WAY_PREAD,
	WAY_MMAP,
	WAY_LZ4,
	WAY_ZSTD,
	WAY_LIBDEFLATE,
	WAY_COUNT,
};

struct finish {
	const char *skipped; /* why, or NULL */
	uint64_t file_bytes;
	struct series elapsed_ns;
	struct series cpu_ns;
	char method[DUEL_METHOD_MAX];
};

struct standings {
	const struct arena *arena;
	uint64_t bytes; /* that a load delivers */
	uint32_t assets;
	bool cached; /* some file would not leave the page cache */
	struct finish finishes[WAY_COUNT];
};

const char *way_label(enum way way);

void standings_print(const struct standings *standings);
json_t *standings_to_json(const struct standings *standings);
int standings_draw(const struct standings *standings, const char *path);

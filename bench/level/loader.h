/* The ways to bring a level into memory. */
#pragma once

#include "bench/compare/duel.h"
#include "bench/host.h"
#include "bench/level/level.h"

struct level_job {
	const struct level *level;
	const char *path; /* of an archive of it */
	uint32_t copies;  /* so many are loaded, from the first on */
	unsigned variant;

	const struct host *host;
	struct dstor *ds;
	struct dstor_buffer *buffer; /* from level_buffer() */
	uint32_t file_flags;	     /* for dstor */
};

struct level_cost {
	double elapsed_ns;
	double cpu_ns; /* the daemon's included */
	char method[DUEL_METHOD_MAX];
};

struct level_loader {
	unsigned variant_count; /* settings to try */

	/* Where it fills the buffer, it also checks it, after the clock has stopped. */
	int (*load)(const struct level_job *job, struct level_cost *cost);
};

extern const struct level_loader level_by_dstor, level_by_pread, level_by_mmap, level_by_fio;

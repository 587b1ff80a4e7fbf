/* One run of `dsbench gpu`: what its parts share, and the rows that they add. */
#pragma once

#include "bench/compare/series.h"
#include "bench/gpu/device.h"
#include "bench/host.h"

#include <dstor/archive.h>

enum {
	ROWS_MAX = 32,
};

enum unit {
	UNIT_GB_PER_SECOND,
	UNIT_CPU_MS_PER_GB, /* for these two, less is better */
	UNIT_MS,
};

struct row {
	char name[32];
	const char *skipped; /* NULL, or why only the name is set */
	enum unit unit;
	uint64_t size;	      /* of the output in a round */
	uint64_t stored_size; /* of its source */
	struct series ours, peer;
	const char *peer_name;
	double target;	     /* for ours; 0 if there is none */
	double ratio_target; /* likewise. A ratio above 1 favours ours. */
	char note[96];
};

struct session {
	const char *path;
	uint64_t size; /* the least output of a row */
	unsigned rounds;
	bool portable;
	bool on_compute_queue;
	enum dstor_vulkan_path upload_path;

	struct host host;
	struct engine_facts engine;
	struct dstor *ds;
	struct dstor_archive *archive;
	struct dstor_gpu *gpu;
	struct corpus *corpus; /* loaded by the first part that needs it */

	struct row rows[ROWS_MAX];
	unsigned row_count;
};

/* By enum dstor_vulkan_path. AUTO has no name. */
extern const char *const upload_paths[DSTOR_VULKAN_PATH_COPY + 1];

/* In GB/s, until the caller says otherwise. It fills ours.values and peer.values, one for each round. */
struct row *session_add_row(struct session *session, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void session_print(struct session *session);
json_t *session_to_json(struct session *session);

/* The parts. */
int measure_bcpack(struct session *session);
int measure_cap(struct session *session);
int measure_formats(struct session *session);
int measure_gdeflate(struct session *session);
int measure_shuffles(struct session *session);
int measure_swizzles(struct session *session);
int measure_textures(struct session *session);
int measure_upload(struct session *session);

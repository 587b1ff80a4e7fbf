/* The two halves of `dsbench stream`. */
#pragma once

#include "bench/compare/duel.h"
#include "bench/host.h"

#include <dstor/residency.h>

enum {
	STREAM_FRAMES_IN_FLIGHT = 2
};

struct stream_settings {
	const char *path;
	unsigned rounds;
	uint64_t duration_ns;
	uint32_t textures; /* in the smaller crowd */
};

/* ---- A flight over the archive's textures, as fast as their tiles come ---- */

struct flight_result {
	struct duel duel; /* in tiles a second */
	uint32_t textures;
	uint64_t tiles; /* distinct ones, in the last lap */
	struct engine_facts engine;
	bool direct;
};

int flight_measure(const struct stream_settings *settings, const struct host *host,
		   struct flight_result *result);

/* ---- The frame's call with a crowd of huge textures, and with ten times as many ---- */

struct crowd_result {
	uint32_t textures, moving;
	struct series median_ns; /* of each round's frames */
	uint64_t p99_ns;
	uint64_t cpu_ns;			  /* the median of the calling thread's */
	uint64_t update_ns;			  /* the median without the feedback */
	double changed_regions, loads, evictions; /* in a frame */
	double tile_bytes, slot_bytes;		  /* of the heap */
};

int crowds_measure(const struct stream_settings *settings, const struct host *host,
		   struct crowd_result results[2]);

/* ---- For both ---- */

/* The update for the frame after *@frame, which it becomes. */
static inline int stream_update(struct dstor_residency *residency, uint64_t *frame,
				const struct dstor_change **changes)
{
	uint64_t ended = *frame > STREAM_FRAMES_IN_FLIGHT ? *frame - STREAM_FRAMES_IN_FLIGHT : 0;

	return dstor_residency_update(residency, ++*frame, ended, changes);
}

static inline struct dstor_residency_stats stream_stats(const struct dstor_residency *residency)
{
	struct dstor_residency_stats stats = {.struct_size = sizeof(stats)};

	dstor_residency_get_stats(residency, &stats);
	return stats;
}

/* Fails if a load has. */
int stream_check_loads(struct dstor_residency *residency);

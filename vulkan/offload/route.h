/*
 * Which side decodes a stream, and how much of the GPU a frame may take. Pure: the caller tells the time.
 *
 * Work is counted in the nanoseconds that a typical core or card would take. What is learned is how this
 * machine compares.
 */
#pragma once

#include "codec/pipeline.h"

/* The device takes floor_ns + slope * work for one submission's work. */
struct dstor_pace {
	double floor_ns, slope;
	unsigned lessons;
};

void dstor_pace_learn(struct dstor_pace *pace, uint64_t work, uint64_t ns);

struct dstor_router {
	uint64_t cap_ns;		   /* of GPU time in a frame, or 0 */
	uint64_t cpu_backlog, gpu_backlog; /* the caller adds what it routes */
	struct dstor_pace decoding, uploading;
	double cpu_speed; /* the workers together, in typical cores */
	double frame_ns;  /* 0 while there are no frames */

	uint64_t frame_began_ns;
	/* The stretch over which the CPU is being timed. */
	uint64_t watch_began_ns, watch_backlog, watch_done;
};

struct dstor_router dstor_router_make(unsigned cpu_count);

/* Each includes getting the source to that side. */
uint64_t dstor_cpu_work(const struct dstor_pipeline *pipeline);
uint64_t dstor_gpu_work(const struct dstor_pipeline *pipeline);
uint64_t dstor_upload_work(uint64_t size, bool is_on_device);

/* Whether the GPU would finish a further stream sooner. @cpu_work is what the CPU would be spared. */
bool dstor_router_picks_gpu(const struct dstor_router *router, uint64_t cpu_work, uint64_t gpu_work);

/* Takes @work, which may be none, off the CPU's backlog. */
void dstor_router_note_cpu(struct dstor_router *router, uint64_t work, uint64_t now_ns);
void dstor_router_note_batch(struct dstor_router *router, bool is_frame, uint64_t now_ns);

/* The work that a frame may have under the cap: first its uploads, and then decoding. */
uint64_t dstor_router_upload_allowance(const struct dstor_router *router);
uint64_t dstor_router_decode_allowance(const struct dstor_router *router, uint64_t upload_work);

/* And that of a submission which is under no cap. */
uint64_t dstor_router_decode_limit(const struct dstor_router *router);

/* The bytes to which a load is cut, so that one part keeps to the cap. */
uint64_t dstor_router_part_limit(const struct dstor_router *router);

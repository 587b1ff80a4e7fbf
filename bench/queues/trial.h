/* The trials of `dsbench queues`. A new one is a function here, and an entry in command.c. */
#pragma once

#include "base/histogram.h"
#include "bench/compare/arena.h"
#include "bench/compare/noise.h"
#include "bench/compare/streams.h"
#include "bench/queues/findings.h"
#include "client/cleanup.h"

int trial_priorities(struct arena *arena, struct findings *findings);
int trial_realtime(struct arena *arena, struct findings *findings);
int trial_wake(struct arena *arena, struct findings *findings);
int trial_cancel(struct arena *arena, struct findings *findings);
int trial_clients(struct arena *arena, struct findings *findings);
int trial_users(struct arena *arena, struct findings *findings);
int trial_restart(struct arena *arena, struct findings *findings);

/* ---- For writing one ---- */

enum {
	UNWRITTEN = 0xa5 /* what a destination holds before its request */
};

/* Requests of 64 KiB: plain reads, and zlib streams. */
struct both_kinds {
	struct file_workload plain;
	struct stream_workload zlib;
};

#define BOTH_KINDS_NONE ((struct both_kinds){.plain.fd = -1})

int both_kinds_init(struct both_kinds *kinds, struct arena *arena);
void both_kinds_deinit(struct both_kinds *kinds);

/* Calls @measure for each side in each round, and the sides take turns to go first. */
int take_turns(const struct arena *arena, const char *name, unsigned sides,
	       int (*measure)(void *context, unsigned side, unsigned round), void *context);

/* A queue with manual submitting and completions. */
int reaped_queue_create(struct dstor *ds, int32_t priority, uint32_t capacity, struct dstor_queue **out);

/* The failure of a request of @queue that ended with @result, which was not due. */
int fail_with_request(struct dstor_queue *queue, int result);

/* Fails unless @bytes, the destination of a cancelled request, are all UNWRITTEN. */
int check_unwritten(const uint8_t *bytes, size_t size);

double percentile_us(const struct dstor_histogram *latency_ns, double percent);

/* Where the engine tells tracers what happens. While there is none, each hook is one branch. */
#pragma once

#include "engine/feed.h"
#include "engine/trace_format.h"

/* The tracers of this process. */
extern __attribute__((visibility("hidden"))) atomic_uint dstor_tracer_count;

static inline bool dstor_tracing(void)
{
	return __builtin_expect(atomic_load_explicit(&dstor_tracer_count, memory_order_relaxed) != 0, 0);
}

/* ---- trace_hooks.c: only if dstor_tracing(), and but for the first under the engine's lock ---- */

/* The worker is about to run @job, one of @span's. Makes span->trace. */
void dstor_trace_run(struct dstor_span *span, const struct dstor_job *job);

/* Call this whenever span->trace is set, before the span's jobs end. Frees that. */
void dstor_trace_hand_in(struct dstor_span *span, enum dstor_crew_kind crew);

/* @now_ns may be 0. */
void dstor_trace_job_end(struct dstor_feed *feed, const struct dstor_job *job, uint64_t now_ns);

/* For a request that ends without having become a job, while its slot still tells of a promotion. */
void dstor_trace_entry_end(struct dstor_feed *feed, const struct dstor_ring_entry *entry, uint64_t position,
			   int result);

/* ---- trace.c ---- */

/* Gives a record to each tracer that may see @feed, after the names that it needs. @file may be NULL. */
void dstor_trace_emit(const struct dstor_feed *feed, const struct dstor_source_file *file,
		      const struct dstor_trace_head *record);

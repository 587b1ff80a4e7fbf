/*
 * A span is what a worker is dealt: one stretch of a source, with the jobs that it serves. It is several
 * neighbours, one whole job, or a piece of a large plain one.
 */
#pragma once

#include "engine/job.h"
#include "engine/staging.h"

#include <sys/uio.h>

enum {
	DSTOR_SPAN_JOBS_MAX = 128
};

struct dstor_lane;

struct dstor_span {
	struct dstor_list link;
	struct dstor_lane *lane;
	uid_t uid;
	bool realtime;
	bool huge; /* its decode may keep a worker from other users for very long */

	struct dstor_source_file *file; /* NULL if the source is memory */
	bool direct;
	bool remote;	/* a courier reads it, before a worker gets it */
	uint64_t start; /* the bytes that the jobs need, */
	uint64_t end;
	uint64_t read_start; /* and the same widened to the file's alignment */
	uint64_t read_end;
	bool in_place;	       /* the bytes go straight to their destinations, not through staging */
	bool decodes;	       /* some job is not plain */
	uint64_t cost;	       /* in bytes, for the scheduler */
	bool own_scratch;      /* the worker's is too small */
	uint64_t staging_size; /* the widened bytes, then any scratch of its own */
	struct dstor_lease lease;

	/* The reader's part. */
	bool pinned; /* its lease is of the pool that the worker has pinned */
	uint64_t next_read;
	uint64_t file_end; /* if a read has met it, else UINT64_MAX */
	int error;
	unsigned reads_in_flight;
	uint64_t started_ns;
	struct iovec *vectors; /* one for each job, if they are several and in place */

	/* For the statistics. */
	uint64_t bytes_read;
	uint32_t reads;
	uint32_t retries;
	struct dstor_pipeline_report report;
	uint64_t expected_ns;		/* of its decoding */
	uint64_t busy_ns;		/* of its steps after the read */
	struct dstor_span_trace *trace; /* or NULL */

	bool read_again;	  /* its shared read failed, so each job goes back to try alone */
	unsigned job_count;	  /* after its run: of the jobs that it ends */
	struct dstor_job *jobs[]; /* if in place, in the order of the file */
};

/* What a worker brings to a span. */
struct dstor_tools {
	struct dstor_decoder *decoder;
	_Atomic uint8_t *_Atomic suspect; /* of the job that it is decoding, or NULL */
};

struct dstor_span_limits {
	uint64_t largest_lease;
	uint64_t worker_scratch;
	uint64_t decode_cost; /* up to which neighbours that are decoded merge */
};

/* Fills in job->plain and job->in_place. */
void dstor_job_classify(struct dstor_job *job);

/* Marks the jobs in @waiting, at most DSTOR_SPAN_JOBS_MAX, that touch no other. That spares a search. */
void dstor_jobs_mark_loners(struct dstor_list *waiting);

/* What the scheduler charges for all of @job. */
uint64_t dstor_job_cost(const struct dstor_job *job);

/*
 * Makes the span of the first job in @waiting, with any neighbours from there. Jobs leave the list once they
 * are wholly in spans. NULL, with the list unchanged, if memory ran out. Release it with free().
 */
struct dstor_span *dstor_span_new(struct dstor_list *waiting, const struct dstor_span_limits *limits);

/* Frees a span that was not dealt, and gives its jobs back to the front of @waiting. */
void dstor_span_dissolve(struct dstor_span *span, struct dstor_list *waiting);

/* Where the source's bytes from @offset to @end go. Returns how many vectors; @single holds a lone one. */
unsigned dstor_span_locate(struct dstor_span *span, uint64_t offset, uint64_t end, struct iovec *single,
			   const struct iovec **vectors);

/* Turns the bytes that were read into each job's result. Only the jobs that have ended stay in @span. */
void dstor_span_run(struct dstor_span *span, struct dstor_tools *tools, uint8_t *worker_scratch);

static inline uint64_t dstor_span_input_size(const struct dstor_span *span)
{
	return dstor_align_up(span->read_end - span->read_start, 64);
}

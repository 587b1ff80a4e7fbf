/* A job is one valid request, copied out of its ring. */
#pragma once

#include "engine/object.h"
#include "engine/request.h"

struct dstor_job {
	struct dstor_list link; /* among its lane's waiting jobs, until all of it has been dealt */
	uint64_t position;
	uint64_t tag;
	uint64_t user_data;
	uint64_t submitted_ns;
	_Atomic uint8_t *suspect; /* its byte in the ring */

	struct dstor_source_file *file; /* or NULL, and then: */
	struct dstor_region *source_region;
	struct dstor_region *dest_region;
	struct dstor_region
		*list_region; /* or NULL; it holds the boxes, which are judged when the job runs */
	uint64_t list_offset;
	uint64_t source_offset;
	uint8_t *dest;
	struct dstor_pipeline pipeline;

	uint8_t level; /* of its lane */
	bool plain;
	bool in_place;	   /* plain, and aligned so that it can be read straight into the destination */
	bool alone;	   /* it has no neighbour, or a read that it shared has failed */
	bool begun;	   /* a worker has had some of it, so it is neither cancelled nor promoted */
	uint32_t dealt;	   /* bytes of a large plain job that pieces have taken */
	atomic_uint holds; /* one for each piece, or for waiting; the last to let go ends the job */
	atomic_bool failed;
	struct dstor_verdict verdict;
};

static inline uint64_t dstor_job_end(const struct dstor_job *job)
{
	return job->source_offset + job->pipeline.source_size;
}

/* The first failure stands. */
static inline void dstor_job_fail(struct dstor_job *job, struct dstor_verdict verdict)
{
	if (!atomic_exchange(&job->failed, true))
		job->verdict = verdict;
}

/* True for the last holder. Any other must not touch the job again. */
static inline bool dstor_job_let_go(struct dstor_job *job)
{
	return atomic_fetch_sub(&job->holds, 1) == 1;
}

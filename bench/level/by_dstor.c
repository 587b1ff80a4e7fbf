/* The level as a game loads it with dstor: every default, one queue, a call for each asset, and one wait. */
#include "archive/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/drain.h"
#include "bench/level/loader.h"
#include "client/cleanup.h"

static int load_assets(const struct level_job *job, struct dstor_queue *queue, struct dstor_fence *fence)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	struct dstor_error error = {.struct_size = sizeof(error)};
	int r = dstor_archive_open(job->ds, job->path, job->file_flags, &archive);

	for (uint32_t i = 0; r >= 0 && i < job->copies * job->level->file_count; i++) {
		struct dstor_load load = {.struct_size = sizeof(load),
					  .asset = i,
					  .dest_buffer = job->buffer,
					  .dest_offset = level_place(job->level, i)};

		r = dstor_archive_load(archive, queue, &load);
	}
	if (r >= 0)
		r = queue_await(queue, fence, &error);
	return r >= 0 && error.failures ? dstor_fail(EIO, "a request failed: %s", error.message) : r;
}

static uint64_t cpu_ns(const struct host *host)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + host_cpu_ns(host);
}

static int load(const struct level_job *job, struct level_cost *cost)
{
	DSTOR_CLEANUP(dstor_fence_destroyp) struct dstor_fence *fence = NULL;
	DSTOR_CLEANUP(dstor_queue_destroyp) struct dstor_queue *queue = NULL;
	int r = dstor_fence_create(job->ds, 0, &fence);

	if (r >= 0)
		r = dstor_queue_create(job->ds, NULL, &queue);
	if (r < 0)
		return r;

	uint64_t start_cpu_ns = cpu_ns(job->host), start_ns = dstor_now_ns();

	r = load_assets(job, queue, fence);
	*cost = (struct level_cost){(double)(dstor_now_ns() - start_ns),
				    (double)(cpu_ns(job->host) - start_cpu_ns),
				    "one queue with the default options, and every CRC checked"};
	return r < 0 ? r : level_check(job->level, job->buffer, job->copies);
}

const struct level_loader level_by_dstor = {1, load};

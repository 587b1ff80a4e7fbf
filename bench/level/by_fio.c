/* The disk's rate: fio reads the level's file in order, into a few megabytes that it reuses. */
#include "base/error.h"
#include "base/util.h"
#include "bench/compare/fio.h"
#include "bench/level/loader.h"

#include <sys/stat.h>

static const struct {
	uint32_t request_size;
	uint32_t depth;
} variants[] = {{128 << 10, 128}, {512 << 10, 32}, {1 << 20, 64}};

static int load(const struct level_job *job, struct level_cost *cost)
{
	struct fio_reads reads = {.path = job->path,
				  .request_size = variants[job->variant].request_size,
				  .jobs = 1,
				  .depth = variants[job->variant].depth,
				  .batch = 1};
	struct fio_report report;
	struct stat status;

	if (stat(job->path, &status) < 0)
		return dstor_fail_errno("cannot measure the level's file");
	reads.size =
		dstor_max((uint64_t)status.st_size / job->level->copies * job->copies, reads.request_size);

	int r = fio_run(&reads, cost->method, sizeof(cost->method), &report);

	if (r < 0)
		return r;
	cost->elapsed_ns = report.elapsed_ns;
	cost->cpu_ns = report.cpu_ns;
	return 0;
}

const struct level_loader level_by_fio = {DSTOR_COUNT_OF(variants), load};

/* Plain reads against fio's io_uring engine. */
#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/compare/fio.h"
#include "bench/compare/noise.h"
#include "bench/compare/ours.h"

enum {
	SINGLE_JOB_VARIANTS = 3
};

static const struct {
	bool several_jobs; /* which share the depth */
	uint32_t batches;  /* in a job's depth; 0 to refill after any completion */
} variants[] = {{false, 0}, {false, 4}, {false, 2}, {true, 0}, {true, 2}};

struct fio {
	struct contender base;
	const struct comparison *comparison;
	const char *path;
	uint32_t depth;
	uint32_t jobs; /* when several */
};

static int measure(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	const struct fio *fio = (const struct fio *)contender;
	uint32_t jobs = variants[variant].several_jobs ? fio->jobs : 1;
	uint32_t batches = variants[variant].batches;
	struct fio_reads reads = {
		.path = fio->path,
		.random = fio->comparison->pattern == PATTERN_RANDOM,
		.request_size = fio->comparison->request_size,
		.jobs = jobs,
		.depth = fio->depth / jobs,
		.batch = batches ? (uint32_t)dstor_max(fio->depth / jobs / batches, 1) : 1,
		.duration_ns = dstor_max(duration_ns, 1),
	};
	struct fio_report report;
	int r = fio_run(&reads, contender->method, sizeof(contender->method), &report);

	if (r >= 0)
		*value = metric_of_run(fio->comparison->metric, report.requests, report.bytes,
				       report.elapsed_ns, report.cpu_ns);
	return r;
}

int compare_with_fio(const struct comparison *comparison, struct arena *arena, struct outcome *outcome)
{
	DSTOR_CLEANUP(file_workload_deinit) struct file_workload workload = {.fd = -1};
	struct fio fio = {
		.base = {.variant_count = SINGLE_JOB_VARIANTS, .measure = measure},
		.comparison = comparison,
		.depth = (uint32_t)dstor_max(arena->depth ? arena->depth : comparison->depth,
					     comparison->batch),
		.jobs = (uint32_t)dstor_min(dstor_cpu_count(), FIO_JOBS_MAX),
	};
	int r = fio_check_installed();

	if (r == -ENOENT) {
		outcome->skipped = "fio is not installed";
		return 0;
	}
	if (r >= 0)
		r = noise_file(&arena->data, &fio.path);
	if (r >= 0)
		r = file_workload_init(&workload, fio.path, DSTOR_FILE_DIRECT, comparison->request_size,
				       false);
	if (r < 0)
		return r;

	/* The daemon has several workers, so fio may have several jobs, except that they would not read in
	 * order. */
	while (fio.depth % fio.jobs)
		fio.jobs--;
	if (fio.jobs > 1 && comparison->pattern == PATTERN_RANDOM)
		fio.base.variant_count = DSTOR_COUNT_OF(variants);

	struct our_reader ours = our_reader_make(comparison, &arena->host, &workload.base, fio.depth);
	struct duel_rules rules = comparison_rules(comparison, arena);

	return outcome_add(outcome, "", &rules, &ours.base, &fio.base);
}

#include "bench/level/scaling.h"

#include "base/cpu.h"
#include "base/units.h"
#include "base/util.h"
#include "bench/level/loader.h"
#include "bench/output.h"
#include "client/cleanup.h"

#include <math.h>

#define LINEAR_TARGET 0.8
#define PEAK_TARGET 8.0 /* GB/s of output, as an Xbox has */

enum {
	JUDGED_WORKERS_MAX = 8,
	ARCHIVE_COUNT = 2,
};

static const unsigned worker_counts[] = {1, 2, 4, 6, 8, 12, 16};

static const struct {
	const char *name;
	enum packing packing;
} archives[ARCHIVE_COUNT] = {{"speed", PACKING_SPEED}, {"size", PACKING_SIZE}};

struct point {
	struct series rate; /* GB/s of output */
	struct series of_linear;
};

struct scaling {
	struct arena *arena;
	struct level level;
	const char *paths[ARCHIVE_COUNT];
	size_t steps; /* of worker_counts, as far as there are CPUs */
	struct point points[DSTOR_COUNT_OF(worker_counts)][ARCHIVE_COUNT];
};

static void scaling_deinit(struct scaling *scaling)
{
	level_deinit(&scaling->level);
}

static int replace_daemon(struct arena *arena, unsigned workers)
{
	int r = host_close(&arena->host, 0);

	arena->host_choice.workers = workers;
	return r < 0 ? r : host_open(&arena->host, &arena->host_choice);
}

static int measure_step(struct scaling *scaling, size_t step, unsigned round)
{
	const struct level *level = &scaling->level;
	DSTOR_CLEANUP(dstor_disconnectp) struct dstor *ds = NULL;
	struct level_job job = {.level = level,
				.copies = level->copies,
				.host = &scaling->arena->host,
				.file_flags = DSTOR_FILE_CACHED};
	struct level_cost cost = {0};
	int r = replace_daemon(scaling->arena, worker_counts[step]);

	if (r >= 0)
		r = host_connect(job.host, &ds);
	job.ds = ds;
	if (r >= 0)
		r = level_buffer(level, ds, &job.buffer);

	/* Untimed: a new daemon meets the buffer's pages, and the very first loads fill the page cache. */
	for (size_t i = 0; r >= 0 && i < (round == 0 && step == 0 ? ARCHIVE_COUNT : 1); i++) {
		job.path = scaling->paths[i];
		r = level_by_dstor.load(&job, &cost);
	}
	for (size_t i = 0; r >= 0 && i < ARCHIVE_COUNT; i++) {
		struct point *point = &scaling->points[step][i];

		job.path = scaling->paths[i];
		r = level_by_dstor.load(&job, &cost);
		if (r < 0)
			return r;
		point->rate.values[round] = (double)(level->asset_bytes * level->copies) / cost.elapsed_ns;
		point->of_linear.values[round] = point->rate.values[round] /
						 scaling->points[0][i].rate.values[round] /
						 worker_counts[step];
		series_summarise(&point->rate, round + 1);
		series_summarise(&point->of_linear, round + 1);
	}
	return r;
}

static int measure(struct scaling *scaling)
{
	struct arena *arena = scaling->arena;
	int r = level_init(&scaling->level, arena->texture_paths, &arena->data);

	for (size_t i = 0; r >= 0 && i < ARCHIVE_COUNT; i++)
		r = level_archive(&scaling->level, archives[i].packing, &scaling->paths[i]);
	while (scaling->steps < DSTOR_COUNT_OF(worker_counts) &&
	       worker_counts[scaling->steps] <= dstor_cpu_count())
		scaling->steps++;
	for (unsigned round = 0; round < arena->rounds; round++) {
		for (size_t step = 0; r >= 0 && step < scaling->steps; step++) {
			dstor_cli_progress("scaling: round %u of %u, %u workers", round + 1, arena->rounds,
					   worker_counts[step]);
			r = measure_step(scaling, step, round);
		}
	}
	dstor_cli_progress_end();
	return r < 0 ? r : replace_daemon(arena, 0);
}

static bool is_judged(size_t step)
{
	return step > 0 && worker_counts[step] <= JUDGED_WORKERS_MAX;
}

static bool is_met(const struct point *point)
{
	return point->of_linear.median >= LINEAR_TARGET;
}

static double peak(const struct scaling *scaling)
{
	double best = 0;

	for (size_t step = 0; step < scaling->steps; step++)
		for (size_t i = 0; i < ARCHIVE_COUNT; i++)
			best = fmax(best, scaling->points[step][i].rate.median);
	return best;
}

static bool is_peak_judged(const struct scaling *scaling)
{
	return scaling->steps == DSTOR_COUNT_OF(worker_counts);
}

static void print(const struct scaling *scaling)
{
	printf("\nA level of %s from the page cache. The target is %g of linear, up to %d workers.\n",
	       dstor_format_size(scaling->level.asset_bytes * scaling->level.copies).text, LINEAR_TARGET,
	       JUDGED_WORKERS_MAX);
	printf("%-10s %7s %7s %9s  %s\n", "optimize", "workers", "GB/s", "of linear", "min to max");
	for (size_t i = 0; i < ARCHIVE_COUNT; i++) {
		for (size_t step = 0; step < scaling->steps; step++) {
			const struct point *point = &scaling->points[step][i];

			printf("%-10s %7u %7.2f %9.2f  %.2f to %.2f%s\n", archives[i].name,
			       worker_counts[step], point->rate.median, point->of_linear.median,
			       point->of_linear.min, point->of_linear.max,
			       !is_judged(step) ? ""
			       : is_met(point)	? "  met"
						: "  MISSED");
		}
	}
	if (is_peak_judged(scaling))
		printf("The best is %.2f GB/s, and the target %g: %s\n", peak(scaling), PEAK_TARGET,
		       peak(scaling) > PEAK_TARGET ? "met" : "MISSED");
}

static json_t *to_json(const struct scaling *scaling)
{
	unsigned rounds = scaling->arena->rounds;
	json_t *points = json_array();

	for (size_t i = 0; i < ARCHIVE_COUNT; i++) {
		for (size_t step = 0; step < scaling->steps; step++) {
			const struct point *point = &scaling->points[step][i];

			output_append(&points,
				      json_pack("{s:s,s:i,s:o,s:o,s:o}", "optimize", archives[i].name,
						"workers", (int)worker_counts[step], "gb_out_per_second",
						series_to_json(&point->rate, rounds), "of_linear",
						series_to_json(&point->of_linear, rounds), "met",
						is_judged(step) ? json_boolean(is_met(point)) : json_null()));
		}
	}
	return json_pack("{s:n,s:f,s:o,s:{s:f,s:f,s:o}}", "skipped", "target", LINEAR_TARGET, "points",
			 points, "peak", "gb_out_per_second", peak(scaling), "target", PEAK_TARGET, "met",
			 is_peak_judged(scaling) ? json_boolean(peak(scaling) > PEAK_TARGET) : json_null());
}

int scaling_run(struct arena *arena, json_t **result)
{
	DSTOR_CLEANUP(scaling_deinit) struct scaling scaling = {.arena = arena};

	if (!arena->host.private) {
		*result =
			arena_skip(arena, "scaling", "it starts daemons of its own, and --socket was given");
		return 0;
	}

	int r = measure(&scaling);

	if (r < 0)
		return r;
	if (!arena->json)
		print(&scaling);
	*result = to_json(&scaling);
	return 0;
}

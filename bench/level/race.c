#include "bench/level/race.h"

#include "base/error.h"
#include "base/util.h"
#include "bench/compare/fio.h"
#include "bench/level/loader.h"
#include "bench/level/standings.h"
#include "client/cleanup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	TRIAL_FRACTION = 4 /* of the level, on which a way tries its settings */
};

static const struct {
	const struct level_loader *loader;
	enum packing packing;
} ways[WAY_COUNT] = {
	[WAY_DSTOR_SPEED] = {&level_by_dstor, PACKING_SPEED},
	[WAY_DSTOR_SIZE] = {&level_by_dstor, PACKING_SIZE},
	[WAY_FIO] = {&level_by_fio, PACKING_NONE},
	[WAY_PREAD] = {&level_by_pread, PACKING_NONE},
	[WAY_MMAP] = {&level_by_mmap, PACKING_NONE},
	[WAY_LZ4] = {&level_by_pread, PACKING_LZ4},
	[WAY_ZSTD] = {&level_by_pread, PACKING_ZSTD},
	[WAY_LIBDEFLATE] = {&level_by_pread, PACKING_ZLIB},
};

/* 1 if a page stays, as on tmpfs or while another program has the file mapped. */
static int drop_from_cache(const char *path)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* Only clean pages are dropped. */
	if (fd < 0 || fdatasync(fd) < 0 || (errno = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED)))
		return dstor_fail_errno("cannot drop the level from the page cache");

	size_t size = (size_t)lseek(fd, 0, SEEK_END), pages = (size - 1) / (size_t)getpagesize() + 1;
	DSTOR_CLEANUP(dstor_freep) unsigned char *resident = malloc(pages);
	void *mapping = resident ? mmap(NULL, size, PROT_NONE, MAP_SHARED, fd, 0) : MAP_FAILED;
	int r = mapping == MAP_FAILED || mincore(mapping, size, resident) < 0
			? dstor_fail_errno("cannot see whether the level is cached")
			: memchr(resident, 1, pages) != NULL;

	if (mapping != MAP_FAILED)
		munmap(mapping, size);
	return r;
}

/* 1 if it was not cold after all. */
static int load_cold(enum way way, const struct level_job *job, struct level_cost *cost)
{
	int cached = drop_from_cache(job->path);
	int r = cached < 0 ? cached : ways[way].loader->load(job, cost);

	return r < 0 ? dstor_fail(-r, "%s: %s", way_label(way), dstor_error_text()) : cached;
}

/* These trials count for nothing else, since the best of several would flatter. They also warm up. */
static int choose_variant(enum way way, struct level_job *job)
{
	struct level_job trial = *job;
	double best_ns = 0;

	trial.copies = (job->copies - 1) / TRIAL_FRACTION + 1;
	for (trial.variant = 0; trial.variant < ways[way].loader->variant_count; trial.variant++) {
		struct level_cost cost = {0};

		dstor_cli_progress("level: trying settings for %s", way_label(way));

		int r = load_cold(way, &trial, &cost);

		if (r < 0)
			return r;
		if (trial.variant == 0 || cost.elapsed_ns < best_ns) {
			best_ns = cost.elapsed_ns;
			job->variant = trial.variant;
		}
	}
	return 0;
}

static int enter(enum way way, struct level_job *job, struct finish *finish)
{
	int r = way == WAY_FIO ? fio_check_installed() : 0;
	struct stat status;

	if (r == -ENOENT) {
		finish->skipped = "fio is not installed";
		return 0;
	}
	if (r >= 0)
		r = level_archive(job->level, ways[way].packing, &job->path);
	if (r < 0)
		return r;
	if (stat(job->path, &status) < 0)
		return dstor_fail_errno("cannot measure the level's file");
	finish->file_bytes = status.st_size;
	return 0;
}

static int run_round(const struct level_job *jobs, unsigned round, struct standings *standings)
{
	for (unsigned turn = 0; turn < WAY_COUNT; turn++) {
		enum way way = (round + turn) % WAY_COUNT;
		struct finish *finish = &standings->finishes[way];
		struct level_cost cost = {0};

		if (finish->skipped)
			continue;
		dstor_cli_progress("level: round %u of %u, %s", round + 1, standings->arena->rounds,
				   way_label(way));

		int r = load_cold(way, &jobs[way], &cost);

		if (r < 0)
			return r;
		standings->cached |= r;
		finish->elapsed_ns.values[round] = cost.elapsed_ns;
		finish->cpu_ns.values[round] = cost.cpu_ns;
		memcpy(finish->method, cost.method, sizeof(finish->method));
	}
	return 0;
}

static int run_ways(const struct level *level, struct standings *standings)
{
	const struct arena *arena = standings->arena;
	DSTOR_CLEANUP(dstor_disconnectp) struct dstor *ds = NULL;
	struct dstor_buffer *buffer = NULL;
	struct level_job jobs[WAY_COUNT];
	int r = host_connect(&arena->host, &ds);

	if (r >= 0)
		r = level_buffer(level, ds, &buffer);
	for (enum way way = 0; r >= 0 && way < WAY_COUNT; way++) {
		jobs[way] = (struct level_job){.level = level,
					       .copies = level->copies,
					       .host = &arena->host,
					       .ds = ds,
					       .buffer = buffer};
		r = enter(way, &jobs[way], &standings->finishes[way]);
	}
	for (enum way way = 0; r >= 0 && way < WAY_COUNT; way++)
		if (!standings->finishes[way].skipped)
			r = choose_variant(way, &jobs[way]);
	for (unsigned round = 0; r >= 0 && round < arena->rounds; round++)
		r = run_round(jobs, round, standings);
	for (enum way way = 0; r >= 0 && way < WAY_COUNT; way++) {
		series_summarise(&standings->finishes[way].elapsed_ns, arena->rounds);
		series_summarise(&standings->finishes[way].cpu_ns, arena->rounds);
	}
	return r;
}

int race_run(struct arena *arena, json_t **result)
{
	DSTOR_CLEANUP(level_deinit) struct level level = {0};
	struct standings standings = {.arena = arena};
	int r = level_init(&level, arena->texture_paths, &arena->data);

	if (r >= 0)
		r = run_ways(&level, &standings);
	dstor_cli_progress_end();
	if (r < 0)
		return r;

	standings.bytes = level.asset_bytes * level.copies;
	standings.assets = (uint32_t)level.file_count * level.copies;
	if (!arena->json)
		standings_print(&standings);
	r = arena->chart_path ? standings_draw(&standings, arena->chart_path) : 0;
	if (r >= 0)
		*result = standings_to_json(&standings);
	return r;
}

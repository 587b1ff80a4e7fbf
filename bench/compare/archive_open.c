/* Opening a large archive and finding one asset, against a fixed limit. */
#include "base/error.h"
#include "base/util.h"
#include "bench/compare/comparison.h"
#include "client/cleanup.h"
#include "encode/writer.h"

#include <dstor/archive.h>

#include <string.h>

#define LIMIT_MILLISECONDS 10.0

enum {
	ASSETS = 1000000,
	NAME_SIZE = 48,
	DURATION_DIVISOR = 10,
};

struct opener {
	struct contender base;
	struct dstor *ds;
	const char *path;
	uint64_t random_state;
};

static void name_asset(char name[NAME_SIZE], uint32_t index)
{
	snprintf(name, NAME_SIZE, "levels/zone-%03u/geometry/asset-%06u.bin", index / 1000, index);
}

/* Each asset holds its own name, so that no two share a stream. */
static int write_archive(void *context, const char *path)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_source *sources = calloc(ASSETS, sizeof(*sources));
	DSTOR_CLEANUP(dstor_freep) char *names = calloc(ASSETS, NAME_SIZE);
	struct dstor_writer_options options = {.choice.codec = DSTOR_CODEC_NONE};

	(void)context;
	if (!sources || !names)
		return dstor_fail(ENOMEM, "out of memory");
	for (uint32_t i = 0; i < ASSETS; i++) {
		char *name = names + (size_t)i * NAME_SIZE;

		name_asset(name, i);
		sources[i] = (struct dstor_source){.name = name, .data = name, .size = strlen(name)};
	}
	return dstor_archive_write(path, sources, ASSETS, &options, NULL);
}

static int cache_index(const char *path)
{
	struct dstor_archive *archive;
	int r = dstor_archive_open(NULL, path, 0, &archive);

	if (r < 0)
		return r;
	r = dstor_archive_read_index(archive);
	dstor_archive_close(archive);
	return r;
}

static int open_and_find(struct opener *opener, uint64_t *elapsed_ns)
{
	uint32_t index = (uint32_t)(random_next(&opener->random_state) % ASSETS);
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	struct dstor_archive *archive;
	char name[NAME_SIZE];

	name_asset(name, index);

	uint64_t start_ns = dstor_now_ns();
	int r = dstor_archive_open(opener->ds, opener->path, 0, &archive);

	if (r < 0)
		return r;
	r = dstor_archive_find(archive, name, &asset);
	*elapsed_ns += dstor_now_ns() - start_ns;
	dstor_archive_close(archive);
	return r >= 0 && asset.index != index ? dstor_fail(EBADMSG, "%s led to another asset", name) : r;
}

static int measure(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	uint64_t elapsed_ns = 0, count = 0;

	(void)variant;
	do {
		int r = open_and_find((struct opener *)contender, &elapsed_ns);

		if (r < 0)
			return r;
		count++;
	} while (elapsed_ns < duration_ns);
	*value = metric_of_run(METRIC_MILLISECONDS, (double)count, 0, (double)elapsed_ns, 0);
	return 0;
}

static int give_limit(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	(void)contender, (void)variant, (void)duration_ns;
	*value = LIMIT_MILLISECONDS;
	return 0;
}

int compare_archive_open(const struct comparison *comparison, struct arena *arena, struct outcome *outcome)
{
	DSTOR_CLEANUP(dstor_disconnectp) struct dstor *ds = NULL;
	struct opener ours = {
		.base = {1, measure,
			 "the mean of dstor_archive_open() and dstor_archive_find(), index cached"}};
	struct contender limit = {1, give_limit, "not a measurement"};
	struct duel_rules rules = comparison_rules(comparison, arena);
	int r = data_store_make(&arena->data, "million-assets.dspk", write_archive, NULL, &ours.path);

	if (r >= 0)
		r = cache_index(ours.path);
	if (r >= 0)
		r = host_connect(&arena->host, &ds);
	if (r < 0)
		return r;
	ours.ds = ds;
	rules.duration_ns /= DURATION_DIVISOR;
	return outcome_add(outcome, "", &rules, &ours.base, &limit);
}

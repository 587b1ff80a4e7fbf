#include "bench/level/standings.h"

#include "base/cpu.h"
#include "base/units.h"
#include "base/util.h"
#include "bench/chart.h"
#include "bench/clock.h"
#include "bench/output.h"

#include <math.h>
#include <string.h>

#define DISK_SHARE_TARGET 0.9

static const struct {
	const char *name;
	const char *label;
} ways[WAY_COUNT] = {
	[WAY_DSTOR_SPEED] = {"dstor-speed", "dstor, --optimize speed"},
	[WAY_DSTOR_SIZE] = {"dstor-size", "dstor, --optimize size"},
	[WAY_FIO] = {"fio", "fio, uncompressed"},
	[WAY_PREAD] = {"pread", "pread, uncompressed"},
	[WAY_MMAP] = {"mmap", "mmap, uncompressed"},
	[WAY_LZ4] = {"lz4", "pread and LZ4"},
	[WAY_ZSTD] = {"zstd", "pread and zstd 19"},
	[WAY_LIBDEFLATE] = {"libdeflate", "pread and libdeflate"},
};

static const struct target {
	const char *name;
	enum way ours, peer;
	double ratio;	   /* the least, of the peer's time to ours */
	double size_ratio; /* the most, of our file to the peer's; 0 for any */
	const char *simd;  /* it holds where the daemon's vector level starts with this */
	bool or_disk;	   /* reading at nearly the disk's rate meets it too */
} targets[] = {
	{"size-avx512-libdeflate", WAY_DSTOR_SIZE, WAY_LIBDEFLATE, 1.5, 0.85, "avx512", false},
	{"size-avx512-zstd", WAY_DSTOR_SIZE, WAY_ZSTD, 0.85, 0.85, "avx512", false},
	{"size-avx2-libdeflate", WAY_DSTOR_SIZE, WAY_LIBDEFLATE, 1.1, 0, "avx2", false},
	{"speed-libdeflate", WAY_DSTOR_SPEED, WAY_LIBDEFLATE, 3, 0, "", true},
	{"speed-zstd", WAY_DSTOR_SPEED, WAY_ZSTD, 1.5, 0, "", true},
	{"speed-fio", WAY_DSTOR_SPEED, WAY_FIO, 1, 0, "", false},
};

struct verdict {
	const char *skipped;
	struct series ratio;
	double size_ratio;
	double disk_share; /* our rate of reading, over the disk's */
	bool cpu_bound;	   /* our work would outlast our reads even if it were spread perfectly */
	bool met;
};

const char *way_label(enum way way)
{
	return ways[way].label;
}

/* Round by round, since the machine's pace drifts. */
static struct series times_as_fast(const struct standings *standings, enum way ours, enum way peer)
{
	struct series ratio;

	for (unsigned i = 0; i < standings->arena->rounds; i++)
		ratio.values[i] = standings->finishes[peer].elapsed_ns.values[i] /
				  standings->finishes[ours].elapsed_ns.values[i];
	series_summarise(&ratio, standings->arena->rounds);
	return ratio;
}

static double size_ratio(const struct standings *standings, enum way ours, enum way peer)
{
	return (double)standings->finishes[ours].file_bytes / (double)standings->finishes[peer].file_bytes;
}

static double disk_share(const struct standings *standings, enum way ours, enum way plain)
{
	return times_as_fast(standings, ours, plain).median * size_ratio(standings, ours, plain);
}

static struct verdict judge(const struct standings *standings, const struct target *target)
{
	const struct finish *ours = &standings->finishes[target->ours];
	struct verdict verdict = {.skipped = standings->finishes[target->peer].skipped};

	if (strncmp(standings->arena->host.engine.simd, target->simd, strlen(target->simd)) != 0)
		verdict.skipped = "the daemon has another vector level";
	if (verdict.skipped)
		return verdict;

	verdict.ratio = times_as_fast(standings, target->ours, target->peer);
	verdict.size_ratio = size_ratio(standings, target->ours, target->peer);
	verdict.disk_share = disk_share(standings, target->ours, WAY_PREAD);
	if (!standings->finishes[WAY_FIO].skipped)
		verdict.disk_share = fmin(verdict.disk_share, disk_share(standings, target->ours, WAY_FIO));
	verdict.cpu_bound =
		ours->cpu_ns.median / dstor_cpu_count() > ours->elapsed_ns.median * verdict.disk_share;

	bool fast = verdict.ratio.median >= target->ratio ||
		    (target->or_disk && verdict.disk_share >= DISK_SHARE_TARGET);

	verdict.met = fast && (target->size_ratio == 0 || verdict.size_ratio <= target->size_ratio);
	return verdict;
}

static double in_gib(uint64_t bytes)
{
	return (double)bytes / (double)DSTOR_GIB;
}

static void print_finish(const struct standings *standings, enum way way)
{
	const struct finish *finish = &standings->finishes[way];

	if (finish->skipped)
		printf("%-24s skipped: %s\n", ways[way].label, finish->skipped);
	else
		printf("%-24s %7.3f %7.2f %7.3f %11.3f\n", ways[way].label,
		       finish->elapsed_ns.median / NS_PER_SECOND,
		       (double)standings->bytes / finish->elapsed_ns.median,
		       finish->cpu_ns.median / NS_PER_SECOND, in_gib(finish->file_bytes));
}

static void print_verdict(const struct target *target, struct verdict verdict)
{
	char spread[64];

	if (verdict.skipped) {
		printf("%-24s skipped: %s\n", target->name, verdict.skipped);
		return;
	}
	snprintf(spread, sizeof(spread), "%.2f to %.2f", verdict.ratio.min, verdict.ratio.max);
	printf("%-24s %7.2f  %-14s %5.2f %5.2f  %-6s  %g", target->name, verdict.ratio.median, spread,
	       verdict.size_ratio, verdict.disk_share, verdict.met ? "met" : "MISSED", target->ratio);
	if (target->size_ratio > 0)
		printf(", at %g of the size", target->size_ratio);
	if (target->or_disk)
		printf(", or %g of the disk", DISK_SHARE_TARGET);
	if (target->peer == WAY_FIO && !verdict.met && verdict.cpu_bound)
		printf(", but here the CPUs are the limit");
	putchar('\n');
}

static const char *cache_name(const struct standings *standings)
{
	return standings->cached ? "a cache that would NOT go cold" : "a cold cache";
}

void standings_print(const struct standings *standings)
{
	printf("\nA level of %s in %u assets, from %s:\n", dstor_format_size(standings->bytes).text,
	       standings->assets, cache_name(standings));
	printf("%-24s %7s %7s %7s %11s\n", "way", "seconds", "GB/s", "CPU s", "GiB on disk");
	for (enum way way = 0; way < WAY_COUNT; way++)
		print_finish(standings, way);
	printf("\n%-24s %7s  %-14s %5s %5s  %-6s  %s\n", "dstor against", "as fast", "min to max", "size",
	       "disk", "", "target");
	for (size_t i = 0; i < DSTOR_COUNT_OF(targets); i++)
		print_verdict(&targets[i], judge(standings, &targets[i]));
	putchar('\n');
	for (enum way way = 0; way < WAY_COUNT; way++)
		if (!standings->finishes[way].skipped)
			printf("%s: %s\n", ways[way].label, standings->finishes[way].method);
}

static json_t *finish_to_json(const struct standings *standings, enum way way)
{
	const struct finish *finish = &standings->finishes[way];
	json_t *object = json_pack("{s:s,s:s?}", "name", ways[way].name, "skipped", finish->skipped);

	if (finish->skipped)
		return object;
	output_put(&object, "method", json_string(finish->method));
	output_put(&object, "file_bytes", json_integer((json_int_t)finish->file_bytes));
	output_put(&object, "elapsed_ns", series_to_json(&finish->elapsed_ns, standings->arena->rounds));
	output_put(&object, "cpu_ns", series_to_json(&finish->cpu_ns, standings->arena->rounds));
	return object;
}

static json_t *real_or_null(double value)
{
	return value > 0 ? json_real(value) : json_null();
}

static json_t *verdict_to_json(const struct standings *standings, const struct target *target)
{
	struct verdict verdict = judge(standings, target);
	json_t *object =
		json_pack("{s:s,s:s,s:s,s:f,s:o,s:o,s:s?}", "name", target->name, "way",
			  ways[target->ours].name, "against", ways[target->peer].name, "target",
			  target->ratio, "size_target", real_or_null(target->size_ratio), "disk_target",
			  real_or_null(target->or_disk ? DISK_SHARE_TARGET : 0), "skipped", verdict.skipped);

	if (verdict.skipped)
		return object;
	output_put(&object, "met", json_boolean(verdict.met));
	output_put(&object, "ratio", series_to_json(&verdict.ratio, standings->arena->rounds));
	output_put(&object, "size_ratio", json_real(verdict.size_ratio));
	output_put(&object, "disk_share", json_real(verdict.disk_share));
	return object;
}

json_t *standings_to_json(const struct standings *standings)
{
	json_t *finishes = json_array(), *verdicts = json_array();

	for (enum way way = 0; way < WAY_COUNT; way++)
		output_append(&finishes, finish_to_json(standings, way));
	for (size_t i = 0; i < DSTOR_COUNT_OF(targets); i++)
		output_append(&verdicts, verdict_to_json(standings, &targets[i]));
	return json_pack("{s:n,s:b,s:I,s:I,s:o,s:o}", "skipped", "cold", !standings->cached, "bytes",
			 (json_int_t)standings->bytes, "assets", (json_int_t)standings->assets, "ways",
			 finishes, "targets", verdicts);
}

int standings_draw(const struct standings *standings, const char *path)
{
	char title[80], subtitle[160];
	struct bars bars = {
		title, subtitle, {"Time (s)", "CPU time (s)", "Size on disk (GiB)"}, .row_count = 0};

	snprintf(title, sizeof(title), "Loading %s of textures from %s",
		 dstor_format_size(standings->bytes).text, cache_name(standings));
	snprintf(subtitle, sizeof(subtitle),
		 "%u CPUs, vector level %s. Peers load the same tiles, with their best settings. Shorter is "
		 "better.",
		 dstor_cpu_count(), standings->arena->host.engine.simd);
	for (enum way way = 0; way < WAY_COUNT; way++) {
		const struct finish *finish = &standings->finishes[way];

		if (!finish->skipped)
			bars.rows[bars.row_count++] = (struct bars_row){
				ways[way].label,
				way <= WAY_DSTOR_SIZE,
				{finish->elapsed_ns.median / NS_PER_SECOND,
				 finish->cpu_ns.median / NS_PER_SECOND, in_gib(finish->file_bytes)}};
	}
	return chart_write_bars(&bars, path);
}

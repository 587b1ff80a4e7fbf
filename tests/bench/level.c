#include "bench/level/level.h"
#include "archive/cleanup.h"
#include "base/cpu.h"
#include "base/util.h"
#include "bench/level/standings.h"
#include "tests/bench/run.h"
#include "tests/texture/made.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#define QUICK_LEVEL(...) DSBENCH("compare", "--rounds=2", "--size=1M", write_textures(), __VA_ARGS__)

static const struct recipe recipe = {"BC1_UNORM", .width = 512, .height = 256};

enum {
	PLAIN_SIZE = 30001
};

static char *write_textures(void)
{
	struct made texture = made_file(&recipe);
	uint8_t *plain = test_alloc(PLAIN_SIZE);

	test_fill_compressible(plain, PLAIN_SIZE, 1);
	test_write_file("textures/a.dds", texture.bytes, texture.size);
	test_write_file("textures/b/a.bin", plain, PLAIN_SIZE);
	return test_path("textures");
}

Test(level, repeats_the_textures_and_shares_no_stream)
{
	DSTOR_CLEANUP(data_store_deinit) struct data_store store = {0};
	DSTOR_CLEANUP(level_deinit) struct level level = {0};
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	struct made tiles = made_tiled(&recipe);
	uint64_t end = 0, loaded = 0;
	const char *path;

	assert_ok(data_store_init(&store, test_path("kept"), 1 << 20));
	assert_ok(level_init(&level, (char *[]){write_textures(), NULL}, &store));
	cr_assert_eq(level.copies, 9);
	cr_assert_arr_eq(level.expected, tiles.bytes, tiles.size);

	assert_ok(level_archive(&level, PACKING_LZ4, &path));
	assert_ok(dstor_archive_open(NULL, path, 0, &archive));
	cr_assert_eq(dstor_archive_asset_count(archive), 18);
	for (uint32_t i = 0; i < 18; i++) {
		struct dstor_asset asset = {.struct_size = sizeof(asset)};
		struct dstor_request stream;

		assert_ok(dstor_archive_asset(archive, i, &asset));
		cr_assert_eq(asset.kind, i % 2 ? DSTOR_ASSET_FILE : DSTOR_ASSET_TEXTURE);
		cr_assert_geq(level_place(&level, i), loaded);
		loaded = level_place(&level, i) + asset.size;
		for (uint32_t j = 0; j < asset.stream_count; j++) {
			assert_ok(dstor_archive_stream(archive, i, j, &stream));
			cr_assert_geq(stream.source_offset, end, "asset %u, stream %u", i, j);
			end = stream.source_offset + stream.source_size;
		}
	}
}

Test(level, a_wrong_or_stale_byte_is_found, .init = suite_daemon_start, .fini = suite_daemon_stop)
{
	DSTOR_CLEANUP(data_store_deinit) struct data_store store = {0};
	DSTOR_CLEANUP(level_deinit) struct level level = {0};
	struct dstor_options options = {.struct_size = sizeof(options), .host = DSTOR_HOST_DAEMON};
	struct dstor_buffer *buffer;
	struct dstor *ds;

	assert_ok(data_store_init(&store, NULL, 1 << 20));
	assert_ok(level_init(&level, (char *[]){write_textures(), NULL}, &store));
	assert_ok(dstor_connect(&options, &ds));
	assert_ok(level_buffer(&level, ds, &buffer));

	uint8_t *memory = dstor_buffer_data(buffer);

	memcpy(memory, level.expected, level.period);
	assert_ok(level_check(&level, buffer, 1));
	assert_fails(level_check(&level, buffer, 1), EBADMSG, "copy 0");

	memcpy(memory, level.expected, level.period);
	memcpy(memory + level.period, level.expected, level.period);
	memory[2 * level.period - 1] ^= 1;
	assert_fails(level_check(&level, buffer, 2), EBADMSG, "copy 1");
	dstor_disconnect(ds);
}

Test(level, every_way_runs_and_the_chart_shows_it)
{
	static const char *const names[] = {"dstor-speed", "dstor-size", "pread",     "mmap",
					    "lz4",	   "zstd",	 "libdeflate"};

	require_direct_reads();

	json_t *report = with_released_keys(
		"level", run_json(QUICK_LEVEL("--only=level", "--json", "--chart", test_path("level.svg"))));
	json_t *ways = value_at(report, "level.ways");
	json_t *target = item_named(value_at(report, "level.targets"), "speed-zstd");
	size_t size;
	const char *chart = test_read_file(test_path("level.svg"), &size);

	assert_count(report, "level.bytes", 9 * (made_tiled(&recipe).size + PLAIN_SIZE));
	cr_assert_null(json_object_get(report, "scaling"));
	for (size_t i = 0; i < DSTOR_COUNT_OF(names); i++)
		cr_assert_gt(figure_at(item_named(ways, names[i]), "cpu_ns.min"), 0, "%s", names[i]);
	cr_assert_lt(figure_at(item_named(ways, "zstd"), "file_bytes"),
		     figure_at(item_named(ways, "pread"), "file_bytes"));
	for (size_t i = 0; i < 2; i++)
		assert_close(round_of(target, "ratio.rounds", i),
			     round_of(item_named(ways, "zstd"), "elapsed_ns.rounds", i) /
				     round_of(item_named(ways, "dstor-speed"), "elapsed_ns.rounds", i));
	assert_mentions(chart, ">pread and zstd 19</text>");
	assert_mentions(chart, ">Size on disk (GiB)</text>");
}

Test(level, without_fio_its_way_and_its_target_say_that_they_are_skipped)
{
	require_direct_reads();
	setenv("PATH", test_path("nothing"), 1);

	struct test_result result = test_run(QUICK_LEVEL("--only=level", "--rounds=1"));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "fio, uncompressed        skipped: fio is not installed\n");
	assert_mentions(result.out, "speed-fio                skipped: fio is not installed\n");
}

Test(level, a_file_that_stays_in_the_cache_is_not_called_cold)
{
	struct statfs system;
	glob_t kept;

	require_direct_reads();

	const char *const *arguments =
		QUICK_LEVEL("--only=level", "--rounds=1", "--json", "--dir", test_path("kept"));
	bool was_cold = json_is_true(value_at(run_json(arguments), "level.cold"));

	cr_assert_eq(statfs(test_path("kept"), &system), 0);
	cr_assert(was_cold || system.f_type != EXT4_SUPER_MAGIC);
	cr_assert_eq(glob(test_path("kept/*-zstd.dspk"), 0, NULL, &kept), 0);

	DSTOR_CLEANUP(dstor_closep) int fd = open(kept.gl_pathv[0], O_RDONLY | O_CLOEXEC);

	globfree(&kept);
	cr_assert_neq(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0), MAP_FAILED);
	cr_assert(json_is_false(value_at(run_json(arguments), "level.cold")));
}

static void finish(struct standings *standings, enum way way, double seconds, uint64_t file_bytes)
{
	standings->finishes[way] =
		(struct finish){.file_bytes = file_bytes, .elapsed_ns.values = {seconds * 1e9}};
}

/* A letter for each target: met, failed or skipped. */
static void assert_verdicts(const struct standings *standings, const char *want)
{
	json_auto_t *report = standings_to_json(standings);
	json_t *each;
	size_t index;
	char got[16] = "";

	json_array_foreach(value_at(report, "targets"), index, each) {
		json_t *met = json_object_get(each, "met");

		got[index] = *(!met ? "s" : json_is_true(met) ? "m" : "f");
	}
	cr_assert_str_eq(got, want);
}

Test(level, targets_follow_time_size_disk_and_vector_level)
{
	struct arena arena = {.rounds = 1, .host.engine.simd = "avx512bw"};
	struct standings standings = {.arena = &arena};

	finish(&standings, WAY_FIO, 1, 1000);
	finish(&standings, WAY_PREAD, 1.5, 1000);
	finish(&standings, WAY_LIBDEFLATE, 3.1, 680);
	finish(&standings, WAY_ZSTD, 1.6, 660);
	finish(&standings, WAY_DSTOR_SIZE, 2, 520);
	finish(&standings, WAY_DSTOR_SPEED, 1.05, 720);
	assert_verdicts(&standings, "mfsfmf");

	/* Too large, and then at the disk's rate. */
	finish(&standings, WAY_DSTOR_SIZE, 1, 570);
	finish(&standings, WAY_FIO, 1.4, 1000);
	assert_verdicts(&standings, "mfsmmm");

	strcpy(arena.host.engine.simd, "avx2");
	assert_verdicts(&standings, "ssmmmm");

	/* The disk is as fast as its fastest reader shows. */
	finish(&standings, WAY_PREAD, 1, 1000);
	assert_verdicts(&standings, "ssmfmm");
}

Test(level, scaling_sets_each_count_of_workers_against_one)
{
	json_t *report = with_released_keys("scaling", run_json(QUICK_LEVEL("--only=scaling", "--json")));
	json_t *points = value_at(report, "scaling.points");
	json_t *one = json_array_get(points, 0), *two = json_array_get(points, 1);

	assert_count(one, "workers", 1);
	cr_assert(json_is_null(value_at(one, "met")));
	assert_count(report, "host.workers",
		     dstor_cpu_count() * (strcmp(text_at(report, "host.io"), "pread") == 0 ? 4 : 1));
	if (dstor_cpu_count() < 2)
		cr_skip_test("there is only one CPU");
	assert_count(two, "workers", 2);
	assert_close(round_of(two, "of_linear.rounds", 1),
		     round_of(two, "gb_out_per_second.rounds", 1) /
			     round_of(one, "gb_out_per_second.rounds", 1) / 2);
	cr_assert_eq(json_is_true(value_at(two, "met")), figure_at(two, "of_linear.median") >= 0.8);
}

Test(level, what_cannot_make_a_level_is_refused_or_skipped)
{
	assert_mentions(test_run(DSBENCH("compare", "--only=level")).out,
			"skipped: no texture files were given");
	assert_refused(test_run(DSBENCH("compare", "--chart=a.svg")), 2, "needs textures");
	assert_refused(test_run(DSBENCH("compare", "--json", "--only=level", write_noise("small", 100))), 1,
		       "too small");
	assert_refused(test_run(DSBENCH("compare", "--json", "--only=level", write_noise("empty", 0))), 1,
		       "too small");
}

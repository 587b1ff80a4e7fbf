#include "base/cleanup.h"
#include "bench/compare/streams.h"
#include "tests/bench/run.h"

#include <glob.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>

#define QUICK_COMPARE(...) DSBENCH("compare", "--rounds=3", "--duration=0.02", "--size=4M", __VA_ARGS__)

enum {
	TEXTURE_STREAMS = 5
};

/* Two files, whose bytes in name order are returned. A stream spans both, and a tail is left over. */
static uint8_t *write_textures(void)
{
	size_t size = TEXTURE_STREAMS * STREAM_OUTPUT_SIZE + 999;
	uint8_t *bytes = test_alloc(size);

	test_fill_compressible(bytes, size, test_seed());
	test_write_file("textures/b/second", bytes + 100000, size - 100000);
	test_write_file("textures/a first", bytes, 100000);
	return bytes;
}

static size_t count_files(const char *pattern)
{
	glob_t found;
	size_t count = glob(test_path(pattern), 0, NULL, &found) == 0 ? found.gl_pathc : 0;

	globfree(&found);
	return count;
}

/* The row @index, whose ratios and verdict must follow from its figures. */
static json_t *sound_row(json_t *report, size_t index, const char *name, bool lower_is_better)
{
	json_t *row = json_array_get(value_at(report, "comparisons"), index);

	cr_assert_str_eq(text_at(row, "name"), name);
	cr_assert(json_is_null(value_at(row, "skipped")));
	assert_count(report, "settings.rounds", json_array_size(value_at(row, "ratio.rounds")));
	for (size_t i = 0; i < json_array_size(value_at(row, "ratio.rounds")); i++) {
		double ours = round_of(row, "dstor.rounds", i), peer = round_of(row, "peer.rounds", i);

		assert_close(round_of(row, "ratio.rounds", i), lower_is_better ? peer / ours : ours / peer);
	}
	cr_assert_eq(json_is_true(value_at(row, "met")),
		     figure_at(row, "ratio.median") >= figure_at(row, "target"));
	return row;
}

Test(compare, every_kernel_is_measured_and_the_worst_is_judged)
{
	json_t *report =
		with_released_keys("compare", run_json(QUICK_COMPARE("--json", "--only=swizzle,unshuffle")));
	json_t *rows[] = {sound_row(report, 0, "unshuffle", false), sound_row(report, 1, "swizzle", false)};

	cr_assert(json_is_true(value_at(report, "host.private")));
	cr_assert_eq(json_array_size(value_at(report, "comparisons")), 2);
	cr_assert_eq(json_array_size(value_at(rows[0], "cases")), 3 * 4);
	cr_assert_eq(json_array_size(value_at(rows[1], "cases")), 4 * 5);
	for (size_t i = 0; i < 2; i++) {
		json_t *each;
		size_t index;

		json_array_foreach(value_at(rows[i], "cases"), index, each)
			cr_assert_geq(figure_at(each, "ratio.median"), figure_at(rows[i], "ratio.median"));
	}
}

Test(compare, fio_runs_at_our_size_and_depth)
{
	require_direct_reads();
	if (test_run(TEST_ARGS("/usr/bin/env", "fio", "--version")).status != 0)
		cr_skip_test("fio is not installed");

	json_t *report =
		run_json(QUICK_COMPARE("--json", "--rounds=1", "--depth=12", "--only=adjacent-4k,client-cpu",
				       "--dir", test_path("a folder: $kept")));
	json_t *adjacent = sound_row(report, 0, "adjacent-4k", false);
	json_t *cpu = json_array_get(value_at(report, "comparisons"), 1);

	assert_mentions(text_at(adjacent, "peer_method"),
			"--direct=1 --rw=read --bs=4096 --numjobs=1 --iodepth=12 ");
	assert_mentions(text_at(adjacent, "dstor_method"), "--pattern sequential --depth 12 ");
	assert_mentions(text_at(cpu, "peer_method"), "--rw=randread --bs=4096 ");
	assert_mentions(text_at(cpu, "dstor_method"), "--depth 256 --batch 256 ");
	sound_row(report, 1, "client-cpu", true);
}

Test(compare, rows_that_lack_fio_or_textures_say_that_they_are_skipped)
{
	setenv("PATH", test_path("nothing"), 1);

	struct test_result result = test_run(QUICK_COMPARE("--only=random-4k,zlib-random"));
	json_t *row = json_array_get(
		value_at(run_json(QUICK_COMPARE("--only=random-64k", "--json")), "comparisons"), 0);

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "random-4k        skipped: fio is not installed\n");
	assert_mentions(result.out, "zlib-random      skipped: no texture files were given\n");
	cr_assert_str_eq(text_at(row, "skipped"), "fio is not installed");
	cr_assert_null(json_object_get(row, "met"));
}

Test(compare, a_failing_fio_fails_the_run_with_its_message)
{
	static const char script[] =
		"#!/bin/sh\n[ \"$1\" = --version ] && exit\necho 'fio: no ring' >&2\nexit 3\n";

	cr_assert_eq(chmod(test_write_file("bin/fio", script, strlen(script)), 0700), 0);
	setenv("PATH", test_path("bin"), 1);
	assert_refused(test_run(QUICK_COMPARE("--only=random-4k", "--json")), 1, "status 3: fio: no ring");
}

Test(compare, fios_report_becomes_our_units)
{
	static const char script[] = "#!/bin/sh\necho '{\"jobs\": [{\"read\": {\"total_ios\": 1000, "
				     "\"io_bytes\": 3000000000, \"runtime\": 500},"
				     "\"job_runtime\": 2000, \"usr_cpu\": 1.5, \"sys_cpu\": 8.5}]}'\n";

	require_direct_reads();
	cr_assert_eq(chmod(test_write_file("bin/fio", script, strlen(script)), 0700), 0);
	setenv("PATH", test_path("bin"), 1);

	json_t *report =
		run_json(QUICK_COMPARE("--only=random-64k,random-512k,random-4k,client-cpu", "--json"));

	assert_close(figure_at(sound_row(report, 0, "random-64k", false), "peer.median"), 6);
	assert_close(figure_at(sound_row(report, 1, "random-512k", false), "peer.median"), 6);
	assert_close(figure_at(sound_row(report, 2, "random-4k", false), "peer.median"), 2000);
	assert_close(figure_at(sound_row(report, 3, "client-cpu", true), "peer.median"), 200000);
}

Test(compare, the_zlib_file_holds_the_textures_at_distinct_offsets)
{
	DSTOR_CLEANUP(data_store_deinit) struct data_store store = {0};
	DSTOR_CLEANUP(stream_workload_deinit) struct stream_workload workload = {0};
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	const uint8_t *textures = write_textures();
	uint8_t *output = test_alloc(STREAM_OUTPUT_SIZE);
	uint64_t end = 0;
	size_t size;

	assert_ok(data_store_init(&store, test_path("kept"), 5 << 20));
	assert_ok(stream_workload_init(&workload, (char *[]){test_path("textures"), NULL}, STREAM_OUTPUT_SIZE,
				       &store));

	const uint8_t *file = test_read_file(workload.base.path, &size);

	cr_assert_eq(size, 5 << 20);
	for (uint64_t item = 0; item < workload.base.count; item++) {
		struct dstor_request request = {0};

		assert_ok(workload.base.describe(&workload.base, item, &request));
		cr_assert_eq(request.source_offset, (end + 15) / 16 * 16);
		end = request.source_offset + request.source_size;
		cr_assert_leq(end, size);
		cr_assert_eq(libdeflate_zlib_decompress(decompressor, file + request.source_offset,
							request.source_size, output, STREAM_OUTPUT_SIZE,
							NULL),
			     LIBDEFLATE_SUCCESS);
		cr_assert_eq(memcmp(output, textures + item % TEXTURE_STREAMS * STREAM_OUTPUT_SIZE,
				    STREAM_OUTPUT_SIZE),
			     0);
		assert_ok(workload.base.verify(&workload.base, item, output, NULL));
	}
	cr_assert_lt(size - end, workload.largest_stream + 16);
	assert_fails(workload.base.verify(&workload.base, workload.base.count, output, NULL), EBADMSG,
		     "wrong bytes");
	libdeflate_free_decompressor(decompressor);
}

Test(compare, data_files_are_kept_and_reused_only_with_dir)
{
	require_direct_reads();
	write_textures();

	const char *textures = test_path("textures");
	const char *const *keeping =
		QUICK_COMPARE("--only=zlib-random", "--dir", test_path("kept"), textures);
	struct stat first, second;
	glob_t kept;

	test_write_file("temporary/.other", "", 0);
	setenv("TMPDIR", test_path("temporary"), 1);

	json_t *report = run_json(QUICK_COMPARE("--json", "--only=zlib-sequential,zlib-random", textures));

	assert_mentions(text_at(sound_row(report, 0, "zlib-sequential", false), "peer_method"), " threads");
	assert_mentions(text_at(sound_row(report, 1, "zlib-random", false), "dstor_method"),
			"--pattern random");
	cr_assert_eq(count_files("temporary/*"), 0);

	assert_mentions(test_run(keeping).out, "against pread and libdeflate");
	cr_assert_eq(glob(test_path("kept/*"), 0, NULL, &kept), 0);
	cr_assert_eq(stat(kept.gl_pathv[0], &first), 0);
	cr_assert_eq(test_run(keeping).status, 0);
	cr_assert_eq(stat(kept.gl_pathv[0], &second), 0);
	cr_assert_eq(memcmp(&first.st_mtim, &second.st_mtim, sizeof(first.st_mtim)), 0);

	/* Neither a file that was cut short nor one with a hole is used. */
	cr_assert_eq(truncate(kept.gl_pathv[0], 4096), 0);
	cr_assert_eq(test_run(keeping).status, 0);
	cr_assert_eq(truncate(kept.gl_pathv[0], 4096) | truncate(kept.gl_pathv[0], first.st_size), 0);
	cr_assert_eq(test_run(keeping).status, 0);
	cr_assert_eq(count_files("kept/*"), 1);
	globfree(&kept);
}

Test(compare, textures_of_less_than_a_stream_are_refused)
{
	assert_refused(test_run(QUICK_COMPARE("--json", "--only=zlib-random", write_noise("small", 65535))),
		       1, "less than one stream");
}

Test(compare, opening_an_archive_is_set_against_its_limit)
{
	suite_daemon_start();

	json_t *report = run_json(QUICK_COMPARE("--json", "--only=archive-open", "--socket",
						suite_daemon.socket, "--dir", test_path("kept")));

	cr_assert(json_is_false(value_at(report, "host.private")));
	assert_close(figure_at(sound_row(report, 0, "archive-open", true), "peer.median"), 10);
	suite_daemon_stop();
}

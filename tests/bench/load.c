#include "encode/writer.h"
#include "tests/bench/run.h"

#include <dstor/archive.h>

enum {
	STREAM_SIZE = 16384,
	STREAMS = 7 + 1 + 2,
	LOADED_SIZE = 100000 + 1 + 2 * STREAM_SIZE,
};

TestSuite(load, .init = suite_daemon_start, .fini = suite_daemon_stop);

static const char *write_archive(enum dstor_pack_codec codec)
{
	uint8_t *bytes = test_alloc(LOADED_SIZE);
	const struct dstor_source sources[] = {
		{"empty-first", .data = bytes},
		{"large", .data = bytes, .size = 100000},
		{"empty-between", .data = bytes},
		{"byte", .data = bytes + 100000, .size = 1},
		{"even", .data = bytes + 100001, .size = 2 * STREAM_SIZE},
		{"empty-last", .data = bytes},
	};
	struct dstor_writer_options options = {.choice.codec = codec, .stream_size = STREAM_SIZE};
	const char *path = test_path("a.dspk");

	test_fill_compressible(bytes, LOADED_SIZE, test_seed());
	assert_ok(dstor_archive_write(path, sources, sizeof(sources) / sizeof(*sources), &options, NULL));
	return path;
}

Test(load, loads_each_stream_once_by_default)
{
	const char *path = write_archive(DSTOR_CODEC_ZSTD);
	struct dstor_archive *archive;
	uint64_t stored_size = 0;

	assert_ok(dstor_archive_open(NULL, path, 0, &archive));
	for (uint32_t i = 0; i < dstor_archive_asset_count(archive); i++) {
		struct dstor_asset asset = {0};

		assert_ok(dstor_archive_asset(archive, i, &asset));
		stored_size += asset.stored_size;
	}
	dstor_archive_close(archive);
	cr_assert_lt(stored_size, LOADED_SIZE);

	const char *const *runs[] = {
		DSBENCH("load", path, "--json"),
		DSBENCH("load", path, "--json", "--pattern=random", "--clients=3", "--queues=5",
			"--wait=fence"),
		DSBENCH("load", path, "--json", "--host=embedded", "--depth=1"),
	};

	for (size_t i = 0; i < sizeof(runs) / sizeof(*runs); i++) {
		json_t *report = with_released_keys("load", run_json(runs[i]));

		assert_count(report, "total.requests", STREAMS);
		assert_count(report, "total.bytes_in", stored_size);
		assert_count(report, "total.bytes_out", LOADED_SIZE);
		cr_assert_str_eq(text_at(report, "settings.check"), "crc");
	}
	cr_assert_eq(daemon_count("daemon.bytes_written"), 2 * LOADED_SIZE);
}

Test(load, the_text_gives_the_counts_and_the_check)
{
	struct test_result result = test_run(DSBENCH("load", write_archive(DSTOR_CODEC_NONE), "--host",
						     "daemon", "--socket", suite_daemon.socket));

	cr_assert_eq(result.status, 0, "%s", result.err);
	cr_assert_str_empty(result.err);
	assert_mentions(result.out, " 10 requests in ");
	assert_mentions(result.out, "129.7 KiB in, 129.7 KiB out, every CRC checked\n");
	assert_mentions(result.out, " in the daemon\n");
}

Test(load, a_damaged_stream_fails_the_run_unless_nothing_is_checked)
{
	const char *path = write_archive(DSTOR_CODEC_NONE);
	struct dstor_archive *archive;
	struct dstor_request request;
	size_t size;
	uint8_t *bytes = test_read_file(path, &size);

	assert_ok(dstor_archive_open(NULL, path, 0, &archive));
	assert_ok(dstor_archive_stream(archive, 4, 1, &request));
	dstor_archive_close(archive);
	bytes[request.source_offset + request.source_size - 1] ^= 1;
	path = test_write_file("damaged.dspk", bytes, size);

	assert_refused(test_run(DSBENCH("load", path)), 1, "CRC");
	assert_refused(test_run(DSBENCH("load", path, "--json", "--wait=fence", "--clients=2")), 1, "CRC");
	cr_assert_str_eq(text_at(run_json(DSBENCH("load", path, "--json", "--no-verify")), "settings.check"),
			 "none");
}

Test(load, an_archive_without_bytes_is_refused)
{
	assert_ok(dstor_archive_write(test_path("a.dspk"), &(struct dstor_source){"empty", .data = ""}, 1,
				      NULL, NULL));
	assert_refused(test_run(DSBENCH("load", test_path("a.dspk"))), 1, "holds no bytes");
}

#include "tests/daemon/load.h"

#include "base/util.h"
#include "tests/support/client.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static struct dstor_queue *queue_named(struct dstor *ds, const char *name, int priority)
{
	struct dstor_queue_options options = {sizeof(options), .capacity = 64, .priority = priority,
					      .name = name};
	struct dstor_queue *queue = NULL;

	assert_ok(dstor_queue_create(ds, &options, &queue));
	return queue;
}

static void assert_work(json_t *part, uint64_t requests, uint64_t failures, uint64_t bytes_written)
{
	assert_count(part, "requests", requests);
	assert_count(part, "failures", failures);
	assert_count(part, "cancelled", 0);
	assert_count(part, "bytes_written", bytes_written);
	assert_count(part, "depth", 0);
	assert_count(part, "staging_used_bytes", 0);

	uint64_t last = 1;

	for (const char *const *key = TEST_ARGS("p50", "p90", "p99", "p999", "max"); *key; key++) {
		cr_assert_geq(number_at(value_at(part, "latency_ns"), *key), last, "%s", *key);
		last = number_at(value_at(part, "latency_ns"), *key);
	}
}

/* Ten cached reads that are not neighbours, and one past the end. */
static void read_plainly(struct dstor *ds, struct dstor_queue *queue, const char *path)
{
	struct dstor_request request = {.source_size = 1000, .dest_size = 1000};

	assert_ok(dstor_file_open(ds, path, DSTOR_FILE_CACHED, &request.file));
	assert_ok(dstor_buffer_create(ds, 11000, &request.dest_buffer));
	for (uint64_t i = 0; i < 11; i++) {
		request.source_offset = i * 100000;
		request.dest_offset = i * 1000;
		assert_ok(dstor_enqueue_read(queue, &request));
	}
	cr_assert_eq(test_drain(ds, queue), -ENODATA);
}

static void check_known_workload(const char *io)
{
	uint64_t start = dstor_now_ns();
	struct test_daemon daemon = test_daemon_start(TEST_ARGS("--io", io));
	struct dstor_queue_options options = {sizeof(options), .priority = DSTOR_PRIORITY_LOW,
					      .name = "packed"};
	struct load load = load_new(daemon, &options, DSTOR_COMPRESSION_ZLIB, 65536, 7);
	struct dstor_queue *plain_queue = queue_named(load.ds, "plain", DSTOR_PRIORITY_HIGH);
	const char *path = test_write_file("plain", test_alloc(950000), 950000);

	load_enqueue(&load);
	load_finish(&load);
	read_plainly(load.ds, plain_queue, path);

	json_auto_t *stats = stats_of(daemon);
	json_t *client = value_at(stats, "clients.0");
	json_t *plain = item_named(value_at(client, "queues"), "plain");
	json_t *packed = item_named(value_at(client, "queues"), "packed");
	json_t *file = item_named(value_at(client, "files"), path);

	assert_work(plain, 11, 1, 10000);
	assert_count(plain, "bytes_read", 10000);
	assert_count(plain, "reads.cached", 11);
	assert_count(plain, "reads.direct", 0);
	assert_count(plain, "stage_ns.decompress", 0);
	assert_count(plain, "capacity", 64);
	cr_assert_gt(number_at(plain, "stage_ns.read"), 0);
	cr_assert_str_eq(text_at(plain, "priority"), "high");
	cr_assert_str_eq(text_at(file, "io"), io);
	cr_assert(json_is_false(value_at(file, "direct")));

	assert_work(packed, 7, 0, 7 * 65536);
	assert_count(packed, "reads.in_place", 0);
	assert_count(packed, "stage_ns.swizzle", 0);
	cr_assert_gt(number_at(packed, "stage_ns.decompress"), 0);
	cr_assert_geq(number_at(packed, "bytes_read"), load.request.source_size);
	cr_assert_leq(number_at(packed, "bytes_read"), 7 * load.request.source_size);
	cr_assert_str_eq(text_at(packed, "priority"), "low");

	for (const char *const *key = TEST_ARGS("clients.0", "daemon"); *key; key++) {
		assert_work(value_at(stats, *key), 18, 1, 10000 + 7 * 65536);
		assert_count(value_at(stats, *key), "bytes_read", 10000 + number_at(packed, "bytes_read"));
	}
	assert_count(client, "pid", getpid());
	assert_count(client, "uid", geteuid());
	cr_assert_geq(number_at(client, "mapped_bytes"), 7 * 65536);
	cr_assert_geq(number_at(stats, "daemon.staging_peak_bytes"), load.request.source_size);
	cr_assert_lt(number_at(stats, "daemon.latency_ns.max"), number_at(stats, "daemon.uptime_ns"));
	cr_assert_lt(number_at(stats, "daemon.uptime_ns"), dstor_now_ns() - start);

	dstor_queue_destroy(plain_queue);
	cr_assert_eq(stat_of(daemon, "clients.0.requests"), 18);
	dstor_disconnect(load.ds);
	cr_assert_eq(stat_of(daemon, "daemon.requests"), 18);
	test_daemon_stop(daemon);
}

Test(stats, they_equal_a_known_workload_with_io_uring)
{
	check_known_workload("uring");
}

Test(stats, they_equal_a_known_workload_with_pread)
{
	check_known_workload("pread");
}

Test(stats, depth_and_staging_show_work_in_progress)
{
	struct test_daemon daemon = test_daemon_start(TEST_ARGS("--workers", "1"));
	struct load load = load_new(daemon, NULL, DSTOR_COMPRESSION_ZLIB, DSTOR_MIB, 32);
	bool seen = false;

	for (int round = 0; round < 200 && !seen; round++) {
		load_enqueue(&load);
		assert_ok(dstor_submit(load.queue));
		usleep(1000);

		json_auto_t *stats = stats_of(daemon);

		seen = true;
		for (const char *const *key = TEST_ARGS("daemon", "clients.0", "clients.0.queues.0"); *key;
		     key++) {
			json_t *part = value_at(stats, *key);

			cr_assert_leq(number_at(part, "depth"), 32);
			seen &= number_at(part, "depth") > 0 && number_at(part, "staging_used_bytes") > 0;
		}
		load_finish(&load);
	}
	cr_assert(seen);
	dstor_disconnect(load.ds);
	test_daemon_stop(daemon);
}

Test(stats, any_name_stays_text)
{
	static const char *const names[][2] = {
		{"地図 \"1\" \\ 🗺", "地図 \"1\" \\ 🗺"},
		{"two\nlines\033[2J\xc2\x9b", "two\\x0alines\\x1b[2J\\xc2\\x9b"},
		{"caf\xe9 \xed\xa0\x80 \xe5\x9c", "caf\\xe9 \\xed\\xa0\\x80 \\xe5\\x9c"},
	};
	struct test_daemon daemon = test_daemon_start(NULL);
	struct dstor *ds = client_of(daemon);
	struct dstor_file *file;

	for (size_t i = 0; i < DSTOR_COUNT_OF(names); i++) {
		queue_named(ds, names[i][0], DSTOR_PRIORITY_REALTIME);
		assert_ok(dstor_file_open(ds, test_write_file(names[i][0], "", 0), 0, &file));

		json_auto_t *stats = stats_of(daemon);

		cr_assert_str_eq(
			text_at(item_named(value_at(stats, "clients.0.queues"), names[i][1]), "priority"),
			"realtime");
		item_named(value_at(stats, "clients.0.files"), test_path(names[i][1]));
	}
	dstor_disconnect(ds);
	test_daemon_stop(daemon);
}

Test(stats, a_user_sees_its_own_clients_and_root_sees_all)
{
	const uid_t other = 54321;

	if (geteuid() != 0)
		cr_skip_test("acting as two users needs root");

	struct test_daemon daemon = test_daemon_start(NULL);
	struct dstor *roots = client_of(daemon);

	cr_assert(!chmod(test_path("."), 0711) && !chmod(daemon.socket, 0666) &&
		  !chmod(daemon.control, 0666));
	cr_assert_eq(seteuid(other), 0);

	struct dstor *others = client_of(daemon);
	json_auto_t *own = stats_of(daemon);

	cr_assert_eq(seteuid(0), 0);

	json_auto_t *all = stats_of(daemon);

	cr_assert_eq(json_array_size(value_at(own, "clients")), 1);
	assert_count(own, "clients.0.uid", other);
	cr_assert_eq(json_array_size(value_at(all, "clients")), 2);
	dstor_disconnect(others);
	dstor_disconnect(roots);
	test_daemon_stop(daemon);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the statistics */
static void assert_documented(json_t *json, const char *manual)
{
	const char *key;
	json_t *value;

	if (json_is_array(json)) {
		cr_assert_gt(json_array_size(json), 0);
		assert_documented(json_array_get(json, 0), manual);
	}
	json_object_foreach(json, key, value) {
		cr_assert(strstr(manual, test_format("`%s`", key)), "%s is not in the manual", key);
		assert_documented(value, manual);
	}
}

Test(stats, every_key_is_in_the_manual)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	struct load load = load_new(daemon, NULL, DSTOR_COMPRESSION_LZ4, 4096, 1);
	json_auto_t *stats = stats_of(daemon);

	assert_documented(stats, test_read_file(TEST_STATISTICS_MANUAL, NULL));
	dstor_disconnect(load.ds);
	test_daemon_stop(daemon);
}

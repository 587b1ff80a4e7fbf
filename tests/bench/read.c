#include "base/cleanup.h"
#include "base/io.h"
#include "bench/workload.h"
#include "tests/bench/run.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

enum {
	FILE_SIZE = 100 * 4096 + 123,
	REQUESTS = 101, /* of 4 KiB */
};

static const char *const waits[] = {"completions", "fence"};

TestSuite(read, .init = suite_daemon_start, .fini = suite_daemon_stop);

Test(read, a_pass_reads_each_byte_once_however_it_is_shared_out)
{
	const char *path = write_noise("file", FILE_SIZE);
	uint64_t state = test_seed(), requests = 0, bytes = 0;

	for (unsigned i = 0; i < 12; i++) {
		uint64_t size = 1000 + test_random_below(&state, 70000);
		uint64_t depth = 1 + test_random_below(&state, 20);
		uint64_t batch = 1 + test_random_below(&state, depth);
		uint64_t passes = 1 + test_random_below(&state, 3);
		json_t *report = run_json(
			DSBENCH("read", path, "--json", "--verify", test_format("--size=%zu", size),
				test_format("--depth=%zu", depth), test_format("--batch=%zu", batch),
				test_format("--passes=%zu", passes),
				test_format("--queues=%zu", 1 + test_random_below(&state, 4)),
				test_format("--clients=%zu", 1 + test_random_below(&state, 3)), "--wait",
				waits[i % 2], "--pattern", i / 2 % 2 ? "random" : "sequential"));

		assert_count(report, "total.requests", passes * ((FILE_SIZE + size - 1) / size));
		assert_count(report, "total.bytes_in", passes * FILE_SIZE);
		assert_count(report, "total.bytes_out", passes * FILE_SIZE);
		assert_count(report, "settings.depth", depth);
		assert_count(report, "settings.batch", batch);
		requests += number_at(report, "total.requests");
		bytes += passes * FILE_SIZE;
	}
	cr_assert_eq(daemon_count("daemon.requests"), requests);
	cr_assert_eq(daemon_count("daemon.bytes_written"), bytes);
}

Test(read, a_timed_run_counts_what_the_daemon_counts_and_derives_its_rates)
{
	json_t *report = run_json(DSBENCH("read", write_noise("file", FILE_SIZE), "--json", "--size", "4K",
					  "--duration", "0.05", "--clients", "2"));
	double elapsed_ns = figure_at(report, "elapsed_ns");
	json_t *total = value_at(report, "total");

	assert_count(total, "requests", daemon_count("daemon.requests"));
	assert_count(total, "bytes_out", daemon_count("daemon.bytes_written"));
	assert_close(figure_at(total, "requests_per_second"),
		     figure_at(total, "requests") / elapsed_ns * 1e9);
	assert_close(figure_at(total, "gb_in_per_second"), figure_at(total, "bytes_in") / elapsed_ns);
	assert_close(figure_at(total, "gb_out_per_second"), figure_at(total, "bytes_out") / elapsed_ns);
	cr_assert_leq(figure_at(total, "latency_ns.p50"), figure_at(total, "latency_ns.p99"));
	cr_assert_leq(figure_at(total, "latency_ns.p999"), figure_at(total, "latency_ns.max"));
	cr_assert_gt(figure_at(report, "cpu_ns_per_request.client"), 0);
	cr_assert_gt(figure_at(report, "cpu_ns_per_request.daemon"), 0);
	cr_assert_str_eq(text_at(report, "settings.check"), "none");
}

Test(read, priorities_go_to_the_queues_in_turn)
{
	const char *path = write_noise("file", FILE_SIZE);
	json_t *report = with_released_keys(
		"read", run_json(DSBENCH("read", path, "--json", "--size=4K", "--passes=6", "--queues=3",
					 "--clients=2", "--priorities=realtime,low")));

	cr_assert_eq(json_object_size(value_at(report, "priorities")), 2);
	assert_count(report, "priorities.realtime.requests", 4 * REQUESTS);
	assert_count(report, "priorities.low.requests", 2 * REQUESTS);
	assert_count(report, "priorities.low.bytes_out", 2 * FILE_SIZE);
	assert_mentions(test_run(DSBENCH("read", path, "--passes=1", "--priorities=high,low")).out,
			"\nhigh ");
}

Test(read, any_name_stays_text_in_json)
{
	json_t *report =
		run_json(DSBENCH("read", write_noise("\"\xe7\x9f\xb3\" \xff", 1), "--json", "--passes=1"));

	assert_mentions(text_at(report, "path"), "/\"\xe7\x9f\xb3\" \\xff");
	assert_count(report, "total.bytes_out", 1);
}

Test(read, verifying_finds_the_one_wrong_byte)
{
	DSTOR_CLEANUP(file_workload_deinit) struct file_workload workload = {.fd = -1};
	const char *path = write_noise("file", FILE_SIZE);
	uint8_t *last = (uint8_t *)test_read_file(path, NULL) + 100 * 4096;
	uint8_t scratch[4096];

	assert_ok(file_workload_init(&workload, path, 0, 4096, true));
	assert_ok(workload.base.verify(&workload.base, 100, last, scratch));
	last[122] ^= 1;
	assert_fails(workload.base.verify(&workload.base, 100, last, scratch), EBADMSG,
		     test_format("wrong byte at offset %d:", FILE_SIZE - 1));
}

static bool is_running(struct test_process process)
{
	siginfo_t ended = {0};

	return waitid(P_PID, process.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
}

Test(read, bytes_that_differ_from_pread_fail_the_run)
{
	const char *path = write_noise("file", 4096);
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_WRONLY | O_CLOEXEC);

	for (size_t i = 0; i < 2; i++) {
		struct test_process process = test_start(
			DSBENCH("read", path, "--cached", "--verify", "--duration=120", "--wait", waits[i]));

		for (uint64_t version = 0; is_running(process); version++) {
			assert_ok(dstor_pwrite_all(fd, &version, sizeof(version), 0));
			usleep(50);
		}
		assert_refused(test_finish(process), 1, "wrong byte at offset");
	}
}

Test(read, a_failed_request_fails_the_run_and_stops_every_client)
{
	for (size_t i = 0; i < 2; i++) {
		const char *path = write_noise("file", FILE_SIZE);
		uint64_t before = daemon_count("daemon.requests");
		struct test_process process = test_start(DSBENCH(
			"read", path, "--duration=1e6", "--clients=2", "--queues=2", "--wait", waits[i]));

		while (is_running(process) && daemon_count("daemon.requests") == before)
			usleep(1000);
		cr_assert_eq(truncate(path, FILE_SIZE - 1), 0);
		assert_refused(test_finish(process), 1, "a request failed");
	}
}

/* The daemon's depth counts signals too, and completions need none. */
Test(read, no_more_than_the_depth_is_outstanding)
{
	struct test_process process =
		test_start(DSBENCH("read", write_noise("file", FILE_SIZE), "--depth=3", "--duration=0.3"));

	do
		cr_assert_leq(daemon_count("daemon.depth"), 3);
	while (is_running(process));
	cr_assert_eq(test_finish(process).status, 0);
}

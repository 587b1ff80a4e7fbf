#include "tests/daemon/common.h"

#include "base/util.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const char *log_of(struct test_daemon daemon)
{
	test_daemon_stop(daemon);
	return test_read_file(daemon.process.err_path, NULL);
}

Test(options, they_reach_the_engine_and_the_one_line_of_log)
{
	setenv("DSTOR_SIMD", "scalar", 1);

	struct test_daemon daemon =
		test_daemon_start(TEST_ARGS("--workers", "3", "--staging", "2M", "--io=pread"));
	json_auto_t *stats = stats_of(daemon);

	cr_assert_eq(number_at(stats, "daemon.workers"), 3);
	cr_assert_eq(number_at(stats, "daemon.staging_limit_bytes"), 2 * DSTOR_MIB);
	cr_assert_str_eq(text_at(stats, "daemon.io"), "pread");
	cr_assert_str_eq(text_at(stats, "daemon.simd"), "scalar");
	cr_assert_str_eq(log_of(daemon),
			 test_format("dstord: listening on %s: workers 3, staging 2 MiB, I/O pread, "
				     "vector level scalar\n",
				     daemon.socket));
}

Test(options, the_defaults_are_those_in_the_help)
{
	assert_mentions(log_of(test_daemon_start(NULL)), "staging 32 MiB, I/O uring,");
	assert_mentions(test_run(TEST_ARGS("daemon/dstord", "--help")).out, "(default: 32 MiB)");
}

Test(options, a_refused_io_uring_is_explained_and_is_fatal_only_if_it_was_asked_for)
{
	filter_call(SYS_io_uring_setup, SECCOMP_RET_ERRNO | EPERM);

	struct test_daemon daemon = test_daemon_start(NULL);
	json_auto_t *stats = stats_of(daemon);

	cr_assert_str_eq(text_at(stats, "daemon.uring_error"), "Operation not permitted");
	assert_mentions(log_of(daemon), "I/O pread (io_uring was refused: Operation not permitted),");
	assert_refused(test_run(TEST_ARGS("daemon/dstord", "--socket", daemon.socket, "--io", "uring")), 1,
		       "io_uring");
}

Test(options, the_soft_descriptor_limit_is_raised)
{
	struct rlimit own, daemons;

	getrlimit(RLIMIT_NOFILE, &own);
	own.rlim_cur = 256;
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &own), 0);

	struct test_daemon daemon = test_daemon_start(NULL);

	cr_assert_eq(prlimit(daemon.process.pid, RLIMIT_NOFILE, NULL, &daemons), 0);
	cr_assert_eq(daemons.rlim_cur, own.rlim_max);
	test_daemon_stop(daemon);
}

Test(options, wrong_usage_exits_with_2_and_names_the_cause)
{
	static const char *const cases[][3] = {
		{"dstord", "--workers=0", "--workers: '0' is not between 1 and 256"},
		{"dstord", "--workers=257", "--workers: '257' is not between 1 and 256"},
		{"dstord", "--staging=1K", "--staging: '1K' is not between 64 KiB and 64 GiB"},
		{"dstord", "--staging=lots", "--staging: 'lots' is not a size"},
		{"dstord", "--io=aio", "--io: 'aio' is not one of uring, pread"},
		{"dstord", "--socket=", "--socket: the path is empty"},
		{"dstord", "--socket", "option '--socket' requires an argument"},
		{"dstord", "--frobnicate", "unrecognized option '--frobnicate'"},
		{"dstord", "\033[2J", "unexpected argument '\\x1b[2J'"},
		{"dsctl", NULL, "a command is missing"},
		{"dsctl", "stat", "unknown command 'stat'"},
	};

	setenv("XDG_RUNTIME_DIR", test_path("."), 1);
	setenv("DSTOR_SOCKET", test_path("s"), 1);
	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		struct test_result result =
			test_run(TEST_ARGS(test_format("daemon/%s", cases[i][0]), cases[i][1]));

		assert_refused(result, 2, test_format("%s: %s", cases[i][0], cases[i][2]));
		assert_refused(result, 2, test_format("\nTry '%s --help'.\n", cases[i][0]));
	}
}

Test(options, output_that_is_lost_is_a_failure)
{
	assert_refused(test_run(TEST_ARGS("/bin/sh", "-c", "\"$0\" --version >/dev/full", TEST_DSTORD)), 1,
		       "dstord: cannot write to standard output: No space left");
}

static struct test_result dsctl_answered_with(const char *name, const char *answer)
{
	int listener = bind_socket(test_path(name), SOCK_STREAM);

	cr_assert_eq(listen(listener, 1), 0);

	struct test_process dsctl =
		test_start(TEST_ARGS("daemon/dsctl", "stats", "--control", test_path(name)));
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	control_send(fd, answer);
	close(fd);
	return test_finish(dsctl);
}

Test(dsctl, it_prints_nothing_but_a_whole_answer)
{
	assert_refused(dsctl_answered_with("a", ""), 1, "without an answer");
	assert_refused(dsctl_answered_with("b", "{\"daemon\":"), 1, "without an answer");
	assert_refused(dsctl_answered_with("c", "hello\n"), 1, "not JSON");
	assert_refused(dsctl_answered_with("d", "{\"error\":\"no\\u001b\"}\n"), 1, "refused: no\\x1b");
}

Test(dsctl, it_prints_the_daemons_answer_and_knows_the_wrong_socket)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	json_auto_t *stats =
		json_of(output_of(TEST_ARGS("daemon/dsctl", "--control", daemon.control, "stats")));

	cr_assert_eq(number_at(stats, "daemon.pid"), (uint64_t)daemon.process.pid);
	assert_refused(test_run(TEST_ARGS("daemon/dsctl", "--control", daemon.socket, "stats")), 1,
		       "usually ends in .control");
	test_daemon_stop(daemon);
}

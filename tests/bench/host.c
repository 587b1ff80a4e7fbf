#include "tests/bench/run.h"

#include <stdlib.h>
#include <unistd.h>

/* Runs a command where /run is empty, so that it cannot come upon a system's daemon. */
#define WITHOUT_SYSTEM_DAEMON(...)                                                                       \
	TEST_ARGS("/usr/bin/unshare", "-rm", "/bin/sh", "-c", "mount -t tmpfs none /run && exec \"$@\"", \
		  "sh", __VA_ARGS__)

Test(host, the_facts_are_the_daemons_own)
{
	setenv("DSTOR_SIMD", "scalar", 1);

	struct test_daemon daemon = test_daemon_start(TEST_ARGS("--io", "pread", "--workers", "3"));
	const char *path = write_noise("file", 9000);

	unsetenv("DSTOR_SIMD");

	json_t *host = value_at(run_json(DSBENCH("read", path, "--json", "--passes=1", "--cached", "--socket",
						 daemon.socket)),
				"host");

	cr_assert_str_eq(text_at(host, "kind"), "daemon");
	cr_assert_str_eq(text_at(host, "io"), "pread");
	cr_assert_str_eq(text_at(host, "simd"), "scalar");
	assert_count(host, "workers", 3);
	cr_assert(json_is_false(value_at(host, "direct")));
	cr_assert(json_is_false(value_at(host, "private")));
	assert_refused(
		test_run(DSBENCH("read", path, "--socket", daemon.socket, "--control", test_path("none"))), 1,
		"--control");
	test_daemon_stop(daemon);
}

Test(host, embedded_takes_the_daemons_path_and_says_what_its_cpu_time_covers)
{
	const char *path = write_noise("file", 9000);

	suite_daemon_start();

	json_t *served = run_json(DSBENCH("read", path, "--json", "--passes=1"));
	json_t *embedded =
		run_json(DSBENCH("read", path, "--json", "--passes=1", "--host=embedded", "--verify"));

	cr_assert_str_eq(text_at(embedded, "host.kind"), "embedded");
	cr_assert_str_eq(text_at(embedded, "host.io"), text_at(served, "host.io"));
	cr_assert_str_eq(text_at(embedded, "host.simd"), text_at(served, "host.simd"));
	cr_assert_eq(json_is_true(value_at(embedded, "host.direct")),
		     daemon_count("daemon.reads.direct") > 0);
	cr_assert(json_is_null(value_at(embedded, "cpu_ns_per_request.daemon")));
	assert_mentions(test_run(DSBENCH("read", path, "--passes=1", "--host=embedded")).out,
			"the client and its embedded engine together");
	cr_assert_eq(daemon_count("daemon.requests"), 1);
	suite_daemon_stop();
}

Test(host, a_named_daemon_that_is_missing_is_not_replaced)
{
	const char *path = write_noise("file", 9000);

	assert_refused(test_run(DSBENCH("read", path, "--socket", test_path("by-option"))), 1, "by-option");
	setenv("DSTOR_SOCKET", test_path("by-variable"), 1);
	assert_refused(test_run(DSBENCH("read", path)), 1, "by-variable");
}

Test(host, without_any_daemon_a_private_one_serves)
{
	if (test_run(WITHOUT_SYSTEM_DAEMON("true")).status != 0)
		cr_skip_test("no mount namespace can be made here");
	unsetenv("DSTOR_SOCKET");
	unsetenv("XDG_RUNTIME_DIR");

	struct test_result result = test_run(
		WITHOUT_SYSTEM_DAEMON(DSBENCH_PATH, "read", write_noise("file", 9000), "--passes=1"));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.err, "starts a private dstord");
	assert_mentions(result.out, "private daemon");
}

Test(host, a_private_daemon_that_cannot_start_gives_its_own_reason)
{
	setenv("DSTOR_SIMD", "mmx", 1);
	assert_refused(test_run(DSBENCH("compare", "--only=swizzle")), 1, "mmx");
}

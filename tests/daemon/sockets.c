#include "tests/daemon/common.h"

#include "proto/address.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct test_process start_on(const char *socket)
{
	return test_start(TEST_ARGS("daemon/dstord", "--workers", "1", "--socket", socket));
}

static size_t count_files(const char *pattern)
{
	glob_t found = {0};

	glob(test_path(pattern), 0, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

static void assert_serves(struct test_daemon daemon)
{
	dstor_disconnect(client_of(daemon));
	cr_assert_eq(stat_of(daemon, "daemon.pid"), (uint64_t)daemon.process.pid);
}

static void assert_mode(const char *path, mode_t mode)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0, "%s", path);
	cr_assert_eq(status.st_mode & 07777, mode, "%s has mode %o", path, status.st_mode);
}

Test(sockets, either_signal_ends_it_cleanly_and_leaves_no_file)
{
	for (const int *number = (const int[]){SIGTERM, SIGINT, 0}; *number; number++) {
		struct test_daemon daemon = daemon_of(start_on(test_path("s")), test_path("s"));

		cr_assert_eq(count_files("s*"), 2);
		kill(daemon.process.pid, *number);
		cr_assert_eq(test_finish(daemon.process).status, 0);
		cr_assert_eq(count_files("s*"), 0);
	}
}

Test(sockets, those_of_a_killed_daemon_are_replaced)
{
	struct test_daemon daemon = daemon_of(start_on(test_path("s")), test_path("s"));

	kill(daemon.process.pid, SIGKILL);
	test_finish(daemon.process);
	cr_assert_eq(count_files("s*"), 2);

	daemon = daemon_of(start_on(daemon.socket), daemon.socket);
	assert_serves(daemon);
	test_daemon_stop(daemon);
}

Test(sockets, those_of_a_live_daemon_are_not)
{
	struct test_daemon daemon = test_daemon_start(NULL);

	assert_refused(test_finish(start_on(daemon.socket)), 1,
		       test_format("already listens on %s\n", daemon.socket));
	assert_refused(test_run(TEST_ARGS("daemon/dstord", "--socket", test_path("other"), "--control",
					  daemon.control)),
		       1, test_format("already listens on %s\n", daemon.control));
	cr_assert_eq(count_files("other*"), 0);
	assert_serves(daemon);
	test_daemon_stop(daemon);
}

Test(sockets, one_of_any_type_is_live_even_with_a_full_backlog)
{
	for (const int *type = (const int[]){SOCK_SEQPACKET, SOCK_STREAM, SOCK_DGRAM, 0}; *type; type++) {
		const char *path = test_path(test_format("type-%d", *type));

		listen(bind_socket(path, *type), 0);
		assert_ok(dstor_address_connect(path, *type));
		assert_refused(test_finish(start_on(path)), 1, "already listens");
	}
}

Test(sockets, no_other_kind_of_file_is_removed)
{
	for (const char *const *name = TEST_ARGS("s", "s.control", "s.lock"); *name; name++) {
		const char *path = test_write_file(*name, "precious", 8);

		assert_refused(test_finish(start_on(test_path("s"))), 1, test_format("%s exists", path));
		cr_assert_str_eq(test_read_file(path, NULL), "precious");
		cr_assert_eq(count_files("s*"), 1);
		unlink(path);
	}

	close(bind_socket(test_path("stale"), SOCK_SEQPACKET));
	cr_assert_eq(symlink("stale", test_path("link")), 0);
	assert_refused(test_finish(start_on(test_path("link"))), 1, "is not a socket");
	cr_assert_eq(access(test_path("link"), F_OK), 0);
}

Test(sockets, a_successors_are_left_at_exit)
{
	struct test_daemon first = test_daemon_start(NULL);

	cr_assert(unlink(first.socket) == 0 && unlink(first.control) == 0);

	struct test_daemon second = daemon_of(start_on(first.socket), first.socket);

	test_daemon_stop(first);
	assert_serves(second);
	test_daemon_stop(second);
}

Test(sockets, a_stale_one_is_left_to_a_daemon_that_is_starting)
{
	int lock = open(test_write_file("s.lock", "", 0), O_RDWR | O_CLOEXEC);

	close(bind_socket(test_path("s"), SOCK_SEQPACKET));
	cr_assert_eq(flock(lock, LOCK_EX), 0);
	assert_refused(test_finish(start_on(test_path("s"))), 1, "another daemon is starting");
	cr_assert_eq(count_files("s*"), 2);

	/* As if that daemon was killed. */
	close(lock);
	test_daemon_stop(daemon_of(start_on(test_path("s")), test_path("s")));
	cr_assert_eq(count_files("s*"), 0);
}

Test(sockets, of_daemons_that_start_at_once_exactly_one_wins)
{
	enum {
		RIVALS = 5
	};

	for (int round = 0; round < 10; round++) {
		struct test_process rivals[RIVALS], winner = {0};

		close(bind_socket(test_path("s"), SOCK_SEQPACKET));
		for (int i = 0; i < RIVALS; i++)
			rivals[i] = start_on(test_path("s"));
		for (int i = 0; i < RIVALS; i++) {
			if (await_ready(rivals[i])) {
				cr_assert_eq(winner.pid, 0, "two won");
				winner = rivals[i];
			} else {
				assert_refused(test_finish(rivals[i]), 1, " daemon ");
			}
		}
		cr_assert_neq(winner.pid, 0, "none won");

		struct test_daemon daemon = daemon_of(winner, test_path("s"));

		assert_serves(daemon);
		test_daemon_stop(daemon);
	}
}

Test(sockets, a_path_that_cannot_work_is_named)
{
	const char *longest = test_format("%s%0*d", test_path(""), 107 - (int)strlen(test_path("")), 0);
	const char *control = test_path("c");

	assert_refused(test_finish(start_on(test_path("absent/s"))), 1, "absent/s.lock: No such file");
	assert_refused(test_finish(start_on(longest)), 1, "0.control: a socket's path has at most 107 bytes");
	assert_refused(test_run(TEST_ARGS("daemon/dstord", "--socket", control, "--control", control)), 1,
		       "cannot be both");

	struct test_daemon daemon = daemon_of(
		test_start(TEST_ARGS("daemon/dstord", "--socket", longest, "--control", control)), longest);

	daemon.control = control;
	assert_serves(daemon);
	test_daemon_stop(daemon);
}

Test(sockets, a_named_one_follows_the_umask)
{
	umask(007);

	struct test_daemon daemon = test_daemon_start(NULL);

	assert_mode(daemon.socket, 0770);
	assert_mode(daemon.control, 0770);
	test_daemon_stop(daemon);
}

static struct test_daemon start_for_user(void)
{
	setenv("XDG_RUNTIME_DIR", test_path("."), 1);
	return daemon_of(test_start(TEST_ARGS("daemon/dstord")), test_path("dstor/socket"));
}

static void assert_dsctl_finds(struct test_daemon daemon)
{
	struct test_result result = test_run(TEST_ARGS("daemon/dsctl", "stats"));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, test_format("\"pid\": %d,", daemon.process.pid));
}

Test(sockets, the_users_default_is_private)
{
	umask(0);

	struct test_daemon daemon = start_for_user();

	assert_mode(test_path("dstor"), 0700);
	assert_mode(daemon.socket, 0600);
	assert_mode(daemon.control, 0600);
	assert_serves(daemon);
	test_daemon_stop(daemon);
}

/* With a /run of this test's own, so that the machine's daemon is neither met nor disturbed. */
Test(sockets, the_systems_default_is_open_to_all_and_dsctl_tries_it_last)
{
	if (unshare(CLONE_NEWNS) < 0)
		cr_skip_test("a private /run needs CAP_SYS_ADMIN");
	cr_assert_eq(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	cr_assert_eq(mount("tmpfs", "/run", "tmpfs", 0, NULL), 0);
	unsetenv("DSTOR_SOCKET");
	unsetenv("XDG_RUNTIME_DIR");
	umask(077);

	struct test_daemon systems = daemon_of(test_start(TEST_ARGS("daemon/dstord")), "/run/dstor/socket");

	assert_mode("/run/dstor", 0755);
	assert_mode(systems.socket, 0666);
	assert_mode(systems.control, 0666);
	assert_dsctl_finds(systems);

	struct test_daemon users = start_for_user();

	assert_dsctl_finds(users);
	setenv("DSTOR_SOCKET", systems.socket, 1);
	assert_dsctl_finds(systems);
	setenv("DSTOR_SOCKET", test_path("absent"), 1);
	assert_refused(test_run(TEST_ARGS("daemon/dsctl", "stats")), 1, "absent.control: No such file");
	unsetenv("DSTOR_SOCKET");

	kill(users.process.pid, SIGKILL);
	test_finish(users.process);
	assert_dsctl_finds(systems);
	test_daemon_stop(systems);

	struct test_result result = test_run(TEST_ARGS("daemon/dsctl", "stats"));

	assert_refused(result, 1, "./dstor/socket.control: Connection refused");
	assert_refused(result, 1, "/run/dstor/socket.control: No such file");
}

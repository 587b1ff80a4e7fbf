#include "tests/daemon/common.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

/* An inheritable listener, on a number that is clear of those that it will be passed as. */
static int listener_at(const char *name, int type)
{
	int fd = bind_socket(test_path(name), type);

	cr_assert_eq(listen(fd, 8), 0);
	return fcntl(fd, F_DUPFD, 100);
}

/* Passes two descriptors as systemd does. */
static struct test_process start_with(int first, int second, const char *option)
{
	const char *script = test_format("LISTEN_PID=$$ LISTEN_FDS=2 exec \"$@\" 3<&%d 4<&%d", first, second);

	return test_start(TEST_ARGS("/bin/bash", "-c", script, "bash", TEST_DSTORD, option));
}

static void assert_notified(int fd, const char *state)
{
	char message[64] = "";

	cr_assert_gt(recv(fd, message, sizeof(message) - 1, 0), 0);
	cr_assert_str_eq(message, state);
}

Test(activation, passed_sockets_are_served_and_outlive_the_daemon)
{
	int service = listener_at("s", SOCK_SEQPACKET), control = listener_at("c", SOCK_STREAM);
	int manager = bind_socket(test_path("notify"), SOCK_DGRAM);
	struct test_daemon daemon = {.socket = test_path("s"), .control = test_path("c")};

	setenv("NOTIFY_SOCKET", test_path("notify"), 1);
	for (int swap = 0; swap < 2; swap++) {
		int early = control_connect(daemon);

		control_send(early, STATS_REQUEST);
		daemon.process =
			swap ? start_with(control, service, NULL) : start_with(service, control, NULL);
		assert_notified(manager, "READY=1");

		json_auto_t *stats = control_receive(early);

		cr_assert_eq(number_at(stats, "daemon.pid"), (uint64_t)daemon.process.pid);
		dstor_disconnect(client_of(daemon));
		test_daemon_stop(daemon);
		assert_notified(manager, "STOPPING=1");
		cr_assert(access(daemon.socket, F_OK) == 0 && access(daemon.control, F_OK) == 0);
	}
}

Test(activation, the_first_client_starts_it_and_it_makes_the_socket_that_was_not_passed)
{
	const char *activator = "/usr/bin/systemd-socket-activate";

	if (access(activator, X_OK) < 0)
		cr_skip_test("%s is not installed", activator);

	struct test_daemon daemon = {.socket = test_path("s"), .control = test_path("s.control")};

	daemon.process =
		test_start(TEST_ARGS(activator, "--seqpacket", "--listen", daemon.socket, TEST_DSTORD));
	assert_eventually(*(char *)test_read_file(daemon.process.err_path, NULL));
	dstor_disconnect(client_of(daemon));
	cr_assert_eq(stat_of(daemon, "daemon.pid"), (uint64_t)daemon.process.pid);
	test_daemon_stop(daemon);
	cr_assert(access(daemon.socket, F_OK) == 0 && access(daemon.control, F_OK) < 0);
}

Test(activation, a_wrong_set_of_descriptors_is_refused)
{
	int service = listener_at("s", SOCK_SEQPACKET), control = listener_at("c", SOCK_STREAM);

	assert_refused(test_finish(start_with(service, listener_at("t", SOCK_SEQPACKET), NULL)), 1,
		       "two sockets of one type");
	assert_refused(test_finish(start_with(service, STDIN_FILENO, NULL)), 1,
		       "descriptor 4 is not a listening Unix socket");
	assert_refused(test_finish(start_with(service, control, test_format("--socket=%s", test_path("u")))),
		       1, "/s was passed in its place");
}

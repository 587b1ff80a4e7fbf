#include "tests/daemon/admin.h"

#include "base/util.h"
#include "base/version.h"
#include "daemon/control.h"
#include "tests/support/client.h"

#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

static void assert_stats_follow(int fd)
{
	json_auto_t *reply = control_receive(fd);

	cr_assert_str_eq(text_at(reply, "daemon.version"), DSTOR_VERSION);
}

static void assert_error_follows(int fd, const char *words)
{
	json_auto_t *reply = control_receive(fd);

	assert_mentions(text_at(reply, "error"), words);
}

Test(control, requests_may_arrive_in_any_pieces)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	int fd = control_connect(daemon);

	for (const char *byte = STATS_REQUEST; *byte; byte++) {
		control_send(fd, (char[]){*byte, '\0'});
		usleep(500);
	}
	control_send(fd, " { \"command\": \"stats\" }\r\n{\"command\":\"third\"}\n{\"command\":\"stats\"}");
	shutdown(fd, SHUT_WR);

	assert_stats_follow(fd);
	assert_stats_follow(fd);
	assert_error_follows(fd, "'third'");
	assert_stats_follow(fd);
	cr_assert_null(control_receive(fd));
	test_daemon_stop(daemon);
}

Test(control, socat_works)
{
	if (access("/usr/bin/socat", X_OK) < 0)
		cr_skip_test("socat is not installed");

	struct test_daemon daemon = test_daemon_start(NULL);
	struct test_result result = test_run(
		TEST_ARGS("/bin/sh", "-c", "echo '{\"command\":\"stats\"}' | socat -t 60 - \"UNIX:$0\"",
			  daemon.control));
	json_auto_t *stats = json_of(result.out);

	cr_assert_eq(number_at(stats, "daemon.pid"), (uint64_t)daemon.process.pid);
	test_daemon_stop(daemon);
}

Test(control, a_bad_request_gets_its_cause_and_the_connection_lives)
{
	static const char *const cases[][2] = {
		{"stats\n", "not a request such as {\"command\":\"stats\"}"},
		{"\n", "not a request"},
		{"[]\n", "Expected object"},
		{"{}\n", "command"},
		{"{\"command\":7}\n", "Expected string"},
		{"{\"command\":\"stats\\u0000\"}\n", "not a request"},
		{"{\"command\":\"\xff\"}\n", "not a request"},
		{"{\"command\":\"stats\"} {}\n", "end of file expected"},
		{"{\"command\":\"stats\",\"uid\":0}\n", "no other key"},
		{"{\"command\":\"trace\",\"uid\":0}\n", "no other key"},
		{"{\"command\":\"a\\nb\"}\n", "unknown command 'a\\x0ab'"},
	};
	struct test_daemon daemon = test_daemon_start(NULL);
	int fd = control_connect(daemon);
	uint64_t state = test_seed();

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		control_send(fd, cases[i][0]);
		assert_error_follows(fd, cases[i][1]);
	}
	for (int i = 0; i < 300; i++) {
		char request[] = "{\"command\":\"st\\u00e4ts\"}\n";

		request[test_random_below(&state, strlen(request) - 1)] =
			(char)(11 + test_random_below(&state, 245));
		control_send(fd, request);
		assert_error_follows(fd, " ");
	}
	control_send(fd, STATS_REQUEST);
	assert_stats_follow(fd);
	test_daemon_stop(daemon);
}

Test(control, a_request_has_at_most_4096_bytes)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	int fd = control_connect(daemon);

	control_send(fd, test_format("%4096s", STATS_REQUEST));
	assert_stats_follow(fd);
	control_send(fd, test_format("%4097s", STATS_REQUEST));
	assert_error_follows(fd, "at most 4096 bytes");
	cr_assert_null(control_receive(fd));
	test_daemon_stop(daemon);
}

/* Sends requests until the socket is full, and returns their number. */
static unsigned fill_with_requests(int fd)
{
	unsigned count = 0;

	while (send(fd, STATS_REQUEST, strlen(STATS_REQUEST), MSG_DONTWAIT) > 0)
		count++;
	cr_assert_eq(errno, EAGAIN);
	return count;
}

Test(control, a_stuck_reader_holds_up_nobody_and_loses_no_answer)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	struct pollfd stuck = {control_connect(daemon), POLLOUT, 0};
	int silent = control_connect(daemon);
	unsigned asked = 0;

	control_send(silent, "{\"command\":");
	do {
		asked += fill_with_requests(stuck.fd);
		cr_assert_lt(asked, 100000, "the daemon hoards requests or answers");
	} while (poll(&stuck, 1, 300) == 1);

	dstor_disconnect(client_of(daemon));
	cr_assert_eq(stat_of(daemon, "daemon.requests"), 0);
	for (unsigned i = 0; i < asked; i++)
		assert_stats_follow(stuck.fd);

	fill_with_requests(stuck.fd);
	test_daemon_stop(daemon);
}

/* The usual soft limit is 1024, and a queue takes two. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
	if (limit.rlim_max < 4096)
		cr_skip_test("this needs a hard limit of 4096 descriptors");
	limit.rlim_cur = limit.rlim_max;
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

Test(control, an_answer_larger_than_the_sockets_buffer_arrives_whole, .init = allow_many_descriptors)
{
	enum {
		QUEUES = 900
	};
	struct test_daemon daemon = test_daemon_start(NULL);
	struct dstor *ds = client_of(daemon);
	struct dstor_queue_options options = {.struct_size = sizeof(options), .capacity = 1};
	struct dstor_queue *queue;

	for (int i = 0; i < QUEUES; i++)
		assert_ok(dstor_queue_create(ds, &options, &queue));

	json_auto_t *stats = stats_of(daemon);

	cr_assert_eq(json_array_size(value_at(stats, "clients.0.queues")), QUEUES);
	cr_assert_gt(json_dumpb(stats, NULL, 0, JSON_COMPACT),
		     proc_number("/proc/sys/net/core/wmem_default", ""));
	dstor_disconnect(ds);
	test_daemon_stop(daemon);
}

Test(control, a_flood_gets_a_small_share_of_a_cpu)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	struct pollfd flood = {control_connect(daemon), POLLIN, 0};
	uint64_t start = dstor_now_ns(), cpu_before = cpu_time_ns(daemon.process.pid);
	char answers[65536];

	while (dstor_now_ns() - start < 1000000000) {
		fill_with_requests(flood.fd);
		cr_assert_eq(poll(&flood, 1, -1), 1);
		cr_assert_gt(recv(flood.fd, answers, sizeof(answers), 0), 0);
	}
	cr_assert_lt(cpu_time_ns(daemon.process.pid) - cpu_before, (dstor_now_ns() - start) / 4);
	cr_assert_eq(stat_of(daemon, "daemon.requests"), 0);
	test_daemon_stop(daemon);
}

Test(control, a_users_connections_are_limited_and_leave_nothing_behind)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	unsigned fds_before = test_count_fds(daemon.process.pid);
	int fds[CONTROL_USER_CONNECTIONS_MAX];

	for (size_t i = 0; i < DSTOR_COUNT_OF(fds); i++)
		fds[i] = control_connect(daemon);
	assert_refused(test_run(TEST_ARGS("daemon/dsctl", "--control", daemon.control, "stats")), 1,
		       "has 64 control connections");

	for (size_t i = 0; i < DSTOR_COUNT_OF(fds); i++) {
		control_send(fds[i], STATS_REQUEST);
		if (i % 2)
			assert_stats_follow(fds[i]);
		close(fds[i]);
	}
	assert_eventually(test_count_fds(daemon.process.pid) == fds_before);
	cr_assert_eq(stat_of(daemon, "daemon.requests"), 0);
	test_daemon_stop(daemon);
}

/* Each of as many users as it takes opens @each connections, and gets an answer to @request on all. */
static void check_limit_of_all_users(int each, const char *request, const char *refusal)
{
	require_root();

	struct test_daemon daemon = daemon_with_config("{}");
	const char *const *arguments = TEST_ARGS("--control", daemon.control, "trace", "-d", "0.01");
	int fd = -1;

	for (int i = 0; i < CONTROL_USERS_TO_FILL * each; i++) {
		char answer[3];

		become(BEN + i / each, STAFF, 0);
		fd = control_connect(daemon);
		control_send(fd, request);
		cr_assert(recv(fd, answer, 3, MSG_WAITALL) == 3 && memcmp(answer, "{\"e", 3) != 0, "%d", i);
	}
	become(0, 0, 0);
	assert_refused(run_as(ANN, TEST_DSCTL, arguments), 1, refusal);
	cr_assert_eq(run_as(0, TEST_DSCTL, arguments).status, 0);
	close(fd);
	assert_eventually(run_as(ANN, TEST_DSCTL, arguments).status == 0);
	test_daemon_stop(daemon);
}

Test(control, connections_are_limited_in_all_but_root_gets_in)
{
	check_limit_of_all_users(CONTROL_USER_CONNECTIONS_MAX, STATS_REQUEST,
				 "all users together have 256 control connections");
}

Test(control, traces_are_limited_in_all_but_root_gets_one)
{
	check_limit_of_all_users(CONTROL_USER_TRACES_MAX, "{\"command\":\"trace\"}\n",
				 "all users together have 16 traces");
}

/* Leaves the answer unread. The first letter of its first key tells whether it is an error. */
static bool is_answered(int fd)
{
	char start[3];

	control_send(fd, STATS_REQUEST);
	cr_assert_eq(recv(fd, start, sizeof(start), MSG_PEEK), sizeof(start));
	return start[2] != 'e';
}

Test(control, unread_answers_are_limited, .init = allow_many_descriptors)
{
	enum {
		FILES = 900,
		NAME_BYTES = 440,
		ANSWER_BYTES_LEAST = FILES * NAME_BYTES,
	};
	struct test_daemon daemon = test_daemon_start(NULL);
	struct dstor *ds = client_of(daemon);
	const char *path = test_format("%s%s", (char *)memset(test_alloc(NAME_BYTES + 1), '/', NAME_BYTES),
				       test_write_file("file", "x", 1));
	int unread = -1, fd;

	for (int i = 0; i < FILES; i++)
		assert_ok(dstor_file_open(ds, path, 0, &(struct dstor_file *){NULL}));
	for (int held = 0; is_answered(fd = control_connect(daemon)); held += ANSWER_BYTES_LEAST) {
		cr_assert_lt(held, CONTROL_USER_UNREAD_MAX, "the daemon hoards answers");
		unread = fd;
	}
	assert_error_follows(fd, "bytes of unread answers");

	assert_stats_follow(unread);
	cr_assert(is_answered(fd));
	dstor_disconnect(ds);
	test_daemon_stop(daemon);
}

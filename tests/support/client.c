#include "tests/support/client.h"

#include "tests/support/support.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct test_daemon own_daemon;
static unsigned fds_before;

unsigned test_count_fds(pid_t pid)
{
	char path[32]; /* not test_format(), which a test of leaks would see */

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *folder = opendir(path);
	unsigned count = 0;

	cr_assert(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static struct test_daemon start_daemon(const char *io, const struct dstor_options *options)
{
	const char *arguments[8] = {"--io", io};
	size_t count = 2;

	if (options->workers) {
		arguments[count++] = "--workers";
		arguments[count++] = test_format("%u", options->workers);
	}
	if (options->staging_bytes) {
		arguments[count++] = "--staging";
		arguments[count++] = test_format("%" PRIu64, options->staging_bytes);
	}
	return test_daemon_start(arguments);
}

struct dstor *test_connect(const struct dstor_options *options)
{
	struct dstor_options own = options ? *options : (struct dstor_options){0};
	const char *host = getenv("DSTOR_TEST_HOST");
	struct dstor *ds = NULL;

	own.struct_size = sizeof(own);
	own.host = DSTOR_HOST_EMBEDDED;
	own.reconnect_timeout_ns = own.reconnect_timeout_ns ? own.reconnect_timeout_ns : 1;
	if (host && strcmp(host, "embedded") != 0) {
		own_daemon = start_daemon(strcmp(host, "daemon") == 0 ? "uring" : host, &own);
		own.host = DSTOR_HOST_DAEMON;
		own.socket_path = own_daemon.socket;
	}
	fds_before = test_count_fds(getpid());
	assert_ok(dstor_connect(&own, &ds));
	cr_assert_eq(dstor_host(ds), own.host);
	return ds;
}

struct test_daemon test_own_daemon(void)
{
	return own_daemon;
}

void test_disconnect_only(struct dstor *ds)
{
	dstor_disconnect(ds);
	cr_assert_eq(test_count_fds(getpid()), fds_before, "descriptors leaked");
}

void test_disconnect(struct dstor *ds)
{
	enum dstor_host host = dstor_host(ds);

	test_disconnect_only(ds);
	if (host == DSTOR_HOST_DAEMON)
		test_daemon_stop(own_daemon);
}

int test_drain(struct dstor *ds, struct dstor_queue *queue)
{
	struct dstor_status *status = NULL;
	struct dstor_fence *fence = NULL;

	assert_ok(dstor_status_create(ds, 1, &status));
	assert_ok(dstor_fence_create(ds, 0, &fence));
	assert_ok(dstor_submit(queue));
	assert_ok(dstor_enqueue_status(queue, status, 0));
	assert_ok(dstor_enqueue_signal(queue, fence, 1));
	assert_ok(dstor_submit(queue));
	assert_ok(dstor_fence_wait(fence, 1, 300 * (int64_t)1000000000));

	int result = dstor_status_result(status, 0);

	dstor_fence_destroy(fence);
	dstor_status_destroy(status);
	return result;
}

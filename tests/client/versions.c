/* A library that shares no protocol with its daemon. It is this one, with other versions in its hello. */
#include "tests/support/client.h"
#include "tests/support/support.h"

#include "base/util.h"
#include "base/version.h"
#include "proto/address.h"
#include "proto/message.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static struct test_daemon own_daemon;
static _Atomic uint16_t claimed_oldest, claimed_newest;

__typeof__(dstor_message_send) __real_dstor_message_send, __wrap_dstor_message_send;
__typeof__(dstor_address_candidates) __wrap_dstor_address_candidates;

int __wrap_dstor_message_send(int socket, const struct dstor_message *message, const struct dstor_fds *fds,
			      int flags)
{
	struct dstor_message changed = *message;
	struct sockaddr_un peer = {0};

	/* An embedded engine has no path, and is always as new as its library. */
	getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof(peer)});
	if (message->type == DSTOR_MESSAGE_HELLO && peer.sun_path[0]) {
		changed.body.hello.oldest_version = claimed_oldest;
		changed.body.hello.newest_version = claimed_newest;
	}
	return __real_dstor_message_send(socket, &changed, fds, flags);
}

/* The test's daemon stands for the user's, and no other is tried. */
void __wrap_dstor_address_candidates(const char *path, struct dstor_address_candidates *candidates)
{
	*candidates = (struct dstor_address_candidates){.count = 1, .named = path != NULL};
	snprintf(candidates->paths[0], sizeof(candidates->paths[0]), "%s", own_daemon.socket);
}

static void start(void)
{
	own_daemon = test_daemon_start(NULL);
}

static void claim(uint16_t oldest, uint16_t newest)
{
	claimed_oldest = oldest;
	claimed_newest = newest;
}

static void check_names_both(const char *text)
{
	cr_assert(strstr(text, "libdstor " DSTOR_VERSION) && strstr(text, "dstord " DSTOR_VERSION) &&
			  strstr(text, test_format("%u to %u", claimed_oldest, claimed_newest)) &&
			  strstr(text, test_format("1 to %d", DSTOR_PROTOCOL_NEWEST)),
		  "%s", text);
}

Test(versions, the_library_tells_its_release)
{
	cr_assert_str_eq(dstor_version(), DSTOR_VERSION);
}

Test(versions, a_library_that_is_too_new_or_too_old_is_told_both_versions, .init = start)
{
	const struct dstor_options required[] = {{.host = DSTOR_HOST_DAEMON},
						 {.socket_path = own_daemon.socket}};
	struct dstor *ds = NULL;

	for (size_t i = 0; i < 2 * DSTOR_COUNT_OF(required); i++) {
		claim(i % 2 ? 700 : 0, i % 2 ? 900 : 0);
		assert_fails(dstor_connect(&required[i / 2], &ds), EPROTONOSUPPORT, own_daemon.socket);
		check_names_both(dstor_last_error());
	}
	test_daemon_stop(own_daemon);
}

Test(versions, a_newer_library_that_still_speaks_the_daemons_version_is_served, .init = start)
{
	struct dstor *ds = NULL;

	claim(1, 900);
	assert_ok(dstor_connect(&(struct dstor_options){.host = DSTOR_HOST_DAEMON}, &ds));
	assert_ok(dstor_get_counters(ds, &(struct dstor_counters){0}));
	dstor_disconnect(ds);
	test_daemon_stop(own_daemon);
}

Test(versions, with_a_free_choice_the_engine_is_embedded_and_the_log_and_exports_say_why, .init = start)
{
	const char *log = test_write_file("log", "", 0);
	struct dstor_file *file = NULL;
	struct dstor *ds = NULL;

	claim(700, 900);
	cr_assert_eq(dup2(open(log, O_WRONLY | O_CLOEXEC), STDERR_FILENO), STDERR_FILENO);
	assert_ok(dstor_connect(NULL, &ds));
	cr_assert_eq(dstor_host(ds), DSTOR_HOST_EMBEDDED);
	assert_fails(dstor_file_open(ds, "export:assets/a", 0, &file), ENOTSUP, "passed over");
	check_names_both(dstor_last_error());
	dstor_disconnect(ds);
	cr_assert_str_empty(test_read_file(log, NULL));

	assert_ok(dstor_connect(&(struct dstor_options){.debug = DSTOR_DEBUG_LOG | DSTOR_DEBUG_BREAK}, &ds));
	check_names_both(test_read_file(log, NULL));
	dstor_disconnect(ds);
	test_daemon_stop(own_daemon);
}

Test(versions, a_next_daemon_that_is_too_old_is_named_as_the_cause, .init = start)
{
	struct dstor_options options = {.host = DSTOR_HOST_DAEMON, .reconnect_timeout_ns = 1000000000};
	struct test_daemon first = own_daemon;
	struct dstor *ds = NULL;

	claim(1, 900);
	assert_ok(dstor_connect(&options, &ds));

	/* The next one has the path before the first goes, so that it need not start in time. */
	struct test_daemon next = test_daemon_start(NULL);

	cr_assert_eq(rename(next.socket, first.socket), 0);
	cr_assert_eq(link(first.socket, next.socket), 0);
	claim(700, 900);
	kill(first.process.pid, SIGKILL);
	test_finish(first.process);
	assert_fails(dstor_get_counters(ds, &(struct dstor_counters){0}), ECONNRESET,
		     "no protocol in common");
	check_names_both(dstor_last_error());
	dstor_disconnect(ds);
	test_daemon_stop(next);
}

/* Reaching an engine, and the next daemon when one has gone. */
#include "base/cleanup.h"
#include "base/version.h"
#include "client/connection.h"
#include "proto/timeline.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	RETRY_MS = 10
};

struct link {
	int socket;
	int lent[2]; /* the notice socket and the drain pipe */
};

#define LINK_NONE ((struct link){-1, {-1, -1}})

static void link_close(struct link *link)
{
	dstor_closep(&link->socket);
	dstor_closep(&link->lent[0]);
	dstor_closep(&link->lent[1]);
}

/* Leaves the connection's old descriptors in @link. */
static void link_swap(struct link *link, struct dstor *ds)
{
	struct link old = {ds->socket, {ds->notice_socket, ds->drain_pipe}};

	ds->socket = link->socket;
	ds->notice_socket = link->lent[0];
	ds->drain_pipe = link->lent[1];
	*link = old;
}

/* A daemon gets the program's files and writes its memory, so not just anyone's will do. */
static int check_owner(int socket, const char *path)
{
	const char *named = secure_getenv("DSTOR_DAEMON_UID");
	struct ucred owner;
	struct stat folder;
	char number[16];

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &owner, &(socklen_t){sizeof(owner)}) < 0)
		return dstor_fail_errno("cannot identify the daemon");
	snprintf(number, sizeof(number), "%u", owner.uid);
	if (owner.uid == 0 || owner.uid == geteuid() || (named && strcmp(named, number) == 0))
		return 0;
	/* Only root can give that folder to a user. */
	if (strcmp(path, DSTOR_SYSTEM_SOCKET) == 0 && stat(DSTOR_SYSTEM_FOLDER, &folder) == 0 &&
	    folder.st_uid == owner.uid)
		return 0;
	return dstor_fail(EPERM, "the daemon is user %u's: set DSTOR_DAEMON_UID=%u to trust it", owner.uid,
			  owner.uid);
}

/* A socket that systemd holds takes a connection before any daemon runs. */
static int await_reply(struct dstor *ds, int socket, uint64_t deadline_ns)
{
	/* Only the monitor, which runs once there has been a link, can be told to leave meanwhile. */
	int timeout_ms = ds->socket < 0 ? -1 : RETRY_MS;

	while (poll(&(struct pollfd){socket, POLLIN, 0}, 1, timeout_ms) <= 0)
		if (atomic_load(&ds->leaving) || dstor_now_ns() >= deadline_ns)
			return dstor_fail(ETIMEDOUT, "no daemon answers");
	return 0;
}

static int greet(struct dstor *ds, struct link *link, uint64_t deadline_ns)
{
	struct dstor_message hello = {
		.type = DSTOR_MESSAGE_HELLO,
		.body.hello = {DSTOR_PROTOCOL_MAGIC, DSTOR_PROTOCOL_OLDEST, DSTOR_PROTOCOL_NEWEST,
			       atomic_load(&ds->staging_bytes)},
	};
	struct dstor_message reply;

	dstor_message_set_name(&hello, program_invocation_short_name);

	/* A daemon that turns us away hangs up without reading. That error comes once, before its reply. */
	int r = dstor_message_send(link->socket, &hello, NULL, 0);

	if (r == 0 || r == -ECONNRESET)
		r = await_reply(ds, link->socket, deadline_ns);
	if (r == 0 && (r = dstor_reply_receive(link->socket, &reply, link->lent, 2)) == -ECONNRESET)
		r = dstor_reply_receive(link->socket, &reply, link->lent, 2);
	if (r == -EPROTONOSUPPORT)
		dstor_error_set("no protocol in common with libdstor " DSTOR_VERSION ": %s",
				dstor_error_text());
	return r;
}

static int reach(struct dstor *ds, struct link *link, uint64_t deadline_ns)
{
	int r = dstor_address_connect(ds->path,
				      SOCK_SEQPACKET | (deadline_ns == DSTOR_NEVER ? 0 : SOCK_NONBLOCK));

	if (r < 0)
		return r;
	link->socket = r;
	fcntl(link->socket, F_SETFL, 0);
	r = check_owner(link->socket, ds->path);
	if (r == 0)
		r = greet(ds, link, deadline_ns);
	return r < 0 ? dstor_fail(-r, "%s: %s", ds->path, dstor_error_text()) : 0;
}

/* The program may change its folder before the next daemon is needed. */
static void anchor_path(struct dstor *ds)
{
	char whole[sizeof((struct sockaddr_un){0}.sun_path)];

	if (ds->path[0] == '/' || !getcwd(whole, sizeof(whole)) ||
	    strlen(whole) + 1 + strlen(ds->path) >= sizeof(whole))
		return;
	stpcpy(stpcpy(strchr(whole, '\0'), "/"), ds->path);
	stpcpy(ds->path, whole);
}

int dstor_link_daemon(struct dstor *ds)
{
	DSTOR_CLEANUP(link_close) struct link link = LINK_NONE;
	int r = reach(ds, &link, DSTOR_NEVER);

	if (r < 0)
		return r;
	link_swap(&link, ds);
	anchor_path(ds);
	return 0;
}

int dstor_link_embedded(struct dstor *ds, int socket)
{
	DSTOR_CLEANUP(link_close) struct link link = {socket, {-1, -1}};
	int r = greet(ds, &link, DSTOR_NEVER);

	if (r == 0)
		link_swap(&link, ds);
	return r;
}

void dstor_link_leave(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->wire_lock);

	atomic_store(&ds->leaving, true);
	/* Not close(): a child of this process may have the socket too. */
	if (ds->socket >= 0)
		shutdown(ds->socket, SHUT_RDWR);
}

static void note_cause(struct dstor *ds, const char *what, const char *why)
{
	snprintf(ds->lost_cause, sizeof(ds->lost_cause), ", and %s: %.320s", what, why);
}

/* The program's calls and nudges wait meanwhile, and then go to the new daemon. */
static int move_to(struct dstor *ds, struct link *link)
{
	DSTOR_LOCKED(&ds->call_lock);

	pthread_mutex_lock(&ds->wire_lock);
	link_swap(link, ds);

	int r = atomic_load(&ds->leaving) ? -ECONNRESET : dstor_handles_replay(ds);

	if (r < 0)
		shutdown(ds->socket, SHUT_RDWR);
	pthread_mutex_unlock(&ds->wire_lock);

	ds->links++;
	pthread_cond_broadcast(&ds->relinked);
	return r;
}

bool dstor_link_again(struct dstor *ds, uint64_t *deadline_ns)
{
	if (ds->engine || ds->lost_cause[0] || atomic_load(&ds->leaving))
		return false;
	if (!*deadline_ns)
		*deadline_ns = dstor_deadline_after(ds->reconnect_timeout_ns);
	else if (dstor_now_ns() >= *deadline_ns)
		return false;

	for (char why[DSTOR_ERROR_TEXT_MAX] = "";; poll(NULL, 0, RETRY_MS)) {
		DSTOR_CLEANUP(link_close) struct link link = LINK_NONE;
		int r = reach(ds, &link, *deadline_ns);

		if (r == 0) {
			/* Even after a failure it may have begun something, so its end is awaited too. */
			r = move_to(ds, &link);
			if (r == 0)
				*deadline_ns = 0;
			else if (r != -ECONNRESET)
				note_cause(ds, "the next one refused", dstor_error_text());
			return true;
		}
		/* A try that the deadline cuts short must not hide a daemon's reason for refusing. */
		if (r != -ETIMEDOUT || !why[0])
			snprintf(why, sizeof(why), "%s", dstor_error_text());
		if (atomic_load(&ds->leaving) || dstor_now_ns() >= *deadline_ns) {
			note_cause(ds, "none came back", why);
			return false;
		}
	}
}

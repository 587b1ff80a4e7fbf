#include "daemon/control.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "daemon/closer.h"
#include "daemon/commands.h"
#include "engine/trace.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

enum {
	/* Answering takes the engine's locks. A user gets a tenth of the time, and may run this far ahead. */
	TIME_SHARE = 10,
	TIME_CREDIT_NS = 200 * 1000 * 1000,
	/* For all tracers together to send their last blocks, when the daemon stops. */
	LAST_BLOCKS_NS = 200 * 1000 * 1000,
};

struct user {
	struct dstor_list link;
	struct dstor_list connections;
	int64_t held[CONTROL_HOLDING_COUNT];
	uid_t uid;
	uint64_t paid_up_ns; /* when the time that it has used will have been its share */
};

struct connection {
	struct dstor_list link;
	struct control *control;
	struct user *user;
	int socket;
	sd_event_source *source;
	sd_event_source *pause;
	bool input_ended;
	size_t input_size;
	char input[CONTROL_LINE_MAX];
	char *reply;
	size_t reply_size;
	size_t reply_sent;
	struct dstor_tracer *tracer;
};

static int check_room(const struct control *control, const struct user *user, enum control_holding holding)
{
	static const struct {
		int limit;
		const char *name;
	} holdings[] = {
		[CONTROL_CONNECTIONS] = {CONTROL_USER_CONNECTIONS_MAX, "control connections"},
		[CONTROL_TRACES] = {CONTROL_USER_TRACES_MAX, "traces running"},
		[CONTROL_UNREAD_BYTES] = {CONTROL_USER_UNREAD_MAX, "bytes of unread answers"},
	};
	int limit = holdings[holding].limit, total = CONTROL_USERS_TO_FILL * limit;

	if (user->held[holding] >= limit)
		return dstor_fail(EDQUOT, "user %u has %d %s, which is the limit", user->uid, limit,
				  holdings[holding].name);
	/* Root must be able to find out who holds them. */
	if (user->uid != 0 && control->held[holding] >= total)
		return dstor_fail(EDQUOT, "all users together have %d %s, which is the limit", total,
				  holdings[holding].name);
	return 0;
}

static void hold(const struct connection *connection, enum control_holding holding, int64_t change)
{
	connection->user->held[holding] += change;
	connection->control->held[holding] += change;
}

static void drop_reply(struct connection *connection)
{
	hold(connection, CONTROL_UNREAD_BYTES, -(int64_t)connection->reply_size);
	connection->reply_size = 0;
	free(DSTOR_TAKE(connection->reply));
}

static void connection_free(struct connection *connection)
{
	if (connection->tracer) {
		/* Its thread may be stuck in a write. */
		shutdown(connection->socket, SHUT_RDWR);
		dstor_tracer_free(connection->tracer);
		hold(connection, CONTROL_TRACES, -1);
	}
	dstor_list_remove(&connection->link);
	hold(connection, CONTROL_CONNECTIONS, -1);
	sd_event_source_disable_unref(connection->source);
	sd_event_source_disable_unref(connection->pause);
	closer_close(connection->socket);
	drop_reply(connection);
	free(connection);
}

/* The length of the first request, with its newline; 0 until it is whole. */
static size_t request_size(const struct connection *connection)
{
	const char *newline = memchr(connection->input, '\n', connection->input_size);

	if (newline)
		return (size_t)(newline + 1 - connection->input);
	return connection->input_ended ? connection->input_size : 0;
}

static int set_reply(struct connection *connection, char *reply)
{
	if (!reply)
		return -ENOMEM;
	connection->reply = reply;
	connection->reply_size = strlen(reply);
	connection->reply_sent = 0;
	hold(connection, CONTROL_UNREAD_BYTES, (int64_t)connection->reply_size);
	return 0;
}

static int refuse_input(struct connection *connection)
{
	connection->input_size = 0;
	connection->input_ended = true;
	return set_reply(connection, command_refusal());
}

static int receive(struct connection *connection)
{
	struct iovec room = {connection->input + connection->input_size,
			     sizeof(connection->input) - connection->input_size};
	struct msghdr packet = {.msg_iov = &room, .msg_iovlen = 1};
	/* Receiving bytes that bring descriptors would close those on this thread. */
	ssize_t size = recvmsg(connection->socket, &packet, MSG_DONTWAIT | MSG_PEEK);

	if (size > 0 && (packet.msg_flags & MSG_CTRUNC)) {
		dstor_error_set("the control socket takes no descriptors");
		return refuse_input(connection);
	}
	if (size > 0)
		size = recv(connection->socket, room.iov_base, (size_t)size, MSG_DONTWAIT);
	if (size < 0)
		return errno == EAGAIN ? 0 : -errno;
	connection->input_size += (size_t)size;
	connection->input_ended = size == 0;
	if (connection->input_size < sizeof(connection->input) || request_size(connection))
		return 0;

	dstor_error_set("a request has at most %d bytes", CONTROL_LINE_MAX);
	return refuse_input(connection);
}

static int start_trace(struct connection *connection)
{
	struct user *user = connection->user;
	struct dstor_tracer_config config = {
		.fd = connection->socket, .viewer = user->uid, .preamble = COMMAND_TRACE_REPLY};

	if (check_room(connection->control, user, CONTROL_TRACES) < 0)
		return -EDQUOT;
	/* The tracer's writes block. Our own calls all say MSG_DONTWAIT. */
	if (fcntl(connection->socket, F_SETFL, 0) < 0)
		return dstor_fail_errno("cannot start a trace");

	int r = dstor_tracer_new(connection->control->engine, &config, &connection->tracer);

	hold(connection, CONTROL_TRACES, r == 0);
	return r;
}

/* The reader has ended its input, or said more. The tracer hangs up after its last block. */
static int stop_trace(struct connection *connection)
{
	dstor_tracer_stop(connection->tracer, 0);
	return sd_event_source_set_io_events(connection->source, 0);
}

static int answer(struct connection *connection, size_t size)
{
	bool wants_trace = false;
	char *reply = check_room(connection->control, connection->user, CONTROL_UNREAD_BYTES) < 0
			      ? command_refusal()
			      : command_answer(connection->control->engine, connection->user->uid,
					       connection->input, size, &wants_trace);

	connection->input_size -= size;
	memmove(connection->input, connection->input + size, connection->input_size);
	if (wants_trace)
		return start_trace(connection) < 0 ? set_reply(connection, command_refusal()) : 0;
	return set_reply(connection, reply);
}

static int send_reply(struct connection *connection)
{
	ssize_t size = send(connection->socket, connection->reply + connection->reply_sent,
			    connection->reply_size - connection->reply_sent, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN ? 0 : -errno;
	connection->reply_sent += (size_t)size;
	if (connection->reply_sent == connection->reply_size)
		drop_reply(connection);
	return 0;
}

/* Does one request's work at most, so that connections take turns. A failure ends the connection. */
static int advance(struct connection *connection)
{
	int r = 0;

	if (connection->tracer)
		return stop_trace(connection);
	if (!connection->reply && !request_size(connection))
		r = receive(connection);
	if (r == 0 && !connection->reply && request_size(connection))
		r = answer(connection, request_size(connection));
	if (r == 0 && connection->reply)
		r = send_reply(connection);
	if (r < 0)
		return r;

	if (connection->tracer)
		return connection->input_size ? stop_trace(connection)
					      : sd_event_source_set_io_events(connection->source, EPOLLIN);
	if (connection->reply || request_size(connection))
		return sd_event_source_set_io_events(connection->source, EPOLLOUT);
	return connection->input_ended ? -ECONNRESET
				       : sd_event_source_set_io_events(connection->source, EPOLLIN);
}

static int resume(sd_event_source *timer, uint64_t now_us, void *data)
{
	struct connection *connection = data;

	(void)timer, (void)now_us;
	if (sd_event_source_set_enabled(connection->source, SD_EVENT_ON) < 0)
		connection_free(connection);
	return 0;
}

static int pause_until(struct connection *connection, uint64_t time_ns)
{
	sd_event_source_set_enabled(connection->source, SD_EVENT_OFF);
	connection->pause = sd_event_source_disable_unref(connection->pause);
	return sd_event_add_time(connection->control->loop, &connection->pause, CLOCK_MONOTONIC,
				 time_ns / 1000 + 1, 1, resume, connection);
}

/* CPU time, since a user is not to blame for a busy machine. */
static uint64_t thread_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int handle(sd_event_source *source, int socket, uint32_t events, void *data)
{
	struct connection *connection = data;
	struct user *user = connection->user;
	uint64_t now = dstor_now_ns();
	int r;

	(void)source, (void)socket;
	if (events & (EPOLLHUP | EPOLLERR)) {
		r = -ECONNRESET;
	} else if (user->paid_up_ns > now + TIME_CREDIT_NS) {
		r = pause_until(connection, user->paid_up_ns - TIME_CREDIT_NS / 2);
	} else {
		uint64_t start = thread_time_ns();

		r = advance(connection);
		user->paid_up_ns = dstor_max(user->paid_up_ns, now) + TIME_SHARE * (thread_time_ns() - start);
	}
	if (r < 0)
		connection_free(connection);
	return 0;
}

static void user_free(struct user *user)
{
	DSTOR_LIST_FOR_EACH(struct connection, connection, &user->connections, link)
		connection_free(connection);
	dstor_list_remove(&user->link);
	free(user);
}

/* A user is remembered until it has paid up, so that reconnecting gains it nothing. */
static struct user *find_user(struct control *control, uid_t uid)
{
	uint64_t now = dstor_now_ns();

	DSTOR_LIST_FOR_EACH(struct user, known, &control->users, link) {
		if (known->uid == uid)
			return known;
		if (known->held[CONTROL_CONNECTIONS] == 0 && known->paid_up_ns <= now)
			user_free(known);
	}

	struct user *user = calloc(1, sizeof(*user));

	if (user) {
		user->uid = uid;
		dstor_list_init(&user->connections);
		dstor_list_append(&control->users, &user->link);
	}
	return user;
}

static int connection_new(struct control *control, int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return dstor_fail_errno("cannot tell who connected");
	/* Otherwise a peek passes over an urgent byte, and the read drops it with its descriptors. */
	setsockopt(socket, SOL_SOCKET, SO_OOBINLINE, &(int){1}, sizeof(int));

	struct user *user = find_user(control, peer.uid);
	DSTOR_CLEANUP(dstor_freep) struct connection *connection = calloc(1, sizeof(*connection));

	if (!user || !connection)
		return dstor_fail(ENOMEM, "out of memory");
	if (check_room(control, user, CONTROL_CONNECTIONS) < 0)
		return -EDQUOT;

	int r = sd_event_add_io(control->loop, &connection->source, socket, EPOLLIN, handle, connection);

	if (r < 0)
		return dstor_fail(-r, "cannot wait for a request: %s", strerror(-r));
	connection->control = control;
	connection->user = user;
	connection->socket = socket;
	hold(connection, CONTROL_CONNECTIONS, 1);
	dstor_list_append(&user->connections, &DSTOR_TAKE(connection)->link);
	return 0;
}

void control_refuse(int socket)
{
	DSTOR_CLEANUP(dstor_freep) char *refusal = command_refusal();

	if (refusal)
		send(socket, refusal, strlen(refusal), MSG_DONTWAIT | MSG_NOSIGNAL);
}

int control_serve(struct control *control, int socket)
{
	int r = connection_new(control, socket);

	if (r < 0)
		control_refuse(socket);
	return r;
}

void control_init(struct control *control, sd_event *loop, struct dstor_engine *engine)
{
	*control = (struct control){.loop = loop, .engine = engine};
	dstor_list_init(&control->users);
}

void control_deinit(struct control *control)
{
	uint64_t deadline_ns = dstor_now_ns() + LAST_BLOCKS_NS;

	DSTOR_LIST_FOR_EACH(struct user, user, &control->users, link) {
		DSTOR_LIST_FOR_EACH(struct connection, connection, &user->connections, link)
			if (connection->tracer)
				dstor_tracer_stop(connection->tracer, deadline_ns);
		user_free(user);
	}
}

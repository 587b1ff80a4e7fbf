/* A connection's messages, and their replies. */
#include "engine/peer.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/version.h"
#include "engine/export.h"
#include "engine/feed.h"
#include "engine/resize.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

/* Between two steps, the client's other messages get their turn. */
#define POPULATE_STEP (8 * DSTOR_MIB)

enum {
	REPLY_NOW,
	REPLY_NOT_NOW
};

/* One message and its reply. */
struct call {
	struct dstor_message message;
	struct dstor_fds fds;
	struct dstor_message reply;
	struct dstor_fds reply_fds;
};

static int lend_fd(struct call *call, int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0)
		return dstor_fail_errno("cannot pass a descriptor");
	call->reply_fds.fd[call->reply_fds.count++] = copy;
	return 0;
}

static int on_hello(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_message *message = &call->message;
	unsigned oldest = message->body.hello.oldest_version;
	unsigned newest = message->body.hello.newest_version;
	uint64_t staging = message->body.hello.staging_bytes;
	int notices[2];

	if (message->body.hello.magic != DSTOR_PROTOCOL_MAGIC)
		return dstor_fail(EPROTO, "this is not the dstor protocol");

	call->reply.body.hello.magic = DSTOR_PROTOCOL_MAGIC;
	call->reply.body.hello.oldest_version = DSTOR_PROTOCOL_OLDEST;
	call->reply.body.hello.newest_version = DSTOR_PROTOCOL_NEWEST;
	if (oldest > DSTOR_PROTOCOL_NEWEST || newest < DSTOR_PROTOCOL_OLDEST)
		return dstor_fail(EPROTONOSUPPORT,
				  "the client speaks protocol %u to %u, and dstord " DSTOR_VERSION
				  " %d to %d",
				  oldest, newest, DSTOR_PROTOCOL_OLDEST, DSTOR_PROTOCOL_NEWEST);
	if (dstor_staging_check_size(staging) < 0)
		return -EINVAL;

	DSTOR_CLEANUP(dstor_freep) char *name = strdup(message->text);

	if (!name)
		return dstor_fail(ENOMEM, "out of memory");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, notices) < 0)
		return dstor_fail_errno("cannot create the notice socket");

	DSTOR_CLEANUP(dstor_closep) int own_end = notices[0];

	call->reply_fds.fd[call->reply_fds.count++] = notices[1];
	/* We never read it, so descriptors sent to it would wait there. */
	shutdown(own_end, SHUT_RD);

	int r = lend_fd(call, peer->engine->drain_pipe[0]);

	if (r < 0)
		return r;

	DSTOR_LOCKED(&peer->engine->lock);

	peer->name = DSTOR_TAKE(name);
	peer->notice_socket = dstor_take_fd(&own_end);
	peer->staging.limit = dstor_staging_size_for(staging);
	snprintf(call->reply.text, sizeof(call->reply.text), "%s", DSTOR_VERSION);
	return REPLY_NOW;
}

/* Settles a @charge by the @result of making @object. */
static int add_if_made(struct dstor_peer *peer, const struct call *call, int result,
		       struct dstor_object *object, const struct dstor_amounts *charge)
{
	if (result == 0)
		return dstor_peer_add(peer, object, call->message.handle, charge);
	dstor_peer_refund(peer, charge);
	return result;
}

static int make_source(struct dstor_peer *peer, int *fd, const char *name, bool trusted,
		       struct dstor_source_file **out)
{
	struct dstor_source_file *source = NULL;
	int r = dstor_source_new(fd, name, trusted, &source);

	if (r < 0)
		return r;
	if (source->remote && (r = dstor_couriers_start(peer)) < 0) {
		dstor_source_free(source);
		return r;
	}
	dstor_move_near(peer->engine, source->numa_node);
	*out = source;
	return 0;
}

static int on_add_file(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_amounts charge = {{[DSTOR_QUOTA_DESCRIPTORS] = 1}};
	struct dstor_source_file *source = NULL;
	int r = dstor_peer_charge(peer, &charge);

	if (r < 0)
		return r;
	r = make_source(peer, &call->fds.fd[0], call->message.text, peer->uid == 0 || peer->uid == geteuid(),
			&source);
	return add_if_made(peer, call, r, (struct dstor_object *)source, &charge);
}

static int open_exported(struct dstor_peer *peer, struct call *call, enum dstor_export_io *io)
{
	const struct dstor_message *message = &call->message;
	const struct dstor_export *export = NULL;
	const char *below = NULL;

	pthread_mutex_lock(&peer->engine->lock);
	struct dstor_exports *exports = dstor_exports_ref(peer->engine->exports);
	pthread_mutex_unlock(&peer->engine->lock);

	int r = dstor_exports_find(exports, peer->socket, message->text, &export, &below);

	if (r == 0) {
		*io = export->io;
		r = dstor_export_open(export, below, &message->body.exported, &call->reply.body.exported);
	}
	dstor_exports_unref(exports);
	return r;
}

static int make_exported_source(struct dstor_peer *peer, struct call *call, const char *name,
				struct dstor_source_file **out)
{
	enum dstor_export_io io = DSTOR_EXPORT_ORDINARY;
	DSTOR_CLEANUP(dstor_closep) int fd = open_exported(peer, call, &io);
	/* Its file system is the administrator's choice, whoever asks. */
	int r = fd < 0 ? fd : make_source(peer, &fd, name, true, out);

	if (r < 0 || io == DSTOR_EXPORT_ORDINARY ||
	    call->message.body.exported.flags == DSTOR_EXPORTED_CACHED)
		return r;
	r = peer->engine->passthrough
		    ? dstor_source_pass_through(*out, io == DSTOR_EXPORT_NVME_POLLED)
		    : dstor_fail(ENOTSUP,
				 "NVMe passthrough needs a daemon that uses io_uring, on Linux 6.1 or later");
	if (r < 0)
		dstor_source_free(DSTOR_TAKE(*out));
	return r;
}

static int on_add_export(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_exported_file *wanted = &call->message.body.exported;
	const struct dstor_amounts charge = {{[DSTOR_QUOTA_DESCRIPTORS] = 1}};
	char name[sizeof(DSTOR_EXPORT_PREFIX) + sizeof(call->message.text)];
	struct dstor_source_file *source = NULL;

	if (peer->engine->embedded)
		return dstor_fail(ENOTSUP, "only a daemon has exports, and this engine is embedded");
	if (wanted->flags > DSTOR_EXPORTED_CACHED || wanted->again > 1)
		return dstor_fail(EINVAL, "unknown flags for an export");
	snprintf(name, sizeof(name), DSTOR_EXPORT_PREFIX "%s", call->message.text);

	int r = dstor_peer_charge(peer, &charge);

	if (r < 0)
		return r;
	r = make_exported_source(peer, call, name, &source);
	/* A refusal would cost a client that comes back its whole connection. */
	if (r < 0 && wanted->again)
		r = dstor_source_new_stale(name, &source);
	return add_if_made(peer, call, r, (struct dstor_object *)source, &charge);
}

static int on_add_memory(struct dstor_peer *peer, struct call *call)
{
	uint64_t size = call->message.body.memory.size;
	const struct dstor_amounts charge = {{[DSTOR_QUOTA_MAPPINGS] = 1, [DSTOR_QUOTA_MAPPED_BYTES] = size}};
	struct dstor_region *region = NULL;
	int r = dstor_peer_charge(peer, &charge);

	if (r < 0)
		return r;
	r = dstor_region_new(call->fds.fd[0], size, &region);
	r = add_if_made(peer, call, r, (struct dstor_object *)region, &charge);
	if (r < 0)
		return r;

	DSTOR_LOCKED(&peer->engine->lock);

	region->object.references++;
	dstor_list_append(&peer->populating, &region->populating_link);
	return REPLY_NOT_NOW;
}

static int on_add_wrapped(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_message *message = &call->message;
	struct dstor_memory memory = {message->body.wrapped.address, message->body.wrapped.size};
	struct dstor_region *region = NULL;

	if (!peer->engine->embedded)
		return dstor_fail(ENOTSUP, "a daemon cannot reach a client's own memory");

	int r = dstor_region_wrap(memory, message->body.wrapped.write_only, &region);

	return r < 0 ? r : dstor_peer_add(peer, &region->object, message->handle, &(struct dstor_amounts){0});
}

static void hear_nudge(struct dstor_peer *peer, struct dstor_feed *feed)
{
	pthread_mutex_lock(&peer->engine->lock);
	dstor_feed_hear_nudge(feed);
	dstor_list_move(&peer->nudged_feeds, &feed->nudged_link);
	dstor_publish_and_unlock(peer->engine);
}

static int on_add_queue(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_message *message = &call->message;
	struct dstor_feed *feed = NULL;
	int r = dstor_feed_check(message);

	if (r < 0)
		return r;

	const struct dstor_amounts charge = {{
		[DSTOR_QUOTA_DESCRIPTORS] = 1,
		[DSTOR_QUOTA_MAPPINGS] = 1,
		[DSTOR_QUOTA_MAPPED_BYTES] =
			dstor_ring_size(message->body.queue.capacity, message->body.queue.flags),
		[DSTOR_QUOTA_REQUESTS] = message->body.queue.capacity,
	}};

	r = dstor_peer_charge(peer, &charge);
	if (r < 0)
		return r;
	r = dstor_feed_new(message, call->fds.fd[0], &feed);
	if (r == 0 && (r = lend_fd(call, feed->doorbell)) < 0)
		dstor_feed_free(DSTOR_TAKE(feed));
	r = add_if_made(peer, call, r, (struct dstor_object *)feed, &charge);
	/* A ring that is taken over may have marks, whose nudge was never heard. */
	if (r == 0)
		hear_nudge(peer, feed);
	return r;
}

static int find_feed(struct dstor_peer *peer, uint64_t handle, struct dstor_feed **out)
{
	*out = dstor_table_find(&peer->table, handle, DSTOR_OBJECT_FEED);
	return *out ? 0 : dstor_fail(EBADF, "%#" PRIx64 " is no queue's handle", handle);
}

static int on_nudge(struct dstor_peer *peer, struct call *call)
{
	struct dstor_feed *feed;

	if (find_feed(peer, call->message.handle, &feed) < 0)
		return -EPROTO;
	hear_nudge(peer, feed);
	return REPLY_NOT_NOW;
}

static int on_set_staging(struct dstor_peer *peer, struct call *call)
{
	uint64_t wanted = call->message.body.staging.bytes;
	int r = dstor_staging_check_size(wanted);

	if (r == 0 && peer->engine->embedded)
		r = dstor_resize_pool(peer->engine, dstor_staging_size_for(wanted));
	if (r == 0)
		dstor_resize_share(peer, dstor_staging_size_for(wanted));
	return r;
}

static int on_get_counters(struct dstor_peer *peer, struct call *call)
{
	struct dstor_counters counters;
	struct dstor_feed *feed = NULL;

	if (call->message.handle && find_feed(peer, call->message.handle, &feed) < 0)
		return -EBADF;
	dstor_counters_of(peer, feed, &counters);
	memcpy(call->reply.text, &counters, sizeof(counters));
	return REPLY_NOW;
}

static int on_release(struct dstor_peer *peer, struct call *call)
{
	struct dstor_object *object = dstor_table_lookup(&peer->table, call->message.handle);

	if (!object)
		return dstor_fail(EPROTO, "%#" PRIx64 " is no handle", call->message.handle);

	DSTOR_LOCKED(&peer->engine->lock);

	dstor_peer_release(peer, object);
	return REPLY_NOT_NOW;
}

static const struct {
	int (*answer)(struct dstor_peer *peer, struct call *call);
	size_t fds;
	size_t body_size;
} handlers[] = {
	/* A newer client's hello may say more, and must still learn our versions. */
	[DSTOR_MESSAGE_HELLO] = {on_hello, 0, sizeof((struct dstor_message){0}.body)},
	[DSTOR_MESSAGE_ADD_FILE] = {on_add_file, 1, 0},
	[DSTOR_MESSAGE_ADD_MEMORY] = {on_add_memory, 1, sizeof((struct dstor_message){0}.body.memory)},
	[DSTOR_MESSAGE_ADD_QUEUE] = {on_add_queue, 1, sizeof((struct dstor_message){0}.body.queue)},
	[DSTOR_MESSAGE_RELEASE] = {on_release, 0, 0},
	[DSTOR_MESSAGE_NUDGE] = {on_nudge, 0, 0},
	[DSTOR_MESSAGE_SET_STAGING] = {on_set_staging, 0, sizeof((struct dstor_message){0}.body.staging)},
	[DSTOR_MESSAGE_GET_COUNTERS] = {on_get_counters, 0, 0},
	[DSTOR_MESSAGE_ADD_WRAPPED] = {on_add_wrapped, 0, sizeof((struct dstor_message){0}.body.wrapped)},
	[DSTOR_MESSAGE_ADD_EXPORT] = {on_add_export, 0, sizeof(struct dstor_exported_file)},
};

static int answer(struct dstor_peer *peer, struct call *call)
{
	const struct dstor_message *message = &call->message;
	uint32_t type = message->type;

	if (type >= DSTOR_COUNT_OF(handlers) || !handlers[type].answer)
		return dstor_fail(EPROTO, "unknown message type %u", type);
	if ((type == DSTOR_MESSAGE_HELLO) != !peer->name)
		return dstor_fail(EPROTO, "a connection opens with one hello");
	if (call->fds.count != handlers[type].fds)
		return dstor_fail(EPROTO, "message type %u takes %zu descriptors", type, handlers[type].fds);
	if (message->result && type != DSTOR_MESSAGE_HELLO)
		return dstor_fail(EPROTO, "the reserved result of message type %u is not zero", type);
	for (size_t i = handlers[type].body_size; i < sizeof(message->body); i++)
		if (message->body.bytes[i])
			return dstor_fail(EPROTO, "a reserved byte of message type %u is not zero", type);
	return handlers[type].answer(peer, call);
}

static int reply_on(int socket, struct call *call, int result)
{
	call->reply.type = DSTOR_MESSAGE_REPLY;
	call->reply.result = result;
	if (result < 0) {
		snprintf(call->reply.text, sizeof(call->reply.text), "%s", dstor_error_text());
		dstor_fds_close(&call->reply_fds);
	}
	return dstor_message_send(socket, &call->reply, &call->reply_fds, MSG_DONTWAIT);
}

void dstor_refuse(int socket, int result)
{
	struct call call = {0};

	reply_on(socket, &call, result);
	dstor_error_set("%s", call.reply.text);
}

/* A client has one call open at a time, so a reply that does not fit its socket is the client's fault. */
static void send_reply(struct dstor_peer *peer, struct call *call, int result)
{
	int r = reply_on(peer->socket, call, result);

	if (r == -EAGAIN || result == -EPROTO) {
		DSTOR_LOCKED(&peer->engine->lock);

		peer->dismissed = true;
	}
	if (r < 0 || result == -EPROTO)
		dstor_peer_close(peer);
}

void dstor_peer_receive(struct dstor_peer *peer)
{
	struct call call = {0};
	int r = dstor_message_receive(peer->socket, &call.message, &call.fds, MSG_DONTWAIT);
	/* A message that stays unread would get a second reply. */
	bool broken = r < 0 && r != -EAGAIN && r != -EPROTO && r != -EMFILE;

	if (r == 0)
		r = answer(peer, &call);
	else if (r == -EAGAIN)
		r = REPLY_NOT_NOW;

	if (broken)
		dstor_peer_close(peer);
	else if (r != REPLY_NOT_NOW)
		send_reply(peer, &call, r);
	dstor_fds_close(&call.fds);
	dstor_fds_close(&call.reply_fds);
}

void dstor_peer_populate(struct dstor_region *region)
{
	struct dstor_peer *peer = region->object.peer;
	uint64_t step = dstor_min(POPULATE_STEP, region->memory.size - region->populated);

	if (step)
		dstor_memory_populate(&region->memory, region->populated, step);
	region->populated += step;
	if (region->populated < region->memory.size && !peer->closed)
		return;

	dstor_list_remove(&region->populating_link);
	send_reply(peer, &(struct call){0}, 0);

	DSTOR_LOCKED(&peer->engine->lock);

	dstor_object_unref(&region->object);
}

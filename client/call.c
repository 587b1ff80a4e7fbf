/* Messages to the engine, and their replies. */
#include "client/call.h"

#include "base/cleanup.h"

#include <sys/socket.h>

int dstor_reply_receive(int socket, struct dstor_message *reply, int *fds, size_t fd_count)
{
	DSTOR_CLEANUP(dstor_fds_close) struct dstor_fds received = {0};
	int r = dstor_message_receive(socket, reply, &received, 0);

	if (r < 0)
		return r;
	if (reply->type == DSTOR_MESSAGE_REPLY && reply->result < 0 && reply->result >= -DSTOR_ERRNO_MAX)
		return dstor_fail(-reply->result, "%s", reply->text);
	if (!dstor_reply_accepts(reply) || received.count != fd_count)
		return dstor_fail(EPROTO, "the daemon's reply is malformed");
	for (size_t i = 0; i < fd_count; i++)
		fds[i] = dstor_take_fd(&received.fd[i]);
	return 0;
}

int dstor_exchange(struct dstor *ds, struct dstor_exchange *exchange)
{
	int r = dstor_message_send(ds->socket, exchange->message,
				   &(struct dstor_fds){{exchange->fd}, exchange->fd >= 0}, 0);

	exchange->reply.type = 0;
	if (r < 0)
		return r;
	r = dstor_reply_receive(ds->socket, &exchange->reply, exchange->reply_fd, exchange->reply_fd != NULL);
	/* A reply that stays unread would pass for the next call's. */
	if (!exchange->reply.type)
		shutdown(ds->socket, SHUT_RDWR);
	return r;
}

int dstor_exchange_until_answered(struct dstor *ds, struct dstor_exchange *exchange)
{
	while (!atomic_load(&ds->lost)) {
		int r = dstor_exchange(ds, exchange);

		if (r != -ECONNRESET || exchange->reply.type)
			return r;
		for (uint64_t links = ds->links; ds->links == links;)
			pthread_cond_wait(&ds->relinked, &ds->call_lock);
	}
	return dstor_fail_lost(ds);
}

int dstor_call(struct dstor *ds, const struct dstor_message *message, struct dstor_message *reply)
{
	DSTOR_LOCKED(&ds->call_lock);
	struct dstor_exchange exchange = {message, .fd = -1};
	int r = dstor_exchange_until_answered(ds, &exchange);

	if (reply)
		*reply = exchange.reply;
	return r;
}

void dstor_tell_locked(struct dstor *ds, const struct dstor_message *message)
{
	/* An engine that missed this would be wrong for good. A new connection sets that right. */
	if (TEMP_FAILURE_RETRY(send(ds->socket, message, sizeof(*message), MSG_NOSIGNAL)) < 0)
		shutdown(ds->socket, SHUT_RDWR);
}

void dstor_tell(struct dstor *ds, const struct dstor_message *message)
{
	DSTOR_LOCKED(&ds->wire_lock);

	dstor_tell_locked(ds, message);
}

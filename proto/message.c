#include "proto/message.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <string.h>
#include <sys/socket.h>

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(DSTOR_MESSAGE_FDS_MAX * sizeof(int))];
};

/* Nothing beyond the limit fits, so the kernel closes any further descriptors. */
_Static_assert(sizeof(union rights) == CMSG_LEN(DSTOR_MESSAGE_FDS_MAX * sizeof(int)), "no padding");

void dstor_fds_close(struct dstor_fds *fds)
{
	while (fds->count)
		dstor_closep(&fds->fd[--fds->count]);
}

static int socket_failure(void)
{
	if (errno == EPIPE || errno == ECONNRESET)
		return dstor_fail(ECONNRESET, "the other side has closed the connection");
	return dstor_fail_errno("the connection failed");
}

int dstor_message_send(int socket, const struct dstor_message *message, const struct dstor_fds *fds,
		       int flags)
{
	struct dstor_message copy = *message;
	struct iovec vector = {&copy, sizeof(copy)};
	struct msghdr packet = {.msg_iov = &vector, .msg_iovlen = 1};
	union rights rights = {.bytes = {0}};

	if (fds && fds->count) {
		size_t size = fds->count * sizeof(int);

		rights.header.cmsg_len = CMSG_LEN(size);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(rights.bytes + CMSG_LEN(0), fds->fd, size);
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, flags | MSG_NOSIGNAL)) < 0 ? socket_failure() : 0;
}

int dstor_message_receive(int socket, struct dstor_message *message, struct dstor_fds *fds, int flags)
{
	struct iovec vector = {message, sizeof(*message)};
	union rights rights;
	struct msghdr packet = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, flags | MSG_CMSG_CLOEXEC | MSG_TRUNC));

	fds->count = 0;
	if (size < 0)
		return socket_failure();

	if (CMSG_FIRSTHDR(&packet) && rights.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->fd, rights.bytes + CMSG_LEN(0), fds->count * sizeof(int));
	}
	if (size == 0) {
		errno = ECONNRESET;
		return socket_failure();
	}
	if (size != sizeof(*message))
		return dstor_fail(EPROTO, "a packet of %zd bytes is no dstor message", size);

	message->text[sizeof(message->text) - 1] = '\0';
	if (packet.msg_flags & MSG_CTRUNC)
		return dstor_fail(EMFILE, "%s has too many open descriptors", program_invocation_short_name);
	return 0;
}

bool dstor_notice_send(int socket, enum dstor_notice notice)
{
	return send(socket, &(char){(char)notice}, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1 ||
	       (errno != ENOMEM && errno != ENOBUFS);
}

void dstor_message_set_name(struct dstor_message *message, const char *name)
{
	size_t length = strlen(name);

	if (length >= sizeof(message->text))
		for (name += length - sizeof(message->text) + 1; (*name & 0xc0) == 0x80;)
			name++;
	snprintf(message->text, sizeof(message->text), "%s", name);
}

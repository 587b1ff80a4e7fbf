/* The control messages: one to a packet, always of one size. docs/protocol.md specifies them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whatever is added takes a new version. No daemon drops an old one: programs ship with their library. */
enum {
	DSTOR_PROTOCOL_OLDEST = 1,
	DSTOR_PROTOCOL_NEWEST = 1,
	DSTOR_PROTOCOL_MAGIC = 0x52545344, /* "DSTR" */
};

enum dstor_message_type {
	DSTOR_MESSAGE_REPLY = 1,
	DSTOR_MESSAGE_HELLO,	  /* the reply brings the notice socket and the drain pipe */
	DSTOR_MESSAGE_ADD_FILE,	  /* brings the file */
	DSTOR_MESSAGE_ADD_MEMORY, /* brings a memfd */
	DSTOR_MESSAGE_ADD_QUEUE,  /* brings a memfd; the reply brings the doorbell */
	DSTOR_MESSAGE_RELEASE,	  /* has no reply */
	DSTOR_MESSAGE_NUDGE, /* a queue has new marks, or a fence that it waits for has risen; no reply */
	DSTOR_MESSAGE_SET_STAGING,
	DSTOR_MESSAGE_GET_COUNTERS, /* of a queue, or with handle 0 of the connection */
	DSTOR_MESSAGE_ADD_WRAPPED,  /* memory by its address, for an embedded engine alone */
	DSTOR_MESSAGE_ADD_EXPORT,   /* a file by its name, which the daemon opens itself */
};

/* Single bytes on the notice socket. */
enum dstor_notice {
	DSTOR_NOTICE_PROGRESS = 1, /* answers the notice_wanted of a ring or a timeline */
	DSTOR_NOTICE_FINISHED,	   /* the connection has ended, and nothing more will be written */
	DSTOR_NOTICE_DISMISSED, /* the same, because the client broke the protocol: coming back is no use */
};

/*
 * The client chooses its handles, so that it can tell a new daemon the same ones: an index in the low half,
 * and a generation that is never 0 in the high half.
 */
enum {
	DSTOR_HANDLES_MAX = 1 << 17
};

static inline uint32_t dstor_handle_index(uint64_t handle)
{
	return (uint32_t)handle;
}

static inline uint32_t dstor_handle_generation(uint64_t handle)
{
	return (uint32_t)(handle >> 32);
}

/* What a path starts with if it names an export. The message has only the rest. */
#define DSTOR_EXPORT_PREFIX "export:"

enum {
	DSTOR_EXPORTED_DIRECT = 1,
	DSTOR_EXPORTED_CACHED = 2,
};

/* The body of ADD_EXPORT. That of its reply is the one to send to the next daemon. */
struct dstor_exported_file {
	uint32_t flags; /* 0 reads directly where that is possible */
	uint32_t again; /* if 1, anything but the file of this identity gives a handle whose requests fail */
	uint64_t size;
	uint64_t identity[4];
};

struct dstor_message {
	uint32_t type;
	int32_t result; /* of a reply */
	uint64_t handle;
	union {
		uint8_t bytes[48];
		struct {
			uint32_t magic;
			uint16_t oldest_version;
			uint16_t newest_version;
			uint64_t staging_bytes;
		} hello;
		struct {
			uint64_t size;
		} memory;
		struct {
			uint32_t capacity;
			int32_t priority;
			uint32_t flags;
		} queue;
		struct {
			uint64_t bytes;
		} staging;
		struct {
			uint64_t size;
			void *address;
			uint64_t write_only; /* it cannot be pinned, and is slow to read */
		} wrapped;
		struct dstor_exported_file exported;
	} body;
	char text[448]; /* a name; in a reply why it failed, the daemon's release, or counters */
};

_Static_assert(sizeof(struct dstor_message) == 512, "the size never changes");

enum {
	DSTOR_MESSAGE_FDS_MAX = 2
};

struct dstor_fds {
	int fd[DSTOR_MESSAGE_FDS_MAX];
	size_t count;
};

/* Closes those that were not taken. */
void dstor_fds_close(struct dstor_fds *fds);

/* @flags may have MSG_DONTWAIT. @fds is borrowed, and may be NULL. */
int dstor_message_send(int socket, const struct dstor_message *message, const struct dstor_fds *fds,
		       int flags);

/*
 * -ECONNRESET once the other side has gone, -EPROTO for a packet of another size. -EMFILE if @message arrived
 * but its descriptors did not. The caller closes @fds, on failure too.
 */
int dstor_message_receive(int socket, struct dstor_message *message, struct dstor_fds *fds, int flags);

/* Never waits. False if the kernel had no memory for it; any other failure is the receiver's doing. */
bool dstor_notice_send(int socket, enum dstor_notice notice);

/* A name that is too long keeps its end, which says the most of a path, in whole UTF-8 characters. */
void dstor_message_set_name(struct dstor_message *message, const char *name);

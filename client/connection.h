/*
 * A connection, and the handles that its engine knows.
 *
 * Locks are taken in this order: roster_lock, queues_lock, a queue's own, cells_lock, call_lock, wire_lock,
 * lock. poll_lock is taken after any of them.
 */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "proto/address.h"
#include "proto/memory.h"
#include "proto/message.h"

#include <dstor/dstor.h>

#include <pthread.h>
#include <stdatomic.h>

/* What the engine was told of a handle, kept for the next daemon. */
struct dstor_record {
	struct dstor_message add;
	int fd; /* both are borrowed, and may be -1 */
	int reply_fd;
};

struct dstor {
	struct dstor_engine *engine;	/* if embedded */
	struct dstor_trace_file *trace; /* or NULL */
	uint32_t debug;
	uint8_t *original;		   /* a page that reads 0 in a forked child */
	char path[DSTOR_ADDRESS_PATH_MAX]; /* of the daemon's socket */
	char passed_over[432];		   /* why a daemon that came before this host refused; may be empty */
	int64_t reconnect_timeout_ns;
	_Atomic uint64_t staging_bytes;

	/* These are the monitor's. It holds call_lock and wire_lock to replace the socket. */
	int socket;
	int notice_socket;
	int drain_pipe;
	pthread_t monitor;
	bool monitor_started;
	atomic_bool leaving;  /* the program is disconnecting */
	atomic_bool lost;     /* the engine has gone, and writes nothing more */
	char lost_cause[384]; /* set before @lost; may be empty */

	/* Both are held to change @queues. The first may be held while waiting for requests to end. */
	pthread_mutex_t roster_lock;
	pthread_mutex_t queues_lock;
	struct dstor_list queues;

	pthread_mutex_t poll_lock;
	int poll_fd; /* -1 until it is first needed */
	bool poll_readable;

	pthread_mutex_t cells_lock;
	struct dstor_list slabs;

	pthread_mutex_t call_lock; /* one call is open at a time */
	pthread_cond_t relinked;
	uint64_t links; /* rises with each new daemon, and when none comes */

	pthread_mutex_t wire_lock;     /* for messages without a reply, and the handles */
	struct dstor_record **records; /* by index, with room for each so far */
	uint64_t *free_handles;	       /* the same */
	size_t record_room;
	size_t free_handle_room;
	uint32_t free_handle_count;
	uint32_t handle_count;

	pthread_mutex_t lock;
	struct dstor_list resources;
	struct dstor_list released; /* by the program, but still used by entries */
	size_t released_count;
	size_t sweep_at;
};

/* ---- call.c ---- */

/* Gives a reply's result. On success exactly @fd_count descriptors have come with it, and go to @fds. */
int dstor_reply_receive(int socket, struct dstor_message *reply, int *fds, size_t fd_count);

/* Makes a call, and again with each new daemon until one answers. @reply may be NULL. */
int dstor_call(struct dstor *ds, const struct dstor_message *message, struct dstor_message *reply);

/* Sends a message that has no reply, and that a new daemon need not hear. */
void dstor_tell(struct dstor *ds, const struct dstor_message *message);

/* ---- handle.c ---- */

/*
 * Makes an ADD call under a new handle. @fd may be -1, and @reply_fd is NULL if none is expected. Both
 * descriptors stay open until the handle is released.
 */
int dstor_handle_add(struct dstor *ds, struct dstor_message *message, int fd, int *reply_fd,
		     uint64_t *handle);

/* Accepts 0. */
void dstor_handle_release(struct dstor *ds, uint64_t handle);

/* With call_lock and wire_lock: adds every handle again, on a new socket. */
int dstor_handles_replay(struct dstor *ds);

/* Memory that the engine has mapped too. All zero is an empty one. */
struct dstor_shared {
	struct dstor_memory memory;
	int fd;
	uint64_t handle;
};

/* Makes the memory, which the engine does not know yet. */
int dstor_shared_init(struct dstor_shared *shared, const char *name, uint64_t size);

/* With @message NULL it is added as plain memory. A failure leaves @shared empty. */
int dstor_shared_add(struct dstor_shared *shared, struct dstor *ds, struct dstor_message *message,
		     int *reply_fd);

/* As plain memory, under a lock that reconnecting needs: it leaves a failed call to the next daemon. */
int dstor_shared_add_at_once(struct dstor_shared *shared, struct dstor *ds);

void dstor_shared_deinit(struct dstor_shared *shared, struct dstor *ds);

/* ---- link.c ---- */

static inline const char *dstor_lost_text(const struct dstor *ds)
{
	return ds->engine ? "the connection to the embedded engine has failed" : "the daemon has gone";
}

#define dstor_fail_lost(ds) dstor_fail(ECONNRESET, "%s%s", dstor_lost_text(ds), (ds)->lost_cause)
#define dstor_fail_inherited() \
	dstor_fail(ECHILD, "a connection cannot be used in a forked child: connect there")

static inline bool dstor_is_inherited(const struct dstor *ds)
{
	return !*ds->original;
}

/* Reaches the daemon at ds->path. */
int dstor_link_daemon(struct dstor *ds);

/* Greets an engine of this process. Owns @socket, even on failure. */
int dstor_link_embedded(struct dstor *ds, int socket);

/* For the monitor, once the engine writes nothing more. False if it is to stop. */
bool dstor_link_again(struct dstor *ds, uint64_t *deadline_ns);

/* Ends the connection, and every later one. */
void dstor_link_leave(struct dstor *ds);

/* ---- debug.c ---- */

enum {
	DSTOR_DEBUG_ERRORS = DSTOR_DEBUG_LOG | DSTOR_DEBUG_BREAK
};

/* Logs and breaks as @debug says. @text may hold users' names. */
void dstor_debug_error(uint32_t debug, const char *text);

/* For the call @function that has failed with @result, which it returns. The names may be NULL. */
int dstor_debug_call(uint32_t debug, int result, const char *function, const char *queue, const char *file)
	__attribute__((cold));

/* Evaluates the @result of a public call, but not in a forked child, and shows it to the debug modes. */
#define DSTOR_REPORTED(ds, queue_name, result)                                                     \
	({                                                                                         \
		int reported = dstor_is_inherited(ds) ? dstor_fail_inherited() : (result);         \
		reported < 0 ? dstor_debug_call((ds)->debug, reported, __func__, queue_name, NULL) \
			     : reported;                                                           \
	})

/* Reports the requests that have failed, before the program can learn of their ends. */
void dstor_debug_catch_up(struct dstor *ds);

/* ---- poll.c ---- */

/* The values for which a timeline is armed. All zero is unarmed. */
struct dstor_arm {
	atomic_bool armed; /* the rest is under poll_lock */
	struct dstor_timeline *timeline;
	uint64_t *targets; /* in rising order, from @first to @end */
	size_t first;
	size_t end;
	size_t room;
};

/* Makes the descriptor readable if a target is reached, and asks for a notice of the next. */
void dstor_arm_look(struct dstor_arm *arm, struct dstor *ds);
void dstor_arm_look_locked(struct dstor_arm *arm, struct dstor *ds);

void dstor_arm_deinit(struct dstor_arm *arm, struct dstor *ds);

/* Looks at each arm whose timeline the engine may have raised. */
void dstor_poll_look(struct dstor *ds);

/* ---- monitor.c ---- */

/* The thread of the connection @argument. It sleeps between notices, and returns once no engine is left. */
void *dstor_monitor_run(void *argument);

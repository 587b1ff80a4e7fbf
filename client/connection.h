/*
 * A connection, and the handles that its engine knows.
 *
 * Locks are taken in this order: queues_lock, a queue's own, cells_lock, call_lock, lock.
 */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "proto/memory.h"
#include "proto/message.h"

#include <dstor/dstor.h>

#include <pthread.h>
#include <stdatomic.h>

struct dstor {
	struct dstor_engine *engine; /* if embedded */
	int socket;
	int notice_socket;
	int drain_pipe;
	pthread_t monitor;
	bool monitor_started;
	atomic_bool lost; /* the engine has gone, and writes nothing more */

	pthread_mutex_t queues_lock;
	struct dstor_list queues;

	pthread_mutex_t cells_lock;
	struct dstor_list slabs;

	pthread_mutex_t call_lock; /* one call is open at a time */

	pthread_mutex_t lock;
	struct dstor_list resources;
	struct dstor_list released; /* by the program, but still used by entries */
	size_t released_count;
	size_t sweep_at;
	uint64_t *free_handles; /* with room for every index so far */
	uint32_t free_handle_count;
	uint32_t handle_count;
};

/* ---- call.c ---- */

/* Sends @message with @fd (or -1), and returns the reply's result. Exactly @reply_fd_count must come back. */
int dstor_call(struct dstor *ds, const struct dstor_message *message, int fd, int *reply_fds,
	       size_t reply_fd_count);

/* Makes an ADD call under a new handle. @reply_fd is NULL if none is expected. */
int dstor_handle_add(struct dstor *ds, struct dstor_message *message, int fd, int *reply_fd,
		     uint64_t *handle);

/* Accepts 0. */
void dstor_handle_release(struct dstor *ds, uint64_t handle);

/* Memory that the engine has mapped too. All zero is an empty one. */
struct dstor_shared {
	struct dstor_memory memory;
	int fd;
	uint64_t handle;
};

/* With @message NULL it is added as plain memory. */
int dstor_shared_init(struct dstor_shared *shared, struct dstor *ds, const char *name, uint64_t size,
		      struct dstor_message *message, int *reply_fd);
void dstor_shared_deinit(struct dstor_shared *shared, struct dstor *ds);

#define dstor_fail_lost() dstor_fail(ECONNRESET, "the daemon has gone")

/* ---- monitor.c ---- */

/* The thread of the connection @argument. It sleeps until the engine sends a notice, and returns once that
 * has gone. */
void *dstor_monitor_run(void *argument);

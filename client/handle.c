/* The handles that the engine knows, each with a record from which a new daemon can learn it too. */
#include "base/array.h"
#include "base/cleanup.h"
#include "client/call.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

static int take_handle(struct dstor *ds, uint64_t *handle)
{
	DSTOR_LOCKED(&ds->wire_lock);
	uint32_t count = ds->handle_count;

	if (ds->free_handle_count) {
		uint64_t old = ds->free_handles[--ds->free_handle_count];
		uint64_t generation = dstor_handle_generation(old) % UINT32_MAX + 1;

		*handle = generation << 32 | dstor_handle_index(old);
		return 0;
	}
	if (count == DSTOR_HANDLES_MAX)
		return dstor_fail(EMFILE, "a connection has at most %d files, buffers and queues",
				  DSTOR_HANDLES_MAX);
	/* Growing ahead means that recording a handle, or giving it back, cannot fail. */
	if (DSTOR_RESERVE(ds->records, ds->record_room, count + 1) < 0 ||
	    DSTOR_RESERVE(ds->free_handles, ds->free_handle_room, count + 1) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	ds->records[count] = NULL;
	*handle = (uint64_t)1 << 32 | ds->handle_count++;
	return 0;
}

static void give_back(struct dstor *ds, uint64_t handle, bool engine_knows)
{
	DSTOR_LOCKED(&ds->wire_lock);

	if (engine_knows)
		dstor_tell_locked(ds,
				  &(struct dstor_message){.type = DSTOR_MESSAGE_RELEASE, .handle = handle});
	free(DSTOR_TAKE(ds->records[dstor_handle_index(handle)]));
	ds->free_handles[ds->free_handle_count++] = handle;
}

void dstor_handle_release(struct dstor *ds, uint64_t handle)
{
	if (handle)
		give_back(ds, handle, true);
}

/* With call_lock. Until the old engine has stopped, it would fail the entries that name the new handle. */
static int leave_to_next_daemon(struct dstor *ds)
{
	if (ds->engine || atomic_load(&ds->lost))
		return dstor_fail_lost(ds);
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ds->notice_socket, 0, 0}, 1, -1));
	return 0;
}

static int add(struct dstor *ds, struct dstor_message *message, int fd, int *reply_fd, bool waits,
	       uint64_t *handle)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_record *record = malloc(sizeof(*record));
	int r = record ? take_handle(ds, &message->handle) : dstor_fail(ENOMEM, "out of memory");

	if (r < 0)
		return r;

	/* Held until the record is there, so that no new daemon comes between. */
	DSTOR_LOCKED(&ds->call_lock);
	struct dstor_exchange exchange = {message, fd, reply_fd, {0}};

	r = waits ? dstor_exchange_until_answered(ds, &exchange) : dstor_exchange(ds, &exchange);
	if (r == -ECONNRESET && !waits)
		r = leave_to_next_daemon(ds);
	if (r < 0) {
		give_back(ds, message->handle, dstor_reply_accepts(&exchange.reply));
		return r;
	}

	/* The next daemon has to find the very same file. */
	if (message->type == DSTOR_MESSAGE_ADD_EXPORT)
		message->body = exchange.reply.body;
	*record = (struct dstor_record){*message, fd, reply_fd ? *reply_fd : -1};
	pthread_mutex_lock(&ds->wire_lock);
	ds->records[dstor_handle_index(message->handle)] = DSTOR_TAKE(record);
	pthread_mutex_unlock(&ds->wire_lock);
	*handle = message->handle;
	return 0;
}

int dstor_handle_add(struct dstor *ds, struct dstor_message *message, int fd, int *reply_fd, uint64_t *handle)
{
	return add(ds, message, fd, reply_fd, true, handle);
}

static int replay(struct dstor *ds, const struct dstor_record *record)
{
	DSTOR_CLEANUP(dstor_closep) int doorbell = -1;
	int r = dstor_exchange(
		ds, &(struct dstor_exchange){
			    &record->add, record->fd, record->reply_fd < 0 ? NULL : &doorbell, {0}});

	if (r < 0 || doorbell < 0)
		return r;
	if (dup3(doorbell, record->reply_fd, O_CLOEXEC) < 0)
		return dstor_fail_errno("cannot replace a doorbell");
	/* Until now, a thread that submitted rang the old one. */
	eventfd_write(doorbell, 1);
	return 0;
}

int dstor_handles_replay(struct dstor *ds)
{
	int r = 0;

	/* Queues come last, since their entries run at once. */
	for (int queues = 0; queues <= 1; queues++)
		for (uint32_t i = 0; r == 0 && i < ds->handle_count; i++)
			if (ds->records[i] && (ds->records[i]->add.type == DSTOR_MESSAGE_ADD_QUEUE) == queues)
				r = replay(ds, ds->records[i]);
	return r;
}

int dstor_shared_init(struct dstor_shared *shared, const char *name, uint64_t size)
{
	shared->fd = dstor_memory_create(&shared->memory, name, size);
	return shared->fd < 0 ? shared->fd : 0;
}

static int add_shared(struct dstor_shared *shared, struct dstor *ds, struct dstor_message *message,
		      int *reply_fd, bool waits)
{
	struct dstor_message plain = {.type = DSTOR_MESSAGE_ADD_MEMORY,
				      .body.memory.size = shared->memory.size};
	int r = add(ds, message ? message : &plain, shared->fd, reply_fd, waits, &shared->handle);

	if (r < 0)
		dstor_shared_deinit(shared, ds);
	return r;
}

int dstor_shared_add(struct dstor_shared *shared, struct dstor *ds, struct dstor_message *message,
		     int *reply_fd)
{
	return add_shared(shared, ds, message, reply_fd, true);
}

int dstor_shared_add_at_once(struct dstor_shared *shared, struct dstor *ds)
{
	return add_shared(shared, ds, NULL, NULL, false);
}

void dstor_shared_deinit(struct dstor_shared *shared, struct dstor *ds)
{
	if (!shared->memory.data && !shared->handle)
		return;
	dstor_handle_release(ds, shared->handle);
	shared->handle = 0;
	dstor_memory_unmap(&shared->memory);
	dstor_closep(&shared->fd);
}

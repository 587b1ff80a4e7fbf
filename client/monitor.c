/*
 * Does what must happen while the program makes no call: frees what it released, serves its poll descriptor,
 * and outlives the daemon.
 */
#include "base/cleanup.h"
#include "client/queue.h"

#include <poll.h>
#include <sys/socket.h>

/* A program that closes each file as it goes would otherwise wake us for every batch. */
enum {
	SWEEP_PAUSE_MS = 10
};

/* Returns the last notice, or 0 if the engine went without one. */
static int follow_notices(struct dstor *ds)
{
	uint64_t next_sweep_ns = 0;
	bool sweep_owed = true; /* an earlier daemon may have died over a notice */

	for (;;) {
		char notices[64];

		if (poll(&(struct pollfd){ds->notice_socket, POLLIN, 0}, 1,
			 sweep_owed ? SWEEP_PAUSE_MS : -1) > 0) {
			ssize_t count = TEMP_FAILURE_RETRY(read(ds->notice_socket, notices, sizeof(notices)));

			if (count <= 0 || notices[count - 1] != DSTOR_NOTICE_PROGRESS)
				return count > 0 ? notices[count - 1] : 0;
			dstor_poll_look(ds);
		}

		uint64_t now_ns = dstor_now_ns();

		sweep_owed = now_ns < next_sweep_ns;
		if (sweep_owed)
			continue;
		dstor_debug_catch_up(ds);
		if (dstor_resources_sweep(ds))
			next_sweep_ns = now_ns + SWEEP_PAUSE_MS * 1000000ULL;
	}
}

/* This need not wait for the old daemon's last reads, which are of requests that have not ended. */
static void repair_queues(struct dstor *ds)
{
	pthread_mutex_lock(&ds->queues_lock);
	DSTOR_LIST_FOR_EACH(struct dstor_queue, queue, &ds->queues, link)
		dstor_queue_repair(queue);
	pthread_mutex_unlock(&ds->queues_lock);
	dstor_fences_rouse(ds);
	dstor_poll_look(ds);
}

static void end_all_entries(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->queues_lock);

	pthread_mutex_lock(&ds->call_lock);
	atomic_store(&ds->lost, true);
	ds->links++;
	pthread_cond_broadcast(&ds->relinked);
	pthread_mutex_unlock(&ds->call_lock);

	DSTOR_LIST_FOR_EACH(struct dstor_queue, queue, &ds->queues, link)
		dstor_queue_end_all(queue);
}

void *dstor_monitor_run(void *argument)
{
	struct dstor *ds = argument;
	uint64_t deadline_ns = 0;
	int notice;

	do {
		notice = follow_notices(ds);
		shutdown(ds->socket, SHUT_RDWR);
		if (notice != DSTOR_NOTICE_DISMISSED && !atomic_load(&ds->leaving))
			repair_queues(ds);
		/* A killed daemon's reads land after its sockets close. The pipe hangs up after them. */
		if (!notice)
			TEMP_FAILURE_RETRY(poll(&(struct pollfd){ds->drain_pipe, 0, 0}, 1, -1));
	} while (notice != DSTOR_NOTICE_DISMISSED && dstor_link_again(ds, &deadline_ns));

	if (notice == DSTOR_NOTICE_DISMISSED)
		snprintf(ds->lost_cause, sizeof(ds->lost_cause),
			 ": it found this program's shared memory damaged");
	end_all_entries(ds);
	dstor_fences_rouse(ds);
	dstor_poll_look(ds);
	dstor_resources_sweep(ds);
	return NULL;
}

#include "engine/engine.h"

#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"
#include "engine/control.h"
#include "engine/peer.h"
#include "engine/worker.h"

#include <fcntl.h>
#include <sys/eventfd.h>

/* A pread worker has one read in flight, so it takes several for each CPU to keep a device busy. */
enum {
	PREAD_WORKERS_PER_CPU = 4
};

DSTOR_DEFINE_CLEANUP(struct dstor_engine *, dstor_engine_free)

static struct dstor_engine *engine_allocate(void)
{
	struct dstor_engine *engine = calloc(1, sizeof(*engine));
	pthread_mutexattr_t attributes;

	if (!engine)
		return NULL;

	/* It is held for microseconds, which is less than a sleep and a wake-up take. */
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
	pthread_mutex_init(&engine->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);

	dstor_scheduler_init(&engine->scheduler);
	dstor_placement_init(&engine->placement);
	dstor_list_init(&engine->watched_feeds);
	dstor_list_init(&engine->stalled_feeds);
	dstor_list_init(&engine->changed_feeds);
	dstor_list_init(&engine->peers);
	dstor_list_init(&engine->closed_peers);
	dstor_list_init(&engine->garbage);
	dstor_list_init(&engine->populating);
	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++)
		engine->crews[kind].epoll = engine->crews[kind].kick = -1;
	engine->control_epoll = engine->control_kick = engine->stop = -1;
	engine->drain_pipe[0] = engine->drain_pipe[1] = -1;
	engine->started_ns = dstor_now_ns();
	return engine;
}

/* An epoll set with an edge-triggered eventfd in it, which is written but never has to be read. */
static bool open_kickable_set(int *epoll, int *kick, bool by_number)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLET};

	if ((*epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 || (*kick = eventfd(0, EFD_CLOEXEC)) < 0)
		return false;
	if (by_number)
		event.data.fd = *kick;
	return epoll_ctl(*epoll, EPOLL_CTL_ADD, *kick, &event) == 0;
}

static int open_descriptors(struct dstor_engine *engine)
{
	bool opened = pipe2(engine->drain_pipe, O_CLOEXEC) == 0 &&
		      (engine->stop = eventfd(0, EFD_CLOEXEC)) >= 0 &&
		      open_kickable_set(&engine->control_epoll, &engine->control_kick, false);

	for (int kind = 0; opened && kind < DSTOR_CREW_COUNT; kind++) {
		struct dstor_crew *crew = &engine->crews[kind];
		/* Level-triggered, so that it wakes every worker. */
		struct epoll_event stop = {EPOLLIN, {.fd = engine->stop}};

		opened = open_kickable_set(&crew->epoll, &crew->kick, true) &&
			 epoll_ctl(crew->epoll, EPOLL_CTL_ADD, engine->stop, &stop) == 0;
	}
	return opened ? 0 : dstor_fail_errno("cannot start the engine");
}

static int engine_start(const struct dstor_engine_config *config, enum dstor_io_kind io,
			struct dstor_engine **out)
{
	DSTOR_CLEANUP(dstor_engine_freep) struct dstor_engine *engine = engine_allocate();
	uint64_t workers = dstor_cpu_count() * (io == DSTOR_IO_PREAD ? PREAD_WORKERS_PER_CPU : 1);
	uint64_t staging = config->staging_bytes ? dstor_max(config->staging_bytes, DSTOR_STAGING_MIN)
						 : DSTOR_STAGING_DEFAULT;

	if (!engine)
		return dstor_fail(ENOMEM, "out of memory");
	engine->io = io;
	engine->worker_count =
		1 +
		(config->workers ? config->workers : (unsigned)dstor_min(workers, DSTOR_WORKERS_DEFAULT_MAX));
	engine->workers = calloc(engine->worker_count, sizeof(*engine->workers));
	if (!engine->workers)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_simd_choose(&engine->simd);

	if (r == 0)
		r = open_descriptors(engine);
	if (r == 0)
		r = dstor_staging_init(&engine->staging, staging, engine->worker_count);
	for (unsigned i = 0; r == 0 && i < engine->worker_count; i++)
		r = dstor_worker_start(engine, i, io == DSTOR_IO_URING ? &dstor_io_uring : &dstor_io_pread,
				       &engine->workers[i]);
	if (r == 0)
		r = dstor_thread_start(&engine->control_thread, "dstor-control", dstor_control_run, engine);
	if (r < 0)
		return r;

	engine->control_started = true;
	*out = DSTOR_TAKE(engine);
	return 0;
}

int dstor_engine_new(const struct dstor_engine_config *config, struct dstor_engine **out)
{
	if (config->workers > DSTOR_WORKERS_MAX)
		return dstor_fail(EINVAL, "%u workers pass the limit of %d", config->workers,
				  DSTOR_WORKERS_MAX);
	if (config->staging_bytes > DSTOR_STAGING_MAX)
		return dstor_fail(EINVAL, "%s of staging passes the limit of %s",
				  dstor_format_size(config->staging_bytes).text,
				  dstor_format_size(DSTOR_STAGING_MAX).text);
	if (config->io != DSTOR_IO_AUTO)
		return engine_start(config, config->io, out);

	/* A failure that is not io_uring's comes again, and is reported then. */
	int uring_result = engine_start(config, DSTOR_IO_URING, out);
	int r = uring_result < 0 ? engine_start(config, DSTOR_IO_PREAD, out) : 0;

	if (r == 0)
		(*out)->uring_error = -uring_result;
	return r;
}

static void raise_flag(struct dstor_engine *engine, bool *flag, int eventfd)
{
	DSTOR_LOCKED(&engine->lock);

	*flag = true;
	if (eventfd >= 0)
		eventfd_write(eventfd, 1);
}

void dstor_engine_free(struct dstor_engine *engine)
{
	if (!engine)
		return;

	raise_flag(engine, &engine->closing, engine->control_kick);
	if (engine->control_started)
		pthread_join(engine->control_thread, NULL);
	raise_flag(engine, &engine->stopping, engine->stop);
	for (unsigned i = 0; engine->workers && i < engine->worker_count; i++)
		dstor_worker_join(engine->workers[i]);

	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++) {
		dstor_closep(&engine->crews[kind].epoll);
		dstor_closep(&engine->crews[kind].kick);
	}
	dstor_closep(&engine->control_epoll);
	dstor_closep(&engine->control_kick);
	dstor_closep(&engine->stop);
	dstor_closep(&engine->drain_pipe[0]);
	dstor_closep(&engine->drain_pipe[1]);
	dstor_staging_deinit(&engine->staging);
	pthread_mutex_destroy(&engine->lock);
	free(engine->feeds_by_doorbell);
	free(engine->workers);
	free(engine);
}

int dstor_engine_serve(struct dstor_engine *engine, int socket)
{
	struct dstor_peer *peer = NULL;
	int r = dstor_peer_new(engine, socket, &peer);

	if (r < 0)
		return r;

	DSTOR_LOCKED(&engine->lock);

	if (epoll_ctl(engine->control_epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {peer}}) <
	    0) {
		r = dstor_fail_errno("cannot listen to the client");
		dstor_peer_free(peer);
		return r;
	}
	peer->id = ++engine->last_id;
	dstor_list_append(&engine->peers, &peer->link);
	return 0;
}

#include "engine/engine.h"

#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/error.h"
#include "engine/export.h"
#include "engine/peer.h"
#include "engine/resize.h"
#include "engine/worker.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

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
	dstor_list_init(&engine->stalled_lanes);
	dstor_list_init(&engine->changed_feeds);
	dstor_list_init(&engine->behind_feeds);
	dstor_list_init(&engine->peers);
	dstor_ledger_init(&engine->ledger);
	pthread_cond_init(&engine->peer_left, NULL);
	pthread_mutex_init(&engine->pool_lock, NULL);
	dstor_staging_init(&engine->staging);
	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++) {
		engine->crews[kind].epoll = engine->crews[kind].kick = -1;
		dstor_list_init(&engine->crews[kind].arrived);
	}
	engine->summons = -1;
	engine->drain_pipe[0] = engine->drain_pipe[1] = -1;
	engine->started_ns = dstor_now_ns();
	return engine;
}

/* The kick is edge-triggered, so it never has to be read. The summons is not, so it wakes every worker. */
static bool open_crew(struct dstor_crew *crew, int summons)
{
	return (crew->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
	       (crew->kick = eventfd(0, EFD_CLOEXEC)) >= 0 &&
	       epoll_ctl(crew->epoll, EPOLL_CTL_ADD, crew->kick,
			 &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = crew->kick}}) == 0 &&
	       epoll_ctl(crew->epoll, EPOLL_CTL_ADD, summons,
			 &(struct epoll_event){EPOLLIN, {.fd = summons}}) == 0;
}

static int open_descriptors(struct dstor_engine *engine)
{
	bool opened =
		pipe2(engine->drain_pipe, O_CLOEXEC) == 0 && (engine->summons = eventfd(0, EFD_CLOEXEC)) >= 0;

	for (int kind = 0; opened && kind < DSTOR_CREW_COUNT; kind++)
		opened = open_crew(&engine->crews[kind], engine->summons);
	return opened ? 0 : dstor_fail_errno("cannot start the engine");
}

static struct dstor_quotas quotas_of(const struct dstor_engine_config *config)
{
	struct dstor_quotas quotas = config->quotas;

	dstor_quotas_fill_defaults(&quotas, dstor_staging_size_for(config->staging_bytes));
	return quotas;
}

static int engine_start(const struct dstor_engine_config *config, const struct dstor_io_backend *io,
			struct dstor_engine **out)
{
	DSTOR_CLEANUP(dstor_engine_freep) struct dstor_engine *engine = engine_allocate();
	uint64_t workers = (uint64_t)dstor_cpu_count() * io->workers_per_cpu;
	struct dstor_pool *pool = NULL;

	if (!engine)
		return dstor_fail(ENOMEM, "out of memory");
	engine->io = io;
	engine->embedded = config->embedded;
	engine->exports = dstor_exports_ref(config->exports);
	if (!config->embedded)
		engine->ledger.quotas = quotas_of(config);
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
		r = dstor_pool_new(dstor_staging_size_for(config->staging_bytes), engine->worker_count,
				   &pool);
	if (r == 0)
		dstor_staging_use(&engine->staging, pool);
	for (unsigned i = 0; r == 0 && i < engine->worker_count; i++)
		r = dstor_worker_start(engine, i, &engine->workers[i]);
	if (r == 0)
		*out = DSTOR_TAKE(engine);
	return r;
}

int dstor_engine_new(const struct dstor_engine_config *config, struct dstor_engine **out)
{
	if (config->workers > DSTOR_WORKERS_MAX)
		return dstor_fail(EINVAL, "%u workers pass the limit of %d", config->workers,
				  DSTOR_WORKERS_MAX);
	if (dstor_staging_check_size(config->staging_bytes) < 0)
		return -EINVAL;
	if (config->io)
		return engine_start(config, config->io, out);

	/* A failure that is not io_uring's comes again, and is reported then. */
	int uring_result = engine_start(config, &dstor_io_backends[0], out);
	int r = uring_result < 0 ? engine_start(config, &dstor_io_backends[1], out) : 0;

	if (r == 0)
		(*out)->uring_error = -uring_result;
	return r;
}

int dstor_engine_reconfigure(struct dstor_engine *engine, const struct dstor_engine_config *config)
{
	struct dstor_quotas quotas = quotas_of(config);
	int r = dstor_staging_check_size(config->staging_bytes);

	if (r == 0)
		r = dstor_resize_pool(engine, dstor_staging_size_for(config->staging_bytes));
	if (r < 0)
		return r;
	dstor_resize_quotas(engine, &quotas);

	pthread_mutex_lock(&engine->lock);
	struct dstor_exports *old = engine->exports;

	engine->exports = dstor_exports_ref(config->exports);
	pthread_mutex_unlock(&engine->lock);
	dstor_exports_unref(old);
	return 0;
}

void dstor_engine_name_suspects(struct dstor_engine *engine, bool own_fault)
{
	for (unsigned i = 0; own_fault && i < engine->worker_count; i++)
		if (pthread_equal(dstor_worker_thread(engine->workers[i]), pthread_self()) &&
		    dstor_worker_name_suspect(engine->workers[i]))
			return;
	for (unsigned i = 0; i < engine->worker_count; i++)
		dstor_worker_name_suspect(engine->workers[i]);
}

static void end_peers_and_work(struct dstor_engine *engine)
{
	DSTOR_LOCKED(&engine->lock);

	DSTOR_LIST_FOR_EACH(struct dstor_peer, peer, &engine->peers, link)
		shutdown(peer->socket, SHUT_RDWR);
	while (!dstor_list_is_empty(&engine->peers))
		pthread_cond_wait(&engine->peer_left, &engine->lock);
	engine->stopping = true;
	if (engine->summons >= 0)
		eventfd_write(engine->summons, 1);
}

void dstor_engine_free(struct dstor_engine *engine)
{
	if (!engine)
		return;

	end_peers_and_work(engine);
	if (engine->any_left)
		pthread_join(engine->last_left, NULL);
	for (unsigned i = 0; engine->workers && i < engine->worker_count; i++)
		dstor_worker_join(engine->workers[i]);

	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++) {
		dstor_closep(&engine->crews[kind].epoll);
		dstor_closep(&engine->crews[kind].kick);
	}
	dstor_closep(&engine->summons);
	dstor_closep(&engine->drain_pipe[0]);
	dstor_closep(&engine->drain_pipe[1]);
	dstor_scheduler_deinit(&engine->scheduler);
	dstor_staging_deinit(&engine->staging);
	pthread_cond_destroy(&engine->peer_left);
	pthread_mutex_destroy(&engine->pool_lock);
	pthread_mutex_destroy(&engine->lock);
	for (size_t i = 0; i < DSTOR_CUSTOM_CODECS; i++)
		free(engine->codecs[i]);
	dstor_exports_unref(engine->exports);
	free(engine->feeds_by_doorbell);
	free(engine->workers);
	free(engine);
}

int dstor_engine_add_codec(struct dstor_engine *engine, const struct dstor_codec *codec)
{
	struct dstor_codec *copy = malloc(sizeof(*copy));
	struct dstor_codec *none = NULL;

	if (!copy)
		return dstor_fail(ENOMEM, "out of memory");
	*copy = *codec;
	if (atomic_compare_exchange_strong(&engine->codecs[codec->compression - DSTOR_COMPRESSION_CUSTOM],
					   &none, copy))
		return 0;
	free(copy);
	return dstor_fail(EEXIST, "compression %u has a codec already", codec->compression);
}

const struct dstor_codec *dstor_engine_codec(const struct dstor_engine *engine, uint8_t compression)
{
	return compression < DSTOR_COMPRESSION_CUSTOM
		       ? NULL
		       : engine->codecs[compression - DSTOR_COMPRESSION_CUSTOM];
}

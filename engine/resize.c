#include "engine/resize.h"

#include "base/cleanup.h"
#include "engine/feed.h"
#include "engine/worker.h"

#include <sys/eventfd.h>

/* A span is cut to fit the pool, its scratch and its peer's share. */
static void replan(struct dstor_peer *peer)
{
	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &peer->objects, link)
		for (int level = 0; object->kind == DSTOR_OBJECT_FEED && level < DSTOR_LEVEL_COUNT; level++)
			dstor_lane_replan(&((struct dstor_feed *)object)->lanes[level]);
}

static void summon_idlers(struct dstor_engine *engine)
{
	engine->summoned = 0;
	for (int kind = 0; kind < DSTOR_CREW_COUNT; kind++)
		engine->summoned += engine->crews[kind].idlers;
	if (engine->summoned)
		eventfd_write(engine->summons, 1);
}

void dstor_free_old_pools(struct dstor_engine *engine)
{
	struct dstor_list unused;

	dstor_list_init(&unused);
	pthread_mutex_lock(&engine->lock);
	dstor_staging_gather_unused(&engine->staging, &unused);
	pthread_mutex_unlock(&engine->lock);
	DSTOR_LIST_FOR_EACH(struct dstor_pool, pool, &unused, link)
		dstor_pool_free(pool);
}

int dstor_resize_pool(struct dstor_engine *engine, uint64_t size)
{
	DSTOR_LOCKED(&engine->pool_lock);
	struct dstor_pool *pool = NULL;

	if (size == engine->staging.pool->size)
		return 0;

	int r = dstor_pool_new(size, engine->worker_count, &pool);

	if (r < 0)
		return r;
	if (engine->placement.node >= 0)
		dstor_placement_move_memory(&engine->placement, pool->memory, pool->size);

	pthread_mutex_lock(&engine->lock);
	dstor_staging_use(&engine->staging, pool);
	atomic_store(&engine->pinning, 0);
	DSTOR_LIST_FOR_EACH(struct dstor_peer, peer, &engine->peers, link)
		replan(peer);
	summon_idlers(engine);
	dstor_publish_and_unlock(engine);
	dstor_free_old_pools(engine);
	return 0;
}

void dstor_resize_share(struct dstor_peer *peer, uint64_t limit)
{
	pthread_mutex_lock(&peer->engine->lock);
	dstor_staging_set_limit(&peer->engine->staging, &peer->staging, limit);
	replan(peer);
	dstor_publish_and_unlock(peer->engine);
}

void dstor_resize_quotas(struct dstor_engine *engine, const struct dstor_quotas *quotas)
{
	pthread_mutex_lock(&engine->lock);
	engine->ledger.quotas = *quotas;
	DSTOR_LIST_FOR_EACH(struct dstor_peer, peer, &engine->peers, link)
		replan(peer);
	dstor_publish_and_unlock(engine);
}

void dstor_move_near(struct dstor_engine *engine, int node)
{
	DSTOR_LOCKED(&engine->pool_lock);

	pthread_mutex_lock(&engine->lock);
	bool moves = dstor_placement_note(&engine->placement, node);
	pthread_mutex_unlock(&engine->lock);

	if (!moves)
		return;
	dstor_placement_move_memory(&engine->placement, engine->staging.pool->memory,
				    engine->staging.pool->size);
	for (unsigned i = 0; i < engine->worker_count; i++)
		dstor_placement_move_worker(&engine->placement, dstor_worker_thread(engine->workers[i]), i);
}

#include "residency/tiles/tiler.h"

#include "base/cleanup.h"
#include "base/versioned.h"
#include "client/connection.h"
#include "residency/tiles/pool.h"

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_tiler_options, report_context)
};

static int tiler_create(struct dstor *ds, const struct dstor_tiler_options *options, struct dstor_tiler **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_tiler *tiler = calloc(1, sizeof(*tiler));

	if (!tiler)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_versioned_read(&tiler->options, sizeof(tiler->options), OPTIONS_FIRST_SIZE, options);

	if (r < 0)
		return r;
	if (tiler->options.flags & ~(uint32_t)DSTOR_TILER_DEBUG)
		return dstor_fail(EINVAL, "the options set an unknown flag");
	r = dstor_tier_init(&tiler->tier, DSTOR_TAKE(tiler->options.caps));
	if (r == 0 && !(tiler->tier.flags & DSTOR_TILE_CAP_NULL_TILES))
		r = dstor_buffer_create(ds, DSTOR_TILE_SIZE, &tiler->dummy_page);
	if (r < 0)
		return r;
	tiler->ds = ds;
	pthread_mutex_init(&tiler->lock, NULL);
	dstor_list_init(&tiler->pools);
	dstor_list_init(&tiler->resources);
	*out = DSTOR_TAKE(tiler);
	return 0;
}

int dstor_tiler_create(struct dstor *ds, const struct dstor_tiler_options *options, struct dstor_tiler **out)
{
	if (!ds)
		return dstor_fail(EINVAL, "a tiler needs a connection");
	return DSTOR_REPORTED(ds, NULL, tiler_create(ds, options, out));
}

void dstor_tiler_destroy(struct dstor_tiler *tiler)
{
	if (!tiler || dstor_is_inherited(tiler->ds))
		return;
	DSTOR_LIST_FOR_EACH(struct dstor_tiled, tiled, &tiler->resources, link)
		dstor_tiled_destroy(tiled);
	DSTOR_LIST_FOR_EACH(struct dstor_tile_pool, pool, &tiler->pools, link)
		dstor_tile_pool_destroy(pool);
	dstor_buffer_destroy(tiler->dummy_page);
	pthread_mutex_destroy(&tiler->lock);
	free(tiler);
}

struct dstor_buffer *dstor_tiler_dummy_page(const struct dstor_tiler *tiler)
{
	return tiler->dummy_page;
}

static int tiled_create(struct dstor_tiler *tiler, const struct dstor_tiled_desc *desc,
			struct dstor_tiled **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_tiled *tiled = calloc(1, sizeof(*tiled));

	if (!tiled)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_tile_plan_init(&tiled->plan, &tiler->tier, desc);

	if (r < 0)
		return r;
	tiled->tiler = tiler;
	dstor_tile_table_init(&tiled->table, tiled->plan.tiles);

	DSTOR_LOCKED(&tiler->lock);

	dstor_list_append(&tiler->resources, &tiled->link);
	*out = DSTOR_TAKE(tiled);
	return 0;
}

int dstor_tiled_create(struct dstor_tiler *tiler, const struct dstor_tiled_desc *desc,
		       struct dstor_tiled **out)
{
	return DSTOR_REPORTED(tiler->ds, NULL, tiled_create(tiler, desc, out));
}

static void drop_mapping(void *context, uint32_t pool_tile)
{
	struct dstor_tile_pool *pool = context;

	pool->tiles[pool_tile].mappings--;
}

void dstor_tiled_destroy(struct dstor_tiled *tiled)
{
	if (!tiled || dstor_is_inherited(tiled->tiler->ds))
		return;

	DSTOR_LOCKED(&tiled->tiler->lock);

	dstor_tile_table_drain(&tiled->table, drop_mapping, tiled->pool);
	dstor_tile_pool_unref(tiled->pool);
	dstor_list_remove(&tiled->link);
	free(tiled);
}

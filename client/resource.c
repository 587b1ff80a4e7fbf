#include "client/resource.h"

#include "base/cleanup.h"
#include "client/queue.h"

void dstor_resource_add(struct dstor_resource *resource, struct dstor *ds,
			void (*free)(struct dstor_resource *))
{
	DSTOR_LOCKED(&ds->lock);

	resource->ds = ds;
	resource->free = free;
	atomic_init(&resource->uses, 0);
	dstor_list_append(&ds->resources, &resource->link);
}

void dstor_resource_release(struct dstor_resource *resource)
{
	struct dstor *ds = resource->ds;

	if (dstor_is_inherited(ds))
		return;

	pthread_mutex_lock(&ds->lock);
	bool used = atomic_load(&resource->uses) > 0;
	/* The first sweep asks for notices, and then the monitor sweeps. We help if it falls behind. */
	bool sweep = used && ++ds->released_count > ds->sweep_at;

	dstor_list_remove(&resource->link);
	if (used)
		dstor_list_append(&ds->released, &resource->link);
	pthread_mutex_unlock(&ds->lock);

	if (!used)
		resource->free(resource);
	else if (sweep)
		dstor_resources_sweep(ds);
}

static bool has_released(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->lock);

	return ds->released_count > 0;
}

static void reclaim_queues(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->queues_lock);

	DSTOR_LIST_FOR_EACH(struct dstor_queue, queue, &ds->queues, link) {
		/* Before looking, so that whatever retires too late to be seen brings a notice. */
		atomic_store(&queue->ring.header->notice_wanted, 1);
		pthread_mutex_lock(&queue->lock);
		dstor_queue_reclaim(queue);
		pthread_mutex_unlock(&queue->lock);
	}
}

static bool gather_unused(struct dstor *ds, struct dstor_list *unused)
{
	DSTOR_LOCKED(&ds->lock);

	DSTOR_LIST_FOR_EACH(struct dstor_resource, resource, &ds->released, link) {
		if (atomic_load(&resource->uses) == 0) {
			dstor_list_move(unused, &resource->link);
			ds->released_count--;
		}
	}
	ds->sweep_at = 2 * ds->released_count;
	return ds->released_count > 0;
}

static void free_all(struct dstor_list *resources)
{
	DSTOR_LIST_FOR_EACH(struct dstor_resource, resource, resources, link)
		resource->free(resource);
}

bool dstor_resources_sweep(struct dstor *ds)
{
	struct dstor_list unused;

	if (!has_released(ds))
		return false;
	reclaim_queues(ds);
	dstor_list_init(&unused);

	bool remain = gather_unused(ds, &unused);

	free_all(&unused);
	return remain;
}

void dstor_resources_free(struct dstor *ds)
{
	free_all(&ds->resources);
	free_all(&ds->released);
}

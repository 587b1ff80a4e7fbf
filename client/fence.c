#include "base/cleanup.h"
#include "client/resource.h"

#include <inttypes.h>

static void fence_free(struct dstor_resource *resource)
{
	dstor_cells_give_back(resource->ds, &((struct dstor_fence *)resource)->cells);
	free(resource);
}

int dstor_fence_create(struct dstor *ds, uint64_t value, struct dstor_fence **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_fence *fence = calloc(1, sizeof(*fence));

	if (!fence)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_cells_take(ds, sizeof(struct dstor_timeline), &fence->cells);

	if (r < 0)
		return r;
	dstor_timeline_init(fence->cells.data, value);
	dstor_resource_add(&fence->resource, ds, fence_free);
	*out = DSTOR_TAKE(fence);
	return 0;
}

uint64_t dstor_fence_value(const struct dstor_fence *fence)
{
	return dstor_timeline_value(fence->cells.data);
}

int dstor_fence_signal(struct dstor_fence *fence, uint64_t value)
{
	/* A waiter may see the value and destroy the fence before this call is done with it. */
	struct dstor *ds = fence->resource.ds;
	struct dstor_timeline *timeline = fence->cells.data;
	DSTOR_LOCKED(&ds->cells_lock);

	dstor_timeline_raise(timeline, value);
	return 0;
}

int dstor_fence_wait(struct dstor_fence *fence, uint64_t value, int64_t timeout_ns)
{
	if (dstor_timeline_wait(fence->cells.data, value, dstor_deadline_after(timeout_ns)))
		return 0;
	return dstor_fail(ETIMEDOUT, "the fence has not reached %" PRIu64, value);
}

void dstor_fence_destroy(struct dstor_fence *fence)
{
	if (fence)
		dstor_resource_release(&fence->resource);
}

void dstor_fences_rouse(struct dstor *ds)
{
	DSTOR_LOCKED(&ds->lock);

	DSTOR_LIST_FOR_EACH(struct dstor_resource, resource, &ds->resources, link)
		if (resource->free == fence_free)
			dstor_timeline_rouse(((struct dstor_fence *)resource)->cells.data);
}

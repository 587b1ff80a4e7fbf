#include "base/cleanup.h"
#include "client/resource.h"

static void buffer_free(struct dstor_resource *resource)
{
	dstor_shared_deinit(&((struct dstor_buffer *)resource)->shared, resource->ds);
	free(resource);
}

int dstor_buffer_create(struct dstor *ds, uint64_t size, struct dstor_buffer **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_shared_init(&buffer->shared, ds, "dstor-buffer", size, NULL, NULL);

	if (r < 0)
		return r;
	dstor_resource_add(&buffer->resource, ds, buffer_free);
	*out = DSTOR_TAKE(buffer);
	return 0;
}

void *dstor_buffer_data(struct dstor_buffer *buffer)
{
	return buffer->shared.memory.data;
}

uint64_t dstor_buffer_size(const struct dstor_buffer *buffer)
{
	return buffer->shared.memory.size;
}

void dstor_buffer_destroy(struct dstor_buffer *buffer)
{
	if (buffer)
		dstor_resource_release(&buffer->resource);
}

/* A request's boxes do not fit its entry. They wait in cells, from its enqueueing until it is reclaimed. */
#include "base/cleanup.h"
#include "client/queue.h"

#include <string.h>

static int copy_list(struct dstor *ds, const struct dstor_request *request, struct dstor_cells **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_cells *list = malloc(sizeof(*list));
	size_t size = request->dest_box_count * sizeof(*request->dest_boxes);

	if (!list)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_cells_take(ds, size, list);

	if (r < 0)
		return r;
	memcpy(list->data, request->dest_boxes, size);
	*out = DSTOR_TAKE(list);
	return 0;
}

int dstor_queue_copy_boxes(struct dstor_queue *queue, const struct dstor_request *requests, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (!requests[i].dest_box_count)
			continue;

		int r = copy_list(queue->ds, &requests[i], &dstor_queue_slot(queue, queue->tail + i)->list);

		if (r < 0) {
			while (i--)
				dstor_queue_drop_boxes(queue, dstor_queue_slot(queue, queue->tail + i));
			return r;
		}
		any = true;
	}
	/* Old lists go now, not when the ring wraps, and after the copying so that their slab stays in use.
	 */
	if (any)
		dstor_queue_reclaim(queue);
	return 0;
}

void dstor_queue_drop_boxes(struct dstor_queue *queue, struct dstor_slot *slot)
{
	if (!slot->list)
		return;
	dstor_cells_give_back(queue->ds, slot->list);
	free(DSTOR_TAKE(slot->list));
}

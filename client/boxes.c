/*
 * A request's boxes do not fit its entry. They wait in cells, from its enqueueing until it is reclaimed. A
 * list of pages goes as boxes too: one for each run of neighbours.
 */
#include "base/cleanup.h"
#include "client/request.h"

_Static_assert((int)DSTOR_PAGES_MAX <= DSTOR_BOXES_MAX, "each page may need a box");

/* Returns the number of runs, and describes them in @boxes unless that is NULL. */
static uint16_t cut_pages(const struct dstor_request *request, struct dstor_box *boxes)
{
	const uint32_t *pages = request->dest_pages;
	uint32_t count = dstor_request_page_count(request);
	uint16_t runs = 0;

	for (uint64_t first = 0, end = 1; first < count; first = end++, runs++) {
		while (end < count && pages[end] == (uint64_t)pages[end - 1] + 1)
			end++;

		uint64_t from = dstor_max(first * DSTOR_PAGE_BYTES, request->dest_offset);
		uint64_t to = dstor_min(end * DSTOR_PAGE_BYTES, request->dest_offset + request->dest_size);

		if (boxes)
			boxes[runs] = (struct dstor_box){
				.row_bytes = (uint32_t)(to - from),
				.rows = 1,
				.slices = 1,
				.output_offset =
					request->output_offset + (uint32_t)(from - request->dest_offset),
				.dest_offset =
					(uint64_t)pages[first] * DSTOR_PAGE_BYTES + from % DSTOR_PAGE_BYTES,
			};
	}
	return runs;
}

static uint16_t count_boxes(const struct dstor_request *request)
{
	if (!(request->flags & DSTOR_REQUEST_DEST_PAGES))
		return request->dest_box_count;

	uint16_t runs = cut_pages(request, NULL);

	/* A lone run is an ordinary destination, which needs no copy. But that may not overlap its source. */
	return runs == 1 && request->source_buffer != request->dest_buffer ? 0 : runs;
}

void dstor_entry_place(struct dstor_ring_entry *entry, const struct dstor_request *request,
		       const struct dstor_cells *list)
{
	if (!list) {
		entry->dest_offset =
			request->dest_size
				? (uint64_t)request->dest_pages[0] * DSTOR_PAGE_BYTES + request->dest_offset
				: 0;
		return;
	}
	entry->list = list->handle;
	entry->value = list->offset;
	entry->list_count = count_boxes(request);
	entry->output_size = request->output_size ? request->output_size : request->dest_size;
	if (request->flags & DSTOR_REQUEST_DEST_PAGES) {
		entry->dest_offset = entry->output_offset = 0;
		return;
	}

	/* On the wire, dest_size is always the number of bytes that are delivered. */
	entry->dest_size = 0;
	for (const struct dstor_box *box = request->dest_boxes;
	     box < request->dest_boxes + request->dest_box_count; box++)
		entry->dest_size += box->row_bytes * box->rows * box->slices;
}

static int copy_list(struct dstor *ds, const struct dstor_request *request, struct dstor_cells **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_cells *list = malloc(sizeof(*list));
	size_t size = count_boxes(request) * sizeof(struct dstor_box);

	if (!list)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_cells_take(ds, size, list);

	if (r < 0)
		return r;
	if (request->flags & DSTOR_REQUEST_DEST_PAGES)
		cut_pages(request, list->data);
	else
		memcpy(list->data, request->dest_boxes, size);
	*out = DSTOR_TAKE(list);
	return 0;
}

int dstor_queue_copy_boxes(struct dstor_queue *queue, const struct dstor_request *requests, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (!requests[i].dest_boxes || !count_boxes(&requests[i]))
			continue;

		int r = copy_list(queue->ds, &requests[i], &dstor_queue_slot(queue, queue->tail + i)->list);

		if (r < 0) {
			while (i--)
				dstor_queue_drop_boxes(queue, dstor_queue_slot(queue, queue->tail + i));
			return r;
		}
		any = true;
	}
	/* Old lists go now, not when the ring wraps. Not before the copying, which keeps their slab. */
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

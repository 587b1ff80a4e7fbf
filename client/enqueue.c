/* Writes entries into the ring. */
#include "base/cleanup.h"
#include "client/request.h"

static void append_reads(struct dstor_queue *queue, const struct dstor_request *requests, size_t count)
{
	DSTOR_CLEANUP(dstor_use_run_end) struct dstor_use_run sources = {0}, dests = {0};

	for (const struct dstor_request *request = requests; count--; request++) {
		struct dstor_slot *slot = dstor_queue_slot(queue, queue->tail);
		struct dstor_ring_entry *entry = &queue->ring.entries[queue->tail++ & queue->ring.mask];

		*slot = (struct dstor_slot){.source = dstor_request_source(request),
					    .dest = &request->dest_buffer->resource,
					    .list = slot->list,
					    .op = dstor_request_op(request)};
		dstor_entry_write(entry, request);
		if (slot->list || (request->flags & DSTOR_REQUEST_DEST_PAGES))
			dstor_entry_place(entry, request, slot->list);
		dstor_use_run_add(&sources, slot->source, 1);
		dstor_use_run_add(&dests, slot->dest, 1);
		queue->requests++;
	}
}

static void append_marker(struct dstor_queue *queue, enum dstor_ring_op op, struct dstor_resource *target,
			  const struct dstor_cells *cells, uint64_t offset, uint64_t value)
{
	*dstor_queue_slot(queue, queue->tail) = (struct dstor_slot){.dest = target, .op = (uint8_t)op};
	queue->ring.entries[queue->tail++ & queue->ring.mask] =
		(struct dstor_ring_entry){.op = (uint8_t)op,
					  .dest = cells->handle,
					  .dest_offset = cells->offset + offset,
					  .value = value};
	atomic_fetch_add(&target->uses, 1);
}

static void submit_if_half_full(struct dstor_queue *queue)
{
	if (!(queue->flags & DSTOR_QUEUE_MANUAL_SUBMIT) &&
	    2 * (queue->tail - queue->submitted) >= queue->ring.capacity)
		dstor_queue_submit_locked(queue);
}

/* Sets *@refused to the request that is the cause of a failure, if one is. */
static int check_batch(const struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
		       const struct dstor_fence *fence, const struct dstor_request **refused)
{
	if (count && !requests)
		return dstor_fail(EINVAL, "the request is NULL");
	if (count > queue->ring.capacity - (fence != NULL))
		return dstor_fail(E2BIG, "%zu requests%s do not fit a queue of capacity %u", count,
				  fence ? " and a signal" : "", queue->ring.capacity);

	for (size_t i = 0; i < count; i++) {
		int r = dstor_queue_is_sound_plain_read(queue, &requests[i])
				? 0
				: dstor_queue_check_request(queue, &requests[i]);

		if (r < 0) {
			*refused = &requests[i];
			return count == 1 ? r : dstor_fail(-r, "request %zu: %s", i, dstor_error_text());
		}
	}
	return fence ? dstor_queue_check_owner(queue, &fence->resource, "the fence") : 0;
}

static int append_batch(struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
			struct dstor_fence *fence, uint64_t value)
{
	DSTOR_LOCKED(&queue->lock);
	int r = dstor_queue_make_room(queue, count + (fence != NULL), count);

	if (r == 0)
		r = dstor_queue_copy_boxes(queue, requests, count);
	if (r < 0)
		return r;

	append_reads(queue, requests, count);
	if (fence)
		append_marker(queue, DSTOR_OP_SIGNAL, &fence->resource, &fence->cells, 0, value);
	submit_if_half_full(queue);
	return 0;
}

static int enqueue(const char *function, struct dstor_queue *queue, const struct dstor_request *requests,
		   size_t count, struct dstor_fence *fence, uint64_t value)
{
	const struct dstor_request *refused = NULL;
	int r = dstor_is_inherited(queue->ds) ? dstor_fail_inherited()
					      : check_batch(queue, requests, count, fence, &refused);

	if (r == 0)
		r = append_batch(queue, requests, count, fence, value);
	if (r == 0)
		return 0;
	return dstor_debug_call(queue->ds->debug, r, function, queue->name,
				refused && refused->file ? refused->file->path : NULL);
}

int dstor_enqueue_reads(struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
			struct dstor_fence *fence, uint64_t value)
{
	return enqueue(__func__, queue, requests, count, fence, value);
}

int dstor_enqueue_read(struct dstor_queue *queue, const struct dstor_request *request)
{
	return enqueue(__func__, queue, request, 1, NULL, 0);
}

int dstor_enqueue_signal(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value)
{
	int r = dstor_queue_check_owner(queue, (struct dstor_resource *)fence, "the fence");

	return DSTOR_REPORTED(queue->ds, queue->name, r < 0 ? r : append_batch(queue, NULL, 0, fence, value));
}

static int append_wait(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value)
{
	DSTOR_LOCKED(&queue->lock);
	int r = dstor_queue_make_room(queue, 1, 0);

	if (r < 0)
		return r;
	append_marker(queue, DSTOR_OP_WAIT, &fence->resource, &fence->cells, 0, value);

	/* Before the engine can look at the fence, so that a dstor_fence_signal() it misses sees these. */
	atomic_store(&queue->waits_end, queue->tail);
	for (uint64_t old = atomic_load(&fence->waited_for); old < value;)
		if (atomic_compare_exchange_weak(&fence->waited_for, &old, value))
			break;
	submit_if_half_full(queue);
	return 0;
}

int dstor_enqueue_wait(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value)
{
	int r = dstor_queue_check_owner(queue, (struct dstor_resource *)fence, "the fence");

	return DSTOR_REPORTED(queue->ds, queue->name, r < 0 ? r : append_wait(queue, fence, value));
}

static int append_status(struct dstor_queue *queue, struct dstor_status *status, uint32_t index)
{
	DSTOR_LOCKED(&queue->lock);
	int r = dstor_queue_make_room(queue, 1, 0);

	if (r < 0)
		return r;
	append_marker(queue, DSTOR_OP_STATUS, &status->resource, &status->cells, index * sizeof(uint64_t),
		      (uint32_t)(atomic_fetch_add(&status->tickets[index], 1) + 1));
	submit_if_half_full(queue);
	return 0;
}

int dstor_enqueue_status(struct dstor_queue *queue, struct dstor_status *status, uint32_t index)
{
	int r = dstor_queue_check_owner(queue, (struct dstor_resource *)status, "the status array");

	if (r == 0)
		r = dstor_status_check_index(status, index);
	return DSTOR_REPORTED(queue->ds, queue->name, r < 0 ? r : append_status(queue, status, index));
}

/* Judges requests, finds room for them, and writes them into the ring. */
#include "base/cleanup.h"
#include "client/queue.h"
#include "engine/request.h"

#include <string.h>

/* On a full queue we wait this long for a good deal of room, so as not to be woken for each entry. */
enum {
	GENEROUS_WAIT_NS = 500 * 1000,
	GENEROUS_SHARE = 4,
};

_Static_assert(sizeof(struct dstor_request) == 128, "128 bytes for good");
_Static_assert((int)DSTOR_REQUEST_SOURCE_CRC32 == DSTOR_ENTRY_SOURCE_CRC32 &&
		       (int)DSTOR_REQUEST_OUTPUT_CRC32 == DSTOR_ENTRY_OUTPUT_CRC32,
	       "flags go on the wire as they are");

static struct dstor_resource *source_of(const struct dstor_request *request)
{
	return request->file ? &request->file->resource : &request->source_buffer->resource;
}

static uint8_t op_of(const struct dstor_request *request)
{
	return request->file ? DSTOR_OP_READ_FILE : DSTOR_OP_READ_MEMORY;
}

/* Field by field: for an initialiser, compilers clear the whole entry first, which takes longer than the
 * rest. */
static void write_entry(struct dstor_ring_entry *entry, const struct dstor_request *request)
{
	entry->op = op_of(request);
	entry->list_count = 0;
	entry->flags = request->flags;
	entry->source = request->file ? request->file->handle : request->source_buffer->shared.handle;
	entry->source_offset = request->source_offset;
	entry->dest = request->dest_buffer->shared.handle;
	entry->dest_offset = request->dest_offset;
	entry->source_size = request->source_size;
	entry->intermediate_size = request->intermediate_size;
	entry->output_size = request->output_size;
	entry->output_offset = request->output_offset;
	entry->dest_size = request->dest_size;
	entry->crc32 = request->crc32;
	memcpy(entry->stages, &request->stages, sizeof(entry->stages));
	entry->tag = request->tag;
	entry->user_data = request->user_data;
	entry->value = 0;
	entry->dest_row_bytes = request->dest_row_bytes;
	entry->dest_row_pitch = request->dest_row_pitch;
	entry->dest_slice_pitch = request->dest_slice_pitch;
	entry->dest_slice_rows = request->dest_slice_rows;
	entry->swizzle_tiles = request->swizzle_tiles;
	entry->list = 0;
}

/* On the wire, dest_size is always the number of bytes that are delivered. */
static void write_boxes(struct dstor_ring_entry *entry, const struct dstor_request *request,
			const struct dstor_cells *list)
{
	entry->list = list->handle;
	entry->value = list->offset;
	entry->list_count = request->dest_box_count;
	entry->output_size = request->dest_size;
	entry->dest_size = 0;
	for (const struct dstor_box *box = request->dest_boxes;
	     box < request->dest_boxes + request->dest_box_count; box++)
		entry->dest_size += box->row_bytes * box->rows * box->slices;
}

static int check_owner(const struct dstor_queue *queue, const struct dstor_resource *resource,
		       const char *what)
{
	if (!resource)
		return dstor_fail(EINVAL, "%s is NULL", what);
	return resource->ds == queue->ds ? 0 : dstor_fail(EINVAL, "%s belongs to another connection", what);
}

/* Most requests are plain reads of a file. This accepts those much sooner than the full check. */
static bool is_sound_plain_read(const struct dstor_queue *queue, const struct dstor_request *request)
{
	uint64_t stages;

	memcpy(&stages, &request->stages, sizeof(stages));
	if (stages | request->intermediate_size | request->dest_row_bytes | request->dest_row_pitch |
	    request->flags | request->reserved0 | request->swizzle_tiles | request->output_size |
	    request->output_offset | request->dest_slice_pitch | request->dest_slice_rows |
	    request->dest_box_count | request->reserved[0])
		return false;
	return request->file && !request->source_buffer && request->dest_buffer &&
	       request->file->resource.ds == queue->ds && request->dest_buffer->resource.ds == queue->ds &&
	       request->source_size == request->dest_size && request->dest_size <= DSTOR_REQUEST_BYTES_MAX &&
	       request->source_offset <= DSTOR_FILE_OFFSET_MAX &&
	       dstor_range_fits(request->dest_offset, request->dest_size,
				request->dest_buffer->shared.memory.size);
}

static int check_request(const struct dstor_queue *queue, const struct dstor_request *request)
{
	if (!request->file == !request->source_buffer)
		return dstor_fail(EINVAL, "a request needs either a file or a source_buffer");
	if (request->reserved0 | request->reserved[0])
		return dstor_fail(EINVAL, "a reserved field of the request is not zero");
	if (request->dest_box_count && !request->dest_boxes)
		return dstor_fail(EINVAL, "dest_boxes is NULL");
	if (request->dest_box_count && request->output_size)
		return dstor_fail(EINVAL,
				  "with dest_boxes, dest_size is the output's size and output_size is 0");

	int r = check_owner(queue, source_of(request), "the source");

	if (r == 0)
		r = check_owner(queue, (struct dstor_resource *)request->dest_buffer, "dest_buffer");
	if (r < 0)
		return r;

	struct dstor_ring_entry entry;
	struct dstor_pipeline pipeline;
	uint64_t dest_limit = request->dest_buffer->shared.memory.size;

	write_entry(&entry, request);
	entry.list_count = request->dest_box_count;
	r = dstor_request_check(&entry, request->file ? 0 : request->source_buffer->shared.memory.size,
				dest_limit, &pipeline);
	if (r < 0 || !request->dest_box_count)
		return r;
	return dstor_boxes_check(request->dest_boxes, request->dest_box_count, request->dest_size,
				 dest_limit - request->dest_offset) < 0
		       ? -EINVAL
		       : 0;
}

static void await_retired(struct dstor_queue *queue, uint64_t needed)
{
	struct dstor_timeline *retired = &queue->ring.header->retired;
	uint64_t generous = dstor_min(queue->submitted, needed + queue->ring.capacity / GENEROUS_SHARE);

	pthread_mutex_unlock(&queue->lock);
	if (!(queue->flags & DSTOR_QUEUE_NONBLOCK))
		dstor_timeline_wait(retired, generous, dstor_deadline_after(GENEROUS_WAIT_NS));
	dstor_timeline_wait(retired, needed, DSTOR_NEVER);
	pthread_mutex_lock(&queue->lock);
}

/* With the queue's lock, which it may release for a while. */
static int make_room(struct dstor_queue *queue, uint64_t entries, uint64_t requests)
{
	bool manual = queue->flags & DSTOR_QUEUE_MANUAL_SUBMIT;
	uint32_t capacity = queue->ring.capacity;

	while (!queue->lost) {
		if (queue->ring.completions && queue->requests + requests > queue->reaped + capacity) {
			if (!manual)
				dstor_queue_submit_locked(queue);
			return dstor_fail(EAGAIN, "the queue is full: reap its completions");
		}
		if (queue->tail + entries > queue->reclaimed + capacity)
			dstor_queue_reclaim(queue);
		if (queue->tail + entries <= queue->reclaimed + capacity)
			return 0;

		uint64_t needed = queue->tail + entries - capacity;

		if (manual && needed > queue->submitted)
			return dstor_fail(EAGAIN, "the queue is full: submit it");
		if (!manual)
			dstor_queue_submit_locked(queue);
		if ((queue->flags & DSTOR_QUEUE_NONBLOCK) &&
		    needed > atomic_load(&queue->ring.header->retiring))
			return dstor_fail(EAGAIN, "the queue is full");
		await_retired(queue, needed);
	}
	return dstor_fail_lost();
}

static void append_reads(struct dstor_queue *queue, const struct dstor_request *requests, size_t count)
{
	DSTOR_CLEANUP(dstor_use_run_end) struct dstor_use_run sources = {0}, dests = {0};

	for (const struct dstor_request *request = requests; count--; request++) {
		struct dstor_slot *slot = dstor_queue_slot(queue, queue->tail);
		struct dstor_ring_entry *entry = &queue->ring.entries[queue->tail++ & queue->ring.mask];

		*slot = (struct dstor_slot){source_of(request),
					    &request->dest_buffer->resource,
					    slot->list,
					    op_of(request),
					    false,
					    false};
		write_entry(entry, request);
		if (slot->list)
			write_boxes(entry, request, slot->list);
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

static int check_batch(const struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
		       const struct dstor_fence *fence)
{
	if (count && !requests)
		return dstor_fail(EINVAL, "the request is NULL");
	if (count > queue->ring.capacity - (fence != NULL))
		return dstor_fail(E2BIG, "%zu requests%s do not fit a queue of capacity %u", count,
				  fence ? " and a signal" : "", queue->ring.capacity);

	for (size_t i = 0; i < count; i++) {
		int r = is_sound_plain_read(queue, &requests[i]) ? 0 : check_request(queue, &requests[i]);

		if (r < 0)
			return count == 1 ? r : dstor_fail(-r, "request %zu: %s", i, dstor_error_text());
	}
	return fence ? check_owner(queue, &fence->resource, "the fence") : 0;
}

int dstor_enqueue_reads(struct dstor_queue *queue, const struct dstor_request *requests, size_t count,
			struct dstor_fence *fence, uint64_t value)
{
	int r = check_batch(queue, requests, count, fence);

	if (r < 0)
		return r;

	DSTOR_LOCKED(&queue->lock);

	r = make_room(queue, count + (fence != NULL), count);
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

int dstor_enqueue_read(struct dstor_queue *queue, const struct dstor_request *request)
{
	return dstor_enqueue_reads(queue, request, 1, NULL, 0);
}

int dstor_enqueue_signal(struct dstor_queue *queue, struct dstor_fence *fence, uint64_t value)
{
	return fence ? dstor_enqueue_reads(queue, NULL, 0, fence, value)
		     : dstor_fail(EINVAL, "the fence is NULL");
}

int dstor_enqueue_status(struct dstor_queue *queue, struct dstor_status *status, uint32_t index)
{
	int r = check_owner(queue, (struct dstor_resource *)status, "the status array");

	if (r == 0)
		r = dstor_status_check_index(status, index);
	if (r < 0)
		return r;

	DSTOR_LOCKED(&queue->lock);

	r = make_room(queue, 1, 0);
	if (r < 0)
		return r;
	append_marker(queue, DSTOR_OP_STATUS, &status->resource, &status->cells, index * sizeof(uint64_t),
		      (uint32_t)(atomic_fetch_add(&status->tickets[index], 1) + 1));
	submit_if_half_full(queue);
	return 0;
}

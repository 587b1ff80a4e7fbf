/* A program's request: judging it, and putting it into the words of the wire. */
#pragma once

#include "client/queue.h"
#include "engine/request.h"

#include <string.h>

/* @resource may be NULL. @what names it in the error. */
int dstor_queue_check_owner(const struct dstor_queue *queue, const struct dstor_resource *resource,
			    const char *what);

int dstor_queue_check_request(const struct dstor_queue *queue, const struct dstor_request *request);

static inline uint32_t dstor_request_page_count(const struct dstor_request *request)
{
	return request->dest_size
		       ? (uint32_t)((request->dest_offset + request->dest_size - 1) / DSTOR_PAGE_BYTES + 1)
		       : 0;
}

static inline struct dstor_resource *dstor_request_source(const struct dstor_request *request)
{
	return request->file ? &request->file->resource : &request->source_buffer->resource;
}

static inline uint8_t dstor_request_op(const struct dstor_request *request)
{
	return request->file ? DSTOR_OP_READ_FILE : DSTOR_OP_READ_MEMORY;
}

/* Field by field: for an initialiser compilers clear the whole entry first, which is slower. */
static inline void dstor_entry_write(struct dstor_ring_entry *entry, const struct dstor_request *request)
{
	entry->op = dstor_request_op(request);
	entry->list_count = 0;
	entry->flags = request->flags & ~DSTOR_REQUEST_DEST_PAGES;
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

/* Most requests are plain reads of a file. This accepts those much sooner than the full check. */
static inline bool dstor_queue_is_sound_plain_read(const struct dstor_queue *queue,
						   const struct dstor_request *request)
{
	uint64_t stages;

	memcpy(&stages, &request->stages, sizeof(stages));
	if (stages | request->intermediate_size | request->dest_row_bytes | request->dest_row_pitch |
	    request->flags | request->reserved0 | request->swizzle_tiles | request->output_size |
	    request->output_offset | request->dest_slice_pitch | request->dest_slice_rows |
	    request->dest_box_count | (uintptr_t)request->dest_boxes | request->reserved[0])
		return false;
	return request->file && !request->source_buffer && request->dest_buffer &&
	       request->file->resource.ds == queue->ds && request->dest_buffer->resource.ds == queue->ds &&
	       !request->dest_buffer->read_only && request->source_size == request->dest_size &&
	       request->dest_size <= DSTOR_REQUEST_BYTES_MAX &&
	       request->source_offset <= DSTOR_FILE_OFFSET_MAX &&
	       dstor_range_fits(request->dest_offset, request->dest_size,
				request->dest_buffer->shared.memory.size);
}

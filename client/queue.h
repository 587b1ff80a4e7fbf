/*
 * The client's end of a ring. An entry passes four marks: @tail when it is enqueued, @submitted, the ring's
 * retired, and @reclaimed once its failure is noted and its resources are let go. Then its slot is free.
 */
#pragma once

#include "client/resource.h"

/* What stays private of an entry. */
struct dstor_slot {
	struct dstor_resource *source; /* NULL for a status or signal */
	struct dstor_resource *dest;
	struct dstor_cells *list; /* its boxes; NULL without any, and in a free slot */
	uint8_t op;
	bool failure_noted;
	bool completion_seen;
};

struct dstor_queue {
	struct dstor *ds;
	struct dstor_list link;
	struct dstor_shared shared;
	struct dstor_ring ring;
	int doorbell;
	uint32_t flags;
	char *name;

	pthread_mutex_t lock;
	struct dstor_slot *slots;
	uint64_t tail;
	uint64_t submitted;
	uint64_t reclaimed;
	uint64_t requests; /* ever enqueued */
	uint64_t reaped;
	int32_t status; /* of the entries reclaimed since the last status entry */
	bool lost;

	uint64_t failures_noted;
	struct dstor_error error; /* since it was last taken */
	uint64_t error_position;
};

static inline struct dstor_slot *dstor_queue_slot(const struct dstor_queue *queue, uint64_t position)
{
	return &queue->slots[position & queue->ring.mask];
}

/* ---- queue.c ---- */

/* The engine must be done with its entries. */
void dstor_queue_free(struct dstor_queue *queue);

void dstor_queue_submit_locked(struct dstor_queue *queue);

/* ---- boxes.c, with the queue's lock ---- */

/* Gives the free slots from the tail on the lists of @requests: all of them, or none. */
int dstor_queue_copy_boxes(struct dstor_queue *queue, const struct dstor_request *requests, size_t count);
void dstor_queue_drop_boxes(struct dstor_queue *queue, struct dstor_slot *slot);

/* ---- results.c ---- */

/* With the queue's lock. */
void dstor_queue_reclaim(struct dstor_queue *queue);

/* Once the engine has gone: ends every request with -ECONNRESET, and fires every status and signal. */
void dstor_queue_end_all(struct dstor_queue *queue);

/* ---- failure.c ---- */

/* With the queue's lock, for an entry that has ended. Does nothing unless it is a failure that is news. */
void dstor_queue_note_failure(struct dstor_queue *queue, uint64_t position);

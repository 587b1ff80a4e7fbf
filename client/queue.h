/*
 * The client's end of a ring. Four positions pass an entry in turn:
 *
 *   @tail       enqueue.c has it judged (request.c), finds room (room.c) and writes it;
 *   @submitted  submit.c hands it to the engine;
 *   retired     the engine has ended it, and has fired the statuses and signals (fence.c) before it;
 *   @reclaimed  results.c has noted its failure (failure.c) and let its resources go. Its slot is free.
 */
#pragma once

#include "client/resource.h"

/* What stays private of an entry. */
struct dstor_slot {
	struct dstor_resource *source; /* NULL unless it is a request */
	struct dstor_resource *dest;
	struct dstor_cells *list; /* its boxes; NULL without any, and in a free slot */
	uint8_t op;
	uint8_t mark;	 /* as in the ring */
	uint8_t crashes; /* of daemons that were decoding it */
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
	int32_t priority;
	char *name;
	struct dstor_arm arm;
	_Atomic uint64_t waits_end; /* the position after its last wait */

	pthread_mutex_t lock;
	struct dstor_slot *slots;
	uint64_t tail;
	uint64_t submitted;
	uint64_t reclaimed;
	uint64_t assured;  /* the entries below it retire without a further call */
	uint64_t requests; /* ever enqueued */
	uint64_t reaped;
	int32_t status; /* of the entries reclaimed since the last status entry */
	bool lost;

	bool marked_unsubmitted;
	struct dstor_tag_index *tags; /* NULL until it is first needed */

	uint64_t failures_noted;
	struct dstor_error error; /* since it was last taken */
	uint64_t error_position;
};

static inline struct dstor_slot *dstor_queue_slot(const struct dstor_queue *queue, uint64_t position)
{
	return &queue->slots[position & queue->ring.mask];
}

/* With the queue's lock, for an entry that is retiring. */
static inline void dstor_queue_look_at_signal(const struct dstor_queue *queue, const struct dstor_slot *slot)
{
	if (slot->op == DSTOR_OP_SIGNAL)
		dstor_arm_look(&((struct dstor_fence *)slot->dest)->arm, queue->ds);
}

static inline int32_t dstor_queue_result_at(const struct dstor_queue *queue, uint64_t position)
{
	return queue->ring.outcomes[position & queue->ring.mask].verdict.result;
}

/* ---- queue.c ---- */

/* The engine must be done with its entries. */
void dstor_queue_free(struct dstor_queue *queue);

int dstor_priority_check(int32_t priority);
int dstor_queue_require_completions(const struct dstor_queue *queue);

/* ---- room.c ---- */

/* With the queue's lock, which it may release for a while. */
int dstor_queue_make_room(struct dstor_queue *queue, uint64_t entries, uint64_t requests);

/* ---- submit.c ---- */

void dstor_queue_submit_locked(struct dstor_queue *queue);

/* ---- steer.c ---- */

/* With the queue's lock. Passes over what is no request or has ended. True if a nudge must follow. */
bool dstor_queue_mark(struct dstor_queue *queue, uint64_t position, uint8_t mark);

/* With the queue's lock, for the entries from @from on that were marked before they were submitted. */
void dstor_queue_announce_marks(struct dstor_queue *queue, uint64_t from);

void dstor_queue_nudge(struct dstor_queue *queue);

/* ---- boxes.c, with the queue's lock ---- */

/* Gives the free slots from the tail on the lists of @requests: all of them, or none. */
int dstor_queue_copy_boxes(struct dstor_queue *queue, const struct dstor_request *requests, size_t count);
void dstor_queue_drop_boxes(struct dstor_queue *queue, struct dstor_slot *slot);

/* Completes the entry of a request that has boxes or pages. @list is its slot's. */
void dstor_entry_place(struct dstor_ring_entry *entry, const struct dstor_request *request,
		       const struct dstor_cells *list);

/* ---- results.c ---- */

/* With the queue's lock. */
void dstor_queue_reclaim(struct dstor_queue *queue);

/* With the queue's lock: reads completion number @index, and notes that its request has one. */
struct dstor_ring_completion dstor_queue_see_completion(struct dstor_queue *queue, uint64_t index);

/* ---- recover.c, once no thread of the engine writes to the ring ---- */

/* Makes the ring fit for another engine to take over. */
void dstor_queue_repair(struct dstor_queue *queue);

/* Ends every request with -ECONNRESET, and fires every status and signal. */
void dstor_queue_end_all(struct dstor_queue *queue);

/* ---- failure.c ---- */

/* With the queue's lock, for an entry that has ended. Does nothing unless it is a failure that is news. */
void dstor_queue_note_failure(struct dstor_queue *queue, uint64_t position);

/* With the queue's lock: notes every failure so far, retired or not. */
void dstor_queue_note_failures(struct dstor_queue *queue);

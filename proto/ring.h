/*
 * A queue's shared memory: a header, entries, their outcomes, completions if asked for, marks and suspects.
 * docs/protocol.md specifies it.
 *
 * An entry's position counts from 0 and never wraps; its slot is the position modulo the number of slots.
 * It is submitted by the client, ends in any order, and retires in queue order. Only then is its slot free.
 *
 * It holds all of the queue's state, so an engine can take over a ring that another has begun.
 */
#pragma once

#include "proto/timeline.h"

enum {
	DSTOR_RING_CAPACITY_MAX = 1 << 20,
	DSTOR_RING_HEADER_SIZE = 4096,
	DSTOR_RING_COMPLETIONS = 1, /* a flag of the queue */
};

enum {
	DSTOR_RING_PRIORITY_LOW = -1,
	DSTOR_RING_PRIORITY_REALTIME = 2,
};

/* What the client has asked of an entry since it wrote it. A mark only rises, until its slot is free. */
enum dstor_mark {
	DSTOR_MARK_NONE,
	DSTOR_MARK_NORMAL, /* promoted: the priority, less the lowest */
	DSTOR_MARK_HIGH,
	DSTOR_MARK_REALTIME,
	DSTOR_MARK_CANCELLED,
};

enum {
	DSTOR_RING_GROUP_SLOTS = 64, /* that share a bit of the header's @marked */
	DSTOR_RING_WORD_SLOTS = 64 * DSTOR_RING_GROUP_SLOTS,
};

struct dstor_ring_header {
	/* Raised by the client once the entries below it are written. */
	_Alignas(64) _Atomic uint64_t submitted;

	/* Set by an engine that has stopped watching @submitted. The client clears it and rings. */
	_Alignas(64) _Atomic uint32_t doorbell_wanted;
	/* Set by the client. The engine clears it and sends a notice when it next retires something. */
	_Atomic uint32_t notice_wanted;
	/* Set by the client as it sends a nudge, and cleared by the engine before it acts on that. */
	_Atomic uint32_t nudged;
	/* Set by a client that is destroying the queue: no wait holds anything. */
	_Atomic uint32_t closing;
	/* For an engine that takes over: what a status would say of the entries that have retired. */
	_Atomic int32_t status;

	_Alignas(64) struct dstor_timeline retired;
	/* Raised before anything tells of an end: @retired gets here without waiting for more work. */
	_Atomic uint64_t retiring;
	/* Outcomes that are failures, counted after they are stamped. */
	_Atomic uint64_t failures;

	/* Requests that have ended, in any order. */
	_Alignas(64) struct dstor_timeline completed;

	/* Groups of slots in which submitted entries have new marks. The engine clears a word as it looks. */
	_Alignas(64) _Atomic uint64_t marked[DSTOR_RING_CAPACITY_MAX / DSTOR_RING_WORD_SLOTS];
};

enum dstor_ring_op {
	DSTOR_OP_READ_FILE = 1,
	DSTOR_OP_READ_MEMORY,
	DSTOR_OP_STATUS, /* dest is a status slot, and value its ticket */
	DSTOR_OP_SIGNAL, /* dest is a struct dstor_timeline */
	DSTOR_OP_WAIT,	 /* so is this one's */
};

enum {
	DSTOR_ENTRY_SOURCE_CRC32 = 1,
	DSTOR_ENTRY_OUTPUT_CRC32 = 2,
};

struct dstor_ring_entry {
	uint16_t op;
	uint16_t list_count; /* of the boxes at offset @value in the memory @list */
	uint32_t flags;
	uint64_t source; /* a handle */
	uint64_t source_offset;
	uint64_t dest; /* a handle */
	uint64_t dest_offset;
	uint32_t source_size;
	uint32_t intermediate_size;
	uint32_t output_size; /* 0 if it is dest_size */
	uint32_t output_offset;
	uint32_t dest_size;
	uint32_t crc32;
	uint8_t stages[8];
	uint64_t tag;
	uint64_t user_data;
	uint64_t value;
	uint64_t submitted_ns; /* on CLOCK_MONOTONIC, for the statistics */
	uint32_t dest_row_bytes;
	uint32_t dest_row_pitch;
	uint32_t dest_slice_pitch;
	uint16_t dest_slice_rows;
	uint16_t swizzle_tiles;
	uint64_t list; /* a handle */
};

/* Whether it is no request, and so acts when it retires. */
static inline bool dstor_op_is_marker(uint16_t op)
{
	return op == DSTOR_OP_STATUS || op == DSTOR_OP_SIGNAL || op == DSTOR_OP_WAIT;
}

/* How an entry ended. */
struct dstor_verdict {
	int32_t result;
	uint16_t step;	 /* of a failure: enum dstor_step, */
	uint16_t flaw;	 /* enum dstor_flaw, */
	uint32_t detail; /* and the flaw's number; for -EDQUOT, 1 if the quota is the total one */
};

struct dstor_ring_outcome {
	/* dstor_ring_stamp() of the entry, stored with release order after the verdict. */
	_Atomic uint32_t stamp;
	struct dstor_verdict verdict;
};

struct dstor_ring_completion {
	uint64_t tag;
	uint64_t user_data;
	uint64_t position;
	int32_t result;
	uint32_t reserved;
};

_Static_assert(sizeof(struct dstor_ring_header) == 2304, "wire format");
_Static_assert(sizeof(struct dstor_ring_entry) == 128, "wire format");
_Static_assert(sizeof(struct dstor_ring_outcome) == 16, "wire format");
_Static_assert(sizeof(struct dstor_ring_completion) == 32, "wire format");

/* One side's private view. Nothing in it is ever read from shared memory. */
struct dstor_ring {
	struct dstor_ring_header *header;
	struct dstor_ring_entry *entries;
	struct dstor_ring_outcome *outcomes;
	struct dstor_ring_completion *completions; /* or NULL */
	_Atomic uint8_t *marks;
	_Atomic uint8_t *suspects; /* set by a daemon that crashes, for what it was decoding */
	uint32_t capacity;
	uint32_t mask; /* the number of slots, less one */
};

uint64_t dstor_ring_size(uint32_t capacity, uint32_t flags);
void dstor_ring_init(struct dstor_ring *ring, void *memory, uint32_t capacity, uint32_t flags);

static inline struct dstor_ring_entry dstor_ring_copy_entry(const struct dstor_ring *ring, uint64_t position)
{
	struct dstor_ring_entry entry = ring->entries[position & ring->mask];

	/* Without this the compiler may read a field from the ring again, after the copy was judged. */
	__asm__ volatile("" : "+m"(entry) : : "memory");
	return entry;
}

static inline uint16_t dstor_ring_peek_op(const struct dstor_ring *ring, uint64_t position)
{
	return __atomic_load_n(&ring->entries[position & ring->mask].op, __ATOMIC_RELAXED);
}

static inline uint8_t dstor_ring_mark(const struct dstor_ring *ring, uint64_t position)
{
	return atomic_load(&ring->marks[position & ring->mask]);
}

static inline uint32_t dstor_ring_stamp(uint64_t position)
{
	return (uint32_t)position + 1;
}

static inline bool dstor_ring_has_ended(const struct dstor_ring *ring, uint64_t position)
{
	return atomic_load_explicit(&ring->outcomes[position & ring->mask].stamp, memory_order_acquire) ==
	       dstor_ring_stamp(position);
}

/* Stamps the outcome, and counts it if it is a failure. */
void dstor_ring_record(struct dstor_ring *ring, uint64_t position, struct dstor_verdict verdict);

/* Writes completion number @index. Raising header->completed publishes it. */
void dstor_ring_complete(struct dstor_ring *ring, uint64_t index, struct dstor_ring_completion completion);

bool dstor_result_is_failure(int32_t result);

/* What a status says of @earlier results followed by @next. */
int32_t dstor_result_fold(int32_t earlier, int32_t next);

/*
 * A status slot holds a ticket in its high half and a result in its low half. Each enqueueing takes the next
 * ticket, so that an earlier one that fires late cannot pass for the latest.
 */
void dstor_status_slot_fire(_Atomic uint64_t *slot, uint32_t ticket, int32_t result);
int32_t dstor_status_slot_read(const _Atomic uint64_t *slot, uint32_t ticket);

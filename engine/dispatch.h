/* Where a worker meets the rest of the engine, to hand in what it finished and be dealt more. */
#pragma once

#include "engine/core.h"
#include "engine/io.h"

#include <sys/epoll.h>

enum dstor_next {
	DSTOR_NEXT_WORK,
	DSTOR_NEXT_WAIT,   /* for a read */
	DSTOR_NEXT_LISTEN, /* for a read or a doorbell */
	DSTOR_NEXT_IDLE,   /* for a doorbell */
	DSTOR_NEXT_STOP,
};

/* What one worker holds, and carries to and from the engine. */
struct dstor_hand {
	enum dstor_crew_kind crew;
	unsigned depth; /* of its back end */

	/* From the worker. */
	struct dstor_list finished;
	bool has_ready;
	bool hits_page_cache; /* its latest reads were cached, and ended as they were made */
	struct epoll_event bells[32];
	unsigned bell_count;

	/* To the worker. */
	struct dstor_list dealt;
	bool crew_has_idlers; /* so someone else hears the doorbells */
	uint64_t pool_generation;
	bool gentle; /* more realtime work is likely to come */

	/* Kept by dispatch. */
	bool sleeper;
	bool idler;
	bool emptied_old_pool;
	unsigned spans;
	unsigned realtime_spans;
	unsigned huge_spans;
	unsigned decode_spans;
	unsigned ordinary_decode_spans;
	uint64_t decode_cost;
	uint64_t plain_cost;
	uint64_t expected_ns; /* of its decoding */
};

void dstor_hand_init(struct dstor_hand *hand, enum dstor_crew_kind crew, unsigned depth);

/* One visit, under the lock. If that is taken, a worker that has work ready may be sent back to it. */
enum dstor_next dstor_dispatch(struct dstor_engine *engine, struct dstor_hand *hand, uint64_t now_ns);

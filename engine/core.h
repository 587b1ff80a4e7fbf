/*
 * The state that the engine's threads share.
 *
 * Each connection has a thread (peer.c) that answers its messages (answer.c), cancels and promotes (steer.c),
 * and destroys its things, since any call on a client's descriptor may hang. Workers (worker.c) come to
 * dispatch.c to hand in finished spans and be dealt new ones; that copies entries out of the rings (intake.c)
 * and reports their ends there (retire.c). One lock guards all of this. Reading, decoding, unmapping and
 * waking happen outside it.
 */
#pragma once

#include "codec/decompress.h"
#include "engine/courier.h"
#include "engine/object.h"
#include "engine/placement.h"
#include "engine/scheduler.h"
#include "engine/staging.h"
#include "engine/stats.h"
#include "proto/timeline.h"

/* Workers that sleep on the same doorbells: the ordinary ones, or the one kept for realtime work. */
struct dstor_crew {
	int epoll;		   /* the doorbells, the kick and the summons */
	int kick;		   /* an eventfd, for one worker to wake another */
	bool kicked;		   /* and nobody has heard it yet */
	unsigned sleepers;	   /* that would take work */
	unsigned idlers;	   /* those of them that have no read in flight */
	struct dstor_list arrived; /* spans of its kind that couriers have read */
};

enum dstor_crew_kind {
	DSTOR_CREW_ORDINARY,
	DSTOR_CREW_REALTIME,
	DSTOR_CREW_COUNT,
};

/* One connection. */
struct dstor_peer {
	struct dstor_engine *engine;
	struct dstor_list link;
	uint64_t id;
	pid_t pid;
	uid_t uid;
	struct dstor_account *account;
	char *name; /* NULL until it has said hello */
	int socket;
	int notice_socket;
	bool closed;
	bool dismissed; /* for breaking the protocol */
	struct dstor_list objects;
	struct dstor_list garbage; /* objects without a reference, for its thread to free */
	struct dstor_table table;
	struct dstor_list held_feeds; /* by a wait */
	struct dstor_staging_account staging;
	struct dstor_couriers couriers;
	struct dstor_totals past; /* of queues that have gone */

	pthread_t thread;
	int kick; /* an eventfd that tells the thread of garbage */

	/* The thread's alone. */
	struct dstor_list populating;
	struct dstor_list nudged_feeds;
};

struct dstor_engine {
	pthread_mutex_t lock;

	struct dstor_scheduler scheduler;
	struct dstor_staging staging;
	struct dstor_crew crews[DSTOR_CREW_COUNT];
	struct dstor_list watched_feeds;
	struct dstor_list stalled_lanes;
	struct dstor_list changed_feeds; /* with ends that their clients have not been told of */
	struct dstor_list behind_feeds;	 /* the same, with more than one hold of the lock can retire */
	struct dstor_feed **feeds_by_doorbell;
	size_t doorbell_limit;
	size_t job_count;
	uint64_t realtime_dealt_ns; /* when realtime work last was */
	unsigned summoned;	    /* idle workers that have yet to see the new pool */

	struct dstor_list peers;
	struct dstor_ledger ledger;
	struct dstor_exports *exports;
	pthread_cond_t peer_left;
	pthread_t last_left; /* the next thread to leave joins it, or else dstor_engine_free() does */
	bool any_left;
	uint64_t last_id;
	struct dstor_totals past; /* of peers that have gone */
	bool stopping;		  /* the workers end */
	struct dstor_placement placement;
	struct dstor_tracer *tracers;

	/* Held, before the lock, while the pool is replaced or moved. */
	pthread_mutex_t pool_lock;

	/* Constant while the engine runs. */
	bool embedded;
	bool passthrough; /* the workers can send NVMe commands */
	const struct dstor_io_backend *io;
	int uring_error;
	enum dstor_simd simd;
	uint64_t started_ns;
	struct dstor_worker **workers;
	unsigned worker_count; /* the realtime one, which comes last, included */
	int summons;	       /* an eventfd that wakes every worker for as long as it is readable */
	int drain_pipe[2];

	atomic_int pinning; /* 0 until a worker has tried to register staging, then 1 or -1 */
	struct dstor_codec *_Atomic codecs[DSTOR_CUSTOM_CODECS];
};

/* Sleepers to wake once the lock is released, so that they do not wake only to preempt its holder. */
struct dstor_wakes {
	struct dstor_timeline *timelines[32];
	unsigned count;
	bool kicks[DSTOR_CREW_COUNT];
};

void dstor_wakes_add(struct dstor_wakes *wakes, struct dstor_timeline *timeline);
/* With the lock: has a sleeping worker kicked, in each crew that there is work for. */
void dstor_wakes_call_workers(struct dstor_wakes *wakes, struct dstor_engine *engine);

void dstor_wakes_send(struct dstor_wakes *wakes, struct dstor_engine *engine);

/* The flow whose turn it is among those that @crew serves, or NULL. */
static inline struct dstor_flow *dstor_crew_pick(const struct dstor_engine *engine, enum dstor_crew_kind crew)
{
	return crew == DSTOR_CREW_REALTIME ? dstor_scheduler_pick_realtime(&engine->scheduler)
					   : dstor_scheduler_pick(&engine->scheduler);
}

/* Whether a worker of @crew could be dealt something, or retire more. */
static inline bool dstor_crew_has_work(const struct dstor_engine *engine, enum dstor_crew_kind crew)
{
	return !dstor_list_is_empty(&engine->behind_feeds) ||
	       !dstor_list_is_empty(&engine->crews[DSTOR_CREW_REALTIME].arrived) ||
	       !dstor_list_is_empty(&engine->crews[crew].arrived) || dstor_crew_pick(engine, crew);
}

/* Accepts NULL. */
void dstor_object_unref(struct dstor_object *object);

/*
 * A feed is the engine's end of a client's queue. Entries stay in the ring until their turn is near, so a
 * feed costs two private bytes for each slot, however long its backlog.
 *
 * It has a lane in the scheduler for each priority. Its own lane takes the entries in order, and those above
 * pick out the ones that were promoted. No lane passes a wait that is not met.
 *
 * Except for new and free, everything here is called under the engine's lock.
 */
#pragma once

#include "engine/core.h"
#include "engine/pace.h"
#include "engine/span.h"
#include "proto/message.h"

enum dstor_feed_state {
	DSTOR_FEED_ARMED,     /* empty; the client rings its doorbell */
	DSTOR_FEED_WATCHED,   /* empty; busy workers look at it, which saves the client a system call */
	DSTOR_FEED_HELD,      /* empty up to a wait; a signal or a nudge brings it back */
	DSTOR_FEED_FLOWING,   /* its own lane is scheduled or stalled */
	DSTOR_FEED_ABANDONED, /* nothing more begins or retires: the client ends the rest itself */
};

/* A slot's private state. */
enum {
	DSTOR_SLOT_FRESH, /* then one for each level of promotion, as in enum dstor_mark */
	DSTOR_SLOT_RUNNING = DSTOR_LEVEL_COUNT, /* it has a job */
	DSTOR_SLOT_MARKER,			/* a status, signal or wait, which acts when it retires */
	DSTOR_SLOT_ENDED,			/* plus its errno */
};

/* Entries that are passed over at a time, so that the lock is held briefly. */
enum {
	DSTOR_FEED_SCAN_MAX = 4096
};

enum dstor_lane_state {
	DSTOR_LANE_IDLE,
	DSTOR_LANE_SCHEDULED,
	DSTOR_LANE_STALLED, /* its next span waits for staging */
};

struct dstor_lane {
	struct dstor_flow flow;
	struct dstor_feed *feed;
	enum dstor_lane_state state;
	struct dstor_list stalled_link;
	struct dstor_list waiting; /* jobs */
	struct dstor_span *next_span;
	struct dstor_pace pace;
	uint64_t promoted; /* entries that it has yet to take, */
	uint64_t cursor;   /* none of which lies below this */
};

struct dstor_feed {
	struct dstor_object object;
	struct dstor_memory memory;
	struct dstor_ring ring;
	int doorbell;
	uint64_t id;
	char *name;

	enum dstor_feed_state state;
	enum dstor_level level;
	struct dstor_lane lanes[DSTOR_LEVEL_COUNT];
	struct dstor_list watched_link;
	struct dstor_list changed_link; /* among the changed feeds, or those behind */
	struct dstor_list held_link;	/* while the entry at @cleared is a wait that is not met */
	uint64_t watched_since_ns;

	/* Positions, in rising order. */
	uint64_t retired;
	uint64_t ripe;	    /* nothing below it keeps an entry from retiring */
	uint64_t taken;	    /* no slot below it is fresh */
	uint64_t cleared;   /* no wait below it is unmet */
	uint64_t submitted; /* as last read and judged */

	uint64_t ended;	    /* how many entries have, in any order */
	uint64_t completed; /* and how many of those are requests */
	uint16_t *slots;
	int32_t status; /* of the entries retired since the last status entry */

	/* Its peer's thread's alone: how far it is with the header's marked words. */
	struct dstor_list nudged_link;
	uint32_t next_word;
	uint32_t words_left;

	uint64_t staging_bytes;
	struct dstor_totals counters;
};

static inline struct dstor_engine *dstor_feed_engine(const struct dstor_feed *feed)
{
	return feed->object.peer->engine;
}

static inline struct dstor_lane *dstor_feed_own_lane(struct dstor_feed *feed)
{
	return &feed->lanes[feed->level];
}

static inline uint16_t *dstor_feed_slot(const struct dstor_feed *feed, uint64_t position)
{
	return &feed->slots[position & feed->ring.mask];
}

static inline bool dstor_feed_is_open(const struct dstor_feed *feed)
{
	return feed->state != DSTOR_FEED_ABANDONED;
}

static inline bool dstor_feed_is_held_at(const struct dstor_feed *feed, uint64_t position)
{
	return position >= feed->cleared && !dstor_list_is_empty(&feed->held_link);
}

/* ---- feed.c: its life, and where it waits ---- */

int dstor_feed_check(const struct dstor_message *message);

/* For a checked @message. It goes on from where the ring is, which for a zeroed one is the start. */
int dstor_feed_new(const struct dstor_message *message, int memory_fd, struct dstor_feed **out);
void dstor_feed_free(struct dstor_feed *feed);

/* Joins the engine, once it is in its peer's table. Detaching also undoes an attach that failed. */
int dstor_feed_attach(struct dstor_feed *feed);
void dstor_feed_detach(struct dstor_feed *feed);

/* Schedules an empty feed if its client has submitted more. */
bool dstor_feed_look(struct dstor_feed *feed);

/* Stops watching a feed, unless more has just arrived. */
void dstor_feed_arm(struct dstor_feed *feed);

void dstor_feed_abandon(struct dstor_feed *feed);

/* Lets go of a job that is not dealt, or not all of it, and fails it with @result. */
void dstor_feed_drop_job(struct dstor_feed *feed, struct dstor_job *job, int result);

void dstor_lane_set_state(struct dstor_lane *lane, enum dstor_lane_state state);

/* @stalled_lanes is the engine's, or the user's own if no other user's span can bring what the lane needs. */
void dstor_lane_stall(struct dstor_lane *lane, struct dstor_list *stalled_lanes);

/* Schedules a lane that may have been given work. */
void dstor_lane_wake(struct dstor_lane *lane);
void dstor_lane_rest_if_empty(struct dstor_lane *lane, uint64_t now_ns);

/* Gives the jobs of its next span back, to be planned anew. */
void dstor_lane_replan(struct dstor_lane *lane);

/* ---- intake.c: from entries to jobs ---- */

static inline bool dstor_feed_can_reach(const struct dstor_feed *feed, uint64_t tail)
{
	return tail >= feed->submitted && tail - feed->retired <= feed->ring.capacity;
}

/* Updates @submitted. False if the client has broken the ring, which costs it the connection. */
bool dstor_feed_read_submitted(struct dstor_feed *feed);

/* Copies the next few entries, when no job waits. */
void dstor_lane_take_entries(struct dstor_lane *lane, uint64_t now_ns);

/* For an entry that has no job yet. */
void dstor_feed_cancel_entry(struct dstor_feed *feed, uint64_t position);

/*
 * Passes the entries that need no turn of the own lane: markers, and those that were cancelled or promoted.
 * True if there may be more.
 */
bool dstor_feed_skip_settled(struct dstor_feed *feed);

/* Frees @job, and lets go of what it uses. */
void dstor_feed_free_job(struct dstor_feed *feed, struct dstor_job *job);

/* ---- steer.c: cancelling and promoting ---- */

/* Follows the mark of an entry that has no job yet. True if that took it from the lane where it was. */
bool dstor_feed_steer_entry(struct dstor_feed *feed, uint64_t position);

/* Follows the marks of the jobs that have not begun. */
void dstor_feed_steer_jobs(struct dstor_feed *feed);

/* For the peer's thread: hears a nudge, and then works on it in steps until one gives false. */
void dstor_feed_hear_nudge(struct dstor_feed *feed);
bool dstor_feed_steer_some(struct dstor_feed *feed);

/* ---- marker.c: statuses, signals and waits ---- */

/* Whether no unmet wait lies at or below @position. Also false after DSTOR_FEED_SCAN_MAX entries. */
bool dstor_feed_clear(struct dstor_feed *feed, uint64_t position);

/* Lets a held feed go on if its wait is met. */
void dstor_feed_recheck_wait(struct dstor_feed *feed);

/* Returns the marker's own result. */
int dstor_feed_fire_marker(struct dstor_feed *feed, uint64_t position, struct dstor_wakes *wakes);

/* ---- retire.c: from ends to outcomes and completions ---- */

void dstor_feed_end_entry(struct dstor_feed *feed, struct dstor_ring_completion entry,
			  struct dstor_verdict verdict);

/* Frees @job. */
void dstor_feed_end_job(struct dstor_feed *feed, struct dstor_job *job, uint64_t now_ns);

void dstor_feed_note_change(struct dstor_feed *feed);

/* Raises a timeline in the memory of @feed's client. */
void dstor_feed_raise(struct dstor_feed *feed, struct dstor_timeline *timeline, uint64_t value,
		      struct dstor_wakes *wakes);

/*
 * Tells the clients of all changed feeds, and takes one that is behind a step further. Called before the lock
 * is released. Returns the number of entries that retired.
 */
uint64_t dstor_feeds_publish(struct dstor_engine *engine, struct dstor_wakes *wakes);

/* How any thread but a worker ends a hold of the lock in which entries ended, or lanes were scheduled. */
void dstor_publish_and_unlock(struct dstor_engine *engine);

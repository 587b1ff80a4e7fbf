/* A copy of the engine's counters at one moment, as plain structs. */
#pragma once

#include "base/histogram.h"
#include "codec/pipeline.h"
#include "engine/engine.h"

#include <dstor/counters.h>

#include <sys/types.h>

struct dstor_peer;
struct dstor_feed;

struct dstor_totals {
	uint64_t requests; /* that have ended, however they ended */
	uint64_t failures;
	uint64_t cancelled;
	uint64_t bytes_read;	 /* from files, with what widening and merging add */
	uint64_t bytes_written;	 /* to clients' buffers, by requests that succeeded */
	uint64_t direct_reads;	 /* issued with O_DIRECT */
	uint64_t cached_reads;	 /* issued through the page cache */
	uint64_t in_place_reads; /* those of both kinds that went straight into a client's buffer */
	uint64_t retries;	 /* after a short read, EAGAIN or EINTR */
	uint64_t step_ns[DSTOR_STEP_COUNT]; /* READ is time waited, and reads overlap; the rest is CPU time */
	struct dstor_histogram latency_ns;  /* from submit to end */
};

void dstor_totals_add(struct dstor_totals *sum, const struct dstor_totals *part);

struct dstor_usage {
	struct dstor_totals counters; /* these include queues and clients that have gone */
	uint64_t depth;		      /* entries submitted and not yet ended */
	uint64_t staging_bytes;	      /* in use, an oversize stream's mapping included */
};

struct dstor_queue_stats {
	uint64_t id;
	char *name; /* as the client gave it: any bytes but NUL */
	int32_t priority;
	uint32_t capacity;
	struct dstor_usage usage;
};

struct dstor_file_stats {
	char *name;	/* as the client gave it */
	const char *io; /* what reads it: a back end's name, or "nvme" */
	bool direct;
	bool polled;
	uint32_t alignment; /* what its reads are widened to */
	uint32_t read_max;
	int numa_node; /* of its device; -1 if unknown */
};

struct dstor_client_stats {
	uint64_t id;
	pid_t pid;
	uid_t uid;
	char *name; /* the program's, as it gave it */
	uint64_t staging_limit;
	uint64_t mapped_bytes;
	struct dstor_usage usage;
	struct dstor_queue_stats *queues;
	size_t queue_count;
	struct dstor_file_stats *files;
	size_t file_count;
};

struct dstor_user_stats {
	uid_t uid;
	struct dstor_amounts held;
};

struct dstor_engine_stats {
	const char *io;	 /* the back end's name */
	int uring_error; /* the errno with which io_uring was refused, if the default fell back; else 0 */
	bool staging_registered;
	enum dstor_simd simd;
	uint32_t workers; /* without the one kept for realtime work */
	int numa_node;	  /* that workers and staging are on; -1 if none in particular */
	uint64_t uptime_ns;
	uint64_t staging_size;
	uint64_t staging_peak;
	uint64_t oversize_streams;
	struct dstor_usage usage; /* of all clients, whoever looks */
	struct dstor_client_stats *clients;
	size_t client_count;
	struct dstor_quotas quotas;
	struct dstor_user_stats *users;
	size_t user_count;
};

/* Lists the user @viewer and its clients, or all users and clients for root. */
int dstor_engine_stats_new(struct dstor_engine *engine, uid_t viewer, struct dstor_engine_stats **out);
void dstor_engine_stats_free(struct dstor_engine_stats *stats);

/* Of @feed, or if that is NULL of all of @peer. It takes the lock. */
void dstor_counters_of(const struct dstor_peer *peer, const struct dstor_feed *feed,
		       struct dstor_counters *out);

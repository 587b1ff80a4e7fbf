/*
 * The bytes of a trace, in a file or on the control socket. docs/statistics.md specifies them.
 *
 * A trace is a run of blocks, each written whole by one engine, so that several engines can append to one
 * file. A block holds records. Times are nanoseconds on CLOCK_MONOTONIC.
 */
#pragma once

#include "codec/pipeline.h"

#define DSTOR_TRACE_MAGIC "DSTRACE\n"

enum {
	DSTOR_TRACE_VERSION = 1,
	DSTOR_TRACE_NAME_MAX = 448,
	DSTOR_TRACE_NO_STEP = 0xffff,
};

enum dstor_trace_block_flags {
	DSTOR_TRACE_FIRST = 1, /* of its recording */
	DSTOR_TRACE_LAST = 2,
};

struct dstor_trace_block {
	char magic[8];
	uint16_t version;
	uint16_t flags;
	uint32_t size;	  /* of its records */
	uint32_t pid;	  /* of the engine's process */
	uint32_t serial;  /* of the recording within that process */
	uint64_t dropped; /* requests that ended after these, and found no room */
	uint64_t written_ns;
};

enum dstor_trace_kind {
	DSTOR_TRACE_NAME = 1,
	DSTOR_TRACE_WORK,
	DSTOR_TRACE_REQUEST,
};

/* A reader skips kinds that it does not know, and the end of a record that has grown. */
struct dstor_trace_head {
	uint16_t kind;
	uint16_t size; /* of the record, with this head */
	uint32_t flags;
	uint64_t client;
	uint64_t handle; /* of the queue; or of what is named, which is the client itself for 0 */
};

/* Comes before the first record that needs it, and may come again. */
struct dstor_trace_name {
	struct dstor_trace_head head;
	uint32_t pid; /* of the client */
	uint32_t reserved;
	char text[DSTOR_TRACE_NAME_MAX]; /* to the end of the record, without a NUL */
};

enum dstor_trace_work_flags {
	DSTOR_TRACE_DIRECT = 1,
	DSTOR_TRACE_IN_PLACE = 2,
	DSTOR_TRACE_REALTIME_WORKER = 4,
};

/* What one worker did for a request, or for a piece of it. Comes before that request's own record. */
struct dstor_trace_work {
	struct dstor_trace_head head;
	uint64_t position;
	uint64_t read_start_ns;
	uint64_t read_end_ns;
	uint64_t run_start_ns;
	uint32_t thread;
	uint32_t source_bytes; /* of the request, that this covers */
	uint32_t sharers;      /* the requests that its read served */
	uint32_t reserved;
	uint64_t step_ns[DSTOR_STEP_COUNT]; /* the worker's time; READ is the copy of a source in memory */
};

enum dstor_trace_request_flags {
	DSTOR_TRACE_FROM_MEMORY = 1,
};

/* Written when the request ends. */
struct dstor_trace_request {
	struct dstor_trace_head head;
	uint64_t position;
	uint64_t submitted_ns; /* as the client gave it */
	uint64_t ended_ns;
	uint64_t tag;
	uint64_t user_data;
	uint64_t file; /* a handle; 0 for memory, or if it was no file's */
	uint64_t offset;
	uint32_t source_size;
	uint32_t dest_size;
	int32_t result;
	int16_t priority;     /* that it had in the end */
	uint16_t failed_step; /* or DSTOR_TRACE_NO_STEP */
};

_Static_assert(sizeof(struct dstor_trace_block) == 40, "file format");
_Static_assert(offsetof(struct dstor_trace_name, text) == 32, "file format");
_Static_assert(sizeof(struct dstor_trace_work) == 136, "file format");
_Static_assert(sizeof(struct dstor_trace_request) == 96, "file format");

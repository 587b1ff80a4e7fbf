/* Turns the engine's spans, jobs and entries into records. */
#include "engine/trace_hooks.h"

#include "base/cleanup.h"

/* Until the span is handed in, each step_ns holds what the span had spent before that job. */
struct dstor_span_trace {
	unsigned count;
	struct dstor_trace_work works[];
};

static struct dstor_trace_head head_of(const struct dstor_feed *feed, enum dstor_trace_kind kind, size_t size,
				       uint32_t flags)
{
	return (struct dstor_trace_head){(uint16_t)kind, (uint16_t)size, flags, feed->object.peer->id,
					 feed->object.handle};
}

void dstor_trace_run(struct dstor_span *span, const struct dstor_job *job)
{
	static _Thread_local pid_t thread;

	if (!span->trace) {
		span->trace = malloc(sizeof(*span->trace) + span->job_count * sizeof(span->trace->works[0]));
		if (!span->trace)
			return;
		span->trace->count = 0;
	}
	if (!thread)
		thread = gettid();

	struct dstor_trace_work *work = &span->trace->works[span->trace->count++];

	*work = (struct dstor_trace_work){
		.position = job->position,
		.run_start_ns = dstor_now_ns(),
		.thread = (uint32_t)thread,
		.source_bytes = (uint32_t)(dstor_min(span->end, dstor_job_end(job)) -
					   dstor_max(span->start, job->source_offset)),
		.sharers = span->job_count,
	};
	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		work->step_ns[step] = span->report.step_ns[step];
}

void dstor_trace_hand_in(struct dstor_span *span, enum dstor_crew_kind crew)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_span_trace *trace = DSTOR_TAKE(span->trace);
	uint32_t flags = (span->direct ? DSTOR_TRACE_DIRECT : 0) |
			 (span->in_place ? DSTOR_TRACE_IN_PLACE : 0) |
			 (crew == DSTOR_CREW_REALTIME ? DSTOR_TRACE_REALTIME_WORKER : 0);
	/* A source in memory has one job, and was copied just before that ran. */
	uint64_t copy_ns = span->file ? 0 : trace->works[0].step_ns[DSTOR_STEP_COPY];

	for (unsigned i = 0; i < trace->count; i++) {
		struct dstor_trace_work *work = &trace->works[i];
		const uint64_t *after = i + 1 < trace->count ? work[1].step_ns : span->report.step_ns;

		for (int step = 0; step < DSTOR_STEP_COUNT; step++)
			work->step_ns[step] = after[step] - work->step_ns[step];
		work->head = head_of(span->lane->feed, DSTOR_TRACE_WORK, sizeof(*work), flags);
		work->step_ns[DSTOR_STEP_READ] = copy_ns;
		work->run_start_ns -= copy_ns;
		work->read_start_ns = span->file ? span->started_ns : work->run_start_ns;
		work->read_end_ns = work->read_start_ns + span->report.step_ns[DSTOR_STEP_READ] + copy_ns;
		dstor_trace_emit(span->lane->feed, NULL, &work->head);
	}
}

static int16_t priority_of(uint64_t level)
{
	return (int16_t)((int)level + DSTOR_RING_PRIORITY_LOW);
}

void dstor_trace_job_end(struct dstor_feed *feed, const struct dstor_job *job, uint64_t now_ns)
{
	struct dstor_trace_request request = {
		.head = head_of(feed, DSTOR_TRACE_REQUEST, sizeof(request),
				job->file ? 0 : DSTOR_TRACE_FROM_MEMORY),
		.position = job->position,
		.submitted_ns = job->submitted_ns,
		.ended_ns = now_ns ? now_ns : dstor_now_ns(),
		.tag = job->tag,
		.user_data = job->user_data,
		.file = job->file ? job->file->object.handle : 0,
		.offset = job->source_offset,
		.source_size = job->pipeline.source_size,
		.dest_size = job->pipeline.keep_size,
		.result = job->verdict.result,
		.priority = priority_of(job->level),
		.failed_step = job->begun && job->verdict.result ? job->verdict.step : DSTOR_TRACE_NO_STEP,
	};

	dstor_trace_emit(feed, job->file, &request.head);
}

void dstor_trace_entry_end(struct dstor_feed *feed, const struct dstor_ring_entry *entry, uint64_t position,
			   int result)
{
	const struct dstor_source_file *file =
		entry->op == DSTOR_OP_READ_FILE
			? dstor_table_find(&feed->object.peer->table, entry->source, DSTOR_OBJECT_SOURCE)
			: NULL;
	uint64_t now_ns = dstor_now_ns();
	struct dstor_trace_request request = {
		.head = head_of(feed, DSTOR_TRACE_REQUEST, sizeof(request),
				entry->op == DSTOR_OP_READ_MEMORY ? DSTOR_TRACE_FROM_MEMORY : 0),
		.position = position,
		.submitted_ns = entry->submitted_ns ? entry->submitted_ns : now_ns,
		.ended_ns = now_ns,
		.tag = entry->tag,
		.user_data = entry->user_data,
		.file = file ? entry->source : 0,
		.offset = entry->source_offset,
		.source_size = entry->source_size,
		.dest_size = entry->dest_size,
		.result = result,
		.priority = priority_of(dstor_max(feed->level, *dstor_feed_slot(feed, position))),
		.failed_step = DSTOR_TRACE_NO_STEP,
	};

	dstor_trace_emit(feed, file, &request.head);
}

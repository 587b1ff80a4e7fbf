#include "daemon/ctl/timeline.h"

#include "base/util.h"
#include "daemon/report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Where a request's events go, and how far in time they have come. */
struct track {
	FILE *out;
	uint64_t id;
	uint32_t pid;
	uint64_t now_ns;
	uint64_t end_ns;
};

/* Readers of JSON take no more. */
static int64_t number(uint64_t value)
{
	return (int64_t)dstor_min(value, INT64_MAX);
}

void progress_add(struct progress *progress, const struct dstor_trace_work *work)
{
	progress->read_start_ns = progress->pieces++ ? dstor_min(progress->read_start_ns, work->read_start_ns)
						     : work->read_start_ns;
	progress->read_end_ns = dstor_max(progress->read_end_ns, work->read_end_ns);
	progress->source_bytes += work->source_bytes;
	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		progress->step_ns[step] += work->step_ns[step];
	if (work->run_start_ns >= progress->last.run_start_ns)
		progress->last = *work;
}

void timeline_begin(FILE *out)
{
	/* An event that changes nothing, so that every other can open with a comma. */
	fputs("{\"traceEvents\":[\n"
	      "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":0,\"args\":{\"sort_index\":0}}",
	      out);
}

void timeline_end(FILE *out, uint64_t requests, uint64_t dropped, bool finished)
{
	fprintf(out,
		"\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"requests\":%" PRId64 ",\"dropped\":%" PRId64
		",\"finished\":%s}}\n",
		number(requests), number(dropped), finished ? "true" : "false");
}

void timeline_process(FILE *out, uint32_t pid, const char *name)
{
	fprintf(out, ",\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":%s}}", pid,
		name);
}

void timeline_worker(FILE *out, uint32_t pid, const struct dstor_trace_work *work)
{
	fprintf(out,
		",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"%s\"}}",
		pid, work->thread,
		work->head.flags & DSTOR_TRACE_REALTIME_WORKER ? "dstor-realtime" : "dstor-worker");
}

/* The caller goes on with the name, and closes the object. */
static void open_event(FILE *out, char phase, uint32_t pid, uint32_t thread, uint64_t time_ns)
{
	fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,", phase, pid, thread,
		time_ns / 1000, (unsigned)(time_ns % 1000));
}

void timeline_drop(FILE *out, const struct dstor_trace_block *block)
{
	open_event(out, 'i', block->pid, block->pid, block->written_ns);
	fprintf(out, "\"s\":\"g\",\"name\":\"dropped\",\"args\":{\"requests\":%" PRId64 "}}",
		number(block->dropped));
}

void timeline_work(FILE *out, const struct names *names, const struct dstor_trace_work *work)
{
	uint64_t now_ns = work->run_start_ns;

	for (enum dstor_step step = 0; step < DSTOR_STEP_COUNT; step++) {
		if (!work->step_ns[step])
			continue;
		open_event(out, 'B', names->engine_pid, work->thread, now_ns);
		fprintf(out,
			"\"cat\":\"stage\",\"name\":\"%s\",\"args\":{\"client_pid\":%u,\"queue\":%s,"
			"\"position\":"
			"%" PRId64 "}}",
			dstor_step_name(step), names->client_pid, names->queue, number(work->position));
		now_ns += work->step_ns[step];
		open_event(out, 'E', names->engine_pid, work->thread, now_ns);
		fprintf(out, "\"cat\":\"stage\",\"name\":\"%s\"}", dstor_step_name(step));
	}
}

static void open_request_event(const struct track *track, char phase)
{
	open_event(track->out, phase, track->pid, track->pid, track->now_ns);
	fprintf(track->out, "\"cat\":\"request\",\"id2\":{\"local\":\"0x%" PRIx64 "\"},\"name\":", track->id);
}

static void print_mark(const struct track *track, char phase, const char *name)
{
	open_request_event(track, phase);
	fprintf(track->out, "\"%s\"}", name);
}

/* A phase begins where the last one ended, and stays inside its request, whatever the records say. */
static uint64_t within(uint64_t time_ns, uint64_t from_ns, uint64_t to_ns)
{
	return dstor_min(dstor_max(time_ns, from_ns), to_ns);
}

static void print_phase(struct track *track, const char *name, uint64_t until_ns)
{
	until_ns = within(until_ns, track->now_ns, track->end_ns);
	if (until_ns == track->now_ns)
		return;
	print_mark(track, 'b', name);
	track->now_ns = until_ns;
	print_mark(track, 'e', name);
}

static void print_result(FILE *out, const struct dstor_trace_request *request)
{
	const char *name =
		request->result < 0 && request->result > -4096 ? strerrorname_np(-request->result) : NULL;

	fprintf(out, ",\"result\":\"%s\"", request->result == 0 ? "ok" : name ? name : "unknown");
	if (request->failed_step < DSTOR_STEP_COUNT)
		fprintf(out, ",\"failed_in\":\"%s\"", dstor_step_name(request->failed_step));
}

static void print_request(FILE *out, const struct names *names, const struct dstor_trace_request *request)
{
	const char *file = request->head.flags & DSTOR_TRACE_FROM_MEMORY ? "\"(memory)\""
			   : names->file				 ? names->file
									 : "\"(unknown)\"";

	/* Tags are strings, since a double cannot hold 64 bits. */
	fprintf(out,
		"\"queue\":%s,\"position\":%" PRId64 ",\"priority\":\"%s\",\"tag\":\"0x%" PRIx64
		"\",\"user_data\":\"0x%" PRIx64 "\",\"file\":%s,\"offset\":%" PRId64
		",\"source_size\":%u,\"dest_size\":%u",
		names->queue, number(request->position), report_priority_name(request->priority),
		request->tag, request->user_data, file, number(request->offset), request->source_size,
		request->dest_size);
	print_result(out, request);
}

static void print_progress(FILE *out, const struct progress *progress)
{
	const struct dstor_trace_work *last = &progress->last;
	const char *separator = "";

	fprintf(out,
		",\"worker\":%u,\"pieces\":%u,\"merged\":%u,\"direct\":%s,\"in_place\":%s,\"stage_ns\":{",
		last->thread, progress->pieces, last->sharers,
		last->head.flags & DSTOR_TRACE_DIRECT ? "true" : "false",
		last->head.flags & DSTOR_TRACE_IN_PLACE ? "true" : "false");
	for (enum dstor_step step = DSTOR_STEP_READ + 1; step < DSTOR_STEP_COUNT; step++) {
		if (progress->step_ns[step]) {
			fprintf(out, "%s\"%s\":%" PRId64, separator, dstor_step_name(step),
				number(progress->step_ns[step]));
			separator = ",";
		}
	}
	fputc('}', out);
}

void timeline_request(FILE *out, uint64_t id, const struct names *names,
		      const struct dstor_trace_request *request, const struct progress *progress)
{
	const struct dstor_trace_work *last = &progress->last;
	uint64_t end_ns = request->ended_ns;
	uint64_t start_ns = dstor_min(request->submitted_ns, end_ns);
	uint64_t read_ns = progress->pieces ? within(progress->read_start_ns, start_ns, end_ns) : end_ns;
	uint64_t ready_ns = within(progress->read_end_ns, read_ns, end_ns);
	uint64_t run_ns = within(last->run_start_ns + last->step_ns[DSTOR_STEP_READ], ready_ns, end_ns);
	/* Some of its work came before the recording, or was dropped. Then its phases are not known. */
	bool partial = request->result == 0 && progress->source_bytes < request->source_size;
	struct track track = {out, id, names->client_pid, start_ns, end_ns};

	/* Perfetto gathers the slices of one name in one track. */
	open_request_event(&track, 'b');
	fprintf(out, "%s,\"args\":{", names->queue);
	print_request(out, names, request);
	fprintf(out, ",\"total_ns\":%" PRId64, number(end_ns - start_ns));
	if (partial) {
		fputs(",\"partial\":true}}", out);
	} else {
		fprintf(out, ",\"wait_ns\":%" PRId64 ",\"read_ns\":%" PRId64 ",\"ready_ns\":%" PRId64,
			number(read_ns - start_ns), number(ready_ns - read_ns), number(run_ns - ready_ns));
		if (progress->pieces)
			print_progress(out, progress);
		fputs("}}", out);

		print_phase(&track, "wait", read_ns);
		print_phase(&track, "read", ready_ns);
		print_phase(&track, "ready", run_ns);
		for (enum dstor_step step = DSTOR_STEP_READ + 1; step < DSTOR_STEP_COUNT; step++)
			print_phase(&track, dstor_step_name(step), track.now_ns + last->step_ns[step]);
	}

	track.now_ns = end_ns;
	if (request->result != 0)
		print_mark(&track, 'n', request->result == -ECANCELED ? "cancelled" : "failed");
	open_request_event(&track, 'e');
	fprintf(out, "%s}", names->queue);
}

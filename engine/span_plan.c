/* Cuts waiting jobs into spans: widening, merging and splitting. */
#include "engine/span.h"

#include <stdlib.h>
#include <string.h>

enum {
	PAGE = 4096,
	COST_MIN = 4096, /* a tiny request takes as long as this does */
	BOX_COST = 256,
	GAP_MAX = 4096, /* padding between neighbours that is cheaper to read than to skip */
	/* Each piece of memory may cost a device as much as a whole read. Below this, a copy is faster. */
	SEGMENT_MIN = 16 * 1024,
};

/* A span in the making. Its jobs grow from the middle of the array, in both directions. */
struct draft {
	const struct dstor_job *leader; /* the job that it started from */
	uint64_t start;
	uint64_t end;
	uint64_t cost;
	bool in_place;
	bool decodes;
	unsigned first;
	unsigned count;
	struct dstor_job *jobs[2 * DSTOR_SPAN_JOBS_MAX];
};

static uint64_t alignment_of(const struct dstor_job *job)
{
	return job->file ? job->file->alignment : 1;
}

/* Whether aligned offsets in the file fall on aligned addresses that a device can write. */
static bool is_congruent(const struct dstor_job *job)
{
	return !job->dest_region->write_only &&
	       (((uintptr_t)job->dest - job->source_offset) & (dstor_min(alignment_of(job), PAGE) - 1)) == 0;
}

void dstor_job_classify(struct dstor_job *job)
{
	bool aligned = ((job->source_offset | job->pipeline.source_size) & (alignment_of(job) - 1)) == 0;
	struct dstor_pipeline *pipeline = &job->pipeline;

	/* A plain read's CRC is taken from the destination. */
	pipeline->write_only =
		job->dest_region->write_only &&
		(dstor_stages_any(&pipeline->stages) || pipeline->check_source || pipeline->check_output);
	job->plain = dstor_pipeline_is_plain(&job->pipeline);
	job->in_place = job->plain && (job->pipeline.source_size == 0 || (aligned && is_congruent(job)));
}

uint64_t dstor_job_cost(const struct dstor_job *job)
{
	const struct dstor_pipeline *pipeline = &job->pipeline;
	uint64_t least = dstor_max(COST_MIN, (uint64_t)pipeline->box_count * BOX_COST);
	uint64_t input = dstor_max(pipeline->source_size, pipeline->intermediate_size);

	return dstor_max(least, dstor_max(input, pipeline->output_size));
}

static int compare_places(const void *left, const void *right)
{
	const struct dstor_job *a = *(struct dstor_job *const *)left;
	const struct dstor_job *b = *(struct dstor_job *const *)right;

	if (a->file != b->file)
		return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
	return (a->source_offset > b->source_offset) - (a->source_offset < b->source_offset);
}

void dstor_jobs_mark_loners(struct dstor_list *waiting)
{
	struct dstor_job *jobs[DSTOR_SPAN_JOBS_MAX];
	struct dstor_job *furthest = NULL;
	size_t count = 0;

	DSTOR_LIST_FOR_EACH(struct dstor_job, job, waiting, link)
		jobs[count++] = job;
	qsort(jobs, count, sizeof(*jobs), compare_places);

	for (size_t i = 0; i < count; i++) {
		struct dstor_job *job = jobs[i];

		job->alone = !furthest || furthest->file != job->file ||
			     job->source_offset >= dstor_job_end(furthest) + GAP_MAX;
		if (!job->alone)
			furthest->alone = false;
		if (job->alone || dstor_job_end(job) > dstor_job_end(furthest))
			furthest = job;
	}
}

static uint64_t scratch_beyond(const struct dstor_job *job, const struct dstor_span_limits *limits)
{
	uint64_t size = job->plain ? 0 : dstor_pipeline_scratch_size(&job->pipeline);

	return size > limits->worker_scratch ? size : 0;
}

static uint64_t length_limit(bool in_place, const struct dstor_span_limits *limits)
{
	return in_place ? DSTOR_READ_MAX : dstor_min(DSTOR_READ_MAX, limits->largest_lease / 2);
}

static uint64_t widened_length(uint64_t start, uint64_t end, uint64_t alignment)
{
	return dstor_align_up(end, alignment) - dstor_align_down(start, alignment);
}

/* Only the ragged ends of a large congruent job go through staging. */
static void draft_piece(struct draft *draft, const struct dstor_job *job,
			const struct dstor_span_limits *limits)
{
	uint64_t alignment = alignment_of(job);
	uint64_t start = job->source_offset + job->dealt;
	uint64_t floor = dstor_align_down(start, alignment);
	uint64_t aligned_end = dstor_align_down(dstor_job_end(job), alignment);
	uint64_t length = alignment;

	draft->in_place = is_congruent(job) && start == floor && start < aligned_end;
	if (draft->in_place)
		length = dstor_min(DSTOR_READ_MAX, aligned_end - start);
	else if (!is_congruent(job))
		length = dstor_max(alignment, dstor_align_down(length_limit(false, limits), alignment));

	draft->start = start;
	draft->end = dstor_min(floor + length, dstor_job_end(job));
	draft->cost = dstor_max(COST_MIN, draft->end - start);
}

static bool can_share(const struct dstor_job *job, const struct dstor_span_limits *limits)
{
	return job->file && !job->alone && !job->dealt && job->pipeline.source_size &&
	       !scratch_beyond(job, limits);
}

static bool try_merge(struct draft *draft, struct dstor_job *job, const struct dstor_span_limits *limits)
{
	uint64_t job_end = dstor_job_end(job);
	bool touches = draft->in_place ? job->source_offset == draft->end || job_end == draft->start
				       : job->source_offset < draft->end + GAP_MAX &&
						 draft->start < job_end + GAP_MAX;

	if (!touches || job->in_place != draft->in_place || !can_share(job, limits))
		return false;

	uint64_t start = dstor_min(draft->start, job->source_offset);
	uint64_t end = dstor_max(draft->end, job_end);
	uint64_t cost = draft->cost + dstor_job_cost(job);
	bool decodes = draft->decodes || !job->plain;

	/* Neighbours share one read. */
	if (widened_length(start, end, alignment_of(job)) >
		    dstor_min(length_limit(draft->in_place, limits), job->file->read_max) ||
	    (decodes && cost > limits->decode_cost))
		return false;

	if (start < draft->start)
		draft->jobs[--draft->first] = job;
	else
		draft->jobs[draft->first + draft->count] = job;
	draft->count++;
	draft->start = start;
	draft->end = end;
	draft->cost = cost;
	draft->decodes = decodes;
	return true;
}

static bool is_full(const struct draft *draft, const struct dstor_span_limits *limits)
{
	return draft->count == DSTOR_SPAN_JOBS_MAX ||
	       (draft->decodes && draft->cost + COST_MIN > limits->decode_cost);
}

/* Moves the jobs that it merges to @merged. A job may touch only after a later one has filled the gap. */
static void draft_neighbours(struct draft *draft, struct dstor_list *waiting, struct dstor_list *merged,
			     const struct dstor_span_limits *limits)
{
	for (unsigned before = 0; before != draft->count;) {
		before = draft->count;
		DSTOR_LIST_FOR_EACH(struct dstor_job, job, waiting, link) {
			if (is_full(draft, limits))
				return;
			/* NOLINTNEXTLINE(clang-analyzer-core.*): it lets the walk stray into @merged */
			if (job->file == draft->leader->file && try_merge(draft, job, limits))
				dstor_list_move(merged, &job->link);
		}
	}
}

/* The pieces of physical memory that the destinations are likely to be. */
static uint64_t count_segments(const struct draft *draft)
{
	const uint8_t *previous_end = NULL;
	uint64_t count = 0;

	for (unsigned i = 0; i < draft->count; i++) {
		const struct dstor_job *job = draft->jobs[draft->first + i];
		const struct dstor_memory *memory = &job->dest_region->memory;
		bool huge = (uint64_t)(job->dest - memory->data) < dstor_memory_huge_size(memory->size);

		count += huge ? job->dest != previous_end : (job->pipeline.source_size + PAGE - 1) / PAGE;
		previous_end = job->dest + job->pipeline.source_size;
	}
	return count;
}

/* Merging gains little if the device still has to scatter the bytes. Staging is in one piece. */
static bool is_better_staged(const struct draft *draft, const struct dstor_span_limits *limits)
{
	uint64_t length = draft->end - draft->start;

	return draft->count > 1 && draft->leader->file->direct && length <= length_limit(false, limits) &&
	       length < count_segments(draft) * SEGMENT_MIN;
}

/* A drive fails a command that passes its end, and knows nothing of where a partition ends. */
static void stop_at(struct dstor_span *span, uint64_t size)
{
	span->read_end = dstor_max(span->read_start, dstor_min(span->read_end, size));
	if (span->start < span->end && span->end > size)
		span->file_end = size;
}

static struct dstor_span *span_from(const struct draft *draft, const struct dstor_span_limits *limits)
{
	const struct dstor_job *job = draft->leader;
	uint64_t alignment = draft->start < draft->end ? alignment_of(job) : 1;
	size_t vectors = draft->in_place && draft->count > 1 ? draft->count : 0;
	struct dstor_span *span =
		malloc(sizeof(*span) + draft->count * sizeof(job) + vectors * sizeof(struct iovec));

	if (!span)
		return NULL;
	*span = (struct dstor_span){
		.file = job->file,
		.direct = job->file && job->file->direct,
		.remote = job->file && job->file->remote,
		.start = draft->start,
		.end = draft->end,
		.read_start = dstor_align_down(draft->start, alignment),
		.read_end = dstor_align_up(draft->end, alignment),
		.in_place = draft->in_place,
		.decodes = draft->decodes,
		.cost = draft->cost,
		.own_scratch = scratch_beyond(job, limits) != 0,
		.file_end = UINT64_MAX,
		.vectors = vectors ? (struct iovec *)(span->jobs + draft->count) : NULL,
		.job_count = draft->count,
	};
	if (job->file && job->file->nvme)
		stop_at(span, job->file->nvme->size);
	if (!span->in_place)
		span->staging_size = dstor_max(1, dstor_span_input_size(span) + scratch_beyond(job, limits));
	memcpy(span->jobs, draft->jobs + draft->first, draft->count * sizeof(job));
	return span;
}

struct dstor_span *dstor_span_new(struct dstor_list *waiting, const struct dstor_span_limits *limits)
{
	struct dstor_job *job = DSTOR_CONTAINER_OF(waiting->next, struct dstor_job, link);
	struct dstor_list merged;
	struct draft draft;

	draft.leader = job;
	draft.start = job->source_offset;
	draft.end = dstor_job_end(job);
	draft.cost = dstor_job_cost(job);
	draft.in_place = job->in_place;
	draft.decodes = !job->plain;
	draft.first = DSTOR_SPAN_JOBS_MAX;
	draft.count = 1;
	draft.jobs[draft.first] = job;

	dstor_list_init(&merged);
	dstor_list_move(&merged, &job->link);

	if (job->plain && job->pipeline.source_size > length_limit(job->in_place, limits))
		draft_piece(&draft, job, limits);
	else if (can_share(job, limits))
		draft_neighbours(&draft, waiting, &merged, limits);
	if (draft.in_place && is_better_staged(&draft, limits))
		draft.in_place = false;

	struct dstor_span *span = span_from(&draft, limits);

	if (span && span->end < dstor_job_end(job)) {
		job->dealt = (uint32_t)(span->end - job->source_offset);
		atomic_fetch_add(&job->holds, 1);
	} else if (span) {
		return span;
	}
	dstor_list_splice_front(waiting, &merged);
	return span;
}

void dstor_span_dissolve(struct dstor_span *span, struct dstor_list *waiting)
{
	struct dstor_job *first = span->jobs[0];

	if (span->job_count == 1)
		first->dealt = (uint32_t)(span->start - first->source_offset);
	/* Any piece but the last has a hold of its own, and has left its job in the list. */
	if (span->end < dstor_job_end(first))
		atomic_fetch_sub(&first->holds, 1);
	else
		for (unsigned i = span->job_count; i--;)
			dstor_list_prepend(waiting, &span->jobs[i]->link);
	free(span);
}

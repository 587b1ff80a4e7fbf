/*
 * Turns streams into tasks. Each stage writes scratch for the next. The last one writes the destination, if
 * that takes all of the output in a way that its kernel can; otherwise one more copies it there.
 */
#include "base/array.h"
#include "base/util.h"
#include "vulkan/decode/internal.h"

#include <inttypes.h>

enum {
	SCRATCH_ALIGNMENT = 256,
	PULL_LINE_BYTES = 128, /* LINE_BYTES in kernel.glsl */
	ITEMS_MAX = 1 << 24,   /* streams, or tasks of one kernel */
};

/*
 * A batch's time is forecast from its bytes, but a tiny patch or tile can take as long as a full one. So its
 * cost has a limit, or a few megabytes of them would keep the device until its driver resets it.
 */
enum {
	COST_FREE = 256 << 20,
	COST_A_BYTE = 2,  /* of the codecs' output */
	TASK_COST = 4096, /* for starting a workgroup; it also bounds the memory of tasks */
};

/* In the order in which they run. */
enum stage {
	STAGE_DECODE,
	STAGE_UNSHUFFLE,
	STAGE_SWIZZLE,
};

static int fail_to_grow(uint32_t count)
{
	return dstor_fail(ENOMEM, "out of memory for more than %u jobs of the GPU", count);
}

static VkDeviceAddress take_scratch(struct dstor_gpu_plan *plan, uint64_t size)
{
	VkDeviceAddress address = DSTOR_GPU_SCRATCH_BASE + plan->scratch_size;

	plan->scratch_size += dstor_align_up(size, SCRATCH_ALIGNMENT);
	return address;
}

struct dstor_gpu_task *dstor_gpu_plan_push(struct dstor_gpu_plan *plan, unsigned slot)
{
	struct dstor_gpu_tasks *tasks = &plan->tasks[slot];

	if (tasks->count == ITEMS_MAX ||
	    (tasks->count == tasks->room && DSTOR_RESERVE(tasks->items, tasks->room, tasks->count + 1) < 0)) {
		fail_to_grow(tasks->count);
		return NULL;
	}
	plan->touched |= (uint64_t)1 << slot;
	tasks->items[tasks->count] = (struct dstor_gpu_task){.verdict = plan->stream_count};
	return &tasks->items[tasks->count++];
}

int dstor_gpu_plan_task(struct dstor_gpu_plan *plan, unsigned kernel, struct dstor_gpu_task task,
			uint32_t cost)
{
	unsigned slot = plan->codec_slot + kernel;

	plan->cost += TASK_COST + cost;
	if (plan->cost > COST_FREE + COST_A_BYTE * plan->decoded_size)
		return -ENOTSUP;

	struct dstor_gpu_task *added = dstor_gpu_plan_push(plan, slot);

	if (!added)
		return -ENOMEM;
	task.verdict = added->verdict;
	if (plan->may_pull && plan->decoder->slots[slot].kernel->pulls)
		task.pulled = take_scratch(plan, task.source % PULL_LINE_BYTES + task.source_size);
	*added = task;
	return 0;
}

/* Ends what has been added since the last call. */
static void settle(struct dstor_gpu_plan *plan, bool keeps)
{
	DSTOR_GPU_FOR_EACH_SLOT(slot, plan->touched) {
		struct dstor_gpu_tasks *tasks = &plan->tasks[slot];

		tasks->count = tasks->kept = keeps ? tasks->count : tasks->kept;
	}
	plan->touched = 0;
}

/* Whether the whole output goes to one run or to the rows of one slice, which it then sets in @step. */
static bool aim_at_dest(const struct dstor_gpu_stream *stream, struct dstor_gpu_step *step)
{
	const struct dstor_pipeline *pipeline = stream->pipeline;
	const struct dstor_box *box = pipeline->boxes;
	uint32_t size = pipeline->output_size;
	struct dstor_rows rows = pipeline->rows;

	step->dest = stream->dest;
	if (pipeline->box_count) {
		/* A checked box with as many bytes as the output has them in order. */
		if (pipeline->box_count > 1 || box->row_bytes * box->rows != size)
			return false;
		step->dest += box->dest_offset;
		rows = (struct dstor_rows){.row_bytes = box->row_bytes, .row_pitch = box->dest_row_pitch};
	} else if (pipeline->keep_size != size ||
		   (rows.slice_rows && (uint64_t)rows.slice_rows * rows.row_bytes < size)) {
		return false;
	}
	if (rows.row_bytes < size && rows.row_pitch != rows.row_bytes) {
		step->row_bytes = rows.row_bytes;
		step->row_pitch = rows.row_pitch;
	}
	return true;
}

static int add_stage(struct dstor_gpu_plan *plan, const struct dstor_pipeline *pipeline, enum stage stage,
		     const struct dstor_gpu_step *step)
{
	if (stage == STAGE_DECODE) {
		plan->decoded_size += step->dest_size;
		return dstor_gpu_codec_for(step->stages, &plan->codec_slot)->plan(plan, step);
	}
	return stage == STAGE_UNSHUFFLE ? dstor_gpu_plan_unshuffle(plan, step)
					: dstor_gpu_plan_swizzle(plan, step, pipeline->swizzle_tiles);
}

/* Without @fuses, no stage is asked to write the destination. */
static int add_stages(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream, bool fuses)
{
	const struct dstor_pipeline *pipeline = stream->pipeline;
	const struct dstor_stages *stages = &pipeline->stages;
	unsigned left = (unsigned)dstor_stages_decode(stages) << STAGE_DECODE |
			(unsigned)!!stages->shuffle << STAGE_UNSHUFFLE |
			(unsigned)!!stages->swizzle << STAGE_SWIZZLE;
	struct dstor_gpu_step step = {.stages = stages,
				      .bytes = stream->bytes,
				      .source = stream->source,
				      .source_size = pipeline->source_size,
				      .dest_size = pipeline->output_size};
	int r = 0;

	/* A shuffle or swizzle reads here and there, which the bus does badly. */
	if (left && !dstor_stages_decode(stages) &&
	    (stream->is_in_host_memory || step.source % DSTOR_GPU_SOURCE_UNIT)) {
		step.source = take_scratch(plan, step.source_size);
		r = dstor_gpu_plan_copy(plan, DSTOR_GPU_SLOT_FETCH, stream->source, step.source,
					step.source_size);
	}

	while (r == 0 && left) {
		enum stage stage = __builtin_ctz(left);

		left &= left - 1;
		if (!left && fuses && aim_at_dest(stream, &step))
			return add_stage(plan, pipeline, stage, &step);
		step.dest = take_scratch(plan, step.dest_size);
		r = add_stage(plan, pipeline, stage, &step);
		step.source = step.dest;
		step.source_size = step.dest_size;
	}
	return r < 0 ? r : dstor_gpu_plan_place(plan, stream, step.source);
}

/* All or nothing. */
static int try_stream(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream, bool fuses)
{
	uint64_t scratch_size = plan->scratch_size, cost = plan->cost, decoded_size = plan->decoded_size;
	int r = add_stages(plan, stream, fuses);

	if (r == 0 && plan->scratch_size > plan->scratch_max)
		r = -ENOTSUP;
	if (r < 0) {
		plan->scratch_size = scratch_size;
		plan->cost = cost;
		plan->decoded_size = decoded_size;
	}
	settle(plan, r == 0);
	return r;
}

int dstor_gpu_plan_add(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream)
{
	if (plan->stream_count == ITEMS_MAX ||
	    DSTOR_RESERVE(plan->verdicts, plan->verdict_room, plan->stream_count + 1) < 0)
		return fail_to_grow(plan->stream_count);
	plan->may_pull = stream->is_in_host_memory;

	int r = try_stream(plan, stream, true);

	if (r == -ENOTSUP)
		r = try_stream(plan, stream, false);
	if (r == -ENOTSUP)
		return dstor_fail(ENOTSUP,
				  "the stream is too slow for its size, or passes the %" PRIu64
				  " bytes of a batch's scratch",
				  plan->scratch_max);
	if (r < 0 && r != -EBADMSG)
		return r;
	plan->verdicts[plan->stream_count] = r < 0;
	return (int)plan->stream_count++;
}

void dstor_gpu_plan_reset(struct dstor_gpu_plan *plan)
{
	for (unsigned slot = 0; slot < DSTOR_GPU_SLOTS; slot++)
		plan->tasks[slot].count = plan->tasks[slot].kept = 0;
	plan->scratch_size = plan->cost = plan->decoded_size = plan->stream_count = 0;
}

void dstor_gpu_plan_deinit(struct dstor_gpu_plan *plan)
{
	for (unsigned slot = 0; slot < DSTOR_GPU_SLOTS; slot++)
		free(plan->tasks[slot].items);
	free(plan->verdicts);
}

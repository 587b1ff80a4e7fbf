/* The host's side of the kernels that only move bytes: shuffles, swizzles and placement. */
#include "base/util.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"
#include "vulkan/decode/internal.h"
#include "vulkan/decode/place_spirv.h"
#include "vulkan/decode/swizzle_spirv.h"
#include "vulkan/decode/unshuffle_spirv.h"

#include <string.h>

enum {
	INVOCATIONS = 256,
	TASK_BYTES = DSTOR_SWIZZLE_TILE_BYTES, /* at most */
	UNIT_BITS = 4,
	TILE_BITS = 16,
	OWN_WORDS = 4, /* before those of rearrange.glsl */
};

#define KERNEL(kernel)                                                                   \
	{                                                                                \
		.name = #kernel, .spirv = dstor_##kernel##_spirv,                        \
		.spirv_size = sizeof(dstor_##kernel##_spirv), .invocations = INVOCATIONS \
	}

const struct dstor_gpu_kernel dstor_gpu_place_kernel = KERNEL(place);
const struct dstor_gpu_kernel dstor_gpu_swizzle_kernel = KERNEL(swizzle);
const struct dstor_gpu_kernel dstor_gpu_unshuffle_kernel = KERNEL(unshuffle);

/* ---- Shuffles and swizzles ---- */

/* The output from @start to @end, in tasks of @task_bytes. */
struct stretch {
	uint64_t start, end, task_bytes;
	uint32_t words[OWN_WORDS];
};

static int rearrange(struct dstor_gpu_plan *plan, unsigned slot, const struct dstor_gpu_step *step,
		     const struct stretch *stretch)
{
	if ((step->dest | step->row_bytes | step->row_pitch) % DSTOR_GPU_SOURCE_UNIT)
		return -ENOTSUP;
	for (uint64_t offset = stretch->start; offset < stretch->end; offset += stretch->task_bytes) {
		struct dstor_gpu_task *task = dstor_gpu_plan_push(plan, slot);

		if (!task)
			return -ENOMEM;
		task->source = step->source;
		task->dest = step->dest;
		task->dest_size = (uint32_t)dstor_min(stretch->task_bytes, stretch->end - offset);
		memcpy(task->words, stretch->words, sizeof(stretch->words));
		task->words[OWN_WORDS] = (uint32_t)offset;
		task->words[OWN_WORDS + 1] = step->row_bytes;
		task->words[OWN_WORDS + 2] = step->row_pitch;
	}
	return 0;
}

int dstor_gpu_plan_unshuffle(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step)
{
	const struct dstor_stages *stages = step->stages;
	bool is_one_group = stages->shuffle == DSTOR_SHUFFLE_FIELDS;
	uint32_t block_bytes = (uint32_t)dstor_shuffle_unit(DSTOR_SHUFFLE_FIELDS, stages->block_format);
	uint32_t group_bytes =
		(uint32_t)dstor_shuffle_group_bytes(stages->shuffle, stages->block_format, step->dest_size);
	uint32_t shuffled_bytes = is_one_group ? group_bytes : step->dest_size;
	struct stretch all = {.end = step->dest_size,
			      .task_bytes = is_one_group ? TASK_BYTES : group_bytes,
			      .words = {stages->block_format, stages->shuffle == DSTOR_SHUFFLE_XBOX_STRIPES,
					shuffled_bytes / block_bytes, group_bytes / block_bytes}};

	return rearrange(plan, DSTOR_GPU_SLOT_UNSHUFFLE, step, &all);
}

/* The digits of swizzle.comp. Row-major order has the bits of x, then those of y, then those of z. */
static uint64_t permutation(const struct dstor_stages *stages)
{
	struct dstor_tile_masks masks = dstor_swizzle_masks(stages->swizzle, stages->element_bytes);
	bool to_rows = dstor_swizzle_gives_rows(stages->swizzle);
	uint64_t in_turn = masks.x >> UNIT_BITS | (uint64_t)masks.y << (TILE_BITS - UNIT_BITS) |
			   (uint64_t)masks.z << (2 * TILE_BITS - UNIT_BITS);
	uint64_t digits = 0;

	for (uint64_t in_rows = 0; in_turn; in_rows++, in_turn &= in_turn - 1) {
		uint64_t swizzled = __builtin_ctzll(in_turn) % TILE_BITS;

		digits |= to_rows ? swizzled << 4 * in_rows : in_rows << 4 * swizzled;
	}
	return digits;
}

int dstor_gpu_plan_swizzle(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step, uint32_t tiles)
{
	uint64_t digits = permutation(step->stages),
		 end = tiles ? (uint64_t)tiles * TASK_BYTES : step->dest_size;
	struct stretch swizzled = {0, end, TASK_BYTES, {(uint32_t)digits, (uint32_t)(digits >> 32)}};
	struct stretch unchanged = {end, step->dest_size, TASK_BYTES, {0x76543210, 0xba98}};
	int r = rearrange(plan, DSTOR_GPU_SLOT_SWIZZLE, step, &swizzled);

	return r < 0 ? r : rearrange(plan, DSTOR_GPU_SLOT_SWIZZLE, step, &unchanged);
}

/* ---- Placement ---- */

struct route {
	struct dstor_gpu_plan *plan;
	unsigned slot;
	VkDeviceAddress source, dest;
};

/* A task takes several slices, or several rows of one, or a piece of one row. The box may be empty. */
static int copy_box(const struct route *route, const struct dstor_box *box)
{
	if (!box->row_bytes || !box->rows)
		return 0;

	uint64_t bytes = dstor_min(box->row_bytes, TASK_BYTES),
		 rows = dstor_min(box->rows, TASK_BYTES / bytes);
	uint64_t slices = TASK_BYTES / (bytes * rows);

	for (uint64_t z = 0; z < box->slices; z += slices)
		for (uint64_t y = 0; y < box->rows; y += rows)
			for (uint64_t x = 0; x < box->row_bytes; x += bytes) {
				struct dstor_gpu_task *task = dstor_gpu_plan_push(route->plan, route->slot);
				uint32_t words[] = {(uint32_t)dstor_min(bytes, box->row_bytes - x),
						    (uint32_t)dstor_min(rows, box->rows - y),
						    (uint32_t)dstor_min(slices, box->slices - z),
						    box->output_row_pitch,
						    box->output_slice_pitch,
						    box->dest_row_pitch,
						    box->dest_slice_pitch};

				if (!task)
					return -ENOMEM;
				task->source = route->source + box->output_offset +
					       z * box->output_slice_pitch + y * box->output_row_pitch + x;
				task->dest = route->dest + box->dest_offset + z * box->dest_slice_pitch +
					     y * box->dest_row_pitch + x;
				memcpy(task->words, words, sizeof(words));
			}
	return 0;
}

int dstor_gpu_plan_copy(struct dstor_gpu_plan *plan, unsigned slot, VkDeviceAddress source,
			VkDeviceAddress dest, uint32_t size)
{
	return copy_box(&(struct route){plan, slot, source, dest},
			&(struct dstor_box){.row_bytes = size, .rows = 1, .slices = 1});
}

/* The whole slices, the whole rows of the last one, and what there is of its last row. */
static int place_rows(const struct route *route, const struct dstor_rows *rows, uint32_t size)
{
	struct dstor_box box = dstor_rows_box(rows, 0, size);
	uint32_t whole_rows = size / rows->row_bytes, slice_rows = box.rows;

	box.slices = whole_rows / slice_rows;

	int r = copy_box(route, &box);

	box.output_offset = box.slices * slice_rows * box.row_bytes;
	box.dest_offset = (uint64_t)box.slices * box.dest_slice_pitch;
	box.slices = 1;
	box.rows = whole_rows % slice_rows;
	if (r == 0)
		r = copy_box(route, &box);

	box.output_offset += box.rows * box.row_bytes;
	box.dest_offset += (uint64_t)box.rows * box.dest_row_pitch;
	box.rows = 1;
	box.row_bytes = size % box.row_bytes;
	return r < 0 ? r : copy_box(route, &box);
}

int dstor_gpu_plan_place(struct dstor_gpu_plan *plan, const struct dstor_gpu_stream *stream,
			 VkDeviceAddress output)
{
	const struct dstor_pipeline *pipeline = stream->pipeline;
	struct route route = {plan, DSTOR_GPU_SLOT_PLACE, output + pipeline->keep_offset, stream->dest};
	int r = 0;

	if (pipeline->rows.row_bytes)
		return place_rows(&route, &pipeline->rows, pipeline->keep_size);
	if (!pipeline->box_count)
		return dstor_gpu_plan_copy(plan, route.slot, route.source, route.dest, pipeline->keep_size);
	for (size_t i = 0; r == 0 && i < pipeline->box_count; i++)
		r = copy_box(&route, &pipeline->boxes[i]);
	return r;
}

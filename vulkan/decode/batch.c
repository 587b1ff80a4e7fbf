/*
 * Records a plan. Its table holds the verdicts, and then each kernel's constants and tasks. The commands copy
 * it to device memory, and at last copy the verdicts back to the table's end.
 */
#include "base/util.h"
#include "vulkan/decode/internal.h"

#include <string.h>

enum {
	ALIGNMENT = 256,
	GRAIN = 64 * 1024,
};

struct room {
	struct dstor_vulkan_buffer buffer;
	uint64_t size;
};

struct dstor_gpu_batch {
	struct dstor_gpu_plan plan;
	struct room host_table, table, scratch;
	const uint32_t *verdicts; /* the device's, or NULL if it has had no task */
};

/* Offsets in the table. */
struct layout {
	uint64_t slots; /* that have tasks */
	uint64_t constants[DSTOR_GPU_SLOTS], tasks[DSTOR_GPU_SLOTS];
	uint64_t verdicts_size, size;
};

_Static_assert(sizeof(struct dstor_gpu_task) == 64, "as in kernel.glsl");

int dstor_gpu_batch_new(struct dstor_gpu_decoder *decoder, struct dstor_gpu_batch **out)
{
	struct dstor_gpu_batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return dstor_fail(ENOMEM, "out of memory for a batch of streams");
	batch->plan.decoder = decoder;
	batch->plan.scratch_max = dstor_min(decoder->limits_11.maxMemoryAllocationSize, 2 * DSTOR_GIB);
	*out = batch;
	return 0;
}

void dstor_gpu_batch_free(struct dstor_gpu_batch *batch)
{
	if (!batch)
		return;

	const struct dstor_vulkan *context = batch->plan.decoder->context;

	dstor_vulkan_buffer_deinit(&batch->host_table.buffer, context);
	dstor_vulkan_buffer_deinit(&batch->table.buffer, context);
	dstor_vulkan_buffer_deinit(&batch->scratch.buffer, context);
	dstor_gpu_plan_deinit(&batch->plan);
	free(batch);
}

void dstor_gpu_batch_reset(struct dstor_gpu_batch *batch)
{
	dstor_gpu_plan_reset(&batch->plan);
	batch->verdicts = NULL;
}

int dstor_gpu_batch_add(struct dstor_gpu_batch *batch, const struct dstor_gpu_stream *stream)
{
	int r = dstor_gpu_decoder_require(batch->plan.decoder, stream->pipeline);

	return r < 0 ? r : dstor_gpu_plan_add(&batch->plan, stream);
}

static const struct dstor_gpu_slot *compiled(const struct dstor_gpu_plan *plan, unsigned slot)
{
	return &plan->decoder->slots[slot == DSTOR_GPU_SLOT_FETCH ? DSTOR_GPU_SLOT_PLACE : slot];
}

static void lay_out(const struct dstor_gpu_plan *plan, struct layout *layout)
{
	layout->slots = 0;
	layout->verdicts_size = plan->stream_count * sizeof(*plan->verdicts);
	layout->size = dstor_align_up(layout->verdicts_size, ALIGNMENT);
	for (unsigned slot = 0; slot < DSTOR_GPU_SLOTS; slot++) {
		if (!plan->tasks[slot].count)
			continue;
		layout->slots |= (uint64_t)1 << slot;
		layout->constants[slot] = layout->size;
		layout->size += dstor_align_up(compiled(plan, slot)->kernel->constants_size, ALIGNMENT);
		layout->tasks[slot] = layout->size;
		layout->size +=
			dstor_align_up(plan->tasks[slot].count * sizeof(struct dstor_gpu_task), ALIGNMENT);
	}
}

/* With a half to spare, so that batches of like sizes soon stop allocating. */
static int make_room(struct dstor_gpu_batch *batch, struct room *room, uint64_t size)
{
	const struct dstor_vulkan *context = batch->plan.decoder->context;
	bool is_mapped = room == &batch->host_table;
	VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

	if (size <= room->size)
		return 0;
	if (!is_mapped)
		usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
	size = dstor_max(size, dstor_min(dstor_align_up(size + size / 2, GRAIN), batch->plan.scratch_max));
	dstor_vulkan_buffer_deinit(&room->buffer, context);

	int r = dstor_vulkan_buffer_init(&room->buffer, context, size, usage, is_mapped);

	room->size = r == 0 ? size : 0;
	return r;
}

static VkDeviceAddress relocate(const struct dstor_gpu_batch *batch, VkDeviceAddress address)
{
	uint64_t offset = address - DSTOR_GPU_SCRATCH_BASE;

	return offset <= batch->plan.scratch_size ? batch->scratch.buffer.address + offset : address;
}

static struct dstor_gpu_task *table_tasks(const struct dstor_gpu_batch *batch, const struct layout *layout,
					  unsigned slot)
{
	return (void *)(batch->host_table.buffer.bytes + layout->tasks[slot]);
}

static void fill_table(const struct dstor_gpu_batch *batch, const struct layout *layout)
{
	const struct dstor_gpu_plan *plan = &batch->plan;
	uint8_t *table = batch->host_table.buffer.bytes;

	memcpy(table, plan->verdicts, layout->verdicts_size);
	DSTOR_GPU_FOR_EACH_SLOT(slot, layout->slots) {
		const struct dstor_gpu_slot *kernel = compiled(plan, slot);
		struct dstor_gpu_task *tasks = table_tasks(batch, layout, slot);

		if (kernel->constants)
			memcpy(table + layout->constants[slot], kernel->constants,
			       kernel->kernel->constants_size);
		for (uint32_t i = 0; i < plan->tasks[slot].count; i++) {
			struct dstor_gpu_task task = plan->tasks[slot].items[i];

			task.source = relocate(batch, task.source);
			task.dest = relocate(batch, task.dest);
			task.pulled = relocate(batch, task.pulled);
			tasks[i] = task;
		}
	}
}

static void record_barrier(VkCommandBuffer commands)
{
	VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
	VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};

	vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_kernel(const struct dstor_gpu_batch *batch, const struct layout *layout, unsigned slot,
			  VkCommandBuffer commands)
{
	const struct dstor_gpu_decoder *decoder = batch->plan.decoder;
	const struct dstor_gpu_slot *kernel = compiled(&batch->plan, slot);
	VkDeviceAddress table = batch->table.buffer.address;
	uint32_t count = batch->plan.tasks[slot].count,
		 count_max = decoder->limits.maxComputeWorkGroupCount[0];

	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
	for (uint64_t first = 0; first < count; first += count_max) {
		struct dstor_gpu_dispatch dispatch = {.tasks = table + layout->tasks[slot] +
							       first * sizeof(struct dstor_gpu_task),
						      .verdicts = table,
						      .constants = table + layout->constants[slot]};

		vkCmdPushConstants(commands, decoder->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
				   sizeof(dispatch), &dispatch);
		vkCmdDispatch(commands, (uint32_t)dstor_min(count - first, count_max), 1, 1);
	}
}

int dstor_gpu_batch_record(struct dstor_gpu_batch *batch, VkCommandBuffer commands)
{
	struct layout layout;
	bool follows_codec = false;

	batch->verdicts = NULL;
	lay_out(&batch->plan, &layout);
	if (!layout.slots)
		return 0;

	int r = make_room(batch, &batch->host_table, layout.size + layout.verdicts_size);

	if (r == 0)
		r = make_room(batch, &batch->table, layout.size);
	if (r == 0)
		r = make_room(batch, &batch->scratch, batch->plan.scratch_size);
	if (r < 0)
		return r;
	fill_table(batch, &layout);

	VkBuffer host_table = batch->host_table.buffer.buffer, table = batch->table.buffer.buffer;

	vkCmdCopyBuffer(commands, host_table, table, 1, &(VkBufferCopy){.size = layout.size});
	DSTOR_GPU_FOR_EACH_SLOT(slot, layout.slots) {
		bool is_codec = slot >= DSTOR_GPU_SLOT_CODECS && slot < DSTOR_GPU_SLOT_UNSHUFFLE;

		if (!is_codec || !follows_codec)
			record_barrier(commands);
		record_kernel(batch, &layout, slot, commands);
		follows_codec = is_codec;
	}
	record_barrier(commands);
	vkCmdCopyBuffer(commands, table, host_table, 1,
			&(VkBufferCopy){.dstOffset = layout.size, .size = layout.verdicts_size});
	batch->verdicts = (const void *)(batch->host_table.buffer.bytes + layout.size);
	return 0;
}

int dstor_gpu_batch_verdict(const struct dstor_gpu_batch *batch, uint32_t number)
{
	return (batch->verdicts ? batch->verdicts : batch->plan.verdicts)[number] ? -EBADMSG : 0;
}

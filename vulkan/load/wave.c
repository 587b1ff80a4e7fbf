/* The commands of parts that have arrived. Barriers drain the device, so parts share them if they can. */
#include "base/cleanup.h"
#include "vulkan/load/store.h"

#include <string.h>

enum {
	COPIES_MAX = 512 /* in one command */
};

struct copies {
	VkCommandBuffer commands;
	const struct dstor_vulkan_part *part;
	uint32_t count;
	VkBufferImageCopy items[COPIES_MAX];
};

static VkImageLayout present_layout(const struct dstor_vulkan_job *job)
{
	return job->has_begun ? job->load.layout : job->load.old_layout;
}

static VkImageSubresourceRange range_of(const struct dstor_vulkan_job *job)
{
	return (VkImageSubresourceRange){
		VK_IMAGE_ASPECT_COLOR_BIT, job->region.first_mip + job->load.mip_shift, job->region.mip_count,
		job->region.first_layer + job->load.layer_shift, job->region.layer_count};
}

/* Tile @index of those that @print counts in @region. */
static struct dstor_texture_region one_tile(struct dstor_texture_region region,
					    const struct dstor_footprint *print, uint32_t index)
{
	region.tile_x += index % print->tiles_across;
	region.tile_y += index / print->tiles_across % print->tiles_down;
	region.tile_z += index / print->tiles_across / print->tiles_down;
	region.tiles_across = region.tiles_down = region.tiles_deep = 1;
	return region;
}

static VkBuffer source_of(const struct dstor_vulkan_part *part)
{
	return dstor_vulkan_staging_source(part->staging, part->is_on_device);
}

static void flush_copies(struct copies *copies)
{
	const struct dstor_vulkan_part *part = copies->part;

	if (copies->count)
		vkCmdCopyBufferToImage(copies->commands, source_of(part), part->job->load.image,
				       VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, copies->count, copies->items);
	copies->count = 0;
}

/* @copy has its place in staging and its pitches. Gives the bytes that it has as tight rows. */
static uint64_t add_copy(struct copies *copies, VkBufferImageCopy copy,
			 const struct dstor_texture_region *box, uint32_t layer, uint32_t mip)
{
	const struct dstor_vulkan_job *job = copies->part->job;
	const struct dstor_texture *texture = &job->texture;
	const VkExtent3D *extent = &copy.imageExtent;

	copy.imageSubresource = (VkImageSubresourceLayers){
		VK_IMAGE_ASPECT_COLOR_BIT, mip + job->load.mip_shift, layer + job->load.layer_shift, 1};
	dstor_vulkan_job_box(job, box, mip, &copy.imageOffset, &copy.imageExtent);
	copies->items[copies->count++] = copy;
	if (copies->count == COPIES_MAX)
		flush_copies(copies);
	return (uint64_t)((extent->width - 1) / texture->block_width + 1) *
	       ((extent->height - 1) / texture->block_height + 1) * extent->depth * texture->element_bytes;
}

static void copy_by_footprint(struct copies *copies, uint32_t layer, uint32_t mip)
{
	const struct dstor_vulkan_part *part = copies->part;
	const struct dstor_texture *texture = &part->job->texture;
	struct dstor_footprint print = dstor_vulkan_job_footprint(part->job, &part->region, layer, mip);
	bool is_tiles = part->region.form == DSTOR_FORM_TILES && print.tiles_across;
	uint32_t count = is_tiles ? print.tiles_across * print.tiles_down * print.tiles_deep : 1;
	VkBufferImageCopy copy = {
		.bufferOffset = part->offset + print.offset,
		.bufferRowLength =
			(uint32_t)(print.row_pitch / texture->element_bytes) * texture->block_width,
	};

	if (print.slices > 1)
		copy.bufferImageHeight =
			(uint32_t)(print.slice_pitch / print.row_pitch) * texture->block_height;
	for (uint32_t i = 0; i < count; i++, copy.bufferOffset += DSTOR_PAGE_BYTES) {
		struct dstor_texture_region box = is_tiles ? one_tile(part->region, &print, i) : part->region;

		add_copy(copies, copy, &box, layer, mip);
	}
}

/* An archive's mips arrive as tight rows, one after another. That spares the frame their footprints. */
static void copy_mips(struct copies *copies)
{
	const struct dstor_texture_region *region = &copies->part->region;
	VkBufferImageCopy next = {.bufferOffset = copies->part->offset};

	for (uint32_t layer = region->first_layer; layer < region->first_layer + region->layer_count;
	     layer++) {
		for (uint32_t mip = region->first_mip; mip < region->first_mip + region->mip_count; mip++) {
			if (copies->part->job->load.archive)
				next.bufferOffset += add_copy(copies, next, region, layer, mip);
			else
				copy_by_footprint(copies, layer, mip);
		}
	}
}

static void copy_to_buffer(VkCommandBuffer commands, const struct dstor_vulkan_part *part)
{
	const struct dstor_vulkan_load *load = &part->job->load;

	vkCmdCopyBuffer(commands, source_of(part), load->buffer, 1,
			&(VkBufferCopy){part->offset, load->buffer_offset + part->start, part->size});
}

/* One command for part @first, and for all later ones with its source and image. Those become NULL. */
static void copy_to_image(VkCommandBuffer commands, struct dstor_vulkan_wave *wave, uint32_t first)
{
	VkBuffer source = source_of(wave->parts[first]);
	struct copies copies;

	copies.commands = commands;
	copies.count = 0;
	for (uint32_t i = first; i < wave->count; i++) {
		if (wave->images[i] == wave->images[first] && wave->parts[i] &&
		    source_of(wave->parts[i]) == source) {
			copies.part = DSTOR_TAKE(wave->parts[i]);
			copy_mips(&copies);
		}
	}
	flush_copies(&copies);
}

static int bind_part(struct dstor_vulkan_batch *batch, const struct dstor_vulkan_part *part)
{
	const struct dstor_vulkan_job *job = part->job;
	const struct dstor_texture_region *all = &job->region;
	struct dstor_footprint print =
		dstor_vulkan_job_footprint(job, &part->region, all->first_layer, all->first_mip);
	VkImageSubresourceRange range = range_of(job);
	int r = 0;

	for (uint32_t i = 0; r == 0 && i < print.tiles_across * print.tiles_down * print.tiles_deep; i++) {
		struct dstor_texture_region tile = one_tile(part->region, &print, i);
		uint32_t row = (tile.tile_z - all->tile_z) * all->tiles_down + tile.tile_y - all->tile_y;
		struct dstor_vulkan_page page =
			job->pages[row * all->tiles_across + tile.tile_x - all->tile_x];
		VkSparseImageMemoryBind bind = {
			.subresource = {range.aspectMask, range.baseMipLevel, range.baseArrayLayer},
			.memory = page.memory,
			.memoryOffset = page.offset};

		dstor_vulkan_job_box(job, &tile, all->first_mip, &bind.offset, &bind.extent);
		r = dstor_vulkan_bind_tile(batch, job->load.image, &bind);
	}
	return r;
}

static bool overlap(uint64_t start, uint64_t size, uint64_t other_start, uint64_t other_size)
{
	return start < other_start + other_size && other_start < start + size;
}

/* From the mildest to the worst. */
enum relation {
	APART,
	SHARES_TRANSITION,
	MUST_FOLLOW,
};

/* Of two jobs for the same image, or for buffers. */
static enum relation relate(const struct dstor_vulkan_job *job, const struct dstor_vulkan_job *earlier)
{
	const struct dstor_vulkan_load *load = &job->load, *other = &earlier->load;

	if (load->buffer != other->buffer)
		return APART;
	if (load->buffer)
		return job != earlier && overlap(load->buffer_offset, job->size, other->buffer_offset,
						 earlier->size)
			       ? MUST_FOLLOW
			       : APART;
	if (job == earlier)
		return SHARES_TRANSITION;

	VkImageSubresourceRange a = range_of(job), b = range_of(earlier);

	if (!overlap(a.baseMipLevel, a.levelCount, b.baseMipLevel, b.levelCount) ||
	    !overlap(a.baseArrayLayer, a.layerCount, b.baseArrayLayer, b.layerCount))
		return APART;
	if (memcmp(&a, &b, sizeof(a)) != 0 || load->layout != other->layout ||
	    job->is_stored != earlier->is_stored || present_layout(job) != load->layout)
		return MUST_FOLLOW;
	return overlap(job->offset.x, job->extent.width, earlier->offset.x, earlier->extent.width) &&
			       overlap(job->offset.y, job->extent.height, earlier->offset.y,
				       earlier->extent.height) &&
			       overlap(job->offset.z, job->extent.depth, earlier->offset.z,
				       earlier->extent.depth)
		       ? MUST_FOLLOW
		       : SHARES_TRANSITION;
}

static void add_transition(struct dstor_vulkan_wave *wave, const struct dstor_vulkan_job *job)
{
	VkImageMemoryBarrier *before = &wave->before[wave->transition_count];
	VkImageMemoryBarrier *after = &wave->after[wave->transition_count++];
	VkAccessFlags access = job->is_stored ? VK_ACCESS_SHADER_WRITE_BIT : VK_ACCESS_TRANSFER_WRITE_BIT;

	*before = (VkImageMemoryBarrier){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
					 .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
					 .dstAccessMask = access,
					 .oldLayout = present_layout(job),
					 .newLayout = job->is_stored ? VK_IMAGE_LAYOUT_GENERAL
								     : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
					 .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
					 .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
					 .image = job->load.image,
					 .subresourceRange = range_of(job)};
	*after = *before;
	after->srcAccessMask = access;
	after->dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
	after->oldLayout = before->newLayout;
	after->newLayout = job->load.layout;
}

static bool has_bytes(const struct dstor_vulkan_part *part)
{
	return part->size && !part->job->result;
}

int dstor_vulkan_wave_add(struct dstor_vulkan_wave *wave, const struct dstor_vulkan_part *part)
{
	struct dstor_vulkan_job *job = part->job;
	enum relation relation = wave->count == DSTOR_VULKAN_WAVE_MAX ? MUST_FOLLOW : APART;

	for (uint32_t i = 0; i < wave->count && relation != MUST_FOLLOW; i++)
		if (wave->images[i] == job->load.image)
			relation = (enum relation)dstor_max(relation, relate(job, wave->parts[i]->job));
	if (relation == MUST_FOLLOW)
		dstor_vulkan_wave_flush(wave);
	if (job->load.image && relation != SHARES_TRANSITION)
		add_transition(wave, job);
	job->has_begun = true;
	wave->has_stores |= job->is_stored;
	wave->images[wave->count] = job->load.image;
	wave->parts[wave->count++] = part;
	if (!has_bytes(part))
		return 0;
	dstor_vulkan_staging_publish(part->staging, part->offset, part->size, part->is_on_device);
	return job->load.page_count ? bind_part(wave->batch, part) : 0;
}

static void copy_all(VkCommandBuffer commands, struct dstor_vulkan_wave *wave)
{
	const struct dstor_vulkan_part **parts = wave->parts;
	uint32_t count = wave->count;

	for (uint32_t i = 0; i < count; i++)
		if (!has_bytes(parts[i]))
			parts[i] = NULL;
	for (uint32_t i = 0; i < count; i++)
		if (parts[i] && parts[i]->job->is_stored)
			dstor_vulkan_store(wave->batch, DSTOR_TAKE(parts[i]));
	for (uint32_t i = 0; i < count; i++) {
		if (parts[i] && parts[i]->job->load.buffer)
			copy_to_buffer(commands, parts[i]);
		else if (parts[i])
			copy_to_image(commands, wave, i);
	}
}

void dstor_vulkan_wave_flush(struct dstor_vulkan_wave *wave)
{
	if (!wave->count)
		return;

	VkCommandBuffer commands = dstor_vulkan_commands(wave->batch);
	VkPipelineStageFlags stages = VK_PIPELINE_STAGE_TRANSFER_BIT |
				      (wave->has_stores ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : 0);
	VkMemoryBarrier written = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				   .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
				   .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};

	if (wave->transition_count)
		vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 0, NULL, 0,
				     NULL, wave->transition_count, wave->before);
	copy_all(commands, wave);
	vkCmdPipelineBarrier(commands, stages, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &written, 0, NULL,
			     wave->transition_count, wave->after);
	wave->count = wave->transition_count = 0;
	wave->has_stores = false;
}

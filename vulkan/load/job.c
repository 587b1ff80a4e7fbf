#include "vulkan/load/job.h"

#include "archive/region.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "vulkan/load/store.h"

#include <inttypes.h>
#include <string.h>

enum {
	LOAD_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_vulkan_load, result),
	PART_STREAMS_MAX = 4096,
	PAGES_MAX = 1 << 24,
};

struct dstor_footprint dstor_vulkan_job_footprint(const struct dstor_vulkan_job *job,
						  const struct dstor_texture_region *region, uint32_t layer,
						  uint32_t mip)
{
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	/* The job's region has passed, so this cannot fail. */
	dstor_texture_footprint(&job->texture, region, layer, mip, &print);
	return print;
}

/* How much lies within a mip of @tiles tiles from @start on, or of all the rest if that is 0. */
static uint32_t clip(uint32_t side, uint32_t mip, uint32_t start, uint32_t tiles, uint32_t tile_side)
{
	return (uint32_t)dstor_min(dstor_max(side >> mip, 1) - start, tiles ? tiles * tile_side : UINT32_MAX);
}

void dstor_vulkan_job_box(const struct dstor_vulkan_job *job, const struct dstor_texture_region *region,
			  uint32_t mip, VkOffset3D *offset, VkExtent3D *extent)
{
	const struct dstor_texture *texture = &job->texture;
	VkOffset3D shift = job->load.texel_shift;
	uint32_t x = region->tile_x * job->tile.width, y = region->tile_y * job->tile.height,
		 z = region->tile_z * job->tile.depth;

	*offset = (VkOffset3D){(int32_t)(x + shift.x), (int32_t)(y + shift.y), (int32_t)(z + shift.z)};
	*extent = (VkExtent3D){clip(texture->width, mip, x, region->tiles_across, job->tile.width),
			       clip(texture->height, mip, y, region->tiles_down, job->tile.height),
			       clip(texture->depth, mip, z, region->tiles_deep, job->tile.depth)};
}

static int check_fields(const struct dstor_vulkan_load *load)
{
	bool shifts = load->mip_shift | load->layer_shift | load->texel_shift.x | load->texel_shift.y |
		      load->texel_shift.z;

	if (load->flags & ~DSTOR_VULKAN_LOAD_FLAGS)
		return dstor_fail(EINVAL, "the load sets an unknown flag");
	if (!load->request == !load->archive)
		return dstor_fail(EINVAL, "a load needs either a request or an archive");
	if (!load->buffer == !load->image)
		return dstor_fail(EINVAL, "a load needs either a buffer or an image");
	if (load->request &&
	    (load->name || load->asset || load->flags || load->asset_offset || load->asset_size))
		return dstor_fail(EINVAL,
				  "flags, name and the asset fields are for an archive, not a request");
	if (load->buffer &&
	    (load->texture || load->region || shifts || load->old_layout || load->layout || load->page_count))
		return dstor_fail(EINVAL, "texture, region, shifts, layouts and pages are for an image");
	if (load->buffer && load->flags & DSTOR_VULKAN_LOAD_STORAGE_IMAGE)
		return dstor_fail(EINVAL, "DSTOR_VULKAN_LOAD_STORAGE_IMAGE is for an image");
	if (load->image && (load->buffer_offset || load->asset_offset || load->asset_size))
		return dstor_fail(EINVAL, "buffer_offset, asset_offset and asset_size are for a buffer");
	if (load->image && !load->texture != !load->request)
		return dstor_fail(EINVAL,
				  "a request for an image needs a texture, and an archive has its own");
	if (load->image &&
	    (load->layout == VK_IMAGE_LAYOUT_UNDEFINED || load->layout == VK_IMAGE_LAYOUT_PREINITIALIZED))
		return dstor_fail(EINVAL, "layout must be one that the image can be left in");
	if (!load->pages != !load->page_count || load->page_count > PAGES_MAX)
		return dstor_fail(EINVAL, "pages need a page_count of 1 to %d, and that needs pages",
				  PAGES_MAX);
	return 0;
}

static int take_request(struct dstor_vulkan_job *job)
{
	const struct dstor_request *request = &job->request;

	job->request = *job->load.request;
	job->size = request->dest_size;
	if (request->dest_buffer || request->dest_offset || request->dest_row_bytes ||
	    request->dest_row_pitch || request->dest_slice_rows || request->dest_slice_pitch ||
	    request->dest_box_count || request->dest_boxes || request->flags & DSTOR_REQUEST_DEST_PAGES)
		return dstor_fail(EINVAL, "of the request's dest_ fields, only dest_size may be set");
	return 0;
}

static int take_asset(struct dstor_vulkan_job *job)
{
	struct dstor_vulkan_load *load = &job->load;
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = dstor_vulkan_relay(load->name ? dstor_archive_find(load->archive, load->name, &asset)
					      : dstor_archive_asset(load->archive, load->asset, &asset));

	if (r < 0)
		return r;
	if (!dstor_range_fits(load->asset_offset, load->asset_size, asset.size))
		return dstor_fail(EINVAL, "%" PRIu64 " bytes at %" PRIu64 " pass the %" PRIu64 " of '%s'",
				  load->asset_size, load->asset_offset, asset.size, asset.name);
	load->asset = asset.index;
	job->size = load->asset_size ? load->asset_size : asset.size - load->asset_offset;
	if (load->buffer && asset.stream_count)
		job->part_limit = asset.size / asset.stream_count * PART_STREAMS_MAX;
	return 0;
}

/* Vulkan counts pitches in elements and rows. */
static int check_request_fits(const struct dstor_vulkan_job *job, uint64_t size)
{
	const struct dstor_texture_region *region = &job->region;
	bool is_padded =
		region->row_pitch | region->row_alignment | region->slice_pitch | region->mip_alignment;

	if (is_padded ? job->size < size : job->size != size)
		return dstor_fail(EINVAL, "dest_size is %" PRIu64 ", but the region has %" PRIu64 " bytes",
				  job->size, size);
	if ((region->row_pitch | region->slice_pitch) % job->texture.element_bytes)
		return dstor_fail(EINVAL, "the pitches must be multiples of the element's %u bytes",
				  job->texture.element_bytes);
	for (uint32_t mip = region->first_mip; mip < region->first_mip + region->mip_count; mip++) {
		struct dstor_footprint print =
			dstor_vulkan_job_footprint(job, region, region->first_layer, mip);

		if (print.slices > 1 && print.slice_pitch % print.row_pitch)
			return dstor_fail(EINVAL, "slice_pitch is no multiple of the row pitch of mip %u",
					  mip);
	}
	return 0;
}

static void fill_in_counts(struct dstor_texture_region *region, const struct dstor_texture *texture)
{
	if (!region->layer_count)
		region->layer_count = texture->layers - region->first_layer;
	if (region->tiles_across) {
		region->mip_count = 1;
		region->tiles_down += !region->tiles_down;
		region->tiles_deep += !region->tiles_deep;
	} else if (!region->mip_count) {
		region->mip_count = texture->mips - region->first_mip;
	}
}

/* A caller's texture need not say its tile's shape, but the pitches of tiles do. */
static VkExtent3D tile_shape(const struct dstor_vulkan_job *job)
{
	const struct dstor_texture *texture = &job->texture;
	struct dstor_footprint print = dstor_vulkan_job_footprint(job, NULL, 0, 0);

	if (!print.tiles_across)
		return (VkExtent3D){0};
	return (VkExtent3D){(uint32_t)print.row_pitch / texture->element_bytes * texture->block_width,
			    (uint32_t)(print.slice_pitch / print.row_pitch) * texture->block_height,
			    (uint32_t)(DSTOR_PAGE_BYTES / print.slice_pitch)};
}

static int take_region(struct dstor_vulkan_job *job)
{
	const struct dstor_vulkan_load *load = &job->load;
	struct dstor_texture_region *region = &job->region;
	uint64_t size = 0;
	int r = dstor_versioned_read(region, sizeof(*region), DSTOR_REGION_FIRST_SIZE, load->region);

	job->texture.struct_size = sizeof(job->texture);
	if (r == 0 && load->request)
		r = dstor_versioned_read(&job->texture, sizeof(job->texture), DSTOR_TEXTURE_FIRST_SIZE,
					 load->texture);
	else if (r == 0)
		r = dstor_vulkan_relay(dstor_archive_texture(load->archive, load->asset, &job->texture));
	if (r < 0)
		return r;

	job->texture.struct_size = sizeof(job->texture);
	region->struct_size = sizeof(*region);
	if (load->archive) {
		/* As rows, a mip is one copy, however many tiles it has. */
		region->form = DSTOR_FORM_LINEAR;
		region->row_pitch = region->row_alignment = region->slice_pitch = region->mip_alignment = 0;
	}
	r = dstor_vulkan_relay(dstor_texture_size(&job->texture, region, &size));
	if (r < 0)
		return r;
	fill_in_counts(region, &job->texture);
	job->tile = tile_shape(job);
	dstor_vulkan_job_box(job, region, region->first_mip, &job->offset, &job->extent);
	return load->request ? check_request_fits(job, size) : 0;
}

static bool is_aligned(VkOffset3D offset, VkExtent3D unit)
{
	return !(offset.x % (int32_t)unit.width | offset.y % (int32_t)unit.height |
		 offset.z % (int32_t)unit.depth);
}

static int check_shifts(const struct dstor_vulkan_job *job)
{
	const struct dstor_vulkan_load *load = &job->load;
	VkOffset3D shift = load->texel_shift;

	if ((int64_t)job->region.first_mip + load->mip_shift < 0 ||
	    (int64_t)job->region.first_layer + load->layer_shift < 0 ||
	    (job->offset.x | job->offset.y | job->offset.z) < 0)
		return dstor_fail(EINVAL, "a shift moves the region to before the start of the image");
	if (shift.x | shift.y | shift.z && job->region.mip_count > 1)
		return dstor_fail(EINVAL, "texel_shift needs a region of one mip, not of %u",
				  job->region.mip_count);
	if (!is_aligned(shift, (VkExtent3D){job->texture.block_width, job->texture.block_height, 1}))
		return dstor_fail(EINVAL, "texel_shift must be in whole blocks of %ux%u",
				  job->texture.block_width, job->texture.block_height);
	return 0;
}

static int take_pages(struct dstor_vulkan_job *job, uint32_t capabilities)
{
	const struct dstor_texture_region *region = &job->region;
	uint64_t tiles = (uint64_t)region->tiles_across * region->tiles_down * region->tiles_deep;
	uint32_t count = job->load.page_count, dimensions = job->texture.dimensions;

	if (!(capabilities & (dimensions == 3 ? DSTOR_VULKAN_CAP_SPARSE_3D : DSTOR_VULKAN_CAP_SPARSE_2D)))
		return dstor_fail(ENOTSUP,
				  "sparse residency of %uD images is not enabled on this queue family",
				  dimensions);
	if (!tiles || region->layer_count > 1)
		return dstor_fail(EINVAL, "pages need a box of tiles in one layer");
	if (count != tiles)
		return dstor_fail(EINVAL, "page_count is %u, but the box has %" PRIu64 " tiles", count,
				  tiles);
	if (!is_aligned(job->load.texel_shift, job->tile))
		return dstor_fail(EINVAL, "with pages, texel_shift must be in whole tiles");
	memcpy(job->pages, job->load.pages, count * sizeof(*job->pages));
	for (uint32_t i = 0; i < count; i++)
		if (!job->pages[i].memory || job->pages[i].offset % DSTOR_PAGE_BYTES)
			return dstor_fail(EINVAL,
					  "page %u needs memory, and an offset in multiples of 64 KiB", i);
	return 0;
}

int dstor_vulkan_job_new(const struct dstor_vulkan_load *load, uint32_t capabilities,
			 struct dstor_vulkan_job **out)
{
	struct dstor_vulkan_load ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), LOAD_FIRST_SIZE, load);

	if (r == 0)
		r = check_fields(&ours);
	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_freep)
	struct dstor_vulkan_job *job = calloc(1, sizeof(*job) + ours.page_count * sizeof(*job->pages));

	if (!job)
		return dstor_fail(ENOMEM, "no memory for a load");
	job->load = ours;
	job->part_limit = UINT64_MAX;
	r = ours.request ? take_request(job) : take_asset(job);
	if (r == 0 && ours.image)
		r = take_region(job);
	if (r == 0 && ours.image)
		r = check_shifts(job);
	if (r == 0 && ours.page_count)
		r = take_pages(job, capabilities);
	if (r < 0)
		return r;
	job->is_stored = capabilities & DSTOR_VULKAN_CAP_STORE_IMAGES &&
			 dstor_vulkan_may_store(&job->texture, ours.flags);
	*out = DSTOR_TAKE(job);
	return 0;
}

/* Walks a stream's sheets, and makes a task of each patch. The shader checks each patch's body. */
#include "vulkan/decode/bcpack/bcpack.h"

#include "base/util.h"
#include "codec/bcpack/model/sheet.h"
#include "codec/bcpack/model/wave.h"
#include "vulkan/decode/bcpack/constants.h"
#include "vulkan/decode/bcpack_bc1_spirv.h"
#include "vulkan/decode/bcpack_bc2_spirv.h"
#include "vulkan/decode/bcpack_bc3_spirv.h"
#include "vulkan/decode/bcpack_bc4_spirv.h"
#include "vulkan/decode/bcpack_bc5_spirv.h"
#include "vulkan/decode/bcpack_bc6h_spirv.h"
#include "vulkan/decode/bcpack_bc7_spirv.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

enum {
	SHARED_BYTES = 16 * 1024, /* of any format, without subgroups too */
	TABLES_STEPS = 16,	  /* that take as long as a patch's tables can */
};

struct walk {
	struct dstor_gpu_plan *plan;
	const struct dstor_gpu_step *step;
	uint32_t block_bytes;
	uint32_t position, written;
};

/* Where a sheet's rows go. */
struct rows {
	VkDeviceAddress first;
	uint32_t pitch;
};

/* BC7 comes first. Its patches take longest, so they should not be a batch's last. */
static unsigned kernel_of(const struct dstor_stages *stages)
{
	return DSTOR_BLOCK_BC7 - stages->block_format;
}

static bool take_number(struct walk *walk, uint32_t size, uint32_t *number)
{
	if (!dstor_range_fits(walk->position, size, walk->step->source_size))
		return false;
	*number = 0;
	memcpy(number, walk->step->bytes + walk->position, size);
	*number = le32toh(*number);
	walk->position += size;
	return true;
}

/* False if the shader cannot write there. */
static bool place_sheet(const struct walk *walk, struct bcpack_sheet sheet, struct rows *rows)
{
	const struct dstor_gpu_step *step = walk->step;
	uint32_t row_bytes = sheet.columns * walk->block_bytes;

	if (step->row_bytes == step->row_pitch)
		*rows = (struct rows){step->dest + walk->written, row_bytes};
	else if (step->row_bytes == row_bytes && walk->written % row_bytes == 0)
		*rows = (struct rows){step->dest + (uint64_t)(walk->written / row_bytes) * step->row_pitch,
				      step->row_pitch};
	else
		return false;
	return (rows->first | rows->pitch) % walk->block_bytes == 0;
}

/* What a patch's header says. A stored one has no steps. */
static bool take_header(struct walk *walk, const struct bcpack_patch *patch, uint32_t *size,
			struct bcpack_geometry *used)
{
	uint32_t method, columns, rows;

	if (!take_number(walk, BCPACK_PATCH_SIZE_BYTES, size) || *size < BCPACK_PATCH_HEADER_BYTES ||
	    !take_number(walk, 1, &method) || !take_number(walk, 1, &columns) ||
	    !take_number(walk, 2, &rows) || columns > patch->columns || rows > patch->rows)
		return false;

	uint32_t stored_size = columns * rows * walk->block_bytes;

	*size -= BCPACK_PATCH_HEADER_BYTES;
	if (method == BCPACK_CODED && *size > 0 && *size < stored_size)
		*used = dstor_bcpack_geometry(columns, rows);
	else if (method == BCPACK_STORED && *size == stored_size)
		*used = (struct bcpack_geometry){.columns = columns, .rows = rows};
	else
		return false;
	return dstor_range_fits(walk->position, *size, walk->step->source_size);
}

/* In 65536ths, rounded up. The shader divides numbers up to 128 with it, which comes out exact. */
static uint32_t reciprocal_of(uint32_t divisor)
{
	return divisor ? UINT16_MAX / divisor + 1 : 0;
}

static int add_patch(struct walk *walk, struct bcpack_sheet sheet, struct rows rows,
		     const struct bcpack_patch *patch)
{
	const struct dstor_gpu_step *step = walk->step;
	struct bcpack_geometry used;
	uint32_t size;

	if (!take_header(walk, patch, &size, &used))
		return -EBADMSG;

	ssize_t last_row = bcpack_block_number(sheet, patch, 0, patch->rows - 1);
	struct dstor_gpu_task task = {
		.source = step->source + walk->position,
		.dest = rows.first + (uint64_t)patch->y * rows.pitch + (uint64_t)patch->x * walk->block_bytes,
		.source_size = size,
		.words = {
			patch->columns | patch->rows << 16,
			used.columns | used.rows << 16,
			used.steps | used.lanes << 16,
			last_row < 0 ? 0
				     : sheet.blocks - (uint32_t)last_row, /* the sheet may end in that row */
			rows.pitch,
			reciprocal_of(used.columns),
			reciprocal_of(used.steps),
		}};
	/* A step takes as long for one lane as for all. */
	uint32_t cost = used.steps ? (TABLES_STEPS + used.steps) * BCPACK_LANES * walk->block_bytes : 0;

	walk->position += size;
	return dstor_gpu_plan_task(walk->plan, kernel_of(step->stages), task, cost);
}

static int add_sheet(struct walk *walk)
{
	struct bcpack_sheet sheet;
	struct rows rows;
	int r = 0;

	if (!take_number(walk, 2, &sheet.columns) || !take_number(walk, 4, &sheet.blocks) || !sheet.columns ||
	    !sheet.blocks || sheet.blocks > (walk->step->dest_size - walk->written) / walk->block_bytes)
		return -EBADMSG;
	if (!place_sheet(walk, sheet, &rows))
		return -ENOTSUP;
	for (struct bcpack_patch patch = {0}; r == 0 && bcpack_next_patch(sheet, &patch);)
		r = add_patch(walk, sheet, rows, &patch);
	walk->written += sheet.blocks * walk->block_bytes;
	return r;
}

static int plan_stream(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step)
{
	unsigned format = step->stages->block_format;
	struct walk walk = {plan, step, dstor_bcpack_formats[format].block_bytes, 0, 0};
	uint32_t first;
	int r = take_number(&walk, 1, &first) && first == (BCPACK_VERSION << 4 | format) ? 0 : -EBADMSG;

	while (r == 0 && walk.position < step->source_size)
		r = add_sheet(&walk);
	return r == 0 && walk.written != step->dest_size ? -EBADMSG : r;
}

static uint32_t kernels_for(const struct dstor_stages *stages)
{
	return 1U << kernel_of(stages);
}

#define KERNEL(format, code)                                                                                \
	{                                                                                                   \
		.name = "bcpack " #format, .spirv = (code), .spirv_size = sizeof(code),                     \
		.variant = DSTOR_BLOCK_##format, .invocations = BCPACK_LANES, .shared_bytes = SHARED_BYTES, \
		.subgroup_operations = VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |      \
				       VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT,                            \
		.subgroup_sizes = BCPACK_GROUP_LANES, .pulls = true,                                        \
		.constants_size = sizeof(struct dstor_gpu_bcpack_constants),                                \
		.fill_constants = dstor_gpu_bcpack_fill_constants,                                          \
	}

static const struct dstor_gpu_kernel kernels[] = {
	KERNEL(BC7, dstor_bcpack_bc7_spirv), KERNEL(BC6H, dstor_bcpack_bc6h_spirv),
	KERNEL(BC5, dstor_bcpack_bc5_spirv), KERNEL(BC4, dstor_bcpack_bc4_spirv),
	KERNEL(BC3, dstor_bcpack_bc3_spirv), KERNEL(BC2, dstor_bcpack_bc2_spirv),
	KERNEL(BC1, dstor_bcpack_bc1_spirv),
};

const struct dstor_gpu_codec dstor_gpu_bcpack = {kernels, DSTOR_COUNT_OF(kernels), kernels_for, plan_stream};

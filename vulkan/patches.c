#include "vulkan/patches.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/bcpack/model/sheet.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
	BLOCK_BYTES = 8
};

/* The shader's positions have 32 bits, and a corrupt patch takes them some way past its end. */
#define SOURCE_BYTES_MAX (4 * DSTOR_GIB - DSTOR_MIB)
#define DEST_BYTES_MAX (4 * DSTOR_GIB)

struct walk {
	struct dstor_gpu_patches *patches;
	const uint8_t *bytes;
	struct dstor_gpu_stream stream;
	size_t position, written;
};

static bool take_number(struct walk *walk, size_t size, uint32_t *number)
{
	if (!dstor_range_fits(walk->position, size, walk->stream.size))
		return false;
	*number = 0;
	memcpy(number, walk->bytes + walk->position, size);
	*number = le32toh(*number);
	walk->position += size;
	return true;
}

static int append(struct dstor_gpu_patches *patches, struct dstor_gpu_patch patch)
{
	if (patches->count == patches->capacity) {
		size_t capacity = 2 * patches->capacity + 64;
		void *items = reallocarray(patches->items, capacity, sizeof(patch));

		if (!items)
			return dstor_fail(ENOMEM, "out of memory for %zu patches", capacity);
		patches->items = items;
		patches->capacity = capacity;
	}
	patches->items[patches->count++] = patch;
	return 0;
}

static int add_patch(struct walk *walk, struct bcpack_sheet sheet, const struct bcpack_patch *patch)
{
	uint32_t size;

	if (!take_number(walk, BCPACK_PATCH_SIZE_BYTES, &size) || size < BCPACK_PATCH_HEADER_BYTES ||
	    !dstor_range_fits(walk->position, size, walk->stream.size))
		return dstor_fail(EBADMSG, "a bcpack patch is cut short at byte %zu", walk->position);

	uint32_t start = (uint32_t)(walk->stream.source_offset + walk->position);
	uint32_t sheet_start = (uint32_t)((walk->stream.dest_offset + walk->written) / BLOCK_BYTES);
	uint32_t first = (uint32_t)dstor_min((uint64_t)patch->y * sheet.columns + patch->x, sheet.blocks);

	walk->position += size;
	return append(walk->patches,
		      (struct dstor_gpu_patch){start, start + size, sheet_start + first, sheet.columns,
					       sheet.blocks - first, patch->columns, patch->rows});
}

static int add_sheet(struct walk *walk)
{
	struct bcpack_sheet sheet;
	int r = 0;

	if (!take_number(walk, 2, &sheet.columns) || !take_number(walk, 4, &sheet.blocks) || !sheet.columns ||
	    !sheet.blocks)
		return dstor_fail(EBADMSG, "a bcpack sheet is empty or cut short at byte %zu",
				  walk->position);
	if (sheet.blocks > (walk->stream.capacity - walk->written) / BLOCK_BYTES)
		return dstor_fail(ENOSPC, "a bcpack stream gives more than %zu bytes", walk->stream.capacity);
	for (struct bcpack_patch patch = {0}; r == 0 && bcpack_next_patch(sheet, &patch);)
		r = add_patch(walk, sheet, &patch);
	walk->written += (size_t)sheet.blocks * BLOCK_BYTES;
	return r;
}

ssize_t dstor_gpu_patches_add(struct dstor_gpu_patches *patches, const uint8_t *bytes,
			      struct dstor_gpu_stream stream)
{
	struct walk walk = {patches, bytes, stream, .position = 1};
	size_t count = patches->count;
	int r = 0;

	if (!dstor_range_fits(stream.source_offset, stream.size, SOURCE_BYTES_MAX) ||
	    !dstor_range_fits(stream.dest_offset, stream.capacity, DEST_BYTES_MAX))
		return dstor_fail(E2BIG, "a stream or its output lies 4 GiB into its buffer");
	if (stream.dest_offset % BLOCK_BYTES)
		return dstor_fail(EINVAL, "the offset %zu is not that of a block", stream.dest_offset);
	if (!stream.size || bytes[0] != (BCPACK_VERSION << 4 | DSTOR_BLOCK_BC1))
		return dstor_fail(EBADMSG, "the stream is not BC1 in bcpack version %d", BCPACK_VERSION);

	while (r == 0 && walk.position < stream.size)
		r = add_sheet(&walk);
	if (r < 0)
		patches->count = count;
	return r < 0 ? r : (ssize_t)walk.written;
}

void dstor_gpu_patches_deinit(struct dstor_gpu_patches *patches)
{
	free(patches->items);
}

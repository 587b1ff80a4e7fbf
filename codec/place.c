#include "codec/place.h"

#include "base/error.h"
#include "base/util.h"

#include <inttypes.h>
#include <string.h>

static uint64_t slice_extent(uint32_t row_bytes, uint32_t rows, uint32_t row_pitch)
{
	return (uint64_t)(rows - 1) * row_pitch + row_bytes;
}

int dstor_rows_check(const struct dstor_rows *rows)
{
	if (!rows->row_bytes && (rows->row_pitch | rows->slice_rows | rows->slice_pitch))
		return dstor_fail(EINVAL, "a pitch or dest_slice_rows needs dest_row_bytes");
	if (rows->row_pitch < rows->row_bytes)
		return dstor_fail(EINVAL, "dest_row_pitch is %u, but a row has %u bytes", rows->row_pitch,
				  rows->row_bytes);
	if (!rows->slice_rows)
		return rows->slice_pitch ? dstor_fail(EINVAL, "dest_slice_pitch needs dest_slice_rows") : 0;

	uint64_t slice = slice_extent(rows->row_bytes, rows->slice_rows, rows->row_pitch);

	if (rows->slice_pitch < slice)
		return dstor_fail(EINVAL, "dest_slice_pitch is %u, but a slice spans %" PRIu64 " bytes",
				  rows->slice_pitch, slice);
	return 0;
}

uint64_t dstor_rows_extent(const struct dstor_rows *rows, uint32_t size)
{
	if (!rows->row_bytes || !size)
		return size;

	uint64_t row = (size - 1) / rows->row_bytes;
	uint64_t slice = rows->slice_rows ? row / rows->slice_rows : 0;

	return slice * rows->slice_pitch + (row - slice * rows->slice_rows) * rows->row_pitch +
	       (size - 1) % rows->row_bytes + 1;
}

struct dstor_box dstor_rows_box(const struct dstor_rows *rows, uint32_t output_offset, uint32_t size)
{
	uint32_t row_count = size ? (size - 1) / rows->row_bytes + 1 : 1;
	uint32_t slice_rows = rows->slice_rows ? rows->slice_rows : row_count;

	return (struct dstor_box){
		.output_offset = output_offset,
		.row_bytes = rows->row_bytes,
		.rows = slice_rows,
		.slices = (row_count - 1) / slice_rows + 1,
		.output_row_pitch = rows->row_bytes,
		.output_slice_pitch = rows->slice_rows * rows->row_bytes,
		.dest_row_pitch = rows->row_pitch,
		.dest_slice_pitch = rows->slice_pitch,
	};
}

/* Where a box lies in the output or in the destination. */
struct side {
	const char *name;
	uint64_t offset;
	uint32_t row_pitch;
	uint32_t slice_pitch;
	uint64_t limit;
};

static int check_side(const struct dstor_box *box, struct side side)
{
	uint64_t extent = slice_extent(box->row_bytes, box->rows, side.row_pitch);

	if (box->rows > 1 && side.row_pitch < box->row_bytes)
		return dstor_fail(EINVAL, "%s_row_pitch is %u, but a row has %u bytes", side.name,
				  side.row_pitch, box->row_bytes);
	if (box->slices > 1 && side.slice_pitch < extent)
		return dstor_fail(EINVAL, "%s_slice_pitch is %u, but a slice spans %" PRIu64 " bytes",
				  side.name, side.slice_pitch, extent);

	extent += (uint64_t)(box->slices - 1) * side.slice_pitch;
	if (!dstor_range_fits(side.offset, extent, side.limit))
		return dstor_fail(EINVAL,
				  "%" PRIu64 " bytes at %s_offset %" PRIu64 " pass the end, at %" PRIu64,
				  extent, side.name, side.offset, side.limit);
	return 0;
}

static int check_box(const struct dstor_box *box, uint32_t output_size, uint64_t dest_room)
{
	struct side output = {"output", box->output_offset, box->output_row_pitch, box->output_slice_pitch,
			      output_size};
	struct side dest = {"dest", box->dest_offset, box->dest_row_pitch, box->dest_slice_pitch, dest_room};

	if (!box->row_bytes || !box->rows || !box->slices)
		return dstor_fail(EINVAL, "row_bytes, rows and slices must each be at least 1");

	int r = check_side(box, output);

	return r < 0 ? r : check_side(box, dest);
}

int64_t dstor_boxes_check(const struct dstor_box *boxes, size_t count, uint32_t output_size,
			  uint64_t dest_room)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < count; i++) {
		if (check_box(&boxes[i], output_size, dest_room) < 0)
			return dstor_fail(EINVAL, "box %zu: %s", i, dstor_error_text());
		bytes += (int64_t)boxes[i].row_bytes * boxes[i].rows * boxes[i].slices;
		if (bytes > output_size)
			return dstor_fail(EINVAL, "the boxes hold more than the output's %u bytes",
					  output_size);
	}
	return bytes;
}

/* Of @count things, @pitch apart from @first on, how many end before @start for certain. */
static uint64_t count_before(uint64_t start, uint64_t first, uint32_t pitch, uint32_t count)
{
	return count > 1 && start > first ? (start - first) / pitch : 0;
}

void dstor_box_place(const struct dstor_box *box, const uint8_t *bytes, uint64_t start, uint64_t end,
		     uint8_t *dest)
{
	uint64_t slice = count_before(start, box->output_offset, box->output_slice_pitch, box->slices);

	for (; slice < box->slices; slice++) {
		uint64_t first = box->output_offset + slice * box->output_slice_pitch;
		uint64_t row = count_before(start, first, box->output_row_pitch, box->rows);
		uint64_t slice_place = box->dest_offset + slice * box->dest_slice_pitch;

		for (; row < box->rows; row++) {
			uint64_t row_start = first + row * box->output_row_pitch;
			uint64_t from = dstor_max(row_start, start);
			uint64_t to = dstor_min(row_start + box->row_bytes, end);

			if (row_start >= end)
				return;
			if (from < to)
				memcpy(dest + slice_place + row * box->dest_row_pitch + (from - row_start),
				       bytes + (from - start), to - from);
		}
	}
}

/* Puts a stream's output into rows at a pitch. Bytes between rows are never touched. */
#pragma once

#include <dstor/stages.h>

#include <stddef.h>

/* A run of bytes, cut into rows and those into slices. The last row and the last slice may be short. */
struct dstor_rows {
	uint32_t row_bytes; /* 0: the run stays whole */
	uint32_t row_pitch;
	uint32_t slice_rows; /* 0: there is one slice */
	uint32_t slice_pitch;
};

int dstor_rows_check(const struct dstor_rows *rows);

/* From the first to the last of @size bytes, once they are placed in checked @rows. */
uint64_t dstor_rows_extent(const struct dstor_rows *rows, uint32_t size);

/* The box that holds the @size bytes at @output_offset, and the rest of their last slice. */
struct dstor_box dstor_rows_box(const struct dstor_rows *rows, uint32_t output_offset, uint32_t size);

/* Judges boxes of an output that go into @dest_room bytes. Returns how many bytes they hold, or -EINVAL. */
int64_t dstor_boxes_check(const struct dstor_box *boxes, size_t count, uint32_t output_size,
			  uint64_t dest_room);

/* Places what a checked @box holds of the output's bytes from @start to @end, which are at @bytes. */
void dstor_box_place(const struct dstor_box *box, const uint8_t *bytes, uint64_t start, uint64_t end,
		     uint8_t *dest);

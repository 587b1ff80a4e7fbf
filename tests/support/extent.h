#pragma once

#include "base/util.h"
#include "codec/pipeline.h"

/* From the start of the destination to the last byte that @pipeline writes. */
static inline uint64_t test_pipeline_extent(const struct dstor_pipeline *pipeline)
{
	uint64_t extent = pipeline->box_count ? 0 : dstor_rows_extent(&pipeline->rows, pipeline->keep_size);

	for (size_t i = 0; i < pipeline->box_count; i++) {
		const struct dstor_box *box = &pipeline->boxes[i];

		extent = dstor_max(extent,
				   box->dest_offset + (uint64_t)(box->slices - 1) * box->dest_slice_pitch +
					   (uint64_t)(box->rows - 1) * box->dest_row_pitch + box->row_bytes);
	}
	return extent;
}

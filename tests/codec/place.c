/* Rows, slices, boxes and partial swizzles, against the formulas of <dstor/stages.h> a byte at a time. */
#include "base/util.h"
#include "tests/codec/harness.h"
#include "tests/codec/model.h"

#include <libdeflate.h>
#include <string.h>

enum {
	TILE = 64 * 1024,
	OUTPUT_MAX = 4 * TILE,
	DEST_MAX = 8 * 1024 * 1024,
	BOXES = 6,
	ROUNDS = 200,
};

static uint8_t output[OUTPUT_MAX], expected[DEST_MAX];
static uint64_t state;

/* From 1 to @limit, and as often small as large. */
static uint32_t up_to(uint32_t limit)
{
	return 1 + (uint32_t)test_random_below(&state, dstor_min(limit, 1U << test_random_below(&state, 20)));
}

static uint32_t below(uint32_t limit)
{
	return (uint32_t)test_random_below(&state, limit);
}

/* Any stages, with some tiles swizzled and a rest that is not. Returns the source. */
static const uint8_t *make_stream(struct dstor_pipeline *pipeline)
{
	static uint8_t unswizzled[OUTPUT_MAX], shuffled[OUTPUT_MAX];
	struct dstor_stages stages = {.compression = below(2) ? DSTOR_COMPRESSION_LZ4 : 0,
				      .shuffle = (uint8_t)below(2),
				      .swizzle = below(2) ? (uint8_t)(1 + below(4)) : 0,
				      .block_format = (uint8_t)model_formats[below(4)],
				      .element_bytes = (uint8_t)(1 << below(5))};
	uint16_t tiles = stages.swizzle ? (uint16_t)(1 + below(2)) : 0;
	size_t size = tiles * TILE + 16 * (up_to(2 * TILE / 16) - !!tiles), source_size = size;
	const uint8_t *source = memcpy(unswizzled, output, size);

	if (tiles)
		model_swizzle_source(stages.swizzle, stages.element_bytes, output, unswizzled, tiles * TILE);
	if (stages.shuffle) {
		model_shuffle(stages.shuffle, stages.block_format, source, shuffled, size);
		source = shuffled;
	}
	if (stages.compression)
		source = harness_compress(stages.compression, 1, source, size, &source_size);
	*pipeline = harness_pipeline(stages, source_size, size);
	pipeline->swizzle_tiles = tiles;
	pipeline->check_output = below(2);
	pipeline->crc32 = libdeflate_crc32(0, output, size);
	return source;
}

/* Each of these fills in @expected, and returns the end of the last byte there. */
static size_t expect_rows(struct dstor_pipeline *pipeline)
{
	struct dstor_rows *rows = &pipeline->rows;
	size_t end = 0;

	if (below(2)) {
		pipeline->keep_offset = below(pipeline->output_size);
		pipeline->keep_size = up_to(pipeline->output_size - pipeline->keep_offset + 1) - 1;
	}
	if (below(8)) {
		rows->row_bytes = up_to(OUTPUT_MAX);
		rows->row_pitch = rows->row_bytes + below(9);
		rows->slice_rows = below(2) ? up_to(100) : 0;
	}
	if (rows->slice_rows)
		rows->slice_pitch = (rows->slice_rows - 1) * rows->row_pitch + rows->row_bytes + below(9);

	for (size_t i = 0, x = 0, y = 0, z = 0; i < pipeline->keep_size; i++) {
		end = z * rows->slice_pitch + y * rows->row_pitch + x + 1;
		expected[end - 1] = output[pipeline->keep_offset + i];
		if (++x != rows->row_bytes)
			continue;
		x = 0;
		if (++y == rows->slice_rows) {
			y = 0;
			z++;
		}
	}
	cr_assert_eq(dstor_rows_extent(rows, pipeline->keep_size), end);
	return end;
}

static struct dstor_box random_box(uint32_t output_size, size_t dest_offset)
{
	struct dstor_box box = {.output_offset = below(output_size), .dest_offset = dest_offset};
	uint32_t room = output_size - box.output_offset;

	box.output_slice_pitch = up_to(room);
	box.output_row_pitch = up_to(box.output_slice_pitch);
	box.row_bytes = up_to(box.output_row_pitch);
	box.rows = up_to(box.output_slice_pitch / box.output_row_pitch);
	box.slices = up_to(room / box.output_slice_pitch);
	box.dest_row_pitch = box.row_bytes + below(9);
	box.dest_slice_pitch = box.rows * box.dest_row_pitch + below(9);
	if (box.rows == 1)
		box.output_row_pitch = box.dest_row_pitch = below(2);
	if (box.slices == 1)
		box.output_slice_pitch = box.dest_slice_pitch = below(2);
	return box;
}

static size_t expect_boxes(struct dstor_pipeline *pipeline)
{
	static struct dstor_box boxes[BOXES];
	size_t end = 0;

	pipeline->boxes = boxes;
	pipeline->keep_size = 0;
	for (uint32_t tries = up_to(BOXES); tries--;) {
		struct dstor_box b = random_box(pipeline->output_size, end + below(9));
		size_t size = (size_t)b.row_bytes * b.rows * b.slices;

		if (pipeline->keep_size + size > pipeline->output_size)
			continue;
		for (size_t i = 0; i < size; i++) {
			size_t x = i % b.row_bytes, y = i / b.row_bytes % b.rows,
			       z = i / b.row_bytes / b.rows;

			end = b.dest_offset + z * b.dest_slice_pitch + y * b.dest_row_pitch + x + 1;
			expected[end - 1] = output[b.output_offset + z * b.output_slice_pitch +
						   y * b.output_row_pitch + x];
		}
		pipeline->keep_size += (uint32_t)size;
		boxes[pipeline->box_count++] = b;
	}
	cr_assert_eq(dstor_boxes_check(boxes, pipeline->box_count, pipeline->output_size, end),
		     pipeline->keep_size);
	assert_fails(dstor_boxes_check(boxes, pipeline->box_count, pipeline->output_size, end - 1), EINVAL,
		     "pass the end");
	return end;
}

static void check_placements(size_t (*expect)(struct dstor_pipeline *))
{
	size_t end = DEST_MAX;

	state = test_seed();
	test_fill_compressible(output, sizeof(output), state);
	for (int round = 0; round < ROUNDS; round++) {
		struct dstor_pipeline pipeline;
		const uint8_t *source = make_stream(&pipeline);

		memset(expected, HARNESS_STALE, end);
		end = expect(&pipeline);

		struct outcome outcome =
			harness_run_into(harness_decoder(), &pipeline, source, end, HARNESS_STALE);

		cr_assert(outcome.result == 0 && memcmp(outcome.dest, expected, end) == 0, "round %d", round);
	}
}

Test(place, rows_and_slices_follow_any_stages)
{
	check_placements(expect_rows);
}

Test(place, boxes_follow_any_stages)
{
	check_placements(expect_boxes);
}

#define assert_box_refused(change, words)                                           \
	do {                                                                        \
		struct dstor_box box = {10, 4, 2, 0, 10, 40, 16, 64, 0};            \
		cr_assert_eq(dstor_boxes_check(&box, 1, 80, 122), 80);              \
		change;                                                             \
		assert_fails(dstor_boxes_check(&box, 1, 80, 122), EINVAL, (words)); \
	} while (0)

Test(place, a_bad_box_is_refused_with_its_cause)
{
	struct dstor_box twice[] = {{50, 1, 1, .dest_offset = 0}, {50, 1, 1, .dest_offset = 50}};

	assert_box_refused(box.row_bytes = 0, "box 0: row_bytes, rows and slices");
	assert_box_refused(box.rows = 0, "at least 1");
	assert_box_refused(box.slices = 0, "at least 1");
	assert_box_refused(box.output_offset = 1, "80 bytes at output_offset 1 pass the end, at 80");
	assert_box_refused(box.output_row_pitch = 9, "output_row_pitch is 9");
	assert_box_refused(box.output_slice_pitch = 39, "output_slice_pitch is 39");
	assert_box_refused(box.dest_row_pitch = 9, "dest_row_pitch is 9");
	assert_box_refused(box.dest_slice_pitch = 57, "a slice spans 58");
	assert_box_refused(box.dest_offset = UINT64_MAX, "dest_offset");
	assert_box_refused(box.slices = box.output_slice_pitch = UINT32_MAX, "output_offset");
	assert_box_refused(memset(&box, 0xff, sizeof(box)), "output_slice_pitch");
	assert_fails(dstor_boxes_check(twice, 2, 99, 100), EINVAL, "more than the output's 99");
}

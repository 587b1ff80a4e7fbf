/*
 * A request, its boxes and its source, judged and run as the engine does it: every decoder, shuffle,
 * swizzle and placement. The best vector level must agree with a scalar run that is placed afterwards.
 */
#include "base/util.h"
#include "codec/compress.h"
#include "codec/compression.h"
#include "engine/request.h"
#include "tests/bcpack/paint.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/extent.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>

enum {
	TILE = 64 * 1024,
	OUTPUT_MAX = 3 * TILE,
	DEST_ROOM = 4 * TILE,
	STALE = 0xa5,
};

/* An input is this, the boxes and the source. Sizes are relative, so that most changes leave it valid. */
struct head {
	struct dstor_stages stages;
	uint32_t output_size; /* if a stage changes the size */
	uint32_t intermediate_size;
	struct dstor_rows rows; /* with the gap after a row or slice for each pitch */
	uint16_t skipped_before, skipped_after;
	uint8_t swizzle_tiles;
	uint8_t box_count;
	uint8_t flags;
	uint8_t crc_error;
};

struct result {
	int code;
	struct dstor_pipeline_report report;
	uint8_t *dest;
};

/* Kept between inputs, as a worker keeps its own. */
static struct dstor_decoder *decoder_for(enum dstor_simd level)
{
	static struct dstor_decoder *decoders[DSTOR_SIMD_COUNT];

	fuzz_assert(decoders[level] || dstor_decoder_new(level, &decoders[level]) == 0);
	return decoders[level];
}

static struct result run(const struct dstor_pipeline *pipeline, enum dstor_simd level, const uint8_t *source,
			 size_t dest_size, int stale)
{
	struct result result = {.dest = fuzz_buffer(dest_size, stale)};
	uint8_t *scratch = fuzz_buffer(dstor_pipeline_scratch_size(pipeline), stale);

	result.code = dstor_pipeline_run(pipeline, decoder_for(level), source, result.dest, scratch,
					 &result.report);
	fuzz_assert(result.code == 0 || (result.code == -EBADMSG && result.report.flaw));
	return result;
}

/* Places the first @limit bytes of @box, and marks them in @written. False if another box got there first. */
static bool expect_box(const struct dstor_box *box, size_t limit, const uint8_t *output, uint8_t *expected,
		       uint8_t *written)
{
	bool alone = true;

	for (size_t row = 0; limit && row < (size_t)box->rows * box->slices; row++) {
		size_t y = row % box->rows, z = row / box->rows, length = dstor_min(box->row_bytes, limit);
		size_t from = box->output_offset + z * box->output_slice_pitch + y * box->output_row_pitch;
		size_t to = box->dest_offset + z * box->dest_slice_pitch + y * box->dest_row_pitch;

		alone = alone && !memchr(written + to, 1, length);
		memcpy(expected + to, output + from, length);
		memset(written + to, 1, length);
		limit -= length;
	}
	return alone;
}

static void check_placement(const struct dstor_pipeline *pipeline, const uint8_t *output, const uint8_t *dest,
			    size_t extent)
{
	uint8_t *expected = fuzz_buffer(extent, STALE), *written = fuzz_buffer(extent, 0);
	const struct dstor_rows *rows = &pipeline->rows;
	struct dstor_box run = {
		.row_bytes = rows->row_bytes ? rows->row_bytes : pipeline->keep_size,
		.rows = rows->slice_rows ? rows->slice_rows : UINT32_MAX,
		.slices = UINT32_MAX,
		.output_offset = pipeline->keep_offset,
		.output_row_pitch = rows->row_bytes,
		.output_slice_pitch = rows->row_bytes * rows->slice_rows,
		.dest_row_pitch = rows->row_pitch,
		.dest_slice_pitch = rows->slice_pitch,
	};

	if (!pipeline->box_count)
		fuzz_assert(expect_box(&run, pipeline->keep_size, output, expected, written));
	/* Where boxes overlap, either may win. */
	for (size_t i = 0; i < pipeline->box_count; i++)
		if (!expect_box(&pipeline->boxes[i], SIZE_MAX, output, expected, written))
			return;
	fuzz_assert(memcmp(dest, expected, extent) == 0);
}

/* Returns the runs' result. */
static int compare_runs(const struct dstor_pipeline *pipeline, const uint8_t *source)
{
	struct dstor_pipeline whole = *pipeline;
	uint64_t extent = test_pipeline_extent(pipeline);
	enum dstor_simd level;

	fuzz_assert(dstor_simd_choose(&level) == 0 && extent <= DEST_ROOM);
	whole.keep_offset = whole.box_count = 0;
	whole.keep_size = whole.output_size;
	whole.rows = (struct dstor_rows){0};

	/* With other stale bytes, so that one which reaches the output shows. */
	struct result reference = run(&whole, DSTOR_SIMD_SCALAR, source, whole.output_size, 0);
	struct result result = run(pipeline, level, source, extent, STALE);

	fuzz_assert(result.code == reference.code &&
		    result.report.failed_step == reference.report.failed_step);
	if (result.code == 0)
		check_placement(pipeline, reference.dest, result.dest, extent);
	return result.code;
}

static struct dstor_ring_entry entry_for(const struct head *head, const uint8_t *source, uint32_t size)
{
	uint32_t output_size = dstor_stages_decode(&head->stages) ? head->output_size : size;
	struct dstor_ring_entry entry = {
		.op = DSTOR_OP_READ_FILE,
		.list_count = head->box_count,
		.flags = head->flags % 4,
		.source_size = size,
		.intermediate_size = head->intermediate_size,
		.output_size = output_size,
		.output_offset = head->skipped_before,
		.dest_size = output_size - head->skipped_before - head->skipped_after,
		.crc32 = libdeflate_crc32(0, source, size) ^ head->crc_error,
		.dest_row_bytes = head->rows.row_bytes,
		.dest_row_pitch = head->rows.row_bytes + head->rows.row_pitch,
		.dest_slice_rows = (uint16_t)head->rows.slice_rows,
		.swizzle_tiles = head->swizzle_tiles,
	};

	entry.dest_slice_pitch = entry.dest_slice_rows * entry.dest_row_pitch + head->rows.slice_pitch;
	memcpy(entry.stages, &head->stages, sizeof(entry.stages));
	return entry;
}

static int run_input(const uint8_t *data, size_t size)
{
	struct dstor_pipeline pipeline;
	struct head head;

	if (size < sizeof(head))
		return -EINVAL;
	memcpy(&head, data, sizeof(head));

	size_t list_size = head.box_count * sizeof(struct dstor_box), start = sizeof(head) + list_size;

	if (size < start)
		return -EINVAL;

	struct dstor_ring_entry entry = entry_for(&head, data + start, (uint32_t)(size - start));

	if (dstor_request_check(&entry, NULL, 0, DEST_ROOM, &pipeline) < 0 ||
	    dstor_max(pipeline.output_size, pipeline.intermediate_size) > OUTPUT_MAX)
		return -EINVAL;
	if (list_size) {
		pipeline.boxes = memcpy(fuzz_buffer(list_size, 0), data + sizeof(head), list_size);

		int64_t kept =
			dstor_boxes_check(pipeline.boxes, head.box_count, pipeline.output_size, DEST_ROOM);

		if (kept < 0)
			return -EINVAL;
		pipeline.keep_size = (uint32_t)kept;
	}
	fuzz_observer(&pipeline, data + start);
	return compare_runs(&pipeline, data + start);
}

/* A seed that is refused would leave the fuzzer at the door. */
static bool making_seeds;

void fuzz_one(const uint8_t *data, size_t size)
{
	int r = run_input(data, size);

	fuzz_assert(r == 0 || !making_seeds);
}

/* Only a corner is painted, so that even a tile decodes quickly. */
static const uint8_t *bcpack_stream(enum dstor_block_format format, uint8_t *plain, uint32_t size,
				    uint32_t seed, size_t *stream_size)
{
	struct dstor_bcpack_surface surface = {16, size / 16 / dstor_bcpack_block_bytes(format), 1};

	paint_surfaces((struct paint){.format = format, .seed = seed}, &surface, 1, plain);
	paint_overhang(format, surface, (struct dstor_bcpack_surface){8, 12, 1}, plain);
	return paint_encode(format, &surface, 1, plain, stream_size);
}

/* The placement and the CRC take turns by @variant. */
static void add_seed(struct dstor_stages stages, uint32_t size, uint8_t swizzle_tiles, uint32_t variant)
{
	static uint8_t plain[OUTPUT_MAX], seed[2 * OUTPUT_MAX];
	const struct dstor_box boxes[] = {{10, 3, 2, 0, 16, 64, 12, 40, 0},
					  {7, 2, 1, size - 15, 8, 0, 9, 0, 100}};
	struct head head = {.stages = stages, .output_size = size, .swizzle_tiles = swizzle_tiles};

	if (variant % 3 == 1) {
		head.skipped_before = 5;
		head.skipped_after = 4;
		head.rows = (struct dstor_rows){100, 4, 2, 6};
	} else if (variant % 3 == 2) {
		head.box_count = DSTOR_COUNT_OF(boxes);
	}
	head.flags = variant % 7 ? 0 : DSTOR_ENTRY_SOURCE_CRC32;

	const uint8_t *source = plain;
	size_t source_size = size;

	fuzz_fill(plain, size, variant);
	if (stages.bcpack) {
		source = bcpack_stream(stages.block_format, plain, size, variant, &source_size);
		head.intermediate_size = stages.compression ? (uint32_t)source_size : 0;
	}
	memcpy(mempcpy(seed, &head, sizeof(head)), boxes, sizeof(boxes));

	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	size_t start = sizeof(head) + head.box_count * sizeof(*boxes);
	ssize_t stored = (ssize_t)source_size;

	memcpy(seed + start, source, source_size);
	if (stages.compression) {
		fuzz_assert(dstor_compressor_new(stages.compression, 0, &compressor) == 0);
		stored = dstor_compressor_run(compressor, source, source_size, seed + start,
					      sizeof(seed) - start);
	}
	fuzz_assert(stored > 0);
	fuzz_seed(seed, start + stored);
}

void fuzz_make_seeds(void)
{
	static const uint8_t formats[] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC3, DSTOR_BLOCK_BC4, DSTOR_BLOCK_BC5};
	uint32_t variant = 0;

	making_seeds = true;
	for (int compression = 0; compression < DSTOR_COMPRESSION_COUNT; compression++) {
		struct dstor_stages stages = {.compression = (uint8_t)compression};

		for (uint32_t size = 256; size <= 16384; size *= 4)
			add_seed(stages, size, 0, variant++);
		for (int i = 0; i < 4; i++) {
			stages.block_format = formats[i];
			stages.shuffle = DSTOR_SHUFFLE_FIELDS;
			add_seed(stages, 16 * 67, 0, variant++);
		}
		/* Large seeds slow the fuzzer, so only a compressed one is a tile or more. */
		for (int i = 0; compression && i < 2; i++) {
			stages.shuffle = (uint8_t)((compression + i) % 4);
			stages.swizzle = (uint8_t)(1 + (compression - 1) % DSTOR_SWIZZLE_3D_FROM_ROWS);
			stages.element_bytes = (uint8_t)(1 << variant % 5);
			add_seed(stages, TILE + i * TILE / 2, (uint8_t)i, variant++);
		}
	}
	for (int format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		struct dstor_stages stages = {
			.bcpack = 1, .block_format = (uint8_t)format, .element_bytes = 16};

		add_seed(stages, 4096, 0, variant++);
		stages.compression = (uint8_t)(format % DSTOR_COMPRESSION_COUNT);
		stages.shuffle = format == DSTOR_BLOCK_BC3;
		stages.swizzle = format % 2 ? DSTOR_SWIZZLE_2D_FROM_ROWS : DSTOR_SWIZZLE_NONE;
		add_seed(stages, stages.swizzle ? TILE : 4096, 0, variant++);
	}
	making_seeds = false;
}

/* The kernels that only move bytes. */
#include "base/util.h"
#include "codec/shuffle.h"
#include "tests/vulkan/decode/harness.h"

enum {
	TILE = 64 * 1024,
	SOURCE_MAX = 4 * TILE,
	BOXES = 4,
};

static struct harness *harness;
static uint8_t noise[SOURCE_MAX];
static uint64_t state;

static void open_harness(void)
{
	harness = harness_open(NULL);
	state = test_seed();
	test_fill(noise, sizeof(noise), state);
}

static void run_and_close(void)
{
	size_t count = harness->count;

	cr_assert_eq(harness_run(harness).decoded, count);
	harness_close(harness);
}

static uint32_t below(uint64_t limit)
{
	return (uint32_t)test_random_below(&state, limit);
}

/* From 1 to @limit, with small ones as likely as large, and often a multiple of 16. */
static uint32_t amount(uint32_t limit)
{
	uint32_t value = 1 + below(dstor_min(limit, 2U << below(18)));

	return value >= 16 && below(2) ? value & ~15U : value;
}

static uint32_t gap(void)
{
	return below(3) ? 16 * below(3) : below(20);
}

static struct harness_stream plain(struct dstor_stages stages, uint32_t size)
{
	return (struct harness_stream){
		.name = test_format("%u bytes, shuffle %u of format %u, swizzle %u of %u", size,
				    stages.shuffle, stages.block_format, stages.swizzle,
				    stages.element_bytes),
		.pipeline = {.stages = stages, .source_size = size, .output_size = size},
		.source = noise};
}

static struct dstor_rows random_rows(uint32_t size)
{
	struct dstor_rows rows = {.row_bytes = (uint32_t)dstor_max(amount(size + 16), size / 2048)};

	rows.row_pitch = rows.row_bytes + gap();
	if (below(2)) {
		rows.slice_rows = amount(size / rows.row_bytes + 2);
		rows.slice_pitch = rows.slice_rows * rows.row_pitch + gap();
	}
	return rows;
}

/* Within @size bytes from @offset of the output. It goes to *@dest_offset, which it moves on. */
static struct dstor_box random_box(uint32_t offset, uint32_t size, uint64_t *dest_offset)
{
	struct dstor_box box = {
		.row_bytes = amount(size), .output_offset = offset, .dest_offset = *dest_offset};

	box.output_row_pitch = (uint32_t)dstor_min(box.row_bytes + gap(), size);
	box.rows = amount(size / box.output_row_pitch);
	box.output_slice_pitch = (uint32_t)dstor_min(box.rows * box.output_row_pitch + gap(), size);
	box.slices = amount(size / box.output_slice_pitch);
	box.dest_row_pitch = box.row_bytes + gap();
	box.dest_slice_pitch = box.rows * box.dest_row_pitch + gap();
	*dest_offset += (uint64_t)box.slices * box.dest_slice_pitch;
	return box;
}

static void add_placed_at_random(struct harness_stream stream)
{
	struct dstor_pipeline *pipeline = &stream.pipeline;
	uint32_t size = pipeline->output_size, kind = below(3);
	struct dstor_box boxes[BOXES];

	stream.source_skew = below(2) ? (uint8_t)below(256) : 0;
	stream.dest_skew = below(2) ? (uint8_t)below(256) : 0;
	stream.abuts = !below(4);
	stream.is_in_host_memory = below(2);
	if (kind == 0 && size >= BOXES) {
		uint64_t dest_offset = gap();

		pipeline->boxes = boxes;
		pipeline->box_count = (uint16_t)(1 + below(BOXES));
		for (uint32_t i = 0, part = size / pipeline->box_count; i < pipeline->box_count; i++)
			boxes[i] = random_box(i * part, part, &dest_offset);
	} else if (below(2)) {
		pipeline->keep_offset = amount(size) - 1;
		pipeline->keep_size = amount(size - pipeline->keep_offset);
	}
	if (kind == 1)
		pipeline->rows = random_rows(size);
	harness_add(harness, stream);
}

static void add_whole_and_placed(struct harness_stream stream)
{
	harness_add(harness, stream);
	add_placed_at_random(stream);
}

static void add_shuffles(void)
{
	static const uint8_t formats[] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC3, DSTOR_BLOCK_BC4, DSTOR_BLOCK_BC5};

	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++)
		for (uint8_t shuffle = DSTOR_SHUFFLE_FIELDS; shuffle <= (uint8_t)DSTOR_SHUFFLE_XBOX_STRIPES;
		     shuffle++) {
			struct dstor_stages stages = {.shuffle = shuffle, .block_format = formats[i]};
			uint32_t unit = (uint32_t)dstor_shuffle_unit(shuffle, formats[i]);

			harness_add(harness, plain(stages, 0));
			for (uint32_t units = 1; units <= (shuffle == DSTOR_SHUFFLE_FIELDS ? 9 : 3); units++)
				add_whole_and_placed(plain(stages, units * unit));
			add_whole_and_placed(plain(stages, 3 * TILE - unit));
		}
}

static void add_swizzles(void)
{
	for (uint8_t swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle <= (uint8_t)DSTOR_SWIZZLE_3D_FROM_ROWS;
	     swizzle++)
		for (uint8_t bytes = 1; bytes <= 16; bytes *= 2) {
			struct dstor_stages stages = {.swizzle = swizzle, .element_bytes = bytes};
			struct harness_stream with_tail = plain(stages, TILE + amount(2 * TILE));

			add_whole_and_placed(plain(stages, (1 + below(2)) * TILE));
			with_tail.pipeline.swizzle_tiles = 1;
			add_whole_and_placed(with_tail);

			stages.shuffle = 1 + bytes % 3;
			stages.block_format = swizzle % 2 ? DSTOR_BLOCK_BC1 : DSTOR_BLOCK_BC5;
			add_whole_and_placed(plain(stages, TILE));
		}
}

/* The last stage writes these itself. */
static void add_tiles_of_mips(void)
{
	struct dstor_stages both[] = {{.shuffle = DSTOR_SHUFFLE_XBOX, .block_format = DSTOR_BLOCK_BC3},
				      {.swizzle = DSTOR_SWIZZLE_2D_TO_ROWS, .element_bytes = 16}};
	struct dstor_box box = {
		1024, 64, 1, .output_row_pitch = 1024, .dest_row_pitch = 3072, .dest_offset = 2048};

	for (size_t i = 0; i < DSTOR_COUNT_OF(both); i++) {
		struct harness_stream in_rows = plain(both[i], TILE), in_box = in_rows;

		in_rows.pipeline.rows = (struct dstor_rows){.row_bytes = 1008, .row_pitch = 2048};
		in_box.pipeline.boxes = &box;
		in_box.pipeline.box_count = 1;
		harness_add(harness, in_rows);
		harness_add(harness, in_box);
	}
}

Test(moves, every_shuffle_and_swizzle_matches_the_cpu)
{
	open_harness();
	add_shuffles();
	add_swizzles();
	add_tiles_of_mips();
	run_and_close();
}

Test(moves, placement_writes_its_own_bytes_alone)
{
	open_harness();
	for (unsigned i = 0; i < 400; i++)
		add_placed_at_random(
			plain((struct dstor_stages){0}, i % 8 ? amount(SOURCE_MAX) : SOURCE_MAX));

	/* Neighbours share words, at each pair of alignments. */
	for (unsigned i = 0; i < 16 * 50; i++) {
		struct harness_stream stream = plain((struct dstor_stages){0}, i % 50);

		stream.source = noise + i;
		stream.source_skew = (uint8_t)(i / 50);
		stream.abuts = true;
		harness_add(harness, stream);
	}

	/* The longest loops, which llvmpipe would cut short without a word. */
	for (uint32_t row_bytes = 1; row_bytes <= 16; row_bytes += 15) {
		struct harness_stream stream = plain((struct dstor_stages){0}, 2 * TILE);

		stream.pipeline.rows =
			(struct dstor_rows){.row_bytes = row_bytes, .row_pitch = row_bytes + 1};
		harness_add(harness, stream);
	}
	run_and_close();
}

/* bcpack's kernels against the CPU. Compiling one takes seconds, so each format has a single test. */
#include "base/util.h"
#include "codec/bcpack/format.h"
#include "encode/texture_stream.h"
#include "tests/bcpack/forge.h"
#include "tests/bcpack/sample.h"
#include "tests/vulkan/decode/harness.h"

#include <endian.h>
#include <glob.h>
#include <string.h>

/* In a stream of one patch. */
enum {
	SHEET_BLOCKS_AT = 3,
	PATCH_SIZE_AT = 1 + BCPACK_SHEET_HEADER_BYTES,
	METHOD_AT = PATCH_SIZE_AT + BCPACK_PATCH_SIZE_BYTES,
	TABLES_AT = METHOD_AT + BCPACK_PATCH_HEADER_BYTES,
};

struct trial {
	struct harness *harness;
	enum dstor_block_format format;
	uint32_t block_bytes;
	uint64_t random;
	bool is_thorough; /* on a real GPU, where streams cost nothing */
	unsigned real_streams;
};

static uint32_t below(struct trial *trial, size_t limit)
{
	return (uint32_t)test_random_below(&trial->random, limit);
}

static void put_u32(uint8_t *bytes, size_t value)
{
	memcpy(bytes, &(uint32_t){htole32((uint32_t)value)}, 4);
}

static struct harness_stream stream_of(struct trial *trial, const char *name, const uint8_t *bytes,
				       size_t size, size_t output_size)
{
	return (struct harness_stream){
		.name = name,
		.pipeline = {.stages = {.bcpack = 1, .block_format = (uint8_t)trial->format},
			     .source_size = (uint32_t)size,
			     .output_size = (uint32_t)output_size},
		.source = bytes,
		.source_skew = (uint8_t)below(trial, 256),
	};
}

static void add(struct trial *trial, const char *name, const uint8_t *bytes, size_t size, size_t output_size)
{
	harness_add(trial->harness, stream_of(trial, name, bytes, size, output_size));
}

static struct harness_stream encoded(struct trial *trial, const char *what, struct sample *sample)
{
	const struct dstor_bcpack_surface *first = sample->surfaces;
	const uint8_t *bytes = paint_encode(sample->format, first, sample->surface_count, sample->blocks,
					    &sample->stream_size);

	sample->stream = memcpy(test_alloc(sample->stream_size), bytes, sample->stream_size);
	return stream_of(trial, test_format("%s of %u x %u", what, first->columns, first->rows),
			 sample->stream, sample->stream_size, sample->size);
}

static struct sample painted(struct trial *trial, const struct dstor_bcpack_surface *surfaces, size_t count)
{
	bool may_be_signed = trial->format == DSTOR_BLOCK_BC4 || trial->format == DSTOR_BLOCK_BC5;
	struct paint paint = {trial->format, test_random(&trial->random), .eventful = true};

	paint.signed_halves = may_be_signed ? (uint8_t)below(trial, 4) : 0;
	return sample_paint(paint, surfaces, count);
}

static void run_valid(struct trial *trial)
{
	size_t count = trial->harness->count, decoded = harness_run(trial->harness).decoded;

	cr_assert(count > 0 && decoded == count, "%zu of %zu streams were decoded", decoded, count);
}

/* The sheet then ends within its last row, whose other blocks can still be copied. */
static void add_shortened(struct trial *trial, struct harness_stream stream, uint8_t *bytes, uint32_t columns)
{
	stream.name = test_format("%s, shortened", stream.name);
	stream.pipeline.output_size -= (columns - 1 - below(trial, (columns + 3) / 4)) * trial->block_bytes;
	put_u32(bytes + SHEET_BLOCKS_AT, stream.pipeline.output_size / trial->block_bytes);
	harness_add(trial->harness, stream);
}

static void check_shapes(struct trial *trial)
{
	static const struct dstor_bcpack_surface shapes[] = {
		{128, 64, 1}, {1, 1, 1}, {1, 1099, 1}, {31, 131, 1}, {65, 9, 1}, {300, 3, 1},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(shapes); i++) {
		struct sample sample = painted(trial, &shapes[i], 1);
		struct harness_stream stream = encoded(trial, "a picture", &sample);

		if (trial->is_thorough)
			harness_add(trial->harness, stream);
		add_shortened(trial, stream, sample.stream, shapes[i].columns);
	}
	for (int round = 0; round < 4; round++) {
		struct sample sample = painted(trial, SURFACES({64, 24, 1}));
		uint32_t columns = below(trial, 65), rows = below(trial, 25);

		if (round % 2)
			test_fill(sample.blocks, sample.size, test_random(&trial->random));
		paint_overhang(trial->format, *sample.surfaces,
			       (struct dstor_bcpack_surface){columns, rows, 1}, sample.blocks);
		harness_add(trial->harness, encoded(trial, "a part", &sample));
	}
	run_valid(trial);
}

/* The kernel writes only rows that are the sheet's, at whole blocks. The others pass through scratch. */
static void check_placements(struct trial *trial)
{
	struct sample samples[] = {
		painted(trial, SURFACES({130, 5, 1})),
		painted(trial, SURFACES({64, 20, 1}, {32, 10, 1}, {16, 5, 3}, {2, 1, 1}, {1, 1, 1})),
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(samples); i++) {
		struct harness_stream stream = encoded(trial, "rows", &samples[i]);
		uint32_t row_bytes = samples[i].surfaces->columns * trial->block_bytes;
		const struct dstor_rows rows[] = {
			{.row_bytes = row_bytes, .row_pitch = row_bytes + 48},
			{.row_bytes = row_bytes, .row_pitch = row_bytes + 4},
			{.row_bytes = row_bytes / 2, .row_pitch = row_bytes},
			{0},
		};

		for (size_t j = 0; j < DSTOR_COUNT_OF(rows); j++) {
			stream.pipeline.rows = rows[j];
			harness_add(trial->harness, stream);
		}
		stream.dest_skew = (uint8_t)(trial->block_bytes / 2);
		stream.is_in_host_memory = true;
		harness_add(trial->harness, stream);
	}
	run_valid(trial);
}

static void check_frozen(struct trial *trial)
{
	static const char *const names[] = {NULL, "bc1", "bc2", "bc3", "bc4", "bc5", "bc6h", "bc7"};
	size_t size;
	const uint8_t *bytes =
		test_read_file(test_format("%s/%s.bcpack", FROZEN_FOLDER, names[trial->format]), &size);

	add(trial, "the frozen stream", bytes, size,
	    levels_decode(trial->format, bytes, size, DSTOR_MIB).result);
	run_valid(trial);
}

/* Their tables are long and have every kind of entry, so they are also worth damaging. */
static void check_forged(struct trial *trial)
{
	unsigned valid = 0;

	while (valid < (trial->is_thorough ? 16 : 4)) {
		uint32_t columns = valid % 4 ? 1 + below(trial, BCPACK_LANES) : BCPACK_LANES;
		uint32_t rows = (FORGED_BLOCKS_MAX - below(trial, FORGED_BLOCKS_MAX * 3 / 4)) / columns;
		struct forged forged = forge_stream(trial->format, columns, rows, &trial->random);
		const char *name = test_format("a forged patch of %u x %u", columns, rows);
		uint8_t *victim = &forged.stream[TABLES_AT + below(trial, 1500)];

		add(trial, name, forged.stream, forged.stream_size, forged.size);
		*victim ^= (uint8_t)(1 << below(trial, 8));
		add(trial, test_format("%s, damaged", name), forged.stream, forged.stream_size, forged.size);
		valid += forged.is_valid;
	}
	cr_assert(harness_run(trial->harness).decoded >= valid);
}

/* Flips a bit in each of the first bytes, where the headers and tables are, and anywhere. */
static void add_mutants(struct trial *trial, struct sample sample, size_t count)
{
	encoded(trial, "a sample", &sample);
	cr_assert_eq(sample.stream[METHOD_AT], BCPACK_CODED);

	size_t size = sample.stream_size;
	uint8_t *mutant = test_alloc(size);

	for (size_t i = 0; i < count * (trial->is_thorough ? 10 : 1); i++) {
		size_t at = i % 2 ? i / 2 % size : below(trial, size);
		uint8_t flip = (uint8_t)(1 << below(trial, 8));

		memcpy(mutant, sample.stream, size);
		mutant[at] ^= flip;
		add(trial, test_format("byte %zu of %zu ^ %#x", at, size, flip), mutant, size, sample.size);
	}
	for (size_t kept = 1; kept < size; kept += 1 + kept / 2) {
		memcpy(mutant, sample.stream, size);
		add(trial, test_format("a stream cut to %zu bytes", kept), mutant, kept, sample.size);
		put_u32(mutant + PATCH_SIZE_AT, kept - METHOD_AT);
		add(trial, test_format("a patch cut at byte %zu", kept), mutant, kept, sample.size);
		memcpy(mutant, sample.stream, size);
		test_fill(mutant + kept, size - kept, test_random(&trial->random));
		add(trial, test_format("noise from byte %zu", kept), mutant, size, sample.size);
	}
	add(trial, "too little room", sample.stream, size, sample.size - trial->block_bytes);
	add(trial, "too much room", sample.stream, size, sample.size + trial->block_bytes);
}

static void check_damaged(struct trial *trial)
{
	struct sample flat = sample_new(trial->format, SURFACES({17, 4, 1}));

	memset(flat.blocks, 0x43, flat.size);
	add_mutants(trial, flat, 120);
	add_mutants(trial, painted(trial, SURFACES({70, 6, 1})), 40);
	cr_assert(harness_run(trial->harness).rejected >= 120);
}

/* A table that no block reads: its number, and its bytes. */
struct unused_table {
	unsigned number;
	size_t size;
	uint8_t bytes[96];
};

/* A patch in which pass @pass has @table, and no other table is given. So its symbols cost nothing. */
static void add_unused(struct trial *trial, unsigned pass, struct unused_table table, uint8_t is_signed,
		       uint16_t last_state)
{
	enum {
		ROWS = 2
	};
	const struct bcpack_format *format = &dstor_bcpack_formats[trial->format];
	uint8_t stream[512] = {(uint8_t)(BCPACK_VERSION << 4 | trial->format), BCPACK_LANES};
	uint8_t *next = stream + TABLES_AT;

	for (unsigned i = 0; i < format->pass_count; i++) {
		if (format->passes[i]->type == BCPACK_PASS_BC4)
			*next++ = is_signed;
		put_u32(next, i == pass ? 1U << table.number : 0);
		next = mempcpy(next + 4, table.bytes, i == pass ? table.size : 0);
	}
	for (unsigned lane = 0; lane < BCPACK_LANES; lane++, next += 2)
		put_u32(next, lane + 1 < BCPACK_LANES ? BCPACK_STATE_MIN : last_state);

	size_t size = next + 2 * BCPACK_GROUPS - stream;

	put_u32(stream + SHEET_BLOCKS_AT, BCPACK_LANES * ROWS);
	put_u32(stream + PATCH_SIZE_AT, size - METHOD_AT);
	put_u32(stream + METHOD_AT, BCPACK_CODED | BCPACK_LANES << 8 | ROWS << 16);
	add(trial, test_format("table %u of pass %u", table.number, pass), stream, size,
	    BCPACK_LANES * ROWS * trial->block_bytes);
}

/* Damage rarely breaks just one of these rules, since the coder's last check also fails. */
static void check_rules(struct trial *trial)
{
	enum {
		ALPHA_CENTRE = BCPACK_TABLE_INDICES - 1, /* has 2 weights */
		SET_1 = BCPACK_TABLE_INDICES + 1,	 /* has 7 */
	};
	static const struct unused_table valid[] = {
		{ALPHA_CENTRE, 4, {64, (uint8_t)-64}},
		{BCPACK_TABLE_SHAPE_HIGH, 6, {0, 0x80, BCPACK_SPELLED, 9, 9, 10}},
		{SET_1, 7 + 8 + 16, {127, [7] = 5}},
	};
	static const struct unused_table invalid[] = {
		{ALPHA_CENTRE, 4, {65}},
		{ALPHA_CENTRE, 4, {0, (uint8_t)-65}},
		{BCPACK_TABLE_SHAPE_HIGH, 6, {0, 0x80, BCPACK_SPELLED, 9, 8, 10}},
		{SET_1, 7 + 8 + 32, {[7] = 6}},
		{SET_1, 7 + 8, {[7] = 6}},
		{SET_1, 7 + 8 + 65, {[7] = 0x55, 0x55, 1}},
		{SET_1, 7 + 8 + 64, {[7] = 0x55, 0x55, 1}},
		{BCPACK_TABLES, 0, {0}},
	};
	const struct bcpack_format *format = &dstor_bcpack_formats[trial->format];

	for (unsigned pass = 0; pass < format->pass_count; pass++) {
		for (size_t i = 0; i < DSTOR_COUNT_OF(valid); i++)
			add_unused(trial, pass, valid[i], 1, BCPACK_STATE_MIN);
		run_valid(trial);

		for (size_t i = 0; i < DSTOR_COUNT_OF(invalid); i++)
			add_unused(trial, pass, invalid[i], 0, BCPACK_STATE_MIN);
		add_unused(trial, pass, valid[0], 0, 1);
		add_unused(trial, pass, valid[0], 0, BCPACK_STATE_MIN + 1);
		if (format->passes[pass]->type == BCPACK_PASS_BC4)
			add_unused(trial, pass, valid[0], 2, BCPACK_STATE_MIN);
		for (size_t size = 7 + 8; !format->passes[pass]->class_bits[8] && size <= 7 + 8 + 1; size++)
			add_unused(trial, pass, (struct unused_table){SET_1, size, {[7 + 4] = 1}}, 0,
				   BCPACK_STATE_MIN);
		cr_assert(harness_run(trial->harness).decoded == 0);
	}
}

/* Some tiles, and every tail of several mips. */
static int add_real(void *context, const struct dstor_texture_file *file,
		    const struct dstor_choice_input *input)
{
	struct trial *trial = context;

	(void)file;
	if (input->block_format != trial->format)
		return -ENOTSUP;
	if (trial->real_streams++ % (trial->is_thorough ? 3 : 31) && input->surface_count == 1)
		return 0;

	struct sample sample = sample_new(trial->format, input->surfaces, input->surface_count);

	memcpy(sample.blocks, input->bytes, input->size);
	harness_add(trial->harness, encoded(trial, "a real texture", &sample));
	return 0;
}

static void check_real(struct trial *trial)
{
	const char *folder = getenv("DSTOR_TEST_DATA");
	glob_t found;

	if (!folder || !*folder) {
		cr_log_info("real textures are skipped: DSTOR_TEST_DATA is not set");
		return;
	}
	cr_assert_eq(glob(test_data_path("textures/dds/*.dds"), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t size;
		const void *bytes = test_read_file(found.gl_pathv[i], &size);
		int r = dstor_texture_each_stream(bytes, size, &(struct dstor_cut){0}, add_real, trial);

		cr_assert(r == 0 || r == -ENOTSUP, "%s", dstor_error_text());
	}
	globfree(&found);
	run_valid(trial);
}

/* lavapipe has no subgroups of 32, so there the two variants would be the same. */
static void check_format(enum dstor_block_format format)
{
	const char *driver = getenv("DSTOR_TEST_VULKAN");
	bool is_gpu = driver && strcmp(driver, "gpu") == 0;

	if (driver && strcmp(driver, "sparse") == 0 && format != DSTOR_BLOCK_BC4 && format != DSTOR_BLOCK_BC7)
		cr_skip_test("to save time, the newer lavapipe gets this format only in the corpus test");
	for (int portable = 0; portable <= is_gpu; portable++) {
		struct trial trial = {
			.harness = harness_open(&(struct dstor_gpu_decoder_options){.portable = portable}),
			.format = format,
			.block_bytes = dstor_bcpack_block_bytes(format),
			.random = test_seed(),
			.is_thorough = is_gpu};

		check_shapes(&trial);
		check_placements(&trial);
		check_frozen(&trial);
		check_forged(&trial);
		check_damaged(&trial);
		check_rules(&trial);
		check_real(&trial);
		harness_close(trial.harness);
	}
}

#define TEST_FORMAT(name, format)                              \
	Test(bcpack, name##_gives_the_cpus_bytes_and_verdicts) \
	{                                                      \
		check_format(format);                          \
	}

TEST_FORMAT(bc1, DSTOR_BLOCK_BC1)
TEST_FORMAT(bc2, DSTOR_BLOCK_BC2)
TEST_FORMAT(bc3, DSTOR_BLOCK_BC3)
TEST_FORMAT(bc4, DSTOR_BLOCK_BC4)
TEST_FORMAT(bc5, DSTOR_BLOCK_BC5)
TEST_FORMAT(bc6h, DSTOR_BLOCK_BC6H)
TEST_FORMAT(bc7, DSTOR_BLOCK_BC7)

/* The compute decoder against the CPU's. Compiling the shader takes seconds, so each test is one large batch.
 */
#include "base/util.h"
#include "codec/bcpack/format.h"
#include "tests/bcpack/sample.h"
#include "tests/vulkan/batch.h"

#include <endian.h>
#include <string.h>

/* In a stream of one patch. */
enum {
	SHEET_BLOCKS_AT = 3,
	PATCH_SIZE_AT = 1 + BCPACK_SHEET_HEADER_BYTES,
	METHOD_AT = PATCH_SIZE_AT + BCPACK_PATCH_SIZE_BYTES,
	TABLES_AT = METHOD_AT + BCPACK_PATCH_HEADER_BYTES,
};

static struct sample painted(uint32_t columns, uint32_t rows, uint64_t *random)
{
	return sample_paint((struct paint){DSTOR_BLOCK_BC1, test_random(random), .eventful = true},
			    SURFACES({columns, rows, 1}));
}

static void put_u32(uint8_t *bytes, size_t value)
{
	memcpy(bytes, &(uint32_t){htole32((uint32_t)value)}, 4);
}

static void add_valid(struct batch *batch, const char *what, const struct sample *sample)
{
	const char *name =
		test_format("%s of %u x %u", what, sample->surfaces->columns, sample->surfaces->rows);

	cr_assert(batch_add(batch, name, sample->stream, sample->stream_size, sample->size) > 0,
		  "%s is not valid", name);
}

/* The sheet then ends within its last row, whose other blocks can still be copied. */
static void add_shortened(struct batch *batch, struct sample *sample)
{
	put_u32(sample->stream + SHEET_BLOCKS_AT, sample->size / 8 - sample->surfaces->columns + 1);
	add_valid(batch, "a short sheet", sample);
}

static void add_shapes(struct batch *batch, uint64_t *random)
{
	static const uint32_t shapes[][2] = {{128, 64}, {64, 128}, {1, 1},    {1, 4099}, {3, 1400},
					     {31, 131}, {33, 97},  {42, 101}, {65, 9},	 {127, 63},
					     {129, 66}, {300, 3},  {128, 1}};

	for (size_t i = 0; i < DSTOR_COUNT_OF(shapes); i++) {
		struct sample sample = painted(shapes[i][0], shapes[i][1], random);

		sample_round_trip(&sample);
		add_valid(batch, "a picture", &sample);
		add_shortened(batch, &sample);
	}
	for (int round = 0; round < 12; round++) {
		struct sample sample = painted(64, 128, random);
		struct dstor_bcpack_surface used = {(uint32_t)test_random_below(random, 65),
						    (uint32_t)test_random_below(random, 129), 1};

		if (round % 4 == 0)
			test_fill(sample.blocks, sample.size, test_random(random));
		paint_overhang(DSTOR_BLOCK_BC1, *sample.surfaces, used, sample.blocks);
		sample_round_trip(&sample);
		add_valid(batch, test_format("%u x %u", used.columns, used.rows), &sample);
	}
}

/*
 * What our encoder never writes for BC1: literals, as the kind @symbol, and a table that is not used. The
 * patch has one row. Every third block is a literal, and the other symbols cost nothing, as they have no
 * table.
 */
static void add_forged(struct batch *batch, unsigned symbol, uint64_t *random)
{
	enum {
		LITERALS = 11, /* in each group */
		GROUP_BYTES = BCPACK_GROUP_LANES - LITERALS + 8 * LITERALS,
	};
	static const uint8_t unused[] = {1,  2,	 3, 4, 5, 6, 7, 1, 0, 0, 0, 0, 0, 0, 0, BCPACK_SPELLED,
					 10, 20, 30};
	struct sample sample = sample_new(DSTOR_BLOCK_BC1, SURFACES({BCPACK_LANES, 1, 1}));
	uint8_t *stream = sample.stream = test_alloc(sample.size), *next = stream + TABLES_AT + 4;

	/* Slot 0 is a new block's, which then takes a zero from the stream. The others are a literal's. */
	next = mempcpy(next, (uint8_t[]){1, 0, BCPACK_SPELLED}, 3);
	for (unsigned i = 0; i < 7; i++)
		*next++ = i < symbol ? 0 : 255;
	next = mempcpy(next, unused, sizeof(unused));
	for (unsigned lane = 0; lane < BCPACK_LANES; lane++)
		next = mempcpy(next, (uint8_t[]){lane % BCPACK_GROUP_LANES % 3 ? 0 : 2, 1}, 2);
	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		next = mempcpy(next, (uint8_t[]){GROUP_BYTES, 0}, 2);
	for (unsigned group = 0; group < BCPACK_GROUPS; group++) {
		next += GROUP_BYTES;
		test_fill(next - 8 * LITERALS, 8 * LITERALS, test_random(random));
	}

	sample.stream_size = next - stream;
	memcpy(stream, (uint8_t[]){BCPACK_VERSION << 4 | DSTOR_BLOCK_BC1, BCPACK_LANES, 0, BCPACK_LANES}, 4);
	put_u32(stream + PATCH_SIZE_AT, sample.stream_size - METHOD_AT);
	put_u32(stream + METHOD_AT, BCPACK_CODED | BCPACK_LANES << 8 | 1 << 16);
	put_u32(stream + TABLES_AT, 1 << BCPACK_TABLE_KIND | 1 << (BCPACK_TABLES - 1));
	add_valid(batch, "a forged patch", &sample);
}

Test(bcpack, valid_streams_give_the_cpus_bytes)
{
	struct batch batch = batch_new();
	uint64_t random = test_seed();
	struct sample tail =
		sample_paint((struct paint){.format = DSTOR_BLOCK_BC1, .seed = test_seed()},
			     SURFACES({64, 32, 1}, {32, 16, 1}, {16, 8, 3}, {2, 1, 1}, {1, 1, 1}));
	size_t frozen_size;
	const uint8_t *frozen = test_read_file(FROZEN_FOLDER "/bc1.bcpack", &frozen_size);

	cr_assert(batch_add(&batch, "the frozen stream", frozen, frozen_size, DSTOR_MIB) > 0);
	sample_round_trip(&tail);
	add_valid(&batch, "a tail", &tail);
	add_shapes(&batch, &random);
	for (unsigned symbol = BCPACK_KIND_LITERAL; symbol < 8; symbol++)
		add_forged(&batch, symbol, &random);
	batch_check(&batch);
}

/* Flips a bit in each of the first bytes, where the headers and tables are, and then anywhere. */
static void add_mutants(struct batch *batch, struct sample sample, size_t count, uint64_t *random)
{
	cr_assert(sample_round_trip(&sample) < 1, "the sample is not coded");

	uint8_t *mutant = test_alloc(sample.stream_size);

	for (size_t i = 0; i < count; i++) {
		size_t at = i < count / 2 ? i % sample.stream_size
					  : test_random_below(random, sample.stream_size);
		uint8_t flip = (uint8_t)(1 << test_random_below(random, 8));

		memcpy(mutant, sample.stream, sample.stream_size);
		mutant[at] ^= flip;
		batch_add(batch, test_format("byte %zu of %zu ^ %#x", at, sample.stream_size, flip), mutant,
			  sample.stream_size, sample.size);
	}
	for (size_t size = 0; size < sample.stream_size; size += 1 + size / 4) {
		memcpy(mutant, sample.stream, sample.stream_size);
		batch_add(batch, test_format("a stream cut to %zu bytes", size), mutant, size, sample.size);
		put_u32(mutant + PATCH_SIZE_AT, size - METHOD_AT);
		batch_add(batch, test_format("a patch cut at byte %zu", size), mutant, size, sample.size);
	}
	for (size_t kept = TABLES_AT; kept < sample.stream_size; kept *= 2) {
		memcpy(mutant, sample.stream, kept);
		test_fill(mutant + kept, sample.stream_size - kept, test_random(random));
		batch_add(batch, test_format("noise from byte %zu", kept), mutant, sample.stream_size,
			  sample.size);
	}
}

Test(bcpack, damaged_streams_get_the_cpus_verdict_and_stay_in_their_place)
{
	struct batch batch = batch_new();
	uint64_t random = test_seed();
	struct sample flat = sample_new(DSTOR_BLOCK_BC1, SURFACES({17, 4, 1}));

	memset(flat.blocks, 0x43, flat.size);
	add_mutants(&batch, flat, 200, &random);
	add_mutants(&batch, painted(70, 6, &random), 400, &random);
	add_mutants(&batch, painted(20, 67, &random), 20, &random);

	size_t refused = batch_check(&batch);

	cr_assert(refused >= 300 && batch.count - refused >= 5, "the shader refused %zu of %zu", refused,
		  batch.count);
}

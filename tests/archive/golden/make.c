/*
 * How the golden archives were made: each Test() here writes the archive of its name. They are never made
 * again. A release that adds to the format adds a Test(), and runs only that, into a folder of its own:
 *
 *   DSTOR_GOLDEN_FOLDER=tests/archive/golden/1.1 build/tests/archive/golden/make-golden --filter 'v1_1/NAME'
 */
#include "base/util.h"
#include "codec/compress.h"
#include "encode/writer.h"
#include "tests/archive/golden/inputs.h"
#include "tests/bcpack/paint.h"
#include "tests/codec/model.h"
#include "tests/support/support.h"

#include <string.h>
#include <sys/stat.h>

enum {
	TILE = 65536,
	SOURCES_MAX = 64,
};

static const char *const shuffled_formats[] = {"BC1_UNORM", "BC3_UNORM", "BC4_UNORM", "BC5_UNORM"};

#define ADD(stem, ...) inputs_add_texture(stem, (struct design){__VA_ARGS__}, DSTOR_LAYOUT_ROWS)

static char *pack(const char *const *options)
{
	const char *remark = "dspack create";
	char *path = inputs_pack(options);

	for (; *options; options++)
		remark = test_format("%s %s", remark, *options);
	inputs_publish(criterion_current_test->name, path, remark);
	return path;
}

#define PACK(...) pack(TEST_ARGS(__VA_ARGS__))

/* Words in any order, for codes and matches of many lengths. */
static void add_text(const char *name, size_t size)
{
	static const char *const words[] = {"tile ",  "stream ",  "a ",		"of the ",
					    "mip,\n", "texture ", "0123456789 "};
	char *text = test_alloc(size + 16);
	uint64_t state = size;

	for (char *end = text; end < text + size;)
		end = stpcpy(end, words[test_random_below(&state, DSTOR_COUNT_OF(words))]);
	inputs_add_file(name, text, size);
}

/* ---- Plain files ---- */

Test(v1_0, empty)
{
	cr_assert_eq(mkdir(test_path("in"), 0700), 0);
	PACK("--codec=auto");
}

Test(v1_0, files)
{
	inputs_add_file("buckeroo", "this name", 9);
	inputs_add_file("empty", "", 0);
	add_text("folder/in/a folder/Ünï 地図", 3500);
	for (uint32_t i = 0; i < 40; i++)
		inputs_add_file(test_format("many/%02u", i), &i, sizeof(i));
	inputs_add_file("plumless", "has the same CRC", 16);
	inputs_add_file("zeros", test_alloc(3000), 3000);
	PACK("--stream-size=1000");
}

Test(v1_0, none)
{
	ADD("bc7", .recipe = {"BC7_UNORM", 20, .height = 12});
	add_text("text", 300);
	PACK("--codec=none");
}

/* ---- Each compressor, alone and after each field shuffle ---- */

static void add_compressible(void)
{
	/* Odd numbers of blocks leave some unshuffled. */
	for (size_t i = 0; i < DSTOR_COUNT_OF(shuffled_formats); i++)
		ADD(shuffled_formats[i], .recipe = {shuffled_formats[i], 44, 44, .mips = 1}, 11, 11,
		    .is_plain = true);
	add_text("short", 200);
	add_text("text", 6000);
}

Test(v1_0, zlib)
{
	add_compressible();
	PACK("--codec=zlib", "--shuffle");
}

Test(v1_0, zstd)
{
	add_compressible();
	PACK("--codec=zstd", "--shuffle");
}

Test(v1_0, lz4)
{
	add_compressible();
	PACK("--codec=lz4", "--shuffle");
}

Test(v1_0, gdeflate)
{
	uint8_t *tiles = inputs_cycle(2 * TILE + 600, 1);

	/* The last tile is stored. */
	test_fill(tiles + 2 * TILE, 600, 2);
	for (size_t i = 0; i < DSTOR_COUNT_OF(shuffled_formats); i++)
		ADD(shuffled_formats[i], .recipe = {shuffled_formats[i], 68, 68, .mips = 1}, 17, 17,
		    .is_plain = true);
	add_text("text", 6000);
	inputs_add_file("tiles", tiles, 2 * TILE + 600);
	PACK("--codec=gdeflate", "--shuffle", "--target=gpu");
}

Test(v1_0, zopfli_zlib)
{
	add_text("text", 6000);

	const uint8_t *archive = test_read_file(PACK("--codec=zlib", "--level=1", "--zopfli"), NULL);

	cr_assert_eq(archive[257], 0xda, "the stream's header is that of level 1, and not zopfli's");
}

Test(v1_0, zopfli_gdeflate)
{
	add_text("text", 6000);
	PACK("--codec=gdeflate", "--level=1", "--zopfli");
}

/* ---- bcpack, and the choices of auto ---- */

Test(v1_0, bcpack)
{
	static const char *const formats[] = {"BC1_UNORM", "BC2_UNORM", "BC3_UNORM", "BC4_SNORM",
					      "BC4_UNORM", "BC5_SNORM", "BC6H_UF16", "BC7_UNORM"};

	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++) {
		uint32_t side = i < 6 ? 16 : 32; /* enough for each mode */

		ADD(formats[i], .recipe = {formats[i], 4 * side + 9, 4 * side + 6, .mips = 2}, side, side);
	}
	/* The corner tile has one block, which is stored. */
	ADD("edges", .recipe = {"BC7_UNORM", 257, 257, .mips = 1}, .period = 3);
	/* Two patches, of which the lower is empty; and then three side by side. */
	ADD("tall", .recipe = {"BC1_UNORM", 500, 300, .mips = 1}, 8, 8, .is_blank = true);
	ADD("wide", .recipe = {"BC1_UNORM", 1100, 124, .mips = 2}, .period = 3);
	PACK("--codec=bcpack");
}

/* These were found by trial: auto follows bcpack with each compressor once. */
Test(v1_0, auto_size)
{
	ADD("lz4", .recipe = {"BC1_UNORM", 88, 40, .mips = 1}, 10, 10, .is_plain = true, .period = 1);
	ADD("zlib", .recipe = {"BC6H_UF16", 160, 160, .mips = 1}, 40, 40, .period = 1);
	ADD("zstd", .recipe = {"BC1_UNORM", 1024, 256, .mips = 1}, 16, 16, .is_plain = true, .period = 1);
	PACK("--optimize=size", "--zopfli", "--streams=mips");
}

static void add_swizzled_blocks(void)
{
	inputs_add_texture("bc1", (struct design){{"BC1_UNORM", 520, .height = 256}, 20, 20, .period = 1},
			   DSTOR_LAYOUT_SWIZZLE);
	inputs_add_texture("bc7", (struct design){{"BC7_UNORM", 256, .height = 260}, 16, 16, .period = 1},
			   DSTOR_LAYOUT_SWIZZLE);
}

Test(v1_0, auto_speed)
{
	add_swizzled_blocks();
	PACK("--optimize=speed", "--layout=swizzle");
}

Test(v1_0, auto_gpu)
{
	add_swizzled_blocks();
	PACK("--target=gpu", "--layout=swizzle");
}

/* ---- Layouts ---- */

/* Each size of element, flat and as a volume, with edge tiles and a tail. */
static void add_tile_shapes(enum dstor_layout layout)
{
	static const struct recipe recipes[] = {
		{"R8_UNORM", 257, 256, .mips = 2},	   {"R8G8_UNORM", 256, 129, .mips = 2},
		{"R8G8B8A8_UNORM", 130, 128, .mips = 2},   {"R16G16B16A16_FLOAT", 128, 65, .mips = 2},
		{"R32G32B32A32_FLOAT", 67, 64, .mips = 2}, {"R8_UNORM", 65, 32, 32, .mips = 2},
		{"R8G8_UNORM", 32, 33, 32, .mips = 2},	   {"R8G8B8A8_UNORM", 32, 32, 17, .mips = 2},
		{"BC4_UNORM", 130, 64, 16, .mips = 2},	   {"BC7_UNORM", 64, 64, 18, .mips = 2},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(recipes); i++)
		inputs_add_texture(test_format("%zu", i), (struct design){recipes[i], .period = 13}, layout);
}

Test(v1_0, rows)
{
	add_tile_shapes(DSTOR_LAYOUT_ROWS);
	PACK("--codec=zstd", "--layout=rows");
}

Test(v1_0, swizzle)
{
	add_tile_shapes(DSTOR_LAYOUT_SWIZZLE);
	/* These streams hold tiles, which are swizzled, and a tail, which is not. */
	PACK("--codec=zstd", "--layout=swizzle", "--streamable-mips=0");
}

static void add_two_tiled_mips(void)
{
	ADD("t", .recipe = {"R8G8B8A8_UNORM_SRGB", 300, 260, .layers = 2}, .period = 13);
}

Test(v1_0, mips)
{
	add_two_tiled_mips();
	PACK("--codec=zstd", "--streams=mips");
}

Test(v1_0, joined_tiles)
{
	add_two_tiled_mips();
	PACK("--codec=zstd", "--stream-size=128K");
}

Test(v1_0, streamable_mips)
{
	add_two_tiled_mips();
	PACK("--codec=zstd", "--streamable-mips=1");
}

Test(v1_0, containers)
{
	ADD("1d", .recipe = {"R16_FLOAT", 100, .layers = 2});
	ADD("array", .recipe = {"BC5_UNORM", 24, 12, .layers = 3, .kind = MADE_KTX2, .extra = 24},
	    .period = 5);
	ADD("channels", .recipe = {"B8G8R8X8_UNORM", 5, .height = 3});
	ADD("cube", .recipe = {"R8G8B8A8_UNORM", 128, 128, .layers = 6, .is_cube = true}, .period = 7);
	ADD("cubes",
	    .recipe = {"BC1_UNORM_SRGB", 8, 8, .layers = 12, .is_cube = true, .kind = MADE_KTX2_ZSTD});
	ADD("large-gap", .recipe = {"R8_UNORM", 9, 9, .extra = 70000});
	ADD("large-tail", .recipe = {"R32G32B32A32_FLOAT", 34000, 62, .mips = 1}, .period = 7);
	ADD("legacy", .recipe = {"BC3_UNORM", 16, 8, .extra = 5}, .four_cc = "DXT5");
	ADD("premultiplied", .recipe = {"BC2_UNORM", 8, .height = 8}, .is_premultiplied = true);
	ADD("volume", .recipe = {"R8G8_UNORM", 9, 7, 5, .kind = MADE_KTX2_ZLIB});
	PACK("--codec=zstd");
}

/* ---- The stages that the format allows and dspack never writes ---- */

static struct {
	struct dstor_source sources[SOURCES_MAX];
	struct dstor_stages stages[SOURCES_MAX];
	size_t count, chosen;
} staged;

static void add_staged(struct dstor_stages stages)
{
	size_t size = stages.swizzle || stages.shuffle > DSTOR_SHUFFLE_FIELDS ? TILE : 1008;
	uint8_t *bytes = inputs_cycle(size, staged.count);
	const char *name = test_format("%02zu", staged.count);

	cr_assert_lt(staged.count, SOURCES_MAX);
	inputs_add_file(name, bytes, size);
	staged.stages[staged.count] = stages;
	staged.sources[staged.count++] = (struct dstor_source){name, .data = bytes, size};
}

/* Undoes each stage, from the last. The writer has one thread, so the streams come in order. */
static int store_staged(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
			struct dstor_choice *choice, void *context)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	struct dstor_stages stages = staged.stages[staged.chosen++];
	const uint8_t *bytes = input->bytes;
	uint8_t *moved = test_alloc(input->size);
	size_t size = input->size;

	(void)chooser, (void)context;
	if (stages.swizzle)
		model_swizzle_source(stages.swizzle, stages.element_bytes, bytes, moved, size);
	if (stages.shuffle)
		model_shuffle(stages.shuffle, stages.block_format, bytes, moved, size);
	bytes = stages.swizzle || stages.shuffle ? moved : bytes;
	if (stages.bcpack) {
		uint32_t blocks = input->size / dstor_bcpack_block_bytes(stages.block_format);

		bytes = paint_encode(stages.block_format, &(struct dstor_bcpack_surface){blocks, 1, 1}, 1,
				     bytes, &size);
	}
	assert_ok(dstor_compressor_new(stages.compression, 12, &compressor));

	ssize_t stored = dstor_compressor_run(compressor, bytes, size, dest, input->size);

	cr_assert_gt(stored, 0, "stream %zu does not shrink", staged.chosen - 1);
	*choice = (struct dstor_choice){stages, (uint32_t)stored, stages.bcpack ? (uint32_t)size : 0};
	return 0;
}

Test(v1_0, stages)
{
	const uint8_t deflate = DSTOR_COMPRESSION_DEFLATE, zstd = DSTOR_COMPRESSION_ZSTD;
	struct dstor_writer_options options = {.threads = 1, .choose = store_staged};
	char *path = test_path("golden.dspk");

	add_staged((struct dstor_stages){.compression = deflate});
	add_staged((struct dstor_stages){deflate, 1, DSTOR_SHUFFLE_FIELDS, .block_format = DSTOR_BLOCK_BC1});
	add_staged((struct dstor_stages){DSTOR_COMPRESSION_GDEFLATE, 1, .block_format = DSTOR_BLOCK_BC1});
	for (size_t i = 0; i < DSTOR_COUNT_OF(model_formats); i++)
		for (int shuffle = DSTOR_SHUFFLE_FIELDS; shuffle <= DSTOR_SHUFFLE_XBOX_STRIPES; shuffle++)
			add_staged((struct dstor_stages){shuffle == DSTOR_SHUFFLE_FIELDS ? deflate : zstd,
							 .shuffle = (uint8_t)shuffle,
							 .block_format = (uint8_t)model_formats[i]});
	for (uint8_t bytes = 1; bytes <= 16; bytes *= 2)
		for (int swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle <= DSTOR_SWIZZLE_3D_FROM_ROWS; swizzle++)
			add_staged((struct dstor_stages){zstd, .swizzle = (uint8_t)swizzle,
							 .element_bytes = bytes});
	assert_ok(dstor_archive_write(path, staged.sources, staged.count, &options, NULL));
	inputs_publish("stages", path, "dspack's writer, with stages that dspack never chooses");
}

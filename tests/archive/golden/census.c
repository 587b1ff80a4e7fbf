/*
 * All that the format defines occurs in some golden archive. What it defines is taken from the reader, so a
 * new codec, stage or kind fails this test until an archive has it.
 */
#include "archive/layout.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/model/sheet.h"
#include "codec/bcpack/model/wave.h"
#include "codec/pipeline.h"
#include "tests/archive/golden/golden.h"
#include "tests/support/client.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
	TILE = 65536,
	FACTS_MAX = 1024,
};

static struct {
	char words[FACTS_MAX][64];
	size_t count;
} facts;

#define FACT(function, ...)                                  \
	do {                                                 \
		char words[sizeof(facts.words[0])];          \
		snprintf(words, sizeof(words), __VA_ARGS__); \
		function(words);                             \
	} while (0)
#define note(...) FACT(note_words, __VA_ARGS__)
#define require(...) FACT(require_words, __VA_ARGS__)

static bool is_noted(const char *words)
{
	for (size_t i = 0; i < facts.count; i++)
		if (strcmp(facts.words[i], words) == 0)
			return true;
	return false;
}

static void note_words(const char *words)
{
	if (is_noted(words))
		return;
	cr_assert_lt(facts.count, FACTS_MAX);
	memcpy(facts.words[facts.count++], words, strlen(words) + 1);
}

static void require_words(const char *words)
{
	if (is_noted(words))
		return;
	cr_expect_fail("no golden archive has: %s", words);
	note_words(words); /* so that it is said once */
}

/* ---- Inside bcpack: the linker puts these two into the scalar decoder's way. ---- */

static struct {
	atomic_bool kinds[BCPACK_KIND_LITERAL + 1], modes[DSTOR_BC_MODES_MAX], is_signed[2];
} decoded[BCPACK_PASS_TYPES];

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(dstor_bcpack_wave_step) __real_dstor_bcpack_wave_step, __wrap_dstor_bcpack_wave_step;
__typeof__(dstor_bcpack_join) __real_dstor_bcpack_join, __wrap_dstor_bcpack_join;

void __wrap_dstor_bcpack_wave_step(struct bcpack_wave *wave, struct bcpack_block *blocks)
{
	__real_dstor_bcpack_wave_step(wave, blocks);
	FOR_EACH_LANE(wave, lane)
		atomic_store_explicit(&decoded[wave->pass->type].kinds[blocks[lane].kind], true,
				      memory_order_relaxed);
}

struct bcpack_bits __wrap_dstor_bcpack_join(const struct bcpack_pass *pass, bool is_signed,
					    const struct bcpack_block *block)
{
	decoded[pass->type].modes[block->mode] = true;
	decoded[pass->type].is_signed[is_signed] = true;
	return __real_dstor_bcpack_join(pass, is_signed, block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void require_pass(const struct bcpack_pass *pass)
{
	bool has_reserved_modes = pass->mode_count > 1;

	for (unsigned mode = 0; mode < pass->mode_count; mode++)
		cr_expect(decoded[pass->type].modes[mode],
			  "no golden archive has mode %u in bcpack's pass %u", mode, pass->type);
	for (unsigned kind = 0; kind < BCPACK_KIND_LITERAL + (unsigned)has_reserved_modes; kind++)
		cr_expect(decoded[pass->type].kinds[kind],
			  "no golden archive has kind %u in bcpack's pass %u", kind, pass->type);
	cr_expect(decoded[pass->type].is_signed[0] &&
			  (pass->type != BCPACK_PASS_BC4 || decoded[pass->type].is_signed[1]),
		  "the golden archives lack signed or unsigned endpoints in bcpack's pass %u", pass->type);
}

static uint32_t take_number(const uint8_t **bytes, size_t size)
{
	uint32_t number = 0;

	memcpy(&number, *bytes, size);
	*bytes += size;
	return number;
}

/* The stream has been decoded, so its framing is sound. */
static void note_bcpack_framing(const uint8_t *bytes, size_t size)
{
	const uint8_t *end = bytes + size;

	bytes++;
	for (unsigned sheets = 1; bytes < end; sheets++) {
		struct bcpack_sheet sheet = {.columns = take_number(&bytes, 2)};

		sheet.blocks = take_number(&bytes, 4);
		note("bcpack's sheet %u", sheets);
		for (struct bcpack_patch patch = {0}; bcpack_next_patch(sheet, &patch);) {
			uint32_t patch_size = take_number(&bytes, BCPACK_PATCH_SIZE_BYTES);

			if (patch_size > BCPACK_PATCH_HEADER_BYTES)
				note("bcpack's method %u", *bytes);
			else
				note("an empty bcpack patch");
			if (patch.x)
				note("bcpack patches side by side");
			if (patch.y)
				note("bcpack patches one below another");
			bytes += patch_size;
		}
	}
}

/* ---- Stages ---- */

/* Gives the words for each part of @stages to @take, so that noting and requiring cannot differ. */
static void tell_stages(void (*take)(const char *words), struct dstor_stages stages)
{
	FACT(take, "compression %u", stages.compression);
	if (stages.bcpack) {
		FACT(take, "bcpack of version %u and block format %u", stages.bcpack, stages.block_format);
		FACT(take, "bcpack %u behind compression %u", stages.bcpack, stages.compression);
	}
	if (stages.shuffle)
		FACT(take, "shuffle %u of block format %u", stages.shuffle, stages.block_format);
	if (stages.shuffle == DSTOR_SHUFFLE_FIELDS && stages.compression)
		FACT(take, "the fields of block format %u behind compression %u", stages.block_format,
		     stages.compression);
	if (stages.bcpack && stages.shuffle)
		FACT(take, "a shuffle behind bcpack");
	if (stages.reserved[0] || stages.reserved[1])
		FACT(take, "further stages %u and %u", stages.reserved[0], stages.reserved[1]);
	if (stages.swizzle)
		FACT(take, "swizzle %u of %u bytes", stages.swizzle, stages.element_bytes);
}

static bool is_defined(struct dstor_stages stages)
{
	return dstor_pipeline_check(&(struct dstor_pipeline){
		       .stages = stages,
		       .source_size = TILE,
		       .intermediate_size = stages.compression && stages.bcpack,
		       .output_size = TILE,
	       }) == 0;
}

/* The greatest value of one byte of the stages that the reader takes. */
static uint8_t last_defined(size_t byte)
{
	uint8_t last = 0;

	for (unsigned value = 1; value <= UINT8_MAX; value++) {
		struct dstor_stages stages = {.block_format = DSTOR_BLOCK_BC1, .element_bytes = 1};

		((uint8_t *)&stages)[byte] = (uint8_t)value;
		last = is_defined(stages) ? (uint8_t)value : last;
	}
	return last;
}

/* Counts through all stages as an odometer does. */
static void require_stages(void)
{
	struct dstor_stages stages = {0};
	uint8_t *bytes = (uint8_t *)&stages, last[sizeof(stages)];

	for (size_t byte = 0; byte < sizeof(stages); byte++)
		last[byte] = last_defined(byte);
	for (size_t byte = 0; byte < sizeof(stages);) {
		if (is_defined(stages))
			tell_stages(require_words, stages);
		for (byte = 0; byte < sizeof(stages) && bytes[byte]++ == last[byte]; byte++)
			bytes[byte] = 0;
	}
}

/* ---- Assets and their streams ---- */

static const char *const cuts[] = {
	"one tile",	    "joined tiles",	      "a mip of several tiles", "a tail",
	"a part of a tail", "some mips and the tail", "a whole layer",		"a large gap of the file",
};

static const char *cut_of(const struct dstor_texture *texture, const struct dstor_request *stream)
{
	uint64_t tail = texture->layer_tiles * TILE, layer_size = tail + texture->tail_size;
	uint64_t start = stream->dest_offset % layer_size;

	if (stream->dest_offset >= layer_size * texture->layers)
		return "a large gap of the file";
	if (start >= tail)
		return stream->dest_size == texture->tail_size ? "a tail" : "a part of a tail";
	if (start + stream->dest_size > tail)
		return start ? "some mips and the tail" : "a whole layer";
	if (stream->dest_size == TILE)
		return "one tile";
	for (uint32_t mip = 0; mip < texture->tiled_mips; mip++) {
		struct dstor_footprint print = {.struct_size = sizeof(print)};

		assert_ok(dstor_texture_footprint(texture, NULL, 0, mip, &print));
		if (print.offset == start && print.size == stream->dest_size)
			return "a mip of several tiles";
	}
	return "joined tiles";
}

static void note_texture(const struct dstor_texture *texture, const char *name)
{
	note("a %uD texture", texture->dimensions);
	note("a texture from a %s file", strrchr(name, '.'));
	if (texture->tiled_mips)
		note("%uD tiles of %u bytes in layout %u", texture->dimensions, texture->element_bytes,
		     texture->layout);
	if (texture->tiled_mips && texture->width % texture->tile_width)
		note("%uD edge tiles", texture->dimensions);
	for (uint32_t flag = 1; flag; flag <<= 1)
		if (texture->flags & flag)
			note("the texture flag %u", flag);
}

static void note_asset(struct dstor_archive *archive, const struct dstor_asset *asset, const uint8_t *file)
{
	struct dstor_texture texture = {.struct_size = sizeof(texture)};
	bool is_texture = asset->kind == DSTOR_ASSET_TEXTURE;
	uint64_t last_offset = 0;

	note("an asset of kind %u", asset->kind);
	if (is_texture) {
		assert_ok(dstor_archive_texture(archive, asset->index, &texture));
		note_texture(&texture, asset->name);
	} else {
		note("a file of %u streams", (unsigned)dstor_min(asset->stream_count, 2));
	}
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;

		assert_ok(dstor_archive_stream(archive, asset->index, i, &stream));
		tell_stages(note_words, stream.stages);
		if (stream.stages.bcpack && !stream.stages.compression)
			note_bcpack_framing(file + stream.source_offset, stream.source_size);
		if (is_texture)
			note("a stream of %s", cut_of(&texture, &stream));
		if (stream.source_offset == last_offset)
			note("a shared stream");
		last_offset = stream.source_offset;
	}
}

static void note_archive(struct dstor *ds, struct dstor_queue *queue, const char *path)
{
	const struct dstor_pack_header *header = test_read_file(path, NULL);
	struct dstor_archive *archive = NULL;

	assert_ok(dstor_archive_open(ds, path, 0, &archive));
	note("version %u.%u", header->version, header->minor_version);
	note("an index of %u blocks", (unsigned)dstor_min(dstor_pack_block_count(header->index_size), 2));
	if (!dstor_archive_asset_count(archive))
		note("no assets");
	for (uint32_t i = 0; i < dstor_archive_asset_count(archive); i++) {
		struct dstor_asset asset = {.struct_size = sizeof(asset)};
		struct dstor_load load = {.struct_size = sizeof(load), .asset = i};

		assert_ok(dstor_archive_asset(archive, i, &asset));
		assert_ok(dstor_buffer_create(ds, asset.size, &load.dest_buffer));
		assert_ok(dstor_archive_load(archive, queue, &load));
		assert_ok(test_drain(ds, queue));
		dstor_buffer_destroy(load.dest_buffer);
		note_asset(archive, &asset, (const uint8_t *)header);
	}
	dstor_archive_close(archive);
}

static void require_assets(void)
{
	require("version %u.%u", DSTOR_PACK_VERSION, DSTOR_PACK_MINOR_VERSION);
	require("no assets");
	require("an index of 2 blocks");
	require("a shared stream");
	for (unsigned kind = 0; kind < DSTOR_PACK_KINDS; kind++)
		require("an asset of kind %u", kind);
	for (unsigned streams = 0; streams <= 2; streams++)
		require("a file of %u streams", streams);
}

static void require_textures(void)
{
	require("a texture from a .dds file");
	require("a texture from a .ktx2 file");
	require("a 1D texture");
	for (unsigned dimensions = 2; dimensions <= 3; dimensions++) {
		require("%uD edge tiles", dimensions);
		for (unsigned bytes = 1; bytes <= 16; bytes *= 2)
			for (unsigned layout = 0; layout < DSTOR_PACK_LAYOUTS; layout++)
				require("%uD tiles of %u bytes in layout %u", dimensions, bytes, layout);
	}
	for (uint32_t flag = 1; flag; flag <<= 1)
		if (flag & DSTOR_PACK_TEXTURE_FLAGS)
			require("the texture flag %u", flag);
	for (size_t i = 0; i < DSTOR_COUNT_OF(cuts); i++)
		require("a stream of %s", cuts[i]);
}

static void require_bcpack(void)
{
	require("bcpack's method %u", BCPACK_STORED);
	require("bcpack's method %u", BCPACK_CODED);
	require("bcpack's sheet 2");
	require("an empty bcpack patch");
	require("bcpack patches side by side");
	require("bcpack patches one below another");
	for (size_t format = 0; format < DSTOR_COUNT_OF(dstor_bcpack_formats); format++)
		for (unsigned pass = 0; pass < dstor_bcpack_formats[format].pass_count; pass++)
			require_pass(dstor_bcpack_formats[format].passes[pass]);
}

Test(golden, the_archives_hold_all_that_the_format_defines)
{
	glob_t paths = golden_paths();
	struct dstor_queue *queue = NULL;

	setenv("DSTOR_SIMD", "scalar", 1);
	setenv("DSTOR_TEST_HOST", "embedded", 1);

	struct dstor *ds = test_connect(NULL);

	assert_ok(dstor_queue_create(ds, NULL, &queue));
	for (size_t i = 0; i < paths.gl_pathc; i++)
		note_archive(ds, queue, paths.gl_pathv[i]);
	test_disconnect(ds);
	globfree(&paths);

	require_assets();
	require_textures();
	require_bcpack();
	require_stages();
}

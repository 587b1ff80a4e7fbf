#include "codec/swizzle.h"
#include "tests/archive/forge.h"
#include "tests/archive/sample.h"
#include "tests/texture/made.h"

#include <string.h>

TestSuite(texture, .init = sample_connect, .fini = sample_disconnect);

enum {
	TILE = 65536,
	UNTOUCHED = 0xa5,
	MARGIN = 48, /* before and after a load */
};

#define REGION(...) \
	(&(struct dstor_texture_region){.struct_size = sizeof(struct dstor_texture_region), __VA_ARGS__})

static struct {
	struct recipe recipe;
	struct made tiled;
	char *path;
	struct dstor_archive *archive;
	struct dstor_texture texture;
} packed;

static void pack(struct recipe recipe, struct dstor_writer_options options)
{
	struct made file = made_file(&recipe);
	struct dstor_source source = {test_format("t%s", made_extension(&recipe)), .data = file.bytes,
				      file.size};

	dstor_archive_close(packed.archive);
	packed.recipe = recipe;
	packed.tiled = made_tiled(&recipe);
	packed.path = test_path("t.dspk");
	unlink(packed.path);
	assert_ok(dstor_archive_write(packed.path, &source, 1, &options, NULL));
	packed.archive = sample_open(packed.path);
	packed.texture.struct_size = sizeof(packed.texture);
	assert_ok(dstor_archive_texture(packed.archive, 0, &packed.texture));
}

static void finish(void)
{
	dstor_archive_close(DSTOR_TAKE(packed.archive));
}

static struct dstor_writer_options stored(struct dstor_cut cut)
{
	return (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE, .cut = cut};
}

static struct dstor_footprint footprint(const struct dstor_texture_region *region, uint32_t layer,
					uint32_t mip)
{
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	assert_ok(dstor_texture_footprint(&packed.texture, region, layer, mip, &print));
	return print;
}

/* The rest knows the region's arrangement from the header's words, and checks the footprints against that. */
struct expectation {
	const struct dstor_texture_region *region;
	uint32_t flags;
	uint8_t *bytes;
	uint64_t next;
	uint64_t end;
	bool *needs_stream;
};

static void need(struct expectation *expectation, uint64_t position, uint64_t size)
{
	struct dstor_request stream;

	for (uint32_t i = 0; dstor_archive_stream(packed.archive, 0, i, &stream) == 0; i++)
		expectation->needs_stream[i] |= stream.dest_offset < position + size &&
						position < stream.dest_offset + stream.dest_size;
}

struct box {
	uint32_t first[3], count[3];
};

static void expect_rows(struct expectation *expectation, uint32_t layer, uint32_t mip, struct box box)
{
	const struct dstor_texture_region *region = expectation->region;
	uint64_t row = (uint64_t)box.count[0] * packed.texture.element_bytes;
	uint64_t pitch = region->row_pitch ? region->row_pitch
					   : dstor_align_up(row, dstor_max(region->row_alignment, 1));
	uint64_t slice_pitch = region->slice_pitch ? region->slice_pitch : pitch * box.count[1];
	struct dstor_footprint print = footprint(region, layer, mip);

	for (uint32_t z = 0; z < box.count[2]; z++) {
		for (uint32_t y = 0; y < box.count[1]; y++) {
			expectation->end = expectation->next + z * slice_pitch + y * pitch + row;
			made_row(&packed.recipe, layer, mip, box.first[0], box.first[1] + y, box.first[2] + z,
				 box.count[0], expectation->bytes + expectation->end - row);
		}
	}
	if (print.row_pitch != pitch || print.slice_pitch != slice_pitch || print.columns != box.count[0] ||
	    print.rows != box.count[1] || print.slices != box.count[2])
		cr_assert_fail("the footprint of mip %u has a wrong pitch or extent", mip);
	expectation->next += box.count[2] * slice_pitch;
}

static void expect_tile(struct expectation *expectation, uint64_t position)
{
	const struct dstor_texture *texture = &packed.texture;
	uint8_t *dest = expectation->bytes + expectation->next;

	if (texture->layout == DSTOR_LAYOUT_SWIZZLE && !(expectation->flags & DSTOR_LOAD_SKIP_SWIZZLE))
		dstor_swizzle_apply(DSTOR_SIMD_SCALAR,
				    packed.recipe.depth ? DSTOR_SWIZZLE_3D_FROM_ROWS
							: DSTOR_SWIZZLE_2D_FROM_ROWS,
				    texture->element_bytes, packed.tiled.bytes + position, dest, TILE);
	else
		memcpy(dest, packed.tiled.bytes + position, TILE);
	expectation->end = expectation->next += TILE;
}

static void count_tiles(uint32_t mip, uint32_t tile[3], uint32_t tiles[3])
{
	const struct dstor_texture *texture = &packed.texture;
	struct made_mip made = made_mip(&packed.recipe, mip);

	tile[0] = texture->tile_width / texture->block_width;
	tile[1] = texture->tile_height / texture->block_height;
	tile[2] = texture->tile_depth;
	tiles[0] = (made.columns - 1) / tile[0] + 1;
	tiles[1] = (made.rows - 1) / tile[1] + 1;
	tiles[2] = (made.slices - 1) / tile[2] + 1;
}

static uint64_t stored_size(uint32_t mip)
{
	uint32_t tile[3], tiles[3];

	count_tiles(mip, tile, tiles);
	return mip < packed.texture.tiled_mips ? (uint64_t)tiles[0] * tiles[1] * tiles[2] * TILE
					       : made_mip(&packed.recipe, mip).size;
}

static void expect_mip(struct expectation *expectation, uint32_t layer, uint32_t mip, uint64_t position)
{
	const struct dstor_texture_region *region = expectation->region;
	struct made_mip made = made_mip(&packed.recipe, mip);
	struct box rows = {.count = {made.columns, made.rows, made.slices}};
	struct box box = {{region->tile_x, region->tile_y, region->tile_z},
			  {region->tiles_across, region->tiles_down, region->tiles_deep}};
	bool is_tiled = mip < packed.texture.tiled_mips;
	uint32_t tile[3], tiles[3];

	count_tiles(mip, tile, tiles);
	for (int axis = 0; axis < 3; axis++) {
		box.count[axis] =
			region->tiles_across ? (uint32_t)dstor_max(box.count[axis], 1) : tiles[axis];
		rows.first[axis] = box.first[axis] * tile[axis];
		rows.count[axis] = (uint32_t)dstor_min(box.count[axis] * tile[axis],
						       rows.count[axis] - rows.first[axis]);
	}
	for (uint32_t i = 0; is_tiled && i < tiles[0] * tiles[1] * tiles[2]; i++) {
		if (i % tiles[0] - box.first[0] >= box.count[0] ||
		    i / tiles[0] % tiles[1] - box.first[1] >= box.count[1] ||
		    i / tiles[0] / tiles[1] - box.first[2] >= box.count[2])
			continue;
		need(expectation, position + (uint64_t)i * TILE, TILE);
		if (region->form == DSTOR_FORM_TILES)
			expect_tile(expectation, position + (uint64_t)i * TILE);
	}
	if (!is_tiled)
		need(expectation, position, made.size);
	if (!is_tiled || region->form == DSTOR_FORM_LINEAR)
		expect_rows(expectation, layer, mip, rows);
}

static bool is_among(uint32_t number, uint32_t first, uint32_t count)
{
	return number >= first && (!count || number < first + count);
}

static void expect_region(struct expectation *expectation)
{
	const struct dstor_texture_region *region = expectation->region;
	uint64_t position = 0;

	for (uint32_t layer = 0; layer < packed.texture.layers; layer++) {
		for (uint32_t mip = 0; mip < packed.texture.mips; position += stored_size(mip++)) {
			if (!is_among(layer, region->first_layer, region->layer_count) ||
			    !is_among(mip, region->first_mip, region->tiles_across ? 1 : region->mip_count))
				continue;

			struct dstor_footprint print = footprint(region, layer, mip);
			uint64_t start =
				dstor_align_up(expectation->next, dstor_max(region->mip_alignment, 1));

			expectation->next = start;
			expect_mip(expectation, layer, mip, position);
			if (print.offset != start || print.size != expectation->end - start)
				cr_assert_fail("the footprint of mip %u has a wrong offset or size", mip);
		}
	}
	cr_assert_eq(position, packed.tiled.size);
}

/* Loads a region, which must write exactly the expected bytes with one request for each stream it needs. */
static int check_load(struct dstor_queue *queue, const struct dstor_texture_region *region, uint32_t flags)
{
	struct dstor_load load = {
		.struct_size = sizeof(load), .flags = flags, .dest_offset = MARGIN, .fence_value = 1};
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	struct dstor_error error = {.struct_size = sizeof(error)};
	uint64_t size = 0;
	int needed = 0;

	assert_ok(dstor_archive_asset(packed.archive, 0, &asset));
	assert_ok(dstor_texture_size(&packed.texture, region, &size));
	assert_ok(dstor_buffer_create(client.ds, size + 2 * MARGIN, &load.dest_buffer));
	assert_ok(dstor_fence_create(client.ds, 0, &load.fence));

	uint8_t *loaded = memset(dstor_buffer_data(load.dest_buffer), UNTOUCHED, size + 2 * MARGIN);
	DSTOR_CLEANUP(dstor_freep)
	uint8_t *expected = memset(malloc(size + 2 * MARGIN), UNTOUCHED, size + 2 * MARGIN);
	struct expectation expectation = {region, flags, expected + MARGIN,
					  .needs_stream = test_alloc(asset.stream_count)};
	int requests = dstor_archive_load_texture(packed.archive, queue, &load, region);

	assert_ok(requests);
	assert_ok(dstor_submit(queue));
	expect_region(&expectation);
	assert_ok(dstor_fence_wait(load.fence, 1, -1));
	assert_ok(dstor_queue_take_error(queue, &error));
	for (uint32_t i = 0; i < asset.stream_count; i++)
		needed += expectation.needs_stream[i];

	cr_assert(!error.failures && expectation.end == size && requests == needed &&
			  memcmp(loaded, expected, size + 2 * MARGIN) == 0,
		  "%s %ux%ux%u in form %u from mip %u: %d requests for %d streams. %s", packed.recipe.format,
		  packed.recipe.width, packed.recipe.height, packed.recipe.depth, region->form,
		  region->first_mip, requests, needed, error.message);
	dstor_fence_destroy(load.fence);
	dstor_buffer_destroy(load.dest_buffer);
	return requests;
}

static void pick(uint64_t *state, uint32_t limit, uint32_t *first, uint32_t *count)
{
	*first = (uint32_t)test_random_below(state, limit);
	*count = (uint32_t)test_random_below(state, limit - *first + 1);
}

static struct dstor_texture_region random_region(uint64_t *state)
{
	struct dstor_texture_region region = *REGION(.form = test_random(state) & 1);
	uint32_t tile[3], tiles[3];

	pick(state, packed.texture.layers, &region.first_layer, &region.layer_count);
	pick(state, packed.texture.mips, &region.first_mip, &region.mip_count);
	if (packed.texture.tiled_mips && test_random(state) & 1) {
		region.first_mip %= packed.texture.tiled_mips;
		region.mip_count %= 2;
		count_tiles(region.first_mip, tile, tiles);
		pick(state, tiles[0], &region.tile_x, &region.tiles_across);
		pick(state, tiles[1], &region.tile_y, &region.tiles_down);
		pick(state, tiles[2], &region.tile_z, &region.tiles_deep);
		region.tiles_across += !region.tiles_across;
	} else if (test_random(state) & 1) {
		region.first_mip = 0;
	}
	region.mip_alignment = test_random(state) & 512;

	struct dstor_footprint print = footprint(&region, region.first_layer, region.first_mip);
	uint64_t pitches = region.form == DSTOR_FORM_LINEAR ? test_random_below(state, 4) : 0;

	if (pitches == 1)
		region.row_alignment = 256;
	if (pitches >= 2)
		region.row_pitch = (uint32_t)(print.row_pitch + test_random_below(state, 3) * 13);
	if (pitches == 3)
		region.slice_pitch = region.row_pitch * print.rows + (uint32_t)test_random_below(state, 100);
	return region;
}

Test(texture, any_region_loads_in_any_form_however_it_was_packed)
{
	static const enum dstor_pack_codec codecs[] = {DSTOR_CODEC_NONE, DSTOR_CODEC_LZ4, DSTOR_CODEC_BCPACK};
	uint64_t state = test_seed();

	for (int round = 0; round < 36; round++) {
		uint64_t bits = test_random(&state);

		pack(made_random_recipe(&state),
		     (struct dstor_writer_options){
			     .choice.codec = codecs[round % 3],
			     .cut = {bits & 1, bits >> 1 & 3, bits >> 3 & 1, bits >> 4 & 1},
			     .layout = bits >> 5 & 1,
		     });
		check_load(client.queue, REGION(.form = round & 1), 0);
		for (int i = 0; i < 6; i++) {
			struct dstor_texture_region region = random_region(&state);

			check_load(client.queue, &region,
				   test_random(&state) & (DSTOR_LOAD_SKIP_CRC | DSTOR_LOAD_SKIP_SWIZZLE));
		}
	}
	finish();
}

Test(texture, is_described)
{
	const struct dstor_texture *texture = &packed.texture;

	pack((struct recipe){"BC1_UNORM_SRGB", 1100, 1100, .layers = 6, .is_cube = true,
			     .kind = MADE_KTX2_ZSTD},
	     stored((struct dstor_cut){0}));
	cr_assert_str_eq(texture->format_name, "BC1_UNORM_SRGB");
	cr_assert(texture->dxgi_format == 72 && texture->vulkan_format == 134 &&
		  !memcmp(texture->channels, "rgba", 4));
	cr_assert(texture->flags == DSTOR_TEXTURE_CUBE && texture->dimensions == 2 &&
		  texture->layout == DSTOR_LAYOUT_ROWS);
	cr_assert(texture->width == 1100 && texture->height == 1100 && texture->depth == 1);
	cr_assert(texture->mips == 11 && texture->layers == 6 && texture->element_bytes == 8);
	cr_assert(texture->tile_width == 512 && texture->tile_height == 256 && texture->tile_depth == 1);
	cr_assert(texture->tiled_mips == 2 && texture->layer_tiles == 3 * 5 + 2 * 3);
	cr_assert_eq(6 * (texture->layer_tiles * TILE + texture->tail_size), packed.tiled.size);

	pack((struct recipe){"B8G8R8X8_UNORM", 64, 32, 40, .layers = 2}, stored((struct dstor_cut){0}));
	cr_assert(texture->dxgi_format == 88 && texture->vulkan_format == 44 &&
		  !memcmp(texture->channels, "rgb1", 4));
	cr_assert(texture->flags == DSTOR_TEXTURE_ARRAY && texture->dimensions == 3 &&
		  texture->tile_depth == 16);
	finish();
}

Test(texture, loads_by_name_as_its_tiles)
{
	pack((struct recipe){"BC7_UNORM", 300, 260, .layers = 2}, stored((struct dstor_cut){0}));
	assert_ok(sample_load(packed.archive, &(struct dstor_source){"t.dds", .data = packed.tiled.bytes,
								     packed.tiled.size}));
	finish();
}

Test(texture, passes_through_a_small_queue)
{
	struct dstor_queue_options options = {.struct_size = sizeof(options), .capacity = 3};
	struct dstor_load load = {.struct_size = sizeof(load), .dest_buffer = client.buffer};
	struct dstor_queue *queue = NULL;

	pack((struct recipe){"BC7_UNORM", 1000, .height = 1000},
	     stored((struct dstor_cut){.joined_tiles = 2}));
	assert_ok(dstor_queue_create(client.ds, &options, &queue));
	cr_assert_eq(check_load(queue, REGION(.form = DSTOR_FORM_LINEAR, .row_alignment = 256), 0),
		     8 + 2 + 1);
	options.flags = DSTOR_QUEUE_NONBLOCK;
	assert_ok(dstor_queue_create(client.ds, &options, &queue));
	assert_fails(dstor_archive_load_texture(packed.archive, queue, &load, NULL), E2BIG, "11 requests");
	finish();
}

Test(texture, a_tail_mip_that_passes_32_mib_loads_from_its_pieces)
{
	pack((struct recipe){"R32G32B32A32_FLOAT", 2100, 1000, 1, .mips = 2}, stored((struct dstor_cut){0}));
	cr_assert_eq(check_load(client.queue, REGION(.form = DSTOR_FORM_LINEAR, .row_alignment = 256), 0), 3);
	finish();
}

Test(texture, a_wrong_region_is_refused_by_name)
{
	struct dstor_load load = {.struct_size = sizeof(load), .dest_buffer = client.buffer};
	const struct {
		const struct dstor_texture_region *region;
		const char *words;
	} cases[] = {
		{REGION(.form = 2), "no form 2"},
		{REGION(.first_mip = 10), "mip 10"},
		{REGION(.first_mip = 1, .mip_count = UINT32_MAX), "last is 9"},
		{REGION(.layer_count = 3), "layer 2"},
		{REGION(.tile_x = 1), "tiles_across"},
		{REGION(.tile_x = 1, .tiles_across = 2), "pass the 2x2x1 of mip 0"},
		{REGION(.tile_y = UINT32_MAX, .tiles_across = 1), "pass the"},
		{REGION(.first_mip = 2, .tiles_across = 1), "mip 2 has no tiles"},
		{REGION(.first_mip = 99, .tiles_across = 1), "mip 99"},
		{REGION(.mip_count = 2, .tiles_across = 1), "one mip"},
		{REGION(.row_pitch = 4096), "DSTOR_FORM_LINEAR"},
		{REGION(.mip_alignment = 48), "powers of two"},
		{REGION(.form = DSTOR_FORM_LINEAR, .row_pitch = 2047), "a row has 2048"},
		{REGION(.form = DSTOR_FORM_LINEAR, .row_pitch = 4096, .row_alignment = 4), "not both"},
		{REGION(.form = DSTOR_FORM_LINEAR, .slice_pitch = 100), "a slice spans"},
		{REGION(.form = DSTOR_FORM_LINEAR, .row_pitch = UINT32_MAX), "do not fit"},
	};
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	pack((struct recipe){"BC7_UNORM", 512, 512, .layers = 2}, stored((struct dstor_cut){0}));
	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++)
		assert_fails(dstor_archive_load_texture(packed.archive, client.queue, &load, cases[i].region),
			     EINVAL, cases[i].words);
	assert_fails(dstor_texture_footprint(&packed.texture, REGION(.first_mip = 1), 0, 0, &print), EINVAL,
		     "not in the region");
	packed.texture.element_bytes += 256;
	assert_fails(dstor_texture_footprint(&packed.texture, NULL, 0, 0, &print), EINVAL, "too large");
	finish();

	struct dstor_source plain = sample_noise("plain", 100);

	packed.archive = sample_open(sample_write("plain.dspk", &plain, 1, DSTOR_CODEC_NONE, 0));
	assert_fails(dstor_archive_texture(packed.archive, 0, &packed.texture), EINVAL,
		     "not packed as a texture");
	assert_fails(dstor_archive_load_texture(packed.archive, client.queue, &load, NULL), EINVAL,
		     "not packed as a texture");
	finish();
}

static void check_forgery_fails(struct forgery *forgery, const char *words)
{
	struct dstor_load load = {.struct_size = sizeof(load), .dest_buffer = client.buffer};
	struct dstor_archive *archive = sample_open(forge_save(forgery, "forged.dspk"));

	assert_fails(dstor_archive_load_texture(archive, client.queue, &load, NULL), EBADMSG, words);
	dstor_archive_close(archive);
	*forgery = forge_read(packed.path);
}

static void move_boundary(struct forgery *forgery, uint32_t stream)
{
	forgery->streams[stream].stored_size = forgery->streams[stream].size -= 16;
	forgery->streams[stream + 1].stored_size = forgery->streams[stream + 1].size += 16;
	forgery->streams[stream + 1].position -= 16;
}

Test(texture, records_that_contradict_each_other_are_damage)
{
	pack((struct recipe){"BC7_UNORM", 512, 512, .layers = 2}, stored((struct dstor_cut){0}));

	struct forgery forgery = forge_read(packed.path);
	uint64_t metadata = forgery.assets[0].metadata_offset;

	forgery.names[metadata + offsetof(struct dstor_pack_texture, mips)] = 30;
	check_forgery_fails(&forgery, "30 mips");
	forgery.names[metadata + offsetof(struct dstor_pack_texture, element_bytes)] = 3;
	check_forgery_fails(&forgery, "3 bytes");
	forgery.names[metadata + offsetof(struct dstor_pack_texture, layers)] = 3;
	check_forgery_fails(&forgery, "impossible size");
	forgery.names[metadata + offsetof(struct dstor_pack_texture, channels) + 3] = 0;
	check_forgery_fails(&forgery, "impossible channels");
	forgery.assets[0].metadata_size = 55;
	check_forgery_fails(&forgery, "no description");
	move_boundary(&forgery, 1);
	check_forgery_fails(&forgery, "does not fit its tiles");
	move_boundary(&forgery, 5);
	check_forgery_fails(&forgery, "does not fit its tiles");
	finish();
}

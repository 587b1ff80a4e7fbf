/* Every archive that a release has written loads as it did then, through the public calls alone. */
#include "base/simd.h"
#include "base/util.h"
#include "tests/archive/golden/golden.h"
#include "tests/archive/golden/manifest.h"
#include "tests/support/client.h"

#include <stdlib.h>
#include <string.h>

enum {
	TILE = 65536
};

struct reading {
	struct dstor *ds;
	struct dstor_queue *queue;
	struct dstor_archive *archive;
	struct dstor_load load;
};

/* Hashes what the enqueued loads bring, and spoils it for the next. */
static char *finish(struct reading *reading, uint64_t size)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	void *bytes = dstor_buffer_data(reading->load.dest_buffer);
	int r = test_drain(reading->ds, reading->queue);

	assert_ok(dstor_queue_take_error(reading->queue, &error));
	cr_assert_eq(r, 0, "%s: %s", reading->load.name, error.message);

	char *hash = manifest_hash(bytes, size);

	memset(bytes, 0xa5, size);
	return hash;
}

/* Loads @region at @offset, and moves that past it. */
static void load_region(struct reading *reading, const struct dstor_texture *texture,
			struct dstor_texture_region region, uint64_t *offset)
{
	struct dstor_load load = reading->load;
	uint64_t size = 0;

	region.struct_size = sizeof(region);
	load.dest_offset = *offset;
	assert_ok(dstor_texture_size(texture, &region, &size));
	assert_ok(dstor_archive_load_texture(reading->archive, reading->queue, &load, &region));
	*offset += size;
}

static void load_tiles_of_mip(struct reading *reading, const struct dstor_texture *texture, uint32_t layer,
			      uint32_t mip, uint64_t *offset)
{
	struct dstor_texture_region tile = {
		.first_layer = layer, .layer_count = 1, .first_mip = mip, .tiles_across = 1};
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	assert_ok(dstor_texture_footprint(texture, NULL, layer, mip, &print));
	for (tile.tile_z = 0; tile.tile_z < print.tiles_deep; tile.tile_z++)
		for (tile.tile_y = 0; tile.tile_y < print.tiles_down; tile.tile_y++)
			for (tile.tile_x = 0; tile.tile_x < print.tiles_across; tile.tile_x++)
				load_region(reading, texture, tile, offset);
}

static char *hash_tile_by_tile(struct reading *reading, const struct dstor_texture *texture)
{
	uint64_t size = 0;

	for (uint32_t layer = 0; layer < texture->layers; layer++) {
		struct dstor_texture_region tail = {
			.first_layer = layer, .layer_count = 1, .first_mip = texture->tiled_mips};

		for (uint32_t mip = 0; mip < texture->tiled_mips; mip++)
			load_tiles_of_mip(reading, texture, layer, mip, &size);
		if (texture->tail_size)
			load_region(reading, texture, tail, &size);
	}
	cr_assert_eq(size, texture->layers * (texture->layer_tiles * TILE + texture->tail_size));
	return finish(reading, size);
}

static char *hash_rows(struct reading *reading, const struct dstor_texture *texture)
{
	uint64_t size = 0;

	load_region(reading, texture, (struct dstor_texture_region){.form = DSTOR_FORM_LINEAR}, &size);
	return finish(reading, size);
}

static char *hash_file(const char *path)
{
	size_t size;
	const void *bytes = test_read_file(path, &size);

	return manifest_hash(bytes, size);
}

static char *line_of_asset(struct reading *reading, const struct dstor_asset *asset, const char *file_hash)
{
	struct dstor_texture texture = {.struct_size = sizeof(texture)};
	struct hashes hashes = {.file = file_hash};
	bool is_texture = asset->kind == DSTOR_ASSET_TEXTURE;

	reading->load = (struct dstor_load){.struct_size = sizeof(reading->load), .name = asset->name};
	assert_ok(dstor_buffer_create(reading->ds, dstor_max(asset->size, 1), &reading->load.dest_buffer));
	assert_ok(dstor_archive_load(reading->archive, reading->queue, &reading->load));
	hashes.asset = finish(reading, asset->size);
	if (is_texture) {
		assert_ok(dstor_archive_texture(reading->archive, asset->index, &texture));
		hashes.tiles = hash_tile_by_tile(reading, &texture);
		hashes.rows = hash_rows(reading, &texture);
	}
	dstor_buffer_destroy(reading->load.dest_buffer);
	return manifest_asset_line(asset->name, is_texture ? &texture : NULL, hashes);
}

static void check_line(char **manifest, const char *line, const char *path)
{
	const char *frozen = strsep(manifest, "\n");

	cr_assert(frozen && strcmp(frozen, line) == 0, "%s with %s:\n  was %s\n  is  %s", path,
		  getenv("DSTOR_SIMD"), frozen, line);
}

/* Only dspack gives a texture's file back. Gives the hash of each asset's. */
static const char **extract(const char *path)
{
	struct dstor_archive *archive = NULL;
	char *folder = test_path(test_format("%08x", libdeflate_crc32(0, path, strlen(path))));
	struct test_result result =
		test_run(TEST_ARGS("pack/dspack", "extract", "--host=embedded", path, "-o", folder));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_ok(dstor_archive_open(NULL, path, 0, &archive));

	const char **hashes = test_alloc(dstor_archive_asset_count(archive) * sizeof(*hashes));

	for (uint32_t i = 0; i < dstor_archive_asset_count(archive); i++) {
		struct dstor_asset asset = {.struct_size = sizeof(asset)};

		assert_ok(dstor_archive_asset(archive, i, &asset));
		hashes[i] = hash_file(test_format("%s/%s", folder, asset.name));
	}
	dstor_archive_close(archive);
	return hashes;
}

static void check_archive(const char *path, const char **file_hashes)
{
	int stem = (int)(strlen(path) - strlen(".dspk"));
	char *manifest = test_read_file(test_format("%.*s.txt", stem, path), NULL);
	struct reading reading = {.ds = test_connect(&(struct dstor_options){.workers = 2})};

	strsep(&manifest, "\n");
	check_line(&manifest, manifest_archive_line(path), path);
	assert_ok(dstor_queue_create(reading.ds, NULL, &reading.queue));
	assert_ok(dstor_archive_open(reading.ds, path, 0, &reading.archive));
	for (uint32_t i = 0; i < dstor_archive_asset_count(reading.archive); i++) {
		struct dstor_asset asset = {.struct_size = sizeof(asset)};

		assert_ok(dstor_archive_asset(reading.archive, i, &asset));
		check_line(&manifest, line_of_asset(&reading, &asset, file_hashes[i]), path);
	}
	cr_assert(manifest && !*manifest, "%s lacks %s", path, manifest);
	dstor_archive_close(reading.archive);
	test_disconnect(reading.ds);
}

Test(golden, every_asset_loads_as_it_did_at_every_vector_level)
{
	glob_t paths = golden_paths();

	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char **file_hashes = extract(paths.gl_pathv[i]);

		for (enum dstor_simd level = 0; level < DSTOR_SIMD_COUNT; level++) {
			if (!dstor_simd_supported(level))
				continue;
			setenv("DSTOR_SIMD", dstor_simd_name(level), 1);
			check_archive(paths.gl_pathv[i], file_hashes);
		}
	}
	globfree(&paths);
}

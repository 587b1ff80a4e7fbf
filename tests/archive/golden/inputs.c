#include "tests/archive/golden/inputs.h"

#include "base/io.h"
#include "base/util.h"
#include "tests/archive/golden/manifest.h"
#include "tests/bcpack/paint.h"
#include "tests/codec/model.h"
#include "texture/format.h"

#include <fcntl.h>
#include <string.h>

enum {
	INDEXED_GAP_MAX = 65536,
	CYCLE = 251,
	OPTIONS_MAX = 8,
};

struct canvas {
	struct design design;
	size_t element_bytes;
	uint8_t *picture, *palette;
};

static const char *lines = "", *last_name = "";

uint8_t *inputs_cycle(size_t size, uint64_t seed)
{
	uint8_t *bytes = test_alloc(size);

	test_fill(bytes, dstor_min(size, CYCLE), seed);
	for (size_t i = CYCLE; i < size; i++)
		bytes[i] = bytes[i - CYCLE];
	return bytes;
}

static void add(const char *name, struct made file, const struct dstor_texture *texture, struct hashes hashes)
{
	cr_assert(strcmp(last_name, name) < 0, "%s comes before %s", name, last_name);
	last_name = name;
	test_write_file(test_format("in/%s", name), file.bytes, file.size);
	lines = test_format("%s%s\n", lines, manifest_asset_line(name, texture, hashes));
}

void inputs_add_file(const char *name, const void *bytes, size_t size)
{
	struct made file = {.bytes = memcpy(test_alloc(size), bytes, size), size};
	const char *hash = manifest_hash(bytes, size);

	add(name, file, NULL, (struct hashes){.file = hash, .asset = hash});
}

static void paint_row(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint32_t x, uint32_t y,
		      uint32_t z, uint32_t count, uint8_t *out)
{
	const struct canvas *canvas = (const void *)recipe;
	const struct design *design = &canvas->design;
	size_t size = canvas->element_bytes;

	for (uint32_t end = x + count; x < end; x++) {
		uint32_t phase = (x + 7 * y + 19 * z + 23 * mip + 29 * layer) % design->period;

		if (!layer && !mip && x < design->picture_columns && y < design->picture_rows)
			out = mempcpy(out, canvas->picture + (y * design->picture_columns + x) * size, size);
		else
			out = mempcpy(out, canvas->palette + phase * size, size);
	}
}

static uint8_t *paint_elements(const struct design *design, const struct dstor_format *format,
			       uint32_t columns, uint32_t rows)
{
	size_t size = (size_t)columns * rows * format->element_bytes;
	uint8_t *elements = test_alloc(size);
	struct paint paint = {format->bc, format->dxgi,
			      .signed_halves = strstr(format->name, "SNORM") ? 3 : 0,
			      .eventful = !design->is_plain};

	if (format->bc)
		paint_surfaces(paint, &(struct dstor_bcpack_surface){columns, rows, 1}, 1, elements);
	else
		test_fill(elements, size, format->dxgi);
	return elements;
}

static struct made make_file(const struct design *design)
{
	const struct recipe *recipe = &design->recipe;
	struct made file = design->four_cc ? made_legacy(recipe) : made_file(recipe);

	if (design->four_cc)
		memcpy(&file.words[DDS_FOUR_CC], design->four_cc, 4);
	if (design->is_premultiplied)
		file.words[DDS_MISC2] = 2;
	if (recipe->kind == MADE_DX10)
		memcpy(file.bytes + file.size - recipe->extra, inputs_cycle(recipe->extra, 1), recipe->extra);
	return file;
}

static char *hash_rows(const struct recipe *recipe)
{
	uint8_t *rows = made_tiled(recipe).bytes, *end = rows; /* for its room */

	for (uint32_t layer = 0; layer < made_layers(recipe); layer++) {
		for (uint32_t mip = 0; mip < made_mips(recipe); mip++) {
			struct made_mip made = made_mip(recipe, mip);

			for (uint32_t row = 0; row < made.rows * made.slices; row++) {
				made_row(recipe, layer, mip, 0, row % made.rows, row / made.rows,
					 made.columns, end);
				end += (size_t)made.columns * made.element_bytes;
			}
		}
	}
	return manifest_hash(rows, end - rows);
}

static void swizzle_tiles(const struct dstor_texture *texture, struct made tiled)
{
	enum dstor_swizzle to_rows =
		texture->dimensions == 3 ? DSTOR_SWIZZLE_3D_TO_ROWS : DSTOR_SWIZZLE_2D_TO_ROWS;
	size_t layer_size = tiled.size / texture->layers;
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	for (uint32_t layer = 0; layer < texture->layers; layer++) {
		for (uint32_t mip = 0; mip < texture->mips; mip++) {
			assert_ok(dstor_texture_footprint(texture, NULL, 0, mip, &print));

			uint8_t *tiles = tiled.bytes + layer * layer_size + print.offset;

			if (print.tiles_across)
				model_swizzle_source(to_rows, texture->element_bytes,
						     memcpy(test_alloc(print.size), tiles, print.size), tiles,
						     print.size);
		}
	}
}

static struct dstor_texture describe(const struct design *design, const struct dstor_format *format,
				     enum dstor_layout layout)
{
	const struct recipe *recipe = &design->recipe;
	struct dstor_texture texture = {
		.struct_size = sizeof(texture),
		.flags = (recipe->is_cube ? DSTOR_TEXTURE_CUBE : 0) |
			 (made_layers(recipe) > (recipe->is_cube ? 6 : 1) ? DSTOR_TEXTURE_ARRAY : 0) |
			 (design->is_premultiplied ? DSTOR_TEXTURE_PREMULTIPLIED : 0),
		.dxgi_format = format->dxgi,
		.vulkan_format = format->vulkan,
		.dimensions = 1 + !!recipe->height + !!recipe->depth,
		.width = recipe->width,
		.height = (uint32_t)dstor_max(recipe->height, 1),
		.depth = (uint32_t)dstor_max(recipe->depth, 1),
		.mips = made_mips(recipe),
		.layers = made_layers(recipe),
		.block_width = format->block_width,
		.block_height = format->block_height,
		.element_bytes = format->element_bytes,
		.layout = layout,
	};

	memcpy(texture.channels, format->channels, sizeof(texture.channels));
	return texture;
}

void inputs_add_texture(const char *stem, struct design design, enum dstor_layout layout)
{
	const struct dstor_format *format = dstor_format_by_name(design.recipe.format);

	design.recipe.paint_row = paint_row;
	design.period = design.period ? design.period : 61;

	struct canvas canvas = {design, format->element_bytes,
				paint_elements(&design, format, design.picture_columns, design.picture_rows),
				paint_elements(&design, format, design.period, 1)};

	if (design.is_blank)
		memset(canvas.palette, 0, design.period * canvas.element_bytes);

	struct recipe *recipe = &canvas.design.recipe;
	struct dstor_texture texture = describe(&design, format, layout);
	struct made file = make_file(&canvas.design), tiled = made_tiled(recipe);

	/* A supercompressed KTX2 comes back plain. */
	recipe->kind = recipe->kind == MADE_DX10 ? MADE_DX10 : MADE_KTX2;
	if (layout == DSTOR_LAYOUT_SWIZZLE)
		swizzle_tiles(&texture, tiled);

	struct made plain = make_file(&canvas.design);
	size_t gap = recipe->extra > INDEXED_GAP_MAX ? recipe->extra : 0;
	uint8_t *asset = test_alloc(tiled.size + gap);

	memcpy(mempcpy(asset, tiled.bytes, tiled.size), plain.bytes + plain.size - gap, gap);
	add(test_format("%s%s", stem, made_extension(recipe)), file, &texture,
	    (struct hashes){manifest_hash(plain.bytes, plain.size), manifest_hash(asset, tiled.size + gap),
			    manifest_hash(tiled.bytes, tiled.size), hash_rows(recipe)});
}

char *inputs_pack(const char *const *options)
{
	char *path = test_path("golden.dspk");
	const char *arguments[4 + OPTIONS_MAX + 1] = {"pack/dspack", "create", path, test_path("in")};

	for (size_t i = 0; options[i]; i++) {
		cr_assert_lt(i, OPTIONS_MAX);
		arguments[4 + i] = options[i];
	}

	struct test_result result = test_run(arguments);

	cr_assert_eq(result.status, 0, "%s", result.err);
	return path;
}

static void write_new_file(const char *path, const void *bytes, size_t size)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	cr_assert(fd >= 0 && dstor_pwrite_all(fd, bytes, size, 0) == 0, "cannot create %s: %s", path,
		  strerror(errno));
}

void inputs_publish(const char *name, const char *path, const char *remark)
{
	const char *folder = getenv("DSTOR_GOLDEN_FOLDER");
	const char *manifest = test_format("# %s\n%s\n%s", remark, manifest_archive_line(path), lines);
	size_t size;
	const void *bytes = test_read_file(path, &size);

	cr_assert(folder, "set DSTOR_GOLDEN_FOLDER");
	write_new_file(test_format("%s/%s.dspk", folder, name), bytes, size);
	write_new_file(test_format("%s/%s.txt", folder, name), manifest, strlen(manifest));
}

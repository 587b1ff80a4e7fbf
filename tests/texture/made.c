#include "tests/texture/made.h"

#include "base/util.h"
#include "texture/format.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
	TILE = 65536,
	DFD_SIZE = 44,
};

static struct block {
	struct block *next;
	uint64_t bytes[];
} * blocks;

static void __attribute__((destructor)) free_blocks(void)
{
	for (struct block *next; blocks; blocks = next) {
		next = blocks->next;
		free(blocks);
	}
}

static uint8_t *allocate(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		abort();
	block->next = blocks;
	blocks = block;
	return (uint8_t *)block->bytes;
}

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
	return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

static uint32_t at_least_one(uint32_t value)
{
	return value ? value : 1;
}

uint32_t made_layers(const struct recipe *recipe)
{
	return at_least_one(recipe->layers);
}

uint32_t made_mips(const struct recipe *recipe)
{
	uint32_t mips = 1;

	while ((recipe->width | recipe->height | recipe->depth) >> mips)
		mips++;
	return recipe->mips ? recipe->mips : mips;
}

struct made_mip made_mip(const struct recipe *recipe, uint32_t mip)
{
	const struct dstor_format *format = dstor_format_by_name(recipe->format);
	struct made_mip made = {
		.columns = (at_least_one(recipe->width >> mip) - 1) / format->block_width + 1,
		.rows = (at_least_one(recipe->height >> mip) - 1) / format->block_height + 1,
		.slices = at_least_one(recipe->depth >> mip),
		.element_bytes = format->element_bytes,
	};

	made.size = (size_t)made.columns * made.rows * made.slices * made.element_bytes;
	return made;
}

void made_row(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint32_t x, uint32_t y, uint32_t z,
	      uint32_t count, uint8_t *out)
{
	if (recipe->paint_row) {
		recipe->paint_row(recipe, layer, mip, x, y, z, count, out);
		return;
	}

	size_t element_bytes = dstor_format_by_name(recipe->format)->element_bytes;
	uint64_t row = mix(mix(mix(layer * 32 + mip + 1) + z) + y);

	/* Four bits of each byte vary, so that streams compress; and no byte looks like padding. */
	for (size_t i = x * element_bytes; i < (x + count) * element_bytes; i++)
		*out++ = (uint8_t)(0x40 | mix(row + i) >> 60);
}

static uint8_t *put_mip(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint8_t *out)
{
	struct made_mip made = made_mip(recipe, mip);

	for (uint32_t z = 0; z < made.slices; z++)
		for (uint32_t y = 0; y < made.rows; y++, out += (size_t)made.columns * made.element_bytes)
			made_row(recipe, layer, mip, 0, y, z, made.columns, out);
	return out;
}

static size_t pixels_size(const struct recipe *recipe)
{
	size_t size = 0;

	for (uint32_t mip = 0; mip < made_mips(recipe); mip++)
		size += made_mip(recipe, mip).size;
	return size * made_layers(recipe);
}

static void put_extra(uint8_t *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		out[i] = (uint8_t)(mix(i + 1) >> 56);
}

static struct made make_dds(const struct recipe *recipe)
{
	struct made file = {.size = 4 * DDS_WORDS + pixels_size(recipe) + recipe->extra};
	uint8_t *out = (file.bytes = allocate(file.size)) + 4 * DDS_WORDS;

	memcpy(&file.words[0], (char[]){'D', 'D', 'S', ' '}, 4);
	memcpy(&file.words[DDS_FOUR_CC], (char[]){'D', 'X', '1', '0'}, 4);
	file.words[DDS_SIZE] = 124;
	file.words[DDS_FLAGS] = recipe->depth ? 0x821007 : 0x21007;
	file.words[DDS_WIDTH] = recipe->width;
	file.words[DDS_HEIGHT] = at_least_one(recipe->height);
	file.words[DDS_DEPTH] = recipe->depth;
	file.words[DDS_MIPS] = made_mips(recipe);
	file.words[DDS_PIXELS_SIZE] = 32;
	file.words[DDS_PIXELS_FLAGS] = 4;
	file.words[DDS_CAPS] = 0x401008;
	file.words[DDS_CAPS2] = recipe->is_cube ? 0xfe00 : recipe->depth ? 0x200000 : 0;
	file.words[DDS_DXGI] = dstor_format_by_name(recipe->format)->dxgi;
	file.words[DDS_DIMENSION] = recipe->depth ? 4 : recipe->height ? 3 : 2;
	file.words[DDS_MISC] = recipe->is_cube ? 4 : 0;
	file.words[DDS_ARRAY_SIZE] = made_layers(recipe) / (recipe->is_cube ? 6 : 1);

	for (uint32_t layer = 0; layer < made_layers(recipe); layer++)
		for (uint32_t mip = 0; mip < made_mips(recipe); mip++)
			out = put_mip(recipe, layer, mip, out);
	put_extra(out, recipe->extra);
	return file;
}

struct made made_legacy(const struct recipe *recipe)
{
	struct made file = make_dds(recipe);

	file.size -= 20;
	memmove(file.bytes + 128, file.bytes + 148, file.size - 128);
	return file;
}

static size_t put_level(const struct recipe *recipe, uint32_t mip, uint8_t *out)
{
	size_t size = made_mip(recipe, mip).size * made_layers(recipe);
	uint8_t *plain = recipe->kind == MADE_KTX2 ? out : allocate(size), *end = plain;
	uLongf packed = compressBound(size);

	for (uint32_t layer = 0; layer < made_layers(recipe); layer++)
		end = put_mip(recipe, layer, mip, end);
	if (recipe->kind == MADE_KTX2_ZSTD)
		return ZSTD_compress(out, ZSTD_compressBound(size), plain, size, 1);
	if (recipe->kind == MADE_KTX2_ZLIB && compress2(out, &packed, plain, size, 1) == Z_OK)
		return packed;
	return size;
}

static struct made make_ktx2(const struct recipe *recipe)
{
	static const uint8_t magic[] = {0xab, 'K', 'T', 'X', ' ', '2', '0', 0xbb, '\r', '\n', 0x1a, '\n'};
	const struct dstor_format *format = dstor_format_by_name(recipe->format);
	uint32_t faces = recipe->is_cube ? 6 : 1, dfd = 80 + 24 * made_mips(recipe);
	struct made file = {.size = dfd + DFD_SIZE + recipe->extra};

	file.bytes = allocate(file.size + 2 * pixels_size(recipe) + 4096);
	memcpy(file.bytes, magic, sizeof(magic));
	file.words[KTX2_FORMAT] = format->vulkan;
	file.words[KTX2_TYPE_SIZE] = 1;
	file.words[KTX2_WIDTH] = recipe->width;
	file.words[KTX2_HEIGHT] = recipe->height;
	file.words[KTX2_DEPTH] = recipe->depth;
	file.words[KTX2_LAYERS] = made_layers(recipe) > faces ? made_layers(recipe) / faces : 0;
	file.words[KTX2_FACES] = faces;
	file.words[KTX2_LEVELS] = made_mips(recipe);
	file.words[KTX2_SCHEME] = recipe->kind == MADE_KTX2 ? 0 : recipe->kind == MADE_KTX2_ZSTD ? 2 : 3;
	file.words[KTX2_DFD_OFFSET] = dfd;
	file.words[KTX2_DFD_SIZE] = file.words[dfd / 4] = DFD_SIZE;
	file.words[KTX2_KVD_OFFSET] = recipe->extra ? dfd + DFD_SIZE : 0;
	file.words[KTX2_KVD_SIZE] = recipe->extra;
	file.bytes[dfd + 20] = recipe->kind == MADE_KTX2 ? format->element_bytes : 0;
	put_extra(file.bytes + dfd + DFD_SIZE, recipe->extra);

	for (uint32_t mip = made_mips(recipe); mip-- > 0;) {
		uint32_t *level = &file.words[KTX2_LEVEL_INDEX + 6 * mip];

		while (recipe->kind == MADE_KTX2 && (file.size % 4 || file.size % format->element_bytes))
			file.size++;
		level[0] = (uint32_t)file.size;
		level[2] = (uint32_t)put_level(recipe, mip, file.bytes + file.size);
		level[4] = (uint32_t)(made_mip(recipe, mip).size * made_layers(recipe));
		file.size += level[2];
	}
	return file;
}

struct made made_file(const struct recipe *recipe)
{
	return recipe->kind == MADE_DX10 ? make_dds(recipe) : make_ktx2(recipe);
}

const char *made_extension(const struct recipe *recipe)
{
	return recipe->kind == MADE_DX10 ? ".dds" : ".ktx2";
}

/* Each doubling of the element halves one side, in the order that Direct3D gives. */
static struct made_mip tile_of(const struct recipe *recipe)
{
	struct made_mip tile = {recipe->depth ? 64 : 256, recipe->depth ? 32 : 256, recipe->depth ? 32 : 1, 1,
				TILE};

	for (const char *axis = recipe->depth ? "xzyx" : "yxyx";
	     *axis && tile.element_bytes < made_mip(recipe, 0).element_bytes; axis++, tile.element_bytes *= 2)
		*(*axis == 'x' ? &tile.columns : *axis == 'y' ? &tile.rows : &tile.slices) /= 2;
	return tile;
}

/* Only measures if @out is NULL. */
static size_t put_tiles(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint8_t *out)
{
	struct made_mip tile = tile_of(recipe), made = made_mip(recipe, mip);
	size_t across = (made.columns - 1) / tile.columns + 1, down = (made.rows - 1) / tile.rows + 1;

	for (uint32_t z = 0; out && z < made.slices; z++) {
		for (uint32_t y = 0; y < made.rows; y++) {
			for (uint32_t x = 0; x < made.columns; x += tile.columns) {
				size_t number =
					(z / tile.slices * down + y / tile.rows) * across + x / tile.columns;
				size_t row = z % tile.slices * tile.rows + y % tile.rows;

				made_row(recipe, layer, mip, x, y, z,
					 (uint32_t)dstor_min(tile.columns, made.columns - x),
					 out + number * TILE + row * tile.columns * tile.element_bytes);
			}
		}
	}
	return across * down * ((made.slices - 1) / tile.slices + 1) * TILE;
}

static size_t put_tiled(const struct recipe *recipe, uint8_t *out)
{
	struct made_mip tile = tile_of(recipe);
	uint32_t block = dstor_format_by_name(recipe->format)->block_width;
	size_t size = 0;

	for (uint32_t layer = 0; layer < made_layers(recipe); layer++) {
		for (uint32_t mip = 0; mip < made_mips(recipe); mip++) {
			if (recipe->width >> mip >= tile.columns * block &&
			    recipe->height >> mip >= tile.rows * block &&
			    made_mip(recipe, mip).slices >= tile.slices) {
				size += put_tiles(recipe, layer, mip, out ? out + size : NULL);
				continue;
			}
			if (out)
				put_mip(recipe, layer, mip, out + size);
			size += made_mip(recipe, mip).size;
		}
	}
	return size;
}

struct made made_tiled(const struct recipe *recipe)
{
	struct made tiled = {.size = put_tiled(recipe, NULL)};

	put_tiled(recipe, tiled.bytes = allocate(tiled.size));
	return tiled;
}

static uint32_t below(uint64_t *state, uint32_t limit)
{
	return (uint32_t)(mix(++*state) >> 32) % at_least_one(limit);
}

/* Often at or next to a whole number of tiles. */
static uint32_t random_side(uint64_t *state, uint32_t tile)
{
	switch (below(state, 6)) {
	case 0:
		return 1 + below(state, tile);
	case 1:
	case 2:
		tile *= 1 + below(state, 2);
		return tile + below(state, 3) - 1;
	default:
		return tile + below(state, tile + tile / 4);
	}
}

struct recipe made_random_recipe(uint64_t *state)
{
	static const char *const formats[] = {
		"BC1_UNORM", "BC3_UNORM",  "BC4_SNORM",	     "BC6H_UF16",	   "BC7_UNORM_SRGB",
		"R8_UNORM",  "R8G8_UNORM", "R8G8B8A8_UNORM", "R16G16B16A16_FLOAT", "R32G32B32A32_FLOAT",
	};
	uint32_t type = below(state, 8);
	struct recipe recipe = {.format = formats[below(state, DSTOR_COUNT_OF(formats))], .depth = type < 2};
	struct made_mip tile = tile_of(&recipe);
	uint32_t block = dstor_format_by_name(recipe.format)->block_width;

	recipe.is_cube = type == 2;
	recipe.width = random_side(state, tile.columns * block);
	recipe.height = recipe.is_cube ? recipe.width : type == 3 ? 0 : random_side(state, tile.rows * block);
	recipe.depth = recipe.depth ? random_side(state, tile.slices) : 0;
	recipe.layers = recipe.is_cube ? 6 : below(state, 2) ? 1 : 2 + below(state, 2);
	recipe.mips = below(state, 2) ? 0 : 1 + below(state, made_mips(&recipe));
	recipe.kind = below(state, MADE_KIND_COUNT);
	recipe.extra = below(state, 2) ? below(state, 50) * 4 : 0;
	return recipe;
}

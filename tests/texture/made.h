/* DDS and KTX2 files made from a recipe, and what they must load as. It shares no geometry with texture/. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum made_kind {
	MADE_DX10,
	MADE_KTX2,
	MADE_KTX2_ZSTD,
	MADE_KTX2_ZLIB,
	MADE_KIND_COUNT,
};

struct recipe {
	const char *format;
	uint32_t width;
	uint32_t height; /* 0 for 1D */
	uint32_t depth;	 /* 0 unless 3D */
	uint32_t layers; /* faces too; 0 counts as 1 */
	uint32_t mips;	 /* 0 for all */
	bool is_cube;
	enum made_kind kind;
	uint32_t extra; /* bytes after a DDS, or of a KTX2's metadata: then a multiple of 4 */
	/* Optional: stands in for made_row(). */
	void (*paint_row)(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint32_t x, uint32_t y,
			  uint32_t z, uint32_t count, uint8_t *out);
};

/* The words of a DDS file. */
enum {
	DDS_SIZE = 1,
	DDS_FLAGS,
	DDS_HEIGHT,
	DDS_WIDTH,
	DDS_PITCH,
	DDS_DEPTH,
	DDS_MIPS,
	DDS_PIXELS_SIZE = 19,
	DDS_PIXELS_FLAGS,
	DDS_FOUR_CC,
	DDS_BITS,
	DDS_MASKS,
	DDS_CAPS = 27,
	DDS_CAPS2,
	DDS_DXGI = 32,
	DDS_DIMENSION,
	DDS_MISC,
	DDS_ARRAY_SIZE,
	DDS_MISC2,
	DDS_WORDS,
};

/* And of a KTX2. A level has six: its offset, size and plain size. */
enum {
	KTX2_FORMAT = 3,
	KTX2_TYPE_SIZE,
	KTX2_WIDTH,
	KTX2_HEIGHT,
	KTX2_DEPTH,
	KTX2_LAYERS,
	KTX2_FACES,
	KTX2_LEVELS,
	KTX2_SCHEME,
	KTX2_DFD_OFFSET,
	KTX2_DFD_SIZE,
	KTX2_KVD_OFFSET,
	KTX2_KVD_SIZE,
	KTX2_LEVEL_INDEX = 20,
};

/* The bytes last until the process ends. */
struct made {
	union {
		uint8_t *bytes;
		uint32_t *words;
	};
	size_t size;
};

struct made made_file(const struct recipe *recipe);

/* Drops the DX10 header, and leaves the pixel format to the caller. */
struct made made_legacy(const struct recipe *recipe);

/* In elements. */
struct made_mip {
	uint32_t columns, rows, slices, element_bytes;
	size_t size;
};

uint32_t made_layers(const struct recipe *recipe);
uint32_t made_mips(const struct recipe *recipe);
struct made_mip made_mip(const struct recipe *recipe, uint32_t mip);

/* Writes @count elements of a row, from column @x on. No two rows of a texture are alike. */
void made_row(const struct recipe *recipe, uint32_t layer, uint32_t mip, uint32_t x, uint32_t y, uint32_t z,
	      uint32_t count, uint8_t *out);

/* Each layer's tiles, and then its tail. */
struct made made_tiled(const struct recipe *recipe);

/* Any shape and kind, of a few tiles at most. */
struct recipe made_random_recipe(uint64_t *state);

/* ".dds" or ".ktx2". */
const char *made_extension(const struct recipe *recipe);

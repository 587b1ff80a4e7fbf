/* The bytes of a .dspk file, for its reader and its writer. docs/archive-format.md specifies them. */
#pragma once

#include "base/util.h"

#include <dstor/archive.h>

#include <libdeflate.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are used as they lie in the file");

#define DSTOR_PACK_MAGIC "\211DSPK\r\n\032"
#define DSTOR_PACK_INDEX_MAX (16 * DSTOR_GIB)

enum {
	DSTOR_PACK_VERSION = 1,
	DSTOR_PACK_MINOR_VERSION = 0, /* the newest that this reader knows all of */
	DSTOR_PACK_BLOCK_SIZE = 4096, /* of the index, each with a CRC */
	DSTOR_PACK_NAME_MAX = 4095,
	DSTOR_PACK_STREAM_MAX = 32 << 20,
	DSTOR_PACK_PROBES_MAX = 1024,
	DSTOR_PACK_INDEXED_GAP_MAX = 64 << 10, /* a larger gap of a texture's file lies in streams */
};

/* Of enum dstor_asset_kind and enum dstor_layout, and the flags of a texture. */
enum {
	DSTOR_PACK_KINDS = DSTOR_ASSET_TEXTURE + 1,
	DSTOR_PACK_LAYOUTS = DSTOR_LAYOUT_SWIZZLE + 1,
	DSTOR_PACK_TEXTURE_FLAGS = DSTOR_TEXTURE_CUBE | DSTOR_TEXTURE_ARRAY | DSTOR_TEXTURE_PREMULTIPLIED,
};

enum dstor_pack_table_id {
	DSTOR_PACK_ASSETS,
	DSTOR_PACK_STREAMS,
	DSTOR_PACK_SLOTS,
	DSTOR_PACK_BYTES, /* names and metadata */
	DSTOR_PACK_TABLE_COUNT,
};

struct dstor_pack_table {
	uint64_t offset; /* in the index */
	uint64_t count;
	uint32_t record_size; /* a later writer may append fields */
	uint32_t reserved;
};

struct dstor_pack_header {
	char magic[8];
	uint32_t version;
	uint32_t crc32; /* of the rest of the header */
	uint64_t index_offset;
	uint64_t index_size;
	uint32_t block_crcs_crc32; /* of the blocks' CRCs, which follow the index */
	uint32_t minor_version;	   /* the least that has all that the archive uses */
	struct dstor_pack_table tables[DSTOR_PACK_TABLE_COUNT];
	uint8_t reserved[120];
};

struct dstor_pack_record {
	uint64_t size;
	uint64_t stored_size;
	uint64_t first_stream;
	uint64_t name_offset;
	uint64_t metadata_offset;
	uint32_t stream_count;
	uint32_t name_size; /* without the NUL that follows it */
	uint32_t metadata_size;
	uint32_t kind;
};

struct dstor_pack_stream {
	uint64_t offset;   /* in the file */
	uint64_t position; /* of its output in the asset */
	uint32_t stored_size;
	uint32_t intermediate_size;
	uint32_t size;
	uint32_t crc32; /* of the stored bytes */
	struct dstor_stages stages;
};

/* The start of a texture's metadata. At places_offset follow its mips' places, its gaps and their bytes. */
struct dstor_pack_texture {
	uint32_t dxgi;
	uint32_t vulkan;
	char channels[4];
	uint32_t width, height, depth, layers;
	uint8_t mips, dimensions, block_width, block_height, element_bytes, layout;
	uint16_t flags;
	uint32_t places_offset;
	uint64_t file_size;
	uint32_t gap_count;
	uint32_t reserved;
};

/* An entry of the hash table of names, which is probed linearly. */
struct dstor_pack_slot {
	uint32_t name_crc32;
	uint32_t asset_plus_one; /* 0 in a free slot */
};

_Static_assert(sizeof(struct dstor_pack_header) == 256, "part of the format");
_Static_assert(sizeof(struct dstor_pack_record) == 56, "part of the format");
_Static_assert(sizeof(struct dstor_pack_stream) == 40, "part of the format");
_Static_assert(sizeof(struct dstor_pack_texture) == 56, "part of the format");
_Static_assert(sizeof(struct dstor_pack_slot) == 8, "part of the format");

/* The size of a table's records in the first version, and so the least in any. */
static inline uint32_t dstor_pack_record_size(enum dstor_pack_table_id table)
{
	static const uint32_t sizes[] = {
		[DSTOR_PACK_ASSETS] = sizeof(struct dstor_pack_record),
		[DSTOR_PACK_STREAMS] = sizeof(struct dstor_pack_stream),
		[DSTOR_PACK_SLOTS] = sizeof(struct dstor_pack_slot),
		[DSTOR_PACK_BYTES] = 1,
	};

	return sizes[table];
}

static inline uint32_t dstor_pack_header_crc(const struct dstor_pack_header *header)
{
	const size_t skip = offsetof(struct dstor_pack_header, index_offset);

	return libdeflate_crc32(0, (const char *)header + skip, sizeof(*header) - skip);
}

static inline uint64_t dstor_pack_block_count(uint64_t index_size)
{
	return dstor_align_up(index_size, DSTOR_PACK_BLOCK_SIZE) / DSTOR_PACK_BLOCK_SIZE;
}

static inline uint32_t dstor_pack_block_crc(const uint8_t *index, uint64_t index_size, uint64_t block)
{
	uint64_t offset = block * DSTOR_PACK_BLOCK_SIZE;

	return libdeflate_crc32(0, index + offset, dstor_min(DSTOR_PACK_BLOCK_SIZE, index_size - offset));
}

/* The slot of a name's probe number @probe. The multiplication parts names whose CRCs have a pattern. */
static inline uint64_t dstor_pack_slot_at(uint32_t name_crc32, uint64_t slot_count, uint32_t probe)
{
	return (((uint32_t)(name_crc32 * 0x9e3779b1U) * slot_count >> 32) + probe) % slot_count;
}

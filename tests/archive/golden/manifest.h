/* Beside each golden NAME.dspk lies NAME.txt: a remark, a line for the archive, and a line for each asset. */
#pragma once

#include "tests/support/support.h"

#include <dstor/archive.h>

#include <inttypes.h>
#include <libdeflate.h>

/* Each hash is a size and a CRC-32. */
struct hashes {
	const char *file;  /* what dspack extract gives */
	const char *asset; /* what dstor_archive_load() gives */
	const char *tiles; /* of a texture: each layer's tiles, and then its tail */
	const char *rows;  /* and each layer's mips as tight rows */
};

static inline char *manifest_hash(const void *bytes, size_t size)
{
	return test_format("%zu:%08" PRIx32, size, libdeflate_crc32(0, bytes, size));
}

static inline char *manifest_archive_line(const char *path)
{
	size_t size;
	const void *bytes = test_read_file(path, &size);

	return test_format("archive=%s", manifest_hash(bytes, size));
}

/* @texture is NULL for a plain file. */
static inline char *manifest_asset_line(const char *name, const struct dstor_texture *texture,
					struct hashes hashes)
{
	char *line = test_format("%s file=%s asset=%s", name, hashes.file, hashes.asset);

	if (!texture)
		return line;
	return test_format(
		"%s tiles=%s rows=%s dxgi=%u vulkan=%u channels=%.4s %uD=%ux%ux%u mips=%u layers=%u "
		"flags=%u layout=%u",
		line, hashes.tiles, hashes.rows, texture->dxgi_format, texture->vulkan_format,
		texture->channels, texture->dimensions, texture->width, texture->height, texture->depth,
		texture->mips, texture->layers, texture->flags, texture->layout);
}

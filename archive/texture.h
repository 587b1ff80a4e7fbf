/* A texture's metadata in the index. */
#pragma once

#include "archive/archive.h"
#include "texture/file.h"

/* Fills in the texture and geometry of @entry, whose record has the kind DSTOR_ASSET_TEXTURE. */
int dstor_entry_read_texture(struct dstor_index *index, struct dstor_entry *entry);

/* Checks that a stream fits the texture's tiles and rows, and adds the swizzle of its layout. */
int dstor_entry_fit_stream(struct dstor_index *index, const struct dstor_entry *entry, uint32_t stream,
			   struct dstor_request *request);

/* -EINVAL unless @entry is a texture. */
int dstor_entry_require_texture(const struct dstor_entry *entry);

/* The file that a texture came from. Its pointers last until the archive is closed. */
struct dstor_origin {
	struct dstor_geometry geometry;
	uint64_t size;
	struct dstor_mip_place places[DSTOR_MIPS_MAX];
	uint32_t gap_count;
	const uint8_t *gaps;
	const uint8_t *frame; /* the bytes of the gaps that the index holds */
};

/* Every place and gap lies within the size, and together they are as large as the file. */
int dstor_archive_origin(struct dstor_archive *archive, uint32_t asset, struct dstor_origin *out);
struct dstor_range dstor_origin_gap(const struct dstor_origin *origin, uint32_t index);

/* DDS and KTX2 files: what texture each holds, and where. */
#pragma once

#include "texture/format.h"
#include "texture/geometry.h"

#include <stddef.h>

/* Bytes at any offset, from memory or a file. */
struct dstor_reader {
	uint64_t size;
	const void *data;
	/* Used if data is NULL, and only within the size. It sets the error text. */
	int (*read)(const struct dstor_reader *reader, uint64_t offset, void *data, size_t size);
};

/* -EBADMSG, with the number of missing bytes, if the range passes the end. */
int dstor_reader_read(const struct dstor_reader *reader, uint64_t offset, void *data, size_t size);

/* The same failure, for a file that should have @size bytes or more. */
int dstor_reader_require(const struct dstor_reader *reader, uint64_t size);

enum dstor_container {
	DSTOR_CONTAINER_NONE,
	DSTOR_CONTAINER_DDS,
	DSTOR_CONTAINER_KTX2,
};

/* KTX2's numbers. */
enum dstor_supercompression {
	DSTOR_SUPERCOMPRESSION_NONE,
	DSTOR_SUPERCOMPRESSION_BASIS,
	DSTOR_SUPERCOMPRESSION_ZSTD,
	DSTOR_SUPERCOMPRESSION_ZLIB,
};

struct dstor_range {
	uint64_t offset, size;
};

/* Layer i of a mip is tight rows at offset + i * layer_pitch. */
struct dstor_mip_place {
	uint64_t offset, layer_pitch;
};

/*
 * For a supercompressed KTX2, size and places are those of its plain equivalent, which
 * dstor_texture_inflate() makes.
 */
struct dstor_texture_file {
	enum dstor_container container;
	const struct dstor_format *format;
	struct dstor_shape shape;
	bool is_cube;
	bool is_array; /* even with one layer or one cube */
	bool is_premultiplied;
	uint64_t size;
	struct dstor_mip_place places[DSTOR_MIPS_MAX];
	char warning[96]; /* where the header was overruled; else empty */

	enum dstor_supercompression supercompression;
	struct dstor_range packed_levels[DSTOR_MIPS_MAX]; /* these three are for supercompressed files */
	uint64_t head_size;
	uint64_t plane_size_offset; /* of the descriptor's bytesPlane0 */
};

/* By the extension, in either case. */
enum dstor_container dstor_container_of_name(const char *name);

/*
 * Reads the header, whichever of the two the file is. The format may be one that cannot be tiled.
 *
 * Gives -EBADMSG for a damaged file, and -ENOTSUP for one that may be valid but whose pixels we cannot
 * place, such as Basis. The error text is a clause about "it", without the file's name.
 */
int dstor_texture_file_read(struct dstor_texture_file *file, const struct dstor_reader *reader);

/*
 * The frame is all of the file that is not pixels. It lies in gaps: before, between and after the runs of
 * pixels. They are in the file's order, and may be empty.
 */
uint32_t dstor_texture_gap_count(const struct dstor_texture_file *file);
struct dstor_range dstor_texture_gap(const struct dstor_texture_file *file, uint32_t index);

/* Bytes of a gap. @reader has the file as it was given, supercompressed or not. */
int dstor_texture_read_frame(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			     uint64_t offset, void *data, size_t size);

/* Where the first element of @part lies in a file with these @places. */
uint64_t dstor_part_file_offset(const struct dstor_part *part, const struct dstor_shape *shape,
				const struct dstor_mip_place *places);

/* Fills the part->size bytes at @data with a part of the tiled form. @reader has the plain file. */
int dstor_texture_read_part(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			    const struct dstor_part *part, uint8_t *data);

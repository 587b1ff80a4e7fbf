/* Each container's side of file.h. */
#pragma once

#include "texture/file.h"

#define DSTOR_DDS_MAGIC "DDS "
#define DSTOR_KTX2_MAGIC "\253KTX 20\273\r\n\032\n"

/* @file starts as all zero, and the magic has been checked. */
int dstor_dds_read(struct dstor_texture_file *file, const struct dstor_reader *reader);
int dstor_ktx2_read(struct dstor_texture_file *file, const struct dstor_reader *reader);

/* dstor_texture_read_frame() for a supercompressed file. */
int dstor_ktx2_read_plain_frame(const struct dstor_texture_file *file, const struct dstor_reader *reader,
				uint64_t offset, uint8_t *data, size_t size);

struct dstor_dds_pixels {
	uint32_t size;
	uint32_t flags;
	char four_cc[4];
	uint32_t bits;
	uint32_t masks[4];
};

/* Whether the FourCC counts, rather than the masks. */
bool dstor_dds_has_four_cc(const struct dstor_dds_pixels *pixels);

/* Sets the format of a file without a DX10 header, and whether it is premultiplied. */
int dstor_dds_legacy_format(struct dstor_texture_file *file, const struct dstor_dds_pixels *pixels);

/* Sets the format and the shape's elements. -ENOTSUP for a planar one. */
int dstor_texture_file_set_format(struct dstor_texture_file *file, const struct dstor_format *format);

/* dstor_shape_check(), with the results of dstor_texture_file_read(). */
int dstor_texture_file_check_shape(const struct dstor_texture_file *file);

static inline uint64_t dstor_add_or_max(uint64_t a, uint64_t b)
{
	return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

static inline uint64_t dstor_multiply_or_max(uint64_t a, uint64_t b)
{
	return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

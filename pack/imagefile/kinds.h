/* Each kind's reader and writer. */
#pragma once

#include "base/error.h"
#include "pack/imagefile/canvas.h"
#include "pack/imagefile/rows.h"

#include <string.h>

/* The caller releases the canvas's image after a failure. */
typedef int imagefile_reader(const uint8_t *bytes, size_t size, struct imagefile_canvas *canvas);
typedef int imagefile_writer(int fd, const struct dstor_image *image, const char **loss);

imagefile_reader imagefile_read_png, imagefile_read_jpeg, imagefile_read_tiff, imagefile_read_tga,
	imagefile_read_hdr, imagefile_read_exr;
imagefile_writer imagefile_write_png, imagefile_write_jpeg, imagefile_write_tiff, imagefile_write_hdr;

bool imagefile_has_tga_footer(const uint8_t *bytes, size_t size);

/* Deflate makes at most so many bytes of one. */
enum {
	IMAGEFILE_DEFLATE_RATIO = 1032
};

/* @format names the kind, with its article. */
#define imagefile_refuse(format, ...) \
	dstor_fail(ENOTSUP, "it is " format ", which we do not decode", ##__VA_ARGS__)

static inline int imagefile_cut_short(const char *kind)
{
	return dstor_fail(EBADMSG, "it is a truncated %s file", kind);
}

static inline int imagefile_damaged(const char *kind, const char *cause)
{
	return dstor_fail(EBADMSG, "it is a damaged %s file: %s", kind, cause);
}

static inline int imagefile_too_short(const char *kind, uint64_t width, uint64_t height)
{
	return dstor_fail(EBADMSG, "it is a truncated %s file, too short for its %ux%u pixels", kind,
			  (unsigned)width, (unsigned)height);
}

/* A library's message may have several lines, or quote the file. */
static inline char *imagefile_printable(char *text)
{
	for (char *c = text; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = *c == '\n' ? ' ' : '?';
	return text;
}

static inline int imagefile_no_memory(void)
{
	return dstor_fail(ENOMEM, "there is no memory for it");
}

static inline int imagefile_cannot_write(int code)
{
	return dstor_fail(-code, "%s", strerror(-code));
}

/* An unsigned number of up to 4 bytes. */
static inline uint32_t imagefile_number(const uint8_t *bytes, unsigned size, bool is_big_endian)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
	return value;
}

/* Image files, through their libraries. An error's text is a clause about "it", without the file's name. */
#pragma once

#include "image/image.h"

enum imagefile_kind {
	IMAGEFILE_NONE,
	IMAGEFILE_PNG,
	IMAGEFILE_JPEG,
	IMAGEFILE_TIFF,
	IMAGEFILE_TGA,
	IMAGEFILE_HDR,
	IMAGEFILE_EXR,
};

/* By the extension, in either case. */
enum imagefile_kind imagefile_kind_of_name(const char *name);

enum {
	IMAGEFILE_END_BYTES = 32
};

/*
 * Returns the kind. The content says it, by no more than IMAGEFILE_END_BYTES at each end, and @name only
 * where that cannot.
 */
int imagefile_identify(const uint8_t *bytes, size_t size, const char *name);

/*
 * The picture as a viewer shows it, with its sample values unchanged. Any thread may call it. -EBADMSG for a
 * damaged file, -ENOTSUP for a kind that we or this build do not decode, and -E2BIG past the size limit.
 */
int imagefile_read(const void *bytes, size_t size, const char *name, struct dstor_image *out);

/*
 * Fills the empty file @fd. Sets *@loss to NULL, or to static words for what this kind could not keep.
 * -ENOTSUP for a kind that we or this build do not write.
 */
int imagefile_write(int fd, enum imagefile_kind kind, const struct dstor_image *image, const char **loss);

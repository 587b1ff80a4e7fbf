/* Small image files of every kind and layout that we read. */
#pragma once

#include "pack/imagefile/imagefile.h"

void seed_images(void);

/* Sets the CRC of each whole chunk, so that a changed PNG file gets past them. */
void repair_png(uint8_t *file, size_t size);

/* The file that we write of @image, as a fuzz_buffer(). NULL if it is too large for one. */
uint8_t *write_image(enum imagefile_kind kind, const struct dstor_image *image, size_t *size,
		     const char **loss);

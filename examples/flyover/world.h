/*
 * The world is a square of patches, each with a texture of its own, and a cloud. A patch is one unit across,
 * y is up, and the water is at 0.
 */
#pragma once

#include <dstor/pack.h>

#include <stdbool.h>

#define PATCH_NAME "patch/%u"

/* Writes the archive. @side is that of a patch's texture, in texels: a power of two. */
void world_make(const char *path, uint32_t patches_across, uint32_t side, bool as_bcpack);

/* These repeat from patch to patch without a seam. The caller frees their pixels. */
struct dstor_image land_shape(uint32_t side);
struct dstor_image land_paint(const struct dstor_image *heights, uint32_t side);

/* The x of the middle of the fjord that winds along z. */
float land_fjord(float z);

/* Slices of density and sunlight, @width by @width / 4, one after another. There are @width / 2. */
uint8_t *cloud_paint(uint32_t width);

/* Pixel formats, by their numbers in DXGI and Vulkan. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An element is a texel, or a block of them. */
struct dstor_format {
	const char *name; /* DXGI's where it has one */
	uint32_t dxgi;	  /* 0 if DXGI has none with these bytes, and likewise */
	uint32_t vulkan;
	uint8_t block_width; /* in texels */
	uint8_t block_height;
	uint8_t element_bytes; /* 0 for a format of several planes */
	uint8_t bc;	       /* 1 to 7 for BC1 to BC7, as in enum dstor_block_format; else 0 */
	bool is_tileable;
	/* Where red, green, blue and alpha come from in a sample of the Vulkan format: "rgba", "rrr1". */
	char channels[5];
};

/* Each gives NULL for a format that is not in the table. */
const struct dstor_format *dstor_format_by_dxgi(uint32_t dxgi);
const struct dstor_format *dstor_format_by_vulkan(uint32_t vulkan);
const struct dstor_format *dstor_format_by_name(const char *name);

/* The three tell all formats apart that can be tiled. @channels needs no NUL. */
const struct dstor_format *dstor_format_find(uint32_t dxgi, uint32_t vulkan, const char *channels);

/* For going through the table: NULL past its end. */
const struct dstor_format *dstor_format_at(unsigned index);

/* Where the mips of a layer's tail lie in an atlas: cut into tiles, and packed into few cells. */
#pragma once

#include <dstor/archive.h>

#include <vulkan/vulkan_core.h>

struct stream_piece {
	uint32_t mip;
	VkOffset3D tile;
	uint32_t cell;	   /* of the tail's */
	VkOffset3D origin; /* in that cell, in texels */
};

struct stream_tail_packing {
	uint32_t cells;
	uint32_t piece_count;
	struct stream_piece pieces[];
};

/* Release @out with free(). */
int dstor_stream_pack_tail(const struct dstor_texture *shape, struct stream_tail_packing **out);

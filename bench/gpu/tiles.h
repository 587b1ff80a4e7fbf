/* The tiles and tails of BC1 textures, and their bcpack streams. */
#pragma once

#include "vulkan/patches.h"

/* Starts as zeros. */
struct tiles {
	uint8_t *blocks, *packed;
	size_t size, packed_size;
	struct dstor_gpu_stream *streams; /* from packed to blocks */
	size_t count;
};

/* Encodes the files at and below @paths, which ends with NULL. In folders it passes over all but BC1. */
int tiles_gather(struct tiles *tiles, char **paths);
void tiles_deinit(struct tiles *tiles);

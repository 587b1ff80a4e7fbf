#pragma once

#include <stdbool.h>
#include <stdint.h>

struct options {
	const char *folder;
	uint32_t patches, texels; /* across the world, and across a patch */
	uint32_t width, height;
	uint32_t frames, rest, every;
	uint32_t pool_mib;
	uint32_t decode; /* enum dstor_vulkan_decode */
	bool atlas, bcpack, sharp;
};

/* Ends the program after --help or a mistake. */
struct options options_parse(int argc, char **argv);

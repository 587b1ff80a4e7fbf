/* Which parts of a texture a load takes, and where in the buffer each goes. */
#pragma once

#include "base/versioned.h"
#include "texture/geometry.h"

#include <dstor/archive.h>

enum {
	DSTOR_TEXTURE_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_texture, tail_size),
	DSTOR_REGION_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_texture_region, mip_alignment),
};

struct dstor_arrangement {
	struct dstor_texture_region region; /* with its counts of layers and mips filled in */
	uint64_t layer_pitch;
	uint64_t size;
	struct dstor_footprint mips[DSTOR_MIPS_MAX]; /* of the region's first layer, by the mip's number */
};

/* -EINVAL for a region that the texture lacks, or whose pitches are too small. */
int dstor_arrange(struct dstor_arrangement *arrangement, const struct dstor_geometry *geometry,
		  const struct dstor_texture_region *region);

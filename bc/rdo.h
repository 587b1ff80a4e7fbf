/* Rate-distortion optimisation: changes a tile's blocks so that a codec stores them in fewer bits. */
#pragma once

#include "bc/bc.h"

enum dstor_rdo_costs {
	DSTOR_RDO_BCPACK,
	DSTOR_RDO_LZ,
};

/* What becomes one stream of an archive: at most 64 KiB of blocks, row after row. */
struct dstor_rdo_tile {
	const struct dstor_bc_options *options; /* whose promises still hold afterwards */
	enum dstor_rdo_costs costs;
	float lambda; /* above 0: the squared error, in steps of 1/255, that one bit is worth */
	uint32_t columns, rows;
	const struct dstor_bc_texels *texels;
	uint8_t *blocks;    /* as the plain encoder made them; changed in place */
	bool spares_slopes; /* however strong lambda is, gradients feel only what leaves no steps */
};

/* The result depends on the tile alone, at any vector level. Return: -ENOMEM; -EINVAL for too many blocks. */
int dstor_bc15_optimise(const struct dstor_rdo_tile *tile);
int dstor_bc7_optimise(const struct dstor_rdo_tile *tile);

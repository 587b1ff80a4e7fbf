/* Ranks the ways to split a block into lines by an estimate of their error, far cheaper than a fit. */
#pragma once

#include "bc/bc.h"
#include "bc/levels.h"

enum {
	DSTOR_BC7_MODE_4_SELECTED =
		8, /* mode 4 with the index selection bit, which counts as a mode of its own */
	DSTOR_BC7_VARIANTS,
	DSTOR_BC7_RANKS = 16,
	DSTOR_BC7_SHAPE_MASK = 63,
};

/*
 * For each variant, its best shapes: partitions or rotations. An entry is the bits of a float, the estimate,
 * with the shape in place of the lowest. So entries sort as integers.
 */
struct dstor_bc7_ranking {
	const struct dstor_bc_texels *texels;
	int32_t at[DSTOR_BC7_VARIANTS][DSTOR_BC7_RANKS];
};

enum {
	DSTOR_BC7_LOSSLESS = 0x3a800000, /* 2^-10, the least estimate */
	DSTOR_BC7_UNRANKED = 0x7f000000, /* 2^127, after a variant's last shape */
};

enum dstor_bc7_survey {
	DSTOR_BC7_SURVEY_WHOLE,		 /* modes 4, 5 and 6 */
	DSTOR_BC7_SURVEY_TWO_WITH_ALPHA, /* mode 7 */
	DSTOR_BC7_SURVEY_TWO,		 /* modes 1 and 3 */
	DSTOR_BC7_SURVEY_THREE,		 /* modes 0 and 2 */
	DSTOR_BC7_SURVEYS,
};

/*
 * Writes the first @ranks entries of the survey's variants. The estimates are of what lines with exact
 * endpoints would lose, in the channels that the mode has.
 */
typedef void dstor_bc7_survey_fn(enum dstor_bc7_survey survey, unsigned ranks,
				 struct dstor_bc7_ranking *const *rankings, size_t count);
DECLARE_AT_LEVELS(dstor_bc7_survey_fn, dstor_bc7_survey);

/*
 * A part is the 8 bytes of each block that hold its colour or one channel. Whatever the codec, it is handled
 * in bcpack's terms: a line from a low to a high end, green first, and a rank along it for each texel.
 */
#pragma once

#include "bc/rdo.h"
#include "codec/bcpack/model/parts.h"

#define INLINE static inline __attribute__((always_inline))

enum {
	RDO_PART_BYTES = 8,
	RDO_CHANNELS = 3,
	RDO_SHADE_BITS = 12,
	RDO_QUADS_MAX = 4,
	RDO_RANKS_MAX = 4 * RDO_QUADS_MAX,
};

/* Above the cost of any block that keeps the promises. */
#define RDO_FORBIDDEN 1e12F

#define RDO_TILT_WEIGHT 3.0F

/* Four ranks. Every CPU has these vectors, so there is one code path and one result. */
typedef float quad __attribute__((vector_size(16)));
typedef int32_t int_quad __attribute__((vector_size(16)));

/* A rank decodes as its shares of the two ends plus a constant, rounded down. */
struct rdo_ramp {
	quad low[RDO_QUADS_MAX], high[RDO_QUADS_MAX], constant[RDO_QUADS_MAX];
};

struct rdo_part {
	struct rdo_ramp ramps[2]; /* by parity */
	float *lambdas;		  /* of each block */
	const struct dstor_rdo_tile *tile;
	const struct bcpack_pass *pass;
	unsigned offset; /* in a block */
	unsigned channels, quads;
	uint8_t texel_channels[RDO_CHANNELS];
	bool is_signed; /* values are then raised by 128 */
	bool has_holes;
};

/* What a part shows or should show. A hole is a transparent texel of BC1, and its values are 0. */
struct rdo_look {
	quad planes[RDO_CHANNELS]; /* a mean and two slopes, scaled so that their squares are errors */
	int16_t at[RDO_CHANNELS][DSTOR_BC_PIXELS];
	uint16_t holes;
};

struct rdo_goal {
	struct rdo_look look;
	quad texels[DSTOR_BC_PIXELS]; /* the same values, and then 1 unless it is a hole */
	float lambda;
	float free_tilt; /* see rdo_blockiness() */
};

/* Of one line. */
struct rdo_errors {
	quad at[DSTOR_BC_PIXELS][RDO_QUADS_MAX];   /* by texel and rank */
	quad palette[RDO_CHANNELS][RDO_QUADS_MAX]; /* 0 for a hole */
};

/* All that the error depends on once the ranks are fixed. Ranks that ignore the ends are left out. */
struct rdo_sums {
	const struct rdo_ramp *ramp;
	quad counts[2], totals[RDO_CHANNELS][2];
	float low_low, low_high, high_high;	     /* products of the shares */
	float low[RDO_CHANNELS], high[RDO_CHANNELS]; /* of the shares and the goal */
};

/* @lambdas has room for the tile's blocks, and belongs to the part afterwards. */
void dstor_rdo_part_init(struct rdo_part *part, const struct dstor_rdo_tile *tile, unsigned number,
			 float *lambdas);

uint64_t dstor_rdo_load(const struct rdo_part *part, size_t block);
void dstor_rdo_store(const struct rdo_part *part, size_t block, uint64_t bits);

/* The tile still has the plain encoder's @block. */
void dstor_rdo_goal(const struct rdo_part *part, size_t block, struct rdo_goal *goal);
void dstor_rdo_look(const struct rdo_part *part, uint64_t bits, struct rdo_look *look);

void dstor_rdo_errors(const struct rdo_part *part, const struct rdo_goal *goal,
		      const struct bcpack_line *line, struct rdo_errors *errors);

float dstor_rdo_error(const struct rdo_errors *errors, const uint8_t *ranks);
float dstor_rdo_blockiness(const struct rdo_part *part, const struct rdo_goal *goal,
			   const struct rdo_errors *errors, const uint8_t *ranks);

void dstor_rdo_sums(const struct rdo_part *part, const struct rdo_goal *goal, unsigned parity,
		    const uint8_t *ranks, struct rdo_sums *sums);

/* The best two ends of a channel, unrounded. Where the ranks leave their distance open, it is @range. */
void dstor_rdo_solve(const struct rdo_sums *sums, unsigned channel, float range, float *low, float *high);

INLINE quad quad_of(float value)
{
	return (quad){value, value, value, value};
}

INLINE quad quad_min(quad a, quad b)
{
#ifdef __SSE__
	return __builtin_ia32_minps(a, b);
#else
	return (quad)(((a < b) & (int_quad)a) | (~(a < b) & (int_quad)b));
#endif
}

INLINE float quad_sum(quad a)
{
	return (a[0] + a[2]) + (a[1] + a[3]);
}

INLINE float quad_least(quad a)
{
	a = quad_min(a, (quad){a[2], a[3], a[0], a[1]});
	return quad_min(a, (quad){a[1], a[0], a[3], a[2]})[0];
}

/* The rank of the least of @costs, none of which is negative. It rides in their last bits. */
INLINE unsigned rdo_cheapest(const quad *costs, unsigned quads)
{
	quad least = quad_of(0);

	for (int i = 0; i < (int)quads; i++) {
		quad tagged =
			(quad)(((int_quad)costs[i] & -RDO_RANKS_MAX) | ((int_quad){0, 1, 2, 3} + 4 * i));

		least = i ? quad_min(least, tagged) : tagged;
	}
	return ((int_quad)quad_of(quad_least(least)))[0] & (RDO_RANKS_MAX - 1);
}

/* One rank's number of several quads. */
INLINE float rdo_of_rank(const quad *quads, unsigned rank)
{
	return ((const float *)quads)[rank];
}

INLINE unsigned rdo_end_bits(unsigned channels, unsigned channel)
{
	return channels == 1 ? 8 : channel == DSTOR_BC_GREEN ? 6 : 5;
}

/* What an end of a line decodes as. */
INLINE float rdo_end_value(int end, unsigned bits)
{
	return (float)(end | end >> bits);
}

/* The end that decodes nearest to @value, or nearly so. */
INLINE int rdo_nearest_end(const struct rdo_part *part, float value, unsigned bits)
{
	int top = (1 << bits) - 1;

	return clamp((int)(value * ((float)top / 255) + 0.5F), part->is_signed, top) << (8 - bits);
}

INLINE quad rdo_palette(const struct rdo_ramp *ramp, unsigned i, float low, float high)
{
	quad exact = ramp->low[i] * low + ramp->high[i] * high + ramp->constant[i];

	return __builtin_convertvector(__builtin_convertvector(exact, int_quad), quad);
}

/* A channel's error with these ends, but for a constant. */
INLINE float rdo_ends_error(const struct rdo_sums *sums, unsigned channels, unsigned channel, int low,
			    int high)
{
	unsigned bits = rdo_end_bits(channels, channel);
	quad error = {0};

	for (unsigned i = 0; i < (channels == 1 ? 2 : 1); i++) {
		quad palette =
			rdo_palette(sums->ramp, i, rdo_end_value(low, bits), rdo_end_value(high, bits));

		error += palette * (sums->counts[i] * palette - 2 * sums->totals[channel][i]);
	}
	return quad_sum(error);
}

/* The part of the squared error that lies in the block's mean and slopes. */
INLINE float rdo_tilt(const struct rdo_part *part, const quad *a, const quad *b)
{
	quad squares = (a[0] - b[0]) * (a[0] - b[0]);

	if (part->channels > 1)
		squares += (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
	return quad_sum(squares);
}

/* Tilt leaves steps at a block's edges. So what goes well beyond the plain block's counts several times. */
INLINE float rdo_blockiness(const struct rdo_goal *goal, float tilt)
{
	return tilt > goal->free_tilt ? RDO_TILT_WEIGHT * (tilt - goal->free_tilt) : 0;
}

INLINE float rdo_squared_error(const struct rdo_part *part, const struct rdo_look *a,
			       const struct rdo_look *b)
{
	int error = 0;

	for (unsigned channel = 0; channel < part->channels; channel++) {
		for (unsigned i = 0; i < DSTOR_BC_PIXELS; i++) {
			int16_t difference = (int16_t)(a->at[channel][i] - b->at[channel][i]);

			error += difference * difference;
		}
	}
	return (float)error;
}

/* The error of @look plus its blockiness, or RDO_FORBIDDEN if that is sure to reach @limit. */
INLINE float rdo_distance(const struct rdo_part *part, const struct rdo_goal *goal,
			  const struct rdo_look *look, float limit)
{
	float tilt = rdo_tilt(part, goal->look.planes, look->planes), blockiness = rdo_blockiness(goal, tilt);

	if (tilt + blockiness >= limit || goal->look.holes != look->holes)
		return RDO_FORBIDDEN;
	return rdo_squared_error(part, &goal->look, look) + blockiness;
}

/* A hash of the mean colour, roughly. */
INLINE unsigned rdo_shade(const struct rdo_look *look)
{
	uint32_t shade = 0;

	for (unsigned channel = 0; channel < RDO_CHANNELS; channel++)
		shade = shade << 8 |
			(uint32_t)look->planes[channel][0] >> (channel == DSTOR_BC_GREEN ? 4 : 5);
	return shade * 0x9e3779b1 >> (32 - RDO_SHADE_BITS);
}

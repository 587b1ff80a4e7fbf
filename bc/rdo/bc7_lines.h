/* The arithmetic of a BC7 block in bcpack's terms: lines and ranks, green first, rotation undone. */
#pragma once

#include "bc/bc7/block.h"
#include "bc/rdo/part.h"

#include <endian.h>
#include <string.h>

#define BC7_PASS (dstor_bcpack_formats[DSTOR_BLOCK_BC7].passes[0])

/* Instrumenting every copy of every loop would take a sanitizer long. */
#ifdef BC_COMPACT
#define FOR_UNROLLED for
#else
#define FOR_UNROLLED _Pragma("GCC unroll 16") for
#endif

enum {
	BC7_ALPHA_VARIES = -1,
	BC7_ALPHA_MODES = 0xf0,
};

/* What a block should look like. */
struct bc7_target {
	quad texels[DSTOR_BC_PIXELS]; /* each one's channels */
	const struct dstor_bc_texels *source;
	int alpha;     /* 0 or 255 where it has to stay so */
	uint8_t modes; /* those allowed that can keep it */
	float plain_error;
	float free_tilt; /* twice that of the plain encoder's block */
};

/* The tile still has the plain encoder's @block. */
void dstor_bc7_target_init(struct bc7_target *target, const struct dstor_rdo_tile *tile, size_t block);

/* The sum of squares, or infinity if the target's alpha is not kept. */
float dstor_bc7_target_error(const struct bc7_target *target, const struct dstor_bc_texels *texels);

/* Tilt leaves steps at a block's edges, so where it passes the target's free tilt, it counts several times
 * over. */
float dstor_bc7_blockiness(const struct bc7_target *target, const struct dstor_bc_texels *texels);

/* The error and the blockiness, or any number from @limit up. */
static inline float bc7_distortion(const struct bc7_target *target, const struct dstor_bc_texels *texels,
				   float limit)
{
	float error = dstor_bc7_target_error(target, texels);

	return error < limit ? error + dstor_bc7_blockiness(target, texels) : error;
}

/* Bit 2p is set if pixel p is in the subset. */
static inline uint32_t bc7_members(uint32_t partition, unsigned subset)
{
	uint32_t others = partition ^ subset * 0x55555555U;

	return ~(others | others >> 1) & 0x55555555U;
}

/* The eight-bit value of an end of a line. */
static inline int bc7_expand(const struct bcpack_form *form, unsigned channel, int end, unsigned p_bit)
{
	unsigned bits = form->bits[channel];

	if (!bits)
		return 255;
	if (form->mode->parity)
		end |= (int)p_bit << (8 - ++bits);
	return end | end >> bits;
}

INLINE quad bc7_expand_all(const struct bcpack_form *form, unsigned channel, int_quad ends, unsigned p_bit)
{
	int bits = form->bits[channel] + (form->mode->parity != DSTOR_BC_PARITY_NONE);

	ends |= form->mode->parity ? (int)p_bit << (8 - bits) : 0;
	return __builtin_convertvector(ends | ends >> bits, quad);
}

static inline bool bc7_pins_alpha(const struct bc7_target *target, const struct bcpack_form *form)
{
	return target->alpha != BC7_ALPHA_VARIES && form->bits[DSTOR_BC_ALPHA];
}

/* Alpha that has to stay decides its ends, and the p-bits of all channels. */
static inline void bc7_pin_alpha(const struct bc7_target *target, const struct bcpack_form *form,
				 struct bcpack_line *line)
{
	if (!bc7_pins_alpha(target, form))
		return;
	line->low[DSTOR_BC_ALPHA] = line->high[DSTOR_BC_ALPHA] =
		(uint16_t)(target->alpha & -(256 >> form->bits[DSTOR_BC_ALPHA]));
	line->parity = form->mode->parity && target->alpha ? 3 : 0;
}

INLINE quad bc7_palette(int low, int high, unsigned rank_bits, unsigned first)
{
	quad weights = {
		(float)dstor_bc7_weight(rank_bits, first), (float)dstor_bc7_weight(rank_bits, first + 1),
		(float)dstor_bc7_weight(rank_bits, first + 2), (float)dstor_bc7_weight(rank_bits, first + 3)};
	quad exact = (float)low + 0.5F + weights * ((float)(high - low) / 64);

	return __builtin_convertvector(__builtin_convertvector(exact, int_quad), quad);
}

/* Each pixel's error with each rank of a set, in the channels that follow it. */
INLINE void bc7_measure_ranks(const struct bc7_target *target, const struct bcpack_form *form,
			      const struct bcpack_line *lines, unsigned set, unsigned rank_bits,
			      quad errors[][RDO_QUADS_MAX])
{
	unsigned quads = 1U << rank_bits >> 2, channels = target->alpha == BC7_ALPHA_VARIES ? 4 : 3;

	FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
		FOR_UNROLLED(unsigned i = 0; i < quads; i++)
			errors[pixel][i] = quad_of(0);
	for (unsigned channel = 0; channel < channels; channel++) {
		quad palettes[DSTOR_BC_SUBSETS_MAX][RDO_QUADS_MAX];

		if (form->set_of_channel[channel] != set)
			continue;
		for (unsigned subset = 0; subset < form->mode->subsets; subset++) {
			const struct bcpack_line *line = &lines[subset];
			int low = bc7_expand(form, channel, line->low[channel], line->parity & 1);
			int high = bc7_expand(form, channel, line->high[channel], line->parity >> 1);

			FOR_UNROLLED(unsigned i = 0; i < quads; i++)
				palettes[subset][i] = bc7_palette(low, high, rank_bits, 4 * i);
		}
		FOR_UNROLLED(unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			FOR_UNROLLED(unsigned i = 0; i < quads; i++) {
				quad miss = palettes[rank_bits == 4 ? 0 : bcpack_subset(form, pixel)][i] -
					    target->texels[pixel][channel];

				errors[pixel][i] += miss * miss;
			}
		}
	}
}

/* All that a channel's error depends on once its ranks are fixed. Their positions run from 0 to 1. */
struct bc7_moments {
	float weight;		/* of the mean's error */
	float position, spread; /* the positions' mean, and their sum of squares about it */
	float mean, slope;	/* of the line that fits best */
};

void dstor_bc7_moments(const struct bc7_target *target, const struct bcpack_form *form,
		       const struct bcpack_block *block, unsigned subset,
		       struct bc7_moments moments[DSTOR_BC_CHANNELS]);

/* What four pairs of ends lose against the best line. */
INLINE quad bc7_moments_errors(const struct bc7_moments *moments, quad low, quad high)
{
	quad range = high - low, miss = low + moments->position * range - moments->mean;

	return moments->weight * miss * miss +
	       moments->spread * (range - moments->slope) * (range - moments->slope);
}

/* The p-bits that suit @line's ends best, where each of the four also has one of @costs. */
INLINE uint8_t bc7_best_parity(const struct bcpack_form *form, const struct bcpack_line *line,
			       const struct bc7_moments *moments, quad costs)
{
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS && form->bits[channel]; channel++) {
		int bit = 128 >> form->bits[channel];
		int_quad low = line->low[channel] | (int_quad){0, bit, 0, bit},
			 high = line->high[channel] | (int_quad){0, 0, bit, bit};

		costs += bc7_moments_errors(&moments[channel], bc7_expand_all(form, channel, low, 0),
					    bc7_expand_all(form, channel, high, 0));
	}
	if (form->mode->parity == DSTOR_BC_PARITY_SHARED)
		return costs[3] < costs[0] ? 3 : 0;
	return (uint8_t)rdo_cheapest(&costs, 1);
}

/* Some pixels in some channels, seen along their principal axis. */
struct bc7_axis {
	quad mean, direction; /* which rises in green, or else in the sum, as the lines that bcpack sees */
	float count;
	float least, most;   /* of the places */
	float along, across; /* sums of squares */
	float places[DSTOR_BC_PIXELS];
};

/*
 * @channels are 1 or 0. The axis leans towards @hint, as far as that is longer than the pixels' spread.
 * Other subsets' pixels get no place.
 */
void dstor_bc7_find_axis(const struct bc7_target *target, uint32_t partition, unsigned subset, quad channels,
			 quad hint, struct bc7_axis *axis);

/* Ranks the @members evenly from 0 at @start to @top at @length beyond it. None lies before @start. */
void dstor_bc7_rank_along(const struct bc7_axis *axis, uint32_t members, float start, float length,
			  unsigned top, uint8_t *ranks);

/* The lines with the least error for the block's ranks, or nearly. */
void dstor_bc7_closest_lines(const struct bc7_target *target, struct bcpack_block *block);

/* The ranks with the least error for the block's lines. An anchor's stays in its half, so no line turns. */
void dstor_bc7_closest_ranks(const struct bc7_target *target, struct bcpack_block *block);

static inline struct bcpack_bits bc7_load(const uint8_t *bytes)
{
	uint64_t words[2];

	memcpy(words, bytes, sizeof(words));
	return (struct bcpack_bits){{le64toh(words[0]), le64toh(words[1])}};
}

static inline void bc7_store(uint8_t *bytes, struct bcpack_bits bits)
{
	uint64_t words[2] = {htole64(bits.words[0]), htole64(bits.words[1])};

	memcpy(bytes, words, sizeof(words));
}

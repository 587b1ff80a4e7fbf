/* A BC7 block as its fields, and the arithmetic that turns them into texels. */
#pragma once

#include "bc/bc.h"
#include "codec/bcpack/layouts.h"

enum {
	DSTOR_BC7_MODES = 8, /* and the mode of a reserved block, which decodes as zeros */
};

struct dstor_bc7_block {
	uint8_t mode;
	uint8_t partition;
	uint8_t rotation;  /* modes 4 and 5: unless 0, channel rotation - 1 and alpha trade places after
			      decoding */
	uint8_t selection; /* mode 4: if 1, colour has the three-bit indices and alpha the two-bit ones */

	/* Subset s has endpoints 2s and 2s + 1. They are red, green, blue and alpha as stored, without
	 * p-bits. */
	uint8_t ends[2 * DSTOR_BC_SUBSETS_MAX][4];
	uint8_t parity[2 * DSTOR_BC_SUBSETS_MAX]; /* in mode 1, a subset's two are equal */

	uint8_t indices[2][16]; /* colour's, then in modes 4 and 5 alpha's, whatever the selection */
};

/* Fields that the mode lacks become 0. */
void dstor_bc7_unpack(const uint8_t bytes[16], struct dstor_bc7_block *block);

/*
 * Ignores fields that the mode lacks. Indices need not respect the anchors: a subset whose anchor has its top
 * bit set is stored reversed, which gives the same texels.
 */
void dstor_bc7_pack(const struct dstor_bc7_block *block, uint8_t bytes[16]);

void dstor_bc7_block_texels(const struct dstor_bc7_block *block, struct dstor_bc_texels *texels);

/* The partition's place in dstor_bc_partitions and dstor_bc_anchors, for a mode with several subsets. */
static inline unsigned dstor_bc7_shape(unsigned mode, unsigned partition)
{
	return partition + (dstor_bc7_modes[mode].subsets == 3 ? 64 : 0);
}

/* Two bits a texel give its subset. */
static inline uint32_t dstor_bc7_subsets(unsigned mode, unsigned partition)
{
	return dstor_bc7_modes[mode].subsets == 1 ? 0 : dstor_bc_partitions[dstor_bc7_shape(mode, partition)];
}

/* Bit t is set if texel t is in @subset. */
static inline uint16_t dstor_bc7_members(unsigned mode, unsigned partition, unsigned subset)
{
	uint32_t others = dstor_bc7_subsets(mode, partition) ^ subset * 0x55555555;
	uint32_t members = ~(others | others >> 1) & 0x55555555;

	members = (members | members >> 1) & 0x33333333;
	members = (members | members >> 2) & 0x0f0f0f0f;
	members = (members | members >> 4) & 0x00ff00ff;
	return (uint16_t)(members | members >> 8);
}

/* The width of indices[@set]; 0 if the mode has no such set. */
static inline unsigned dstor_bc7_index_bits(const struct dstor_bc7_block *block, unsigned set)
{
	return dstor_bc7_modes[block->mode].index_bits[block->mode == 4 ? set ^ block->selection : set];
}

/* From 4 to 8 @bits, to eight. */
static inline uint8_t dstor_bc7_widen(unsigned code, unsigned bits)
{
	return (uint8_t)(code << (8 - bits) | code >> (2 * bits - 8));
}

/* The eight-bit value of an endpoint's channel, before rotation. @parity is ignored if the mode has none. */
static inline unsigned dstor_bc7_endpoint(unsigned mode, unsigned channel, unsigned stored, unsigned parity)
{
	unsigned bits = dstor_bc7_modes[mode].bits[channel]; /* red and green are equally wide */

	if (!bits)
		return 255;
	if (dstor_bc7_modes[mode].parity != DSTOR_BC_PARITY_NONE) {
		stored = stored << 1 | parity;
		bits++;
	}
	return dstor_bc7_widen(stored, bits);
}

/* The second endpoint's share, in 64ths. The specification's three tables are evenly spaced and rounded. */
static inline unsigned dstor_bc7_weight(unsigned index_bits, unsigned index)
{
	unsigned step = index_bits == 2 ? 16384 / 3 : index_bits == 3 ? 16384 / 7 : 16384 / 15;

	return (index * step + 128) >> 8;
}

static inline unsigned dstor_bc7_blend(unsigned first, unsigned second, unsigned weight)
{
	return (first * (64 - weight) + second * weight + 32) >> 6;
}

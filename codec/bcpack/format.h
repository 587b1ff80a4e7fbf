/* The constants of the bitstream, which docs/bcpack.md specifies. Every coder reads them from here. */
#pragma once

#include "codec/bcpack/modes.h"

#include <dstor/stages.h>

#include <stddef.h>

enum {
	BCPACK_VERSION = 1,
	BCPACK_SHEET_HEADER_BYTES = 6,
	BCPACK_PATCH_SIZE_BYTES = 4,
	BCPACK_PATCH_HEADER_BYTES = 4, /* method, used columns and used rows */
	BCPACK_LANES = 128,
	BCPACK_STEPS_MAX = 64,
	BCPACK_FRONT_ROWS_MIN = 32,
	BCPACK_PATCH_BLOCKS_MAX = BCPACK_LANES * BCPACK_STEPS_MAX,
	BCPACK_GROUP_LANES = 32, /* these share a stream of bytes */
	BCPACK_GROUPS = BCPACK_LANES / BCPACK_GROUP_LANES,
	BCPACK_STATE_MIN = 256, /* also where every lane ends */
};

enum bcpack_method {
	BCPACK_STORED,
	BCPACK_CODED,
};

enum bcpack_kind {
	BCPACK_KIND_NEW, /* the only one with fields */
	BCPACK_KIND_LEFT,
	BCPACK_KIND_UP,
	BCPACK_KIND_FAR,
	BCPACK_KIND_FAR_AGAIN,
	BCPACK_KIND_LITERAL, /* as are the two numbers after it */
};

/* Contexts are 0 to 15, except in the tables of indices. */
enum bcpack_table {
	BCPACK_TABLE_KIND,
	BCPACK_TABLE_FAR_LANES,
	BCPACK_TABLE_FAR_STEPS,
	BCPACK_TABLE_MODE,
	BCPACK_TABLE_SHAPE_HIGH,
	BCPACK_TABLE_SHAPE_LOW,
	BCPACK_TABLE_PARITY,
	BCPACK_TABLE_ENDPOINTS, /* plus a number from bcpack_value() */
	BCPACK_VALUES = 2 * 2 * DSTOR_BC_CHANNELS,
	BCPACK_TABLE_INDICES = BCPACK_TABLE_ENDPOINTS + BCPACK_VALUES, /* plus the set; these have classes */
	BCPACK_TABLES = BCPACK_TABLE_INDICES + 2,
};

enum {
	BCPACK_CONTEXTS = 16,
	BCPACK_CLASSES = 16,
	BCPACK_LEVELS = 16,
	BCPACK_INDEX_CONTEXTS_MAX = 64,
	BCPACK_SYMBOLS_MAX = 16,
	BCPACK_ESCAPE = 15, /* the bucket whose raw bits are the whole value */
	BCPACK_FEATURES = 4,
	BCPACK_FEATURE_WEIGHT_MAX = 64,
	BCPACK_TAPS = 6,
	BCPACK_TAP_WEIGHT_BITS = 3, /* after the point */
	BCPACK_TOP = 15,	    /* the position of a line's high end */
	BCPACK_MIDDLE = 8,
	BCPACK_GAIN = (1 << 20) - 1, /* over a span of 16 bits, gives positions in 65536ths */
	BCPACK_SPAN_MIN = 16,
	BCPACK_OPAQUE = 255, /* alpha's centre around a patch */
	BCPACK_FIRST_SURPRISE = 224,
};

enum bcpack_book {
	BCPACK_BOOK_4,
	BCPACK_BOOK_8,
	BCPACK_BOOK_16,
	BCPACK_BOOK_BUCKETS,
	BCPACK_BOOKS,
	BCPACK_SPELLED = 255, /* in place of an entry of a book */
};

/* Symbol i has the slots above last[i - 1], up to last[i]. The last symbol's, and all after it, are 255. */
struct bcpack_distribution {
	uint8_t last[BCPACK_SYMBOLS_MAX];
};

extern const struct bcpack_distribution dstor_bcpack_books[BCPACK_BOOKS][BCPACK_SPELLED];

struct bcpack_buckets {
	uint8_t base[BCPACK_SYMBOLS_MAX], raw_bits[BCPACK_SYMBOLS_MAX];
};

extern const struct bcpack_buckets dstor_bcpack_buckets;

/* A pass codes one part of every block. */
enum bcpack_pass_type {
	BCPACK_PASS_BC1,
	BCPACK_PASS_COLOUR, /* of BC2 and BC3, which have no blocks of three colours */
	BCPACK_PASS_NIBBLES,
	BCPACK_PASS_BC4,
	BCPACK_PASS_BC6H,
	BCPACK_PASS_BC7,
	BCPACK_PASS_TYPES,
};

struct bcpack_pass {
	enum bcpack_pass_type type;
	uint8_t bytes;
	uint8_t scale_bits; /* endpoints of every precision are widened to this */
	uint8_t channels, subsets, index_sets, mode_count;
	const struct dstor_bc_mode *modes;

	uint8_t parity_grades[16]; /* by a line's extent, up to 15 */

	/* A ramp is one way to read indices. These are by ramp, then by rank or by extent grade. */
	uint8_t ramp_bits[3];
	uint8_t positions[3][16];
	uint8_t classes[3][16];
	uint8_t class_bits[BCPACK_CLASSES]; /* 0 past the last class */

	/* BC1 and BC4: each rank's stored index, by parity, then by whether the high endpoint is first. */
	uint8_t stored_index[2][2][8];
};

struct bcpack_format {
	uint8_t block_bytes, pass_count;
	const struct bcpack_pass *passes[2];
};

extern const struct bcpack_format dstor_bcpack_formats[DSTOR_BLOCK_BC7 + 1];

/* Roughly the logarithm of each bucket's values, and a sixteenth of that as one of four grades. */
extern const uint8_t dstor_bcpack_surprises[16], dstor_bcpack_coarse_surprises[16];

/* An extent x up to 255 has the greater grade of [0][min(x, 15)] and [1][x / 16]. */
extern const uint8_t dstor_bcpack_extent_grades[2][16];

/* A line's parity, by enum dstor_bc_parity and symbol. */
extern const uint8_t dstor_bcpack_parities[4][4];

extern const uint8_t dstor_bcpack_kind_families[16];

enum bcpack_part {
	BCPACK_RANGE,
	BCPACK_CENTRE,
};

/* Numbers the endpoint values that have a table and weights of their own. */
static inline unsigned bcpack_value(unsigned subset, unsigned channel, enum bcpack_part part)
{
	return (subset ? 2 * DSTOR_BC_CHANNELS : 0) + 2 * channel + part;
}

/* The bits after the point in a weight. A range's features are halves, so they have one fewer. */
static inline unsigned bcpack_weight_bits(enum bcpack_part part)
{
	return part == BCPACK_RANGE ? 4 : 5;
}

static inline unsigned bcpack_book_symbols(enum bcpack_book book)
{
	return book == BCPACK_BOOK_BUCKETS ? 16 : 4U << book;
}

/* How many weights go with a table. */
unsigned dstor_bcpack_table_weights(enum bcpack_table table);

/* For a table without classes. */
enum bcpack_book dstor_bcpack_table_book(enum bcpack_table table);

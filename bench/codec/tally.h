/* What `dsbench codec` measures: sums over files, for each way of packing and each format. */
#pragma once

#include "base/simd.h"
#include "bench/codec/reference.h"
#include "codec/compression.h"
#include "encode/choice.h"

enum way {
	WAY_ZSTD,
	WAY_ZLIB,
	WAY_SIZE,
	WAY_SPEED,
	WAY_BCPACK,
	WAY_GDEFLATE,
	WAY_OURS_TO_REFERENCE, /* these three name GDeflate's encoder and decoder */
	WAY_REFERENCE_TO_OURS,
	WAY_REFERENCE,
	WAY_COUNT,
};

/* Which streams were packed. */
enum set {
	SET_TILES,
	SET_MIPS,
	SET_VOLUMES, /* those of SET_TILES that belong to volumes */
	SET_COUNT,
};

enum measure {
	MEASURE_STORED_BYTES,
	MEASURE_PACK_NS,
	MEASURE_DECODE_NS,
	MEASURE_DECODE_AVX2_NS, /* where the vector level allows AVX2 */
	MEASURE_COUNT,
};

enum {
	GROUP_ALL = 0, /* the others are enum dstor_block_format */
	GROUP_COUNT = DSTOR_BLOCK_BC7 + 1,
	TALLY_ROUNDS_MAX = 100,
};

/* How a stream is stored: its compression, and what comes after that. */
enum {
	KIND_COMPRESSIONS = DSTOR_COMPRESSION_COUNT,
	KIND_SHUFFLED = KIND_COMPRESSIONS,
	KIND_BCPACK = 2 * KIND_COMPRESSIONS,
	KIND_COUNT = 3 * KIND_COMPRESSIONS,
};

struct sums {
	uint64_t files;
	uint64_t streams;
	uint64_t bytes;
	uint64_t measures[WAY_COUNT][MEASURE_COUNT]; /* 0 where not measured */
	uint64_t kinds[WAY_COUNT][KIND_COUNT];	     /* numbers of streams */
};

struct tally {
	enum dstor_simd level;
	unsigned rounds;
	struct reference *reference; /* or NULL */
	struct sums sums[SET_COUNT][GROUP_COUNT];
};

extern const struct way_of_packing {
	const char *name;
	struct dstor_choice_options options;
	bool packs_mips;
	bool reference_packs, reference_decodes;
} ways[WAY_COUNT];

static inline bool way_is_available(enum way way, const struct reference *reference)
{
	return reference || !(ways[way].reference_packs || ways[way].reference_decodes);
}

/* Adds the DDS and KTX2 files at and below @paths to @tally, whose first three fields are set. */
int tally_paths(struct tally *tally, char **paths);

#include "bench/codec/targets.h"

#include "base/util.h"

const struct target targets[] = {
	{"size", "Size with --optimize size", SET_TILES, MEASURE_STORED_BYTES, WAY_SIZE, WAY_ZSTD,
	 .limit = 0.83, .format_limit = 0.92},
	{"size-mips", "Size with --streams mips", SET_MIPS, MEASURE_STORED_BYTES, WAY_SIZE, WAY_ZSTD,
	 .limit = 0.9},
	{"size-volumes", "Size of volumes", SET_VOLUMES, MEASURE_STORED_BYTES, WAY_SIZE, WAY_ZSTD,
	 .limit = 0.9},
	{"bcpack-avx512", "bcpack's decoding speed with AVX-512", SET_TILES, MEASURE_DECODE_NS, WAY_BCPACK,
	 WAY_ZLIB, .limit = 1.5, .level = DSTOR_SIMD_AVX512BW},
	{"bcpack-avx2", "bcpack's decoding speed with AVX2", SET_TILES, MEASURE_DECODE_AVX2_NS, WAY_BCPACK,
	 WAY_ZLIB, .limit = 1, .level = DSTOR_SIMD_AVX2},
	{"speed-size", "Size with --optimize speed", SET_TILES, MEASURE_STORED_BYTES, WAY_SPEED, WAY_ZLIB,
	 .limit = 1.08},
	{"speed-decoding", "Decoding speed with --optimize speed", SET_TILES, MEASURE_DECODE_NS, WAY_SPEED,
	 WAY_ZLIB, .limit = 5},
	{"bcpack-packing", "Packing speed with --codec bcpack", SET_TILES, MEASURE_PACK_NS, WAY_BCPACK,
	 WAY_ZSTD, .limit = 1},
	{"gdeflate-size", "Size with --codec gdeflate", SET_TILES, MEASURE_STORED_BYTES, WAY_GDEFLATE,
	 WAY_ZLIB, .limit = 1.03, .format_limit = 1.03},
	{"gdeflate", "GDeflate's decoding speed, on our streams", SET_TILES, MEASURE_DECODE_NS, WAY_GDEFLATE,
	 WAY_OURS_TO_REFERENCE, .limit = 1},
	{"gdeflate-ref", "GDeflate's decoding speed, on the reference encoder's streams", SET_TILES,
	 MEASURE_DECODE_NS, WAY_REFERENCE_TO_OURS, WAY_REFERENCE, .limit = 1},
};

const size_t target_count = DSTOR_COUNT_OF(targets);

const char *target_skipped(const struct target *target, const struct tally *tally)
{
	const struct sums *sums = &tally->sums[target->set][GROUP_ALL];

	if (!sums->files)
		return "no volume is among the inputs";
	if (tally->level < target->level)
		return "the vector level is lower";
	if (target->ours == WAY_BCPACK && !sums->kinds[WAY_BCPACK][KIND_BCPACK])
		return "no stream was packed with bcpack";
	if (!way_is_available(target->peer, tally->reference))
		return "there is no --peer";
	if (ways[target->peer].reference_decodes && !sums->kinds[target->peer][DSTOR_COMPRESSION_GDEFLATE])
		return "no stream was packed with GDeflate";
	return NULL;
}

double target_ratio(const struct target *target, const struct tally *tally, int group)
{
	const struct sums *sums = &tally->sums[target->set][group];
	double ours = (double)sums->measures[target->ours][target->measure];
	double peer = (double)sums->measures[target->peer][target->measure];

	if (ours == 0 || peer == 0)
		return 0;
	return target->measure == MEASURE_STORED_BYTES ? ours / peer : peer / ours;
}

bool target_is_met(const struct target *target, const struct tally *tally)
{
	for (int group = 0; group < GROUP_COUNT; group++) {
		double limit = group == GROUP_ALL ? target->limit : target->format_limit;
		double ratio = target_ratio(target, tally, group);

		if (limit > 0 && tally->sums[target->set][group].files &&
		    (target->measure == MEASURE_STORED_BYTES ? ratio > limit : ratio < limit))
			return false;
	}
	return true;
}

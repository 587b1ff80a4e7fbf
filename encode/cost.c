/* docs/codecs.md gives these figures and their origin. */
#include "encode/cost.h"

#include "codec/compression.h"

/* Picoseconds for a byte. */
enum {
	READ = 4000,   /* eight cores share a device of 2 GB/s */
	BCPACK = 2400, /* with AVX2 */
	UNSHUFFLE = 60,
};

/* The same on a GPU, which has the device to itself. */
enum {
	GPU_READ = 500 + 40, /* the device, and a bus of 25 GB/s */
	GPU_BCPACK = 10,
	GPU_GDEFLATE = 17,
	GPU_UNSHUFFLE = 2,
};

static const struct {
	uint64_t for_input, for_output;
} decompressing[DSTOR_COMPRESSION_COUNT] = {
	[DSTOR_COMPRESSION_NONE] = {0, 0},	    [DSTOR_COMPRESSION_ZLIB] = {2200, 900},
	[DSTOR_COMPRESSION_ZSTD] = {0, 1400},	    [DSTOR_COMPRESSION_LZ4] = {0, 300},
	[DSTOR_COMPRESSION_GDEFLATE] = {2200, 900}, /* only to break ties: auto keeps it for GPUs */
};

static uint64_t cost_of_decoding(const struct dstor_choice *choice, uint32_t size)
{
	const struct dstor_stages *stages = &choice->stages;
	uint32_t decompressed = choice->intermediate_size ? choice->intermediate_size : size;
	uint64_t cost = decompressing[stages->compression].for_input * choice->stored_size +
			decompressing[stages->compression].for_output * decompressed;

	if (stages->bcpack)
		cost += (uint64_t)BCPACK * size;
	if (stages->shuffle)
		cost += (uint64_t)UNSHUFFLE * size;
	return cost;
}

uint64_t dstor_cost_of_loading(const struct dstor_choice *choice, uint32_t size)
{
	return (uint64_t)READ * choice->stored_size + cost_of_decoding(choice, size);
}

uint64_t dstor_cost_on_gpu(const struct dstor_choice *choice, uint32_t size)
{
	const struct dstor_stages *stages = &choice->stages;
	uint64_t for_output = (stages->compression ? GPU_GDEFLATE : 0) + (stages->bcpack ? GPU_BCPACK : 0) +
			      (stages->shuffle ? GPU_UNSHUFFLE : 0);

	return (uint64_t)GPU_READ * choice->stored_size + for_output * size;
}

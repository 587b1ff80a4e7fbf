#include "vulkan/decode/gdeflate/gdeflate.h"

#include "base/util.h"
#include "codec/gdeflate/container.h"
#include "vulkan/decode/gdeflate_spirv.h"

#include <errno.h>

/* What a symbol means: these, and in the low byte the bits of its value above the extra ones. */
enum {
	EXTRA_BITS_SHIFT = 8,
	IS_LITERAL = 1 << 13,
	STOPS = 1 << 14,
	IS_INVALID = 1 << 15,
};

enum {
	SYMBOLS = GDEFLATE_LITLEN_SYMBOLS + GDEFLATE_DISTANCE_SYMBOLS,
	SHARED_BYTES = 2048,
	CODES_COST = 32 * 1024, /* of all the blocks that even the smallest tile may have */
};

/* Constants in codes.glsl. */
struct constants {
	uint32_t meanings[SYMBOLS + GDEFLATE_PRECODE_SYMBOLS];
	uint32_t fixed_lengths[SYMBOLS / 8];
	uint32_t precode_order[GDEFLATE_PRECODE_SYMBOLS];
};

_Static_assert(GDEFLATE_BLOCKS_MAX == 64, "as in tile.comp");

/* The value counts from @least, and so each range begins at a multiple of its size. */
static uint32_t range_meaning(struct gdeflate_range range, uint32_t least)
{
	return (range.base - least) >> range.extra_bits | (uint32_t)range.extra_bits << EXTRA_BITS_SHIFT;
}

static uint32_t data_meaning(uint32_t symbol)
{
	if (symbol < GDEFLATE_END_OF_BLOCK)
		return symbol | IS_LITERAL;
	if (symbol == GDEFLATE_END_OF_BLOCK)
		return STOPS;
	if (symbol < GDEFLATE_FIRST_LENGTH + GDEFLATE_LENGTH_SYMBOLS)
		return range_meaning(gdeflate_length_range(symbol - GDEFLATE_FIRST_LENGTH),
				     GDEFLATE_MATCH_MIN);
	if (symbol < GDEFLATE_LITLEN_SYMBOLS)
		return STOPS | IS_INVALID;
	return range_meaning(gdeflate_distance_range(symbol - GDEFLATE_LITLEN_SYMBOLS), 1);
}

static uint32_t precode_meaning(uint32_t symbol)
{
	uint32_t extra_bits = symbol < GDEFLATE_REPEAT_LAST ? 0 : gdeflate_repeat_range(symbol).extra_bits;

	return symbol | extra_bits << EXTRA_BITS_SHIFT;
}

static void fill_constants(const struct dstor_gpu_kernel *kernel, void *memory)
{
	struct constants *constants = memory;

	(void)kernel;
	for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++) {
		uint32_t bits = symbol < GDEFLATE_LITLEN_SYMBOLS ? gdeflate_fixed_litlen_bits(symbol)
								 : GDEFLATE_FIXED_DISTANCE_BITS;

		constants->meanings[symbol] = data_meaning(symbol);
		constants->fixed_lengths[symbol / 8] |= bits << symbol % 8 * 4;
	}
	for (uint32_t i = 0; i < GDEFLATE_PRECODE_SYMBOLS; i++) {
		constants->meanings[SYMBOLS + i] = precode_meaning(i);
		constants->precode_order[i] = gdeflate_precode_order(i);
	}
}

static const struct dstor_gpu_kernel tile_kernel = {
	.name = "gdeflate",
	.spirv = dstor_gdeflate_spirv,
	.spirv_size = sizeof(dstor_gdeflate_spirv),
	.invocations = GDEFLATE_LANES,
	.shared_bytes = SHARED_BYTES,
	.subgroup_operations = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
			       VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
	.subgroup_sizes = GDEFLATE_LANES,
	.constants_size = sizeof(struct constants),
	.fill_constants = fill_constants,
};

static uint32_t kernels_for(const struct dstor_stages *stages)
{
	(void)stages;
	return 1;
}

static int plan_tiles(struct dstor_gpu_plan *plan, const struct dstor_gpu_step *step)
{
	struct dstor_gdeflate_container container;
	uint32_t detail;

	if (step->row_bytes)
		return -ENOTSUP;
	if (dstor_gdeflate_parse(step->bytes, step->source_size, step->dest_size, &container, &detail))
		return -EBADMSG;
	for (uint32_t i = 0; i < container.tile_count; i++) {
		struct dstor_gdeflate_tile tile = dstor_gdeflate_tile(&container, i);

		/* The table was read anew, and may have changed since it was judged. */
		if (tile.source_size < GDEFLATE_TILE_SOURCE_MIN ||
		    tile.source_size > GDEFLATE_TILE_SOURCE_MAX ||
		    !dstor_range_fits(tile.source_offset, tile.source_size, step->source_size))
			return -EBADMSG;

		struct dstor_gpu_task task = {.source = step->source + tile.source_offset,
					      .dest = step->dest + tile.offset,
					      .source_size = tile.source_size,
					      .dest_size = tile.size};
		int r = dstor_gpu_plan_task(plan, 0, task, tile.size + CODES_COST);

		if (r < 0)
			return r;
	}
	return 0;
}

const struct dstor_gpu_codec dstor_gpu_gdeflate = {
	.kernels = &tile_kernel,
	.kernel_count = 1,
	.kernels_for = kernels_for,
	.plan = plan_tiles,
};

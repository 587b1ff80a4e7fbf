#include "codec/gdeflate/decode.h"

#include "codec/gdeflate/blocks.h"
#include "codec/gdeflate/container.h"

static const struct gdeflate_blocks *blocks_for(enum dstor_simd level)
{
	if (level == DSTOR_SIMD_SCALAR)
		return &dstor_gdeflate_scalar;
#if defined(__x86_64__)
	return &dstor_gdeflate_avx2;
#elif defined(__aarch64__)
	return &dstor_gdeflate_neon;
#else
	return &dstor_gdeflate_scalar;
#endif
}

static bool decode_block(const struct gdeflate_blocks *blocks, enum gdeflate_block_type type,
			 struct gdeflate_lanes *lanes, struct gdeflate_output *output)
{
	struct gdeflate_codes codes;

	if (type == GDEFLATE_BLOCK_STORED) {
		uint32_t size = gdeflate_turn(lanes, 0, 16);

		if (size > output->end - output->next)
			return false;
		blocks->stored(lanes, output->next, size);
		output->next += size;
		return true;
	}
	if (type == GDEFLATE_BLOCK_FIXED)
		dstor_gdeflate_codes_fixed(&codes);
	else if (type != GDEFLATE_BLOCK_DYNAMIC || !dstor_gdeflate_codes_read(&codes, lanes))
		return false;
	return blocks->coded(lanes, &codes, output);
}

static bool decode_tile(const struct gdeflate_blocks *blocks, const uint8_t *source, uint32_t source_size,
			uint8_t *dest, uint32_t size)
{
	struct gdeflate_output output = {dest, dest, dest + size};
	struct gdeflate_lanes lanes;

	gdeflate_lanes_init(&lanes, source, source_size);
	for (unsigned block = 0; block < GDEFLATE_BLOCKS_MAX; block++) {
		bool last = gdeflate_turn(&lanes, 0, 1);

		if (!decode_block(blocks, gdeflate_turn(&lanes, 0, 2), &lanes, &output) ||
		    gdeflate_lanes_overran(&lanes))
			return false;
		if (last)
			return output.next == output.end;
	}
	return false;
}

enum dstor_flaw dstor_gdeflate_decode(enum dstor_simd level, const uint8_t *source, uint32_t source_size,
				      uint8_t *dest, uint32_t size, uint32_t *detail)
{
	struct dstor_gdeflate_container container;
	enum dstor_flaw flaw = dstor_gdeflate_parse(source, source_size, size, &container, detail);

	for (uint32_t index = 0; !flaw && index < container.tile_count; index++) {
		struct dstor_gdeflate_tile tile = dstor_gdeflate_tile(&container, index);

		if (!decode_tile(blocks_for(level), source + tile.source_offset, tile.source_size,
				 dest + tile.offset, tile.size))
			flaw = DSTOR_FLAW_CORRUPT;
	}
	return flaw;
}

#include "texture/cut.h"

#include "base/util.h"

/* The coarse mips from @position to the end of the layer, or as many of them as fit. */
static uint32_t shared_size(const struct dstor_geometry *geometry, uint64_t position)
{
	const uint64_t *starts = geometry->mip_positions;
	uint64_t tail = dstor_geometry_tail_position(geometry);
	uint64_t limit = position + DSTOR_CUT_STREAM_MAX;

	if (tail >= limit)
		return DSTOR_CUT_STREAM_MAX;

	uint32_t mip = dstor_geometry_mip_at(geometry, position);
	struct dstor_part part;

	if (position >= tail && starts[mip + 1] - starts[mip] > DSTOR_CUT_STREAM_MAX &&
	    dstor_geometry_part(geometry, position, DSTOR_CUT_STREAM_MAX, &part))
		return part.size;

	while (mip < geometry->shape.mips && starts[mip + 1] <= limit)
		mip++;
	return (uint32_t)(starts[mip] - position);
}

uint32_t dstor_cut_size(const struct dstor_cut *cut, const struct dstor_geometry *geometry, uint64_t position)
{
	uint32_t mip = dstor_geometry_mip_at(geometry, position);

	position %= dstor_geometry_layer_size(geometry);
	if (mip >= geometry->tiled_mips || (cut->limits_mips && mip >= cut->streamable_mips))
		return shared_size(geometry, position);

	uint64_t wanted = cut->by_mip ? UINT64_MAX : dstor_max(cut->joined_tiles, 1) * DSTOR_TILE_SIZE;

	return (uint32_t)dstor_min(dstor_min(wanted, DSTOR_CUT_STREAM_MAX),
				   geometry->mip_positions[mip + 1] - position);
}

uint64_t dstor_cut_count(const struct dstor_cut *cut, const struct dstor_geometry *geometry,
			 uint32_t *largest)
{
	uint64_t count = 0;

	for (uint64_t position = 0; position < dstor_geometry_layer_size(geometry); count++) {
		uint32_t size = dstor_cut_size(cut, geometry, position);

		*largest = (uint32_t)dstor_max(*largest, size);
		position += size;
	}
	return count * geometry->shape.layers;
}

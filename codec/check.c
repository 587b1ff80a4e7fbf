/* Judges a pipeline before it runs. This is on the path of every request, twice. */
#include "codec/pipeline.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/format.h"
#include "codec/compression.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"

static const char *const format_names[] = {"none", "BC1", "BC2", "BC3", "BC4", "BC5", "BC6H", "BC7"};

static int check_values(const struct dstor_stages *stages)
{
	if (stages->compression >= DSTOR_COMPRESSION_COUNT && stages->compression < DSTOR_COMPRESSION_CUSTOM)
		return dstor_fail(EINVAL, "unknown compression %u", stages->compression);
	if (stages->bcpack > BCPACK_VERSION)
		return dstor_fail(EINVAL, "bcpack is %u, but the newest version here is %u", stages->bcpack,
				  BCPACK_VERSION);
	if (stages->shuffle > DSTOR_SHUFFLE_XBOX_STRIPES)
		return dstor_fail(EINVAL, "unknown shuffle %u", stages->shuffle);
	if (stages->swizzle > DSTOR_SWIZZLE_3D_FROM_ROWS)
		return dstor_fail(EINVAL, "unknown swizzle %u", stages->swizzle);
	if (stages->block_format > DSTOR_BLOCK_BC7)
		return dstor_fail(EINVAL, "unknown block_format %u", stages->block_format);
	if (stages->element_bytes > 16 || stages->element_bytes & (stages->element_bytes - 1) ||
	    (stages->swizzle && !stages->element_bytes))
		return dstor_fail(EINVAL, "element_bytes is %u, but a swizzle takes 1, 2, 4, 8 or 16",
				  stages->element_bytes);
	if (stages->reserved[0] || stages->reserved[1])
		return dstor_fail(EINVAL, "the reserved bytes of the stages must be zero");
	return 0;
}

static int check_sizes(const struct dstor_pipeline *pipeline)
{
	const struct dstor_stages *stages = &pipeline->stages;
	uint32_t size = pipeline->output_size;

	if (stages->compression && stages->bcpack) {
		if (!pipeline->intermediate_size)
			return dstor_fail(EINVAL, "intermediate_size is 0, but must be the size between "
						  "decompression and bcpack");
	} else if (pipeline->intermediate_size) {
		return dstor_fail(
			EINVAL, "intermediate_size is %u, but must be 0 without both compression and bcpack",
			pipeline->intermediate_size);
	}
	if (!dstor_stages_decode(stages) && pipeline->source_size != size)
		return dstor_fail(EINVAL,
				  "the source is %u bytes and the output %u, but no stage changes the size",
				  pipeline->source_size, size);
	if (!dstor_range_fits(pipeline->keep_offset, pipeline->keep_size, size))
		return dstor_fail(EINVAL, "the %u bytes to keep at %u lie outside the output of %u bytes",
				  pipeline->keep_size, pipeline->keep_offset, size);
	return 0;
}

static int check_bcpack(enum dstor_block_format format, uint32_t size)
{
	if (!format)
		return dstor_fail(EINVAL, "block_format is none, but bcpack takes BC1 to BC7");
	if (size & (dstor_bcpack_block_bytes(format) - 1))
		return dstor_fail(EINVAL,
				  "bcpack gives whole %s blocks of %u bytes, but the output is %u bytes",
				  format_names[format], dstor_bcpack_block_bytes(format), size);
	return 0;
}

static int check_shuffle(const struct dstor_stages *stages, uint32_t size)
{
	size_t unit = dstor_shuffle_unit(stages->shuffle, stages->block_format);
	const char *format = format_names[stages->block_format];

	if (!unit)
		return dstor_fail(EINVAL, "block_format is %s, but a shuffle takes BC1, BC3, BC4 or BC5",
				  format);
	if (size & (unit - 1))
		return dstor_fail(
			EINVAL, "this shuffle takes whole %s %s of %zu bytes, but the output is %u bytes",
			format, stages->shuffle == DSTOR_SHUFFLE_FIELDS ? "blocks" : "groups", unit, size);
	return 0;
}

static int check_swizzle(const struct dstor_pipeline *pipeline)
{
	uint32_t size = pipeline->output_size;

	if (!pipeline->stages.swizzle)
		return pipeline->swizzle_tiles ? dstor_fail(EINVAL, "swizzle_tiles needs a swizzle") : 0;
	if (pipeline->swizzle_tiles > size / DSTOR_SWIZZLE_TILE_BYTES)
		return dstor_fail(EINVAL, "swizzle_tiles is %u, but the output is %u bytes",
				  pipeline->swizzle_tiles, size);
	if (!pipeline->swizzle_tiles && size % DSTOR_SWIZZLE_TILE_BYTES)
		return dstor_fail(EINVAL,
				  "a swizzle takes whole tiles of %d bytes, but the output is %u bytes",
				  DSTOR_SWIZZLE_TILE_BYTES, size);
	return 0;
}

static int check_placement(const struct dstor_pipeline *pipeline)
{
	if (pipeline->box_count > DSTOR_BOXES_MAX)
		return dstor_fail(E2BIG, "%u boxes pass the limit of %d", pipeline->box_count,
				  DSTOR_BOXES_MAX);
	if (pipeline->box_count && (pipeline->rows.row_bytes || pipeline->keep_offset))
		return dstor_fail(EINVAL, "dest_boxes go with neither dest_row_bytes nor output_offset");
	return dstor_rows_check(&pipeline->rows);
}

int dstor_pipeline_check(const struct dstor_pipeline *pipeline)
{
	const struct dstor_stages *stages = &pipeline->stages;
	uint32_t size = pipeline->output_size;
	int r = check_values(stages);

	if (r == 0 && stages->compression >= DSTOR_COMPRESSION_CUSTOM && !pipeline->codec)
		r = dstor_fail(ENOTSUP,
			       "compression %u is a program's own: it needs dstor_register_codec() and an "
			       "embedded engine, since a daemon runs no client's code",
			       stages->compression);
	if (r == 0)
		r = check_sizes(pipeline);
	if (r == 0 && stages->bcpack)
		r = check_bcpack(stages->block_format, size);
	if (r == 0)
		r = check_swizzle(pipeline);
	if (r == 0)
		r = check_placement(pipeline);
	return r == 0 && stages->shuffle ? check_shuffle(stages, size) : r;
}

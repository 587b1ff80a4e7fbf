#include "codec/compress.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/compression.h"
#include "codec/gdeflate/encode.h"

#include <libdeflate.h>
#include <limits.h>
#include <lz4hc.h>
#include <zstd.h>
#include <zstd_errors.h>

struct dstor_compressor {
	enum dstor_compression compression;
	int level;
	struct libdeflate_compressor *deflate;
	struct dstor_gdeflate_encoder *gdeflate; /* which uses the former */
	ZSTD_CCtx *zstd;
	LZ4_streamHC_t *lz4;
};

static size_t run_deflate(void *compressor, const void *source, size_t size, void *dest, size_t capacity)
{
	return libdeflate_deflate_compress(compressor, source, size, dest, capacity);
}

/* False without memory. There is no default, so that the compiler asks for each new compression. */
static bool make_context(struct dstor_compressor *compressor)
{
	switch (compressor->compression) {
	case DSTOR_COMPRESSION_ZLIB:
	case DSTOR_COMPRESSION_DEFLATE:
		compressor->deflate = libdeflate_alloc_compressor(compressor->level);
		return compressor->deflate;
	case DSTOR_COMPRESSION_ZSTD:
		compressor->zstd = ZSTD_createCCtx();
		return compressor->zstd;
	case DSTOR_COMPRESSION_LZ4:
		compressor->lz4 = LZ4_createStreamHC();
		return compressor->lz4;
	case DSTOR_COMPRESSION_GDEFLATE:
		compressor->deflate = libdeflate_alloc_compressor(compressor->level);
		compressor->gdeflate = dstor_gdeflate_encoder_new(run_deflate, compressor->deflate);
		return compressor->deflate && compressor->gdeflate;
	case DSTOR_COMPRESSION_NONE:
	case DSTOR_COMPRESSION_CUSTOM:
		break;
	}
	return false;
}

int dstor_compressor_new(enum dstor_compression compression, int level, struct dstor_compressor **out)
{
	if (!compression || compression >= DSTOR_COMPRESSION_COUNT)
		return dstor_fail(ENOTSUP, "there is no compressor for compression %u", compression);

	const struct dstor_compression_info *info = &dstor_compressions[compression];

	if (level < 0 || level > info->max_level)
		return dstor_fail(EINVAL, "%s has the levels 1 to %d, not %d", info->name, info->max_level,
				  level);

	DSTOR_CLEANUP(dstor_compressor_freep)
	struct dstor_compressor *compressor = malloc(sizeof(*compressor));

	if (compressor)
		*compressor = (struct dstor_compressor){.compression = compression,
							.level = level ? level : info->default_level};
	if (!compressor || !make_context(compressor))
		return dstor_fail(ENOMEM, "out of memory for a %s compressor", info->name);
	*out = DSTOR_TAKE(compressor);
	return 0;
}

void dstor_compressor_free(struct dstor_compressor *compressor)
{
	if (!compressor)
		return;
	libdeflate_free_compressor(compressor->deflate);
	free(compressor->gdeflate);
	ZSTD_freeCCtx(compressor->zstd);
	LZ4_freeStreamHC(compressor->lz4);
	free(compressor);
}

size_t dstor_compressor_bound(const struct dstor_compressor *compressor, size_t size)
{
	if (compressor->zstd)
		return ZSTD_compressBound(size);
	if (compressor->lz4)
		return LZ4_COMPRESSBOUND(size);
	if (compressor->gdeflate)
		return dstor_gdeflate_bound(size);
	return libdeflate_zlib_compress_bound(compressor->deflate, size);
}

static ssize_t run_zstd(struct dstor_compressor *compressor, const void *source, size_t size, void *dest,
			size_t capacity)
{
	size_t result = ZSTD_compressCCtx(compressor->zstd, dest, capacity, source, size, compressor->level);

	if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall)
		return 0;
	if (ZSTD_isError(result))
		return dstor_fail(ENOMEM, "zstd cannot compress %zu bytes: %s", size,
				  ZSTD_getErrorName(result));
	return (ssize_t)result;
}

ssize_t dstor_compressor_run(struct dstor_compressor *compressor, const void *source, size_t size, void *dest,
			     size_t capacity)
{
	if (size > DSTOR_GIB)
		return dstor_fail(E2BIG, "cannot compress %zu bytes as one stream: the limit is 1 GiB", size);
	if (!size)
		source = "";

	if (compressor->zstd)
		return run_zstd(compressor, source, size, dest, capacity);
	if (compressor->lz4)
		return LZ4_compress_HC_extStateHC(compressor->lz4, source, dest, (int)size,
						  (int)dstor_min(capacity, INT_MAX), compressor->level);
	if (compressor->gdeflate)
		return (ssize_t)dstor_gdeflate_encode(compressor->gdeflate, source, size, dest, capacity);
	if (compressor->compression == DSTOR_COMPRESSION_ZLIB)
		return (ssize_t)libdeflate_zlib_compress(compressor->deflate, source, size, dest, capacity);
	return (ssize_t)run_deflate(compressor->deflate, source, size, dest, capacity);
}

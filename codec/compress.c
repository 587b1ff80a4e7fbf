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

int dstor_compressor_new(enum dstor_compression compression, int level, struct dstor_compressor **out)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	const struct dstor_compression_info *format;

	if (!compression || compression >= DSTOR_COMPRESSION_COUNT)
		return dstor_fail(ENOTSUP, "there is no compressor for compression %u", compression);
	format = &dstor_compressions[compression];
	if (level < 0 || level > format->max_level)
		return dstor_fail(EINVAL, "%s has the levels 1 to %d, not %d", format->name,
				  format->max_level, level);

	compressor = calloc(1, sizeof(*compressor));
	if (!compressor)
		return dstor_fail(ENOMEM, "out of memory for a compressor");
	compressor->compression = compression;
	compressor->level = level ? level : format->default_level;

	if (compression == DSTOR_COMPRESSION_ZSTD)
		compressor->zstd = ZSTD_createCCtx();
	else if (compression == DSTOR_COMPRESSION_LZ4)
		compressor->lz4 = LZ4_createStreamHC();
	else
		compressor->deflate = libdeflate_alloc_compressor(compressor->level);
	if (compression == DSTOR_COMPRESSION_GDEFLATE)
		compressor->gdeflate = dstor_gdeflate_encoder_new(run_deflate, compressor->deflate);
	if ((!compressor->zstd && !compressor->lz4 && !compressor->deflate) ||
	    (compression == DSTOR_COMPRESSION_GDEFLATE && !compressor->gdeflate))
		return dstor_fail(ENOMEM, "out of memory for a %s compressor", format->name);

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

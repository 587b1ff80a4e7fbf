/*
 * What a crafted stream can reach, from the sources of libdeflate 1.14, zstd 1.5.4 and LZ4 1.9.4:
 *
 * - All three take every length and offset from the source, and only bytes from the output.
 * - libdeflate has no code for offset 0, and its context holds only tables, rebuilt before they are used.
 * - LZ4 accepts offset 0, and then writes zeros. It has no context.
 * - zstd keeps a block's literals in its context or further on in the output, and copies them in strides
 *   that reach past their end. So the old bytes of both can move into the output, and we clear both: the
 *   output for each stream, the context when asked to forget.
 */
#include "codec/decompress.h"

#include "base/util.h"
#include "codec/gdeflate/decode.h"

#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

/* For a context in memory of ours, which is the only kind that can be wiped. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

struct stream {
	const uint8_t *source;
	size_t source_size;
	uint8_t *dest;
	size_t size;
	uint32_t *detail;
};

void dstor_decompressor_deinit(struct dstor_decompressor *decompressor)
{
	libdeflate_free_decompressor(decompressor->deflate);
	free(decompressor->zstd_memory);
	for (size_t i = 0; i < DSTOR_CUSTOM_CODECS; i++)
		free(decompressor->custom_scratch[i]);
}

void dstor_decompressor_forget(struct dstor_decompressor *decompressor)
{
	decompressor->zstd = NULL;
}

static int judge_sizes(const struct stream *stream, size_t consumed, size_t produced)
{
	if (produced < stream->size) {
		*stream->detail = (uint32_t)produced;
		return DSTOR_FLAW_OUTPUT_SHORT;
	}
	if (consumed < stream->source_size) {
		*stream->detail = (uint32_t)consumed;
		return DSTOR_FLAW_TRAILING_BYTES;
	}
	return DSTOR_FLAW_NONE;
}

static int run_deflate(struct dstor_decompressor *decompressor, const struct stream *stream, bool zlib)
{
	size_t consumed, produced;
	enum libdeflate_result result;

	if (!decompressor->deflate)
		decompressor->deflate = libdeflate_alloc_decompressor();
	if (!decompressor->deflate)
		return -ENOMEM;

	result = (zlib ? libdeflate_zlib_decompress_ex : libdeflate_deflate_decompress_ex)(
		decompressor->deflate, stream->source, stream->source_size, stream->dest, stream->size,
		&consumed, &produced);
	if (result == LIBDEFLATE_SUCCESS)
		return judge_sizes(stream, consumed, produced);
	return result == LIBDEFLATE_INSUFFICIENT_SPACE ? DSTOR_FLAW_OUTPUT_LONG : DSTOR_FLAW_CORRUPT;
}

static int prepare_zstd(struct dstor_decompressor *decompressor)
{
	size_t size = ZSTD_estimateDCtxSize();

	if (!decompressor->zstd_memory)
		decompressor->zstd_memory = malloc(size);
	if (!decompressor->zstd_memory)
		return -ENOMEM;
	memset(decompressor->zstd_memory, 0, size);
	decompressor->zstd = ZSTD_initStaticDCtx(decompressor->zstd_memory, size);
	return decompressor->zstd ? 0 : -ENOMEM;
}

/* The size of the whole frames that the source begins with. */
static size_t zstd_frames_size(const struct stream *stream)
{
	size_t total = 0;

	while (total < stream->source_size) {
		size_t size =
			ZSTD_findFrameCompressedSize(stream->source + total, stream->source_size - total);

		if (ZSTD_isError(size))
			break;
		total += size;
	}
	return total;
}

static int run_zstd(struct dstor_decompressor *decompressor, const struct stream *stream)
{
	size_t consumed = zstd_frames_size(stream), produced;

	if (!consumed)
		return DSTOR_FLAW_CORRUPT;
	if (!decompressor->zstd && prepare_zstd(decompressor) < 0)
		return -ENOMEM;

	memset(stream->dest, 0, stream->size);
	produced =
		ZSTD_decompressDCtx(decompressor->zstd, stream->dest, stream->size, stream->source, consumed);
	if (ZSTD_getErrorCode(produced) == ZSTD_error_dstSize_tooSmall)
		return DSTOR_FLAW_OUTPUT_LONG;
	/* With output missing, what follows the whole frames is a damaged one. */
	if (ZSTD_isError(produced) || (produced < stream->size && consumed < stream->source_size))
		return DSTOR_FLAW_CORRUPT;
	return judge_sizes(stream, consumed, produced);
}

static int run_lz4(const struct stream *stream)
{
	const char *source = (const char *)stream->source;
	char *dest = (char *)stream->dest;
	int source_size = (int)stream->source_size, size = (int)stream->size, produced;

	if (stream->source_size > INT_MAX || stream->size > INT_MAX)
		return DSTOR_FLAW_CORRUPT;

	produced = LZ4_decompress_safe(source, dest, source_size, size);
	if (produced >= 0)
		return judge_sizes(stream, stream->source_size, (size_t)produced);

	/* A block has no end mark, so bytes after it read as more of it. */
	produced = LZ4_decompress_safe_partial(source, dest, source_size, size, size);
	return produced == size ? DSTOR_FLAW_OUTPUT_LONG : DSTOR_FLAW_CORRUPT;
}

int dstor_decompressor_run(struct dstor_decompressor *decompressor, enum dstor_compression compression,
			   const uint8_t *source, uint32_t source_size, uint8_t *dest, uint32_t size,
			   uint32_t *detail)
{
	uint8_t nowhere;
	struct stream stream = {source, source_size, size ? dest : &nowhere, size, detail};

	if (!source_size)
		return DSTOR_FLAW_CORRUPT;
	/* No default, so that the compiler asks for each new one. */
	switch (compression) {
	case DSTOR_COMPRESSION_ZLIB:
	case DSTOR_COMPRESSION_DEFLATE:
		return run_deflate(decompressor, &stream, compression == DSTOR_COMPRESSION_ZLIB);
	case DSTOR_COMPRESSION_ZSTD:
		return run_zstd(decompressor, &stream);
	case DSTOR_COMPRESSION_LZ4:
		return run_lz4(&stream);
	case DSTOR_COMPRESSION_GDEFLATE:
		return (int)dstor_gdeflate_decode(decompressor->level, source, source_size, dest, size,
						  detail);
	case DSTOR_COMPRESSION_NONE:
	case DSTOR_COMPRESSION_CUSTOM:
		break;
	}
	return DSTOR_FLAW_CORRUPT;
}

int dstor_decompressor_run_custom(struct dstor_decompressor *decompressor, const struct dstor_codec *codec,
				  const uint8_t *source, uint32_t source_size, uint8_t *dest, uint32_t size,
				  uint32_t *detail)
{
	const size_t alignment = 64;
	void **scratch = &decompressor->custom_scratch[codec->compression - DSTOR_COMPRESSION_CUSTOM];

	if (codec->scratch_bytes && !*scratch) {
		*scratch = aligned_alloc(alignment, dstor_align_up(codec->scratch_bytes, alignment));
		if (!*scratch)
			return -ENOMEM;
		memset(*scratch, 0, codec->scratch_bytes);
	}

	int64_t produced = codec->decode(codec->context, source, source_size, dest, size, *scratch);

	if (produced < 0)
		return produced == -ENOMEM ? -ENOMEM : DSTOR_FLAW_CORRUPT;
	if (produced > size)
		return DSTOR_FLAW_OUTPUT_LONG;
	return judge_sizes(&(struct stream){source, source_size, dest, size, detail}, source_size,
			   (size_t)produced);
}

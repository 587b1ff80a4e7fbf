/* A level may be larger than memory. libdeflate cannot stream, so zlib reads that scheme. */
#include "texture/inflate.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"

#include <zlib.h>
#include <zstd.h>

enum {
	CHUNK_SIZE = 128 << 10
};

struct inflater {
	const struct dstor_texture_file *file;
	const struct dstor_reader *reader;
	dstor_inflate_sink *sink;
	void *context;
	uint64_t written;

	ZSTD_DCtx *zstd; /* NULL for zlib */
	z_stream zlib;
	ZSTD_inBuffer in; /* these two serve both libraries */
	ZSTD_outBuffer out;
	uint8_t packed[CHUNK_SIZE];
	uint8_t plain[CHUNK_SIZE];
};

static void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	inflateEnd(&inflater->zlib);
	free(inflater);
}

DSTOR_DEFINE_CLEANUP(struct inflater *, inflater_free)

static int emit(struct inflater *inflater, size_t size)
{
	inflater->written += size;
	return size ? inflater->sink(inflater->context, inflater->written - size, inflater->plain, size) : 0;
}

/* These two give 1 at the end of a stream, and 0 within one. */
static int step_zstd(struct inflater *inflater)
{
	size_t hint = ZSTD_decompressStream(inflater->zstd, &inflater->out, &inflater->in);

	return ZSTD_isError(hint) ? dstor_fail(EBADMSG, "%s", ZSTD_getErrorName(hint)) : hint == 0;
}

static int step_zlib(struct inflater *inflater)
{
	z_stream *zlib = &inflater->zlib;

	zlib->next_in = inflater->packed + inflater->in.pos;
	zlib->avail_in = (uInt)(inflater->in.size - inflater->in.pos);
	zlib->next_out = inflater->plain;
	zlib->avail_out = CHUNK_SIZE;

	int status = inflate(zlib, Z_NO_FLUSH);

	inflater->in.pos = inflater->in.size - zlib->avail_in;
	inflater->out.pos = CHUNK_SIZE - zlib->avail_out;
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		return dstor_fail(EBADMSG, "%s", zlib->msg ? zlib->msg : zError(status));
	return status == Z_STREAM_END;
}

static int refill(struct inflater *inflater, struct dstor_range *unread)
{
	size_t size = dstor_min(unread->size, CHUNK_SIZE);
	int r = dstor_reader_read(inflater->reader, unread->offset, inflater->packed, size);

	inflater->in = (ZSTD_inBuffer){inflater->packed, size, 0};
	*unread = (struct dstor_range){unread->offset + size, unread->size - size};
	return r;
}

static int inflate_level(struct inflater *inflater, uint32_t mip)
{
	const struct dstor_texture_file *file = inflater->file;
	struct dstor_range unread = file->packed_levels[mip];
	uint64_t end = inflater->written + file->places[mip].layer_pitch * file->shape.layers;

	inflater->in = (ZSTD_inBuffer){0};
	if (!inflater->zstd)
		inflateReset(&inflater->zlib);
	for (;;) {
		int r = inflater->in.pos == inflater->in.size ? refill(inflater, &unread) : 0;

		if (r < 0)
			return r;
		inflater->out = (ZSTD_outBuffer){inflater->plain, CHUNK_SIZE, 0};

		int ended = inflater->zstd ? step_zstd(inflater) : step_zlib(inflater);
		bool is_spent = !unread.size && inflater->in.pos == inflater->in.size;

		if (ended < 0)
			return dstor_fail(EBADMSG, "its level %u does not decompress: %s", mip,
					  dstor_error_text());
		if (inflater->out.pos > end - inflater->written)
			return dstor_fail(EBADMSG, "its level %u decompresses to more than its size", mip);
		r = emit(inflater, inflater->out.pos);
		if (r < 0)
			return r;

		/* zstd may go on with another frame. */
		bool is_over = ended ? is_spent || !inflater->zstd : is_spent && !inflater->out.pos;

		if (is_over && ended && inflater->written == end)
			return 0;
		if (is_over)
			return dstor_fail(EBADMSG, "its level %u ends too soon", mip);
	}
}

static int copy_frame(struct inflater *inflater, uint64_t end)
{
	int r = 0;

	while (r >= 0 && inflater->written < end) {
		size_t size = dstor_min(end - inflater->written, CHUNK_SIZE);

		r = dstor_texture_read_frame(inflater->file, inflater->reader, inflater->written,
					     inflater->plain, size);
		if (r >= 0)
			r = emit(inflater, size);
	}
	return r;
}

int dstor_texture_inflate(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			  dstor_inflate_sink *sink, void *context)
{
	DSTOR_CLEANUP(inflater_freep) struct inflater *inflater = calloc(1, sizeof(*inflater));
	int r = 0;

	if (inflater && file->supercompression == DSTOR_SUPERCOMPRESSION_ZSTD)
		inflater->zstd = ZSTD_createDCtx();
	if (!inflater ||
	    (file->supercompression == DSTOR_SUPERCOMPRESSION_ZSTD ? !inflater->zstd
								   : inflateInit(&inflater->zlib) != Z_OK))
		return dstor_fail(ENOMEM, "no memory to decompress it");
	inflater->file = file;
	inflater->reader = reader;
	inflater->sink = sink;
	inflater->context = context;

	for (uint32_t mip = file->shape.mips; r >= 0 && mip-- > 0;) {
		r = copy_frame(inflater, file->places[mip].offset);
		if (r >= 0)
			r = inflate_level(inflater, mip);
	}
	return r;
}

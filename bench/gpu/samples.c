/* The inverse of each stage, for the streams that the archive does not store with it. */
#include "base/error.h"
#include "base/parallel.h"
#include "bench/gpu/corpus.h"
#include "codec/bcpack/bcpack.h"
#include "codec/compress.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"
#include "texture/cut.h"

#include <string.h>

enum {
	GDEFLATE_LEVEL = 9
};

struct packing {
	const struct corpus *corpus;
	struct dstor_stages stages;
	struct sample *samples;
};

/* These give the size at @dest, which is at most the stream's, or 0 to leave it out. */

static ssize_t pack_bcpack(const struct corpus_stream *stream, uint8_t *dest)
{
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *encoder = NULL;
	struct dstor_bcpack_surface surfaces[DSTOR_CUT_PARTS_MAX];
	uint32_t size = stream->request.dest_size;
	struct dstor_geometry geometry;
	struct dstor_part part;
	size_t count = 0;
	int r = dstor_geometry_init(&geometry, &stream->shape);

	if (r == 0)
		r = dstor_bcpack_encoder_new(&encoder);
	if (r < 0)
		return r;
	for (uint32_t done = 0; done < size; done += part.size) {
		if (count == DSTOR_CUT_PARTS_MAX ||
		    !dstor_geometry_part(&geometry, stream->position + done, size - done, &part))
			return 0;
		surfaces[count++] = (struct dstor_bcpack_surface){part.stored.columns, part.stored.rows,
								  part.stored.slices};
	}

	ssize_t packed = dstor_bcpack_encode(encoder, stream->block_format, surfaces, count, stream->plain,
					     dest, size);

	return packed < 0 ? 0 : packed;
}

static ssize_t pack_gdeflate(const struct corpus_stream *stream, uint8_t *dest)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	uint32_t size = stream->request.dest_size;
	int r = dstor_compressor_new(DSTOR_COMPRESSION_GDEFLATE, GDEFLATE_LEVEL, &compressor);

	return r < 0 ? r : dstor_compressor_run(compressor, stream->plain, size, dest, size);
}

static ssize_t pack(const struct corpus_stream *stream, const struct dstor_stages *stages, uint8_t *dest)
{
	const struct dstor_stages *stored = &stream->request.stages;
	uint32_t size = stream->request.dest_size;

	if (stages->shuffle) {
		size_t unit = dstor_shuffle_unit(stages->shuffle, stream->block_format);

		if (!unit || size % unit)
			return 0;
		dstor_shuffle_apply(stages->shuffle, stream->block_format, stream->plain, dest, size);
		return size;
	}
	if (stages->swizzle) {
		if (!stages->element_bytes || size % DSTOR_SWIZZLE_TILE_BYTES)
			return 0;
		dstor_swizzle_apply(DSTOR_SIMD_SCALAR, dstor_swizzle_inverse(stages->swizzle),
				    stages->element_bytes, stream->plain, dest, size);
		return size;
	}
	if (stored->compression == stages->compression && stored->bcpack == stages->bcpack &&
	    !stored->shuffle && stream->request.source_size <= size) {
		memcpy(dest, stream->stored, stream->request.source_size);
		return stream->request.source_size;
	}
	if (stages->bcpack)
		return stream->block_format ? pack_bcpack(stream, dest) : 0;
	return pack_gdeflate(stream, dest);
}

static int make_sample(void *context, size_t index)
{
	const struct packing *packing = context;
	const struct corpus_stream *stream = &packing->corpus->streams[index];
	struct dstor_stages stages = packing->stages;
	uint32_t size = stream->request.dest_size;

	if (stages.block_format && stages.block_format != stream->block_format)
		return 0;
	stages.block_format = (uint8_t)stream->block_format;
	stages.element_bytes = stream->shape.element_bytes;

	DSTOR_CLEANUP(dstor_freep) uint8_t *source = malloc(size);
	ssize_t packed = source ? pack(stream, &stages, source) : dstor_fail(ENOMEM, "out of memory");

	if (packed <= 0)
		return (int)packed;
	packing->samples[index] = (struct sample){
		.pipeline = {.stages = stages,
			     .source_size = (uint32_t)packed,
			     .output_size = size,
			     .keep_size = size},
		.source = DSTOR_TAKE(source),
		.plain = stream->plain,
	};
	return 0;
}

int samples_init(struct samples *samples, struct session *session, struct dstor_stages stages)
{
	int r = corpus_load(session);

	if (r < 0)
		return r;

	const struct corpus *corpus = session->corpus;

	*samples = (struct samples){.items = calloc(corpus->count, sizeof(*samples->items))};
	if (!samples->items)
		return dstor_fail(ENOMEM, "out of memory for %zu streams", corpus->count);
	r = dstor_parallel(0, corpus->count, make_sample, &(struct packing){corpus, stages, samples->items});
	for (size_t i = 0; i < corpus->count; i++)
		if (samples->items[i].source)
			samples->items[samples->count++] = samples->items[i];
	return r;
}

void samples_deinit(struct samples *samples)
{
	for (size_t i = 0; i < samples->count; i++)
		free(samples->items[i].source);
	free(samples->items);
}

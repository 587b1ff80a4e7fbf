#include "train/samples.h"

#include "base/array.h"
#include "base/cli.h"
#include "base/error.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/encoder/patch.h"
#include "encode/texture_stream.h"
#include "encode/texture_walk.h"
#include "train/cluster.h"

struct gathering {
	struct samples *samples;
	struct dstor_bcpack_encoder *encoder;
	uint64_t stride, streams_seen;
	int result; /* of taking histograms */
};

static int add_histogram(struct sample_list *list, const struct bcpack_histogram *histogram)
{
	if (list->count == TRAIN_HISTOGRAMS_MAX)
		return dstor_fail(E2BIG, "a book has more than %d histograms: raise --stride",
				  TRAIN_HISTOGRAMS_MAX);
	if (DSTOR_RESERVE(list->histograms, list->room, list->count + 1) < 0)
		return dstor_fail(ENOMEM, "out of memory for %zu histograms", list->count + 1);
	list->histograms[list->count++] = *histogram;
	return 0;
}

static void take(void *context, enum bcpack_book book, const struct bcpack_histogram *histogram)
{
	struct gathering *gathering = context;

	if (gathering->result == 0)
		gathering->result = add_histogram(&gathering->samples->lists[book], histogram);
}

static int add_stream(void *context, const struct dstor_texture_file *file,
		      const struct dstor_choice_input *stream)
{
	struct gathering *gathering = context;

	if (!stream->block_format)
		return dstor_fail(ENOTSUP, "its format, %s, is not BC", file->format->name);
	if (gathering->streams_seen++ % gathering->stride)
		return 0;

	size_t bound = dstor_bcpack_bound(stream->block_format, stream->surfaces, stream->surface_count);
	DSTOR_CLEANUP(dstor_freep) uint8_t *unused = malloc(bound);

	if (!unused)
		return dstor_fail(ENOMEM, "out of memory for a stream");
	dstor_bcpack_encode(gathering->encoder, stream->block_format, stream->surfaces, stream->surface_count,
			    stream->bytes, unused, bound);
	gathering->samples->streams++;
	gathering->samples->bytes += stream->size;
	return gathering->result;
}

static int add_file(void *context, const struct dstor_walked_texture *texture)
{
	dstor_cli_progress("encoding %s", texture->path);
	return dstor_texture_each_stream(texture->bytes, texture->size, &(struct dstor_cut){0}, add_stream,
					 context);
}

int samples_gather(struct samples *samples, char **paths, uint64_t stride)
{
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *encoder = NULL;
	int r = dstor_bcpack_encoder_new(&encoder);

	if (r < 0)
		return r;

	struct gathering gathering = {.samples = samples, .encoder = encoder, .stride = stride};

	encoder->sampler = (struct bcpack_sampler){take, &gathering};
	r = dstor_walk_textures(paths, add_file, &gathering);
	if (r == 0 && !samples->streams)
		return dstor_fail(EINVAL, "there is no DDS or KTX2 file of a BC format among the paths");
	return r;
}

void samples_deinit(struct samples *samples)
{
	for (unsigned book = 0; book < BCPACK_BOOKS; book++)
		free(samples->lists[book].histograms);
}

#include "bench/gpu/tiles.h"

#include "base/error.h"
#include "base/walk.h"
#include "codec/bcpack/bcpack.h"
#include "encode/texture_stream.h"
#include "encode/texture_walk.h"

#include <string.h>

struct gathering {
	struct tiles *tiles;
	struct dstor_bcpack_encoder *encoder;
};

/* @array points to a pointer. */
static bool resize(void *array, size_t size)
{
	void *resized = realloc(*(void **)array, size);

	if (resized)
		*(void **)array = resized;
	return resized;
}

static int add_stream(void *context, const struct dstor_texture_file *file,
		      const struct dstor_choice_input *stream)
{
	struct gathering *gathering = context;
	struct tiles *tiles = gathering->tiles;

	if (stream->block_format != DSTOR_BLOCK_BC1)
		return dstor_fail(ENOTSUP, "its format, %s, is not BC1", file->format->name);

	size_t bound = dstor_bcpack_bound(DSTOR_BLOCK_BC1, stream->surfaces, stream->surface_count);

	if (!resize(&tiles->blocks, tiles->size + stream->size) ||
	    !resize(&tiles->packed, tiles->packed_size + bound) ||
	    !resize(&tiles->streams, (tiles->count + 1) * sizeof(*tiles->streams)))
		return dstor_fail(ENOMEM, "out of memory for %zu tiles", tiles->count);

	ssize_t size = dstor_bcpack_encode(gathering->encoder, DSTOR_BLOCK_BC1, stream->surfaces,
					   stream->surface_count, stream->bytes,
					   tiles->packed + tiles->packed_size, bound);

	if (size < 0)
		return dstor_fail(ENOSPC, "a stream passes its bound");
	memcpy(tiles->blocks + tiles->size, stream->bytes, stream->size);
	tiles->streams[tiles->count++] =
		(struct dstor_gpu_stream){tiles->packed_size, (size_t)size, tiles->size, stream->size};
	tiles->size += stream->size;
	tiles->packed_size += (size_t)size;
	return 0;
}

static int add_file(void *context, const struct dstor_walked_texture *texture)
{
	int r = dstor_texture_each_stream(texture->bytes, texture->size, &(struct dstor_cut){0}, add_stream,
					  context);

	return r == -ENOTSUP && !texture->is_named ? 0 : r;
}

int tiles_gather(struct tiles *tiles, char **paths)
{
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *encoder = NULL;
	int r = dstor_walk_check_paths(paths);

	if (r == 0)
		r = dstor_bcpack_encoder_new(&encoder);
	if (r == 0)
		r = dstor_walk_textures(paths, add_file, &(struct gathering){tiles, encoder});
	if (r == 0 && !tiles->count)
		return dstor_fail(EINVAL, "there is no DDS or KTX2 file of BC1 among the paths");
	return r;
}

void tiles_deinit(struct tiles *tiles)
{
	free(tiles->blocks);
	free(tiles->packed);
	free(tiles->streams);
}

#include "tests/bcpack/sample.h"

#include <string.h>

struct sample sample_new(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			 size_t count)
{
	size_t size = paint_size(format, surfaces, count), list_size = count * sizeof(*surfaces);

	return (struct sample){.format = format,
			       .surfaces = memcpy(test_alloc(list_size), surfaces, list_size),
			       .surface_count = count,
			       .blocks = test_alloc(size),
			       .size = size};
}

struct sample sample_paint(struct paint paint, const struct dstor_bcpack_surface *surfaces, size_t count)
{
	struct sample sample = sample_new(paint.format, surfaces, count);

	paint_surfaces(paint, surfaces, count, sample.blocks);
	return sample;
}

void sample_check_decodes(const struct sample *sample)
{
	struct decoded decoded =
		levels_decode(sample->format, sample->stream, sample->stream_size, sample->size);
	const struct dstor_bcpack_surface *first = sample->surfaces;

	cr_assert(decoded.result == (ssize_t)sample->size &&
			  memcmp(decoded.bytes, sample->blocks, sample->size) == 0,
		  "format %d, %zu surfaces, the first %u x %u x %u: the result is %zd of %zu bytes",
		  sample->format, sample->surface_count, first->columns, first->rows, first->slices,
		  decoded.result, sample->size);
}

double sample_round_trip(struct sample *sample)
{
	const uint8_t *stream = paint_encode(sample->format, sample->surfaces, sample->surface_count,
					     sample->blocks, &sample->stream_size);

	sample->stream = memcpy(test_alloc(sample->stream_size), stream, sample->stream_size);
	sample_check_decodes(sample);
	return (double)sample->stream_size / (double)sample->size;
}

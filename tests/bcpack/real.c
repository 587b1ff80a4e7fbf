/* Textures that real encoders made. */
#include "tests/bcpack/sample.h"

#include "encode/texture_stream.h"

#include <glob.h>
#include <string.h>

enum {
	STRIDE = 31 /* one tile in this many is tried, and every tail of several mips */
};

struct totals {
	unsigned streams;
	size_t sizes[DSTOR_BLOCK_BC7 + 1], stream_sizes[DSTOR_BLOCK_BC7 + 1];
};

static int try_stream(void *context, const struct dstor_texture_file *file,
		      const struct dstor_choice_input *input)
{
	struct totals *totals = context;

	(void)file;
	if (!input->block_format || (totals->streams++ % STRIDE && input->surface_count == 1))
		return 0;

	struct sample sample = sample_new(input->block_format, input->surfaces, input->surface_count);

	memcpy(sample.blocks, input->bytes, input->size);
	sample_round_trip(&sample);
	totals->sizes[sample.format] += sample.size;
	totals->stream_sizes[sample.format] += sample.stream_size;
	return 0;
}

Test(real, textures_come_back_and_shrink)
{
	struct totals totals = {0};
	glob_t found;

	cr_assert_eq(glob(test_data_path("textures/dds/*.dds"), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t size;
		const void *bytes = test_read_file(found.gl_pathv[i], &size);

		assert_ok(
			dstor_texture_each_stream(bytes, size, &(struct dstor_cut){0}, try_stream, &totals));
	}
	globfree(&found);

	cr_assert(totals.sizes[DSTOR_BLOCK_BC1] && totals.sizes[DSTOR_BLOCK_BC7]);
	FOR_EACH_FORMAT(format)
	cr_assert_leq(totals.stream_sizes[format], totals.sizes[format] * 9 / 10, "format %d", format);
}

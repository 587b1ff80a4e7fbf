/*
 * Streams that an earlier encoder wrote must still decode. `ninja -C build freeze-bcpack` writes them anew,
 * which is right only if the bitstream, its books or paint.c was meant to change.
 */
#include "tests/bcpack/sample.h"

#include "base/util.h"

#include <stdio.h>
#include <string.h>

/*
 * First a partial surface, high enough for two fronts, with every mode and every kind of copy. Then one that
 * is cut into two by two patches, of which the third has a few stored blocks and the others none. The last
 * row is short.
 */
static struct sample frozen_sample(enum dstor_block_format format)
{
	static const struct dstor_bcpack_surface surfaces[] = {{20, 68, 1}, {130, 66, 1}, {3, 1, 1}};
	struct sample sample = sample_new(format, surfaces, DSTOR_COUNT_OF(surfaces));
	struct paint paint = {format, 1, .signed_halves = format == DSTOR_BLOCK_BC5, .eventful = true};

	paint_surfaces(paint, surfaces, 1, sample.blocks);
	paint_overhang(format, surfaces[0], (struct dstor_bcpack_surface){18, 65, 1}, sample.blocks);
	paint_surfaces(paint, &surfaces[2], 1, sample.blocks + paint_size(format, surfaces, 1));
	return sample;
}

static void freeze(struct sample *sample, const char *path)
{
	cr_assert(sample_round_trip(sample) < 0.5, "%s is not coded", path);

	FILE *file = fopen(path, "we");

	cr_assert(file && fwrite(sample->stream, sample->stream_size, 1, file) == 1 && fclose(file) == 0,
		  "cannot write %s", path);
}

Test(frozen, streams_still_decode)
{
	static const char *const names[] = {NULL, "bc1", "bc2", "bc3", "bc4", "bc5", "bc6h", "bc7"};

	FOR_EACH_FORMAT(format)
	{
		const char *path = test_format("%s/%s.bcpack", FROZEN_FOLDER, names[format]);
		struct sample sample = frozen_sample(format);

		if (getenv("DSTOR_TEST_FREEZE"))
			freeze(&sample, path);
		sample.stream = test_read_file(path, &sample.stream_size);
		sample_check_decodes(&sample);
	}
}

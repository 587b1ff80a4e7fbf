/* Version 1 of the bitstream never changes, and neither do these streams of it, nor what paint.c paints. */
#include "tests/bcpack/sample.h"

#include "base/util.h"
#include "codec/bcpack/format.h"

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

Test(frozen, streams_still_decode)
{
	static const char *const names[] = {NULL, "bc1", "bc2", "bc3", "bc4", "bc5", "bc6h", "bc7"};

	FOR_EACH_FORMAT(format)
	{
		const char *path = test_format("%s/%s.bcpack", FROZEN_FOLDER, names[format]);
		struct sample sample = frozen_sample(format);

		sample.stream = test_read_file(path, &sample.stream_size);
		sample_check_decodes(&sample);
	}
}

/* No few streams use every entry. */
Test(frozen, the_books_are_those_of_version_1)
{
	const uint8_t *bytes = (const uint8_t *)dstor_bcpack_books;
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (size_t i = 0; i < sizeof(dstor_bcpack_books); i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	cr_assert(hash == 0x3d03be2e093a88dc, "other books need another version of the bitstream");
}

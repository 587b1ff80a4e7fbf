/* Round trips of every kind of surface, and the limits on sizes. */
#include "tests/bcpack/sample.h"

#include "base/util.h"

#include <string.h>

static struct paint some_paint(uint64_t *random)
{
	return (struct paint){DSTOR_BLOCK_BC1 + (unsigned)test_random_below(random, DSTOR_BLOCK_BC7),
			      test_random(random), .eventful = true};
}

/* Either side of each vector's width, of a patch's, and of the rows that make a second front or patch. */
Test(shapes, odd_ones_shrink)
{
	static const struct dstor_bcpack_surface shapes[] = {
		{1, 2000, 1}, {2, 700, 1}, {3, 333, 1},	 {15, 63, 1},  {16, 64, 1},   {17, 65, 1},
		{31, 31, 1},  {33, 97, 1}, {42, 33, 1},	 {43, 129, 1}, {63, 17, 1},   {65, 65, 1},
		{127, 9, 1},  {128, 8, 1}, {129, 15, 1}, {257, 16, 1}, {1000, 12, 1},
	};
	uint64_t random = test_seed();

	for (size_t i = 0; i < DSTOR_COUNT_OF(shapes); i++) {
		struct sample sample = sample_paint(some_paint(&random), &shapes[i], 1);

		cr_assert(sample_round_trip(&sample) < 0.95, "%u x %u", shapes[i].columns, shapes[i].rows);
	}
}

Test(shapes, any_list_of_surfaces_comes_back)
{
	uint64_t random = test_seed();

	for (int round = 0; round < 60; round++) {
		struct dstor_bcpack_surface surfaces[4] = {0};
		size_t count = test_random_below(&random, DSTOR_COUNT_OF(surfaces) + 1);

		for (size_t i = 0; i < count; i++) {
			uint32_t columns = 1 + (uint32_t)test_random_below(&random, 2U << round % 8);

			surfaces[i] = (struct dstor_bcpack_surface){
				columns, 1 + (uint32_t)test_random_below(&random, 1 + 400 / columns),
				1 + (uint32_t)test_random_below(&random, 3)};
		}

		struct sample sample = sample_paint(some_paint(&random), surfaces, count);

		sample_round_trip(&sample);
	}
}

Test(shapes, the_overhang_of_a_partial_tile_is_free)
{
	static const struct dstor_bcpack_surface parts[] = {{1, 1, 1}, {37, 21, 1}, {3, 64, 1}, {64, 5, 1}};

	FOR_EACH_FORMAT(format)
	{
		struct dstor_bcpack_surface tile = {1024 / dstor_bcpack_block_bytes(format), 64, 1};

		for (size_t i = 0; i < DSTOR_COUNT_OF(parts); i++) {
			struct sample alone = sample_paint(
				(struct paint){.format = format, .seed = test_seed()}, &parts[i], 1);
			struct sample padded = sample_new(format, &tile, 1);
			size_t row_bytes = alone.size / parts[i].rows;

			for (size_t row = 0; row < parts[i].rows; row++)
				memcpy(padded.blocks + row * 1024, alone.blocks + row * row_bytes, row_bytes);
			sample_round_trip(&alone);
			sample_round_trip(&padded);
			cr_assert(padded.stream_size <= alone.stream_size + 16, "format %d, part %zu", format,
				  i);
		}
	}
}

Test(shapes, a_tail_shrinks_alone_and_after_tiles)
{
	static const struct dstor_bcpack_surface surfaces[] = {
		{64, 64, 1}, {64, 64, 1}, {45, 32, 1}, {23, 16, 1}, {12, 8, 1},
		{6, 4, 1},   {3, 2, 1},	  {2, 1, 1},   {1, 1, 1},   {1, 1, 1},
	};

	FOR_EACH_FORMAT(format)
	{
		size_t first = format == DSTOR_BLOCK_BC3 ? 0 : 2;
		struct sample sample = sample_paint((struct paint){.format = format, .seed = test_seed()},
						    surfaces + first, DSTOR_COUNT_OF(surfaces) - first);

		cr_assert(sample_round_trip(&sample) < 0.9, "format %d", format);
	}
}

Test(shapes, wide_mips_shrink)
{
	struct paint paint = {DSTOR_BLOCK_BC4, test_seed(), .eventful = true};
	struct sample widest_2d = sample_paint(paint, SURFACES({4096, 12, 1}));
	struct sample past_16_bits = sample_paint(paint, SURFACES({65537, 1, 1}));

	cr_assert(sample_round_trip(&widest_2d) < 0.9, "4096 columns");
	cr_assert(sample_round_trip(&past_16_bits) < 1, "65537 columns");
}

Test(shapes, volumes_shrink_whole_and_in_part)
{
	static const enum dstor_block_format formats[] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC6H};

	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++) {
		struct dstor_bcpack_surface tile = {256 / dstor_bcpack_block_bytes(formats[i]), 16, 16};
		struct sample sample =
			sample_paint((struct paint){.format = formats[i], .seed = test_seed()}, &tile, 1);
		double whole = sample_round_trip(&sample);

		paint_overhang(formats[i], tile, (struct dstor_bcpack_surface){13, 9, 7}, sample.blocks);
		cr_assert(whole < 0.9 && sample_round_trip(&sample) < whole / 3, "format %d", formats[i]);
	}
}

/* sample_round_trip() gives the encoder no more room than the bound. */
Test(sizes, noise_fits_a_bound_that_is_little_above_it)
{
	FOR_EACH_FORMAT(format)
	{
		struct sample sample = sample_new(format, SURFACES({130, 9, 1}, {32, 33, 1}, {5, 3, 2}));
		size_t bound = dstor_bcpack_bound(format, sample.surfaces, sample.surface_count);

		test_fill(sample.blocks, sample.size, test_seed());
		cr_assert(sample_round_trip(&sample) >= 1 && bound < sample.size * 102 / 100, "format %d",
			  format);
	}
}

Test(sizes, too_little_room_is_refused_and_never_overrun)
{
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *encoder = NULL;

	assert_ok(dstor_bcpack_encoder_new(&encoder));
	FOR_EACH_FORMAT(format)
	{
		struct sample s = sample_paint((struct paint){.format = format, .seed = test_seed()},
					       SURFACES({24, 16, 1}));

		sample_round_trip(&s);

		const size_t rooms[] = {0, 1, 8, s.stream_size / 2, s.stream_size - 1, s.stream_size};
		uint8_t *dest = test_alloc(s.stream_size), *zeros = test_alloc(s.stream_size);

		for (size_t i = 0; i < DSTOR_COUNT_OF(rooms); i++) {
			ssize_t size =
				dstor_bcpack_encode(encoder, format, s.surfaces, 1, s.blocks, dest, rooms[i]);

			cr_assert(size == (rooms[i] < s.stream_size ? -ENOSPC : (ssize_t)s.stream_size) &&
					  memcmp(dest + rooms[i], zeros, s.stream_size - rooms[i]) == 0,
				  "format %d, %zu bytes of room", format, rooms[i]);
		}
		cr_assert(memcmp(dest, s.stream, s.stream_size) == 0, "an encoder's past changes its stream");

		cr_assert(levels_decode(format, s.stream, s.stream_size, 0).result == -ENOSPC &&
				  levels_decode(format, s.stream, s.stream_size, s.size - 1).result ==
					  -ENOSPC &&
				  levels_decode(format, s.stream, s.stream_size, s.size + 33).result ==
					  (ssize_t)s.size,
			  "format %d", format);
	}
}

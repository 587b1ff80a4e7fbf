/* Round trips of every kind of block. A stream that shrinks was coded, and not merely stored. */
#include "tests/bcpack/sample.h"

#include <string.h>

Test(blocks, every_mode_shrinks_in_all_its_partitions_and_rotations)
{
	FOR_EACH_FORMAT(format)
	{
		for (unsigned mode = 0; mode < paint_mode_count(format); mode++) {
			struct paint paint = {format, test_seed(), .modes = (uint16_t)(1 << mode)};
			struct sample sample = sample_paint(paint, SURFACES({24, 24, 1}));
			double share = sample_round_trip(&sample);

			cr_assert(share < 0.9, "format %d, mode %u: %.2f", format, mode, share);
		}
	}
}

Test(blocks, mixed_modes_shrink_among_copies_and_invalid_blocks)
{
	FOR_EACH_FORMAT(format)
	{
		struct sample sample = sample_paint((struct paint){format, test_seed(), .eventful = true},
						    SURFACES({64, 32, 1}));
		double share = sample_round_trip(&sample);

		cr_assert(share < 0.8, "format %d: %.2f", format, share);
	}
}

static size_t size_flipped(struct sample sample, uint8_t flip)
{
	for (size_t at = 0; at < sample.size; at += 8) {
		sample.blocks[at] ^= flip;
		sample.blocks[at + 1] ^= flip;
	}
	sample_round_trip(&sample);
	return sample.stream_size;
}

/* With the top bits flipped, endpoints around 0 become unsigned ones around 128, in the same order. */
Test(blocks, signed_endpoints_cost_no_more_than_unsigned_ones)
{
	for (enum dstor_block_format format = DSTOR_BLOCK_BC4; format <= DSTOR_BLOCK_BC5; format++) {
		struct sample sample = sample_paint((struct paint){format, test_seed(), .signed_halves = 3},
						    SURFACES({32, 32, 1}));
		size_t as_signed = size_flipped(sample, 0), as_unsigned = size_flipped(sample, 0x80);

		cr_assert(as_signed <= as_unsigned && as_signed < sample.size * 9 / 10,
			  "format %d: %zu and %zu of %zu bytes", format, as_signed, as_unsigned, sample.size);
	}
}

/* Flat blocks around them keep the patch coded, so that the model meets each one. */
Test(blocks, random_and_extreme_blocks_survive_coding)
{
	uint64_t random = test_seed();

	FOR_EACH_FORMAT(format)
	{
		struct sample sample = sample_new(format, SURFACES({64, 48, 1}));
		size_t block_bytes = dstor_bcpack_block_bytes(format);

		memset(sample.blocks, 0x40, sample.size);
		for (size_t at = 0; at < sample.size; at += block_bytes) {
			static const uint8_t extremes[] = {0, 0, 0xff, 0xff, 0x80, 0x7f, 0x01, 0xfe};
			uint64_t kind = test_random_below(&random, 8);

			for (size_t i = 0; kind < 3 && i < block_bytes; i++)
				sample.blocks[at + i] = kind ? (uint8_t)test_random(&random)
							     : extremes[test_random_below(&random, 8)];
			/* Else half of all BC7 blocks would have mode 0, and hardly any none. */
			if (kind < 3 && format == DSTOR_BLOCK_BC7)
				sample.blocks[at] =
					(uint8_t)((sample.blocks[at] | 1) << test_random_below(&random, 9));
		}
		cr_assert(sample_round_trip(&sample) < 0.8, "format %d", format);
	}
}

Test(blocks, one_block_throughout_takes_next_to_nothing)
{
	static const uint8_t fills[] = {0, 0xff, 19};

	FOR_EACH_FORMAT(format)
	{
		for (size_t i = 0; i < sizeof(fills); i++) {
			struct sample sample = sample_new(format, SURFACES({16, 128, 1}));

			memset(sample.blocks, fills[i], sample.size);
			cr_assert(sample_round_trip(&sample) < 0.1, "format %d, byte %u", format, fills[i]);
		}
	}
}

/* Noise does not shrink, so all that is saved comes from the copies. */
Test(blocks, repeats_are_found_near_and_far)
{
	enum {
		SIDE = 48
	};
	static const struct {
		size_t columns, rows;
	} periods[] = {{1, SIDE}, {SIDE, 1}, {2, 3}, {7, 5}, {SIDE, 9}, {16, 16}};

	FOR_EACH_FORMAT(format)
	{
		struct sample sample = sample_new(format, SURFACES({SIDE, SIDE, 1}));
		size_t bytes = dstor_bcpack_block_bytes(format);

		for (size_t i = 0; i < sizeof(periods) / sizeof(*periods); i++) {
			test_fill(sample.blocks, sample.size, test_seed() + i);
			for (size_t n = 0; n < (size_t)SIDE * SIDE; n++) {
				size_t from =
					n / SIDE % periods[i].rows * SIDE + n % SIDE % periods[i].columns;

				memmove(sample.blocks + n * bytes, sample.blocks + from * bytes, bytes);
			}

			double share = sample_round_trip(&sample);

			cr_assert(share < 0.45, "format %d, period %zu: %.2f", format, i, share);
		}
	}
}

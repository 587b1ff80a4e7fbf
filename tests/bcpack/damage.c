/* Streams that no encoder wrote. levels_decode() requires all decoders to agree on each. */
#include "tests/bcpack/sample.h"

#include <string.h>

static struct sample small_sample(enum dstor_block_format format, uint64_t seed)
{
	struct sample sample =
		sample_paint((struct paint){format, seed, .eventful = true}, SURFACES({19, 14, 1}));

	cr_assert(sample_round_trip(&sample) < 1, "format %d is not coded", format);
	return sample;
}

/* The first byte alone is the empty stream. The stage refuses that by its size. */
Test(damage, every_truncation_is_refused)
{
	FOR_EACH_FORMAT(format)
	{
		struct sample sample = small_sample(format, test_seed());

		for (size_t size = 0; size < sample.stream_size; size++) {
			ssize_t result = levels_decode(format, sample.stream, size, sample.size).result;

			cr_assert(result == (size == 1 ? 0 : -EBADMSG), "format %d, %zu bytes", format, size);
		}
	}
}

Test(damage, trailing_bytes_and_other_formats_are_refused)
{
	FOR_EACH_FORMAT(format)
	{
		struct sample sample = small_sample(format, test_seed());
		uint8_t *longer =
			memcpy(test_alloc(sample.stream_size + 8), sample.stream, sample.stream_size);

		for (size_t extra = 1; extra <= 8; extra++)
			cr_assert(levels_decode(format, longer, sample.stream_size + extra, sample.size)
						  .result == -EBADMSG,
				  "format %d, %zu bytes more", format, extra);
		FOR_EACH_FORMAT(other)
		cr_assert(other == format ||
				  levels_decode(other, sample.stream, sample.stream_size, 2 * sample.size)
						  .result == -EBADMSG,
			  "format %d as %d", format, other);
	}
}

/* Half of the changes go to the first bytes, where the headers and tables are. */
static void mutate(uint8_t *stream, size_t size, uint64_t *random)
{
	static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xfe, 0xff};

	do {
		uint8_t *byte =
			&stream[test_random_below(random, test_random_below(random, 2) ? size : size / 8)];
		uint64_t kind = test_random_below(random, 4);

		if (kind == 0)
			*byte = extremes[test_random_below(random, sizeof(extremes))];
		else if (kind == 1)
			*byte = (uint8_t)test_random(random);
		else
			*byte ^= (uint8_t)(1 << test_random_below(random, 8));
	} while (!test_random_below(random, 4));
}

/* Returns how many still decoded, to other bytes. Only those compare the levels' output. */
static unsigned decode_mutants(struct sample sample, uint64_t *random)
{
	uint8_t *stream = test_alloc(sample.stream_size);
	unsigned changed = 0;

	for (int round = 0; round < 400; round++) {
		mutate(memcpy(stream, sample.stream, sample.stream_size), sample.stream_size, random);

		struct decoded decoded =
			levels_decode(sample.format, stream, sample.stream_size, sample.size);

		changed += decoded.result > 0 && memcmp(decoded.bytes, sample.blocks, decoded.result) != 0;
	}
	return changed;
}

/* Most changes fail the coder's last check. A flat stream has few symbols, so more get through. */
Test(damage, all_levels_agree_on_mutated_streams)
{
	uint64_t random = test_seed();
	unsigned changed = 0;

	FOR_EACH_FORMAT(format)
	{
		struct sample flat = sample_new(format, SURFACES({17, 9, 1}));

		memset(flat.blocks, 0x43, flat.size);
		cr_assert(sample_round_trip(&flat) < 1, "format %d is not coded", format);
		changed += decode_mutants(flat, &random);
		changed += decode_mutants(small_sample(format, test_random(&random)), &random);
	}
	cr_assert(changed >= 20, "only %u mutants decoded to other bytes", changed);
}

/* A worker decodes for one user after another, and a failed request's bytes can be read too. */
Test(damage, nothing_of_an_earlier_stream_reaches_the_destination)
{
	uint64_t random = test_seed();
	struct sample earlier[2];

	for (int i = 0; i < 2; i++) {
		earlier[i] =
			sample_paint((struct paint){.format = DSTOR_BLOCK_BC7, .seed = test_random(&random)},
				     SURFACES({128, 8, 1}));
		sample_round_trip(&earlier[i]);
	}

	uint8_t *dests[2] = {test_alloc(earlier->size), test_alloc(earlier->size)};

	for (enum dstor_simd level = DSTOR_SIMD_SCALAR; level < DSTOR_SIMD_COUNT; level++) {
		DSTOR_CLEANUP(dstor_bcpack_decoder_freep) struct dstor_bcpack_decoder *decoder = NULL;

		if (!dstor_simd_supported(level))
			continue;
		assert_ok(dstor_bcpack_decoder_new(level, &decoder));
		for (int round = 0; round < 14; round++) {
			struct sample sample =
				small_sample(DSTOR_BLOCK_BC1 + round % DSTOR_BLOCK_BC7, random);
			ssize_t results[2];

			mutate(sample.stream, sample.stream_size, &random);
			for (int i = 0; i < 2; i++) {
				assert_ok(dstor_bcpack_decode(decoder, DSTOR_BLOCK_BC7, earlier[i].stream,
							      earlier[i].stream_size, dests[i],
							      earlier[i].size));
				results[i] = dstor_bcpack_decode(
					decoder, sample.format, sample.stream, sample.stream_size,
					memset(dests[i], 0, sample.size), sample.size);
			}
			cr_assert(results[0] == results[1] && memcmp(dests[0], dests[1], sample.size) == 0,
				  "%s, round %d", dstor_simd_name(level), round);
		}
	}
}

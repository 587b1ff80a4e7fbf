/* Streams with any tables and symbols. levels_decode() requires all decoders to agree on each. */
#include "tests/bcpack/forge.h"
#include "tests/bcpack/sample.h"

#include "codec/bcpack/format.h"

static bool check_forged(enum dstor_block_format format, unsigned columns, unsigned rows, uint64_t *random)
{
	struct forged forged = forge_stream(format, columns, rows, random);
	ssize_t result = levels_decode(format, forged.stream, forged.stream_size, forged.size).result;

	cr_assert(result == (forged.is_valid ? (ssize_t)forged.size : -EBADMSG),
		  "format %d, %u x %u: the result is %zd", format, columns, rows, result);
	return forged.is_valid;
}

Test(forged, all_levels_agree_on_any_tables_and_symbols)
{
	enum {
		ROUNDS = 12
	};
	uint64_t random = test_seed();
	unsigned valid = 0;

	for (int round = 0; round < ROUNDS; round++) {
		FOR_EACH_FORMAT(format)
		{
			size_t columns =
				round % 4 ? 1 + test_random_below(&random, BCPACK_LANES) : BCPACK_LANES;
			size_t rows = 1 + test_random_below(&random, FORGED_BLOCKS_MAX / columns);

			valid += check_forged(format, (unsigned)columns, (unsigned)rows, &random);
		}
	}
	cr_assert(valid >= 4 * ROUNDS, "only %u streams were valid", valid);
}

/* The decoders against forged streams and each other. It uses no test framework, so that QEMU can run it. */
#include "tests/gdeflate/forge.h"
#include "tests/gdeflate/levels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned failures;

static void expect(bool holds, const char *what, size_t number)
{
	if (!holds) {
		fprintf(stderr, "failed: %s (%zu)\n", what, number);
		failures++;
	}
}

static enum dstor_flaw flaw_of(struct forged forged)
{
	return gdeflate_decode_everywhere(forged.stream, forged.stream_size, forged.size).flaw;
}

static bool comes_back(struct forged forged)
{
	struct gdeflate_verdict verdict =
		gdeflate_decode_everywhere(forged.stream, forged.stream_size, forged.size);

	return !verdict.flaw && memcmp(verdict.bytes, forged.plain, forged.size) == 0;
}

static void check_rules(void)
{
	for (size_t i = 0; i < forge_case_count; i++) {
		const struct forge_case *rule = &forge_cases[i];
		struct forged forged = rule->make(rule->variant);

		expect(rule->valid ? comes_back(forged) : flaw_of(forged) == DSTOR_FLAW_CORRUPT, rule->name,
		       i);
	}
}

static void check_valid_streams(uint64_t seed)
{
	for (uint32_t size = 0; size < 600; size++)
		expect(comes_back(forge_random_stream(seed + size, size)), "a small stream", size);
	for (uint32_t round = 0; round < 60; round++) {
		uint32_t size =
			round < 3 ? GDEFLATE_TILE_BYTES - 1 + round : forge_random(&seed, FORGE_PLAIN_MAX);

		expect(comes_back(forge_random_stream(seed, size)), "a large stream", size);
	}
}

/* The vector copies differ by both numbers, and by how near the tile's end is. */
static void check_short_matches(void)
{
	for (uint32_t distance = 1; distance <= 40; distance++) {
		for (uint32_t length = GDEFLATE_MATCH_MIN; length <= 90; length++) {
			forge_begin(1);
			forge_fixed(true);
			for (uint32_t i = 0; i < distance; i++)
				forge_symbol(i);
			forge_match(length, distance);
			for (uint32_t i = 0; i < (length + distance) % 48; i++)
				forge_symbol(100 + i);
			forge_end_block();
			expect(comes_back(forge_end(0)), "a match, 1000 * distance + length",
			       1000 * distance + length);
		}
	}
}

/* The table is cut to match, so that the lanes must notice. */
static void check_truncations(uint64_t seed)
{
	for (uint32_t round = 0; round < 12; round++) {
		struct forged forged = forge_random_stream(seed + round, 1000);

		for (uint32_t size = forged.stream_size; size > 12 + GDEFLATE_TILE_SOURCE_MIN; size -= 4) {
			forge_resize_tile(-1);
			expect(flaw_of(forge_end(0)) == DSTOR_FLAW_CORRUPT, "a cut tile", size);
		}
	}
}

static void check_damage(uint64_t seed)
{
	unsigned refused = 0, accepted = 0;

	for (uint32_t round = 0; round < 200; round++) {
		struct forged forged =
			forge_random_stream(seed, 1 + forge_random(&seed, round % 20 ? 3000 : 70000));

		for (int trial = 0; trial < 40; trial++) {
			uint8_t *byte = &forged.stream[forge_random(&seed, forged.stream_size)];
			uint8_t flip = (uint8_t)(1 << forge_random(&seed, 8));

			*byte ^= flip;
			*(flaw_of(forged) ? &refused : &accepted) += 1;
			*byte ^= flip;
		}
	}
	expect(refused > 1000, "damaged streams that were refused", refused);
	expect(accepted > 1000, "damaged streams that decoded", accepted);
}

/* Noise behind a valid start, which is as far as noise alone gets. */
static void check_noise(uint64_t seed)
{
	for (uint32_t round = 0; round < 500; round++) {
		struct forged forged = forge_random_stream(seed, 1 + forge_random(&seed, 5000));

		for (uint32_t at = 12 + forge_random(&seed, forged.stream_size); at < forged.stream_size;
		     at++)
			forged.stream[at] = (uint8_t)forge_random(&seed, 256);

		enum dstor_flaw flaw = flaw_of(forged);

		expect(flaw == DSTOR_FLAW_NONE || flaw == DSTOR_FLAW_CORRUPT, "a tile of noise", round);
	}
}

static enum dstor_flaw decode_into(enum dstor_simd level, struct forged forged, uint8_t *dest)
{
	uint32_t detail;

	return dstor_gdeflate_decode(level, forged.stream, forged.stream_size, dest, forged.size, &detail);
}

/* A match's literals are copied in whole vectors, and a stream that ends early leaves those to be seen. */
static void check_no_earlier_stream_shows(enum dstor_simd level)
{
	static uint8_t dest[4000], secret[FORGE_STREAM_MAX];

	forge_begin(1);
	forge_fixed(true);
	for (size_t i = 0; i < sizeof(dest); i++)
		forge_symbol('S');
	forge_end_block();

	struct forged first = forge_end(0);

	first.stream = memcpy(secret, first.stream, first.stream_size);
	forge_begin(1);
	forge_fixed(true);
	forge_symbol('p');
	forge_match(3, 1);
	forge_end_block();

	struct forged probe = forge_end(100);
	uint8_t seen[104] = {0};
	bool decoded = !decode_into(level, first, dest), refused = decode_into(level, probe, seen);

	expect(decoded && refused && !memchr(seen, 'S', sizeof(seen)), "a probe after a secret, level",
	       level);
}

int main(void)
{
	const char *text = getenv("DSTOR_TEST_SEED");
	uint64_t seed = text ? strtoull(text, NULL, 0) : 1;

	check_rules();
	check_valid_streams(seed);
	check_short_matches();
	check_truncations(seed);
	check_damage(seed);
	check_noise(seed);
	for (enum dstor_simd level = DSTOR_SIMD_SCALAR; level < DSTOR_SIMD_COUNT; level++)
		if (dstor_simd_supported(level))
			check_no_earlier_stream_shows(level);
	if (!dstor_simd_supported(DSTOR_SIMD_AVX2) && !dstor_simd_supported(DSTOR_SIMD_NEON))
		puts("skipped: this CPU has no vector decoder to compare");
	return failures != 0;
}

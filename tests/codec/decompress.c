#include "codec/decompress.h"

#include "base/util.h"
#include "tests/codec/harness.h"

#include <string.h>
#include <zstd.h>

struct sample {
	enum dstor_compression compression;
	uint8_t *data, *stream;
	size_t size, stream_size;
};

static struct sample make_sample(enum dstor_compression compression, size_t size)
{
	struct sample sample = {.compression = compression, .data = test_alloc(size + 1), .size = size};

	test_fill_compressible(sample.data, size, test_seed());
	sample.stream = harness_compress(compression, 0, sample.data, size, &sample.stream_size);
	return sample;
}

static struct dstor_pipeline lone(enum dstor_compression compression, size_t stream_size, size_t size)
{
	return harness_pipeline((struct dstor_stages){.compression = (uint8_t)compression}, stream_size,
				size);
}

static struct outcome decode(enum dstor_compression compression, const void *stream, size_t stream_size,
			     size_t size)
{
	struct dstor_pipeline pipeline = lone(compression, stream_size, size);

	return harness_run(&pipeline, stream);
}

#define BYTES(literal) (literal), sizeof(literal) - 1

static void check_text(enum dstor_compression compression, const char *stream, size_t stream_size,
		       const char *text)
{
	struct outcome outcome = decode(compression, stream, stream_size, strlen(text));

	cr_assert(outcome.result == 0 && memcmp(outcome.dest, text, strlen(text)) == 0,
		  "compression %u, '%s': flaw %u", compression, text, outcome.report.flaw);
}

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define ZSTD_STOP ZSTD_MAGIC "\x20\x04\x21\0\0stop"
#define ZSTD_SKIPPED "\x50\x2a\x4d\x18\x02\0\0\0.."

Test(decompress, streams_written_from_the_specifications_decode)
{
	check_text(DSTOR_COMPRESSION_ZLIB, BYTES("\x78\x9c\x4b\x04\0\0\x62\0\x62"), "a");
	check_text(DSTOR_COMPRESSION_ZLIB, BYTES("\x78\x9c\x03\0\0\0\0\x01"), "");
	check_text(DSTOR_COMPRESSION_DEFLATE, BYTES("\x01\x04\0\xfb\xffstop"), "stop");
	check_text(DSTOR_COMPRESSION_DEFLATE, BYTES("\x03\0"), "");
	check_text(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_STOP), "stop");
	check_text(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_SKIPPED ZSTD_STOP ZSTD_STOP ZSTD_SKIPPED), "stopstop");
	check_text(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_MAGIC "\x20\0\x01\0\0"), "");
	check_text(DSTOR_COMPRESSION_LZ4, BYTES("\x24ho\x02\0\x50 stop"), "hohohohoho stop");
	check_text(DSTOR_COMPRESSION_LZ4, BYTES("\0"), "");
}

Test(decompress, a_wrong_checksum_or_a_missing_dictionary_is_corruption)
{
	const struct outcome outcomes[] = {
		decode(DSTOR_COMPRESSION_ZLIB, BYTES("\x78\x9c\x4b\x04\0\0\x62\0\x63"), 1),
		decode(DSTOR_COMPRESSION_ZLIB, BYTES("\x78\xbb\0\0\0\x01\x4b\x04\0\0\x62\0\x62"), 1),
		decode(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_MAGIC "\x24\x04\x21\0\0stop\0\0\0\0"), 4),
		decode(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_MAGIC "\x21\x07\x04\x21\0\0stop"), 4),
		decode(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_STOP ZSTD_MAGIC "\x20\x04\x21\0\0st"), 8),
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(outcomes); i++)
		assert_flaw(outcomes[i], DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_CORRUPT, 0);
}

static void check_wrong_sizes(struct sample s)
{
	bool is_gdeflate = s.compression == DSTOR_COMPRESSION_GDEFLATE;

	for (size_t more = 1; more <= 10000; more *= 100)
		assert_flaw(decode(s.compression, s.stream, s.stream_size, s.size + more),
			    DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_OUTPUT_SHORT, s.size);
	for (size_t less = 1; less <= s.size; less *= 10)
		assert_flaw(decode(s.compression, s.stream, s.stream_size, s.size - less),
			    DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_OUTPUT_LONG, is_gdeflate ? s.size : 0);
	for (size_t padding = 1; padding <= 16; padding++) {
		struct outcome outcome = decode(s.compression, s.stream, s.stream_size + padding, s.size);

		if (is_gdeflate)
			cr_assert(outcome.result == 0 && memcmp(outcome.dest, s.data, s.size) == 0);
		else if (s.compression == DSTOR_COMPRESSION_LZ4)
			assert_flaw(outcome, DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_OUTPUT_LONG, 0);
		else
			assert_flaw(outcome, DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_TRAILING_BYTES, s.stream_size);
	}
	assert_flaw(decode(s.compression, NULL, 0, s.size), DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_CORRUPT, 0);
}

Test(decompress, each_wrong_size_has_its_own_flaw)
{
	for (enum dstor_compression c = 1; c < DSTOR_COMPRESSION_COUNT; c++) {
		check_wrong_sizes(make_sample(c, 0));
		for (size_t size = 1; size <= 1000000; size *= 100)
			check_wrong_sizes(make_sample(c, size));
	}
}

Test(decompress, every_truncation_is_refused)
{
	for (enum dstor_compression c = 1; c < DSTOR_COMPRESSION_COUNT; c++) {
		struct sample s = make_sample(c, 6000);

		for (size_t size = 0; size < s.stream_size; size++)
			if (decode(s.compression, s.stream, size, s.size).result != -EBADMSG)
				cr_assert_fail("compression %u, cut to %zu of %zu", s.compression, size,
					       s.stream_size);
		cr_assert_eq(decode(s.compression, s.stream, s.stream_size, s.size).result, 0);
	}
}

/* Whatever a damaged stream gives, it gives the same in scratch memory with other old bytes. */
static void check_damaged(const struct sample *s, const uint8_t *stream, uint8_t *first, int round)
{
	struct dstor_pipeline pipeline = lone(s->compression, s->stream_size, s->size);
	struct outcome outcome = harness_run_with(harness_decoder(), &pipeline, stream, 0x11);
	int result = outcome.result;

	if (result == -EBADMSG && outcome.report.flaw)
		return;
	memcpy(first, outcome.dest, s->size);
	pipeline.keep_offset++;
	pipeline.keep_size--;
	outcome = harness_run(&pipeline, stream);
	if (result != 0 || outcome.result != 0 || memcmp(outcome.dest, first + 1, s->size - 1) != 0)
		cr_assert_fail("compression %u, round %d: old bytes matter", s->compression, round);
}

Test(decompress, damaged_streams_stay_in_bounds_and_show_no_old_bytes)
{
	uint64_t state = test_seed();

	for (enum dstor_compression c = 1; c < DSTOR_COMPRESSION_COUNT; c++) {
		for (size_t size = 300; size <= 300000; size *= 10) {
			struct sample s = make_sample(c, size);
			uint8_t *stream = test_alloc(s.stream_size), *first = test_alloc(size);

			for (int round = 0; round < (size > 3000 ? 60 : 1500); round++) {
				memcpy(stream, s.stream, s.stream_size);
				for (int changes = 0; changes <= round % 3; changes++)
					stream[test_random_below(&state, s.stream_size)] =
						round % 2 ? (uint8_t)test_random(&state) : 0;
				check_damaged(&s, stream, first, round);
			}
			cr_assert_eq(decode(s.compression, s.stream, s.stream_size, size).result, 0);
		}
	}
}

Test(decompress, lz4_offset_zero_copies_no_old_bytes)
{
	/* The library has other loops for short matches, and for those near the end. */
	for (size_t tail = 12; tail < 200; tail += 61) {
		for (size_t match = 4; match < 270; match++) {
			uint8_t stream[256] = {(uint8_t)(0x10 | dstor_min(match - 4, 15)), 'x', 0, 0};
			size_t length = 4, size = 1 + match + tail;
			struct outcome outcome;

			if (match >= 19)
				stream[length++] = (uint8_t)(match - 19);
			stream[length++] = (uint8_t)(dstor_min(tail, 15) << 4);
			if (tail >= 15)
				stream[length++] = (uint8_t)(tail - 15);
			outcome = decode(DSTOR_COMPRESSION_LZ4, stream, length + tail, size);
			cr_assert(outcome.report.flaw == DSTOR_FLAW_CORRUPT ||
					  (outcome.result == 0 && !memchr(outcome.dest, HARNESS_STALE, size)),
				  "match %zu, tail %zu", match, tail);
		}
	}
}

/*
 * Both frames have literals that repeat one byte, which zstd expands in its context. The second has one such
 * literal and one match, and ends early: the stride that copied the literal shows what lay behind it.
 */
#define ZSTD_SECRET ZSTD_MAGIC "\0\0\x25\0\0\x45\x06S\0"
#define ZSTD_PROBE ZSTD_MAGIC "\0\0\x45\0\0\x09p\x01\x54\x01\0\0\x01"

Test(decompress, a_forgotten_zstd_stream_leaves_nothing)
{
	struct outcome outcome = decode(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_SECRET), 100);

	cr_assert(outcome.result == 0 && outcome.dest[99] == 'S');
	dstor_decoder_forget(harness_decoder());
	outcome = decode(DSTOR_COMPRESSION_ZSTD, BYTES(ZSTD_PROBE), 100);
	assert_flaw(outcome, DSTOR_STEP_DECOMPRESS, DSTOR_FLAW_OUTPUT_SHORT, 4);
	cr_assert_null(memchr(outcome.dest, 'S', 100), "from the context");
	cr_assert_null(memchr(outcome.dest, HARNESS_STALE, 100), "zstd could read old bytes of its output");
}

static bool context_has_secret(struct dstor_decompressor *decompressor, const char *stream,
			       uint32_t stream_size, uint32_t size)
{
	uint8_t output[100];
	uint32_t detail;

	cr_assert_eq(dstor_decompressor_run(decompressor, DSTOR_COMPRESSION_ZSTD, (const uint8_t *)stream,
					    stream_size, output, size, &detail),
		     0);
	return memmem(decompressor->zstd, ZSTD_sizeof_DCtx(decompressor->zstd), BYTES("SSSSSSSSSSSSSSSS"));
}

/* Some builds of zstd hide the old literals from the probe above, so this looks in the context itself. */
Test(decompress, forgetting_wipes_the_zstd_context)
{
	struct dstor_decompressor decompressor = {0};

	cr_assert(context_has_secret(&decompressor, BYTES(ZSTD_SECRET), 100));
	cr_assert(context_has_secret(&decompressor, BYTES(ZSTD_STOP), 4));
	dstor_decompressor_forget(&decompressor);
	cr_assert_not(context_has_secret(&decompressor, BYTES(ZSTD_STOP), 4));
	cr_assert_null(decompressor.deflate, "a context that no stream needed");
	dstor_decompressor_deinit(&decompressor);
}

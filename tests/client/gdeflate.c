/* GDeflate, from enqueue to the last byte or the error's text. tests/gdeflate has the decoders themselves. */
#include "tests/client/fixture.h"

#include "tests/gdeflate/forge.h"
#include "tests/gdeflate/levels.h"

#include <errno.h>
#include <string.h>

TestSuite(gdeflate, .init = fixture_start, .fini = fixture_end);

static struct dstor_request request_for(const void *stream, size_t stream_size, size_t size)
{
	struct dstor_request request = plain_read(0, (uint32_t)stream_size, 1);

	request.file = new_file(stream, stream_size, 0);
	request.stages.compression = DSTOR_COMPRESSION_GDEFLATE;
	request.dest_size = (uint32_t)size;
	return request;
}

static void check_loads(const void *stream, size_t stream_size, const void *plain, size_t size)
{
	memset(the.dest, UNTOUCHED, size + 100);
	cr_assert_eq(run_request(request_for(stream, stream_size, size)), 0, "%s",
		     take_error(the.queue).message);
	cr_assert(memcmp(the.dest + 1, plain, size) == 0);
	cr_assert(is_untouched(the.dest, 1) && is_untouched(the.dest + 1 + size, 99));
}

Test(gdeflate, streams_of_the_reference_encoder_load_unchanged)
{
	static const char *const samples[][3] = {
		{"dds", "bc_dx10_bc1_unorm.dds", "1"},
		{"dds", "pillow_bc7-argb-8bpp_mipmaps-1.dds", "9"},
		{"dds", "pillow_dxt5-colorblock-alpha-issue-4142.dds", "9"},
		{"tiff", "rgb-3c-8b.tiff", "6"},
		{"dds", "volume_testvolume_noise3d_bc1.dds", "12"},
	};
	const char *folder = test_data_path("formats");

	for (size_t i = 0; i < DSTOR_COUNT_OF(samples); i++) {
		const char *const *sample = samples[i];
		size_t size, stream_size;
		const uint8_t *plain =
			test_read_file(test_format("%s/%s/%s", folder, sample[0], sample[1]), &size);
		const uint8_t *stream = test_read_file(
			test_format("%s/gdeflate/%s.l%s.gdeflate", folder, sample[1], sample[2]),
			&stream_size);

		check_loads(stream, stream_size, plain, size);
		cr_assert_eq(gdeflate_decode_everywhere(stream, (uint32_t)stream_size, (uint32_t)size).flaw,
			     0);
	}
}

Test(gdeflate, takes_each_form_of_the_header)
{
	struct forged forged = forge_random_stream(test_seed(), 2 * GDEFLATE_TILE_BYTES);

	check_loads(forged.stream, forged.stream_size, forged.plain, forged.size);
	forged.stream[6] = 4; /* the last tile's size is 65536, for 0 */
	check_loads(forged.stream, forged.stream_size, forged.plain, forged.size);
	forged.stream[0] = 0xfe;
	forged.stream[1] = 0x01;
	check_loads(forged.stream, forged.stream_size, forged.plain, forged.size);

	forged = forge_random_stream(0, 0);
	check_loads(forged.stream, forged.stream_size, forged.plain, 0);
}

static void check_refused(const void *stream, size_t stream_size, size_t size, const char *cause)
{
	cr_assert_eq(run_request(request_for(stream, stream_size, size)), -EBADMSG, "%s", cause);

	struct dstor_error error = take_error(the.queue);

	cr_assert(strstr(error.message, test_format("decompress: %s", cause)), "'%s' lacks '%s'",
		  error.message, cause);
}

Test(gdeflate, a_header_is_refused_by_its_field)
{
	static const struct {
		size_t word;
		uint32_t value;
		const char *cause;
	} changes[] = {
		{0, 0x2fa05, "the GDeflate id is 5, not 4 or 254"},
		{0, 0x2fa04, "the GDeflate id complement is 250, not 255 less the id"},
		{1, 100 << 2 | 2, "the GDeflate tile size index is 2, not 1 (64 KiB)"},
		{1, 100 << 2, "the GDeflate tile size index is 0, not 1"},
		{1, 65537 << 2 | 1, "the GDeflate last tile size is 65537, not up to 65536"},
		{0, 0x0fb04, "the GDeflate last tile size is 100, not up to 65536, or 0 without tiles"},
		{1, 0x801U << 20 | 100 << 2 | 1, "the GDeflate reserved field is 2049, not 0"},
		{2, 130,
		 "the GDeflate tile table's size of a tile is 130, not whole words from 128 to 262144 bytes"},
		{3, 124, "the GDeflate tile table's size of a tile is 124,"},
		{3, 262148, "the GDeflate tile table's size of a tile is 262148,"},
		{3, UINT32_MAX - 3, "the GDeflate tile table's size of a tile is 4294967292,"},
		{2, 262144, "the stream is corrupt or cut short"},
		{0, 0x1fb04, "the stream decodes to 100 bytes, not 65636"},
		{0, 0xfffffb04, "the stream decodes to 4294836324 bytes, not 65636"},
	};
	struct forged forged = forge_random_stream(test_seed(), GDEFLATE_TILE_BYTES + 100);
	uint32_t *words = test_alloc(forged.stream_size);

	for (size_t i = 0; i < DSTOR_COUNT_OF(changes); i++) {
		memcpy(words, forged.stream, forged.stream_size);
		words[changes[i].word] = changes[i].value;
		check_refused(words, forged.stream_size, forged.size, changes[i].cause);
	}
	cr_assert(is_untouched(the.dest, forged.size + 1));
}

Test(gdeflate, a_cut_stream_is_refused)
{
	struct forged forged = forge_random_stream(test_seed(), GDEFLATE_TILE_BYTES + 100);
	const size_t cuts[] = {1, 7, 8, 15, 16, forged.stream_size - 1};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cuts); i++)
		check_refused(forged.stream, cuts[i], forged.size, "the stream is corrupt or cut short");
}

Test(gdeflate, padding_after_the_stream_is_ignored)
{
	struct forged forged = forge_random_stream(test_seed(), GDEFLATE_TILE_BYTES + 100);
	const size_t paddings[] = {1, 4, 4095};
	uint8_t *padded = test_alloc(forged.stream_size + 4095);

	test_fill(mempcpy(padded, forged.stream, forged.stream_size), 4095, test_seed());
	for (size_t i = 0; i < DSTOR_COUNT_OF(paddings); i++)
		check_loads(padded, forged.stream_size + paddings[i], forged.plain, forged.size);
}

Test(gdeflate, a_smaller_destination_needs_the_output_size)
{
	struct forged forged = forge_random_stream(test_seed(), GDEFLATE_TILE_BYTES + 100);
	struct dstor_request request = request_for(forged.stream, forged.stream_size, 1000);

	check_refused(forged.stream, forged.stream_size, 1000, "the stream decodes to 65636 bytes, not 1000");
	request.output_size = forged.size;
	cr_assert_eq(run_request(request), 0, "%s", take_error(the.queue).message);
	cr_assert(memcmp(the.dest + 1, forged.plain, 1000) == 0 && is_untouched(the.dest + 1001, 99));
}

Test(gdeflate, a_bad_tile_fails_its_request)
{
	struct forged forged = forge_random_stream(test_seed(), 1000);

	forged.stream[12] |= 6; /* block type 3 */
	check_refused(forged.stream, forged.stream_size, forged.size, "the stream is corrupt or cut short");
}

/* dstor_encode() and dstor_pack(), judged by the decoder and dstor_image_compare(). */
#include "base/simd.h"
#include "base/util.h"
#include "image/texture_data.h"
#include "tests/support/support.h"
#include "tests/texture/made.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#define OPTIONS(...) (&(struct dstor_encode_options){__VA_ARGS__})

static struct dstor_encode_report report;

/* Waves with some grain, so that every format has an error and every codec a gain. */
static struct dstor_image painted(enum dstor_sample sample, enum dstor_pixel pixel, uint32_t width,
				  uint32_t height, uint64_t seed)
{
	struct dstor_image image = {.sample = sample, .pixel = pixel, .width = width, .height = height};
	float phase = (float)test_random_below(&seed, 100);

	/* With a gap after each row. */
	image.row_pitch = ((uint64_t)width * dstor_pixel_samples(pixel) + 3) * dstor_sample_bytes(sample);
	image.pixels = test_alloc(image.row_pitch * height);
	for (uint32_t y = 0; y < height; y++) {
		for (uint32_t x = 0; x < width; x++) {
			float grain = (float)test_random_below(&seed, 1000) / 20000;
			dstor_rgba value;

			for (int c = 0; c < 4; c++)
				value[c] = 0.45F + grain +
					   0.4F * sinf(phase + (float)(x + c * y) / 23 + (float)c);
			dstor_image_put(&image, x, y, 1, &value);
		}
	}
	return image;
}

static struct dstor_texture_data *encoded(const struct dstor_image *images, size_t count,
					  const struct dstor_encode_options *options)
{
	struct dstor_texture_data *data = NULL;

	assert_ok(dstor_encode(images, count, options, &data, &report));
	return data;
}

static double psnr_of(const struct dstor_image *source, const struct dstor_texture_data *data, uint32_t layer,
		      uint32_t mip, uint32_t slice)
{
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image decoded = {0};
	struct dstor_quality quality = {0};

	assert_ok(dstor_texture_data_decode(data, layer, mip, slice, &decoded));
	assert_ok(dstor_image_compare(source, &decoded, DSTOR_COMPARE_SKIP_SSIM, &quality));
	return quality.all.psnr;
}

static uint64_t packed_size(const struct dstor_texture_data *data, const char *codec)
{
	uint64_t size = 0;

	assert_ok(dstor_pack(&(struct dstor_pack_asset){.name = "a", .texture = data}, 1,
			     &(struct dstor_pack_options){.codec = codec}, -1, &size));
	return size;
}

Test(encoder, any_image_and_format_reports_what_a_comparison_measures)
{
	static const char *const formats[] = {"bc1",	"bc2",	   "bc3",     "bc4",	     "bc5",
					      "bc6h",	"bc7",	   "rg8",     "rgba8",	     "r16",
					      "rgb9e5", "rgba16f", "rgb10a2", "r8g8b8_unorm"};
	uint64_t dice = test_seed();

	for (size_t round = 0; round < 10 * DSTOR_COUNT_OF(formats); round++) {
		const char *format = formats[round % DSTOR_COUNT_OF(formats)];
		enum dstor_sample sample = (enum dstor_sample)test_random_below(&dice, 3);
		enum dstor_pixel pixel = (enum dstor_pixel)test_random_below(&dice, 6);
		uint32_t width = 1 + (uint32_t)test_random_below(&dice, round % 5 ? 40 : 600);
		struct dstor_image image =
			painted(sample, pixel, width, 1 + (uint32_t)test_random_below(&dice, 40), dice);
		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *data =
			encoded(&image, 1, OPTIONS(.format = format, .effort = DSTOR_EFFORT_FAST));
		double psnr = psnr_of(&image, data, 0, 0, 0);

		cr_assert(psnr == report.psnr || fabs(psnr - report.psnr) < 0.1, "%s, round %zu: %f, not %f",
			  format, round, report.psnr, psnr);
		cr_assert_gt(report.visible_psnr, 22, "%s, round %zu", format, round);
		cr_assert_eq(data->file.shape.mips, dstor_shape_mips_max(&data->file.shape));
		cr_assert_eq(report.clamped, 0);
	}
}

Test(encoder, wide_formats_keep_every_sample)
{
	static const char *const formats[] = {"rgba8", "rgba16", "rgba32f"};

	for (uint32_t sample = DSTOR_SAMPLE_U8; sample <= DSTOR_SAMPLE_FLOAT; sample++) {
		struct dstor_image image = painted(sample, DSTOR_PIXEL_RGBA, 131, 9, test_seed());
		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *data = encoded(&image, 1, OPTIONS(.format = formats[sample]));
		size_t row_size = 131 * 4 * dstor_sample_bytes(sample);

		for (uint32_t y = 0; y < 9; y++)
			cr_assert_arr_eq(data->bytes + dstor_texture_data_offset(data, 0, 0) + y * row_size,
					 dstor_image_row(&image, y), row_size);
		cr_assert(isinf(report.psnr));
	}
}

Test(encoder, signed_formats_span_whole_numbers_and_take_floats_as_they_are)
{
	uint8_t bytes[] = {0, 255};
	float floats[] = {-0.5F, 7, NAN};
	struct dstor_image image = {.pixel = DSTOR_PIXEL_R, .width = 2, .height = 1, .pixels = bytes};
	struct dstor_texture_data *data =
		encoded(&image, 1, OPTIONS(.format = "r8", .flags = DSTOR_ENCODE_SIGNED));

	cr_assert_arr_eq(data->bytes, ((int8_t[]){-127, 127, 0}), 3);
	dstor_texture_data_free(data);

	image = (struct dstor_image){.sample = DSTOR_SAMPLE_FLOAT,
				     .pixel = DSTOR_PIXEL_R,
				     .width = 3,
				     .height = 1,
				     .pixels = floats};
	data = encoded(&image, 1, OPTIONS(.format = "r8", .flags = DSTOR_ENCODE_SIGNED));
	cr_assert_arr_eq(data->bytes, ((int8_t[]){-64, 127, 0}), 3);
	cr_assert_eq(report.clamped, 2);
	dstor_texture_data_free(data);

	image = painted(DSTOR_SAMPLE_U16, DSTOR_PIXEL_RGB, 30, 30, test_seed());
	data = encoded(&image, 1, OPTIONS(.format = "bc5", .flags = DSTOR_ENCODE_SIGNED));
	cr_assert_str_eq(data->file.format->name, "BC5_SNORM");
	cr_assert(fabs(psnr_of(&image, data, 0, 0, 0) - report.psnr) < 0.01 && report.psnr > 40, "%f",
		  report.psnr);
	cr_assert_eq(report.dropped, DSTOR_CHANNEL_BLUE);
	dstor_texture_data_free(data);
}

Test(encoder, each_image_becomes_its_own_layer_or_slice)
{
	static const uint32_t ways[] = {DSTOR_ENCODE_ARRAY, DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY,
					DSTOR_ENCODE_VOLUME};
	struct dstor_image images[12];

	for (size_t i = 0; i < DSTOR_COUNT_OF(images); i++)
		images[i] = painted(DSTOR_SAMPLE_U8, i % 2 ? DSTOR_PIXEL_RGB : DSTOR_PIXEL_GREY, 10, 10,
				    test_seed() + i);
	for (size_t way = 0; way < DSTOR_COUNT_OF(ways); way++) {
		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *data =
			encoded(images, 12, OPTIONS(.format = "rgba8", .flags = ways[way]));
		bool is_volume = ways[way] == DSTOR_ENCODE_VOLUME;

		for (uint32_t i = 0; i < 12; i++)
			cr_assert(isinf(psnr_of(&images[i], data, is_volume ? 0 : i, 0, is_volume ? i : 0)));
		cr_assert_eq(data->file.shape.mips, 4);
	}
}

static void assert_same_bytes(const struct dstor_texture_data *a, const struct dstor_texture_data *b,
			      const char *what)
{
	for (uint32_t mip = 0; mip < a->file.shape.mips; mip++) {
		const void *bytes[2];
		uint64_t size;

		assert_ok(dstor_texture_data_bytes(a, 0, mip, &bytes[0], &size));
		assert_ok(dstor_texture_data_bytes(b, 0, mip, &bytes[1], &size));
		cr_assert(memcmp(bytes[0], bytes[1], size) == 0, "%s, mip %u", what, mip);
	}
}

Test(encoder, threads_and_vector_levels_give_the_same_bytes)
{
	static const char *const formats[] = {"bc1", "bc3", "bc5", "bc6h", "bc7"};
	struct dstor_image image = painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGBA, 530, 6, test_seed());

	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++) {
		struct dstor_encode_options options = {
			.format = formats[i], .threads = 1, .mips = 2, .max_psnr_loss = 1};

		setenv("DSTOR_SIMD", "scalar", 1);

		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *first = encoded(&image, 1, &options);

		unsetenv("DSTOR_SIMD");
		options.threads = 5;

		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *second = encoded(&image, 1, &options);

		assert_same_bytes(first, second, formats[i]);
	}
}

Test(encoder, a_bound_is_kept_nearly_reached_and_saves_bytes)
{
	static const char *const formats[] = {"bc1", "bc3", "bc7"};
	struct dstor_image image = painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGB, 128, 96, test_seed());

	for (size_t i = 0; i < 2 * DSTOR_COUNT_OF(formats); i++) {
		struct dstor_encode_options options = {
			.format = formats[i / 2], .flags = i % 2 ? DSTOR_ENCODE_FOR_LZ : 0, .mips = 2};
		const char *codec = i % 2 ? "zstd" : "bcpack";
		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *plain = encoded(&image, 1, &options);
		double before = report.psnr, lowest = report.lowest_psnr;

		*(i % 3 ? &options.max_psnr_loss : &options.min_psnr) = i % 3 ? 2 : before - 2;

		DSTOR_CLEANUP(dstor_texture_data_freep)
		struct dstor_texture_data *traded = encoded(&image, 1, &options);
		double loss = before - psnr_of(&image, traded, 0, 0, 0);

		cr_assert(loss <= 2 && loss > 1.3, "%s for %s lost %f dB at %g", options.format, codec, loss,
			  report.rdo);
		cr_assert_geq(report.lowest_psnr, lowest - 2);
		cr_assert_eq(report.plain_psnr, before);
		cr_assert_lt(packed_size(traded, codec), packed_size(plain, codec), "%s for %s",
			     options.format, codec);
	}
}

/* Enough tiles that the search starts on a sample of them. */
Test(encoder, a_bound_holds_over_many_tiles_and_one_out_of_reach_trades_nothing)
{
	struct dstor_image images[40];

	for (size_t i = 0; i < DSTOR_COUNT_OF(images); i++)
		images[i] = painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGB, 24, 24, test_seed() + i);
	dstor_texture_data_free(encoded(
		images, 40,
		OPTIONS(.format = "bc1", .flags = DSTOR_ENCODE_ARRAY, .mips = 1, .max_psnr_loss = 1)));
	cr_assert(report.plain_psnr - report.psnr <= 1 && report.plain_psnr - report.psnr > 0.9,
		  "%f, from %f", report.psnr, report.plain_psnr);

	dstor_texture_data_free(encoded(images, 1, OPTIONS(.format = "bc1", .min_psnr = 90)));
	cr_assert(report.rdo == 0 && report.psnr == report.plain_psnr);
}

Test(encoder, what_a_cut_out_hides_excuses_no_loss)
{
	struct dstor_image image = painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGBA, 96, 96, test_seed());

	dstor_texture_data_free(encoded(&image, 1, OPTIONS(.format = "bc1", .mips = 1)));

	double before = report.visible_psnr;

	cr_assert_gt(before, report.psnr + 10);
	dstor_texture_data_free(encoded(&image, 1, OPTIONS(.format = "bc1", .mips = 1, .max_psnr_loss = 1)));
	cr_assert(report.visible_psnr >= before - 1 && report.visible_psnr < before);
}

static int stop_halfway(void *calls, uint64_t done, uint64_t total)
{
	++*(int *)calls;
	return 2 * done > total ? -ECANCELED : 0;
}

Test(encoder, refusals_name_their_cause)
{
	struct dstor_image two[] = {painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_GREY, 8, 256, 1),
				    painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_GREY, 8, 4, 1)};
	struct dstor_texture_data *data = NULL;
	int calls = 0;

#define assert_refused(count, code, words, ...) \
	assert_fails(dstor_encode(two, count, OPTIONS(__VA_ARGS__), &data, NULL), code, words)
	assert_refused(1, EINVAL, "'bc9' is no format", .format = "bc9");
	assert_refused(1, EINVAL, "R8_UINT", .format = "R8_UINT");
	assert_refused(1, EINVAL, "no signed form", .format = "bc7", .flags = DSTOR_ENCODE_SIGNED);
	assert_refused(1, EINVAL, "sRGB", .format = "bc7_unorm_srgb", .flags = DSTOR_ENCODE_LINEAR);
	assert_refused(1, EINVAL, "one channel", .format = "bc5", .flags = DSTOR_ENCODE_NORMAL_MAP);
	assert_refused(1, EINVAL, "six faces", .format = "bc1", .flags = DSTOR_ENCODE_CUBE);
	assert_refused(1, EINVAL, "negative", .format = "bc1", .rdo = (double)NAN);
	assert_refused(2, EINVAL, "image 2 is 8x4", .format = "bc1", .flags = DSTOR_ENCODE_ARRAY);
	assert_refused(0, EINVAL, "images", .format = "bc1");
	assert_refused(1, ECANCELED, "stopped", .format = "bc1", .threads = 1, .progress = stop_halfway,
		       .context = &calls);
	cr_assert(!data && calls == 7, "%d calls", calls);
}

Test(library, an_archive_in_a_memfd_opens)
{
	struct dstor_image image = painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGB, 300, 20, test_seed());
	DSTOR_CLEANUP(dstor_texture_data_freep)
	struct dstor_texture_data *data = encoded(&image, 1, OPTIONS(.format = "bc1"));
	struct dstor_pack_asset assets[] = {{.name = "wall", .texture = data},
					    {.name = "note", .bytes = "text", .size = 4},
					    {.name = "empty"}};
	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("archive", MFD_CLOEXEC);
	struct dstor_texture texture = {0};
	struct dstor_asset note = {0};
	struct dstor_archive *archive;
	uint64_t size;

	assert_ok(
		dstor_pack(assets, 3, &(struct dstor_pack_options){.flags = DSTOR_PACK_SWIZZLE}, fd, &size));
	cr_assert_eq(size, (uint64_t)lseek(fd, 0, SEEK_END));
	assert_ok(dstor_archive_open(NULL, test_format("/proc/self/fd/%d", fd), 0, &archive));
	assert_ok(dstor_archive_texture(archive, 0, &texture));
	assert_ok(dstor_archive_find(archive, "note", &note));
	cr_assert(texture.width == 300 && texture.layout == DSTOR_LAYOUT_SWIZZLE && note.size == 4);
	dstor_archive_close(archive);

	assert_fails(dstor_pack(assets, 3,
				&(struct dstor_pack_options){.flags = DSTOR_PACK_FOR_GPU, .codec = "lz4"}, -1,
				NULL),
		     EINVAL, "a GPU cannot decode lz4");
	assert_fails(dstor_pack(assets, 3, NULL, fd, NULL), EINVAL, "empty");
	assets[2].name = "wall";
	assert_fails(dstor_pack(assets, 3, NULL, -1, NULL), EEXIST, "wall");
}

Test(library, a_file_that_would_spoil_the_archive_is_refused)
{
	static const int modes[] = {O_RDONLY, O_WRONLY, O_RDWR | O_APPEND};
	const struct dstor_pack_asset asset = {.name = "note", .bytes = "text", .size = 4};
	const char *path = test_write_file("a.dspk", "", 0);

	for (size_t i = 0; i < DSTOR_COUNT_OF(modes); i++) {
		DSTOR_CLEANUP(dstor_closep) int fd = open(path, modes[i] | O_CLOEXEC);

		assert_fails(dstor_pack(&asset, 1, NULL, fd, NULL), EINVAL, "O_RDWR, and without O_APPEND");
	}
	assert_fails(dstor_pack(&asset, 1, NULL, -ENOENT, NULL), EINVAL, "regular file");
}

static int stop_at_the_end(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	return done == total ? -ECANCELED : 0;
}

Test(library, a_failure_leaves_the_file_fit_for_another_try)
{
	struct dstor_pack_asset asset = {.name = "a.dds", .size = DSTOR_MIB};
	struct dstor_pack_options options = {
		.flags = DSTOR_PACK_NO_TEXTURES, .codec = "none", .progress = stop_at_the_end};
	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("archive", MFD_CLOEXEC);

	asset.bytes = test_alloc(asset.size);
	assert_fails(dstor_pack(&asset, 1, NULL, fd, NULL), EBADMSG, "a.dds is damaged");
	assert_fails(dstor_pack(&asset, 1, &options, fd, NULL), ECANCELED, "stopped");
	options.progress = NULL;
	assert_ok(dstor_pack(&asset, 1, &options, fd, NULL));
}

Test(library, a_supercompressed_file_gives_the_archive_of_its_plain_form)
{
	void *archives[2];
	uint64_t sizes[2];

	for (int i = 0; i < 2; i++) {
		struct made file = made_file(
			&(struct recipe){"BC1_UNORM", 600, 300, .kind = i ? MADE_KTX2_ZSTD : MADE_KTX2});
		const struct dstor_pack_asset asset = {
			.name = "a.ktx2", .bytes = file.bytes, .size = file.size};
		DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("archive", MFD_CLOEXEC);

		assert_ok(
			dstor_pack(&asset, 1, &(struct dstor_pack_options){.codec = "none"}, fd, &sizes[i]));
		archives[i] = test_alloc(sizes[i]);
		cr_assert_eq(pread(fd, archives[i], sizes[i], 0), (ssize_t)sizes[i]);
	}
	cr_assert_eq(sizes[0], sizes[1]);
	cr_assert_arr_eq(archives[0], archives[1], sizes[0]);
}

Test(library, repeating_a_texture_gives_the_archive_that_its_copies_give)
{
	struct dstor_pack_asset assets[2][9];
	struct dstor_texture_data *textures[9];
	void *archives[2];
	uint64_t sizes[2], seed = test_seed();

	for (uint32_t i = 0; i < 9; i++) {
		struct dstor_image image =
			painted(DSTOR_SAMPLE_U8, DSTOR_PIXEL_RGB, 130 + i % 3, 140, seed + i % 3);

		textures[i] = encoded(&image, 1, OPTIONS(.format = "rgba8"));
		assets[0][i] =
			(struct dstor_pack_asset){.name = test_format("%u", i), .texture = textures[i]};
		assets[1][i] =
			(struct dstor_pack_asset){.name = assets[0][i].name, .texture = textures[i % 3]};
	}
	for (int i = 0; i < 2; i++) {
		DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("archive", MFD_CLOEXEC);

		assert_ok(dstor_pack(assets[i], 9, &(struct dstor_pack_options){.codec = "lz4"}, fd,
				     &sizes[i]));
		archives[i] = test_alloc(sizes[i]);
		cr_assert_eq(pread(fd, archives[i], sizes[i], 0), (ssize_t)sizes[i]);
	}
	cr_assert_eq(sizes[0], sizes[1]);
	cr_assert_arr_eq(archives[0], archives[1], sizes[0]);
	for (int i = 0; i < 9; i++)
		dstor_texture_data_free(textures[i]);
}

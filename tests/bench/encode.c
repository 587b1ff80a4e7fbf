#include "bench/encode/curve.h"
#include "encode/texture_bytes.h"
#include "pack/imagefile/imagefile.h"
#include "tests/bench/run.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
	SIDE = 24
};

/* Noisy waves. */
static struct dstor_image paint(enum dstor_sample sample, enum dstor_pixel pixel, uint32_t width,
				uint32_t height)
{
	struct dstor_image image;
	uint64_t state = test_seed();

	assert_ok(dstor_image_init(&image, sample, pixel, width, height));
	for (uint32_t y = 0; y < height; y++) {
		for (uint32_t x = 0; x < width; x++) {
			dstor_rgba colour = {0};

			for (unsigned c = 0; c < 4; c++)
				colour[c] = 0.5F + 0.3F * sinf((float)(x + c * y) / 7) +
					    (float)test_random_below(&state, 100) / 2000;
			dstor_image_put(&image, x, y, 1, &colour);
		}
	}
	return image;
}

static void need_image_libraries(void)
{
	if (!HAS_IMAGE_LIBRARIES)
		cr_skip_test("this build has no image libraries");
}

static char *write_image(const char *name, enum dstor_pixel pixel, uint32_t width, uint32_t height)
{
	need_image_libraries();

	enum imagefile_kind kind = imagefile_kind_of_name(name);
	struct dstor_image image =
		paint(kind == IMAGEFILE_HDR ? DSTOR_SAMPLE_FLOAT : DSTOR_SAMPLE_U8, pixel, width, height);
	int fd = open(test_write_file(name, "", 0), O_RDWR | O_CLOEXEC);
	const char *loss;

	assert_ok(imagefile_write(fd, kind, &image, &loss));
	close(fd);
	dstor_image_release(&image);
	return test_path(name);
}

/* Encodes the image file at @path, and gives the PSNR. */
static double write_texture(const char *name, const char *path, const char *format, enum dstor_effort effort)
{
	struct dstor_encode_options options = {sizeof(options), .format = format, .effort = effort,
					       .mips = 1};
	struct dstor_encode_report report = {0};
	struct dstor_texture_data *texture;
	struct dstor_image image;
	size_t size;
	const void *file = test_read_file(path, &size);
	char *bytes = NULL;

	assert_ok(imagefile_read(file, size, path, &image));
	assert_ok(dstor_encode(&image, 1, &options, &texture, &report));
	assert_ok(dstor_texture_bytes(texture, &bytes, &size));
	test_write_file(name, bytes, size);
	free(bytes);
	dstor_texture_data_free(texture);
	dstor_image_release(&image);
	return report.psnr;
}

static json_t *item(json_t *root, const char *path, size_t index)
{
	json_t *found = json_array_get(value_at(root, path), index);

	cr_assert_not_null(found, "%s has no item %zu", path, index);
	return found;
}

Test(encode, each_row_has_both_sides_and_a_verdict)
{
	const char *image = write_image("a.png", DSTOR_PIXEL_RGB, 22, 17);
	json_t *root = with_released_keys(
		"encode-plain",
		run_json(DSBENCH("encode", "--json", "--only", "plain", "--peer", PEER_PATH, image)));
	json_t *result = item(root, "images", 0);
	unsigned met = 0, missed = 0;

	cr_assert_str_eq(text_at(root, "settings.peer"), "stand-in");
	cr_assert_eq(json_array_size(value_at(result, "plain")), 10);
	for (size_t i = 0; i < 10; i++) {
		json_t *row = item(result, "plain", i);
		const char *format = text_at(row, "format"), *quality = text_at(row, "quality");
		bool is_fast = strcmp(quality, "fast") == 0;
		enum dstor_effort effort = is_fast	     ? DSTOR_EFFORT_FAST
					   : *quality == 'b' ? DSTOR_EFFORT_BEST
							     : 0;

		cr_assert_float_eq(figure_at(row, "dstor.psnr"), write_texture("t", image, format, effort),
				   1e-3);
		cr_assert_float_eq(figure_at(row, "peer.psnr"),
				   write_texture("t", image, format, DSTOR_EFFORT_FAST), 1e-3);
		if (is_fast) {
			cr_assert_null(json_object_get(row, "met"));
			continue;
		}

		bool is_met = json_is_true(value_at(row, "met"));

		cr_assert_eq(is_met, strcmp(format, "bc7") != 0, "%s at %s", format, quality);
		met += is_met;
		missed += !is_met;
	}
	assert_count(root, "targets_met", met);
	assert_count(root, "targets_missed", missed);
}

Test(encode, alpha_takes_bc3_and_no_peer_means_no_target)
{
	struct test_result result = test_run(DSBENCH("encode", "--only", "plain", "--crop", "8", "--rounds",
						     "1", write_image("a.png", DSTOR_PIXEL_RGBA, SIDE, 6)));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "targets are skipped");
	assert_mentions(result.out, "a.png, 8x6 of 24x6");
	assert_mentions(result.out, "bc3  best");
	assert_mentions(result.out, "0 met, 0 missed");
	cr_assert_null(strstr(result.out, "bc1"));
}

Test(encode, a_size_is_interpolated_and_never_extrapolated)
{
	const struct curve curve = {{{0, 50, 6, 0}, {1, 48, 4, 0}, {2, 44, 3, 0}, {4, 40, 3.5, 0}}, 4};

	cr_assert_eq(curve_bits_at(&curve, 50.01), 0);
	assert_close(curve_bits_at(&curve, 50), 6);
	assert_close(curve_bits_at(&curve, 49.5), 5.5);
	assert_close(curve_bits_at(&curve, 45), 3.25);
	assert_close(curve_bits_at(&curve, 42), 3);
	assert_close(curve_bits_at(&curve, 30), 3);
}

static struct curve curve_of(json_t *contest, const char *side)
{
	struct curve curve = {.count = json_array_size(value_at(contest, side))};

	for (size_t i = 0; i < curve.count; i++) {
		curve.points[i].psnr = figure_at(item(contest, side, i), "psnr");
		curve.points[i].bits = figure_at(item(contest, side, i), "bits_per_pixel");
	}
	return curve;
}

Test(encode, rdo_is_judged_at_the_peers_psnr_and_plotted)
{
	json_t *root = with_released_keys(
		"encode-rdo",
		run_json(DSBENCH("encode", "--json", "--only", "rdo", "--peer", PEER_PATH, "--plots",
				 test_path("plots"), write_image("a&b.png", DSTOR_PIXEL_RGB, SIDE, SIDE))));
	const char *svg = test_read_file(test_path("plots/a&b.png.svg"), NULL);
	size_t points = 0;

	for (size_t c = 0; c < 3; c++) {
		json_t *contest = item(item(root, "images", 0), "rdo", c);
		struct curve ours = curve_of(contest, "dstor"), peer = curve_of(contest, "peer");

		cr_assert_eq(peer.count, c < 2 ? 4 : 0);
		cr_assert_gt(ours.count, 1);
		cr_assert_lt(ours.points[ours.count - 1].bits, ours.points[0].bits);
		for (size_t i = 1; i < peer.count; i++) {
			json_t *row = item(contest, "peer", i);
			double ratio = curve_bits_at(&ours, peer.points[i].psnr) / peer.points[i].bits;

			cr_assert_float_eq(figure_at(row, "size_ratio"), ratio, 1e-3);
			cr_assert_eq(json_is_true(value_at(row, "met")), ratio <= 0.8);
		}
		points += ours.count + peer.count;
	}
	assert_mentions(svg, ">a&#38;b.png<");
	assert_mentions(svg, ">BC7 mode 7<");
	for (const char *at = svg; (at = strstr(at + 1, "<circle"));)
		points--;
	cr_assert_eq(points, 0);
}

static json_t *bc6h_against(const char *texture, const char *image)
{
	json_t *root = with_released_keys("encode-bc6h", run_json(DSBENCH("encode", "--json", "--rounds", "1",
									  "--against", texture, image)));

	return item(root, "images", 0);
}

Test(encode, bc6h_is_judged_against_a_texture)
{
	const char *image = write_image("a.hdr", DSTOR_PIXEL_RGB, SIDE, SIDE);
	double psnr = write_texture("fast.dds", image, "bc6h", DSTOR_EFFORT_FAST);
	json_t *result = bc6h_against(test_path("fast.dds"), image);

	cr_assert_float_eq(-10 * log10(figure_at(item(result, "bc6h", 3), "linear")), psnr, 1e-3);
	cr_assert(json_is_true(value_at(item(result, "bc6h", 1), "met")));
	write_texture("best.dds", image, "bc6h", DSTOR_EFFORT_BEST);
	cr_assert(
		json_is_false(value_at(item(bc6h_against(test_path("best.dds"), image), "bc6h", 1), "met")));
}

Test(encode, bc6h_has_less_error_than_a_published_encoder)
{
#ifdef SANITIZED
	cr_skip_test("too slow under a sanitizer");
#endif
	need_image_libraries();

	json_t *result = bc6h_against(test_data_path("textures/dds/bc6h_canarywharf.dds"),
				      test_data_path("textures/images/canarywharf.hdr"));
	const char *const measures[] = {"linear", "log2", "half_bits"};

	for (size_t m = 0; m < 3; m++)
		cr_assert_lt(figure_at(item(result, "bc6h", 1), measures[m]),
			     0.9 * figure_at(item(result, "bc6h", 3), measures[m]), "%s", measures[m]);
}

Test(encode, bad_input_is_refused_before_any_work)
{
	const char *png = write_image("a.png", DSTOR_PIXEL_RGB, 13, 8);
	const char *hdr = write_image("a.hdr", DSTOR_PIXEL_RGB, 8, 8);
	const char *bc1 = test_path("bc1.dds"), *bc6h = test_path("bc6h.dds");

	write_texture("bc1.dds", png, "bc1", DSTOR_EFFORT_FAST);
	write_texture("bc6h.dds", png, "bc6h", DSTOR_EFFORT_FAST);

	const struct {
		const char *const *arguments;
		int status;
		const char *words;
	} cases[] = {
		{DSBENCH("encode"), 2, "the images are missing"},
		{DSBENCH("encode", png, "--crop", "3"), 2, "--crop"},
		{DSBENCH("encode", png, "--only", "plain", "--plots", test_path("p")), 2, "exclude"},
		{DSBENCH("encode", png, "b/a.png", "--plots", test_path("p")), 2, "a.png.svg"},
		{DSBENCH("encode", png, test_path("missing.png")), 1, "No such file"},
		{DSBENCH("encode", png, bc1), 1, "is a texture"},
		{DSBENCH("encode", png, "--peer", test_path("missing.so")), 1, "No such file"},
		{DSBENCH("encode", png, "--peer", png), 1, "cannot load"},
		{DSBENCH("encode", png, "--peer", PEER_PATH, "--json"), 1, "the peer failed"},
		{DSBENCH("encode", hdr, "--against", bc1), 1, "not unsigned BC6H"},
		{DSBENCH("encode", hdr, "--against", bc6h), 1, "differ in size"},
		{DSBENCH("encode", png, "--against", bc6h), 1, "one HDR image"},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(test_run(cases[i].arguments), cases[i].status, cases[i].words);
}

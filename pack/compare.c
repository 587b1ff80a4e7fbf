#include "base/cli.h"
#include "base/error.h"
#include "pack/commands.h"
#include "pack/labels.h"
#include "pack/pair.h"

static const char help[] =
	"Usage: dspack compare [OPTION...] A B\n"
	"\n"
	"Prints how far B is from A: PSNR, SSIM and the largest error, for each mip and\n"
	"channel. Each is an image, a DDS or KTX2 file, or ARCHIVE.dspk:NAME. An image\n"
	"is given the mips of a texture, filtered as encode does.\n"
	"\n"
	"  --json                the figures as JSON, where an infinite PSNR is null\n" PACK_PAIR_HELP;

static void print_difference(const char *channels, const struct dstor_difference *difference, bool in_steps)
{
	printf("%-7s %7.2f %8.5f %10.4g", channels, difference->psnr, difference->ssim,
	       difference->largest_error);
	if (in_steps)
		printf(" %7.1f", difference->largest_error * UINT8_MAX);
}

static void print_mip(const struct pack_pair *pair, uint32_t mip, bool in_steps)
{
	const struct dstor_shape *shape = &pair->shape;
	struct dstor_quality quality = pack_pair_quality(pair, mip);
	struct pack_letters channels = pack_channel_letters(quality.channels);
	char size[40];
	int length =
		sprintf(size, "%ux%u", dstor_mip_side(shape->width, mip), dstor_mip_side(shape->height, mip));

	if (shape->depth > 1)
		sprintf(size + length, "x%u", dstor_mip_side(shape->depth, mip));

	printf("%3u %-14s ", mip, size);
	print_difference(channels.text, &quality.all, in_steps);
	if (pack_pair_is_normal_map(pair))
		printf(" %10.3f %9.3f", quality.mean_angle, quality.largest_angle);
	if (quality.peak > 1)
		printf("  peak %.6g", quality.peak);
	putchar('\n');
	for (unsigned c = 0; channels.text[1] && c < 4; c++) {
		if (!(quality.channels >> c & 1))
			continue;
		printf("%19s", "");
		print_difference(pack_channel_letters(1U << c).text, &quality.each[c], in_steps);
		putchar('\n');
	}
}

static int print_table(const struct pack_pair *pair, const json_t *json)
{
	bool in_steps = true;
	const json_t *note;
	size_t index;

	for (unsigned i = 0; i < 2; i++) {
		const struct pack_side *side = &pair->sides[i];
		const json_t *format = json_object_get(json_object_get(json, i ? "b" : "a"), "format");
		DSTOR_CLEANUP(dstor_freep) char *name = dstor_cli_escape(side->picture.name);

		if (!name)
			return dstor_fail(ENOMEM, "no memory for a name");
		printf("%c: %s (%s)\n", 'A' + i, name, json_string_value(format));
		in_steps &= side->kind.sample != DSTOR_SAMPLE_FLOAT || side->kind.flags & DSTOR_IMAGE_SIGNED;
	}
	if (pair->shape.layers > 1)
		printf("Each figure is over %u layers.\n", pair->shape.layers);
	json_array_foreach(json_object_get(json, "notes"), index, note)
		puts(json_string_value(note));

	printf("\nMIP SIZE           CHANNEL    PSNR     SSIM    LARGEST%s%s\n", in_steps ? "  OF-255" : "",
	       pack_pair_is_normal_map(pair) ? " MEAN-ANGLE MAX-ANGLE" : "");
	for (uint32_t mip = pair->options.first_mip; mip < pair->shape.mips; mip++)
		print_mip(pair, mip, in_steps);
	return 0;
}

static int compare(const char *a, const char *b, const struct pack_pair_options *options, bool as_json)
{
	DSTOR_CLEANUP(pack_pair_deinit) struct pack_pair pair = {0};
	int r = pack_pair_init(&pair, a, b, options);

	if (r >= 0)
		r = pack_pair_walk(&pair, NULL, NULL);
	if (r < 0)
		return r;

	json_auto_t *json = pack_pair_json(&pair);

	if (!json)
		return dstor_fail(ENOMEM, "no memory for the figures");
	if (!as_json)
		return print_table(&pair, json);
	json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10) | pack_json_stdout_flags());
	putchar('\n');
	return 0;
}

int pack_compare(int argc, char **argv)
{
	static const struct option known[] = {
		{"json", no_argument, NULL, 'j'},
		PACK_PAIR_OPTIONS,
		DSTOR_CLI_OPTIONS_END,
	};
	struct pack_pair_options options = {0};
	bool as_json = false;

	for (int option; (option = dstor_cli_option(argc, argv, "", known, help)) != -1;) {
		if (option == 'j')
			as_json = true;
		else
			pack_pair_take_option(&options, option);
	}
	if (argc - optind != 2)
		dstor_cli_usage_error("compare takes two images or textures");
	return dstor_cli_status(compare(argv[optind], argv[optind + 1], &options, as_json));
}

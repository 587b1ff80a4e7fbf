#include "base/cli.h"
#include "base/util.h"
#include "pack/commands.h"
#include "pack/recipe.h"
#include "pack/rules.h"
#include "pack/save.h"
#include "pack/unpack.h"

static const char help[] =
	"Usage: dspack encode [OPTION...] IN... -o OUT.dds|OUT.ktx2\n"
	"\n"
	"Encodes PNG, JPEG, TIFF, TGA, HDR and OpenEXR images, or the first mip of a texture,\n"
	"and prints the quality. create takes these options too.\n"
	"\n"
	"  -o, --output FILE     the texture to write\n"
	"  --format FORMAT       bc1 to bc5, bc6h, bc7, r8, rg8, rgba8, rgba16, rgba16f, rgba32f\n"
	"                        and more; auto, the default, is bc7, or bc6h for floats, or bc5\n"
	"                        for a normal map\n"
	"  --signed              the signed form of bc4, bc5, bc6h or a plain format\n"
	"  --quality EFFORT      fast, default or best\n"
	"  --bc7-modes MASK      bit N allows mode N (0xff)\n"
	"  --mips N              all (the default), or at most this many\n"
	"Trading quality for size:\n"
	"  --max-psnr-loss DB    as far as no mip loses more than this\n"
	"  --min-psnr DB         as far as no mip falls below this\n"
	"  --rdo LAMBDA          by a fixed weight: the squared error that a bit is worth\n"
	"  --codec CODEC         with --optimize and --target: how create will pack it\n"
	"What the samples mean (mip 0 keeps its values):\n"
	"  --srgb                colour, and tagged so; untagged colour is filtered the same way\n"
	"  --linear              data, or linear light\n"
	"  --normal-map          directions, which mips renormalise\n"
	"  --premultiplied       the colour is multiplied by alpha already\n"
	"  --no-alpha            treat the images as opaque\n"
	"  --alpha-coverage REF  mips keep the share of pixels that pass this alpha test\n"
	"Several inputs are:\n"
	"  --cube                the faces +X, -X, +Y, -Y, +Z and -Z\n"
	"  --array               layers, or with --cube cube after cube\n"
	"  --volume              slices\n"
	"\n"
	"  --rules FILE          JSON: these options by name pattern\n"
	"  --host HOST           what loads an asset: auto (the default), daemon or embedded\n"
	"  --threads N           1 to 256 (one for each usable CPU)\n"
	"  -h, --help            show this text\n"
	"  --version             show the version\n";

static int show_progress(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	dstor_cli_progress("Encoding: %.0f%%", 100.0 * (double)done / (double)total);
	return 0;
}

static int encode(const char *const *inputs, size_t count, const char *output, const char *rules_path,
		  enum dstor_host host, const struct pack_options *options)
{
	DSTOR_CLEANUP(pack_rules_deinit) struct pack_rules rules = {0};
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *data = NULL;
	struct pack_outcome outcome;
	struct pack_match match;
	int r = rules_path ? pack_rules_load(&rules, rules_path, options) : 0;

	if (r >= 0)
		r = pack_rules_match(&rules, inputs[0], &match);
	if (r < 0)
		return r;
	if (match.rule)
		options = &match.rule->options;
	else if (rules_path)
		dstor_cli_message("%s met no rule of %s", inputs[0], rules_path);
	if (count > 1 && !pack_options_join_images(options))
		dstor_cli_usage_error("%zu inputs need --cube, --array or --volume", count);

	r = pack_recipe_run(inputs, count, host, &options->encode, &data, &outcome);
	if (r >= 0)
		r = pack_save_texture(output, data,
				      dstor_container_of_name(output) == DSTOR_CONTAINER_DDS
					      ? DSTOR_TEXTURE_FILE_DDS
					      : DSTOR_TEXTURE_FILE_KTX2);
	return r < 0 ? r : pack_outcome_print(&outcome, output, &options->encode);
}

int pack_encode(int argc, char **argv)
{
	static const struct option own[] = {
		{"host", required_argument, NULL, 'H'},
		{"output", required_argument, NULL, 'o'},
		{"rules", required_argument, NULL, 'R'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct option known[PACK_OPTIONS_LISTED + DSTOR_COUNT_OF(own)];
	struct pack_options options = {.encode.progress = show_progress};
	const char *output = NULL, *rules = NULL;
	enum dstor_host host = DSTOR_HOST_AUTO;

	pack_options_list(known, own, false);
	for (int option; (option = dstor_cli_option(argc, argv, "o:", known, help)) != -1;) {
		if (option == 'o')
			output = optarg;
		else if (option == 'H')
			host = pack_parse_host(optarg);
		else if (option == 'R')
			rules = optarg;
		else
			pack_options_take(&options, option);
	}
	if (optind == argc)
		dstor_cli_usage_error("encode needs an image");
	if (!output || !dstor_container_of_name(output))
		dstor_cli_usage_error("encode needs a file to write: -o OUT.dds or -o OUT.ktx2");
	if (pack_options_finish(&options) < 0)
		dstor_cli_usage_error("%s", dstor_error_text());
	return dstor_cli_status(
		encode((const char *const *)argv + optind, argc - optind, output, rules, host, &options));
}

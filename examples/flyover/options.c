#include "examples/flyover/options.h"

#include <dstor/vulkan.h>

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
	"Usage: flyover [OPTION...] FOLDER\n"
	"Make a world in FOLDER, fly over it, and write frames there as PNG.\n"
	"\n"
	"  --patches N    patches along a side of the world (20)\n"
	"  --texels N     texels along a side of a patch: a power of two (8192)\n"
	"  --pool N       MiB for the resident tiles (128)\n"
	"  --width N      of a frame, whose shape is 16:9 (1280)\n"
	"  --frames N     frames in flight (240)\n"
	"  --every N      write every Nth of them (30)\n"
	"  --rest N       the most frames to wait for a view's tiles (600)\n"
	"  --sharp        wait for them at each step of the flight too\n"
	"  --bcpack       pack the land with bcpack, which is slow, and not with GDeflate\n"
	"  --decode SIDE  who decodes the tiles: cpu, gpu or either (either)\n"
	"  --atlas        use the atlas, even where images can be sparse\n";

static uint32_t number(const char *name, unsigned long least, unsigned long most)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (end == optarg || *end || value < least || value > most)
		errx(2, "--%s takes a number from %lu to %lu, not '%s'", name, least, most, optarg);
	return (uint32_t)value;
}

static uint32_t side(void)
{
	static const char *const sides[] = {[DSTOR_VULKAN_DECODE_ON_EITHER] = "either",
					    [DSTOR_VULKAN_DECODE_ON_CPU] = "cpu",
					    [DSTOR_VULKAN_DECODE_ON_GPU] = "gpu"};

	for (uint32_t i = 0; i < sizeof(sides) / sizeof(*sides); i++)
		if (strcmp(optarg, sides[i]) == 0)
			return i;
	errx(2, "--decode takes cpu, gpu or either, not '%s'", optarg);
}

struct options options_parse(int argc, char **argv)
{
	struct options options = {.patches = 20,
				  .texels = 8192,
				  .pool_mib = 128,
				  .width = 1280,
				  .frames = 240,
				  .every = 30,
				  .rest = 600};
	const struct {
		uint32_t *value, least, most;
	} numbers[] = {{&options.patches, 1, 63},     {&options.texels, 512, 16384},
		       {&options.pool_mib, 1, 65536}, {&options.width, 16, 8192},
		       {&options.frames, 1, 1000000}, {&options.every, 1, 1000000},
		       {&options.rest, 1, 1000000}};
	const struct option names[] = {
		{"patches", required_argument, NULL, 0},
		{"texels", required_argument, NULL, 0},
		{"pool", required_argument, NULL, 0},
		{"width", required_argument, NULL, 0},
		{"frames", required_argument, NULL, 0},
		{"every", required_argument, NULL, 0},
		{"rest", required_argument, NULL, 0},
		{"bcpack", no_argument, NULL, 'b'},
		{"decode", required_argument, NULL, 'd'},
		{"atlas", no_argument, NULL, 'a'},
		{"sharp", no_argument, NULL, 's'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};

	for (int letter, i; (letter = getopt_long(argc, argv, "", names, &i)) != -1;) {
		if (letter == 0)
			*numbers[i].value = number(names[i].name, numbers[i].least, numbers[i].most);
		else if (letter == 'b')
			options.bcpack = true;
		else if (letter == 'd')
			options.decode = side();
		else if (letter == 'a')
			options.atlas = true;
		else if (letter == 's')
			options.sharp = true;
		else if (letter == 'h')
			exit(fputs(usage, stdout) < 0);
		else
			errx(2, "see --help");
	}
	if (optind != argc - 1)
		errx(2, "name one folder; see --help");
	if (options.texels & (options.texels - 1))
		errx(2, "--texels takes a power of two, not %u", options.texels);
	options.folder = argv[optind];
	options.height = options.width * 9 / 16;
	return options;
}

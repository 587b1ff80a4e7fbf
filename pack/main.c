#include "base/cli.h"
#include "base/util.h"
#include "encode/output.h"
#include "pack/commands.h"

#include <locale.h>
#include <signal.h>

const char pack_help[] = "Usage: dspack create [OPTION...] OUT.dspk INPUT...\n"
			 "       dspack list [--json] A.dspk\n"
			 "       dspack verify [--host HOST] A.dspk\n"
			 "       dspack extract [--host HOST] A.dspk -o DIR\n"
			 "       dspack encode [OPTION...] IN... -o OUT.dds|OUT.ktx2\n"
			 "       dspack export [OPTION...] IN -o OUT\n"
			 "       dspack compare [OPTION...] A B\n"
			 "       dspack view [OPTION...] IN\n"
			 "\n"
			 "Writes and reads dstor archives. An INPUT file is named as its base name, and a\n"
			 "folder's files by their path below it. Files named *.dds and *.ktx2 are textures.\n"
			 "\n"
			 "create:\n"
			 "  --codec CODEC        auto, none, zlib, zstd, lz4, gdeflate or bcpack; auto, the\n"
			 "                       default, keeps the best for each stream\n"
			 "  --optimize GOAL      what auto calls best: size (the default) or speed\n"
			 "  --target TARGET      cpu (the default), or gpu: only what a GPU can decode\n"
			 "  --level N            effort of a named codec: 1 to 12 for zlib (6), lz4 (6) and\n"
			 "                       gdeflate (10), 1 to 22 for zstd (9)\n"
			 "  --shuffle            with a named codec, also try the field shuffles\n"
			 "  --zopfli             make zlib and gdeflate streams with zopfli: smaller, slow\n"
			 "  --stream-size SIZE   how files are cut: 16 bytes to 32MiB (256KiB); if given,\n"
			 "                       also how many tiles of 64KiB a texture stream joins\n"
			 "  --streams UNIT       what a texture stream is: tiles (the default) or mips\n"
			 "  --streamable-mips N  all but the N finest mips share one stream\n"
			 "  --layout LAYOUT      the order in a loaded tile: rows (the default) or swizzle\n"
			 "  --no-textures        pack DDS and KTX2 files as plain files\n"
			 "  --order FILE         asset names, one a line, to store first and in that order\n"
			 "  --format FORMAT      encode the images, with the options of `dspack encode`\n"
			 "  --rules FILE         JSON: all the options above but --order, by name pattern\n"
			 "  --cache DIR          keep textures and streams there, and reuse the unchanged\n"
			 "  --report OUT.json    write each asset's rule, sizes, codecs and quality\n"
			 "  --threads N          1 to 256 (one for each usable CPU)\n"
			 "list:\n"
			 "  --json               every asset and stream as JSON\n"
			 "verify and extract:\n"
			 "  --host HOST          auto (the default), daemon or embedded\n"
			 "  -o, --output DIR     the folder to extract into\n"
			 "\n"
			 "  -h, --help           show this text\n"
			 "  --version            show the version\n";

const char *pack_archive_argument(int argc, char **argv)
{
	if (optind == argc)
		dstor_cli_usage_error("%s needs an archive", argv[0]);
	if (optind + 1 < argc)
		dstor_cli_usage_error("%s takes one archive, but '%s' is a second", argv[0],
				      argv[optind + 1]);
	return argv[optind];
}

static void end_by_signal(int number)
{
	dstor_output_abandon();
	raise(number);
}

/* Every other thread blocks signals, so the handler runs on this one, which owns the output. */
static void handle_signals(void)
{
	static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
	const struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};

	for (size_t i = 0; i < DSTOR_COUNT_OF(fatal); i++) {
		struct sigaction inherited;

		if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
			sigaction(fatal[i], &action, NULL);
	}
	/* A limit on file size is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {DSTOR_CLI_OPTIONS_END};
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = {
		{"create", pack_create},   {"list", pack_list},	    {"verify", pack_verify},
		{"extract", pack_extract}, {"export", pack_export}, {"compare", pack_compare},
		{"view", pack_view},	   {"encode", pack_encode},
	};

	dstor_cli_init("dspack");
	/* So that a rule's pattern counts characters and knows their case, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	handle_signals();
	dstor_cli_option(argc, argv, "+", options, pack_help);

	size_t chosen =
		dstor_cli_command(&argc, &argv, commands, DSTOR_COUNT_OF(commands), sizeof(*commands));

	return commands[chosen].run(argc, argv);
}

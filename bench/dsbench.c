/* dsbench: a load generator, and benchmarks side by side with peers. */
#include "base/cli.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/commands.h"

#include <stdlib.h>
#include <string.h>

#define DURATION_MIN_SECONDS 0.001
#define DURATION_MAX_SECONDS 1e6

const char dsbench_help[] =
	"Usage: dsbench read [OPTION...] FILE\n"
	"       dsbench load [OPTION...] ARCHIVE.dspk\n"
	"       dsbench codec [OPTION...] PATH...\n"
	"       dsbench compare [OPTION...] [PATH...]\n"
	"Time plain reads of a file, the loading of an archive, the codecs on textures,\n"
	"or dstor beside its peers.\n"
	"\n"
	"Options of read and load:\n"
	"  --size SIZE         read only: bytes a request (default: 64K)\n"
	"  --depth N           requests outstanding in each queue (default: 64, fewer if large)\n"
	"  --batch N           refill a queue once it has room for N requests (default: 1)\n"
	"  --wait KIND         completions (the default), or fence: a signal after each batch\n"
	"  --pattern PATTERN   random (the default of read) or sequential (that of load)\n"
	"  --queues N          queues of each client, each with a thread (default: one a priority)\n"
	"  --priorities LIST   of the queues in turn: low, normal (the default), high, realtime\n"
	"  --clients N         client processes (default: 1)\n"
	"  --duration SECONDS  run for this long (the default of read: 3)\n"
	"  --passes N          or go through everything N times (the default of load: 1)\n"
	"  --direct, --cached  require O_DIRECT, or the page cache (default: direct if possible)\n"
	"  --verify            read: check every byte against pread; load: check CRCs, as by default\n"
	"  --no-verify         check nothing\n"
	"  --host HOST         daemon (the default) or embedded\n"
	"\n"
	"Options of codec, whose PATHs are DDS and KTX2 files or folders of them:\n"
	"  --rounds N          of decoding (default: 5)\n"
	"\n"
	"Options of compare, whose PATHs are texture files or folders for the zlib rows:\n"
	"  --rounds N          (default: 5)\n"
	"  --duration SECONDS  of each side in a round (default: 1)\n"
	"  --only NAME,...     run only these comparisons\n"
	"  --list              print the comparisons' names\n"
	"  --dir DIR           keep the data files there, and reuse them (default: none is kept)\n"
	"  --size SIZE         of each data file (default: 2G)\n"
	"  --depth N           on both sides (default: each comparison's own)\n"
	"\n"
	"Options of read, load and compare:\n"
	"  --socket PATH       the daemon (default: a running one, else a private one;\n"
	"                      for compare always a private one)\n"
	"  --control PATH      its control socket (default: that path plus .control)\n"
	"\n"
	"Options of all:\n"
	"  --json              print the results as JSON\n"
	"  -h, --help          print this help\n"
	"  --version           print the version\n";

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"read", command_read},
	{"load", command_load},
	{"codec", command_codec},
	{"compare", command_compare},
};

uint64_t parse_duration(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s") != 0) ||
	    !(seconds >= DURATION_MIN_SECONDS && seconds <= DURATION_MAX_SECONDS))
		dstor_cli_usage_error("--duration: '%s' is not a number of seconds between %g and %.0f", text,
				      DURATION_MIN_SECONDS, DURATION_MAX_SECONDS);
	return (uint64_t)(seconds * NS_PER_SECOND + 0.5);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {DSTOR_CLI_OPTIONS_END};

	dstor_cli_init("dsbench");
	dstor_cli_option(argc, argv, "+", options, dsbench_help);
	if (optind == argc)
		dstor_cli_usage_error("a command is missing");

	int first = optind;

	optind = 0;
	for (size_t i = 0; i < DSTOR_COUNT_OF(commands); i++)
		if (strcmp(argv[first], commands[i].name) == 0)
			return dstor_cli_status(commands[i].run(argc - first, argv + first));
	dstor_cli_usage_error("unknown command '%s'", argv[first]);
}

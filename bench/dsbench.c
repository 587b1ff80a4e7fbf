/* dsbench: a load generator, and benchmarks side by side with peers. */
#include "base/cli.h"
#include "base/util.h"
#include "bench/commands.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"read", command_read},	      {"load", command_load},	  {"codec", command_codec},
	{"compare", command_compare}, {"queues", command_queues}, {"soak", command_soak},
	{"sweep", command_sweep},     {"encode", command_encode}, {"stream", command_stream},
	{"gpu", command_gpu},
};

int main(int argc, char **argv)
{
	static const struct option options[] = {DSTOR_CLI_OPTIONS_END};

	dstor_cli_init("dsbench");
	dstor_cli_option(argc, argv, "+", options, dsbench_help);

	size_t chosen =
		dstor_cli_command(&argc, &argv, commands, DSTOR_COUNT_OF(commands), sizeof(*commands));

	return dstor_cli_status(commands[chosen].run(argc, argv));
}

#include "base/cli.h"
#include "pack/commands.h"
#include "pack/unpack.h"

int pack_verify(int argc, char **argv)
{
	static const struct option known[] = {{"host", required_argument, NULL, 'H'}, DSTOR_CLI_OPTIONS_END};
	/* Loading checks each stream, so the bytes need go nowhere. */
	struct pack_sink sink = {.doing = "Verifying", .done = "Verified"};
	enum dstor_host host = DSTOR_HOST_AUTO;

	while (dstor_cli_option(argc, argv, "", known, pack_help) != -1)
		host = pack_parse_host(optarg);
	return pack_unpack(pack_archive_argument(argc, argv), host, &sink);
}

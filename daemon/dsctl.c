/* dsctl: puts one question to a daemon's control socket. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "proto/address.h"

#include <jansson.h>
#include <string.h>
#include <sys/socket.h>

enum {
	REPLY_TIMEOUT_S = 10
};

static const char help[] =
	"Usage: dsctl [--control PATH] COMMAND\n"
	"Ask a running dstord.\n"
	"\n"
	"Commands:\n"
	"  stats           print the statistics of the daemon, its clients and their queues as JSON\n"
	"\n"
	"Options:\n"
	"  --control PATH  the daemon's control socket (default: $DSTOR_SOCKET plus .control,\n"
	"                  or without that variable the user's daemon, then the system's)\n"
	"  -h, --help      print this help\n"
	"  --version       print the version\n";

static int connect_default(void)
{
	struct dstor_address_candidates candidates;
	char earlier[DSTOR_ERROR_TEXT_MAX] = "";
	int fd = -ENOENT;

	dstor_address_candidates(NULL, &candidates);
	for (size_t i = 0; i < candidates.count && (fd == -ENOENT || fd == -ECONNREFUSED); i++) {
		char path[DSTOR_ADDRESS_PATH_MAX + sizeof(DSTOR_CONTROL_SUFFIX)];

		if (i > 0)
			snprintf(earlier, sizeof(earlier), "%s; ", dstor_error_text());
		snprintf(path, sizeof(path), "%s" DSTOR_CONTROL_SUFFIX, candidates.paths[i]);
		fd = dstor_address_connect(path, SOCK_STREAM);
	}
	return fd < 0 ? dstor_fail(-fd, "no daemon answers: %s%s", earlier, dstor_error_text()) : fd;
}

static int read_reply(FILE *stream, json_t **reply)
{
	DSTOR_CLEANUP(dstor_freep) char *line = NULL;
	size_t capacity = 0;
	ssize_t size = getline(&line, &capacity, stream);
	json_error_t error;

	if (ferror(stream) && errno == EAGAIN)
		return dstor_fail(ETIMEDOUT, "the daemon has not answered in %d seconds", REPLY_TIMEOUT_S);
	if (size <= 0 || line[size - 1] != '\n')
		return dstor_fail(ECONNRESET, "the daemon closed the connection without an answer");

	*reply = json_loadb(line, (size_t)size, 0, &error);
	if (!*reply)
		return dstor_fail(EBADMSG, "the answer is not JSON: %s", error.text);

	const char *refusal = json_string_value(json_object_get(*reply, "error"));

	return refusal ? dstor_fail(EIO, "the daemon refused: %s", refusal) : 0;
}

static int ask(const char *control_path, const char *request)
{
	DSTOR_CLEANUP(dstor_closep)
	int fd = control_path ? dstor_address_connect(control_path, SOCK_STREAM) : connect_default();
	struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
	json_auto_t *reply = NULL;

	if (fd == -EPROTOTYPE)
		return dstor_fail(EPROTOTYPE, "%s (a control socket's name usually ends in %s)",
				  dstor_error_text(), DSTOR_CONTROL_SUFFIX);
	if (fd < 0)
		return fd;

	/* A daemon that turns us away says why and closes, perhaps before we have asked. */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0 && errno != EPIPE && errno != ECONNRESET))
		return dstor_fail_errno("cannot ask the daemon");

	DSTOR_CLEANUP(dstor_fclosep) FILE *stream = fdopen(fd, "r");

	if (!stream)
		return dstor_fail_errno("cannot read the answer");
	dstor_take_fd(&fd);

	int r = read_reply(stream, &reply);

	if (r < 0)
		return r;
	json_dumpf(reply, stdout, JSON_INDENT(2));
	putchar('\n');
	return 0;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {{"control", required_argument, NULL, 'c'},
						DSTOR_CLI_OPTIONS_END};
	const char *control_path = NULL;

	dstor_cli_init("dsctl");
	while (dstor_cli_option(argc, argv, "", options, help) == 'c')
		control_path = optarg;

	if (optind == argc)
		dstor_cli_usage_error("a command is missing");
	if (strcmp(argv[optind], "stats") != 0)
		dstor_cli_usage_error("unknown command '%s'", argv[optind]);
	if (optind + 1 < argc)
		dstor_cli_usage_error("unexpected argument '%s'", argv[optind + 1]);
	return dstor_cli_status(ask(control_path, "{\"command\":\"stats\"}\n"));
}

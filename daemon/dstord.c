/* dstord: accepts connections on its main thread, and leaves the rest to the engine's threads. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "daemon/acceptor.h"
#include "daemon/control.h"
#include "daemon/crash.h"
#include "daemon/listener.h"
#include "daemon/reload.h"
#include "daemon/watchdog.h"
#include "engine/export.h"
#include "engine/stats.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

static const char help[] =
	"Usage: dstord [OPTION...]\n"
	"Read and decompress for programs that use libdstor, until SIGTERM or SIGINT.\n"
	"\n"
	"  --socket PATH     where programs connect (default: $XDG_RUNTIME_DIR/dstor/socket,\n"
	"                    or without that variable /run/dstor/socket)\n"
	"  --control PATH    where dsctl connects (default: the socket's path plus .control)\n"
	"  --workers N       worker threads (default: one for each usable CPU, or four with\n"
	"                    pread, up to 32)\n"
	"  --staging SIZE    memory for bytes on their way (default: 32 MiB)\n"
	"  --io uring|pread  how to read (default: uring, or pread where that is refused)\n"
	"  --config FILE     settings, quotas and exports as JSON, read again on SIGHUP;\n"
	"                    the options above win over it\n"
	"  --config-if-exists FILE\n"
	"                    the same, but a missing file sets nothing\n"
	"  --check           check that file, and exit\n"
	"  -h, --help        print this help\n"
	"  --version         print the version\n";

struct arguments {
	struct config options;
	const char *config_path;
	bool check;
};

DSTOR_DEFINE_CLEANUP(struct dstor_engine *, dstor_engine_free)

static const char *path_option(const char *option)
{
	if (!*optarg)
		dstor_cli_usage_error("%s: the path is empty", option);
	return optarg;
}

static struct arguments parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{"socket", required_argument, NULL, 's'},
		{"control", required_argument, NULL, 'c'},
		{"workers", required_argument, NULL, 'w'},
		{"staging", required_argument, NULL, 'm'},
		{"io", required_argument, NULL, 'i'},
		{"config", required_argument, NULL, 'f'},
		{"config-if-exists", required_argument, NULL, 'e'},
		{"check", no_argument, NULL, 'k'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct arguments arguments = {0};

	for (int option; (option = dstor_cli_option(argc, argv, "", options, help)) != -1;) {
		switch (option) {
		case 's':
			arguments.options.socket_path = path_option("--socket");
			break;
		case 'c':
			arguments.options.control_path = path_option("--control");
			break;
		case 'w':
			arguments.options.engine.workers =
				(uint32_t)dstor_cli_count("--workers", optarg, 1, DSTOR_WORKERS_MAX);
			break;
		case 'm':
			arguments.options.engine.staging_bytes =
				dstor_cli_size("--staging", optarg, DSTOR_STAGING_MIN, DSTOR_STAGING_MAX);
			break;
		case 'i':
			if (dstor_io_find(optarg, &arguments.options.engine.io) < 0)
				dstor_cli_usage_error("--io: %s", dstor_error_text());
			break;
		case 'f':
			arguments.config_path = path_option("--config");
			arguments.options.file_is_optional = false;
			break;
		case 'e':
			arguments.config_path = path_option("--config-if-exists");
			arguments.options.file_is_optional = true;
			break;
		case 'k':
			arguments.check = true;
			break;
		}
	}
	if (optind < argc)
		dstor_cli_usage_error("unexpected argument '%s'", argv[optind]);
	if (arguments.check && !arguments.config_path)
		dstor_cli_usage_error("--check needs --config");
	return arguments;
}

/* Each file and connection holds a descriptor, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* SIGTERM and SIGINT end it. Make it before any thread, so that all of them block those and SIGHUP. */
static int loop_new(sd_event **loop)
{
	static const int stop_signals[] = {SIGTERM, SIGINT};
	sigset_t blocked;
	int r = sd_event_new(loop);

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGHUP);
	for (size_t i = 0; r >= 0 && i < DSTOR_COUNT_OF(stop_signals); i++) {
		sigaddset(&blocked, stop_signals[i]);
		pthread_sigmask(SIG_BLOCK, &blocked, NULL);
		r = sd_event_add_signal(*loop, NULL, stop_signals[i], NULL, NULL);
	}
	return r < 0 ? dstor_fail(-r, "cannot make the event loop: %s", strerror(-r)) : 0;
}

static int announce(struct dstor_engine *engine, const char *socket_path)
{
	struct dstor_engine_stats *stats;
	char fallback[128] = "";
	int r = dstor_engine_stats_new(engine, geteuid(), &stats);

	if (r < 0)
		return r;
	if (stats->uring_error)
		snprintf(fallback, sizeof(fallback), " (io_uring was refused: %s)",
			 strerror(stats->uring_error));
	dstor_cli_message("listening on %s: workers %u, staging %s, I/O %s%s, vector level %s", socket_path,
			  stats->workers, dstor_format_size(stats->staging_size).text, stats->io, fallback,
			  dstor_simd_name(stats->simd));
	dstor_engine_stats_free(stats);
	sd_notify(false, "READY=1");
	return 0;
}

static int serve_program(void *engine, int socket)
{
	return dstor_engine_serve(engine, socket);
}

static int serve_viewer(void *control, int socket)
{
	return control_serve(control, socket);
}

static int serve(sd_event *loop, struct dstor_engine *engine, const struct listeners *listeners)
{
	DSTOR_CLEANUP(acceptor_deinit) struct acceptor programs = ACCEPTOR_NONE;
	DSTOR_CLEANUP(acceptor_deinit) struct acceptor viewers = ACCEPTOR_NONE;
	DSTOR_CLEANUP(control_deinit) struct control control;
	DSTOR_CLEANUP(watchdog_deinit) struct watchdog watchdog = {0};

	control_init(&control, loop, engine);

	int r = acceptor_init(&programs, loop, listeners->service.fd, serve_program, engine);

	if (r == 0)
		r = acceptor_init(&viewers, loop, listeners->control.fd, serve_viewer, &control);
	if (r == 0)
		r = watchdog_init(&watchdog, loop, engine);
	if (r == 0)
		r = announce(engine, listeners->service.path);
	if (r < 0)
		return r;

	crash_watch(engine);
	r = sd_event_loop(loop);
	crash_watch(NULL);
	sd_notify(false, "STOPPING=1");
	return r < 0 ? dstor_fail(-r, "the event loop failed: %s", strerror(-r)) : 0;
}

static int run(const struct arguments *arguments)
{
	DSTOR_CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	DSTOR_CLEANUP(config_deinit) struct config config = {0};
	DSTOR_CLEANUP(dstor_engine_freep) struct dstor_engine *engine = NULL;
	int r = loop_new(&loop);

	if (r == 0)
		r = config_init(&config, arguments->config_path, &arguments->options);
	if (r == 0)
		r = dstor_engine_new(&config.engine, &engine);
	if (r < 0)
		return r;

	struct reloader reloader = {arguments->config_path, &arguments->options, &config, engine};
	/* The sockets come after the engine and go before it: while they exist, clients are served. */
	DSTOR_CLEANUP(listeners_deinit) struct listeners listeners;

	r = listeners_init(&listeners, config.socket_path, config.control_path);
	if (r == 0)
		r = reloader_watch(&reloader, loop);
	return r < 0 ? r : serve(loop, engine, &listeners);
}

static int check(const struct arguments *arguments)
{
	DSTOR_CLEANUP(config_deinit) struct config config;
	int r = config_init(&config, arguments->config_path, &arguments->options);

	if (r < 0)
		return r;
	/* No error, since a drive may come later, and the daemon may have other rights than we do. */
	for (size_t i = 0; config.engine.exports && i < config.engine.exports->count; i++) {
		const struct dstor_export *export = &config.engine.exports->items[i];

		if (access(export->path, R_OK) < 0)
			dstor_cli_message("warning: %s: exports.%s.path: cannot read %s: %m",
					  arguments->config_path, export->name, export->path);
	}
	return 0;
}

int main(int argc, char **argv)
{
	dstor_cli_init("dstord");

	struct arguments arguments = parse_arguments(argc, argv);

	if (arguments.check)
		return dstor_cli_status(check(&arguments));
	/* Whoever reads the log may go away. */
	signal(SIGPIPE, SIG_IGN);
	raise_descriptor_limit();
	return dstor_cli_status(run(&arguments));
}

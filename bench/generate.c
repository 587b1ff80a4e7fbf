/* `dsbench read` and `dsbench load`, which differ only in their workload and their defaults. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/commands.h"
#include "bench/host_options.h"
#include "bench/lane.h"
#include "bench/output.h"
#include "bench/report.h"
#include "client/inspect.h"

#include <string.h>
#include <sys/sysinfo.h>

#define REQUEST_SIZE_DEFAULT (64 * DSTOR_KIB)
#define READ_DURATION_DEFAULT_NS ((uint64_t)3000000000)
#define BUFFER_DEFAULT_MAX (64 * DSTOR_MIB)

enum {
	DEPTH_DEFAULT = 64,
	PASSES_MAX = 1000000,
};

struct settings {
	const char *command;
	const char *path;
	struct host_choice host;
	struct plan plan;
	uint32_t priority_count;
	uint32_t request_size;
	uint32_t file_flags;
	bool verify;
	bool json;
};

static void parse_priorities(struct settings *settings, char *list)
{
	settings->priority_count = 0;
	for (const char *name; (name = strsep(&list, ","));) {
		if (settings->priority_count == PLAN_QUEUES_MAX)
			dstor_cli_usage_error("--priorities: more than %d", PLAN_QUEUES_MAX);
		settings->plan.priorities[settings->priority_count++] =
			(int32_t)dstor_cli_choice("--priorities", name, priority_names, PRIORITY_COUNT) +
			DSTOR_PRIORITY_LOW;
	}
}

static void parse_option(struct settings *settings, int option)
{
	struct plan *plan = &settings->plan;

	switch (option) {
	case 's':
		settings->request_size = (uint32_t)dstor_cli_size("--size", optarg, 1, DSTOR_GIB);
		break;
	case 'd':
		plan->depth = (uint32_t)dstor_cli_count("--depth", optarg, 1, PLAN_DEPTH_MAX);
		break;
	case 'b':
		plan->batch = (uint32_t)dstor_cli_count("--batch", optarg, 1, PLAN_DEPTH_MAX);
		break;
	case 'w':
		plan->wait = (enum wait_kind)dstor_cli_choice("--wait", optarg, wait_names, WAIT_COUNT);
		break;
	case 'p':
		plan->pattern =
			(enum pattern)dstor_cli_choice("--pattern", optarg, pattern_names, PATTERN_COUNT);
		break;
	case 'q':
		plan->queues = (uint32_t)dstor_cli_count("--queues", optarg, 1, PLAN_QUEUES_MAX);
		break;
	case 'r':
		parse_priorities(settings, optarg);
		break;
	case 'c':
		plan->clients = (uint32_t)dstor_cli_count("--clients", optarg, 1, PLAN_CLIENTS_MAX);
		break;
	case 't':
		plan->duration_ns = parse_duration(optarg);
		break;
	case 'n':
		plan->passes = dstor_cli_count("--passes", optarg, 1, PASSES_MAX);
		break;
	case 'D':
		settings->file_flags |= DSTOR_FILE_DIRECT;
		break;
	case 'C':
		settings->file_flags |= DSTOR_FILE_CACHED;
		break;
	case 'v':
	case 'N':
		settings->verify = option == 'v';
		break;
	case 'j':
		settings->json = true;
		break;
	default:
		host_take_option(&settings->host, option, optarg);
	}
}

static void refuse_conflicts(const struct settings *settings)
{
	const struct plan *plan = &settings->plan;

	if (plan->duration_ns && plan->passes)
		dstor_cli_usage_error("--duration and --passes exclude each other");
	if (settings->file_flags == (DSTOR_FILE_DIRECT | DSTOR_FILE_CACHED))
		dstor_cli_usage_error("--direct and --cached exclude each other");
	host_refuse_conflicts(&settings->host);
	if (plan->depth && plan->batch > plan->depth)
		dstor_cli_usage_error("--batch %u is more than --depth %u", plan->batch, plan->depth);
	if (plan->queues && settings->priority_count > plan->queues)
		dstor_cli_usage_error("--priorities names more than the %u of --queues", plan->queues);
}

static void parse(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{"size", required_argument, NULL, 's'},
		{"depth", required_argument, NULL, 'd'},
		{"batch", required_argument, NULL, 'b'},
		{"wait", required_argument, NULL, 'w'},
		{"pattern", required_argument, NULL, 'p'},
		{"queues", required_argument, NULL, 'q'},
		{"priorities", required_argument, NULL, 'r'},
		{"clients", required_argument, NULL, 'c'},
		{"duration", required_argument, NULL, 't'},
		{"passes", required_argument, NULL, 'n'},
		{"direct", no_argument, NULL, 'D'},
		{"cached", no_argument, NULL, 'C'},
		{"verify", no_argument, NULL, 'v'},
		{"no-verify", no_argument, NULL, 'N'},
		HOST_OPTIONS,
		{"json", no_argument, NULL, 'j'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct plan *plan = &settings->plan;

	settings->command = argv[0];
	settings->priority_count = 1;
	plan->clients = 1;
	plan->batch = 1;
	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;)
		parse_option(settings, option);
	if (optind == argc)
		dstor_cli_usage_error("%s: the file is missing", settings->command);
	if (optind + 1 < argc)
		dstor_cli_usage_error("unexpected argument '%s'", argv[optind + 1]);
	refuse_conflicts(settings);

	settings->path = argv[optind];
	plan->seed = dstor_now_ns();
	if (!plan->queues)
		plan->queues = settings->priority_count;
	for (uint32_t i = settings->priority_count; i < plan->queues; i++)
		plan->priorities[i] = plan->priorities[i - settings->priority_count];
}

static int fit_depth(struct plan *plan, const struct workload *workload)
{
	struct sysinfo machine;

	if (!plan->depth) {
		uint64_t fitting =
			dstor_min(DEPTH_DEFAULT, BUFFER_DEFAULT_MAX / lane_buffer_size(workload, 1));

		plan->depth =
			(uint32_t)dstor_min(PLAN_DEPTH_MAX, dstor_max(fitting, 2 * (uint64_t)plan->batch));
	}

	/* The library would allow each buffer by itself. */
	double lanes = (double)plan->clients * plan->queues;
	uint64_t each = lane_buffer_size(workload, plan->depth);

	if (sysinfo(&machine) == 0 && (double)each * lanes > (double)machine.totalram * machine.mem_unit)
		return dstor_fail(ENOMEM,
				  "buffers of %s for each queue pass this machine's memory: lower --depth",
				  dstor_format_size(each).text);
	return 0;
}

/* @check names what --verify does with this workload. */
static int generate(struct settings *settings, struct workload *workload, const char *check)
{
	struct host host;
	struct run_result result;
	struct report report = {
		.command = settings->command,
		.check = settings->verify ? check : "none",
		.host = &host,
		.plan = &settings->plan,
		.workload = workload,
		.result = &result,
	};
	int r = fit_depth(&settings->plan, workload);

	if (r >= 0)
		r = host_open(&host, &settings->host);
	if (r < 0)
		return r;

	dstor_cli_progress("reading %s", settings->path);
	r = host_close(&host, run_clients(&host, &settings->plan, workload, &result));
	dstor_cli_progress_end();
	if (r < 0)
		return r;
	if (settings->json)
		return output_json(report_to_json(&report));
	report_print(&report);
	return 0;
}

/* Only a daemon that is running already can tell of an export. Any other path needs no connection. */
static int connect_for_export(const struct settings *settings, struct dstor **ds)
{
	const struct dstor_options options = {
		.struct_size = sizeof(options),
		.host = settings->host.embedded ? DSTOR_HOST_EMBEDDED : DSTOR_HOST_DAEMON,
		.socket_path = settings->host.socket,
	};

	return dstor_path_is_export(settings->path) ? dstor_connect(&options, ds) : 0;
}

int command_read(int argc, char **argv)
{
	struct settings settings = {.request_size = REQUEST_SIZE_DEFAULT, .plan.pattern = PATTERN_RANDOM};
	DSTOR_CLEANUP(file_workload_deinit) struct file_workload workload = {.fd = -1};

	parse(&settings, argc, argv);
	if (!settings.plan.duration_ns && !settings.plan.passes)
		settings.plan.duration_ns = READ_DURATION_DEFAULT_NS;
	if (settings.verify && dstor_path_is_export(settings.path))
		dstor_cli_usage_error("--verify compares with pread, which cannot reach an export");

	struct dstor *ds = NULL;
	int r = connect_for_export(&settings, &ds);

	if (r == 0)
		r = ds ? file_workload_init_export(&workload, ds, settings.path, settings.file_flags,
						   settings.request_size)
		       : file_workload_init(&workload, settings.path, settings.file_flags,
					    settings.request_size, settings.verify);
	dstor_disconnect(ds);
	return r < 0 ? r : generate(&settings, &workload.base, "pread");
}

int command_load(int argc, char **argv)
{
	struct settings settings = {.verify = true, .plan.pattern = PATTERN_SEQUENTIAL};
	DSTOR_CLEANUP(archive_workload_deinit) struct archive_workload workload = {0};

	parse(&settings, argc, argv);
	if (settings.request_size)
		dstor_cli_usage_error(
			"load has no --size: each stream is a request (see dspack's --stream-size)");
	if (!settings.plan.duration_ns && !settings.plan.passes)
		settings.plan.passes = 1;

	struct dstor *ds = NULL;
	int r = connect_for_export(&settings, &ds);

	if (r == 0)
		r = archive_workload_init(&workload, ds, settings.path, settings.file_flags, settings.verify);
	dstor_disconnect(ds);
	return r < 0 ? r : generate(&settings, &workload.base, "crc");
}

/* dsbench-gpu, which `dsbench gpu` runs: its options, and the order of its parts. */
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/commands.h"
#include "bench/gpu/corpus.h"
#include "bench/gpu/session.h"
#include "bench/host_options.h"
#include "bench/output.h"

#include <string.h>

enum {
	ROUNDS_DEFAULT = 9
};

static const struct {
	const char *name;
	int (*measure)(struct session *session);
} parts[] = {
	{"bcpack", measure_bcpack},	{"formats", measure_formats},	{"gdeflate", measure_gdeflate},
	{"shuffles", measure_shuffles}, {"swizzles", measure_swizzles}, {"upload", measure_upload},
	{"textures", measure_textures}, {"cap", measure_cap},
};

struct command {
	struct session session;
	struct host_choice choice;
	uint32_t only; /* a bit for each part, or 0 for all */
	bool json;
};

static uint32_t parse_parts(char *list)
{
	const char *names[DSTOR_COUNT_OF(parts)];
	uint32_t chosen = 0;

	for (size_t i = 0; i < DSTOR_COUNT_OF(parts); i++)
		names[i] = parts[i].name;
	while (list)
		chosen |= 1U << dstor_cli_choice("--only", strsep(&list, ","), names, DSTOR_COUNT_OF(names));
	return chosen;
}

static void parse(struct command *command, int argc, char **argv)
{
	static const char *const queues[] = {"graphics", "compute"};
	static const struct option options[] = {
		{"size", required_argument, NULL, 's'},
		{"rounds", required_argument, NULL, 'r'},
		{"only", required_argument, NULL, 'o'},
		{"portable", no_argument, NULL, 'p'},
		{"queue", required_argument, NULL, 'q'},
		{"upload", required_argument, NULL, 'u'},
		HOST_OPTIONS,
		{"json", no_argument, NULL, 'j'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct session *session = &command->session;
	struct host_choice *choice = &command->choice;

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 's')
			session->size = dstor_cli_size("--size", optarg, 1, 3 * DSTOR_GIB);
		else if (option == 'r')
			session->rounds = (unsigned)dstor_cli_count("--rounds", optarg, 1, SERIES_ROUNDS_MAX);
		else if (option == 'o')
			command->only |= parse_parts(optarg);
		else if (option == 'p')
			session->portable = true;
		else if (option == 'q')
			session->on_compute_queue =
				dstor_cli_choice("--queue", optarg, queues, DSTOR_COUNT_OF(queues));
		else if (option == 'u')
			session->upload_path = (uint32_t)dstor_cli_choice("--upload", optarg, upload_paths,
									  DSTOR_COUNT_OF(upload_paths));
		else if (option == 'j')
			command->json = true;
		else
			host_take_option(choice, option, optarg);
	}
	if (optind == argc)
		dstor_cli_usage_error("gpu: the archive is missing");
	if (optind + 1 < argc)
		dstor_cli_usage_error("unexpected argument '%s'", argv[optind + 1]);
	host_refuse_conflicts(choice);
	if (session->upload_path == DSTOR_VULKAN_PATH_WRAP && !choice->embedded)
		dstor_cli_usage_error("--upload wrap needs --host embedded");
	session->path = argv[optind];
}

static int open_session(struct session *session)
{
	int r = host_connect(&session->host, &session->ds);

	if (r < 0)
		return r;
	r = dstor_archive_open(session->ds, session->path, DSTOR_FILE_CACHED, &session->archive);
	session->engine = session->host.engine;
	if (r == 0 && session->host.embedded)
		r = engine_facts_of_embedded(&session->engine);
	return r < 0 ? r : dstor_gpu_new(!session->on_compute_queue, &session->gpu);
}

static int run(struct command *command)
{
	struct session *session = &command->session;
	int r = open_session(session);

	for (size_t i = 0; r == 0 && i < DSTOR_COUNT_OF(parts); i++)
		if (!command->only || command->only >> i & 1)
			r = parts[i].measure(session);
	dstor_cli_progress_end();
	if (r == 0 && command->json)
		r = output_json(session_to_json(session));
	else if (r == 0)
		session_print(session);
	corpus_freep(&session->corpus);
	dstor_gpu_freep(&session->gpu);
	dstor_archive_close(session->archive);
	dstor_disconnect(session->ds);
	return r;
}

int main(int argc, char **argv)
{
	static struct command command = {
		.session = {.size = DSTOR_GIB, .rounds = ROUNDS_DEFAULT},
		.choice.prefer_private = true,
	};

	dstor_cli_init("dsbench");
	parse(&command, argc, argv);

	int r = host_open(&command.session.host, &command.choice);

	return dstor_cli_status(r < 0 ? r : host_close(&command.session.host, run(&command)));
}

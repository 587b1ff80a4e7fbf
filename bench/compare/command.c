/* `dsbench compare`: its options, and the walk through the chosen rows. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "base/walk.h"
#include "bench/commands.h"
#include "bench/compare/table.h"
#include "bench/output.h"

#include <string.h>

#define FILE_SIZE_DEFAULT (2 * DSTOR_GIB)
#define FILE_SIZE_MIN DSTOR_MIB
#define FILE_SIZE_MAX (16384 * DSTOR_GIB)

enum {
	ROUNDS_DEFAULT = 5,
	DURATION_DEFAULT_NS = 1000000000,
	DEPTH_MAX = 4096,
};

struct row {
	bool named; /* by --only */
	struct outcome outcome;
};

struct settings {
	struct host_choice host;
	const char *folder;
	uint64_t file_size;
	bool only;
	bool json;
	struct row *rows; /* one for each comparison */
};

static void parse_only(struct settings *settings, char *list)
{
	settings->only = true;
	for (const char *name; (name = strsep(&list, ","));) {
		size_t i = 0;

		while (i < comparison_count && strcmp(name, comparisons[i].name) != 0)
			i++;
		if (i == comparison_count)
			dstor_cli_usage_error("--only: there is no comparison '%s'; --list names them", name);
		settings->rows[i].named = true;
	}
}

static _Noreturn void list_comparisons(void)
{
	for (size_t i = 0; i < comparison_count; i++)
		printf("%-16s %s, against %s\n", comparisons[i].name, comparisons[i].work,
		       comparisons[i].peer);
	exit(EXIT_SUCCESS);
}

static void parse(struct settings *settings, struct arena *arena, int argc, char **argv)
{
	static const struct option options[] = {
		{"rounds", required_argument, NULL, 'r'},
		{"duration", required_argument, NULL, 't'},
		{"only", required_argument, NULL, 'o'},
		{"list", no_argument, NULL, 'l'},
		{"dir", required_argument, NULL, 'f'},
		{"size", required_argument, NULL, 's'},
		{"depth", required_argument, NULL, 'd'},
		{"socket", required_argument, NULL, 'S'},
		{"control", required_argument, NULL, 'K'},
		{"json", no_argument, NULL, 'j'},
		DSTOR_CLI_OPTIONS_END,
	};

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'r')
			arena->rounds = (unsigned)dstor_cli_count("--rounds", optarg, 1, DUEL_ROUNDS_MAX);
		else if (option == 't')
			arena->duration_ns = parse_duration(optarg);
		else if (option == 'o')
			parse_only(settings, optarg);
		else if (option == 'l')
			list_comparisons();
		else if (option == 'f')
			settings->folder = optarg;
		else if (option == 's')
			settings->file_size = dstor_cli_size("--size", optarg, FILE_SIZE_MIN, FILE_SIZE_MAX);
		else if (option == 'd')
			arena->depth = (uint32_t)dstor_cli_count("--depth", optarg, 1, DEPTH_MAX);
		else if (option == 'S')
			settings->host.socket = optarg;
		else if (option == 'K')
			settings->host.control = optarg;
		else
			settings->json = true;
	}
	arena->texture_paths = argv + optind;
}

static bool is_chosen(const struct settings *settings, size_t index)
{
	return !settings->only || settings->rows[index].named;
}

static int run_rows(const struct settings *settings, struct arena *arena)
{
	if (!settings->json)
		table_print_heading(arena);
	for (size_t i = 0; i < comparison_count; i++) {
		if (!is_chosen(settings, i))
			continue;
		fflush(stdout);

		int r = comparisons[i].run(&comparisons[i], arena, &settings->rows[i].outcome);

		dstor_cli_progress_end();
		if (r < 0)
			return dstor_fail(-r, "%s: %s", comparisons[i].name, dstor_error_text());
		if (!settings->json)
			table_print_row(&comparisons[i], &settings->rows[i].outcome);
	}
	return 0;
}

static json_t *results_to_json(const struct settings *settings, const struct arena *arena)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < comparison_count; i++)
		if (is_chosen(settings, i))
			output_append(&rows, table_row_to_json(&comparisons[i], &settings->rows[i].outcome,
							       arena->rounds));
	return json_pack("{s:s,s:o,s:{s:i,s:I,s:I},s:o}", "command", "compare", "host",
			 host_to_json(&arena->host, &arena->host.engine, true), "settings", "rounds",
			 (int)arena->rounds, "duration_ns", (json_int_t)arena->duration_ns, "file_bytes",
			 (json_int_t)arena->data.file_size, "comparisons", rows);
}

int command_compare(int argc, char **argv)
{
	DSTOR_CLEANUP(dstor_freep) struct row *rows = calloc(comparison_count, sizeof(*rows));
	struct settings settings = {
		.host.prefer_private = true, .file_size = FILE_SIZE_DEFAULT, .rows = rows};
	struct arena arena = {.rounds = ROUNDS_DEFAULT, .duration_ns = DURATION_DEFAULT_NS};

	if (!rows)
		return dstor_fail(ENOMEM, "out of memory");
	parse(&settings, &arena, argc, argv);

	int r = dstor_walk_check_paths(arena.texture_paths);

	if (r >= 0)
		r = data_store_init(&arena.data, settings.folder, settings.file_size);
	if (r >= 0)
		r = host_open(&arena.host, &settings.host);
	if (r < 0)
		return r;
	r = host_close(&arena.host, run_rows(&settings, &arena));
	data_store_deinit(&arena.data);
	if (r < 0)
		return r;

	if (settings.json)
		return output_json(results_to_json(&settings, &arena));
	for (size_t i = 0; i < comparison_count; i++)
		if (is_chosen(&settings, i))
			table_print_method(&comparisons[i], &rows[i].outcome);
	return 0;
}

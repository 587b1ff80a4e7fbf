/* `dsbench compare`: its options, and the walk through the chosen rows. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/commands.h"
#include "bench/compare/table.h"
#include "bench/level/race.h"
#include "bench/level/scaling.h"
#include "bench/output.h"

#include <string.h>

#define FILE_SIZE_DEFAULT (2 * DSTOR_GIB)

enum {
	ROUNDS_DEFAULT = 5,
	DURATION_DEFAULT_NS = 1000000000,
	DEPTH_MAX = 4096,
};

struct row {
	bool named; /* by --only */
	struct outcome outcome;
};

/* What has a table of its own, and a key of its own in the JSON. */
static const struct {
	const char *name;
	const char *work;
	int (*run)(struct arena *arena, json_t **result);
} sections[] = {
	{"level", "a level from a cold cache, in each way that a game would load it", race_run},
	{"scaling", "that level from the page cache, with more and more workers", scaling_run},
};

struct settings {
	bool only;
	struct row *rows; /* one for each comparison */
	bool sections_named[DSTOR_COUNT_OF(sections)];
};

static bool *find_named(struct settings *settings, const char *name)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(sections); i++)
		if (strcmp(name, sections[i].name) == 0)
			return &settings->sections_named[i];
	for (size_t i = 0; i < comparison_count; i++)
		if (strcmp(name, comparisons[i].name) == 0)
			return &settings->rows[i].named;
	dstor_cli_usage_error("--only: there is no comparison '%s'; --list names them", name);
}

static void parse_only(struct settings *settings, char *list)
{
	settings->only = true;
	for (const char *name; (name = strsep(&list, ","));)
		*find_named(settings, name) = true;
}

static _Noreturn void list_comparisons(void)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(sections); i++)
		printf("%-16s %s\n", sections[i].name, sections[i].work);
	for (size_t i = 0; i < comparison_count; i++)
		printf("%-16s %s, against %s\n", comparisons[i].name, comparisons[i].work,
		       comparisons[i].peer);
	exit(EXIT_SUCCESS);
}

static void parse(struct settings *settings, struct arena *arena, int argc, char **argv)
{
	static const struct option options[] = {
		{"only", required_argument, NULL, 'o'},
		{"list", no_argument, NULL, 'l'},
		{"depth", required_argument, NULL, 'd'},
		{"chart", required_argument, NULL, 'c'},
		ARENA_OPTIONS_END,
	};

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'o')
			parse_only(settings, optarg);
		else if (option == 'l')
			list_comparisons();
		else if (option == 'd')
			arena->depth = (uint32_t)dstor_cli_count("--depth", optarg, 1, DEPTH_MAX);
		else if (option == 'c')
			arena->chart_path = optarg;
		else
			arena_take_option(arena, option, optarg);
	}
	arena->texture_paths = argv + optind;
	if (arena->chart_path && (optind == argc || (settings->only && !*find_named(settings, "level"))))
		dstor_cli_usage_error("--chart draws the comparison 'level', which needs textures");
}

static bool is_chosen(const struct settings *settings, size_t index)
{
	return !settings->only || settings->rows[index].named;
}

static int run_sections(const struct settings *settings, struct arena *arena, json_t **results)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(sections); i++) {
		json_t *result = NULL;
		int r = 0;

		if (settings->only && !settings->sections_named[i])
			continue;
		fflush(stdout);
		if (arena->texture_paths[0])
			r = sections[i].run(arena, &result);
		else
			result = arena_skip(arena, sections[i].name, "no texture files were given");
		if (r < 0)
			return dstor_fail(-r, "%s: %s", sections[i].name, dstor_error_text());
		output_put(results, sections[i].name, result);
	}
	return 0;
}

static int run_rows(const struct settings *settings, struct arena *arena)
{
	for (size_t i = 0, done = 0; i < comparison_count; i++) {
		if (!is_chosen(settings, i))
			continue;
		if (!arena->json && done++ == 0)
			table_print_heading();
		fflush(stdout);

		int r = comparisons[i].run(&comparisons[i], arena, &settings->rows[i].outcome);

		dstor_cli_progress_end();
		if (r < 0)
			return dstor_fail(-r, "%s: %s", comparisons[i].name, dstor_error_text());
		if (!arena->json)
			table_print_row(&comparisons[i], &settings->rows[i].outcome);
	}
	return 0;
}

static json_t *results_to_json(const struct settings *settings, const struct arena *arena,
			       json_t *section_results)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < comparison_count; i++)
		if (is_chosen(settings, i))
			output_append(&rows, table_row_to_json(&comparisons[i], &settings->rows[i].outcome,
							       arena->rounds));

	json_auto_t *report = arena_to_json(arena, "compare", "comparisons", rows);

	return json_object_update(report, section_results) == 0 ? json_incref(report) : NULL;
}

int command_compare(int argc, char **argv)
{
	DSTOR_CLEANUP(dstor_freep) struct row *rows = calloc(comparison_count, sizeof(*rows));
	json_auto_t *section_results = json_object();
	struct settings settings = {.rows = rows};
	struct arena arena = {
		.rounds = ROUNDS_DEFAULT, .duration_ns = DURATION_DEFAULT_NS, .file_size = FILE_SIZE_DEFAULT};

	if (!rows)
		return dstor_fail(ENOMEM, "out of memory");
	parse(&settings, &arena, argc, argv);

	int r = arena_open(&arena);

	if (r < 0)
		return r;
	if (!arena.json)
		arena_print(&arena);
	r = run_sections(&settings, &arena, &section_results);
	r = arena_close(&arena, r < 0 ? r : run_rows(&settings, &arena));
	if (r < 0)
		return r;

	if (arena.json)
		return output_json(results_to_json(&settings, &arena, section_results));
	for (size_t i = 0; i < comparison_count; i++)
		if (is_chosen(&settings, i))
			table_print_method(&comparisons[i], &rows[i].outcome);
	return 0;
}

/* `dsbench queues`: its trials, its options, and the walk through the chosen ones. */
#include "base/error.h"
#include "base/util.h"
#include "bench/commands.h"
#include "bench/output.h"
#include "bench/queues/trial.h"

#include <string.h>

#define FILE_SIZE_DEFAULT (512 * DSTOR_MIB)

enum {
	ROUNDS_DEFAULT = 5,
	DURATION_DEFAULT_NS = 2000000000,
};

static const struct trial {
	const char *name;
	const char *work;
	int (*run)(struct arena *arena, struct findings *findings);
} trials[] = {
	{"priorities", "high, normal and low queues, all kept full, against 100 : 10 : 1", trial_priorities},
	{"realtime", "realtime 64 KiB reads beside a low queue of 4 MiB zlib streams", trial_realtime},
	{"wake", "one cached 4 KiB read at a time, against a futex round trip", trial_wake},
	{"cancel", "cancelling queued requests, against a quarter as many", trial_cancel},
	{"clients", "200 client processes, against 2 that do the same work", trial_clients},
	{"users", "a user with one normal queue beside a user with 50 realtime queues", trial_users},
	{"restart", "the daemon killed at random moments under load, and started again", trial_restart},
};

/* Gives a bit for each trial in @list. */
static uint32_t parse_only(char *list)
{
	const char *names[DSTOR_COUNT_OF(trials)];
	uint32_t chosen = 0;

	for (size_t i = 0; i < DSTOR_COUNT_OF(trials); i++)
		names[i] = trials[i].name;
	for (const char *name; (name = strsep(&list, ","));)
		chosen |= 1U << dstor_cli_choice("--only", name, names, DSTOR_COUNT_OF(names));
	return chosen;
}

static _Noreturn void list_trials(void)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(trials); i++)
		printf("%-12s %s\n", trials[i].name, trials[i].work);
	exit(EXIT_SUCCESS);
}

/* Gives a bit for each chosen trial. */
static uint32_t parse(struct arena *arena, int argc, char **argv)
{
	static const struct option options[] = {
		{"only", required_argument, NULL, 'o'},
		{"list", no_argument, NULL, 'l'},
		ARENA_OPTIONS_END,
	};
	uint32_t chosen = 0;

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'o')
			chosen |= parse_only(optarg);
		else if (option == 'l')
			list_trials();
		else
			arena_take_option(arena, option, optarg);
	}
	arena->texture_paths = argv + optind;
	return chosen ? chosen : UINT32_MAX;
}

static json_t *trial_to_json(const struct trial *trial, const struct findings *findings)
{
	if (findings->skipped)
		return json_pack("{s:s,s:s}", "work", trial->work, "skipped", findings->skipped);
	return json_pack("{s:s,s:n,s:b,s:o}", "work", trial->work, "skipped", "met",
			 findings_are_met(findings), "figures", findings_to_json(findings));
}

static int run_trial(const struct trial *trial, struct arena *arena, json_t **results)
{
	DSTOR_CLEANUP(dstor_freep) struct findings *findings = calloc(1, sizeof(*findings));

	if (!findings)
		return dstor_fail(ENOMEM, "out of memory");
	findings->rounds = arena->rounds;
	fflush(stdout);

	int r = trial->run(arena, findings);

	dstor_cli_progress_end();
	if (r < 0)
		return dstor_fail(-r, "%s: %s", trial->name, dstor_error_text());
	if (arena->json) {
		output_put(results, trial->name, trial_to_json(trial, findings));
		return 0;
	}
	printf("%s: %s\n", trial->name, trial->work);
	findings_print(findings);
	return 0;
}

int command_queues(int argc, char **argv)
{
	struct arena arena = {
		.rounds = ROUNDS_DEFAULT, .duration_ns = DURATION_DEFAULT_NS, .file_size = FILE_SIZE_DEFAULT};
	uint32_t chosen = parse(&arena, argc, argv);
	json_auto_t *results = json_object();
	int r = arena_open(&arena);

	if (r < 0)
		return r;
	if (!arena.json) {
		arena_print(&arena);
		printf("A ratio is dstor's figure to the peer's.\n\n");
		findings_print_heading();
	}
	for (size_t i = 0; r >= 0 && i < DSTOR_COUNT_OF(trials); i++)
		if (chosen >> i & 1)
			r = run_trial(&trials[i], &arena, &results);
	r = arena_close(&arena, r);
	if (r < 0 || !arena.json)
		return r;
	return output_json(arena_to_json(&arena, "queues", "trials", json_incref(results)));
}

/* What the commands that bring their own work share: their options, the daemon and the data files. */
#pragma once

#include "base/cli.h"
#include "bench/compare/data.h"
#include "bench/host.h"

struct arena {
	unsigned rounds;
	uint64_t duration_ns;
	uint32_t depth;	      /* 0 for each row's own */
	char **texture_paths; /* ends with NULL */
	const char *chart_path;
	const char *folder;
	uint64_t file_size;
	struct host_choice host_choice;
	bool json;

	/* While it is open. */
	struct host host;
	struct data_store data;
};

/* The last entries of such a command's option table. */
/* clang-format off */
#define ARENA_OPTIONS_END                                                                  \
	{"rounds", required_argument, NULL, 'r'}, {"duration", required_argument, NULL, 't'}, \
	{"dir", required_argument, NULL, 'f'}, {"size", required_argument, NULL, 's'},        \
	{"socket", required_argument, NULL, 'S'}, {"control", required_argument, NULL, 'K'},  \
	{"json", no_argument, NULL, 'j'}, DSTOR_CLI_OPTIONS_END
/* clang-format on */

/* Takes one of those options. */
void arena_take_option(struct arena *arena, int option, const char *value);

/* Starts a private daemon, unless a socket was named. */
int arena_open(struct arena *arena);

/* Returns @result, as host_close() does. */
int arena_close(struct arena *arena, int result);

/* Two lines: the host, and the rounds. */
void arena_print(const struct arena *arena);

/* Says that the part @name did not run, and gives that as its result. */
json_t *arena_skip(const struct arena *arena, const char *name, const char *reason);

/* A whole report, which takes over @results as its @key. */
json_t *arena_to_json(const struct arena *arena, const char *command, const char *key, json_t *results);

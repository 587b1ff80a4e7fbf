#include "bench/compare/arena.h"

#include "base/units.h"
#include "base/util.h"
#include "base/walk.h"
#include "bench/clock.h"
#include "bench/compare/series.h"

#define FILE_SIZE_MIN DSTOR_MIB
#define FILE_SIZE_MAX (16384 * DSTOR_GIB)

void arena_take_option(struct arena *arena, int option, const char *value)
{
	if (option == 'r')
		arena->rounds = (unsigned)dstor_cli_count("--rounds", value, 1, SERIES_ROUNDS_MAX);
	else if (option == 't')
		arena->duration_ns = parse_duration(value);
	else if (option == 'f')
		arena->folder = value;
	else if (option == 's')
		arena->file_size = dstor_cli_size("--size", value, FILE_SIZE_MIN, FILE_SIZE_MAX);
	else if (option == 'S')
		arena->host_choice.socket = value;
	else if (option == 'K')
		arena->host_choice.control = value;
	else
		arena->json = true;
}

int arena_open(struct arena *arena)
{
	int r = dstor_walk_check_paths(arena->texture_paths);

	if (r >= 0)
		r = data_store_init(&arena->data, arena->folder, arena->file_size);
	arena->host_choice.prefer_private = true;
	return r < 0 ? r : host_open(&arena->host, &arena->host_choice);
}

int arena_close(struct arena *arena, int result)
{
	dstor_cli_progress_end();
	data_store_deinit(&arena->data);
	return host_close(&arena->host, result);
}

void arena_print(const struct arena *arena)
{
	printf("Host: ");
	host_print(&arena->host, &arena->host.engine, true);
	printf("Medians of %u round%s of %g s, on files of %s.\n", arena->rounds,
	       arena->rounds == 1 ? "" : "s", (double)arena->duration_ns / NS_PER_SECOND,
	       dstor_format_size(arena->file_size).text);
}

json_t *arena_skip(const struct arena *arena, const char *name, const char *reason)
{
	if (!arena->json)
		printf("\n%-16s skipped: %s\n", name, reason);
	return json_pack("{s:s}", "skipped", reason);
}

json_t *arena_to_json(const struct arena *arena, const char *command, const char *key, json_t *results)
{
	return json_pack("{s:s,s:o,s:{s:i,s:I,s:I},s:o}", "command", command, "host",
			 host_to_json(&arena->host, &arena->host.engine, true), "settings", "rounds",
			 (int)arena->rounds, "duration_ns", (json_int_t)arena->duration_ns, "file_bytes",
			 (json_int_t)arena->file_size, key, results);
}

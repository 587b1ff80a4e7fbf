/* `dsbench stream`: its options and its report. */
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/commands.h"
#include "bench/host_options.h"
#include "bench/output.h"
#include "bench/stream/stream.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	ROUNDS_DEFAULT = 5,
	DURATION_DEFAULT_NS = 1000 * 1000 * 1000,
	TEXTURES_DEFAULT = 1000,
	TEXTURES_MAX = 10000,
};

struct command {
	struct stream_settings settings;
	struct host_choice choice;
	bool json;
	struct host host;
	struct flight_result flight;
	struct crowd_result crowds[2];
};

int stream_check_loads(struct dstor_residency *residency)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	int r = dstor_residency_take_error(residency, &error);

	return r >= 0 && error.failures ? dstor_fail(EIO, "a load failed: %s", error.message) : r;
}

static void parse(struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
		{"rounds", required_argument, NULL, 'r'},   {"duration", required_argument, NULL, 't'},
		{"textures", required_argument, NULL, 'x'}, HOST_OPTIONS,
		{"json", no_argument, NULL, 'j'},	    DSTOR_CLI_OPTIONS_END,
	};
	struct stream_settings *settings = &command->settings;
	struct host_choice *choice = &command->choice;

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'r')
			settings->rounds =
				(unsigned)dstor_cli_count("--rounds", optarg, 1, SERIES_ROUNDS_MAX);
		else if (option == 't')
			settings->duration_ns = parse_duration(optarg);
		else if (option == 'x')
			settings->textures =
				(uint32_t)dstor_cli_count("--textures", optarg, 10, TEXTURES_MAX);
		else if (option == 'j')
			command->json = true;
		else
			host_take_option(choice, option, optarg);
	}
	if (optind == argc)
		dstor_cli_usage_error("stream: the archive is missing");
	if (optind + 1 < argc)
		dstor_cli_usage_error("unexpected argument '%s'", argv[optind + 1]);
	host_refuse_conflicts(choice);
	settings->path = argv[optind];
}

static void print(const struct command *command)
{
	const struct flight_result *flight = &command->flight;
	const struct duel *duel = &flight->duel;

	host_print(&command->host, &flight->engine, flight->direct);
	printf("\nA flight over %u textures, with %" PRIu64 " tiles a lap\n", flight->textures,
	       flight->tiles);
	printf("  %-26s %8.0f tiles/s\n  %-26s %8.0f tiles/s\n", "residency", duel->ours.median,
	       duel->peer_method, duel->peer.median);
	printf("  %-26s %8.2f (%.2f to %.2f)\n", "ratio", duel->ratio.median, duel->ratio.min,
	       duel->ratio.max);
	printf("\nThe frame's call, with new feedback for %u textures of 16384x16384\n",
	       command->crowds[0].moving);
	puts("  textures  median ms  p99 ms  CPU ms  update ms  new regions  loads  evictions  B/tile  "
	     "B/resident");
	for (const struct crowd_result *crowd = command->crowds; crowd < command->crowds + 2; crowd++)
		printf("  %8u  %9.3f  %6.3f  %6.3f  %9.3f  %11.0f  %5.0f  %9.0f  %6.2f  %10.1f\n",
		       crowd->textures, crowd->median_ns.median / 1e6, (double)crowd->p99_ns / 1e6,
		       (double)crowd->cpu_ns / 1e6, (double)crowd->update_ns / 1e6, crowd->changed_regions,
		       crowd->loads, crowd->evictions, crowd->tile_bytes, crowd->slot_bytes);
}

static json_t *to_json(const struct command *command)
{
	const struct stream_settings *settings = &command->settings;
	const struct flight_result *flight = &command->flight;
	unsigned rounds = settings->rounds;
	json_t *crowds = json_array();

	for (const struct crowd_result *crowd = command->crowds; crowd < command->crowds + 2; crowd++)
		output_append(&crowds,
			      json_pack("{si si so sI sI sI sf sf sf sf sf}", "textures", crowd->textures,
					"moving_textures", crowd->moving, "call_ns",
					series_to_json(&crowd->median_ns, rounds), "call_p99_ns",
					(json_int_t)crowd->p99_ns, "call_cpu_ns", (json_int_t)crowd->cpu_ns,
					"update_ns", (json_int_t)crowd->update_ns, "changed_regions",
					crowd->changed_regions, "loads", crowd->loads, "evictions",
					crowd->evictions, "bytes_per_virtual_tile", crowd->tile_bytes,
					"bytes_per_resident_tile", crowd->slot_bytes));

	json_t *tiles = json_pack(
		"{si sI ss so so so ss}", "textures", flight->textures, "tiles", (json_int_t)flight->tiles,
		"unit", "tiles_per_second", "dstor", series_to_json(&flight->duel.ours, rounds), "peer",
		series_to_json(&flight->duel.peer, rounds), "ratio",
		series_to_json(&flight->duel.ratio, rounds), "peer_method", flight->duel.peer_method);

	return json_pack("{ss s{so si sI si} so so so}", "command", "stream", "settings", "path",
			 output_text(settings->path), "rounds", rounds, "duration_ns",
			 (json_int_t)settings->duration_ns, "textures", settings->textures, "host",
			 host_to_json(&command->host, &flight->engine, flight->direct), "flight", tiles,
			 "frames", crowds);
}

int command_stream(int argc, char **argv)
{
	struct command command = {
		.settings = {.rounds = ROUNDS_DEFAULT,
			     .duration_ns = DURATION_DEFAULT_NS,
			     .textures = TEXTURES_DEFAULT},
		.choice.prefer_private = true,
	};

	parse(&command, argc, argv);

	int r = host_open(&command.host, &command.choice);

	if (r < 0)
		return r;
	r = flight_measure(&command.settings, &command.host, &command.flight);
	if (r >= 0)
		r = crowds_measure(&command.settings, &command.host, command.crowds);
	r = host_close(&command.host, r);
	dstor_cli_progress_end();
	if (r < 0)
		return r;
	if (command.json)
		return output_json(to_json(&command));
	print(&command);
	return 0;
}

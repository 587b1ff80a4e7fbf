/* `dsbench codec`: its options, and its results as tables and as JSON. */
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "base/walk.h"
#include "bench/codec/targets.h"
#include "bench/commands.h"
#include "bench/output.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	ROUNDS_DEFAULT = 5,
	NAME_WIDTH = 16,
	CELL_WIDTH = 7,
};

static const char *const group_names[GROUP_COUNT] = {"all", "BC1", "BC2", "BC3", "BC4", "BC5", "BC6H", "BC7"};
static const char *const set_names[SET_COUNT] = {"tiles", "mips", "volumes"};

struct kind_name {
	char text[32];
};

static struct kind_name kind_name(int kind)
{
	static const char *const afters[] = {"", "shuffle", "bcpack"};
	const char *after = afters[kind / KIND_COMPRESSIONS];
	struct kind_name name;

	if (kind % KIND_COMPRESSIONS == DSTOR_COMPRESSION_NONE)
		snprintf(name.text, sizeof(name.text), "%s", *after ? after : "stored");
	else
		snprintf(name.text, sizeof(name.text), "%s%s%s", after, *after ? "+" : "",
			 dstor_compressions[kind % KIND_COMPRESSIONS].name);
	return name;
}

/* What a measure comes to for a byte of output. */
static const struct figure {
	enum measure measure;
	const char *heading;
	const char *key;
	double scale;
	int decimals;
} figures[] = {
	{MEASURE_STORED_BYTES, "Size, %", "percent", 100, 1},
	{MEASURE_DECODE_NS, "Decoding, GB/s", "decode_gb_per_second", 1, 2},
	{MEASURE_PACK_NS, "Packing, MB/s", "pack_mb_per_second", 1000, 1},
};

/* 0 if it was not measured. */
static double figure_of(const struct figure *figure, const struct sums *sums, enum way way)
{
	double amount = (double)sums->measures[way][figure->measure], bytes = (double)sums->bytes;

	if (amount == 0)
		return 0;
	return figure->scale * (figure->measure == MEASURE_STORED_BYTES ? amount / bytes : bytes / amount);
}

/* There is a column for each format that the inputs have. */
static void print_cell(const struct tally *tally, int group, double value, int decimals)
{
	if (!tally->sums[SET_TILES][group].files)
		return;
	if (value > 0)
		printf(" %*.*f", CELL_WIDTH, decimals, value);
	else
		printf(" %*s", CELL_WIDTH, "-");
}

static void print_heading(const struct tally *tally, const char *heading, const char *end)
{
	printf("\n%-*s", NAME_WIDTH, heading);
	for (int group = 0; group < GROUP_COUNT; group++)
		if (tally->sums[SET_TILES][group].files)
			printf(" %*s", CELL_WIDTH, group_names[group]);
	puts(end);
}

static void print_figure(const struct tally *tally, const struct figure *figure)
{
	print_heading(tally, figure->heading, "");
	for (enum way way = 0; way < WAY_COUNT; way++) {
		if (!way_is_available(way, tally->reference))
			continue;
		printf("%-*s", NAME_WIDTH, ways[way].name);
		for (int group = 0; group < GROUP_COUNT; group++)
			print_cell(tally, group, figure_of(figure, &tally->sums[SET_TILES][group], way),
				   figure->decimals);
		putchar('\n');
	}
}

static void print_kinds(const struct sums *sums)
{
	printf("\nStreams\n");
	for (enum way way = 0; way < WAY_COUNT; way++) {
		const char *separator = " ";

		if (!sums->measures[way][MEASURE_STORED_BYTES])
			continue;
		printf("%-*s", NAME_WIDTH, ways[way].name);
		for (int kind = 0; kind < KIND_COUNT; kind++) {
			if (sums->kinds[way][kind]) {
				printf("%s%" PRIu64 " %s", separator, sums->kinds[way][kind],
				       kind_name(kind).text);
				separator = ", ";
			}
		}
		putchar('\n');
	}
}

static void print_target(const struct tally *tally, const struct target *target)
{
	const char *skipped = target_skipped(target, tally);
	bool is_size = target->measure == MEASURE_STORED_BYTES;

	printf("%-*s", NAME_WIDTH, target->name);
	if (skipped) {
		printf(" skipped: %s\n", skipped);
		return;
	}
	for (int group = 0; group < GROUP_COUNT; group++)
		print_cell(tally, group, target_ratio(target, tally, group), is_size ? 3 : 2);
	printf("  %s  %-6s  at %s %g", ways[target->peer].name,
	       target_is_met(target, tally) ? "met" : "MISSED", is_size ? "most" : "least", target->limit);
	if (target->format_limit > 0)
		printf(", each %g", target->format_limit);
	putchar('\n');
}

static void print_tables(const struct tally *tally)
{
	const struct sums *all = &tally->sums[SET_TILES][GROUP_ALL];

	printf("Host: none, in memory on one core, vector level %s\n", dstor_simd_name(tally->level));
	printf("%" PRIu64 " file%s, %s in %" PRIu64
	       " tiles and tails, all decoded and checked. Medians of %u round%s.\n",
	       all->files, all->files == 1 ? "" : "s", dstor_format_size(all->bytes).text, all->streams,
	       tally->rounds, tally->rounds == 1 ? "" : "s");
	for (size_t i = 0; i < DSTOR_COUNT_OF(figures); i++)
		print_figure(tally, &figures[i]);
	print_kinds(all);
	print_heading(tally, "Ratio", "  to       target");
	for (size_t i = 0; i < target_count; i++)
		print_target(tally, &targets[i]);
}

static json_t *way_to_json(const struct sums *sums, enum way way)
{
	json_t *object =
		json_pack("{s:I}", "stored_bytes", (json_int_t)sums->measures[way][MEASURE_STORED_BYTES]);
	json_t *kinds = json_object();

	for (size_t i = 0; i < DSTOR_COUNT_OF(figures); i++)
		if (sums->measures[way][figures[i].measure])
			output_put(&object, figures[i].key, json_real(figure_of(&figures[i], sums, way)));
	for (int kind = 0; kind < KIND_COUNT; kind++)
		if (sums->kinds[way][kind])
			output_put(&kinds, kind_name(kind).text,
				   json_integer((json_int_t)sums->kinds[way][kind]));
	output_put(&object, "streams", kinds);
	return object;
}

static json_t *sums_to_json(const struct sums *sums)
{
	json_t *by_way = json_object();

	for (enum way way = 0; way < WAY_COUNT; way++)
		if (sums->measures[way][MEASURE_STORED_BYTES])
			output_put(&by_way, ways[way].name, way_to_json(sums, way));
	return json_pack("{s:I,s:I,s:I,s:o}", "files", (json_int_t)sums->files, "streams",
			 (json_int_t)sums->streams, "bytes", (json_int_t)sums->bytes, "ways", by_way);
}

static json_t *target_to_json(const struct tally *tally, const struct target *target)
{
	const char *skipped = target_skipped(target, tally);
	json_t *row =
		json_pack("{s:s,s:s,s:s,s:f,s:b,s:s?}", "name", target->name, "work", target->work, "against",
			  ways[target->peer].name, "target", target->limit, "lower_is_better",
			  target->measure == MEASURE_STORED_BYTES, "skipped", skipped);

	if (target->format_limit > 0)
		output_put(&row, "format_target", json_real(target->format_limit));
	if (skipped)
		return row;

	json_t *ratios = json_object();

	for (int group = 0; group < GROUP_COUNT; group++)
		if (tally->sums[target->set][group].files)
			output_put(&ratios, group_names[group],
				   json_real(target_ratio(target, tally, group)));
	output_put(&row, "ratio", ratios);
	output_put(&row, "met", json_boolean(target_is_met(target, tally)));
	return row;
}

static json_t *tally_to_json(const struct tally *tally)
{
	json_t *root =
		json_pack("{s:s,s:{s:s,s:s},s:{s:i}}", "command", "codec", "host", "kind", "none", "simd",
			  dstor_simd_name(tally->level), "settings", "rounds", (int)tally->rounds);
	json_t *rows = json_array();

	for (enum set set = 0; set < SET_COUNT; set++) {
		json_t *groups = json_object();

		for (int group = 0; group < GROUP_COUNT; group++)
			if (tally->sums[set][group].files)
				output_put(&groups, group_names[group],
					   sums_to_json(&tally->sums[set][group]));
		output_put(&root, set_names[set], groups);
	}
	for (size_t i = 0; i < target_count; i++)
		output_append(&rows, target_to_json(tally, &targets[i]));
	output_put(&root, "comparisons", rows);
	return root;
}

int command_codec(int argc, char **argv)
{
	static const struct option options[] = {
		{"rounds", required_argument, NULL, 'r'},
		{"peer", required_argument, NULL, 'R'},
		{"json", no_argument, NULL, 'j'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct tally tally = {.rounds = ROUNDS_DEFAULT};
	DSTOR_CLEANUP(reference_freep) struct reference *reference = NULL;
	const char *reference_path = NULL;
	bool json = false;

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'r')
			tally.rounds = (unsigned)dstor_cli_count("--rounds", optarg, 1, TALLY_ROUNDS_MAX);
		else if (option == 'R')
			reference_path = optarg;
		else
			json = true;
	}
	if (optind == argc)
		dstor_cli_usage_error("the texture files are missing");

	int r = dstor_walk_check_paths(argv + optind);

	if (r >= 0)
		r = dstor_simd_choose(&tally.level);
	if (r >= 0 && reference_path)
		r = reference_new(reference_path, &reference);
	tally.reference = reference;
	if (r >= 0)
		r = tally_paths(&tally, argv + optind);
	if (r < 0)
		return r;
	if (json)
		return output_json(tally_to_json(&tally));
	print_tables(&tally);
	return 0;
}

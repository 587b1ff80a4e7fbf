#include "archive/layout.h"
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "base/util.h"
#include "pack/bake.h"
#include "pack/commands.h"
#include "pack/report.h"
#include "pack/unicode.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct creation {
	struct pack_outputs outputs;
	const char *order, *rules_path;
	struct pack_options options;

	struct pack_rules rules;
	struct pack_cache cache;
	struct pack_sources sources;
	struct pack_plan plan;
	int spool_fd;
};

static void creation_deinit(struct creation *creation)
{
	dstor_closep(&creation->spool_fd);
	pack_plan_deinit(&creation->plan);
	pack_sources_deinit(&creation->sources);
	pack_cache_close(&creation->cache);
	pack_rules_deinit(&creation->rules);
}

static int show_progress(const struct dstor_writer_totals *totals, void *context)
{
	(void)context;
	dstor_cli_progress("Packing: %s of %s", dstor_format_size(totals->done).text,
			   dstor_format_size(totals->goal).text);
	return 0;
}

static void show_note(const char *source, const char *text, void *context)
{
	(void)context;
	dstor_cli_message("%s: %s", source, text);
}

/* `dspack create *.dds`, with the output forgotten, must not cost the first texture. */
static int check_replaceable(const char *path)
{
	const char *extension = strrchr(path, '.');
	char magic[sizeof(DSTOR_PACK_MAGIC) - 1];
	struct stat status;

	if ((extension && strcmp(extension, ".dspk") == 0) || stat(path, &status) < 0 ||
	    !S_ISREG(status.st_mode) || status.st_size == 0)
		return 0;

	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && dstor_pread_all(fd, magic, sizeof(magic), 0) == 0 &&
	    memcmp(magic, DSTOR_PACK_MAGIC, sizeof(magic)) == 0)
		return 0;
	return dstor_fail(EEXIST,
			  "will not replace %s, which is not an archive: the output comes before the inputs",
			  path);
}

/* A program that spells such a name as its editor does would not find the asset. */
static void warn_of_decomposed_names(const struct pack_sources *sources)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < sources->count; i++) {
		DSTOR_CLEANUP(dstor_freep) char *composed = pack_compose(sources->items[i].name);

		if (composed && strcmp(composed, sources->items[i].name) != 0 && !count++)
			example = sources->items[i].name;
	}
	if (count)
		dstor_cli_message(
			"a program must ask for the very bytes of %zu name%s not in Unicode's composed "
			"form (NFC), such as '%s'",
			count, pack_plural(count), example);
}

/* All that can fail before the long work begins. */
static int prepare(struct creation *creation, char *const *inputs, size_t count)
{
	int r = check_replaceable(creation->outputs.archive);

	if (r >= 0 && creation->rules_path)
		r = pack_rules_load(&creation->rules, creation->rules_path, &creation->options);
	if (r >= 0 && creation->outputs.report)
		r = pack_report_check(creation->outputs.report, creation->outputs.archive);
	if (r >= 0 && creation->outputs.cache)
		r = pack_cache_open(&creation->cache, creation->outputs.cache);
	if (r >= 0)
		r = pack_sources_scan(&creation->sources, inputs, count, &creation->outputs);
	if (r >= 0)
		r = pack_plan_init(&creation->plan, &creation->sources, &creation->rules, &creation->options);
	if (r >= 0 && creation->order)
		r = pack_sources_order(&creation->sources, creation->order);
	if (r < 0)
		return r;
	pack_rules_warn_of_idle(&creation->rules);
	warn_of_decomposed_names(&creation->sources);
	return 0;
}

static int encode_images(struct creation *creation)
{
	size_t cached = 0, textures = creation->plan.textures;
	int r = pack_bake(&creation->plan, &creation->sources, &creation->cache, creation->outputs.archive,
			  creation->options.writer.threads, &creation->spool_fd);

	for (size_t i = 0; r >= 0 && i < creation->sources.count; i++) {
		const struct dstor_source *source = &creation->sources.items[i];
		const struct pack_item *item = pack_item_of(&creation->plan, source);

		cached += item->was_cached;
		if (item->images)
			r = pack_outcome_print(&item->outcome, source->name, &item->options->encode);
	}
	if (r >= 0 && textures && creation->outputs.cache)
		printf("Encoded %zu texture%s, and took %zu from the cache\n", textures - cached,
		       pack_plural(textures - cached), cached);
	return r;
}

static int write_archive(struct creation *creation)
{
	const struct pack_sources *sources = &creation->sources;
	struct dstor_writer_options options = creation->options.writer;
	struct dstor_writer_totals totals;

	options.progress = show_progress;
	options.note = show_note;
	options.choose = creation->outputs.cache ? pack_cache_choose : NULL;
	options.context = &creation->cache;

	int r = dstor_archive_write(creation->outputs.archive, sources->items, sources->count, &options,
				    &totals);

	if (r == -EBADMSG)
		return dstor_fail(EBADMSG, "%s (--no-textures packs it as it is)", dstor_error_text());
	if (r < 0)
		return r;

	dstor_cli_progress_end();
	printf("Packed %zu asset%s, %s, into %s: %" PRIu64 " stream%s, %" PRIu64 " shared\n", sources->count,
	       pack_plural(sources->count), dstor_format_size(totals.size).text,
	       dstor_format_size(totals.archive_size).text, totals.streams, pack_plural(totals.streams),
	       totals.shared_streams);
	return 0;
}

static void parse(struct creation *creation, int argc, char **argv)
{
	static const struct option own[] = {
		{"cache", required_argument, NULL, 'c'},
		{"order", required_argument, NULL, 'r'},
		{"report", required_argument, NULL, 'p'},
		{"rules", required_argument, NULL, 'R'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct option known[PACK_OPTIONS_LISTED + DSTOR_COUNT_OF(own)];
	struct pack_options *options = &creation->options;

	pack_options_list(known, own, true);
	for (int option; (option = dstor_cli_option(argc, argv, "", known, pack_help)) != -1;) {
		if (option == 'c')
			creation->outputs.cache = optarg;
		else if (option == 'r')
			creation->order = optarg;
		else if (option == 'p')
			creation->outputs.report = optarg;
		else if (option == 'R')
			creation->rules_path = optarg;
		else
			pack_options_take(options, option);
	}
	if (argc - optind < 2)
		dstor_cli_usage_error("create needs the archive to write, and then a file or folder to pack");
	if (pack_options_finish(options) < 0)
		dstor_cli_usage_error("%s", dstor_error_text());
	if (!options->encode.format && !creation->rules_path && pack_options_say_how_to_encode(options))
		dstor_cli_usage_error(
			"the encoding options need --format or --rules: without, images stay files");
	if (strcmp(argv[optind], "-") == 0)
		dstor_cli_usage_error("an archive cannot go to standard output: name a file");
	creation->outputs.archive = argv[optind];
}

int pack_create(int argc, char **argv)
{
	DSTOR_CLEANUP(creation_deinit) struct creation creation = {.cache = PACK_CACHE_NONE, .spool_fd = -1};

	parse(&creation, argc, argv);

	int r = prepare(&creation, argv + optind + 1, argc - optind - 1);

	if (r >= 0)
		r = encode_images(&creation);
	if (r >= 0)
		r = write_archive(&creation);
	if (r >= 0 && creation.outputs.report)
		r = pack_report_write(creation.outputs.report, creation.outputs.archive, &creation.plan,
				      &creation.sources, &creation.rules);
	return dstor_cli_status(r);
}

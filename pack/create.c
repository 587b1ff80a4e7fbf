#include "archive/layout.h"
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "pack/commands.h"
#include "pack/sources.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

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

static int create(const char *path, char *const *inputs, size_t count, const char *order,
		  const struct dstor_writer_options *options)
{
	DSTOR_CLEANUP(pack_sources_deinit) struct pack_sources sources = {0};
	struct dstor_writer_totals totals;
	int r = check_replaceable(path);

	if (r >= 0)
		r = pack_sources_scan(&sources, inputs, count, path);
	if (r >= 0 && order)
		r = pack_sources_order(&sources, order);
	if (r >= 0)
		r = dstor_archive_write(path, sources.items, sources.count, options, &totals);
	if (r == -EBADMSG)
		return dstor_fail(EBADMSG, "%s (--no-textures packs it as it is)", dstor_error_text());
	if (r < 0)
		return r;

	dstor_cli_progress_end();
	printf("Packed %zu asset%s, %s, into %s: %" PRIu64 " stream%s, %" PRIu64 " shared\n", sources.count,
	       pack_plural(sources.count), dstor_format_size(totals.size).text,
	       dstor_format_size(totals.archive_size).text, totals.streams, pack_plural(totals.streams),
	       totals.shared_streams);
	return 0;
}

/* Whether the option's value is the second of the two. Any other is a usage error. */
static bool is_second(const char *option, const char *first, const char *second)
{
	return dstor_cli_choice(option, optarg, (const char *const[]){first, second}, 2);
}

static void take_option(struct dstor_writer_options *options, int option)
{
	switch (option) {
	case 'c':
		if (dstor_codec_parse(optarg, &options->choice.codec) < 0)
			dstor_cli_usage_error("--codec: %s", dstor_error_text());
		break;
	case 'l':
		options->choice.level = (unsigned)dstor_cli_count("--level", optarg, 1, 22);
		break;
	case 'O':
		options->choice.optimize =
			is_second("--optimize", "size", "speed") ? DSTOR_OPTIMIZE_SPEED : DSTOR_OPTIMIZE_SIZE;
		break;
	case 'f':
		options->choice.shuffle = true;
		break;
	case 'z':
		options->choice.zopfli = true;
		break;
	case 's':
		options->stream_size = (uint32_t)dstor_cli_size("--stream-size", optarg,
								DSTOR_STREAM_SIZE_MIN, DSTOR_PACK_STREAM_MAX);
		options->cut.joined_tiles = options->stream_size / DSTOR_TILE_SIZE;
		break;
	case 'S':
		options->cut.by_mip = is_second("--streams", "tiles", "mips");
		break;
	case 'm':
		options->cut.limits_mips = true;
		options->cut.streamable_mips =
			(uint32_t)dstor_cli_count("--streamable-mips", optarg, 0, UINT32_MAX);
		break;
	case 'L':
		options->layout =
			is_second("--layout", "rows", "swizzle") ? DSTOR_LAYOUT_SWIZZLE : DSTOR_LAYOUT_ROWS;
		break;
	case 'n':
		options->no_textures = true;
		break;
	case 't':
		options->threads =
			(unsigned)dstor_cli_count("--threads", optarg, 1, DSTOR_WRITER_THREADS_MAX);
		break;
	}
}

int pack_create(int argc, char **argv)
{
	static const struct option known[] = {
		{"codec", required_argument, NULL, 'c'},
		{"layout", required_argument, NULL, 'L'},
		{"level", required_argument, NULL, 'l'},
		{"no-textures", no_argument, NULL, 'n'},
		{"optimize", required_argument, NULL, 'O'},
		{"order", required_argument, NULL, 'r'},
		{"shuffle", no_argument, NULL, 'f'},
		{"stream-size", required_argument, NULL, 's'},
		{"streamable-mips", required_argument, NULL, 'm'},
		{"streams", required_argument, NULL, 'S'},
		{"threads", required_argument, NULL, 't'},
		{"zopfli", no_argument, NULL, 'z'},
		DSTOR_CLI_OPTIONS_END,
	};
	struct dstor_writer_options options = {.progress = show_progress, .note = show_note};
	const char *order = NULL;

	for (int option; (option = dstor_cli_option(argc, argv, "", known, pack_help)) != -1;) {
		if (option == 'r')
			order = optarg;
		else
			take_option(&options, option);
	}
	if (argc - optind < 2)
		dstor_cli_usage_error("create needs the archive to write, and then a file or folder to pack");
	if (dstor_writer_options_check(&options) == -EINVAL)
		dstor_cli_usage_error("%s%s", options.choice.zopfli ? "" : "--level: ", dstor_error_text());
	return dstor_cli_status(create(argv[optind], argv + optind + 1, argc - optind - 1, order, &options));
}

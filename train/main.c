/* Trains the books of distributions that bcpack streams refer to, and writes them as C. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "base/walk.h"
#include "train/cluster.h"
#include "train/samples.h"

#include <inttypes.h>

enum {
	LINE_COLUMNS = 110 - 2 * 8 /* after two tabs */
};

static const char help[] =
	"Usage: train-bcpack [--stride N] -o FILE PATH...\n"
	"Train bcpack's books on the BC textures in DDS and KTX2 files, or folders of them.\n"
	"\n"
	"  -o, --output FILE  the C file to write, in the form of codec/bcpack/books.c\n"
	"  --stride N         take only every Nth tile or tail (default: 1)\n"
	"\n"
	"The same files in the same order give the same books. The books are part of the\n"
	"bitstream: other books need another version of it.\n";

static const char *const book_names[BCPACK_BOOKS] = {
	[BCPACK_BOOK_4] = "BCPACK_BOOK_4",
	[BCPACK_BOOK_8] = "BCPACK_BOOK_8",
	[BCPACK_BOOK_16] = "BCPACK_BOOK_16",
	[BCPACK_BOOK_BUCKETS] = "BCPACK_BOOK_BUCKETS",
};

static struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED];

static void print_book(FILE *file, enum bcpack_book book)
{
	unsigned symbols = bcpack_book_symbols(book);
	int column = LINE_COLUMNS;

	fprintf(file, "\t[%s] = {", book_names[book]);
	for (unsigned entry = 0; entry < BCPACK_SPELLED; entry++) {
		char text[LINE_COLUMNS];
		int length = sprintf(text, "OF%u(", symbols);

		for (unsigned symbol = 0; symbol + 1 < symbols; symbol++)
			length += sprintf(text + length, "%u%s", books[book][entry].last[symbol],
					  symbol + 2 < symbols ? "," : "),");

		bool fits = column + 1 + length <= LINE_COLUMNS;

		fprintf(file, "%s%s", fits ? " " : "\n\t\t", text);
		column = fits ? column + 1 + length : length;
	}
	fputs("\n\t},\n", file);
}

static int write_books(const char *path, const struct samples *samples)
{
	FILE *file = fopen(path, "we");

	if (!file)
		return dstor_fail_errno("cannot write %s", path);
	fprintf(file,
		"/* Written by train-bcpack, from %" PRIu64 " tiles and tails of %s in all. Do not edit. */\n"
		"#include \"codec/bcpack/format.h\"\n"
		"\n"
		"/* clang-format off */\n"
		"/* A distribution of so many symbols, by the last slot of each but the last. */\n"
		"#define OF16(...) {{__VA_ARGS__, 255}}\n"
		"#define OF8(...) OF16(__VA_ARGS__, 255, 255, 255, 255, 255, 255, 255, 255)\n"
		"#define OF4(...) OF8(__VA_ARGS__, 255, 255, 255, 255)\n"
		"\n"
		"const struct bcpack_distribution dstor_bcpack_books[BCPACK_BOOKS][BCPACK_SPELLED] = {\n",
		samples->streams, dstor_format_size(samples->bytes).text);
	for (enum bcpack_book book = 0; book < BCPACK_BOOKS; book++)
		print_book(file, book);
	fputs("};\n/* clang-format on */\n", file);

	bool failed = ferror(file);

	return fclose(file) != 0 || failed ? dstor_fail_errno("cannot write %s", path) : 0;
}

static int train_book(const struct sample_list *list, enum bcpack_book book)
{
	if (!list->count)
		return dstor_fail(EINVAL, "no texture uses %s: give some of each BC format",
				  book_names[book]);
	dstor_cli_progress("training %s on %zu histograms", book_names[book], list->count);
	return dstor_train_book(list->histograms, list->count, books[book]);
}

static int train(char **paths, uint64_t stride, const char *output)
{
	DSTOR_CLEANUP(samples_deinit) struct samples samples = {0};
	int r = dstor_walk_check_paths(paths);

	if (r == 0)
		r = samples_gather(&samples, paths, stride);
	for (enum bcpack_book book = 0; r == 0 && book < BCPACK_BOOKS; book++)
		r = train_book(&samples.lists[book], book);
	return r < 0 ? r : write_books(output, &samples);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{"stride", required_argument, NULL, 's'},
		DSTOR_CLI_OPTIONS_END,
	};
	const char *output = NULL;
	uint64_t stride = 1;

	dstor_cli_init("train-bcpack");
	for (int option; (option = dstor_cli_option(argc, argv, "o:", options, help)) != -1;) {
		if (option == 'o')
			output = optarg;
		else
			stride = dstor_cli_count("--stride", optarg, 1, UINT32_MAX);
	}
	if (!output || optind == argc)
		dstor_cli_usage_error(output ? "the texture files are missing" : "--output is missing");
	return dstor_cli_status(train(argv + optind, stride, output));
}

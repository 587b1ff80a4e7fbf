#include "base/cli.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "base/version.h"

#include <stdarg.h>
#include <string.h>

enum {
	PROGRESS_INTERVAL_NS = 100 * 1000 * 1000
};

static char program_name[32];
static bool on_terminal;

static pthread_mutex_t stderr_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t progress_drawn_ns; /* 0 while no line is shown */

/* The bytes of the character at @text; 0 if that is a control character or not well-formed UTF-8. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

	if (*text < 0xc0 || *text >= 0xf8)
		return *text >= ' ' && *text <= '~';

	size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t code = *text & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

char *dstor_cli_escape(const char *text)
{
	char *escaped = malloc(4 * strlen(text) + 1);
	char *end = escaped;

	if (!escaped)
		return NULL;
	while (*text) {
		size_t length = printable_length((const unsigned char *)text);

		end = length ? mempcpy(end, text, length)
			     : end + sprintf(end, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	*end = '\0';
	return escaped;
}

__attribute__((format(printf, 1, 0))) static char *format_escaped(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return NULL;

	char *escaped = dstor_cli_escape(text);

	free(text);
	return escaped;
}

static void wipe_progress(void)
{
	if (progress_drawn_ns)
		fputs("\r\033[K", stderr);
	progress_drawn_ns = 0;
}

void dstor_cli_progress(const char *format, ...)
{
	if (!on_terminal)
		return;

	DSTOR_LOCKED(&stderr_lock);
	uint64_t now = dstor_now_ns();
	va_list arguments;

	if (progress_drawn_ns && now - progress_drawn_ns < PROGRESS_INTERVAL_NS)
		return;
	progress_drawn_ns = now;

	va_start(arguments, format);
	DSTOR_CLEANUP(dstor_freep) char *text = format_escaped(format, arguments);
	va_end(arguments);

	/* Wrapping is off meanwhile, so that a long line stays one line. */
	fprintf(stderr, "\r\033[K\033[?7l%s\033[?7h", text ? text : "");
}

void dstor_cli_progress_end(void)
{
	DSTOR_LOCKED(&stderr_lock);

	wipe_progress();
}

__attribute__((format(printf, 1, 0))) static void print_message(const char *format, va_list arguments)
{
	DSTOR_CLEANUP(dstor_freep) char *text = format_escaped(format, arguments);
	DSTOR_LOCKED(&stderr_lock);

	wipe_progress();
	fprintf(stderr, "%s: %s\n", program_name, text ? text : "out of memory");
}

void dstor_cli_message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments);
	va_end(arguments);
}

int dstor_cli_status(int result)
{
	if (result >= 0)
		return EXIT_SUCCESS;
	dstor_cli_message("%s", dstor_error_text());
	return EXIT_FAILURE;
}

static _Noreturn void point_to_help(void)
{
	fprintf(stderr, "Try '%s --help'.\n", program_name);
	exit(DSTOR_EXIT_USAGE);
}

void dstor_cli_usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments);
	va_end(arguments);
	point_to_help();
}

static void finish_output(void)
{
	dstor_cli_progress_end();
	if (fflush(stdout) != 0)
		dstor_cli_message("cannot write to standard output: %m");
	else if (ferror(stdout))
		dstor_cli_message("cannot write to standard output");
	else
		return;
	_exit(EXIT_FAILURE);
}

void dstor_cli_init(const char *program)
{
	snprintf(program_name, sizeof(program_name), "%s", program);
	on_terminal = isatty(STDERR_FILENO);
	atexit(finish_output);
}

int dstor_cli_option(int argc, char **argv, const char *letters, const struct option *options,
		     const char *help)
{
	char *first = argv[0];
	char all_letters[64];

	snprintf(all_letters, sizeof(all_letters), "%sh", letters);

	/* getopt_long() opens its messages with argv[0]. */
	argv[0] = program_name;
	int option = getopt_long(argc, argv, all_letters, options, NULL);
	argv[0] = first;

	switch (option) {
	case '?':
		point_to_help();
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		printf("%s %s\n", program_name, DSTOR_VERSION);
		exit(EXIT_SUCCESS);
	default:
		return option;
	}
}

uint64_t dstor_cli_size(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t size;

	if (dstor_parse_size(text, min, max, &size) < 0)
		dstor_cli_usage_error("%s: %s", option, dstor_error_text());
	return size;
}

uint64_t dstor_cli_count(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t count;

	if (dstor_parse_count(text, min, max, &count) < 0)
		dstor_cli_usage_error("%s: %s", option, dstor_error_text());
	return count;
}

size_t dstor_cli_choice(const char *option, const char *text, const char *const *names, size_t count)
{
	int index = dstor_parse_choice(text, names, count);

	if (index < 0)
		dstor_cli_usage_error("%s: %s", option, dstor_error_text());
	return (size_t)index;
}

size_t dstor_cli_command(int *argc, char ***argv, const void *commands, size_t count, size_t size)
{
	if (optind == *argc)
		dstor_cli_usage_error("a command is missing");
	*argc -= optind;
	*argv += optind;
	optind = 0;
	for (size_t i = 0; i < count; i++)
		if (strcmp(**argv, *(const char *const *)((const char *)commands + i * size)) == 0)
			return i;
	dstor_cli_usage_error("unknown command '%s'", **argv);
}

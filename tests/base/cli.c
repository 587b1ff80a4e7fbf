#include "base/cli.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <jansson.h>
#include <string.h>

Test(cli, escaping_keeps_text_and_spells_out_the_rest)
{
	static const char *const cases[][2] = {
		{"", ""},
		{" ~\\ é\xc2\xa0地\xf4\x8f\xbf\xbf", " ~\\ é\xc2\xa0地\xf4\x8f\xbf\xbf"},
		{"\t\x1f\x7f\xc2\x9f", "\\x09\\x1f\\x7f\\xc2\\x9f"},
		{"\xc0\xaf\xe0\x9f\xbf", "\\xc0\\xaf\\xe0\\x9f\\xbf"},
		{"\xed\xa0\x80\xf4\x90\x80\x80", "\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80"},
		{"\xe5\x9c!\xf0\x9f", "\\xe5\\x9c!\\xf0\\x9f"},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(cases[i][0]);

		cr_assert_str_eq(escaped, cases[i][1]);
	}
}

Test(cli, any_bytes_escape_to_text_that_jansson_takes)
{
	for (uint64_t round = 0; round < 64; round++) {
		char bytes[4097] = "";

		test_fill(bytes, sizeof(bytes) - 1, test_seed() + round);
		for (size_t i = 0; i < sizeof(bytes) - 1; i++)
			bytes[i] = (char)(bytes[i] | 0x80);

		DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(bytes);
		json_auto_t *text = json_string(escaped);

		cr_assert_not_null(text);
	}
}

/* Shows progress and then a message, with stderr on @fd. */
static void report_to(int fd)
{
	int saved = dup(STDERR_FILENO);

	dup2(fd, STDERR_FILENO);
	dstor_cli_init("tool");
	dstor_cli_progress("at %s", "a\nb");
	dstor_cli_message("done");
	dstor_cli_progress_end();
	dup2(saved, STDERR_FILENO);
	close(fd);
}

Test(cli, progress_stays_out_of_a_log)
{
	const char *path = test_write_file("log", "", 0);

	report_to(open(path, O_WRONLY));
	cr_assert_str_eq(test_read_file(path, NULL), "tool: done\n");
}

Test(cli, progress_is_one_line_of_a_terminal_and_a_message_wipes_it)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char screen[128] = "";

	if (terminal < 0 || unlockpt(terminal) < 0)
		cr_skip_test("there is no pseudo-terminal");
	report_to(open(ptsname(terminal), O_WRONLY | O_NOCTTY));
	while (read(terminal, strchr(screen, '\0'), sizeof(screen) - 1 - strlen(screen)) > 0)
		continue;
	cr_assert_str_eq(screen, "\r\033[K\033[?7lat a\\x0ab\033[?7h\r\033[Ktool: done\r\n");
}

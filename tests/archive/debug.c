#include "base/util.h"
#include "tests/archive/sample.h"

#include <fcntl.h>
#include <string.h>

Test(debug, each_call_that_fails_is_logged)
{
	static const char *const calls[] = {"open",    "asset", "find",	      "stream",
					    "texture", "load",	"load_range", "load_texture"};
	struct dstor *ds = test_connect(&(struct dstor_options){.debug = DSTOR_DEBUG_LOG});
	struct dstor_archive *archive = NULL;
	char *log_path = test_write_file("log", "", 0);
	int log_fd = open(log_path, O_WRONLY | O_CLOEXEC), real_stderr = dup(STDERR_FILENO);

	assert_ok(dstor_archive_open(ds, sample_write("a.dspk", NULL, 0, DSTOR_CODEC_NONE, 0), 0, &archive));
	cr_assert_eq(dup2(log_fd, STDERR_FILENO), STDERR_FILENO);
	dstor_archive_open(ds, log_path, 0, &archive);
	dstor_archive_asset(archive, 0, &(struct dstor_asset){0});
	dstor_archive_find(archive, "absent", &(struct dstor_asset){0});
	dstor_archive_stream(archive, 0, 0, &(struct dstor_request){0});
	dstor_archive_texture(archive, 0, &(struct dstor_texture){0});
	dstor_archive_load(archive, NULL, NULL);
	dstor_archive_load_range(archive, NULL, NULL, 0, 0);
	dstor_archive_load_texture(archive, NULL, NULL, NULL);
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	close(log_fd);

	const char *log = test_read_file(log_path, NULL);

	for (size_t i = 0; i < DSTOR_COUNT_OF(calls); i++)
		cr_assert(strstr(log, test_format("dstor: dstor_archive_%s: ", calls[i])), "%s", log);
	cr_assert(strstr(log, "has no asset named 'absent'"), "%s", log);
	dstor_archive_close(archive);
	test_disconnect(ds);
}

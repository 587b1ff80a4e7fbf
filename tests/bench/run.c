#include "tests/bench/run.h"

#include "base/cleanup.h"
#include "tests/support/released.h"

#include <fcntl.h>
#include <stdlib.h>

struct test_daemon suite_daemon;

void suite_daemon_start(void)
{
	suite_daemon = test_daemon_start(NULL);
	setenv("DSTOR_SOCKET", suite_daemon.socket, 1);
}

void suite_daemon_stop(void)
{
	test_daemon_stop(suite_daemon);
}

json_t *run_json(const char *const *arguments)
{
	static json_t *kept;
	json_t *value = json_of(output_of(arguments));

	if (!kept)
		kept = json_array();
	json_array_append_new(kept, value);
	return value;
}

json_t *with_released_keys(const char *name, json_t *report)
{
	assert_released("bench", name, report);
	return report;
}

void assert_close(double got, double want)
{
	cr_assert(got >= want * (1 - 1e-6) && got <= want * (1 + 1e-6), "%.9g is not %.9g", got, want);
}

char *write_noise(const char *name, size_t size)
{
	void *bytes = test_alloc(size);

	test_fill(bytes, size, test_seed());
	return test_write_file(name, bytes, size);
}

void require_direct_reads(void)
{
	DSTOR_CLEANUP(dstor_closep)
	int fd = open(write_noise("probe", 4096), O_RDONLY | O_DIRECT | O_CLOEXEC);

	if (fd < 0)
		cr_skip_test("the test's folder has no O_DIRECT");
}

double round_of(json_t *row, const char *path, size_t round)
{
	return json_number_value(json_array_get(value_at(row, path), round));
}

uint64_t daemon_count(const char *path)
{
	return number_at(run_json(TEST_ARGS("daemon/dsctl", "--control", suite_daemon.control, "stats")),
			 path);
}

#include "base/version.h"
#include "tests/bench/run.h"

#include <stdlib.h>
#include <sys/stat.h>

static void name_no_daemon(void)
{
	setenv("DSTOR_SOCKET", test_path("no-socket"), 1);
}

TestSuite(usage, .init = name_no_daemon);

Test(usage, help_and_version_go_to_stdout)
{
	const char *const *asked[] = {DSBENCH("--help"), DSBENCH("read", "-h"), DSBENCH("compare", "--help")};

	for (size_t i = 0; i < 3; i++) {
		struct test_result result = test_run(asked[i]);

		cr_assert_eq(result.status, 0);
		assert_mentions(result.out, "Usage: dsbench read");
	}
	cr_assert_str_eq(test_run(DSBENCH("--version")).out, "dsbench " DSTOR_VERSION "\n");
}

Test(usage, wrong_usage_exits_with_2_and_names_the_fault)
{
	const struct {
		const char *const *arguments;
		const char *words;
	} cases[] = {
		{TEST_ARGS(DSBENCH_PATH), "a command is missing"},
		{DSBENCH("write"), "unknown command 'write'"},
		{DSBENCH("read"), "the file is missing"},
		{DSBENCH("read", "a", "b"), "unexpected argument 'b'"},
		{DSBENCH("read", "a", "--fast"), "--fast"},
		{DSBENCH("read", "a", "--size", "0"), "--size"},
		{DSBENCH("read", "a", "--size", "2G"), "--size"},
		{DSBENCH("read", "a", "--depth", "0"), "--depth"},
		{DSBENCH("read", "a", "--depth", "4", "--batch", "5"), "--batch 5 is more than --depth 4"},
		{DSBENCH("read", "a", "--wait", "spin"), "completions, fence"},
		{DSBENCH("read", "a", "--pattern", "zigzag"), "sequential, random"},
		{DSBENCH("read", "a", "--priorities", "high,"), "low, normal, high, realtime"},
		{DSBENCH("read", "a", "--priorities", "high,low", "--queues", "1"), "--priorities"},
		{DSBENCH("read", "a", "--clients", "-1"), "--clients"},
		{DSBENCH("read", "a", "--duration", "0"), "--duration"},
		{DSBENCH("read", "a", "--duration", "nan"), "--duration"},
		{DSBENCH("read", "a", "--duration", "1m"), "--duration"},
		{DSBENCH("read", "a", "--duration", "1", "--passes", "1"), "exclude"},
		{DSBENCH("read", "a", "--direct", "--cached"), "exclude"},
		{DSBENCH("read", "a", "--host", "auto"), "daemon, embedded"},
		{DSBENCH("read", "a", "--host", "embedded", "--socket", "s"), "--socket"},
		{DSBENCH("load", "a", "--size", "4K"), "load has no --size"},
		{DSBENCH("compare", "--only", "swizzle,nothing"), "no comparison 'nothing'"},
		{DSBENCH("compare", "--rounds", "0"), "--rounds"},
		{DSBENCH("compare", "--size", "4K"), "--size"},
		{DSBENCH("queues", "--only", "wake,sleep"), "priorities, realtime, wake, cancel"},
		{DSBENCH("soak", "--rounds", "2"), "soak has no --rounds"},
		{DSBENCH("sweep", "--sizes", "6K"), "not a multiple of 4K"},
		{DSBENCH("sweep", "--depths", "4,2"), "must rise"},
		{DSBENCH("sweep", "--depths", "1,2,3,4,5,6,7,8,9"), "more than 8 values"},
		{DSBENCH("sweep", "--sizes", "64M", "--depths", "5"), "over 256 MiB outstanding"},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(test_run(cases[i].arguments), 2, cases[i].words);
}

Test(usage, input_that_cannot_be_read_exits_with_1)
{
	cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
	assert_refused(test_run(DSBENCH("read", test_path("missing"))), 1, "No such file");
	assert_refused(test_run(DSBENCH("read", test_path("fifo"))), 1, "neither a regular file");
	assert_refused(test_run(DSBENCH("read", test_path("."))), 1, "neither a regular file");
	assert_refused(test_run(DSBENCH("read", test_write_file("empty", "", 0))), 1, "is empty");
	assert_refused(test_run(DSBENCH("load", write_noise("noise", 9000))), 1, "noise");
	assert_refused(test_run(DSBENCH("compare", test_path("missing"))), 1, "No such file");
}

Test(usage, buffers_past_the_machines_memory_are_refused)
{
	assert_refused(test_run(DSBENCH("read", write_noise("file", 1 << 20), "--size", "1M", "--depth",
					"65536", "--queues", "256", "--clients", "1024")),
		       1, "lower --depth");
}

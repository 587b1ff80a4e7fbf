#include "base/util.h"
#include "base/version.h"
#include "tests/pack/run.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char *input, *output;

static void make_folders(void)
{
	input = test_path("in");
	output = test_path("out/a.dspk");
	run_write_text("in/b", "two");
	run_write_text("in/a", "one");
	run_write_text("in/sub/c d", "three");
	cr_assert_eq(mkdir(test_path("out"), 0755), 0);
}

TestSuite(create, .init = make_folders);

static void check_same_bytes(const char *path, const char *other)
{
	size_t size, other_size;
	const char *bytes = test_read_file(path, &size), *other_bytes = test_read_file(other, &other_size);

	cr_assert(size == other_size && memcmp(bytes, other_bytes, size) == 0);
}

Test(create, names_files_and_sorts_them_however_the_inputs_are_spelled)
{
	char *single = run_write_text("elsewhere/a.txt", "four"), *again = test_path("again.dspk");

	run_dspack(0, "", "create", output, input, single);
	cr_assert_str_eq(run_list_names(output), "a\na.txt\nb\nsub/c d\n");
	run_dspack(0, "", "create", "--threads=5", again, single, test_path("in//"));
	check_same_bytes(output, again);
	cr_assert_eq(chdir(input), 0);
	run_dspack(0, "", "create", "../again.dspk", ".", "../elsewhere/a.txt");
	check_same_bytes(output, again);
}

Test(create, refuses_names_that_clash)
{
	run_dspack(1, test_format("two assets are named 'a': %s/a and ", input), "create", output, input,
		   run_write_text("a", ""));
	run_dspack(1, "'sub' would be both a file and a folder", "create", output, input,
		   run_write_text("sub", ""));
	cr_assert_str_empty(run_folder_names(test_path("out")));
}

Test(create, follows_links_and_leaves_out_special_files)
{
	run_write_text("elsewhere/e", "");
	cr_assert(symlink("a", test_path("in/link")) == 0 &&
		  symlink("../elsewhere", test_path("in/far")) == 0);
	cr_assert_eq(mkfifo(test_path("in/fifo"), 0600), 0);
	run_dspack(0, "in/fifo: it is neither", "create", output, input);
	cr_assert_str_eq(run_list_names(output), "a\nb\nfar/e\nlink\nsub/c d\n");

	run_dspack(1, "in/fifo: it is neither", "create", output, test_path("in/fifo"));
	run_dspack(1, "missing: No such file", "create", output, test_path("missing"));
	cr_assert_eq(symlink("..", test_path("in/sub/up")), 0);
	run_dspack(1, "sub/up: it leads back", "create", output, input);
	cr_assert_eq(symlink("nowhere", test_path("elsewhere/broken")), 0);
	run_dspack(1, "broken: it is a symbolic link to nothing", "create", output, test_path("elsewhere"));
}

Test(create, never_packs_its_own_output)
{
	char *inside = test_path("in/sub/a.dspk");

	run_dspack(0, "", "create", output, input);
	run_dspack(0, "", "create", inside, input);
	run_dspack(0, "the archive being written", "create", inside, input);
	check_same_bytes(inside, output);
	run_dspack(1, "the archive being written", "create", output, output);
}

Test(create, spares_an_input_that_stands_where_the_output_should)
{
	run_dspack(1, "will not replace", "create", test_path("in/a"), test_path("in/b"));
	cr_assert_str_eq(test_read_file(test_path("in/a"), NULL), "one");
	for (int round = 0; round < 2; round++)
		run_dspack(0, "", "create", test_path("out/any.name"), input);
}

Test(create, an_archive_keeps_the_rights_of_the_one_that_it_replaces)
{
	static const mode_t modes[] = {0600, 0664, 0440};
	/* Only root can give a file away. */
	uid_t owner = geteuid() ? geteuid() : 1234;
	gid_t group = geteuid() ? getegid() : 5678;
	struct stat status;

	umask(022);
	run_dspack(0, "", "create", output, input);
	cr_assert(stat(output, &status) == 0 && (status.st_mode & 07777) == 0644);
	for (size_t i = 0; i < DSTOR_COUNT_OF(modes); i++) {
		cr_assert(chown(output, owner, group) == 0 && chmod(output, modes[i]) == 0);
		run_dspack(0, "", "create", output, input);
		cr_assert_eq(stat(output, &status), 0);
		cr_assert_eq(status.st_mode & 07777, modes[i]);
		cr_assert(status.st_uid == owner && status.st_gid == group);
	}
}

Test(create, the_report_never_replaces_the_archive)
{
	char *odd = test_path("out/a.json");

	run_dspack(1, "it is the archive", "create", "--report", odd, odd, input);
	run_dspack(1, "it is the archive", "create", "--report", test_path("out/./a.dspk"), output, input);
	cr_assert_str_eq(run_list_names(output), "a\nb\nsub/c d\n");
}

Test(create, reads_an_order_file_as_people_save_it)
{
	static const char *const spellings[] = {
		"sub/c d\nb\n",	       "sub/c d\r\nb\r\n",	   "sub/c d\rb",
		"sub/c d\nb",	       "\xef\xbb\xbfsub/c d\r\nb", "\n\nsub/c d\n \t\n\nb\n\n",
		"  sub/c d \nb\t\r\n",
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(spellings); i++) {
		run_dspack(0, "", "create", "--order", run_write_text("order", spellings[i]), output, input);
		cr_assert_str_eq(run_list_names(output), "sub/c d\nb\na\n", "spelling %zu", i);
	}
	run_write_text("in/b ", "");
	run_dspack(0, "", "create", "--order", run_write_text("order", "b \n"), output, input);
	cr_assert_str_eq(run_list_names(output), "b \na\nb\nsub/c d\n");
	run_dspack(0, "", "create", "--order", run_write_text("order", ""), output, input);
	cr_assert_str_eq(run_list_names(output), "a\nb\nb \nsub/c d\n");
}

Test(create, says_what_is_wrong_with_an_order_file)
{
	run_dspack(1, "order:3: no asset is named 'c d'", "create", "--order",
		   run_write_text("order", "a\r\n\r\nc d\r\n"), output, input);
	run_dspack(1, "order:3: 'a' is already on line 1", "create", "--order",
		   run_write_text("order", "a\nb\na"), output, input);
	run_dspack(1, "save it as UTF-8", "create", "--order", test_write_file("order", "\377\376a\0", 4),
		   output, input);
	run_dspack(1, "Is a directory", "create", "--order", input, output, input);
}

#define COMPOSED "caf\u00e9"
#define DECOMPOSED "cafe\u0301"

Test(create, an_order_file_may_have_another_normal_form)
{
	run_write_text("in/" DECOMPOSED "1", "");
	run_write_text("in/" COMPOSED "2", "");
	run_dspack(0, "1 name not in Unicode's composed form (NFC), such as '" DECOMPOSED "1'", "create",
		   "--order", run_write_text("order", DECOMPOSED "2\n " COMPOSED "1\n"), output, input);
	cr_assert_str_eq(run_list_names(output), COMPOSED "2\n" DECOMPOSED "1\na\nb\nsub/c d\n");

	run_write_text("twins/" COMPOSED COMPOSED, "");
	run_write_text("twins/" DECOMPOSED DECOMPOSED, "");
	run_dspack(0, "", "create", "--order", run_write_text("order", COMPOSED COMPOSED), output,
		   test_path("twins"));
	cr_assert_str_eq(run_list_names(output), COMPOSED COMPOSED "\n" DECOMPOSED DECOMPOSED "\n");
	run_dspack(1, "could be either of two assets", "create", "--order",
		   run_write_text("order", COMPOSED DECOMPOSED), output, test_path("twins"));
}

Test(create, a_pattern_matches_characters_in_any_normal_form_and_case)
{
	static const struct {
		const char *pattern, *name;
		bool matches;
	} cases[] = {
		{COMPOSED ".*", DECOMPOSED ".x", true},
		{DECOMPOSED ".*", COMPOSED ".x", true},
		{"**/" COMPOSED "/*", DECOMPOSED "/x", true},
		{"CAF\u00c9", DECOMPOSED, true},
		{"caf?", DECOMPOSED, true},
		{"caf[\u00e8\u00e9]", DECOMPOSED, true},
		{"\ud55c", "\u1112\u1161\u11ab", true},
		{"*.X", "caf\xe9.x", true},
		{"cafe*", DECOMPOSED, false},
		{"caf\u00e8", DECOMPOSED, false},
	};

	setenv("LC_ALL", "C", true);
	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		char *rules = run_write_text("rules", test_format("[{\"match\": \"%s\"}]", cases[i].pattern));

		run_write_text(test_format("%zu/%s", i, cases[i].name), "");

		const char *said = run_dspack(0, "", "create", "--rules", rules, output,
					      test_path(test_format("%zu", i)))
					   .err;

		cr_assert_eq(!strstr(said, "no asset met"), cases[i].matches, "%s: %s", cases[i].pattern,
			     said);
	}
}

Test(create, wrong_usage_exits_with_2)
{
	run_check(test_run(TEST_ARGS("pack/dspack")), 2, "a command is missing", __LINE__);
	run_dspack(2, "unknown command 'pack'", "pack");
	run_dspack(2, "needs the archive", "create", output);
	run_dspack(2, "cannot go to standard output", "create", "-", input);
	run_dspack(2, "--codec: 'gzip'", "create", "--codec", "gzip", output, input);
	run_dspack(2, "--stream-size: '33M'", "create", "--stream-size", "33M", output, input);
	run_dspack(2, "--stream-size: '0'", "create", "--stream-size", "0", output, input);
	run_dspack(2, "--level: a level needs", "create", "--level", "3", output, input);
	run_dspack(2, "--level: zlib has the levels 1 to 12", "create", "--codec=zlib", "--level=13", output,
		   input);
	run_dspack(2, "--target: 'npu'", "create", "--target=npu", output, input);
	run_dspack(2, "dspack: a GPU cannot decode zstd", "create", "--target=gpu", "--codec=zstd",
		   "--level=3", output, input);
	run_dspack(2, "needs an archive", "verify");
	run_dspack(2, "is a second", "list", output, output);
	run_dspack(2, "-o DIR", "extract", output);
	cr_assert(strstr(run_dspack(0, "", "create", "--help").out, "--stream-size"));
	cr_assert_str_eq(run_dspack(0, "", "--version").out, "dspack " DSTOR_VERSION "\n");
}

static void check_only_the_older_archive_is_there(void)
{
	cr_assert_str_eq(run_folder_names(test_path("out")), "a.dspk\n");
	cr_assert_str_eq(test_read_file(output, NULL), "older");
}

/* The disk fills among the streams, and then within the last bytes of the index. */
static void check_full_disk(void)
{
	char *noise = test_alloc(1 << 20);
	struct rlimit before;
	struct stat whole;

	test_fill(noise, 1 << 20, test_seed());
	test_write_file("in/noise", noise, 1 << 20);
	run_dspack(0, "", "create", output, input);
	cr_assert(stat(output, &whole) == 0 && getrlimit(RLIMIT_FSIZE, &before) == 0);
	run_write_text("out/a.dspk", "older");

	const rlim_t limits[] = {300000, whole.st_size - 1};

	for (size_t i = 0; i < DSTOR_COUNT_OF(limits); i++) {
		cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limits[i], before.rlim_max}), 0);
		run_dspack(1, "a.dspk: File too large", "create", output, input);
		check_only_the_older_archive_is_there();
	}
}

Test(create, a_full_disk_leaves_the_older_archive)
{
	check_full_disk();
}

Test(create, a_full_disk_leaves_no_hidden_file)
{
	run_without_unnamed_files();
	check_full_disk();
}

Test(create, a_full_disk_names_the_texture_that_was_being_encoded)
{
	struct rlimit before;

	if (!HAS_IMAGE_LIBRARIES)
		cr_skip_test("this build has no image libraries");
	/* 128x128 texels of grey, in runs of 128. */
	uint8_t tga[18 + 2 * 128] = {[2] = 11, [12] = 128, [14] = 128, [16] = 8};

	memset(tga + 18, 0xff, sizeof(tga) - 18);
	test_write_file("in/e.tga", tga, sizeof(tga));
	run_write_text("out/a.dspk", "older");
	cr_assert_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){9999, before.rlim_max}), 0);
	run_dspack(1, "the encoded e.tga in the archive's folder: File too large", "create", "--format=rgba8",
		   output, input);
	check_only_the_older_archive_is_there();
}

static bool is_writing(pid_t pid)
{
	char path[64], target[4096];

	for (int fd = 3; fd < 64; fd++) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);

		ssize_t size = readlink(path, target, sizeof(target));

		if (size > 0 &&
		    (memmem(target, size, "/out/#", 6) || memmem(target, size, "/out/.dspack-", 13)))
			return true;
	}
	return false;
}

static void check_signal(int number)
{
	run_write_text("out/a.dspk", "older");
	cr_assert_eq(truncate(run_write_text("in/endless", ""), 256 * DSTOR_GIB), 0);
	/* A test in the background inherits SIGINT as ignored. */
	signal(number, SIG_DFL);

	struct test_process process = test_start(DSPACK("create", output, input));

	while (!is_writing(process.pid))
		usleep(1000);
	kill(process.pid, number);
	cr_assert_eq(test_finish(process).status, 128 + number);
	check_only_the_older_archive_is_there();
}

Test(create, a_signal_leaves_the_older_archive, .timeout = 120)
{
	check_signal(SIGINT);
}

Test(create, a_signal_leaves_no_hidden_file, .timeout = 120)
{
	run_without_unnamed_files();
	check_signal(SIGINT);
	check_signal(SIGTERM);
	check_signal(SIGHUP);
}

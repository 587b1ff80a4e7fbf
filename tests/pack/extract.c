/* extract, and verify, which loads in the same way. */
#include "base/cleanup.h"
#include "base/io.h"
#include "tests/archive/forge.h"
#include "tests/pack/run.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

TestSuite(extract, .init = run_host_start, .fini = run_host_stop);

#define check_extract(status, words, archive) \
	run_dspack(status, words, "extract", "--host", run_host, archive, "-o", test_path("out"))
#define check_verify(status, words, archive) run_dspack(status, words, "verify", "--host", run_host, archive)

static char *pack_input(const char *codec, const char *stream_size)
{
	char *archive = test_path("a.dspk");

	run_dspack(0, "", "create", "--codec", codec, "--stream-size", stream_size, archive, test_path("in"));
	return archive;
}

static void write_input(const char *name, size_t size, void (*fill)(void *, size_t, uint64_t))
{
	char *data = test_alloc(size);

	if (fill)
		fill(data, size, test_seed() + size);
	test_write_file(test_format("in/%s", name), data, size);
}

static void check_same_trees(const char *a, const char *b)
{
	struct test_result result = test_run(TEST_ARGS("/usr/bin/env", "diff", "-r", a, b));

	cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(extract, gives_back_every_byte_under_every_name)
{
	static const char *const ways[][2] = {
		{"auto", "256K"}, {"none", "4095"}, {"zlib", "64K"},
		{"zstd", "32M"},  {"lz4", "1000"},  {"gdeflate", "200K"},
	};

	write_input("empty", 0, NULL);
	write_input("zeros", 128 << 10, NULL);
	write_input("with space/ and more ", 65535, test_fill);
	write_input("with space/-dash", 65537, test_fill_compressible);
	write_input("地図/текстура/ملف 🎮.bin", (5 << 20) + 1, test_fill_compressible);
	write_input("latin1 \xe9/line\nbreak\\", 17, test_fill);
	write_input(memset(test_alloc(256), 'n', 255), 1, test_fill);

	for (size_t i = 0; i < DSTOR_COUNT_OF(ways); i++) {
		char *archive = pack_input(ways[i][0], ways[i][1]);
		char *folder = test_path(test_format("new/%zu/", i));

		cr_assert(strstr(check_verify(0, "", archive).out, "Verified 7 assets"));
		run_dspack(0, "", "extract", "--host", run_host, "-o", folder, archive);
		check_same_trees(test_path("in"), folder);
	}
}

Test(extract, keeps_the_bytes_at_the_edges_of_holes)
{
	static const uint64_t marks[] = {(64 << 10) - 1, 192 << 10, (1 << 20) + 5};
	DSTOR_CLEANUP(dstor_closep) int fd = open(run_write_text("in/sparse", ""), O_WRONLY | O_CLOEXEC);

	for (size_t i = 0; i < DSTOR_COUNT_OF(marks); i++)
		assert_ok(dstor_pwrite_all(fd, "x", 1, marks[i]));
	cr_assert_eq(ftruncate(fd, 2 << 20), 0);
	check_extract(0, "", pack_input("lz4", "64K"));
	check_same_trees(test_path("in"), test_path("out"));
}

Test(extract, gives_back_real_textures)
{
	char *textures = test_data_path("textures/dds"), *archive = test_path("a.dspk");

	run_dspack(0, "", "create", "--codec=lz4", "--level=1", archive, textures);
	check_extract(0, "", archive);
	check_same_trees(textures, test_path("out"));
}

Test(extract, a_file_past_4_gib_passes_in_bounded_memory)
{
	static const uint64_t marks[] = {0, 4 * DSTOR_GIB - 3, 4 * DSTOR_GIB + DSTOR_MIB};
	DSTOR_CLEANUP(dstor_closep) int in = open(run_write_text("in/huge", ""), O_WRONLY | O_CLOEXEC);
	struct rusage usage;
	struct stat status;

#ifdef __SANITIZE_THREAD__
	cr_skip_test("ThreadSanitizer takes minutes over 4 GiB");
#endif
	for (size_t i = 0; i < DSTOR_COUNT_OF(marks); i++)
		assert_ok(dstor_pwrite_all(in, &(uint64_t){~marks[i]}, 8, marks[i]));
	check_extract(0, "", pack_input("none", "256K"));

	DSTOR_CLEANUP(dstor_closep) int out = open(test_path("out/huge"), O_RDONLY | O_CLOEXEC);

	cr_assert(fstat(out, &status) == 0 && (uint64_t)status.st_size == marks[2] + 8);
	for (size_t i = 0; i < DSTOR_COUNT_OF(marks); i++) {
		uint64_t mark;

		assert_ok(dstor_pread_all(out, &mark, 8, marks[i]));
		cr_assert_eq(mark, ~marks[i]);
	}
	cr_assert(getrusage(RUSAGE_CHILDREN, &usage) == 0 && usage.ru_maxrss < 512 << 10, "%ld KiB",
		  usage.ru_maxrss);
}

static void check_damaged_assets(void)
{
	write_input("a", 100, test_fill);
	write_input("b", 6 << 20, test_fill);
	write_input("c", 200, test_fill);
	write_input("d\033", 300, test_fill);

	char *archive = pack_input("none", "64K");
	struct forgery forgery = forge_read(archive);

	forge_flip(archive, forgery.streams[1 + 80].offset, 0);
	forge_flip(archive, forgery.streams[forgery.assets[3].first_stream].offset, 0);

	const char *lines[] = {
		"dspack: b: stream 80 is damaged: ",
		"dspack: d\\x1b: stream 0 is damaged: ",
		test_format("dspack: 2 of the 4 assets in %s failed", archive),
	};
	char *messages = check_verify(1, "", archive).err;

	cr_assert(strstr(messages, test_format("65536 bytes at offset %zu: source_crc: the CRC is ",
					       (size_t)forgery.streams[1 + 80].offset)));
	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++) {
		const char *line = strsep(&messages, "\n");

		cr_assert(line && strncmp(line, lines[i], strlen(lines[i])) == 0, "%s", line);
	}
	cr_assert_str_empty(messages);

	run_write_text("out/a", "older");
	run_write_text("out/d\033", "older");
	check_extract(1, "b: stream 80 is damaged", archive);
	cr_assert_str_eq(run_folder_names(test_path("out")), "a\nc\nd\033\n");
	cr_assert_str_eq(test_read_file(test_path("out/d\033"), NULL), "older");
	check_same_trees(test_path("in/a"), test_path("out/a"));
	check_same_trees(test_path("in/c"), test_path("out/c"));
}

Test(extract, names_a_damaged_asset_and_goes_on)
{
	check_damaged_assets();
}

Test(extract, leaves_no_hidden_file_for_a_damaged_asset)
{
	run_without_unnamed_files();
	check_damaged_assets();
}

Test(extract, saves_what_a_damaged_index_still_describes)
{
	run_write_text("in/a", "first");
	write_input("b", 16 * 10000, test_fill);
	run_write_text("in/c", "last");

	char *archive = pack_input("none", "16");

	forge_flip(archive, forge_read(archive).header->index_offset + 200000, 0);
	check_verify(1, "dspack: b: ", archive);
	check_extract(1, "its index fails its check", archive);
	cr_assert_str_eq(run_folder_names(test_path("out")), "a\nc\n");
}

Test(extract, refuses_a_name_that_leaves_the_folder_or_is_taken)
{
	const char *const names[] = {
		"../outside/x", "b/../../outside/x", test_path("outside/x"), "..", "b/", "a"};

	run_write_text("in/a", "fine");
	run_write_text(test_format("in/%0200d/%0200d", 1, 1), "hostile");
	cr_assert_eq(mkdir(test_path("outside"), 0755), 0);
	run_dspack(0, "", "create", "--order", run_write_text("order", "a"), test_path("a.dspk"),
		   test_path("in"));

	for (size_t i = 0; i < DSTOR_COUNT_OF(names); i++) {
		struct forgery forgery = forge_read(test_path("a.dspk"));

		forge_rename(&forgery, 1, names[i]);

		char *archive = forge_save(&forgery, "hostile.dspk");

		check_verify(1, "1 of the 2 assets", archive);
		check_extract(1, test_format("dspack: %s: ", names[i]), archive);
		cr_assert_str_eq(run_folder_names(test_path("out")), "a\n");
		cr_assert_str_eq(test_read_file(test_path("out/a"), NULL), "fine");
		cr_assert_str_empty(run_folder_names(test_path("outside")));
	}
}

Test(extract, writes_through_no_link_that_is_already_there)
{
	char *victim = run_write_text("outside/victim", "untouched");

	run_write_text("in/deep/folder/victim", "new");
	run_write_text("in/hard", "new");
	run_write_text("in/soft", "new");
	run_write_text("in/taken", "new");
	run_write_text("out/deep/kept", "");
	run_write_text("out/taken/kept", "");
	cr_assert(symlink("../../outside", test_path("out/deep/folder")) == 0 &&
		  symlink(victim, test_path("out/soft")) == 0 && link(victim, test_path("out/hard")) == 0);

	cr_assert(strstr(check_extract(1, "'folder' is in the way", pack_input("none", "1K")).err,
			 "taken: cannot write it: Is a directory"));
	cr_assert_str_eq(test_read_file(victim, NULL), "untouched");
	cr_assert_str_eq(test_read_file(test_path("out/soft"), NULL), "new");
	cr_assert_str_eq(test_read_file(test_path("out/hard"), NULL), "new");
	cr_assert_str_eq(run_folder_names(test_path("out")), "deep\nhard\nsoft\ntaken\n");
}

Test(extract, a_file_that_does_not_fit_is_not_left_in_part)
{
	struct rlimit limit;

	write_input("large", 12 << 20, test_fill);
	run_write_text("in/small", "fits");

	char *archive = pack_input("none", "1M");

	/* The limit also binds shared memory, so it must leave room for the buffers. */
	cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = 10 << 20;
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
	check_extract(1, "large: cannot write it: File too large", archive);
	cr_assert_str_eq(run_folder_names(test_path("out")), "small\n");
}

Test(extract, makes_no_folder_for_what_is_no_archive)
{
	check_extract(1, "is not a dstor archive", run_write_text("text", "text"));
	cr_assert_eq(access(test_path("out"), F_OK), -1);
}

#include "tests/archive/forge.h"
#include "tests/pack/run.h"

static char *pack_input(void)
{
	char *archive = test_path("a.dspk");

	run_dspack(0, "", "create", "--codec=zlib", "--stream-size=1K", archive, test_path("in"));
	return archive;
}

Test(list, json_says_where_each_stream_lies)
{
	char data[1024 + 100] = {0};

	test_fill(data + 1024, 100, test_seed());
	test_write_file("in/a", data, sizeof(data));
	run_write_text("in/empty", "");

	char *archive = pack_input();
	const char *bytes = test_read_file(archive, NULL), *codecs[2];
	json_int_t size, stored, offsets[2], stored_sizes[2], sizes[2], position, crc;
	json_error_t error;

	cr_assert_eq(json_unpack_ex(run_list(archive), &error, 0,
				    "[{sI sI s[{sI sI sI ss} {sI sI sI ss sI sI}!]} {s[!]}!]", "size", &size,
				    "stored_size", &stored, "streams", "offset", &offsets[0], "stored_size",
				    &stored_sizes[0], "size", &sizes[0], "codec", &codecs[0], "offset",
				    &offsets[1], "stored_size", &stored_sizes[1], "size", &sizes[1], "codec",
				    &codecs[1], "position", &position, "crc32", &crc, "streams"),
		     0, "%s", error.text);
	cr_assert(size == 1124 && stored == stored_sizes[0] + 100 && sizes[0] == 1024 && sizes[1] == 100);
	cr_assert(strcmp(codecs[0], "zlib") == 0 && bytes[offsets[0]] == 0x78);
	cr_assert(strcmp(codecs[1], "none") == 0 && position == 1024 && stored_sizes[1] == 100);
	cr_assert_arr_eq(bytes + offsets[1], data + 1024, 100);
	cr_assert_eq(crc, libdeflate_crc32(0, data + 1024, 100));
	cr_assert(strstr(run_dspack(0, "", "list", archive).out,
			 " 2 file                     zlib:1,none:1            a\n"));
}

Test(list, any_name_stays_text)
{
	run_write_text("in/\033[2J\"\\\n地", "");
	run_write_text("in/caf\xe9", "");

	char *archive = pack_input();
	json_t *assets = run_list(archive);
	const char *text = run_dspack(0, "", "list", archive).out;

	cr_assert_null(json_object_get(json_array_get(assets, 0), "name_hex"));
	cr_assert_str_eq(json_string_value(json_object_get(json_array_get(assets, 1), "name_hex")),
			 "636166e9");
	cr_assert_str_eq(run_list_names(archive), "\033[2J\"\\\n地\ncaf\\xe9\n");
	cr_assert(strstr(text, " \\x1b[2J\"\\\\x0a地\n") && strstr(text, " caf\\xe9\n"), "%s", text);
}

Test(list, goes_on_past_a_damaged_record)
{
	run_write_text("in/a", "one");
	run_write_text("in/b", "two");

	struct forgery forgery = forge_read(pack_input());

	forgery.streams[0].offset = 0;

	struct test_result result =
		run_dspack(1, "dspack: a: ", "list", "--json", forge_save(&forgery, "bad.dspk"));
	json_auto_t *listing = json_of(result.out);

	cr_assert_eq(json_array_size(json_object_get(listing, "assets")), 1);
	run_dspack(1, "is not a dstor archive", "list", test_path("in/a"));
}

Test(list, output_that_cannot_be_written_is_a_failure)
{
	run_write_text("in/a", "one");
	run_check(test_run(TEST_ARGS("/bin/sh", "-c", "exec \"$0\" list \"$1\" >/dev/full", DSPACK_PATH,
				     pack_input())),
		  1, "cannot write to standard output", __LINE__);
}

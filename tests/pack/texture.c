/* Textures through create, list, verify and extract. */
#include "tests/archive/forge.h"
#include "tests/pack/run.h"
#include "tests/texture/made.h"

#include <glob.h>

TestSuite(texture, .init = run_host_start, .fini = run_host_stop);

static char *write_made(const char *name, struct made made)
{
	return test_write_file(name, made.bytes, made.size);
}

static void check_file(const char *path, struct made expected)
{
	size_t size;
	const void *bytes = test_read_file(path, &size);

	cr_assert(size == expected.size && memcmp(bytes, expected.bytes, size) == 0, "%s is wrong", path);
}

static void extract(const char *archive)
{
	run_dspack(0, "", "extract", "--host", run_host, archive, "-o", test_path("out"));
}

static json_t *first_asset(const char *archive, const char *key)
{
	return json_object_get(json_array_get(run_list(archive), 0), key);
}

Test(texture, comes_back_byte_for_byte_at_any_thread_count)
{
	static const char *const ways[][3] = {
		{"--codec=lz4", "--streams=tiles", "--layout=rows"},
		{"--codec=none", "--streams=mips", "--layout=swizzle"},
		{"--codec=bcpack", "--streamable-mips=0", "--layout=swizzle"},
		{"--codec=none", "--streamable-mips=1", "--stream-size=200K"},
	};
	struct recipe recipes[16] = {
		{"BC1_UNORM", 64, 64, .layers = 3, .mips = 9}, /* mips to spare */
		{"BC3_UNORM", 300, 300, .extra = 700000},      /* too much to keep in the index */
		{"BC5_UNORM", 300, 300, .kind = MADE_KTX2_ZLIB, .extra = 70000}, /* likewise */
		{"R32G32B32A32_FLOAT", 130 * 64 + 1, 64, .mips = 1}, /* wider than extract holds at once */
	};
	struct made plain[DSTOR_COUNT_OF(recipes)];
	char *archive = test_path("a.dspk");
	uint64_t state = test_seed();

	for (size_t i = 0; i < DSTOR_COUNT_OF(recipes); i++) {
		if (!recipes[i].format)
			recipes[i] = made_random_recipe(&state);
		write_made(test_format("in/%zu%s", i, made_extension(&recipes[i])), made_file(&recipes[i]));
		recipes[i].kind = recipes[i].kind == MADE_DX10 ? MADE_DX10 : MADE_KTX2;
		plain[i] = made_file(&recipes[i]);
	}
	for (size_t way = 0; way < DSTOR_COUNT_OF(ways); way++) {
		const char *const *options = ways[way];
		struct made first;

		run_dspack(0, "", "create", options[0], options[1], options[2], "--threads=1", archive,
			   test_path("in"));
		first.bytes = test_read_file(archive, &first.size);
		run_dspack(0, "", "create", options[0], options[1], options[2], "--threads=5", archive,
			   test_path("in"));
		check_file(archive, first);

		extract(archive);
		for (size_t i = 0; i < DSTOR_COUNT_OF(recipes); i++)
			check_file(test_path(test_format("out/%zu%s", i, made_extension(&recipes[i]))),
				   plain[i]);
	}
	cr_assert_null(strstr(run_folder_names(test_path("")), ".dspack"));
}

Test(texture, the_options_decide_the_streams)
{
	static const struct {
		const char *options[2];
		size_t streams;
	} ways[] = {
		{{"--streams=tiles", "--layout=rows"}, 86},
		{{"--streamable-mips=1", "--layout=swizzle"}, 65},
		{{"--streams=mips", "--stream-size=64K"}, 5},
		{{"--streams=mips", "--streamable-mips=2"}, 3},
		{{"--stream-size=256K", "--streamable-mips=99"}, 23},
		{{"--stream-size=1K", "--streams=tiles"}, 86},
		{{"--no-textures", "--streams=mips"}, 22},
	};
	char *input = write_made("a.DDS", made_file(&(struct recipe){"BC7_UNORM", 2048, .height = 2048}));
	char *archive = test_path("a.dspk");

	for (size_t i = 0; i < DSTOR_COUNT_OF(ways); i++) {
		run_dspack(0, "", "create", "--codec=none", ways[i].options[0], ways[i].options[1], archive,
			   input);
		cr_assert_eq(json_array_size(first_asset(archive, "streams")), ways[i].streams, "way %zu", i);
	}
	run_dspack(2, "--streams", "create", "--streams=rows", archive, input);
	run_dspack(2, "--layout", "create", "--layout=tiles", archive, input);
	run_dspack(2, "--optimize", "create", "--optimize=both", archive, input);
}

Test(texture, a_mip_that_passes_32_mib_is_cut_between_tiles)
{
	struct made file = made_file(&(struct recipe){"BC7_UNORM", 8192, 4100, .mips = 1});
	char *archive = test_path("a.dspk");
	json_int_t sizes[2];

	run_dspack(0, "", "create", "--codec=none", "--streams=mips", archive, write_made("a.dds", file));
	cr_assert_eq(json_unpack(first_asset(archive, "streams"), "[{sI}{sI}!]", "size", &sizes[0], "size",
				 &sizes[1]),
		     0);
	cr_assert(sizes[0] == 32 << 20 && sizes[1] == 32 << 16);
	extract(archive);
	check_file(test_path("out/a.dds"), file);
}

Test(texture, list_describes_it_and_what_was_chosen)
{
	struct made file = made_file(&(struct recipe){"BC1_UNORM", 512, 512, .layers = 6, .is_cube = true});
	char *archive = test_path("a.dspk");
	json_auto_t *expected = json_pack(
		"{ss si si si si si si si si sb ss s[iii] si}", "format", "BC1_UNORM", "dxgi_format", 71,
		"vulkan_format", 133, "dimensions", 2, "width", 512, "height", 512, "depth", 1, "mips", 10,
		"layers", 6, "cube", 1, "layout", "swizzle", "tile", 512, 256, 1, "tiled_mips", 1);

	/* Blocks with one first colour and nothing else in common: only a shuffle makes a run of that. */
	test_fill(file.bytes + 148, file.size - 148, test_seed());
	for (size_t block = 148; block < file.size; block += 8)
		memset(file.bytes + block, 0, 2);
	run_dspack(0, "", "create", "--codec=lz4", "--shuffle", "--layout=swizzle", archive,
		   write_made("a.dds", file));
	cr_assert_str_eq(json_string_value(first_asset(archive, "kind")), "texture");
	cr_assert(json_equal(first_asset(archive, "texture"), expected));

	const char *text = run_dspack(0, "", "list", archive).out;

	cr_assert(strstr(text, " 18 BC1_UNORM:512x512[6] ") && strstr(text, " shuffle+lz4 "), "%s", text);
}

Test(texture, what_cannot_be_tiled_is_a_plain_file_with_a_note)
{
	struct made files[] = {
		made_file(&(struct recipe){"ASTC_6X6_UNORM", 100, .height = 100}),
		made_file(&(struct recipe){"R8G8B8_UNORM", 100, 100, .kind = MADE_KTX2_ZSTD}),
	};
	char *archive = test_path("a.dspk");

	write_made("in/a.dds", files[0]);
	write_made("in/b.ktx2", files[1]);
	run_write_text("in/c.txt", "DDS files are not the only ones that start like this.");

	struct test_result result = run_dspack(
		0, "a.dds: its format, ASTC_6X6_UNORM, cannot be tiled, so it is kept as a plain file",
		"create", archive, test_path("in"));

	cr_assert(strstr(result.err, "b.ktx2: its format, R8G8B8_UNORM,") && !strstr(result.err, "c.txt"));
	cr_assert_str_eq(json_string_value(first_asset(archive, "kind")), "file");
	extract(archive);
	check_file(test_path("out/a.dds"), files[0]);
	check_file(test_path("out/b.ktx2"), files[1]);
}

Test(texture, damage_is_an_error_that_names_the_file_and_the_cause)
{
	struct made dds = made_file(&(struct recipe){"BC1_UNORM", 64, .height = 64});
	struct made ktx2 = made_file(&(struct recipe){"BC1_UNORM", 2048, 512, .kind = MADE_KTX2_ZLIB});
	char *archive = test_path("out/a.dspk");

	run_write_text("out/other", "");
	ktx2.bytes[ktx2.size - 1] ^= 1;
	run_dspack(1, "bad.ktx2 is damaged: its level 0 does not decompress", "create", "--threads=4",
		   archive, write_made("bad.ktx2", ktx2));
	run_dspack(1, "short.dds is damaged: it is cut short: 7 bytes are missing", "create", archive,
		   test_write_file("short.dds", dds.bytes, dds.size - 7));
	run_dspack(1, "text.dds is damaged: it starts like neither", "create", archive,
		   run_write_text("text.dds", "version 1"));
	cr_assert_str_eq(run_folder_names(test_path("out")), "other\n");

	run_dspack(0, "", "create", "--no-textures", archive, test_path("short.dds"));
	dds.words[DDS_MIPS] = 12;
	run_dspack(0, "many.dds: it claims 12 mips", "create", archive, write_made("many.dds", dds));
}

Test(texture, a_file_that_cannot_be_rebuilt_fails_to_verify)
{
	static const size_t fields[] = {
		offsetof(struct dstor_pack_texture, file_size),
		offsetof(struct dstor_pack_texture, gap_count),
		offsetof(struct dstor_pack_texture, places_offset) + 2,
		sizeof(struct dstor_pack_texture) + 2,		/* where mip 0 lies */
		sizeof(struct dstor_pack_texture) + 7 * 16 + 2, /* and the header */
	};
	char *archive = test_path("a.dspk");

	run_dspack(0, "", "create", archive,
		   write_made("a.dds", made_file(&(struct recipe){"BC1_UNORM", 64, .height = 64})));
	for (size_t i = 0; i < DSTOR_COUNT_OF(fields); i++) {
		struct forgery forgery = forge_read(archive);

		forgery.names[forgery.assets[0].metadata_offset + fields[i]]++;
		run_dspack(1, "do not add up", "verify", "--host", run_host,
			   forge_save(&forgery, "bad.dspk"));
	}
}

/* A supercompressed file and its plain equivalent make the same archive. */
Test(texture, the_sample_files_come_back)
{
	char *dds = test_data_path("formats/dds"), *ktx2 = test_data_path("formats/ktx2");
	char *archive = test_path("a.dspk");
	struct made original;
	glob_t found;

	run_dspack(0, "kept as a plain file", "create", "--codec=bcpack", archive, dds, ktx2);
	extract(archive);
	cr_assert_eq(glob(test_format("{%s,%s}/*", dds, ktx2), GLOB_BRACE, NULL, &found), 0);
	for (char **path = found.gl_pathv; *path; path++) {
		original.bytes = test_read_file(*path, &original.size);
		if (!strstr(*path, ".ktx2") || original.words[KTX2_SCHEME] < 2)
			check_file(test_path(test_format("out/%s", basename(*path))), original);
	}
	globfree(&found);

	original.bytes = test_read_file(archive, &original.size);
	run_dspack(0, "", "create", "--codec=bcpack", archive, test_path("out"));
	check_file(archive, original);
}

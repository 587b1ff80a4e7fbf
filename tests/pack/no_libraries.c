/* dspack as it is built without the image libraries. */
#include "base/util.h"
#include "tests/pack/run.h"

#include <unistd.h>

#define run_bare(status, words, ...)                                                                     \
	run_check(test_run(TEST_ARGS("tests/pack/dspack-no-libraries", __VA_ARGS__)), (status), (words), \
		  __LINE__)

static void make_inputs(void)
{
	run_write_texture("in/a.dds");
	run_write_text("in/b.png", "\x89PNG");
	cr_assert_eq(chdir(test_path(".")), 0);
}

TestSuite(no_libraries, .init = make_inputs);

Test(no_libraries, textures_and_plain_files_work_as_ever)
{
	run_bare(0, "", "encode", "in/a.dds", "-o", "in/c.ktx2", "--format=rgba16");
	run_bare(0, "", "create", "a.dspk", "in");
	run_dspack(0, "", "create", "usual.dspk", "in");

	size_t size, usual_size;
	const char *bytes = test_read_file("a.dspk", &size),
		   *usual = test_read_file("usual.dspk", &usual_size);

	cr_assert(size == usual_size && memcmp(bytes, usual, size) == 0);
	cr_assert(strstr(
		run_bare(0, "", "compare", "--host=embedded", "--json", "in/a.dds", "a.dspk:c.ktx2").out,
		"\"psnr\": null"));
}

Test(no_libraries, an_image_is_refused_with_the_library_that_it_needs)
{
	static const char *const images[][3] = {
		{"a.png", "\x89PNG", "libpng"},	 {"a.jpg", "\xff\xd8\xff", "libjpeg"},
		{"a.tga", "any", "stb_image"},	 {"a.hdr", "#?", "stb_image"},
		{"a.exr", "v/1\x01", "OpenEXR"},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(images); i++)
		run_bare(1,
			 test_format("%s: it needs %s, which this build lacks", images[i][0], images[i][2]),
			 "encode", run_write_text(images[i][0], images[i][1]), "-o", "in/new.dds");
	run_bare(1, "it needs libtiff", "view", test_write_file("a.tif", "II*", 4), "-o", "in/new.html");
	run_bare(1, "in/b.png: it needs libpng", "create", "in/new.dspk", "in", "--format=bc1");
	run_bare(1, "-Dimage_libraries=enabled", "export", "in/a.dds", "-o", "in/new.png");
	cr_assert_str_eq(run_folder_names("in"), "a.dds\nb.png\n");
}

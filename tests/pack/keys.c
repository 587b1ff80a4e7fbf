/* The JSON of release 1.0, which later ones may only add to. */
#include "tests/pack/run.h"

#include "tests/support/released.h"

static void check(const char *shape, const char *text)
{
	json_auto_t *json = json_of(text);

	assert_released("pack", shape, json);
}

static void make_inputs(void)
{
	run_write_texture("in/a.dds");
	run_write_text("in/\xff", "");
	cr_assert_eq(chdir(test_path(".")), 0);
}

TestSuite(keys, .init = make_inputs);

Test(keys, of_list_and_of_a_report)
{
	run_dspack(0, "", "create", "a.dspk", "in", "--report=report.json");
	check("listing", run_dspack(0, "", "list", "--json", "a.dspk").out);
	check("plain-report", test_read_file("report.json", NULL));
}

Test(keys, of_compare)
{
	run_dspack(0, "", "encode", "in/a.dds", "-o", "b.dds");
	cr_assert_eq(rename("b.dds", "\xff"), 0);
	check("comparison", run_dspack(0, "", "compare", "--json", "--normal-map", "in/a.dds", "\xff").out);
	check("comparison-of-equals", run_dspack(0, "", "compare", "--json", "in/a.dds", "in/a.dds").out);
}

Test(keys, about_images)
{
	if (!HAS_IMAGE_LIBRARIES)
		cr_skip_test("this build has no image libraries");
	run_dspack(0, "", "export", "in/a.dds", "-o", "a.png");
	run_write_text("rules.json",
		       "{\"rules\": [{\"match\": \"*.png\", \"format\": \"bc5\", \"normal-map\": true}]}");
	run_dspack(0, "", "create", "a.dspk", "a.png", "--rules=rules.json", "--report=report.json");
	check("encoding-report", test_read_file("report.json", NULL));
	check("comparison-with-source",
	      run_dspack(0, "", "compare", "--json", "--host=embedded", "a.png", "a.dspk:a.png").out);
}

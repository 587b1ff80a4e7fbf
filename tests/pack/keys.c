/* The JSON of release 1.0. A later one may add to these samples, but never drop a key or change its type. */
#include "tests/pack/run.h"

#define JSON(...) #__VA_ARGS__

/* clang-format off */
#define DIFFERENCE "\"psnr\": 1.0, \"ssim\": 1.0, \"largest_error\": 1.0, \"mean_square\": 1.0"
#define FIGURES DIFFERENCE ", \"peak\": 1.0, \"not_finite\": 1, \"mean_angle_degrees\": 1.0, " \
	"\"largest_angle_degrees\": 1.0, \"channels\": {\"r\": {" DIFFERENCE "}, \"g\": {" DIFFERENCE "}, " \
	"\"b\": {" DIFFERENCE "}, \"a\": {" DIFFERENCE "}}"

static const char listing[] = JSON({"assets": [
	{"name": "a.dds", "kind": "texture", "size": 1, "stored_size": 1,
	 "texture": {"format": "R8G8B8A8_UNORM", "dxgi_format": 1, "vulkan_format": 1, "dimensions": 1, "width": 1,
		     "height": 1, "depth": 1, "mips": 1, "layers": 1, "cube": false, "layout": "rows",
		     "tile": [1, 1, 1], "tiled_mips": 1},
	 "streams": [{"offset": 1, "stored_size": 1, "size": 1, "position": 1, "codec": "none", "crc32": 1}]},
	{"name": "", "name_hex": "ff", "kind": "file", "size": 1, "stored_size": 1, "streams": []}]});

static const char plain_report[] = JSON({"assets": [
	{"name": "a.dds", "inputs": [""], "rule": null, "rule_index": null, "size": 1, "stored_size": 1,
	 "codecs": {"none": 1}, "encoding": null},
	{"name": "", "name_hex": "ff"}]});

static const char encoding_report[] = JSON({"assets": [
	{"name": "a.png", "inputs": [""], "rule": "*.png", "rule_index": 1, "size": 1, "stored_size": 1, "codecs": {},
	 "encoding": {"format": "BC5_UNORM", "cached": false, "filter": "normal-map", "channels": "RG", "dropped": "BA",
		      "clamped": 1, "rdo": 1.0, "psnr": 1.0, "plain_psnr": 1.0, "visible_psnr": 1.0,
		      "lowest_psnr": 1.0}}]});

static const char comparison[] =
	"{" FIGURES ", \"mips\": [{" FIGURES ", " JSON("mip": 1, "width": 1, "height": 1, "depth": 1) "}], "
	JSON("a": {"name": "", "format": ""}, "b": {"name": "", "name_hex": "ff", "format": "BC7_UNORM"},
	     "layers": 1, "filter": null, "notes": [""]) "}";
/* clang-format on */

/* A number stands for any of its type, as does an empty string. Other values are meant as they are. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a sample */
static void check_value(json_t *sample, const json_t *got, const char *place)
{
	const char *key;
	json_t *part;
	size_t index;

	cr_assert(got && json_typeof(got) == json_typeof(sample), "%s is missing, or has another type",
		  place);
	if (json_string_length(sample))
		cr_assert_str_eq(json_string_value(got), json_string_value(sample), "%s", place);
	json_object_foreach(sample, key, part)
		check_value(part, json_object_get(got, key), test_format("%s.%s", place, key));
	json_array_foreach(sample, index, part)
		check_value(part, json_array_get(got, index), test_format("%s[%zu]", place, index));
}

static void check(const char *sample_text, const char *text)
{
	json_auto_t *sample = json_loads(sample_text, JSON_REJECT_DUPLICATES, NULL);
	json_auto_t *got = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	cr_assert_not_null(sample);
	check_value(sample, got, "");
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
	check(listing, run_dspack(0, "", "list", "--json", "a.dspk").out);
	check(plain_report, test_read_file("report.json", NULL));
}

Test(keys, of_compare)
{
	run_dspack(0, "", "encode", "in/a.dds", "-o", "b.dds");
	cr_assert_eq(rename("b.dds", "\xff"), 0);
	check(comparison, run_dspack(0, "", "compare", "--json", "--normal-map", "in/a.dds", "\xff").out);
	check(JSON({"psnr" : null}), run_dspack(0, "", "compare", "--json", "in/a.dds", "in/a.dds").out);
}

Test(keys, about_images)
{
	if (!HAS_IMAGE_LIBRARIES)
		cr_skip_test("this build has no image libraries");
	run_dspack(0, "", "export", "in/a.dds", "-o", "a.png");
	run_write_text("rules.json",
		       JSON({"rules" : [ {"match" : "*.png", "format" : "bc5", "normal-map" : true} ]}));
	run_dspack(0, "", "create", "a.dspk", "a.png", "--rules=rules.json", "--report=report.json");
	check(encoding_report, test_read_file("report.json", NULL));
	check(JSON({"filter" : "linear"}),
	      run_dspack(0, "", "compare", "--json", "--host=embedded", "a.png", "a.dspk:a.png").out);
}

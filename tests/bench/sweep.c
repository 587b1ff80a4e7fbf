#include "bench/chart.h"
#include "tests/bench/run.h"

#include <string.h>

#define QUICK_SWEEP(...) DSBENCH("sweep", "--rounds=2", "--duration=0.01", "--size=2M", __VA_ARGS__)

static char *read_text(const char *name)
{
	size_t size;
	const char *bytes = test_read_file(test_path(name), &size);

	return test_format("%.*s", (int)size, bytes);
}

static size_t count_of(const char *text, const char *word)
{
	size_t count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

Test(sweep, each_point_that_fits_is_measured_and_plotted, .init = require_direct_reads)
{
	static const char *const plots[] = {"plain-by-size", "plain-by-depth", "zlib-by-size",
					    "zlib-by-depth"};
	static const uint64_t due[][2] = {{4096, 1}, {4096, 300}, {1 << 20, 1}};
	json_t *report =
		with_released_keys("sweep", run_json(QUICK_SWEEP("--json", "--sizes=4K,1M", "--depths=1,300",
								 "--plots", test_path("plots"))));
	json_t *point;
	size_t i;

	cr_assert_eq(json_array_size(value_at(report, "points")), 6);
	json_array_foreach(value_at(report, "points"), i, point) {
		cr_assert_str_eq(text_at(point, "kind"), i < 3 ? "plain" : "zlib");
		assert_count(point, "request_bytes", due[i % 3][0]);
		assert_count(point, "depth", due[i % 3][1]);
		cr_assert_eq(json_array_size(value_at(point, "gb_out_per_second.rounds")), 2);
		cr_assert_gt(figure_at(point, "gb_out_per_second.min"), 0);
		cr_assert_gt(figure_at(point, "latency_p50_ns.min"), 0);
	}
	for (i = 0; i < 4; i++) {
		const char *svg = read_text(test_format("plots/%s.svg", plots[i]));

		cr_assert_eq(count_of(svg, "<circle"), 3);
		assert_mentions(svg, ">1 MiB</text>");
		assert_mentions(svg, ">300</text>");
	}
}

Test(sweep, the_table_has_a_row_for_each_size, .init = require_direct_reads)
{
	struct test_result result = test_run(QUICK_SWEEP("--sizes=8K", "--depths=2"));

	cr_assert_eq(result.status, 0, "%s", result.err);
	cr_assert_eq(count_of(result.out, " 8 KiB "), 2);
	assert_refused(test_run(QUICK_SWEEP("--sizes=4M")), 1, "--size is less than one read of 4 MiB");
}

Test(chart, points_stand_at_their_values_and_text_stays_text)
{
	struct chart chart = {
		.title = "<b>R&D</b>",
		.step_title = "x",
		.value_title = "y",
		.legend_title = "z",
		.steps = {"one", "two"},
		.step_count = 2,
		.lines = {{"line", {{true, 0, 0, 0}, {true, 15, 10, 28}}}},
		.line_count = 1,
	};

	assert_ok(chart_write_lines(&chart, test_path("chart.svg")));

	const char *svg = read_text("chart.svg");

	/* The scale ends at 30, so 15 is halfway between y = 284 and y = 48. */
	assert_mentions(svg, "y='52.0' text-anchor='end'>30</text>");
	assert_mentions(svg, "cy='284.0'");
	assert_mentions(svg, "cy='166.0'");
	assert_mentions(svg, "&#60;b&#62;R&#38;D&#60;/b&#62;");
	cr_assert_eq(count_of(svg, "<b>"), 0);
	assert_fails(chart_write_lines(&chart, "/dev/full"), ENOSPC, "cannot write /dev/full");
}

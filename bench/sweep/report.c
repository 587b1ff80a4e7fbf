#include "bench/sweep/report.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "bench/output.h"

static const char *const kind_titles[GRID_KIND_COUNT] = {
	[GRID_PLAIN] = "Plain reads", [GRID_ZLIB] = "zlib streams"};

static void print_kind(const struct grid *grid, size_t kind)
{
	printf("\n%-14s", kind_titles[kind]);
	for (size_t depth = 0; depth < grid->depths.count; depth++)
		printf(" %7u", grid->depths.steps[depth]);
	for (size_t size = 0; size < grid->sizes.count; size++) {
		printf("\n%14s", dstor_format_size(grid->sizes.steps[size]).text);
		for (size_t depth = 0; depth < grid->depths.count; depth++) {
			const struct grid_point *point = &grid->points[kind][size][depth];

			if (point->measured)
				printf(" %7.3f", point->gb_per_second.median);
			else
				printf(" %7s", "-");
		}
	}
	putchar('\n');
}

void grid_print(const struct grid *grid, const struct arena *arena)
{
	arena_print(arena);
	printf("GB/s of output, with a row for each size and a column for each depth.\n");
	for (size_t kind = 0; kind < GRID_KIND_COUNT; kind++)
		print_kind(grid, kind);
}

static json_t *point_to_json(const struct grid *grid, size_t kind, size_t size, size_t depth, unsigned rounds)
{
	const struct grid_point *point = &grid->points[kind][size][depth];

	return json_pack("{s:s,s:i,s:i,s:o,s:o}", "kind", grid_kind_names[kind], "request_bytes",
			 (int)grid->sizes.steps[size], "depth", (int)grid->depths.steps[depth],
			 "gb_out_per_second", series_to_json(&point->gb_per_second, rounds), "latency_p50_ns",
			 series_to_json(&point->latency_p50_ns, rounds));
}

json_t *grid_to_json(const struct grid *grid, const struct arena *arena)
{
	json_t *points = json_array();

	for (size_t kind = 0; kind < GRID_KIND_COUNT; kind++)
		for (size_t size = 0; size < grid->sizes.count; size++)
			for (size_t depth = 0; depth < grid->depths.count; depth++)
				if (grid->points[kind][size][depth].measured)
					output_append(&points,
						      point_to_json(grid, kind, size, depth, arena->rounds));
	return arena_to_json(arena, "sweep", "points", points);
}

static void fill_chart(struct chart *chart, const struct grid *grid, size_t kind, bool by_size)
{
	chart->step_count = by_size ? grid->sizes.count : grid->depths.count;
	chart->line_count = by_size ? grid->depths.count : grid->sizes.count;
	for (size_t size = 0; size < grid->sizes.count; size++) {
		for (size_t depth = 0; depth < grid->depths.count; depth++) {
			const struct grid_point *point = &grid->points[kind][size][depth];
			const struct series *rate = &point->gb_per_second;
			struct chart_line *line = &chart->lines[by_size ? depth : size];
			size_t step = by_size ? size : depth;

			snprintf(by_size ? chart->steps[step] : line->label, CHART_LABEL_MAX, "%s",
				 dstor_format_size(grid->sizes.steps[size]).text);
			snprintf(by_size ? line->label : chart->steps[step], CHART_LABEL_MAX, "%u",
				 grid->depths.steps[depth]);
			line->points[step] =
				(struct chart_point){point->measured, rate->median, rate->min, rate->max};
		}
	}
}

static int plot(const struct grid *grid, size_t kind, bool by_size, const char *folder)
{
	DSTOR_CLEANUP(dstor_freep) char *path = NULL;
	const char *axis = by_size ? "size" : "depth";
	char title[64];
	struct chart chart = {
		.title = title,
		.step_title = by_size ? "Output of a request" : "Requests outstanding",
		.value_title = "GB/s of output",
		.legend_title = by_size ? "Depth" : "Size",
	};

	snprintf(title, sizeof(title), "%s, by %s", kind_titles[kind], axis);
	fill_chart(&chart, grid, kind, by_size);
	if (asprintf(&path, "%s/%s-by-%s.svg", folder, grid_kind_names[kind], axis) < 0) {
		path = NULL;
		return dstor_fail(ENOMEM, "out of memory");
	}
	return chart_write_lines(&chart, path);
}

int grid_plot(const struct grid *grid, const char *folder)
{
	int r = 0;

	for (size_t kind = 0; r >= 0 && kind < GRID_KIND_COUNT; kind++) {
		r = plot(grid, kind, true, folder);
		if (r >= 0)
			r = plot(grid, kind, false, folder);
	}
	return r;
}

/* Charts as SVG files, each on its own white ground so that it reads the same on a dark page. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	CHART_LINES_MAX = 8,
	CHART_STEPS_MAX = 8,
	CHART_LABEL_MAX = 32,
};

struct chart_point {
	bool present;
	double value; /* at least 0 */
	double min;   /* with max, the range that is drawn around it */
	double max;
};

struct chart_line {
	char label[CHART_LABEL_MAX];
	struct chart_point points[CHART_STEPS_MAX]; /* one for each step */
};

/* The steps stand evenly spaced along the bottom, and the values rise from 0. All text is UTF-8. */
struct chart {
	const char *title;
	const char *step_title;
	const char *value_title;
	const char *legend_title;
	char steps[CHART_STEPS_MAX][CHART_LABEL_MAX];
	size_t step_count;
	struct chart_line lines[CHART_LINES_MAX];
	size_t line_count;
};

int chart_write_lines(const struct chart *chart, const char *path);

enum {
	PLOT_POINTS_MAX = 16
};

struct plot_point {
	double x, y; /* finite, and at least 0 */
};

struct plot_curve {
	const char *label;
	size_t colour; /* below CHART_LINES_MAX */
	bool dashed;
	struct plot_point points[PLOT_POINTS_MAX];
	size_t count;
};

/* Curves over two numeric axes: x from 0, and y over the range that they use. */
struct plot {
	const char *title;
	const char *x_title;
	const char *y_title;
	struct plot_curve curves[CHART_LINES_MAX];
	size_t curve_count;
};

int chart_write_plot(const struct plot *plot, const char *path);

enum {
	BARS_PANELS = 3,
	BARS_ROWS_MAX = 8,
};

struct bars_row {
	const char *label;
	bool stands_out;
	double values[BARS_PANELS]; /* at least 0 */
};

/* Panels side by side, each with a bar and its figure for every row. */
struct bars {
	const char *title;
	const char *subtitle;
	const char *panel_titles[BARS_PANELS];
	struct bars_row rows[BARS_ROWS_MAX];
	size_t row_count;
};

int chart_write_bars(const struct bars *bars, const char *path);

#include "bench/chart.h"

#include "base/error.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum {
	WIDTH = 560,
	HEIGHT = 340,
	LEFT = 64, /* the edges of the plot */
	RIGHT = 456,
	TOP = 48,
	BOTTOM = 284,
	LEGEND_LEFT = RIGHT + 14,
	LEGEND_PITCH = 20,
	GRID_LINES_MAX = 6,
};

/* Okabe and Ito's colours for the colour-blind, with grey for their yellow, which is faint on white. */
static const char *const colours[CHART_LINES_MAX] = {"#0072b2", "#e69f00", "#009e73", "#d55e00",
						     "#cc79a7", "#000000", "#56b4e9", "#888888"};

struct scale {
	double step; /* between grid lines */
	int steps;
	double low;
};

/* Grid lines at 1, 2 or 5 times a power of ten. */
static struct scale scale_for(double largest)
{
	static const double factors[] = {2, 2.5, 2};
	struct scale scale = {.step = 1e-6, .steps = 1};

	for (size_t i = 0; scale.step * GRID_LINES_MAX < largest; i++)
		scale.step *= factors[i % 3];
	while (scale.step * scale.steps < largest)
		scale.steps++;
	return scale;
}

static double y_of(struct scale scale, double value)
{
	return BOTTOM - (value - scale.low) / (scale.step * scale.steps) * (BOTTOM - TOP);
}

static double x_of(const struct chart *chart, size_t step)
{
	return LEFT + ((double)step + 0.5) / (double)chart->step_count * (RIGHT - LEFT);
}

static void put_escaped(FILE *svg, const char *text)
{
	for (; *text; text++) {
		if (*text == '<' || *text == '>' || *text == '&')
			fprintf(svg, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' ? ' ' : *text, svg);
	}
}

static void put_text(FILE *svg, double x, double y, const char *attributes, const char *text)
{
	fprintf(svg, "<text x='%.1f' y='%.1f'%s>", x, y, attributes);
	put_escaped(svg, text);
	fputs("</text>\n", svg);
}

static void begin(FILE *svg, int width, int height, const char *title)
{
	fprintf(svg,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
		"role='img' font-family='sans-serif' font-size='12' fill='#222'>\n<title>",
		width, height, width, height);
	put_escaped(svg, title);
	fputs("</title>\n<rect width='100%' height='100%' rx='6' fill='#fff'/>\n", svg);
}

/* Opens the document, and draws all that does not depend on the kind of marks. */
static void draw_frame(FILE *svg, const struct chart *chart, struct scale scale)
{
	begin(svg, WIDTH, HEIGHT, chart->title);
	put_text(svg, LEFT, 28, " font-size='15' font-weight='bold'", chart->title);
	put_text(svg, -(TOP + BOTTOM) / 2.0, 20, " transform='rotate(-90)' text-anchor='middle'",
		 chart->value_title);
	put_text(svg, (LEFT + RIGHT) / 2.0, BOTTOM + 42, " text-anchor='middle'", chart->step_title);

	for (int i = 0; i <= scale.steps; i++) {
		double y = y_of(scale, scale.low + i * scale.step);
		char label[CHART_LABEL_MAX];

		fprintf(svg, "<path d='M%d %.1fH%d' stroke='%s'/>\n", LEFT, y, RIGHT, i ? "#ddd" : "#222");
		snprintf(label, sizeof(label), "%g", scale.low + i * scale.step);
		put_text(svg, LEFT - 8, y + 4, " text-anchor='end'", label);
	}
	for (size_t i = 0; i < chart->step_count; i++)
		put_text(svg, x_of(chart, i), BOTTOM + 19, " text-anchor='middle'", chart->steps[i]);
}

static void draw_legend(FILE *svg, const struct chart *chart)
{
	put_text(svg, LEGEND_LEFT, TOP + 4, " font-weight='bold'", chart->legend_title);

	/* The last line is usually the highest. */
	for (size_t i = 0; i < chart->line_count; i++) {
		double y = TOP + (double)(chart->line_count - i) * LEGEND_PITCH;

		fprintf(svg, "<path d='M%d %.1fh18' stroke='%s' stroke-width='4'/>\n", LEGEND_LEFT, y,
			colours[i]);
		put_text(svg, LEGEND_LEFT + 24, y + 4, "", chart->lines[i].label);
	}
}

static void draw_line(FILE *svg, const struct chart *chart, size_t index, struct scale scale)
{
	const struct chart_point *points = chart->lines[index].points;

	fprintf(svg, "<g stroke='%s' fill='%s' stroke-width='2'>\n", colours[index], colours[index]);
	for (size_t i = 0; i < chart->step_count; i++) {
		double x = x_of(chart, i), y = y_of(scale, points[i].value);

		if (!points[i].present)
			continue;
		if (i > 0 && points[i - 1].present)
			fprintf(svg, "<path d='M%.1f %.1fL%.1f %.1f'/>", x_of(chart, i - 1),
				y_of(scale, points[i - 1].value), x, y);
		fprintf(svg,
			"<path d='M%.1f %.1fV%.1f' opacity='0.4'/><circle cx='%.1f' cy='%.1f' r='2.5'/>\n", x,
			y_of(scale, points[i].min), y_of(scale, points[i].max), x, y);
	}
	fputs("</g>\n", svg);
}

static double largest_value(const struct chart *chart)
{
	double largest = 0;

	for (size_t line = 0; line < chart->line_count; line++)
		for (size_t step = 0; step < chart->step_count; step++) {
			const struct chart_point *point = &chart->lines[line].points[step];

			if (point->present && point->max > largest)
				largest = point->max;
		}
	return largest;
}

static int finish(FILE *svg, const char *path)
{
	fputs("</svg>\n", svg);

	bool failed = ferror(svg);

	return fclose(svg) != 0 || failed ? dstor_fail_errno("cannot write %s", path) : 0;
}

int chart_write_lines(const struct chart *chart, const char *path)
{
	struct scale scale = scale_for(largest_value(chart));
	FILE *svg = fopen(path, "we");

	if (!svg)
		return dstor_fail_errno("cannot write %s", path);
	draw_frame(svg, chart, scale);
	draw_legend(svg, chart);
	for (size_t i = 0; i < chart->line_count; i++)
		draw_line(svg, chart, i, scale);
	return finish(svg, path);
}

static double x_on(struct scale scale, double value)
{
	return LEFT + value / (scale.step * scale.steps) * (RIGHT - LEFT);
}

static void fit_scales(const struct plot *plot, struct scale *across, struct scale *up)
{
	double right = 0, low = HUGE_VAL, high = 0;

	for (const struct plot_curve *curve = plot->curves; curve < plot->curves + plot->curve_count;
	     curve++) {
		for (size_t i = 0; i < curve->count; i++) {
			right = fmax(right, curve->points[i].x);
			low = fmin(low, curve->points[i].y);
			high = fmax(high, curve->points[i].y);
		}
	}
	low = fmin(low, high);
	*across = scale_for(right);
	*up = scale_for(fmax(high - low, 1));
	up->low = floor(low / up->step) * up->step;
	up->steps = (int)fmax(ceil((high - up->low) / up->step), 1);
}

static void draw_curve(FILE *svg, const struct plot_curve *curve, size_t index, struct scale across,
		       struct scale up)
{
	const char *colour = colours[curve->colour];
	double legend_y = TOP + (double)index * LEGEND_PITCH;

	put_text(svg, LEGEND_LEFT + 14, legend_y + 4, " font-size='11'", curve->label);
	fprintf(svg, "<g stroke='%s' fill='%s' stroke-width='2'>\n<path fill='none'%s d='M%d %.1fh18", colour,
		curve->dashed ? "#fff" : colour, curve->dashed ? " stroke-dasharray='4 3'" : "", RIGHT + 6,
		legend_y);
	for (size_t i = 0; i < curve->count; i++)
		fprintf(svg, "%c%.1f %.1f", i ? 'L' : 'M', x_on(across, curve->points[i].x),
			y_of(up, curve->points[i].y));
	fputs("'/>\n", svg);
	for (size_t i = 0; i < curve->count; i++)
		fprintf(svg, "<circle cx='%.1f' cy='%.1f' r='2.5'/>\n", x_on(across, curve->points[i].x),
			y_of(up, curve->points[i].y));
	fputs("</g>\n", svg);
}

int chart_write_plot(const struct plot *plot, const char *path)
{
	struct chart frame = {
		.title = plot->title, .step_title = plot->x_title, .value_title = plot->y_title};
	struct scale across, up;
	FILE *svg = fopen(path, "we");

	if (!svg)
		return dstor_fail_errno("cannot write %s", path);
	fit_scales(plot, &across, &up);
	draw_frame(svg, &frame, up);
	for (int i = 0; i <= across.steps; i++) {
		double x = x_on(across, i * across.step);
		char label[CHART_LABEL_MAX];

		fprintf(svg, "<path d='M%.1f %dV%d' stroke='#ddd'/>\n", x, TOP, BOTTOM);
		snprintf(label, sizeof(label), "%g", i * across.step);
		put_text(svg, x, BOTTOM + 19, " text-anchor='middle'", label);
	}
	for (size_t i = 0; i < plot->curve_count; i++)
		draw_curve(svg, &plot->curves[i], i, across, up);
	return finish(svg, path);
}

enum {
	BARS_MARGIN = 16,
	BARS_LEFT = 190, /* the labels end, and the panels begin */
	BARS_TOP = 86,
	BARS_PANEL_WIDTH = 196,
	BARS_LENGTH_MAX = 140,
	BARS_PITCH = 24,
};

static void draw_panel(FILE *svg, const struct bars *bars, size_t panel)
{
	double left = BARS_LEFT + (double)panel * BARS_PANEL_WIDTH, largest = DBL_MIN;

	put_text(svg, left, BARS_TOP - 10, " font-weight='bold'", bars->panel_titles[panel]);
	for (size_t i = 0; i < bars->row_count; i++)
		largest = fmax(largest, bars->rows[i].values[panel]);
	for (size_t i = 0; i < bars->row_count; i++) {
		const struct bars_row *row = &bars->rows[i];
		double top = BARS_TOP + (double)i * BARS_PITCH;
		double length = row->values[panel] / largest * BARS_LENGTH_MAX;
		char figure[CHART_LABEL_MAX];

		fprintf(svg, "<rect x='%.1f' y='%.1f' width='%.1f' height='16' fill='%s'/>\n", left, top,
			length, row->stands_out ? colours[0] : "#bbb");
		snprintf(figure, sizeof(figure), "%.2f", row->values[panel]);
		put_text(svg, left + length + 5, top + 12, "", figure);
	}
}

int chart_write_bars(const struct bars *bars, const char *path)
{
	FILE *svg = fopen(path, "we");

	if (!svg)
		return dstor_fail_errno("cannot write %s", path);
	begin(svg, BARS_LEFT + BARS_PANELS * BARS_PANEL_WIDTH,
	      BARS_TOP + (int)bars->row_count * BARS_PITCH + BARS_MARGIN / 2, bars->title);
	put_text(svg, BARS_MARGIN, 28, " font-size='15' font-weight='bold'", bars->title);
	put_text(svg, BARS_MARGIN, 46, " fill='#555'", bars->subtitle);
	for (size_t i = 0; i < bars->row_count; i++)
		put_text(svg, BARS_MARGIN, BARS_TOP + (double)i * BARS_PITCH + 12,
			 bars->rows[i].stands_out ? " font-weight='bold'" : "", bars->rows[i].label);
	for (size_t panel = 0; panel < BARS_PANELS; panel++)
		draw_panel(svg, bars, panel);
	return finish(svg, path);
}

/* Our RDO and packing beside the peer's RDO with zstd, at the same PSNR. */
#include "base/error.h"
#include "base/util.h"
#include "bench/chart.h"
#include "bench/encode/curve.h"
#include "bench/encode/session.h"
#include "bench/output.h"

#include <math.h>
#include <string.h>

#define SIZE_TARGET 0.8
#define LOSS_LEAST 3.0	 /* in dB: how far our curves go, even if the peer's stop sooner */
#define LAMBDA_FIRST 0.5 /* times the plain texture's mean square error */
#define LAMBDA_FACTOR 2.5
#define LAMBDA_MAX 4096.0

enum {
	PEER_POINTS = 4
};

static const struct contest {
	const char *label, *peer_label; /* one without a peer is only for the plots */
	const char *format;
	uint32_t bc7_modes;
	int bc, level;
	float lambdas[PEER_POINTS];
} contests[] = {
	{"BC1", "BC1, peer", "bc1", 0, 1, 18, {0, 0.5F, 1, 2}},
	{"BC7", "BC7, peer", "bc7", 0, 7, 4, {0, 0.25F, 0.5F, 1}},
	{"BC7 mode 7", NULL, "bc7", .bc7_modes = 1 << 7},
};

static int add_point(struct curve *curve, const struct subject *subject, const struct attempt *attempt,
		     double lambda, bool with_zstd)
{
	struct curve_point *point = &curve->points[curve->count++];
	double megapixels = megapixels_of(&subject->image);
	uint64_t size = 0;
	int r = attempt_packed_size(attempt, with_zstd, &size);

	point->lambda = lambda;
	point->bits = 8e-6 * (double)size / megapixels;
	point->speed = megapixels / attempt->seconds;
	return r < 0 ? r : attempt_psnr(attempt, subject, &point->psnr);
}

static int trace_peer(const struct peer *peer, const struct subject *subject, const struct contest *contest,
		      struct curve *curve)
{
	DSTOR_CLEANUP(attempt_deinit) struct attempt attempt = {0};
	int r = 0;

	for (size_t i = 0; r >= 0 && i < PEER_POINTS; i++) {
		r = attempt_peer(&attempt, subject, peer, contest->bc, contest->level, contest->lambdas[i]);
		if (r >= 0)
			r = add_point(curve, subject, &attempt, (double)contest->lambdas[i], true);
	}
	return r;
}

/* Goes on until it has passed all of @peer. */
static int trace_ours(const struct subject *subject, const struct contest *contest, const struct curve *peer,
		      struct curve *curve)
{
	struct dstor_encode_options options = {
		.format = contest->format, .effort = DSTOR_EFFORT_BEST, .bc7_modes = contest->bc7_modes};
	DSTOR_CLEANUP(attempt_deinit) struct attempt attempt = {0};

	while (curve->count < CURVE_POINTS_MAX && options.rdo <= LAMBDA_MAX) {
		int r = attempt_ours(&attempt, &subject->image, options);

		if (r >= 0)
			r = add_point(curve, subject, &attempt, options.rdo, false);
		if (r < 0)
			return r;

		double plain = curve->points[0].psnr, goal = plain - LOSS_LEAST;

		for (size_t i = 0; i < peer->count; i++)
			goal = fmin(goal, peer->points[i].psnr);
		if (curve->points[curve->count - 1].psnr < goal)
			break;
		options.rdo = options.rdo > 0 ? options.rdo * LAMBDA_FACTOR
					      : LAMBDA_FIRST * 255 * 255 / pow(10, plain / 10);
	}
	return 0;
}

static json_t *point_to_json(const struct curve_point *point)
{
	return json_pack("{s:f,s:f,s:f,s:f}", "lambda", point->lambda, "psnr", point->psnr, "bits_per_pixel",
			 point->bits, "mpixels_per_second", point->speed);
}

/* With @ours, each point is compared with that curve. */
static json_t *report_curve(struct session *session, const char *label, const struct curve *curve,
			    const struct curve *ours)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < curve->count; i++) {
		const struct curve_point *point = &curve->points[i];
		json_t *row = point_to_json(point);

		session_print(session, "%-13s %7.2f %9.2f %11.3g %10.3f", label, point->psnr, point->speed,
			      point->lambda, point->bits);
		if (ours && point->lambda > 0) {
			double ratio = curve_bits_at(ours, point->psnr) / point->bits;

			output_put(&row, "size_ratio", ratio > 0 ? json_real(ratio) : json_null());
			if (ratio > 0)
				session_print(session, " %14.3fx", ratio);
			else
				session_print(session, " %15s", "out of reach");
			session_judge(session, &row, ratio > 0 && ratio <= SIZE_TARGET);
			session_print(session, "at most %gx", SIZE_TARGET);
		}
		session_print(session, "\n");
		output_append(&rows, row);
	}
	return rows;
}

static void plot_curve(struct plot *plot, const char *label, const struct curve *curve, size_t colour,
		       bool dashed)
{
	struct plot_curve *drawn = &plot->curves[plot->curve_count];

	if (!curve->count)
		return;
	plot->curve_count++;
	*drawn = (struct plot_curve){label, colour, dashed, .count = curve->count};
	for (size_t i = 0; i < curve->count; i++)
		drawn->points[i] = (struct plot_point){curve->points[i].bits, curve->points[i].psnr};
}

static int write_plot(const struct session *session, const struct subject *subject, const struct plot *plot)
{
	DSTOR_CLEANUP(dstor_freep) char *path = NULL;

	if (asprintf(&path, "%s/%s.svg", session->plots, subject->name) < 0) {
		path = NULL;
		return dstor_fail(ENOMEM, "out of memory");
	}
	return chart_write_plot(plot, path);
}

int measure_rdo(struct session *session, const struct subject *subject, json_t **result)
{
	struct plot plot = {subject->name, "Packed size, bits a pixel", "PSNR, dB", .curve_count = 0};
	json_t *rows = json_array();
	int r = 0;

	session_print(session, "%-13s %7s %9s %11s %10s%s\n", "With RDO", "dB", "Mpixel/s", "lambda",
		      "bits/pixel", session->peer.encode ? "  our size there  target" : "");
	for (size_t i = 0; r >= 0 && i < DSTOR_COUNT_OF(contests); i++) {
		const struct contest *contest = &contests[i];
		struct curve ours = {0}, peer = {0};

		if ((contest->bc == 1 && !subject->is_opaque) || (!contest->peer_label && !session->plots))
			continue;
		if (session->peer.encode && contest->peer_label)
			r = trace_peer(&session->peer, subject, contest, &peer);
		if (r >= 0)
			r = trace_ours(subject, contest, &peer, &ours);
		if (r < 0)
			break;

		json_t *row = json_pack("{s:s}", "name", contest->label);

		output_put(&row, "dstor", report_curve(session, contest->label, &ours, NULL));
		output_put(&row, "peer", report_curve(session, contest->peer_label, &peer, &ours));
		output_append(&rows, row);
		plot_curve(&plot, contest->label, &ours, i, false);
		plot_curve(&plot, contest->peer_label, &peer, i, true);
	}
	output_put(result, "rdo", rows);
	return r >= 0 && session->plots ? write_plot(session, subject, &plot) : r;
}

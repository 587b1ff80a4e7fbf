/* Quality and speed without RDO, each format and effort beside a level of the peer. */
#include "base/util.h"
#include "bench/compare/series.h"
#include "bench/encode/session.h"
#include "bench/output.h"

/* The fast efforts are shown for scale, and have no target. */
static const struct match {
	const char *format;
	int bc;
	enum dstor_effort effort;
	int level;
	double allowance; /* in dB below the peer */
} matches[] = {
	{"bc1", 1, DSTOR_EFFORT_FAST, 0, 0},	 {"bc1", 1, DSTOR_EFFORT_DEFAULT, 10, 0},
	{"bc1", 1, DSTOR_EFFORT_BEST, 18, 0},	 {"bc3", 3, DSTOR_EFFORT_FAST, 0, 0},
	{"bc3", 3, DSTOR_EFFORT_DEFAULT, 10, 0}, {"bc3", 3, DSTOR_EFFORT_BEST, 18, 0},
	{"bc4", 4, DSTOR_EFFORT_FAST, 0, 0},	 {"bc4", 4, DSTOR_EFFORT_DEFAULT, 1, 0},
	{"bc5", 5, DSTOR_EFFORT_FAST, 0, 0},	 {"bc5", 5, DSTOR_EFFORT_DEFAULT, 1, 0},
	{"bc7", 7, DSTOR_EFFORT_FAST, 0, 0},	 {"bc7", 7, DSTOR_EFFORT_DEFAULT, 2, 0.1},
	{"bc7", 7, DSTOR_EFFORT_BEST, 6, 0.1},
};

struct side {
	double psnr;
	struct series speed;
};

struct outcome {
	struct side ours, peer;
	struct series ratio; /* of the speeds */
};

static int run_match(const struct session *session, const struct subject *subject, const struct match *match,
		     struct outcome *outcome)
{
	struct dstor_encode_options options = {.format = match->format, .effort = match->effort};
	DSTOR_CLEANUP(attempt_deinit) struct attempt ours = {0};
	DSTOR_CLEANUP(attempt_deinit) struct attempt peer = {0};
	double megapixels = megapixels_of(&subject->image);

	for (unsigned round = 0; round < session->rounds; round++) {
		int r = attempt_ours(&ours, &subject->image, options);

		if (r >= 0 && session->peer.encode)
			r = attempt_peer(&peer, subject, &session->peer, match->bc, match->level, 0);
		if (r < 0)
			return r;
		outcome->ours.speed.values[round] = megapixels / ours.seconds;
		if (peer.texture) {
			outcome->peer.speed.values[round] = megapixels / peer.seconds;
			outcome->ratio.values[round] = peer.seconds / ours.seconds;
		}
	}
	series_summarise(&outcome->ours.speed, session->rounds);
	series_summarise(&outcome->peer.speed, session->rounds);
	series_summarise(&outcome->ratio, session->rounds);

	int r = attempt_psnr(&ours, subject, &outcome->ours.psnr);

	return r >= 0 && peer.texture ? attempt_psnr(&peer, subject, &outcome->peer.psnr) : r;
}

static json_t *side_to_json(const struct side *side, unsigned rounds)
{
	return json_pack("{s:f,s:o}", "psnr", side->psnr, "mpixels_per_second",
			 series_to_json(&side->speed, rounds));
}

static json_t *report(struct session *session, const struct match *match, const struct outcome *outcome)
{
	const struct side *ours = &outcome->ours, *peer = &outcome->peer;
	json_t *row = json_pack("{s:s,s:s,s:o}", "format", match->format, "quality",
				effort_name(match->effort), "dstor", side_to_json(ours, session->rounds));

	session_print(session, "%-4s %-8s %7.2f %9.2f", match->format, effort_name(match->effort), ours->psnr,
		      ours->speed.median);
	if (session->peer.encode) {
		output_put(&row, "level", json_integer(match->level));
		output_put(&row, "peer", side_to_json(peer, session->rounds));
		output_put(&row, "speed_ratio", series_to_json(&outcome->ratio, session->rounds));
		session_print(session, " %11d %7.2f %9.2f %+8.3f %7.2fx", match->level, peer->psnr,
			      peer->speed.median, ours->psnr - peer->psnr, outcome->ratio.median);
	}
	if (session->peer.encode && match->effort != DSTOR_EFFORT_FAST) {
		bool met = ours->psnr >= peer->psnr - match->allowance && outcome->ratio.median >= 1;

		output_put(&row, "allowance", json_real(match->allowance));
		session_judge(session, &row, met);
		session_print(session, "at least %g dB and 1x", 0 - match->allowance);
	}
	session_print(session, "\n");
	return row;
}

int measure_plain(struct session *session, const struct subject *subject, json_t **result)
{
	json_t *rows = json_array();
	int r = 0;

	session_print(session, "%-13s %7s %9s", "Encoder", "dB", "Mpixel/s");
	if (session->peer.encode)
		session_print(session, " %11s %7s %9s %8s %8s  target", "peer level", "dB", "Mpixel/s",
			      "gain", "speed");
	session_print(session, "\n");
	for (size_t i = 0; r >= 0 && i < DSTOR_COUNT_OF(matches); i++) {
		struct outcome outcome = {0};

		if (matches[i].bc == (subject->is_opaque ? 3 : 1))
			continue;
		r = run_match(session, subject, &matches[i], &outcome);
		if (r >= 0)
			output_append(&rows, report(session, &matches[i], &outcome));
	}
	output_put(result, "plain", rows);
	return r;
}

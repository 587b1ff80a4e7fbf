#include "bench/compare/noise.h"
#include "bench/queues/trial.h"
#include "tests/bench/run.h"

#include <string.h>

#define QUICK_QUEUES(...) DSBENCH("queues", "--rounds=2", "--duration=0.05", "--size=4M", __VA_ARGS__)

TestSuite(queues, .init = require_direct_reads);

/* The figure @name of @trial, whose ratios and verdict must follow from its rounds. */
static json_t *sound_figure(json_t *trial, const char *name, double at_most)
{
	json_t *figure = value_at(value_at(trial, "figures"), name);
	json_t *ratio;
	size_t i;

	cr_assert_gt(json_array_size(value_at(figure, "ratio.rounds")), 0);
	json_array_foreach(value_at(figure, "ratio.rounds"), i, ratio)
		assert_close(json_number_value(ratio),
			     round_of(figure, "dstor.rounds", i) / round_of(figure, "peer.rounds", i));
	assert_close(figure_at(figure, "at_most"), at_most);

	double median = figure_at(figure, "ratio.median");
	bool met = median <= at_most && median >= json_number_value(json_object_get(figure, "at_least"));

	cr_assert_eq(json_is_true(value_at(figure, "met")), met);
	cr_assert(met || json_is_false(value_at(trial, "met")));
	return figure;
}

Test(queues, the_three_priorities_are_set_against_their_shares)
{
	json_t *report = run_json(QUICK_QUEUES("--json", "--only=priorities", "--rounds=1", "--duration=1"));
	json_t *trial = value_at(report, "trials.priorities");

	cr_assert_eq(json_object_size(value_at(report, "trials")), 1);
	assert_close(figure_at(sound_figure(trial, "plain-normal-to-high", 0.12), "at_least"), 0.08);
	assert_close(figure_at(sound_figure(trial, "zlib-low-to-high", 0.012), "at_least"), 0.008);
}

Test(queues, realtime_reads_are_set_against_both_peers)
{
	json_t *trial = value_at(run_json(QUICK_QUEUES("--json", "--only=realtime")), "trials.realtime");

	assert_close(figure_at(sound_figure(trial, "p99-to-back-of-queue", 0.1), "dstor.median"),
		     figure_at(sound_figure(trial, "p99-to-idle", 5), "dstor.median"));
}

Test(queues, waking_goes_through_the_named_daemon_and_its_page_cache)
{
	suite_daemon_start();

	json_t *report = with_released_keys(
		"queues", run_json(QUICK_QUEUES("--json", "--only=wake", "--socket", suite_daemon.socket)));

	sound_figure(value_at(report, "trials.wake"), "p50-to-futex", 3);
	cr_assert_gt(daemon_count("daemon.requests"), 256);
	suite_daemon_stop();

	struct test_result result = test_run(QUICK_QUEUES("--only=wake"));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "p50-to-futex");
	assert_mentions(result.out, "at most 3");
}

Test(queues, no_cancelled_request_is_read)
{
	json_t *trial =
		value_at(run_json(QUICK_QUEUES("--json", "--only=cancel", "--rounds=1")), "trials.cancel");

	assert_count(trial, "figures.reads-issued.dstor.max", 0);
	sound_figure(trial, "held-at-once-10000", 2);
	assert_close(figure_at(sound_figure(trial, "queued-by-tag-10000", 2), "dstor.median"),
		     figure_at(sound_figure(trial, "queued-by-tag-40000", 2), "peer.median"));
}

Test(queues, two_hundred_clients_do_the_work_of_two)
{
	json_t *report = run_json(QUICK_QUEUES("--json", "--only=clients", "--rounds=1"));

	for (size_t kind = 0; kind < 2; kind++) {
		json_t *figure = value_at(value_at(report, "trials.clients.figures"),
					  kind ? "zlib-200-to-2" : "plain-200-to-2");

		assert_close(figure_at(figure, "at_least"), 0.8);
		assert_close(figure_at(figure, "ratio.median"),
			     figure_at(figure, "dstor.median") / figure_at(figure, "peer.median"));
	}
}

Test(queues, two_users_are_set_against_their_shares)
{
	json_t *trial =
		value_at(run_json(QUICK_QUEUES("--json", "--only=users", "--rounds=1", "--duration=1")),
			 "trials.users");

	if (json_is_string(value_at(trial, "skipped"))) {
		assert_mentions(text_at(trial, "skipped"), "root");
		cr_skip_test("this needs root");
	}
	sound_figure(trial, "plain-normal-to-both", 0.6);
	assert_close(figure_at(sound_figure(trial, "zlib-normal-to-both", 0.6), "at_least"), 0.4);
}

Test(queues, loading_goes_on_through_twenty_kills)
{
	json_t *figures = value_at(run_json(QUICK_QUEUES("--json", "--only=restart", "--rounds=1")),
				   "trials.restart.figures");

	assert_count(figures, "kills.dstor.min", 20);
	assert_count(figures, "resume-longest.at_most", 100);
	cr_assert_gt(figure_at(figures, "requests-checked.dstor.min"), 0);
	cr_assert_geq(figure_at(figures, "resume-longest.dstor.min"),
		      figure_at(figures, "resume-p50.dstor.min"));
}

Test(queues, a_named_daemon_is_never_killed)
{
	suite_daemon_start();

	struct test_result result = test_run(QUICK_QUEUES("--only=restart", "--socket", suite_daemon.socket));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "skipped: it kills only a private daemon");
	suite_daemon_stop();
}

Test(queues, wrong_bytes_in_a_kept_file_fail_the_run)
{
	const char *const *arguments = QUICK_QUEUES("--json", "--only=wake", "--dir", test_path("kept"));
	size_t size;

	run_json(arguments);

	uint8_t *bytes = test_read_file(test_path("kept/noise-4M.bin"), &size);

	assert_ok(noise_check(bytes + 8, size - 11, 8));
	bytes[5000] ^= 1;
	assert_fails(noise_check(bytes + 4992, 9, 4992), EBADMSG, "offset 5000");
	test_write_file("kept/noise-4M.bin", bytes, size);
	assert_refused(test_run(arguments), 1, "wake: wrong bytes arrived from offset 5000");
	assert_refused(test_run(QUICK_QUEUES("--json", "--only=restart", "--dir", test_path("kept"))), 1,
		       "restart: wrong bytes arrived from offset 5000");
}

static bool is_met(const struct series *ours, const struct series *peer, struct target target)
{
	struct findings findings = {.rounds = 3};

	assert_ok(findings_add(&findings, "name", "unit", ours, peer, target));
	return findings_are_met(&findings);
}

Test(findings, a_ratio_is_judged_by_its_median_and_a_lone_figure_by_every_round)
{
	struct series ours = {.values = {1, 90, 20}}, peer = {.values = {10, 10, 10}};
	struct findings findings = {.rounds = 4};

	cr_assert(is_met(&ours, &peer, TARGET_BETWEEN(2, 2)));
	cr_assert_not(is_met(&ours, &peer, TARGET_BETWEEN(2.1, 9)));
	cr_assert_not(is_met(&ours, &peer, TARGET_AT_MOST(1.9)));
	cr_assert(is_met(&ours, NULL, TARGET_BETWEEN(1, 90)));
	cr_assert_not(is_met(&ours, NULL, TARGET_BETWEEN(2, 90)));
	cr_assert_not(is_met(&ours, NULL, TARGET_AT_MOST(89)));
	cr_assert(is_met(&ours, NULL, TARGET_NONE));
	assert_fails(findings_add(&findings, "name", "unit", &ours, &peer, TARGET_NONE), ERANGE, "too short");
}

Test(findings, a_destination_with_one_byte_written_is_noticed)
{
	uint8_t bytes[9];

	for (size_t i = 0; i < sizeof(bytes); i++) {
		memset(bytes, UNWRITTEN, sizeof(bytes));
		assert_ok(check_unwritten(bytes, sizeof(bytes)));
		bytes[i] = 0;
		assert_fails(check_unwritten(bytes, sizeof(bytes)), EBADMSG, "cancelled");
	}
}

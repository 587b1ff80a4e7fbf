/*
 * What scripts and files that were written for release 1.0 rely on. Later versions may add to it, so nothing
 * in release-1.0/ ever changes.
 */
#include "tests/daemon/timeline.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "daemon/ctl/rates.h"
#include "tests/support/released.h"

/* Takes over @value. */
static void assert_shape(json_t *value, const char *name)
{
	assert_released("daemon", name, value);
	json_decref(value);
}

static json_t *ask(int control, const char *request)
{
	control_send(control, request);
	return control_receive(control);
}

Test(release, the_statistics_and_their_rates_keep_their_keys)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	struct load load = load_new(daemon, NULL, DSTOR_COMPRESSION_LZ4, 4096, 1);
	DSTOR_CLEANUP(dstor_closep) int control = control_connect(daemon);
	json_auto_t *before = ask(control, RATES_REQUEST);

	load_enqueue(&load);
	load_finish(&load);

	json_t *after = ask(control, "{\"command\":\"stats\",\"histograms\":true}\n");

	/* No run of `dsctl top` is sure to have a request end in its interval. This makes its line. */
	assert_shape(rates_between(before, after), "top");
	assert_shape(after, "histograms");
	assert_shape(ask(control, "{\"command\":\"stats\"}\n"), "stats");
	assert_shape(json_of(output_of(TEST_ARGS("daemon/dsctl", "--control", daemon.control, "stats"))),
		     "stats");
	assert_shape(ask(control, "{}\n"), "refusal");
	assert_shape(ask(control, "{\"command\":\"trace\"}\n"), "trace");
	dstor_disconnect(load.ds);
	test_daemon_stop(daemon);
}

Test(release, the_doctor_keeps_its_checks_and_their_keys)
{
	struct test_daemon daemon = test_daemon_start(NULL);

	setenv("DSTOR_SOCKET", daemon.socket, 1);

	json_t *report = json_of(output_of(TEST_ARGS("daemon/dsctl", "doctor", "--json", test_path("."))));
	json_t *findings = json_object();
	json_t *finding;
	size_t index;

	json_array_foreach(value_at(report, "checks"), index, finding) {
		json_object_set(findings, text_at(finding, "check"), finding);
	}
	assert_shape(findings, "findings");
	assert_shape(report, "doctor");
	test_daemon_stop(daemon);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the timeline */
static void assert_includes(json_t *value, json_t *frozen, const char *place)
{
	const char *key;
	json_t *part;
	size_t index;

	cr_assert(value, "%s is gone", place);
	cr_assert(json_is_object(frozen) || json_is_array(frozen) || json_equal(value, frozen), "%s is %s",
		  place, json_dumps(value, JSON_ENCODE_ANY));
	json_array_foreach(frozen, index, part) {
		assert_includes(json_array_get(value, index), part, test_format("%s.%zu", place, index));
	}
	json_object_foreach(frozen, key, part) {
		assert_includes(json_object_get(value, key), part, test_format("%s.%s", place, key));
	}
}

Test(release, a_recording_converts_to_the_same_timeline)
{
	json_auto_t *frozen = timeline_of(test_read_file(released_path("daemon", "timeline.json"), NULL));
	json_auto_t *timeline = timeline_of(output_of(
		TEST_ARGS("daemon/dsctl", "trace", "--from", released_path("daemon", "recording"))));

	cr_assert_eq(count_of(timeline, "requests"), 5);
	assert_includes(timeline, frozen, "timeline");
}

Test(release, a_configuration_with_every_key_is_accepted)
{
	output_of(TEST_ARGS("daemon/dstord", "--config", released_path("daemon", "dstord.json"), "--check"));
}

/* Options are judged in order, so the help comes only if all before it are known. */
Test(release, every_option_is_accepted)
{
	const char *const *commands[] = {
		TEST_ARGS("daemon/dstord", "--socket=s", "--control=c", "--workers=256", "--staging=64K",
			  "--io=uring", "--io=pread", "--config-if-exists=f", "--config=f", "--check",
			  "--help"),
		TEST_ARGS("daemon/dsctl", "--control=c", "stats", "--control=c", "-h"),
		TEST_ARGS("daemon/dsctl", "top", "--control=c", "-i0.01", "--interval=2s", "-n1", "--count=1",
			  "--json", "--help"),
		TEST_ARGS("daemon/dsctl", "trace", "--control=c", "-o-", "--output=f", "-d1", "--duration=1",
			  "--from=f", "--help"),
		TEST_ARGS("daemon/dsctl", "doctor", "--control=c", "--json", "--help"),
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(commands); i++)
		assert_mentions(output_of(commands[i]), "Usage: ");
}

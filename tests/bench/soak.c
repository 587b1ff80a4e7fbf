#include "bench/soak/samples.h"
#include "tests/bench/run.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

Test(soak, every_interval_is_sampled_and_every_stream_counted, .init = require_direct_reads)
{
	json_t *report = with_released_keys(
		"soak", run_json(DSBENCH("soak", "--json", "--duration=0.5", "--size=4M")));
	json_t *interval;
	size_t i;

	cr_assert_eq(json_array_size(value_at(report, "intervals")), SOAK_INTERVALS);
	json_array_foreach(value_at(report, "intervals"), i, interval) {
		double frames = figure_at(interval, "frames"), cancelled = figure_at(interval, "cancelled");

		cr_assert_geq(frames, 1);
		cr_assert_eq(figure_at(interval, "streams") + cancelled, 64 * frames);
		cr_assert_leq(cancelled, 32 * frames);
		cr_assert_gt(figure_at(interval, "p99_us"), 0);
		cr_assert_gt(figure_at(interval, "client_rss_kib"), 4096);
		cr_assert_gt(figure_at(interval, "daemon_fds"), 3);
	}
	cr_assert_eq(json_object_size(value_at(report, "figures")), 5);
}

Test(soak, a_sample_sees_new_memory_and_descriptors)
{
	struct sample before = {0}, after = {0};

	assert_ok(sample_processes(&before, getpid()));
	memset(test_alloc(8 << 20), 1, 8 << 20);

	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

	assert_ok(sample_processes(&after, getpid()));
	close(fd);
	cr_assert_gt(after.gauges[GAUGE_CLIENT_RSS_KIB], before.gauges[GAUGE_CLIENT_RSS_KIB] + 4096);
	cr_assert_eq(after.gauges[GAUGE_CLIENT_FDS], before.gauges[GAUGE_CLIENT_FDS] + 1);
	cr_assert_eq(after.gauges[GAUGE_DAEMON_FDS], after.gauges[GAUGE_CLIENT_FDS]);
}

/* Every gauge reads 1000, but @gauge rises by @slope in each interval from @first to @last. */
static bool is_flat(enum gauge gauge, double slope, size_t first, size_t last)
{
	struct sample samples[SOAK_INTERVALS];
	struct findings findings = {0};
	double rise = 0;

	for (size_t i = 0; i < SOAK_INTERVALS; i++) {
		for (size_t each = 0; each < GAUGE_COUNT; each++)
			samples[i].gauges[each] = 1000;
		rise += i >= first && i <= last ? slope : 0;
		samples[i].gauges[gauge] += rise;
	}
	assert_ok(samples_judge(samples, &findings));
	return findings_are_met(&findings);
}

Test(soak, a_steady_rise_is_not_flat_and_warming_up_is)
{
	const struct {
		enum gauge gauge;
		double slope;
	} leaks[] = {
		{GAUGE_P99_US, 100},	 {GAUGE_CLIENT_RSS_KIB, 110}, {GAUGE_DAEMON_RSS_KIB, 110},
		{GAUGE_CLIENT_FDS, 0.1}, {GAUGE_DAEMON_FDS, 0.1},
	};

	for (size_t i = 0; i < sizeof(leaks) / sizeof(*leaks); i++) {
		cr_assert_not(is_flat(leaks[i].gauge, leaks[i].slope, 0, SOAK_INTERVALS), "leak %zu", i);
		cr_assert(is_flat(leaks[i].gauge, 100 * leaks[i].slope, 0, 4), "leak %zu", i);
	}
	cr_assert(is_flat(GAUGE_DAEMON_RSS_KIB, 100, 0, SOAK_INTERVALS));
}

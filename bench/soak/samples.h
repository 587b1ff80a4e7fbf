/* What the soak sees in each interval, and the rule that calls it flat. */
#pragma once

#include "bench/queues/findings.h"

#include <sys/types.h>

enum {
	SOAK_INTERVALS = 20
};

enum gauge {
	GAUGE_SECONDS,
	GAUGE_FRAMES,
	GAUGE_STREAMS,
	GAUGE_CANCELLED,
	GAUGE_P99_US,
	GAUGE_CLIENT_RSS_KIB,
	GAUGE_DAEMON_RSS_KIB,
	GAUGE_CLIENT_FDS,
	GAUGE_DAEMON_FDS,
	GAUGE_COUNT,
};

struct sample {
	double gauges[GAUGE_COUNT];
};

/* Sets the memory and descriptors of this process and of @daemon. */
int sample_processes(struct sample *sample, pid_t daemon);

/* Sets the median of the samples' last quarter against that of the second. The first is for warming up. */
int samples_judge(const struct sample samples[SOAK_INTERVALS], struct findings *findings);

void sample_print_heading(void);
void sample_print(const struct sample *sample);
json_t *sample_to_json(const struct sample *sample);

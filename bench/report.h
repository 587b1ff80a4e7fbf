/* The result of `read` and `load`, for people and as JSON. */
#pragma once

#include "bench/run.h"

struct report {
	const char *command;
	const char *check; /* of the bytes: "none", "pread" or "crc" */
	const struct host *host;
	const struct plan *plan;
	const struct workload *workload;
	const struct run_result *result;
};

void report_print(const struct report *report);
json_t *report_to_json(const struct report *report);

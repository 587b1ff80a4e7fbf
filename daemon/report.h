/* The statistics as JSON. Scripts rely on these keys: add, and never rename. NULL means out of memory. */
#pragma once

#include "engine/stats.h"

#include <jansson.h>

json_t *report_stats(const struct dstor_engine_stats *stats, bool histograms);

const char *report_priority_name(int32_t priority);

/* A JSON string for any bytes. */
json_t *report_text(const char *text);

/* The results of `compare`, for people and as JSON. */
#pragma once

#include "bench/compare/comparison.h"

void table_print_heading(void);
void table_print_row(const struct comparison *comparison, const struct outcome *outcome);

/* What each side of the row ran, and the ratio of each of its cases. */
void table_print_method(const struct comparison *comparison, const struct outcome *outcome);

json_t *table_row_to_json(const struct comparison *comparison, const struct outcome *outcome,
			  unsigned rounds);

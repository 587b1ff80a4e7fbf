/* The comparison "level": every way loads the same level from a cold cache, in turn. */
#pragma once

#include "bench/compare/arena.h"

/* Prints its tables, unless JSON was asked for. */
int race_run(struct arena *arena, json_t **result);

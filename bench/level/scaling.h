/* The comparison "scaling": daemons with more and more workers load a level from the page cache. */
#pragma once

#include "bench/compare/arena.h"

/* Prints its table, unless JSON was asked for. The arena has a new private daemon afterwards. */
int scaling_run(struct arena *arena, json_t **result);

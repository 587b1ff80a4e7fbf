#pragma once

#include <stdatomic.h>

/*
 * Calls @work with the numbers below @count, each on a thread of its own (0 on the caller's), and waits for
 * them. A failure sets @stop, and the first one is returned with its cause.
 */
int team_run(unsigned count, int (*work)(void *context, unsigned number), void *context, atomic_bool *stop);

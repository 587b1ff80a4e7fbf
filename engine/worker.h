/* A worker runs spans to completion on one thread: it reads, decodes and hands in. */
#pragma once

#include "engine/dispatch.h"

struct dstor_worker;

/* Returns once its back end is set up. */
int dstor_worker_start(struct dstor_engine *engine, unsigned index, struct dstor_worker **out);

/* The engine must be stopping. Accepts NULL. */
void dstor_worker_join(struct dstor_worker *worker);

pthread_t dstor_worker_thread(const struct dstor_worker *worker);

/* False if it is not decoding. Safe in a signal handler. */
bool dstor_worker_name_suspect(struct dstor_worker *worker);

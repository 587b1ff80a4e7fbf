/* One client process: a connection, and a thread for each of its queues. */
#pragma once

#include "base/error.h"
#include "bench/host.h"
#include "bench/plan.h"
#include "bench/workload.h"

#include <stdatomic.h>

/* What a client leaves for its parent, in shared memory. */
struct client_result {
	char error[DSTOR_ERROR_TEXT_MAX]; /* empty if all went well */
	bool direct;
	struct engine_facts engine; /* of an embedded engine */
	uint64_t end_ns;
	uint64_t cpu_ns;
	struct tally priorities[PRIORITY_COUNT];
};

struct client;

/* Everything that is not to be timed. @number counts the clients. */
int client_new(const struct host *host, const struct plan *plan, struct workload *workload, uint32_t number,
	       struct client **out);
void client_free(struct client *client);

/* A failure sets @stop, which all clients share. */
int client_run(struct client *client, uint64_t start_ns, atomic_bool *stop, struct client_result *result);

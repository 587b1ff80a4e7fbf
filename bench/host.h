/* The engine under test: where it is, and what it says of itself. */
#pragma once

#include "proto/address.h"

#include <dstor/dstor.h>

#include <jansson.h>
#include <time.h>

struct host_choice {
	bool embedded;
	bool prefer_private; /* to any daemon but that at @socket */
	unsigned workers;    /* of a private daemon; 0 for its default */
	const char *socket;
	const char *control;
};

struct engine_facts {
	char io[16];
	char simd[16];
	int workers; /* 0 if not known */
};

struct host {
	bool embedded;
	bool private;
	char socket[DSTOR_ADDRESS_PATH_MAX];
	struct engine_facts engine; /* of a daemon */
	pid_t pid;		    /* of a daemon; 0 if it is outside our pid namespace */
	bool has_cpu_clock;
	clockid_t cpu_clock;
};

/* Finds a daemon, or starts a private one. */
int host_open(struct host *host, const struct host_choice *choice);

/* Returns @result, unless a private daemon did not end cleanly: that is then the likelier cause. */
int host_close(struct host *host, int result);

int host_connect(const struct host *host, struct dstor **out);

/* The CPU time that the daemon has used; 0 if that cannot be known. */
uint64_t host_cpu_ns(const struct host *host);

/* Of the engine that runs in this process. */
int engine_facts_of_embedded(struct engine_facts *facts);

/* "private daemon, io_uring, direct reads, avx2, 2 workers" and a newline; and the same as JSON. */
void host_print(const struct host *host, const struct engine_facts *engine, bool direct);
json_t *host_to_json(const struct host *host, const struct engine_facts *engine, bool direct);

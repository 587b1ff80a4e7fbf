/*
 * Keeps workers and staging on the NUMA node of the device that they read from. They move there with the
 * first file whose node is known, and spread over the machine again, for good, if a file on another node
 * follows.
 */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct dstor_placement {
	cpu_set_t allowed; /* the mask that the engine started with */
	int node;	   /* -1 for none in particular */
	bool mixed;
};

void dstor_placement_init(struct dstor_placement *placement);

/* The node of a block device, or -1, from the sysfs at @root. A stacked device has that of its first part. */
int dstor_device_node(const char *root, dev_t device);

/* Notes that a file is on @node. True if things have to move. */
bool dstor_placement_note(struct dstor_placement *placement, int node);

/* Both do what the kernel allows: a refusal costs speed alone. Workers beyond the node's CPUs stay free. */
void dstor_placement_move_worker(const struct dstor_placement *placement, pthread_t thread, unsigned index);
void dstor_placement_move_memory(const struct dstor_placement *placement, void *memory, uint64_t size);

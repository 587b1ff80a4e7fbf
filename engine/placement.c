#include "engine/placement.h"

#include "base/cleanup.h"
#include "base/io.h"

#include <glob.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <string.h>
#include <sys/sysmacros.h>

enum {
	STACKED_DEVICES_MAX = 8
};

void dstor_placement_init(struct dstor_placement *placement)
{
	*placement = (struct dstor_placement){.node = -1};
	/* With no mask to return to, never move. */
	placement->mixed = sched_getaffinity(0, sizeof(placement->allowed), &placement->allowed) < 0;
}

/* Partitions and namespaces have no node of their own, but the controller above them has. */
static int node_above(char *folder)
{
	char path[PATH_MAX + 16];
	char text[16];

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
		snprintf(path, sizeof(path), "%s/numa_node", folder);
		if (dstor_read_line(path, text, sizeof(text)) == 0)
			return (int)strtol(text, NULL, 10);
	}
	return -1;
}

int dstor_device_node(const char *root, dev_t device)
{
	char link[PATH_MAX + 16];
	char folder[PATH_MAX];

	snprintf(link, sizeof(link), "%s/dev/block/%u:%u", root, major(device), minor(device));
	for (int depth = 0; depth < STACKED_DEVICES_MAX && realpath(link, folder); depth++) {
		DSTOR_CLEANUP(globfree) glob_t parts = {0};

		snprintf(link, sizeof(link), "%s/slaves/*", folder);
		if (glob(link, 0, NULL, &parts) != 0)
			return node_above(folder);
		snprintf(link, sizeof(link), "%s", parts.gl_pathv[0]);
	}
	return -1;
}

bool dstor_placement_note(struct dstor_placement *placement, int node)
{
	if (node < 0 || node == placement->node || placement->mixed)
		return false;
	placement->mixed = placement->node >= 0;
	placement->node = placement->mixed ? -1 : node;
	return true;
}

static void allowed_on_node(const struct dstor_placement *placement, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	if (placement->node < 0 || numa_available() < 0)
		return;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &placement->allowed) && numa_node_of_cpu(cpu) == placement->node)
			CPU_SET(cpu, cpus);
}

void dstor_placement_move_worker(const struct dstor_placement *placement, pthread_t thread, unsigned index)
{
	cpu_set_t near;

	allowed_on_node(placement, &near);
	pthread_setaffinity_np(thread, sizeof(near),
			       index < (unsigned)CPU_COUNT(&near) ? &near : &placement->allowed);
}

void dstor_placement_move_memory(const struct dstor_placement *placement, void *memory, uint64_t size)
{
	cpu_set_t near;

	allowed_on_node(placement, &near);
	if (CPU_COUNT(&near) == 0) {
		mbind(memory, size, MPOL_DEFAULT, NULL, 0, 0);
		return;
	}

	struct bitmask *nodes = numa_allocate_nodemask();

	numa_bitmask_setbit(nodes, (unsigned)placement->node);
	mbind(memory, size, MPOL_PREFERRED, nodes->maskp, nodes->size + 1, MPOL_MF_MOVE);
	numa_free_nodemask(nodes);
}

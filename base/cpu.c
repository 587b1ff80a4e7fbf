#include "base/cpu.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"

#include <limits.h>
#include <sched.h>
#include <string.h>

static uint64_t own_quota(const char *folder)
{
	char path[PATH_MAX + 16];
	char text[64];
	char *rest;

	/* "QUOTA PERIOD", where "max" reads as 0. */
	snprintf(path, sizeof(path), "%s/cpu.max", folder);
	if (dstor_read_line(path, text, sizeof(text)) < 0)
		return UINT_MAX;

	uint64_t quota = strtoull(text, &rest, 10);
	uint64_t period = strtoull(rest, NULL, 10);

	return quota && period ? (quota + period - 1) / period : UINT_MAX;
}

unsigned dstor_cpu_quota(const char *mount, const char *path)
{
	uint64_t cpus = UINT_MAX;
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s%s", mount, path);
	for (;;) {
		char *slash = strrchr(folder + strlen(mount), '/');

		cpus = dstor_min(cpus, own_quota(folder));
		if (!slash)
			return (unsigned)cpus;
		*slash = '\0';
	}
}

static unsigned process_quota(void)
{
	DSTOR_CLEANUP(dstor_fclosep) FILE *groups = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];

	while (groups && fgets(line, sizeof(line), groups)) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "0::", 3) == 0)
			return dstor_cpu_quota("/sys/fs/cgroup", line + 3);
	}
	return UINT_MAX;
}

unsigned dstor_cpu_count(void)
{
	cpu_set_t allowed;
	long cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
									 : sysconf(_SC_NPROCESSORS_ONLN);

	return (unsigned)dstor_min((uint64_t)cpus, process_quota());
}

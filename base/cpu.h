#pragma once

/* How many threads this process can keep running: its affinity mask, less if its cgroup's quota is. */
unsigned dstor_cpu_count(void);

/* The tightest quota from the cgroup @path up to the root at @mount, in CPUs rounded up; else UINT_MAX. */
unsigned dstor_cpu_quota(const char *mount, const char *path);
